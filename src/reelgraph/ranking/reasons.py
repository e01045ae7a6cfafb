"""Evidence put into words."""

import math
from collections.abc import Iterable

import numpy as np

from reelgraph.domain.records import LIKED_ABOVE_STARS, Explanation, Reason
from reelgraph.methods.evidence import Evidence, Part
from reelgraph.methods.kernels.scores import PRECISION
from reelgraph.runtime.compiler import Array
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History

MAX_REASONS = 20
_NAMED_IN_SUMMARY = 3
# A summary leaves out an item that adds less than this share of what the first does.
_WORTH_NAMING = 0.2
# The kinds of reason that are no relation. One with such a name gives reasons of the kind "link".
_OWN_KINDS = ("user", "item", "trend", "repeat", "popularity", "remainder")
_PERIODS = {1: "today", 7: "in the last week", 30: "in the last month", 365: "in the last year"}
# By the days between two choices.
_RHYTHMS = {1: "daily", 7: "weekly", 30: "monthly", 365: "yearly"}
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
    reasons = [
        _reason(snapshot, history, part, place)
        for part in parts
        for place in _largest(snapshot, part)
    ]
    if len(parts) > 1:
        reasons = sorted(reasons, key=lambda reason: -abs(reason.contribution))[:MAX_REASONS]
    score = float(sum(part.contributions.sum() for part in parts))
    summary = _summary(snapshot, history, parts, reasons, score)
    if others := sum(len(part.sources) for part in parts) - len(reasons):
        rest = score - math.fsum(reason.contribution for reason in reasons)
        text = f"{_count(others, 'smaller reason')} together."
        reasons.append(Reason("remainder", None, None, rest, text))
    ids, titles = snapshot.catalogue.ids, snapshot.catalogue.titles
    return Explanation(ids[item], titles[item], score, method, summary, tuple(reasons), fallback)


def _largest(snapshot: Snapshot, part: Part) -> list[int]:
    sizes = np.abs(np.round(part.contributions * PRECISION))
    # Neighbours come best first. Indexes of items and features depend on the order of writes.
    ties: Array = np.arange(len(sizes))
    if part.relation in ("paths", "likeness"):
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
        case "paths" | "likeness":
            item, title = snapshot.catalogue.ids[source], snapshot.catalogue.titles[source]
            rating = _my_rating(history, source)
            chose = "chose" if weight >= 0 else "turned down"
            mine = f"You {chose} {title}" if rating is None else f"You rated {title} {rating:g}"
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
    snapshot: Snapshot, history: History, parts: list[Part], reasons: list[Reason], score: float
) -> str:
    if not reasons:
        return "Nothing in your history leads to it."
    leading = [reason for reason in reasons if reason.contribution * score >= 0] or reasons
    first = leading[0]
    if first.kind == "popularity":
        return f"Popular: {first.text}" if first.count != 1 else first.text
    if first.kind in ("trend", "repeat"):
        return first.text
    if first.kind == "user":
        taste = "opposite" if (first.weight or 0) < 0 else "similar"
        ratings = next(p.values for p in parts if p.relation in ("correlation", "distance"))
        raters = _count(len(ratings), "user")
        return f"{raters} with {taste} taste gave it {ratings.mean():.2g} on average."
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
    return _because(snapshot, alike, score)


def _because(snapshot: Snapshot, reasons: list[Reason], score: float) -> str:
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
    if all(reason.rating is None for reason in named):
        return f"Because you chose {titles}."
    return f"Because you {'liked' if liked else 'rated'} {titles}."


def _count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def _people(number: float) -> str:
    return "1 person" if number == 1 else f"{number:,.0f} people"


def _join(phrases: Iterable[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last
