import pytest

from reelgraph.methods.registry import METHODS
from tests.support import graph_of

VISITOR = dict(zip(range(1, 21), [5, 4, 2, 1] * 5, strict=True))


def values(subgraph, **ends):
    """The edges' values by the id at their other end: `values(subgraph, source=0)`."""
    [(end, place)] = ends.items()
    other = "target" if end == "source" else "source"
    return {
        subgraph.nodes[getattr(edge, other)].id: edge.value
        for edge in subgraph.edges
        if getattr(edge, end) == place
    }


@pytest.mark.parametrize("asker", [{"user": "220"}, {"ratings": VISITOR}])
@pytest.mark.parametrize("method", [None, *METHODS])
def test_every_method_draws_its_leading_reasons(movielens, method, asker):
    [best] = movielens.recommend(n=1, method=method, why=True, **asker)
    _, nodes, edges = movielens.draw_explanation(item=best.item, method=method, **asker).subgraph

    assert (nodes[1].kind, nodes[1].id) == ("item", best.item)
    assert {reason.source for reason in best.reasons[:5]} <= {node.id for node in nodes}
    assert {end for edge in edges for end in edge[:2]} == set(range(len(nodes)))
    assert all(nodes[edge.target].column == nodes[edge.source].column + 1 for edge in edges)


@pytest.mark.parametrize("method", ["pearson", "opposite"])
def test_neighbours_come_with_their_correlations_and_ratings(movielens, method):
    [best] = movielens.recommend("220", 1, method=method)
    subgraph = movielens.draw_explanation("220", best.item, method=method).subgraph
    neighbors = movielens.neighbors("220", opposite=method == "opposite")

    assert values(subgraph, source=0) == {
        each.user: each.score for each in neighbors if each.user in best.neighbors
    }
    assert values(subgraph, target=1) == {
        user: next(each.rating for each in movielens.ratings(user) if each.item == best.item)
        for user in best.neighbors
    }
    assert all((edge.strength < 0) == (method == "opposite") for edge in subgraph.edges)


def test_what_the_edges_add_is_the_score(movielens):
    [best] = movielens.recommend("220", 1)
    subgraph = movielens.draw_explanation("220", best.item).subgraph
    added = sum(edge.value for edge in subgraph.edges if edge.target == 1)
    assert added == pytest.approx(best.score)


def test_each_drawn_path_is_made_of_stored_ratings_above_the_threshold(movielens):
    _, nodes, edges = movielens.draw_explanation("220", "593", method="paths", threshold=4).subgraph
    rated = [edge for edge in edges if edge.value is not None]
    assert {nodes[edge.source].column for edge in rated} == {0, 1, 2}
    for edge in rated:
        ends = {nodes[end].kind: nodes[end].id for end in edge[:2]}
        stored = {each.item: each.rating for each in movielens.ratings(ends["user"])}
        assert edge.value == stored[ends["item"]] > 4


def test_a_comparison_has_both_ratings_and_counts_the_rest(movielens):
    shared = movielens.compare("220", "1")
    subgraph = movielens.draw_comparison("220", "1", limit=4).subgraph
    assert values(subgraph, source=0) == {None: None} | {s.item: s.rating for s in shared[:4]}
    assert values(subgraph, target=1) == {None: None} | {s.item: s.other_rating for s in shared[:4]}
    assert subgraph.nodes[-1].name == f"{len(shared) - 4} more"


def test_plain_interactions_and_lone_nodes_are_drawn(tmp_path):
    ratings = [("a", "x"), ("b", "x"), ("b", "y"), ("c", "z")]
    with graph_of(tmp_path / "plain.db", scale=None, ratings=ratings) as graph:
        assert values(graph.draw_comparison("a", "b").subgraph, source=0) == {"x": None}
        assert "nan" not in graph.draw_explanation("a", "y").to_svg()
        assert "User c" in graph.draw_comparison("a", "c").to_svg()
        assert "Nothing" in graph.draw_explanation("a", "z", method="paths").to_svg()
        assert "Around x" in graph.draw_item("x", 2).to_svg()


def test_someone_who_directs_and_acts_is_one_node(tmp_path):
    credits = [("x", "p", "director"), ("x", "p", "actor", "Hero")]
    with graph_of(tmp_path / "one.db", credits=credits) as graph:
        nodes = graph.draw_item("x", 2).subgraph.nodes
    assert [(node.id, node.note) for node in nodes] == [("x", None), ("p", "director, as Hero")]
