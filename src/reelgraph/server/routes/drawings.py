"""The graph made visible: each picture as a subgraph in JSON, and as an SVG document."""

from typing import Annotated, Any

from fastapi import Query

from reelgraph.domain.results import Results
from reelgraph.drawing.subgraph import Subgraph
from reelgraph.search.links import ItemPath
from reelgraph.server import bodies as b
from reelgraph.server import parameters as p
from reelgraph.server.routing import Graph, ItemId, Svg, UserId, router
from reelgraph.server.schemas import extended

routes = router("drawings")

Drawn: Any = extended(Subgraph, "DrawnSubgraph", svg=str)


@routes.get("/items/{item}/paths")
def explore(graph: Graph, item: ItemId, query: Annotated[p.Explore, Query()]) -> Results[ItemPath]:
    """The paths from an item to the nodes that it links to, and on to other items."""
    return graph.explore(item, **query.keywords())


@routes.get("/items/{item}/graph")
def item_graph(graph: Graph, item: ItemId, query: Annotated[p.ExploreGraph, Query()]) -> Drawn:
    """An item's links, as nodes and edges."""
    return graph.draw_item(item, **query.keywords()).to_dict(query.compact)


@routes.get("/items/{item}/svg")
def item_svg(graph: Graph, item: ItemId, query: Annotated[p.Explore, Query()]) -> Svg:
    """An item's links, drawn."""
    return Svg(graph.draw_item(item, **query.keywords()).to_svg())


@routes.get("/users/{user}/explanations/{item}/graph")
def explanation_graph(
    graph: Graph, user: UserId, item: ItemId, query: Annotated[p.ExplainGraph, Query()]
) -> Drawn:
    """The paths behind a score, as nodes and edges."""
    return graph.draw_explanation(user, item, **query.keywords()).to_dict(query.compact)


@routes.get("/users/{user}/explanations/{item}/svg")
def explanation_svg(
    graph: Graph, user: UserId, item: ItemId, query: Annotated[p.Explain, Query()]
) -> Svg:
    """The paths behind a score, drawn."""
    return Svg(graph.draw_explanation(user, item, **query.keywords()).to_svg())


@routes.post("/explanations/{item}/graph")
def visitor_explanation_graph(
    graph: Graph, item: ItemId, visit: b.ExplainVisit, query: Annotated[p.ExplainGraph, Query()]
) -> Drawn:
    """The paths behind a visitor's score, as nodes and edges."""
    return graph.draw_explanation(item=item, **visit.keywords_with(query)).to_dict(query.compact)


@routes.post("/explanations/{item}/svg")
def visitor_explanation_svg(
    graph: Graph, item: ItemId, visit: b.ExplainVisit, query: Annotated[p.Explain, Query()]
) -> Svg:
    """The paths behind a visitor's score, drawn."""
    return Svg(graph.draw_explanation(item=item, **visit.keywords_with(query)).to_svg())


@routes.get("/users/{user}/comparisons/{other}/graph")
def comparison_graph(
    graph: Graph, user: UserId, other: UserId, query: Annotated[p.CompareGraph, Query()]
) -> Drawn:
    """The items that two users both rated, as nodes and edges."""
    return graph.draw_comparison(user, other, **query.keywords()).to_dict(query.compact)


@routes.get("/users/{user}/comparisons/{other}/svg")
def comparison_svg(
    graph: Graph, user: UserId, other: UserId, query: Annotated[p.Compare, Query()]
) -> Svg:
    """The items that two users both rated, drawn."""
    return Svg(graph.draw_comparison(user, other, **query.keywords()).to_svg())


@routes.post("/comparisons/{other}/graph")
def visitor_comparison_graph(
    graph: Graph, other: UserId, visit: b.Visit, query: Annotated[p.CompareGraph, Query()]
) -> Drawn:
    """The items that a visitor and a user both rated, as nodes and edges."""
    return graph.draw_comparison(other=other, **visit.keywords_with(query)).to_dict(query.compact)
