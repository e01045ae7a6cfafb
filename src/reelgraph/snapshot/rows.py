"""Sparse rows, the one shape that ratings, features and item tables all take."""

import threading
from typing import NamedTuple, Self

import numpy as np

from reelgraph.runtime.compiler import Array, Indexes, kernel


class Rows(NamedTuple):
    """Row `r` has the columns `column[start[r]:stop[r]]`, each with its `value`."""

    start: Indexes
    stop: Indexes
    column: Indexes
    value: Array

    @classmethod
    def packed(cls, lengths: Array, column: Array, value: Array) -> Self:
        """Rows that lie one after the other."""
        stop = np.cumsum(lengths, dtype=np.uint32)
        start = stop - lengths.astype(np.uint32)
        return cls(start, stop, column.astype(np.uint32, copy=False), value)

    def lengths(self) -> Indexes:
        return self.stop - self.start

    def columns_of(self, row: int) -> Indexes:
        return self.column[self.start[row] : self.stop[row]]

    def values_of(self, row: int) -> Array:
        return self.value[self.start[row] : self.stop[row]]


NO_ROWS = Rows.packed(np.zeros(0, np.uint32), np.zeros(0), np.zeros(0, np.float32))


def empty_rows(lengths: Array, value_type: np.dtype, space: int = 0) -> Rows:
    """Packed rows to be filled, followed by spare space for rewritten ones."""
    used = int(lengths.sum())
    size = used + used // 4 + space + 1024
    return Rows.packed(lengths, np.zeros(size, np.uint32), np.zeros(size, value_type))


class SpareSpace:
    """Hands out the unused end of a buffer that several snapshots share.

    Nothing is handed out twice, so what any snapshot can see is never overwritten.
    """

    def __init__(self, rows: Rows) -> None:
        self._used = int(rows.stop.max(initial=0))
        self._size = len(rows.column)
        self._lock = threading.Lock()

    def take(self, size: int) -> int | None:
        with self._lock:
            if self._used + size > self._size:
                return None
            self._used += size
            return self._used - size


def relocate(
    rows: Rows, space: SpareSpace, row_count: int, moved: Indexes, lengths: Array
) -> tuple[Rows, SpareSpace]:
    """The same rows, grown to `row_count`, with fresh unfilled space for those in `moved`."""
    needed = int(lengths.sum())
    while (first := space.take(needed)) is None:
        larger = empty_rows(rows.lengths(), rows.value.dtype, needed)
        _copy_rows(rows, larger)
        rows, space = larger, SpareSpace(larger)
    start, stop = grown(rows.start, row_count), grown(rows.stop, row_count)
    stop[moved] = first + np.cumsum(lengths)
    start[moved] = stop[moved] - lengths
    return Rows(start, stop, rows.column, rows.value), space


def grown(array: Array, size: int, fill: float = 0) -> Array:
    """A copy, padded to `size`."""
    return np.concatenate([array, np.full(size - len(array), fill, array.dtype)])


@kernel
def _copy_rows(source: Rows, target: Rows) -> None:
    for row in range(len(source.start)):
        to = target.start[row]
        for offset in range(source.stop[row] - source.start[row]):
            target.column[to + offset] = source.column[source.start[row] + offset]
            target.value[to + offset] = source.value[source.start[row] + offset]
