"""`BoltStore`, which keeps the graph in a Neo4j or Memgraph database."""

import json
import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from neo4j import Session

from reelgraph.domain import films
from reelgraph.domain.changes import Change, Configure, PutItem, Rate, Record
from reelgraph.domain.errors import InputError, StoreError, UnavailableError
from reelgraph.domain.events import RATING
from reelgraph.domain.profile import relations_of
from reelgraph.stores.bolt import catalogue, metadata, reads
from reelgraph.stores.bolt.address import Address
from reelgraph.stores.bolt.connection import Connection, Outcome, Run
from reelgraph.stores.bolt.feedback_writes import try_rating
from reelgraph.stores.bolt.inference import Inferred, infer_mapping
from reelgraph.stores.bolt.mapping import OWN_SCHEMA, GraphMapping, escape
from reelgraph.stores.bolt.metadata import Metadata, NoMetadataError
from reelgraph.stores.bolt.mismatch import Mismatch, find_mismatch, find_unread_links
from reelgraph.stores.bolt.transaction import Transaction
from reelgraph.stores.bolt.writes import TABLE_WRITERS, apply_changes

if TYPE_CHECKING:
    import polars as pl

    from reelgraph.domain.dataset import Dataset

ROWS_PER_TRANSACTION = 20_000

_log = logging.getLogger("reelgraph")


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
    """With `must_match`, a graph that has only unrelated data is an error, and not empty.

    `recall` may be set to give the mapping that was inferred at a `last_commit`, or None.
    """

    def __init__(
        self, address: Address, must_match: bool = False, inferred: Inferred | None = None
    ) -> None:
        self.must_match = must_match
        self.address = address
        self.recall: Callable[[str], GraphMapping | None] = lambda _: None
        self._connection = Connection(address)
        self.dialect = self._connection.dialect
        self.inferred = inferred
        self._examples: dict[Any, Any] = {}
        self._metadata = Metadata.of(None)

    def __reduce__(self) -> tuple[type["BoltStore"], tuple[Any, ...]]:
        return BoltStore, (self.address, self.must_match, self.inferred)

    @property
    def mapping(self) -> GraphMapping:
        """As given, or else as inferred at the first use. Beside unrelated data, our own schema."""
        if self.address.mapping:
            return self.address.mapping
        inferred = self.inferred = self.inferred or self._infer()
        return OWN_SCHEMA if inferred.doubt else inferred.mapping

    def sure_mapping(self) -> GraphMapping:
        """`mapping`, unless that only stands in for a guess which the user must confirm."""
        mapping = self.mapping
        if self.inferred and self.inferred.doubt:
            raise InputError(self.inferred.question(), "mapping")
        return mapping

    def infer_again(self) -> bool:
        """For a graph that was filled after the first use. Return whether the mapping changed."""
        old, self.inferred = self.mapping, None
        return self.mapping != old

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

        mapping, stored, inferred = self.mapping, self.probe().metadata, self.inferred

        def work(run: Run) -> WholeGraph:
            dataset, parallel = read_dataset(run, mapping, stored)
            if self._is_guessed():
                return WholeGraph(dataset, parallel, None)
            mismatch = None
            if not (len(dataset.ratings) or stored.token):
                advice = inferred.question() if inferred else None
                mismatch = find_mismatch(run, mapping, len(dataset.events) > 0, advice)
            if not (mismatch and mismatch.certain):
                read = dataset.attributes["name"].unique().to_list()
                mismatch = find_unread_links(run, mapping, read) or mismatch
            return WholeGraph(dataset, parallel, mismatch)

        # The graph's owner may have changed a property's type.
        self._examples = {}
        return self._read(work)

    def events(self, user: str) -> list[Record]:
        if not (stored := self.probe([user], quick=True).users.get(user)):
            return []
        ratings = (Record(user, item, RATING, *edge) for item, edge in stored.ratings.items())
        return [*ratings, *stored.events]

    def add(self, dataset: "Dataset") -> None:
        """Write a dataset in batches. Writing a batch a second time does no harm."""
        stored = self.probe().metadata
        if not self.address.mapping:
            self._refuse_to_merge(stored, relations_of(dataset.settings))
        if not stored.token:
            self._create_metadata()
        self.apply([Configure(*entry) for entry in dataset.settings.entries().items()])
        for table, put in TABLE_WRITERS.items():
            for batch in _batches(dataset.rows(table), whole_items=table == "attributes"):
                self._write(put, batch.rows())
        self._connection.write(lambda run: metadata.note_import(run, self.mapping), self.mapping)

    def apply(self, changes: Sequence[Change]) -> list[Change]:
        mapping = self.mapping
        match changes:
            case [Rate() as rate] if not self._mapping_to_keep() and self._connection.autocommit(
                lambda run: try_rating(Transaction(run, mapping, self._examples), rate),
                mapping,
                write=True,
            ):
                return [rate]
        return self._write(apply_changes, changes) if changes else []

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
        count, mapping = not quick or self.dialect == "neo4j", self.mapping
        find_node = count or bool(self._metadata.token)
        probe = self._read(lambda run: reads.probe(run, mapping, users, count, find_node))
        if find_node:
            self._metadata = probe.metadata
        return probe

    def logged_between(self, old: Metadata, new: Metadata) -> list[str] | None:
        return self._read(lambda run: metadata.logged_between(run, self.mapping, old, new))

    def ids(self, kind: reads.Kind) -> set[str]:
        return set(self._read(lambda run: reads.stored_ids(run, kind)))

    def stored_id(self, kind: reads.Kind, text: str) -> Any:
        """An id as the graph holds it, which may be as a number."""
        return self._read(lambda run: reads.stored_ids(run, kind, [text])).get(text, text)

    def describe_items(
        self, items: Collection[str], stored: Metadata
    ) -> list[tuple[PutItem, bool]]:
        return self._read(lambda run: catalogue.describe_items(run, self.mapping, stored, items))

    def last_commit(self) -> str:
        """Neo4j's bookmark names the last commit that a read could see. Memgraph has none."""

        def bookmarks(session: Session) -> str:
            session.run("MATCH (n) RETURN 1 LIMIT 1").consume()
            return " ".join(sorted(session.last_bookmarks().raw_values))

        return self._connection.in_session(bookmarks) if self.dialect == "neo4j" else ""

    def fingerprint(self) -> Fingerprint:
        last_commit = self.last_commit()
        parts = last_commit, self.probe().metadata.token, self._read(reads.counts)
        return Fingerprint(json.dumps(parts), bool(last_commit))

    def close(self) -> None:
        self._connection.close()

    def _infer(self) -> Inferred:
        before = self.last_commit()
        recall = partial(self.recall, before) if before else lambda: None
        inferred = self._connection.autocommit(partial(infer_mapping, recall=recall))
        if inferred.doubt and inferred.is_likely:
            raise InputError(inferred.question(), "mapping")
        if not inferred.doubt and inferred.mapping != OWN_SCHEMA:
            _log.warning(
                "Reading the graph as %s. `reelgraph mapping` shows the whole mapping.",
                inferred.mapping.summary(),
            )
        return inferred._replace(commit="" if inferred.doubt else before)

    def _is_guessed(self) -> bool:
        """Whether the mapping was inferred, and is not simply our own schema."""
        return not self.address.mapping and self.mapping != OWN_SCHEMA

    def _mapping_to_keep(self) -> GraphMapping | None:
        """The first write stores an inferred mapping, or writes could change what is inferred."""
        return self.mapping if self._is_guessed() and not self._metadata.has_mapping else None

    def _read(self, work: Callable[[Run], Outcome]) -> Outcome:
        return self._connection.autocommit(work, self.mapping)

    def _write(self, put: Callable[[Transaction, Any], Outcome], rows: Any) -> Outcome:
        mapping = self.mapping

        def work(run: Run) -> tuple[Outcome, Metadata, Metadata]:
            tx, known = Transaction(run, mapping, self._examples), self._metadata
            tx.update.mapping = self._mapping_to_keep()
            return put(tx, rows), known, tx.finish(known)

        try:
            outcome, before, after = self._connection.write(work, mapping)
        except NoMetadataError:
            self._create_metadata()
            outcome, before, after = self._connection.write(work, mapping)
        if after is not before:
            self._metadata = after
        return outcome

    def _refuse_to_merge(self, stored: Metadata, relations: Collection[str]) -> None:
        mapping = self.mapping
        if self._is_guessed():
            raise InputError(
                f"The graph has {mapping.summary()}, which Reelgraph did not make. To import into"
                " that, and merge with the nodes that have the same ids, save what `reelgraph"
                " mapping` prints and give the file to --mapping. To keep apart, give --mapping"
                " reelgraph or other labels, such as --mapping user_label=Viewer.",
                "mapping",
            )
        known = stored.edges_under(mapping)
        labels = [mapping.relation(name).label for name in relations if name not in known]
        if stored.guest or not stored.token:
            labels += self._keys()
        if in_use := ", ".join(f":{escape(label)}" for label in labels if self._is_in_use(label)):
            raise InputError(
                f"The graph has {in_use} nodes that Reelgraph did not make, and an import would"
                " merge with those that have the same ids. To allow that, give --mapping reelgraph."
                " To keep apart, give other labels, such as --mapping user_label=Viewer.",
                "mapping",
            )

    def _create_metadata(self) -> None:
        """The metadata node always gets a constraint. Data gets them only in an empty database."""
        is_empty = not self._read(partial(reads.any_match, pattern="(n)"))
        is_guest, mapping = any(map(self._is_in_use, self._keys())), self.mapping
        for label, key in (*(self._keys().items() if is_empty else ()), ("Reelgraph", "id")):
            for statement in _constraint_statements(self.dialect, escape(label), escape(key)):
                self._try_schema_change(statement)
        self._connection.write(
            lambda run: metadata.create_metadata(run, mapping, is_guest), mapping
        )

    def _try_schema_change(self, cypher: str) -> None:
        """An account without the right to change the schema can still write, so go on."""
        try:
            # Memgraph accepts schema changes only in auto-commit transactions.
            self._connection.in_session(lambda session: session.run(cypher).consume(), write=True)
        except UnavailableError:
            raise
        except StoreError as error:
            _log.info("Going on without `%s`. %s", cypher, error)

    def _keys(self) -> dict[str, str]:
        """The mapping's labels, each with the property that tells its nodes apart."""
        mapping = self.mapping
        edges = map(mapping.relation, [*films.GRAPH_NAMES, *mapping.relations])
        own = {mapping.user_label: mapping.user_id, mapping.item_label: mapping.item_id}
        return own | {edge.label: edge.id for edge in edges if edge.label not in own}

    def _is_in_use(self, label: str) -> bool:
        return self._read(partial(reads.any_match, pattern=f"(n:{escape(label)})"))


def _batches(table: "pl.DataFrame", whole_items: bool) -> Iterator["pl.DataFrame"]:
    """With `whole_items`, an item's rows stay together, since they replace the stored ones."""
    start = 0
    while start < len(table):
        stop = min(start + ROWS_PER_TRANSACTION, len(table))
        while whole_items and stop < len(table) and table[stop, "item"] == table[stop - 1, "item"]:
            stop += 1
        yield table[start:stop]
        start = stop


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
