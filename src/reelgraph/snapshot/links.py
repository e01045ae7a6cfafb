"""Which items link to which shared nodes, by any relation."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reelgraph.domain.attributes import Link, Relation
from reelgraph.domain.errors import InputError
from reelgraph.domain.films import PERSON
from reelgraph.runtime.compiler import Array, Indexes, Mask, kernel
from reelgraph.runtime.forks import cached_property
from reelgraph.snapshot.rows import Rows, grown
from reelgraph.snapshot.texts import Texts


class Feature(NamedTuple):
    """A node under one relation. A person with two jobs is one node, and two features."""

    relation: str
    id: str
    name: str


@dataclass(frozen=True, eq=False)
class Links:
    """Link `k` joins `items[k]` to `features[k]`. Dropped links stay, marked in `live`.

    `kinds`, `ids` and `names` are by feature, and a kind is an index into `relations`. A link that
    is `from_users` is a tag, in lower case, and no description of the item replaces it.
    """

    relations: tuple[Relation, ...]
    kinds: Array
    ids: Texts[str]
    names: Texts[str]
    items: Indexes
    features: Indexes
    roles: Texts[str | None]
    from_users: Mask
    live: Mask
    item_count: int

    def feature(self, index: int) -> Feature:
        return Feature(self.relation_of(index).name, self.ids[index], self.names[index])

    def relation_of(self, feature: int) -> Relation:
        return self.relations[int(self.kinds[feature])]

    @cached_property
    def kind_named(self) -> dict[str, int]:
        return {relation.name: kind for kind, relation in enumerate(self.relations)}

    @cached_property
    def by_item(self) -> Rows:
        """Columns are features and values are link numbers, in order of relation, then position."""
        keys = self.items.astype(np.int64) * len(self.relations) + self.kinds[self.features]
        return self._grouped(self.items, keys, self.features, self.item_count)

    @cached_property
    def by_feature(self) -> Rows:
        """Columns are items and values are link numbers."""
        return self._grouped(self.features, self.features, self.items, len(self.kinds))

    @cached_property
    def is_broad(self) -> Mask:
        """By feature: whether its relation sorts items into a few large groups."""
        return np.array([relation.broad for relation in self.relations])[self.kinds]

    @cached_property
    def in_use(self) -> list[Relation]:
        """The relations that some item has."""
        return [self.relations[kind] for kind in np.unique(self.kinds[self.features[self.live]])]

    def used_features(self, relations: Iterable[str]) -> list[int]:
        is_wanted = np.isin(self.kinds, [self.kind_named[name] for name in relations])
        found: list[int] = np.flatnonzero(is_wanted & (self.by_feature.lengths() > 0)).tolist()
        return found

    def find(self, relations: Collection[str], id_or_name: str, every: bool = False) -> list[int]:
        """The features of these relations with that id or, if none has, that name in any case.

        With `every`, both.
        """
        by_id = [at for at in self.ids.find_folded(id_or_name) if self.ids[at] == id_or_name]
        by_id, by_name = (
            [index for index in found if self.relation_of(index).name in relations]
            for found in (by_id, self.names.find_folded(id_or_name))
        )
        return by_id + by_name if every else by_id or by_name

    def one_node(self, relations: Collection[str], id_or_name: str, field: str) -> list[int]:
        """What `find` gives, but an error if that is several nodes."""
        found = self.find(relations, id_or_name)
        if len(ids := sorted(set(self.ids.take(found)))) > 1:
            kind = self.relation_of(found[0]).kind
            raise InputError(
                f"Several {'people' if kind == PERSON else 'nodes'} are called {id_or_name!r}."
                f" Give one of their ids: {', '.join(ids)}.",
                field,
            )
        return found

    def of_kind(self, kind: str) -> list[str]:
        """The names of the relations that lead to nodes of this kind."""
        return [relation.name for relation in self.relations if relation.kind == kind]

    def same_node(self, relation: Relation, node: str) -> list[int]:
        """The features of one node, under all the relations that lead to its kind."""
        found = self.find(self.of_kind(relation.kind), node)
        return [index for index in found if self.ids[index] == node]

    def shared(self, item: int, others: Array) -> Array:
        """For each other item, the rarest narrow feature that it shares with this one, or -1."""
        rows, sizes = self.by_item[:3], self.by_feature[:2]
        return _shared(item, others.astype(np.uint32), *rows, *sizes, self.is_broad)

    def items_with(self, features: Iterable[int]) -> Mask:
        """The items that have any of these features."""
        having = np.zeros(self.item_count, np.bool_)
        for feature in features:
            having[self.by_feature.columns_of(feature)] = True
        return having

    def of_item(self, item: int, with_users: bool = True) -> dict[str, list[Link]]:
        found: dict[str, list[Link]] = {}
        for link in self.by_item.values_of(item).tolist():
            if with_users or not self.from_users[link]:
                relation, node, name = self.feature(self.features.item(link))
                own = Link(node, None if name == node else name, self.roles[link])
                found.setdefault(relation, []).append(own)
        return found

    def with_relations(self, relations: Mapping[str, Relation]) -> "Links":
        merged = tuple({**{each.name: each for each in self.relations}, **relations}.values())
        return self if merged == self.relations else replace(self, relations=merged)

    def with_links(
        self, described: Mapping[tuple[int, int], Sequence[Link]], item_count: int
    ) -> "Links":
        """Replace the links of each item and kind of feature that is named."""
        if not described:
            return self if item_count == self.item_count else replace(self, item_count=item_count)
        new: dict[tuple[int, str], int] = {}
        names: dict[tuple[str, str], str] = {}
        added: dict[tuple[int, int], str | None] = {}
        for (item, kind), links in described.items():
            relation = self.relations[kind]
            for node, name, role in links:
                known = self.same_node(relation, node)
                index = next((each for each in known if self.kinds[each] == kind), None)
                if index is None:
                    index = new.setdefault((kind, node), len(self.kinds) + len(new))
                    name = self.names[known[0]] if known else name
                    names.setdefault((relation.kind, node), name or node)
                added.setdefault((item, index), role)
        live = self.live.copy()
        for link in np.flatnonzero(np.isin(self.items, [item for item, _ in described])).tolist():
            pair = item, feature = self.items.item(link), self.features.item(link)
            if self.from_users[link]:
                added.pop(pair, None)
            elif (item, self.kinds.item(feature)) in described:
                live[link] = False
        items, features = np.array([*added], np.uint32).reshape(-1, 2).T
        size = len(self.items) + len(added)
        return Links(
            self.relations,
            np.append(self.kinds, np.array([kind for kind, _ in new], self.kinds.dtype)),
            self.ids.with_edits({index: node for (_, node), index in new.items()}),
            self.names.with_edits(
                {at: names[self.relations[kind].kind, node] for (kind, node), at in new.items()}
            ),
            np.append(self.items, items),
            np.append(self.features, features),
            self.roles.with_edits(dict(enumerate(added.values(), len(self.items)))),
            grown(self.from_users, size, False),
            grown(live, size, True),
            item_count,
        )

    def without(self, item: int) -> "Links":
        return replace(self, live=self.live & (self.items != item))

    def _grouped(self, rows: Indexes, keys: Array, columns: Indexes, row_count: int) -> Rows:
        links = np.flatnonzero(self.live).astype(np.uint32)
        links = links[keys[links].argsort(kind="stable")]
        return Rows.packed(np.bincount(rows[links], minlength=row_count), columns[links], links)


@kernel
def _shared(
    item: int,
    others: Indexes,
    start: Indexes,
    stop: Indexes,
    features: Indexes,
    first: Indexes,
    last: Indexes,
    is_broad: Mask,
) -> Array:
    found, least = np.full(len(others), -1), np.full(len(others), len(start) + 1)
    for feature in features[start[item] : stop[item]]:
        if not is_broad[feature]:
            size = last[feature] - first[feature]
            for place, other in enumerate(others):
                if size < least[place]:
                    for theirs in features[start[other] : stop[other]]:
                        if theirs == feature:
                            found[place], least[place] = feature, size
    return found
