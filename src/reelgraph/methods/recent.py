"""The edges that new ratings make, until the next refresh puts them into the item tables."""

import numpy as np

from reelgraph.domain.scales import liking_range
from reelgraph.methods.kernels.edges import new_pairs
from reelgraph.methods.walk import WINDOW
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import likings
from reelgraph.snapshot.rows import NO_ROWS, Rows

# Keeps the edge that one person makes under the default method's `WEAK_EDGE`.
SHRINKAGE = 20
# Smaller edges change no list, and would slow every request.
LEAST_EDGE = 0.003


def recent_pairs(snapshot: Snapshot) -> Rows:
    """edge(i, j) = Σ √(liking(i) × liking(j)) / √((raters(i) + s) × (raters(j) + s)).

    The sum is over the users who liked both items at about the same time, and one of them since
    the projection. s is `SHRINKAGE`. That gives edges of about the size of the default table's.
    """
    ratings, liking = snapshot.ratings, liking_range(snapshot.scale)
    # A user's pairs are worked out again only when their history is another object.
    known, pairs = snapshot.projection.memo.setdefault(("pairs", liking), {}), []
    for user, history in ratings.histories.items():
        entry = known.get(user)
        if entry is None or entry[0] is not history:
            before = ratings.as_projected(user).items
            liked = likings(history.ratings, history.strengths, *liking)
            found = new_pairs(history.items, liked, history.times, before, WINDOW)
            entry = known[user] = history, found
        pairs.append(entry[1])
    if not pairs:
        return NO_ROWS
    keys, strengths = map(np.concatenate, zip(*pairs, strict=True))
    keys, groups = np.unique(keys, return_inverse=True)
    sources, targets = keys >> 32, keys & 0xFFFFFFFF
    crowds = (ratings.raters[sources] + SHRINKAGE) * (ratings.raters[targets] + SHRINKAGE)
    edges = (np.bincount(groups, strengths) / np.sqrt(crowds)).astype(np.float32)
    kept = edges >= LEAST_EDGE
    return Rows.packed(np.bincount(sources[kept]), targets[kept], edges[kept])
