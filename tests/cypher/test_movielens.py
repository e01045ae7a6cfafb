"""Kernels, Cypher and the published tables on ml-latest-small with its credits."""

import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import reelgraph
from tests.cypher.agreement import (
    ENGINES,
    METHODS,
    NEIGHBORS,
    assert_agree,
    assert_same_rows,
    empty_graph,
    label,
    near,
)

USERS = random.Random(2027).sample(range(1, 611), 50)
BOTH_WAYS = pytest.mark.parametrize("in_database", [False, True], ids=["kernels", "cypher"])


def for_each_user(ask):
    """Neo4j runs a query on one core."""
    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(ask, USERS))


@pytest.fixture(scope="module", params=ENGINES)
def graph(request, real_data, tmp_path_factory):
    with empty_graph(request, tmp_path_factory.mktemp("movielens")) as graph:
        yield with_films(graph, real_data)


def with_films(graph, real_data):
    credits = real_data / "tmdb-5000" / "tmdb_5000_credits.csv.gz"
    graph.import_data(real_data / "ml-latest-small", credits)
    return graph


@pytest.fixture(scope="module")
def local(real_data, tmp_path_factory):
    with reelgraph.connect(tmp_path_factory.mktemp("tutorial") / "graph.db") as graph:
        yield with_films(graph, real_data)


@pytest.fixture(scope="module")
def tutorial(real_data):
    return json.loads((real_data / "tutorial-queries.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["paths", "paths_mean", "pearson_neighbors", "pearson", "avoid"])
def test_the_tutorials_queries_give_the_published_tables(local, tutorial, published, name):
    def ids(value):
        if isinstance(value, list):
            return list(map(ids, value))
        return value["properties"]["id"] if isinstance(value, dict) else value

    rows = [ids(list(row.values())) for row in local.cypher(tutorial[name])]
    columns = {"pearson_neighbors": [1, 2], "pearson": [0, 2, 1], "avoid": [0, 2, 1]}
    assert [[row[at] for at in columns.get(name, [0, 1])] for row in rows] == near(published[name])


def test_the_tutorials_largest_query_is_refused(local, tutorial):
    with pytest.raises(reelgraph.StoreError, match=r"out of memory.*fewer columns"):
        local.cypher(tutorial["paths_drawn"])
    assert local.cypher("MATCH (u:User) RETURN count(u) AS n") == [{"n": 610}]


@pytest.mark.parametrize("graph", ENGINES[1:], indirect=True)
def test_the_tutorials_queries_give_neo4js_rows(graph, local, tutorial):
    def compare(name):
        query = tutorial[name]
        assert_same_rows(local.cypher(query), graph.cypher(query), "ORDER BY" in query)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(compare, sorted(tutorial.keys() - {"two_steps", "paths_drawn"})))


@pytest.mark.parametrize("graph", ENGINES[1:], indirect=True)
def test_the_tutorials_two_steps_are_among_neo4js(graph, local, tutorial):
    # Neo4j 5 no longer takes the second colon in this one. Its LIMIT may keep any of the paths.
    every_path = graph.cypher(tutorial["two_steps"].replace("|:", "|").partition("LIMIT")[0])
    found = local.cypher(tutorial["two_steps"])
    assert len(found) == len(set(map(repr, found))) == 50
    assert [row for row in found if row not in every_path] == []


@pytest.mark.parametrize("graph", ENGINES[1:], indirect=True)
@pytest.mark.parametrize("condition", ["r.billing < 3", "NOT (a)-[:ACTED_IN]->()<-[:ACTED_IN]-(c)"])
def test_conditions_hold_in_the_middle_of_a_long_pattern(graph, local, condition):
    query = f"""MATCH (a:Person {{name: 'Meg Ryan'}})-[:ACTED_IN]->()<-[r:ACTED_IN]-()
        -[:ACTED_IN]->()<-[:ACTED_IN]-(c) WHERE {condition} RETURN count(*)"""
    assert local.cypher(query) == graph.cypher(query)


@BOTH_WAYS
@pytest.mark.parametrize(("table", "threshold"), [("paths", None), ("paths_mean", "mean")])
def test_published_paths(graph, published, table, threshold, in_database):
    found = graph.recommend(220, 9, method="paths", threshold=threshold, in_database=in_database)
    assert [[record.item, record.score] for record in found] == published[table]


@BOTH_WAYS
def test_published_neighbors(graph, published, in_database):
    found = graph.neighbors(220, in_database=in_database)
    assert [[record.user, record.score] for record in found] == near(published["pearson_neighbors"])


@BOTH_WAYS
@pytest.mark.parametrize(("method", "table"), [("pearson", "pearson"), ("opposite", "avoid")])
def test_published_lists_with_their_neighbors(graph, published, method, table, in_database):
    call = graph.avoid if table == "avoid" else graph.recommend
    found = call(220, method=method, in_database=in_database)
    rows = [[record.item, record.score, list(record.neighbors)] for record in found]
    assert rows == near(published[table])


@pytest.mark.parametrize("method", METHODS, ids=label)
def test_lists_agree_for_fifty_users(graph, method):
    lists = for_each_user(lambda user: assert_agree(graph.recommend, user, 30, **method))
    assert sum(map(bool, lists)) > 40


@pytest.mark.parametrize("method", NEIGHBORS, ids=label)
def test_neighbors_agree_for_fifty_users(graph, method):
    lists = for_each_user(lambda user: assert_agree(graph.neighbors, user, **method))
    assert sum(map(bool, lists)) > 40


@pytest.mark.parametrize("method", METHODS, ids=label)
def test_filters_and_reasons_agree(graph, method):
    filters = {"genre": "Comedy", "min_year": 1990, "offset": 2, "hide_avoided": True}
    found = assert_agree(graph.recommend, 220, **method, **filters, why=True)
    assert found or method["method"] == "opposite"


@pytest.mark.parametrize("film", ["4896", "296"], ids=["Harry Potter", "a director who acts"])
def test_two_steps_of_explore_are_the_paths_that_cypher_finds(graph, film):
    rows = graph.cypher(
        "MATCH p = (:Movie {id: $film})-[:ACTED_IN|DIRECTED*1..2]-() RETURN p", {"film": film}
    )
    paths = Counter(
        tuple(
            (edge["type"].lower(), node["properties"]["id"])
            for edge, node in zip(row["p"]["relationships"], row["p"]["nodes"][1:], strict=True)
        )
        for row in rows
    )
    walks = Counter(
        ((walk.relation, walk.via), (walk.onward, walk.item))[: 2 if walk.onward else 1]
        for walk in graph.explore(film, 2, "acted_in,directed", limit=10_000)
    )
    assert len(walks) > 100
    assert walks == paths
