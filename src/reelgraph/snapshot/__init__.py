"""The whole graph at one moment. A request sees exactly one, and it never changes."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np

from reelgraph.domain.errors import UnknownItemError, UnknownUserError
from reelgraph.domain.profile import relations_of
from reelgraph.domain.records import FIVE_STARS, Scale, Settings
from reelgraph.domain.scales import usual_scale
from reelgraph.runtime.compiler import Array
from reelgraph.runtime.forks import cached_property
from reelgraph.snapshot.catalogue import Catalogue
from reelgraph.snapshot.columns import Column
from reelgraph.snapshot.history import EVENT, reading_codes
from reelgraph.snapshot.links import Links
from reelgraph.snapshot.matrix import Matrix
from reelgraph.snapshot.ratings import EventLog, Ratings
from reelgraph.snapshot.rows import NO_ROWS, Rows, SpareSpace
from reelgraph.snapshot.texts import Ids, Packed, Texts

if TYPE_CHECKING:
    from reelgraph.domain.dataset import Dataset

Arrays: TypeAlias = dict[str, Array]

MAX_TABLES = 8


def flatten(name: str, rows: Rows) -> Arrays:
    return {f"{name}.{part}": array for part, array in rows._asdict().items()}


def rows_in(arrays: Arrays, name: str) -> Rows:
    return Rows(*(arrays[f"{name}.{part}"] for part in Rows._fields))


class Table(NamedTuple):
    """Learned edges from item to item, and any `numbers` that were fitted with them, as text."""

    edges: Rows
    numbers: str = ""


class TableSpec(NamedTuple):
    """How to learn an item table. `key` names the method and all the options that shape it.

    `fit` gets the graph as it was projected: ids in text order, rows packed, and `ratings.times`
    and `ratings.log.strengths` in step with `ratings.matrix.by_user`. Newer items get no row.
    It also gets the numbers of the graph's last table that had any, which outlive a projection.
    """

    key: str
    fit: "Callable[[Snapshot, str], Table]"
    # Fitted at its first use, and from then on in the background. No write waits for it.
    is_deferred: bool = False


class Projection:
    """The arrays made from one reading of a store, and the item tables learned from them.

    All the snapshots that follow share it. It never changes, except to remember what is derived.
    `stamp` is its name in a cache.
    """

    def __init__(self, arrays: Arrays, stamp: str = "") -> None:
        self.arrays, self.stamp = arrays, stamp
        self.made_at = float(arrays["made_at"][0])
        self.tables: dict[str, tuple[TableSpec, Table]] = {}
        self.memo: dict[Any, Any] = {}
        # Gets a table that is not remembered. A live graph puts its refresher here.
        self.fetch: Callable[[Projection, TableSpec], Table] = Projection.fit

    def fit(self, spec: TableSpec) -> Table:
        return self.remember(spec, spec.fit(Snapshot.on(self), ""))

    def remember(self, spec: TableSpec, table: Table) -> Table:
        """Keeps the first table, which is the default method's, and the newest of the others."""
        first, *others = {**self.tables, spec.key: (spec, table)}.items()
        self.tables = dict([first, *others[1 - MAX_TABLES :]])
        return table


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Users and items are known by index. The last four fields tell how old the projection is."""

    users: Ids
    user_names: Texts[str | None]
    catalogue: Catalogue
    ratings: Ratings
    settings: Settings
    projection: Projection
    changes: int = 0
    rating_changes: int = 0
    # A deletion, an import or a setting that only a new projection can fully follow.
    is_stale: bool = False
    # Edges between items from the new ratings, which the projection's tables lack.
    recent: Rows = NO_ROWS

    @classmethod
    def of(cls, dataset: "Dataset") -> Self:
        """A snapshot in memory alone."""
        from reelgraph.snapshot.projection import project

        return cls.on(Projection(project(dataset)))

    @classmethod
    def on(cls, projection: Projection) -> Self:
        arrays = projection.arrays

        def texts(name: str, size: int) -> Texts[Any]:
            return Texts(Packed(arrays[name]), size)

        by_user, by_item = rows_in(arrays, "by_user"), rows_in(arrays, "by_item")
        matrix = Matrix(
            by_user,
            by_item,
            arrays["levels"],
            arrays["user_means"],
            SpareSpace(by_user),
            SpareSpace(by_item),
        )
        shape = user_count, item_count = len(by_user.start), len(by_item.start)
        kinds, linked = arrays["feature_kinds"], arrays["link_items"]
        described = json.loads(texts("described", 1)[0])
        settings = Settings.of(described["settings"])
        links = Links(
            relations=tuple(relations_of(settings).values()),
            kinds=kinds,
            ids=texts("feature_ids", len(kinds)),
            names=texts("feature_names", len(kinds)),
            items=linked,
            features=arrays["link_features"],
            roles=texts("link_roles", len(linked)),
            from_users=arrays["link_from_users"],
            live=np.ones(len(linked), np.bool_),
            item_count=item_count,
        )
        catalogue = Catalogue(
            ids=Ids(Packed(arrays["item_ids"]), item_count),
            titles=texts("titles", item_count),
            years=arrays["years"],
            imdb_ids=texts("imdb_ids", item_count),
            tmdb_ids=texts("tmdb_ids", item_count),
            visible=arrays["visible"],
            links=links,
            columns={
                name: Column(
                    kind,
                    arrays[f"column.{name}.items"],
                    arrays[f"column.{name}.numbers"],
                    Packed(arrays[f"column.{name}.texts"]),
                )
                for name, kind in described["columns"].items()
            },
            withdrawn=frozenset(settings.relations or ()) - links.kind_named.keys(),
        )
        log = EventLog(*(arrays[f"log.{part}"] for part in EventLog._fields))
        ratings = Ratings(
            projected=matrix,
            times=arrays["times"],
            log=log._replace(events=log.events.view(EVENT)),
            popular_first=arrays["popular_first"],
            types=tuple(described["types"]),
            readings=reading_codes(described["types"], settings.event_types),
            shape=shape,
            last_matrix=matrix,
        )
        return cls(
            users=Ids(Packed(arrays["user_ids"]), user_count),
            user_names=texts("user_names", user_count),
            catalogue=catalogue,
            ratings=ratings,
            settings=settings,
            projection=projection,
        )

    @cached_property
    def memo(self) -> dict[str, Any]:
        """What methods have derived from this very snapshot."""
        return {}

    @property
    def scale(self) -> Scale:
        """What the ratings are read against. A graph with no rating yet assumes five stars."""
        return self.settings.scale or self.rating_scale or FIVE_STARS

    @cached_property
    def rating_scale(self) -> Scale | None:
        """The stored scale or, until the first ratings have settled one, the one that they fit."""
        levels = self.ratings.levels
        return self.settings.scale or (None if np.isnan(levels).all() else usual_scale(levels))

    def user_index(self, user: str) -> int:
        index = self.users.find(user)
        if index is None:
            raise UnknownUserError(user)
        return index

    def item_index(self, item: str) -> int:
        index = self.catalogue.ids.find(item)
        if index is None:
            raise UnknownItemError(item)
        return index

    def table(self, spec: TableSpec) -> Rows:
        return self.learned(spec).edges

    def learned(self, spec: TableSpec) -> Table:
        known = self.projection.tables.get(spec.key)
        return known[1] if known else self.projection.fetch(self.projection, spec)
