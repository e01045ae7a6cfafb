"""Items with their titles, and the genres, people and tags that describe them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast, get_args

import numpy as np

from reelgraph.domain.changes import PutItem
from reelgraph.domain.errors import InputError, suggest
from reelgraph.domain.records import FeatureKind
from reelgraph.runtime.compiler import Array, Indexes, Mask
from reelgraph.runtime.forks import cached_property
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

    def genre_named(self, genre: str) -> list[int]:
        """The features with that name in any case."""
        found = [
            index for name, index in self.genres.items() if name.casefold() == genre.casefold()
        ]
        if not found:
            choices = suggest(genre, self.genres) if self.genres else " No item has a genre."
            raise InputError(f"Unknown genre {genre!r}.{choices}", "genre")
        return found

    def person_named(self, person: str) -> list[int]:
        """The features of exactly one person, who may both act and direct."""
        found = self.people(person)
        ids = sorted(set(self.ids.take(found)))
        if not found:
            raise InputError(
                f"Unknown person {person!r}. Give a credited name or its id.", "person"
            )
        if len(ids) > 1:
            raise InputError(
                f"Several people are called {person!r}. Give one of their ids: {', '.join(ids)}.",
                "person",
            )
        return found

    def items_with_all(self, groups: Iterable[list[int]]) -> Mask:
        """The items that have a feature of each group."""
        having = np.ones(self.item_count, np.bool_)
        for features in groups:
            has_one = np.zeros(self.item_count, np.bool_)
            for feature in features:
                has_one[self.by_feature.columns_of(feature)] = True
            having &= has_one
        return having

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

    def with_items(self, described: Mapping[int, Mapping[Feature, str | None]]) -> "Links":
        """Replace all links of these items by their features, each with its role."""
        new: dict[tuple[str, str], tuple[int, Feature]] = {}
        links: dict[tuple[int, int], str | None] = {}
        for item, features in described.items():
            for feature, role in features.items():
                index = self._index_of(feature)
                if index is None:
                    index, _ = new.setdefault(feature[:2], (len(self.kinds) + len(new), feature))
                links[item, index] = role
        kinds = np.array([KINDS.index(kind) for kind, _ in new], np.uint8)
        items, indexes = np.array([*links], np.uint32).reshape(-1, 2).T
        is_kept = ~np.isin(self.items, [*described])
        return Links(
            np.append(self.kinds, kinds),
            self.ids.with_edits({index: feature.id for index, feature in new.values()}),
            self.names.with_edits({index: feature.name for index, feature in new.values()}),
            np.append(self.items, items),
            np.append(self.features, indexes),
            self.roles.with_edits(dict(enumerate(links.values(), len(self.items)))),
            grown(self.live & is_kept, len(self.items) + len(links), True),
            max(self.item_count, max(described) + 1),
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

    def with_items(self, puts: Sequence[PutItem]) -> "Catalogue":
        ids, links = self.ids, self.links
        if new := [put.item for put in puts if ids.find(put.item) is None]:
            ids = ids.with_added(dict.fromkeys(new))
        latest = {cast(int, ids.find(put.item)): put for put in puts}
        years = grown(self.years, len(ids))
        years[[*latest]] = [put.year or 0 for put in latest.values()]
        described: dict[int, dict[Feature, str | None]] = {}
        for item, put in latest.items():
            credits = sorted(put.credits, key=lambda credit: credit.job != "director")
            described[item] = dict.fromkeys(Feature("genre", g, g) for g in sorted(put.genres))
            described[item] |= {Feature(job, who, name): role for who, name, job, role in credits}
        own = np.flatnonzero(links.live & np.isin(links.items, [*latest]))
        for link in own[links.kinds[links.features[own]] == TAG].tolist():
            described[links.items.item(link)][links.feature(links.features.item(link))] = None
        titles = {
            item: put.item if put.title is None else put.title for item, put in latest.items()
        }
        return Catalogue(
            ids,
            self.titles.with_edits(titles),
            years,
            self.imdb_ids.with_edits({item: put.imdb_id for item, put in latest.items()}),
            self.tmdb_ids.with_edits({item: put.tmdb_id for item, put in latest.items()}),
            grown(self.visible, len(ids), True),
            links.with_items(described),
        )

    def with_visible(self, item: int, visible: bool) -> "Catalogue":
        mask = self.visible.copy()
        mask[item] = visible
        return replace(self, visible=mask)

    def without(self, item: int) -> "Catalogue":
        return replace(
            self.with_visible(item, False),
            ids=self.ids.without(self.ids[item]),
            links=self.links.with_items({item: {}}),
        )
