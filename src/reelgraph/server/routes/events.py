"""Events. A write is durable before it is answered."""

from typing import Annotated, NamedTuple

from fastapi import Query

from reelgraph.domain.checks import is_blank
from reelgraph.domain.records import Event
from reelgraph.domain.results import Results
from reelgraph.ingest.edits import is_rated_event
from reelgraph.server import bodies as b
from reelgraph.server import parameters as p
from reelgraph.server.routing import Graph, ItemId, UserId, WritableGraph, router

routes = router("events")


class Recorded(NamedTuple):
    """What became of the rows. A `repeated` one was stored before, or is an outdated rating."""

    stored: int
    repeated: int
    without_user: int


@routes.post("/events")
def record_many(graph: WritableGraph, body: b.NewEvents) -> Recorded:
    """Store events: all of them, or none. Unknown users and items are added.

    Rows with an `id` or a `timestamp` are safe to send again at any time, and others for a minute.
    """
    stored = graph.record_many(body.events)
    without_user = sum(is_blank(row.get("user")) for row in body.events)
    given = len(body.events) + sum(is_rated_event(row) for row in body.events if "rating" in row)
    return Recorded(stored, given - stored - without_user, without_user)


@routes.get("/users/{user}/events")
def list_events(
    graph: Graph, user: UserId, query: Annotated[p.HistoryPage, Query()]
) -> Results[Event]:
    """All that a user did, ratings included, newest first."""
    return graph.events(user, **query.keywords())


@routes.delete("/users/{user}/events/{item}")
def forget(
    graph: WritableGraph, user: UserId, item: ItemId, query: Annotated[p.Forget, Query()]
) -> None:
    """Remove a user's events with an item. `event=dismiss` lets it be listed for them again."""
    graph.forget(user, item, query.event)
