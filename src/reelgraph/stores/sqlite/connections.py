"""Connections to a Reelgraph file: creating it, checking its format, naming its failures."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from reelgraph.domain.errors import StoreError, UnavailableError
from reelgraph.runtime.forks import around_forks, without_fork
from reelgraph.stores.sqlite import migration
from reelgraph.stores.sqlite.migration import FORMAT

APPLICATION_ID = int.from_bytes(b"Reel", "big")
# This is the first version of SQLite that has STRICT tables.
OLDEST_SQLITE = (3, 37)
BUSY_SECONDS = 300
_CHECKPOINT_MILLISECONDS = 50
# Every write checks that the file is still there, and reads check this often.
_CHECK_SECONDS = 0.01


class SqliteFile:
    """A file that comes into being at its first write, so that reading creates nothing.

    Writes share one connection and short reads another, so a write that waits for the disk or
    for another process holds up no read.
    """

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise StoreError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and a local file needs 3.37 or"
                " later. Use a Python from python.org, uv or conda."
            )
        self.path = path
        self._reader: sqlite3.Connection | None = None
        self._writer: sqlite3.Connection | None = None
        self._read_lock = threading.Lock()
        self._write_lock = threading.Lock()
        self._closed = False
        self._inode, self._check_after = 0, 0.0
        # Each connection counts commits from its own start, so each gets a range of numbers.
        self._first_data_version = 0
        around_forks(self._disconnected)

    def data_version(self) -> int | None:
        """A number that changes with every commit, by anyone. None until the database exists."""
        with self._read_lock:
            try:
                reader = self._reader or self._open_reader()
                if reader is None:
                    return None
                if time.monotonic() > self._check_after:
                    self._check_still_there()
                version: int = reader.execute("PRAGMA data_version").fetchone()[0]
                return self._first_data_version + version
            except sqlite3.Error as error:
                raise self._failure(error) from error

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A short, consistent read of a database that exists."""
        with self._read_lock, self._naming_failures():
            reader = self._reader or self._open_reader()
            if reader is None:
                raise StoreError(f"There is no database at {self.path}.")
            with reader:
                reader.execute("BEGIN")
                yield reader

    @contextmanager
    def reading_at_length(self) -> Iterator[sqlite3.Connection]:
        """A consistent read on a connection of its own, which holds up nobody."""
        with without_fork(), self._naming_failures(), closing(self._connect()) as connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on disk when the block ends."""
        with self._write_lock, self._naming_failures():
            self._check_still_there()
            writer = self._writer or self._open_writer()
            with writer:
                writer.execute("BEGIN IMMEDIATE")
                yield writer

    def overwrite_with(self, source: sqlite3.Connection) -> None:
        """Replace the content in one transaction, which other connections see as any other."""
        with self._write_lock, self._naming_failures():
            source.backup(self._writer or self._open_writer())

    def empty_journal(self) -> bool:
        """Move the write-ahead log into the file and cut it. False if a reader still needs it."""
        with self._naming_failures(), closing(self._connect()) as connection:
            # While this waits for readers it holds up all writers, so it must give up soon.
            connection.execute(f"PRAGMA busy_timeout={_CHECKPOINT_MILLISECONDS}")
            is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            return not is_busy

    def copy_if_older(self, path: Path) -> bool:
        """Copy the file there if opening it would migrate it, and say whether that was so."""
        if not self.path.exists():
            return False
        with self._naming_failures(), closing(self._connect()) as source:
            if is_older := 0 < self._format(source) < FORMAT:
                with closing(sqlite3.connect(path)) as target:
                    source.backup(target)
        return is_older

    def close(self) -> None:
        with self._disconnected():
            self._closed = True

    @contextmanager
    def _disconnected(self) -> Iterator[None]:
        """A connection that crosses a fork has lost its locks, and so can lose its writes."""
        with self._write_lock, self._read_lock:
            for connection in (self._reader, self._writer):
                if connection:
                    connection.close()
            self._reader = self._writer = None
            self._first_data_version += 1 << 32
            yield

    def _connect(self) -> sqlite3.Connection:
        if self._closed:
            raise StoreError(f"The connection to {self.path} is closed.")
        return sqlite3.connect(
            self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )

    def _open_reader(self) -> sqlite3.Connection | None:
        if not self._closed:
            self._check_still_there()
        if self._closed or self.path.exists():
            with closing(self._connect()) as probe:
                if self._holds_graph(probe):
                    self._reader = self._connect()
                    self._inode = self._inode or self.path.stat().st_ino
        return self._reader

    def _check_still_there(self) -> None:
        """SQLite would go on with a file that was moved away, and lose every write to it."""
        try:
            same = not self._inode or self.path.stat().st_ino == self._inode
        except OSError:
            same = False
        if not same:
            raise UnavailableError(
                f"{self.path} was replaced or removed while open. Open it again."
                " To put a backup in place under running programs, use `restore`."
            )
        self._check_after = time.monotonic() + _CHECK_SECONDS

    def _open_writer(self) -> sqlite3.Connection:
        # SQLite would make a file that everyone can read. Its -wal and -shm files take this mode.
        with suppress(OSError):
            self.path.touch(mode=0o600, exist_ok=False)
        with closing(self._connect()) as probe:
            if not self._holds_graph(probe):
                self._create(probe)
        self._writer = self._connect_for_writing()
        return self._writer

    def _connect_for_writing(self) -> sqlite3.Connection:
        connection = self._connect()
        for setting in ("synchronous=FULL", "fullfsync=ON", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {setting}")
        connection.execute(f"PRAGMA journal_size_limit={64 << 20}")
        return connection

    def _holds_graph(self, connection: sqlite3.Connection) -> bool:
        """False for an empty file. One of an older format is migrated first."""
        file_format = self._format(connection)
        if 0 < file_format < FORMAT:
            self._migrate()
        return file_format > 0

    def _migrate(self) -> None:
        if not os.access(self.path, os.W_OK):
            raise StoreError(
                f"{self.path} is from an older Reelgraph, and is read-only, so it cannot be brought"
                " up to date. Make it writable, or import it into a new database."
            )
        with closing(self._connect_for_writing()) as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            if self._format(connection) < FORMAT:
                migration.migrate(connection)

    def _format(self, connection: sqlite3.Connection) -> int:
        """0 for an empty file. Refuses, untouched, a file that is someone else's or newer."""
        application, file_format, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not (application or tables):
            return 0
        if application != APPLICATION_ID:
            raise self._not_ours()
        if file_format > FORMAT:
            raise StoreError(
                f"{self.path} has format {file_format}, from a newer Reelgraph; this one reads"
                f" format {FORMAT}. Upgrade Reelgraph to open it."
            )
        return int(file_format)

    def _create(self, connection: sqlite3.Connection) -> None:
        _enter_wal_mode(connection)
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if not self._format(connection):
                migration.create(connection)
                connection.execute(f"PRAGMA application_id={APPLICATION_ID}")

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def _not_ours(self) -> StoreError:
        return StoreError(
            f"{self.path} is not a Reelgraph database. To load a data file, import it."
        )

    def _failure(self, error: sqlite3.Error) -> StoreError:
        match _primary_code(error):
            case sqlite3.SQLITE_NOTADB:
                return self._not_ours()
            case sqlite3.SQLITE_BUSY:
                return UnavailableError(
                    f"Another program has been writing to {self.path} for over {BUSY_SECONDS}"
                    " seconds. Try again when it is done."
                )
            case sqlite3.SQLITE_CORRUPT:
                return StoreError(f"{self.path} is damaged. Restore it from a backup.")
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return UnavailableError(
                    f"The disk of {self.path} is full or failing ({error}). Nothing was changed."
                )
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
                return StoreError(
                    f"Cannot use {self.path} ({error}). It must be a file in a folder that exists,"
                    " and neither may be read-only."
                )
        return StoreError(f"{self.path}: {error}")


def _primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    # SQLite does not wait here when two processes create the same file at once.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
        except sqlite3.OperationalError as error:
            if _primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return
