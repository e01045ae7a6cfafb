"""On a local file, a query gives Neo4j's rows or is refused with a rewrite."""

from pathlib import Path

import pytest

import reelgraph
from reelgraph import InputError, StoreError
from tests.cypher.agreement import assert_same_rows
from tests.support import dataset, put

LINES = Path(__file__).with_name("ordinary.cypher").read_text(encoding="utf-8").splitlines()
ORDINARY = [line for line in LINES if line and not line.startswith("//")]
FILMS = dataset(
    users=[("ann", "Ann"), ("bob", "Bob"), ("cy",), ("idle", "Pete"), ("220",)],
    items=[
        ("1", "Up", 2009),
        ("2", "Amélie", 2001),
        ("3", "Dr. No", 1962, None, None, True),
        ("4", "eXistenZ", None),
        ("5", None, 2009),
    ],
    genres=[("1", "Comedy"), ("2", "Comedy"), ("2", "Drama"), ("3", "Action")],
    people=[("p", "Pete"), ("q", "Audrey")],
    credits=[("1", "p", "director"), ("1", "p", "actor", "Kevin", 7), ("2", "q", "actor")],
    tags=[("ann", "1", "balloons", 9), ("ann", "1", "sad", 9), ("cy", "2", "paris")],
    ratings=[
        *[("ann", "1", 5, 10), ("ann", "2", 3.5, 21), ("ann", "3", 2, 30)],
        *[("bob", "1", 5, 40), ("bob", "2", 1), ("bob", "5", 4, 45)],
        *[("cy", "2", 4.5), ("cy", "3"), ("220", "4", 5, 50)],
    ],
)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with reelgraph.connect(tmp_path_factory.mktemp("translation") / "films.db") as graph:
        put(graph, FILMS)
        yield graph


@pytest.fixture(scope="module")
def server(neo4j_server):
    neo4j_server.clear()
    with reelgraph.connect(neo4j_server.url) as graph:
        put(graph, FILMS)
        yield graph


@pytest.mark.parametrize("query", ORDINARY)
def test_ordinary_queries_give_neo4js_rows(local, server, query):
    assert_same_rows(local.cypher(query), server.cypher(query), "ORDER BY" in query)


def test_parameters_keep_their_values_and_types(local, server):
    query = """UNWIND $rows AS row MATCH (m:Movie {id: row.id}) WHERE NOT m.id IN $none
        RETURN row.n * $n AS n, $texts AS texts, $text AS text, $null AS no ORDER BY n LIMIT $n"""
    values = {"rows": [{"id": "1", "n": 100}, {"n": None, "id": "2"}], "n": 100, "none": []}
    values |= {"texts": ["[1]", '{"a": 1}'], "text": "' RETURN 1 //\\", "null": None}
    assert_same_rows(local.cypher(query, values), server.cypher(query, values), True)


def test_one_match_uses_a_relationship_once(local):
    query = "MATCH (:User {id: 'bob'})-[:RATED]->()<-[:RATED]-(u) RETURN u.id ORDER BY u.id"
    assert [row["u.id"] for row in local.cypher(query)] == ["ann", "ann", "cy"]


@pytest.mark.parametrize(
    ("query", "rewrite"),
    [
        ("MATCH (u:User {id: 220}) RETURN u", "write '7' for 7"),
        ("MATCH (m:Movie) WHERE m.year = '2009' RETURN m", "toInteger()"),
        ("MATCH (m:Movie) RETURN [m.title, m.year]", "use a map"),
        ("MATCH (m:Movie) RETURN coalesce(m.year, 0.5) / 2", "toFloat()"),
        ("MATCH (m:movie) RETURN m", "one of User, Movie"),
        ("MATCH ()-[:rated]->() RETURN 1", "one of RATED"),
        ("MATCH (m:Movie) RETURN m.TITLE", "one of id, name, title"),
        ("MATCH (n:User:Movie) RETURN n", ":A|B"),
        ("MATCH (a)-[*]-(b) RETURN b", "[*..4]"),
        ("MATCH (a)-[*1..2 {rating: 5}]-(b) RETURN b", "each step"),
        ("MATCH p = shortestPath((a)-[*..5]-(b)) WHERE length(p) > 2 RETURN p", "of their own"),
        ("MATCH (u:User) OPTIONAL MATCH p = (u)-->() RETURN p", "Name its parts"),
        ("MATCH (u:User) OPTIONAL MATCH (u)-->(m) WHERE u.name IS NULL RETURN m", "coalesce("),
        ("MATCH (u:User) WHERE EXISTS { MATCH (u)-->(m) RETURN m } RETURN u", "without a RETURN"),
        ("MATCH (u:User) CALL { WITH u MATCH (u)-->(m) RETURN m } RETURN m", "OPTIONAL MATCH"),
        ("MATCH (u:User) RETURN [(u)-->(m) | m.id]", "collect()"),
        ("MATCH (u:User) RETURN size((u)-->())", "COUNT { pattern }"),
        ("MATCH (u:User) RETURN id(u)", "the property `id`"),
        ("MATCH (u:User) RETURN u {.name}", "{title: m.title}"),
        ("MATCH (u:User) RETURN u ORDER BY u", "one of its properties"),
        ("MATCH (m:Movie) WITH m ORDER BY m.id RETURN DISTINCT m.year", "after the DISTINCT"),
        ("RETURN 1 AS a, 2 AS b UNION RETURN 3 AS b, 4 AS a", "same order"),
        ("RETURN [x IN range(1, 3) WHERE x > 1]", "UNWIND"),
        ("RETURN any(x IN range(1, 3) WHERE x > 1)", "UNWIND"),
        ("RETURN [1, null] = [1, null]", "their parts"),
        ("RETURN toString(2.5)", "columns of their own"),
        ("RETURN {`a``: 1, ``b`: 2}", "letters, digits"),
        ("CALL read_csv_serial('ratings.csv') YIELD a RETURN a", "labels(n)"),
    ],
)
def test_a_refusal_gives_the_rewrite(local, query, rewrite):
    with pytest.raises(InputError, match="On a local file") as caught:
        local.cypher(query)
    assert rewrite in str(caught.value)


@pytest.mark.parametrize(
    "query",
    [
        "RETURN " + "(" * 5000 + "1" + ")" * 5000,
        "RETURN " + "NOT " * 5000 + "true",
        "RETURN " + "1 + " * 5000 + "1",
        "RETURN " + "tail(" * 25 + "[1]" + ")" * 25,
        "WITH 1 AS a " * 5000 + "RETURN a",
        "MATCH ()" + "--()" * 50 + " RETURN 1",
        "RETURN [" + "1, " * 1_000_000 + "1]",
    ],
    ids=lambda query: query[:12],
)
def test_a_huge_query_is_refused(local, query):
    with pytest.raises(InputError, match="too large or too deeply nested"):
        local.cypher(query)


def test_more_rows_than_memory_holds_are_refused(local):
    with pytest.raises(StoreError, match="out of memory"):
        local.cypher("MATCH (a), (b), (c), (d), (e), (f) RETURN a.id")
