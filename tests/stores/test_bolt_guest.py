"""Writes to a graph that someone else owns: its types, its other data and its schema stay."""

import pytest

import reelgraph
from reelgraph import InputError, Scale, UnknownItemError, UnknownUserError
from reelgraph.domain.changes import Forget, PutItem, Rate
from reelgraph.domain.records import latest_time
from tests.support import dataset, graph_of, items, live_graph

NOON = 1_700_049_600  # 2023-11-15T12:00:00Z
RATED = """CREATE (:User {id: 'ann'})-[:RATED {rating: %s, timestamp: %s}]->(:Movie {id: '1'}),
    (:Movie {id: '2'}), (:Movie {id: '3'})"""
SHOP = "CREATE (:User {id: '1'})-[:PLACED]->(:Order)"
RECOMMENDATIONS = """CREATE (m:Movie {movieId: '1', title: 'Up'}),
    (m)-[:IN_GENRE]->(:Genre {name: 'Fun'}),
    (:User {userId: '7'})-[:RATED {rating: 4.0, timestamp: 5}]->(m),
    (:Person:Actor {tmdbId: '8', name: 'Ed'})-[:ACTED_IN {role: 'Carl'}]->(m),
    (:Person:Director {tmdbId: '9', name: 'Pete'})-[:DIRECTED]->(m)"""


def column(server, query):
    return [value for row in server.run(query) for value in row.values()]


def typed(values):
    """Python takes 4 and 4.0 for equal."""
    return [(type(value), value) for value in values]


def schema(server):
    indexes = server.run("SHOW INDEXES WHERE type <> 'LOOKUP'")
    return {(*index["labelsOrTypes"], *index["properties"]) for index in indexes}


@pytest.fixture
def graph(bolt_server):
    with reelgraph.connect(bolt_server.url, mapping="reelgraph") as opened:
        yield opened


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("1600000000", f"{NOON}"),
        ("1600000000.5", f"{NOON}.0"),
        ("1600000000123", f"{NOON}000"),
        ("1600000000123456", f"{NOON}000000"),
        ("'1600000000123'", f"'{NOON}000'"),
        ("datetime('2020-01-02T03:04:05+02:00')", "datetime('2023-11-15T12:00:00+00:00')"),
        ("localdatetime('2020-01-02T03:04:05')", "localdatetime('2023-11-15T12:00:00')"),
        ("date('2020-01-02')", "date('2023-11-15')"),
        ("'2020-01-02'", "'2023-11-15'"),
        ("'2020-01-02 03:04:05'", "'2023-11-15 12:00:00'"),
        ("'2020-01-02T03:04:05.678Z'", "'2023-11-15T12:00:00.000Z'"),
    ],
)
def test_times_are_written_in_the_graphs_type(graph, bolt_server, theirs, ours):
    bolt_server.run(RATED % (4.0, theirs))
    graph.rate("ann", "1", 3, timestamp=NOON)
    graph.rate("ann", "2", 3, timestamp=NOON)
    graph.rate("new", "2", 3, timestamp=NOON)
    live_graph(graph).store.add(
        dataset(ratings=[("ann", "3", 3.0, NOON)], tags=[("x", "3", "t", NOON)])
    )
    written = column(bolt_server, "MATCH ()-[r]->() RETURN r.timestamp")
    assert typed(written) == typed(column(bolt_server, f"RETURN {ours}")) * 5


def test_a_stray_type_does_not_decide(graph, bolt_server):
    bolt_server.run(RATED % (4.0, 1_600_000_000))
    bolt_server.run(
        "MATCH (m:Movie) CREATE (:User {id: m.id})-[:RATED {rating: 1.0, timestamp: date()}]->(m)"
    )
    graph.rate("ann", "2", 3, timestamp=NOON)
    years = "MATCH (:User {id: 'ann'})-[r]->({id: '2'}) RETURN r.timestamp.year"
    assert column(bolt_server, years) == [2023]


@pytest.mark.parametrize(
    ("theirs", "ours"), [("4", [3, 3.5]), ("4.0", [3.0, 3.5]), ("'4'", ["3", "3.5"])]
)
def test_ratings_are_written_in_the_graphs_type_and_never_rounded(graph, bolt_server, theirs, ours):
    bolt_server.run(RATED % (theirs, 1))
    graph.rate("ann", "1", 3)
    graph.rate("ann", "2", 3.5)
    written = column(bolt_server, "MATCH ()-[r]->(m) RETURN r.rating ORDER BY m.id")
    assert typed(written) == typed(ours)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("{id: 1, year: date('1995-12-15'), imdbId: 1}", "[2, date('2009-01-01'), 49413]"),
        ("{id: '1', year: '1995-12-15', imdbId: 'tt01'}", "['2', '2009-01-01', 'tt0049413']"),
        ("{id: '1', year: '1995', imdbId: '01'}", "['2', '2009', '0049413']"),
    ],
)
def test_items_are_written_in_the_graphs_types(graph, bolt_server, theirs, ours):
    bolt_server.run(f"CREATE (:Movie {theirs})")
    graph.add_item(1, year=1995, replace=True)
    live_graph(graph).store.apply(
        [PutItem("2", {"title": "Up", "year": 2009, "imdb_id": "0049413"})]
    )
    old = column(bolt_server, "MATCH (m:Movie) WHERE m.title IS NULL RETURN properties(m)")
    assert old == column(bolt_server, f"RETURN {theirs}")
    new = column(bolt_server, "MATCH (m {title: 'Up'}) RETURN [m.id, m.year, m.imdbId]")
    assert new == column(bolt_server, f"RETURN {ours}")
    assert (graph.item(1).year, graph.item(2).year) == (1995, 2009)


def test_describing_an_item_anew_keeps_what_is_not_ours(graph, bolt_server):
    bolt_server.run(
        """CREATE (m:Movie:Classic {id: '1', plot: 'A heist'})-[:SHOT_IN]->(:City {name: 'LA'}),
        (m)-[:IS_GENRE {weight: 2}]->(:Genre {name: 'Crime'}),
        (m)-[:IS_GENRE]->(:Genre {name: 'Drama'}),
        (:Person {id: 'al', name: 'Al'})-[:ACTED_IN {role: 'Vincent', fee: 9}]->(m),
        (:Person {id: 'val', name: 'Val'})-[:ACTED_IN]->(m),
        (:Person {name: 'Extra'})-[:ACTED_IN {fee: 1}]->(m)"""
    )
    graph.add_item("1", "Heat", genres="Crime", actors="al", replace=True)
    edges = bolt_server.run("MATCH (:Movie)-[r]-(x) RETURN x.name AS name, properties(r) AS has")
    assert {edge["name"]: edge["has"] for edge in edges} == {
        "LA": {},
        "Crime": {"weight": 2},
        "Al": {"role": "Vincent", "fee": 9, "billing": 0},
        "Extra": {"fee": 1},
    }
    assert column(bolt_server, "MATCH (m:Movie:Classic) RETURN m.title, m.plot") == [
        "Heat",
        "A heist",
    ]


@pytest.mark.parametrize(
    ("theirs", "left"),
    [
        ("SET n.note = 'x'", []),
        ("SET n:Other", [[["Other"], 0]]),
        ("CREATE (n)-[:PLACED]->(:Order)", [[[], 1]]),
        ("SET n:Other CREATE (n)<-[:RATED]-(:Critic)", [[["Other"], 1]]),
    ],
)
@pytest.mark.parametrize("node", ["ann", "1"])
def test_a_deletion_removes_only_what_is_ours(graph, bolt_server, node, theirs, left):
    live_graph(graph).store.add(
        dataset(
            ratings=[("ann", "1", 4.0), ("bob", "2", 4.0)],
            tags=[("ann", "1", "long")],
            genres=[("1", "Crime")],
            credits=[("1", "p", "actor"), ("1", "p", "director")],
        )
    )
    bolt_server.run(f"MATCH (n {{id: $id}}) {theirs}", id=node)
    (graph.delete_user if node == "ann" else graph.delete_item)(node)
    found = f"MATCH (n {{id: '{node}'}}) OPTIONAL MATCH (n)-[e]-() WITH n, count(e) AS edges"
    assert column(bolt_server, f"{found} RETURN [labels(n), edges]") == left
    with reelgraph.connect(bolt_server.url) as fresh:
        for each in (graph, fresh):
            with pytest.raises(UnknownUserError if node == "ann" else UnknownItemError):
                (each.user if node == "ann" else each.item)(node)
            assert each.stats().ratings == 1


@pytest.mark.parametrize("written_to", [False, True])
def test_an_import_merges_into_other_nodes_only_when_told(bolt_server, tmp_path, written_to):
    bolt_server.run(SHOP)
    (file := tmp_path / "ratings.csv").write_text("userId,movieId,rating\n1,1,4.0\n")
    with reelgraph.connect(bolt_server.url) as graph:
        if written_to:
            graph.add_item("9")
        before = bolt_server.run("MATCH (n) RETURN properties(n)")
        with pytest.raises(InputError, match=r"has :User.* nodes .* --mapping reelgraph"):
            graph.import_data(file)
        assert bolt_server.run("MATCH (n) RETURN properties(n)") == before
    edges = "MATCH (:User)-[r]->() RETURN type(r) AS type ORDER BY type"
    for mapping, types in (
        (["user_label=Viewer", "rating_type=SAW"], ["PLACED"]),
        (["item_label=Film"], ["PLACED", "RATED"]),
    ):
        with reelgraph.connect(bolt_server.url, mapping=mapping) as graph:
            live_graph(graph).store.add(dataset(ratings=[("1", "1", 4.0)]))
        assert column(bolt_server, edges) == types


def test_the_only_schema_change_is_on_our_own_label(neo4j):
    neo4j.drop_constraints()
    neo4j.run(RATED % (4.0, 1))
    with reelgraph.connect(neo4j.url, mapping="reelgraph") as graph:
        graph.rate("ann", "2", 3)
        graph.rate("ann", "1", 3, timestamp=NOON)
        graph.unrate("ann", "2")
        assert (schema(neo4j), neo4j.run("MATCH (n:Reelgraph) RETURN n")) == (set(), [])
        live_graph(graph).store.add(dataset(ratings=[("bob", "4", 4.0)], genres=[("4", "Noir")]))
        assert items(graph.ratings("bob")) == ["4"]
    assert schema(neo4j) == {("Reelgraph", "id")}


def test_the_recommendations_example_is_read_whole_or_refused(bolt_server):
    bolt_server.run(RECOMMENDATIONS)
    ids = ["user_id=userId", "item_id=movieId"]
    for mapping, said in (
        ("reelgraph", "users have: userId.* `reelgraph mapping`"),
        (ids, "none of the graph's genre nodes.* IN_GENRE.* `reelgraph mapping`"),
        ([*ids, "genre_type=IN_GENRE"], "none of the graph's person nodes.* name, tmdbId"),
    ):
        with (
            reelgraph.connect(bolt_server.url, mapping=mapping) as graph,
            pytest.raises(InputError, match=said),
        ):
            graph.item(1)
    for mapping in ("neo4j-recommendations", None):
        with reelgraph.connect(bolt_server.url, mapping=mapping) as graph:
            assert graph.item(1).genres == ("Fun",)
            assert [credit.name for credit in graph.item(1).credits] == ["Pete", "Ed"]
    without = [*ids, "genre_label=none", "person_label=none"]
    with reelgraph.connect(bolt_server.url, mapping=without) as graph:
        assert items(graph.ratings(7)) == ["1"]


@pytest.mark.parametrize("stored", [f"{NOON}000", "datetime('2023-11-15T12:00:00Z')"])
def test_an_older_rating_loses_whatever_the_type_of_the_stored_time(graph, bolt_server, stored):
    bolt_server.run(RATED % (4.0, stored))
    graph.stats()
    assert live_graph(graph).write([Rate("ann", "1", 1.0, NOON - 1, True)]) == []
    assert graph.item("1").mean_rating == 4
    live_graph(graph).store.add(dataset(ratings=[("ann", "1", 1.0, NOON - 1)]))
    live_graph(graph).store.add(dataset(ratings=[("ann", "1", None, NOON + 1)]))
    assert graph.ratings("ann")[0].rating == 4


def test_the_rows_of_one_call_overrule_each_other(graph, bolt_server):
    bolt_server.run(RATED % (4.0, latest_time() + 10**6))
    changes = [
        Rate("ann", "1", 1.0, 20, True),
        Rate("ann", "1", 2.0, 10, True),
        Rate("ann", "2", 3.0, 20, True),
        Forget("ann", "2", "rating"),
        Rate("ann", "2", 2.0, 10, True),
    ]
    assert live_graph(graph).store.apply(changes) == [changes[0], *changes[2:]]
    stored = live_graph(graph).store.read().ratings.rows()
    assert stored == [("ann", "1", 1.0, 20), ("ann", "2", 2.0, 10)]


def test_a_graph_of_the_first_release_opens_and_takes_an_import(bolt_server):
    bolt_server.run(RATED % (4.0, 1))
    bolt_server.run(
        """CREATE (:Reelgraph {id: '(:User {id})-[:RATED {rating}]->(:Movie {id})', token: 'a',
        imported: 'a', version: 1, log: ['2'], settings: '{"scale": [0, 7]}'})"""
    )
    with graph_of(bolt_server.url, scale=None, ratings=[("bob", "2", 6.0)]) as graph:
        assert (graph.stats()[:3], graph.stats().scale) == ((2, 3, 2), Scale(0, 7))
    assert column(bolt_server, "MATCH (n:Reelgraph) RETURN count(n)") == [1]
