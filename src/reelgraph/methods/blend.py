"""The default: one table that joins the walk, a regression, and what items have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from reelgraph.domain.records import NO_TIME
from reelgraph.methods.content import cosine_values
from reelgraph.methods.ease import most_rated, regression, regularization_option
from reelgraph.methods.kernels.edges import sum_bits
from reelgraph.methods.options import option
from reelgraph.methods.table_builder import Learner, norms, owners, strongest, with_norms
from reelgraph.methods.tables import TableScoring, sources_option, top_option
from reelgraph.methods.timelines import half_steps
from reelgraph.methods.walk import Walk, levelled, popularity_option
from reelgraph.runtime.compiler import Array, Floats
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.rows import Rows

# The regression covers at most this many items, and counts about this many pairs of ratings.
MAX_HEAD = 3_000
REGRESSION_STEPS = 600_000_000
# It covers this many items times the cube root of the number of ratings: its "head".
HEAD_FACTOR = 22
# Its weight in a row falls with this power of how much of the walk's row lies in the head.
COVERAGE_POWER = 3
# This is added to an item's share of time in the data, and so bounds the boost of a new item.
LEAST_EXPOSURE = 0.05
# A pair fades out over this many ratings, and counts this much more forwards and less backwards.
REGRESSION_WINDOW = 400
FORWARD_LEAN = 0.35
# A feature of more items than this, such as a group, strengthens edges but makes none.
MAX_SHARERS = 100
# What equal groups and equal years add to a factor of 1. Years this far apart add half.
GROUP_BONUS = 0.7
YEAR_BONUS = 1.5
YEAR_SPAN = 10.0
# An edge of this size says no more than the best likeness of content does.
WEAK_EDGE = 0.05
# Where the rarer item of a pair has this many raters, half of the edge depends on their groups.
FEW_RATERS = 15.0


@dataclass(frozen=True)
class Blend(Walk):
    """edge = (walk + regression + shared rare links) × closeness of groups and years.

    The regression covers the most rated items. It takes away what a walk counts twice, because
    two of my items have the same fans. Each part's row is scaled to a length that the options set.
    An edge that few raters support counts only as far as the two items' groups agree.
    """

    sources: int = sources_option(80)
    top: int = top_option(160)
    popularity: float = popularity_option(0.3)
    regression: float = option(
        2.0, "The regression's weight, where the walk's is 1", minimum=0, maximum=100
    )
    regularization: float = regularization_option(400.0)
    content: float = option(1.0, "How much attributes and years count", minimum=0, maximum=100)
    freshness: float = option(
        0.3, "How strongly to make up for an item's short time in the data", minimum=0, maximum=2
    )

    name = "blend"
    summary = "The most accurate: walks, a linear model and content, in one table"
    grid: ClassVar = {
        "half_life": (0.0, 2.0, 4.0, 12.0),
        "lasting": (0.1, 0.25, 1.0),
        "popularity": (0.1, 0.3, 0.6),
        "regression": (0.7, 2.0, 5.0),
        "content": (0.0, 1.0, 2.0),
        "freshness": (0.0, 0.3, 0.8),
    }

    def scoring(self, snapshot: Snapshot) -> TableScoring:
        weak_edge = WEAK_EDGE if self.content and len(snapshot.catalogue.links.items) else 0.0
        return TableScoring(
            self.weighing(snapshot), self.table(snapshot), snapshot.recent, weak_edge
        )

    def learner(self, snapshot: Snapshot) -> Learner:
        raters = snapshot.ratings.matrix.by_item.lengths()
        catch_up = _exposure(snapshot) ** -self.freshness
        # Inverting takes cubic time, so a cube root keeps it linear in the number of ratings.
        head_size = min(MAX_HEAD, int(HEAD_FACTOR * raters.sum() ** (1 / 3)))
        head = most_rated(snapshot, head_size) & (raters > 1)
        distances = half_steps(REGRESSION_WINDOW - 1)
        by_time = (1 - abs(distances) / REGRESSION_WINDOW) * (1 + FORWARD_LEAN * np.sign(distances))
        predict = regression(
            snapshot, head, self.regularization, REGRESSION_STEPS, by_time, catch_up
        )
        walk, share = self.walks(snapshot, catch_up), _sharing(snapshot)
        trust_in_content = self.content / np.sqrt(1.0 + raters)
        doubts = (min(self.content, 1) * FEW_RATERS / (FEW_RATERS + raters)).astype(np.float32)
        groups = _Groups(snapshot)
        closeness = _closeness(snapshot, groups.bits, self.content)

        def learn(items: range, width: int) -> Rows:
            walked = with_norms(walk(items, width * 3 // 2), 1.0)
            # Where an item's walks lead out of the head, the regression has little to say.
            covered = norms(walked, head[walked.column])
            predicted = with_norms(
                predict(items, width * 2), self.regression * covered**COVERAGE_POWER
            )
            shared = with_norms(share(items, width), trust_in_content[items])
            size = len(raters)
            total = _sparse(walked, size) + _sparse(predicted, size) + _sparse(shared, size)
            # The regression's negative weights have now done their work, by cancelling.
            values = np.maximum(total.data, 0)
            values *= closeness(owners(items, np.diff(total.indptr)), total.indices)
            rows = levelled(strongest(total.indptr, total.indices, values, width), raters[items])
            sources, targets = owners(items, rows.lengths()), rows.column
            doubt = np.maximum(doubts[sources], doubts[targets])
            rows.value[:] *= 1 - doubt * (1 - groups.agreement(sources, targets) ** 2)
            return rows

        return learn


def _sparse(rows: Rows, column_count: int) -> Any:
    from scipy import sparse

    bounds = np.append(0, rows.stop).astype(np.int32)
    shape = len(rows.stop), column_count
    return sparse.csr_array((rows.value, rows.column.view(np.int32), bounds), shape)


def _exposure(snapshot: Snapshot) -> Floats:
    """About what share of all ratings came after each item's first."""
    times, by_user = snapshot.ratings.times, snapshot.ratings.matrix.by_user
    debuts = np.full(len(snapshot.catalogue.ids), np.iinfo(np.int64).max)
    np.minimum.at(debuts, by_user.column[: len(times)], times)
    debuts[snapshot.ratings.matrix.by_item.lengths() == 0] = NO_TIME
    earlier = np.sort(times).searchsorted(debuts) / max(len(times), 1)
    return 1 + LEAST_EXPOSURE - earlier


def _sharing(snapshot: Snapshot) -> Learner:
    """Edges between items with a rare feature in common, the better known first."""
    links = snapshot.catalogue.links
    raters, sharers = snapshot.ratings.matrix.by_item.lengths(), links.by_feature.lengths()
    start, stop, features, numbers = links.by_item
    values = cosine_values(links)[numbers] * (sharers[features] <= MAX_SHARERS)
    has = _sparse(Rows(start, stop, features.copy(), values.astype(np.float32)), len(sharers))
    has.eliminate_zeros()
    having = (has.T * (1 + raters.astype(np.float32)) ** 0.25).tocsr()

    def learn(items: range, width: int) -> Rows:
        shared = has[items.start : items.stop] @ having
        itself = shared.indices == owners(items, np.diff(shared.indptr))
        return strongest(shared.indptr, shared.indices, shared.data * ~itself, width)

    return learn


class _Groups:
    """Each item's broad links as the bits of one number. Only the 64 commonest count."""

    def __init__(self, snapshot: Snapshot) -> None:
        links = snapshot.catalogue.links
        sizes = np.where(links.is_broad, links.by_feature.lengths(), 0).astype(np.int64)
        commonest = np.argsort(-sizes, kind="stable")[: min(64, np.count_nonzero(sizes))]
        self.bits = np.zeros(links.item_count, np.uint64)
        for bit, group in enumerate(commonest):
            self.bits[links.by_feature.columns_of(group)] |= np.uint64(1 << bit)
        self._squares = np.log1p(links.item_count / sizes[commonest]) ** 2
        self._norms = np.sqrt(sum_bits(self.bits, self._squares))

    def agreement(self, sources: Array, targets: Array) -> Array:
        """The cosine of their groups, with rare groups counting more. 1 if either has none."""
        shared = sum_bits(self.bits[sources] & self.bits[targets], self._squares)
        norms = self._norms[sources] * self._norms[targets]
        return np.asarray(np.divide(shared, norms, out=np.ones_like(shared), where=norms > 0))


def _closeness(snapshot: Snapshot, groups: Array, weight: float) -> Callable[[Array, Array], Array]:
    """A factor for pairs of items, which is larger the more their groups and years agree."""
    years = snapshot.catalogue.years
    shares = np.maximum(np.bitwise_count(groups), 1).astype(np.float32) ** -0.5
    known_years = np.where(years == 0, np.nan, years).astype(np.float32)

    def closeness(sources: Array, targets: Array) -> Array:
        shared = np.bitwise_count(groups[sources] & groups[targets])
        cosine = shared * shares[sources] * shares[targets]
        apart = np.abs(known_years[sources] - known_years[targets])
        # An unknown year is neither near nor far.
        apart[np.isnan(apart)] = YEAR_SPAN
        by_year = 1 + weight * YEAR_BONUS * YEAR_SPAN / (YEAR_SPAN + apart)
        return np.asarray((1 + weight * GROUP_BONUS * cosine) * by_year)

    return closeness
