"""The writes that a store accepts and that a snapshot replays."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias, get_args

from reelgraph.domain.attributes import Link, Value
from reelgraph.domain.records import latest_time


class Rate(NamedTuple):
    """Set a rating in place of the stored one. Adds the user if new; the item must exist.

    A store skips it where `overrules` says that the stored rating stays. `is_dated` tells that the
    caller gave the timestamp; without it, the rating is being made now.
    """

    user: str
    item: str
    rating: float
    timestamp: int | None
    is_dated: bool = False

    def overrules(self, timestamp: int | None) -> bool:
        """Whether this replaces the same user's rating of the item, which was made at that time."""
        if not self.is_dated or self.timestamp is None or timestamp is None:
            return True
        return not self.timestamp < timestamp <= latest_time()


class Record(NamedTuple):
    """Add an event that is not a rating. Adds the user if new; the item must exist.

    A store skips it if the user has an event with the same `id` or, with none, an equal event.
    """

    user: str
    item: str
    event: str
    value: float | None = None
    timestamp: int | None = None
    session: str | None = None
    id: str | None = None


class Forget(NamedTuple):
    """Remove a user's events of one type with an item, or of all. "rating" is a type too."""

    user: str
    item: str
    event: str | None = None


class PutUser(NamedTuple):
    user: str
    name: str | None


class DeleteUser(NamedTuple):
    """Remove a user with their ratings, events and tags."""

    user: str


class PutItem(NamedTuple):
    """Add an item if it is new, and set the `fields` and `attributes` that are named.

    Fields are those of `attributes.FIELDS`, and None clears either kind. If `is_whole`, the other
    attributes are withdrawn. Events, users' tags and the hidden mark stay, and a node that is
    already known keeps its name.
    """

    item: str
    fields: Mapping[str, Any] = MappingProxyType({})
    attributes: Mapping[str, Value] = MappingProxyType({})
    is_whole: bool = False


class HideItem(NamedTuple):
    item: str
    hidden: bool


class DeleteItem(NamedTuple):
    """Remove an item with its ratings, events, attributes and tags."""

    item: str


class Configure(NamedTuple):
    """Set one of the entries of `Settings.entries`. None removes it."""

    name: str
    value: Any


Feedback: TypeAlias = Rate | Record | Forget
Change: TypeAlias = Feedback | PutUser | DeleteUser | PutItem | HideItem | DeleteItem | Configure

_KINDS = {kind.__name__: kind for kind in get_args(Change)}


def runs(changes: Sequence[Change]) -> Iterator[list[Any]]:
    """The changes in order, with neighbours of one kind in one list. All feedback is one kind."""
    for _, run in groupby(changes, lambda change: isinstance(change, Feedback) or type(change)):
        yield list(run)


def encode(changes: Sequence[Change]) -> str:
    """The stored form of changes: class names and field order are part of the file format."""
    return json.dumps([[type(change).__name__, *change] for change in changes], default=dict)


def decode(text: str) -> list[Change]:
    changes = [_KINDS[kind](*fields) for kind, *fields in json.loads(text)]
    return [_with_links(each) if isinstance(each, PutItem) else each for each in changes]


def _with_links(put: PutItem) -> PutItem:
    attributes = {
        name: [Link(*link) for link in value] if isinstance(value, list) else value
        for name, value in put.attributes.items()
    }
    return put._replace(attributes=attributes)


def digest(user: str) -> str:
    """Tells a deleted user's id from a mistyped one, and is too short to give the id away."""
    return f"{zlib.crc32(user.encode(errors='replace')) & 0xFFFF:04x}"
