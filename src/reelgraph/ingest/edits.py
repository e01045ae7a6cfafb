"""Callers' ratings and events, checked against the graph and turned into changes."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from reelgraph.domain import checks, events
from reelgraph.domain.changes import Change, Configure, Forget, PutItem, Rate, Record
from reelgraph.domain.checks import is_blank
from reelgraph.domain.errors import InputError, NotFoundError
from reelgraph.domain.records import FIVE_STARS, Scale, as_id
from reelgraph.domain.scales import settled_scale
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History

EVENT_FIELDS = Record._fields
MAX_ROWS = 100_000
# A batch of events that has no times or ids may be sent again for this long, and changes nothing.
RESEND_SECONDS = 60


def rate(snapshot: Snapshot, rows: Sequence[Any]) -> list[Change]:
    """Rows of a user, an item, a rating and perhaps a time. No rating is a plain interaction."""

    def read(scale: Scale | None, row: object) -> list[Rate | Record]:
        if isinstance(row, str) or not isinstance(row, Sequence) or len(row) not in (3, 4):
            raise InputError(f"Expected (user, item, rating), not {row!r}.", "ratings")
        user, item, rating, when = (*row, None)[:4]
        snapshot.item_index(item := as_id(item, "item"))
        event = events.INTERACTION if rating is None else events.RATING
        return [_feedback(scale, user, item, event, rating, when)]

    feedback, settings = _with_scale(snapshot, rows, read)
    plain = sum(isinstance(each, Record) for each in feedback)
    # Several rows that all lack a rating are a log, as they would be in an import.
    if plain and (plain < len(feedback) or plain == 1):
        check_takes_interactions(snapshot)
    return [*_dated(snapshot, feedback, 0), *settings]


def record(snapshot: Snapshot, rows: Sequence[Any], resend: int) -> list[Change]:
    """The changes that add any new items and then the events. Rows with no user are left out.

    For `resend` seconds, events without a time or an id that repeat the last ones are left out too.
    """
    feedback, settings = _with_scale(snapshot, rows, _read_event)
    find = snapshot.catalogue.ids.find
    new = dict.fromkeys(each.item for each in feedback if find(each.item) is None)
    return [*map(PutItem, new), *_dated(snapshot, feedback, resend), *settings]


def unrate(snapshot: Snapshot, history: History, user: str, item: str) -> list[Change]:
    """Remove what `rate` stores: a rating, or plain interactions."""
    kinds = {events.RATING, events.INTERACTION}
    if not kinds & (held := _types_held(snapshot, history, item)):
        hint = " To remove their events with it, use `forget`." if held else ""
        raise NotFoundError(f"User {user!r} has not rated item {item!r}.{hint}")
    return [Forget(user, item, event) for event in sorted(kinds & held)]


def forget(snapshot: Snapshot, history: History, user: str, item: str, event: object) -> Forget:
    kind = None if event is None else events.event_type(event)
    held = _types_held(snapshot, history, item)
    if not held or kind not in {*held, None}:
        others = f" They have: {', '.join(sorted(held))}." if held else ""
        what = "event" if kind is None else f"event {kind!r}"
        raise NotFoundError(f"User {user!r} has no {what} with item {item!r}.{others}")
    return Forget(user, item, kind)


def set_scale(snapshot: Snapshot, scale: Scale) -> Configure:
    levels = snapshot.ratings.levels
    if ((levels < scale.low) | (levels > scale.high)).any():
        stored = _stored_ratings(snapshot)
        for misfit in stored[(stored < scale.low) | (stored > scale.high)][:1]:
            raise InputError(f"A stored rating of {misfit:g} is not in {scale}.", "scale")
    return Configure("scale", scale)


def set_event_type(event: object, reading: object) -> Configure:
    if (name := events.event_type(event)) == events.RATING:
        raise InputError("Ratings are read by the scale. Set that instead.", "event")
    stated = None if reading is None else events.checked_reading(reading)
    return Configure(f"event_types.{name}", stated)


def check_takes_interactions(snapshot: Snapshot) -> None:
    """Where everything has a rating, a missing one was most likely forgotten.

    A graph with a single rating is let through: that may be a shop's first event.
    """
    ratings = snapshot.ratings
    if snapshot.settings.scale and not np.isnan(ratings.levels).any() and ratings.count != 1:
        raise InputError(f"A rating must be a number from {snapshot.scale}, not None.", "rating")


def event_value(given: object) -> float | None:
    if is_blank(given):
        return None
    if not abs(value := checks.as_number(given)) <= events.MAX_VALUE:
        raise InputError(
            f"An event's value must be a number up to {events.MAX_VALUE:g}, not {given!r}.", "value"
        )
    return value + 0.0


def is_rated_event(row: Mapping[str, Any]) -> bool:
    """Whether a row is both an event and a rating, such as a purchase with a `rating`."""
    has_both = not any(is_blank(row.get(name)) for name in ("rating", "event", "user"))
    return has_both and not events.is_rating(events.event_type(row["event"]))


def _read_event(scale: Scale | None, row: object) -> list[Rate | Record]:
    """What a row holds. One with no user holds nothing."""
    rating, is_both = None, False
    if "item" in getattr(row, "_fields", ()):
        row = cast(Record, row)._asdict()
    if isinstance(row, (dict, Mapping)):
        if "rating" in row:
            is_both = is_rated_event(row)
            rating, row = row["rating"], {name: row[name] for name in row if name != "rating"}
        checks.known(row, EVENT_FIELDS, "An event")
        row = [*map(row.get, EVENT_FIELDS)]
    elif (
        isinstance(row, str)
        or not isinstance(row, Sequence)
        or not 1 < len(row) <= len(EVENT_FIELDS)
    ):
        raise InputError(
            f"Expected a mapping or ({', '.join(EVENT_FIELDS)}), not {row!r}.", "events"
        )
    user, item, *rest = row
    if is_blank(user):
        return []
    given = [None if each is None or is_blank(each) else each for each in rest]
    if is_blank(rating):
        return [_feedback(scale, user, item, *given)]
    _, _, when, *_ = given
    rated = _feedback(scale, user, item, events.RATING, rating, when)
    return [_feedback(scale, user, item, *given), rated] if is_both else [rated]


def _feedback(
    scale: Scale | None,
    user: object,
    item: object,
    event: object = None,
    value: object = None,
    when: object = None,
    session: object = None,
    id_: object = None,
) -> Rate | Record:
    """An event without a time keeps none, until `_dated` gives it one."""
    user, item = checks.new_id(user, "user"), checks.new_id(item, "item")
    kind, timestamp = events.event_type(event), None if when is None else checks.timestamp(when)
    if kind == events.RATING and value is None:
        raise InputError("An event of the type 'rating' needs the rating as its value.", "value")
    if events.is_rating(kind) and (rating := checks.rating(value, scale)) is not None:
        return Rate(
            user, item, rating, int(time.time()) if when is None else timestamp, when is not None
        )
    session = None if session is None else checks.new_id(session, "session")
    id_ = None if id_ is None else checks.new_id(id_, "id")
    return Record(user, item, kind, event_value(value), timestamp, session, id_)


def _with_scale(
    snapshot: Snapshot,
    rows: Sequence[Any],
    read: Callable[[Scale | None, object], list[Rate | Record]],
) -> tuple[list[Rate | Record], list[Configure]]:
    """The checked rows, and the graph's scale if their ratings are the ones that settle it."""
    scale = snapshot.settings.scale
    feedback = [each for own in checks.each_row(rows, partial(read, scale)) for each in own]
    values = [each.rating for each in feedback if isinstance(each, Rate)]
    if scale or not values:
        return feedback, []
    stored = _stored_ratings(snapshot) if snapshot.rating_scale else ()
    # One number beyond five stars is more often a slip than the start of another scale.
    is_slip = len(values) + len(stored) == 1 and abs(values[0]) > 1
    if not (scale := FIVE_STARS if is_slip else settled_scale(values, stored)):
        return feedback, []
    checks.each_row(rows, partial(read, scale))
    return feedback, [Configure("scale", scale)]


def _dated(snapshot: Snapshot, feedback: list[Rate | Record], resend: int) -> list[Rate | Record]:
    """Date the events that have no time, and leave out those that only repeat the last ones.

    Events of one user and item that arrive in the same second are dated a second apart, so that
    their order is kept.
    """
    undated: dict[tuple[str, str], list[Record]] = defaultdict(list)
    dated = []
    for each in feedback:
        if not isinstance(each, Record) or each.timestamp is not None:
            dated.append(each)
        # Only equal neighbours are one event: "add, remove, add" must end with the item added.
        elif (own := undated[each.user, each.item])[-1:] != [each]:
            own.append(each)
    now = int(time.time())
    for (user, item), own in undated.items():
        last = _events_between(snapshot, user, item, now - resend, now + RESEND_SECONDS)
        times = last["time"][-len(own) :].tolist()
        if not _is_repeat(snapshot, own, last[-len(own) :]):
            first = max([now, *(at + 1 for at in times[-1:])])
            times = [min(first + place, now + RESEND_SECONDS) for place in range(len(own))]
        elif not any(each.session for each in own):
            continue
        # Only the store knows the sessions. Given the earlier times, it skips those that are equal.
        dated += [each._replace(timestamp=at) for each, at in zip(own, times, strict=True)]
    return dated


def _events_between(snapshot: Snapshot, user: str, item: str, first: int, last: int) -> Any:
    found = snapshot.ratings.events_with(
        snapshot.users.find(user), snapshot.catalogue.ids.find(item)
    )
    return found[(found["time"] >= first) & (found["time"] <= last)] if len(found) else found


def _is_repeat(snapshot: Snapshot, given: list[Record], last: Any) -> bool:
    """Whether the given events have the types and values of the last ones, and no ids."""
    if len(last) < len(given) or any(each.id for each in given):
        return False
    types = [snapshot.ratings.types[kind] for kind in last["type"].tolist()]
    values = np.array([each.value for each in given], np.float32)
    return types == [each.event for each in given] and np.array_equal(values, last["value"], True)


def _types_held(snapshot: Snapshot, history: History, item: str) -> set[str]:
    index = snapshot.item_index(item)
    held = {snapshot.ratings.types[kind] for kind in history.events_with(index)["type"].tolist()}
    place = history.place_of(index)
    return held if place is None or np.isnan(history.ratings[place]) else {*held, events.RATING}


def _stored_ratings(snapshot: Snapshot) -> Any:
    matrix = snapshot.ratings.matrix
    codes = [matrix.by_item.values_of(item) for item in range(len(matrix.by_item.start))]
    ratings = matrix.levels[np.concatenate(codes)]
    return ratings[~np.isnan(ratings)]
