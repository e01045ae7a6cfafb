"""One pass that finds each item's candidates for an edge, and all the factors of those pairs."""

from typing import NamedTuple

import numpy as np

from reelgraph.methods.kernels.edges import Timelines, fetch_around, keep_strongest, stretch_around
from reelgraph.methods.kernels.intrinsics import add_product, prefetch
from reelgraph.runtime.compiler import Array, Indexes, kernel, signed
from reelgraph.snapshot.rows import Rows

# A target's eight totals, which one vector instruction adds to.
RIGHT_AFTER, SOON_AFTER, BEFORE, TOGETHER, CHOOSY, WALK, TWO_STEPS, RARE_LINKS = range(8)
# Years this far apart are half as near as equal ones.
YEAR_SPAN = 10.0
# Where the rarer item of a pair has this many raters, half of the edge depends on their groups.
FEW_RATERS = 15.0


class Counting(NamedTuple):
    """A `Pairing` for several counts at once: `by_distance` and `by_tie` have rows of eight."""

    by_distance: Array
    by_tie: Array
    by_target: Array
    reach: int
    max_raters: int


class Likeness(NamedTuple):
    """Rare features by item, items by rare feature, and each item's groups, year and audience."""

    has: Rows
    having: Rows
    groups: Rows
    years: Array
    audience: Array


@kernel
def describe_raters(lines: Timelines) -> tuple[Array, Array, Array]:
    """For each item: how busy its raters are, how late they came to it, and how they liked it.

    Each is a mean, less that of all ratings, and is drawn towards 0 where raters are few.
    """
    totals, raters = np.zeros((len(lines.rater_bounds) - 1, 3)), np.diff(lines.rater_bounds)
    for user in range(len(lines.bounds) - 1):
        start, stop = signed(lines.bounds[user]), signed(lines.bounds[user + 1])
        busy, middle = np.log(stop - start), (lines.place[start] + lines.place[stop - 1]) / 2
        middle += (signed(lines.tied[stop - 1]) - signed(lines.tied[start])) / 2
        for entry in range(start, stop):
            item = lines.item[entry]
            totals[item, 0] += busy
            totals[item, 1] += 2 * (lines.place[entry] - middle) / (stop - start)
            totals[item, 2] += lines.weight[entry]
    for column in range(3):
        mean = totals[:, column].sum() / max(len(lines.item), 1)
        for item in range(len(raters)):
            totals[item, column] = (totals[item, column] - mean * raters[item]) / (raters[item] + 3)
    return totals[:, 0], totals[:, 1], totals[:, 2]


@kernel
def pair_factors(
    first: int,
    lines: Timelines,
    counting: Counting,
    neighbors: Rows,
    predicted: Rows,
    likeness: Likeness,
    lengths: Indexes,
    targets: Indexes,
    factors: Array,
) -> int:
    """Fill `targets` and `factors` for the items from `first`, and return the number of pairs.

    `lengths` comes in as the most pairs that each item may have. `predicted` has the regression's
    rows from `first`. The factors are in the order of `Taste`, less those made from fame. The
    numbers in them set the scale at which a count begins to tell, and the fit does the rest.
    """
    size, widest = len(counting.by_target), lengths.max()
    totals, regression = np.zeros((size, 8), np.float32), np.zeros(size, np.float32)
    is_reached, reached = np.zeros(size, np.bool_), np.zeros(size + 1, np.uint32)
    breadths, kept = np.empty(size, np.float32), np.empty(widest, np.float32)
    zeros = np.zeros(max(size, len(likeness.having.start)), np.float32)
    same_neighbors, same_groups = np.empty(widest), np.empty(widest)
    has, having, groups, years, audience = likeness
    by_distance, by_target = counting.by_distance.copy(), counting.by_target
    raters, has_groups, done = np.diff(lines.rater_bounds), groups.stop > groups.start, 0
    for row in range(len(lengths)):
        if not lengths[row]:
            continue
        source, tally = first + row, (totals, is_reached, reached)
        count = _count_pairs(source, lines, counting, by_distance, *tally)
        count = _step_twice(source, neighbors, neighbors, TWO_STEPS, count, *tally)
        count = _step_twice(source, has, having, RARE_LINKS, count, *tally)
        for edge in range(predicted.start[row], predicted.stop[row]):
            target = reached[count] = predicted.column[edge]
            count += not is_reached[target]
            is_reached[target], regression[target] = True, predicted.value[edge]
        totals[source] = 0

        # Each kind of evidence is scaled to a row of one length. Links matter most with few raters.
        walk_scale = steps_scale = links_scale = evidence = 1e-30
        for index in range(count):
            target = reached[index]
            totals[target, WALK] *= by_target[target]
            walk_scale += totals[target, WALK] ** 2
            steps_scale += totals[target, TWO_STEPS] ** 2
            links_scale += totals[target, RARE_LINKS] ** 2
        walk_scale, steps_scale = walk_scale**-0.5, steps_scale**-0.5
        links_scale = (links_scale * (1 + raters[source])) ** -0.5
        for index in range(count):
            target = reached[index]
            walk = totals[target, WALK] * walk_scale
            steps = totals[target, TWO_STEPS] * steps_scale
            links = totals[target, RARE_LINKS] * links_scale
            breadths[index] = walk + max(regression[target], 0) + 0.5 * steps + 1.5 * links
            evidence += max(walk + regression[target] + 0.15 * steps + links, 0) ** 2
        evidence = np.sqrt(evidence)
        room = targets[done : done + lengths[row]]
        lengths[row] = keep_strongest(reached[:count], breadths[:count], room, kept)
        room = room[: lengths[row]]

        _dot_rows(neighbors, source, room, zeros, same_neighbors)
        _dot_rows(groups, source, room, zeros, same_groups)
        for index in range(len(room)):
            target = room[index]
            walk = totals[target, WALK] * walk_scale
            steps, links = totals[target, TWO_STEPS], totals[target, RARE_LINKS]
            support = walk + regression[target] + 0.15 * steps * steps_scale + links * links_scale
            apart = abs(years[source] - years[target])
            doubt = FEW_RATERS / (FEW_RATERS + max(min(raters[source], raters[target]), 1))
            doubt *= has_groups[source] & has_groups[target]
            busier = np.float64(max(audience[source], audience[target]))
            found = (
                0.002 + max(support, 0) / evidence,
                1.0 + 50 * kept[index],
                0.1 + evidence,
                1.0 + 2 * totals[target, RIGHT_AFTER],
                1.0 + 2 * totals[target, SOON_AFTER],
                1.0 + 2 * totals[target, BEFORE],
                1.0 + totals[target, TOGETHER],
                1.0 + 10 * totals[target, CHOOSY],
                1.0 + 50 * walk,
                1.0 + 50 * steps,
                1.0 + 50 * same_neighbors[index],
                1.0 + 30 * max(regression[target], 0),
                1.0 + 30 * max(-regression[target], 0),
                1.0 + 2 * links,
                1.0 + 0.7 * same_groups[index],
                # An unknown year is neither near nor far.
                1.0 + 1.5 * (YEAR_SPAN / (YEAR_SPAN + apart) if apart == apart else 0.5),
                1.0 - doubt * (1 - same_groups[index] ** 2),
                busier / min(audience[source], audience[target]),
            )
            for column in range(len(found)):
                factors[np.uint64(done), column] = found[column]
            done += 1
        for index in range(count):
            target = reached[index]
            for column in range(8):
                totals[target, column] = 0
            regression[target], is_reached[target] = 0, False
    return done


@kernel
def _count_pairs(
    source: int,
    lines: Timelines,
    counting: Counting,
    by_distance: Array,
    totals: Array,
    is_reached: Array,
    reached: Indexes,
) -> int:
    """Add up the source's pairs in its raters' timelines. Returns how many items are `reached`."""
    item, place, weight = lines.item, lines.place, lines.weight
    by_user, centre, count = np.empty(8, np.float32), len(by_distance) // 2, np.uint64(0)
    start, stop = signed(lines.rater_bounds[source]), signed(lines.rater_bounds[source + 1])
    step = 1 + max(stop - start - 1, 0) // counting.max_raters
    for visit in range(start, stop, step):
        fetch_around(item, place, weight, lines.rater_entry[min(visit + 2 * step, stop - 1)])
        prefetch(lines.tied, lines.rater_entry[min(visit + 2 * step, stop - 1)])
        user, entry = lines.rater[visit], signed(lines.rater_entry[visit])
        first, last = signed(lines.bounds[user]), signed(lines.bounds[user + 1])
        share = step * np.sqrt(weight[entry])
        for column in range(8):
            by_user[column] = share
            by_distance[centre, column] = counting.by_tie[lines.tied[entry], column]
        by_user[CHOOSY] /= np.sqrt(last - first)
        low, high = stretch_around(place, entry, first, last, counting.reach, centre)
        origin = place[entry] - centre
        for other in range(low, high):
            target = reached[count] = item[other]
            count += np.uint64(not is_reached[target])
            is_reached[target] = True
            add_product(totals, target, by_distance, place[other] - origin, by_user, weight[other])
    return signed(count)


@kernel
def _step_twice(
    source: int,
    first: Rows,
    second: Rows,
    column: int,
    count: int,
    totals: Array,
    is_reached: Array,
    reached: Indexes,
) -> int:
    """Add the source's row of `first` × `second` to a column of the totals."""
    for step in range(first.start[source], first.stop[source]):
        prefetch(second.column, second.start[first.column[step]])
        prefetch(second.value, second.start[first.column[step]])
    for step in range(first.start[source], first.stop[source]):
        middle, weight = first.column[step], first.value[step]
        if weight:
            for edge in range(second.start[middle], second.stop[middle]):
                target = reached[np.uint64(count)] = second.column[edge]
                count += not is_reached[target]
                is_reached[target] = True
                totals[target, np.uint64(column)] += weight * second.value[edge]
    return count


@kernel
def _dot_rows(rows: Rows, source: int, targets: Indexes, zeros: Array, products: Array) -> None:
    """Fill `products` with those of the source's row and each target's."""
    start, stop, column, value = rows
    products[:] = 0
    if start[source] == stop[source]:
        return
    for target in targets:
        prefetch(column, start[target])
        prefetch(value, start[target])
    for entry in range(start[source], stop[source]):
        zeros[column[entry]] = value[entry]
    for index, target in enumerate(targets):
        total = np.float32(0)
        for entry in range(start[target], stop[target]):
            total += value[entry] * zeros[column[entry]]
        products[index] = total
    for entry in range(start[source], stop[source]):
        zeros[column[entry]] = 0


@kernel
def lower_to(least: Array, places: Indexes, values: Array) -> None:
    """`np.minimum.at(least, places, values)`, which is slow and holds the GIL."""
    for index in range(len(values)):
        least[places[index]] = min(least[places[index]], values[index])
