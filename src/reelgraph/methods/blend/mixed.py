"""The evidence of the default method: one history under a `Mix`."""

from typing import Any

import numpy as np

from reelgraph.domain.records import MAX_TIMESTAMP, NO_TIME
from reelgraph.methods.again import habits_of
from reelgraph.methods.blend.mix import MAX_LOG, Mix, Prior, habit_logs
from reelgraph.methods.evidence import Candidates, Evidence, Part, Spread
from reelgraph.methods.kernels.scores import any_allowed, clear, mix_up, scratch
from reelgraph.methods.tables import TableEvidence, TableScoring
from reelgraph.methods.trending import trend_part
from reelgraph.runtime.compiler import Array, Floats, Indexes, Mask, kernel
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.activity import DAY, activity_of
from reelgraph.snapshot.history import STRONG, History
from reelgraph.snapshot.trend import Trend

_FLOOR_GIVEN_UP = 0.9
# A trend with a half-life of this many days is fitted on users who come back after months. It says
# little about the next choice of someone who was active within a day.
_SLOW_TREND, _TRUST_IN_A_VISIT = 64, 0.1


class Mixing:
    """All that the mix needs besides the history, and so is the same for everyone.

    `now` is the time that repeats are due at.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        taste: TableScoring,
        mix: Mix,
        prior: Prior,
        now: int,
        follows_trend: bool = True,
    ) -> None:
        self.taste, self.mix, self.prior, self.now = taste, mix, prior, now
        self.trend, self.follows_trend = Trend.of(snapshot), follows_trend
        self.worth, self.readings = mix.worth_of(snapshot.ratings.types), snapshot.ratings.readings
        self._enough = min(mix.usual_sources, taste.weighing.limit)
        self._visit = (
            max(now, 0) - DAY if self.trend.tally.half_life >= _SLOW_TREND else MAX_TIMESTAMP
        )

    def trust(self, history: History, source_count: int) -> float:
        """How far gate and trend count, from 0 to 1: less for a history unlike those of the fit."""
        if not len(self.prior.order):
            return 0.0
        trust = min(source_count / self._enough, 1.0) ** 3
        is_visiting = self._visit < MAX_TIMESTAMP and _is_visiting(history.times, self._visit)
        return trust * _TRUST_IN_A_VISIT if is_visiting else trust

    def floor(self, norm: Any, trust: Any) -> Any:
        """As taste's, but lower as far as the trend is trusted, which then does padding's work."""
        return self.taste.weak_edge * norm * (1 - _FLOOR_GIVEN_UP * trust)

    def apply_worth(self, history: History, sources: Indexes, weights: Floats) -> None:
        _apply_worth(sources, weights, history.events, self.readings, self.worth)


class MixedEvidence(TableEvidence):
    """Like its base, it works nothing out until it is asked for."""

    _sources: tuple[Indexes, Floats] | None = None
    _repeats: Candidates | None = None
    _trust = 0.0

    def __init__(self, history: History, mixing: Mixing) -> None:
        self.history, self.scoring, self.mixing = history, mixing.taste, mixing

    def follows_trend(self) -> bool:
        return self.mixing.follows_trend

    def floor(self) -> float:
        self._sources or self.weigh()
        return self._floor

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        (_, table, recent, _), own = self.scoring, self.history.items
        if self.mixing.mix.again and any_allowed(allowed, own):
            items, scores = self._repeats or self._repeated()
            kept, others = allowed[items], allowed.copy()
            clear(others, own)
            new, their_scores = self.candidates(others, wanted)
            return np.append(new, items[kept]), np.append(their_scores, scores[kept])
        sources, weights = self._sources or self.weigh()
        factors, order = self.mixing.prior.factors, self.mixing.prior.order
        rest = self._trust, allowed, wanted, scratch(len(allowed))
        return mix_up(sources, weights, *table, *recent, factors, order, *rest)

    def parts(self, item: int) -> list[Part]:
        mixing = self.mixing
        if mixing.mix.again and self.history.place_of(item) is not None:
            items, scores = self._repeats or self._repeated()
            activity = activity_of(self.history, mixing.readings, self.scoring.weighing.neutral)
            habits = habits_of(activity, mixing.now, np.inf)
            return [habits.part(item, score) for score in scores[items == item].tolist()]
        pull, trust = self._pull(), self._trust
        gate, trend = mixing.prior.factors[item].tolist()
        gate, trend = 1 - trust + trust * gate, trust * trend
        parts = [
            Part("taste", *part[1:4], part.contributions * gate) for part in super().parts(item)
        ]
        if share := trend * pull:
            counts, half_life = mixing.trend, mixing.trend.tally.half_life
            parts.append(trend_part(counts, item, half_life, counts.usual[item], share))
        return parts

    def weigh(self) -> tuple[Indexes, Floats]:
        """My sources and their weights."""
        sources, weights, norm = self.scoring.weighing.weigh(self.history)
        if len(self.mixing.worth):
            self.mixing.apply_worth(self.history, sources, weights)
        self._trust = self.mixing.trust(self.history, len(sources))
        self._floor, self._sources = self.mixing.floor(norm, self._trust), (sources, weights)
        return self._sources

    def _pull(self) -> float:
        return float(np.maximum((self._sources or self.weigh())[1], 0).sum())

    def _weighed(self) -> Evidence:
        """Taste alone."""
        sources, (_, table, recent, _) = self._sources or self.weigh(), self.scoring
        self._sum = Evidence(Spread("likeness", *sources, table))
        if len(recent.column):
            self._sum += Evidence(Spread("likeness", *sources, recent))
        return self._sum

    def _repeated(self) -> Candidates:
        mixing = self.mixing
        activity = activity_of(self.history, mixing.readings, self.scoring.weighing.neutral)
        items, logs = habit_logs(activity, mixing.now)
        habits = np.exp(np.minimum(logs @ mixing.mix.habit, MAX_LOG))
        self._repeats = items, self._pull() * mixing.prior.again[items] * habits
        return self._repeats


@kernel
def _is_visiting(times: Array, since: int) -> bool:
    """Whether a history has a time after `since`, or none at all, as a visitor's ratings do."""
    newest = NO_TIME
    for time in times:
        newest = max(newest, time)
    return bool(newest > since or newest == NO_TIME)


@kernel
def strongest_types(sources: Indexes, events: Array, readings: Array) -> Array:
    """For each of some ascending items, the type of its last event of the strongest reading.

    It is -1 for an item with no event of interest.
    """
    types, place = np.full(len(sources), -1), 0
    for event in events:
        while place < len(sources) and sources[place] < event.item:
            place += 1
        if place < len(sources) and sources[place] == event.item:
            reading, known = readings[event.type], types[place]
            if reading <= STRONG and (known < 0 or reading >= readings[known]):
                types[place] = event.type
    return types


@kernel
def _apply_worth(
    sources: Indexes, weights: Floats, events: Array, readings: Array, worth: Floats
) -> None:
    for place, kind in enumerate(strongest_types(sources, events, readings)):
        if kind >= 0 and weights[place] > 0:
            weights[place] *= worth[kind]
