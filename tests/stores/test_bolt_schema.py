"""Reelgraph's own graph on a server: events, attributes, and what the first release wrote."""

import json
from dataclasses import replace

import pytest

import reelgraph
from reelgraph import InputError
from reelgraph.domain.attributes import Link
from reelgraph.domain.changes import Configure, PutItem
from reelgraph.stores.bolt import store
from reelgraph.stores.bolt.metadata import UPGRADE_NOTICE
from tests.support import dataset, items, live_graph

# Every kind of node, edge and property that release 0.1.0 writes.
FIRST_RELEASE = """CREATE
    (:Reelgraph {id: '(:User {id})-[:RATED {rating}]->(:Movie {id})', token: 'a', imported: 'a',
        version: 1, log: ['2'], settings: '{"scale": [0.0, 5.0], "default_method": "paths"}'}),
    (ann:User {id: 'ann', name: 'Ann'}), (bob:User {id: 'bob'}),
    (heat:Movie {id: '1', title: 'Heat', year: 1995, imdbId: '0113277', tmdbId: '949'}),
    (up:Movie {id: '2', hidden: true}), (al:Person {id: 'al', name: 'Al'}),
    (:Person {id: 'idle', name: 'Ida'}), (heat)-[:IS_GENRE]->(:Genre {name: 'Crime'}),
    (al)-[:DIRECTED {billing: 0}]->(heat), (al)-[:ACTED_IN {role: 'Vincent', billing: 1}]->(heat),
    (ann)-[:TAGGED {tag: 'long', timestamp: 3}]->(heat),
    (ann)-[:RATED {rating: 4.5, timestamp: 1}]->(heat),
    (ann)-[:RATED {timestamp: 2}]->(up), (bob)-[:RATED]->(heat)"""


@pytest.fixture
def graph(bolt_server):
    with reelgraph.connect(bolt_server.url) as opened:
        yield opened


def edges(server):
    found = server.run("MATCH ()-[r]->() RETURN type(r) AS type, properties(r) AS has")
    return sorted(((row["type"], row["has"]) for row in found), key=lambda e: (e[0], len(e[1])))


def test_a_graph_of_the_first_release_opens_whole_and_is_not_changed(bolt_server, graph):
    bolt_server.run(FIRST_RELEASE)
    before = bolt_server.run("MATCH (n) RETURN properties(n)"), edges(bolt_server)
    read = live_graph(graph).store.read()
    expected = dataset(
        users=[("ann", "Ann")],
        items=[("1", "Heat", 1995, "0113277", "949"), ("2", None, None, None, None, True)],
        people=[("al", "Al"), ("idle", "Ida")],
        genres=[("1", "Crime")],
        credits=[("1", "al", "director", None, 0), ("1", "al", "actor", "Vincent", 1)],
        tags=[("ann", "1", "long", 3)],
        ratings=[("ann", "1", 4.5, 1)],
        events=[("ann", "2", "interaction", None, 2), ("bob", "1", "interaction")],
    )
    for name, table in expected.tables().items():
        assert read.rows(name).rows() == table.rows(), name
    assert read.settings == expected.settings._replace(default_method="paths")
    assert graph.stats()[:3] == (2, 2, 3)
    assert (bolt_server.run("MATCH (n) RETURN properties(n)"), edges(bolt_server)) == before


def test_the_first_release_is_stopped_only_once_it_could_do_harm(bolt_server, graph):
    def first_setting():
        (row,) = bolt_server.run("MATCH (n:Reelgraph) RETURN n.settings AS settings")
        return next(iter(json.loads(row["settings"])))

    bolt_server.run(FIRST_RELEASE)
    graph.rate("new", "1", 3)
    graph.add_item("3", "Jaws", genres="Horror", attributes={"price": 3})
    assert first_setting() == "scale"
    graph.record("bob", "1")
    graph.set_scale("0..6")
    assert first_setting() == UPGRADE_NOTICE


def test_the_edges_of_ratings_and_events(bolt_server, graph):
    graph.record("ann", "1", timestamp=1)
    graph.record("ann", "1", timestamp=2, value=3, session="s")
    graph.record("ann", "1", "purchase", 2, timestamp=3, session="order", id="e1")
    graph.rate("ann", "1", 4, timestamp=4)
    graph.rate("ann", "1", 5, timestamp=5)
    bought = {"type": "purchase", "value": 2, "timestamp": 3, "session": "order", "id": "e1"}
    plain = [("RATED", {"timestamp": 1}), ("RATED", {"timestamp": 2, "value": 3, "session": "s"})]
    rating = ("RATED", {"rating": 5, "timestamp": 5})
    assert edges(bolt_server) == [("EVENT", bought), plain[0], rating, plain[1]]
    graph.forget("ann", "1", "rating")
    assert edges(bolt_server) == [("EVENT", bought), *plain]
    graph.delete_user("ann")
    assert (edges(bolt_server), bolt_server.run("MATCH (n {id: 'ann'}) RETURN n")) == ([], [])


@pytest.mark.parametrize("method", ["paths", "closest", "pearson"])
def test_plain_edges_beside_ratings_change_no_classic_answer(graph, method):
    ratings = [("ann", "1", 5), ("ann", "2", 1), ("bob", "1", 5), ("bob", "2", 2), ("bob", "3", 5)]
    graph.update_items([{"item": item} for item in "123"])
    graph.rate_many(ratings)
    request = {"method": method, "include_rated": True, "in_database": True}
    request |= {} if method == "paths" else {"min_shared": 1}
    before = graph.recommend("ann", **request)
    graph.record_many([(u, i, None, None, t) for u, i, _ in ratings for t in (1, 2)])
    assert "3" in items(before)
    assert list(graph.recommend("ann", **request)) == list(before)
    assert not live_graph(graph).has_parallel_ratings()


def test_attributes_are_properties_and_relations_are_edges(bolt_server, graph):
    graph.add_item("1", "Mug", attributes={"brand": "Acme", "price": 7.5, "in_stock": True})
    assert bolt_server.run(
        """MATCH (m:Movie)-[:HAS_BRAND]->(b:Brand)
        RETURN properties(m) AS item, properties(b) AS brand"""
    ) == [
        {
            "item": {"id": "1", "title": "Mug", "price": 7.5, "in_stock": True},
            "brand": {"name": "Acme"},
        }
    ]
    graph.delete_item("1")
    assert not bolt_server.run("MATCH (n) WHERE NOT n:Brand AND NOT n:Reelgraph RETURN n")


@pytest.mark.parametrize(
    "name",
    [
        "id",
        "hidden",
        "imdbId",
        "user",
        "movie",
        "person",
        "reelgraph",
        "null",
        "x`) DETACH \\u0060",
    ],
)
@pytest.mark.parametrize("value", [True, [Link("ann")]], ids=["property", "relation"])
def test_no_name_collides_with_ours_or_is_run(bolt_server, graph, name, value):
    graph.record("ann", "1")
    live_graph(graph).store.apply([PutItem("1", {}, {name: value})])
    read = live_graph(graph).store.read()
    assert read.attributes.select("item", "name").rows() == [("1", name)]
    assert (read.users.rows(), read.items.rows()) == ([("ann", None)], [("1", *[None] * 5)])
    ours = "MATCH (n) WHERE n:User OR n:Movie OR n:Person OR n:Reelgraph RETURN count(n) AS nodes"
    assert bolt_server.run(ours) == [{"nodes": 3}]


def test_text_becomes_edges_when_its_attribute_becomes_a_relation(bolt_server, graph):
    live_graph(graph).write([PutItem("1", {}, {"colour": "red"})])
    live_graph(graph).write([Configure("relations.colour", {"many": False})])
    linked = "MATCH (m:Movie)-[:HAS_COLOUR]->(c:Colour) RETURN keys(m) AS keys, c.name AS name"
    assert bolt_server.run(linked) == [{"keys": ["id"], "name": "red"}]


def test_a_batch_never_splits_a_list(graph, monkeypatch):
    monkeypatch.setattr(store, "ROWS_PER_TRANSACTION", 2)
    given = dataset(genres=[(item, genre) for item in "12" for genre in "abc"])
    live_graph(graph).store.add(given)
    assert live_graph(graph).store.read().attributes.rows() == given.attributes.rows()


def test_an_import_does_not_link_to_unrelated_nodes(bolt_server, graph):
    bolt_server.run("CREATE (:Brand {name: 'Acme'})")
    given = dataset(attributes=[("1", "brand", "Acme")])
    given = replace(given, settings=given.settings._replace(relations={"brand": {"many": False}}))
    with pytest.raises(InputError, match="has :Brand nodes"):
        live_graph(graph).store.add(given)
