"""What the graph holds on a user, on an item, and in all."""

import math
from itertools import compress
from typing import Any

import numpy as np

from reelgraph.domain import films
from reelgraph.domain.attributes import Value
from reelgraph.domain.changes import Record
from reelgraph.domain.events import reading_of
from reelgraph.domain.profile import relations_of
from reelgraph.domain.records import (
    LIKED_ABOVE_STARS,
    NO_TIME,
    Attribute,
    Configuration,
    Event,
    EventType,
    Favourite,
    Item,
    Rating,
    SharedRating,
    Stats,
    User,
)
from reelgraph.domain.results import Results
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.catalogue import Catalogue
from reelgraph.snapshot.history import History
from reelgraph.snapshot.links import Links

FAVOURITES = 5


def describe_item(snapshot: Snapshot, item: int) -> Item:
    catalogue, matrix = snapshot.catalogue, snapshot.ratings.matrix
    links = catalogue.links.of_item(item)
    ratings = matrix.levels[matrix.by_item.values_of(item)]
    rated = ratings[~np.isnan(ratings)]
    values = {**catalogue.attributes_of(item), **links}
    return Item(
        item=catalogue.ids[item],
        title=catalogue.titles[item],
        year=int(catalogue.years[item]) or None,
        imdb_id=catalogue.imdb_ids[item],
        tmdb_id=catalogue.tmdb_ids[item],
        hidden=not catalogue.visible[item],
        ratings=len(ratings),
        mean_rating=float(rated.mean()) if len(rated) else None,
        attributes={name: _shown(catalogue.links, name, values[name]) for name in sorted(values)},
        **films.item_fields(links),
    )


def _shown(links: Links, name: str, value: Value) -> object:
    """Links as their names, in a list if the relation has lists."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if not isinstance(value, list):
        return value
    names, kind = [link.name or link.node for link in value], links.kind_named.get(name)
    return names if len(names) > 1 or kind is None or links.relations[kind].many else names[0]


def summarise_user(snapshot: Snapshot, user: int) -> User:
    history = snapshot.ratings.of(user)
    name = snapshot.user_names[user]
    return User(snapshot.users[user], name, len(history.items), _or_none(history.mean()))


def describe_user(snapshot: Snapshot, user: int) -> User:
    """Favourites are the nodes of the most items that the user liked."""
    history, links = snapshot.ratings.of(user), snapshot.catalogue.links
    liked, is_rated = np.zeros(links.item_count, np.bool_), ~np.isnan(history.ratings)
    is_high = history.ratings > snapshot.scale.from_stars(LIKED_ABOVE_STARS)
    liked[history.items] = np.where(is_rated, is_high, history.strengths > 0)
    features, counts = np.unique(
        links.features[liked[links.items] & links.live], return_counts=True
    )

    def favourites(relation: str) -> tuple[Favourite, ...]:
        own = links.kinds[features] == links.kind_named[relation]
        found = map(Favourite, links.names.take(features[own].tolist()), counts[own].tolist())
        return tuple(sorted(found, key=lambda each: (-each.liked, each.name))[:FAVOURITES])

    every = {name: found for name in sorted(links.kind_named) if (found := favourites(name))}
    released: Any = films.user_fields(lambda relation: every.get(relation, ()))
    return summarise_user(snapshot, user)._replace(favourites=every, **released)


def list_events(snapshot: Snapshot, stored: list[Record], page: slice) -> Results[Event]:
    """Newest first."""
    ids, titles = snapshot.catalogue.ids, snapshot.catalogue.titles

    def order(each: Record) -> tuple[object, ...]:
        time = NO_TIME if each.timestamp is None else each.timestamp
        return -time, each.item, each.event, each.value or 0, each.session or "", each.id or ""

    def shown(each: Record) -> Event:
        index = ids.find(each.item)
        return Event(each.item, each.item if index is None else titles[index], *each[2:])

    return Results(Event, map(shown, sorted(stored, key=order)[page]))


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
    catalogue, links, ratings = snapshot.catalogue, snapshot.catalogue.links, snapshot.ratings
    items, uses = len(catalogue.ids) - catalogue.ids.deleted, links.by_feature.lengths()
    stated, counts = snapshot.settings.event_types, ratings.type_counts().tolist()
    types = [
        EventType(event, count, reading_of(event, stated))
        for event, count in zip(ratings.types, counts, strict=True)
        if count
    ]
    return Stats(
        users=len(snapshot.users) - snapshot.users.deleted,
        items=items,
        ratings=ratings.count,
        hidden=items - int(catalogue.visible.sum()),
        scale=snapshot.rating_scale,
        default_method=snapshot.settings.default_method or default_method,
        synthetic=snapshot.settings.synthetic,
        events=sum(counts),
        event_types=tuple(sorted(types, key=lambda each: (-each.events, each.event))),
        attributes=_count_attributes(catalogue),
        **films.stats_fields(
            nodes=lambda relations: len(set(links.ids.take(links.used_features(relations)))),
            links=lambda relation: int(uses[links.used_features([relation])].sum()),
        ),
    )


def describe_settings(snapshot: Snapshot, default_method: str) -> Configuration:
    """Types and relations are listed if the data has them, or if the settings name them."""
    settings, links, ratings = snapshot.settings, snapshot.catalogue.links, snapshot.ratings
    types = {*compress(ratings.types, ratings.type_counts()), *(settings.event_types or ())}
    linked = {*(each.name for each in links.in_use), *(settings.relations or ())}
    return Configuration(
        snapshot.rating_scale,
        settings.default_method or default_method,
        dict(settings.default_options or {}),
        {event: reading_of(event, settings.event_types) for event in sorted(types)},
        {name: each.phrase for name, each in relations_of(settings).items() if name in linked},
    )


def _count_attributes(catalogue: Catalogue) -> tuple[Attribute, ...]:
    links = catalogue.links
    kinds, items = links.kinds[links.features[links.live]], links.items[links.live]
    found = [
        *(
            Attribute(name, "link", len(np.unique(items[kinds == kind])))
            for name, kind in links.kind_named.items()
        ),
        *(
            Attribute(name, each.kind, each.item_count())
            for name, each in catalogue.columns.items()
        ),
    ]
    return tuple(sorted(each for each in found if each.items))
