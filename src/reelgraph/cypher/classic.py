"""The classic methods as Cypher. The database scores items, and Reelgraph ranks and explains."""

import math
import re
from typing import Any

import numpy as np

from reelgraph.cypher.engine import Engine
from reelgraph.cypher.statement import Statement, parameters_in
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Neighbor
from reelgraph.domain.results import Results
from reelgraph.methods.base import Method
from reelgraph.methods.classic.neighbors import Avoid, Closest, NeighborMethod, Pearson
from reelgraph.methods.classic.paths import Paths
from reelgraph.methods.evidence import Candidates, Evidence, Part
from reelgraph.methods.kernels.scores import PRECISION
from reelgraph.ranking.request import Request
from reelgraph.runtime.compiler import Indexes, Mask
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History

CLASSIC = (Closest, Paths, Pearson, Avoid)
# A visitor has no node, so each use of `me` in the files becomes a use of a parameter.
_FOR_A_VISITOR = {
    r"OPTIONAL MATCH \(me.*\n": "",
    r"MATCH \(me.*?\)-\[\w+:RATED\]->\(movie:Movie\)": (
        "UNWIND $ratings AS mine\nMATCH (movie:Movie {id: mine.item})"
    ),
    r"me, avg\(r\.rating\)": "avg(mine.value)",
    r", (count\(mine\) AS )?my_edges|, max\(mine\.rating\) AS my_rating": "",
    r"CASE WHEN my_rating > threshold": "CASE WHEN movie.id IN $liked",
    r"my_edges = 0": "NOT movie.id IN $seen",
    r"mine\.rating": "mine.value",
    r"\bme, |other\.id <> me\.id AND ": "",
}
# What a request asks for that its query does not do.
_AFTERWARDS = {
    "boost": "Boosts are not part of this query: Reelgraph multiplies all scores before paging.",
    "is_complete": "The items of `among` that have no score are added by Reelgraph afterwards.",
    "variety": "Variety is not part of this query: Reelgraph reorders the best rows afterwards.",
}


def items_statement(
    snapshot: Snapshot, history: History, method: Method, request: Request, **filters: list[str]
) -> Statement:
    """Only the page and `include_rated` of the request apply. `filters` are lists of item ids."""
    shared: dict[str, Any] = {"n": request.n, "offset": request.offset, **filters}
    shared["include_rated"] = _keeps_rated(history, request)
    match method:
        case Paths():
            cutoff = method.cutoff(snapshot, history)
            threshold = None if method.threshold == "mean" else cutoff
            return _load("paths", snapshot, history, cutoff, **shared, threshold=threshold)
        case Pearson() | Closest():
            options = _options(method, method.opposite)
            return _load(_family(method), snapshot, history, **shared, **options)
    names = ", ".join(classic.name for classic in CLASSIC)
    raise InputError(
        f"The method {method.name} has no Cypher. Set `method` to one that has: {names}.", "method"
    )


def neighbors_statement(
    snapshot: Snapshot, history: History, method: NeighborMethod, opposite: bool
) -> Statement:
    return _load(f"{_family(method)}_neighbors", snapshot, history, **_options(method, opposite))


def filtered_statement(
    snapshot: Snapshot, history: History, method: Method, request: Request
) -> Statement:
    """A statement with the filters in it, as allowed or excluded ids, whichever are fewer."""
    allowed = request.allowed(snapshot, history)
    excluded = _unfiltered(snapshot, history, request) & ~allowed
    name, mask = ("excluded", excluded) if excluded.sum() <= allowed.sum() else ("only", allowed)
    ids = sorted(snapshot.catalogue.ids.take(np.flatnonzero(mask).tolist()))
    filters = {name: ids} if excluded.any() else {}
    statement = items_statement(snapshot, history, method, request, **filters)
    remarks = [f"// {text}" for field, text in _AFTERWARDS.items() if getattr(request, field)]
    return statement._replace(text="\n".join([*remarks, statement.text]))


def neighbors(
    engine: Engine, snapshot: Snapshot, history: History, method: NeighborMethod, opposite: bool
) -> Results[Neighbor]:
    statement = neighbors_statement(snapshot, history, method, opposite)
    rows = engine.run(engine.adapt(statement, snapshot))
    found = (Neighbor(user, score, shared, name) for user, name, score, shared in rows)
    results = Results(Neighbor, found)
    results.method = method.name
    if not results:
        results.note = method.why_no_neighbors(snapshot, history, opposite)
    return results


class DatabaseEvidence(Evidence):
    """Scores and neighbours come from the database, and the parts of a score from the snapshot.

    Other programs may write to a remote database. `is_behind` is set if the two are seen to differ.
    """

    def __init__(
        self, engine: Engine, snapshot: Snapshot, history: History, method: Method, request: Request
    ) -> None:
        self._engine, self._snapshot, self._history = engine, snapshot, history
        self._method, self._request = method, request
        self._rows: dict[int, list[Any]] = {}
        self._explaining: Evidence | None = None
        self.lowest_first = isinstance(method, Avoid)
        self.is_behind = False

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        snapshot, history = self._snapshot, self._history
        unfiltered = _unfiltered(snapshot, history, self._request)
        # Ranking filters the rows, so ask for one more for each item that it could drop.
        page = self._request._replace(offset=0, n=wanted + int((unfiltered & ~allowed).sum()))
        scores: dict[int, float] = {}
        statement = items_statement(snapshot, history, self._method, page)
        for row in self._engine.run(self._engine.adapt(statement, snapshot)):
            item = snapshot.catalogue.ids.find(row[0])
            if item is None or not unfiltered[item]:
                self.is_behind = True
            elif allowed[item]:
                scores[item], self._rows[item] = row[2], row
        return np.fromiter(scores, np.uint32), np.fromiter(scores.values(), np.float64)

    def neighbors_of(self, items: Indexes) -> tuple[Indexes, Mask] | None:
        if not isinstance(self._method, NeighborMethod):
            return None
        raters = [
            dict(zip(*self._rows[item][3:], strict=True)) if item in self._rows else {}
            for item in items.tolist()
        ]
        weights = {user: weight for rated in raters for user, weight in rated.items()}
        known = {
            user: at for user in weights if (at := self._snapshot.users.find(user)) is not None
        }
        self.is_behind |= len(known) < len(weights)
        # No engine guarantees the order of collect(), so the neighbours are sorted here.
        sign = 1 if self._method.correlates != self._method.opposite else -1
        users = sorted(known, key=lambda u: (-math.floor(sign * weights[u] * PRECISION + 0.5), u))
        rated = np.array([[user in rated for user in users] for rated in raters], np.bool_)
        return np.array([known[user] for user in users], np.uint32), rated

    def parts(self, item: int) -> list[Part]:
        self._explaining = self._explaining or self._method.evidence(self._snapshot, self._history)
        parts = self._explaining.parts(item)
        total = sum(part.contributions.sum() for part in parts)
        self.is_behind |= not math.isclose(total, self._rows[item][2], abs_tol=1 / PRECISION)
        return parts


def _load(
    name: str, snapshot: Snapshot, history: History, cutoff: float = math.inf, **parameters: Any
) -> Statement:
    """Load a method's Cypher for a stored user or a visitor. Ratings above `cutoff` are likes."""
    if history.user >= 0:
        return Statement.load(name, user=snapshot.users[history.user], **parameters)
    seen = snapshot.catalogue.ids.take(history.items.tolist())
    rated = [(item, x) for item, x in zip(seen, history.ratings.tolist(), strict=True) if x == x]
    if not rated:
        raise InputError("For Cypher, a visitor needs at least one item with a rating.", "ratings")
    text = Statement.load(name, **parameters).text
    for stored, visitor in _FOR_A_VISITOR.items():
        text = re.sub(stored, visitor, text)
    parameters["ratings"] = [{"item": item, "value": rating} for item, rating in rated]
    parameters |= {"seen": list(seen), "liked": [item for item, x in rated if x > cutoff]}
    return Statement(text, {key: parameters[key] for key in parameters_in(text)})


def _family(method: NeighborMethod) -> str:
    return Pearson.name if method.correlates else Closest.name


def _options(method: NeighborMethod, opposite: bool) -> dict[str, int]:
    sign = -1 if opposite else 1
    return {"neighbors": method.neighbors, "min_shared": method.min_shared, "sign": sign}


def _keeps_rated(history: History, request: Request) -> bool:
    """Edges alone do not tell what events add up to. For one who has events, filters do that."""
    return bool(request.include_rated or len(history.events))


def _unfiltered(snapshot: Snapshot, history: History, request: Request) -> Mask:
    """The items that a statement can return when it has no filters."""
    items = snapshot.catalogue.visible.copy()
    items[history.items] &= _keeps_rated(history, request)
    return items
