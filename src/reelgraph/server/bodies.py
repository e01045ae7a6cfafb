"""What requests may carry as JSON."""

from typing import Annotated, Any, TypeAlias

from pydantic import ConfigDict, Field, WithJsonSchema

from reelgraph.server import parameters as p
from reelgraph.server.config import MAX_RATINGS

# The library checks an id, as it does for every other caller.
Id: TypeAlias = Annotated[Any, WithJsonSchema({"type": ["string", "integer"]})]


class Body(p.Parameters):
    model_config = ConfigDict(strict=True)


class NewRating(Body):
    rating: float | None = Field(None, examples=[4.5])
    """On the database's scale. Left out only where the data has no ratings."""
    timestamp: float | None = None
    """Seconds since 1970. Without it, now."""


class RatingRow(NewRating):
    user: Id
    item: Id


class NewRatings(Body):
    ratings: list[RatingRow] = Field(
        max_length=MAX_RATINGS, examples=[[{"user": "alice", "item": "1", "rating": 4.5}]]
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


class NewItem(ItemDetails):
    item: Id = Field(examples=["night-train"])


class Settings(Body):
    scale: p.Text = Field(examples=["0..10"])
    """The lowest and the highest rating. Stored ratings must fit."""


class Visibility(Body):
    hidden: bool
    """A hidden item is in no list. Its ratings stay."""


class Visit(Body):
    """An anonymous visitor. Whatever the query may say can be said here, and wins."""

    ratings: dict[str, float | None] = Field(max_length=MAX_RATINGS, examples=[{"1": 5, "2": 2}])
    """By item id. They are not stored."""

    def keywords_with(self, query: p.Parameters) -> dict[str, Any]:
        return query.keywords() | self.model_dump(exclude_unset=True)


class RecommendVisit(Visit, p.Recommend):
    pass


class AvoidVisit(Visit, p.AvoidParameters):
    pass


class NeighborsVisit(Visit, p.Neighbors):
    pass


class ExplainVisit(Visit, p.Explain):
    pass
