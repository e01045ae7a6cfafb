"""Whole tables in and out of SQLite."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reelgraph.domain import limits
from reelgraph.domain.changes import Configure
from reelgraph.domain.dataset import FEEDBACK, HAS_VALUE, SCHEMAS, Dataset, categories, key_of
from reelgraph.domain.records import NO_TIME, Settings
from reelgraph.readers.values import joined
from reelgraph.stores.merging import compare_ratings, new_events
from reelgraph.stores.sqlite import blocks
from reelgraph.stores.sqlite.blocks import RATING_KEY, RECORD, SEPARATOR
from reelgraph.stores.sqlite.connections import SqliteFile
from reelgraph.stores.sqlite.writes import apply_changes, replace_attributes

_PLAIN_TABLES = [name for name in SCHEMAS if name not in FEEDBACK]
_ATTRIBUTES = ", ".join(
    ["item, name"]
    + [f"iif(typeof(value) = '{kind}', value, NULL)" for kind in ("text", "real", "integer")]
    + ["role, position"]
)
_EVENTS_PER_CHUNK = 1 << 20
_ROWS_PER_PIECE = 10_000
_BLOCKS_BY_USER = "users CROSS JOIN events ON events.user = key"


class SqliteView:
    """Reads each table when it is asked for, so that a small import costs little."""

    def __init__(self, file: SqliteFile) -> None:
        self._file = file
        with file.reading() as db:
            self.settings = _read_settings(db)

    def feedback_count(self) -> int:
        with self._file.reading_at_length() as db:
            return _count_feedback(db, None)

    def rows(self, table: str, ids: pl.Series | None = None) -> pl.DataFrame:
        with self._file.reading_at_length() as db:
            if table in FEEDBACK:
                return Dataset.of(None, **{table: _read_feedback(db, ids)[table]}).rows(table)
            return _read_table(db, table, ids)


def read_dataset(db: sqlite3.Connection) -> Dataset:
    tables = {name: _read_table(db, name) for name in _PLAIN_TABLES}
    return Dataset.of(_read_settings(db), **tables, **_read_feedback(db))


def add_dataset(db: sqlite3.Connection, dataset: Dataset) -> None:
    for name in ("users", "items", "nodes", "tags"):
        _upsert_table(db, name, dataset.rows(name))
    named = dataset.attributes.select("item", "name").unique(maintain_order=True)
    replace_attributes(db, named.iter_rows(), dataset.attributes.filter(HAS_VALUE).iter_rows())
    if dataset.feedback_count():
        _insert_feedback(db, _take_out_stored_feedback(db, dataset))
    apply_changes(db, [Configure(*entry) for entry in dataset.settings.entries().items()])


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
    columns = _ATTRIBUTES if name == "attributes" else ", ".join(SCHEMAS[name])
    return _frame(_select(db, f"SELECT {columns} FROM {name}", key_of(name)[0], ids), SCHEMAS[name])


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
        f" ON CONFLICT DO UPDATE SET {updates}",
        frame.iter_rows(),
    )


def _keys(db: sqlite3.Connection, column: str, keys: pl.Series | None = None) -> pl.DataFrame:
    """The ids of users or items, or the types of event, in text order with their integer keys."""
    table = "event_types" if column == "event" else f"{column}s"
    rows = _select(db, f"SELECT {column}, key FROM {table}", "key", keys, f"ORDER BY {column}")
    return _frame(rows, {column: pl.String, "key": pl.UInt32})


def _ids_of(db: sqlite3.Connection, column: str, keys: NDArray[Any], are_few: bool) -> pl.Series:
    ids, known = _keys(db, column, pl.Series(keys).unique() if are_few else None)
    rows = np.zeros(known.to_numpy().max(initial=0) + 1 if len(known) else 0, np.uint32)
    rows[known] = np.arange(len(known))
    return ids.cast(pl.Enum(ids)).gather(rows).gather(keys)


def _count_feedback(db: sqlite3.Connection, users: pl.Series | None) -> int:
    query = f"SELECT total(length(records)) FROM {_BLOCKS_BY_USER}"
    return int(_select(db, query, "users.user", users).fetchone()[0]) // RECORD.itemsize


def _read_feedback(
    db: sqlite3.Connection, among: pl.Series | None = None
) -> dict[str, pl.DataFrame]:
    """The ratings and events of these users, or of all."""
    count = _count_feedback(db, among)
    limits.require_memory_for_ratings(count, "Loading")
    columns = {name: np.empty(count, RECORD[name]) for name in RECORD.names or ()}
    users, done = np.empty(count, np.uint32), 0
    texts: dict[str, list[pl.Series | int]] = {"session": [], "id": []}
    query = f"SELECT key, records, sessions, ids FROM {_BLOCKS_BY_USER}"
    rows = _select(db, query, "users.user", among, "ORDER BY users.user, low")
    while chunk := rows.fetchmany(1024):
        keys, blobs, *packed_texts = zip(*chunk, strict=True)
        records = np.frombuffer(b"".join(blobs), RECORD)
        place, lengths = (
            slice(done, done + len(records)),
            [len(b) // RECORD.itemsize for b in blobs],
        )
        users[place] = np.repeat(keys, lengths)
        for name, column in columns.items():
            column[place] = records[name]
        for pieces, packed in zip(texts.values(), packed_texts, strict=True):
            pieces.append(_texts(packed, lengths) if any(packed) else len(records))
        done = place.stop
    frame = pl.DataFrame(columns).select(
        "type",
        user=_ids_of(db, "user", users, among is not None),
        item=_ids_of(db, "item", columns["item"], among is not None),
        value=pl.col("value").fill_nan(None),
        timestamp=pl.when(pl.col("time") != NO_TIME).then("time"),
    )
    for name, pieces in texts.items():
        if any(isinstance(each, pl.Series) for each in pieces):
            filled = (_nulls(each) if isinstance(each, int) else each for each in pieces)
            frame = frame.with_columns(pl.concat(filled).alias(name))
    is_rating = frame["type"] == RATING_KEY
    events = frame.filter(~is_rating)
    return {
        "ratings": frame.filter(is_rating).rename({"value": "rating"}),
        "events": events.with_columns(_ids_of(db, "event", events["type"].to_numpy(), False)),
    }


def _texts(packed: Sequence[bytes | None], lengths: list[int]) -> pl.Series:
    """The sessions or ids of some blocks, with one for each record."""
    separator = SEPARATOR.encode()
    whole = separator.join(
        each or separator * (length - 1)
        for each, length in zip(packed, lengths, strict=True)
        if length
    )
    return pl.Series([whole.decode()]).str.split(SEPARATOR)[0].replace("", None)  # type: ignore[no-any-return]


def _nulls(count: int) -> pl.Series:
    return pl.repeat(None, count, dtype=pl.String, eager=True)


def _take_out_stored_feedback(db: sqlite3.Connection, dataset: Dataset) -> Dataset:
    """Delete the blocks of the users who get more, and return all that those users are to have."""
    users = pl.concat([dataset.rows(name)["user"].unique() for name in FEEDBACK]).unique()
    stored = Dataset.of(None, **_read_feedback(db, users))
    keys = _keys(db, "user").filter(pl.col("user").is_in(users.cast(pl.String).implode()))["key"]
    _select(db, "DELETE FROM events", "user", keys)
    if not stored.feedback_count():
        return dataset
    verdicts = compare_ratings(dataset.ratings, stored.ratings)
    beaten = verdicts.filter("replaced")["stored_row"].implode()
    ratings = (
        stored.ratings.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(beaten)),
        dataset.ratings.filter(verdicts["added"] | verdicts["replaced"]),
    )
    events = stored.events, new_events(dataset.events, stored.events)
    return Dataset.of(ratings=joined(ratings), events=joined(events))


def _insert_feedback(db: sqlite3.Connection, dataset: Dataset) -> None:
    user_keys, item_keys = (
        frame.select(column).join(_keys(db, column), on=column, maintain_order="left")["key"]
        for frame, column in ((dataset.users, "user"), (dataset.items, "item"))
    )
    types = categories(dataset.events["event"])
    type_keys = pl.Series([blocks.type_key(db, event) for event in types], dtype=pl.UInt16)
    tables = [
        dataset.ratings.rename({"rating": "value"}).with_columns(
            type=pl.lit(RATING_KEY, pl.UInt16)
        ),
        dataset.events.with_columns(type=type_keys.gather(dataset.events["event"].to_physical())),
    ]
    tables = [table for table in tables if len(table)]
    # Each chunk has whole users.
    owners = [table["user"].to_physical() for table in tables]
    cuts = sorted({0, *(user for each in owners for user in each[::_EVENTS_PER_CHUNK])})
    for low, high in pairwise([*cuts, len(user_keys)]):
        parts = [
            table[each.search_sorted(low) : each.search_sorted(high)]
            for table, each in zip(tables, owners, strict=True)
        ]
        chunk = pl.concat(parts, how="diagonal")
        records = np.empty(len(chunk), RECORD)
        records["item"] = item_keys.gather(chunk["item"].to_physical()).to_numpy()
        records["type"] = chunk["type"].to_numpy()
        records["value"] = (chunk["value"] + 0.0).fill_null(np.nan).to_numpy()
        records["time"] = chunk["timestamp"].fill_null(NO_TIME).to_numpy()
        sessions, ids = (
            chunk[name].fill_null("").to_list() if name in chunk and chunk[name].count() else []
            for name in ("session", "id")
        )
        users = user_keys.gather(chunk["user"].to_physical()).to_numpy()
        blocks.insert_blocks(db, users, blocks.Events(records, sessions, ids))
