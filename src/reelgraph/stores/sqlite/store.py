"""The embedded store: one SQLite file that many processes share through its change log."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from reelgraph.domain.changes import Change, decode, encode
from reelgraph.domain.errors import InputError, StoreError
from reelgraph.runtime.files import replacing
from reelgraph.stores.sqlite.connections import SqliteFile
from reelgraph.stores.sqlite.writes import apply_changes

if TYPE_CHECKING:
    from reelgraph.domain.dataset import Dataset


class Version(NamedTuple):
    """One state of one database: the token is random, so no other file or history has it."""

    number: int
    token: int


EMPTY = Version(0, 0)


class Log(NamedTuple):
    """The changes that lead to `newest`, from a log that now starts at version `oldest`."""

    oldest: int
    newest: Version
    changes: list[Change]


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = SqliteFile(path)
        self.data_version = self._file.data_version

    def read(self) -> "Dataset":
        return self.read_versioned()[1]

    def read_versioned(self) -> tuple[Version, "Dataset"]:
        from reelgraph.domain.dataset import Dataset
        from reelgraph.stores.sqlite.tables import read_dataset

        if self.data_version() is None:
            return EMPTY, Dataset.of()
        with self._file.reading_at_length() as db:
            newest = db.execute("SELECT max(version), token FROM log").fetchone()
            return Version(*newest), read_dataset(db)

    def add(self, dataset: "Dataset") -> None:
        from reelgraph.stores.sqlite.tables import add_dataset

        with self._file.writing() as db:
            add_dataset(db, dataset)
            # An import is too big to replay: starting the log anew makes readers project again.
            db.execute("DELETE FROM log WHERE version < ?", (_append_to_log(db, []),))

    def apply(self, changes: Sequence[Change]) -> list[Change]:
        with self._file.writing() as db:
            if applied := apply_changes(db, changes):
                _append_to_log(db, applied)
        return applied

    def has_logged(self, version: Version) -> bool:
        with self._file.reading() as db:
            return _has_logged(db, version)

    def changes_since(self, version: Version) -> Log | None:
        """None if the log does not hold that version: it is too old, or from another history."""
        if self.data_version() is None:
            return Log(0, EMPTY, []) if version == EMPTY else None
        with self._file.reading() as db:
            if not _has_logged(db, version):
                return None
            (oldest,) = db.execute("SELECT min(version) FROM log").fetchone()
            rows = db.execute(
                "SELECT * FROM log WHERE version > ? ORDER BY version", (version.number,)
            ).fetchall()
        newest = Version(*rows[-1][:2]) if rows else version
        return Log(oldest, newest, [change for *_, text in rows for change in decode(text)])

    def start_log_at(self, version: Version) -> None:
        """Forget the changes up to a version that a cached snapshot now holds."""
        with self._file.writing() as db:
            emptied = "UPDATE log SET changes = '[]' WHERE version = ? AND token = ?"
            if db.execute(emptied, version).rowcount:
                db.execute("DELETE FROM log WHERE version < ?", (version.number,))

    def empty_journal(self) -> None:
        self._file.empty_journal()

    def backup(self, path: Path) -> None:
        """Copy one consistent state to a new file, while others go on reading and writing."""
        if path.exists():
            raise InputError(f"{path} exists already. Name a new file for the backup.", "path")
        if not path.parent.is_dir():
            raise InputError(f"There is no folder {path.parent} to hold the backup.", "path")
        with (
            replacing(path) as partial,
            self._file.reading_at_length() as source,
            closing(sqlite3.connect(partial)) as target,
        ):
            # The copy is no more open to others than the data.
            shutil.copymode(self.path, partial)
            source.backup(target)

    def restore(self, backup: "SqliteStore") -> None:
        """Become a copy of another file, which is checked first."""
        with backup._file.reading_at_length() as source:
            if source.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise StoreError(f"{backup.path} is damaged, so it was not restored.")
            self._file.overwrite_with(source)

    def close(self) -> None:
        self._file.close()


def _has_logged(db: sqlite3.Connection, version: Version) -> bool:
    return bool(db.execute("SELECT 1 FROM log WHERE version = ? AND token = ?", version).fetchone())


def _append_to_log(db: sqlite3.Connection, changes: Sequence[Change]) -> int | None:
    return db.execute(
        "INSERT INTO log (token, changes) VALUES (random() & 0x7fffffffffffffff, ?)",
        (encode(changes),),
    ).lastrowid
