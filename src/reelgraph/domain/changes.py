"""The writes that a store accepts and that a snapshot replays."""

import json
import math
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias, get_args

from reelgraph.domain.records import NO_TIME, Credit, latest_time


class Rate(NamedTuple):
    """Set a rating in place of the stored one. Adds the user if new; the item must exist.

    A store skips it where `overrules` says that the stored rating stays. `is_dated` tells that the
    caller gave the timestamp; without it, the rating is being made now.
    """

    user: str
    item: str
    rating: float | None
    timestamp: int | None
    is_dated: bool = False

    def overrules(self, rating: float | None, timestamp: int | None) -> bool:
        """Whether this replaces the stored rating of the same user and item.

        A rating beats a plain interaction, and of two of a kind the later wins.
        """
        if (self.rating is None) != (rating is None):
            return rating is None
        if not self.is_dated or self.timestamp is None or timestamp is None:
            return True
        return not self.timestamp < timestamp <= latest_time()

    def as_numbers(self) -> tuple[float, int]:
        """Rating and time as arrays hold them."""
        return (
            math.nan if self.rating is None else self.rating,
            NO_TIME if self.timestamp is None else self.timestamp,
        )


def from_numbers(rating: float, time: int) -> tuple[float | None, int | None]:
    """The reverse of `Rate.as_numbers`."""
    return None if math.isnan(rating) else rating, None if time == NO_TIME else time


class Unrate(NamedTuple):
    user: str
    item: str


class PutUser(NamedTuple):
    user: str
    name: str | None


class DeleteUser(NamedTuple):
    """Remove a user with their ratings and tags."""

    user: str


class PutItem(NamedTuple):
    """Add an item or replace its description. Its ratings, tags and hidden mark stay.

    Credits are in billing order. A person who is already known keeps their name.
    """

    item: str
    title: str | None = None
    year: int | None = None
    genres: Sequence[str] = ()
    credits: Sequence[Credit] = ()
    imdb_id: str | None = None
    tmdb_id: str | None = None


class HideItem(NamedTuple):
    item: str
    hidden: bool


class DeleteItem(NamedTuple):
    """Remove an item with its ratings, genres, credits and tags."""

    item: str


class Configure(NamedTuple):
    """Set one field of `Settings`."""

    name: str
    value: Any


Change: TypeAlias = (
    Rate | Unrate | PutUser | DeleteUser | PutItem | HideItem | DeleteItem | Configure
)

_KINDS = {kind.__name__: kind for kind in get_args(Change)}


def runs(changes: Sequence[Change]) -> Iterator[list[Any]]:
    """The changes in order, with neighbours of one kind in one list. Unrate is a kind of Rate."""
    for _, run in groupby(
        changes, lambda change: isinstance(change, Rate | Unrate) or type(change)
    ):
        yield list(run)


def encode(changes: Sequence[Change]) -> str:
    """The stored form of changes: class names and field order are part of the file format."""
    # Only ratings that took effect are logged, so `is_dated` has served its purpose.
    return json.dumps(
        [
            [type(change).__name__, *(change[:-1] if isinstance(change, Rate) else change)]
            for change in changes
        ]
    )


def decode(text: str) -> list[Change]:
    changes = [_KINDS[kind](*fields) for kind, *fields in json.loads(text)]
    return [
        change._replace(credits=[Credit(*credit) for credit in change.credits])
        if isinstance(change, PutItem)
        else change
        for change in changes
    ]


def digest(user: str) -> str:
    """Tells a deleted user's id from a mistyped one, and is too short to give the id away."""
    return f"{zlib.crc32(user.encode(errors='replace')) & 0xFFFF:04x}"
