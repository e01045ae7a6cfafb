"""Steck's closed-form regression of each item on all others (EASE, 2019), kept sparse."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from reelgraph.domain import limits
from reelgraph.methods.options import option
from reelgraph.methods.table_builder import Learner, chunks, in_threads, owners, strongest
from reelgraph.methods.tables import TableMethod
from reelgraph.methods.timelines import active_users, pairing, pairs, timelines
from reelgraph.runtime.compiler import Array, Mask
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.rows import Rows

MAX_ITEMS = 45_000
MAX_STEPS = 10_000_000_000
_BLOCK = 256


def regularization_option(default: float) -> float:
    text = "How strongly to pull the regression's weights towards zero"
    return option(default, text, minimum=1, maximum=1_000_000)


@dataclass(frozen=True)
class Ease(TableMethod):
    """edge(i, j) = -P(i,j) / P(j,j), where P is the inverse of XᵀX + regularization × I."""

    regularization: float = regularization_option(300.0)
    max_items: int = option(
        5_000,
        "Fit only this many of the most rated items: time is cubic in it, and memory square",
        minimum=2,
        maximum=MAX_ITEMS,
    )

    name = "ease"
    summary = "A linear model that predicts each item from the others you rated"
    grid: ClassVar = {"regularization": (50.0, 300.0, 1500.0), "half_life": (0.0, 4.0, 12.0)}

    def learner(self, snapshot: Snapshot) -> Learner:
        head = most_rated(snapshot, self.max_items)
        limits.require_memory(
            4 * int(head.sum()) ** 2, f"ease over {head.sum():,} items", "Lower `max_items`."
        )
        return regression(snapshot, head, self.regularization, MAX_STEPS)

    def caveat(self, snapshot: Snapshot) -> str | None:
        rated = np.count_nonzero(snapshot.ratings.projected.by_item.lengths())
        if rated <= self.max_items:
            return None
        return (
            f"ease covers only the {self.max_items:,} most rated of {rated:,} items. Raise"
            f" `max_items` (up to {MAX_ITEMS:,}), or use the default method, which has no cap."
        )


def most_rated(snapshot: Snapshot, count: int) -> Mask:
    raters = snapshot.ratings.matrix.by_item.lengths()
    head = np.zeros(len(raters), np.bool_)
    head[np.argsort(-raters.astype(np.int64), kind="stable")[:count]] = True
    return head & (raters > 0)


def regression(
    snapshot: Snapshot,
    head: Mask,
    regularization: float,
    steps: int,
    by_distance: Array | None = None,
    by_target: Array | None = None,
) -> Learner:
    """The weights among the `head` items, from as many users as take about `steps` pairs.

    `by_distance` weighs each pair by time. Its symmetric part must be positive definite and 1 at
    the centre, so that the matrix has an inverse.
    """
    items, before = np.flatnonzero(head), np.append(0, head.cumsum())
    weights = _gram(snapshot, head, steps, by_distance)
    weights[np.diag_indices(len(items))] += regularization
    _invert(weights)
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    if by_target is not None:
        weights *= by_target[items].astype(np.float32)

    def learn(chunk: range, width: int) -> Rows:
        block = weights[before[chunk.start] : before[chunk.stop]]
        bounds = (before[chunk.start : chunk.stop + 1] - before[chunk.start]) * len(items)
        return strongest(bounds, np.tile(items.astype(np.uint32), len(block)), block.ravel(), width)

    return learn


def _invert(matrix: Array) -> None:
    """In place, by Gauss-Jordan elimination in blocks. A positive definite matrix needs no pivots.

    SciPy's inverse holds the GIL throughout, and NumPy's takes six times the memory.
    """
    blocks = [slice(first, first + _BLOCK) for first in range(0, len(matrix), _BLOCK)]
    for pivot in blocks:
        inverse = np.linalg.inv(matrix[pivot, pivot])
        row = inverse @ matrix[pivot]
        row[:, pivot] = inverse
        for block in blocks:
            if block != pivot:
                factors = matrix[block, pivot].copy()
                matrix[block, pivot] = 0
                matrix[block] -= factors @ row
        matrix[pivot] = row


def _gram(snapshot: Snapshot, head: Mask, steps: int, by_distance: Array | None) -> Array:
    size, users = int(head.sum()), active_users(snapshot)
    lengths = snapshot.ratings.matrix.by_user.lengths().astype(np.float64)
    span = size if by_distance is None else min(size, len(by_distance) // 2)
    all_steps = (np.minimum(lengths, size) * np.minimum(lengths, span)).sum()
    # Whole users are left out, never single pairs: that keeps the matrix positive definite.
    users = users[:: int(all_steps // steps) + 1]
    lines = timelines(snapshot, users, by_distance is not None, head)
    rule = pairing(lines, by_distance=by_distance, reach=size)
    gram = np.zeros((size, size), np.float32)

    def count(chunk: range) -> None:
        rows = pairs(lines, rule, chunk, size)
        gram[owners(chunk, rows.lengths()), rows.column] = rows.value

    in_threads(count, chunks(size))
    np.fill_diagonal(gram, np.bincount(lines.item, lines.weight**2, size))
    return gram
