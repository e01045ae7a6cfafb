"""What a graph says about each pair of items, as the factors that a `Taste` gives powers to."""

from typing import NamedTuple

import numpy as np

from reelgraph.domain.records import NO_TIME
from reelgraph.methods.blend.taste import OF_PAIR, OF_SOURCE, OF_TARGET, Taste
from reelgraph.methods.content import cosine_values
from reelgraph.methods.ease import most_rated, regression
from reelgraph.methods.kernels.edges import Pairing, Timelines
from reelgraph.methods.kernels.factors import (
    Counting,
    Likeness,
    describe_raters,
    lower_to,
    pair_factors,
)
from reelgraph.methods.table_builder import (
    Learner,
    build,
    norms,
    owners,
    strongest,
    with_norms,
)
from reelgraph.methods.timelines import MAX_TIE, active_users, half_steps, pairs, timelines
from reelgraph.methods.walk import walk_pairing
from reelgraph.runtime.compiler import Array, Floats, Mask
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.links import Links
from reelgraph.snapshot.rows import Rows

# Two ratings form a pair up to WINDOW apart. The walk counts half at SPAN. "Soon" ends at SOON.
WINDOW, SPAN, SOON = 20, 3.0, 5
POPULARITY = 0.4
# An even sample of raters stands in for the crowd of an item that would have more pairs than this.
STEPS_PER_ITEM = 50_000
# Steps through third items follow an item's strongest walks, counted from fewer raters. All items
# together have about this many, within these bounds for each.
ALL_NEIGHBORS, MIN_NEIGHBORS, MAX_NEIGHBORS = 1_250_000, 25, 100
NEIGHBOR_SAMPLING = 5
MIN_CANDIDATES = 40
# The regression covers this many items times the cube root of the number of ratings: its "head".
HEAD_FACTOR = 22
MAX_HEAD = 3_000
REGRESSION_STEPS = 300_000_000
REGULARIZATION = 400.0
# Its pairs fade out over this many ratings, and count this much more forwards and less backwards.
REGRESSION_WINDOW = 400
FORWARD_LEAN = 0.35
# A feature of more items than this is a group: it strengthens edges but makes none.
MAX_SHARERS = 100
MAX_GROUPS = 16
# This is added to an item's share of time in the data, and so bounds the boost of a new item.
LEAST_EXPOSURE = 0.05

# Keeps edges, and sums of them, within the range of 32-bit floats.
_MAX_LOG = 30
_PAIR_NAMES = Taste._fields[OF_PAIR]
_BY_FAME = [name for name in _PAIR_NAMES if f"{name}_by_fame" in _PAIR_NAMES]


class Candidates(NamedTuple):
    """The pairs that may become edges. `logs` has the logarithms of their factors, a row a pair."""

    lengths: Array
    targets: Array
    logs: Array


class Statistics:
    """The factors of a projected graph. `of_source` and `of_target` have logarithms, by item."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._lines = lines = timelines(snapshot, active_users(snapshot), True)
        raters = snapshot.ratings.matrix.by_item.lengths().astype(np.float64)
        # An item with far fewer raters than most is seldom a source, and gets fewer candidates.
        self._shares = np.minimum(4 * (raters + 1) / max(raters.mean(), 1), 1)
        usual = raters.sum() / max(np.count_nonzero(raters), 1)
        self._fame = np.log((1 + raters) / (1 + usual), dtype=np.float32)
        rule = walk_pairing(lines, POPULARITY, SPAN, WINDOW, STEPS_PER_ITEM)
        rough = rule._replace(max_raters=rule.max_raters // NEIGHBOR_SAMPLING + 1)
        self._neighbors = neighbors = build(
            lambda items, width: with_norms(pairs(lines, rough, items, width), 1.0),
            len(raters),
            min(max(ALL_NEIGHBORS // len(raters), MIN_NEIGHBORS), MAX_NEIGHBORS),
        )
        self._counting, self._predict = _counting(lines, rule), _regression(snapshot, neighbors)

        audience, lateness, liking = describe_raters(lines)
        years = snapshot.catalogue.years
        self._likeness = Likeness(
            *_rare_links(snapshot.catalogue.links, raters),
            _groups(snapshot.catalogue.links),
            np.where(years == 0, np.nan, years).astype(np.float32),
            np.exp(audience).astype(np.float32),
        )
        # An item's own raters are few, so it takes its lateness from the items around it.
        sources = owners(range(len(raters)), neighbors.lengths())
        around = np.bincount(sources, neighbors.value * lateness[neighbors.column], len(raters))
        around = around / (np.bincount(sources, neighbors.value, len(raters)) + 1e-9)
        self.of_source = _columns(
            OF_SOURCE,
            source_raters=np.log1p(raters),
            source_certainty=np.log((raters + 0.5) / (raters + 2.5)),
            source_lateness=lateness,
        )
        self.of_target = _columns(
            OF_TARGET,
            raters=np.log1p(raters),
            newest=np.log1p(_newest(lines)),
            centrality=np.log1p(np.bincount(neighbors.column, neighbors.value, len(raters))),
            audience=audience,
            lateness=around,
            liking=liking,
            exposure=np.log(_exposure(snapshot)),
        )

    def candidates(self, items: range, width: int, wanted: Mask | None = None) -> Candidates:
        """Up to `width` pairs from each of these items, or from those of them that are `wanted`."""
        lengths = np.maximum(width * self._shares[items], min(width, MIN_CANDIDATES))
        lengths = lengths.astype(np.uint32)
        if wanted is not None:
            lengths *= wanted[items]
        targets = np.empty(lengths.sum(), np.uint32)
        factors = np.ones((len(targets), len(_PAIR_NAMES)), np.float32)
        count = pair_factors(
            items.start,
            self._lines,
            self._counting,
            self._neighbors,
            self._predict(items, 2 * width),
            self._likeness,
            lengths,
            targets,
            factors,
        )
        targets, logs = targets[:count], np.log(factors[:count], out=factors[:count])
        named = dict(zip(_PAIR_NAMES, logs.T, strict=True))
        fames = self._fame[items].repeat(lengths), self._fame[targets]
        np.multiply(*fames, out=named["both_famous"])
        fame = np.add(*fames)
        for name in _BY_FAME:
            np.multiply(named[name], fame, out=named[f"{name}_by_fame"])
        return Candidates(lengths, targets, logs)

    def edges(self, items: range, candidates: Candidates, taste: Taste) -> Rows:
        """The candidates from these items, with their values under a taste."""
        lengths, targets, logs = candidates
        powers = np.array(taste, np.float32)
        # BLAS would start threads of its own, and round equal rows differently.
        total = np.einsum("ef,f->e", logs, powers[OF_PAIR])
        own = self.of_source[items.start : items.stop]
        total += (np.einsum("if,f->i", own, powers[OF_SOURCE]) + taste.level).repeat(lengths)
        total += np.einsum("if,f->i", self.of_target, powers[OF_TARGET])[targets]
        return Rows.packed(lengths, targets, np.exp(total.clip(-_MAX_LOG, _MAX_LOG), out=total))


def _columns(kind: slice, **named: Array) -> Array:
    return np.stack([named[name] for name in Taste._fields[kind]], axis=1).astype(np.float32)


def _counting(lines: Timelines, rule: Pairing) -> Counting:
    """What a pair adds to each count: by its distance or, in a tie, by each distance's chance."""
    steps = half_steps(WINDOW)
    adjacent, soon = np.clip(2 - abs(steps), 0, 1), np.clip(SOON + 1 - abs(steps), 0, 1)
    anywhere, forwards = np.ones(len(steps)), steps > 0
    counts = [
        adjacent * forwards,
        (soon - adjacent) * forwards,
        soon * ~forwards,
        anywhere,
        anywhere,
    ]
    by_distance = np.zeros((len(steps), 8), np.float32)
    by_distance[:, :6] = np.transpose([*counts, rule.by_distance])

    whole, sizes = (steps % 1 == 0) & (steps != 0), np.arange(MAX_TIE + 1)[:, None]
    chances = np.maximum(sizes - abs(steps[whole]), 0) / np.maximum(sizes * (sizes - 1), 1)
    by_tie = (chances @ by_distance[whole]).astype(np.float32)
    by_tie[:, 3:5], by_tie[:, 5] = 1, rule.by_tie
    return Counting(by_distance, by_tie, rule.by_target, rule.reach, rule.max_raters)


def _regression(snapshot: Snapshot, neighbors: Rows) -> Learner:
    """It takes away what a walk counts twice, because two of my items have the same fans."""
    raters = snapshot.ratings.matrix.by_item.lengths()
    # Inverting takes cubic time, so a cube root keeps it linear in the number of ratings.
    head_size = min(MAX_HEAD, int(HEAD_FACTOR * raters.sum() ** (1 / 3)))
    head = most_rated(snapshot, head_size) & (raters > 1)
    distances = half_steps(REGRESSION_WINDOW - 1)
    by_time = (1 - abs(distances) / REGRESSION_WINDOW) * (1 + FORWARD_LEAN * np.sign(distances))
    predict = regression(snapshot, head, REGULARIZATION, REGRESSION_STEPS, by_time)
    # Where an item's walks lead out of the head, the regression has little to say.
    lengths = 2 * norms(neighbors, head[neighbors.column]) ** 3
    return lambda items, width: with_norms(predict(items, width), lengths[items])


def _exposure(snapshot: Snapshot) -> Floats:
    """About what share of all ratings came after each item's first."""
    times, by_user = snapshot.ratings.times, snapshot.ratings.matrix.by_user
    debuts = np.full(len(snapshot.catalogue.ids), np.iinfo(np.int64).max)
    lower_to(debuts, by_user.column, times)
    debuts[snapshot.ratings.matrix.by_item.lengths() == 0] = NO_TIME
    sample = np.sort(times[:: len(times) // 1_000_000 + 1])
    earlier = sample.searchsorted(debuts) / max(len(sample), 1)
    return 1 + LEAST_EXPOSURE - earlier


def _newest(lines: Timelines) -> Array:
    """For how many users each item is the newest. A user whose newest ratings tie is left out."""
    last = lines.bounds[1:] - 1
    return np.bincount(lines.item[last], lines.tied[last] == 1, len(lines.rater_bounds) - 1)


def _is_group(links: Links) -> Mask:
    return links.is_broad | (links.by_feature.lengths() > MAX_SHARERS)


def _rare_links(links: Links, raters: Array) -> tuple[Rows, Rows]:
    """Each item's rare features, and each feature's items, with the better known counting more."""
    values = (cosine_values(links) * ~_is_group(links)[links.features]).astype(np.float32)
    has, having = links.by_item, links.by_feature
    fame = (1 + raters.astype(np.float32)) ** 0.25
    return (
        has._replace(value=values[has.value]),
        having._replace(value=values[having.value] * fame[having.column]),
    )


def _groups(links: Links) -> Rows:
    """Each item's groups as a unit vector, in which small groups count more."""
    sizes = np.maximum(links.by_feature.lengths(), 1)
    rarity = np.log1p(links.item_count / sizes) * _is_group(links)
    _, stop, features, _ = links.by_item
    return with_norms(strongest(np.append(0, stop), features, rarity[features], MAX_GROUPS), 1.0)
