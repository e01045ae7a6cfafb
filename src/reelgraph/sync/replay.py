"""Applying changes to a snapshot. The result answers as a new projection would."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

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
    runs,
)
from reelgraph.domain.records import FIVE_STARS, Settings
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.ratings import Edits


def replay(snapshot: Snapshot, changes: Sequence[Change]) -> Snapshot:
    if not changes:
        return snapshot
    # A run takes one step, since each step copies what has changed before it.
    for run in runs(changes):
        match run[0]:
            case Rate() | Unrate():
                snapshot = _rate(snapshot, run)
            case PutUser():
                snapshot = _with_edits(_with_users(snapshot, [put.user for put in run]), {})
                names = {snapshot.user_index(user): name for user, name in run}
                snapshot = replace(snapshot, user_names=snapshot.user_names.with_edits(names))
            case PutItem():
                catalogue = snapshot.catalogue.with_items(run)
                snapshot = _with_edits(replace(snapshot, catalogue=catalogue), {})
            case _:
                snapshot = reduce(_apply, run, snapshot)
    rated = snapshot.rating_changes + sum(isinstance(each, Rate | Unrate) for each in changes)
    return replace(snapshot, changes=snapshot.changes + len(changes), rating_changes=rated)


def _rate(snapshot: Snapshot, changes: list[Rate | Unrate]) -> Snapshot:
    snapshot = _with_users(snapshot, [each.user for each in changes if isinstance(each, Rate)])
    edits: dict[int, dict[int, tuple[float, int] | None]] = defaultdict(dict)
    for change in changes:
        user, item = snapshot.users.find(change.user), snapshot.catalogue.ids.find(change.item)
        if user is not None and item is not None:
            edits[user][item] = change.as_numbers() if isinstance(change, Rate) else None
    return _with_edits(snapshot, edits)


def _apply(snapshot: Snapshot, change: Change) -> Snapshot:
    catalogue = snapshot.catalogue
    match change:
        case DeleteUser(user) if (index := snapshot.users.find(user)) is not None:
            rated = dict.fromkeys(snapshot.ratings.of(index).items.tolist())
            snapshot = replace(snapshot, users=snapshot.users.without(user))
            return replace(_with_edits(snapshot, {index: rated}), is_stale=True)
        case HideItem(item, hidden) if (index := catalogue.ids.find(item)) is not None:
            return replace(snapshot, catalogue=catalogue.with_visible(index, not hidden))
        case DeleteItem(item) if (index := catalogue.ids.find(item)) is not None:
            raters = snapshot.ratings.matrix.by_item.columns_of(index).tolist()
            snapshot = _with_edits(snapshot, {user: {index: None} for user in raters})
            return replace(snapshot, catalogue=catalogue.without(index), is_stale=True)
        case Configure(name, value):
            settings = Settings.of({**snapshot.settings._asdict(), name: value})
            is_stale = snapshot.is_stale or (settings.scale or FIVE_STARS) != snapshot.scale
            return replace(snapshot, settings=settings, is_stale=is_stale)
    return snapshot


def _with_users(snapshot: Snapshot, users: list[str]) -> Snapshot:
    new = [user for user in dict.fromkeys(users) if snapshot.users.find(user) is None]
    if not new:
        return snapshot
    ids = snapshot.users.with_added(new)
    names = snapshot.user_names.with_edits(dict.fromkeys(range(len(snapshot.users), len(ids))))
    return replace(snapshot, users=ids, user_names=names)


def _with_edits(snapshot: Snapshot, edits: Mapping[int, Edits]) -> Snapshot:
    """Also gives new users and items their empty rows."""
    shape = len(snapshot.users), len(snapshot.catalogue.ids)
    return replace(snapshot, ratings=snapshot.ratings.with_edits(edits, shape))
