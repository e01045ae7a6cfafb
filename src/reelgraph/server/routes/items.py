"""The routes that find, show, add, hide and delete items, and list similar ones."""

from typing import Annotated

from fastapi import Query

from reelgraph.domain.records import Item, Match, Recommendation
from reelgraph.domain.results import Results
from reelgraph.server import bodies as b
from reelgraph.server import parameters as p
from reelgraph.server.routing import Graph, ItemId, WritableGraph, router

routes = router("items")


@routes.get("/items")
def search(graph: Graph, query: Annotated[p.ItemSearch, Query()]) -> Results[Match]:
    """Find items by title."""
    return graph.search(query.q, query.n)


@routes.post("/items", status_code=201)
def add_item(graph: WritableGraph, body: b.NewItem) -> Item:
    """Add an item. An id that is taken gets 409."""
    graph.add_item(**body.keywords())
    return graph.item(body.item)


@routes.get("/items/{item}")
def show_item(graph: Graph, item: ItemId) -> Item:
    """An item, with its genres, people and tags."""
    return graph.item(item)


@routes.put("/items/{item}")
def put_item(graph: WritableGraph, item: ItemId, body: b.ItemDetails) -> Item:
    """Add an item, or describe it anew and keep its ratings."""
    graph.add_item(item, replace=True, **body.keywords())
    return graph.item(item)


@routes.patch("/items/{item}")
def hide_item(graph: WritableGraph, item: ItemId, body: b.Visibility) -> Item:
    """Hide an item, or let it be listed again."""
    (graph.hide_item if body.hidden else graph.unhide_item)(item)
    return graph.item(item)


@routes.delete("/items/{item}")
def delete_item(graph: WritableGraph, item: ItemId) -> None:
    """Remove an item with its ratings, genres, credits and tags."""
    graph.delete_item(item)


@routes.get("/items/{item}/similar")
def similar(
    graph: Graph, item: ItemId, query: Annotated[p.Similar, Query()]
) -> Results[Recommendation]:
    """The items most like this one."""
    return graph.similar(item, **query.keywords())
