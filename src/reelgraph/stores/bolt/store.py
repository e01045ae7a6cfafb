"""Neo4j and Memgraph as stores."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from neo4j import Session

from reelgraph.domain.changes import Change, Configure, PutItem, Rate
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Settings
from reelgraph.stores.bolt import reads as reads
from reelgraph.stores.bolt.address import Address
from reelgraph.stores.bolt.connection import Connection, Outcome, Run
from reelgraph.stores.bolt.metadata import (
    DATA_KEYS,
    METADATA_KEY,
    Metadata,
    NoMetadataError,
    create_metadata,
    logged_between,
    make_unique,
    note_import,
)
from reelgraph.stores.bolt.mismatch import Mismatch, any_match, find_mismatch, find_unread_links
from reelgraph.stores.bolt.writes import Writer

if TYPE_CHECKING:
    from reelgraph.domain.dataset import Dataset

ROWS_PER_TRANSACTION = 20_000


class WholeGraph(NamedTuple):
    """The whole graph. `mismatch` says why the mapping seems not to be meant for it."""

    dataset: "Dataset"
    has_parallel_edges: bool
    mismatch: Mismatch | None


class Fingerprint(NamedTuple):
    """Differs when the metadata or a count does; and, if `exact`, after any write at all."""

    text: str
    exact: bool


class BoltStore:
    """With `must_match`, a graph that is only about other things is an error, not an empty one."""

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
        """Not one transaction: a write made meanwhile may be seen in part."""
        from reelgraph.stores.bolt.tables import read_dataset

        def work(run: Run) -> WholeGraph:
            metadata = reads.probe(run, self.mapping, ()).metadata
            dataset, parallel = read_dataset(run, Settings.of(metadata.settings))
            ratings, mismatch = dataset.ratings["rating"], None
            if not (ratings.count() or metadata.token):
                mismatch = find_mismatch(run, self.mapping, len(ratings))
            links = len(dataset.genres) > 0, len(dataset.credits) > 0
            if not (mismatch and mismatch.certain):
                mismatch = find_unread_links(run, self.mapping, *links) or mismatch
            return WholeGraph(dataset, parallel, mismatch)

        # The graph's owner may have changed a property's type.
        self._examples = {}
        return self._connection.autocommit(work)

    def add(self, dataset: "Dataset") -> None:
        """In batches, each of which can be written again without harm."""
        metadata = self.probe().metadata
        is_guest = metadata.guest or not metadata.token
        if is_guest and not self.address.mapped and (labels := self._labels_in_use()):
            raise InputError(
                f"The graph has {labels} nodes that Reelgraph did not make, and an import would"
                " merge with those that have the same ids. To allow that, give --mapping reelgraph."
                " To keep apart, give other labels, such as --mapping user_label=Viewer.",
                "mapping",
            )
        if not metadata.token:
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
        self._connection.write(lambda run: note_import(run, self.mapping))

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
        """Columns and rows. A read may be retried; with `write`, the query is sent exactly once."""
        return self._connection.query(text, parameters or {}, write)

    def probe(self, users: Collection[str] = (), quick: bool = False) -> reads.Probe:
        """With `quick`, leaves out what Memgraph can only answer by scanning nodes.

        That is the number of items, and a metadata that was not there last time, and so has no index.
        """
        count = not quick or self.dialect == "neo4j"
        metadata = count or self._has_metadata
        probe = self._connection.autocommit(
            lambda run: reads.probe(run, self.mapping, users, count, metadata)
        )
        if probe.metadata.token:
            self._has_metadata = True
        return probe

    def logged_between(self, old: Metadata, new: Metadata) -> list[str] | None:
        return self._connection.autocommit(lambda run: logged_between(run, self.mapping, old, new))

    def ids(self, kind: reads.Kind) -> set[str]:
        return set(self._connection.autocommit(lambda run: reads.stored_ids(run, kind)))

    def stored_id(self, kind: reads.Kind, text: str) -> Any:
        """An id as the graph holds it, which may be as a number."""
        return self._connection.autocommit(lambda run: reads.stored_ids(run, kind, [text])).get(
            text, text
        )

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
        """Only an empty database gets constraints on the data. The metadata's own keeps it single."""
        is_empty = not self._connection.autocommit(partial(any_match, pattern="(n)"))
        is_guest = bool(self._labels_in_use())
        make_unique(self._connection, *(DATA_KEYS if is_empty else ()), METADATA_KEY)
        self._connection.write(lambda run: create_metadata(run, self.mapping, is_guest))

    def _labels_in_use(self) -> str:
        return ", ".join(
            self.mapping.fill(f":{label}")
            for label, _ in DATA_KEYS
            if self._connection.autocommit(partial(any_match, pattern=f"(n:{label})"))
        )
