"""A folder of things derived from a store. Any of it may vanish or be damaged at any time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import xxhash

from reelgraph.snapshot import MAX_TABLES, Arrays, Projection
from reelgraph.sync import array_file
from reelgraph.version import __version__


class Cache:
    """Files are named after the stamp of the data they come from.

    So none is replaced while it is mapped, which Windows forbids. Where the folder cannot be
    written, everything is made in memory instead.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def stamps(self) -> list[str]:
        return [path.stem for path in self._files("*.snapshot")]

    def load(self, stamp: str) -> Projection | None:
        arrays = array_file.load(self.folder / f"{stamp}.snapshot", f"{__version__} {stamp}")
        return Projection(arrays, partial(self._shelve, stamp)) if arrays else None

    def save(self, stamp: str, arrays: Arrays) -> Projection:
        arrays = self._write(self.folder / f"{stamp}.snapshot", f"{__version__} {stamp}", arrays)
        return Projection(arrays, partial(self._shelve, stamp))

    def keep_only(self, is_current: Callable[[str], bool]) -> None:
        """Remove every file whose stamp, its name up to the first dot, is not current."""
        derived = [path for path in self._files("*") if path.suffix != ".lock"]
        self._remove([path for path in derived if not is_current(path.name.partition(".")[0])])

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """One thread of one process at a time, so that work is not done twice."""
        from filelock import FileLock

        with ExitStack() as held:
            with suppress(OSError):
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                held.enter_context(FileLock(self.folder / f"{name}.lock"))
            yield

    def _shelve(self, stamp: str, key: str, make: Callable[[], Arrays]) -> Arrays:
        label = f"{__version__} {stamp} {key}"
        path = self.folder / f"{stamp}.{xxhash.xxh3_64_hexdigest(key.encode())}.table"
        if arrays := array_file.load(path, label):
            return arrays
        # A lock per kind of table: one fit may ask for another, and a slow one holds up no other.
        with self.lock(key.partition(" ")[0]):
            if arrays := array_file.load(path, label):
                return arrays
            arrays = make()
            # Nothing is kept for a snapshot that is gone: it may hold a user deleted since.
            if stamp in self.stamps():
                with suppress(OSError):
                    tables = sorted(
                        self._files(f"{stamp}.*.table"), key=lambda p: p.stat().st_mtime
                    )
                    self._remove(tables[: 1 - 2 * MAX_TABLES])
                arrays = self._write(path, label, arrays)
            return arrays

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
