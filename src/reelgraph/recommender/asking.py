"""What to see next, what to avoid, who shares a taste, and why."""

from typing import Any

from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Explanation, Id, Neighbor, Recommendation, SharedRating, as_id
from reelgraph.domain.results import Results
from reelgraph.methods.classic.neighbors import Avoid, Pearson
from reelgraph.ranking.lists import explain_item, list_neighbors, recommend
from reelgraph.ranking.request import Names, choose_neighbors, make_request
from reelgraph.recommender.core import Visit
from reelgraph.recommender.querying import Querying
from reelgraph.search.details import shared_ratings


class Asking(Querying):
    def recommend(
        self,
        user: Id | None = None,
        n: int = 10,
        *,
        ratings: Visit | None = None,
        method: str | None = None,
        offset: int = 0,
        genre: Names = None,
        person: Names = None,
        min_year: int | None = None,
        max_year: int | None = None,
        exclude: Names = None,
        include_rated: bool = False,
        hide_avoided: bool = False,
        variety: float = 0.0,
        why: bool = False,
        in_database: bool = False,
        **options: object,
    ) -> Results[Recommendation]:
        """The best items for a stored user, or for a visitor with these `ratings`.

        An item must have every `genre` and `person` given. `variety`, from 0 to 1, trades score
        for a more mixed list. `why` adds reasons. Other keywords are the method's options. With no
        method named, popular and then unrated items fill a short list, each marked `fallback`.
        """
        request = make_request(
            n,
            offset,
            genre,
            person,
            min_year,
            max_year,
            exclude,
            include_rated,
            hide_avoided,
            variety,
        )
        snapshot, history, chosen = self._request(user, ratings, method, options)
        if in_database:
            return self._recommend_in_database(
                snapshot, history, chosen, request, method is None, why
            )
        return recommend(snapshot, history, chosen, request, method is None, why)

    def avoid(
        self, user: Id | None = None, n: int = 10, **keywords: Any
    ) -> Results[Recommendation]:
        """What users of opposite taste rated, worst first. Takes the keywords of `recommend`."""
        if "method" in keywords:
            raise InputError("avoid is a method of its own, and takes no other.", "method")
        return self.recommend(user, n, method=Avoid.name, **keywords)

    def explain(
        self,
        user: Id | None = None,
        item: Id | None = None,
        *,
        ratings: Visit | None = None,
        method: str | None = None,
        **options: object,
    ) -> Explanation:
        """An item's score, with reasons that add up to it. For a warning, use `method="avoid"`."""
        snapshot, history, chosen = self._request(user, ratings, method, options)
        index = snapshot.item_index(as_id(item, "item"))
        return explain_item(snapshot, history, chosen, index, pad=method is None)

    def neighbors(
        self,
        user: Id | None = None,
        n: int = 10,
        *,
        ratings: Visit | None = None,
        method: str = Pearson.name,
        opposite: bool = False,
        in_database: bool = False,
        **options: object,
    ) -> Results[Neighbor]:
        """The users most like this one, or with `opposite`, least like. Takes `min_shared`."""
        chosen = choose_neighbors(n, method, options)
        snapshot, history = self._asker(user, ratings)
        if in_database:
            return self._neighbors_in_database(snapshot, history, chosen, opposite)
        found = chosen.neighborhood(snapshot, history, opposite)
        return list_neighbors(snapshot, history, chosen, found, opposite)

    def compare(
        self, user: Id | None = None, other: Id | None = None, *, ratings: Visit | None = None
    ) -> Results[SharedRating]:
        """The items that both rated, side by side, the first user's favourites first."""
        self._live.current(other := as_id(other, "other"))
        snapshot, mine = self._asker(user, ratings)
        shared = shared_ratings(snapshot, mine, snapshot.ratings.of(snapshot.user_index(other)))
        shared.note = None if shared else "They have rated nothing in common."
        return shared
