"""The small Bayesian regressions behind predicted ratings: one for each user and for each item.

An item's `traits` are its standing, its learned factors, what describes it, and last a 1. A user
has a weight for each, and that of the standing is always 1. Only the standing and the factors are
uncertain, and `doubts` holds their variances.
"""

import numpy as np

from reelgraph.methods.kernels.intrinsics import prefetch
from reelgraph.runtime.compiler import Array, Floats, Indexes, kernel
from reelgraph.snapshot.rows import Rows

# A user's noise is estimated as if they had this many more ratings, of the usual noise.
NOISE_PRIOR = 8.0
# The share of the scale, at each end, in which predictions are bent.
BEND = 0.05
# Rows are padded to a multiple of this, since only such loops run wholly on vector instructions.
_LANES = 16
# The rows of this many items are fetched ahead.
_AHEAD = 200


@kernel
def solve_user(
    items: Indexes, ratings: Floats, traits: Array, doubts: Array, prior: Floats, noise: float
) -> tuple[Floats, Floats, float]:
    """A user's weights, a root R of their covariance, and the variance of the user's noise.

    The covariance is that variance times RᵀR, and before any rating, that variance over `prior`.
    So the weights are linear in the ratings. NaN ratings are passed over. R has spare columns.
    """
    root, pull, squares, count = _normal_equations(items, ratings, traits, doubts, prior)
    _invert_root(root)
    weights = _solved(root, pull)
    for at in range(len(pull)):
        squares -= weights[at] * pull[at]
    return weights, root, (NOISE_PRIOR * noise + max(squares, 0.0)) / (NOISE_PRIOR + count)


@kernel
def means_of(items: Indexes, traits: Array, weights: Floats) -> Floats:
    """Each item's standing, plus its other traits times the weights."""
    means = np.empty(len(items))
    for place, item in enumerate(items):
        total = np.float64(traits[item, 0])
        for at in range(len(weights)):
            total += weights[at] * traits[item, at + 1]
        means[place] = total
    return means


@kernel
def onto_scale(means: Floats, low: float, high: float) -> Floats:
    ratings = np.empty(len(means))
    for place in range(len(means)):
        ratings[place] = _bent(means[place], low, high)
    return ratings


@kernel
def forecast(
    rated: Indexes,
    ratings: Floats,
    items: Indexes,
    traits: Array,
    doubts: Array,
    prior: Floats,
    noise: float,
) -> tuple[Floats, Floats]:
    """A user's expected ratings of these items, and the standard deviation of each.

    That comes from the user's noise, the doubt about their weights, and that about the item.
    """
    # The rows lie far apart, and would otherwise be waited for one after the other.
    for own in (rated, items):
        for item in own[:_AHEAD]:
            prefetch(doubts[item], 0)
            for at in range(0, traits.shape[1] + _LANES - 1, _LANES):
                prefetch(traits[item], at)
    weights, root, noise = solve_user(rated, ratings, traits, doubts, prior, noise)
    # With the items side by side, each step is one long loop.
    across = np.zeros((len(weights), _padded(len(items))), np.float32)
    variances = np.full(len(items), noise)
    for place, item in enumerate(items):
        for at in range(len(weights)):
            across[at, place] = traits[item, at + 1]
        variances[place] += doubts[item, 0]
        for at in range(1, doubts.shape[1]):
            variances[place] += doubts[item, at] * weights[at - 1] ** 2
    turned = np.zeros(across.shape[1], np.float32)
    for row in range(len(weights)):
        for at in range(row + 1):
            factor = np.float32(root[row, at])
            for place in range(len(turned)):
                turned[place] += factor * across[at, place]
        for place in range(len(items)):
            variances[place] += noise * turned[place] * turned[place]
            turned[place] = 0
    for place in range(len(items)):
        variances[place] = np.sqrt(variances[place])
    return means_of(items, traits, weights), variances


@kernel
def intervals(
    rated: Indexes,
    ratings: Floats,
    items: Indexes,
    known: tuple[Array, Array, Floats, float],
    numbers: tuple[float, float, float, float, float],
) -> Floats:
    """`forecast` on the graph's scale, as three rows: the ratings, and the ends around them."""
    (mean, unit, reach, low, high), standard = numbers, np.empty(len(ratings))
    for place in range(len(ratings)):
        standard[place] = (ratings[place] - mean) / unit
    means, deviations = forecast(rated, standard, items, *known)
    found = np.empty((3, len(means)))
    for place in range(len(means)):
        centre, width = mean + unit * means[place], unit * reach * deviations[place]
        rating = found[0, place] = _bent(centre, low, high)
        found[1, place] = min(max(centre - width, low), rating)
        found[2, place] = max(min(centre + width, high), rating)
    return found


@kernel
def survey_users(
    rated: Rows,
    levels: Floats,
    users: Indexes,
    traits: Array,
    doubts: Array,
    prior: Floats,
    noise: float,
    slots: Array,
    evidence: Array,
) -> tuple[Floats, float]:
    """Solve each user, and add what their ratings say of an item to `evidence[slots[item]]`.

    That is a flat precision matrix, followed by its product with the estimate. A slot of -1 is
    none. Returns the users' mean squared weights, in units of noise, and their noise.
    """
    size, learned = len(prior), doubts.shape[1]
    moments, sharpness = np.zeros(size), 0.0
    own, loads = np.zeros(learned * learned, np.float32), np.ones(learned)
    crossed, pull = np.zeros((size, learned)), np.empty(learned)
    for user in users:
        row = slice(rated.start[user], rated.stop[user])
        items, ratings = rated.column[row], levels[rated.value[row]]
        weights, root, variance = solve_user(items, ratings, traits, doubts, prior, noise)
        covariance = _squared(root)
        sharpness += 1 / variance
        for at in range(size):
            moments[at] += weights[at] ** 2 / variance + covariance[at, at]
        for at in range(1, learned):
            loads[at] = weights[at - 1]
        for first in range(learned):
            for second in range(learned):
                doubt = covariance[first - 1, second - 1] if first and second else 0.0
                own[first * learned + second] = loads[first] * loads[second] / variance + doubt
        for at in range(learned - 1, size):
            for to in range(learned):
                doubt = covariance[at, to - 1] if to else 0.0
                crossed[at, to] = weights[at] * loads[to] / variance + doubt
        for place, item in enumerate(items):
            if slots[item] >= 0 and ratings[place] == ratings[place]:
                for at in range(learned):
                    pull[at] = loads[at] * ratings[place] / variance
                for at in range(learned - 1, size):
                    trait = traits[item, at + 1]
                    if trait:
                        for to in range(learned):
                            pull[to] -= trait * crossed[at, to]
                total = evidence[slots[item]]
                for at in range(len(own)):
                    total[at] += own[at]
                for at in range(learned):
                    total[len(own) + at] += pull[at]
    return moments / len(users), len(users) / sharpness


@kernel
def solve_items(
    items: Indexes, evidence: Array, spreads: Floats, traits: Array, doubts: Array
) -> None:
    """Update each item's standing and factors, which come in as the means of their priors."""
    size = len(spreads)
    precision, pull = np.zeros((size, _padded(size))), np.empty(size)
    for slot, item in enumerate(items):
        for first in range(size):
            for second in range(size):
                precision[first, second] = evidence[slot, first * size + second]
            precision[first, first] += 1 / spreads[first]
            pull[first] = evidence[slot, size * size + first] + traits[item, first] / spreads[first]
        _invert_root(precision)
        means = _solved(precision, pull)
        for at in range(size):
            traits[item, at], variance = means[at], 0.0
            for row in range(at, size):
                variance += precision[row, at] ** 2
            doubts[item, at] = variance


@kernel
def sweep_effects(
    having: Rows, surprises: Floats, trust: Floats, penalties: Floats, effects: Floats
) -> None:
    """One sweep of coordinate descent for a ridge regression of each column on sparse features.

    `having` has each feature's items. `surprises` are residuals times `trust`, and are kept so.
    """
    size = effects.shape[1]
    slope, curve = np.empty(size), np.empty(size)
    for feature in range(len(having.start)):
        for at in range(size):
            curve[at] = penalties[feature, at]
            slope[at] = -curve[at] * effects[feature, at]
        for entry in range(having.start[feature], having.stop[feature]):
            item, value = having.column[entry], having.value[entry]
            for at in range(size):
                slope[at] += value * surprises[item, at]
                curve[at] += value * value * trust[item, at]
        for at in range(size):
            slope[at] /= curve[at]
            effects[feature, at] += slope[at]
        for entry in range(having.start[feature], having.stop[feature]):
            item, value = having.column[entry], having.value[entry]
            for at in range(size):
                surprises[item, at] -= value * trust[item, at] * slope[at]


@kernel
def _bent(mean: float, low: float, high: float) -> float:
    """What nears an end of the scale is bent, so that it stays inside and keeps its order."""
    bend = BEND * (high - low)
    if mean > high - bend:
        return high - bend**2 / (mean - high + 2 * bend)
    if mean < low + bend:
        return low + bend**2 / (low - mean + 2 * bend)
    return mean


@kernel
def _normal_equations(
    items: Indexes, ratings: Floats, traits: Array, doubts: Array, prior: Floats
) -> tuple[Floats, Floats, float, int]:
    """Only the upper triangle of the precision is filled."""
    size = len(prior)
    precision, pull, squares, count = np.zeros((size, _padded(size))), np.zeros(size), 0.0, 0
    for at in range(size):
        precision[at, at] = prior[at]
    # Four ratings are added at a time, which reads and writes the matrix a quarter as often.
    block = np.zeros((4, _padded(size)))
    for place, item in enumerate(items):
        if ratings[place] == ratings[place]:
            surprise, row = ratings[place] - traits[item, 0], block[count & 3]
            for at in range(size):
                row[at] = traits[item, at + 1]
                pull[at] += surprise * row[at]
            for at in range(1, doubts.shape[1]):
                precision[at - 1, at - 1] += doubts[item, at]
            squares, count = squares + surprise**2 + doubts[item, 0], count + 1
            if not count & 3:
                _add_squares(precision, block)
    if count & 3:
        block[count & 3 :] = 0.0
        _add_squares(precision, block)
    return precision, pull, squares, count


@kernel
def _padded(size: int) -> int:
    return size + -size % _LANES


@kernel
def _add_squares(total: Floats, block: Floats) -> None:
    for row in range(len(total)):
        a, b, c, d = block[0, row], block[1, row], block[2, row], block[3, row]
        if a or b or c or d:
            for at in range(np.uint64(row - row % _LANES), np.uint64(total.shape[1])):
                total[row, at] += (a * block[0, at] + b * block[1, at]) + (
                    c * block[2, at] + d * block[3, at]
                )


@kernel
def _invert_root(matrix: Floats) -> None:
    """Turn the upper triangle of a matrix into the inverse of its lower Cholesky factor."""
    size, line = len(matrix), np.empty(matrix.shape[1])
    for pivot in range(size):
        scale = 1 / np.sqrt(matrix[pivot, pivot])
        matrix[pivot, pivot] = 1
        # Up to the pivot, a row holds the inverse. Beyond it, it holds what is left to factor.
        for at in range(len(line)):
            line[at] = matrix[pivot, at] * scale
            matrix[pivot, at] = line[at] if at <= pivot else 0.0
        for row in range(pivot + 1, size):
            matrix[row, pivot], factor = 0, line[row]
            for at in range(len(line)):
                matrix[row, at] -= factor * line[at]


@kernel
def _solved(root: Floats, vector: Floats) -> Floats:
    """RᵀR times the vector."""
    solved = np.zeros(len(vector))
    for row in range(len(root)):
        along = 0.0
        for at in range(row + 1):
            along += root[row, at] * vector[at]
        for at in range(row + 1):
            solved[at] += along * root[row, at]
    return solved


@kernel
def _squared(root: Floats) -> Floats:
    square = np.zeros_like(root)
    for row in range(len(root)):
        for first in range(row + 1):
            factor = root[row, first]
            for at in range(root.shape[1]):
                square[first, at] += factor * root[row, at]
    return square
