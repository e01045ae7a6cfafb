"""Neighbours on a graph without ratings: the users who chose the same items."""

from dataclasses import dataclass

import numpy as np

from reelgraph.methods.classic.neighbors import NeighborFinder, Neighborhood, min_shared_option
from reelgraph.methods.kernels.scores import best, spread_out
from reelgraph.runtime.compiler import Array
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History


@dataclass(frozen=True)
class Shared(NeighborFinder):
    """score(u) = the items that we both chose / √(my items × their items).

    A rated item counts as chosen. One that was disliked or cancelled by events does not.
    """

    min_shared: int = min_shared_option(1)

    name = "shared"

    def neighborhood(self, snapshot: Snapshot, history: History, opposite: bool) -> Neighborhood:
        matrix, mine = snapshot.ratings.matrix, history.items[~_is_unwanted(history)]
        count, ones = len(matrix.user_means), np.ones(len(matrix.levels))
        shared = spread_out(mine, np.ones(len(mine)), *matrix.by_item, ones, np.zeros(count))
        users, items = _unwanted_entries(snapshot)
        shared -= np.bincount(users[np.isin(items, mine)], minlength=count)
        sizes = matrix.by_user.lengths() - np.bincount(users, minlength=count)
        others = np.flatnonzero((shared >= self.min_shared) & (not opposite)).astype(np.uint32)
        others = others[others != history.user] if history.user >= 0 else others
        scores = shared[others] / np.sqrt(len(mine) * sizes[others])
        found = best(others, scores, snapshot.users.ranks, self.neighbors, 1.0, 0.0)
        return Neighborhood(*found, shared.astype(np.uint32))

    def why_no_neighbors(self, snapshot: Snapshot, history: History, opposite: bool) -> str:
        if opposite:
            return "Opposite taste shows in ratings. Rate some items, and use `pearson`."
        if self.min_shared > 1:
            return f"Nobody chose {self.min_shared} of your items. Lower `min_shared`."
        return "Nobody else chose any of your items."


def _is_unwanted(history: History) -> Array:
    return np.asarray(np.isnan(history.ratings) & (history.strengths <= 0))


def _unwanted_entries(snapshot: Snapshot) -> tuple[Array, Array]:
    """The users and items of the entries that were disliked or cancelled."""
    ratings, memo = snapshot.ratings, snapshot.projection.memo
    if "unwanted" not in memo:
        by_user, levels = ratings.projected.by_user, ratings.projected.levels
        entries = np.flatnonzero(ratings.log.strengths <= 0)
        entries = entries[np.isnan(levels[by_user.value[entries]])]
        memo["unwanted"] = by_user.stop.searchsorted(entries, "right"), by_user.column[entries]
    users, items = memo["unwanted"]
    is_current = ~np.isin(users, [*ratings.histories])
    changed = {user: own.items[_is_unwanted(own)] for user, own in ratings.histories.items()}
    owners = np.repeat(np.fromiter(changed, np.int64), [len(own) for own in changed.values()])
    return np.append(users[is_current], owners), np.concatenate(
        [items[is_current], *changed.values()]
    )
