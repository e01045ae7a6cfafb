"""What a person can check about two items: how many people have both, and in which order."""

import numpy as np

from reelgraph.runtime.compiler import Array, Indexes, kernel
from reelgraph.snapshot import Snapshot

# The order is looked up only for a pair that at most this many people have.
MAX_ORDERED = 2_000


def count_pairs(snapshot: Snapshot, item: int, sources: Array, ordered: int) -> Array:
    """For each source: the people who have both it and the item, and who came to the item later.

    The second is 0 but for the first `ordered` sources, and counts only what was projected.
    """
    ratings = snapshot.ratings
    by_item, by_user = ratings.matrix.by_item[:3], ratings.projected.by_user[:3]
    sources, users = sources.astype(np.uint32), ratings.shape[0]
    return _count(item, sources, ordered, users, *by_item, *by_user, ratings.times)


@kernel
def _count(
    item: int,
    sources: Indexes,
    ordered: int,
    user_count: int,
    start: Indexes,
    stop: Indexes,
    raters: Indexes,
    user_start: Indexes,
    user_stop: Indexes,
    items: Indexes,
    times: Array,
) -> Array:
    counts, has_item = np.zeros((len(sources), 2), np.int64), np.zeros(user_count, np.uint8)
    for user in raters[start[item] : stop[item]]:
        has_item[user] = 1
    for place, source in enumerate(sources):
        both, theirs = 0, raters[start[source] : stop[source]]
        for user in theirs:
            both += has_item[user]
        counts[place, 0] = both
        if place < ordered and both <= MAX_ORDERED:
            for user in theirs:
                if has_item[user] and user < len(user_start):
                    own = slice(user_start[user], user_stop[user])
                    first, second = _place(items[own], source), _place(items[own], item)
                    if min(first, second) >= 0:
                        counts[place, 1] += times[own][second] > times[own][first]
    return counts


@kernel
def _place(items: Indexes, item: int) -> int:
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if items[middle] < item else (low, middle)
    return low if low < len(items) and items[low] == item else -1
