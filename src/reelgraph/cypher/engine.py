"""The interface of a Cypher engine, and the form of the results that both engines return."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from reelgraph.cypher.statement import Statement
from reelgraph.domain.errors import InputError
from reelgraph.domain.results import Results
from reelgraph.snapshot import Snapshot


class QueryResult(Results[Any]):
    """Each row is a dict by column name. `fields` has the names, also when there is no row."""

    def __init__(self, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
        for column in columns:
            if columns.count(column) > 1:
                raise InputError(f"Two columns are called {column!r}. Rename one with AS.", "query")
        self.fields = tuple(columns)
        self.extend(dict(zip(columns, row, strict=True)) for row in rows)

    def to_dict(self, rows: list[Any] | None = None) -> dict[str, Any]:
        """The result as JSON values: dates become text, and NaN and the infinities become null."""
        rows = json.loads(
            json.dumps(self if rows is None else rows, default=str), parse_constant=lambda _: None
        )
        return {"columns": list(self.fields), "rows": rows}

    def to_table(self) -> tuple[list[str], list[list[str]]]:
        return list(self.fields), [[_cell(value) for value in row.values()] for row in self]


def as_node(labels: Iterable[str], properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"labels": sorted(labels), "properties": properties}


def as_relationship(kind: str, properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": kind, "properties": properties}


def as_path(nodes: list[Any], relationships: list[Any]) -> dict[str, Any]:
    return {"nodes": nodes, "relationships": relationships}


def _cell(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


class Engine(Protocol):
    def adapt(self, statement: Statement, snapshot: Snapshot) -> Statement:
        """Rewrite one of Reelgraph's own statements for the names and values of this graph."""

    def run(self, statement: Statement) -> list[list[Any]]:
        """Run an adapted statement, and return its rows."""

    def query(self, text: str, parameters: Mapping[str, Any]) -> QueryResult:
        """Run a query that a user wrote."""
