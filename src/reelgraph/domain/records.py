"""The records that users pass in and get back."""

import math
import time
from collections.abc import Mapping
from numbers import Integral
from types import MappingProxyType
from typing import Any, NamedTuple, Self, TypeAlias

from reelgraph.domain.errors import InputError

Id: TypeAlias = str | int

MAX_ID_LENGTH = 1_000
# Seconds since 1970 for the years 1 to 9999. Milliseconds since 1978 lie beyond them.
MIN_TIMESTAMP, MAX_TIMESTAMP = -62_135_596_800, 253_402_300_799
# Stands for "no timestamp" in arrays, and sorts before every real one.
NO_TIME = -(2**63)
# A wrong clock or time zone puts a time up to a day ahead. Anything later is a mistake.
CLOCK_TOLERANCE_SECONDS = 86_400


def latest_time() -> int:
    """The latest timestamp that can be true. A stored one beyond it counts as no timestamp."""
    return int(time.time()) + CLOCK_TOLERANCE_SECONDS


def why_too_late(seconds: float) -> str:
    """What is wrong with a timestamp beyond `latest_time`, to follow the value in a message."""
    for unit, per_second in (("milliseconds", 1e3), ("microseconds", 1e6), ("nanoseconds", 1e9)):
        if seconds / per_second <= latest_time():
            day = time.strftime("%Y-%m-%d", time.gmtime(seconds / per_second))
            return f"is more than a day ahead. If it counts {unit}, it means {day}"
    return "is more than a day ahead"


def as_id(value: object, field: str) -> str:
    """Ids are text: the integer 220 means "220", and "007" is not "7"."""
    if isinstance(value, str):
        return value
    if isinstance(value, Integral) and not isinstance(value, bool):
        return str(value)
    raise InputError(f"The {field} id must be text or a whole number, not {value!r}.", field)


class Scale(NamedTuple):
    """The lowest and highest rating allowed."""

    low: float
    high: float

    @classmethod
    def of(cls, value: "str | tuple[float, float]") -> Self:
        """Accept `(0, 10)`, `"0..10"`, `"0-10"`, `"0:10"`, `"0,10"` or `"0 to 10"`."""
        import re

        try:
            ends = re.split(r"\.\.|to|[:,]|(?<=\d) *-", value) if isinstance(value, str) else value
            low, high = map(float, ends)
        except (TypeError, ValueError):
            low = high = math.nan
        if not -1e12 <= low < high <= 1e12:
            raise InputError(
                f"A scale is the lowest and the highest rating, such as 0..10, not {value!r}.",
                "scale",
            )
        return cls(low, high)

    @property
    def zero(self) -> float:
        """The rating that stands for no stars: 1 to 5 and 0.5 to 5 are both five-star scales."""
        return 0.0 if 0 <= self.low <= 1 else self.low

    @property
    def counts_amounts(self) -> bool:
        """Nobody rates out of more than 100, so larger numbers are amounts, such as plays."""
        return self.low >= 0 and self.high > 100

    def from_stars(self, stars: float) -> float:
        """This scale's counterpart of a rating out of five."""
        return self.zero + stars * (self.high - self.zero) / 5

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"


FIVE_STARS = Scale(0.0, 5.0)
LIKED_ABOVE_STARS = 3.0


# Options of `blend` that version 0.1.0 may have saved, and that its fit has replaced.
_NOW_FITTED = (
    "popularity",
    "span",
    "sharpen",
    "regression",
    "regularization",
    "content",
    "freshness",
)


class Settings(NamedTuple):
    """What a database knows about its own data.

    `event_types` has the readings that users stated, and `relations` is the graph's profile.
    """

    scale: Scale | None = None
    default_method: str | None = None
    default_options: Mapping[str, Any] | None = None
    synthetic: bool = False
    event_types: Mapping[str, str] | None = None
    relations: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, entries: Mapping[str, Any]) -> Self:
        """From `entries`, or from the fields by name."""
        fields: dict[str, Any] = {}
        for name, value in entries.items():
            field, is_part, key = name.partition(".")
            if value is not None:
                fields[field] = {**fields.get(field, {}), key: value} if is_part else value
        scale, options = fields.get("scale"), fields.get("default_options")
        if options and fields.get("default_method") == "blend":
            kept = {name: value for name, value in options.items() if name not in _NOW_FITTED}
            fields["default_options"] = kept or None
        return cls(**{**fields, "scale": Scale(*scale) if scale else None})

    def entries(self) -> dict[str, Any]:
        """What is set, as stores keep it: JSON by name.

        Each event type and relation has an entry, as in `relations.brand`, so that two writers who
        add one each do not undo each other.
        """
        fields = self._asdict()
        parts = {
            f"{field}.{key}": value
            for field in ("event_types", "relations")
            for key, value in (fields.pop(field) or {}).items()
        }
        return {name: value for name, value in fields.items() if value} | parts

    def updated(self, entries: Mapping[str, Any]) -> Self:
        return self.of({**self.entries(), **entries})


class Configuration(NamedTuple):
    """The settings in force, whether they were stated or are the usual ones.

    `event_types` has the reading of each type, and `relations` the phrase of each link.
    """

    scale: Scale | None
    default_method: str
    default_options: Mapping[str, Any]
    event_types: Mapping[str, str]
    relations: Mapping[str, str]


class Rating(NamedTuple):
    """One of a user's ratings. A plain interaction has no `rating`."""

    item: str
    title: str
    rating: float | None
    timestamp: int | None


class Event(NamedTuple):
    """Something that a user did. A rating has the type "rating", and is its `value`."""

    item: str
    title: str
    event: str
    value: float | None
    timestamp: int | None
    session: str | None = None
    id: str | None = None


class Credit(NamedTuple):
    person: str
    name: str
    job: str
    role: str | None = None


class Item(NamedTuple):
    """Everything known about an item. `ratings` counts the users who rated or chose it.

    In `credits`, directors come first, then actors in billing order. `attributes` has the names of
    the nodes that it links to, and its other values.
    """

    item: str
    title: str
    year: int | None
    genres: tuple[str, ...]
    credits: tuple[Credit, ...]
    tags: tuple[str, ...]
    imdb_id: str | None
    tmdb_id: str | None
    hidden: bool
    ratings: int
    mean_rating: float | None
    attributes: Mapping[str, Any] = MappingProxyType({})


class LinkedItem(NamedTuple):
    """An item of a node, by that `relation`. `ratings` counts the users who rated or chose it."""

    item: str
    title: str
    relation: str
    role: str | None
    year: int | None
    ratings: int


class Node(NamedTuple):
    """Something that items share, such as a brand or a person. Its best known items come first."""

    relation: str
    node: str
    name: str
    total: int
    items: tuple[LinkedItem, ...]


class Favourite(NamedTuple):
    """A linked node, with how many of its items a user liked."""

    name: str
    liked: int


class User(NamedTuple):
    user: str
    name: str | None
    ratings: int
    mean_rating: float | None
    genres: tuple[Favourite, ...] = ()
    actors: tuple[Favourite, ...] = ()
    directors: tuple[Favourite, ...] = ()
    # The favourites in every relation that has some.
    favourites: Mapping[str, tuple[Favourite, ...]] | None = None


class Reason(NamedTuple):
    """One part of a score.

    `kind` is "user", "item", "trend", "repeat", "popularity", "remainder", or the name of a
    relation. `source` is the id of a similar user, of one of my items, or of a linked node.
    `rating` is that user's rating of the item explained, or my rating of the source item.
    `weight` is the source's own: for a user, the correlation or distance.
    `count` is the number of people or times that the text gives.

    A predicted rating also has the kinds "standing", "level" and "scale". In a group's list,
    `member` is the user whose taste the reason comes from.
    """

    kind: str
    source: str | None
    name: str | None
    contribution: float
    text: str
    weight: float | None = None
    rating: float | None = None
    count: int | None = None  # type: ignore[assignment]
    member: str | None = None


class Explanation(NamedTuple):
    """Why an item has its score. The reasons' contributions add up to it."""

    item: str
    title: str
    score: float
    method: str
    summary: str
    reasons: tuple[Reason, ...]
    fallback: bool = False


class Recommendation(NamedTuple):
    """`neighbors` are the similar users who rated it; `why` and `reasons` come on request."""

    item: str
    title: str
    score: float
    fallback: bool = False
    neighbors: tuple[str, ...] = ()
    why: str | None = None
    reasons: tuple[Reason, ...] = ()


class Prediction(NamedTuple):
    """The rating that someone would give. Four times in five, it lies from `low` to `high`."""

    item: str
    title: str
    rating: float
    low: float
    high: float


class Neighbor(NamedTuple):
    """`score` is a correlation for `pearson` and a distance for `closest`."""

    user: str
    score: float
    shared: int
    name: str | None = None


class SharedRating(NamedTuple):
    """An item that two users both rated."""

    item: str
    title: str
    rating: float | None
    other_rating: float | None


class Match(NamedTuple):
    """An item found by title. `score` runs from 0 to 1."""

    item: str
    title: str
    score: float
    year: int | None
    ratings: int


class EventType(NamedTuple):
    """How many events have a type, and how they are read."""

    event: str
    events: int
    reading: str


class Attribute(NamedTuple):
    """`kind` is "link", "number", "flag", "date" or "text". `items` counts those that have it."""

    name: str
    kind: str
    items: int


class Learned(NamedTuple):
    """What the default method's lists come from, as fitted to this graph. `text` says it in words.

    The first three are shares of lists of new items, and add up to 1. `repeats` is the share of a
    user's own items in a list with `include_rated`.
    """

    taste: float
    trend: float
    content: float
    repeats: float
    text: str


class Stats(NamedTuple):
    """`ratings` counts the pairs of a user and an item that they rated or chose.

    `learned` is None while the default method has fitted nothing.
    """

    users: int
    items: int
    ratings: int
    genres: int
    people: int
    tags: int
    hidden: int
    scale: Scale | None
    default_method: str
    synthetic: bool
    events: int = 0
    event_types: tuple[EventType, ...] = ()
    attributes: tuple[Attribute, ...] = ()
    learned: Learned | None = None
