"""From evidence to an ordered page of items: ties, padding, variety and paging."""

from typing import NamedTuple, cast

import numpy as np

from reelgraph.methods.base import Method
from reelgraph.methods.blend.mixed import MixedEvidence
from reelgraph.methods.content import Content
from reelgraph.methods.evidence import Candidates, Evidence, Part
from reelgraph.methods.kernels.scores import PRECISION, best, best_for_each, clear, raise_to
from reelgraph.methods.registry import choose
from reelgraph.methods.tables import TableEvidence
from reelgraph.methods.trending import Trending
from reelgraph.ranking.conditions import factors_of
from reelgraph.ranking.request import USUAL_N, Request
from reelgraph.ranking.variety import VARIETY_POOL, varied
from reelgraph.runtime.compiler import Array, Floats, Indexes, Mask
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import NO_HISTORY, NO_ITEMS, History
from reelgraph.snapshot.rows import Rows

# What fills a short list has these shares of the score.
_BY_CONTENT, _BY_TREND = 0.98, 0.02
_NO_PRIOR = np.empty((0, 2), np.float32), NO_ITEMS
# The top of a list is this long or, in a small catalogue, this share of it, but at least one page.
MOST_OFFERED, OFFERED_SHARE = 30, 0.1


class Ranked(NamedTuple):
    """A page of items. `evidence` is what their scores come from, padding included.

    `is_fallback` has an entry for every item, unless the list needed no filling.
    """

    items: Indexes
    scores: Floats
    evidence: Evidence
    is_fallback: Mask | None
    notes: list[str]

    def fallback(self) -> Mask | None:
        """Which of the page's items only fill the list."""
        return None if self.is_fallback is None else self.is_fallback[self.items]


def rank(
    snapshot: Snapshot, history: History, evidence: Evidence, request: Request, pad: bool = False
) -> Ranked:
    """With `pad`, or where the evidence has a floor, a short or weak list is `Padded`."""
    notes: list[str] = []
    if evidence.lists_own_items:
        request = request._replace(include_rated=True)
    allowed = request.allowed(snapshot, history, notes)
    if request.is_complete:
        evidence = evidence.for_candidates()
    if evidence.yields_to_default:
        evidence *= not_offered(snapshot, history).astype(np.float64)
    end = request.offset + request.n
    wanted = max(end, VARIETY_POOL) if request.variety else end
    ranks, sign = snapshot.catalogue.ids.ranks, -1.0 if evidence.lowest_first else 1.0
    floor, boosted, is_fallback = evidence.floor(), evidence, None
    may_pad = pad or floor > 0
    if request.boost:
        factors, said = factors_of(snapshot.catalogue, request.boost)
        boosted, floor, notes = evidence * factors, floor * factors.max(initial=0), notes + said
    above = floor if may_pad else evidence.above
    items, scores = best(*boosted.candidates(allowed, wanted), ranks, wanted, sign, above)
    is_short = len(items) < wanted
    if (may_pad and is_short) or (request.is_complete and (is_short or above < 0)):
        filled = Padded(snapshot, history, evidence, pad) if may_pad else evidence
        if request.is_complete:
            filled = _Complete(filled, allowed)
        elif pad and request.has_conditions:
            # What a rule asks for is listed even if it is new, but not if it is spoken against.
            filled = _Complete(filled, allowed, above=-2 / PRECISION)
        is_fallback = cast("Padded | _Complete", filled).is_fallback
        boosted = filled * factors if request.boost else filled
        items, scores = best(
            *boosted.candidates(allowed, wanted), ranks, wanted, sign, filled.above
        )
    if request.variety or request.offset:
        page = slice(request.offset, end)
        order = varied(snapshot, items, request.variety)[page] if request.variety else page
        items, scores = items[order], scores[order]
    return Ranked(items, scores, boosted, is_fallback, notes)


def not_offered(snapshot: Snapshot, history: History) -> Mask:
    """The items that are not at the top of this person's default list, and may be warned against.

    The warnings give way, so that the default list never needs the rating model.
    """
    others = np.ones(len(snapshot.catalogue.ids), np.bool_)
    depth = min(max(int(len(others) * OFFERED_SHARE), USUAL_N), MOST_OFFERED)
    evidence = choose(None, {}, snapshot.settings).evidence(snapshot, history)
    others[rank(snapshot, history, evidence, Request(depth), pad=True).items] = False
    return others


class Lists(NamedTuple):
    """Users' lists, end to end."""

    users: Indexes
    lengths: Array
    items: Indexes
    scores: Floats
    fallback: Mask

    def places(self) -> Array:
        """Each item's place in its list, from 0."""
        starts = np.cumsum(self.lengths) - self.lengths
        places: Array = np.arange(len(self.items)) - starts.repeat(self.lengths)
        return places


def rank_each(
    snapshot: Snapshot, users: Indexes, method: Method, request: Request, pad: bool
) -> Lists:
    """What `rank` gives for each of these users."""
    histories = snapshot.ratings.of_each(users)
    evidence = [method.evidence(snapshot, history) for history in histories]
    full, items, scores = _rank_together(snapshot, histories, evidence, request)
    rest = np.flatnonzero(~full)
    others = [
        rank(snapshot, histories[each], evidence[each], request, pad) for each in rest.tolist()
    ]
    lengths = np.full(len(users), request.n)
    lengths[rest] = [len(ranked.items) for ranked in others]
    is_full = full.repeat(lengths)
    lists = Lists(
        users, lengths, *(np.zeros(len(is_full), kind) for kind in (np.uint32, float, bool))
    )
    lists.items[is_full], lists.scores[is_full] = items.ravel(), scores.ravel()
    for end, ranked in zip(lengths.cumsum()[rest].tolist(), others, strict=True):
        own = slice(end - len(ranked.items), end)
        lists.items[own], lists.scores[own], lists.fallback[own] = *ranked[:2], ranked.fallback()
    return lists


def _rank_together(
    snapshot: Snapshot, histories: list[History], evidence: list[Evidence], request: Request
) -> tuple[Mask, Array, Array]:
    """Run the kernels of `rank` for many at once, since Python for each would hold the GIL.

    That works for table evidence of one scoring, under filters that are the same for all.
    Returns who got a full list that needs no padding, and those lists.
    """
    full, end = np.zeros(len(evidence), np.bool_), request.offset + request.n
    ranks, shared, rows = snapshot.catalogue.ids.ranks, None, []
    for row, each in enumerate(evidence):
        if (
            isinstance(each, TableEvidence)
            and type(each) in (TableEvidence, MixedEvidence)
            and each.history is histories[row]
            and not len(each.history.dismissed)
        ):
            shared = shared or each
            rows += [row] * (each.scoring is shared.scoring)
    mixing = shared.mixing if isinstance(shared, MixedEvidence) else None
    has_repeats = request.include_rated and mixing and mixing.mix.again
    is_plain = not (request.variety or request.boost or request.has_personal_filter or has_repeats)
    if not (shared and is_plain) or end > len(ranks):
        return full, np.empty(0, np.uint32), np.empty(0)
    weighing, table, recent, weak_edge = shared.scoring
    items, ratings, times, strengths, *_ = zip(*(histories[row] for row in rows), strict=True)
    lengths = np.fromiter(map(len, items), np.uint32)
    rated = Rows.packed(lengths, np.concatenate(items), np.concatenate(ratings))
    sources, norms = weighing.weigh_each(rated, *map(np.concatenate, (times, strengths)))
    floors, trusts = weak_edge * norms, np.zeros(len(rows))
    if mixing and len(mixing.prior.order):
        counts = sources.lengths().tolist()
        trusts[:] = [mixing.trust(histories[row], n) for row, n in zip(rows, counts, strict=True)]
        floors = mixing.floor(norms, trusts)
    if mixing and len(mixing.worth):
        for place, row in enumerate(rows):
            mixing.apply_worth(histories[row], sources.columns_of(place), sources.values_of(place))
    left_out = rated._replace(stop=rated.start) if request.include_rated else rated
    factors, order = (mixing.prior.factors, mixing.prior.order) if mixing else _NO_PRIOR
    allowed = request.allowed(snapshot, NO_HISTORY)
    found, scores = best_for_each(
        sources, floors, table, recent, factors, order, trusts, left_out, allowed, ranks, end
    )
    full[rows] = enough = ~np.isnan(scores[:, -1])
    return full, found[enough, request.offset :], scores[enough, request.offset :]


class Padded(Evidence):
    """A method's evidence, filled up with items like the history's and, with `pad`, trending ones.

    Padding scores no more than the evidence's floor or, if it has none, than its weakest score.
    An item takes the higher of its two scores, and is then marked in `is_fallback`. So all scores
    compare, and none depends on the filters.
    """

    def __init__(self, snapshot: Snapshot, history: History, evidence: Evidence, pad: bool) -> None:
        count = len(snapshot.catalogue.ids)
        everything = np.ones(count, np.bool_)
        items, own = evidence.candidates(everything, count)
        ceiling = evidence.floor() or own[own > 1 / PRECISION].min(initial=2.0) / 2
        terms, self._scores = [], np.zeros(count)
        trending = Trending() if evidence.follows_trend() else Trending(half_life=0)
        for method, share in ((Content(), _BY_CONTENT), (trending, _BY_TREND))[: 1 + pad]:
            term = method.evidence(snapshot, history)
            unscaled = term.by_item(count)
            clear(unscaled, history.items)
            factor = share * ceiling / (unscaled.max(initial=0) or np.inf)
            terms.append(term * factor)
            self._scores += factor * unscaled
        # An item that a dislike speaks against is no better for being popular.
        self.is_fallback = raise_to(self._scores, items, own, evidence.opposed(everything))
        self._evidence, self._padding = evidence, sum(terms[1:], terms[0])
        self.lowest_first, self.above = evidence.lowest_first, evidence.above
        if self.above == 0:
            # A score of the method's that rounds to 0 is none, but so faint a trend still pads.
            self._scores[~self.is_fallback & (abs(self._scores) < 1 / PRECISION)] = np.nan
            self.above = -1 / PRECISION

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        items = np.flatnonzero(allowed & (self._scores == self._scores))
        return items.astype(np.uint32), self._scores[items]

    def parts(self, item: int) -> list[Part]:
        return (self._padding if self.is_fallback[item] else self._evidence).parts(item)

    def neighbors_of(self, items: Indexes) -> tuple[Indexes, Mask] | None:
        return self._evidence.neighbors_of(items)


class _Complete(Evidence):
    """Every allowed item. One with no evidence scores 0, and is marked in `is_fallback`."""

    def __init__(self, evidence: Evidence, allowed: Mask, above: float = -np.inf) -> None:
        self._evidence, self.lowest_first, self.above = evidence, evidence.lowest_first, above
        items, scores = evidence.candidates(allowed, len(allowed))
        self._scores, self._has_none = np.zeros(len(allowed)), np.ones(len(allowed), np.bool_)
        self._scores[items], self._has_none[items] = scores, False
        is_padding = evidence.is_fallback if isinstance(evidence, Padded) else False
        self.is_fallback = self._has_none | is_padding

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        items = np.flatnonzero(allowed)
        return items.astype(np.uint32), self._scores[items]

    def parts(self, item: int) -> list[Part]:
        return [] if self._has_none[item] else self._evidence.parts(item)

    def neighbors_of(self, items: Indexes) -> tuple[Indexes, Mask] | None:
        return self._evidence.neighbors_of(items)
