"""Ratings. A write is durable before it is answered."""

from typing import Annotated, NamedTuple

from fastapi import Query

from reelgraph.domain.records import Rating
from reelgraph.domain.results import Results
from reelgraph.ingest.personal.matches import FileReport
from reelgraph.server import bodies as b
from reelgraph.server import parameters as p
from reelgraph.server.routing import File, Graph, ItemId, UserId, WritableGraph, router
from reelgraph.server.uploads import bounded

routes = router("ratings")


class Stored(NamedTuple):
    """How many ratings are now on disk. One that is older than the stored rating is not."""

    stored: int


@routes.put("/users/{user}/ratings/{item}")
def rate(graph: WritableGraph, user: UserId, item: ItemId, body: b.NewRating) -> Stored:
    """Store a rating, in place of any earlier one. A first rating adds the user."""
    return Stored(graph.rate_many([(user, item, body.rating, body.timestamp)]))


@routes.delete("/users/{user}/ratings/{item}")
def unrate(graph: WritableGraph, user: UserId, item: ItemId) -> None:
    """Remove a rating."""
    graph.unrate(user, item)


@routes.get("/users/{user}/ratings")
def list_ratings(
    graph: Graph, user: UserId, query: Annotated[p.HistoryPage, Query()]
) -> Results[Rating]:
    """A user's ratings, newest first."""
    return graph.ratings(user, **query.keywords())


@routes.post("/ratings")
def rate_many(graph: WritableGraph, body: b.NewRatings) -> Stored:
    """Store many ratings: all of them, or none."""
    rows = ((row.user, row.item, row.rating, row.timestamp) for row in body.ratings)
    return Stored(graph.rate_many(rows))


@routes.post("/users/{user}/uploads")
def rate_file(
    graph: WritableGraph, user: UserId, query: Annotated[p.Upload, Query()], file: File = b""
) -> FileReport:
    """Store one person's export from Letterboxd, IMDb or MovieLens, or a typed list."""
    return graph.rate_file(user, bounded(file), **query.keywords())


@routes.post("/uploads")
def match_file(graph: Graph, query: Annotated[p.Upload, Query()], file: File = b"") -> FileReport:
    """Match one person's export to items and return its ratings. Nothing is stored."""
    return graph.rate_file(None, bounded(file), dry_run=True, **query.keywords())
