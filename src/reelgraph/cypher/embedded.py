"""Queries on the embedded copy of a local file."""

import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, cast

import ladybug

from reelgraph.cypher.embedded_copy import MEMORY_PER_RATING, EmbeddedCopy
from reelgraph.cypher.engine import QueryResult, node, path, relationship
from reelgraph.cypher.statement import Statement
from reelgraph.cypher.translation import translate
from reelgraph.domain.errors import InputError, ReelgraphError, StoreError
from reelgraph.snapshot import Snapshot
from reelgraph.sync.local import LocalGraph

_OUT_OF_MEMORY = (
    "The query ran out of memory on the embedded copy. Narrow its patterns, group by fewer"
    " columns, or put a LIMIT on an earlier WITH."
)


class EmbeddedEngine:
    def __init__(self, live: LocalGraph) -> None:
        self._copy = EmbeddedCopy(live)

    def adapt(self, statement: Statement, snapshot: Snapshot) -> Statement:
        return statement

    def run(self, statement: Statement) -> list[list[Any]]:
        with self._connection() as connection:
            return _execute(connection, statement)

    def query(self, text: str, parameters: Mapping[str, Any]) -> QueryResult:
        statement, columns = translate(text, parameters)
        # The query runs in a thread so that Ctrl-C is heard; closing the connection then ends it.
        with ThreadPoolExecutor(1) as thread, self._connection() as connection:
            # A copy that is held in memory cannot be opened read-only.
            connection.execute("BEGIN TRANSACTION READ ONLY")
            running = thread.submit(_execute, connection, statement)
            # With Polars loaded, or on Windows, a wait without a time limit is deaf to it too.
            while not running.done():
                wait([running], timeout=0.1)
            rows = running.result()
        return QueryResult(columns, (map(_plain, row) for row in rows))

    @contextmanager
    def _connection(self) -> Iterator[ladybug.Connection]:
        try:
            with ladybug.Connection(self._copy.current()) as connection:
                yield connection
        except RuntimeError as error:
            raise _in_one_line(str(error)) from None


def _execute(connection: ladybug.Connection, statement: Statement) -> list[list[Any]]:
    result = connection.execute(statement.text, dict(statement.parameters))
    assert isinstance(result, ladybug.QueryResult)
    # LadybugDB keeps a product of patterns in little space. Python's rows would not be.
    if result.get_num_tuples() * MEMORY_PER_RATING > connection.database.buffer_pool_size:
        raise StoreError(_OUT_OF_MEMORY)
    return cast(list[list[Any]], result.get_all())


def _in_one_line(message: str) -> ReelgraphError:
    if message.startswith("Buffer manager exception"):
        return StoreError(_OUT_OF_MEMORY)
    reason = re.sub(r"^\w+ exception: ", "", message).partition("\n")[0]
    return InputError(f"Bad Cypher: {reason}", "query")


def _plain(value: Any) -> Any:
    match value:
        case {"_NODES": nodes, "_RELS": relationships}:
            return path(_plain(nodes), _plain(relationships))
        case {"_LABEL": kind, "_SRC": _}:
            return relationship(kind, _properties(value))
        case {"_LABEL": label, "_ID": _}:
            return node([label], _properties(value))
        case dict():
            return {str(key): _plain(part) for key, part in value.items()}
        case list():
            return [_plain(part) for part in value]
        case Decimal() if value.as_tuple().exponent == 0:
            return int(value)
        case _:
            return value


def _properties(element: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in element.items() if key[0] != "_" and value is not None}
