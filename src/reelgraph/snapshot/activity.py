"""Activity: the days on which a user chose an item. Trends and repeats are counted from it.

A user and an item count once a day, in UTC, at the time of that day's last rating or event.
Nothing counts for an item that the user dislikes, has dismissed or has wholly cancelled.
"""

from typing import NamedTuple

import numpy as np

from reelgraph.domain.records import NO_TIME, latest_time
from reelgraph.runtime.compiler import Array, Indexes, Mask, kernel, signed
from reelgraph.snapshot.history import DISLIKE, MEDIUM, REMOVE, RETURN, STRONG, History
from reelgraph.snapshot.ratings import EventLog, Ratings

DAY = 86_400


class Activity(NamedTuple):
    """User `u` has the entries `bounds[u]:bounds[u + 1]`, by item and then newest first.

    `is_newest` marks one entry for each user and item. `is_main` marks the days of the strongest
    interest that the user showed in the item: those of the purchases, and not those of the views.
    """

    bounds: Indexes
    items: Indexes
    times: Array
    is_newest: Mask
    is_main: Mask


def activity_of(history: History, readings: Array, neutral: float) -> Activity:
    """One person's. A rating counts if it is above `neutral`."""
    items, ratings, times, strengths, events, dismissed, _ = history
    verdicts = _verdicts(ratings, neutral)
    ends = np.array([[0, len(items)], [0, len(events)], [0, len(dismissed)]], np.uint32)
    log = EventLog(events, ends[1], strengths.astype(np.float32), dismissed, ends[2])
    return _activity(ends[0], items, times, verdicts, log, readings, latest_time())


def projected_activity(ratings: Ratings, neutral: float) -> Activity:
    """Everyone's, as projected. This reads the whole log."""
    by_user, times = ratings.projected.by_user, ratings.times
    verdicts = _verdicts(ratings.projected.levels, neutral).take(by_user.value[: len(times)])
    bounds = np.append(np.uint32(0), by_user.stop)
    log, readings = ratings.log, ratings.readings
    return _activity(bounds, by_user.column, times, verdicts, log, readings, latest_time())


_DISLIKED, _LIKED, _NOT_RATED = range(3)


def _verdicts(ratings: Array, neutral: float) -> Array:
    return np.asarray(_LIKED * (ratings > neutral) + _NOT_RATED * np.isnan(ratings), np.uint8)


@kernel
def _activity(
    bounds: Indexes,
    items: Indexes,
    times: Array,
    verdicts: Array,
    log: EventLog,
    readings: Array,
    latest: int,
) -> Activity:
    size, events = len(times) + len(log.events), log.events
    ends, found = np.zeros(len(bounds), np.uint32), np.empty(size, np.uint32)
    moments, is_newest = np.empty(size, np.int64), np.zeros(size, np.bool_)
    is_main = np.ones(size, np.bool_)
    count = first = end = dismissal = last_dismissal = 0
    for user in range(len(bounds) - 1):
        if len(events):
            first, end = signed(log.bounds[user]), signed(log.bounds[user + 1])
            dismissal = signed(log.dismissed_bounds[user])
            last_dismissal = signed(log.dismissed_bounds[user + 1])
        for entry in range(bounds[user], bounds[user + 1]):
            item, is_rated = items[entry], verdicts[entry] != _NOT_RATED
            while dismissal < last_dismissal and log.dismissed[dismissal] < item:
                dismissal += 1
            is_liked = verdicts[entry] == _LIKED if is_rated else log.strengths[entry] > 0
            if not is_liked or (dismissal < last_dismissal and log.dismissed[dismissal] == item):
                continue
            while first < end and events[first].item < item:
                first += 1
            last, start = first, count
            while last < end and events[last].item == item:
                last += 1
            if first < last:
                count = _chosen(events[first:last], readings, moments, is_main, count)
            if is_rated or count == start:
                moments[count], is_main[count] = times[entry], count == start
                count += 1
            # If the strongest events were all undone, what is left takes their place.
            has_main = False
            for place in range(start, count):
                has_main |= is_main[place]
            for place in range(start, count):
                found[place], is_main[place] = item, is_main[place] or not has_main
                if moments[place] > latest:
                    moments[place] = NO_TIME
            if count > start + 1:
                count = start + _once_a_day(moments[start:count], is_main[start:count])
            is_newest[start] = True
        ends[user + 1] = count
    return Activity(ends, found[:count], moments[:count], is_newest[:count], is_main[:count])


@kernel
def _chosen(events: Array, readings: Array, moments: Array, is_main: Mask, count: int) -> int:
    """Append the times of one item's events of interest, newest first, and return the new count.

    An undoing takes away the newest events of the strongest kind before it, as far as its amount
    goes. A dislike takes away all before it.
    """
    strongest = -1
    for event in events:
        if readings[event.type] <= STRONG and not event.value <= 0:
            strongest = max(strongest, signed(readings[event.type]))
    owed_amount, owed_events, last = 0.0, 0, len(events)
    while last:
        first = last - 1
        while first and events[first - 1].time == events[last - 1].time:
            first -= 1
        # Of events with one time, undoings count last, and so are met first here.
        for event in events[first:last]:
            reading = readings[event.type]
            if reading == DISLIKE:
                return count
            if (
                reading == RETURN
                or (reading == REMOVE and strongest <= MEDIUM)
                or (reading == strongest and event.value < 0)
            ):
                owed_amount += abs(event.value) if abs(event.value) > 0 else 0.0
                owed_events += not abs(event.value) > 0
        for event in events[first:last]:
            reading, amount = readings[event.type], event.value
            if reading > STRONG or amount <= 0:
                continue
            if reading == strongest:
                if owed_events:
                    owed_events -= 1
                    continue
                amount = amount if amount == amount else 1.0
                is_undone, owed_amount = owed_amount >= amount, max(owed_amount - amount, 0.0)
                if is_undone:
                    continue
            moments[count], is_main[count] = event.time, reading == strongest
            count += 1
        last = first
    return count


@kernel
def _once_a_day(moments: Array, is_main: Mask) -> int:
    """Keep the newest of each day, newest first, and return how many those are."""
    # Only a rating and mistaken times are out of order, so sorting by insertion is quick.
    for place in range(1, len(moments)):
        while place and moments[place - 1] < moments[place]:
            moments[place - 1], moments[place] = moments[place], moments[place - 1]
            is_main[place - 1], is_main[place] = is_main[place], is_main[place - 1]
            place -= 1
    kept = 1
    for place in range(1, len(moments)):
        if moments[place] // DAY == moments[kept - 1] // DAY:
            is_main[kept - 1] |= is_main[place]
        else:
            moments[kept], is_main[kept] = moments[place], is_main[place]
            kept += 1
    return kept
