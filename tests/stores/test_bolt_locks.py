"""Writers that wait for a lock, and writers that race, with and without constraints."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from threading import Barrier

import pytest

import reelgraph
from reelgraph.domain.changes import DeleteUser, PutItem, Rate, Record
from tests.support import graph_of, items, live_graph

PATIENCE = 60
WRITERS = 6
RATINGS = [("ann", "1", 4.0), ("bob", "2", 4.0), ("bob", "3", 4.0)]
BLOCKED = "SHOW TRANSACTIONS YIELD status WHERE status STARTS WITH 'Blocked' RETURN status"


@contextmanager
def locked(server, node):
    """Another program's open transaction."""
    with server.driver() as driver, driver.session() as session, session.begin_transaction() as tx:
        assert tx.run(f"MATCH (n:{node}) SET n.busy = true RETURN n").single()
        yield tx
        tx.commit()


def blocked(server, pool, write):
    """Start a write, and return once the server says that it waits for a lock."""
    waiting = pool.submit(write)
    while not server.run(BLOCKED):
        assert not waiting.done(), waiting.result()
    return waiting


@pytest.fixture
def pool():
    with ThreadPoolExecutor(WRITERS) as threads:
        yield threads


@pytest.mark.parametrize(
    ("node", "change"),
    [
        ("User {id: 'ann'}", Rate("ann", "2", 1.0, 5)),
        ("User {id: 'ann'}", DeleteUser("ann")),
        ("Movie {id: '1'}", Rate("new", "1", 1.0, 5)),
        ("Movie {id: '1'}", Record("new", "1", "view")),
        ("Movie {id: '1'}", DeleteUser("ann")),
        ("Movie {id: '1'}", PutItem("1", {"title": "Heat"})),
    ],
)
def test_a_locked_node_stops_only_the_write_that_needs_it(neo4j, pool, node, change):
    def work(graph, name):
        graph.rate("bob", "2", 5)
        graph.rate(name, "2", 3)
        graph.add_item(name)
        graph.unrate(name, "2")
        graph.refresh()
        return items(graph.ratings("bob")), graph.item(name).item

    with graph_of(neo4j.url, ratings=RATINGS) as graph, reelgraph.connect(neo4j.url) as other:
        with locked(neo4j, node):
            waiting = blocked(neo4j, pool, lambda: live_graph(graph).write([change]))
            for each, name in ((graph, "here"), (other, "there")):
                assert pool.submit(work, each, name).result(PATIENCE) == (["2", "3"], name)
            assert not waiting.done()
        assert waiting.result(PATIENCE) == [change]


def test_feedback_of_known_users_does_not_wait_for_the_metadata(neo4j, pool):
    tables = {"ratings": RATINGS, "events": [("bob", "2", "view")]}
    with graph_of(neo4j.url, **tables) as graph, locked(neo4j, "Reelgraph"):
        pool.submit(graph.record, "bob", "1", "purchase").result(PATIENCE)
        pool.submit(graph.rate, "ann", "2", 3).result(PATIENCE)
        pool.submit(graph.rate_many, [("ann", "3", 3), ("bob", "1", 3)]).result(PATIENCE)
        pool.submit(graph.unrate, "ann", "1").result(PATIENCE)
        assert sorted(items(graph.ratings("ann"))) == ["2", "3"]


@pytest.mark.parametrize(
    ("theirs", "rating"),
    [("CREATE (u)-[:RATED {rating: 5.0, timestamp: 9}]->(m)", 5), ("DETACH DELETE u", 1)],
)
def test_a_write_that_waited_sees_what_was_committed_meanwhile(neo4j, pool, theirs, rating):
    with graph_of(neo4j.url, ratings=RATINGS) as graph:
        with locked(neo4j, "User {id: 'ann'}") as transaction:
            older = Rate("ann", "2", 1.0, 5, True)
            waiting = blocked(neo4j, pool, lambda: live_graph(graph).write([older]))
            transaction.run(
                f"MATCH (u:User {{id: 'ann'}}), (m:Movie {{id: '2'}}) {theirs}"
            ).consume()
        waiting.result(PATIENCE)
    stored = neo4j.run("MATCH (:User {id: 'ann'})-[r]->({id: '2'}) RETURN r.rating AS rating")
    assert stored == [{"rating": rating}]


@pytest.mark.parametrize("is_guest", [True, False])
def test_racing_writers_lose_nothing_and_make_nothing_twice(neo4j, pool, is_guest):
    neo4j.drop_constraints()
    if is_guest:
        neo4j.run("CREATE (:Order)")
    together, rounds = Barrier(WRITERS, timeout=PATIENCE), "abcde"

    def write(store, number):
        for name in rounds:
            for changes in (
                [PutItem(name, {}, {"genre": name})],
                [Rate(name, name, float(number), number, True)],
                [Rate("a", name, float(number), number, True)],
                [Rate(f"{name}{number}", name, 1.0, 1)],
                [Record(name, name, "view", None, 1), Record("a", name, "buy", number, id=name)],
            ):
                together.wait()
                store.apply(changes)

    with ExitStack() as stack:
        graphs = [stack.enter_context(reelgraph.connect(neo4j.url)) for _ in range(WRITERS)]
        list(pool.map(write, [live_graph(graph).store for graph in graphs], range(WRITERS)))
    nodes = neo4j.run("MATCH (n) WHERE NOT n:Order RETURN labels(n)[0] AS label, count(n) AS n")
    counts = {"Reelgraph": 1, "Movie": 5, "Genre": 5, "User": 5 + 5 * WRITERS}
    assert {row["label"]: row["n"] for row in nodes} == counts
    edges = neo4j.run("MATCH (u)-[r:RATED]->(m) RETURN [u.id, m.id, r.rating] AS edge")
    newest = {(user, name, WRITERS - 1) for name in rounds for user in (name, "a")}
    own = {(f"{name}{number}", name, 1) for name in rounds for number in range(WRITERS)}
    assert sorted(tuple(row["edge"]) for row in edges) == sorted(newest | own)
    assert len(neo4j.run("MATCH ()-[r:IS_GENRE]->() RETURN r")) == 5
    events = neo4j.run("MATCH ()-[r:EVENT]->(m) RETURN [r.type, m.id] AS edge ORDER BY edge")
    assert [row["edge"] for row in events] == [[e, m] for e in ("buy", "view") for m in rounds]
