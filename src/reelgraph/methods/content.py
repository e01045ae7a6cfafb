"""Items that share genres, people and tags with those I like. They need no ratings."""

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
from reelgraph.snapshot.catalogue import ACTOR, DIRECTOR, KINDS, Links
from reelgraph.snapshot.matrix import History
from reelgraph.snapshot.rows import Rows

WEIGHTS = {"genre": 5.0, "actor": 2.0, "director": 5.0, "tag": 2.0}
# Just enough to put the better known first among items that are described alike.
FAME = 0.1
# The actor billed this far below the lead counts half.
BILLING_SPAN = 3.0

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
    values: Floats = np.sqrt([WEIGHTS[kind] for kind in KINDS])[links.kinds[links.features]]
    return values


@_once
def cosine_values(links: Links) -> Floats:
    """By link: two items' products of these add up to a weighted cosine for each kind of feature.

    A feature counts by its rarity, and an actor by billing as well.
    """
    owner, entries = entries_of(links.by_item, np.arange(links.item_count))
    features, live = links.by_item.column[entries], links.by_item.value[entries]
    described = np.count_nonzero(links.by_item.lengths())
    sizes = np.log1p(described / links.by_feature.lengths()[features])
    is_actor = links.kinds[features] == ACTOR
    billing = np.arange(is_actor.sum()) - owner[is_actor].searchsorted(owner[is_actor])
    sizes[is_actor] /= 1 + billing / BILLING_SPAN
    group = owner * len(KINDS) + links.kinds[features]
    values = np.zeros(len(links.live))
    values[live] = sizes / np.sqrt(np.bincount(group, sizes**2)[group])
    return values * _plain_values(links)


@dataclass(frozen=True)
class Content(HistoryMethod):
    """score(j) = the sum over my items i of weight(i) × likeness(i, j).

    `overlap` adds 5 for each shared genre or director and 2 for each actor or tag. `cosine` gives
    the same weights to the cosine of each kind, and multiplies by (1 + raters(j))^0.1. `jaccard`
    is the people on both items over the people on either.
    """

    sources: int = sources_option(100)
    half_life: float = half_life_option(12.0)
    measure: str = option(
        "cosine", "How two descriptions are compared", words=("cosine", "overlap", "jaccard")
    )

    name = "content"
    summary = "Items with the genres, people and tags of those you liked"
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
        wanted = "a person" if self.measure == "jaccard" else "a genre, person or tag"
        return (
            f"No other item shares {wanted} with those you liked."
            " Import some descriptions, or use the default method."
        )


def _jaccard(links: Links, items: Indexes) -> Rows:
    """A table with rows for these items alone, which are in ascending order."""
    cast, careers = _credits(links)
    owner, entries = entries_of(cast, items)
    through, entries = entries_of(careers, cast.column[entries])
    both = items[owner[through]].astype(np.int64) * links.item_count + careers.column[entries]
    both, shared = np.unique(both, return_counts=True)
    sources, targets = np.divmod(both, links.item_count)
    sizes = cast.lengths()
    likeness = shared / (sizes[sources] + sizes[targets] - shared)
    lengths = np.bincount(sources, minlength=links.item_count)
    return Rows.packed(lengths, targets, likeness.astype(np.float32))


@_once
def _credits(links: Links) -> tuple[Rows, Rows]:
    """People by item, and items by person. Someone who both acts and directs is one person."""
    credited = links.live & np.isin(links.kinds[links.features], (ACTOR, DIRECTOR))
    ids = np.array(links.ids.take(links.features[credited].tolist()), object)
    ids, people = np.unique(ids, return_inverse=True)
    credits = np.unique(people * links.item_count + links.items[credited])
    people, items = np.divmod(credits, links.item_count)
    order = items.argsort(kind="stable")
    return (
        Rows.packed(np.bincount(items, minlength=links.item_count), people[order], order),
        Rows.packed(np.bincount(people, minlength=len(ids)), items, order),
    )
