"""The routes that find, show, add, change and delete items, and list those alike or linked."""

from typing import Annotated, NamedTuple

from fastapi import Query

from reelgraph.domain.records import Item, Match, Node, Recommendation
from reelgraph.domain.results import Results
from reelgraph.server import bodies as b
from reelgraph.server import parameters as p
from reelgraph.server.routing import Graph, ItemId, NodeName, RelationName, WritableGraph, router

routes = router("items")


class Updated(NamedTuple):
    """How many items were changed or added."""

    updated: int


@routes.get("/items")
def search(graph: Graph, query: Annotated[p.ItemSearch, Query()]) -> Results[Match]:
    """Find items by title."""
    return graph.search(query.q, query.n)


@routes.post("/items", status_code=201)
def add_item(graph: WritableGraph, body: b.NewItem) -> Item:
    """Add an item. An id that is taken gets 409."""
    graph.add_item(**body.keywords())
    return graph.item(body.item)


@routes.patch("/items")
def update_items(graph: WritableGraph, body: b.ItemRows) -> Updated:
    """Change only what is given of many items: all of them, or none. Unknown ones are added."""
    return Updated(graph.update_items(body.items))


@routes.get("/items/{item}")
def show_item(graph: Graph, item: ItemId) -> Item:
    """An item, with its attributes."""
    return graph.item(item)


@routes.put("/items/{item}")
def put_item(graph: WritableGraph, item: ItemId, body: b.ItemDetails) -> Item:
    """Add an item, or describe it anew and keep its ratings and events."""
    graph.add_item(item, replace=True, **body.keywords())
    return graph.item(item)


@routes.patch("/items/{item}")
def update_item(graph: WritableGraph, item: ItemId, body: b.ItemChange) -> Item:
    """Change only what is given of an item that exists. That can hide it, or list it again."""
    graph.item(item)
    graph.update_items([{"item": item, **body.model_dump(exclude_unset=True)}])
    return graph.item(item)


@routes.delete("/items/{item}")
def delete_item(graph: WritableGraph, item: ItemId) -> None:
    """Remove an item with its ratings, events, attributes and tags."""
    graph.delete_item(item)


@routes.get("/items/{item}/similar")
def similar(
    graph: Graph, item: ItemId, query: Annotated[p.Similar, Query()]
) -> Results[Recommendation]:
    """The items most like this one."""
    return graph.similar(item, **query.keywords())


@routes.get("/nodes/{relation}/{name}")
def node(
    graph: Graph, relation: RelationName, name: NodeName, query: Annotated[p.NodePage, Query()]
) -> Node:
    """A node that items share, such as a brand or a person, with its best known items first."""
    return graph.node(relation, name, query.n, offset=query.offset)
