"""The embedded store: one SQLite file that many processes share through its change log."""

import math
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple, Self

from reelgraph.domain.changes import Change, DeleteUser, Record, decode, digest, encode
from reelgraph.domain.errors import InputError, StoreError
from reelgraph.domain.records import NO_TIME
from reelgraph.runtime.files import replacing
from reelgraph.stores.sqlite.blocks import events_of
from reelgraph.stores.sqlite.connections import SqliteFile
from reelgraph.stores.sqlite.writes import apply_changes, key_of_id

if TYPE_CHECKING:
    from reelgraph.domain.dataset import Dataset, GraphView


class Version(NamedTuple):
    """One state of one database: the token is random, so no other file or history has it."""

    number: int
    token: int

    def __str__(self) -> str:
        return f"{self.number}-{self.token}"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        number, _, token = text.partition("-")
        is_valid = all(part.isdecimal() and int(part) < 2**63 for part in (number, token))
        return cls(int(number), int(token)) if is_valid else None


EMPTY = Version(0, 0)


_NO_CHANGES = encode([])
_HAS_DELETION = """instr(changes, '["DeleteUser",')"""


class Log(NamedTuple):
    """The changes that lead to `newest`, from a log that now starts at version `oldest`.

    `imported` is the version of the last import on the way, whose rows are not among the changes.
    """

    oldest: int
    newest: Version
    changes: list[Change]
    imported: int = 0


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = SqliteFile(path)
        self.data_version = self._file.data_version

    def __reduce__(self) -> tuple[type[Self], tuple[Path]]:
        return type(self), (self.path,)

    @classmethod
    @contextmanager
    def untouched(cls, path: Path) -> Iterator[Self]:
        """A file that is only to be read, such as a backup. An older format is read from a copy."""
        with TemporaryDirectory(prefix="reelgraph-") as folder:
            copy = Path(folder, path.name)
            with closing(cls(copy if SqliteFile(path).copy_if_older(copy) else path)) as store:
                yield store

    def events(self, user: str) -> list[Record]:
        if self.data_version() is None:
            return []
        with self._file.reading_at_length() as db:
            blocks = list(events_of(db, key_of_id(db, "user", user) or -1))
            keys = {key for block in blocks for key in block.records["item"].tolist()}
            query = "SELECT key, item FROM items WHERE key IN (SELECT value FROM json_each(?))"
            items = dict(db.execute(query, (str([*keys]),)))
            types = dict(db.execute("SELECT key, event FROM event_types"))
        return [
            Record(
                user,
                items[item],
                types[kind],
                None if math.isnan(value) else value,
                None if time == NO_TIME else time,
                session or None,
                id_ or None,
            )
            for records, sessions, ids in blocks
            for (item, kind, value, time), session, id_ in zip(
                records.tolist(), sessions or repeat(""), ids or repeat(""), strict=False
            )
        ]

    def read(self) -> "Dataset":
        return self.read_versioned()[1]

    def view(self) -> "GraphView":
        from reelgraph.stores.sqlite.tables import SqliteView

        return self.read() if self.data_version() is None else SqliteView(self._file)

    def read_versioned(self) -> tuple[Version, "Dataset"]:
        from reelgraph.domain.dataset import Dataset
        from reelgraph.stores.sqlite.tables import read_dataset

        if self.data_version() is None:
            return EMPTY, Dataset.of()
        with self._file.reading_at_length() as db:
            return _newest(db), read_dataset(db)

    def add(self, dataset: "Dataset") -> None:
        from reelgraph.stores.sqlite.tables import add_dataset

        with self._file.writing() as db:
            add_dataset(db, dataset)
            # An import is too large to replay. A row without changes says that there was one.
            _append_to_log(db, [])

    def apply(self, changes: Sequence[Change]) -> list[Change]:
        with self._file.writing() as db:
            if applied := apply_changes(db, changes):
                _append_to_log(db, applied)
        return applied

    def newest(self) -> Version:
        if self.data_version() is None:
            return EMPTY
        with self._file.reading() as db:
            return _newest(db)

    def has_logged(self, version: Version | None) -> bool:
        with self._file.reading() as db:
            return version is not None and _has_logged(db, version)

    def changes_since(self, version: Version) -> Log | None:
        """None if the log does not hold that version: it is too old, or from another history."""
        if self.data_version() is None:
            return Log(0, EMPTY, []) if version == EMPTY else None
        with self._file.reading() as db:
            if not _has_logged(db, version):
                return None
            (oldest,) = db.execute("SELECT min(version) FROM log_2").fetchone()
            rows = db.execute(
                "SELECT * FROM log_2 WHERE version > ? ORDER BY version", (version.number,)
            ).fetchall()
        newest = Version(*rows[-1][:2]) if rows else version
        imported = max((number for number, _, text in rows if text == _NO_CHANGES), default=0)
        return Log(oldest, newest, [each for *_, text in rows for each in decode(text)], imported)

    def start_log_at(self, version: Version) -> None:
        """Forget the changes up to a version that a cached projection now holds.

        Of the users deleted in them, the first row keeps the digests, until `erase` succeeds.
        """
        with self._file.reading() as db:
            if db.execute("SELECT min(version) FROM log_2").fetchone()[0] >= version.number:
                return
        with self._file.writing() as db:
            if _has_logged(db, version):
                unerased = encode([*map(DeleteUser, _unerased(db, version.number))])
                db.execute("DELETE FROM log_2 WHERE version <= ?", (version.number,))
                db.execute("INSERT INTO log_2 VALUES (?, ?, ?)", (*version, unerased))

    def unerased(self) -> dict[str, int]:
        """The digests of deleted users who may still be in the file or its cache, with versions."""
        if self.data_version() is None:
            return {}
        with self._file.reading() as db:
            return _unerased(db, _newest(db).number)

    def erase(self) -> bool:
        """Empty the write-ahead log of the users deleted before the log's start, if there are any.

        False if that must wait, because a program still reads the file as it was.
        """
        with self._file.reading() as db:
            version, changes = db.execute("SELECT min(version), changes FROM log_2").fetchone()
        if changes == _NO_CHANGES:
            return True
        if is_erased := self._file.empty_journal():
            with self._file.writing() as db:
                db.execute("UPDATE log_2 SET changes = ? WHERE version = ?", (_NO_CHANGES, version))
        return is_erased

    def user_ids(self) -> set[str]:
        with self._file.reading_at_length() as db:
            return {user for (user,) in db.execute("SELECT user FROM users")}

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

    def check(self) -> None:
        with self._file.reading_at_length() as db:
            if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise StoreError(f"{self.path} is damaged, so it was not restored.")

    def restore(self, backup: "SqliteStore") -> None:
        with backup._file.reading_at_length() as source:
            self._file.overwrite_with(source)

    def close(self) -> None:
        self._file.close()


def _newest(db: sqlite3.Connection) -> Version:
    return Version(*db.execute("SELECT max(version), token FROM log_2").fetchone())


def _unerased(db: sqlite3.Connection, up_to: int) -> dict[str, int]:
    rows = db.execute(
        "SELECT version, version = (SELECT min(version) FROM log_2), changes FROM log_2"
        f" WHERE version <= ? AND {_HAS_DELETION}",
        (up_to,),
    )
    return {
        change.user if is_first else digest(change.user): version
        for version, is_first, text in rows
        for change in decode(text)
        if isinstance(change, DeleteUser)
    }


def _has_logged(db: sqlite3.Connection, version: Version) -> bool:
    return bool(
        db.execute("SELECT 1 FROM log_2 WHERE version = ? AND token = ?", version).fetchone()
    )


def _append_to_log(db: sqlite3.Connection, changes: Sequence[Change]) -> None:
    db.execute(
        "INSERT INTO log_2 (token, changes) VALUES (random() & 0x7fffffffffffffff, ?)",
        (encode(changes),),
    )
