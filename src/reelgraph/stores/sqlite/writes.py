"""Single changes as SQL."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reelgraph.domain.changes import (
    Change,
    Configure,
    DeleteItem,
    DeleteUser,
    HideItem,
    PutItem,
    PutUser,
    Rate,
    Unrate,
    from_numbers,
    runs,
)
from reelgraph.domain.errors import UnknownItemError
from reelgraph.domain.records import NO_TIME, latest_time

# A row per user, not per rating, is what lets millions of ratings load and project in a second.
EDGE = np.dtype([("item", "<u4"), ("rating", "<f8"), ("timestamp", "<i8")])


def apply_changes(db: sqlite3.Connection, changes: Sequence[Change]) -> list[Change]:
    applied: list[Change] = []
    for run in runs(changes):
        if isinstance(run[0], Rate | Unrate):
            applied += _write_ratings(db, run)
            continue
        for change in run:
            _write_other(db, change)
        applied += run
    return applied


def merge_edges(db: sqlite3.Connection, user: int, added: NDArray[Any]) -> None:
    """Add imported ratings to one user's. This is `Rate.overrules` for whole arrays."""
    stored = _read_edges(db, user)
    if len(stored):
        _, old, new = np.intersect1d(stored["item"], added["item"], True, return_indices=True)
        was_plain, is_plain = np.isnan(stored["rating"][old]), np.isnan(added["rating"][new])
        before, time = stored["timestamp"][old], added["timestamp"][new]
        is_older = (time != NO_TIME) & (time < before) & (before <= latest_time())
        loses = np.where(was_plain == is_plain, is_older, is_plain)
        stored, added = np.delete(stored, old[~loses]), np.delete(added, new[loses])
    _write_edges(db, user, stored.tobytes() + added.tobytes())


def _read_edges(db: sqlite3.Connection, user: int) -> NDArray[Any]:
    row = db.execute("SELECT edges FROM ratings WHERE user = ?", (user,)).fetchone()
    return np.frombuffer(row[0] if row else b"", EDGE)


def _write_edges(db: sqlite3.Connection, user: int, edges: bytes) -> None:
    db.execute(
        "INSERT INTO ratings VALUES (?, ?) ON CONFLICT DO UPDATE SET edges = excluded.edges",
        (user, edges),
    )


def _user_key(db: sqlite3.Connection, user: str) -> int | None:
    row = db.execute("SELECT key FROM users WHERE user = ?", (user,)).fetchone()
    return row[0] if row else None


def _item_key(db: sqlite3.Connection, item: str) -> int | None:
    row = db.execute("SELECT key FROM items WHERE item = ?", (item,)).fetchone()
    return row[0] if row else None


def _write_ratings(db: sqlite3.Connection, changes: Iterable[Rate | Unrate]) -> list[Change]:
    """Rewrite each user's row once, however many of their ratings change."""
    by_user: dict[int, list[tuple[int, Rate | Unrate]]] = defaultdict(list)
    for change in changes:
        user, item = _user_key(db, change.user), _item_key(db, change.item)
        if isinstance(change, Rate):
            if item is None:
                raise UnknownItemError(change.item)
            if user is None:
                user = db.execute("INSERT INTO users (user) VALUES (?)", change[:1]).lastrowid
        if user is not None and item is not None:
            by_user[user].append((item, change))
    applied: list[Change] = []
    for user, own in by_user.items():
        stored = _read_edges(db, user)
        touched = np.isin(stored["item"], [item for item, _ in own])
        edges = {item: (rating, time) for item, rating, time in stored[touched].tolist()}
        for item, change in own:
            if isinstance(change, Unrate):
                edges.pop(item, None)
            elif item not in edges or change.overrules(*from_numbers(*edges[item])):
                edges[item] = change.as_numbers()
            else:
                continue
            applied.append(change)
        changed = np.array([(item, *edge) for item, edge in edges.items()], EDGE)
        kept = stored[~touched] if touched.any() else stored
        _write_edges(db, user, kept.tobytes() + changed.tobytes())
    return applied


def _write_other(db: sqlite3.Connection, change: Change) -> None:
    match change:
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
        case DeleteItem(item):
            _delete_item(db, item)
        case Configure(name, value):
            db.execute("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))


def _put_item(db: sqlite3.Connection, put: PutItem) -> None:
    db.execute("INSERT INTO items (item) VALUES (?) ON CONFLICT DO NOTHING", (put.item,))
    db.execute(
        "UPDATE items SET title = ?, year = ?, imdb_id = ?, tmdb_id = ? WHERE item = ?",
        (put.title, put.year, put.imdb_id, put.tmdb_id, put.item),
    )
    db.execute("DELETE FROM genres WHERE item = ?", (put.item,))
    db.execute("DELETE FROM credits WHERE item = ?", (put.item,))
    db.executemany("REPLACE INTO genres VALUES (?, ?)", [(put.item, name) for name in put.genres])
    for billing, (person, name, job, role) in enumerate(put.credits):
        db.execute("INSERT INTO people VALUES (?, ?) ON CONFLICT DO NOTHING", (person, name))
        db.execute(
            "REPLACE INTO credits VALUES (?, ?, ?, ?, ?)", (put.item, person, job, role, billing)
        )


def _delete_item(db: sqlite3.Connection, item: str) -> None:
    key = _item_key(db, item)
    if key is None:
        return
    raters = [
        user
        for user, edges in db.execute("SELECT user, edges FROM ratings")
        if key in np.frombuffer(edges, EDGE)["item"]
    ]
    for user in raters:
        edges = _read_edges(db, user)
        _write_edges(db, user, edges[edges["item"] != key].tobytes())
    db.execute("DELETE FROM items WHERE key = ?", (key,))
