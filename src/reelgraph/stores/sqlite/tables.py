"""Whole tables in and out of SQLite."""

import json
import sqlite3
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reelgraph.domain import limits
from reelgraph.domain.changes import Configure
from reelgraph.domain.dataset import SCHEMAS, Dataset, key_of
from reelgraph.domain.records import NO_TIME, Settings
from reelgraph.stores.sqlite.connections import SqliteFile
from reelgraph.stores.sqlite.writes import EDGE, apply_changes, merge_edges

_PLAIN_TABLES = [name for name in SCHEMAS if name != "ratings"]
_RATINGS_PER_CHUNK = 1 << 20
_ROWS_PER_PIECE = 10_000
_RATINGS_BY_USER = "users JOIN ratings ON ratings.user = key"


class SqliteView:
    """Reads each table when it is asked for, so that a small import costs little."""

    def __init__(self, file: SqliteFile) -> None:
        self._file = file
        with file.reading() as db:
            self.settings = _read_settings(db)

    def rating_count(self) -> int:
        with self._file.reading_at_length() as db:
            return _count_ratings(db, None)

    def rows(self, table: str, ids: pl.Series | None = None) -> pl.DataFrame:
        with self._file.reading_at_length() as db:
            if table == "ratings":
                return Dataset.of(ratings=_read_ratings(db, ids)).ratings
            return _read_table(db, table, ids)


def read_dataset(db: sqlite3.Connection) -> Dataset:
    tables = {name: _read_table(db, name) for name in _PLAIN_TABLES}
    return Dataset.of(_read_settings(db), **tables, ratings=_read_ratings(db))


def add_dataset(db: sqlite3.Connection, dataset: Dataset) -> None:
    for name in _PLAIN_TABLES:
        _upsert_table(db, name, getattr(dataset, name))
    _add_ratings(db, dataset)
    stated = dataset.settings._asdict().items()
    apply_changes(db, [Configure(name, value) for name, value in stated if value])


def _select(
    db: sqlite3.Connection, query: str, column: str, among: pl.Series | None, order: str = ""
) -> sqlite3.Cursor:
    """With `among`, only the rows whose `column` has one of those values."""
    if among is None:
        return db.execute(f"{query} {order}")
    where = f"WHERE {column} IN (SELECT value FROM json_each(?))"
    return db.execute(f"{query} {where} {order}", (json.dumps(among.to_list()),))


def _read_settings(db: sqlite3.Connection) -> Settings:
    rows = db.execute("SELECT * FROM settings")
    return Settings.of({name: json.loads(value) for name, value in rows})


def _read_table(db: sqlite3.Connection, name: str, ids: pl.Series | None = None) -> pl.DataFrame:
    rows = _select(db, f"SELECT {', '.join(SCHEMAS[name])} FROM {name}", key_of(name)[0], ids)
    return _frame(rows, SCHEMAS[name])


def _frame(rows: sqlite3.Cursor, schema: Mapping[str, Any]) -> pl.DataFrame:
    """In pieces, since making one holds the GIL, and other threads may be answering requests."""
    pieces = [pl.DataFrame(schema=schema)]
    while piece := rows.fetchmany(_ROWS_PER_PIECE):
        pieces.append(pl.DataFrame(piece, schema=schema, orient="row"))
    return pl.concat(pieces, rechunk=True)


def _upsert_table(db: sqlite3.Connection, name: str, frame: pl.DataFrame) -> None:
    updates = ", ".join(
        f"{column} = coalesce(excluded.{column}, {column})"
        for column in frame.columns
        if column not in key_of(name)
    )
    db.executemany(
        f"INSERT INTO {name} ({', '.join(frame.columns)}) VALUES ({', '.join('?' * frame.width)})"
        f" ON CONFLICT DO {f'UPDATE SET {updates}' if updates else 'NOTHING'}",
        frame.iter_rows(),
    )


def _keys(db: sqlite3.Connection, column: str, keys: pl.Series | None = None) -> pl.DataFrame:
    """Ids in text order, with their integer keys."""
    rows = _select(db, f"SELECT {column}, key FROM {column}s", "key", keys, f"ORDER BY {column}")
    return _frame(rows, {column: pl.String, "key": pl.UInt32})


def _ids_of(db: sqlite3.Connection, column: str, keys: NDArray[Any], are_few: bool) -> pl.Series:
    ids, known = _keys(db, column, pl.Series(keys).unique() if are_few else None)
    rows = np.zeros(known.to_numpy().max(initial=0) + 1 if len(known) else 0, np.uint32)
    rows[known] = np.arange(len(known))
    return ids.cast(pl.Enum(ids)).gather(rows).gather(keys)


def _count_ratings(db: sqlite3.Connection, users: pl.Series | None) -> int:
    query = f"SELECT total(length(edges)) FROM {_RATINGS_BY_USER}"
    return int(_select(db, query, "users.user", users).fetchone()[0]) // EDGE.itemsize


def _read_ratings(db: sqlite3.Connection, among: pl.Series | None = None) -> pl.DataFrame:
    count = _count_ratings(db, among)
    limits.require_memory_for_ratings(count, "Loading")
    columns = {name: np.empty(count, EDGE[name]) for name in EDGE.names or ()}
    users = np.empty(count, np.uint32)
    query = f"SELECT key, edges FROM {_RATINGS_BY_USER}"
    rows = _select(db, query, "users.user", among, "ORDER BY users.user")
    done = 0
    while chunk := rows.fetchmany(1024):
        keys, blobs = zip(*chunk, strict=True)
        edges = np.frombuffer(b"".join(blobs), EDGE)
        place = slice(done, done + len(edges))
        users[place] = np.repeat(keys, [len(blob) // EDGE.itemsize for blob in blobs])
        for name, column in columns.items():
            column[place] = edges[name]
        done = place.stop
    return pl.DataFrame(columns).with_columns(
        user=_ids_of(db, "user", users, among is not None),
        item=_ids_of(db, "item", columns["item"], among is not None),
        rating=pl.col("rating").fill_nan(None),
        timestamp=pl.when(pl.col("timestamp") != NO_TIME).then("timestamp"),
    )


def _add_ratings(db: sqlite3.Connection, dataset: Dataset) -> None:
    user_keys, item_keys = (
        frame.select(column).join(_keys(db, column), on=column, maintain_order="left")["key"]
        for frame, column in ((dataset.users, "user"), (dataset.items, "item"))
    )
    for chunk in dataset.ratings.iter_slices(_RATINGS_PER_CHUNK):
        edges = np.empty(len(chunk), EDGE)
        edges["item"] = item_keys.gather(chunk["item"].to_physical()).to_numpy()
        edges["rating"] = chunk["rating"].to_numpy()
        edges["timestamp"] = chunk["timestamp"].fill_null(NO_TIME).to_numpy()
        counts, users = chunk["user"].to_physical().rle().struct.unnest()
        start = 0
        for user, count in zip(user_keys.gather(users), counts, strict=True):
            merge_edges(db, user, edges[start : start + count])
            start += count
