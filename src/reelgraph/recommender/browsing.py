"""Looking at what is stored."""

import numpy as np

from reelgraph.domain import checks
from reelgraph.domain.records import Id, Item, Rating, Stats, User, as_id
from reelgraph.domain.results import Results
from reelgraph.methods.registry import DEFAULT
from reelgraph.recommender.core import Core
from reelgraph.search.details import describe_item, describe_user, list_ratings, summarise_user
from reelgraph.snapshot.catalogue import ACTOR, DIRECTOR, TAG


def _page(n: int | None, offset: int) -> slice:
    offset = checks.whole(offset, "offset", 0, 2**32)
    return slice(offset, None if n is None else offset + checks.whole(n, "n", 1))


class Browsing(Core):
    @property
    def synthetic(self) -> bool:
        """Whether the database holds the sample's generated ratings."""
        return self._live.current().settings.synthetic

    def ratings(self, user: Id, n: int | None = None, *, offset: int = 0) -> Results[Rating]:
        """A user's ratings, newest first."""
        return list_ratings(*self._asker(user), _page(n, offset))

    def user(self, user: Id) -> User:
        """A user, with their favourite genres, actors and directors."""
        snapshot, history = self._asker(user)
        return describe_user(snapshot, history.user)

    def users(self, n: int | None = None, *, offset: int = 0, text: str = "") -> Results[User]:
        """Users in order of id; with `text`, those whose id or name holds it, an equal id first."""
        snapshot = self._live.current()
        found = snapshot.users.present()
        if text:
            part, exact = text.casefold(), snapshot.users.find(text)
            ids, names = snapshot.users.take(found), snapshot.user_names.take(found)
            found = [
                index
                for index, user, name in zip(found, ids, names, strict=True)
                if part in user.casefold() or (name and part in name.casefold())
            ]
            found.sort(key=lambda index: index != exact)
        return Results(User, (summarise_user(snapshot, user) for user in found[_page(n, offset)]))

    def item(self, item: Id) -> Item:
        snapshot = self._live.current()
        return describe_item(snapshot, snapshot.item_index(as_id(item, "item")))

    def genres(self) -> list[str]:
        return sorted(self._live.current().catalogue.links.genres)

    def stats(self) -> Stats:
        """Counts of what is stored. `people` are those with a credit; `tags` are item-tag pairs."""
        snapshot = self._live.current()
        catalogue, settings = snapshot.catalogue, snapshot.settings
        links = catalogue.links
        uses = links.by_feature.lengths()
        credited = np.flatnonzero(np.isin(links.kinds, (ACTOR, DIRECTOR)) & (uses > 0))
        items = len(catalogue.ids) - catalogue.ids.deleted
        return Stats(
            users=len(snapshot.users) - snapshot.users.deleted,
            items=items,
            ratings=snapshot.ratings.count,
            genres=len(links.genres),
            people=len(set(links.ids.take(credited.tolist()))),
            tags=int(uses[links.kinds == TAG].sum()),
            hidden=items - int(catalogue.visible.sum()),
            scale=snapshot.rating_scale,
            default_method=settings.default_method or DEFAULT,
            synthetic=settings.synthetic,
        )
