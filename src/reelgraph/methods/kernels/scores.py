"""Adding up scores, and picking the best few in an order that rounding noise cannot change."""

import threading

import numpy as np

from reelgraph.methods.kernels.intrinsics import prefetch
from reelgraph.runtime.compiler import Array, Floats, Indexes, Mask, kernel, signed
from reelgraph.snapshot.rows import Rows

# Scores that are equal when rounded to this many parts of one are equal. The Cypher files round
# alike.
PRECISION = 1e9

# Entries of four bytes: in a cache line, and fetched ahead in each row.
_LINE, _AHEAD = 16, 160

_per_thread = threading.local()


def scratch(size: int) -> Floats:
    """This thread's totals by item. They are all NaN, and whoever uses them leaves them so.

    Reusing them makes a request cost what it touches, and not the size of the catalogue.
    """
    totals: Floats | None = getattr(_per_thread, "totals", None)
    if totals is None or len(totals) < size:
        totals = _per_thread.totals = np.full(size, np.nan)
    return totals


@kernel
def add_up(
    sources: Indexes,
    weights: Floats,
    start: Indexes,
    stop: Indexes,
    column: Indexes,
    value: Array,
    levels: Floats | None,
    allowed: Mask,
    totals: Floats,
) -> tuple[Indexes, Floats]:
    """The allowed items that the sources' edges reach, in no order, each with Σ weight × edge."""
    items = np.empty(min(_reach(sources, start, stop, column, value), len(allowed)) + 1, np.uint32)
    count = _accumulate(sources, weights, start, stop, column, value, levels, totals, items, 0)
    scores, kept = np.empty(len(items)), np.uint64(0)
    # This writes every item and advances only for some, which leaves no branch to mispredict.
    for item in items[:count]:
        items[kept], scores[kept], totals[item] = item, totals[item], np.nan
        kept += np.uint64(allowed[item])
    return items[:kept], scores[:kept]


@kernel
def mix_up(
    sources: Indexes,
    weights: Floats,
    start: Indexes,
    stop: Indexes,
    column: Indexes,
    value: Array,
    recent_start: Indexes,
    recent_stop: Indexes,
    recent_column: Indexes,
    recent_value: Array,
    factors: Array,
    order: Indexes,
    trust: float,
    allowed: Mask,
    wanted: int,
    totals: Floats,
) -> tuple[Indexes, Floats]:
    """`add_up` along two tables, times `factors[j, 0]`, plus Σ positive weights × `factors[j, 1]`.

    Items that cannot be among the `wanted` best may be left out. `order` runs from the largest
    second factor down. With no factors, it is the sum alone.
    As `trust` falls from 1 to 0, the factors go towards 1 and 0.
    """
    recent = recent_start, recent_stop, recent_column, recent_value
    reach = _reach(sources, start, stop, column, value) + _reach(sources, *recent)
    items, pull = np.empty(min(reach, len(allowed)) + 1, np.uint32), 0.0
    count = _accumulate(sources, weights, start, stop, column, value, None, totals, items, 0)
    count = _accumulate(sources, weights, *recent, None, totals, items, count)
    for weight in weights:
        pull += trust * max(weight, 0.0)
    # An item scores at least its second term, unless dislikes lead to it. So the first `wanted`
    # such items set a bar, and nothing below it need be given.
    length, found, bar = 0, 0, -np.inf
    for item in order:
        if pull * factors[item, 1] < max(bar, 0.5 / PRECISION):
            break
        length += 1
        found += allowed[item] & (not totals[item] < 0)
        if found == wanted:
            bar = max(bar, pull * factors[item, 1] - 2 / PRECISION)
    mixed, scores = np.empty(count + length + 1, np.uint32), np.empty(count + length + 1)
    kept = np.uint64(0)
    for item in order[:length]:
        mixed[kept], scores[kept] = item, pull * factors[item, 1]
        kept += np.uint64(allowed[item] & (totals[item] != totals[item]))
    for item in items[:count]:
        total, totals[item] = totals[item], np.nan
        if len(factors):
            total = total * (1 - trust + trust * factors[item, 0]) + pull * factors[item, 1]
        mixed[kept], scores[kept] = item, total
        kept += np.uint64(allowed[item] & (total >= bar))
    return mixed[:kept], scores[:kept]


@kernel
def _reach(sources: Indexes, start: Indexes, stop: Indexes, column: Indexes, value: Array) -> int:
    """How many edges the sources have. They are fetched from memory meanwhile."""
    count = 0
    for source in sources:
        if source < len(start):
            count += signed(stop[source] - start[source])
            # Short rows lie far apart, and would otherwise be waited for one after the other.
            for entry in range(start[source], min(stop[source], start[source] + _AHEAD), _LINE):
                prefetch(column, entry)
                prefetch(value, entry)
    return count


@kernel
def _accumulate(
    sources: Indexes,
    weights: Floats,
    start: Indexes,
    stop: Indexes,
    column: Indexes,
    value: Array,
    levels: Floats | None,
    totals: Floats,
    items: Indexes,
    known: int,
) -> int:
    """Add to `totals`, append newly reached items to the `known` first `items`, and count them."""
    count, capacity = np.uint64(known), np.uint64(len(items) - 1)
    for place, source in enumerate(sources):
        if source < len(start):
            weight = weights[place]
            for entry in range(start[source], stop[source]):
                edge = value[entry] if levels is None else levels[value[entry]]
                if levels is None or edge == edge:
                    item = items[count] = column[entry]
                    is_new = totals[item] != totals[item]
                    totals[item] = weight * edge + (0.0 if is_new else totals[item])
                    count = min(count + np.uint64(is_new), capacity)
    return signed(count)


@kernel
def any_allowed(allowed: Mask, items: Indexes) -> bool:
    found = False
    for item in items:
        found |= allowed[item]
    return found


@kernel
def best(
    indexes: Indexes, scores: Floats, ranks: Floats, count: int, sign: float, above: float
) -> tuple[Indexes, Floats]:
    """The `count` indexes with the highest `sign * score` over `above`, and their scores.

    Equal scores go by `ranks[index]`, lowest first. NaN is no score.
    """
    count = min(count, len(scores))
    # A heap of the places of the best so far, with the worst of them on top.
    keys, heap = np.full(count, -np.inf), np.zeros(count, np.uint32)
    size, bar = 0, above if count else np.inf
    least_key = np.floor(above * PRECISION + 0.5)
    for place in range(len(scores)):
        if sign * scores[place] > bar:
            key = np.floor(sign * scores[place] * PRECISION + 0.5)
            if key <= least_key or key < keys[0]:
                continue
            if key > keys[0] or ranks[indexes[place]] < ranks[indexes[heap[0]]]:
                keys[0], heap[0], size = key, place, min(size + 1, count)
                _sink(keys, heap, indexes, ranks, count)
                if size == count:
                    bar = (keys[0] - 1 - abs(keys[0]) * 1e-15) / PRECISION
    chosen, their_scores = np.empty(size, np.uint32), np.empty(size)
    for end in range(count - 1, -1, -1):
        if end < size:
            chosen[end], their_scores[end] = indexes[heap[0]], scores[heap[0]]
        keys[0], heap[0] = keys[end], heap[end]
        _sink(keys, heap, indexes, ranks, end)
    return chosen, their_scores


@kernel
def spread_out(
    sources: Indexes,
    weights: Floats,
    start: Indexes,
    stop: Indexes,
    column: Indexes,
    value: Array,
    levels: Floats | None,
    totals: Floats,
) -> Floats:
    """`add_up` into an array of all items, which is quicker where most of them are reached."""
    for place, source in enumerate(sources):
        if source < len(start):
            for entry in range(start[source], stop[source]):
                edge = value[entry] if levels is None else levels[value[entry]]
                totals[column[entry]] += weights[place] * edge if edge == edge else 0.0
    return totals


@kernel
def clear(array: Array, items: Indexes) -> None:
    """`array[items] = 0`, without NumPy's conversion of the indexes."""
    for item in items:
        array[item] = 0


@kernel
def raise_to(scores: Floats, items: Indexes, own: Floats, opposed: Indexes) -> Mask:
    """Give each item the higher of its padding score and its own, and mark the padded ones.

    An item that scores below zero, or is opposed, is not padded. One with no score gets NaN.
    """
    clear(scores, opposed)
    is_padded = scores > 0
    for item in range(len(scores)):
        scores[item] = scores[item] if is_padded[item] else np.nan
    for place, item in enumerate(items):
        if own[place] < 0 or not scores[item] > own[place]:
            scores[item], is_padded[item] = own[place], False
    return is_padded


@kernel
def merge(
    items: Indexes, scores: Floats, more_items: Indexes, more_scores: Floats, totals: Floats
) -> tuple[Indexes, Floats]:
    """Two sets of scored items as one. An item in both gets the sum."""
    merged, sums = np.concatenate((items, more_items)), np.empty(len(items) + len(more_items))
    for place, item in enumerate(more_items):
        totals[item] = more_scores[place]
    for place, item in enumerate(items):
        more, totals[item] = totals[item], np.nan
        sums[place] = scores[place] + (more if more == more else 0.0)
    count = len(items)
    for item in more_items:
        if totals[item] == totals[item]:
            merged[count], sums[count], totals[item] = item, totals[item], np.nan
            count += 1
    return merged[:count], sums[:count]


@kernel
def best_for_each(
    sources: Rows,
    floors: Floats,
    table: Rows,
    recent: Rows,
    factors: Array,
    order: Indexes,
    trusts: Floats,
    left_out: Rows,
    allowed: Mask,
    ranks: Floats,
    count: int,
) -> tuple[Array, Array]:
    """`mix_up`, then `best`, for each row of sources. Short lists end in NaN."""
    items = np.zeros((len(sources.start), count), np.uint32)
    scores, totals = np.full(items.shape, np.nan), np.full(len(allowed), np.nan)
    mine = allowed.copy()
    start, stop, column, value = table
    new_start, new_stop, new_column, new_value = recent
    edges = start, stop, column, value, new_start, new_stop, new_column, new_value
    for row in range(len(items)):
        own = slice(sources.start[row], sources.stop[row])
        origins, weights = sources.column[own], sources.value[own]
        rated = left_out.column[left_out.start[row] : left_out.stop[row]]
        clear(mine, rated)
        reached, sums = mix_up(
            origins, weights, *edges, factors, order, trusts[row], mine, count, totals
        )
        reached, sums = best(reached, sums, ranks, count, 1.0, floors[row])
        for place in range(len(reached)):
            items[row, place], scores[row, place] = reached[place], sums[place]
        for item in rated:
            mine[item] = allowed[item]
    return items, scores


@kernel
def _sink(keys: Floats, heap: Indexes, indexes: Indexes, ranks: Floats, size: int) -> None:
    """Move the top of a heap of `size` down to where it belongs."""
    key, held, at = keys[0], heap[0], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and (
            keys[child + 1] < keys[child]
            or (
                keys[child + 1] == keys[child]
                and ranks[indexes[heap[child + 1]]] > ranks[indexes[heap[child]]]
            )
        ):
            child += 1
        if keys[child] > key or (
            keys[child] == key and ranks[indexes[heap[child]]] <= ranks[indexes[held]]
        ):
            break
        keys[at], heap[at], at = keys[child], heap[child], child
    keys[at], heap[at] = key, held
