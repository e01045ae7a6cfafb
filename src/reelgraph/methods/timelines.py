"""Ratings laid out in each user's order of time, and the pairs that are counted along them.

Nothing here depends on the order of ids, except to settle exact ties.
"""

from itertools import pairwise

import numpy as np

from reelgraph.domain.records import MIN_TIMESTAMP
from reelgraph.domain.scales import liking_range
from reelgraph.methods.kernels.edges import Pairing, Timelines, pair_rows
from reelgraph.methods.table_builder import filled, in_threads
from reelgraph.runtime.compiler import Array, Indexes, Mask
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import likings
from reelgraph.snapshot.rows import Rows


def likings_of(snapshot: Snapshot, entries: Array) -> Array:
    """The likings of these entries of the rows by user."""
    matrix, strengths = snapshot.ratings.matrix, snapshot.ratings.log.strengths
    ratings = matrix.levels[matrix.by_user.value[entries]]
    strengths = strengths[entries] if len(strengths) else ratings
    return likings(ratings, strengths, *liking_range(snapshot.scale))


def learning_weights(snapshot: Snapshot, entries: Array) -> Array:
    """How much these entries count in a table. A dislike still shows some interest."""
    return np.clip(0.2 + 0.8 * likings_of(snapshot, entries), 0.05, 1)


# Sorting is quickest in pieces that fit the processor's cache.
_PIECE = 32_768
_TIME_BITS = 39
# Ties count up to this. A pairing looks no further anyway.
MAX_TIE = 4_095


def active_users(snapshot: Snapshot) -> Indexes:
    """By time of last rating, then by number of ratings: every k-th of them is a fair sample."""
    by_user = snapshot.ratings.matrix.by_user
    users = np.flatnonzero(by_user.lengths()).astype(np.uint32)
    newest = np.maximum.reduceat(snapshot.ratings.times, by_user.start[users])
    return users[np.lexsort((by_user.lengths()[users], newest))]


def timelines(
    snapshot: Snapshot, users: Indexes, timed: bool, only: Mask | None = None
) -> Timelines:
    """The ratings of these users, who are numbered anew in the order given.

    Unless `timed`, all of a user's ratings tie. With `only`, other items are left out and the
    rest are numbered anew too.
    """
    from scipy import sparse

    item_count = len(snapshot.catalogue.ids)
    bounds = np.append(0, snapshot.ratings.matrix.by_user.lengths()[users].cumsum(dtype=np.int64))
    item, weight, place, tied = _in_order_of_time(snapshot, users, bounds, timed)
    if only is not None:
        kept = np.flatnonzero(only[item])
        bounds, item_count = kept.searchsorted(bounds), int(only.sum())
        item = (only.cumsum() - 1).astype(np.uint32)[item[kept]]
        weight, place, tied = weight[kept], place[kept], tied[kept]
    entries, shape = np.arange(len(item), dtype=np.uint32), (len(users), item_count)
    by_item = sparse.csr_array(
        (entries, item.view(np.int32), bounds.astype(np.int32)), shape
    ).tocsc()
    return Timelines(
        bounds.astype(np.uint32),
        item,
        weight,
        place,
        tied,
        by_item.indptr.astype(np.uint32),
        by_item.indices.astype(np.int32, copy=False).view(np.uint32),
        by_item.data,
    )


def _in_order_of_time(
    snapshot: Snapshot, users: Indexes, bounds: Array, timed: bool
) -> tuple[Array, Array, Array, Array]:
    """Each entry's item, weight, place and tie. Ratings that tie go from rare items to common."""
    matrix = snapshot.ratings.matrix
    commonness = matrix.by_item.lengths().argsort(kind="stable").argsort()
    item, weight, place, tied = (
        np.empty(bounds[-1], kind) for kind in (np.uint32, np.float32, np.int32, np.uint16)
    )

    def lay_out(piece: tuple[int, int]) -> None:
        owner, entries = entries_of(matrix.by_user, users[slice(*piece)])
        moments = owner << _TIME_BITS
        if timed:
            moments |= np.maximum(snapshot.ratings.times[entries], MIN_TIMESTAMP) - MIN_TIMESTAMP
        order = moments.argsort()
        firsts = np.flatnonzero(np.diff(moments[order], prepend=-1))
        sizes = np.diff(firsts, append=len(order))
        first, size, entries = firsts.repeat(sizes), sizes.repeat(sizes), entries[order]
        ties = np.flatnonzero(size > 1)
        keys = first[ties] << 32 | commonness[matrix.by_user.column[entries[ties]]]
        entries[ties] = entries[ties[keys.argsort()]]
        span = slice(bounds[piece[0]], bounds[piece[1]])
        item[span], weight[span] = (
            matrix.by_user.column[entries],
            learning_weights(snapshot, entries),
        )
        place[span], tied[span] = 2 * first + size, np.minimum(size, MAX_TIE)

    cuts = np.flatnonzero(np.diff(bounds[:-1] // _PIECE)) + 1
    in_threads(lay_out, pairwise([0, *cuts.tolist(), len(users)]))
    return item, weight, place, tied


def is_timed(snapshot: Snapshot) -> bool:
    """Whether most ratings are by users whose ratings do not all tie."""
    by_user, times = snapshot.ratings.matrix.by_user, snapshot.ratings.times
    lengths = by_user.lengths()
    starts = by_user.start[lengths > 0]
    ordered = np.minimum.reduceat(times, starts) < np.maximum.reduceat(times, starts)
    return bool(2 * int(lengths[lengths > 0][ordered].sum()) > len(times))


def entries_of(rows: Rows, chosen: Array) -> tuple[Array, Array]:
    """For each entry of the chosen rows: its row's place in `chosen`, and its own index."""
    lengths = rows.stop[chosen].astype(np.int64) - rows.start[chosen]
    shifts = rows.stop[chosen] - lengths.cumsum()
    return np.arange(len(chosen)).repeat(lengths), np.arange(lengths.sum()) + shifts.repeat(lengths)


def pairing(
    lines: Timelines,
    *,
    by_user: Array | float = 1.0,
    by_target: Array | float = 1.0,
    by_distance: Array | None = None,
    by_tie: Array | None = None,
    source_power: float = 1.0,
    reach: int,
    steps: int = 2**62,
) -> Pairing:
    """A pairing under which one item's row takes about `steps` pairs at most."""

    def factors(values: Array | float | None, size: int) -> Array:
        given = 1.0 if values is None else values
        return np.full(size if np.isscalar(given) else np.shape(given), given, np.float32)

    lengths = np.diff(lines.bounds).astype(np.float64)
    by_distance = factors(by_distance, 1)
    usual_tie = lines.tied.sum(dtype=np.float64) / max(len(lines.tied), 1)
    spans = np.minimum(lengths, min(len(by_distance) / 2 + usual_tie, 2 * reach))
    usual_span = max(float((lengths * spans).sum()) / max(len(lines.tied), 1), 1.0)
    return Pairing(
        factors(by_user, len(lengths)),
        factors(by_target, len(lines.rater_bounds) - 1),
        by_distance,
        factors(by_tie, 1),
        float(source_power),
        reach,
        int(steps / usual_span) + 1,
    )


def pairs(lines: Timelines, rule: Pairing, items: range, width: int) -> Rows:
    """The `width` strongest edges from each of these items."""
    return filled(len(items), width, pair_rows, items.start, lines, rule)


def half_steps(window: int) -> Array:
    """The distances that a pairing's `by_distance` is indexed by."""
    return np.arange(-2 * window, 2 * window + 1) / 2
