"""What people are choosing now: a first screen, a baseline of evaluations, and part of padding."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from reelgraph.domain.records import NO_TIME
from reelgraph.methods.base import Method
from reelgraph.methods.evidence import Candidates, Evidence, Part
from reelgraph.methods.options import option
from reelgraph.runtime.compiler import Floats, Mask
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History
from reelgraph.snapshot.trend import HALF_LIVES, YEAR, Trend

# However long ago, each person counts this much, so the end of the list is in order of popularity.
LASTING = 1e-6
# One person makes no trend. The chosen half-life is lengthened until some item has this count,
# or this share of the people of the most popular item.
LEAST_COUNT, LEAST_SHARE = 2.0, 0.1
# The periods, in days, that a reason may speak of.
PERIODS = (1, 7, 30, YEAR)


@dataclass(frozen=True)
class Trending(Method):
    """score(i) = the sum of 0.5^(age / half_life) over the users and days that chose i."""

    half_life: float | None = option(
        None,
        "The days after which a choice counts half; 0 for no fading. By default it is learned",
        minimum=0,
        maximum=1_000_000,
    )

    name = "trending"
    summary = "What people are choosing now"
    learned = True
    grid: ClassVar = {"half_life": (*HALF_LIVES[:-1], 0.0)}

    def evidence(self, snapshot: Snapshot, history: History) -> Evidence:
        method, evidence = snapshot.memo.get("trending", (None, None))
        if method != self:
            evidence = self._counted(Trend.of(snapshot))
            snapshot.memo["trending"] = self, evidence
        assert isinstance(evidence, Evidence)
        return evidence

    def why_empty(self, snapshot: Snapshot, history: History) -> str:
        return "Nobody has chosen any other item yet."

    def _counted(self, trend: Trend) -> "_Counts":
        if self.half_life is not None and trend.now != NO_TIME:
            half_life = self.half_life or math.inf
            return _Counts(trend, trend.faded(half_life), half_life)
        least = min(LEAST_COUNT, LEAST_SHARE * trend.people.max(initial=0))
        for half_life in HALF_LIVES[HALF_LIVES.index(trend.tally.half_life) :]:
            if (counts := trend.faded(half_life)).max(initial=0) >= least:
                break
        return _Counts(trend, counts, half_life)


def trend_part(trend: Trend, item: int, half_life: float, count: float, share: float) -> Part:
    """One reason: how many people chose the item lately, and within how many days.

    That is the shortest period that suits the half-life and holds a fair part of the faded
    `count`. If none does, the days are infinite and the people are all who ever chose it.
    """
    people, days = int(trend.people[item]), math.inf
    for period in PERIODS if trend.now != NO_TIME and half_life < math.inf else ():
        if period >= min(half_life, YEAR):
            lately = trend.people_within(item, period)
            if lately and 2 * lately >= min(count, people) * min(1, period / half_life / 2):
                people, days = lately, period
                break
    return Part("trend", np.array([item]), *np.array([[days], [people], [share]], np.float64))


class _Counts(Evidence):
    above = 0.0

    def __init__(self, trend: Trend, counts: Floats, half_life: float) -> None:
        self._trend, self._half_life = trend, half_life
        self._scores = np.maximum(counts, LASTING * trend.people) * (trend.people > 0)

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        items = np.flatnonzero(allowed & (self._scores > 0))
        return items.astype(np.uint32), self._scores[items]

    def by_item(self, count: int) -> Floats:
        return self._scores.copy()

    def parts(self, item: int) -> list[Part]:
        score = self._scores.item(item)
        return [trend_part(self._trend, item, self._half_life, score, score)] if score else []
