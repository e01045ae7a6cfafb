"""Lists and explanations: for a stored user by their id, and for an anonymous visitor by POST."""

from typing import Annotated, NamedTuple

from fastapi import Query

from reelgraph.domain.records import Explanation, Neighbor, Prediction, Recommendation, SharedRating
from reelgraph.domain.results import Results
from reelgraph.server import bodies as b
from reelgraph.server import parameters as p
from reelgraph.server.routing import Graph, ItemId, UserId, router

routes = router("recommendations")


class Cypher(NamedTuple):
    cypher: str


@routes.get("/users/{user}/recommendations")
def recommend(
    graph: Graph, user: UserId, query: Annotated[p.Recommend, Query()]
) -> Results[Recommendation]:
    """The best items for a user. Their newest rating or event counts."""
    return graph.recommend(user, **query.keywords())


@routes.post("/users/{user}/recommendations")
def recommend_with_body(
    graph: Graph, user: UserId, body: b.RecommendBody, query: Annotated[p.Recommend, Query()]
) -> Results[Recommendation]:
    """The same list, for parameters that are too long for a query, such as a long `among`."""
    return graph.recommend(user, **body.keywords_with(query))


@routes.get("/users/{user}/avoid")
def avoid(
    graph: Graph, user: UserId, query: Annotated[p.AvoidParameters, Query()]
) -> Results[Recommendation]:
    """What a user is likely to come across and to dislike, worst first."""
    return graph.avoid(user, **query.keywords())


@routes.get("/users/{user}/predictions")
def predict(
    graph: Graph, user: UserId, query: Annotated[p.Predict, Query()]
) -> Results[Prediction]:
    """The rating that a user would give each item, with an 80% interval."""
    return graph.predict(user, **query.keywords())


@routes.post("/users/{user}/predictions")
def predict_with_body(
    graph: Graph, user: UserId, body: b.PredictBody, query: Annotated[p.Predict, Query()]
) -> Results[Prediction]:
    """The same, for more items than a query holds."""
    return graph.predict(user, **body.keywords_with(query))


@routes.get("/users/{user}/neighbors")
def neighbors(
    graph: Graph, user: UserId, query: Annotated[p.Neighbors, Query()]
) -> Results[Neighbor]:
    """The users most like this one, or least."""
    return graph.neighbors(user, **query.keywords())


@routes.get("/users/{user}/explanations/{item}")
def explain(
    graph: Graph, user: UserId, item: ItemId, query: Annotated[p.Explain, Query()]
) -> Explanation:
    """An item's score, with reasons that add up to it."""
    return graph.explain(user, item, **query.keywords())


@routes.get("/users/{user}/comparisons/{other}")
def compare(graph: Graph, user: UserId, other: UserId) -> Results[SharedRating]:
    """The items that both rated, the first user's favourites first."""
    return graph.compare(user, other)


@routes.get("/users/{user}/cypher")
def show_cypher(
    graph: Graph, user: UserId, query: Annotated[p.RecommendAsCypher, Query()]
) -> Cypher:
    """The Cypher that defines a classic method's answer. It is not run."""
    return Cypher(graph.show_cypher(user, **query.keywords()))


@routes.get("/users/{user}/neighbors/cypher")
def show_neighbors_cypher(
    graph: Graph, user: UserId, query: Annotated[p.NeighborsAsCypher, Query()]
) -> Cypher:
    """The Cypher that finds the neighbours. It is not run."""
    return Cypher(graph.show_neighbors_cypher(user, **query.keywords()))


@routes.get("/recommendations")
def recommend_for_group(
    graph: Graph, query: Annotated[p.RecommendForGroup, Query()]
) -> Results[Recommendation]:
    """What all these users would enjoy, none has seen, and none would dislike."""
    return graph.recommend(**query.keywords())


@routes.get("/explanations/{item}")
def explain_for_group(
    graph: Graph, item: ItemId, query: Annotated[p.ExplainForGroup, Query()]
) -> Explanation:
    """An item's score for a group. Each reason names the member whose taste it comes from."""
    return graph.explain(item=item, **query.keywords())


@routes.post("/recommendations")
def recommend_for_visitor(
    graph: Graph, visit: b.RecommendVisit, query: Annotated[p.Recommend, Query()]
) -> Results[Recommendation]:
    """The best items for this history, or these ratings."""
    return graph.recommend(**visit.keywords_with(query))


@routes.post("/avoid")
def avoid_for_visitor(
    graph: Graph, visit: b.AvoidVisit, query: Annotated[p.AvoidParameters, Query()]
) -> Results[Recommendation]:
    """What a visitor is likely to come across and to dislike, worst first."""
    return graph.avoid(**visit.keywords_with(query))


@routes.post("/predictions")
def predict_for_visitor(
    graph: Graph, visit: b.PredictVisit, query: Annotated[p.Predict, Query()]
) -> Results[Prediction]:
    """The rating that a visitor would give each item, with an 80% interval."""
    return graph.predict(**visit.keywords_with(query))


@routes.post("/neighbors")
def neighbors_for_visitor(
    graph: Graph, visit: b.NeighborsVisit, query: Annotated[p.Neighbors, Query()]
) -> Results[Neighbor]:
    """The users whose ratings are most like these, or least."""
    return graph.neighbors(**visit.keywords_with(query))


@routes.post("/explanations/{item}")
def explain_for_visitor(
    graph: Graph, item: ItemId, visit: b.ExplainVisit, query: Annotated[p.Explain, Query()]
) -> Explanation:
    """An item's score, with reasons that add up to it."""
    return graph.explain(item=item, **visit.keywords_with(query))


@routes.post("/comparisons/{other}")
def compare_with_visitor(graph: Graph, other: UserId, visit: b.Visit) -> Results[SharedRating]:
    """The items that both the visitor and a user rated."""
    return graph.compare(other=other, **visit.keywords_with(p.Parameters()))
