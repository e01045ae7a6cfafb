"""Items that share linked nodes with those I like. They need no ratings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import ClassVar, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from reelgraph.methods.evidence import Evidence, Spread
from reelgraph.methods.options import option
from reelgraph.methods.tables import HistoryMethod, half_life_option, sources_option
from reelgraph.methods.timelines import entries_of
from reelgraph.runtime.compiler import Floats, Indexes
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History
from reelgraph.snapshot.links import Links
from reelgraph.snapshot.rows import Rows

# The weight of a relation that states none, for a node that only two items share.
USUAL_WEIGHT = 3.0
# Just enough to put the better known first among items that are described alike.
FAME = 0.1
# In a ranked relation, the link this far below the first counts half.
RANK_SPAN = 3.0

Derived = TypeVar("Derived")


def _once(derive: Callable[[Links], Derived]) -> Callable[[Links], Derived]:
    """Keep what is derived from some links for as long as they live."""
    known: WeakKeyDictionary[Links, Derived] = WeakKeyDictionary()

    @wraps(derive)
    def derived(links: Links) -> Derived:
        if links not in known:
            known[links] = derive(links)
        return known[links]

    return derived


@_once
def _plain_values(links: Links) -> Floats:
    """By link: two items' products of these add up to their weighted overlap."""
    weights = np.array([each.weight or np.nan for each in links.relations])[links.kinds]
    sharers = np.maximum(links.by_feature.lengths(), 2)
    described = max(int(np.count_nonzero(links.by_item.lengths())), 2)
    rarity = np.log1p(described / sharers) / np.log1p(described / 2)
    values: Floats = np.sqrt(np.where(np.isnan(weights), USUAL_WEIGHT * rarity**2, weights))
    return values[links.features]


@_once
def cosine_values(links: Links) -> Floats:
    """By link: two items' products of these add up to a weighted cosine for each relation.

    A feature counts by its rarity, and in a ranked relation by its place as well.
    """
    owner, entries = entries_of(links.by_item, np.arange(links.item_count))
    features, live = links.by_item.column[entries], links.by_item.value[entries]
    described = np.count_nonzero(links.by_item.lengths())
    sizes = np.log1p(described / links.by_feature.lengths()[features])
    kinds = links.kinds[features]
    firsts = np.diff(owner * len(links.relations) + kinds, prepend=-1) != 0
    group = firsts.cumsum() - 1
    places = np.arange(len(group)) - np.flatnonzero(firsts)[group]
    sizes /= 1 + np.array([each.ranked for each in links.relations])[kinds] * places / RANK_SPAN
    values = np.zeros(len(links.live))
    values[live] = sizes / np.sqrt(np.bincount(group, sizes**2)[group])
    return values * _plain_values(links)


@dataclass(frozen=True)
class Content(HistoryMethod):
    """score(j) = the sum over my items i of weight(i) × likeness(i, j).

    `overlap` adds a relation's weight for each node that both items have. `cosine` gives the same
    weights to the cosine of each relation, and multiplies by (1 + raters(j))^0.1. `jaccard` is the
    nodes of both items over the nodes of either, without tags and broad relations.
    """

    sources: int = sources_option(100)
    half_life: float = half_life_option(12.0)
    measure: str = option(
        "cosine", "How two descriptions are compared", words=("cosine", "overlap", "jaccard")
    )

    name = "content"
    summary = "Items with the attributes of those you liked"
    grid: ClassVar = {"measure": ("cosine", "overlap", "jaccard"), "half_life": (0.0, 4.0, 12.0)}

    def evidence(self, snapshot: Snapshot, history: History) -> Evidence:
        links = snapshot.catalogue.links
        items, weights, _ = self.weighing(snapshot, links.by_item).weigh(history)
        if self.measure == "jaccard":
            return Evidence(Spread("likeness", items, weights, _jaccard(links, items)), above=0.0)
        cosine = self.measure == "cosine"
        values = cosine_values(links) if cosine else _plain_values(links)
        owner, entries = entries_of(links.by_item, items)
        features, which = np.unique(links.by_item.column[entries], return_inverse=True)
        totals = np.bincount(which, weights[owner] * values[links.by_item.value[entries]])
        spread = Spread("feature", features, totals.astype(np.float64), links.by_feature, values)
        evidence = Evidence(spread, above=0.0)
        if cosine and "fame" not in snapshot.memo:
            snapshot.memo["fame"] = (1.0 + snapshot.ratings.raters) ** FAME
        return evidence * cast(Floats, snapshot.memo["fame"]) if cosine else evidence

    def why_empty(self, snapshot: Snapshot, history: History) -> str:
        wanted = "a person or a maker" if self.measure == "jaccard" else "an attribute"
        return (
            f"No other item shares {wanted} with those you liked."
            " Import some descriptions, or use the default method."
        )


def _jaccard(links: Links, items: Indexes) -> Rows:
    """A table with rows for these items alone, which are in ascending order."""
    by_item, by_node = _narrow_links(links)
    owner, entries = entries_of(by_item, items)
    through, entries = entries_of(by_node, by_item.column[entries])
    both = items[owner[through]].astype(np.int64) * links.item_count + by_node.column[entries]
    both, shared = np.unique(both, return_counts=True)
    sources, targets = np.divmod(both, links.item_count)
    sizes = by_item.lengths()
    likeness = shared / (sizes[sources] + sizes[targets] - shared)
    lengths = np.bincount(sources, minlength=links.item_count)
    return Rows.packed(lengths, targets, likeness.astype(np.float32))


@_once
def _narrow_links(links: Links) -> tuple[Rows, Rows]:
    """Nodes by item, and items by node. A person with two jobs is one node."""
    counted = links.live & ~links.from_users & ~links.is_broad[links.features]
    features = links.features[counted].tolist()
    names = [f"{links.relation_of(each).kind} {links.ids[each]}" for each in features]
    ids, nodes = np.unique(np.array(names, object), return_inverse=True)
    pairs = np.unique(nodes * links.item_count + links.items[counted])
    nodes, items = np.divmod(pairs, links.item_count)
    order = items.argsort(kind="stable")
    return (
        Rows.packed(np.bincount(items, minlength=links.item_count), nodes[order], order),
        Rows.packed(np.bincount(nodes, minlength=len(ids)), items, order),
    )
