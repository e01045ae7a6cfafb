"""Freshness on a server. Two connections stand for two processes."""

import os
import threading
from pathlib import Path

import pytest

import reelgraph
from reelgraph import Scale, UnknownItemError, UnknownUserError
from reelgraph.domain.changes import Unrate
from reelgraph.stores.bolt import metadata
from reelgraph.stores.bolt.store import BoltStore
from reelgraph.sync import remote
from tests.support import dataset, graph_of, items

RATINGS = [
    ("ann", "1", 5.0),
    ("bob", "1", 5.0),
    ("bob", "2", 5.0),
    ("zebedee", "1", 4.0),
    ("zebedee", "3", 4.0),
]
RERATE = "MATCH (:User {id: $user})-[r:RATED]->(:Movie {id: $item}) SET r.rating = $rating"


@pytest.fixture(autouse=True)
def no_background(monkeypatch):
    monkeypatch.setattr(remote, "SOON_SECONDS", 3600)


@pytest.fixture
def graph(bolt_server):
    with graph_of(bolt_server.url, ratings=RATINGS) as opened:
        opened.stats()
        yield opened


@pytest.fixture
def other(graph, bolt_server):
    with reelgraph.connect(bolt_server.url) as opened:
        yield opened


@pytest.fixture
def readings(monkeypatch):
    """The stores that have read the whole graph since."""
    read_all, stores = BoltStore.read_all, []
    monkeypatch.setattr(BoltStore, "read_all", lambda self: stores.append(self) or read_all(self))
    return stores


def suggested(graph):
    return sorted(items(graph.recommend("ann", method="paths")))


def test_the_asker_is_read_at_each_request(graph, bolt_server, readings):
    bolt_server.run(RERATE, user="ann", item="1", rating=2)
    assert graph.ratings("ann")[0].rating == 2
    bolt_server.run("MATCH (:User {id: 'ann'})-[r]->() DELETE r")
    assert not graph.ratings("ann")
    bolt_server.run("MATCH (u:User {id: 'ann'}) DELETE u")
    with pytest.raises(UnknownUserError):
        graph.ratings("ann")
    assert not readings


def test_a_new_user_and_a_new_item_come_with_their_descriptions(graph, bolt_server, readings):
    bolt_server.run(
        """CREATE (m:Movie {id: '9', title: 'Up'})-[:IS_GENRE]->(:Genre {name: 'Family'}),
        (:User {id: 'cy', name: 'Cy'})-[:RATED {rating: 3}]->(m),
        (:Person {id: 'p', name: 'Pete'})-[:DIRECTED]->(m)"""
    )
    assert graph.ratings("cy")[0][:3] == ("9", "Up", 3)
    assert graph.user("cy").name == "Cy"
    assert (graph.item("9").genres, graph.item("9").credits[0].name) == (("Family",), "Pete")
    assert not readings


def needs_item_counts(graph):
    if graph._live.store.dialect == "memgraph":
        pytest.skip("A request to Memgraph does not count the items.")


def test_items_come_and_go_with_plain_cypher(graph, bolt_server):
    needs_item_counts(graph)
    bolt_server.run("CREATE (:Movie {id: '9'})")
    graph.rate("ann", "9", 4)
    bolt_server.run("MATCH (m:Movie {id: '2'}) DETACH DELETE m")
    assert suggested(graph) == ["3"]


def test_a_request_is_one_query(graph, monkeypatch):
    connection, queries = graph._live.store._connection, []
    stream = connection._stream
    monkeypatch.setattr(connection, "_stream", lambda *a, **k: queries.append(a) or stream(*a, **k))
    assert suggested(graph) == ["2", "3"]
    assert len(queries) == 1


def test_a_request_to_memgraph_asks_for_nothing_that_has_no_index(bolt_server, monkeypatch):
    bolt_server.run("CREATE (:User {id: 'ann'})-[:RATED {rating: 4.0}]->(:Movie {id: '1'})")
    with reelgraph.connect(bolt_server.url, dialect="memgraph") as graph:
        graph.stats()
        connection, queries = graph._live.store._connection, []
        stream = connection._stream
        monkeypatch.setattr(
            connection, "_stream", lambda *a, **k: queries.append(a[1]) or stream(*a, **k)
        )
        assert items(graph.ratings("ann")) == ["1"]
        (query,) = queries
        assert "count(" not in query
        assert ":Reelgraph" not in query
        graph.add_item("2", "Up")
        assert graph.item("2").title == "Up"
        bolt_server.run("CREATE (:Movie {id: '3'})")
        graph._live._refresh_behind()
        assert graph.stats().items == 3


def test_a_write_made_while_a_request_catches_up_is_kept(graph, other, monkeypatch):
    describe_items = graph._live.store.describe_items

    def interrupted(items):
        graph._live.write([Unrate("bob", "2")])
        return describe_items(items)

    other.add_item("4")
    monkeypatch.setattr(graph._live.store, "describe_items", interrupted)
    assert suggested(graph) == ["3"]


def test_own_writes_count_at_once_for_everyone(graph, readings):
    graph.unrate("bob", "2")
    assert suggested(graph) == ["3"]
    assert not readings


def test_what_another_process_does_to_items_is_in_the_next_answer(graph, other, readings):
    other.hide_item("2")
    assert suggested(graph) == ["3"]
    other.unhide_item("2")
    other.add_item("2", "Renamed", genres="Noir", replace=True)
    other.delete_item("3")
    other.set_scale("0..6")
    assert [each.title for each in graph.recommend("ann", method="paths")] == ["Renamed"]
    assert (graph.genres(), graph.stats().scale) == (["Noir"], Scale(0, 6))
    with pytest.raises(UnknownItemError):
        graph.item("3")
    assert graph._live.store not in readings


def test_a_process_that_fell_behind_the_log_projects_again(graph, other, monkeypatch):
    monkeypatch.setattr(metadata, "LOG_LENGTH", 2)
    other.hide_item("2")
    for item in "456":
        other.add_item(item)
    assert suggested(graph) == ["3"]


def test_an_import_by_another_process_is_in_the_next_answer(graph, other):
    other._live.store.add(dataset(ratings=[("bob", "4", 5.0)]))
    assert suggested(graph) == ["2", "3", "4"]


def test_an_emptied_server_gives_empty_answers(graph, bolt_server):
    bolt_server.clear()
    assert graph.stats()[:3] == (0, 0, 0)


def test_a_deleted_user_is_gone_from_other_processes_and_every_cache(graph, other, bolt_server):
    def traces():
        files = Path(os.environ["REELGRAPH_CACHE"]).rglob("*.*")
        return [path for path in files if b"zebedee" in path.read_bytes()]

    with reelgraph.connect(bolt_server.url, mapping="item_year=released") as third:
        third.stats()
    assert len(traces()) >= 2
    other.delete_user("zebedee")
    assert suggested(graph) == ["2"]
    assert not traces()
    assert "zebedee" not in str(bolt_server.run("MATCH (n) RETURN properties(n)"))


@pytest.mark.parametrize(("added", "at_once"), [(1_000, 1_000), (1_001, 0)])
def test_only_so_many_new_items_show_before_a_projection(graph, bolt_server, added, at_once):
    needs_item_counts(graph)
    bolt_server.run("UNWIND range(1, $n) AS n CREATE (:Movie {id: 'new' + toString(n)})", n=added)
    assert graph.stats().items == 3 + at_once
    graph.refresh()
    assert graph.stats().items == 3 + added


def test_a_new_process_sees_a_change_that_leaves_all_counts_alone(graph, bolt_server):
    bolt_server.run(RERATE, user="bob", item="2", rating=1.0)
    with reelgraph.connect(bolt_server.url) as fresh:
        assert suggested(fresh) == ["3"]


def test_a_new_process_uses_the_cache_if_neo4j_has_committed_nothing(neo4j, readings):
    with graph_of(neo4j.url, ratings=RATINGS) as graph:
        graph.refresh()
    with reelgraph.connect(neo4j.url) as fresh:
        assert suggested(fresh) == ["2", "3"]
    assert len(readings) == 1


def test_without_bookmarks_a_new_process_reads_again_and_keeps_its_tables(graph, bolt_server):
    with reelgraph.connect(bolt_server.url, dialect="memgraph") as first:
        first.refresh()
        made_at = first._live.current().projection.made_at
    with reelgraph.connect(bolt_server.url, dialect="memgraph") as second:
        assert second._live.current().projection.made_at == made_at
    bolt_server.run(RERATE, user="bob", item="2", rating=1.0)
    with reelgraph.connect(bolt_server.url, dialect="memgraph") as third:
        assert suggested(third) == ["3"]


def test_a_damaged_cache_is_made_again(graph, bolt_server):
    for path in graph._live.cache.folder.glob("*.source"):
        path.write_text("[1")
    with reelgraph.connect(bolt_server.url) as fresh:
        assert suggested(fresh) == ["2", "3"]


def test_other_users_ratings_arrive_in_the_background(graph, bolt_server, monkeypatch):
    refresh, refreshed = graph._live.refresh, threading.Event()
    monkeypatch.setattr(graph._live, "refresh", lambda: (refresh(), refreshed.set()))
    bolt_server.run("MATCH (:User {id: 'bob'})-[r]->(:Movie {id: '2'}) DELETE r")
    monkeypatch.setattr(remote, "SOON_SECONDS", 0)
    assert suggested(graph) == ["2", "3"]
    assert refreshed.wait(60)
    assert suggested(graph) == ["3"]


def test_a_write_made_during_a_refresh_is_kept(graph, monkeypatch):
    monkeypatch.setattr(graph._live, "_prepare", lambda _: graph.unrate("bob", "2"))
    graph.refresh()
    assert suggested(graph) == ["3"]
