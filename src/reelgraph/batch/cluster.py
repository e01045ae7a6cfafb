"""Ranking chunks on a Ray cluster, whose workers need no database and no shared disk."""

import io
import logging
import pickle
import socket
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

import numpy as np

from reelgraph.batch.chunks import Job, chunks_of, in_order, rank_chunk
from reelgraph.domain.errors import InputError, ReelgraphError
from reelgraph.ranking.rank import Lists
from reelgraph.runtime.compiler import Array, Indexes
from reelgraph.snapshot import Arrays, Projection, Snapshot, Table, TableSpec
from reelgraph.snapshot.rows import SpareSpace
from reelgraph.snapshot.texts import Packed
from reelgraph.version import __version__

RETRIES = 5
CONNECT_SECONDS = 5


class ClusterError(ReelgraphError):
    """The Ray cluster cannot be reached, or cannot finish the job."""


class Parcel(NamedTuple):
    """A pickled snapshot with its tables. Its arrays are kept outside the pickle.

    Ray copies the arrays to each node once, and the node's workers read them without copying.
    """

    version: str
    outline: bytes
    arrays: list[Array]

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        # This applies pending edits to the matrix, so that workers never need to write to it.
        _ = snapshot.ratings.matrix
        outline, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        pickler = pickle.Pickler(outline, protocol=5, buffer_callback=buffers.append)
        pickler.dispatch_table = {
            Projection: lambda projection: (
                _projection_with,
                (projection.arrays, dict(projection.tables)),
            ),
            Packed: lambda packed: (Packed, (packed.array,)),
            SpareSpace: lambda _: (type(None), ()),
        }
        pickler.dump(snapshot)
        arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
        return cls(__version__, outline.getvalue(), arrays)

    def open(self) -> Snapshot:
        if self.version != __version__:
            raise ClusterError(f"A worker has Reelgraph {__version__}.")
        snapshot: Snapshot = pickle.loads(self.outline, buffers=self.arrays)
        return snapshot


def _projection_with(arrays: Arrays, tables: dict[str, tuple[TableSpec, Table]]) -> Projection:
    projection = Projection(arrays)
    projection.tables.update(tables)
    return projection


def _rank_parcel(parcel: Parcel, job: Job, users: Indexes) -> Lists:
    return rank_chunk(parcel.open(), job, users)


def rank_on_ray(snapshot: Snapshot, job: Job, users: Indexes, address: str) -> Generator[Lists]:
    """Yield the lists in the users' order, one chunk at a time. Ray runs a lost chunk again."""
    with _connected(address) as ray:
        task = ray.remote(max_retries=RETRIES, scheduling_strategy="SPREAD")(_rank_parcel)
        workers = max(int(ray.cluster_resources().get("CPU", 0)), 1)
        try:
            parcel = ray.put(Parcel.of(snapshot))
            chunks = chunks_of(users, job.request, workers)
            for result in in_order(lambda c: task.remote(parcel, job, c), chunks, 4 * workers):
                yield ray.get(result)
        except ray.exceptions.RayError as error:
            cause = str(getattr(error, "cause", error)).strip().splitlines() or [repr(error)]
            raise ClusterError(
                f"The Ray cluster could not finish the batch: {cause[-1]} Every node needs"
                f" Reelgraph {__version__}, and room for the graph in its object store."
            ) from error


def check_address(address: str) -> None:
    """Refuse a bad address now: Ray would start its own cluster, or wait for minutes."""
    if not find_spec("ray"):
        raise InputError('Ray is not installed. In a clone, run: pip install ".[ray]"', "ray")
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
    except ValueError:
        raise InputError(
            f"A Ray address is HOST:PORT, ray://HOST:PORT or auto, not {address!r}.", "ray"
        ) from None
    except OSError as error:
        raise _unreachable(address, error) from None


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Connect to Ray. If the caller's program is connected already, it stays connected."""
    import ray

    if ray.is_initialized():
        yield ray
        return
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError, ImportError, ray.exceptions.RayError) as error:
        raise _unreachable(address, error) from error
    try:
        yield ray
    finally:
        ray.shutdown()


def _unreachable(address: str, error: Exception) -> ClusterError:
    cause = " ".join(str(error).split()).rstrip(".")
    return ClusterError(
        f"Cannot join a Ray cluster at {address}: {cause}."
        " Check the address, and that `ray start --head` is running there."
    )
