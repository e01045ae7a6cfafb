"""Reordering the best items so that a list is more mixed."""

import numpy as np

from reelgraph.runtime.compiler import Array, Indexes, kernel
from reelgraph.snapshot import Snapshot

# Variety reorders this many of the best items, whatever the page, so that pages never overlap.
VARIETY_POOL = 100
# Where items have no links, they are alike by the people who have both, of about this many each.
_SAMPLED_USERS = 300


def varied(snapshot: Snapshot, items: Indexes, variety: float) -> Array:
    """An order that trades each item's rank against its likeness to the items before it.

    It goes by rank, since a few items may hold nearly all of the score, as on a first screen.
    """
    order, pool = np.arange(len(items)), items[:VARIETY_POOL]
    if len(pool) > 2:
        order[: len(pool)] = _greedy(_likeness(snapshot, pool), variety)
    return order


def _likeness(snapshot: Snapshot, items: Indexes) -> Array:
    """The cosine of their links, with those of broad relations weighing as much as the rest."""
    links, likeness = snapshot.catalogue.links, np.zeros((len(items), len(items)))
    start, stop, features, _ = links.by_item
    if (stop[items] > start[items]).any():
        for is_counted in (links.is_broad, ~links.is_broad):
            _add_cosines(items, start, stop, features, is_counted, likeness)
        return likeness
    by_item = snapshot.ratings.matrix.by_item
    step = 1 + int(np.mean(by_item.stop[items] - by_item.start[items])) // _SAMPLED_USERS
    is_counted = np.zeros(snapshot.ratings.shape[0], np.bool_)
    is_counted[::step] = True
    _add_cosines(items, *by_item[:3], is_counted, likeness)
    return likeness


@kernel
def _add_cosines(
    items: Indexes, start: Indexes, stop: Indexes, column: Indexes, is_counted: Array, totals: Array
) -> None:
    """Add the cosine of each two items' rows, over the columns that count."""
    size, sizes = 0, np.zeros(len(items))
    for place, item in enumerate(items):
        for key in column[start[item] : stop[item]]:
            sizes[place] += is_counted[key]
            size += is_counted[key]
    # Each column's entries form a chain, from the newest back. Entry 0 ends every chain.
    newest, earlier = np.zeros(len(is_counted), np.uint32), np.zeros(size + 1, np.uint32)
    owners, scales, entry = np.zeros(size + 1, np.uint32), sizes**-0.5, 0
    for place, item in enumerate(items):
        for key in column[start[item] : stop[item]]:
            if is_counted[key]:
                entry, other = entry + 1, newest[key]
                earlier[entry], owners[entry], newest[key] = other, place, entry
                while other:
                    share = scales[place] * scales[owners[other]]
                    totals[place, owners[other]] += share
                    totals[owners[other], place] += share
                    other = earlier[other]


@kernel
def _greedy(likeness: Array, variety: float) -> Array:
    """Take next the item of the best rank, less its likeness to the nearest of those taken.

    Likeness is a share of the largest there is, so that it tells however faint it is.
    """
    size, largest = len(likeness), 1e-9
    for value in likeness.ravel():
        largest = max(largest, value)
    order, nearest, is_taken = np.empty(size, np.int64), np.zeros(size), np.zeros(size, np.bool_)
    for step in range(size):
        chosen, highest = 0, -np.inf
        for place in range(size):
            merit = -(1 - variety) * place / size - variety * nearest[place] / largest
            if not is_taken[place] and merit > highest + 1e-9:
                chosen, highest = place, merit
        order[step], is_taken[chosen] = chosen, True
        for place in range(size):
            nearest[place] = max(nearest[place], likeness[chosen, place])
    return order
