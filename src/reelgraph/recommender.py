"""The public object. Each call checks its arguments and hands them to a lower layer.

Layers that are slow to import, or that most programs never use, are imported by their calls.
"""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypeVar, cast

from reelgraph.cypher import classic
from reelgraph.cypher.engine import Engine, QueryResult
from reelgraph.cypher.statement import check_query
from reelgraph.domain import checks, films
from reelgraph.domain.changes import Change, Configure, DeleteItem, HideItem, PutUser, Rate, Record
from reelgraph.domain.errors import AlreadyExistsError, InputError, StoreError
from reelgraph.domain.limits import Limits
from reelgraph.domain.records import (
    Configuration,
    Event,
    Explanation,
    Id,
    Item,
    Match,
    Neighbor,
    Node,
    Prediction,
    Rating,
    Recommendation,
    Scale,
    SharedRating,
    Stats,
    User,
    as_id,
)
from reelgraph.domain.results import Results
from reelgraph.drawing import Drawing, subjects
from reelgraph.ingest import descriptions, edits, visits
from reelgraph.methods import registry
from reelgraph.methods.base import Configurable, Method
from reelgraph.methods.blend.fitted import Fitted
from reelgraph.methods.classic.neighbors import NeighborMethod
from reelgraph.methods.content import Content
from reelgraph.methods.recent import recent_pairs
from reelgraph.ranking import groups, lists, predictions
from reelgraph.ranking.request import OPTIONS, PERSONAL, passed_over, read_request
from reelgraph.runtime.forks import cached_property
from reelgraph.search import details
from reelgraph.search.links import ItemPath, describe_node, paths_from
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History
from reelgraph.stores.bolt.address import is_address, read_address, refuse_for_local_file
from reelgraph.stores.bolt.mapping import GraphMapping, MappingSource
from reelgraph.stores.sqlite.store import SqliteStore
from reelgraph.sync.live import LiveGraph
from reelgraph.sync.local import LocalGraph
from reelgraph.sync.refresher import Training

if TYPE_CHECKING:
    from reelgraph.batch import Batch
    from reelgraph.domain.dataset import Dataset
    from reelgraph.evaluation import Evaluation
    from reelgraph.ingest.personal.matches import FileReport
    from reelgraph.ingest.summary import ImportSummary
    from reelgraph.readers.times import DateOrder
    from reelgraph.search.titles import TitleIndexes, Titles
    from reelgraph.stores.bolt.store import BoltStore

DEFAULT_DB = "reelgraph.db"

Listed = TypeVar("Listed", Recommendation, Neighbor, Prediction)
Names: TypeAlias = Id | Iterable[Id] | None
# An anonymous visitor's ratings by item. None is a plain interaction.
Visit: TypeAlias = Mapping[str, float | None] | Mapping[int, float | None]
# A visit or a basket, oldest first: item ids, or mappings with the keys of an event or a `rating`.
Trail: TypeAlias = Iterable[Id | Mapping[str, Any]]
# A date, ISO text, or seconds or milliseconds since 1970.
Time: TypeAlias = float | str | date


def connect(
    db: str | os.PathLike[str] | None = None,
    *,
    create: bool = True,
    user: str | None = None,
    password: str | None = None,
    database: str | None = None,
    mapping: MappingSource | None = None,
    dialect: str | None = None,
    limits: Limits | None = None,
) -> "Recommender":
    """Open a local file, or a `bolt://` or `neo4j://` address.

    Without `db`, that is `REELGRAPH_DB`, or else `reelgraph.db`. A new file is made by the first
    write; with `create=False` a missing one is an error.

    The other keywords are for a server. `mapping` gives the graph's own names, which are otherwise
    inferred: a preset, a TOML file or a dictionary. `dialect` is "neo4j" or "memgraph", and is
    normally detected.

    `limits` bounds what calls may cost. The service sets it.
    """
    options: Any = {"user": user, "password": password, "database": database}
    options |= {"mapping": mapping, "dialect": dialect}
    address = os.fspath(db or os.environ.get("REELGRAPH_DB") or DEFAULT_DB)
    training = Training(registry.default_table, recent_pairs)
    if is_address(address):
        from reelgraph.stores.bolt.store import BoltStore
        from reelgraph.sync.remote import RemoteGraph

        remote = BoltStore(read_address(address, **options), must_match=not create)
        return Recommender(RemoteGraph(remote, training, limits), limits)
    refuse_for_local_file(options)
    store = SqliteStore(Path(address).expanduser().resolve())
    if store.data_version() is None and not create:
        raise StoreError(
            f"There is no database at {address}. Check the path, or import data to make one."
        )
    return Recommender(LocalGraph(store, training, limits), limits)


def returning_users(users: list[str]) -> str:
    return (
        f"Restoring brings back the users deleted since the backup: {len(users):,}, such as"
        f" {', '.join(map(repr, users[:5]))}. If they must stay deleted, delete them again."
    )


def _warn_of_returning(users: list[str]) -> None:
    warnings.warn(returning_users(users), stacklevel=4)


class Recommender:
    """A graph of ratings and events, and all that can be asked of it. Threads may share it.

    Every change is durable when its call returns.
    """

    def __init__(self, live: LiveGraph, limits: Limits | None = None) -> None:
        self._live, self._limits = live, limits

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """If this object's writes have made a refresh due, that comes first."""
        self.__dict__.pop("_engine", None)
        self._live.close()

    # Lists

    def recommend(
        self,
        user: Names = None,
        n: int | None = None,
        *,
        ratings: Visit | None = None,
        history: Trail | None = None,
        method: str | None = None,
        offset: int = 0,
        why: bool = False,
        in_database: bool = False,
        **keywords: Any,
    ) -> Results[Recommendation]:
        """The best items for a stored user, or for a visitor with `ratings` or a `history`.

        For a list of users, they are what all would enjoy, none has seen, and none would dislike.

        There are ten unless `n` or `among` is given. `why` adds reasons. With no method named,
        items like the user's own and popular ones fill a short list, each marked `fallback`.
        Other keywords are the method's options, or these:
        """
        request, options = read_request(n, offset, keywords)
        if not (user is None or isinstance(user, str)):
            user, members = _members(user, ratings, history)
            if members and in_database:
                raise InputError("A group's list has no Cypher.", "in_database")
            if members:
                snapshot, histories = self._group(members)
                chosen = self._method(snapshot, method, options)
                return groups.recommend(snapshot, histories, chosen, request, not method, why)
        unknown: list[str] = []
        snapshot, own = self._asker(user, ratings, history, unknown)
        chosen = self._method(snapshot, method, options)
        for is_last in (not in_database, True):
            evidence = None
            if in_database:
                evidence = classic.DatabaseEvidence(self._cypher(), snapshot, own, chosen, request)
            found = lists.recommend(snapshot, own, chosen, request, not method, why, evidence)
            if is_last or not (evidence and evidence.is_behind):
                break
            self._live.current_for_all()
            snapshot, own = self._asker(user, ratings, history)
        return _noting(found, unknown) if unknown else found

    def avoid(
        self,
        user: Id | None = None,
        n: int | None = None,
        *,
        method: str | None = None,
        **keywords: Any,
    ) -> Results[Recommendation]:
        """What someone is likely to come across and to dislike, worst first. It may be nothing.

        With `method="opposite"`, it is what users of opposite taste rated highly. Takes the
        keywords of `recommend`.
        """
        return self.recommend(user, n, method=registry.warning_named(method).name, **keywords)

    def predict(
        self,
        user: Id | None = None,
        items: Names = None,
        *,
        ratings: Visit | None = None,
        history: Trail | None = None,
    ) -> Results[Prediction]:
        """The rating that someone would give each item, with an 80% interval, in the order given.

        `explain` with `method="predicted"` splits one into its parts.
        """
        unknown: list[str] = []
        found = predictions.predict(*self._asker(user, ratings, history, unknown), items)
        return _noting(found, unknown) if unknown else found

    def similar(
        self,
        item: Id,
        n: int | None = None,
        *,
        by: str = "ratings",
        measure: str | None = None,
        offset: int = 0,
        why: bool = False,
        **filters: Any,
    ) -> Results[Recommendation]:
        """The items most like this one, `by` "ratings" or "content".

        By ratings, they are its edges in the default method's table; an item that nobody has rated
        is compared by content. `measure` is the option of the `content` method. The filters are
        those of `recommend` that need no user.
        """
        if by not in ("ratings", "content"):
            raise InputError(f"by must be 'ratings' or 'content', not {by!r}.", "by")
        if measure is not None and by != "content":
            raise InputError("`measure` compares content. Set `by` to 'content'.", "measure")
        checks.known(filters, OPTIONS.keys() - PERSONAL, "similar")
        content = registry.configure(Content, {"measure": measure})
        request, _ = read_request(n, offset, filters)
        return lists.similar(*self._item(item), by, content, request, why)

    def explain(
        self,
        user: Names = None,
        item: Id | None = None,
        *,
        ratings: Visit | None = None,
        history: Trail | None = None,
        method: str | None = None,
        boost: object = None,
        **options: object,
    ) -> Explanation:
        """An item's score, with reasons that add up to it. For a warning, use `method="avoid"`."""
        user, members = _members(user, ratings, history)
        if members:
            snapshot, histories = self._group(members)
            chosen = self._method(snapshot, method, options)
            return groups.explain_item(snapshot, histories, chosen, item, method is None, boost)
        snapshot, own = self._asker(user, ratings, history)
        chosen = self._method(snapshot, method, options)
        return lists.explain_item(snapshot, own, chosen, item, method is None, boost)

    def neighbors(
        self,
        user: Id | None = None,
        n: int = 10,
        *,
        ratings: Visit | None = None,
        history: Trail | None = None,
        method: str | None = None,
        opposite: bool = False,
        in_database: bool = False,
        **options: object,
    ) -> Results[Neighbor]:
        """The users most like this one, or with `opposite`, least like. Takes `min_shared`.

        The method is "pearson", "closest" or, for someone who has events and no ratings, "shared".
        """
        unknown: list[str] = []
        snapshot, own = self._asker(user, ratings, history, unknown)
        chosen = registry.choose_neighbors(n, method, options, own)
        if in_database:
            found = classic.neighbors(self._cypher(), snapshot, own, _classic(chosen), opposite)
        else:
            found = lists.neighbors(snapshot, own, chosen, opposite)
        return _noting(found, unknown)

    def compare(
        self,
        user: Id | None = None,
        other: Id | None = None,
        *,
        ratings: Visit | None = None,
        history: Trail | None = None,
    ) -> Results[SharedRating]:
        """The items that both rated, side by side, the first user's favourites first."""
        return details.shared_ratings(*self._pair(user, ratings, history, other))

    def batch(
        self,
        out: str | os.PathLike[str],
        users: Names = None,
        n: int | None = None,
        method: str | None = None,
        *,
        offset: int = 0,
        threads: int | None = None,
        ray: str | None = None,
        on_progress: Callable[[int, int], None] = lambda *_: None,
        **keywords: Any,
    ) -> "Batch":
        """Write what `recommend` lists for these users, or for all, to a .parquet or .csv file.

        The work runs on all cores, on `threads` of them, or on the Ray cluster at the address
        `ray`. `on_progress` gets the number of users done and their total. The file appears only
        when it is whole. Other keywords are those of `recommend`.
        """
        from reelgraph import batch

        request, options = read_request(n, offset, keywords)
        snapshot = self._live.current_for_all()
        job = batch.Job(self._method(snapshot, method, options), request, pad=method is None)
        return batch.run(out, snapshot, job, users, threads, ray, on_progress)

    # Ratings

    def rate(
        self,
        user: Id,
        item: Id,
        rating: float | None = None,
        *,
        timestamp: Time | None = None,
    ) -> None:
        """Store a rating, in place of any earlier one. A first rating adds the user.

        The time is now, unless given. On data without ratings, leave `rating` out.
        """
        self.rate_many([(user, item, rating, timestamp)])

    def rate_many(self, ratings: Iterable[Sequence[Any]]) -> int:
        """Store rows of `(user, item, rating)`, each with an optional timestamp: all or none.

        Returns how many took effect. As in an import, a row older than the stored rating does not.
        """
        return self._feed(edits.rate(self._live.current(), list(ratings)))

    def rate_file(
        self,
        user: Id | None,
        source: Any,
        *,
        name: str | None = None,
        columns: Mapping[str, str | int | None] | None = None,
        scale: str | tuple[float, float] | None = None,
        dates: "DateOrder | None" = None,
        encoding: str | None = None,
        skip_bad_rows: bool = False,
        dry_run: bool = False,
    ) -> "FileReport":
        """Store one person's ratings from a site's export or a typed list.

        `source` is a path, a data frame, or a file's bytes with its `name`. `scale` is the file's,
        where it is neither the site's nor the database's. `dates` is "day-first" or "month-first".
        `columns` names columns as in `import_data`, such as `{"title": "Film"}`.

        Rows that match no item, or several, are listed in the report and the rest are stored. A
        bad row stops everything, unless `skip_bad_rows`. A `dry_run` stores nothing, and needs no
        user.
        """
        from reelgraph.ingest.personal.report import match_table
        from reelgraph.ingest.personal.sites import open_table

        report = match_table(
            None if user is None and dry_run else checks.new_id(user, "user"),
            open_table(source, name, encoding),
            self._titles(),
            named=columns or {},
            scale=None if scale is None else Scale.of(scale),
            dates=dates,
            skip_bad_rows=skip_bad_rows,
        )
        if dry_run:
            return report
        rows = [(user, each.item, each.rating, each.timestamp) for each in report.ratings]
        return report._replace(stored=self.rate_many(rows))

    def unrate(self, user: Id, item: Id) -> None:
        """Remove what `rate` stored. Other events stay."""
        self._live.write(edits.unrate(*self._asker(user), str(user), as_id(item, "item")))

    def ratings(self, user: Id, n: int | None = None, *, offset: int = 0) -> Results[Rating]:
        """A user's ratings, newest first. An item that has only events is listed with none."""
        return details.list_ratings(*self._asker(user), checks.page(n, offset))

    # Events

    def record(
        self,
        user: Id | None,
        item: Id,
        event: str | None = None,
        value: float | None = None,
        timestamp: Time | None = None,
        session: Id | None = None,
        id: Id | None = None,
    ) -> bool:
        """Store that a user viewed, played, bought, returned or dismissed an item, now or then.

        Adds the user and the item if they are new. `value` is an amount, and `session` a visit or
        an order. Returns False if there is no user, or an equal event or one with this `id` exists.
        """
        row = user, item, event, value, timestamp, session, id
        return bool(self._feed(edits.record(self._live.current(), [row], resend=0)))

    def record_many(self, rows: Any) -> int:
        """Store events, all or none, and return how many were new. It is safe to send them again.

        `rows` are mappings or tuples with the arguments of `record`, or a data frame.
        """
        rows = checks.rows_of(rows, edits.MAX_ROWS, "events")
        return self._feed(edits.record(self._live.current(), rows, edits.RESEND_SECONDS))

    def events(self, user: Id, n: int | None = None, *, offset: int = 0) -> Results[Event]:
        """All that a user did, ratings included, newest first."""
        page, (snapshot, _) = checks.page(n, offset), self._asker(user)
        return details.list_events(snapshot, self._live.store.events(str(user)), page)

    def forget(self, user: Id, item: Id, event: str | None = None) -> None:
        """Remove a user's events of one type with an item, or of all. That undoes a dismissal."""
        self._live.write([edits.forget(*self._asker(user), str(user), as_id(item, "item"), event)])

    # Users

    def user(self, user: Id) -> User:
        """A user, with their favourites in each relation."""
        snapshot, history = self._asker(user)
        return details.describe_user(snapshot, history.user)

    def users(self, n: int | None = None, *, offset: int = 0, text: str = "") -> Results[User]:
        """Users in order of id; with `text`, those whose id or name holds it, an equal id first."""
        return details.list_users(self._live.current(), text, checks.page(n, offset))

    def add_user(self, user: Id, name: str | None = None, *, replace: bool = False) -> None:
        """Add a user who has no ratings yet; with `replace`, also rename one who exists."""
        change = PutUser(checks.new_id(user, "user"), checks.optional_text(name, "name"))
        if not replace and self._live.current(change.user).users.find(change.user) is not None:
            raise AlreadyExistsError(
                f"User {change.user!r} exists already. To rename them, use `replace`.", "user"
            )
        self._live.write([change])

    def delete_user(self, user: Id) -> None:
        """Remove a user with all that they did from the store, its log and every cache."""
        self._live.delete_user(as_id(user, "user"))

    # Items

    def item(self, item: Id) -> Item:
        return details.describe_item(*self._item(item))

    def genres(self) -> list[str]:
        links = self._live.current().catalogue.links
        return sorted(links.names.take(links.used_features([films.GENRE])))

    def search(self, text: str = "", n: int = 10) -> Results[Match]:
        """Items by title, best fit first, and the most rated first among equals.

        Articles, accents, case, typos and an unfinished word are forgiven, and alternative titles
        count. With no text, these are the most rated items.
        """
        if not isinstance(text, str) or text.strip():
            checks.text(text, "text")
        n = checks.whole(n, "n", 1)
        found = Results(Match, self._titles().search(text, n))
        if not found:
            found.note = f"No title is like {text!r}." if text.strip() else "There are no items."
        return found

    def find_item(self, title: str, year: int | None = None) -> Match:
        """The one item that a title surely names. The year may also end the title, in brackets.

        Raises `AmbiguousTitleError` with the candidates, or `NotFoundError` with suggestions.
        """
        title, year = checks.text(title, "title"), checks.year(year)
        return self._titles().find(title, year)

    def explore(
        self, item: Id, depth: int = 1, via: str | Iterable[str] | None = None, limit: int = 50
    ) -> Results[ItemPath]:
        """The paths of up to `depth` steps from an item, none of which uses an edge twice.

        `via` names the relations to follow. Without it, all but tags are first steps, and second
        steps leave out the broad ones, whose nodes lead to a large part of the catalogue.
        """
        return paths_from(*self._item(item), depth, via, limit)

    def node(self, relation: str, name: Id, n: int | None = 100, *, offset: int = 0) -> Node:
        """Something that items link to, such as a brand, by its name or id, with its items."""
        return describe_node(self._live.current(), relation, name, checks.page(n, offset))

    def add_item(
        self,
        item: Id,
        title: str | None = None,
        *,
        year: int | None = None,
        genres: str | Iterable[str] = (),
        directors: str | Iterable[str] = (),
        actors: str | Iterable[str] = (),
        attributes: Mapping[str, Any] | None = None,
        replace: bool = False,
    ) -> None:
        """Add an item; with `replace`, describe anew one that exists, keeping its ratings.

        An attribute is a number, a flag, a date, text or a list of texts. A linked node is given by
        id or name, and a name that the graph lacks is a new node. With `replace`, the stored
        attributes stay unless `attributes` is given. An item that is known only by its id, as
        after a first event, needs no `replace`.
        """
        described = {"genres": genres, "directors": directors, "actors": actors}
        described |= {"title": title, "year": checks.year(year)}  # type: ignore[dict-item]
        snapshot = self._live.current()
        self._live.write(descriptions.add_item(snapshot, item, described, attributes, replace))

    def update_items(self, rows: Any) -> int:
        """Change only what each row names, for all rows or none, and return how many they are.

        A row is a mapping, or a row of a data frame, with an `item` and any of `title`, `year` and
        attributes. None withdraws a value. An unknown item is added.
        """
        if rows := checks.rows_of(rows, edits.MAX_ROWS, "items"):
            self._live.write(descriptions.update_items(self._live.current(), rows))
        return len(rows)

    def hide_item(self, item: Id) -> None:
        """Keep an item out of every list. Its ratings stay, and still tell about taste."""
        self._item(item)
        self._live.write([HideItem(str(item), True)])

    def unhide_item(self, item: Id) -> None:
        self._item(item)
        self._live.write([HideItem(str(item), False)])

    def delete_item(self, item: Id) -> None:
        """Remove an item with its ratings, events, attributes and tags."""
        self._item(item)
        self._live.write([DeleteItem(str(item))])

    # Drawings

    def draw_item(
        self, item: Id, depth: int = 1, via: str | Iterable[str] | None = None, limit: int = 50
    ) -> Drawing:
        """A picture of what `explore` lists."""
        snapshot, index = self._item(item)
        paths = paths_from(snapshot, index, depth, via, subjects.checked_limit(limit))
        return Drawing(subjects.neighbourhood(snapshot, index, paths))

    def draw_explanation(
        self,
        user: Id | None = None,
        item: Id | None = None,
        *,
        ratings: Visit | None = None,
        history: Trail | None = None,
        method: str | None = None,
        boost: object = None,
        **options: object,
    ) -> Drawing:
        """The paths behind what `explain` says. For a warning, use `method="avoid"`."""
        snapshot, own = self._asker(user, ratings, history)
        chosen = self._method(snapshot, method, options)
        found = lists.explain_item(snapshot, own, chosen, item, method is None, boost)
        return Drawing(subjects.explanation(snapshot, own, chosen, found))

    def draw_comparison(
        self,
        user: Id | None = None,
        other: Id | None = None,
        *,
        ratings: Visit | None = None,
        history: Trail | None = None,
        limit: int = 15,
    ) -> Drawing:
        """The first `limit` items that a user, or a visitor, and `other` both rated."""
        pair = self._pair(user, ratings, history, other)
        return Drawing(subjects.comparison(*pair, subjects.checked_limit(limit)))

    # Cypher

    def cypher(self, query: str, parameters: Mapping[str, Any] | None = None) -> QueryResult:
        """Run one statement, and get its rows as dicts.

        A server runs it as it is, writes included. For a local file it runs on an embedded copy
        of the graph and can only read: it gives Neo4j's rows, or is refused with a rewrite.
        """
        parameters = {} if parameters is None else parameters
        if not isinstance(parameters, Mapping) or not all(isinstance(k, str) for k in parameters):
            raise InputError("`parameters` must map names to values.", "parameters")
        check_query(query)
        return self._cypher().query(query, parameters)

    def show_cypher(
        self,
        user: Id | None = None,
        n: int | None = None,
        *,
        ratings: Visit | None = None,
        history: Trail | None = None,
        method: str | None = None,
        offset: int = 0,
        why: bool = False,
        **keywords: Any,
    ) -> str:
        """The Cypher for a call of `recommend`, whose keywords it takes, with its values filled in.

        It is ready to paste into Neo4j Browser or Memgraph Lab. Only the classic methods have any.
        """
        request, options = read_request(n, offset, keywords)
        snapshot, own = self._asker(user, ratings, history)
        chosen = self._method(snapshot, method, options)
        statement = classic.filtered_statement(snapshot, own, chosen, request)
        return self._engine.adapt(statement, snapshot).inlined()

    def show_neighbors_cypher(
        self,
        user: Id | None = None,
        n: int = 10,
        *,
        ratings: Visit | None = None,
        history: Trail | None = None,
        method: str | None = None,
        opposite: bool = False,
        **options: object,
    ) -> str:
        """The Cypher for a call of `neighbors`, as `show_cypher` gives it for `recommend`."""
        snapshot, own = self._asker(user, ratings, history)
        chosen = _classic(registry.choose_neighbors(n, method, options, own))
        statement = classic.neighbors_statement(snapshot, own, chosen, opposite)
        return self._engine.adapt(statement, snapshot).inlined()

    # The whole graph

    def import_data(
        self,
        *sources: Any,
        columns: Mapping[str, str | int | None] | None = None,
        scale: str | tuple[float, float] | None = None,
        dates: "DateOrder | None" = None,
        encoding: str | None = None,
        item_lists: bool = False,
        matrix: Literal["users", "items"] | None = None,
        zeros: Literal["unrated", "rating"] | None = None,
        event_types: Mapping[str, str] | None = None,
        skip_bad_rows: bool = False,
        dry_run: bool = False,
        progress: Callable[[str, float | None], None] | None = None,
    ) -> "ImportSummary":
        """Add data: all of it or, if any row is bad, none. Importing twice changes nothing.

        A source is a file, folder or zip; a pandas, Polars or Arrow table; the name of a MovieLens
        set to download; or another Reelgraph file or server to copy. `columns` names those that
        headers do not, as in `{"user": "Customer", "item": 2, "rating": None}`. `matrix` says
        what the rows of a matrix of ratings are, and `zeros` what a rating of 0 means.
        `event_types` sets how types of event are read, as in `{"retoure": "return"}`. `progress` is
        called with each step and, where known, the share of it that is done.
        """
        from reelgraph.ingest.importer import import_sources
        from reelgraph.readers.sources import Options

        options = Options(
            columns or {},
            None if scale is None else Scale.of(scale),
            dates,
            encoding,
            item_lists,
            matrix,
            zeros,
            event_types or {},
            skip_bad_rows,
            progress or Options().progress,
        )
        return import_sources(self._live, sources, options, dry_run, _read_graph)

    def export(
        self, folder: str | os.PathLike[str], format: Literal["csv", "parquet"] = "csv"
    ) -> dict[str, int]:
        """Write the whole graph to a new or empty folder. Returns the rows in each file."""
        from reelgraph.ingest.export import export

        return export(self._live.store, Path(folder).expanduser(), format)

    def load_sample(self) -> None:
        """Fill an empty database with well-known films and synthetic ratings.

        One that holds the sample already stays as it is. Any other is refused.
        """
        from reelgraph import sample

        sample.load(self._live)

    def evaluate(
        self,
        method: Names = None,
        n: int = 10,
        *,
        split: str | Sequence[str] | None = None,
        holdout: float | None = None,
        cuts: int | None = None,
        window: float | None = None,
        train: Any = None,
        test: Any = None,
        reading: Mapping[str, Any] | None = None,
        seed: int = 0,
        sample: int | None = None,
        tune: bool = False,
        save: bool = False,
        on_step: Callable[[str], None] = lambda _: None,
        **options: object,
    ) -> "Evaluation":
        """How well the top `n` of one or more methods find held-out items, beside baselines.

        `split` is `last-10` (or another number), dates to cut at, `time` or `random`; the last two
        hold out a `holdout` share. `time` makes that many `cuts`, and `window` days are tested
        after each. `train` and `test` take the place of the stored data: each is a file, a data
        frame or a list of them, and `reading` holds keywords of `import_data` for both.
        `sample` tests that many users at most. `tune` first chooses options on a split of the
        training data, and `save` makes its winner the default. Other keywords are method options.
        Where ratings are held out, predictions and warnings are measured too. Stored ratings and
        events never change.
        """
        from reelgraph.evaluation.experiment import MAX_N, choose_splits, evaluate

        if save and not tune:
            raise InputError("`save` stores the winner of tuning, so it needs `tune`.", "save")
        methods, n = checks.several(method, "method"), checks.whole(n, "n", 1, MAX_N)
        seed = checks.whole(seed, "seed", 0, 2**32 - 1)
        sample = None if sample is None else checks.whole(sample, "sample", 2, 2**32 - 1)
        on_step("Reading and splitting the data")
        cutting = {"split": split, "holdout": holdout, "cuts": cuts, "window": window}
        held = choose_splits(self._live.store.read, train, test, reading, seed, **cutting)
        found = evaluate(
            held, methods, options, n=n, seed=seed, sample=sample, tune=tune, on_step=on_step
        )
        if save:
            winner = found.tuned[0]
            on_step(f"Saving {winner.method}")
            self.set_default(winner.method, **winner.options)
            found = replace(found, notes=[*found.notes, f"The default is now {winner.method}."])
        return found

    def stats(self) -> Stats:
        """Counts of what is stored. `people` are those with a credit; `tags` are item-tag pairs."""
        found = details.count_everything(self._live.current(), registry.DEFAULT)
        numbers = self._live.cache.numbers() if found.default_method == registry.DEFAULT else ""
        return found._replace(learned=Fitted.read(numbers).learned if found.ratings else None)

    @property
    def synthetic(self) -> bool:
        """Whether the database holds the sample's generated ratings."""
        return self._live.current().settings.synthetic

    def settings(self) -> Configuration:
        """The scale, the default method, how each type of event is read, and what is linked."""
        return details.describe_settings(self._live.current(), registry.DEFAULT)

    def configure(
        self,
        *,
        scale: str | tuple[float, float] | None = None,
        method: str | None = None,
        options: Mapping[str, object] | None = None,
        event_types: Mapping[str, str | None] | None = None,
        relations: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        """Do what several of the `set_` calls do, all or none.

        `event_types` has readings by type, and `relations` the keywords of `set_relation` by name.
        """
        snapshot, readings = self._live.current(), checks.mapping(event_types, "event_types")
        changes = [] if scale is None else [edits.set_scale(snapshot, Scale.of(scale))]
        changes += [edits.set_event_type(*each) for each in readings.items()]
        for name, given in checks.mapping(relations, "relations").items():
            checks.known(
                given := checks.mapping(given, str(name)), ("linked", "phrase"), "A relation"
            )
            linked, phrase = given.get("linked", True), given.get("phrase")
            changes.append(descriptions.set_relation(snapshot, name, linked, phrase))
        if method is not None:
            changes += _default_method(snapshot, method, options or {})
        elif options:
            raise InputError("`options` belong to a method. Name it.", "options")
        if changes:
            self._live.write(changes)
        # A setting that reads the stored data anew must show in the next answer.
        if self._live.current().is_stale:
            self._live.refresher.try_refresh()

    def set_scale(self, scale: str | tuple[float, float]) -> None:
        """State the lowest and highest rating. Stored ratings must fit; none is converted."""
        self.configure(scale=Scale.of(scale))

    def set_event_type(self, event: str, reading: str | None) -> None:
        """Say how a type of event is read. None goes back to what its words say.

        The readings are weak, medium and strong interest, and remove, return, dislike, dismiss and
        ignore.
        """
        self.configure(event_types={event: reading})

    def set_relation(self, name: str, *, linked: bool = True, phrase: str | None = None) -> None:
        """Say whether an attribute's texts are links. A `phrase` for reasons is like "is by {}"."""
        self.configure(relations={name: {"linked": linked, "phrase": phrase}})

    def set_default(self, method: str | None, **options: object) -> None:
        """Choose what this database uses when no method is named. None is the built-in default."""
        self._live.write(_default_method(self._live.current(), method, options))

    def refresh(self) -> None:
        """Learn the item tables anew from all ratings, now, and not when the background would."""
        self._live.refresher.refresh()

    def mapping(self) -> GraphMapping:
        """How a server's graph is read, as given or as inferred. As text, it is TOML."""
        if isinstance(self._live, LocalGraph):
            raise InputError("Only a server has a mapping, and this is a local file.", "db")
        return cast("BoltStore", self._live.store).sure_mapping()

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy a local database to a new file. Safe while others read and write it."""
        self._local().store.backup(Path(path))

    def restore(
        self,
        path: str | os.PathLike[str],
        *,
        on_returning: Callable[[list[str]], None] = _warn_of_returning,
    ) -> None:
        """Replace all of a local database by a backup. Programs that have it open follow.

        That brings back the users deleted since. Before anything changes, `on_returning` gets
        their ids, and can stop the restore by raising. By default it gives a warning.
        """
        local, path = self._local(), Path(path).resolve()
        with SqliteStore.untouched(path) as backup:
            if backup.data_version() is None or path == local.store.path:
                raise InputError(f"There is no backup at {path}.", "path")
            local.restore(backup, on_returning)

    # For a service

    def ping(self) -> None:
        """Raise if the database is away."""
        self._live.current()

    def warm_up(self) -> None:
        """Load the default table and the kernels now, so that no request waits for them."""
        self._live.refresher.learn(snapshot := self._live.current())
        lists.warm_up(snapshot)
        self.search("the")

    @property
    def lists_at_once(self) -> bool:
        """Whether a list by the default method needs no network and no walk of the graph."""
        snapshot = self._live.latest if type(self._live) is LocalGraph else None
        return snapshot is not None and registry.choose(None, {}, snapshot.settings).learned

    # What the calls above share

    def _asker(
        self,
        user: Id | None,
        ratings: Visit | None = None,
        history: Trail | None = None,
        unknown: list[str] | None = None,
    ) -> tuple[Snapshot, History]:
        """The ids in a history that no item has are added to `unknown`."""
        if (user is None) + (ratings is None) + (history is None) != 2:
            raise InputError("Give either a user, `ratings` or `history`, and only one.", "user")
        if user is not None:
            snapshot = self._live.current(user := as_id(user, "user"))
            return snapshot, snapshot.ratings.of(snapshot.user_index(user))
        snapshot = self._live.current()
        if history is None:
            return snapshot, visits.of_ratings(snapshot, ratings)
        return snapshot, visits.of_history(snapshot, history, [] if unknown is None else unknown)

    def _group(self, members: Sequence[str]) -> tuple[Snapshot, list[History]]:
        snapshot = [self._live.current(user) for user in members][-1]
        return snapshot, [snapshot.ratings.of(snapshot.user_index(user)) for user in members]

    def _pair(
        self, user: Id | None, ratings: Visit | None, history: Trail | None, other: Id | None
    ) -> tuple[Snapshot, History, History]:
        self._live.current(other := as_id(other, "other"))
        snapshot, mine = self._asker(user, ratings, history)
        return snapshot, mine, snapshot.ratings.of(snapshot.user_index(other))

    def _feed(self, changes: Sequence[Change]) -> int:
        """Write, and count the ratings and events that took effect."""
        applied = self._live.write(changes) if changes else []
        return sum(isinstance(each, Rate | Record) for each in applied)

    def _item(self, item: Id) -> tuple[Snapshot, int]:
        snapshot = self._live.current()
        return snapshot, snapshot.item_index(as_id(item, "item"))

    def _method(self, snapshot: Snapshot, name: str | None, options: Mapping[str, Any]) -> Method:
        method = registry.choose(name, options, snapshot.settings)
        if self._limits and (name or options):
            registry.check_affordable(method, snapshot, self._limits)
        return method

    def _local(self) -> LocalGraph:
        if not isinstance(self._live, LocalGraph):
            raise InputError("Back a server up with its own tools, or import it into a local file.")
        return self._live

    def _titles(self) -> "Titles":
        return self._title_indexes.of(self._live.current())

    @cached_property
    def _title_indexes(self) -> "TitleIndexes":
        from reelgraph.search.titles import TitleIndexes

        return TitleIndexes()

    def _cypher(self) -> Engine:
        """The engine, for a query that is to be run."""
        most = self._limits and self._limits.ratings_for_cypher
        if most and self._live.current().ratings.count > most:
            raise InputError(
                f"Over HTTP, Cypher runs on at most {most:,} ratings."
                " Leave `in_database` out for the same answer, or use the command line.",
                "in_database",
            )
        return self._engine

    @cached_property
    def _engine(self) -> Engine:
        if isinstance(self._live, LocalGraph):
            from reelgraph.cypher.embedded import EmbeddedEngine

            return EmbeddedEngine(self._live)
        from reelgraph.cypher.remote import RemoteEngine

        return RemoteEngine(self._live)  # type: ignore[arg-type]


def _default_method(
    snapshot: Snapshot, method: str | None, options: Mapping[str, object]
) -> list[Configure]:
    """The changes that make it the default. Its table is fitted first, since that may fail."""
    stated = None
    if method is not None:
        chosen = registry.configure(registry.method_named(method), options)
        if chosen.warns:
            raise InputError(
                f"{method} lists what not to see, and cannot be the default.", "method"
            )
        if problem := chosen.why_unable(snapshot):
            raise InputError(problem, "method")
        if spec := chosen.table_spec():
            snapshot.table(spec)
        stated = {name: getattr(chosen, name) for name in options}
    return [Configure("default_method", method), Configure("default_options", stated)]


def _members(given: Any, ratings: object, history: object) -> tuple[Any, list[str]]:
    """One user or none, or else the different users of a group."""
    if not isinstance(given, Iterable) or isinstance(given, str | bytes | Mapping):
        return given, []
    users = [
        *dict.fromkeys(checks.several(checks.at_most(given, groups.MAX_GROUP, "user"), "user"))
    ]
    if not users or ratings is not None or history is not None:
        raise InputError(
            "A group is a list of stored users, with no `ratings` or `history`.", "user"
        )
    return (users[0], []) if len(users) == 1 else (None, users)


def _noting(results: Results[Listed], unknown: list[str]) -> Results[Listed]:
    results.note = " ".join(filter(None, [*passed_over("history", unknown), results.note])) or None
    return results


def _classic(finder: Configurable) -> NeighborMethod:
    if not isinstance(finder, NeighborMethod):
        raise InputError(f"The method {finder.name} has no Cypher. Name another.", "method")
    return finder


def _read_graph(address: str) -> "Dataset":
    if not is_address(address):
        with SqliteStore.untouched(Path(address).expanduser()) as store:
            return store.read()
    with connect(address, create=False) as other:
        return other._live.store.read()


Recommender.recommend.__doc__ = (Recommender.recommend.__doc__ or "") + "".join(
    f"\n        `{name}`: {option.help}." for name, option in OPTIONS.items()
)
