"""A user's own items, by how due they are."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from reelgraph.domain.records import NO_TIME
from reelgraph.methods.base import Method
from reelgraph.methods.evidence import Candidates, Evidence, Part
from reelgraph.methods.options import option
from reelgraph.methods.trending import Trending
from reelgraph.runtime.compiler import Array, Floats, Indexes, Mask, kernel
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.activity import DAY, Activity, activity_of
from reelgraph.snapshot.history import History
from reelgraph.snapshot.trend import Trend

# How ripe an item is just after it was chosen. It is 1 once the usual gap has passed.
LEAST_RIPENESS = 0.2
# The gap, in days, of an item that was chosen once.
USUAL_GAP = 30.0
# What is trending adds up to this share to a score, which settles ties.
TREND_SHARE = 0.01
# However long ago, or with no time, a choice counts this much.
LASTING = 1e-3


class Habits(NamedTuple):
    """For each item that a person chose, in order of index: on how many days, and when.

    `faded` is that count, faded. `idle` is the days since the last time, and `gap` the mean days
    between two. Both are NaN where times do not tell.
    """

    items: Indexes
    days: Floats
    faded: Floats
    idle: Floats
    gap: Floats

    def part(self, item: int, share: float) -> Part:
        """One reason: the count, and the gap as its weight."""
        place = self.items.searchsorted(np.uint32(item))
        numbers = np.array([[self.gap[place]], [self.days[place]], [share]])
        return Part("repeat", np.array([item]), *numbers)


@dataclass(frozen=True)
class Again(Method):
    """score(i) = the days on which I chose i, faded, × (0.2 + 0.8 × √min(1, idle / gap)).

    `idle` is the time since I last chose it, and `gap` my mean time between two choices of it.
    """

    half_life: float = option(
        180.0, "The days after which a choice counts half; 0 for no fading", minimum=0, maximum=1e6
    )

    name = "again"
    summary = "Your own items, by how due they are"
    learned = True
    grid: ClassVar = {"half_life": (14.0, 60.0, 180.0, 0.0)}

    def evidence(self, snapshot: Snapshot, history: History) -> Evidence:
        trend = Trend.of(snapshot)
        activity = activity_of(history, snapshot.ratings.readings, trend.tally.neutral)
        habits = habits_of(activity, trend.now, self.half_life or np.inf)
        due = np.fmin(habits.idle / np.nan_to_num(habits.gap, nan=USUAL_GAP), 1)
        ripeness = LEAST_RIPENESS + (1 - LEAST_RIPENESS) * np.sqrt(due)
        trending = Trending().evidence(snapshot, history).by_item(len(trend.people))
        lift = 1 + TREND_SHARE * trending[habits.items] / (trending.max(initial=0) or 1)
        return _Due(habits, np.maximum(habits.faded, LASTING * habits.days) * ripeness * lift)

    def why_empty(self, snapshot: Snapshot, history: History) -> str:
        return "You have chosen nothing that could come again."


class _Due(Evidence):
    above = 0.0
    lists_own_items = True

    def __init__(self, habits: Habits, scores: Floats) -> None:
        self._habits, self._scores = habits, scores

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        kept = allowed[self._habits.items]
        return self._habits.items[kept], self._scores[kept]

    def parts(self, item: int) -> list[Part]:
        scores: Array = self._scores[self._habits.items == item]
        return [self._habits.part(item, score) for score in scores.tolist()]


@kernel
def habits_of(activity: Activity, now: int, half_life: float) -> Habits:
    """From one person's activity. A visitor's may be newer than `now`, which then moves on."""
    size = np.count_nonzero(activity.is_newest)
    items, days, faded = np.empty(size, np.uint32), np.zeros(size), np.zeros(size)
    idle, gap, place, dated = np.full(size, np.nan), np.full(size, np.nan), -1, 0
    for time in activity.times:
        now = max(now, time)
    for entry, time in enumerate(activity.times):
        if activity.is_newest[entry]:
            place, dated = place + 1, 0
            items[place] = activity.items[entry]
        if not activity.is_main[entry]:
            continue
        days[place] += 1
        if time == NO_TIME:
            faded[place] += half_life == np.inf
            continue
        age = (now - time) / DAY
        faded[place] += np.exp2(-age / half_life)
        if dated:
            gap[place] = (age - idle[place]) / dated
        else:
            idle[place] = age
        dated += 1
    return Habits(items, days, faded, idle, gap)
