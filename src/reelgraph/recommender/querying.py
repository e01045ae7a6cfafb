"""Cypher: the user's own queries, and the classic methods run in the database."""

import inspect
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from reelgraph.cypher import classic
from reelgraph.cypher.engine import Engine, QueryResult
from reelgraph.cypher.statement import check_query
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Id, Neighbor, Recommendation
from reelgraph.domain.results import Results
from reelgraph.methods.base import Method
from reelgraph.methods.classic.neighbors import NeighborMethod, Pearson
from reelgraph.ranking.lists import recommend
from reelgraph.ranking.rank import Request
from reelgraph.ranking.request import choose_neighbors, make_request
from reelgraph.recommender.core import Core, Visit
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.matrix import History
from reelgraph.sync.local import LocalGraph


class Querying(Core):
    def cypher(self, query: str, parameters: Mapping[str, Any] | None = None) -> QueryResult:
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
        filters = inspect.signature(make_request).parameters
        query = make_request(n, **{name: keywords[name] for name in keywords if name in filters})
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
            from reelgraph.cypher.embedded import EmbeddedEngine

            return EmbeddedEngine(self._live)
        from reelgraph.cypher.remote import RemoteEngine
        from reelgraph.sync.remote import RemoteGraph

        assert isinstance(self._live, RemoteGraph)
        return RemoteEngine(self._live)

    def _recommend_in_database(
        self,
        snapshot: Snapshot,
        history: History,
        method: Method,
        query: Request,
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
