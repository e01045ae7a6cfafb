"""A local file's graph in LadybugDB: loaded whole, only ever read, and thrown away when stale."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import ladybug
import xxhash

from reelgraph.runtime.files import replacing
from reelgraph.runtime.forks import around_forks
from reelgraph.sync.local import LocalGraph
from reelgraph.version import __version__

if TYPE_CHECKING:
    from reelgraph.domain.dataset import Dataset

SCHEMA = """
CREATE NODE TABLE User (id STRING PRIMARY KEY, name STRING);
CREATE NODE TABLE Movie (
    id STRING PRIMARY KEY, title STRING, year INT64, imdbId STRING, tmdbId STRING, hidden BOOL
);
CREATE NODE TABLE Person (id STRING PRIMARY KEY, name STRING);
CREATE NODE TABLE Genre (name STRING PRIMARY KEY);
CREATE REL TABLE RATED (FROM User TO Movie, rating DOUBLE, timestamp INT64);
CREATE REL TABLE TAGGED (FROM User TO Movie, tag STRING, timestamp INT64);
CREATE REL TABLE IS_GENRE (FROM Movie TO Genre);
CREATE REL TABLE ACTED_IN (FROM Person TO Movie, role STRING, billing INT64);
CREATE REL TABLE DIRECTED (FROM Person TO Movie, billing INT64);
"""

LEAST_MEMORY = 2 << 30
MEMORY_PER_RATING = 256


class EmbeddedCopy:
    """The copy is `<stamp>.ladybug` in the cache folder, so the cache's tidying removes it too.

    A database is never closed by hand. It closes when the last query that uses it lets go.
    """

    def __init__(self, live: LocalGraph) -> None:
        self._live = live
        self._lock = threading.Lock()
        self._opened: tuple[str, ladybug.Database] | None = None
        around_forks(self._released)

    def current(self) -> ladybug.Database:
        """A database that holds every write made before this call."""
        with self._lock:
            opened = self._opened
            if not opened or opened[0] != self._live.stamp():
                opened = self._opened = None
                opened = self._opened = self._open()
            return opened[1]

    @contextmanager
    def _released(self) -> Iterator[None]:
        """A forked child would inherit a database without the threads that serve it."""
        with self._lock:
            self._opened = None
            yield

    def _open(self) -> tuple[str, ladybug.Database]:
        live = self._live
        if live.store.data_version() is not None:
            # LadybugDB reports a full disk as it does everything else, by RuntimeError.
            with suppress(OSError, RuntimeError), live.cache.lock("ladybug"):
                return self._open_file()
        stamp, database = live.stamp(), self._database(None)
        _load(database, live.store.read())
        return stamp, database

    def _open_file(self) -> tuple[str, ladybug.Database]:
        stamp = self._live.stamp()
        path = self._live.cache.folder / f"{stamp}.ladybug"
        try:
            if not _is_sound(path):
                self._remove_files()
                # A reader beside a writer would see part of the graph, and no error.
                with replacing(path) as partial:
                    with self._database(partial) as database:
                        _load(database, self._live.store.read())
                    _checksum_file(path).write_bytes(_checksum(partial))
            return stamp, self._database(path, read_only=True)
        finally:
            # A user deleted meanwhile is in this copy, and the tidying for that may be over.
            if self._live.stamp() != stamp or not path.exists():
                self._remove_files()

    def _remove_files(self) -> None:
        for path in self._live.cache.folder.glob("*.ladybug*"):
            with suppress(OSError):
                path.unlink()

    def _database(self, path: Path | None, read_only: bool = False) -> ladybug.Database:
        # Left to itself it reserves 8 TB of address space, and 80% of the machine's memory.
        memory = max(LEAST_MEMORY, MEMORY_PER_RATING * self._live.current().ratings.count)
        size = 1 << (memory.bit_length() - 1)
        return ladybug.Database(
            path, read_only=read_only, buffer_pool_size=memory, max_db_size=size
        )


def _load(database: ladybug.Database, dataset: "Dataset") -> None:
    import polars as pl

    credits = dataset.credits
    tables = {
        "User": dataset.users,
        "Movie": dataset.items,
        "Person": dataset.people,
        "Genre": dataset.genres.select("genre").unique(maintain_order=True),
        "RATED": dataset.ratings.cast({"user": pl.String, "item": pl.String}),
        "TAGGED": dataset.tags,
        "IS_GENRE": dataset.genres,
        "ACTED_IN": credits.filter(job="actor").select("person", "item", "role", "billing"),
        "DIRECTED": credits.filter(job="director").select("person", "item", "billing"),
    }
    with ladybug.Connection(database) as connection:
        connection.execute(SCHEMA)
        for name, frame in tables.items():
            if len(frame):
                connection.execute(f"COPY {name} FROM $rows", {"rows": frame.to_arrow()})
        connection.execute("CHECKPOINT")


def _is_sound(path: Path) -> bool:
    """LadybugDB does not check its pages: a damaged one gives wrong rows or ends the process."""
    with suppress(OSError):
        return _checksum_file(path).read_bytes() == _checksum(path)
    return False


def _checksum_file(path: Path) -> Path:
    return path.with_name(f"{path.name}-checksum")


def _checksum(path: Path) -> bytes:
    """Also covers what wrote the file, so that no other release's copy is used."""
    digest = xxhash.xxh3_128(f"{__version__} {ladybug.Database.get_version()} {SCHEMA}".encode())
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.digest()
