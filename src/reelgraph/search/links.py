"""The items of a linked node, and the paths of one or two steps from an item through its nodes."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from reelgraph.domain import checks, films
from reelgraph.domain.attributes import Relation, find_name
from reelgraph.domain.errors import InputError, NotFoundError, suggest
from reelgraph.domain.records import LinkedItem, Node, as_id
from reelgraph.domain.results import Results
from reelgraph.runtime.compiler import Indexes
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.links import Links

# Under a limit, one more item through a node competes with this many more nodes.
_ONWARD_COST = 2
MAX_DEPTH = 2


class ItemPath(NamedTuple):
    """A path from an item to a linked node, `via`, and with `onward`, from there to an item."""

    relation: str
    via: str
    name: str
    role: str | None = None
    onward: str | None = None
    item: str | None = None
    title: str | None = None
    onward_role: str | None = None


class _Path(NamedTuple):
    """ItemPath numbers. Under a limit, the paths that cost least are kept."""

    cost: int
    first: int
    second: int | None = None


def paths_from(
    snapshot: Snapshot, item: int, depth: int, via: object, limit: int
) -> Results[ItemPath]:
    """The item's nodes, relation by relation, each followed by the items it leads to.

    A limit cuts from the end of every list at once, so a long list crowds nothing out.
    """
    first = _relations(snapshot.catalogue.links, via)
    second = [relation for relation in first if via is not None or not relation.broad]
    if checks.whole(depth, "depth", 1, MAX_DEPTH) == 1:
        second = []
    limit = checks.whole(limit, "limit", 1)
    paths: list[_Path] = []
    total = 0
    for place, link in _first_steps(snapshot.catalogue.links, item, first):
        onward = _second_steps(snapshot, link, second)
        total += 1 + len(onward)
        paths.append(_Path(place, link))
        for rank, next_link in enumerate(onward[:limit].tolist(), 1):
            paths.append(_Path(place + rank * _ONWARD_COST, link, next_link))
    kept = sorted(sorted(range(len(paths)), key=lambda place: paths[place].cost)[:limit])
    results = Results(ItemPath, (_walk(snapshot, paths[place]) for place in kept))
    if total > limit:
        results.note = f"These are {limit:,} of {total:,} paths. Raise `limit` for more."
    elif not total:
        results.note = "It has no such links. Import a catalogue, or widen `via`."
    return results


def describe_node(snapshot: Snapshot, relation: object, name: object, page: slice) -> Node:
    """`relation` may also be a kind of node that several relations lead to, such as "person"."""
    catalogue, links = snapshot.catalogue, snapshot.catalogue.links
    choices = {each.kind: links.of_kind(each.kind) for each in links.in_use}
    choices |= {each.name: [each.name] for each in links.in_use}
    if (known := find_name(checks.text(relation, "relation"), choices)) is None:
        hint = suggest(str(relation), choices) or " No item has links."
        raise InputError(f"Unknown relation {relation!r}.{hint}", "relation")
    features = links.one_node(choices[known], name := as_id(name, "name"), "name")
    found = _best_known_first(snapshot, features)
    if not len(found):
        hint = suggest(name, links.names.take(links.used_features(choices[known])))
        raise NotFoundError(f"No item has the {known} {name!r}.{hint}")
    found = found[catalogue.visible[links.items[found]]]
    items = tuple(
        LinkedItem(
            catalogue.ids[item],
            catalogue.titles[item],
            links.relation_of(links.features.item(link)).name,
            links.roles[link],
            int(catalogue.years[item]) or None,
            int(snapshot.ratings.raters[item]),
        )
        for link, item in zip(found[page].tolist(), links.items[found[page]].tolist(), strict=True)
    )
    return Node(known, *links.feature(features[0])[1:], len(found), items)


def _relations(links: Links, via: object) -> list[Relation]:
    """In the order of paths. `via` is a list, text with commas, or None for all but tags."""
    order = {name: place for place, name in enumerate(films.PATH_ORDER)}
    known = sorted(links.relations, key=lambda each: (order.get(each.name, len(order)), each.name))
    if via is None:
        return [each for each in known if each.name != films.TAG]
    named = {each.name: each for each in known} | {each.step: each for each in known}
    wanted = []
    for given in ",".join(checks.several(via, "via")).split(","):
        if (name := find_name(given.strip(), named)) is None:
            hint = suggest(given, [each.step for each in known])
            raise InputError(f"Unknown relation {given.strip()!r}.{hint}", "via")
        wanted.append(named[name])
    return [each for each in known if each in wanted]


def _first_steps(links: Links, item: int, via: Collection[Relation]) -> Iterator[tuple[int, int]]:
    """Each link of the item, with its place among those of its relation."""
    own = links.by_item.values_of(item)
    kinds = links.kinds[links.features[own]]
    for relation in via:
        yield from enumerate(own[kinds == links.kind_named[relation.name]].tolist())


def _second_steps(snapshot: Snapshot, link: int, via: Collection[Relation]) -> Indexes:
    """The other links of the same node."""
    links, feature = snapshot.catalogue.links, snapshot.catalogue.links.features.item(link)
    same = links.same_node(links.relation_of(feature), links.ids[feature]) if via else []
    found = _best_known_first(snapshot, [each for each in same if links.relation_of(each) in via])
    items = links.items[found]
    allowed = (found != link) & (snapshot.catalogue.visible[items] | (items == links.items[link]))
    return np.asarray(found[allowed])


def _best_known_first(snapshot: Snapshot, features: list[int]) -> Indexes:
    """The links of these features."""
    catalogue, links = snapshot.catalogue, snapshot.catalogue.links
    if not features:
        return np.empty(0, np.uint32)
    found = np.concatenate([links.by_feature.values_of(each) for each in features])
    items, kinds = links.items[found], links.kinds[links.features[found]].astype(np.int64)
    order = np.lexsort((-kinds, catalogue.ids.ranks[items], -snapshot.ratings.raters[items]))
    return np.asarray(found[order])


def _walk(snapshot: Snapshot, path: _Path) -> ItemPath:
    catalogue, links = snapshot.catalogue, snapshot.catalogue.links
    feature = links.features.item(path.first)
    _, via, name = links.feature(feature)
    walk = ItemPath(links.relation_of(feature).step, via, name, links.roles[path.first])
    if path.second is None:
        return walk
    item = links.items.item(path.second)
    return walk._replace(
        onward=links.relation_of(links.features.item(path.second)).step,
        item=catalogue.ids[item],
        title=catalogue.titles[item],
        onward_role=links.roles[path.second],
    )
