"""Whole tables in and out of SQLite."""

import json
import sqlite3

import numpy as np
import polars as pl

from reelgraph.domain import limits
from reelgraph.domain.changes import Configure
from reelgraph.domain.dataset import SCHEMAS, Dataset, key_of
from reelgraph.domain.records import NO_TIME, Settings
from reelgraph.stores.sqlite.writes import EDGE, apply_changes, merge_edges

_PLAIN_TABLES = [name for name in SCHEMAS if name != "ratings"]
_RATINGS_PER_CHUNK = 1 << 20


def read_dataset(db: sqlite3.Connection) -> Dataset:
    tables = {name: _read_table(db, name) for name in _PLAIN_TABLES}
    settings = {name: json.loads(value) for name, value in db.execute("SELECT * FROM settings")}
    return Dataset.of(Settings.of(settings), **tables, ratings=_read_ratings(db))


def add_dataset(db: sqlite3.Connection, dataset: Dataset) -> None:
    for name in _PLAIN_TABLES:
        _upsert_table(db, name, getattr(dataset, name))
    _add_ratings(db, dataset)
    stated = dataset.settings._asdict().items()
    apply_changes(db, [Configure(name, value) for name, value in stated if value])


def _read_table(db: sqlite3.Connection, name: str) -> pl.DataFrame:
    rows = db.execute(f"SELECT {', '.join(SCHEMAS[name])} FROM {name}").fetchall()
    return pl.DataFrame(rows, schema=SCHEMAS[name], orient="row")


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


def _keys(db: sqlite3.Connection, column: str) -> pl.DataFrame:
    """Ids in text order, with their integer keys."""
    rows = db.execute(f"SELECT {column}, key FROM {column}s ORDER BY {column}").fetchall()
    return pl.DataFrame(rows, schema={column: pl.String, "key": pl.UInt32}, orient="row")


def _ids_by_key(db: sqlite3.Connection, column: str) -> pl.Series:
    ids, keys = _keys(db, column)
    rows = np.zeros(keys.to_numpy().max(initial=0) + 1 if len(keys) else 0, np.uint32)
    rows[keys] = np.arange(len(keys))
    return ids.cast(pl.Enum(ids)).gather(rows)


def _read_ratings(db: sqlite3.Connection) -> pl.DataFrame:
    (size,) = db.execute("SELECT coalesce(sum(length(edges)), 0) FROM ratings").fetchone()
    limits.require_memory_for_ratings(size // EDGE.itemsize, "Loading")
    columns = {name: np.empty(size // EDGE.itemsize, EDGE[name]) for name in EDGE.names or ()}
    users = np.empty(size // EDGE.itemsize, np.uint32)
    rows = db.execute(
        "SELECT key, edges FROM users JOIN ratings ON ratings.user = key ORDER BY users.user"
    )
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
        user=_ids_by_key(db, "user").gather(users),
        item=_ids_by_key(db, "item").gather(columns["item"]),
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
