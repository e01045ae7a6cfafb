"""What requests may carry as JSON."""

from typing import Annotated, Any, NotRequired, TypeAlias

from pydantic import ConfigDict, Field, WithJsonSchema, with_config

# Before Python 3.12, Pydantic takes only this TypedDict.
from typing_extensions import TypedDict

from reelgraph.domain.errors import InputError
from reelgraph.domain.events import READINGS
from reelgraph.ranking.request import MAX_AMONG
from reelgraph.server import parameters as p
from reelgraph.server.config import MAX_EVENTS, MAX_ITEMS, MAX_NAMES, MAX_RATINGS


def _documented(about: str | None, *types: str, **schema: Any) -> WithJsonSchema:
    """For a value that the library checks, as it does for every other caller."""
    return WithJsonSchema(
        {"type": list(types), **({"description": about} if about else {}), **schema}
    )


Id: TypeAlias = Annotated[Any, _documented(None, "string", "integer")]
OptionalId: TypeAlias = Annotated[Any, _documented(None, "string", "integer", "null")]
Timestamp: TypeAlias = Annotated[
    Any, _documented("ISO text, or seconds or milliseconds since 1970.", "number", "string", "null")
]
Value: TypeAlias = Annotated[
    Any, _documented(None, "number", "boolean", "string", "array", "null", items={"type": "string"})
]
Attributes: TypeAlias = Annotated[
    dict[str, Value], Field(examples=[{"brand": "Acme", "price": 7.5, "in_stock": True}])
]
Boosts: TypeAlias = Annotated[
    Any,
    _documented(
        'Factors by condition, as {"brand=Acme": 1.5} or ["brand=Acme:1.5"].',
        *("object", "array", "null"),
        additionalProperties={"type": "number"},
        items={"type": "string"},
    ),
]
Step: TypeAlias = Annotated[
    Any,
    _documented(
        "An item's id, or an object with its id under `item`.",
        *("string", "integer", "object"),
        required=["item"],
        properties={
            "item": {"type": ["string", "integer"]},
            "event": {"type": "string"},
            "value": {"type": "number"},
            "rating": {"type": "number"},
            "timestamp": {"type": ["number", "string"]},
        },
    ),
]

# Rows stay dictionaries, which the library takes as they are. A model for each would cost more.
_ROW = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Body(p.Parameters):
    model_config = ConfigDict(strict=True)


class NewRating(Body):
    rating: float | None = Field(None, examples=[4.5])
    """On the database's scale. Left out only where the data has no ratings."""
    timestamp: Timestamp = None


class RatingRow(NewRating):
    user: Id
    item: Id


class NewRatings(Body):
    ratings: list[RatingRow] = Field(
        max_length=MAX_RATINGS, examples=[[{"user": "alice", "item": "1", "rating": 4.5}]]
    )


@with_config(_ROW)
class EventRow(TypedDict):
    user: NotRequired[OptionalId]
    """A row without one, as from a guest checkout, is counted and not stored."""
    item: Id
    event: NotRequired[str | None]
    """Its type, such as view, purchase, return or dismiss."""
    value: NotRequired[float | None]
    """An amount, such as a quantity. For the type `rating`, the rating."""
    rating: NotRequired[float | None]
    """In place of `event` and `value`. Beside another type of event, both are stored."""
    timestamp: NotRequired[Timestamp]
    session: NotRequired[OptionalId]
    id: NotRequired[OptionalId]
    """The event's own id. It is stored once for its user."""


class NewEvents(Body):
    events: list[EventRow] = Field(
        max_length=MAX_EVENTS,
        examples=[[{"user": "ann", "item": "1", "event": "purchase", "value": 2, "id": "e17"}]],
    )


class UserDetails(Body):
    name: str | None = Field(None, examples=["Alice"])


class NewUser(UserDetails):
    user: Id = Field(examples=["alice"])


class ItemDetails(Body):
    title: str | None = Field(None, examples=["Night Train"])
    year: p.Year | None = None
    genres: p.Names = Field([], examples=[["Drama"]])
    directors: p.Names = Field([])
    """By name or id. A name that the graph lacks is a new person."""
    actors: p.Names = Field([])
    attributes: Attributes | None = None
    """If given, they replace all that the item has."""


class NewItem(ItemDetails):
    item: Id = Field(examples=["night-train"])


@with_config(_ROW | ConfigDict(extra="allow"))
class ItemRow(TypedDict):
    """Any other key is an attribute too. Null withdraws one."""

    item: Id
    title: NotRequired[str | None]
    year: NotRequired[p.Year | None]
    hidden: NotRequired[bool]
    attributes: NotRequired[Attributes]


class ItemRows(Body):
    items: list[ItemRow] = Field(
        max_length=MAX_ITEMS, examples=[[{"item": "1", "attributes": {"in_stock": False}}]]
    )


class ItemChange(Body):
    """Only what is given changes. Null withdraws it."""

    title: str | None = None
    year: p.Year | None = None
    attributes: Attributes = Field({})
    hidden: bool = False
    """A hidden item is in no list. Its ratings and events stay."""


class RelationChange(Body):
    linked: bool = True
    """Whether the attribute links to nodes that items share, or is plain text."""
    phrase: p.Text | None = Field(None, examples=["is made by {}"])
    """How reasons speak of it. It completes "It …", around the names of the nodes."""


class Settings(Body):
    """Only what is given changes: all of it, or nothing."""

    scale: p.Text | None = Field(None, examples=["0..10"])
    """The lowest and the highest rating. Stored ratings must fit."""
    event_types: dict[str, Annotated[str, p.one_of(READINGS)] | None] = Field(
        {}, max_length=MAX_NAMES, examples=[{"retoure": "return"}]
    )
    """How each type is read. Null goes back to what its words say."""
    relations: dict[str, RelationChange] = Field({}, max_length=MAX_NAMES)


class _WithQuery(Body):
    def keywords_with(self, query: p.Parameters) -> dict[str, Any]:
        return query.keywords() | self.model_dump(exclude_unset=True)


class Visit(_WithQuery):
    """An anonymous visitor, by `history` or else by `ratings`. Nothing is stored.

    Whatever the query may say can be said here, and wins.
    """

    history: list[Step] | None = Field(
        None, max_length=MAX_EVENTS, examples=[["1", {"item": "2", "rating": 5}]]
    )
    """What they did, oldest first."""
    ratings: dict[str, float | None] | None = Field(None, max_length=MAX_RATINGS)
    """By item id, in no order."""

    def keywords_with(self, query: p.Parameters) -> dict[str, Any]:
        if (self.history is None) == (self.ratings is None):
            raise InputError("Give either `history` or `ratings`, and not both.", "history")
        return super().keywords_with(query)


class _Boosted(_WithQuery):
    boost: Boosts = None


class _Listed(_Boosted):
    among: list[Id] | None = Field(None, max_length=MAX_AMONG, examples=[["1", "2", "3"]])
    """Rank only the items with these ids, and all of them."""


class RecommendBody(_Listed, p.Recommend):
    """Whatever the query may say can be said here, and wins."""


class RecommendVisit(Visit, RecommendBody):
    pass


class AvoidVisit(Visit, _Listed, p.AvoidParameters):
    pass


class NeighborsVisit(Visit, p.Neighbors):
    pass


class ExplainVisit(Visit, _Boosted, p.Explain):
    pass
