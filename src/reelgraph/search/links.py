"""The paths of one or two steps from an item, through its people and genres."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError, suggest
from reelgraph.domain.results import Results
from reelgraph.runtime.compiler import Indexes
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.catalogue import ACTOR, DIRECTOR, GENRE, Links

Via: TypeAlias = Literal["directed", "genre", "acted_in"]

# In the order in which paths are listed.
RELATIONS: dict[int, Via] = {DIRECTOR: "directed", GENRE: "genre", ACTOR: "acted_in"}
# Under a limit, one more item through a person competes with this many more people.
_ONWARD_COST = 2
MAX_DEPTH = 2


class ItemPath(NamedTuple):
    """A path from an item to a person or genre, `via`, and with `onward`, from there to an item."""

    relation: Via
    via: str
    name: str
    role: str | None = None
    onward: Via | None = None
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
    """Directors, genres, then actors in billing order, each followed by the items it leads to.

    A limit cuts from the end of every list at once, so a large cast crowds nothing out.
    """
    first = list(RELATIONS.values()) if via is None else _relations(via)
    second = [relation for relation in first if via is not None or relation != "genre"]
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
        results.note = "It has no such links. Import genres or credits, or widen `via`."
    return results


def _relations(via: object) -> list[Via]:
    """From a list, or from text with commas."""
    known = RELATIONS.values()
    names = [name.strip().lower() for name in ",".join(checks.several(via, "via")).split(",")]
    for name in names:
        if name not in known:
            raise InputError(f"Unknown relation {name!r}.{suggest(name, known)}", "via")
    return [relation for relation in known if relation in names]


def _first_steps(links: Links, item: int, via: Collection[Via]) -> Iterator[tuple[int, int]]:
    """Each link of the item, with its place among those of its kind."""
    own = links.by_item.values_of(item)
    kinds = links.kinds[links.features[own]]
    for kind, relation in RELATIONS.items():
        if relation in via:
            yield from enumerate(own[kinds == kind].tolist())


def _second_steps(snapshot: Snapshot, link: int, via: Collection[Via]) -> Indexes:
    """The other links of the same person or genre, the most rated item first."""
    catalogue, links = snapshot.catalogue, snapshot.catalogue.links
    feature = links.features.item(link)
    # Someone who both acts and directs is two features.
    same = links.people(links.ids[feature]) if via and links.kinds[feature] != GENRE else [feature]
    rows = [links.by_feature.values_of(each) for each in same if _relation(links, each) in via]
    if not rows:
        return np.empty(0, np.uint32)
    found = np.concatenate(rows)
    items = links.items[found]
    allowed = (found != link) & (catalogue.visible[items] | (items == links.items[link]))
    found, items = found[allowed], items[allowed]
    raters = snapshot.ratings.raters[items]
    kinds = links.kinds[links.features[found]]
    ordered: Indexes = found[np.lexsort((kinds, catalogue.ids.ranks[items], -raters))]
    return ordered


def _relation(links: Links, feature: int) -> Via:
    return RELATIONS[links.kinds.item(feature)]


def _walk(snapshot: Snapshot, path: _Path) -> ItemPath:
    catalogue, links = snapshot.catalogue, snapshot.catalogue.links
    feature = links.features.item(path.first)
    _, via, name = links.feature(feature)
    walk = ItemPath(_relation(links, feature), via, name, links.roles[path.first])
    if path.second is None:
        return walk
    item = links.items.item(path.second)
    return walk._replace(
        onward=_relation(links, links.features.item(path.second)),
        item=catalogue.ids[item],
        title=catalogue.titles[item],
        onward_role=links.roles[path.second],
    )
