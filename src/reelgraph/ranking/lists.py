"""The answers that users get: lists of items and of neighbours, and explanations."""

import time
from dataclasses import replace
from itertools import compress, repeat
from typing import Any

import numpy as np

from reelgraph.domain.changes import Rate, Record
from reelgraph.domain.errors import InputError
from reelgraph.domain.events import INTERACTION
from reelgraph.domain.records import NO_TIME, Explanation, Neighbor, Recommendation, as_id
from reelgraph.domain.results import Results
from reelgraph.methods.base import Method
from reelgraph.methods.blend import Blend
from reelgraph.methods.classic.neighbors import NeighborFinder
from reelgraph.methods.content import Content
from reelgraph.methods.evidence import Evidence
from reelgraph.methods.popular import Popular
from reelgraph.methods.recent import recent_pairs
from reelgraph.methods.registry import METHODS, choose
from reelgraph.methods.tables import HistoryMethod, TableMethod
from reelgraph.methods.trending import Trending
from reelgraph.ranking.conditions import factors_of, read_boosts
from reelgraph.ranking.rank import Padded, Ranked, rank
from reelgraph.ranking.reasons import explain
from reelgraph.ranking.request import Request
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import NO_HISTORY, History
from reelgraph.sync.replay import replay

_new_record = tuple.__new__


def recommend(
    snapshot: Snapshot,
    history: History,
    method: Method,
    request: Request,
    pad: bool,
    why: bool,
    evidence: Evidence | None = None,
) -> Results[Recommendation]:
    """`evidence` stands in for the method's own, where a database has worked it out."""
    evidence = evidence or method.evidence(snapshot, history)
    ranked = rank(snapshot, history, evidence, request, pad)
    results = records(snapshot, history, ranked, why)
    say_method(results, snapshot, method)
    notes = ranked.notes
    if not results:
        notes.append(why_empty(snapshot, history, method, request))
    elif problem := method.why_unable(snapshot):
        notes.append(problem)
    elif ranked.is_fallback is not None and any(record.fallback for record in results):
        notes.append(_why_filled(history, request))
    if caveat := method.caveat(snapshot):
        notes.append(caveat)
    results.note = " ".join(notes) or None
    return results


def _why_filled(history: History, request: Request) -> str:
    if request.is_complete:
        return "Little or nothing leads to the candidates that are marked `fallback`."
    if not len(history.items):
        return "Nothing is known of this taste yet, so these are what others choose."
    return "The history leads to few other items, so related or trending ones fill the list."


def similar(
    snapshot: Snapshot, item: int, by: str, content: Content, request: Request, why: bool
) -> Results[Recommendation]:
    """The list for someone who has chosen just this item."""
    own = np.array([item], np.uint32)
    fan = History(own, np.full(1, np.nan), np.full(1, NO_TIME), np.ones(1), dismissed=own)
    method: HistoryMethod = content
    if by == "ratings":
        # The default's table is the one that is always kept ready.
        default = choose(None, {}, snapshot.settings)
        method = default if isinstance(default, TableMethod) else Blend()

    # If the table has nothing for this item, a second round compares by content.
    notes = []
    while True:
        alone: Any = {"lasting": 0.0} | ({"trend": 0.0} if isinstance(method, Blend) else {})
        evidence = replace(method, **alone).evidence(snapshot, fan)
        ranked = rank(snapshot, fan, evidence, request)
        results = records(snapshot, NO_HISTORY, ranked, why)
        has_any = (results and not request.is_complete) or rank(
            snapshot, fan, evidence, Request(n=1)
        ).items.size
        if method is content or (has_any and snapshot.ratings.raters[item]):
            break
        method = content
        notes.append("No ratings link it to other items yet, so it is compared by content.")
    if not has_any:
        notes.append("Nothing shares enough with it. Add its attributes, or more ratings.")
    elif not results:
        notes.append("The filters or the offset leave nothing. Loosen one of them.")
    results.note = " ".join(ranked.notes + notes) or None
    say_method(results, snapshot, method)
    return results


def say_method(results: Results[Recommendation], snapshot: Snapshot, method: Method) -> None:
    results.method = method.name
    if method.learned:
        results.table_age = time.time() - snapshot.projection.made_at


def records(
    snapshot: Snapshot, history: History, ranked: Ranked, why: bool
) -> Results[Recommendation]:
    items, catalogue = ranked.items.tolist(), snapshot.catalogue
    evidence, fallback = ranked.evidence, ranked.fallback()
    neighbors: list[tuple[str, ...]] = [()] * len(items)
    if sources := evidence.neighbors_of(ranked.items):
        users = snapshot.users.take(sources[0].tolist())
        neighbors = [tuple(compress(users, rated)) for rated in sources[1].tolist()]
    fields = zip(
        catalogue.ids.take(items),
        catalogue.titles.take(items),
        ranked.scores.tolist(),
        repeat(False) if fallback is None else fallback.tolist(),
        neighbors,
        repeat(None),
        repeat(()),
    )
    # Skipping each record's Python-level constructor saves a tenth of a whole call.
    results = Results(Recommendation, map(_new_record, repeat(Recommendation), fields))
    for place, record in enumerate(results if why else ()):
        found = explain(snapshot, history, evidence, items[place], "")
        results[place] = record._replace(why=found.summary, reasons=found.reasons)
    return results


def explain_item(
    snapshot: Snapshot, history: History, method: Method, item_id: object, pad: bool, boost: object
) -> Explanation:
    """The score that a list would give the item, which may be that of its padding."""
    if problem := method.why_unable(snapshot):
        raise InputError(problem, "method")
    item, evidence = snapshot.item_index(as_id(item_id, "item")), method.evidence(snapshot, history)
    floor, is_fallback = evidence.floor(), False
    if (pad or floor) and sum(part.contributions.sum() for part in evidence.parts(item)) <= floor:
        padded = Padded(snapshot, history, evidence, pad)
        evidence, is_fallback = padded, bool(padded.is_fallback[item])
    if boost is not None:
        evidence *= factors_of(snapshot.catalogue, read_boosts(boost, "boost"))[0]
    return explain(snapshot, history, evidence, item, method.name, is_fallback)


def neighbors(
    snapshot: Snapshot, history: History, method: NeighborFinder, opposite: bool
) -> Results[Neighbor]:
    found = method.neighborhood(snapshot, history, opposite)
    users = found.users.tolist()
    ids, names = snapshot.users.take(users), snapshot.user_names.take(users)
    shared = found.shared[found.users].tolist()
    results = Results(Neighbor, map(Neighbor, ids, found.scores.tolist(), shared, names))
    results.method = method.name
    if not results:
        results.note = method.why_no_neighbors(snapshot, history, opposite)
    return results


def why_empty(snapshot: Snapshot, history: History, method: Method, request: Request) -> str:
    if problem := method.why_unable(snapshot):
        return problem
    unfiltered = Request(n=1, include_rated=request.include_rated)
    evidence = method.evidence(snapshot, history)
    if request.offset and rank(snapshot, history, evidence, request._replace(offset=0)).items.size:
        return "The list ends before this page. Lower `offset`."
    if rank(snapshot, history, evidence, unfiltered).items.size:
        return "The filters leave nothing. Loosen one of them."
    if not len(history.items) and not isinstance(method, Popular | Trending):
        return "There are no ratings to go by. Rate a few items first."
    return method.why_empty(snapshot, history)


def warm_up(snapshot: Snapshot) -> None:
    """Run every kernel that a request may need, on a copy of the graph with one more user."""
    lengths = snapshot.ratings.projected.by_user.lengths()
    if not lengths.any():
        return
    history = snapshot.ratings.as_projected(int(lengths.argmax()))
    items = snapshot.catalogue.ids.take(history.items[:20].tolist())
    rates = [Rate("", item, snapshot.scale.high, None) for item in items]
    snapshot = replay(snapshot, [Record("", items[0], INTERACTION), *rates])
    snapshot = replace(snapshot, recent=recent_pairs(snapshot))
    history = snapshot.ratings.of(snapshot.user_index(""))
    for name in (None, *METHODS):
        method = choose(name, {}, snapshot.settings)
        if not (name and method.table_spec()):
            recommend(snapshot, history, method, Request(), not name, why=True)
