"""One list for several people: what all of them would enjoy, and none would dislike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Explanation, Recommendation, as_id
from reelgraph.domain.results import Results
from reelgraph.domain.scales import liking_range
from reelgraph.methods.base import Method
from reelgraph.methods.evidence import Candidates, Evidence
from reelgraph.methods.prediction import dislike_bar, has_ratings, rater_of
from reelgraph.methods.timelines import entries_of
from reelgraph.ranking.conditions import factors_of, read_boosts
from reelgraph.ranking.lists import records, say_method
from reelgraph.ranking.rank import Padded, rank
from reelgraph.ranking.reasons import explain
from reelgraph.ranking.request import Request
from reelgraph.runtime.compiler import Floats, Mask
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import NO_HISTORY, History, likings

MAX_GROUP = 50
# A person's share of likes in a broad link is taken as if they had this many more, as the group's.
_SHARE_PRIOR = 1.0
# An item counts in full if everyone likes its broad links at least this share as often as the rest.
_SHARED_ENOUGH = 0.5
# A broad link is one person's speciality if it has this share of their likes, and this many times
# its share of all choices. If another has never liked it, its items count for next to nothing.
_SPECIAL_SHARE, _SPECIAL_LIFT, _NEXT_TO_NOTHING = 0.5, 3.0, 1e-4


class _Member(NamedTuple):
    history: History
    evidence: Evidence
    scores: Floats


class _Group(Evidence):
    """score(i) = the geometric mean of the members' scores × how far they share i's broad links.

    So an item needs everyone's support, and no member's scores weigh more for being larger.
    `history` has what anyone has seen, and as dismissed, what anyone dislikes or is likely to.
    """

    above = 0.0

    def __init__(
        self, snapshot: Snapshot, histories: Sequence[History], method: Method, pad: bool
    ) -> None:
        if method.warns:
            raise InputError(f"{method.name} is for one person at a time.", "user")
        self._snapshot, self._members, count = snapshot, [], len(snapshot.catalogue.ids)
        self.is_fallback, self.scores = np.ones(count, np.bool_), _shared(snapshot, histories)
        unwanted = np.zeros(count, np.bool_)
        for history in histories:
            evidence = method.evidence(snapshot, history)
            self.lists_own_items = evidence.lists_own_items
            if pad or evidence.floor():
                evidence = Padded(snapshot, history, evidence, pad)
            self.is_fallback &= getattr(evidence, "is_fallback", False)
            scores = np.maximum(evidence.by_item(count), 0)
            self.scores *= scores ** (1 / len(histories))
            self._members.append(_Member(history, evidence, scores))
            unwanted |= _unwanted(snapshot, history)
        seen = np.unique(np.concatenate([history.items for history in histories]))
        self.history = NO_HISTORY._replace(
            items=seen, dismissed=np.flatnonzero(unwanted).astype(np.uint32)
        )

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        items = np.flatnonzero(allowed & (self.scores > 0))
        return items.astype(np.uint32), self.scores[items]

    def explain(self, item: int, score: float, method: str) -> Explanation:
        """Each member's own reasons, scaled so that all have an equal share of the score."""
        snapshot, summaries, reasons = self._snapshot, [], []
        for history, evidence, scores in self._members:
            user = snapshot.users[history.user]
            factor = score / len(self._members) / (scores[item] or np.inf)
            own = explain(snapshot, history, evidence, item, method)
            whose = f"For {snapshot.user_names[history.user] or user}:"
            summaries.append(f"{whose} {own.summary}")
            reasons += [
                each._replace(
                    contribution=float(each.contribution * factor),
                    text=f"{whose} {each.text}",
                    member=user,
                )
                for each in own.reasons
            ]
        reasons.sort(key=lambda reason: (reason.kind == "remainder", -abs(reason.contribution)))
        summary, fallback = " ".join(summaries), bool(self.is_fallback[item])
        return Explanation(own.item, own.title, score, method, summary, tuple(reasons), fallback)


def recommend(
    snapshot: Snapshot,
    histories: Sequence[History],
    method: Method,
    request: Request,
    pad: bool,
    why: bool,
) -> Results[Recommendation]:
    group = _Group(snapshot, histories, method, pad)
    # What `avoid` would list for anyone is left out already.
    filters = tuple(each for each in request.filters if each[0] != "hide_avoided")
    ranked = rank(snapshot, group.history, group, request._replace(filters=filters))
    is_fallback = group.is_fallback | (group.scores == 0)
    results = records(snapshot, NO_HISTORY, ranked._replace(is_fallback=is_fallback), False)
    for place, item in enumerate(ranked.items.tolist() if why else ()):
        found = group.explain(item, results[place].score, "")
        results[place] = results[place]._replace(why=found.summary, reasons=found.reasons)
    say_method(results, snapshot, method)
    notes = ranked.notes
    if not results:
        is_narrowed = bool(filters or request.offset)
        fix = "Loosen the filters or lower `offset`." if is_narrowed else "Try a smaller group."
        notes.append(method.why_unable(snapshot) or f"Nothing is left that suits everyone. {fix}")
    elif any(record.fallback for record in results):
        notes.append("Little in anyone's history leads to the items that are marked `fallback`.")
    results.note = " ".join(notes) or None
    return results


def explain_item(
    snapshot: Snapshot,
    histories: Sequence[History],
    method: Method,
    item_id: object,
    pad: bool,
    boost: object,
) -> Explanation:
    item = snapshot.item_index(as_id(item_id, "item"))
    if problem := method.why_unable(snapshot):
        raise InputError(problem, "method")
    group = _Group(snapshot, histories, method, pad)
    score = group.scores[item]
    if boost is not None:
        score *= factors_of(snapshot.catalogue, read_boosts(boost, "boost"))[0][item]
    found = group.explain(item, float(score), method.name)
    if item in group.history.dismissed:
        left_out = "It is left out, since someone dislikes it or is likely to."
        return found._replace(summary=f"{left_out} {found.summary}")
    return found


def _liking(snapshot: Snapshot, history: History) -> Floats:
    return likings(history.ratings, history.strengths, *liking_range(snapshot.scale))


def _unwanted(snapshot: Snapshot, history: History) -> Mask:
    """What this person dislikes, has dismissed, or is likely to dislike."""
    unwanted = np.zeros(len(snapshot.catalogue.ids), np.bool_)
    is_rated = ~np.isnan(history.ratings)
    if has_ratings(snapshot) and is_rated.any():
        rater = rater_of(snapshot, history)
        ratings = rater.ratings(np.arange(len(unwanted), dtype=np.uint32))
        ratings[history.items[is_rated]] = history.ratings[is_rated]
        unwanted = ratings < dislike_bar(snapshot, history, rater.model)
    unwanted[history.items[_liking(snapshot, history) < 0]] = True
    unwanted[history.dismissed] = True
    return unwanted


def _shared(snapshot: Snapshot, histories: Sequence[History]) -> Floats:
    """By item, up to 1: how far its least shared broad link is everyone's taste.

    People seldom rate what they keep away from, so no prediction shows it. What shows it is a kind
    of item that one member often likes, and another never does.
    """
    links = snapshot.catalogue.links
    broad = np.flatnonzero(links.is_broad)
    liked = [each.items[_liking(snapshot, each) > 0] for each in histories]
    linked = (links.by_item.column[entries_of(links.by_item, items)[1]] for items in liked)
    counts = np.array([np.bincount(own, minlength=len(links.kinds))[broad] for own in linked])
    sizes = np.array([[len(items)] for items in liked])
    shares = counts / np.maximum(sizes, 1)
    # Counts are set against what the group's share would give, so that a rare link proves little.
    expected = _SHARED_ENOUGH * shares.mean(axis=0) * sizes
    kept = ((counts + _SHARE_PRIOR) / (expected + _SHARE_PRIOR)).min(axis=0)
    items, features = links.items[links.live], links.features[links.live]
    raters = snapshot.ratings.raters
    overall = np.bincount(features, raters[items], len(links.kinds))[broad] / max(raters.sum(), 1)
    is_special = shares.max(axis=0) >= np.maximum(_SPECIAL_SHARE, _SPECIAL_LIFT * overall)
    is_foreign = ((counts == 0) & (sizes > 0)).any(axis=0)
    by_feature, factors = np.ones(len(links.kinds)), np.ones(links.item_count)
    by_feature[broad] = np.where(is_special & is_foreign, _NEXT_TO_NOTHING, kept**2)
    np.minimum.at(factors, items, by_feature[features])
    return factors
