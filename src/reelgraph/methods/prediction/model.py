"""The rating model: what it knows of each item, and what one person's ratings add to that.

rating(u, i) = standing(i) + level(u) + weights(u) · traits(i) + noise(u), in standard units.
A person is one small linear solve, so nothing is stored for users and a new rating counts at once.
"""

from typing import NamedTuple, Self

import numpy as np

from reelgraph.domain.records import Scale
from reelgraph.methods.content import cosine_values
from reelgraph.methods.kernels.regressions import (
    intervals,
    means_of,
    onto_scale,
    solve_user,
)
from reelgraph.runtime.compiler import Array, Floats, Indexes
from reelgraph.snapshot.catalogue import Catalogue
from reelgraph.snapshot.history import NO_ITEMS, History
from reelgraph.snapshot.rows import Rows

# An item has this many factors, and with its standing, this many traits that are learned.
FACTORS = 10
LEARNED = 1 + FACTORS
# Who chose an item, whatever they rated it, is summed up in this many numbers: its audience.
AUDIENCE = 24
# Users have a weight for the first few of them. The others only shape the items' priors.
WEIGHED_AUDIENCE = 4
# The share of ratings that an interval should hold.
COVERAGE = 0.8


class RatingModel(NamedTuple):
    """`traits` and `doubts` are by item, as the kernels describe them, and so is `raters`.

    An item's prior is its facts times `fact_effects`, plus `link_effects` for its links, with the
    variances `spreads`. `prior` holds the precisions of a user's weights. An interval reaches
    `reach` standard deviations to each side. `mean` and `unit` lead back to the graph's scale.
    """

    traits: Array
    doubts: Array
    raters: Array
    groups: Array
    knots: Array
    centres: Array
    fact_effects: Array
    link_effects: Array
    spreads: Array
    prior: Array
    mean: float
    unit: float
    noise: float
    reach: float

    def known(self) -> tuple[Array, Array, Floats, float]:
        """What the kernels need to solve a user."""
        return self.traits, self.doubts, self.prior, self.noise

    def predict(self, history: History, items: Indexes, scale: Scale) -> Floats:
        """Three rows: the ratings, and the lower and upper ends of their intervals."""
        numbers = self.mean, self.unit, self.reach, float(scale.low), float(scale.high)
        return intervals(history.items, history.ratings, items, self.known(), numbers)

    def as_rows(self) -> Rows:
        """A row for each field, since a cache keeps tables."""
        fields = [np.asarray(field, np.float32).ravel() for field in self]
        return Rows.packed(np.array([*map(len, fields)]), NO_ITEMS, np.concatenate(fields))

    @classmethod
    def from_rows(cls, rows: Rows) -> Self:
        fields = [*map(rows.values_of, range(len(cls._fields)))]
        traits, doubts, raters, groups, knots, centres, facts, links, spreads, prior = fields[:-4]
        return cls(
            traits.reshape(-1, 1 + len(prior)),
            doubts.reshape(-1, LEARNED),
            raters,
            groups.astype(np.intp),
            knots,
            centres,
            facts.reshape(-1, LEARNED),
            links.reshape(-1, LEARNED),
            spreads,
            prior.astype(np.float64),
            *(field.item() for field in fields[-4:]),
        )

    def with_new_items(self, catalogue: Catalogue) -> Self:
        """Items that are newer than the model are known by their links and years alone."""
        first = len(self.raters)
        if not (count := len(catalogue.ids) - first):
            return self
        raters, audience = np.zeros(count, np.float32), np.zeros((count, AUDIENCE), np.float32)
        facts = facts_of(catalogue, self.groups, self.knots, raters, audience) - self.centres
        return self._replace(
            traits=np.vstack([self.traits, self.prior_traits(catalogue, facts)]),
            doubts=np.vstack([self.doubts, np.tile(self.spreads, (count, 1))]),
            raters=np.append(self.raters, raters),
        )

    def prior_traits(self, catalogue: Catalogue, facts: Array) -> Array:
        """The traits of the catalogue's last items, which have these facts, before any rating."""
        links, first = catalogue.links, len(catalogue.ids) - len(facts)
        learned = facts @ self.fact_effects
        known = links.live & (links.items >= first) & (links.features < len(self.link_effects))
        owners, values = links.items[known] - first, cosine_values(links)[known]
        for at, effects in enumerate(self.link_effects.T):
            added = values * effects[links.features[known]]
            learned[:, at] += np.bincount(owners, added, len(facts))
        return np.hstack([learned, weighed(facts)], dtype=np.float32)


def facts_of(
    catalogue: Catalogue, groups: Array, knots: Array, raters: Array, audience: Array
) -> Array:
    """What is known of the catalogue's last items without reading a rating's value, and a 1.

    That is their audience, their fame, their broad links, and their nearness to a few years.
    """
    first, by_feature = len(catalogue.ids) - len(raters), catalogue.links.by_feature
    members = np.zeros((len(raters), len(groups)), np.float32)
    for place, group in enumerate(groups.tolist()):
        items = by_feature.columns_of(group)
        members[items[items >= first] - first, place] = 1
    years, fame = catalogue.years[first:], np.log1p(raters) / 3
    eras = [np.where(years, np.interp(years, knots, at), at.mean()) for at in np.eye(len(knots))]
    columns = [audience[:, ::-1], fame, members, *eras, np.ones(len(raters))]
    return np.column_stack([np.asarray(each, np.float32) for each in (fame**2, *columns)])


def weighed(facts: Array) -> Array:
    """The facts that users have a weight for."""
    return facts[:, 1 + AUDIENCE - WEIGHED_AUDIENCE :]


class Split(NamedTuple):
    """What adds up to a predicted rating, on the graph's scale.

    Each of the `sources` was rated its `surprise` above what its standing and the level foretell,
    and adds its `share`. `bend` is what the end of the scale takes away.
    """

    standing: float
    level: float
    sources: Indexes
    surprises: Floats
    shares: Floats
    bend: float


class Rater:
    """One person, as the model sees them."""

    def __init__(self, model: RatingModel, history: History, scale: Scale) -> None:
        self.model, self._items, self._scale = model, history.items, scale
        self._ratings = (history.ratings - model.mean) / model.unit
        self._weights, self._root, _ = solve_user(self._items, self._ratings, *model.known())

    def ratings(self, items: Indexes) -> Floats:
        return onto_scale(self._means(items), *self._scale)

    def split(self, item: int) -> Split:
        """Given the level, the other weights are a sum over the rated items, and so is the rest."""
        model, is_rated = self.model, ~np.isnan(self._ratings)
        sources, level = self._items[is_rated], self._weights[-1]
        surprises = (self._ratings[is_rated] - model.traits[sources, 0] - level) * model.unit
        # The level is the last weight, so the others' own root is the corner of the whole.
        root = self._root[:-1, : len(self._root) - 1]
        likeness = model.traits[sources, 1:-1] @ (root.T @ (root @ model.traits[item, 1:-1]))
        mean = self._means(np.array([item], np.uint32))
        return Split(
            model.mean + model.unit * model.traits.item(item, 0),
            model.unit * float(level),
            sources,
            surprises,
            likeness * surprises,
            (onto_scale(mean, *self._scale) - mean).item(),
        )

    def _means(self, items: Indexes) -> Floats:
        return means_of(items, self.model.traits, self._weights) * self.model.unit + self.model.mean
