"""Projections of a server, shared by the processes of one machine."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import xxhash

from reelgraph.domain.errors import StoreError
from reelgraph.runtime.files import replacing
from reelgraph.snapshot import Arrays, Projection
from reelgraph.sync.cache import Cache

if TYPE_CHECKING:
    from reelgraph.stores.bolt.metadata import Metadata
    from reelgraph.stores.bolt.store import BoltStore


class Origin(NamedTuple):
    """What the server said just before it was read, and what the reading showed."""

    fingerprint: str
    exact: bool
    read_at: float
    metadata: "Metadata"
    item_count: int | None
    has_parallel_edges: bool
    mismatch: tuple[str, bool] | None


class RemoteCache(Cache):
    """A projection is stamped with a hash of itself, so an equal one finds its tables learned."""

    def __init__(self, store: "BoltStore") -> None:
        from platformdirs import user_cache_path

        self._store = store
        # Projecting needs Polars, which hangs after a fork if the parent has used it.
        self.would_hang = False
        address = store.address
        # Users may differ in what they are allowed to see.
        name = repr((address.url, address.database, address.user, address.mapping))
        root = Path(os.environ.get("REELGRAPH_CACHE") or user_cache_path("reelgraph"))
        super().__init__(root / "servers" / xxhash.xxh3_64_hexdigest(name.encode()))

    def fresh(self) -> tuple[Projection, Origin]:
        """A projection with every write made before this call: cached only if that is sure."""
        asked_at, fingerprint = time.time(), self._store.fingerprint()

        def cached() -> tuple[Projection, Origin] | None:
            for stamp in self.stamps():
                source = self._source(stamp)
                unchanged = source and source.exact and source.fingerprint == fingerprint.text
                if source and (unchanged or asked_at < source.read_at <= time.time()):
                    projection = self.load(stamp)
                    return (projection, source) if projection else None
            return None

        if found := cached():
            return found
        with self.lock("snapshot"):
            return cached() or self._project()

    def keep_only_newest(self) -> None:
        # Windows removes no file that is mapped, so an old projection can outlast its source.
        with self.lock("snapshot"):
            self.keep_only(lambda stamp: self._source(stamp) is not None)
        # One graph may be cached under several addresses, users and mappings.
        with suppress(OSError):
            for folder in set(self.folder.parent.iterdir()) - {self.folder}:
                other = Cache(folder)
                with other.lock("snapshot"):
                    other.keep_only(lambda _: False)

    def _project(self) -> tuple[Projection, Origin]:
        from reelgraph.snapshot.projection import project

        if self.would_hang:
            raise StoreError(
                "A forked process cannot read a server's whole graph once its parent has loaded"
                ' Polars. Fork before the first request, or use the start method "spawn".'
            )
        read_at, fingerprint, before = time.time(), self._store.fingerprint(), self._store.probe()
        dataset, parallel, mismatch = self._store.read_all()
        source = Origin(
            *fingerprint, read_at, before.metadata, before.item_count, parallel, mismatch
        )
        arrays = project(dataset)
        del dataset
        stamp = _hash(arrays)
        self.keep_only(stamp.__eq__)
        projection = self.load(stamp) or self.save(stamp, arrays)
        with suppress(OSError), replacing(self.folder / f"{stamp}.source") as partial:
            partial.write_text(json.dumps(source))
        return projection, source

    def _source(self, stamp: str) -> Origin | None:
        from reelgraph.stores.bolt.metadata import Metadata

        try:
            source = Origin(*json.loads((self.folder / f"{stamp}.source").read_bytes()))
            return source._replace(metadata=Metadata(*source.metadata))
        except (OSError, ValueError, TypeError):
            return None


def _hash(arrays: Arrays) -> str:
    digest = xxhash.xxh3_128()
    for name, array in arrays.items():
        if name != "made_at":
            digest.update(f"{name} {array.nbytes}".encode())
            digest.update(array.data if array.flags.c_contiguous else array.tobytes())
    return digest.hexdigest()
