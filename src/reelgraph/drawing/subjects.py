"""The subgraphs to draw: an item's links, two users' shared items, and a score's reasons."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from reelgraph.domain import checks
from reelgraph.domain.records import Explanation, Reason
from reelgraph.drawing.layout import number
from reelgraph.drawing.subgraph import Node, Subgraph, linked_kind
from reelgraph.methods.base import Method
from reelgraph.methods.classic.neighbors import Closest
from reelgraph.methods.classic.paths import Paths
from reelgraph.runtime.compiler import Floats
from reelgraph.search.details import shared_ratings
from reelgraph.search.links import ItemPath
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History

MAX_DRAWN = 1_000
MAX_SOURCES = 10
# Nearly every favourite has an edge to every fan, so a picture with more is hard to read.
MAX_FAVOURITES, MAX_FANS = 6, 4


def checked_limit(limit: int) -> int:
    return checks.whole(limit, "limit", 1, MAX_DRAWN)


def neighbourhood(snapshot: Snapshot, item: int, walks: Sequence[ItemPath]) -> Subgraph:
    """Draw the item between its linked nodes, or left of them if paths lead further."""
    start, title = snapshot.catalogue.ids[item], snapshot.catalogue.titles[item]
    relations = {each.step: each for each in snapshot.catalogue.links.relations}
    # A person with two jobs is one node. A node of another kind with the same id is another.
    through: dict[tuple[str, str], list[ItemPath]] = defaultdict(list)
    for walk in walks:
        through[relations[walk.relation].kind, walk.via].append(walk)
    goes_on = any(walk.item not in (None, start) for walk in walks)
    on_the_left = 0 if goes_on else len(through) // 2

    subgraph = Subgraph(f"Around {title}", [], [])
    centre = subgraph.add(Node("item", start, title, 1, focus=True))
    reached: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for place, paths in enumerate(through.values()):
        first, column = paths[0], 0 if place < on_the_left else 2
        own = (walk for walk in paths if not walk.onward)
        note = ", ".join(f"as {w.role}" if w.role else relations[w.relation].name for w in own)
        kind = linked_kind(relations[first.relation].name)
        node = subgraph.add(Node(kind, first.via, first.name, column, note))
        source, target = (centre, node) if column else (node, centre)
        subgraph.join(source, target, first.relation)
        for walk in paths:
            if walk.onward and walk.item and walk.item != start:
                reached[walk.item, str(walk.title)][node] = walk.onward
    # Each item is placed near the nodes that lead to it, so that few edges cross.
    for (other, name), steps in sorted(reached.items(), key=lambda each: fmean(each[1])):
        target = subgraph.add(Node("item", other, name, 3))
        for source, relation in steps.items():
            subgraph.join(source, target, relation)
    return subgraph


def comparison(snapshot: Snapshot, mine: History, theirs: History, limit: int) -> Subgraph:
    """Draw the shared items, the first user's favourites first. Higher ratings are thicker."""
    shared = shared_ratings(snapshot, mine, theirs)
    users = _user(snapshot, mine.user, 0, True), _user(snapshot, theirs.user, 2, True)
    did = "Rated" if snapshot.rating_scale else "Chosen"
    caption = f"{did} by both {users[0].name} and {users[1].name}: {len(shared):,}."
    subgraph = Subgraph(_with_origin(snapshot, caption), list(users), [])
    for item, title, rating, other_rating in shared[:limit]:
        node = subgraph.add(Node("item", item, title, 1))
        _join_rated(snapshot, subgraph, 0, node, rating)
        _join_rated(snapshot, subgraph, node, 1, other_rating)
    if len(shared) > limit:
        rest = subgraph.add(Node("group", None, f"{len(shared) - limit:,} more", 1))
        subgraph.join(0, rest, "rated")
        subgraph.join(rest, 1, "rated")
    return subgraph


def explanation(
    snapshot: Snapshot, history: History, method: Method, found: Explanation
) -> Subgraph:
    """Draw the user, the largest reasons and the item. The smaller reasons share one node."""
    caption = _with_origin(snapshot, f"{found.title}, by {found.method}. {found.summary}")
    me = _user(snapshot, history.user, 0, True)
    item = Node("item", found.item, found.title, 2, f"score {number(found.score)}", True)
    if isinstance(method, Paths) and found.reasons and not found.fallback:
        subgraph = Subgraph(caption, [me, item._replace(column=3)], [])
        _add_paths(snapshot, history, method.cutoff(snapshot, history), found, subgraph)
        return subgraph
    if len(found.reasons) == 1 and found.reasons[0].source is None:
        crowd = Node("group", None, found.reasons[0].text.rstrip("."), 1)
        subgraph = Subgraph(caption, [crowd, item], [])
        subgraph.join(0, 1, "adds", found.score, 1.0)
        return subgraph

    subgraph = Subgraph(caption, [me, item], [])
    shown = found.reasons[:MAX_SOURCES]
    largest = max((abs(reason.contribution) for reason in shown), default=0.0) or 1.0
    for reason in shown:
        _add_reason(snapshot, subgraph, method, reason, reason.contribution / largest)
    if rest := found.reasons[MAX_SOURCES:]:
        node = subgraph.add(Node("group", None, "Smaller reasons", 1))
        subgraph.join(0, node, "has")
        subgraph.join(node, 1, "add", math.fsum(reason.contribution for reason in rest))
    return subgraph


def _add_reason(
    snapshot: Snapshot, subgraph: Subgraph, method: Method, reason: Reason, strength: float
) -> None:
    kind, source, name, share = reason[:4]
    if source is None:
        node = subgraph.add(Node("group", None, reason.text.rstrip("."), 1))
    elif kind == "user":
        node = subgraph.add(Node(kind, source, str(name), 1, f"adds {number(share)}"))
        relation = "distance" if isinstance(method, Closest) else "correlation"
        subgraph.join(0, node, relation, reason.weight, strength)
        subgraph.join(node, 1, "rated", reason.rating, strength)
        return
    elif kind == "item":
        node = subgraph.add(Node(kind, source, str(name), 1))
        did = "chose" if reason.rating is None else "rated"
        subgraph.join(0, node, did, reason.rating, abs(strength))
    else:
        node = subgraph.add(Node(linked_kind(kind), source, str(name), 1, kind))
        subgraph.join(0, node, "likes" if share >= 0 else "dislikes", None, abs(strength))
    subgraph.join(node, 1, "adds", share, strength)


def _add_paths(
    snapshot: Snapshot, history: History, cutoff: float, found: Explanation, subgraph: Subgraph
) -> None:
    """Add the user's favourites, and the fans through whom most paths to the item run."""
    fans = _fans(snapshot, snapshot.item_index(found.item), cutoff)
    if history.user >= 0:
        fans[history.user] = np.nan
    shown = found.reasons[:MAX_FAVOURITES]
    steps: dict[int, Floats] = {}
    for reason in shown:
        note = _paths(reason.contribution)
        node = subgraph.add(Node("item", reason.source, str(reason.name), 1, note))
        _join_rated(snapshot, subgraph, 0, node, reason.rating)
        raters = _fans(snapshot, snapshot.item_index(str(reason.source)), cutoff)
        steps[node] = np.where(np.isnan(fans), np.nan, raters)

    counts = np.sum([~np.isnan(raters) for raters in steps.values()], axis=0)
    users = np.flatnonzero(counts)
    order = np.lexsort((snapshot.users.ranks[users], -fans[users], -counts[users]))
    named, others_on_paths = users[order[:MAX_FANS]].tolist(), users[order[MAX_FANS:]]
    for user in named:
        fan = subgraph.add(_user(snapshot, user, 2))
        _join_rated(snapshot, subgraph, fan, 1, fans.item(user))
        for node, raters in steps.items():
            if not np.isnan(raters[user]):
                subgraph.join(node, fan, "rated", raters.item(user))

    unnamed = [
        node for node, raters in steps.items() if not np.isnan(raters[others_on_paths]).all()
    ]
    if rest := math.fsum(reason.contribution for reason in found.reasons[MAX_FAVOURITES:]):
        unnamed.append(subgraph.add(Node("group", None, "Other favourites", 1, _paths(rest))))
        subgraph.join(0, unnamed[-1], "rated")
    if unnamed:
        others = subgraph.add(Node("group", None, "Other fans", 2))
        subgraph.join(others, 1, "rated")
        for node in unnamed:
            subgraph.join(node, others, "rated")


def _fans(snapshot: Snapshot, item: int, cutoff: float) -> Floats:
    """Each user's rating of the item if it is above the cutoff, and otherwise NaN."""
    matrix = snapshot.ratings.matrix
    ratings = matrix.levels[matrix.by_item.values_of(item)]
    by_user = np.full(len(snapshot.users), np.nan)
    by_user[matrix.by_item.columns_of(item)] = np.where(ratings > cutoff, ratings, np.nan)
    return by_user


def _paths(count: float) -> str:
    return f"{count:,.0f} path{'' if count == 1 else 's'}"


def _join_rated(
    snapshot: Snapshot, subgraph: Subgraph, source: int, target: int, rating: float | None
) -> None:
    low, high = snapshot.scale
    strength = 0.0 if rating is None else ((rating - low) / (high - low)) ** 2 / 2
    subgraph.join(source, target, "rated", rating, strength)


def _user(snapshot: Snapshot, user: int, column: int, focus: bool = False) -> Node:
    if user < 0:
        return Node("visitor", None, "You", column, focus=focus)
    name = snapshot.user_names[user] or f"User {snapshot.users[user]}"
    return Node("user", snapshot.users[user], name, column, focus=focus)


def _with_origin(snapshot: Snapshot, caption: str) -> str:
    return f"{caption} The ratings are synthetic." if snapshot.settings.synthetic else caption
