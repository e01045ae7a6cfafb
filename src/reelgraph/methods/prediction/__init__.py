"""The methods that predict ratings: what someone would rate highest, and what they would not."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from reelgraph.domain.errors import InputError
from reelgraph.methods.base import Method
from reelgraph.methods.evidence import Candidates, Evidence, Part, Relation
from reelgraph.methods.options import option
from reelgraph.methods.prediction.model import Rater, RatingModel
from reelgraph.runtime.compiler import Floats, Mask
from reelgraph.snapshot import Snapshot, Table, TableSpec
from reelgraph.snapshot.history import History

NO_RATINGS = (
    "This graph has no ratings, so none can be predicted: events tell what people chose, and not"
    " how much they liked it. Rate some items, or use the default method."
)
# `predicted` asks for this many ratings of an item or, on a small graph, this share of the most.
WELL_KNOWN, WELL_KNOWN_SHARE = 10, 0.25
# A dislike lies this many stars under a person's own mean rating, and under this many stars.
DISLIKE_STARS, HIGHEST_BAR_STARS = 0.25, 3.25
# That mean is taken as if they had given this many more ratings, of the graph's mean.
MEAN_PRIOR = 3
# An item is likely to be met if it has this share of the raters that the most rated has.
LEAST_MET = 0.03


def _fit(snapshot: Snapshot, _: str) -> Table:
    from reelgraph.methods.prediction.fit import fit_model

    return Table(fit_model(snapshot).as_rows())


MODEL = TableSpec("rating model", _fit, is_deferred=True)


def has_ratings(snapshot: Snapshot) -> bool:
    """Amounts that were stored as ratings, such as plays, do not count."""
    return not (np.isnan(snapshot.ratings.levels).all() or snapshot.scale.counts_amounts)


def model_of(snapshot: Snapshot) -> RatingModel:
    memo = snapshot.catalogue.memo
    if MODEL.key not in memo:
        if not has_ratings(snapshot):
            raise InputError(NO_RATINGS)
        model = RatingModel.from_rows(snapshot.table(MODEL))
        memo[MODEL.key] = model.with_new_items(snapshot.catalogue)
    return cast(RatingModel, memo[MODEL.key])


def rater_of(snapshot: Snapshot, history: History) -> Rater:
    return Rater(model_of(snapshot), history, snapshot.scale)


def dislike_bar(snapshot: Snapshot, history: History, model: RatingModel) -> float:
    """The rating under which this person dislikes an item."""
    own, stars = history.ratings[~np.isnan(history.ratings)], snapshot.scale.from_stars
    mean = (float(own.sum()) + MEAN_PRIOR * model.mean) / (len(own) + MEAN_PRIOR)
    return min(mean - (stars(DISLIKE_STARS) - stars(0)), stars(HIGHEST_BAR_STARS))


@dataclass(frozen=True)
class RatingMethod(Method):
    """Reads the rating model. On a graph without ratings it lists nothing."""

    learned = True

    def table_spec(self) -> TableSpec:
        return MODEL

    def why_unable(self, snapshot: Snapshot) -> str | None:
        return None if has_ratings(snapshot) else NO_RATINGS


@dataclass(frozen=True)
class Predicted(RatingMethod):
    """score(i) = my predicted rating of i."""

    min_ratings: float | None = option(
        None,
        "The fewest ratings that an item needs. By default 10, or fewer on a small graph",
        minimum=0,
        maximum=1_000_000_000,
    )

    name = "predicted"
    summary = "What you would rate highest, among items known well enough to say"

    def evidence(self, snapshot: Snapshot, history: History) -> Evidence:
        if not has_ratings(snapshot):
            return _Nothing()
        rater, least = rater_of(snapshot, history), self.min_ratings
        if least is None:
            least = min(WELL_KNOWN, WELL_KNOWN_SHARE * rater.model.raters.max())
        return _Ratings(rater, rater.model.raters >= least)

    def why_empty(self, snapshot: Snapshot, history: History) -> str:
        return "No other item has enough ratings to say. Lower `min_ratings`."


@dataclass(frozen=True)
class Avoid(RatingMethod):
    """score(i) = (my predicted rating of i − my bar for a dislike) × i's share of raters.

    The share is of those of the most rated item. Only scores under 0 are listed, lowest first.
    """

    name = "avoid"
    summary = "What you are likely to come across, and to dislike"
    warns = True

    def evidence(self, snapshot: Snapshot, history: History) -> Evidence:
        if not has_ratings(snapshot):
            return _Nothing()
        rater = rater_of(snapshot, history)
        met = rater.model.raters.astype(np.float64) / max(rater.model.raters.max(), 1)
        # Without a rating of mine, a low prediction says nothing about me.
        is_listed = (met >= LEAST_MET) & ~np.isnan(history.ratings).all()
        return _Warnings(rater, is_listed, dislike_bar(snapshot, history, rater.model), met)

    def why_empty(self, snapshot: Snapshot, history: History) -> str:
        if np.isnan(history.ratings).all():
            return "Warnings go by your ratings, and you have only events. Rate a few items."
        return "You are not likely to dislike anything well known that you have not rated."


class _Ratings(Evidence):
    def __init__(self, rater: Rater, is_listed: Mask) -> None:
        self._rater, self._is_listed = rater, is_listed

    def for_candidates(self) -> Evidence:
        return _Ratings(self._rater, np.ones_like(self._is_listed))

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        items = np.flatnonzero(allowed & self._is_listed).astype(np.uint32)
        return items, self._rater.ratings(items)

    def parts(self, item: int) -> list[Part]:
        split = self._rater.split(item)
        return [
            _single("standing", item, split.standing),
            _single("level", item, split.level),
            Part("surprise", split.sources, split.surprises, split.shares, split.shares),
            *([_single("bend", item, split.bend)] if split.bend else []),
        ]


class _Warnings(_Ratings):
    lowest_first = yields_to_default = True
    above = 0.0

    def __init__(self, rater: Rater, is_listed: Mask, bar: float, met: Floats) -> None:
        super().__init__(rater, is_listed)
        self._bar, self._met = bar, met

    def for_candidates(self) -> Evidence:
        return self

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        items, ratings = super().candidates(allowed, wanted)
        items, ratings = items[ratings < self._bar], ratings[ratings < self._bar]
        return items, (ratings - self._bar) * self._met[items]

    def parts(self, item: int) -> list[Part]:
        standing, *others = super().parts(item)
        bar = np.array([self._bar])
        parts = [standing._replace(weights=bar, contributions=standing.values - bar), *others]
        return [part._replace(contributions=part.contributions * self._met[item]) for part in parts]


class _Nothing(Evidence):
    def __init__(self) -> None:
        pass

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        return np.empty(0, np.uint32), np.empty(0)

    def parts(self, item: int) -> list[Part]:
        return []


def _single(relation: Relation, item: int, value: float) -> Part:
    values = np.array([value])
    return Part(relation, np.array([item]), np.full(1, np.nan), values, values)
