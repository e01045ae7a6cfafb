"""Attaching to a graph that someone else made."""

import csv

import pytest

import reelgraph
from reelgraph import InputError, Scale, UnknownUserError
from tests.support import dataset, items, live_graph

PRESET = "memgraph-movies"
SMALL = """CREATE (ann:User {id: 1, name: 'Ann'}), (bob:User {id: 2}),
    (heat:Movie {id: 10, title: 'Heat'}), (up:Movie {id: 20, title: 'Up'}),
    (heat)-[:ofGenre]->(:Genre {name: 'Crime'}), (ann)-[:Rating {score: 8, note: 'x'}]->(heat),
    (bob)-[:Rating {score: 9}]->(heat), (bob)-[:Rating {score: 7}]->(up)"""


def read_csv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def attached(bolt_server):
    bolt_server.run(SMALL)
    with reelgraph.connect(bolt_server.url, mapping=PRESET) as graph:
        yield graph


def rated(graph, user):
    return {each.item: (each.rating, each.timestamp) for each in graph.ratings(user)}


def test_alice_added_by_cypher_gets_her_published_table(bolt_server, real_data, published):
    for name, load in {
        "users": "CREATE (:User {id: toInteger(row.userId), name: row.name})",
        "movies": """CREATE (m:Movie {id: toInteger(row.movieId), title: row.title})
            WITH m, row UNWIND split(row.genres, '|') AS genre WITH m, genre WHERE genre <> ''
            MERGE (g:Genre {name: genre}) CREATE (m)-[:ofGenre]->(g)""",
        "ratings": """WITH toInteger(row.userId) AS user, toInteger(row.movieId) AS movie, row
            MATCH (u:User {id: user}) MATCH (m:Movie {id: movie})
            CREATE (u)-[:Rating {score: toFloat(row.rating)}]->(m)""",
    }.items():
        rows = read_csv(real_data / "memgraph-movies" / f"{name}.csv")
        bolt_server.run(f"UNWIND $rows AS row {load}", rows=rows)
    with reelgraph.connect(bolt_server.url, mapping=PRESET) as graph:
        assert graph.stats()[:4] == (671, 955, 3595, 20)
        with pytest.raises(UnknownUserError):
            graph.recommend(1000)
        bolt_server.run(
            """CREATE (alice:User {id: 1000, name: 'Alice'}) WITH alice UNWIND $rows AS row
            MATCH (m:Movie {title: row.title})
            CREATE (alice)-[:Rating {score: toFloat(row.rating)}]->(m)""",
            rows=read_csv(real_data / "alice.csv"),
        )
        found = graph.recommend(1000, 30, method="closest", include_rated=True)
    scores = [score for _, score in published["closest"]]
    assert [each.score for each in found[: len(scores)]] == pytest.approx(scores, abs=1e-5)
    assert {(each.title, round(each.score, 5)) for each in found} >= {
        (title, score) for title, score in published["closest"]
    }


def test_reading_commits_nothing_not_even_an_index(neo4j, cli):
    def last_commit():
        with neo4j.driver() as driver, driver.session() as session:
            session.run("MATCH (n) RETURN count(n)").consume()
            return session.last_bookmarks().raw_values

    neo4j.run("CREATE (:Reader {id: 1})-[:LIKES {rating: 4}]->(:Book {id: 2, title: 'Emma'})")
    before = last_commit(), neo4j.run("SHOW INDEXES YIELD name")
    names = ["user_label=Reader", "item_label=Book", "rating_type=LIKES"]
    flags = [part for name in names for part in ("--mapping", name)]
    for command in ("recommend 1", "stats", "refresh", "item show 2", "search Emma"):
        assert cli(*command.split(), "--db", neo4j.url, *flags).code == 0
    assert (last_commit(), neo4j.run("SHOW INDEXES YIELD name")) == before


def test_integer_ids_and_ratings_and_an_inferred_scale(attached):
    assert attached.stats().scale == Scale(0, 10)
    assert rated(attached, 1) == {"10": (8.0, None)}
    assert attached.item("10").genres == ("Crime",)
    assert items(attached.recommend("1", method="paths")) == ["20"]
    with pytest.raises(UnknownUserError):
        attached.ratings("01")


def test_writes_follow_the_graphs_own_names_and_id_type(attached, bolt_server):
    attached.rate(1, 10, 3, timestamp=5)
    attached.add_item(30, "Jaws", genres="Crime")
    attached.rate(3, 30, 9, timestamp=6)
    live_graph(attached).store.add(
        dataset(scale=None, ratings=[("x", "20", 1.0), ("2", "20", 2.0)])
    )
    attached.unrate(2, 10)
    edges = (
        "MATCH (u:User)-[r:Rating]->(m) RETURN [u.id, m.id, properties(r)] AS e ORDER BY r.score"
    )
    assert [row["e"] for row in bolt_server.run(edges)] == [
        ["x", 20, {"score": 1}],
        [2, 20, {"score": 2}],
        [1, 10, {"score": 3, "timestamp": 5, "note": "x"}],
        [3, 30, {"score": 9, "timestamp": 6}],
    ]
    assert (
        bolt_server.run("MATCH (:Movie)-[:ofGenre]->(g) RETURN DISTINCT count(g) AS n")[0]["n"] == 2
    )


@pytest.mark.parametrize(
    ("edges", "counted"),
    [
        (["{score: 9, timestamp: 1}", "{score: 2, timestamp: 3}", "{score: 10}"], (2, 3)),
        (["{score: 2}", "{score: 6}", "{}", "{score: 4}"], (6, None)),
        (["{score: 2, timestamp: 1}", "{timestamp: 2}"], (2, 1)),
        (["{score: 2, timestamp: 1}", "{score: 9, timestamp: 18000000000}"], (2, 1)),
        (["{}"], (None, None)),
        (["{score: 'good', timestamp: 'lately'}"], (None, None)),
        (["{score: [1], timestamp: true}"], (None, None)),
        (["{score: '4.5', timestamp: '1700000000'}"], (4.5, 1_700_000_000)),
        (["{score: 1, timestamp: 1700000000123}"], (1, 1_700_000_000)),
        (["{score: 1, timestamp: datetime('1970-01-01T01:01:00+01:00')}"], (1, 60)),
        (["{score: 1, timestamp: date('1970-01-02')}"], (1, 86_400)),
    ],
)
def test_parallel_unrated_and_odd_edges(attached, bolt_server, edges, counted):
    attached.stats()
    made = ", ".join(f"(u)-[:Rating {edge}]->(m)" for edge in edges)
    bolt_server.run(f"MATCH (u:User {{id: 1}}), (m:Movie {{id: 20}}) CREATE {made}")
    assert rated(attached, 1)["20"] == counted
    assert live_graph(attached).has_parallel_ratings() == (made.count("score") > 1)
    read = live_graph(attached).store.read()
    if counted[0] is None:
        assert read.events.rows() == [("1", "20", "interaction", *[None] * 4)]
    else:
        assert read.ratings.row(1) == ("1", "20", *counted)
    assert "20" not in items(attached.recommend(1))
    attached.rate(1, 20, 5, timestamp=1_700_006_400)
    assert rated(attached, 1)["20"] == (5, 1_700_006_400)
    attached.unrate(1, 20)
    assert "20" not in rated(attached, 1)


def test_nodes_without_an_id_are_left_out(attached, bolt_server):
    bolt_server.run(
        """MATCH (ann:User {id: 1}), (up:Movie {id: 20})
        CREATE (ann)-[:Rating {score: 1}]->(:Movie), (:User)-[:Rating {score: 1}]->(up)"""
    )
    assert attached.stats()[:3] == (2, 2, 3)
    assert list(rated(attached, 1)) == ["10"]


def test_odd_names_are_escaped_and_a_title_can_be_the_id(bolt_server):
    mapping = {
        "user_label": "Our `User`) DETACH DELETE (n",
        "user_id": "full name",
        "user_name": "full name",
        "item_label": "Match",
        "item_id": "title",
        "rating_type": "gave <item_id> ★",
        "rating_property": "$stars",
    }
    with reelgraph.connect(bolt_server.url, mapping=mapping) as graph:
        graph.add_item("Heat")
        graph.add_user("Ann")
        graph.rate("Ann", "Heat", 4, timestamp=1)
        assert rated(graph, "Ann") == {"Heat": (4, 1)}
    edge = "MATCH (u)-[r]->(m) RETURN labels(u) AS labels, type(r) AS type, m.title AS title"
    assert bolt_server.run(edge) == [
        {"labels": [mapping["user_label"]], "type": mapping["rating_type"], "title": "Heat"}
    ]


@pytest.mark.parametrize(
    ("mapping", "said"),
    [
        ("reelgraph", "labels: Genre, Movie, User. Its relationship types: Rating, ofGenre"),
        ([PRESET, "item_label=Film"], "labels: Genre, Movie, User"),
        ([PRESET, "user_label=Person"], "labels: Genre, Movie, User"),
        ([PRESET, "user_id=userId"], "users have: id, name"),
        ([PRESET, "rating_property=stars"], "edges have: note, score"),
    ],
)
def test_a_mapping_that_matches_nothing_says_what_is_there(bolt_server, mapping, said):
    bolt_server.run(SMALL)
    with reelgraph.connect(bolt_server.url, mapping=mapping) as graph:
        with pytest.raises(InputError, match=said):
            graph.recommend(1)
        with pytest.raises(InputError, match=said):
            graph.stats()


def test_edges_can_be_read_as_plain_interactions(bolt_server):
    bolt_server.run(SMALL)
    with reelgraph.connect(bolt_server.url, mapping=[PRESET, "rating_property=none"]) as graph:
        assert graph.stats().scale is None
        assert items(graph.recommend(1)) == ["20"]


def test_a_catalogue_that_nobody_has_rated_is_no_mistake(bolt_server):
    bolt_server.run("CREATE (:Movie {id: 1})-[:IS_GENRE]->(:Genre {name: 'Crime'})")
    with reelgraph.connect(bolt_server.url, create=False) as graph:
        graph.rate("ann", 1, 5)
        assert items(graph.ratings("ann")) == ["1"]


def test_an_import_can_go_beside_unrelated_data(bolt_server, tmp_path):
    bolt_server.run("CREATE (:Invoice)-[:FOR]->(:Customer)")
    (tmp_path / "ratings.csv").write_text("userId,movieId,rating,timestamp\n1,1,4.0,5\n")
    with reelgraph.connect(bolt_server.url) as graph:
        graph.import_data(tmp_path / "ratings.csv")
        assert items(graph.ratings(1)) == ["1"]
    assert len(bolt_server.run("MATCH (:Invoice)-[r:FOR]->() RETURN r")) == 1
