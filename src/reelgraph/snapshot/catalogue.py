"""Items with their titles, and the attributes that describe them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from reelgraph.domain.attributes import FIELDS, Link, Value
from reelgraph.domain.changes import PutItem
from reelgraph.domain.profile import is_built_in
from reelgraph.runtime.compiler import Array, Mask
from reelgraph.runtime.forks import cached_property
from reelgraph.snapshot.columns import Column, kind_of_value
from reelgraph.snapshot.links import Links
from reelgraph.snapshot.rows import grown
from reelgraph.snapshot.texts import Ids, Texts


@dataclass(frozen=True, eq=False)
class Catalogue:
    """An item without a title has its id as one, and year 0 means none.

    Hidden and deleted items are not `visible`. An attribute is in `links` if it is a relation, and
    otherwise in `columns`. `withdrawn` are the names that were once in use.
    """

    ids: Ids
    titles: Texts[str]
    years: Array
    imdb_ids: Texts[str | None]
    tmdb_ids: Texts[str | None]
    visible: Mask
    links: Links
    columns: Mapping[str, Column]
    withdrawn: frozenset[str]

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """What has been derived from this very catalogue."""
        return {}

    def names(self) -> list[str]:
        """Those that a condition may use."""
        links = self.links
        linked = (
            each.name
            for each in links.relations
            if each in links.in_use or not is_built_in(each.name)
        )
        return sorted({*linked, *self.columns, *self.withdrawn, "title", "year"})

    def attributes_of(self, item: int) -> dict[str, Value]:
        """As a `PutItem` would give them. Users' tags are not among them."""
        values = {name: column.get(item) for name, column in self.columns.items()}
        known = {name: value for name, value in values.items() if value is not None}
        return {**self.links.of_item(item, with_users=False), **known}

    def with_items(self, puts: Sequence[PutItem]) -> "Catalogue":
        ids, kinds = self.ids, self.links.kind_named
        if new := [put.item for put in puts if ids.find(put.item) is None]:
            ids = ids.with_added(dict.fromkeys(new))
        added = range(len(self.ids), len(ids))
        fields: dict[str, dict[int, Any]] = {name: dict.fromkeys(added) for name in FIELDS}
        values: dict[str, dict[int, Value]] = defaultdict(dict)
        linked: dict[tuple[int, int], Sequence[Link]] = {}
        for put in puts:
            item = cast(int, ids.find(put.item))
            for name, field in put.fields.items():
                fields[name][item] = field
            others = [*kinds, *self.columns, *values] if put.is_whole else []
            for name, value in {**dict.fromkeys(others), **put.attributes}.items():
                if name in kinds and not isinstance(value, int | float):
                    links = [Link(value)] if isinstance(value, str) else value
                    linked[item, kinds[name]] = links or ()
                elif name not in kinds:
                    values[name][item] = None if value in ([], ()) else value
        years = self.years
        if fields["year"]:
            years = grown(years, len(ids))
            years[[*fields["year"]]] = [year or 0 for year in fields["year"].values()]
        # The index of titles holds years too, and is made anew when `titles` is another object.
        titles = {item: self.titles[item] for item in fields["year"] if item not in added}
        titles |= {item: ids[item] if t is None else t for item, t in fields["title"].items()}
        return Catalogue(
            ids,
            self.titles.with_edits(titles),
            years,
            self.imdb_ids.with_edits(fields["imdb_id"]),
            self.tmdb_ids.with_edits(fields["tmdb_id"]),
            grown(self.visible, len(ids), True) if new else self.visible,
            self.links.with_links(linked, len(ids)),
            self._columns_with(values),
            self.withdrawn,
        )

    def with_visible(self, item: int, visible: bool) -> "Catalogue":
        mask = self.visible.copy()
        mask[item] = visible
        return replace(self, visible=mask)

    def without(self, item: int) -> "Catalogue":
        return replace(
            self.with_visible(item, False),
            ids=self.ids.without(self.ids[item]),
            links=self.links.without(item),
            columns=self._columns_with({name: {item: None} for name in self.columns}),
        )

    def _columns_with(self, values: Mapping[str, Mapping[int, Value]]) -> dict[str, Column]:
        columns = dict(self.columns)
        for name, edits in values.items():
            first = next((value for value in edits.values() if value is not None), None)
            if name in columns or first is not None:
                column = columns.get(name) or Column(kind_of_value(first))
                columns[name] = column.with_edits(edits)
        return columns
