"""Single changes as SQL."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from numpy.typing import NDArray

from reelgraph.domain.attributes import FIELDS, as_rows
from reelgraph.domain.changes import (
    Change,
    Configure,
    DeleteItem,
    DeleteUser,
    Forget,
    HideItem,
    PutItem,
    PutUser,
    Rate,
    Record,
)
from reelgraph.domain.errors import UnknownItemError
from reelgraph.domain.profile import kind_of
from reelgraph.stores.sqlite import blocks

_IDS_PER_STATEMENT = 500


def apply_changes(db: sqlite3.Connection, changes: Sequence[Change]) -> list[Change]:
    applied: list[Change] = []
    for is_added, run in groupby(changes, lambda change: isinstance(change, (Rate, Record))):
        own: list[Any] = list(run)
        applied += _add_feedback(db, own) if is_added else [c for c in own if _write(db, c)]
    return applied


def key_of_id(db: sqlite3.Connection, column: str, text: str) -> int | None:
    """The integer key of a "user" or an "item"."""
    return _keys_of_ids(db, column, [text]).get(text)


def replace_attributes(
    db: sqlite3.Connection, named: Iterable[Sequence[str]], rows: Iterable[Sequence[Any]]
) -> None:
    """`named` are pairs of an item and a name, and `rows` their values as a dataset has them."""
    db.executemany("DELETE FROM attributes WHERE item = ? AND name = ?", named)
    db.executemany("INSERT OR IGNORE INTO attributes VALUES (?, ?, coalesce(?, ?, ?), ?, ?)", rows)


def _write(db: sqlite3.Connection, change: Change) -> bool:
    """Whether it took effect."""
    match change:
        case Forget():
            return _forget(db, change)
        case PutUser():
            db.execute(
                "INSERT INTO users (user, name) VALUES (?, ?)"
                " ON CONFLICT DO UPDATE SET name = excluded.name",
                change,
            )
        case DeleteUser():
            db.execute("DELETE FROM users WHERE user = ?", change)
        case PutItem():
            _put_item(db, change)
        case HideItem(item, hidden):
            if not db.execute(
                "UPDATE items SET hidden = ? WHERE item = ?", (hidden, item)
            ).rowcount:
                raise UnknownItemError(item)
        case DeleteItem(item) if (key := key_of_id(db, "item", item)) is not None:
            blocks.remove(db, None, lambda records: records["item"] == key)
            db.execute("DELETE FROM items WHERE key = ?", (key,))
        case Configure(name, value):
            db.execute("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))
    return True


def _add_feedback(db: sqlite3.Connection, run: list[Rate | Record]) -> Iterator[Change]:
    """Those that took effect. The keys of all are looked up first, in a few statements."""
    users = _keys_of_ids(db, "user", [each.user for each in run])
    items = _keys_of_ids(db, "item", [each.item for each in run])
    types: dict[str, int] = {}
    for change in run:
        if (item := items.get(change.item)) is None:
            raise UnknownItemError(change.item)
        if (user := users.get(change.user)) is None:
            added = db.execute("INSERT INTO users (user) VALUES (?)", change[:1])
            user = users[change.user] = added.lastrowid or 0
        if isinstance(change, Rate):
            is_new = blocks.put_rating(db, user, item, change)
        else:
            if change.event not in types:
                types[change.event] = blocks.type_key(db, change.event)
            is_new = blocks.put_event(db, user, item, types[change.event], change)
        if is_new:
            yield change


def _keys_of_ids(db: sqlite3.Connection, column: str, texts: list[str]) -> dict[str, int]:
    keys: dict[str, int] = {}
    for first in range(0, len(texts), _IDS_PER_STATEMENT):
        part = texts[first : first + _IDS_PER_STATEMENT]
        marks = ",".join("?" * len(part))
        keys.update(
            db.execute(f"SELECT {column}, key FROM {column}s WHERE {column} IN ({marks})", part)
        )
    return keys


def _forget(db: sqlite3.Connection, forget: Forget) -> bool:
    user, item = key_of_id(db, "user", forget.user), key_of_id(db, "item", forget.item)
    known = db.execute("SELECT key FROM event_types WHERE event = ?", (forget.event,)).fetchone()
    if user is None or item is None or (forget.event and not known):
        return False

    def is_unwanted(records: NDArray[Any]) -> Any:
        return (records["item"] == item) & (records["type"] == known[0] if known else True)

    return blocks.remove(db, user, is_unwanted)


def _put_item(db: sqlite3.Connection, put: PutItem) -> None:
    item, fields, attributes, is_whole = put
    db.execute("INSERT INTO items (item) VALUES (?) ON CONFLICT DO NOTHING", (item,))
    for name in fields.keys() & FIELDS:
        db.execute(f"UPDATE items SET {name} = ? WHERE item = ?", (fields[name], item))
    if is_whole:
        db.execute("DELETE FROM attributes WHERE item = ?", (item,))
    for name, value in attributes.items():
        replace_attributes(db, [(item, name)], as_rows(item, name, value))
        if isinstance(value, list | tuple):
            named = [(kind_of(name), link.node, link.name) for link in value if link.name]
            db.executemany("INSERT OR IGNORE INTO nodes VALUES (?, ?, ?)", named)
