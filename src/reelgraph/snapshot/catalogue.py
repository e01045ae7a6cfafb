"""Items with their titles, and the genres, people and tags that describe them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np

from reelgraph.domain.changes import PutItem
from reelgraph.domain.records import FeatureKind
from reelgraph.runtime.compiler import Array, Indexes, Mask
from reelgraph.snapshot.rows import Rows, grown
from reelgraph.snapshot.texts import Ids, Texts

KINDS: tuple[FeatureKind, ...] = get_args(FeatureKind)
GENRE, ACTOR, DIRECTOR, TAG = range(len(KINDS))


class Feature(NamedTuple):
    """A genre, a tag, or a person in one job. `id` is the person's id, or else the name."""

    kind: FeatureKind
    id: str
    name: str


@dataclass(frozen=True, eq=False)
class Links:
    """Which items have which features. Link `k` joins `items[k]` to `features[k]`.

    An item's links run: genres, directors, actors in billing order, tags. `kinds`, `ids` and
    `names` are by feature; tags are in lower case. Dropped links stay, marked in `live`.
    """

    kinds: Array
    ids: Texts[str]
    names: Texts[str]
    items: Indexes
    features: Indexes
    roles: Texts[str | None]
    live: Mask
    item_count: int

    def feature(self, index: int) -> Feature:
        return Feature(KINDS[self.kinds[index]], self.ids[index], self.names[index])

    @cached_property
    def by_item(self) -> Rows:
        """Columns are features and values are link numbers."""
        return self._grouped(self.items, self.features, self.item_count)

    @cached_property
    def by_feature(self) -> Rows:
        """Columns are items and values are link numbers."""
        return self._grouped(self.features, self.items, len(self.kinds))

    @cached_property
    def genres(self) -> dict[str, int]:
        """The genres that some item has, by name."""
        in_use = np.flatnonzero((self.kinds == GENRE) & (self.by_feature.lengths() > 0))
        return {self.names[index]: index for index in in_use.tolist()}

    def people(self, id_or_name: str) -> list[int]:
        """The actor and director features with that id, or else with that name in any case."""
        by_id, by_name = self._people
        return by_id.get(id_or_name) or by_name.get(id_or_name.casefold()) or []

    @cached_property
    def _people(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        by_id, by_name = defaultdict(list), defaultdict(list)
        for index in np.flatnonzero((self.kinds == ACTOR) | (self.kinds == DIRECTOR)).tolist():
            by_id[self.ids[index]].append(index)
            by_name[self.names[index].casefold()].append(index)
        return by_id, by_name

    def _grouped(self, rows: Indexes, columns: Indexes, row_count: int) -> Rows:
        links = np.flatnonzero(self.live).astype(np.uint32)
        links = links[rows[links].argsort(kind="stable")]
        return Rows.packed(np.bincount(rows[links], minlength=row_count), columns[links], links)

    def with_item(self, item: int, described: Iterable[tuple[Feature, str | None]]) -> "Links":
        """Replace all of an item's links by these features, each with its role."""
        new: dict[int, Feature] = {}
        roles: dict[int, str | None] = {}
        for feature, role in described:
            index = self._index_of(feature)
            if index is None:
                index = len(self.kinds) + len(new)
                new[index] = feature
            roles[index] = role
        kinds = np.array([KINDS.index(feature.kind) for feature in new.values()], np.uint8)
        link_count = len(self.items) + len(roles)
        return Links(
            np.append(self.kinds, kinds),
            self.ids.with_edits({index: feature.id for index, feature in new.items()}),
            self.names.with_edits({index: feature.name for index, feature in new.items()}),
            grown(self.items, link_count, item),
            np.append(self.features, np.fromiter(roles, np.uint32)),
            self.roles.with_edits(dict(enumerate(roles.values(), len(self.items)))),
            grown(self.live & (self.items != item), link_count, True),
            max(self.item_count, item + 1),
        )

    def _index_of(self, feature: Feature) -> int | None:
        same_id = self.ids.packed.places.get(feature.id, []) + [
            index for index, text in self.ids.edits.items() if text == feature.id
        ]
        return next((index for index in same_id if KINDS[self.kinds[index]] == feature.kind), None)


@dataclass(frozen=True, eq=False)
class Catalogue:
    """An item without a title has its id as one, and year 0 means none.

    Hidden and deleted items are not `visible`.
    """

    ids: Ids
    titles: Texts[str]
    years: Array
    imdb_ids: Texts[str | None]
    tmdb_ids: Texts[str | None]
    visible: Mask
    links: Links

    def with_item(self, put: PutItem) -> "Catalogue":
        item, ids, links = self.ids.find(put.item), self.ids, self.links
        if item is None:
            item, ids = len(ids), ids.with_added([put.item])
        years = grown(self.years, len(ids))
        years[item] = put.year or 0
        credits = sorted(put.credits, key=lambda credit: credit.job != "director")
        tags = [
            links.feature(feature)
            for feature in links.features[links.live & (links.items == item)].tolist()
            if links.kinds[feature] == TAG
        ]
        described: dict[Feature, str | None] = dict.fromkeys(
            Feature("genre", genre, genre) for genre in sorted(put.genres)
        )
        described |= {Feature(job, person, name): role for person, name, job, role in credits}
        return Catalogue(
            ids,
            self.titles.with_edits({item: put.item if put.title is None else put.title}),
            years,
            self.imdb_ids.with_edits({item: put.imdb_id}),
            self.tmdb_ids.with_edits({item: put.tmdb_id}),
            grown(self.visible, len(ids), True),
            links.with_item(item, (described | dict.fromkeys(tags)).items()),
        )

    def with_visible(self, item: int, visible: bool) -> "Catalogue":
        mask = self.visible.copy()
        mask[item] = visible
        return replace(self, visible=mask)

    def without(self, item: int) -> "Catalogue":
        return replace(
            self.with_visible(item, False),
            ids=self.ids.without(self.ids[item]),
            links=self.links.with_item(item, ()),
        )
