"""How much each item is being chosen: counted at projection, and kept up with each change since.

"Now" is the newest time in the data, and not the clock.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reelgraph.domain.records import NO_TIME
from reelgraph.domain.scales import liking_range
from reelgraph.runtime.compiler import Array, Floats, Indexes, Mask, kernel
from reelgraph.runtime.forks import cached_property
from reelgraph.snapshot import Arrays, Snapshot
from reelgraph.snapshot.activity import DAY, Activity, activity_of, projected_activity
from reelgraph.snapshot.history import NO_ITEMS
from reelgraph.snapshot.rows import grown

# Counts are kept at these half-lives, in days. Each is four times the one before, so that one
# power and some squaring give an entry's weight at all of them.
HALF_LIVES = (0.25, 1.0, 4.0, 16.0, 64.0, 256.0, 1024.0, math.inf)
# The number of people who chose an item lately is known for up to this many days.
YEAR = 365

# The half-life for a graph with too little activity to choose one from.
_USUAL_HALF_LIFE, _ENOUGH_ACTIVITY = 4.0, 2_000
# The choice looks at this many periods, each with this share of the activity, up to a limit.
_PERIODS, _PERIOD_SHARE, _LARGEST_PERIOD = 24, 0.005, 20_000
# The shortest half-life that does this well beside the best is taken, as it follows news sooner.
_NEARLY_AS_GOOD = 0.97
_TOP = 10
# How many half-lives outside `HALF_LIVES` a projection remembers its counts for.
_REMEMBERED = 8


class Tally(NamedTuple):
    """The activity of a projection, by item.

    `faded` has a column for each of `HALF_LIVES`. For each person who chose item `i` within a
    year, `days_ago[bounds[i]:bounds[i + 1]]` says how many days before `now` they last did.
    """

    now: int
    half_life: float
    neutral: float
    faded: Array
    people: Indexes
    bounds: Indexes
    days_ago: Array


class Changes(NamedTuple):
    """Activity since the projection. A sign of -1 takes an entry away.

    `people` is 1 or -1 where the entry is, or was, the newest of its user and item, and else 0.
    """

    items: Indexes
    times: Array
    signs: Array
    people: Array


NO_CHANGES = Changes(NO_ITEMS, np.empty(0, np.int64), np.empty(0, np.int8), np.empty(0, np.int8))


def tally_arrays(snapshot: Snapshot) -> Arrays:
    """What a projection keeps, so that no request reads the log."""
    neutral, _ = liking_range(snapshot.scale)
    activity, item_count = projected_activity(snapshot.ratings, neutral), snapshot.ratings.shape[1]
    _, items, times, is_newest, _ = activity
    now = int(times.max(initial=NO_TIME))
    people, bounds, days_ago = _people(items, times, is_newest, now, item_count)
    return {
        "trend.numbers": np.array([now, _best_half_life(activity, item_count), neutral]),
        "trend.faded": faded_counts(items, times, now, item_count).astype(np.float32).ravel(),
        "trend.people": people,
        "trend.bounds": bounds,
        "trend.days_ago": days_ago,
    }


class Trend:
    """The counts of one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        arrays = snapshot.projection.arrays
        now, half_life, neutral = arrays["trend.numbers"].tolist()
        faded = arrays["trend.faded"].reshape(-1, len(HALF_LIVES))
        rest = (arrays[f"trend.{name}"] for name in Tally._fields[4:])
        self.tally = Tally(int(now), half_life, neutral, faded, *rest)
        self._ratings, self._memo = snapshot.ratings, snapshot.projection.memo

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Trend":
        if "trend" not in snapshot.memo:
            snapshot.memo["trend"] = cls(snapshot)
        trend: Trend = snapshot.memo["trend"]
        return trend

    @cached_property
    def now(self) -> int:
        return max(self.tally.now, int(self.changes.times.max(initial=NO_TIME)))

    @cached_property
    def usual(self) -> Floats:
        """`faded` at the half-life that was chosen for the graph."""
        return self.faded(self.tally.half_life)

    @cached_property
    def people(self) -> Array:
        """How many people have chosen each item."""
        counts = grown(self.tally.people.astype(np.int64), self._ratings.shape[1])
        np.add.at(counts, self.changes.items, self.changes.people)
        return counts

    def people_within(self, item: int, days: int) -> int:
        """How many chose an item on the day of `now` or the days before it, a `YEAR` at most."""
        tally, changes, first_day = self.tally, self.changes, self.now // DAY - days + 1
        count = 0
        if item < len(tally.people) and (reach := tally.now // DAY - first_day) >= 0:
            ages = tally.days_ago[tally.bounds[item] : tally.bounds[item + 1]]
            count = int(np.count_nonzero(ages <= reach))
        if len(changes.items):
            counts = (changes.items == item) & (changes.times >= first_day * DAY)
            count += int(changes.people[counts].sum())
        return count

    def faded(self, half_life: float) -> Floats:
        """Each item's activity, where a day counts half after `half_life` days."""
        then = _fading(np.array([self.tally.now]), self.now, half_life)[0]
        counts = grown(self._as_projected(half_life) * then, self._ratings.shape[1])
        items, times, signs, _ = self.changes
        np.add.at(counts, items, signs * _fading(times, self.now, half_life))
        return counts

    def _as_projected(self, half_life: float) -> Floats:
        tally = self.tally
        if half_life in HALF_LIVES:
            return tally.faded[:, HALF_LIVES.index(half_life)].astype(np.float64)
        known: dict[float, Floats] = self._memo.get("faded", {})
        if half_life not in known:
            _, items, times, *_ = projected_activity(self._ratings, tally.neutral)
            counts = np.bincount(items, _fading(times, tally.now, half_life), len(tally.people))
            known = dict([*known.items(), (half_life, counts.astype(np.float64))][-_REMEMBERED:])
            self._memo["faded"] = known
        return known[half_life]

    @cached_property
    def changes(self) -> Changes:
        """This goes on from the last snapshot that was counted, by the users who differ from it."""
        ratings, neutral = self._ratings, self.tally.neutral
        last, changes = self._memo.get("trend", (None, NO_CHANGES))
        if last is None or not last.changed.keys() <= ratings.changed.keys():
            last, changes = None, NO_CHANGES
        counted, found = last.changed if last else {}, [changes]
        for user, change in ratings.changed.items():
            if counted.get(user) is not change:
                then = last.of(user) if last else ratings.as_projected(user)
                before = activity_of(then, (last or ratings).readings, neutral)
                after = activity_of(ratings.of(user), ratings.readings, neutral)
                found.append(_difference(before, after))
        changes = Changes(*map(np.concatenate, zip(*found, strict=True)))
        if ratings.changed:
            self._memo["trend"] = ratings, changes
        return changes


def _fading(times: Array, now: int, half_life: float) -> Floats:
    """What has no time is older than all that has one."""
    if half_life == math.inf:
        return np.ones(len(times))
    ages = np.where(times == NO_TIME, np.inf, float(now) - times)
    return np.asarray(np.exp2(-ages / (half_life * DAY)))


def _best_half_life(activity: Activity, item_count: int) -> float:
    """The one whose leading items were chosen most in the period that followed, over many."""
    _, items, times, *_ = activity
    step = 1 + len(times) // 500_000
    sample = np.sort(times[::step])
    sample = sample[sample.searchsorted(NO_TIME, "right") :]
    size = min(int(len(sample) * _PERIOD_SHARE), _LARGEST_PERIOD // step)
    if len(sample) < _ENOUGH_ACTIVITY:
        return _USUAL_HALF_LIFE
    cuts = np.unique(sample[:: -max(size, 1)][: _PERIODS + 1]).tolist()
    counts, gains = faded_counts(items, times, cuts[0], item_count), np.zeros(len(HALF_LIVES))
    later = np.flatnonzero(times > cuts[0])
    items, times = items[later], times[later]
    for cut, end in pairwise(cuts):
        is_within = (times > cut) & (times <= end)
        gains += _gains(counts, np.bincount(items[is_within], minlength=item_count))
        counts *= np.exp2((cut - end) / DAY / np.array(HALF_LIVES))
        counts += faded_counts(items[is_within], times[is_within], end, item_count)
    if not gains.any():
        return _USUAL_HALF_LIFE
    return HALF_LIVES[int(np.argmax(gains[:-1] >= _NEARLY_AS_GOOD * gains[:-1].max()))]


@kernel
def _gains(counts: Array, chosen: Array) -> Floats:
    """For each column of counts: how often its top items were chosen, discounted by their rank."""
    tops, hits = np.zeros((counts.shape[1], _TOP)), np.zeros((counts.shape[1], _TOP))
    for item in range(len(counts)):
        for column in range(counts.shape[1]):
            count, place = counts[item, column], _TOP - 1
            if count > tops[column, place]:
                while place and count > tops[column, place - 1]:
                    tops[column, place] = tops[column, place - 1]
                    hits[column, place] = hits[column, place - 1]
                    place -= 1
                tops[column, place], hits[column, place] = count, chosen[item]
    gains = np.zeros(len(hits))
    for column in range(len(hits)):
        for place in range(_TOP):
            gains[column] += hits[column, place] / np.log2(place + 2)
    return gains


@kernel
def faded_counts(items: Indexes, times: Array, now: int, item_count: int) -> Array:
    """Each item's activity up to `now`, at each of `HALF_LIVES`."""
    counts, longest = np.zeros((item_count, len(HALF_LIVES))), len(HALF_LIVES) - 2
    for entry, item in enumerate(items):
        if times[entry] > now:
            continue
        counts[item, longest + 1] += 1
        if times[entry] != NO_TIME:
            weight = np.exp2((times[entry] - now) / (HALF_LIVES[longest] * DAY))
            for column in range(longest, -1, -1):
                if weight < 1e-12:
                    break
                counts[item, column] += weight
                weight *= weight
                weight *= weight
    return counts


@kernel
def _people(
    items: Indexes, times: Array, is_newest: Mask, now: int, item_count: int
) -> tuple[Indexes, Indexes, Array]:
    people, bounds = np.zeros(item_count, np.uint32), np.zeros(item_count + 1, np.uint32)
    since = (now // DAY - YEAR + 1) * DAY if now != NO_TIME else 0
    for entry, item in enumerate(items):
        people[item] += is_newest[entry]
        bounds[item + 1] += is_newest[entry] & (times[entry] >= since)
    for item in range(item_count):
        bounds[item + 1] += bounds[item]
    days_ago, places = np.empty(bounds[-1], np.uint16), bounds.copy()
    for entry, item in enumerate(items):
        if times[entry] >= since and is_newest[entry]:
            days_ago[places[item]] = now // DAY - times[entry] // DAY
            places[item] += 1
    return people, bounds, days_ago


@kernel
def _difference(before: Activity, after: Activity) -> Changes:
    """The entries of one user that only one of the two has."""
    size = len(before.items) + len(after.items)
    items, times = np.empty(size, np.uint32), np.empty(size, np.int64)
    signs, people = np.empty(size, np.int8), np.empty(size, np.int8)
    old = new = count = 0
    while old < len(before.items) or new < len(after.items):
        is_added = old == len(before.items)
        if not is_added and new < len(after.items):
            # Inverting the bits of a time orders the newest first, and cannot overflow.
            had = before.items[old], ~before.times[old], before.is_newest[old]
            has = after.items[new], ~after.times[new], after.is_newest[new]
            if had == has:
                old, new = old + 1, new + 1
                continue
            is_added = has < had
        side, entry, sign = (after, new, 1) if is_added else (before, old, -1)
        items[count], times[count] = side.items[entry], side.times[entry]
        signs[count], people[count] = sign, sign * side.is_newest[entry]
        old, new, count = old + (not is_added), new + is_added, count + 1
    return Changes(items[:count], times[:count], signs[:count], people[:count])
