"""The routes that show, add, rename and delete users."""

from typing import Annotated

from fastapi import Query

from reelgraph.domain.records import User
from reelgraph.domain.results import Results
from reelgraph.server import bodies as b
from reelgraph.server import parameters as p
from reelgraph.server.routing import ErasableGraph, Graph, UserId, WritableGraph, router

routes = router("users")


@routes.get("/users")
def list_users(graph: Graph, query: Annotated[p.UserSearch, Query()]) -> Results[User]:
    """Users in order of id, without their favourites."""
    return graph.users(query.n, offset=query.offset, text=query.q)


@routes.post("/users", status_code=201)
def add_user(graph: WritableGraph, body: b.NewUser) -> User:
    """Add a user who has no ratings yet. An id that is taken gets 409."""
    graph.add_user(body.user, body.name)
    return graph.user(body.user)


@routes.get("/users/{user}")
def show_user(graph: Graph, user: UserId) -> User:
    """A user, with their favourites in each relation."""
    return graph.user(user)


@routes.put("/users/{user}")
def put_user(graph: WritableGraph, user: UserId, body: b.UserDetails) -> User:
    """Add or rename a user."""
    graph.add_user(user, body.name, replace=True)
    return graph.user(user)


@routes.delete("/users/{user}")
def delete_user(graph: ErasableGraph, user: UserId) -> None:
    """Remove a user with their ratings, events and tags, from every cache too."""
    graph.delete_user(user)
