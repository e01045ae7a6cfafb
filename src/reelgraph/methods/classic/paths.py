"""Counting the paths me → item ← other user → item along high ratings, without walking them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from reelgraph.domain.records import LIKED_ABOVE_STARS
from reelgraph.methods.base import Method
from reelgraph.methods.evidence import Candidates, Evidence, Part
from reelgraph.methods.kernels.scores import PRECISION
from reelgraph.methods.options import option
from reelgraph.runtime.compiler import Array, Floats, Indexes, Mask, kernel, signed
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History


@dataclass(frozen=True)
class Paths(Method):
    """score(i) = the number of paths me → j ← u → i whose three ratings are above a threshold."""

    threshold: float | str | None = option(
        None,
        "A rating must be above this to count: a number, or 'mean' for your own mean rating."
        " By default 3 on a five-star scale, and its counterpart on any other",
        words=("mean",),
    )

    name = "paths"
    summary = "What people who liked your favourites also liked, by counting paths"
    grid: ClassVar = {"threshold": (None, "mean")}

    def cutoff(self, snapshot: Snapshot, history: History) -> float:
        if self.threshold is None:
            return snapshot.scale.from_stars(LIKED_ABOVE_STARS)
        # The margin keeps a rating that equals the mean from passing it by rounding noise.
        return history.mean() + 1 / PRECISION if self.threshold == "mean" else float(self.threshold)

    def evidence(self, snapshot: Snapshot, history: History) -> Evidence:
        return _PathCounts(snapshot, history, self.cutoff(snapshot, history))

    def why_empty(self, snapshot: Snapshot, history: History) -> str:
        cutoff = self.cutoff(snapshot, history)
        if np.isnan(history.ratings).all():
            return "paths follows ratings, and you have none. Use the default method."
        if not (history.ratings > cutoff).any():
            return f"You have rated nothing above {cutoff:.3g}. Lower `threshold`."
        return (
            f"Nobody who rated your favourites above {cutoff:.3g} did so for anything new to you."
            " Lower `threshold`, or rate more."
        )


class _PathCounts(Evidence):
    above = 0.0

    def __init__(self, snapshot: Snapshot, history: History, cutoff: float) -> None:
        self._ratings, self._me = snapshot.ratings, history.user
        self._matrix, self._cutoff = snapshot.ratings.matrix, cutoff
        self._liked = history.items[history.ratings > cutoff]

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        return _count_paths(
            self._liked,
            self._me,
            *self._matrix.by_item,
            self._matrix.levels,
            self._cutoff,
            len(self._matrix.user_means),
            self._ratings.popular_first,
            allowed,
            wanted,
        )

    def parts(self, item: int) -> list[Part]:
        liked, matrix = self._liked[self._liked != item], self._matrix
        counts = _paths_through(
            liked,
            self._me,
            *matrix.by_item,
            matrix.levels,
            self._cutoff,
            len(matrix.user_means),
            item,
        )
        sources, counts = liked[counts > 0], counts[counts > 0]
        return [Part("paths", sources, np.ones(len(counts)), counts, counts)]


@kernel
def _count_paths(
    liked: Indexes,
    me: int,
    start: Indexes,
    stop: Indexes,
    rater: Indexes,
    code: Array,
    levels: Floats,
    cutoff: float,
    user_count: int,
    popular_first: Indexes,
    allowed: Mask,
    wanted: int,
) -> Candidates:
    """Count per user how many of my favourites they like, then sum those counts per item.

    An item with k fans scores at most the sum of the k largest counts, so most items are never
    summed. The order of visits only decides how soon that bound starts to bite.
    """
    overlap = np.zeros(user_count, np.uint32)
    is_liked = np.zeros(len(allowed), np.bool_)
    for item in liked:
        is_liked[item] = True
        for entry in range(
            start[item], _end_of_fans(start[item], stop[item], code, levels, cutoff)
        ):
            overlap[rater[entry]] += np.uint32(1)
    if me >= 0:
        overlap[me] = 0
    users_with = np.zeros(len(liked) + 1, np.int64)
    for count in overlap:
        users_with[count] += 1

    items, scores, found = np.empty(len(allowed), np.uint32), np.empty(len(allowed)), 0
    # The best scores so far, as a heap with the lowest on top. Under one path is no result.
    leaders = np.ones(max(1, min(wanted, len(allowed))), np.int64)
    fans_needed = _fans_needed(users_with, leaders[0])
    for visit in range(len(allowed)):
        item = popular_first[visit] if visit < len(popular_first) else np.uint32(visit)
        first = start[item]
        if stop[item] - first < fans_needed or not allowed[item]:
            continue
        if not levels[code[first + fans_needed - 1]] > cutoff:
            continue
        end = _end_of_fans(first, stop[item], code, levels, cutoff)
        total = 0
        if is_liked[item]:
            # A path may not come back along the edge that it came by.
            for entry in range(first, end):
                total += max(signed(overlap[rater[entry]]) - 1, 0)
        else:
            for entry in range(first, end):
                total += signed(overlap[rater[entry]])
        if total >= leaders[0]:
            items[found], scores[found], found = item, total, found + 1
        if total > leaders[0]:
            _replace_lowest(leaders, total)
            fans_needed = _fans_needed(users_with, leaders[0])
    return items[:found], scores[:found]


@kernel
def _end_of_fans(first: int, end: int, code: Array, levels: Floats, cutoff: float) -> np.uint32:
    low, high = signed(first), signed(end)
    while low < high:
        middle = (low + high) >> 1
        if levels[code[middle]] > cutoff:
            low = middle + 1
        else:
            high = middle
    return np.uint32(low)


@kernel
def _fans_needed(users_with: Array, score: int) -> int:
    """The fewest fans whose overlaps could add up to a score."""
    fans = 0
    for overlap in range(len(users_with) - 1, 0, -1):
        if users_with[overlap] * overlap >= score:
            return fans + (score + overlap - 1) // overlap
        fans += users_with[overlap]
        score -= users_with[overlap] * overlap
    return 1 << 32


@kernel
def _replace_lowest(heap: Array, value: int) -> None:
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= value:
            break
        heap[place], place = heap[child], child
    heap[place] = value


@kernel
def _paths_through(
    liked: Indexes,
    me: int,
    start: Indexes,
    stop: Indexes,
    rater: Indexes,
    code: Array,
    levels: Floats,
    cutoff: float,
    user_count: int,
    target: int,
) -> Floats:
    """For each of my favourites, how many of its fans are also fans of the target."""
    is_fan = np.zeros(user_count, np.uint8)
    for entry in range(
        start[target], _end_of_fans(start[target], stop[target], code, levels, cutoff)
    ):
        is_fan[rater[entry]] = rater[entry] != me
    counts = np.empty(len(liked))
    for place, item in enumerate(liked):
        total = 0
        for entry in range(
            start[item], _end_of_fans(start[item], stop[item], code, levels, cutoff)
        ):
            total += is_fan[rater[entry]]
        counts[place] = total
    return counts
