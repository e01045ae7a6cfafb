"""Neo4j and Memgraph as stores."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from neo4j import Session

from reelgraph.changes import Change, Configure, PutItem, Rate
from reelgraph.errors import InputError
from reelgraph.model import Settings
from reelgraph.stores import bolt_reads as reads
from reelgraph.stores.bolt_address import Address
from reelgraph.stores.bolt_connection import Connection, Outcome, Run
from reelgraph.stores.bolt_mark import Mark, NoMarkError, create_mark, logged_between, note_import
from reelgraph.stores.bolt_mismatch import Mismatch, any_match, find_mismatch, find_unread_links
from reelgraph.stores.bolt_schema import DATA_KEYS, MARK_KEY, make_unique
from reelgraph.stores.bolt_writes import Writer

if TYPE_CHECKING:
    from reelgraph.dataset import Dataset

ROWS_PER_TRANSACTION = 20_000


class Reading(NamedTuple):
    """The whole graph. `mismatch` says why the mapping seems not to be meant for it."""

    dataset: "Dataset"
    has_parallel_edges: bool
    mismatch: Mismatch | None


class Pulse(NamedTuple):
    """Differs when the mark or a count does; and, if `exact`, after any write at all."""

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
        self._has_mark = False

    def read(self) -> "Dataset":
        reading = self.read_all()
        if reading.mismatch and (reading.mismatch.certain or self.must_match):
            raise InputError(reading.mismatch.message, "mapping")
        return reading.dataset

    def read_all(self) -> Reading:
        """Not one transaction: a write made meanwhile may be seen in part."""
        from reelgraph.stores.bolt_tables import read_dataset

        def work(run: Run) -> Reading:
            mark = reads.glance(run, self.mapping, ()).mark
            dataset, parallel = read_dataset(run, Settings.of(mark.settings))
            ratings, mismatch = dataset.ratings["rating"], None
            if not (ratings.count() or mark.token):
                mismatch = find_mismatch(run, self.mapping, len(ratings))
            links = len(dataset.genres) > 0, len(dataset.credits) > 0
            if not (mismatch and mismatch.certain):
                mismatch = find_unread_links(run, self.mapping, *links) or mismatch
            return Reading(dataset, parallel, mismatch)

        # The graph's owner may have changed a property's type.
        self._examples = {}
        return self._connection.autocommit(work)

    def add(self, dataset: "Dataset") -> None:
        """In batches, each of which can be written again without harm."""
        mark = self.glance().mark
        is_guest = mark.guest or not mark.token
        if is_guest and not self.address.mapped and (labels := self._labels_in_use()):
            raise InputError(
                f"The graph has {labels} nodes that Reelgraph did not make, and an import would"
                " merge with those that have the same ids. To allow that, give --mapping reelgraph."
                " To keep apart, give other labels, such as --mapping user_label=Viewer.",
                "mapping",
            )
        if not mark.token:
            self._create_mark()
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

    def glance(self, users: Collection[str] = (), quick: bool = False) -> reads.Glance:
        """With `quick`, leaves out what Memgraph can only answer by scanning nodes.

        That is the number of items, and a mark that was not there last time, and so has no index.
        """
        count = not quick or self.dialect == "neo4j"
        mark = count or self._has_mark
        glance = self._connection.autocommit(
            lambda run: reads.glance(run, self.mapping, users, count, mark)
        )
        if glance.mark.token:
            self._has_mark = True
        return glance

    def logged_between(self, old: Mark, new: Mark) -> list[str] | None:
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

    def pulse(self) -> Pulse:
        """Neo4j's bookmark names the last commit that a read could see. Memgraph has none."""

        def bookmarks(session: Session) -> list[str]:
            session.run("MATCH (n) RETURN 1 LIMIT 1").consume()
            return sorted(session.last_bookmarks().raw_values)

        last_commit = self._connection.in_session(bookmarks) if self.dialect == "neo4j" else []
        parts = last_commit, self.glance().mark.token, self._connection.autocommit(reads.counts)
        return Pulse(json.dumps(parts), bool(last_commit))

    def close(self) -> None:
        self._connection.close()

    def _write(self, put: Callable[[Writer, Any], Outcome], rows: Any) -> Outcome:
        def work(run: Run) -> Outcome:
            writer = Writer(run, self.mapping, self._examples)
            outcome = put(writer, rows)
            if writer.finish():
                self._has_mark = True
            return outcome

        try:
            return self._connection.write(work)
        except NoMarkError:
            self._create_mark()
            return self._connection.write(work)

    def _create_mark(self) -> None:
        """Only an empty database gets constraints on the data. The mark's own keeps it single."""
        is_empty = not self._connection.autocommit(partial(any_match, pattern="(n)"))
        is_guest = bool(self._labels_in_use())
        make_unique(self._connection, *(DATA_KEYS if is_empty else ()), MARK_KEY)
        self._connection.write(lambda run: create_mark(run, self.mapping, is_guest))

    def _labels_in_use(self) -> str:
        return ", ".join(
            self.mapping.fill(f":{label}")
            for label, _ in DATA_KEYS
            if self._connection.autocommit(partial(any_match, pattern=f"(n:{label})"))
        )
