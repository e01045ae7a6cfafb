"""Ratings and events, packed into blocks of one user each. `schema.sql` has the layout.

With blocks, and not a row for each event, millions are stored or read in seconds. Events that count
as the same have the same place, so a write finds its rival in one block, however long the history.
"""

import math
import sqlite3
import struct
import zlib
from collections.abc import Callable, Iterator
from itertools import compress, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from reelgraph.domain.changes import Rate, Record
from reelgraph.domain.errors import InputError
from reelgraph.domain.events import MAX_TYPES
from reelgraph.domain.records import NO_TIME

RECORD = np.dtype([("item", "<u4"), ("type", "<u2"), ("value", "<f8"), ("time", "<i8")])
RATING_KEY = 0
# This many records fill a page of the file.
BLOCK_SIZE = 180
SEPARATOR = "\0"

_LOWEST = -(2**63)
_PACKED, _ITEM_AND_TYPE = struct.Struct("<IHdq"), struct.Struct("<IH")
_COLUMNS = "rowid, low, records, sessions, ids"
_BLOCK_AT = f"SELECT {_COLUMNS} FROM events WHERE user = ? AND low <= ? ORDER BY low DESC LIMIT 1"


class Events(NamedTuple):
    """Records with a session and an id for each, or with an empty list if none has one."""

    records: NDArray[Any]
    sessions: list[str]
    ids: list[str]

    @classmethod
    def unpack(cls, records: bytes, sessions: bytes | None, ids: bytes | None) -> Self:
        return cls(np.frombuffer(records, RECORD), _split(sessions), _split(ids))

    def take(self, rows: NDArray[Any]) -> Self:
        listed = rows.tolist() if self.sessions or self.ids else []
        texts = ([each[row] for row in listed] if each else [] for each in self[1:])
        return type(self)(self.records.take(rows), *texts)

    def places(self) -> NDArray[np.int64]:
        records = self.records
        places = np.where(records["type"] == RATING_KEY, 0, records["time"]) + records["item"]
        named = [*compress(range(len(self.ids)), self.ids)]
        places[named] = [zlib.crc32(text.encode()) for text in self.ids if text]
        return np.asarray(places)


def type_key(db: sqlite3.Connection, event: str) -> int:
    """Adds the type if it is new."""
    if row := db.execute("SELECT key FROM event_types WHERE event = ?", (event,)).fetchone():
        return int(row[0])
    key = db.execute("INSERT INTO event_types (event) VALUES (?)", (event,)).lastrowid or 0
    if key > MAX_TYPES:
        raise InputError(
            f"A graph has at most {MAX_TYPES:,} types of event, and {event!r} would be one more."
            " A type is a word such as view or purchase.",
            "event",
        )
    return key


def insert_blocks(
    db: sqlite3.Connection,
    users: NDArray[Any],
    events: Events,
    low: int = _LOWEST,
    size: int = BLOCK_SIZE,
) -> None:
    """Store each event for its user, who must have no block at the places that these cover."""
    if not len(users):
        return
    order = users.argsort(kind="stable")
    users, places = users[order], events.places()[order]
    is_first = np.append(True, users[1:] != users[:-1])
    firsts = np.flatnonzero(is_first)
    # Within a block any order will do, so only the histories that need several are sorted.
    for first, end in pairwise([*firsts.tolist(), len(users)]):
        if end - first > size:
            own = places[first:end].argsort()
            order[first:end], places[first:end] = order[first:end][own], places[first:end][own]
    events = events.take(order)
    ranks = np.arange(len(users)) - firsts.repeat(np.diff(firsts, append=len(users)))
    # A block never starts among equal places.
    allowed = np.flatnonzero(is_first | np.append(True, places[1:] != places[:-1]))
    wanted = np.flatnonzero(ranks % size == 0)
    starts = np.unique(allowed[allowed.searchsorted(wanted, "right") - 1])
    lows = np.where(is_first[starts], low, places[starts])
    parts = map(slice, starts.tolist(), [*starts[1:].tolist(), len(users)])
    records, sessions, ids = events
    db.executemany(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?)",
        (
            (user, first, records[part].tobytes(), _join(sessions[part]), _join(ids[part]))
            for user, first, part in zip(users[starts].tolist(), lows.tolist(), parts, strict=True)
        ),
    )


def put_rating(db: sqlite3.Connection, user: int, item: int, rate: Rate) -> bool:
    """False if the stored rating stays."""
    block = _Block(db, user, item)
    record = _PACKED.pack(item, RATING_KEY, rate.rating, _time(rate.timestamp))
    for row in block.rows_starting(record[: _ITEM_AND_TYPE.size]):
        span = slice(row * RECORD.itemsize, (row + 1) * RECORD.itemsize)
        time = _PACKED.unpack(block.records[span])[-1]
        if not rate.overrules(None if time == NO_TIME else time):
            return False
        block.records[span] = record
        break
    else:
        block.append(record)
    block.save()
    return True


def put_event(db: sqlite3.Connection, user: int, item: int, kind: int, event: Record) -> bool:
    """False if it is stored already. `kind` is the key of its type."""
    time, session, id_ = _time(event.timestamp), event.session or "", event.id or ""
    value = math.nan if event.value is None else event.value
    record = _PACKED.pack(item, kind, value, time)
    block = _Block(db, user, zlib.crc32(id_.encode()) if id_ else time + item)
    if id_:
        is_stored = id_ in block.ids
    else:
        is_stored = (session, "") in map(block.texts_of, block.rows_starting(record))
    if not is_stored:
        block.append(record, session, id_)
        block.save()
    return not is_stored


def events_of(db: sqlite3.Connection, user: int) -> Iterator[Events]:
    for row in db.execute("SELECT records, sessions, ids FROM events WHERE user = ?", (user,)):
        yield Events.unpack(*row)


def remove(
    db: sqlite3.Connection, user: int | None, is_unwanted: Callable[[NDArray[Any]], NDArray[Any]]
) -> bool:
    """Remove those records of one user, or of all. False if there are none."""
    query = f"SELECT {_COLUMNS} FROM events"
    rows = db.execute(query) if user is None else db.execute(f"{query} WHERE user = ?", (user,))
    touched = [row for row in rows if is_unwanted(np.frombuffer(row[2], RECORD)).any()]
    for rowid, _, *packed in touched:
        events = Events.unpack(*packed)
        records, sessions, ids = events.take(np.flatnonzero(~is_unwanted(events.records)))
        _update(db, rowid, records.tobytes(), sessions, ids)
    return bool(touched)


class _Block:
    """The block that holds a place. It is edited as bytes, which for one record beats NumPy."""

    def __init__(self, db: sqlite3.Connection, user: int, place: int) -> None:
        self._db, self._user = db, user
        row: Any = db.execute(_BLOCK_AT, (user, place)).fetchone()
        row = row or (None, _LOWEST, b"", None, None)
        self._rowid, self._low, records, sessions, ids = row
        self.records, self.sessions, self.ids = bytearray(records), _split(sessions), _split(ids)

    def __len__(self) -> int:
        return len(self.records) // RECORD.itemsize

    def rows_starting(self, start: bytes) -> Iterator[int]:
        offset = -1
        while (offset := self.records.find(start, offset + 1)) >= 0:
            if offset % RECORD.itemsize == 0:
                yield offset // RECORD.itemsize

    def texts_of(self, row: int) -> tuple[str, ...]:
        return tuple(texts[row] if texts else "" for texts in (self.sessions, self.ids))

    def append(self, record: bytes, session: str = "", id_: str = "") -> None:
        for texts, text in ((self.sessions, session), (self.ids, id_)):
            if texts or text:
                texts += [*[""] * (len(self) - len(texts)), text]
        self.records += record

    def save(self) -> None:
        db = self._db
        if self._rowid is None:
            row = self._user, self._low, self.records, _join(self.sessions), _join(self.ids)
            db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", row)
        elif len(self) <= BLOCK_SIZE:
            _update(db, self._rowid, self.records, self.sessions, self.ids)
        else:
            db.execute("DELETE FROM events WHERE rowid = ?", (self._rowid,))
            events = Events(np.frombuffer(self.records, RECORD), self.sessions, self.ids)
            insert_blocks(db, np.full(len(self), self._user), events, self._low, len(self) // 2 + 1)


def _update(
    db: sqlite3.Connection, rowid: int, records: Any, sessions: list[str], ids: list[str]
) -> None:
    db.execute(
        "UPDATE events SET records = ?, sessions = ?, ids = ? WHERE rowid = ?",
        (records, _join(sessions), _join(ids), rowid),
    )


def _time(timestamp: int | None) -> int:
    return NO_TIME if timestamp is None else timestamp


def _join(texts: list[str]) -> bytes | None:
    return SEPARATOR.join(texts).encode() if any(texts) else None


def _split(packed: bytes | None) -> list[str]:
    return packed.decode().split(SEPARATOR) if packed else []
