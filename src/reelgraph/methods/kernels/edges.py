"""The loops behind item tables: counting pairs, keeping the strongest, and choosing sources."""

from typing import NamedTuple

import numpy as np

from reelgraph.methods.kernels.intrinsics import prefetch
from reelgraph.runtime.compiler import Array, Floats, Indexes, kernel, signed
from reelgraph.snapshot.rows import Rows


class Timelines(NamedTuple):
    """Each user's ratings as entries `bounds[u]:bounds[u + 1]`, oldest first.

    Ratings that share a timestamp share a `place`, twice their mean rank, and `tied` counts them.
    Item `i` was rated by `rater[k]` in `rater_entry[k]`, for k from `rater_bounds[i]` to the next.
    """

    bounds: Indexes
    item: Indexes
    weight: Array
    place: Array
    tied: Array
    rater_bounds: Indexes
    rater: Indexes
    rater_entry: Indexes


class Pairing(NamedTuple):
    """What two ratings by one user add to the edge from the first's item to the second's.

    That is the product of the first's weight to the power `source_power`, the second's weight,
    `by_user`, `by_target`, and either `by_distance` (centred, by the difference of places) or, at
    equal places, `by_tie` (by their number). All must be above zero. No pair is more than `reach`
    entries apart, and an even sample stands in for an item's raters beyond `max_raters`.
    """

    by_user: Array
    by_target: Array
    by_distance: Array
    by_tie: Array
    source_power: float
    reach: int
    max_raters: int


@kernel
def pair_rows(
    first: int, lines: Timelines, pairing: Pairing, lengths: Indexes, columns: Array, values: Array
) -> None:
    """Fill each row of `columns` and `values` with the strongest edges of an item, from `first`."""
    totals = np.zeros(len(pairing.by_target), np.float32)
    reached = np.zeros(len(totals) + 1, np.uint32)
    found = np.zeros(len(totals) + 1, np.float32)
    closeness = pairing.by_distance.copy()
    centre = len(closeness) // 2
    item, place, weight = lines.item, lines.place, lines.weight
    for row in range(len(lengths)):
        source, count = first + row, 0
        start, stop = signed(lines.rater_bounds[source]), signed(lines.rater_bounds[source + 1])
        step = 1 + max(stop - start - 1, 0) // pairing.max_raters
        for visit in range(start, stop, step):
            fetch_around(item, place, weight, lines.rater_entry[min(visit + 2 * step, stop - 1)])
            user, entry = lines.rater[visit], signed(lines.rater_entry[visit])
            share = np.float32(step * pairing.by_user[user] * weight[entry] ** pairing.source_power)
            closeness[centre] = pairing.by_tie[min(lines.tied[entry], len(pairing.by_tie) - 1)]
            origin = place[entry] - centre
            bounds = signed(lines.bounds[user]), signed(lines.bounds[user + 1])
            low, high = stretch_around(place, entry, *bounds, pairing.reach, centre)
            for other in range(low, high):
                target = item[other]
                reached[np.uint64(count)] = target
                count += totals[target] == 0
                totals[target] += (
                    share * weight[other] * closeness[np.uint32(place[other] - origin)]
                )
        totals[source] = 0
        for index in range(count):
            found[index] = totals[reached[index]] * pairing.by_target[reached[index]]
            totals[reached[index]] = 0
        lengths[row] = keep_strongest(reached[:count], found[:count], columns[row], values[row])


@kernel
def fetch_around(item: Indexes, place: Array, weight: Array, entry: int) -> None:
    """Start to fetch a stretch of the timelines. An item's raters lie far apart in them."""
    for near in range(max(signed(entry) - 20, 0), signed(entry) + 29, 16):
        prefetch(item, near)
        prefetch(place, near)
        prefetch(weight, near)


@kernel
def stretch_around(
    place: Array, entry: int, first: int, last: int, reach: int, farthest: int
) -> tuple[np.uint64, np.uint64]:
    """The entries of `first:last` within `reach` entries and `farthest` places of this one."""
    lowest, highest = max(first, entry - reach), min(last, entry + reach + 1)
    # Stepping outwards beats bisection: the memory is cold, and is about to be read anyway.
    low, high = entry, entry + 1
    while low > lowest and place[np.uint64(low - 1)] >= place[entry] - farthest:
        low -= 1
    while high < highest and place[np.uint64(high)] <= place[entry] + farthest:
        high += 1
    return np.uint64(low), np.uint64(high)


@kernel
def strongest_rows(
    bounds: Array, targets: Indexes, found: Array, lengths: Indexes, columns: Array, values: Array
) -> None:
    """Fill each row of `columns` and `values` with the strongest edges of a compressed row."""
    for row in range(len(lengths)):
        start, stop = bounds[row], bounds[row + 1]
        lengths[row] = keep_strongest(
            targets[start:stop], found[start:stop], columns[row], values[row]
        )


@kernel
def two_steps(first: int, leading: Rows, table: Rows, totals: Array) -> None:
    """For each edge i → j of some rows from `first`, the sum of leading(i, k) × table(k, j)."""
    reached = np.zeros(len(table.start), np.float32)
    for row in range(len(leading.start)):
        start, stop = table.start[first + row], table.stop[first + row]
        for edge in range(start, stop):
            reached[table.column[edge]] = 0
        for step in range(leading.start[row], leading.stop[row]):
            middle, weight = leading.column[step], leading.value[step]
            for edge in range(table.start[middle], table.stop[middle]):
                reached[table.column[edge]] += weight * table.value[edge]
        for edge in range(start, stop):
            totals[edge - table.start[first]] = reached[table.column[edge]]


@kernel
def new_pairs(
    items: Indexes,
    likings: Floats,
    times: Array,
    before: Indexes,
    window: int,
) -> tuple[Array, Floats]:
    """The pairs of liked items in a history that are near in time, and not both in `before`.

    Returns each in both directions, as source × 2³² + target, with its strength.
    """
    is_new, roots = np.ones(len(items), np.bool_), np.sqrt(np.maximum(likings, 0.0))
    old = 0
    for entry, item in enumerate(items):
        while old < len(before) and before[old] < item:
            old += 1
        is_new[entry] = old == len(before) or before[old] != item
    order, size, count = times.argsort(), 4 * window * np.count_nonzero(is_new), 0
    keys, strengths = np.empty(size, np.int64), np.empty(size)
    for place, entry in enumerate(order):
        if is_new[entry] and roots[entry]:
            for other in order[max(place - window, 0) : place + window + 1]:
                if other != entry and roots[other]:
                    source, target = signed(items[other]), signed(items[entry])
                    keys[count], keys[count + 1] = source << 32 | target, target << 32 | source
                    strengths[count] = strengths[count + 1] = roots[entry] * roots[other]
                    # Two new items meet twice, and so each meeting gives one direction.
                    count += 1 if is_new[other] else 2
    return keys[:count].copy(), strengths[:count].copy()


@kernel
def weigh_sources(
    items: Indexes,
    likings: Floats,
    times: Array,
    oldest_first: Array,
    latest: int,
    row_start: Indexes,
    row_stop: Indexes,
    half_life: float,
    lasting: float,
    faint_praise: float,
    limit: int,
) -> tuple[Indexes, Floats, float]:
    """The `limit` weightiest of a history's items, their weights, and the norm of the likes.

    `faint_praise` raises or lowers the worth of a recent like that is short of the top.

    Items that tie with the last are kept too, up to four times the limit. If rows are given, only
    items with edges in them count. A time after `latest` is a mistake, and counts as the oldest.
    """
    size = dated = len(items)
    while dated and times[oldest_first[dated - 1]] > latest:
        dated -= 1
    all_weights, dislikes_left = np.zeros(size, np.float32), 0
    for entry in range(size):
        dislikes_left += (likings[entry] < 0) & (times[entry] <= latest)
    start = 0
    while start < size:
        stop, dislikes = start, 0
        while stop < size and (
            start >= dated or times[oldest_first[stop]] == times[oldest_first[start]]
        ):
            dislikes += likings[oldest_first[stop]] < 0
            stop += 1
        newer = (dated if start < dated else size + dated) - (start + stop + 1) / 2
        # Likes do not make up for a dislike, so only newer dislikes let it fade.
        newer_dislikes = dislikes_left - (dislikes + 1) / 2 if start < dated else newer
        for rank in range(start, stop):
            entry = oldest_first[rank]
            item, liking = items[entry], likings[entry]
            if len(row_start) == 0 or (item < len(row_start) and row_start[item] < row_stop[item]):
                if liking >= 0:
                    worth = np.sqrt(liking) * (1 + faint_praise * (1 - liking))
                    all_weights[entry] = worth * _recency(newer, half_life) + lasting * liking**2
                else:
                    dislike = min(liking / _ONE_STAR, 1.0)
                    all_weights[entry] = -(dislike**2) * _recency(newer_dislikes, half_life)
        start, dislikes_left = stop, dislikes_left - dislikes
    strengths = all_weights.view(np.int32)
    bar = _bar(strengths, limit)
    capacity = min(size, 4 * limit)
    sources, weights = np.empty(capacity, np.uint32), np.empty(capacity)
    count, spare, squares = 0, capacity - _count_from(strengths, bar + 1), 0.0
    for entry in range(size):
        strength = strengths[entry] & _MAGNITUDE
        if strength > bar or (strength == bar and spare > 0):
            spare -= strength == bar
            sources[count], weights[count] = items[entry], all_weights[entry]
            squares += max(weights[count], 0.0) ** 2
            count += 1
    return sources[:count], weights[:count], np.sqrt(squares)


@kernel
def weigh_histories(
    histories: Rows,
    times: Array,
    weighing: tuple[int, Indexes, Indexes, float, float, float, int],
) -> tuple[Rows, Floats]:
    """`weigh_sources` for each row of likings: a row of sources and weights, and its norm."""
    start, stop = np.empty_like(histories.start), np.empty_like(histories.start)
    all_sources, all_weights = np.empty_like(histories.column), np.empty_like(histories.value)
    norms, count = np.empty(len(start)), 0
    for row in range(len(start)):
        own = slice(histories.start[row], histories.stop[row])
        sources, weights, norms[row] = weigh_sources(
            histories.column[own], histories.value[own], times[own], _order(times[own]), *weighing
        )
        start[row], stop[row] = count, count + len(sources)
        for place in range(len(sources)):
            all_sources[count], all_weights[count] = sources[place], weights[place]
            count += 1
    return Rows(start, stop, all_sources, all_weights), norms


@kernel
def _order(times: Array) -> Array:
    """`times.argsort()`, by insertion or radix. Numba's own is slower to run and to compile."""
    if len(times) < _FEW:
        order = np.arange(len(times))
        for added in range(1, len(times)):
            gap = added
            while gap and times[order[gap - 1]] > times[added]:
                order[gap], gap = order[gap - 1], gap - 1
            order[gap] = added
        return order
    keys = times.view(np.uint64) - np.uint64(times.min())
    order, spare, starts = (
        np.arange(len(keys)),
        np.empty(len(keys), np.int64),
        np.empty(257, np.int64),
    )
    highest, shift, byte = keys.max(), np.uint64(0), np.uint64(255)
    while highest:
        starts[:] = 0
        for key in keys:
            starts[(key >> shift & byte) + _ONE] += 1
        for digit in range(256):
            starts[digit + 1] += starts[digit]
        for entry in order:
            place = keys[entry] >> shift & byte
            spare[np.uint64(starts[place])] = entry
            starts[place] += 1
        order, spare, shift, highest = spare, order, shift + np.uint64(8), highest >> np.uint64(8)
    return order


@kernel
def _recency(newer: float, half_life: float) -> float:
    return (half_life / (half_life + _HALVING * newer)) ** 2 if half_life else 1.0


# The liking of one star out of five, which is as strong as a dislike gets.
_ONE_STAR = -5 / 11
_ONE = np.uint64(1)
# Under this length, sorting by insertion is faster than by radix.
_FEW = 24
# Without its sign, a float's bits compare as its magnitude does.
_MAGNITUDE = 0x7FFFFFFF
# Makes recency a half after `half_life` newer ratings.
_HALVING = 2**0.5 - 1


@kernel
def keep_strongest(targets: Indexes, found: Array, columns: Indexes, values: Array) -> int:
    strengths = found.view(np.int32)
    bar = _bar(strengths, len(columns))
    count, spare = 0, len(columns) - _count_from(strengths, bar + 1)
    for index in range(len(found)):
        strength = strengths[index] & _MAGNITUDE
        if strength > bar or (strength == bar and spare > 0):
            spare -= strength == bar
            columns[count], values[count] = targets[index], found[index]
            count += 1
    return count


@kernel
def _bar(strengths: Array, wanted: int) -> int:
    """The threshold for keeping the `wanted` largest magnitudes. It is always above zero.

    It is found bit by bit, which has no branch to mispredict and runs on vector instructions.
    """
    bar, bit = 0, 1 << 30 if len(strengths) > wanted else 0
    while bit:
        reaching = _count_from(strengths, bar | bit)
        if reaching >= wanted:
            bar |= bit
        bit = 0 if reaching == wanted else bit >> 1
    return max(bar, 1)


@kernel
def _count_from(strengths: Array, bar: int) -> int:
    count, least = np.int32(0), np.int32(bar)
    for index in range(len(strengths)):
        count = np.int32(count + (np.int32(strengths[index] & _MAGNITUDE) >= least))
    return signed(count)
