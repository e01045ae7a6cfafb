"""The Cypher engine for Neo4j and Memgraph, whose graph may use other names and value types."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from neo4j.graph import Node, Path, Relationship

from reelgraph.cypher.engine import QueryResult, as_node, as_path, as_relationship
from reelgraph.cypher.statement import Statement, bare
from reelgraph.domain.errors import InputError
from reelgraph.snapshot import Snapshot
from reelgraph.stores.bolt.properties import as_rating, as_seconds, counted_edge
from reelgraph.sync.remote import RemoteGraph

# This puts a mapping's placeholders into our .cypher files. Ids and ratings may have any type.
_RENAMED = {
    r":User\b": ":<user_label>",
    r":Movie\b": ":<item_label>",
    r":RATED\b": ":<rating_type>",
    r"\{id: \$user": "{<user_id>: $user",
    r"\{id: mine": "{<item_id>: mine",
    r"other\.id <> me\.id": "other <> me",
    r"other\.id\b": "toString(other.<user_id>)",
    r"other\.name\b": "toString(other.<user_name>)",
    r"movie\.id\b": "toString(movie.<item_id>)",
    r"movie\.title\b": "movie.<item_title>",
    r"NOT coalesce\(movie\.hidden, false\)": "coalesce(movie.hidden, false) <> true",
}
_RATING = r"toFloat(\1.<rating_property>)"
# Data frames write NaN for a missing rating, and Cypher would treat that as a number.
_FINITE_RATING = f"CASE WHEN abs({_RATING}) < 1e308 THEN {_RATING} END"

# A query without these words cannot write, so the snapshot stays valid after it.
_MAY_WRITE = re.compile(
    r"\b(CALL|CREATE|DELETE|DROP|INSERT|MERGE|RECOVER|REMOVE|SET)\b", re.IGNORECASE
)
_NODE_COUNTS = """MATCH (x:<user_label>) RETURN count(x) AS nodes
UNION ALL MATCH (x:<item_label>) RETURN count(x) AS nodes"""
_PARALLEL_EDGES = """MATCH (u:<user_label>)
CALL {
  WITH u
  MATCH (u)-[r:<rating_type>]->(m:<item_label>) WHERE r.<rating_property> IS NOT NULL
  WITH m, collect([id(r), r.<rating_property>, r.<timestamp_property>]) AS edges
  WHERE size(edges) > 1
  RETURN edges
}
RETURN edges"""


class RemoteEngine:
    def __init__(self, live: RemoteGraph) -> None:
        self._live, self._store = live, live.store

    def adapt(self, statement: Statement, snapshot: Snapshot) -> Statement:
        text, parameters = statement.text, dict(statement.parameters)
        for ours, theirs in _RENAMED.items():
            text = re.sub(ours, theirs, text)
        some_unrated = np.isnan(snapshot.ratings.matrix.levels).any()
        text = re.sub(r"(\w+)\.rating\b", _FINITE_RATING if some_unrated else _RATING, text)
        stored = self._store.stored_id
        if "user" in parameters:
            parameters["user"] = stored("user", parameters["user"])
        else:
            ratings = parameters["ratings"]
            parameters["ratings"] = [x | {"item": stored("item", x["item"])} for x in ratings]
        # These conditions slow a query, so they are added only if the graph needs them.
        guards = {}
        if self._may_have_nodes_without_ids(snapshot):
            guards[r"\(movie:"] = "movie.<item_id> IS NOT NULL"
            guards[r"\(other:"] = "other.<user_id> IS NOT NULL"
        if self._live.has_parallel_ratings():
            guards[r"\[(\w+):"] = r"NOT id(\1) IN $superseded"
            parameters["superseded"] = self._superseded_edges()
        return Statement(self._store.mapping.fill(_guarded(text, guards)), parameters)

    def run(self, statement: Statement) -> list[list[Any]]:
        return self._store.query(*statement)[1]

    def query(self, text: str, parameters: Mapping[str, Any]) -> QueryResult:
        try:
            columns, rows = self._store.query(text, parameters, write=True)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"A parameter cannot be sent: {error}", "parameters") from None
        finally:
            # Even a query that failed may have committed part of its work.
            if _MAY_WRITE.search(bare(text)):
                self._live.expire()
        return QueryResult(columns, (map(_plain, row) for row in rows))

    def _read(self, template: str) -> list[list[Any]]:
        return self.run(Statement(self._store.mapping.fill(template), {}))

    def _may_have_nodes_without_ids(self, snapshot: Snapshot) -> bool:
        """The snapshot omits such nodes, and comparing counts is quicker than searching for one."""
        known = [[len(ids) - ids.deleted] for ids in (snapshot.users, snapshot.catalogue.ids)]
        return self._read(_NODE_COUNTS) != known

    def _superseded_edges(self) -> list[int]:
        """The internal ids of the parallel edges that do not count, by the store's own rule."""
        superseded: list[int] = []
        for (edges,) in self._read(_PARALLEL_EDGES):
            rated = {
                edge: (rating, as_seconds(when))
                for edge, stored, when in edges
                if (rating := as_rating(stored)) is not None
            }
            counted = counted_edge(rated.values()) if rated else None
            rated.pop(next((edge for edge in rated if rated[edge] == counted), None), None)
            superseded += rated
        return sorted(superseded)


def _guarded(text: str, guards: Mapping[str, str]) -> str:
    """Add to each MATCH the condition for each part of its pattern that has one."""

    def guard(clause: re.Match[str]) -> str:
        tests = [m.expand(guards[part]) for part in guards for m in re.finditer(part, clause[1])]
        rest = "  AND " if clause[2] else ""
        return f"{clause[1]}\nWHERE {' AND '.join(tests)}\n{rest}" if tests else clause[0]

    return re.sub(r"(?m)^((?:OPTIONAL )?MATCH .*)\n(WHERE )?", guard, text)


def _plain(value: Any) -> Any:
    match value:
        case Path():
            return as_path(_plain(list(value.nodes)), _plain(list(value.relationships)))
        case Relationship():
            return as_relationship(value.type, _plain(dict(value)))
        case Node():
            return as_node(value.labels, _plain(dict(value)))
        case dict():
            return {key: _plain(part) for key, part in value.items()}
        case list():
            return [_plain(part) for part in value]
    if hasattr(value, "to_native"):
        return value.to_native()
    # A duration can count months, which no Python type can, so it becomes text.
    return value.iso_format() if hasattr(value, "iso_format") else value
