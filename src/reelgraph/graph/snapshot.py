"""The whole graph at one moment. A request sees exactly one, and it never changes."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from reelgraph.errors import UnknownItemError, UnknownUserError
from reelgraph.graph.base import Base, rows_in
from reelgraph.graph.catalogue import Catalogue, Links
from reelgraph.graph.matrix import Matrix
from reelgraph.graph.ratings import Ratings
from reelgraph.graph.rows import NO_ROWS, Room, Rows
from reelgraph.graph.texts import Ids, Packed, Texts
from reelgraph.model import FIVE_STARS, Scale, Settings
from reelgraph.scales import usual_scale

if TYPE_CHECKING:
    from reelgraph.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Users and items are known by index. `changes` counts the writes since `base` was made."""

    users: Ids
    user_names: Texts[str | None]
    catalogue: Catalogue
    ratings: Ratings
    settings: Settings
    base: Base
    changes: int = 0
    deletions: int = 0
    # Edges between items from the ratings since `base` was made, which its tables lack.
    recent: Rows = NO_ROWS

    @classmethod
    def of(cls, dataset: "Dataset") -> Self:
        """A snapshot in memory alone."""
        from reelgraph.graph.projection import project

        return cls.on(Base(project(dataset)))

    @classmethod
    def on(cls, base: Base) -> Self:
        arrays = base.arrays

        def texts(name: str, size: int) -> Texts[Any]:
            return Texts(Packed(arrays[name]), size)

        by_user, by_item = rows_in(arrays, "by_user"), rows_in(arrays, "by_item")
        matrix = Matrix(
            by_user, by_item, arrays["levels"], arrays["user_means"], Room(by_user), Room(by_item)
        )
        shape = user_count, item_count = len(by_user.start), len(by_item.start)
        kinds, linked = arrays["feature_kinds"], arrays["link_items"]
        links = Links(
            kinds=kinds,
            ids=texts("feature_ids", len(kinds)),
            names=texts("feature_names", len(kinds)),
            items=linked,
            features=arrays["link_features"],
            roles=texts("link_roles", len(linked)),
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
        )
        times = arrays["times"]
        return cls(
            users=Ids(Packed(arrays["user_ids"]), user_count),
            user_names=texts("user_names", user_count),
            catalogue=catalogue,
            ratings=Ratings(matrix, times, arrays["popular_first"], len(times), shape, matrix),
            settings=Settings.of(json.loads(texts("settings", 1)[0])),
            base=base,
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

    def table(self, key: str, fit: "Callable[[Snapshot], Rows]") -> Rows:
        """An item table, learned once per projection and cached. `key` names all its settings.

        `fit` gets the graph as it was projected: ids in text order, rows packed, and
        `ratings.times` in step with `ratings.matrix.by_user`. Newer items have no row.
        """
        return self.base.tables.get(key) or self.base.table(
            key, lambda base: fit(Snapshot.on(base))
        )
