"""Making a new file's tables, and bringing a file of an older format up to this one."""

import json
import sqlite3
from pathlib import Path

import numpy as np

from reelgraph.domain import films
from reelgraph.domain.changes import DeleteUser, digest, encode
from reelgraph.domain.events import INTERACTION
from reelgraph.stores.sqlite.blocks import RATING_KEY, RECORD, Events, insert_blocks, type_key

FORMAT = 2

# Format 1 had one row of these for each user. NaN stood for a plain interaction.
_OLD_RECORD = np.dtype([("item", "<u4"), ("value", "<f8"), ("time", "<i8")])
_USERS_PER_STEP = 4_096


def create(db: sqlite3.Connection) -> None:
    _create_tables(db)
    db.execute("INSERT INTO log_2 VALUES (0, 0, '[]')")


def migrate(db: sqlite3.Connection) -> None:
    """From format 1, within the caller's transaction. Settings, users, items and tags stay."""
    _create_tables(db)
    for statement in films.MIGRATION:
        db.execute(statement)
    _move_ratings(db)
    _move_log(db)
    for table in ("ratings", "log"):
        db.execute(f"DROP TABLE {table}")


def _create_tables(db: sqlite3.Connection) -> None:
    # One at a time, because executescript would commit first.
    for statement in Path(__file__).with_name("schema.sql").read_text().split(";\n"):
        for kind in ("CREATE TABLE", "CREATE INDEX"):
            statement = statement.replace(kind, f"{kind} IF NOT EXISTS")
        db.execute(statement)
    db.execute(f"PRAGMA user_version={FORMAT}")


def _move_ratings(db: sqlite3.Connection) -> None:
    query = f"SELECT user, edges FROM ratings ORDER BY user LIMIT {_USERS_PER_STEP}"
    while rows := db.execute(query).fetchall():
        users, blobs = zip(*rows, strict=True)
        old = np.frombuffer(b"".join(blobs), _OLD_RECORD)
        records = np.empty(len(old), RECORD)
        records[["item", "value", "time"]], records["type"] = old, RATING_KEY
        if (is_plain := np.isnan(old["value"])).any():
            records["type"][is_plain], records["value"][is_plain] = (
                type_key(db, INTERACTION),
                np.nan,
            )
        # Deleting first lets the new blocks take the old rows' pages.
        db.execute("DELETE FROM ratings WHERE user <= ?", users[-1:])
        lengths = [len(blob) // _OLD_RECORD.itemsize for blob in blobs]
        insert_blocks(db, np.repeat(users, lengths), Events(records, [], []))


def _move_log(db: sqlite3.Connection) -> None:
    """The tables hold every logged change already. Only deletions may have work left."""
    rows = db.execute("SELECT version, changes FROM log ORDER BY version").fetchall()
    deleted = [
        DeleteUser(digest(change[1]))
        for _, text in rows[1:]
        for change in json.loads(text)
        if change[0] == DeleteUser.__name__
    ]
    db.execute(
        "INSERT INTO log_2 VALUES (?, random() & 0x7fffffffffffffff, ?)",
        (rows[-1][0] + 1, encode(deleted)),
    )
