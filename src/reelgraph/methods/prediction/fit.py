"""Fitting the rating model by variational Bayes. All the priors are learned with it.

A round solves every user, then every item, then how attributes bear on items. The rounds run on a
sample of users, and only the last read every rating. Nothing is kept by user or by rating.
"""

from statistics import NormalDist
from typing import Any

import numpy as np

from reelgraph.domain.records import LIKED_ABOVE_STARS
from reelgraph.methods.content import cosine_values
from reelgraph.methods.kernels.regressions import (
    forecast,
    solve_items,
    survey_users,
    sweep_effects,
)
from reelgraph.methods.prediction.model import (
    AUDIENCE,
    COVERAGE,
    FACTORS,
    LEARNED,
    RatingModel,
    facts_of,
    weighed,
)
from reelgraph.runtime.compiler import Array, Floats, Indexes
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.rows import Rows

ROUNDS, LAST_ROUNDS = 8, 2
SAMPLE_RATINGS = 1_000_000
# Only this many of the most rated items learn from their ratings. The others keep their priors.
MAX_ITEMS = 200_000
# Users have a weight for this many of the commonest broad links, and for this many years.
MAX_GROUPS, ERAS = 24, 4
# This share of the sample is held out of the first rounds, to set the width of intervals.
HELD_SHARE = 0.05
# With fewer held-out ratings than this, the errors are taken to be normal.
FEW_HELD = 500

# The starting variances, in standard units: of an item's standing and of each factor, of a user's
# weights for factors, facts and level, and of the noise.
_START_SPREADS = (0.1, *[0.03] * FACTORS)
_START_WEIGHTS = 0.3, 0.03, 0.4
_START_NOISE = 0.6
# A start counts as this many users or items, so that a small graph cannot stray far from it.
_START_COUNT = 10
# The precisions of the effects that a fact and a link have on an item's learned traits.
_FACT_PENALTY, _LINK_PENALTY = 130.0, 1_000.0
_POWER_STEPS, _SPARE_DIRECTIONS = 4, 8


def fit_model(snapshot: Snapshot) -> RatingModel:
    random, by_user = np.random.default_rng(0), snapshot.ratings.matrix.by_user
    fit = _Fit(snapshot, random)
    users = np.flatnonzero(_count_rated(by_user, fit.levels)).astype(np.uint32)
    if not len(users):
        return fit.finished()
    shuffled = random.permutation(users)
    count = by_user.lengths()[shuffled].cumsum().searchsorted(SAMPLE_RATINGS) + 1
    sample = np.sort(shuffled[:count])
    training, held = _hold_out(by_user, sample, len(fit.levels) - 1, random)
    for _ in range(ROUNDS):
        fit.round(training, sample)
    fit.calibrate(training, held, by_user)
    for _ in range(LAST_ROUNDS):
        fit.round(by_user, users)
    return fit.finished()


class _Fit:
    """`levels` are the ratings in standard units, by code. The last stands for none."""

    def __init__(self, snapshot: Snapshot, random: np.random.Generator) -> None:
        self._catalogue = catalogue = snapshot.catalogue
        matrix, links = snapshot.ratings.matrix, catalogue.links
        mean, unit = _standard_units(snapshot)
        self.levels = (np.append(matrix.levels, np.nan) - mean) / unit
        raters = _count_rated(matrix.by_item, self.levels)
        most_rated = np.argsort(-raters, kind="stable")[: min(MAX_ITEMS, np.count_nonzero(raters))]
        self._items = items = np.sort(most_rated).astype(np.uint32)
        self._slots = np.full(len(raters), -1)
        self._slots[items] = np.arange(len(items))

        sizes = np.where(links.is_broad, links.by_feature.lengths(), 0).astype(np.int64)
        groups = np.argsort(-sizes, kind="stable")[: min(MAX_GROUPS, np.count_nonzero(sizes))]
        knots, audience = _knots(catalogue.years, raters), _audience(snapshot, random)
        self._facts = facts = facts_of(catalogue, groups, knots, raters, audience)
        # Facts are measured from those of the average rating, so that a level means just that.
        centres = (raters / max(raters.sum(), 1)).astype(np.float32) @ facts
        centres[-1] = 0
        facts -= centres
        self._design, self._having = _design(snapshot, facts, items, groups)
        self._effects = np.zeros((self._design.shape[1], LEARNED))
        self._penalties = np.full_like(self._effects, _LINK_PENALTY)
        self._penalties[: facts.shape[1]] = _FACT_PENALTY

        start: list[Array] = [np.zeros((len(raters), 1), np.float32), audience[:, :FACTORS] / 2]
        counts = FACTORS, weighed(facts).shape[1] - 1, 1
        self._start_weights = np.repeat(_START_WEIGHTS, counts)
        self._model = RatingModel(
            traits=np.hstack([*start, weighed(facts)]),
            doubts=np.zeros((len(raters), LEARNED), np.float32),
            raters=raters,
            groups=groups,
            knots=knots,
            centres=centres,
            fact_effects=self._effects[: facts.shape[1]],
            link_effects=self._effects[facts.shape[1] :],
            spreads=np.array(_START_SPREADS),
            prior=1 / self._start_weights,
            mean=mean,
            unit=unit,
            noise=_START_NOISE,
            reach=NormalDist().inv_cdf((1 + COVERAGE) / 2),
        )

    def round(self, rated: Rows, users: Indexes) -> None:
        model, items = self._model, self._items
        traits, doubts, spreads = model.traits, model.doubts, model.spreads
        evidence = np.zeros((len(items), LEARNED * (LEARNED + 1)), np.float32)
        squares, noise = survey_users(
            rated, self.levels, users, *model.known(), self._slots, evidence
        )
        traits[items, :LEARNED] = expected = self._design @ self._effects
        solve_items(items, evidence, spreads, traits, doubts)

        # An item teaches the effects as far as its ratings have lessened the doubt about it.
        moved, left = traits[items, :LEARNED] - expected, np.minimum(doubts[items] / spreads, 1)
        taught = moved / spreads, (1 - left) / spreads
        sweep_effects(self._having, *taught, self._penalties, self._effects)
        traits[items, :LEARNED] += (self._design @ self._effects - expected) * left
        seen = (moved**2 + doubts[items]).mean(axis=0)
        self._model = model._replace(
            spreads=_towards(_START_SPREADS, seen, len(items)),
            prior=1 / _towards(self._start_weights, squares, len(users)),
            noise=float(_towards(_START_NOISE, noise, len(users))),
        )

    def calibrate(self, training: Rows, held: dict[int, Array], whole: Rows) -> None:
        """Set the reach of intervals, so that they hold their share of the held-out ratings."""
        model, misses = self._model, [np.empty(0)]
        for user, entries in held.items():
            rated, ratings = training.columns_of(user), self.levels[training.values_of(user)]
            means, deviations = forecast(rated, ratings, whole.column[entries], *model.known())
            misses.append(abs(self.levels[whole.value[entries]] - means) / deviations)
        known = np.concatenate(misses)
        if len(known := known[~np.isnan(known)]) >= FEW_HELD:
            self._model = model._replace(reach=float(np.quantile(known, COVERAGE)))

    def finished(self) -> RatingModel:
        model, others = self._model, self._slots < 0
        model.traits[others] = model.prior_traits(self._catalogue, self._facts)[others]
        model.doubts[others] = model.spreads
        return model


def _towards(start: Any, found: Any, count: int) -> Floats:
    return np.asarray((_START_COUNT * np.asarray(start) + count * found) / (_START_COUNT + count))


def _count_rated(rows: Rows, levels: Floats) -> Array:
    """By row: the entries that have a rating, and not only events."""
    counts = rows.lengths().astype(np.int64)
    if np.isnan(levels[:-1]).any():
        unrated = np.flatnonzero(np.isnan(levels)[rows.value[: counts.sum()]])
        counts -= np.bincount(rows.stop.searchsorted(unrated, "right"), minlength=len(counts))
    return counts


def _standard_units(snapshot: Snapshot) -> tuple[float, float]:
    """The mean and deviation of the ratings. Two made-up ones keep both defined, and above 0."""
    matrix, scale = snapshot.ratings.matrix, snapshot.scale
    codes = matrix.by_user.value[: snapshot.ratings.count]
    counts = np.zeros(len(matrix.levels), np.int64)
    np.add.at(counts, codes, 1)
    made_up = [scale.from_stars(LIKED_ABOVE_STARS + step) for step in (-1, 1)]
    is_rating = ~np.isnan(matrix.levels)
    values = np.append(matrix.levels[is_rating], made_up)
    counts = np.append(counts[is_rating], [1, 1])
    mean = float(np.average(values, weights=counts))
    return mean, float(np.average((values - mean) ** 2, weights=counts)) ** 0.5


def _knots(years: Array, raters: Array) -> Floats:
    """Years that lie evenly among those of the ratings."""
    weights = raters * (years > 0)
    if not weights.any():
        return np.empty(0)
    shares = np.linspace(0.02, 0.98, ERAS)
    return np.unique(np.quantile(years, shares, weights=weights, method="inverted_cdf"))


def _audience(snapshot: Snapshot, random: np.random.Generator) -> Array:
    """The items' leading singular vectors in who chose what, but for the first, which is fame."""
    from scipy import sparse

    matrix, size = snapshot.ratings.matrix, snapshot.ratings.count
    by_user, choosers = matrix.by_user, matrix.by_item.lengths().astype(np.float32)
    audience = np.zeros((len(choosers), AUDIENCE), np.float32)
    if not size:
        return audience
    values = ((choosers + 2) ** -0.5)[by_user.column[:size]]
    values *= np.repeat(np.maximum(by_user.lengths(), 1).astype("f") ** -0.5, by_user.lengths())
    bounds = np.append(0, by_user.stop).astype(np.int32)
    shape = len(by_user.stop), len(choosers)
    chose = sparse.csr_array((values, by_user.column[:size].view(np.int32), bounds), shape)
    vectors = random.standard_normal((len(choosers), AUDIENCE + _SPARE_DIRECTIONS), np.float32)
    for _ in range(_POWER_STEPS):
        vectors = _principal(chose.T @ (chose @ vectors))
    vectors = vectors[:, 1 : 1 + AUDIENCE]
    audience[:, : vectors.shape[1]] = vectors / np.sqrt(choosers @ vectors**2 / size) / 3
    return audience


def _principal(vectors: Array) -> Array:
    """Orthonormal vectors of the same span, the strongest first, less those that are rounding."""
    squares, turns = np.linalg.eigh(vectors.T.astype(np.float64) @ vectors)
    kept = np.flatnonzero(squares > 1e-10 * squares[-1])[::-1]
    return np.asarray(vectors @ (turns[:, kept] / np.sqrt(squares[kept])).astype(np.float32))


def _design(snapshot: Snapshot, facts: Array, items: Indexes, groups: Array) -> tuple[Any, Rows]:
    """These items' facts and links as a sparse matrix, and the same by column."""
    from scipy import sparse

    links = snapshot.catalogue.links
    is_telling = links.by_feature.lengths() > 1
    is_telling[groups] = False
    used = links.live & is_telling[links.features]
    entries = cosine_values(links)[used], (links.items[used], links.features[used])
    linked = sparse.csr_array(entries, (len(facts), len(is_telling)), np.float32)
    design = sparse.hstack([sparse.csr_array(facts[items]), linked[items]], "csr")
    columns = design.tocsc()
    return design, Rows.packed(np.diff(columns.indptr), columns.indices, columns.data)


def _hold_out(
    by_user: Rows, users: Indexes, no_rating: int, random: np.random.Generator
) -> tuple[Rows, dict[int, Array]]:
    """The rows with some ratings of these users blanked, and each user's blanked entries."""
    codes = by_user.value.astype(
        np.promote_types(by_user.value.dtype, np.min_scalar_type(no_rating))
    )
    held: dict[int, Array] = {}
    if by_user.lengths()[users].sum() * HELD_SHARE >= FEW_HELD:
        for user in users.tolist():
            entries = np.arange(by_user.start[user], by_user.stop[user])
            if len(entries := entries[random.random(len(entries)) < HELD_SHARE]):
                held[user], codes[entries] = entries, no_rating
    return by_user._replace(value=codes), held
