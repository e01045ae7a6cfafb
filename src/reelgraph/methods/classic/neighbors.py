"""The methods that find users like me, or unlike me, and look at what they rated."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from reelgraph.methods.base import Configurable, Method
from reelgraph.methods.evidence import Candidates, Evidence, Part, Relation, Spread
from reelgraph.methods.kernels.correlations import Comparison, compare_with_everyone, who_rated
from reelgraph.methods.kernels.scores import add_up, best, scratch
from reelgraph.methods.options import option
from reelgraph.runtime.compiler import Floats, Indexes, Mask
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History
from reelgraph.snapshot.matrix import Matrix

MAX_NEIGHBORS = 10_000


def min_shared_option(default: int) -> int:
    text = "The fewest items another user must have rated in common with you"
    return option(default, text, minimum=1, maximum=1_000_000)


class Neighborhood(NamedTuple):
    """Users, best first, with their scores. `shared` counts shared items for every user."""

    users: Indexes
    scores: Floats
    shared: Indexes


@dataclass(frozen=True)
class NeighborFinder(Configurable):
    neighbors: int = option(10, "How many other users to consult", minimum=1, maximum=MAX_NEIGHBORS)
    min_shared: int = min_shared_option(11)

    @abstractmethod
    def neighborhood(self, snapshot: Snapshot, history: History, opposite: bool) -> Neighborhood:
        """The users most like me, or with `opposite`, those least like me."""

    @abstractmethod
    def why_no_neighbors(self, snapshot: Snapshot, history: History, opposite: bool) -> str: ...


@dataclass(frozen=True)
class NeighborMethod(NeighborFinder, Method):
    correlates: ClassVar[bool]
    opposite: ClassVar[bool] = False
    grid: ClassVar = {"neighbors": (10, 30, 100), "min_shared": (3, 11)}

    def neighborhood(self, snapshot: Snapshot, history: History, opposite: bool) -> Neighborhood:
        scores, shared = self._compare(snapshot.ratings.matrix, history)
        sign = 1.0 if self.correlates != opposite else -1.0
        above = 0.0 if self.correlates else -math.inf
        users, scores = best(
            _everyone(len(scores)), scores, snapshot.users.ranks, self.neighbors, sign, above
        )
        return Neighborhood(users, scores, shared)

    def why_empty(self, snapshot: Snapshot, history: History) -> str:
        if not self.neighborhood(snapshot, history, self.opposite).users.size:
            return self.why_no_neighbors(snapshot, history, self.opposite)
        return (
            "You have rated everything that these users rated."
            " Raise `neighbors`, or use `include_rated`."
        )

    def why_no_neighbors(self, snapshot: Snapshot, history: History, opposite: bool) -> str:
        if np.isnan(history.ratings).all():
            return f"{self.name} compares ratings, and you have only plain interactions."
        most = self._compare(snapshot.ratings.matrix, history).shared.max(initial=0)
        if most < self.min_shared:
            hint = f"Lower `min_shared` to {most}, or rate more." if most else "Rate more items."
            return f"Nobody shares {self.min_shared} rated items with you. {hint}"
        if np.nanmin(history.ratings) == np.nanmax(history.ratings):
            return "All your ratings are equal, so none can correlate. Rate something differently."
        sign = "negatively" if opposite else "positively"
        return (
            f"Nobody who shares {self.min_shared} rated items with you correlates {sign} with you."
            " Lower `min_shared`, or rate more."
        )

    def _compare(self, matrix: Matrix, history: History) -> Comparison:
        return compare_with_everyone(matrix, history, self.min_shared, self.correlates)


@dataclass(frozen=True)
class Pearson(NeighborMethod):
    """score(i) = Σ correlation(me, u) × r(u, i), over the most correlated users who rated i.

    correlation = Σab / √(Σa² Σb²) over shared items, where a and b are our ratings less our
    means over all our ratings. Only positive correlations count.
    """

    name = "pearson"
    summary = "What the users whose ratings correlate most with yours rated highly"
    correlates = True

    def evidence(self, snapshot: Snapshot, history: History) -> Evidence:
        found = self.neighborhood(snapshot, history, self.opposite)
        return _Neighbors("correlation", found, snapshot.ratings.matrix, self.opposite)


@dataclass(frozen=True)
class Opposite(Pearson):
    """The same sum over the most negatively correlated users, most negative first."""

    name = "opposite"
    summary = "What the users whose ratings oppose yours rated highly"
    opposite = warns = True


@dataclass(frozen=True)
class Closest(NeighborMethod):
    """score(i) = the mean rating of i among the closest users who rated it.

    distance = the mean of |r(me, j) − r(u, j)| over shared items j.
    """

    min_shared: int = min_shared_option(3)

    name = "closest"
    summary = "The mean rating among the users whose ratings are closest to yours"
    correlates = False

    def evidence(self, snapshot: Snapshot, history: History) -> Evidence:
        found = self.neighborhood(snapshot, history, self.opposite)
        return _MeanRatings("distance", found, snapshot.ratings.matrix, self.opposite)


@lru_cache(maxsize=2)
def _everyone(user_count: int) -> Indexes:
    return np.arange(user_count, dtype=np.uint32)


class _Neighbors(Evidence):
    def __init__(
        self, relation: Relation, found: Neighborhood, matrix: Matrix, lowest_first: bool
    ) -> None:
        super().__init__(Spread(relation, found.users, found.scores, matrix.by_user, matrix.levels))
        self.lowest_first = lowest_first
        self._users, self._matrix = found.users, matrix

    def neighbors_of(self, items: Indexes) -> tuple[Indexes, Mask]:
        return self._users, who_rated(
            items, self._users, *self._matrix.by_user, self._matrix.levels
        )


class _MeanRatings(_Neighbors):
    """Distances choose the neighbours; after that, each has an equal say."""

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        _, users, _, by_user, levels = self.spread
        equal, totals = np.ones(len(users)), scratch(len(allowed))
        items, sums = add_up(users, equal, *by_user, levels, allowed, totals)
        # Counting is the same sum with each rating taken as 1, so items come in the same order.
        _, counts = add_up(users, equal, *by_user, self._matrix.levels * 0 + 1, allowed, totals)
        return items, sums / counts

    def parts(self, item: int) -> list[Part]:
        (part,) = super().parts(item)
        return [part._replace(contributions=part.values / max(len(part.values), 1))]
