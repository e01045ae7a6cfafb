"""How much of a graph's lists comes from taste, trend, content and repeats."""

from collections import Counter

import numpy as np

from reelgraph.domain.records import Learned
from reelgraph.methods.blend.mixed import MixedEvidence, Mixing
from reelgraph.methods.evidence import Candidates
from reelgraph.methods.kernels.scores import best, clear
from reelgraph.methods.timelines import active_users
from reelgraph.runtime.compiler import Mask
from reelgraph.snapshot import Snapshot

# The shares are those of the first items in the lists of the users who came last.
USERS, ITEMS = 50, 10


def shares_of(snapshot: Snapshot, mixing: Mixing) -> Learned | None:
    """Each listed item counts the same, and is split by what speaks for it.

    One of my items counts as content if it shares a narrow link, such as an author, with the item.
    So does an item that is too weak for the list to do without padding by content.
    """
    totals: Counter[str] = Counter()
    catalogue, links, listed = snapshot.catalogue, snapshot.catalogue.links, 0

    def first_of(evidence: MixedEvidence, allowed: Mask) -> Candidates:
        return best(*evidence.candidates(allowed, ITEMS), catalogue.ids.ranks, ITEMS, 1.0, 0.0)

    for history in snapshot.ratings.of_each(active_users(snapshot)[-USERS:]):
        evidence, allowed = MixedEvidence(history, mixing), catalogue.visible.copy()
        if mixing.mix.again:
            items, _ = first_of(evidence, allowed)
            totals["repeats"] += int(np.isin(items, history.items).sum())
            listed += len(items)
        clear(allowed, history.items)
        items, scores = first_of(evidence, allowed)
        totals["content"] += int((scores <= evidence.floor()).sum())
        for item in items[scores > evidence.floor()].tolist():
            shares: Counter[str] = Counter()
            for part in evidence.parts(item):
                support = part.contributions.clip(0)
                if part.relation == "taste":
                    shares["content"] = support[links.shared(item, part.sources) >= 0].sum()
                    shares["taste"] = support.sum() - shares["content"]
                else:
                    shares["trend"] = support.sum()
            totals.update({kind: share / shares.total() for kind, share in shares.items()})
    repeats = totals.pop("repeats", 0) / max(listed, 1)
    if not totals.total():
        return None
    taste, trend, content = (
        round(float(totals[kind] / totals.total()), 3) for kind in Learned._fields[:3]
    )
    text = (
        f"New items in lists come {taste:.0%} from taste, {trend:.0%} from trend"
        f" and {content:.0%} from content. "
    ) + (
        f"Where a user's own items may be listed, {repeats:.0%} are repeats."
        if mixing.mix.again
        else "Repeats play no part."
    )
    return Learned(taste, trend, content, round(repeats, 3), text)
