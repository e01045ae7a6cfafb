"""The Cypher engine for a local file, which queries a read-only copy of it in LadybugDB."""

import re
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import ladybug
import xxhash

from reelgraph.cypher.engine import QueryResult, as_node, as_path, as_relationship
from reelgraph.cypher.parser import parse
from reelgraph.cypher.schema import FIXED, Schema, public_names, stored_name
from reelgraph.cypher.statement import Statement
from reelgraph.cypher.translation import translate
from reelgraph.domain.errors import InputError, StoreError
from reelgraph.runtime.files import replacing
from reelgraph.runtime.forks import around_forks, without_fork
from reelgraph.snapshot import Snapshot
from reelgraph.sync.local import LocalGraph
from reelgraph.version import __version__

if TYPE_CHECKING:
    from reelgraph.domain.dataset import Dataset

LEAST_MEMORY = 2 << 30
MEMORY_PER_RATING = 256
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
        with self._connection() as (connection, _):
            return _execute(connection, statement)

    def query(self, text: str, parameters: Mapping[str, Any]) -> QueryResult:
        # Parsing comes first, so that a bad query does not wait for the copy to be built.
        tree = parse(text)
        # The query runs in a thread, so that Ctrl-C works. Closing the connection then ends it.
        with ThreadPoolExecutor(1) as thread, self._connection() as (connection, schema):
            statement, columns = translate(tree, parameters, schema)
            # A copy that is held in memory cannot be opened read-only.
            connection.execute("BEGIN TRANSACTION READ ONLY")
            running = thread.submit(_execute, connection, statement)
            # With Polars loaded, or on Windows, a wait without a time limit ignores Ctrl-C.
            while not running.done():
                wait([running], timeout=0.1)
            rows = running.result()
        return QueryResult(columns, (map(_plain, row) for row in rows))

    @contextmanager
    def _connection(self) -> Iterator[tuple[ladybug.Connection, Schema]]:
        try:
            database, schema = self._copy.current()
            with ladybug.Connection(database) as connection:
                yield connection, schema
        except RuntimeError as error:
            if str(error).startswith("Buffer manager exception"):
                raise StoreError(_OUT_OF_MEMORY) from None
            reason = re.sub(r"^\w+ exception: ", "", str(error)).partition("\n")[0]
            raise InputError(f"Bad Cypher: {public_names(reason)}", "query") from None


def _execute(connection: ladybug.Connection, statement: Statement) -> list[list[Any]]:
    result = connection.execute(statement.text, dict(statement.parameters))
    assert isinstance(result, ladybug.QueryResult)
    # LadybugDB stores a product of patterns compactly, but its rows in Python could fill memory.
    if result.get_num_tuples() * MEMORY_PER_RATING > connection.database.buffer_pool_size:
        raise StoreError(_OUT_OF_MEMORY)
    return cast(list[list[Any]], result.get_all())


def _plain(value: Any) -> Any:
    match value:
        case {"_NODES": nodes, "_RELS": relationships}:
            return as_path(_plain(nodes), _plain(relationships))
        case {"_LABEL": kind, "_SRC": _}:
            return as_relationship(public_names(kind), _properties(value))
        case {"_LABEL": label, "_ID": _}:
            return as_node([public_names(label)], _properties(value))
        case dict():
            return {str(key): _plain(part) for key, part in value.items()}
        case list():
            return [_plain(part) for part in value]
        case Decimal() if value.as_tuple().exponent == 0:
            return int(value)
    return value


def _properties(element: dict[str, Any]) -> dict[str, Any]:
    given = ((key, value) for key, value in element.items() if key[0] != "_" and value is not None)
    return {public_names(key): value for key, value in given}


class EmbeddedCopy:
    """The whole graph in LadybugDB. After any write, the copy is discarded and made again.

    It is the file `<stamp>.ladybug` in the cache folder, so cleaning the cache removes it too. A
    database is never closed explicitly: it closes when no query refers to it any more.
    """

    def __init__(self, live: LocalGraph) -> None:
        self._live = live
        self._lock = threading.Lock()
        self._opened: tuple[str, ladybug.Database, Schema] | None = None
        around_forks(self._released)

    def current(self) -> tuple[ladybug.Database, Schema]:
        """A database that holds every write made before this call, and its schema."""
        with without_fork(), self._lock:
            opened = self._opened
            if not opened or opened[0] != self._live.stamp():
                opened = self._opened = None
                stamp, database = self._open()
                opened = self._opened = stamp, database, _schema_of(database)
            return opened[1:]

    @contextmanager
    def _released(self) -> Iterator[None]:
        """Drop the database before a fork, because the child would not inherit its threads."""
        with self._lock:
            self._opened = None
            yield

    def _open(self) -> tuple[str, ladybug.Database]:
        live = self._live
        if live.store.data_version() is not None:
            # LadybugDB raises RuntimeError for a full disk. The copy is then made in memory.
            with suppress(OSError, RuntimeError), live.cache.lock("ladybug"):
                return self._open_file()
        stamp, database = live.stamp(), self._database(None)
        _load(database, live.store.read())
        return stamp, database

    def _open_file(self) -> tuple[str, ladybug.Database]:
        stamp = self._live.stamp()
        path = self._live.cache.folder / f"{stamp}.ladybug"
        try:
            if not _is_sound(path):
                self._remove_files()
                # A reader must not open a half-written file: it would see part of the graph.
                with replacing(path) as partial:
                    with self._database(partial) as database:
                        _load(database, self._live.store.read())
                    _checksum_file(path).write_bytes(_checksum(partial))
            return stamp, self._database(path, read_only=True)
        finally:
            # A user deleted meanwhile is still in this copy, and the cache may be cleaned already.
            if self._live.stamp() != stamp or not path.exists():
                self._remove_files()

    def _remove_files(self) -> None:
        for path in self._live.cache.folder.glob("*.ladybug*"):
            with suppress(OSError):
                path.unlink()

    def _database(self, path: Path | None, read_only: bool = False) -> ladybug.Database:
        # By default LadybugDB reserves 8 TB of address space and 80% of the machine's memory.
        ratings = self._live.current().ratings
        ratings_and_events = ratings.count + len(ratings.log.events)
        memory = max(LEAST_MEMORY, MEMORY_PER_RATING * ratings_and_events)
        size = 1 << (memory.bit_length() - 1)
        return ladybug.Database(
            path, read_only=read_only, buffer_pool_size=memory, max_db_size=size
        )


def _load(database: ladybug.Database, dataset: "Dataset") -> None:
    from reelgraph.cypher.tables import tables_of

    tables = []
    with ladybug.Connection(database) as connection:
        for table, rows in tables_of(dataset):
            tables.append(table)
            connection.execute(table.definition())
            if len(rows):
                copy = f"COPY {stored_name(table.name)} FROM $rows"
                connection.execute(copy, {"rows": rows.to_arrow()})
        connection.execute(f"COMMENT ON TABLE User IS '{Schema(tables).encode()}'")
        connection.execute("CHECKPOINT")


def _schema_of(database: ladybug.Database) -> Schema:
    """A copy carries its schema, so that opening one does not read the store."""
    query = Statement("CALL show_tables() WHERE name = 'User' RETURN comment", {})
    with ladybug.Connection(database) as connection:
        return Schema.decode(_execute(connection, query)[0][0])


def _is_sound(path: Path) -> bool:
    """LadybugDB does not check its pages: a damaged one gives wrong rows or ends the process."""
    with suppress(OSError):
        return _checksum_file(path).read_bytes() == _checksum(path)
    return False


def _checksum_file(path: Path) -> Path:
    return path.with_name(f"{path.name}-checksum")


def _checksum(path: Path) -> bytes:
    """The checksum covers the versions and schema too, so no other release's copy is used."""
    digest = xxhash.xxh3_128(f"{__version__} {ladybug.Database.get_version()} {FIXED}".encode())
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.digest()
