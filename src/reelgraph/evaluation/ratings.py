"""How near predicted ratings come to held-out ones, and how true warnings are."""

from collections import defaultdict

import numpy as np

from reelgraph.evaluation.report import GAP, RMSE, WARNED, WITHIN, Score, ratio_interval
from reelgraph.evaluation.splits import Split
from reelgraph.methods.prediction import Predicted, has_ratings, model_of
from reelgraph.methods.registry import WARNING_METHODS
from reelgraph.ranking.rank import rank
from reelgraph.ranking.request import Request
from reelgraph.runtime.compiler import Array, Floats
from reelgraph.snapshot import Snapshot

MAX_USERS = 10_000
# The baseline: each user's mean training rating.
OWN_MEAN = "own_mean"


class RatingTest:
    """Is given splits one at a time. For each figure it keeps a sum and a count by user."""

    def __init__(self, n: int, sample: int | None, seed: int) -> None:
        self._request, self._most, self._seed = Request(n), sample or MAX_USERS, seed
        self._tallies: dict[tuple[str, str], list[tuple[int, float, int]]] = defaultdict(list)

    def add(self, snapshot: Snapshot, split: Split) -> None:
        """A user is tested who has ratings on both sides of the split."""
        if not has_ratings(snapshot):
            return
        held = split.test.drop_nulls("rating").sort("user")
        users, items = (held[name].to_physical().to_numpy() for name in ("user", "item"))
        items, ratings = items.astype(np.uint32), held["rating"].to_numpy()
        tested, starts, counts = np.unique(users, return_index=True, return_counts=True)
        usable = np.flatnonzero(~np.isnan(snapshot.ratings.matrix.user_means[tested]))
        for place in np.random.default_rng(self._seed).permutation(usable)[: self._most]:
            user, rows = tested.item(place), slice(starts[place], starts[place] + counts[place])
            history, given = snapshot.ratings.of(user), ratings[rows]
            predicted, low, high = model_of(snapshot).predict(history, items[rows], snapshot.scale)
            gaps = given - history.mean()
            self._tally(user, Predicted.name, RMSE, (given - predicted) ** 2)
            self._tally(user, OWN_MEAN, RMSE, gaps**2)
            self._tally(user, Predicted.name, WITHIN, (low <= given) & (given <= high))
            for name, method in WARNING_METHODS.items():
                evidence = method().evidence(snapshot, history)
                warned = rank(snapshot, history, evidence, self._request).items
                self._tally(user, name, GAP, gaps[np.isin(items[rows], warned)])

    def scores(self) -> list[Score]:
        """A method that warned against no held-out rating has a count of 0, and no gap."""
        scores = []
        for (method, metric), tallies in self._tallies.items():
            users, sums, counts = np.array(tallies).T
            owners = np.unique(users, return_inverse=True)[1]
            if total := float(counts.sum()):
                by_user: list[Array] = [np.bincount(owners, each) for each in (sums, counts)]
                found: Floats = np.array(ratio_interval(by_user[0], by_user[1], self._seed))
                scores.append(
                    Score(method, metric, *(found**0.5 if metric == RMSE else found).tolist())
                )
            if metric == GAP:
                scores.append(Score(method, WARNED, total, total, total))
        return scores

    def _tally(self, user: int, method: str, metric: str, values: Floats) -> None:
        self._tallies[method, metric].append((user, float(values.sum()), len(values)))
