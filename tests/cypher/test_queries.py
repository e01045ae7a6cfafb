"""Users' own queries: the same answers on both engines, and what only the embedded copy needs."""

import datetime

import pytest

import reelgraph
from reelgraph import InputError
from tests.cypher.agreement import ENGINES, empty_graph
from tests.support import dataset, put

FILMS = dataset(
    users=[("ann", "Ann")],
    items=[("1", "Up", 2009, "1049413", "14160"), ("007", "Dr. No", None, None, None, True)],
    genres=[("1", "Comedy")],
    people=[("p", "Pete Docter")],
    credits=[("1", "p", "director"), ("1", "p", "actor", "Kevin", 7)],
    tags=[("ann", "1", "balloons", 9)],
    ratings=[("ann", "1", 3.7, 8), ("ann", "007"), ("bob", "1", 0)],
)


@pytest.fixture(scope="module", params=ENGINES)
def graph(request, tmp_path_factory):
    with empty_graph(request, tmp_path_factory.mktemp("films")) as graph:
        put(graph, FILMS)
        yield graph


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with reelgraph.connect(tmp_path_factory.mktemp("local") / "films.db") as graph:
        put(graph, FILMS)
        yield graph


def value(graph, query, **parameters):
    ((only,),) = (row.values() for row in graph.cypher(query, parameters))
    return only


def test_the_whole_model_is_there(graph):
    rows = graph.cypher("MATCH (a)-[r]-(m:Movie {id: '1'}) RETURN a, r")
    ann = {"labels": ["User"], "properties": {"id": "ann", "name": "Ann"}}
    pete = {"labels": ["Person"], "properties": {"id": "p", "name": "Pete Docter"}}
    expected = [
        (ann, "RATED", {"rating": 3.7, "timestamp": 8}),
        (ann, "TAGGED", {"tag": "balloons", "timestamp": 9}),
        ({"labels": ["User"], "properties": {"id": "bob"}}, "RATED", {"rating": 0}),
        ({"labels": ["Genre"], "properties": {"name": "Comedy"}}, "IS_GENRE", {}),
        (pete, "ACTED_IN", {"role": "Kevin", "billing": 7}),
        (pete, "DIRECTED", {}),
    ]
    assert len(rows) == len(expected)
    for other, kind, properties in expected:
        assert {"a": other, "r": {"type": kind, "properties": properties}} in rows
    film = {"id": "1", "title": "Up", "year": 2009, "imdbId": "1049413", "tmdbId": "14160"}
    assert value(graph, "MATCH (m:Movie {id: $id}) RETURN m", id="1")["properties"] == film
    assert value(graph, "MATCH (m:Movie) WHERE m.hidden RETURN m.id") == "007"


def test_a_path_has_its_nodes_and_relationships(graph):
    found = value(graph, "MATCH p = (:Person)-[:DIRECTED]->()-[:IS_GENRE]->() RETURN p")
    assert [node["labels"] for node in found["nodes"]] == [["Person"], ["Movie"], ["Genre"]]
    assert [edge["type"] for edge in found["relationships"]] == ["DIRECTED", "IS_GENRE"]


def test_order_holds_before_an_aggregate(graph):
    query = "UNWIND [1, 2, 3, 4] AS x WITH x order  /* ! */ BY x DESC LIMIT 2 RETURN collect(x)"
    assert value(graph, query) == [4, 3]
    last = "MATCH (u:User) WITH u ORDER BY u.id DESC LIMIT 1"
    assert value(graph, f"{last} MATCH (u) RETURN collect(u.id)") == ["bob"]
    assert value(graph, f"{last} MATCH (u)-[r:RATED]->() RETURN collect(r.rating)") == [0]


@pytest.mark.parametrize("edges", ["[:RATED*2..2]", "[*2]", " [ `r` :RATED|DIRECTED * ..2 ] "])
def test_a_path_of_variable_length_uses_no_edge_twice(graph, edges):
    query = f"MATCH (:User {{id: 'bob'}})-{edges}-(u:User) RETURN collect(DISTINCT u.id)"
    assert value(graph, query) == ["ann"]


def test_rows_convert_to_frames_json_and_html(graph):
    rows = graph.cypher(
        "MATCH (u:User)-[r:RATED]->() RETURN u.id, sum(1) AS count, '<b>' AS x ORDER BY count"
    )
    assert rows == [
        {"u.id": "bob", "count": 1, "x": "<b>"},
        {"u.id": "ann", "count": 2, "x": "<b>"},
    ]
    assert type(rows[0]["count"]) is int
    assert rows.to_polars().to_dicts() == rows.to_pandas().to_dict("records") == rows
    assert "<td>&lt;b&gt;</td>" in rows._repr_html_()
    nothing = graph.cypher("MATCH (u:User {id: 'x'}) RETURN u.id AS id")
    assert nothing.to_polars().columns == list(nothing.to_pandas()) == ["id"]


def test_json_has_no_dates_or_nan(graph):
    rows = graph.cypher("RETURN date('2020-01-02') AS day, 0.0 / 0.0 AS nan")
    assert rows[0]["day"] == datetime.date(2020, 1, 2)
    assert rows.to_dict() == {
        "columns": ["day", "nan"],
        "rows": [{"day": "2020-01-02", "nan": None}],
    }


def test_quoted_text_is_not_syntax(graph):
    query = "// COPY; it's\nRETURN 'a; $b \\' CREATE' AS `x;` /* ; $c */; // the end"
    assert graph.cypher(query) == [{"x;": "a; $b ' CREATE"}]


@pytest.mark.parametrize(
    ("query", "parameters", "said"),
    [
        ("MATCH (n)\nRETRUN n", {}, "RETRUN"),
        ("MATCH (n", {}, "."),
        ("RETURN nobody", {}, "nobody"),
        ("RETURN 1 / 0", {}, "zero"),
        ("RETURN $missing", {}, "missing"),
        ("RETURN 1 AS a, 2 AS a", {}, "columns"),
        ("RETURN 1; RETURN 2", {}, "one statement"),
        ("// nothing", {}, "no statement"),
        (" ", {}, "blank"),
        (None, {}, "text"),
        ("RETURN $x", [1], "map names"),
        ("RETURN $x", {"x": object()}, "parameter"),
        ("RETURN $x", {"x": 2**70}, "parameter"),
    ],
)
def test_a_bad_query_gets_one_line(graph, query, parameters, said):
    with pytest.raises(InputError, match=said) as caught:
        graph.cypher(query, parameters)
    assert "\n" not in str(caught.value)
    assert value(graph, "RETURN 1") == 1


@pytest.mark.parametrize(
    "query",
    [
        "CREATE (:User {id: 'new'})",
        "MATCH (u:User) SET u.name = 'x'",
        "MATCH (u:User) DETACH DELETE u",
        "MERGE (:User {id: 'new'})",
        "MATCH (u:User), (m:Movie) CREATE (u)-[:Rating {score: 5}]->(m)",
        "MATCH (u:User) REMOVE u.name",
        "DROP TABLE RATED",
        "COPY (MATCH (u:User) RETURN u.id) TO 'out.csv'",
        "/* first */ profile copy (RETURN 1) to 'out.csv'",
        "EXPORT DATABASE 'out'",
        "CALL threads=1",
        "CHECKPOINT",
        "COMMIT",
        "LOAD FROM 'in.csv' RETURN *",
        "LOAD CSV FROM 'file:///in.csv' AS row RETURN row",
    ],
)
def test_a_local_file_refuses_all_but_reads(local, query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"can only read.*`rate`"):
        local.cypher(query)
    assert not list(tmp_path.iterdir())
    assert value(local, "MATCH (:User {name: 'Ann'})-[r]->() RETURN count(r)") == 3
