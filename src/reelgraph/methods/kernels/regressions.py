"""The small Bayesian regressions behind predicted ratings: one for each user and for each item.

An item's `traits` are its standing, its learned factors, what describes it, and last a 1. A user
has a weight for each, and that of the standing is always 1. Only the standing and the factors are
uncertain, and `doubts` holds their variances.
"""

import numpy as np

from reelgraph.runtime.compiler import Array, Floats, Indexes, kernel
from reelgraph.snapshot.rows import Rows

# A user's noise is estimated as if they had this many more ratings, of the usual noise.
NOISE_PRIOR = 8.0
# The share of the scale, at each end, in which predictions are bent.
BEND = 0.05


@kernel
def solve_user(
    items: Indexes, ratings: Floats, traits: Array, doubts: Array, prior: Floats, noise: float
) -> tuple[Floats, Floats, float]:
    """A user's weights, a root R of their covariance, and the variance of the user's noise.

    The covariance is that variance times RᵀR, and before any rating, that variance over `prior`.
    So the weights are linear in the ratings. NaN ratings are passed over.
    """
    precision, pull, squares, count = _normal_equations(items, ratings, traits, doubts, prior)
    root = _inverse_root(precision)
    weights = _solved(root, pull)
    unexplained = max(squares - (weights * pull).sum(), 0.0)
    return weights, root, (NOISE_PRIOR * noise + unexplained) / (NOISE_PRIOR + count)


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
    """Bend what nears an end of the scale, so that it stays inside and keeps its order."""
    bend, ratings = BEND * (high - low), means.copy()
    for place, mean in enumerate(means):
        if mean > high - bend:
            ratings[place] = high - bend**2 / (mean - high + 2 * bend)
        elif mean < low + bend:
            ratings[place] = low + bend**2 / (low - mean + 2 * bend)
    return ratings


@kernel
def intervals(means: Floats, widths: Floats, low: float, high: float) -> Floats:
    """Three rows, all on the scale: the ratings, and the lower and upper ends around them."""
    found = np.empty((3, len(means)))
    for place, rating in enumerate(onto_scale(means, low, high)):
        found[0, place] = rating
        found[1, place] = min(max(means[place] - widths[place], low), rating)
        found[2, place] = max(min(means[place] + widths[place], high), rating)
    return found


@kernel
def deviations_of(
    items: Indexes, traits: Array, doubts: Array, weights: Floats, root: Floats, noise: float
) -> Floats:
    """The standard deviation of each rating: the user's noise, and doubt about user and item."""
    size = len(weights)
    columns, deviations, rotated = root.T.copy(), np.empty(len(items)), np.empty(size)
    for place, item in enumerate(items):
        rotated[:] = 0.0
        for at in range(size):
            trait = traits[item, at + 1]
            if trait:
                _add(rotated, columns[at], trait)
        variance = noise + doubts[item, 0]
        for at in range(size):
            variance += noise * rotated[at] ** 2
        for at in range(1, doubts.shape[1]):
            variance += doubts[item, at] * weights[at - 1] ** 2
        deviations[place] = np.sqrt(variance)
    return deviations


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
        loads[1:] = weights[: learned - 1]
        for first in range(learned):
            for second in range(learned):
                doubt = covariance[first - 1, second - 1] if first and second else 0.0
                own[first * learned + second] = loads[first] * loads[second] / variance + doubt
        for at in range(learned - 1, size):
            crossed[at, 1:] = covariance[at, : learned - 1]
            _add(crossed[at, 1:], weights[: learned - 1], weights[at] / variance)
            crossed[at, 0] = weights[at] / variance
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
    precision, pull = np.empty((size, size)), np.empty(size)
    for slot, item in enumerate(items):
        for first in range(size):
            for second in range(size):
                precision[first, second] = evidence[slot, first * size + second]
            precision[first, first] += 1 / spreads[first]
            pull[first] = evidence[slot, size * size + first] + traits[item, first] / spreads[first]
        root = _inverse_root(precision)
        means = _solved(root, pull)
        for at in range(size):
            traits[item, at], variance = means[at], 0.0
            for row in range(at, size):
                variance += root[row, at] ** 2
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
def _normal_equations(
    items: Indexes, ratings: Floats, traits: Array, doubts: Array, prior: Floats
) -> tuple[Floats, Floats, float, int]:
    """Only the lower triangle of the precision is filled."""
    size = len(prior)
    precision, pull, squares, count = np.zeros((size, size)), np.zeros(size), 0.0, 0
    for at in range(size):
        precision[at, at] = prior[at]
    # Four ratings are added at a time, which reads and writes the matrix a quarter as often.
    block = np.zeros((4, size))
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
def _add_squares(total: Floats, block: Floats) -> None:
    for row in range(len(total)):
        a, b, c, d = block[0, row], block[1, row], block[2, row], block[3, row]
        if a or b or c or d:
            for at in range(row + 1):
                total[row, at] += (a * block[0, at] + b * block[1, at]) + (
                    c * block[2, at] + d * block[3, at]
                )


@kernel
def _inverse_root(matrix: Floats) -> Floats:
    """The inverse of the Cholesky factor of a matrix, of which the lower triangle is read."""
    size = len(matrix)
    upper, root = matrix.T.copy(), np.eye(size)
    for pivot in range(size):
        scale = 1 / np.sqrt(upper[pivot, pivot])
        for at in range(size):
            upper[pivot, at] *= scale
            root[pivot, at] *= scale
        for row in range(pivot + 1, size):
            factor = upper[pivot, row]
            for at in range(np.uint64(row), np.uint64(size)):
                upper[row, at] -= factor * upper[pivot, at]
            for at in range(pivot + 1):
                root[row, at] -= factor * root[pivot, at]
    return root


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
            for at in range(row + 1):
                square[first, at] += factor * root[row, at]
    return square


@kernel
def _add(total: Floats, vector: Floats, factor: float) -> None:
    for at in range(len(total)):
        total[at] += factor * vector[at]
