"""Two well-known tables that count who rated both items, whenever they did."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from reelgraph.methods.options import option
from reelgraph.methods.table_builder import Learner, scaled
from reelgraph.methods.tables import TableMethod
from reelgraph.methods.timelines import active_users, pairing, pairs, timelines
from reelgraph.methods.walk import popularity_option
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.rows import Rows

# Exact for users with up to this many ratings. Beyond it, an item is paired with those of the
# user's items that are closest to it in popularity.
REACH = 3_000
STEPS_PER_ITEM = 2_000_000


@dataclass(frozen=True)
class ItemKnn(TableMethod):
    """edge(i, j) = Σ w(u,i) w(u,j) / √((Σ w(u,i)² + shrinkage) (Σ w(u,j)² + shrinkage))."""

    shrinkage: float = option(
        10.0, "Distrust items with fewer raters than about this", minimum=0, maximum=1_000_000
    )

    name = "item-knn"
    summary = "Items that the same people liked as yours, by cosine"
    grid: ClassVar = {
        "shrinkage": (0.0, 10.0, 100.0),
        "top": (30, 100, 300),
        "half_life": (0.0, 4.0, 12.0),
    }

    def learner(self, snapshot: Snapshot) -> Learner:
        lines = timelines(snapshot, active_users(snapshot), timed=False)
        squares = np.bincount(lines.item, lines.weight**2, len(snapshot.catalogue.ids))
        factors = np.maximum(squares + self.shrinkage, 1e-9) ** -0.5
        rule = pairing(lines, by_target=factors, reach=REACH, steps=STEPS_PER_ITEM)
        return lambda items, width: scaled(pairs(lines, rule, items, width), factors[items])


@dataclass(frozen=True)
class RP3Beta(TableMethod):
    """edge(i, j) = Σ w(u,i) w(u,j) / (raters(i) × ratings(u))^alpha / raters(j)^popularity.

    After Paudel et al. 2017, where `popularity` is beta.
    """

    alpha: float = option(0.7, "The power of each step's probability", minimum=0, maximum=2)
    popularity: float = popularity_option(0.3)

    name = "rp3beta"
    summary = "Where a three-step random walk from you ends, with popular items discounted"
    grid: ClassVar = {
        "alpha": (0.4, 0.7, 1.0),
        "popularity": (0.1, 0.3, 0.5),
        "half_life": (0.0, 4.0, 12.0),
    }

    def learner(self, snapshot: Snapshot) -> Learner:
        lines = timelines(snapshot, active_users(snapshot), timed=False)
        raters = np.maximum(np.diff(lines.rater_bounds), 1.0)
        rule = pairing(
            lines,
            by_user=np.diff(lines.bounds) ** -self.alpha,
            by_target=raters**-self.popularity,
            reach=REACH,
            steps=STEPS_PER_ITEM,
        )

        def learn(items: range, width: int) -> Rows:
            return scaled(pairs(lines, rule, items, width), raters[items] ** -self.alpha)

        return learn
