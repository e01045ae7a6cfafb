"""Ranked indexes as the records that users get."""

import time
from itertools import compress, repeat

from reelgraph.domain.records import Explanation, Neighbor, Recommendation
from reelgraph.domain.results import Results
from reelgraph.methods.base import Method
from reelgraph.methods.classic.neighbors import Neighborhood, NeighborMethod
from reelgraph.methods.evidence import Evidence
from reelgraph.methods.popular import Popular
from reelgraph.ranking.rank import Padded, Ranked, Request, rank
from reelgraph.ranking.reasons import explain
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.matrix import History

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
    results.method = method.name
    if method.learned:
        results.table_age = time.time() - snapshot.projection.made_at
    if ranked.evidence is not evidence and any(record.fallback for record in results):
        results.note = (
            "Too little is known of this taste, so related or popular items fill the list."
        )
    elif not results:
        results.note = why_empty(snapshot, history, method, request)
    if caveat := method.caveat(snapshot):
        results.note = f"{results.note} {caveat}" if results.note else caveat
    return results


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
    snapshot: Snapshot, history: History, method: Method, item: int, pad: bool
) -> Explanation:
    """The score that a list would give the item, which may be that of its padding."""
    evidence = method.evidence(snapshot, history)
    found = explain(snapshot, history, evidence, item, method.name)
    if (pad or evidence.floor()) and found.score <= evidence.floor():
        padded = Padded(snapshot, history, evidence, pad)
        if padded.is_fallback[item]:
            return explain(snapshot, history, padded, item, method.name, fallback=True)
    return found


def list_neighbors(
    snapshot: Snapshot,
    history: History,
    method: NeighborMethod,
    found: Neighborhood,
    opposite: bool,
) -> Results[Neighbor]:
    users = found.users.tolist()
    ids, names = snapshot.users.take(users), snapshot.user_names.take(users)
    shared = found.shared[found.users].tolist()
    results = Results(Neighbor, map(Neighbor, ids, found.scores.tolist(), shared, names))
    results.method = method.name
    if not results:
        results.note = method.why_no_neighbors(snapshot, history, opposite)
    return results


def why_empty(snapshot: Snapshot, history: History, method: Method, request: Request) -> str:
    unfiltered = Request(n=1, include_rated=request.include_rated)
    evidence = method.evidence(snapshot, history)
    if request.offset and rank(snapshot, history, evidence, request._replace(offset=0)).items.size:
        return "The list ends before this page. Lower `offset`."
    if rank(snapshot, history, evidence, unfiltered).items.size:
        return "The filters leave nothing. Loosen one of them."
    if not len(history.items) and not isinstance(method, Popular):
        return "There are no ratings to go by. Rate a few items first."
    return method.why_empty(snapshot, history)
