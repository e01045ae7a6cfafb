"""`BoltStore`, which keeps the graph in a Neo4j or Memgraph database."""

import json
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from neo4j import Session

from reelgraph.domain.changes import Change, Configure, PutItem, Rate
from reelgraph.domain.errors import InputError, StoreError, UnavailableError
from reelgraph.domain.records import Settings
from reelgraph.stores.bolt import metadata, reads
from reelgraph.stores.bolt.address import Address
from reelgraph.stores.bolt.connection import Connection, Outcome, Run
from reelgraph.stores.bolt.metadata import Metadata, NoMetadataError
from reelgraph.stores.bolt.mismatch import Mismatch, any_match, find_mismatch, find_unread_links
from reelgraph.stores.bolt.writes import Writer

if TYPE_CHECKING:
    from reelgraph.domain.dataset import Dataset

ROWS_PER_TRANSACTION = 20_000

# Each key is a label, and the property that is unique among the nodes with that label.
_METADATA_KEY = ("Reelgraph", "id")
_DATA_KEYS = (
    ("<user_label>", "<user_id>"),
    ("<item_label>", "<item_id>"),
    ("<genre_label>", "<genre_name>"),
    ("<person_label>", "<person_id>"),
)


class WholeGraph(NamedTuple):
    """The whole graph. `mismatch` says why the mapping seems not to be meant for it."""

    dataset: "Dataset"
    has_parallel_edges: bool
    mismatch: Mismatch | None


class Fingerprint(NamedTuple):
    """`text` changes with the metadata node or a count. If `exact`, it changes with any write."""

    text: str
    exact: bool


class BoltStore:
    """With `must_match`, a graph that has only unrelated data is an error, and not empty."""

    def __init__(self, address: Address, must_match: bool = False) -> None:
        self.must_match = must_match
        self.address = address
        self.mapping = address.mapping
        self._connection = Connection(address)
        self.dialect = self._connection.dialect
        self._examples: dict[str, Any] = {}
        self._has_metadata = False

    def __reduce__(self) -> tuple[type["BoltStore"], tuple[Address, bool]]:
        return BoltStore, (self.address, self.must_match)

    def view(self) -> "Dataset":
        return self.read()

    def read(self) -> "Dataset":
        reading = self.read_all()
        if reading.mismatch and (reading.mismatch.certain or self.must_match):
            raise InputError(reading.mismatch.message, "mapping")
        return reading.dataset

    def read_all(self) -> WholeGraph:
        """Read the graph in several transactions, so a write made meanwhile may be seen in part."""
        from reelgraph.stores.bolt.tables import read_dataset

        def work(run: Run) -> WholeGraph:
            stored = reads.probe(run, self.mapping, ()).metadata
            dataset, parallel = read_dataset(run, Settings.of(stored.settings))
            ratings, mismatch = dataset.ratings["rating"], None
            if not (ratings.count() or stored.token):
                mismatch = find_mismatch(run, self.mapping, len(ratings))
            links = len(dataset.genres) > 0, len(dataset.credits) > 0
            if not (mismatch and mismatch.certain):
                mismatch = find_unread_links(run, self.mapping, *links) or mismatch
            return WholeGraph(dataset, parallel, mismatch)

        # The graph's owner may have changed a property's type.
        self._examples = {}
        return self._connection.autocommit(work)

    def add(self, dataset: "Dataset") -> None:
        """Write a dataset in batches. Writing a batch a second time does no harm."""
        stored = self.probe().metadata
        is_guest = stored.guest or not stored.token
        if is_guest and not self.address.mapped and (labels := self._labels_in_use()):
            raise InputError(
                f"The graph has {labels} nodes that Reelgraph did not make, and an import would"
                " merge with those that have the same ids. To allow that, give --mapping reelgraph."
                " To keep apart, give other labels, such as --mapping user_label=Viewer.",
                "mapping",
            )
        if not stored.token:
            self._create_metadata()
        stated = dataset.settings._asdict().items()
        self.apply([Configure(name, value) for name, value in stated if value])
        tables: dict[str, Callable[[Writer, Any], object]] = {
            "users": lambda writer, rows: writer.put_nodes("user", rows, keep=True),
            "items": lambda writer, rows: writer.put_nodes("item", rows, keep=True),
            "people": lambda writer, rows: writer.put_nodes("person", rows, keep=True),
            "genres": Writer.put_genres,
            "credits": Writer.put_credits,
            "tags": Writer.put_tags,
            "ratings": lambda writer, rows: writer.put_ratings(
                [Rate._make((*row, True)) for row in rows]
            ),
        }
        for table, put in tables.items():
            for batch in getattr(dataset, table).iter_slices(ROWS_PER_TRANSACTION):
                self._write(put, batch.rows())
        self._connection.write(lambda run: metadata.note_import(run, self.mapping))

    def apply(self, changes: Sequence[Change]) -> list[Change]:
        match changes:
            case [Rate() as rate] if self._connection.autocommit(
                lambda run: Writer(run, self.mapping, self._examples).try_rating(rate), write=True
            ):
                return [rate]
        return self._write(Writer.apply, changes)

    def query(
        self, text: str, parameters: Mapping[str, Any] | None = None, *, write: bool = False
    ) -> tuple[list[str], list[list[Any]]]:
        """Return columns and rows. A read may be retried, but a `write` is sent exactly once."""
        return self._connection.query(text, parameters or {}, write)

    def probe(self, users: Collection[str] = (), quick: bool = False) -> reads.Probe:
        """Read the metadata node and these users. `quick` omits what makes Memgraph scan nodes.

        That is the count of items, and the search for a metadata node that was missing last time
        and so has no index.
        """
        count = not quick or self.dialect == "neo4j"
        find_node = count or self._has_metadata
        probe = self._connection.autocommit(
            lambda run: reads.probe(run, self.mapping, users, count, find_node)
        )
        if probe.metadata.token:
            self._has_metadata = True
        return probe

    def logged_between(self, old: Metadata, new: Metadata) -> list[str] | None:
        return self._connection.autocommit(
            lambda run: metadata.logged_between(run, self.mapping, old, new)
        )

    def ids(self, kind: reads.Kind) -> set[str]:
        return set(self._connection.autocommit(lambda run: reads.stored_ids(run, kind)))

    def stored_id(self, kind: reads.Kind, text: str) -> Any:
        """An id as the graph holds it, which may be as a number."""
        found = self._connection.autocommit(lambda run: reads.stored_ids(run, kind, [text]))
        return found.get(text, text)

    def describe_items(self, items: Collection[str]) -> list[tuple[PutItem, bool]]:
        return self._connection.autocommit(lambda run: reads.describe_items(run, items))

    def fingerprint(self) -> Fingerprint:
        """Neo4j's bookmark names the last commit that a read could see. Memgraph has none."""

        def bookmarks(session: Session) -> list[str]:
            session.run("MATCH (n) RETURN 1 LIMIT 1").consume()
            return sorted(session.last_bookmarks().raw_values)

        last_commit = self._connection.in_session(bookmarks) if self.dialect == "neo4j" else []
        parts = last_commit, self.probe().metadata.token, self._connection.autocommit(reads.counts)
        return Fingerprint(json.dumps(parts), bool(last_commit))

    def close(self) -> None:
        self._connection.close()

    def _write(self, put: Callable[[Writer, Any], Outcome], rows: Any) -> Outcome:
        def work(run: Run) -> Outcome:
            writer = Writer(run, self.mapping, self._examples)
            outcome = put(writer, rows)
            if writer.finish():
                self._has_metadata = True
            return outcome

        try:
            return self._connection.write(work)
        except NoMetadataError:
            self._create_metadata()
            return self._connection.write(work)

    def _create_metadata(self) -> None:
        """The metadata node always gets a constraint. Data gets them only in an empty database."""
        is_empty = not self._connection.autocommit(partial(any_match, pattern="(n)"))
        is_guest = bool(self._labels_in_use())
        for label, key in (*(_DATA_KEYS if is_empty else ()), _METADATA_KEY):
            for statement in _constraint_statements(self.dialect, label, key):
                self._try_schema_change(self.mapping.fill(statement))
        self._connection.write(lambda run: metadata.create_metadata(run, self.mapping, is_guest))

    def _try_schema_change(self, cypher: str) -> None:
        """An account without the right to change the schema can still write, so go on."""
        try:
            # Memgraph accepts schema changes only in auto-commit transactions.
            self._connection.in_session(lambda session: session.run(cypher).consume(), write=True)
        except UnavailableError:
            raise
        except StoreError as error:
            logging.getLogger("reelgraph").info("Going on without `%s`. %s", cypher, error)

    def _labels_in_use(self) -> str:
        return ", ".join(
            self.mapping.fill(f":{label}")
            for label, _ in _DATA_KEYS
            if self._connection.autocommit(partial(any_match, pattern=f"(n:{label})"))
        )


def _constraint_statements(dialect: str, label: str, key: str) -> list[str]:
    """The statements that make a key unique. Running them a second time changes nothing."""
    if dialect == "neo4j":
        return [f"CREATE CONSTRAINT IF NOT EXISTS FOR (n:{label}) REQUIRE n.{key} IS UNIQUE"]
    # Memgraph does not index a constraint or a label unless it is asked to.
    return [
        f"CREATE INDEX ON :{label}",
        f"CREATE INDEX ON :{label}({key})",
        f"CREATE CONSTRAINT ON (n:{label}) ASSERT n.{key} IS UNIQUE",
    ]
