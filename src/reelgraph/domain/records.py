"""The records that users pass in and get back."""

import math
import time
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from reelgraph.domain.errors import InputError

Id: TypeAlias = str | int
CreditJob: TypeAlias = Literal["actor", "director"]
FeatureKind: TypeAlias = Literal["genre", "actor", "director", "tag"]
ReasonKind: TypeAlias = Literal["user", "item", FeatureKind, "popularity", "remainder"]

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


class Settings(NamedTuple):
    """What a database knows about its own data. Stores keep each field as JSON, by name."""

    scale: Scale | None = None
    default_method: str | None = None
    default_options: Mapping[str, Any] | None = None
    synthetic: bool = False

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        scale = values.get("scale")
        return cls(**{**values, "scale": Scale(*scale) if scale else None})


class Rating(NamedTuple):
    """One of a user's ratings. A plain interaction has no `rating`."""

    item: str
    title: str
    rating: float | None
    timestamp: int | None


class Credit(NamedTuple):
    person: str
    name: str
    job: CreditJob
    role: str | None = None


class Item(NamedTuple):
    """Everything known about an item. Directors come first, then actors in billing order."""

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


class Favourite(NamedTuple):
    """A genre or person, with how many of their items a user liked."""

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


class Reason(NamedTuple):
    """One part of a score.

    `source` is the id of a similar user, of an item I rated, or of a genre, person or tag.
    `rating` is that user's rating of the item explained, or my rating of the source item.
    `weight` is the source's own: for a user, the correlation or distance.
    """

    kind: ReasonKind
    source: str | None
    name: str | None
    contribution: float
    text: str
    weight: float | None = None
    rating: float | None = None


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


class Stats(NamedTuple):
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
