"""A folder of things derived from a store. Any of it may vanish or be damaged at any time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar

import numpy as np
import xxhash

from reelgraph.runtime.forks import pause_before_others
from reelgraph.snapshot import (
    MAX_TABLES,
    Arrays,
    Projection,
    Snapshot,
    Table,
    TableSpec,
    flatten,
    rows_in,
)
from reelgraph.sync import array_file
from reelgraph.version import __version__

Origin = TypeVar("Origin")

_NUMBERS = "fitted.numbers"
_OF_NO_STAMP = ([".lock"], [".erase"], [".numbers"])
# Raise the last number when the arrays or a fit change between releases, so that none is reused.
_CODE_VERSION = f"{__version__}.4"


class Cache(ABC, Generic[Origin]):
    """Files are named after the stamp of the data they come from.

    So none is replaced while it is mapped, which Windows forbids. Where the folder cannot be
    written, everything is made in memory instead. An `Origin` says which state of the store a
    projection holds, and `since` is the oldest state that will do.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._numbers = ""

    @abstractmethod
    def find(self, since: float) -> tuple[Projection, Origin] | None:
        """A cached projection that is new enough."""

    @abstractmethod
    def build(self) -> tuple[Projection, Origin]:
        """Project the store as it is now, and cache that."""

    def projection(self, since: float) -> tuple[Projection, Origin]:
        with self.lock("snapshot"):
            return self.find(since) or self.build()

    def cached_table(self, projection: Projection, spec: TableSpec) -> Table | None:
        arrays = array_file.load(*self._table_file(projection, spec))
        if not arrays:
            return None
        table = _table_in(arrays)
        if table.numbers and not self.numbers():
            self._keep(table.numbers)
        return projection.remember(spec, table)

    def table(self, projection: Projection, spec: TableSpec) -> Table:
        """Only those who want this very table wait while it is fitted."""
        path, label = self._table_file(projection, spec)
        with self.lock(path.stem):
            if cached := self.cached_table(projection, spec):
                return cached
            edges, numbers = spec.fit(Snapshot.on(projection), self.numbers())
            arrays = flatten("table", edges) | _as_arrays(numbers)
            if numbers:
                self._keep(numbers)
            # Nothing is kept for a projection that is gone: it may hold a user deleted since.
            if projection.stamp in self.stamps():
                with suppress(OSError):
                    tables = self._files(f"{projection.stamp}.*.table")
                    tables.sort(key=lambda path: path.stat().st_mtime)
                    self._remove(tables[1 : 2 - 2 * MAX_TABLES])
                arrays = self._write(path, label, arrays)
            return projection.remember(spec, _table_in(arrays))

    def numbers(self) -> str:
        """What was last fitted with a table. It describes no user, and outlives projections."""
        arrays = array_file.load(self.folder / _NUMBERS, _CODE_VERSION)
        return arrays["numbers"].tobytes().decode() if arrays else self._numbers

    def stamps(self) -> list[str]:
        return [path.stem for path in self._files("*.snapshot")]

    def load(self, stamp: str) -> Projection | None:
        arrays = array_file.load(self.folder / f"{stamp}.snapshot", f"{_CODE_VERSION} {stamp}")
        return Projection(arrays, stamp) if arrays else None

    def save(self, stamp: str, arrays: Arrays) -> Projection:
        path = self.folder / f"{stamp}.snapshot"
        return Projection(self._write(path, f"{_CODE_VERSION} {stamp}", arrays), stamp)

    def keep_only(self, is_current: Callable[[str], bool]) -> None:
        """Remove every file whose stamp, its name up to the first dot, is not current."""
        derived = [path for path in self._files("*") if path.suffixes not in _OF_NO_STAMP]
        self._remove([path for path in derived if not is_current(path.name.partition(".")[0])])

    @contextmanager
    def lock(self, name: str, wait: bool = True) -> Iterator[bool]:
        """For one thread of one process at a time. Without `wait`, yields whether it was free."""
        filelock = _filelock()
        with ExitStack() as held:
            is_free = True
            try:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                held.enter_context(filelock.FileLock(self.folder / f"{name}.lock", blocking=wait))
            except OSError as error:
                is_free = not isinstance(error, filelock.Timeout)
            yield is_free

    def _keep(self, numbers: str) -> None:
        self._numbers = numbers
        self._write(self.folder / _NUMBERS, _CODE_VERSION, _as_arrays(numbers))

    def _table_file(self, projection: Projection, spec: TableSpec) -> tuple[Path, str]:
        name = f"{projection.stamp}.{xxhash.xxh3_64_hexdigest(spec.key.encode())}.table"
        return self.folder / name, f"{_CODE_VERSION} {projection.stamp} {spec.key}"

    def _write(self, path: Path, label: str, arrays: Arrays) -> Arrays:
        """Returns the arrays as mapped from the file, which frees the memory they took."""
        with suppress(OSError):
            array_file.save(path, label, arrays)
            return array_file.load(path, label) or arrays
        return arrays

    def _files(self, pattern: str) -> list[Path]:
        with suppress(OSError):
            return list(self.folder.glob(pattern))
        return []

    def _remove(self, paths: list[Path]) -> None:
        for path in paths:
            with suppress(OSError):
                path.unlink()


def _as_arrays(numbers: str) -> Arrays:
    return {"numbers": np.frombuffer(numbers.encode(), np.uint8)}


def _table_in(arrays: Arrays) -> Table:
    return Table(rows_in(arrays, "table"), arrays["numbers"].tobytes().decode())


@cache
def _filelock() -> ModuleType:
    """Imported at its first use, since a read needs no lock and the import is slow."""
    import filelock

    pause_before_others()
    return filelock
