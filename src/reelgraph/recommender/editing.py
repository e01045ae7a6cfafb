"""Changing the graph. Every change is durable when its call returns."""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from reelgraph.domain import checks
from reelgraph.domain.changes import (
    Change,
    Configure,
    DeleteItem,
    DeleteUser,
    HideItem,
    PutItem,
    PutUser,
    Rate,
    Unrate,
)
from reelgraph.domain.errors import AlreadyExistsError, InputError, NotFoundError
from reelgraph.domain.records import FIVE_STARS, Credit, Id, Job, Scale, as_id
from reelgraph.domain.scales import settled_scale
from reelgraph.methods.classic.neighbors import Avoid
from reelgraph.methods.registry import configure, method_named
from reelgraph.methods.timelines import entries_of
from reelgraph.ranking.rank import person_features
from reelgraph.recommender.core import Core, check_takes_interactions
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.catalogue import Links


class Editing(Core):
    def rate(
        self,
        user: Id,
        item: Id,
        rating: float | None = None,
        *,
        timestamp: float | datetime | None = None,
    ) -> None:
        """Store a rating, in place of any earlier one. A first rating adds the user.

        The time is now, unless given. On data without ratings, leave `rating` out.
        """
        self.rate_many([(user, item, rating, timestamp)])

    def rate_many(self, ratings: Iterable[Sequence[Any]]) -> int:
        """Store rows of `(user, item, rating)`, each with an optional timestamp: all or none.

        Returns how many took effect. As in an import, a row older than the stored rating does not.
        """
        snapshot, rows = self._live.current(), list(ratings)
        rates = _checked_rows(snapshot, rows, snapshot.settings.scale)
        changes: list[Change] = [*rates]
        values = [rate.rating for rate in rates if rate.rating is not None]
        if len(values) < len(rates) and (values or len(rates) == 1):
            check_takes_interactions(snapshot)
        if values and not snapshot.settings.scale:
            values += _stored_values(snapshot)
            # One number beyond five stars is more often a slip than the start of another scale.
            is_slip = len(values) == 1 and abs(values[0]) > 1
            scale = FIVE_STARS if is_slip else settled_scale(values)
            _checked_rows(snapshot, rows, scale)
            changes += [Configure("scale", scale)] if scale else []
        return sum(isinstance(each, Rate) for each in self._live.write(changes)) if changes else 0

    def unrate(self, user: Id, item: Id) -> None:
        snapshot, history = self._asker(user)
        change = Unrate(as_id(user, "user"), as_id(item, "item"))
        if snapshot.item_index(change.item) not in history.items:
            raise NotFoundError(f"User {change.user!r} has not rated item {change.item!r}.")
        self._live.write([change])

    def add_user(self, user: Id, name: str | None = None, *, replace: bool = False) -> None:
        """Add a user who has no ratings yet; with `replace`, also rename one who exists."""
        change = PutUser(checks.new_id(user, "user"), checks.optional_text(name, "name"))
        if not replace and self._live.current(change.user).users.find(change.user) is not None:
            raise AlreadyExistsError(
                f"User {change.user!r} exists already. To rename them, use `replace`.", "user"
            )
        self._live.write([change])

    def delete_user(self, user: Id) -> None:
        """Remove a user with their ratings and tags from the store, its log and every cache."""
        self._asker(user)
        self._live.write([DeleteUser(as_id(user, "user"))])
        self._live.purge()

    def add_item(
        self,
        item: Id,
        title: str | None = None,
        *,
        year: int | None = None,
        genres: str | Iterable[str] = (),
        directors: str | Iterable[str] = (),
        actors: str | Iterable[str] = (),
        replace: bool = False,
    ) -> None:
        """Add an item; with `replace`, describe anew one that exists, keeping its ratings.

        People are given by id or name; a name that the graph lacks is a new person.
        """
        item, catalogue = checks.new_id(item, "item"), self._live.current().catalogue
        index, links = catalogue.ids.find(item), catalogue.links
        if index is not None and not replace:
            raise AlreadyExistsError(
                f"Item {item!r} exists already, as {catalogue.titles[index]!r}."
                " To describe it anew, use `replace`.",
                "item",
            )
        spelled = {name.casefold(): name for name in links.genres}
        names = [checks.text(name, "genre") for name in checks.several(genres, "genre")]
        credits = [*_credits(links, directors, "director"), *_credits(links, actors, "actor")]
        change = PutItem(
            item,
            checks.optional_text(title, "title"),
            checks.year(year),
            sorted({spelled.setdefault(name.casefold(), name) for name in names}),
            list(dict.fromkeys(credits)),
            None if index is None else catalogue.imdb_ids[index],
            None if index is None else catalogue.tmdb_ids[index],
        )
        self._live.write([change])

    def hide_item(self, item: Id) -> None:
        """Keep an item out of every list. Its ratings stay, and still tell about taste."""
        self._live.write([HideItem(self._known_item(item), True)])

    def unhide_item(self, item: Id) -> None:
        self._live.write([HideItem(self._known_item(item), False)])

    def delete_item(self, item: Id) -> None:
        """Remove an item with its ratings, genres, credits and tags."""
        self._live.write([DeleteItem(self._known_item(item))])

    def set_scale(self, scale: str | tuple[float, float]) -> None:
        """State the lowest and highest rating. Stored ratings must fit; none is converted."""
        checked, matrix = Scale.of(scale), self._live.current().ratings.matrix
        outside = (matrix.levels < checked.low) | (matrix.levels > checked.high)
        if outside.any():
            for item in range(len(matrix.by_item.start)):
                codes = matrix.by_item.values_of(item)
                if (misfits := codes[outside[codes]]).size:
                    stored = matrix.levels[misfits[0]]
                    raise InputError(f"A stored rating of {stored:g} is not in {checked}.", "scale")
        self._live.write([Configure("scale", checked)])

    def set_default(self, method: str | None, **options: object) -> None:
        """Choose what this database uses when no method is named. None is the built-in default."""
        chosen = None if method is None else configure(method_named(method), options)
        if isinstance(chosen, Avoid):
            raise InputError("avoid lists what not to see, and cannot be the default.", "method")
        stated = {name: getattr(chosen, name) for name in options} if chosen else None
        if chosen:
            chosen.prepare(self._live.current())
        self._live.write(
            [Configure("default_method", method), Configure("default_options", stated)]
        )

    def _known_item(self, item: Id) -> str:
        self._live.current().item_index(item := as_id(item, "item"))
        return item


def _checked_rows(snapshot: Snapshot, rows: Sequence[Any], scale: Scale | None) -> list[Rate]:
    rates, now = [], int(time.time())
    for number, row in enumerate(rows, 1):
        try:
            if isinstance(row, str) or not isinstance(row, Sequence) or len(row) not in (3, 4):
                raise InputError(f"Expected (user, item, rating), not {row!r}.", "ratings")
            user, item, rating, when = (*row, None)[:4]
            snapshot.item_index(item := as_id(item, "item"))
            user, rating = checks.new_id(user, "user"), checks.rating(rating, scale)
            timestamp = now if when is None else checks.timestamp(when)
        except InputError as error:
            place = f"Row {number}: " if len(rows) > 1 else ""
            raise InputError(f"{place}{error}", error.field) from None
        rates.append(Rate(user, item, rating, timestamp, is_dated=when is not None))
    return rates


def _stored_values(snapshot: Snapshot) -> list[float]:
    """The few ratings of a graph that has no scale yet."""
    if not snapshot.rating_scale:
        return []
    matrix = snapshot.ratings.matrix
    _, entries = entries_of(matrix.by_item, np.arange(len(matrix.by_item.start)))
    values = matrix.levels[matrix.by_item.value[entries]]
    return list(values[~np.isnan(values)])


def _credits(links: Links, people: str | Iterable[str], job: Job) -> Iterator[Credit]:
    for person in checks.several(people, job):
        if links.people(person):
            _, person, name = links.feature(person_features(links, person)[0])
        else:
            name = checks.new_id(person, job)
        yield Credit(person, name, job)
