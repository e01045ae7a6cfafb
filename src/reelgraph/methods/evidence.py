"""Weighted sources and the edges they spread along: the one origin of scores and of reasons."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from reelgraph.methods.kernels.scores import add_up, merge, scratch, spread_out
from reelgraph.runtime.compiler import Array, Floats, Indexes, Mask, kernel
from reelgraph.snapshot.rows import Rows

# What a source is, and what its weight means: users have a correlation or a distance, my items
# have paths or a likeness to the item, features are shared with it, and popularity has no source.
# Taste is a likeness that comes from people who have both items, or from a link that both have.
# A trend and a repeat have a number of days as their weight, and a count as their value.
Relation: TypeAlias = Literal[
    "correlation",
    "distance",
    "paths",
    "likeness",
    "taste",
    "feature",
    "popularity",
    "trend",
    "repeat",
    # The parts of a predicted rating, which are their values. A surprise comes from a rated item.
    "standing",
    "level",
    "surprise",
    "bend",
]
# Items, in no order, and their scores.
Candidates: TypeAlias = tuple[Indexes, Floats]


class Part(NamedTuple):
    """The sources that reach an item, each with its edge's value and its share."""

    relation: Relation
    sources: Array
    weights: Array
    values: Array
    contributions: Array


class Spread(NamedTuple):
    """Each source adds its weight times its edge's value to every item in its row of `edges`.

    With `levels`, the values are codes into them, and an edge whose level is NaN does not count.
    A source beyond the last row has no edges.
    """

    relation: Relation
    sources: Indexes
    weights: Floats
    edges: Rows
    levels: Floats | None = None


class Evidence:
    """An item's score is what the spread adds up to. Only scores over `above` are results.

    Evidence composes: `a + b` adds the scores, and `a * factor` scales them by a number or by an
    array with a factor for each item. The parts follow, so reasons still add up to the score.
    Evidence of another shape overrides `candidates` and `parts`, and has no spread.
    """

    lowest_first = False
    above = -math.inf
    # Whether a list holds the user's own items without being asked to.
    lists_own_items = False
    # Whether a list leaves out what the default list offers.
    yields_to_default = False

    def __init__(self, spread: Spread, above: float = -math.inf) -> None:
        self.spread = spread
        self.above = above

    def __add__(self, other: "Evidence") -> "Evidence":
        return _Sum(self, other)

    def __mul__(self, factor: float | Floats) -> "Evidence":
        return _Scaled(self, factor)

    __rmul__ = __mul__

    def floor(self) -> float:
        """A score under this is too weak to outrank an item that resembles the user's own."""
        return 0.0

    def follows_trend(self) -> bool:
        """Whether what is popular just now may fill the list, or only what always was."""
        return True

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        """The allowed items that have a score. May omit all but the `wanted` best."""
        _, sources, weights, edges, levels = self.spread
        return add_up(sources, weights, *edges, levels, allowed, scratch(len(allowed)))

    def parts(self, item: int) -> list[Part]:
        """What makes up one item's score."""
        relation, sources, weights, edges, levels = self.spread
        values = _edge_values(sources, *edges, levels, item)
        reach = ~np.isnan(values)
        weights, values = weights[reach], values[reach]
        return [Part(relation, sources[reach], weights, values, weights * values)]

    def by_item(self, count: int) -> Floats:
        """Every item's score, with 0 for none."""
        if type(self) is Evidence:
            return spread_out(
                *self.spread[1:3], *self.spread.edges, self.spread.levels, np.zeros(count)
            )
        return np.asarray(
            np.bincount(*self.candidates(np.ones(count, np.bool_), count), count), float
        )

    def for_candidates(self) -> "Evidence":
        """The evidence to rank given candidates by, which may score more items than this does."""
        return self

    def opposed(self, allowed: Mask) -> Indexes:
        """The allowed items that a source with a negative weight, such as a dislike, leads to."""
        if not hasattr(self, "spread"):
            return np.empty(0, np.uint32)
        _, sources, weights, edges, levels = self.spread
        against = sources[weights < 0], weights[weights < 0]
        return add_up(*against, *edges, levels, allowed, scratch(len(allowed)))[0]

    def neighbors_of(self, items: Indexes) -> tuple[Indexes, Mask] | None:
        """If the sources are similar users: who they are, and for each item, who rated it."""
        return None


class _Sum(Evidence):
    def __init__(self, first: Evidence, second: Evidence) -> None:
        self._terms = first, second
        self.lowest_first, self.above = first.lowest_first, min(first.above, second.above)

    def floor(self) -> float:
        return sum(term.floor() for term in self._terms)

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        # The best of a sum need not be among the best of either term, so ask for everything.
        first, second = (term.candidates(allowed, len(allowed)) for term in self._terms)
        return merge(*first, *second, scratch(len(allowed)))

    def opposed(self, allowed: Mask) -> Indexes:
        return np.concatenate([term.opposed(allowed) for term in self._terms])

    def parts(self, item: int) -> list[Part]:
        by_relation: dict[Relation, Part] = {}
        for part in (part for term in self._terms for part in term.parts(item)):
            # The sources of both are my items.
            key = "likeness" if part.relation == "taste" else part.relation
            known = by_relation.get(key)
            by_relation[key] = _joined(known, part) if known else part
        return list(by_relation.values())


def _joined(first: Part, second: Part) -> Part:
    """A source that is in both parts is one reason, with its weight in the first."""
    sources, weights, values, shares = map(np.concatenate, zip(first[1:], second[1:], strict=True))
    sources, places, groups = np.unique(sources, return_index=True, return_inverse=True)
    values = np.bincount(groups, values) if first.relation == "likeness" else values[places]
    return Part(first.relation, sources, weights[places], values, np.bincount(groups, shares))


class _Scaled(Evidence):
    def __init__(self, term: Evidence, factor: float | Floats) -> None:
        self._term, self._factor = term, np.asarray(factor, np.float64)
        self.lowest_first, self.above = term.lowest_first, term.above

    def floor(self) -> float:
        return self._term.floor() * max(float(self._factor.min()), 0.0) if self._factor.size else 0

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        items, scores = self._term.candidates(allowed, len(allowed))
        return items, scores * self._factor_of(items)

    def by_item(self, count: int) -> Floats:
        return self._term.by_item(count) * self._factor

    def opposed(self, allowed: Mask) -> Indexes:
        return self._term.opposed(allowed)

    def neighbors_of(self, items: Indexes) -> tuple[Indexes, Mask] | None:
        return self._term.neighbors_of(items)

    def parts(self, item: int) -> list[Part]:
        factor, parts = self._factor_of(item), self._term.parts(item)
        return [part._replace(contributions=part.contributions * factor) for part in parts]

    def _factor_of(self, items: Indexes | int) -> Floats:
        return np.asarray(self._factor[items]) if self._factor.ndim else self._factor


@kernel
def _edge_values(
    sources: Indexes,
    start: Indexes,
    stop: Indexes,
    column: Indexes,
    value: Array,
    levels: Floats | None,
    item: int,
) -> Floats:
    found = np.full(len(sources), np.nan)
    for place, source in enumerate(sources):
        if source < len(start):
            for entry in range(start[source], stop[source]):
                if column[entry] == item:
                    found[place] = value[entry] if levels is None else levels[value[entry]]
                    break
    return found
