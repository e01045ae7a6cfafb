"""The compiled loops of the neighbour methods."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reelgraph.methods.kernels.intrinsics import add_at
from reelgraph.runtime.compiler import Array, Floats, Indexes, Mask, core_count, kernel, signed
from reelgraph.snapshot.history import History
from reelgraph.snapshot.matrix import Matrix

# A sum of squares below this is rounding noise: that user rated every shared item at their mean.
NO_VARIANCE = 1e-12
# The sums of this many users fit in a core's own cache.
_USERS_PER_BLOCK = 16_384
# With fewer, waking another thread costs more than it saves.
_USERS_PER_CORE = 3 * _USERS_PER_BLOCK


class Comparison(NamedTuple):
    """By user: the correlation or distance, NaN if they do not qualify, and the items in common."""

    scores: Floats
    shared: Indexes


def compare_with_everyone(
    matrix: Matrix, history: History, min_shared: int, correlates: bool
) -> Comparison:
    user_count = len(matrix.user_means)
    scores, shared = np.empty(user_count), np.empty(user_count, np.uint32)
    given = (history.items, history.ratings, *matrix.by_item, matrix.levels)
    # None compiles to a loop without that look-up, which a flag would leave in.
    means = matrix.user_means if correlates else None
    mixed_levels = matrix.levels if user_count <= _USERS_PER_BLOCK else None

    def compare(first: int, last: int) -> None:
        _compare(*given, means, mixed_levels, min_shared, first, last, scores, shared)

    share_out(compare, user_count, _USERS_PER_CORE)
    if history.user >= 0:
        scores[history.user], shared[history.user] = np.nan, 0
    return Comparison(scores, shared)


@kernel
def _compare(
    items: Indexes,
    ratings: Floats,
    start: Indexes,
    stop: Indexes,
    rater: Indexes,
    code: Array,
    levels: Floats,
    user_means: Floats | None,
    mixed_levels: Floats | None,
    min_shared: int,
    first_user: int,
    last_user: int,
    scores: Floats,
    shared: Indexes,
) -> None:
    """Fill `scores` and `shared` for a range of users, block by block.

    With `user_means` the scores are correlations, and without them distances.
    """
    correlates, one_block = user_means is not None, mixed_levels is not None
    cursors, ends, mine, theirs = _runs(items, ratings, start, stop, code, levels, one_block)
    for run in range(len(cursors) if first_user else 0):
        cursors[run] = _first_at_least(rater, signed(cursors[run]), signed(ends[run]), first_user)
    my_total, my_count = 0.0, 0
    for rating in ratings:
        if rating == rating:
            my_total, my_count = my_total + rating, my_count + 1

    # Per user: the count, then Σab, Σa², Σb² or else Σ|difference|. None straddles a cache line.
    space = np.empty(4 * min(len(scores), _USERS_PER_BLOCK) + 4)
    sums = space[-signed(space.ctypes.data) % 32 // 8 :]
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    for block in range(first_user, last_user, _USERS_PER_BLOCK):
        first, last = np.uint64(block), np.uint64(min(block + _USERS_PER_BLOCK, last_user))
        space[:] = 0.0
        for run in range(len(cursors)):
            entry, end, rating, other = cursors[run], ends[run], mine[run], theirs[run]
            a = rating - my_total / my_count
            while entry < end and rater[entry] < last:
                user = rater[entry]
                if mixed_levels is not None:
                    other = mixed_levels[code[entry]]
                if user_means is None:
                    add_at(sums, (user - first) * four, (1.0, abs(rating - other)))
                else:
                    b = other - user_means[user]
                    add_at(sums, (user - first) * four, (1.0, a * b, a * a, b * b))
                entry += one
            cursors[run] = entry
        for user in range(first, last):
            at = (user - first) * four
            count, aa, bb = sums[at], sums[at + two], sums[at + three]
            varies = (aa > NO_VARIANCE) & (bb > NO_VARIANCE)
            score = sums[at + one] / (np.sqrt(aa * bb) if correlates else count)
            scores[user] = score if (count >= min_shared) & (varies | (not correlates)) else np.nan
            shared[user] = count


@kernel
def _runs(
    items: Indexes,
    ratings: Floats,
    start: Indexes,
    stop: Indexes,
    code: Array,
    levels: Floats,
    one_block: bool,
) -> tuple[Array, Array, Floats, Floats]:
    """The raters of my items, in stretches that can each be read block by block of users.

    Returns where each starts and ends, my rating of its item, and its first rater's, which with
    several blocks is that of all its raters. Plain interactions are left out.
    """
    rated_levels = len(levels) - (len(levels) > 0 and np.isnan(levels[-1]))
    at_most = 0
    for item in items:
        at_most += 1 if one_block else min(signed(stop[item] - start[item]), rated_levels)
    cursors, ends = np.empty(at_most, np.uint64), np.empty(at_most, np.uint64)
    mine, theirs, count = np.empty(at_most), np.empty(at_most), 0
    for place, item in enumerate(items):
        entry, end = signed(start[item]), signed(stop[item])
        if rated_levels < len(levels):
            end = _first_at_least(code, entry, end, rated_levels)
        while entry < end and ratings[place] == ratings[place]:
            after = end if one_block else _first_at_least(code, entry, end, code[entry] + 1)
            cursors[count], ends[count], mine[count] = entry, after, ratings[place]
            theirs[count] = levels[code[entry]]
            entry, count = after, count + 1
    return cursors[:count], ends[:count], mine[:count], theirs[:count]


@kernel
def who_rated(
    items: Indexes,
    users: Indexes,
    start: Indexes,
    stop: Indexes,
    item: Indexes,
    code: Array,
    levels: Floats,
) -> Mask:
    rated = np.zeros((len(items), len(users)), np.bool_)
    for column, user in enumerate(users):
        end = signed(stop[user])
        for row, wanted in enumerate(items):
            at = _first_at_least(item, signed(start[user]), end, signed(wanted))
            rated[row, column] = at < end and item[at] == wanted and not np.isnan(levels[code[at]])
    return rated


@kernel
def _first_at_least(ordered: Array, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


def share_out(work: Callable[[int, int], None], size: int, least: int) -> None:
    """Call `work(first, last)` on parts of `range(size)`, of about `least` or more.

    The caller takes back any part that no helper has started, so it never waits in a queue.
    """
    parts = min(size // least, core_count()) if size >= 2 * least else 1
    if parts == 1:
        return work(0, size)
    # Helpers start later, so each gets a tenth less than an equal part.
    theirs = size * 9 // (10 * parts)
    mine, *others = pairwise([0, *range(size - theirs * (parts - 1), size + 1, theirs)])
    pool = _helpers(os.getpid())
    lent = [pool.submit(work, *part) for part in others]
    work(*mine)
    for part, future in zip(others, lent, strict=True):
        work(*part) if future.cancel() else future.result()
    return None


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """By process id, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(core_count() - 1, "reelgraph-helper")
