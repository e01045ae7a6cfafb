"""Cypher: the user's own queries, and the classic methods run in the database."""

import inspect
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from reelgraph.cypher import classic
from reelgraph.cypher.engine import Engine
from reelgraph.cypher.rows import Rows
from reelgraph.cypher.statement import check_query
from reelgraph.errors import InputError
from reelgraph.graph.local import LocalGraph
from reelgraph.graph.matrix import History
from reelgraph.graph.snapshot import Snapshot
from reelgraph.methods.base import Method
from reelgraph.methods.neighbors import NeighborMethod, Pearson
from reelgraph.model import Id, Neighbor, Recommendation
from reelgraph.ranking import Query
from reelgraph.recommender.core import Core, Visit
from reelgraph.recommender.requests import choose_neighbors, make_query
from reelgraph.recommending import recommend
from reelgraph.results import Results


class Querying(Core):
    def cypher(self, query: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        """Run one statement, and get its rows as dicts.

        A server runs it as it is, writes included. For a local file it runs on an embedded copy
        of the graph and can only read: it gives Neo4j's rows, or is refused with a rewrite.
        """
        parameters = {} if parameters is None else parameters
        if not isinstance(parameters, Mapping) or not all(isinstance(k, str) for k in parameters):
            raise InputError("`parameters` must map names to values.", "parameters")
        check_query(query)
        return self._engine.query(query, parameters)

    def show_cypher(
        self,
        user: Id | None = None,
        n: int = 10,
        *,
        ratings: Visit | None = None,
        method: str | None = None,
        **keywords: Any,
    ) -> str:
        """The Cypher for a call of `recommend`, whose keywords it takes, with its values filled in.

        It is ready to paste into Neo4j Browser or Memgraph Lab. For `avoid`, name that method.
        """
        filters = inspect.signature(make_query).parameters
        query = make_query(n, **{name: keywords[name] for name in keywords if name in filters})
        options = {name: keywords[name] for name in keywords.keys() - {*filters, "why"}}
        snapshot, history, chosen = self._request(user, ratings, method, options)
        statement = classic.filtered_statement(snapshot, history, chosen, query)
        return self._engine.adapt(statement, snapshot).inlined()

    def show_neighbors_cypher(
        self,
        user: Id | None = None,
        n: int = 10,
        *,
        ratings: Visit | None = None,
        method: str = Pearson.name,
        opposite: bool = False,
        **options: object,
    ) -> str:
        """The Cypher for a call of `neighbors`, as `show_cypher` gives it for `recommend`."""
        chosen = choose_neighbors(n, method, options)
        snapshot, history = self._asker(user, ratings)
        statement = classic.neighbors_statement(snapshot, history, chosen, opposite)
        return self._engine.adapt(statement, snapshot).inlined()

    def close(self) -> None:
        self.__dict__.pop("_engine", None)
        super().close()

    @cached_property
    def _engine(self) -> Engine:
        if isinstance(self._live, LocalGraph):
            from reelgraph.cypher.embedded import Embedded

            return Embedded(self._live)
        from reelgraph.cypher.server import Server
        from reelgraph.graph.server import ServerGraph

        assert isinstance(self._live, ServerGraph)
        return Server(self._live)

    def _recommend_in_database(
        self,
        snapshot: Snapshot,
        history: History,
        method: Method,
        query: Query,
        pad: bool,
        why: bool,
    ) -> Results[Recommendation]:
        def answer(snapshot: Snapshot, history: History) -> tuple[Results[Recommendation], bool]:
            evidence = classic.DatabaseEvidence(self._engine, snapshot, history, method, query)
            results = recommend(snapshot, history, method, query, pad, why, evidence)
            return results, evidence.is_behind

        results, is_behind = answer(snapshot, history)
        if is_behind:
            self._live.refresh()
            if history.user >= 0:
                asker = self._asker(snapshot.users[history.user])
            else:
                items = snapshot.catalogue.ids.take(history.items.tolist())
                ratings = [x if x == x else None for x in history.ratings.tolist()]
                asker = self._asker(None, dict(zip(items, ratings, strict=True)))
            results, _ = answer(*asker)
        return results

    def _neighbors_in_database(
        self, snapshot: Snapshot, history: History, method: NeighborMethod, opposite: bool
    ) -> Results[Neighbor]:
        return classic.neighbors(self._engine, snapshot, history, method, opposite)
