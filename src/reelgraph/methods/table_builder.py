"""Building an item table a chunk of rows at a time, on every core."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar

import numpy as np

from reelgraph.methods.kernels.edges import strongest_rows
from reelgraph.runtime.compiler import Array, core_count
from reelgraph.snapshot.rows import Rows

Job = TypeVar("Job")
Result = TypeVar("Result")
# Learns the packed rows of some consecutive items, each with at most this many edges.
Learner: TypeAlias = Callable[[range, int], Rows]

# 240 MB. In a larger catalogue each item keeps fewer edges, but never under MIN_WIDTH.
MAX_EDGES = 30_000_000
MIN_WIDTH = 10
MIN_CHUNK = 512


def build(learn: Learner, item_count: int, top: int) -> Rows:
    width = min(top, item_count, max(MAX_EDGES // item_count, MIN_WIDTH))
    parts = in_threads(lambda items: learn(items, width), chunks(item_count))
    return Rows.packed(
        np.concatenate([part.lengths() for part in parts]),
        np.concatenate([part.column for part in parts]),
        np.concatenate([part.value for part in parts]),
    )


def chunks(item_count: int) -> list[range]:
    """Each chunk pays for scratch space as long as the catalogue, so there are at most 256."""
    size = max(MIN_CHUNK, item_count // 256 + 1)
    return [range(first, min(first + size, item_count)) for first in range(0, item_count, size)]


def in_threads(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    jobs = list(jobs)
    if len(jobs) < 2:
        return [work(job) for job in jobs]
    with ThreadPoolExecutor(core_count(), "reelgraph-fit") as pool:
        return list(pool.map(work, jobs))


def filled(row_count: int, width: int, fill: Callable[..., None], *arguments: object) -> Rows:
    """The packed rows that a kernel writes to its last three arguments."""
    lengths = np.zeros(row_count, np.uint32)
    columns = np.empty((row_count, width), np.uint32)
    values = np.empty((row_count, width), np.float32)
    fill(*arguments, lengths, columns, values)
    used = np.arange(width, dtype=np.uint32) < lengths[:, None]
    return Rows.packed(lengths, columns[used], values[used])


def strongest(bounds: Array, columns: Array, values: Array, width: int) -> Rows:
    """The `width` edges of the largest magnitude in each compressed row, less any zeros."""
    columns, values = columns.astype(np.uint32), values.astype(np.float32, copy=False)
    return filled(len(bounds) - 1, width, strongest_rows, bounds.astype(np.int64), columns, values)


def owners(items: range, lengths: Array) -> Array:
    """For each edge of these items' rows, the item that it starts from."""
    return np.arange(items.start, items.stop).repeat(lengths)


def norms(rows: Rows, counted: Array | bool = True) -> Array:
    """The Euclidean length of each packed row, over its `counted` edges."""
    filled_rows = np.flatnonzero(rows.lengths())
    squares = np.zeros(len(rows.start))
    squares[filled_rows] = np.add.reduceat(rows.value**2 * counted, rows.start[filled_rows])
    return np.sqrt(squares)


def scaled(rows: Rows, factors: Array) -> Rows:
    return rows._replace(value=rows.value * factors.astype(np.float32).repeat(rows.lengths()))


def with_norms(rows: Rows, wanted: Array | float) -> Rows:
    """The rows, scaled to these Euclidean lengths."""
    return scaled(rows, wanted / np.maximum(norms(rows), 1e-30))
