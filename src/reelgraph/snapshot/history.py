"""One person's history, and the one reducer that makes it from their ratings and events.

Stored users, visitors and evaluation all go through `reduce_events`.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from reelgraph.domain.events import READINGS, reading_of
from reelgraph.runtime.compiler import Array, Floats, Indexes, kernel, signed
from reelgraph.snapshot.rows import Rows

# An event that is not a rating. No value is NaN, and no time is NO_TIME.
EVENT = np.dtype([("item", "<u4"), ("type", "<u2"), ("value", "<f4"), ("time", "<i8")])
WEAK, MEDIUM, STRONG, REMOVE, RETURN, DISLIKE, DISMISS, IGNORE = range(len(READINGS))

# The strength of a user's largest amount of weak, medium and strong interest.
INTEREST = (0.4, 0.7, 1.0)
# The strength of an undoing that finds nothing to undo, such as skipping a song never played.
FAINTLY_AGAINST = -0.2

# Every snapshot has these, for a visitor's types that it lacks. No stored type starts with a space.
STAND_IN_TYPES = {f" {reading}": reading for reading in READINGS}

NO_ITEMS, NO_EVENTS = np.empty(0, np.uint32), np.empty(0, EVENT)


class History(NamedTuple):
    """The items that one person rated or chose, in order of index. A visitor's `user` is -1.

    An item with only events is rated NaN. It has the time of its last event that counts, and a
    strength from -1 to 1: below 0 if it is disliked, and 0 if all was cancelled. The strength of a
    rated item means nothing. A missing time is NO_TIME.

    `events` are sorted by item and time. A `dismissed` item need not be among `items`.
    """

    items: Indexes
    ratings: Floats
    times: Array
    strengths: Array
    events: Array = NO_EVENTS
    dismissed: Indexes = NO_ITEMS
    user: int = -1

    def mean(self) -> float:
        """NaN if nothing has a rating."""
        rated = self.ratings[self.ratings == self.ratings]
        return float(rated.sum()) / len(rated) if len(rated) else np.nan

    def place_of(self, item: int) -> int | None:
        place = int(self.items.searchsorted(np.uint32(item)))
        return place if place < len(self.items) and self.items[place] == item else None

    def events_with(self, item: int) -> Array:
        return events_with(self.events, item)


NO_HISTORY = History(NO_ITEMS, np.empty(0), np.empty(0, np.int64), np.empty(0))

# These stand for a type in an `Edit`.
RATING, EVERY_TYPE = -1, -2


class Edit(NamedTuple):
    """Sets a rating or adds an event. With `removes`, takes away all of that type instead."""

    item: int
    type: int
    value: float = np.nan
    time: int = 0
    removes: bool = False


class Reduced(NamedTuple):
    """The histories of several users. `times` and `strengths` are in step with `items`."""

    items: Rows
    times: Array
    strengths: Array
    dismissed: Indexes
    dismissed_bounds: Indexes


def events_with(events: Array, item: int) -> Array:
    """Of one user's events. NumPy's search would first copy all their items."""
    items = events["item"]
    return events[bisect_left(items, item) : bisect_right(items, item)]


class _State(NamedTuple):
    """After a cancelling or a dislike, only interest of `least_level` or higher counts again."""

    least_level: int
    strength: float
    time: int


def reading_codes(types: Iterable[str], stated: Mapping[str, str] | None) -> Array:
    """For each type of event, its reading as one of the numbers from `WEAK` to `IGNORE`."""
    readings = {**(stated or {}), **STAND_IN_TYPES}
    return np.array([[*READINGS].index(reading_of(each, readings)) for each in types], np.uint8)


def edit_history(history: History, edits: Sequence[Edit], readings: Array) -> History:
    rated: dict[int, tuple[float, int] | None] = {}
    added: list[tuple[int, int, float, int]] = []
    events = history.events
    for item, kind, value, time, removes in edits:
        if kind < 0:
            rated[item] = None if removes else (value, time)
        if removes and kind != RATING:
            added = [each for each in added if each[0] != item or 0 <= kind != each[1]]
            events = events[(events["item"] != item) | ((events["type"] != kind) & (kind >= 0))]
        elif kind >= 0:
            added.append((item, kind, value, time))
    items, ratings, times = _with_ratings(history, rated) if rated else history[:3]
    if not (added or len(history.events)):
        return History(items, ratings, times, ratings, user=history.user)
    events = _with_events(events, np.array(added, EVENT)) if added else events
    row = Rows(np.zeros(1, np.uint32), np.array([len(items)], np.uint32), items, ratings)
    found = reduce_events(row, times, events, np.array([0, len(events)], np.uint32), readings)
    return History(
        *found.items[2:], found.times, found.strengths, events, found.dismissed, history.user
    )


def _with_ratings(history: History, rated: Mapping[int, tuple[float, int] | None]) -> list[Array]:
    touched = np.array(sorted(rated), np.uint32)
    kept = touched.searchsorted(history.items) == touched.searchsorted(history.items, "right")
    added = [(item, *edit) for item, edit in rated.items() if edit]
    old: tuple[Array, ...] = history[:3]
    columns = [
        np.concatenate([column[kept], np.array([row[place] for row in added], column.dtype)])
        for place, column in enumerate(old)
    ]
    order = columns[0].argsort(kind="stable")
    return [column[order] for column in columns]


def _with_events(events: Array, added: Array) -> Array:
    events = np.concatenate([events, added])
    # Most events are their item's newest, and a stable sort of nearly sorted items is quick.
    events = events.take(events["item"].argsort(kind="stable"))
    items, times = events["item"], events["time"]
    is_late = (items[1:] == items[:-1]) & (times[1:] < times[:-1])
    return events.take(np.lexsort((times, items))) if is_late.any() else events


@kernel
def likings(ratings: Floats, strengths: Array, neutral: float, top: float) -> Floats:
    """How much each item is liked: by its rating if it has one, or else by its events.

    A rating's liking is 0 at `neutral` and 1 at `top`.
    """
    found = np.empty(len(ratings))
    for entry, rating in enumerate(ratings):
        is_rated = rating == rating
        found[entry] = (
            min((rating - neutral) / (top - neutral), 1.0) if is_rated else strengths[entry]
        )
    return found


@kernel
def reduce_events(
    rated: Rows, rated_times: Array, events: Array, bounds: Indexes, readings: Array
) -> Reduced:
    """Join each user's ratings with their events, which are `events[bounds[u]:bounds[u + 1]]`.

    strength = INTEREST[level] × log(1 + amount) / log(1 + the user's largest amount at that level),
    where the level is the item's highest that is not cancelled. Entries rated NaN are passed over.
    """
    size, users = len(rated_times), len(rated.start)
    for index in range(len(events)):
        size += index == 0 or events[index].item != events[index - 1].item
    size = min(size + users, len(rated_times) + len(events))
    start, stop = np.empty(users, np.uint32), np.empty(users, np.uint32)
    items, ratings, times = np.empty(size, np.uint32), np.empty(size), np.empty(size, np.int64)
    strengths, levels = np.zeros(size, np.float32), np.full(size, -1, np.int8)
    dismissed, dismissed_bounds = np.empty(size, np.uint32), np.zeros(users + 1, np.uint32)
    count, dismissals, tally, largest = 0, 0, np.empty((2, 3)), np.empty(3)
    for user in range(users):
        start[user], largest[:] = count, 0.0
        entry, first, end = signed(rated.start[user]), signed(bounds[user]), bounds[user + 1]
        while entry < rated.stop[user] or first < end:
            item = signed(rated.column[entry]) if entry < rated.stop[user] else 2**32
            item = min(item, signed(events[first].item)) if first < end else item
            last = first
            while last < end and events[last].item == item:
                last += 1
            level, amount, time, is_dismissed = _verdict(events[first:last], readings, tally)
            first, rating = last, np.nan
            if entry < rated.stop[user] and rated.column[entry] == item:
                rating = rated.value[entry]
                time = rated_times[entry] if rating == rating else time
                entry += 1
            if is_dismissed:
                dismissed[dismissals], dismissals = item, dismissals + 1
            if rating == rating or amount == amount:
                items[count], ratings[count], times[count] = item, rating, time
                strengths[count], levels[count] = amount if amount == amount else 0.0, level
                if level >= 0:
                    largest[level] = max(largest[level], amount)
                count += 1
        stop[user], dismissed_bounds[user + 1] = count, dismissals
        _scale(strengths[start[user] : count], levels[start[user] : count], largest)
    rows = Rows(start, stop, items[:count], ratings[:count])
    kept = dismissed[:dismissals].copy()
    return Reduced(rows, times[:count], strengths[:count], kept, dismissed_bounds)


@kernel
def _scale(amounts: Array, levels: Array, largest: Floats) -> None:
    """Turn the amounts that have a level of interest into strengths."""
    factors = np.array(INTEREST) / np.log1p(largest)
    for place, level in enumerate(levels):
        if level >= 0:
            amounts[place] = min(factors[level] * np.log1p(amounts[place]), INTEREST[level])


@kernel
def _verdict(events: Array, readings: Array, tally: Array) -> tuple[int, float, int, bool]:
    """What a user's events say of one item: a level, an amount, a time, and if it is dismissed.

    Level -1 is no interest. The amount is then a strength, or NaN if no event counts. Events at
    the same time count in one order, however they arrived: interest, undoings, then dislikes.
    Interest without a time comes first of all, and undoings and dislikes without one come last.
    """
    tally[:] = 0
    undated = 0
    while undated < len(events) and events[undated].time == _NO_TIME:
        undated += 1
    state = _after_interest(events[:undated], _State(WEAK, np.nan, _NO_TIME), readings, tally)
    first = undated
    for last in range(undated + 1, len(events) + 1):
        if last == len(events) or events[last].time != events[first].time:
            state = _after_interest(events[first:last], state, readings, tally)
            state, first = _after_negatives(events[first:last], state, readings, tally), last
    _, strength, time = _after_negatives(events[:undated], state, readings, tally)
    is_dismissed = False
    for event in events:
        is_dismissed |= readings[event.type] == DISMISS
    level = _highest_level(tally[0], STRONG)
    return level, tally[0, level] if level >= 0 else strength, time, is_dismissed


@kernel
def _after_interest(moment: Array, state: _State, readings: Array, tally: Array) -> _State:
    """`tally` has the amount of interest at each level, and the number of its events."""
    is_revived = False
    for event in moment:
        is_revived |= state.least_level <= readings[event.type] <= STRONG and not event.value <= 0
    for event in moment:
        level, value = readings[event.type], event.value
        if level <= STRONG and is_revived and not value <= 0:
            tally[0, level] += value if value == value else 1.0
            tally[1, level] += 1
            state = _State(WEAK, 0.0, event.time)
        elif level <= STRONG and not value < 0 and state.strength != state.strength:
            state = _State(WEAK, 0.0, event.time)
    return state


@kernel
def _after_negatives(moment: Array, state: _State, readings: Array, tally: Array) -> _State:
    """An undoing reaches up to a level: a removal to medium, and a negative value to its own."""
    (least_level, strength, time), amounts, counts = state, tally[0], tally[1]
    for reach in range(STRONG + 1):
        stated, unstated = 0.0, 0
        for event in moment:
            reading = signed(readings[event.type])
            is_undoing = reading in (REMOVE, RETURN) or (reading <= STRONG and event.value < 0)
            if is_undoing and reach == (MEDIUM if reading == REMOVE else min(reading, STRONG)):
                stated += abs(event.value) if abs(event.value) > 0 else 0.0
                unstated += not abs(event.value) > 0
        for turn in range(unstated + (stated > 0)):
            if strength != strength:
                strength, time = 0.0, moment[0].time
            level, amount = _highest_level(amounts, reach), stated if turn == unstated else np.nan
            if level >= 0 and _undo(amounts, counts, level, amount) and not amounts.any():
                least_level = level
            elif level < 0 and least_level == WEAK and not amounts.any():
                strength = min(strength, FAINTLY_AGAINST)
    for event in moment:
        if readings[event.type] == DISLIKE:
            tally[:], least_level, strength, time = 0, STRONG, -1.0, max(time, event.time)
    return _State(least_level, strength, time)


@kernel
def _undo(amounts: Floats, counts: Floats, level: int, amount: float) -> bool:
    """Take away that amount or, with none, one usual event. True if that cancels the level.

    Lower levels go with it: the views that led to a returned purchase show no liking.
    """
    if not amount > 0:
        amount, counts[level] = amounts[level] / counts[level], counts[level] - 1
    is_cancelled = amounts[level] - amount <= _ROUNDING * amount
    amounts[level] -= amount
    if is_cancelled:
        amounts[: level + 1], counts[: level + 1] = 0, 0
    return bool(is_cancelled)


@kernel
def _highest_level(amounts: Floats, level: int) -> int:
    while level >= 0 and amounts[level] <= 0:
        level -= 1
    return level


_NO_TIME = np.iinfo(np.int64).min
# Values have 24 bits, so amounts that agree this closely are equal.
_ROUNDING = 1e-6
