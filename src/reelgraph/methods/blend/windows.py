"""The graph as it was at some earlier cuts in time, and what its users chose after each."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reelgraph.domain.records import NO_TIME
from reelgraph.methods.timelines import entries_of
from reelgraph.runtime.compiler import Array, Indexes, Mask, kernel
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.activity import DAY, Activity, projected_activity
from reelgraph.snapshot.history import History, reduce_events
from reelgraph.snapshot.matrix import codes_of, transposed
from reelgraph.snapshot.ratings import EventLog
from reelgraph.snapshot.rows import Rows
from reelgraph.snapshot.trend import Trend, faded_counts

# A window lasts this many half-lives of the trend, and until this many known users have come.
HALF_LIVES, LEAST_USERS = 2, 100
# But it holds at most this share of the activity, and all lie in its newer half or newest part.
MAX_SHARE, MAX_RECENT = 0.08, 600_000
# There are windows until they have this many users in all. Each asks about a limited number.
ENOUGH_USERS, MAX_USERS, MAX_WINDOWS = 1_500, 750, 12
# Each window learns an item table of its own, from at most this many ratings in all.
MAX_LEARNED = 1_500_000
# A larger graph lends its table, which has seen the answers. That hardly moves the edges of an
# item that this many people chose, so only such items are judged.
LEAST_PEOPLE = 20
_LENT_WINDOWS = 2
# The fit takes time and memory for each item of each window. It has about this many in all.
MAX_ITEMS = 300_000


class Window(NamedTuple):
    """`faded`, `people`, `table` and `histories` are as of `cut`. `chosen` came after it."""

    cut: int
    faded: Array
    people: Array
    is_judged: Mask
    table: Rows
    histories: list[History]
    chosen: list[Indexes]


def windows_of(
    snapshot: Snapshot, table: Rows, learn: Callable[[Snapshot, list[History]], Rows]
) -> list[Window]:
    """Newest first. `learn` makes the rows that some histories need, and `table` is the graph's."""
    tally, size = Trend.of(snapshot).tally, len(snapshot.ratings.times)
    if tally.now == NO_TIME:
        return []
    activity, random = projected_activity(snapshot.ratings, tally.neutral), np.random.default_rng(0)
    is_lent, windows = size > MAX_LEARNED, []
    most = _LENT_WINDOWS if is_lent else min(MAX_WINDOWS, MAX_LEARNED // size)
    most = max(min(most, MAX_ITEMS // len(tally.people)), 1)
    for cut, end, users in _periods(activity, tally.half_life):
        users = np.sort(random.permutation(users)[:MAX_USERS])
        earlier = _as_of(snapshot, cut, users if is_lent else np.arange(len(snapshot.users)))
        histories, chosen = earlier.ratings.of_each(users), []
        for user in users.tolist():
            own = slice(*activity.bounds[user : user + 2])
            is_within = (activity.times[own] > cut) & (activity.times[own] <= end)
            chosen.append(np.unique(activity.items[own][is_within]))
        faded = faded_counts(activity.items, activity.times, cut, len(tally.people))
        people = _people(activity, cut, len(tally.people))
        # An item's first day may end after the cut. It then has edges, but no activity yet.
        is_unknown = earlier.ratings.matrix.by_item.lengths() == 0
        is_judged = people >= LEAST_PEOPLE if is_lent else (people > 0) | is_unknown
        own_table = table if is_lent else learn(earlier, histories)
        windows.append(Window(cut, faded, people, is_judged, own_table, histories, chosen))
        if len(windows) == most or sum(len(each.chosen) for each in windows) >= ENOUGH_USERS:
            break
    return windows


def _periods(activity: Activity, half_life: float) -> Iterator[tuple[int, int, Indexes]]:
    """Each one's cut and end, and the users who were active both before it and in it."""
    size, bounds = len(activity.times), activity.bounds
    sample = np.sort(activity.times[:: 1 + size // 100_000])
    earliest = sample[int(len(sample) * max(0.5, 1 - MAX_RECENT / size))]
    recent = np.flatnonzero(activity.times >= max(earliest, NO_TIME + 1))
    recent = recent[activity.times[recent].argsort(kind="stable")]
    times, users = activity.times[recent], bounds.searchsorted(recent, "right") - 1
    active, first_times = np.flatnonzero(np.diff(bounds)), np.zeros(len(bounds), np.int64)
    first_times[active] = np.minimum.reduceat(activity.times, bounds[active])
    stop, largest = len(times), int(min(size * MAX_SHARE, MAX_RECENT / 3)) + 1
    while stop and times[0] < (end := int(times[stop - 1])):
        length = stop - int(times.searchsorted(end - HALF_LIVES * half_life * DAY))
        while True:
            cut = min(int(times[max(stop - min(length, largest) - 1, 0)]), end - 1)
            start = int(times.searchsorted(cut, "right"))
            known = np.unique(users[start:stop])
            known = known[first_times[known] <= cut]
            if len(known) >= LEAST_USERS or length >= largest:
                break
            length += length // 8 + 1
        if len(known):
            yield int(times[start - 1]), end, known.astype(np.uint32)
        stop = start


def _as_of(snapshot: Snapshot, cut: int, users: Array) -> Snapshot:
    """A projected snapshot with only what some users, in ascending order, did up to `cut`."""
    ratings, matrix, user_count = snapshot.ratings, snapshot.ratings.matrix, len(snapshot.users)

    def kept(rows: Rows, times: Array) -> tuple[Array, Array]:
        owner, entries = entries_of(rows, users)
        is_kept = times[entries] <= cut
        return np.bincount(users[owner[is_kept]], minlength=user_count), entries[is_kept]

    lengths, entries = kept(matrix.by_user, ratings.times)
    by_user = Rows.packed(lengths, matrix.by_user.column[entries], matrix.by_user.value[entries])
    times, log = ratings.times[entries], ratings.log
    if len(log.events):
        lengths, entries = kept(
            by_user._replace(start=log.bounds[:-1], stop=log.bounds[1:]), log.events["time"]
        )
        events, bounds = log.events.take(entries), np.append(0, lengths.cumsum()).astype(np.uint32)
        rated = by_user._replace(value=matrix.levels[by_user.value])
        rows, times, *rest = reduce_events(rated, times, events, bounds, ratings.readings)
        # An item that was rated only later has events alone, for which there may be no level yet.
        levels = np.append(matrix.levels[~np.isnan(matrix.levels)], np.nan)
        by_user, log = (
            rows._replace(value=codes_of(rows.value, levels)),
            EventLog(events, bounds, *rest),
        )
        matrix = matrix._replace(levels=levels)
    by_item = transposed(by_user, users.astype(np.uint32), ratings.shape[1], len(matrix.levels))
    matrix = matrix._replace(by_user=by_user, by_item=by_item)
    ratings = replace(ratings, projected=matrix, last_matrix=matrix, times=times, log=log)
    return replace(snapshot, ratings=ratings)


@kernel
def _people(activity: Activity, cut: int, item_count: int) -> Array:
    """How many had chosen each item by then. The last entry of a user and item is the oldest."""
    people, size = np.zeros(item_count, np.int64), len(activity.items)
    for entry, item in enumerate(activity.items):
        is_oldest = entry + 1 == size or activity.is_newest[entry + 1]
        people[item] += is_oldest & (activity.times[entry] <= cut)
    return people
