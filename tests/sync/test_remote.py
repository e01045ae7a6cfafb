"""Freshness on a server. Two connections stand for two processes."""

import os
import threading
from pathlib import Path

import pytest

import reelgraph
from reelgraph import Scale, UnknownItemError, UnknownUserError
from reelgraph.domain.changes import Forget
from reelgraph.domain.limits import Limits
from reelgraph.stores.bolt import metadata
from reelgraph.stores.bolt.store import BoltStore
from reelgraph.sync import refresher
from tests.support import Latch, dataset, graph_of, items, live_graph, put

RATINGS = [
    ("ann", "1", 5.0),
    ("bob", "1", 5.0),
    ("bob", "2", 5.0),
    ("zebedee", "1", 4.0),
    ("zebedee", "3", 4.0),
]
RERATE = "MATCH (:User {id: $user})-[r:RATED]->(:Movie {id: $item}) SET r.rating = $rating"


@pytest.fixture(autouse=True)
def only_asked_refreshes(no_background, monkeypatch):
    monkeypatch.setattr(refresher, "OUTGROWN_SHARE", 100)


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
    if live_graph(graph).store.dialect == "memgraph":
        pytest.skip("A request to Memgraph does not count the items.")


def test_items_come_and_go_with_plain_cypher(graph, bolt_server):
    needs_item_counts(graph)
    bolt_server.run("CREATE (:Movie {id: '9'})")
    graph.rate("ann", "9", 4)
    bolt_server.run("MATCH (m:Movie {id: '2'}) DETACH DELETE m")
    assert suggested(graph) == ["3"]


def test_a_request_is_one_query(graph, monkeypatch):
    connection, queries = live_graph(graph).store._connection, []
    stream = connection._stream
    monkeypatch.setattr(connection, "_stream", lambda *a, **k: queries.append(a) or stream(*a, **k))
    assert suggested(graph) == ["2", "3"]
    assert len(queries) == 1


def test_a_request_to_memgraph_asks_for_nothing_that_has_no_index(bolt_server, monkeypatch):
    bolt_server.run("CREATE (:User {id: 'ann'})-[:RATED {rating: 4.0}]->(:Movie {id: '1'})")
    with reelgraph.connect(bolt_server.url, dialect="memgraph") as graph:
        graph.stats()
        connection, queries = live_graph(graph).store._connection, []
        stream = connection._stream
        monkeypatch.setattr(
            connection, "_stream", lambda *a, **k: queries.append(a[2]) or stream(*a, **k)
        )
        assert items(graph.ratings("ann")) == ["1"]
        (query,) = queries
        assert "count(" not in query
        assert ":Reelgraph" not in query
        graph.add_item("2", "Up")
        assert graph.item("2").title == "Up"
        bolt_server.run("CREATE (:Movie {id: '3'})")
        assert live_graph(graph).behind_since()
        graph.refresh()
        assert graph.stats().items == 3


def test_a_write_made_while_a_request_catches_up_is_kept(graph, other, monkeypatch):
    describe_items = live_graph(graph).store.describe_items

    def interrupted(*arguments):
        live_graph(graph).write([Forget("bob", "2")])
        return describe_items(*arguments)

    other.add_item("4")
    monkeypatch.setattr(live_graph(graph).store, "describe_items", interrupted)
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
    assert live_graph(graph).store not in readings


def test_a_process_that_fell_behind_the_log_projects_again(graph, other, monkeypatch):
    monkeypatch.setattr(metadata, "LOG_LENGTH", 2)
    other.hide_item("2")
    for item in "456":
        other.add_item(item)
    assert suggested(graph) == ["3"]


def test_an_import_by_another_process_is_in_the_next_answer(graph, other):
    put(other, dataset(ratings=[("bob", "4", 5.0)]))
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
        made_at = live_graph(first).current().projection.made_at
    with reelgraph.connect(bolt_server.url, dialect="memgraph") as second:
        assert live_graph(second).current().projection.made_at == made_at
    bolt_server.run(RERATE, user="bob", item="2", rating=1.0)
    with reelgraph.connect(bolt_server.url, dialect="memgraph") as third:
        assert suggested(third) == ["3"]


def test_a_damaged_cache_is_made_again(graph, bolt_server):
    for path in live_graph(graph).cache.folder.glob("*.source"):
        path.write_text("[1")
    with reelgraph.connect(bolt_server.url) as fresh:
        assert suggested(fresh) == ["2", "3"]


def test_other_users_ratings_arrive_in_the_background(graph, bolt_server, monkeypatch):
    renew, refreshed = live_graph(graph).renew, threading.Event()
    monkeypatch.setattr(live_graph(graph), "renew", lambda since: (renew(since), refreshed.set()))
    bolt_server.run("MATCH (:User {id: 'bob'})-[r]->(:Movie {id: '2'}) DELETE r")
    monkeypatch.setattr(refresher, "SOON_SECONDS", 0)
    assert suggested(graph) == ["2", "3"]
    assert refreshed.wait(60)
    assert suggested(graph) == ["3"]


def test_a_write_made_during_a_refresh_is_kept(graph, monkeypatch):
    monkeypatch.setattr(live_graph(graph).refresher, "learn", lambda _: graph.unrate("bob", "2"))
    graph.add_user("cy")
    graph.refresh()
    assert suggested(graph) == ["3"]


def test_an_import_holds_up_no_read_while_it_is_projected(graph, other, monkeypatch):
    held = Latch.on(monkeypatch, BoltStore, "read_all")
    with held.running(put, other, dataset(ratings=[("bob", "4", 5.0)])):
        assert suggested(graph) == ["2", "3"]
    assert suggested(graph) == ["2", "3", "4"]


def test_an_interrupted_deletion_is_finished_by_the_next_start(graph, bolt_server, monkeypatch):
    def traces():
        files = Path(os.environ["REELGRAPH_CACHE"]).rglob("*.*")
        return [path for path in files if b"zebedee" in path.read_bytes()]

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(refresher.Refresher, "refresh", lambda *_: 1 / 0)
        graph.delete_user("zebedee")
    assert traces()

    with reelgraph.connect(bolt_server.url) as again:
        assert not traces()
        again.delete_user("zebedee")
        with pytest.raises(UnknownUserError):
            again.delete_user("zebedee")


def test_a_service_projects_a_large_graph_in_another_process(graph, bolt_server, readings):
    bolt_server.run(RERATE, user="bob", item="2", rating=1.0)
    with reelgraph.connect(bolt_server.url, limits=Limits()) as served:
        assert suggested(served) == ["3"]
    assert not readings


def held_events(graph, user):
    snapshot = live_graph(graph).latest
    return len(snapshot.ratings.of(snapshot.user_index(user)).events)


def test_the_askers_events_are_read_at_each_request(graph, other, bolt_server, readings):
    other.record("ann", "2", "dismiss")
    assert suggested(graph) == ["3"]
    bolt_server.run("MATCH ()-[r:EVENT]->() SET r.type = 'impression', r.value = 0.1")
    assert suggested(graph) == ["2", "3"]
    settled = live_graph(graph).latest.changes
    assert (suggested(graph), live_graph(graph).latest.changes) == (["2", "3"], settled)
    other.record("ann", "3", "purchase")
    assert suggested(graph) == ["2"]
    other.forget("ann", "3")
    assert suggested(graph) == ["2", "3"]
    assert live_graph(graph).store not in readings


def test_attributes_that_another_process_sets_are_in_the_next_answer(graph, other, readings):
    def matching(*where):
        return sorted(items(graph.recommend("ann", method="paths", where=list(where))))

    other.update_items([{"item": "2", "brand": "Acme", "price": 5}, {"item": "3", "price": 9}])
    assert (matching("brand=Acme"), matching("price>6")) == (["2"], ["3"])
    other.update_items([{"item": "2", "brand": None, "price": 7}, {"item": "3", "brand": "Acme"}])
    assert (matching("brand=Acme"), matching("price>6")) == (["3"], ["2", "3"])
    assert live_graph(graph).store not in readings


def test_an_event_with_a_new_item_counts_at_once_for_everyone(graph, readings):
    graph.record("bob", "new", "purchase")
    assert graph.item("new").ratings == 1
    assert not readings


def test_an_event_that_a_request_read_before_its_write_returned_counts_once(graph, monkeypatch):
    apply = live_graph(graph).store.apply

    def overtaken(changes):
        applied = apply(changes)
        graph.ratings("ann")
        return applied

    monkeypatch.setattr(live_graph(graph).store, "apply", overtaken)
    graph.record("ann", "2", "view", value=0.1)
    assert held_events(graph, "ann") == 1


def test_an_event_written_during_a_refresh_counts_once(graph, monkeypatch):
    learn = live_graph(graph).refresher
    monkeypatch.setattr(learn, "learn", lambda _: graph.record("bob", "3", "view"))
    graph.add_user("cy")
    graph.refresh()
    assert held_events(graph, "bob") == 1
