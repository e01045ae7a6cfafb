"""The classic methods as Cypher. The database scores; ranking and reasons are the usual ones."""

import math
from typing import Any

import numpy as np

from reelgraph.compiled import Indexes, Mask
from reelgraph.cypher.engine import Engine
from reelgraph.cypher.statement import Statement
from reelgraph.errors import InputError
from reelgraph.graph.matrix import History
from reelgraph.graph.snapshot import Snapshot
from reelgraph.methods.base import Method
from reelgraph.methods.evidence import Candidates, Evidence, Part
from reelgraph.methods.neighbors import Avoid, Closest, NeighborMethod, Pearson
from reelgraph.methods.paths import Paths
from reelgraph.methods.selection import PRECISION
from reelgraph.model import Neighbor
from reelgraph.ranking import Query, allowed_items
from reelgraph.results import Results

CLASSIC = (Closest, Paths, Pearson, Avoid)


def items_statement(
    snapshot: Snapshot, history: History, method: Method, query: Query, **filters: list[str]
) -> Statement:
    """Of the query, this takes the page and `include_rated`. `filters` are lists of item ids."""
    shared: dict[str, Any] = {"n": query.n, "offset": query.offset, **filters}
    shared |= {"user": _user(snapshot, history), "include_rated": bool(query.include_rated)}
    match method:
        case Paths():
            threshold = None if method.threshold == "mean" else method.cutoff(snapshot, history)
            return Statement.load("paths", **shared, threshold=threshold)
        case Pearson() | Closest():
            return Statement.load(_family(method), **shared, **_options(method, method.opposite))
    names = ", ".join(classic.name for classic in CLASSIC)
    raise InputError(
        f"The method {method.name} has no Cypher. Set `method` to one that has: {names}.", "method"
    )


def neighbors_statement(
    snapshot: Snapshot, history: History, method: NeighborMethod, opposite: bool
) -> Statement:
    options = _options(method, opposite)
    return Statement.load(f"{_family(method)}_neighbors", user=_user(snapshot, history), **options)


def filtered_statement(
    snapshot: Snapshot, history: History, method: Method, query: Query
) -> Statement:
    """A statement that needs no ranking after it: the filters are in it, as the shorter list."""
    allowed = allowed_items(snapshot, history, query)
    excluded = _unfiltered(snapshot, history, query) & ~allowed
    name, mask = ("excluded", excluded) if excluded.sum() <= allowed.sum() else ("only", allowed)
    ids = sorted(snapshot.catalogue.ids.take(np.flatnonzero(mask).tolist()))
    filters = {name: ids} if excluded.any() else {}
    statement = items_statement(snapshot, history, method, query, **filters)
    if query.variety:
        remark = (
            "// Variety is not part of this query: Reelgraph reorders the best rows afterwards."
        )
        return statement._replace(text=f"{remark}\n{statement.text}")
    return statement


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

    On a server that others write to, the snapshot may lag. `is_behind` tells that it showed.
    """

    def __init__(
        self, engine: Engine, snapshot: Snapshot, history: History, method: Method, query: Query
    ) -> None:
        self._engine, self._snapshot, self._history = engine, snapshot, history
        self._method, self._query = method, query
        self._rows: dict[int, list[Any]] = {}
        self._explaining: Evidence | None = None
        self.lowest_first = isinstance(method, Avoid)
        self.is_behind = False

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        snapshot, history = self._snapshot, self._history
        unfiltered = _unfiltered(snapshot, history, self._query)
        # Ranking filters the rows, so ask for one more for each item that it could drop.
        page = self._query._replace(offset=0, n=wanted + int((unfiltered & ~allowed).sum()))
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
        # No engine promises the order of what it collects.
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


def _user(snapshot: Snapshot, history: History) -> str:
    if history.user < 0:
        raise InputError(
            "Cypher reads the database, and a visitor's ratings are not in it."
            " Store them with `rate`, and give the user.",
            "ratings",
        )
    return snapshot.users[history.user]


def _family(method: NeighborMethod) -> str:
    return Pearson.name if method.correlates else Closest.name


def _options(method: NeighborMethod, opposite: bool) -> dict[str, int]:
    sign = -1 if opposite else 1
    return {"neighbors": method.neighbors, "min_shared": method.min_shared, "sign": sign}


def _unfiltered(snapshot: Snapshot, history: History, query: Query) -> Mask:
    """The items that the statements themselves let through."""
    return allowed_items(snapshot, history, Query(include_rated=query.include_rated))
