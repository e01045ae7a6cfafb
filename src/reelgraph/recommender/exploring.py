"""The graph made visible."""

from collections.abc import Iterable

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError, suggest
from reelgraph.domain.records import Id, as_id
from reelgraph.domain.results import Results
from reelgraph.drawing import Drawing, subjects
from reelgraph.ranking.lists import explain_item
from reelgraph.recommender.core import Core, Visit
from reelgraph.search.links import RELATIONS, ItemPath, Via, paths_from
from reelgraph.snapshot import Snapshot

MAX_DEPTH = 2
MAX_DRAWN = 1_000


class Exploring(Core):
    def explore(
        self, item: Id, depth: int = 1, via: str | Iterable[str] | None = None, limit: int = 50
    ) -> Results[ItemPath]:
        """The paths of up to `depth` steps from an item, none of which uses an edge twice.

        `via` names the relations to follow: acted_in, directed, genre. Without it, all three are
        first steps, and second steps go through people only.
        """
        snapshot = self._live.current()
        return _explore(snapshot, snapshot.item_index(as_id(item, "item")), depth, via, limit)

    def draw_item(
        self, item: Id, depth: int = 1, via: str | Iterable[str] | None = None, limit: int = 50
    ) -> Drawing:
        """A picture of what `explore` lists."""
        snapshot = self._live.current()
        index = snapshot.item_index(as_id(item, "item"))
        walks = _explore(snapshot, index, depth, via, checks.whole(limit, "limit", 1, MAX_DRAWN))
        return Drawing(subjects.neighbourhood(snapshot, index, walks))

    def draw_explanation(
        self,
        user: Id | None = None,
        item: Id | None = None,
        *,
        ratings: Visit | None = None,
        method: str | None = None,
        **options: object,
    ) -> Drawing:
        """The paths behind what `explain` says. For a warning, use `method="avoid"`."""
        snapshot, history, chosen = self._request(user, ratings, method, options)
        index = snapshot.item_index(as_id(item, "item"))
        found = explain_item(snapshot, history, chosen, index, pad=method is None)
        return Drawing(subjects.explanation(snapshot, history, chosen, found))

    def draw_comparison(
        self,
        user: Id | None = None,
        other: Id | None = None,
        *,
        ratings: Visit | None = None,
        limit: int = 15,
    ) -> Drawing:
        """The first `limit` items that a user, or a visitor, and `other` both rated."""
        self._live.current(other := as_id(other, "other"))
        snapshot, mine = self._asker(user, ratings)
        theirs = snapshot.ratings.of(snapshot.user_index(other))
        limit = checks.whole(limit, "limit", 1, MAX_DRAWN)
        return Drawing(subjects.comparison(snapshot, mine, theirs, limit))


def _explore(
    snapshot: Snapshot, item: int, depth: int, via: object, limit: int
) -> Results[ItemPath]:
    first = list(RELATIONS.values()) if via is None else _relations(via)
    second = [relation for relation in first if via is not None or relation != "genre"]
    if checks.whole(depth, "depth", 1, MAX_DEPTH) == 1:
        second = []
    return paths_from(snapshot, item, first, second, checks.whole(limit, "limit", 1))


def _relations(via: object) -> list[Via]:
    """From a list, or from text with commas."""
    known = RELATIONS.values()
    names = [name.strip().lower() for name in ",".join(checks.several(via, "via")).split(",")]
    for name in names:
        if name not in known:
            raise InputError(f"Unknown relation {name!r}.{suggest(name, known)}", "via")
    return [relation for relation in known if relation in names]
