"""A path count that favours pairs near in time and well liked, and discounts popular items."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from reelgraph.methods.kernels.edges import Pairing, Timelines, two_steps
from reelgraph.methods.options import option
from reelgraph.methods.table_builder import Learner, build, norms, strongest, with_norms
from reelgraph.methods.tables import TableMethod
from reelgraph.methods.timelines import (
    MAX_TIE,
    active_users,
    half_steps,
    is_timed,
    pairing,
    pairs,
    timelines,
)
from reelgraph.runtime.compiler import Array
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.rows import Rows

# Two ratings form a pair if they are at most this far apart in a user's timeline.
WINDOW = 20
# Among ratings that tie, such as those without timestamps, a walk goes this far each way.
REACH = 300
STEPS_PER_ITEM = 100_000
# A pair counts this much in the direction from the later rating to the earlier.
BACKWARDS = 0.7
SHARPEN = 0.4
# Sharpening is at half strength for an item with this many raters.
SHARPEN_RATERS = 6.0
FIRST_STEPS = 100
# The mean distance of two ratings in a run of n whose order is unknown is about n / 3.
_MEAN_GAP = 1 / 3


def popularity_option(default: float) -> float:
    return option(default, "How strongly to discount popular items", minimum=0, maximum=2)


@dataclass(frozen=True)
class Walk(TableMethod):
    """edge(i, j) = Σ over users of √liking(i) × liking(j) × nearness / (raters(j) + s)^popularity.

    Two items d apart in a user's timeline have a nearness of 1 / (1 + d / span), and less
    backwards. Each row is then scaled to the same length, less for an item with few raters.
    """

    popularity: float = popularity_option(0.45)
    span: float = option(
        6.0, "Two ratings this far apart count half as a pair", minimum=0.1, maximum=1_000_000
    )

    sharpen: float | None = option(
        None,
        "How much to discount what two steps also reach. By default 0.4 for ratings without"
        " timestamps, and 0 with them",
        minimum=0,
        maximum=0.9,
    )

    name = "walk"
    summary = "What people went on to like after the items you liked lately"
    grid: ClassVar = {
        "popularity": (0.25, 0.45, 0.65),
        "span": (2.0, 6.0, 20.0),
        "half_life": (0.0, 4.0, 12.0),
    }

    def fit(self, snapshot: Snapshot) -> Rows:
        table, strength = super().fit(snapshot), self._sharpening(snapshot)
        raters = snapshot.ratings.matrix.by_item.lengths()
        return (
            _sharpened(table, strength * raters / (raters + SHARPEN_RATERS)) if strength else table
        )

    def learner(self, snapshot: Snapshot) -> Learner:
        raters = snapshot.ratings.matrix.by_item.lengths()
        lines = timelines(snapshot, active_users(snapshot), True)
        # Sharpening discounts popular items too, since most pairs of steps end at one.
        discount = self.popularity * (1 - self._sharpening(snapshot)) ** 2
        rule = walk_pairing(lines, discount, self.span, WINDOW, STEPS_PER_ITEM)
        return lambda items, width: _levelled(pairs(lines, rule, items, width), raters[items])

    def _sharpening(self, snapshot: Snapshot) -> float:
        if self.sharpen is None:
            return 0.0 if is_timed(snapshot) else SHARPEN
        return self.sharpen


def walk_pairing(
    lines: Timelines, popularity: float, span: float, window: int, steps: int
) -> Pairing:
    """What makes the walk's edges, before their rows are scaled."""
    raters, distances = np.diff(lines.rater_bounds).astype(np.float64), half_steps(window)
    # One chance meeting must not lift a rare item over those that a large crowd supports.
    usual_raters = (raters**2).sum() / max(raters.sum(), 1)
    shrinkage = max(20.0, 3 * np.sqrt(usual_raters))
    return pairing(
        lines,
        by_target=(raters + shrinkage) ** -popularity,
        by_distance=np.where(distances < 0, BACKWARDS, 1) / (1 + abs(distances) / span),
        by_tie=(1 + BACKWARDS) / 2 / (1 + np.arange(MAX_TIE + 1) * _MEAN_GAP / span),
        source_power=0.5,
        reach=REACH,
        steps=steps,
    )


def _levelled(rows: Rows, raters: Array) -> Rows:
    """Rows of about one length: less where few raters back them, or where nearly all do."""
    return with_norms(rows, (raters + 0.5) / (raters + 2.5) * (raters + 1.0) ** -0.1)


def _sharpened(table: Rows, strengths: Array) -> Rows:
    """Take from each edge a share of what two steps along the table would give its target.

    Of two items that the same crowd rated, a history then gets little more than of one.
    """
    unit, lengths = with_norms(table, 1.0), norms(table)

    def learn(items: range, width: int) -> Rows:
        first = unit.start[items.start]
        span = slice(first, unit.stop[items.stop - 1])
        rows = Rows.packed(
            unit.stop[items] - unit.start[items], unit.column[span], unit.value[span]
        )
        bounds = np.append(0, rows.stop)
        indirect = rows._replace(value=np.empty_like(rows.value))
        leading = strongest(bounds, rows.column, rows.value, FIRST_STEPS)
        two_steps(items.start, leading, unit, indirect.value)
        rest = np.maximum(rows.value - with_norms(indirect, strengths[items]).value, 0)
        return with_norms(strongest(bounds, rows.column, rest, width), lengths[items])

    return build(learn, len(lengths), int(table.lengths().max()))
