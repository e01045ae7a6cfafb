"""Single changes as SQL."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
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


def apply_changes(db: sqlite3.Connection, changes: Sequence[Change]) -> list[Change]:
    return [change for change in changes if _write(db, change)]


def key_of_id(db: sqlite3.Connection, column: str, text: str) -> int | None:
    """The integer key of a "user" or an "item"."""
    row = db.execute(f"SELECT key FROM {column}s WHERE {column} = ?", (text,)).fetchone()
    return row[0] if row else None


def replace_attributes(
    db: sqlite3.Connection, named: Iterable[Sequence[str]], rows: Iterable[Sequence[Any]]
) -> None:
    """`named` are pairs of an item and a name, and `rows` their values as a dataset has them."""
    db.executemany("DELETE FROM attributes WHERE item = ? AND name = ?", named)
    db.executemany("INSERT OR IGNORE INTO attributes VALUES (?, ?, coalesce(?, ?, ?), ?, ?)", rows)


def _write(db: sqlite3.Connection, change: Change) -> bool:
    """Whether it took effect."""
    match change:
        case Record():
            return blocks.put_event(db, *_keys_for(db, change), change)
        case Rate():
            return blocks.put_rating(db, *_keys_for(db, change), change)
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


def _keys_for(db: sqlite3.Connection, change: Rate | Record) -> tuple[int, int]:
    user, item = key_of_id(db, "user", change.user), key_of_id(db, "item", change.item)
    if item is None:
        raise UnknownItemError(change.item)
    if user is None:
        user = db.execute("INSERT INTO users (user) VALUES (?)", change[:1]).lastrowid or 0
    return user, item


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
