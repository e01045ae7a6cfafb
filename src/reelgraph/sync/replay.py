"""Applying changes to a snapshot. The result answers as a new projection would."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

from reelgraph.domain import events
from reelgraph.domain.changes import (
    Change,
    Configure,
    DeleteItem,
    DeleteUser,
    Feedback,
    Forget,
    HideItem,
    PutItem,
    PutUser,
    Rate,
    Record,
    runs,
)
from reelgraph.domain.profile import relations_of
from reelgraph.domain.records import FIVE_STARS, NO_TIME
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import EVERY_TYPE, RATING, Edit, reading_codes


def replay(snapshot: Snapshot, changes: Sequence[Change]) -> Snapshot:
    if not changes:
        return snapshot
    # Changes of one kind are applied together, since each step copies all earlier edits.
    for run in runs(changes):
        match run[0]:
            case Rate() | Record() | Forget():
                snapshot = _with_feedback(snapshot, run)
            case PutUser():
                snapshot = _with_edits(_with_users(snapshot, [put.user for put in run]), {})
                names = {snapshot.user_index(user): name for user, name in run}
                snapshot = replace(snapshot, user_names=snapshot.user_names.with_edits(names))
            case PutItem():
                catalogue = snapshot.catalogue.with_items(run)
                snapshot = _with_edits(replace(snapshot, catalogue=catalogue), {})
            case _:
                snapshot = reduce(_apply, run, snapshot)
    rated = snapshot.rating_changes + sum(isinstance(each, Feedback) for each in changes)
    return replace(snapshot, changes=snapshot.changes + len(changes), rating_changes=rated)


def as_edit(change: Feedback, item: int, types: Sequence[str]) -> Edit | None:
    """`types` are those of the snapshot, with the type of a `Record` among them."""
    if isinstance(change, Forget):
        known = {None: EVERY_TYPE, events.RATING: RATING}.get(change.event)
        if known is None and change.event not in types:
            return None
        return Edit(item, known or types.index(change.event), removes=True)
    time = NO_TIME if change.timestamp is None else change.timestamp
    if isinstance(change, Rate):
        return Edit(item, RATING, change.rating, time)
    value = math.nan if change.value is None else change.value
    return Edit(item, types.index(change.event), value, time)


def _with_feedback(snapshot: Snapshot, changes: list[Feedback]) -> Snapshot:
    snapshot = _with_users(snapshot, [c.user for c in changes if not isinstance(c, Forget)])
    named = (change.event for change in changes if isinstance(change, Record))
    types = tuple(dict.fromkeys([*snapshot.ratings.types, *named]))
    if types != snapshot.ratings.types:
        snapshot = _with_readings(snapshot, types)
    edits: dict[int, list[Edit]] = defaultdict(list)
    for change in changes:
        user, item = snapshot.users.find(change.user), snapshot.catalogue.ids.find(change.item)
        if user is not None and item is not None and (edit := as_edit(change, item, types)):
            edits[user].append(edit)
    return _with_edits(snapshot, edits)


def _apply(snapshot: Snapshot, change: Change) -> Snapshot:
    catalogue, ratings = snapshot.catalogue, snapshot.ratings
    match change:
        case DeleteUser(user) if (index := snapshot.users.find(user)) is not None:
            snapshot = replace(snapshot, users=snapshot.users.without(user))
            return replace(snapshot, ratings=ratings.without_user(index), is_stale=True)
        case HideItem(item, hidden) if (index := catalogue.ids.find(item)) is not None:
            return replace(snapshot, catalogue=catalogue.with_visible(index, not hidden))
        case DeleteItem(item) if (index := catalogue.ids.find(item)) is not None:
            removal = [Edit(index, EVERY_TYPE, removes=True)]
            snapshot = _with_edits(snapshot, dict.fromkeys(ratings.users_with(index), removal))
            return replace(snapshot, catalogue=catalogue.without(index), is_stale=True)
        case Configure(name, value):
            return _configured(snapshot, name, value)
    return snapshot


def _configured(old: Snapshot, name: str, value: object) -> Snapshot:
    """A setting that reads stored data anew takes full effect with the next projection."""
    settings, catalogue = old.settings.updated({name: value}), old.catalogue
    relations = relations_of(settings)
    catalogue = replace(catalogue, links=catalogue.links.with_relations(relations))
    new = _with_readings(replace(old, settings=settings, catalogue=catalogue), old.ratings.types)
    is_stale = (
        (name == "scale" and (settings.scale or FIVE_STARS) != old.scale)
        or (new.ratings.readings != old.ratings.readings).any()
        or catalogue.columns.keys() & relations.keys()
        or catalogue.links.kind_named.keys() - relations.keys()
    )
    return replace(new, is_stale=old.is_stale or bool(is_stale))


def _with_readings(snapshot: Snapshot, types: tuple[str, ...]) -> Snapshot:
    readings = reading_codes(types, snapshot.settings.event_types)
    return replace(snapshot, ratings=replace(snapshot.ratings, types=types, readings=readings))


def _with_users(snapshot: Snapshot, users: list[str]) -> Snapshot:
    new = [user for user in dict.fromkeys(users) if snapshot.users.find(user) is None]
    if not new:
        return snapshot
    ids = snapshot.users.with_added(new)
    names = snapshot.user_names.with_edits(dict.fromkeys(range(len(snapshot.users), len(ids))))
    return replace(snapshot, users=ids, user_names=names)


def _with_edits(snapshot: Snapshot, edits: Mapping[int, Sequence[Edit]]) -> Snapshot:
    """Also gives new users and items their empty rows."""
    shape = len(snapshot.users), len(snapshot.catalogue.ids)
    if not edits and shape == snapshot.ratings.shape:
        return snapshot
    return replace(snapshot, ratings=snapshot.ratings.with_edits(edits, shape))
