"""How taste, trend and repeats are mixed: the numbers, and what they make of each item's counts.

    a new item     = taste(j) × gate(j) + pull × trend(j)
    one of my own  = pull × again(j) × habit(j)

`pull` is the sum of the weights of my likes, so that the terms grow alike with my history.
"""

from typing import NamedTuple

import numpy as np

from reelgraph.methods.again import USUAL_GAP, habits_of
from reelgraph.methods.trending import LEAST_COUNT
from reelgraph.runtime.compiler import Array, Floats, Indexes, kernel
from reelgraph.snapshot.activity import DAY, Activity
from reelgraph.snapshot.trend import HALF_LIVES, Changes, Tally

# The factors of an item, by their logarithms. A `lift` is its count at one half-life, over what
# its share of all activity would give. `novelty` is its newest count over its people. `loyalty` is
# the days on which a person chooses it, and `returns` those after the first. `unknown` is an item
# that nobody has chosen.
LIFTS = len(HALF_LIVES) - 1
OF_ITEM = (
    "level",
    *(f"lift_{half_life:g}" for half_life in HALF_LIVES[:LIFTS]),
    *("novelty", "people", "loyalty", "returns", "unknown"),
)
# The factors of one of my own items: see `habit_logs`.
OF_HABIT = ("days", "faded", "idle", "ripeness", "own_items", "visits")

# This is added to both counts of a lift, so that little activity says little.
_SMOOTHING = 0.2
_HABIT_HALF_LIFE = 60.0
_HALF_LIVES, _FACTOR_COUNT = np.array(HALF_LIVES), len(OF_ITEM)
# No factor of a score passes e to this power, whatever the counts.
MAX_LOG = 40.0


class Mix(NamedTuple):
    """Each list has a power for each factor of `OF_ITEM` or `OF_HABIT`. An empty one is off.

    The gate is its own product plus `following` × trend, so taste chooses among what is trending.
    `worth` multiplies the weight of one of my items, by the type of its strongest event.
    Nearly all the users that were fitted on had `usual_sources` or more. With a shorter history,
    gate and trend count only by the cube of its share of that, and taste alone takes the rest.
    """

    gate: tuple[float, ...] = ()
    trend: tuple[float, ...] = ()
    following: float = 0.0
    worth: tuple[tuple[str, float], ...] = ()
    usual_sources: int = 1
    again: tuple[float, ...] = ()
    habit: tuple[float, ...] = ()

    def powers(self) -> Array:
        """A row each for the gate, the trend and repeats. What is off gives a factor of 1 or 0."""
        one, zero = np.zeros((2, len(OF_ITEM)))
        zero[0] = -np.inf
        return np.array([self.gate or one, self.trend or zero, self.again or zero])

    def worth_of(self, types: tuple[str, ...]) -> Floats:
        """By the code of a type. Empty if all are worth the same."""
        worth = dict(self.worth)
        return np.array([worth.get(name, 1.0) for name in types] if worth else [], np.float64)


# Where a log has repeats but is too thin to fit them, they count in proportion to their number.
START_AGAIN = (-1.0, *[0.0] * (len(OF_ITEM) - 1))
START_HABIT = (0.7, 0.3, 0.0, 0.2, 0.0, 0.0)


class Prior(NamedTuple):
    """What the mix makes of each item, for everyone alike.

    `factors` has a row for each item: its gate and its trend. `order` has those with a trend,
    strongest first. The other fields are what `updated` needs.
    """

    factors: Array
    again: Array
    order: Indexes
    rates: Floats
    newest: int
    powers: Array
    following: float

    @classmethod
    def of(cls, mix: Mix, faded: Array, people: Array) -> "Prior":
        found = np.empty((len(people), 2), np.float32), np.empty(len(people), np.float32)
        every, logs = np.arange(len(people), dtype=np.uint32), logs_of(faded, people)
        _fill(every, logs, mix.powers(), mix.following, *found)
        order = np.argsort(-found[0][:, 1], kind="stable")[: np.count_nonzero(found[0][:, 1])]
        return cls(*found, order.astype(np.uint32), *_crowd(faded), mix.powers(), mix.following)

    def updated(self, tally: Tally, changes: Changes, item_count: int) -> "Prior":
        """With the activity since the projection, which does not fade until the next one."""
        if not len(changes.items) and item_count == len(self.again):
            return self
        counts = tally.faded, tally.people, tally.now
        factors, again, order = _updated(*self, *counts, *changes, item_count)
        return self._replace(factors=factors, again=again, order=order)

    def with_strength(self, strength: float) -> "Prior":
        """The trend times `strength`. Under 1, the gate too goes towards 1."""
        gate, trend = self.factors.T
        factors = np.column_stack([gate ** min(strength, 1), trend * strength])
        return self._replace(factors=factors, order=self.order if strength else self.order[:0])


def logs_of(faded: Array, people: Array) -> Array:
    """A row of `OF_ITEM` for each row of counts."""
    return _item_logs(faded.astype(np.float64), people.astype(np.int64), *_crowd(faded))


def habit_logs(activity: Activity, now: int) -> tuple[Indexes, Array]:
    """One person's own items, and a row of `OF_HABIT` for each."""
    items, days, faded, idle, gap = habits_of(activity, now, _HABIT_HALF_LIFE)
    idle[np.isnan(idle)], gap[np.isnan(gap)] = _HABIT_HALF_LIFE, USUAL_GAP
    factors = np.empty((len(items), len(OF_HABIT)))
    factors[:, 0], factors[:, 1], factors[:, 2] = days, faded + 0.1, idle + 1
    factors[:, 3] = np.minimum((idle + 1) / (gap + 1), 1)
    factors[:, 4:] = len(items), len(np.unique(activity.times // DAY))
    return items, np.log(factors)


def _crowd(faded: Array) -> tuple[Floats, int]:
    """The share of all activity left at each half-life, and the first that shows a trend."""
    totals = np.einsum("ih->h", faded, dtype=np.float64)
    shown = (column for column in range(LIFTS) if faded[:, column].max(initial=0) >= LEAST_COUNT)
    return totals / (totals[-1] or 1), next(shown, LIFTS)


@kernel
def _item_logs(faded: Array, people: Array, rates: Floats, newest: int) -> Array:
    logs = np.zeros((len(people), _FACTOR_COUNT))
    for row in range(len(people)):
        ever, crowd = max(faded[row, LIFTS], 0.0), people[row]
        logs[row, 0] = 1
        for column in range(LIFTS):
            count = max(faded[row, column], 0.0) + _SMOOTHING
            logs[row, 1 + column] = np.log(count / (ever * rates[column] + _SMOOTHING))
        logs[row, LIFTS + 1] = np.log((max(faded[row, newest], 0.0) + _SMOOTHING) / (crowd + 1))
        logs[row, LIFTS + 2] = np.log1p(crowd)
        logs[row, LIFTS + 3] = np.log((ever + 1) / (crowd + 1))
        logs[row, LIFTS + 4] = np.log((max(ever - crowd, 0.0) + 1) / (crowd + 5))
        logs[row, LIFTS + 5] = crowd == 0
    return logs


@kernel
def _fill(
    items: Indexes, logs: Array, powers: Array, following: float, factors: Array, again: Array
) -> None:
    for row, item in enumerate(items):
        gate = trend = repeat = 0.0
        for column in range(_FACTOR_COUNT):
            gate += powers[0, column] * logs[row, column]
            trend += powers[1, column] * logs[row, column]
            repeat += powers[2, column] * logs[row, column]
        trend = 0.0 if logs[row, -1] else np.exp(min(trend, MAX_LOG))
        factors[item, 0], factors[item, 1] = np.exp(min(gate, MAX_LOG)) + following * trend, trend
        again[item] = np.exp(min(repeat, MAX_LOG))


@kernel
def _updated(
    old_factors: Array,
    old_again: Array,
    old_order: Indexes,
    rates: Floats,
    newest: int,
    powers: Array,
    following: float,
    faded: Array,
    people: Indexes,
    now: int,
    items: Indexes,
    times: Array,
    signs: Array,
    new_people: Array,
    item_count: int,
) -> tuple[Array, Array, Indexes]:
    """Work out anew the items that changed or were added, and merge them into the order."""
    known, size = len(people), 0
    rows, changed = np.zeros(item_count, np.uint32), np.empty(item_count, np.uint32)
    for place in range(len(items) + item_count - known):
        item = np.uint32(items[place] if place < len(items) else known + place - len(items))
        if not rows[item]:
            changed[size], rows[item], size = item, size + 1, size + 1
    changed, counts, crowds = changed[:size], np.zeros((size, LIFTS + 1)), np.zeros(size, np.int64)
    for row, item in enumerate(changed):
        if item < known:
            crowds[row] = people[item]
            for column in range(LIFTS + 1):
                counts[row, column] = faded[item, column]
    for entry, item in enumerate(items):
        row, age = rows[item] - 1, max(float(now) - float(times[entry]), 0.0) / DAY
        crowds[row] += new_people[entry]
        for column in range(LIFTS + 1):
            weight = np.exp2(-age / _HALF_LIVES[column]) if age else 1.0
            counts[row, column] += signs[entry] * weight
    factors, again = np.empty((item_count, 2), np.float32), np.empty(item_count, np.float32)
    for row in range(known):
        factors[row, 0], factors[row, 1] = old_factors[row, 0], old_factors[row, 1]
        again[row] = old_again[row]
    _fill(changed, _item_logs(counts, crowds, rates, newest), powers, following, factors, again)

    weakness = np.empty(size, np.int64)
    for row, item in enumerate(changed):
        weakness[row] = -np.int64(np.float32(factors[item, 1]).view(np.int32))
    order, count, old = np.empty(len(old_order) + size, np.uint32), 0, 0
    by_trend = weakness.argsort()
    for place in range(size + 1):
        trend = factors[changed[by_trend[place]], 1] if place < size else 0.0
        while old < len(old_order) and old_factors[old_order[old], 1] >= trend:
            order[count] = old_order[old]
            count, old = count + (not rows[old_order[old]]), old + 1
        if trend > 0:
            order[count], count = changed[by_trend[place]], count + 1
    return factors, again, order[:count]
