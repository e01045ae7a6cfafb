"""Evidence put into words."""

import math
from collections.abc import Iterable

import numpy as np

from reelgraph.domain.records import LIKED_ABOVE_STARS, Explanation, Reason
from reelgraph.methods.evidence import Evidence, Part
from reelgraph.methods.kernels.scores import PRECISION
from reelgraph.ranking.pairs import count_pairs
from reelgraph.ranking.rating_reasons import GENERAL_KINDS, rating_reason, rating_summary
from reelgraph.runtime.compiler import Array
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History

MAX_REASONS = 20
_NAMED_IN_SUMMARY = 3
# A summary leaves out an item that adds less than this share of what the first does.
_WORTH_NAMING = 0.2
# The kinds of reason that are no relation. One with such a name gives reasons of the kind "link".
_OWN_KINDS = ("user", "item", "trend", "repeat", "popularity", "remainder", *GENERAL_KINDS)
_PERIODS = {1: "today", 7: "in the last week", 30: "in the last month", 365: "in the last year"}
# By the days between two choices.
_RHYTHMS = {1: "daily", 7: "weekly", 30: "monthly", 365: "yearly"}
# This many people are weak evidence.
_FEW_PEOPLE = 2
# One gap makes no rhythm.
_LEAST_FOR_RHYTHM = 3


def explain(
    snapshot: Snapshot,
    history: History,
    evidence: Evidence,
    item: int,
    method: str,
    fallback: bool = False,
) -> Explanation:
    """The largest contributions one by one, then a remainder, so that they add up."""
    parts = [part for part in evidence.parts(item) if len(part.sources)]
    reasons = [reason for part in parts for reason in _reasons(snapshot, history, part, item)]
    if len(parts) > 1:
        reasons.sort(
            key=lambda each: -math.inf if each.kind in GENERAL_KINDS else -abs(each.contribution)
        )
        del reasons[MAX_REASONS:]
    score = float(sum(part.contributions.sum() for part in parts))
    summary = _summary(snapshot, history, item, parts, reasons, score)
    if others := sum(len(part.sources) for part in parts) - len(reasons):
        rest = score - math.fsum(reason.contribution for reason in reasons)
        text = f"{_count(others, 'smaller reason')} together."
        reasons.append(Reason("remainder", None, None, rest, text))
    ids, titles = snapshot.catalogue.ids, snapshot.catalogue.titles
    return Explanation(ids[item], titles[item], score, method, summary, tuple(reasons), fallback)


def _reasons(snapshot: Snapshot, history: History, part: Part, item: int) -> list[Reason]:
    places = _largest(snapshot, part)
    if part.relation != "taste":
        return [_reason(snapshot, history, part, place) for place in places]
    sources, weights, _, shares = (column[places] for column in part[1:])
    ids, titles = snapshot.catalogue.ids, snapshot.catalogue.titles
    links, listed, reasons = snapshot.catalogue.links, sources.tolist(), []
    ratings = np.full(len(sources), np.nan)
    if len(history.items):
        ratings = history.ratings[history.items.searchsorted(sources)]
    # Where there are only events, nobody has rated anything.
    did = "chose" if len(snapshot.ratings.log.events) or not snapshot.rating_scale else "rated"
    for source, title, weight, share, rating, (both, after), feature in zip(
        ids.take(listed),
        titles.take(listed),
        weights.tolist(),
        shares.tolist(),
        [None if math.isnan(rating) else rating for rating in ratings.tolist()],
        count_pairs(snapshot, item, sources, _NAMED_IN_SUMMARY).tolist(),
        links.shared(item, sources).tolist(),
        strict=True,
    ):
        is_sequel = after > _FEW_PEOPLE and 2 * after > both
        count = after if is_sequel else both
        facts = []
        if feature >= 0:
            relation, _, name = links.feature(feature)
            facts.append(f"this {_phrase(snapshot, relation, [name])} too")
        if count:
            only = "only " * (count <= _FEW_PEOPLE and not facts)
            facts.append(f"{only}{_people(count)} {did} {'this after it' if is_sequel else 'both'}")
        fact = "; ".join(facts) or "this may go with it"
        if not len(history.items):
            text = f"It goes with {title}: {fact}." if facts else f"It may go with {title}."
        else:
            against = ", which counts against it" * (share < 0)
            text = f"{_mine(title, rating, weight)}, and {fact}{against}."
        reasons.append(Reason("item", source, title, share, text, weight, rating, count))
    return reasons


def _mine(title: str, rating: float | None, weight: float) -> str:
    chose = "chose" if weight >= 0 else "turned down"
    return f"You {chose} {title}" if rating is None else f"You rated {title} {rating:g}"


def _largest(snapshot: Snapshot, part: Part) -> list[int]:
    sizes = np.abs(np.round(part.contributions * PRECISION))
    # Neighbours come best first. Indexes of items and features depend on the order of writes.
    ties: Array = np.arange(len(sizes))
    if part.relation in ("paths", "likeness", "taste", "surprise"):
        ties = snapshot.catalogue.ids.ranks[part.sources]
    elif part.relation == "feature":
        features = list(map(snapshot.catalogue.links.feature, part.sources.tolist()))
        ties[sorted(ties.tolist(), key=features.__getitem__)] = ties.copy()
    places: list[int] = np.lexsort((ties, -sizes))[:MAX_REASONS].tolist()
    return places


def _reason(snapshot: Snapshot, history: History, part: Part, place: int) -> Reason:
    source, weight, value, share = (column.item(place) for column in part[1:])
    match part.relation:
        case "correlation" | "distance":
            user = snapshot.users[source]
            name = snapshot.user_names[source] or f"User {user}"
            taste = "opposite to" if weight < 0 else "like"
            text = (
                f"{name}, whose taste is {taste} yours ({part.relation} {weight:.2f}),"
                f" rated it {value:g}."
            )
            return Reason("user", user, name, share, text, weight, value)
        case "paths" | "likeness" | "taste":
            item, title = snapshot.catalogue.ids[source], snapshot.catalogue.titles[source]
            rating = _my_rating(history, source)
            mine = _mine(title, rating, weight)
            if part.relation == "paths":
                text = f"{mine}; {_count(value, 'other fan')} of it also liked this."
            elif rating is None and source not in history.items:
                text = f"It goes with {title}."
            elif value < 0:
                text = f"{mine}, and its fans tend to pass this by."
            elif share < 0:
                text = f"{mine}, and this goes with it, which counts against it."
            else:
                text = f"{mine}, and this goes with it."
            return Reason("item", item, title, share, text, weight, rating)
        case "feature":
            relation, feature, name = snapshot.catalogue.links.feature(source)
            text = f"It {_phrase(snapshot, relation, [name])}{_like_others(history, share)}."
            kind = "link" if relation in _OWN_KINDS else relation
            return Reason(kind, feature, name, share, text, weight)
        case "standing" | "level" | "surprise" | "bend":
            return rating_reason(snapshot, history, part, place)
        case "popularity":
            text = f"{_count(value, 'user')} rated it."
            return Reason("popularity", None, None, share, text, count=int(value))
        case "trend":
            kind = "trend" if weight in _PERIODS else "popularity"
            return Reason(kind, None, None, share, _trend(value, weight), count=int(value))
        case "repeat":
            return Reason("repeat", None, None, share, _repeat(value, weight), count=int(value))


def _trend(people: float, days: float) -> str:
    """One person is not called a trend."""
    if days not in _PERIODS:
        return f"{_people(people)} chose it."
    period = _PERIODS[int(days)]
    if people == 1:
        return f"1 person chose it {period}."
    return f"Trending: {_people(people)} {period}."


def _repeat(times: float, gap: float) -> str:
    """`gap` is the mean number of days between two times, or NaN."""
    chosen = "You chose this " + {1: "once", 2: "twice"}.get(int(times), f"{times:,.0f} times")
    if times < _LEAST_FOR_RHYTHM or math.isnan(gap):
        return f"{chosen}."
    for days, unit in ((365, "year"), (30, "month"), (7, "week"), (1, "day")):
        if gap >= 0.8 * days and (number := round(gap / days)) > 1:
            return f"{chosen}, about every {number} {unit}s."
        if gap >= 0.8 * days:
            return f"{chosen}, about {_RHYTHMS[days]}."
    return f"{chosen}, about daily."


def _my_rating(history: History, item: int) -> float | None:
    place = history.place_of(item)
    return (
        None if place is None or np.isnan(history.ratings[place]) else float(history.ratings[place])
    )


def _phrase(snapshot: Snapshot, relation: str, names: Iterable[str | None]) -> str:
    """Quotation marks around a phrase's gap go around each name."""
    links = snapshot.catalogue.links
    kind = links.kind_named.get(relation)
    phrase = "has {}" if kind is None else links.relations[kind].phrase
    gap = "“{}”" if "“{}”" in phrase else "{}"
    return phrase.replace(gap, _join(gap.format(name) for name in names))


def _like_others(history: History, share: float) -> str:
    """The end of a sentence. An empty history means that `similar` is comparing two items."""
    if not len(history.items):
        return " too"
    return f", like others you {'liked' if share >= 0 else 'disliked'}"


def _summary(
    snapshot: Snapshot,
    history: History,
    item: int,
    parts: list[Part],
    reasons: list[Reason],
    score: float,
) -> str:
    if not reasons:
        return f"Nothing{' in your history' * bool(len(history.items))} leads to it."
    if parts[0].relation == "standing":
        return rating_summary(snapshot, parts)
    leading = [reason for reason in reasons if reason.contribution * score >= 0] or reasons
    # My items speak together, so a trend leads only if it adds more than all of them.
    of_items = [reason for reason in leading if reason.kind == "item"]
    taste = sum(part.contributions.sum() for part in parts if part.relation == "taste")
    first = of_items[0] if of_items and 2 * taste >= score > 0 else leading[0]
    if taste and 2 * taste < score:
        first = next((reason for reason in leading if reason.source is None), first)
    if first.kind == "popularity":
        return f"Popular: {first.text}" if first.count != 1 else first.text
    if first.kind in ("trend", "repeat"):
        return first.text
    if first.kind == "user":
        kind = "opposite" if (first.weight or 0) < 0 else "similar"
        ratings = next(p.values for p in parts if p.relation in ("correlation", "distance"))
        raters = _count(len(ratings), "user")
        return f"{raters} with {kind} taste gave it {ratings.mean():.2g} on average."
    is_link = first.kind not in _OWN_KINDS
    alike = [r for r in leading if r.kind == first.kind or (is_link and r.kind not in _OWN_KINDS)]
    named = alike[:_NAMED_IN_SUMMARY]
    if first.kind != "item":
        kinds = dict.fromkeys(reason.kind for reason in named)
        phrases = _join(
            _phrase(snapshot, kind, [r.name for r in named if r.kind == kind]) for kind in kinds
        )
        return f"It {phrases}{_like_others(history, score)}."
    if not len(history.items):
        return first.text
    return _because(snapshot, alike, score, _is_weak(snapshot, item, alike))


def _is_weak(snapshot: Snapshot, item: int, reasons: list[Reason]) -> bool:
    """Whether few people, and no link, stand behind each of the reasons that lead."""
    leading = reasons[:_NAMED_IN_SUMMARY]
    if any(reason.count is None or reason.count > _FEW_PEOPLE for reason in leading):
        return False
    sources = np.array([snapshot.item_index(str(reason.source)) for reason in leading])
    return bool((snapshot.catalogue.links.shared(item, sources) < 0).all())


def _because(snapshot: Snapshot, reasons: list[Reason], score: float, is_weak: bool) -> str:
    """Name the one or two of my items that add most. Liked items go before those only rated."""
    # An item that I disliked adds to the score of one that its fans pass by, and the reverse.
    is_disliked = (reasons[0].weight or 0) < 0
    least = abs(reasons[0].contribution) * _WORTH_NAMING
    notable = [
        reason
        for reason in reasons
        if ((reason.weight or 0) < 0) == is_disliked and abs(reason.contribution) >= least
    ]
    liked_above = snapshot.scale.from_stars(LIKED_ABOVE_STARS)
    liked = [reason for reason in notable if reason.rating is None or reason.rating > liked_above]
    named = (liked or notable)[:2]
    titles = _join(str(reason.name) for reason in named)
    if is_disliked:
        return f"It is {'like' if score < 0 else 'unlike'} {titles}, which you did not like."
    if score < 0:
        return f"Fans of {titles} tend to pass it by."
    did = "chose" if all(each.rating is None for each in named) else "liked" if liked else "rated"
    return f"Because you {did} {titles}{', though the evidence is thin' * is_weak}."


def _count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def _people(number: float) -> str:
    return "1 person" if number == 1 else f"{number:,.0f} people"


def _join(phrases: Iterable[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last
