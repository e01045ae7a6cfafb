"""What the graph holds on a user, on an item, and in all."""

import math

import numpy as np

from reelgraph.domain.records import (
    LIKED_ABOVE_STARS,
    NO_TIME,
    Credit,
    Favourite,
    Item,
    Rating,
    SharedRating,
    Stats,
    User,
)
from reelgraph.domain.results import Results
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.catalogue import ACTOR, DIRECTOR, GENRE, TAG
from reelgraph.snapshot.matrix import History

FAVOURITES = 5


def describe_item(snapshot: Snapshot, item: int) -> Item:
    catalogue, matrix = snapshot.catalogue, snapshot.ratings.matrix
    links = catalogue.links
    features = [links.feature(index) for index in links.by_item.columns_of(item).tolist()]
    roles = links.roles.take(links.by_item.values_of(item).tolist())
    ratings = matrix.levels[matrix.by_item.values_of(item)]
    rated = ratings[~np.isnan(ratings)]
    return Item(
        item=catalogue.ids[item],
        title=catalogue.titles[item],
        year=int(catalogue.years[item]) or None,
        genres=tuple(name for kind, _, name in features if kind == "genre"),
        credits=tuple(
            Credit(person, name, kind, role)
            for (kind, person, name), role in zip(features, roles, strict=True)
            if kind in ("actor", "director")
        ),
        tags=tuple(name for kind, _, name in features if kind == "tag"),
        imdb_id=catalogue.imdb_ids[item],
        tmdb_id=catalogue.tmdb_ids[item],
        hidden=not catalogue.visible[item],
        ratings=len(ratings),
        mean_rating=float(rated.mean()) if len(rated) else None,
    )


def summarise_user(snapshot: Snapshot, user: int) -> User:
    history = snapshot.ratings.of(user)
    name = snapshot.user_names[user]
    return User(snapshot.users[user], name, len(history.items), _or_none(history.mean()))


def describe_user(snapshot: Snapshot, user: int) -> User:
    """Favourites are the genres and people of the most items that the user liked."""
    history, links = snapshot.ratings.of(user), snapshot.catalogue.links
    liked = np.zeros(links.item_count, np.bool_)
    liked[history.items] = ~(history.ratings <= snapshot.scale.from_stars(LIKED_ABOVE_STARS))
    features, counts = np.unique(
        links.features[liked[links.items] & links.live], return_counts=True
    )

    def favourites(kind: int) -> tuple[Favourite, ...]:
        of_kind = links.kinds[features] == kind
        found = map(
            Favourite, links.names.take(features[of_kind].tolist()), counts[of_kind].tolist()
        )
        return tuple(sorted(found, key=lambda each: (-each.liked, each.name))[:FAVOURITES])

    return summarise_user(snapshot, user)._replace(
        genres=favourites(GENRE), actors=favourites(ACTOR), directors=favourites(DIRECTOR)
    )


def list_ratings(snapshot: Snapshot, history: History, page: slice) -> Results[Rating]:
    """Newest first."""
    catalogue = snapshot.catalogue
    order = np.lexsort((catalogue.ids.ranks[history.items], ~history.times))[page]
    items = history.items[order].tolist()
    ratings = map(_or_none, history.ratings[order].tolist())
    times = (None if time == NO_TIME else time for time in history.times[order].tolist())
    return Results(
        Rating, map(Rating, catalogue.ids.take(items), catalogue.titles.take(items), ratings, times)
    )


def shared_ratings(snapshot: Snapshot, mine: History, theirs: History) -> Results[SharedRating]:
    """My favourites first."""
    catalogue = snapshot.catalogue
    shared, in_mine, in_theirs = np.intersect1d(mine.items, theirs.items, True, return_indices=True)
    ratings = mine.ratings[in_mine], theirs.ratings[in_theirs]
    order = np.lexsort((catalogue.ids.ranks[shared], -ratings[1], -ratings[0]))
    items = shared[order].tolist()
    columns = (map(_or_none, column[order].tolist()) for column in ratings)
    rows = map(SharedRating, catalogue.ids.take(items), catalogue.titles.take(items), *columns)
    results = Results(SharedRating, rows)
    results.note = None if results else "They have rated nothing in common."
    return results


def _or_none(number: float) -> float | None:
    return None if math.isnan(number) else number


def list_users(snapshot: Snapshot, text: str, page: slice) -> Results[User]:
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
    return Results(User, (summarise_user(snapshot, user) for user in found[page]))


def count_everything(snapshot: Snapshot, default_method: str) -> Stats:
    catalogue, links = snapshot.catalogue, snapshot.catalogue.links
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
        default_method=snapshot.settings.default_method or default_method,
        synthetic=snapshot.settings.synthetic,
    )
