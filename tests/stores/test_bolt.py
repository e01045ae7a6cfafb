"""What is particular to a server: signing in, failures, constraints, imports in batches."""

import logging
import os
import socket
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
from neo4j.exceptions import Neo4jError

import reelgraph
from reelgraph import InputError, StoreError, UnavailableError
from reelgraph.domain.changes import PutUser
from reelgraph.stores.bolt import connection, feedback_writes, store
from reelgraph.stores.bolt.connection import dialect_of, is_conflict
from tests.neo4j_server import Neo4j
from tests.support import dataset, graph_of, items, live_graph

RATINGS = [(user, item, 4.0) for user in "abc" for item in "123"]
RACING_MERGE = (
    "Memgraph.ClientError.MemgraphError.MemgraphError",
    "Unable to commit due to unique constraint violation on :User(id)",
)
TRANSIENT = "Memgraph.TransientError.MemgraphError.MemgraphError"


def server_error(code, message):
    return Neo4jError._hydrate_neo4j(code=code, message=message)


def signed(url, user, password):
    return url.replace("://", f"://{user}:{password}@")


@pytest.fixture
def dead_port():
    """An address of our own at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


@pytest.mark.parametrize("scheme", ["bolt", "neo4j", "bolt+s"])
def test_a_server_that_is_down_is_one_line(dead_port, scheme):
    address = f"{scheme}://ann:s3cret@127.0.0.1:{dead_port.getsockname()[1]}"
    command = [sys.executable, "-m", "reelgraph", "stats", "--db", address]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 1
    assert len(run.stderr.splitlines()) == 1
    assert f"No answer from {scheme}://127.0.0.1:" in run.stderr
    assert "s3cret" not in run.stderr


def test_a_server_that_never_answers_is_given_up(dead_port, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    dead_port.listen()
    with pytest.raises(UnavailableError, match="No answer"):
        reelgraph.connect(f"bolt://127.0.0.1:{dead_port.getsockname()[1]}")


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_a_server_that_freezes_is_given_up_until_it_thaws(neo4j, monkeypatch, scheme):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 0.5)
    with graph_of(neo4j.url.replace("bolt", scheme), ratings=RATINGS) as graph:
        assert len(graph.ratings("a")) == 3
        monkeypatch.setattr(connection, "CONNECT_SECONDS", 2)
        monkeypatch.setattr(connection, "HEALTH_CHECKS", 1)
        with neo4j.frozen(), pytest.raises(UnavailableError, match="No answer"):
            graph.ratings("a")
        assert len(graph.ratings("a")) == 3


def test_a_slow_query_is_not_taken_for_a_frozen_server(neo4j, monkeypatch):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 0.05)
    with reelgraph.connect(neo4j.url) as graph:
        slow = "UNWIND range(1, 5000000) AS x RETURN max(x) AS last"
        assert graph.cypher(slow) == [{"last": 5_000_000}]


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_a_wrong_password_is_named_and_never_shown(neo4j, caplog, scheme):
    caplog.set_level(logging.DEBUG)
    address = signed(neo4j.url.replace("bolt", scheme), "neo4j", "s3cret")
    with pytest.raises(StoreError, match="refused the sign-in of user 'neo4j'") as raised:
        reelgraph.connect(address)
    assert not isinstance(raised.value, UnavailableError)
    assert "s3cret" not in caplog.text + "".join(traceback.format_exception(raised.value))


def test_no_password_says_where_to_give_one(neo4j, monkeypatch):
    monkeypatch.delenv("REELGRAPH_DB_USER")
    monkeypatch.delenv("REELGRAPH_DB_PASSWORD")
    with pytest.raises(StoreError, match="REELGRAPH_DB_PASSWORD"):
        reelgraph.connect(neo4j.url)
    with reelgraph.connect(neo4j.url, **neo4j.credentials) as graph:
        assert graph.stats().users == 0


def test_the_right_password_is_in_no_log_or_cache(neo4j, caplog):
    caplog.set_level(logging.DEBUG, "neo4j")
    with graph_of(signed(neo4j.url, neo4j.user, neo4j.password), ratings=RATINGS) as graph:
        graph.refresh()
    cached = [path for path in Path(os.environ["REELGRAPH_CACHE"]).rglob("*") if path.is_file()]
    assert cached
    assert not any(neo4j.password.encode() in path.read_bytes() + bytes(path) for path in cached)
    assert neo4j.password not in caplog.text


def test_a_database_by_name_and_through_routing(neo4j):
    with graph_of(neo4j.url.replace("bolt", "neo4j") + "/neo4j", ratings=RATINGS) as graph:
        assert graph.stats().ratings == len(RATINGS)
    with (
        pytest.raises(StoreError, match="no database named 'films'"),
        reelgraph.connect(neo4j.url, database="films") as graph,
    ):
        graph.stats()


@pytest.mark.neo4j
def test_tls_and_a_restart_under_an_open_connection(tmp_path, monkeypatch):
    key, certificate = tmp_path / "private.key", tmp_path / "public.crt"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    settings = {
        "server.bolt.tls_level": "REQUIRED",
        "dbms.ssl.policy.bolt.enabled": "true",
        "dbms.ssl.policy.bolt.base_directory": tmp_path.as_posix(),
        "dbms.ssl.policy.bolt.client_auth": "NONE",
    }
    monkeypatch.setenv("REELGRAPH_CACHE", str(tmp_path / "cache"))
    # A server that has just started is slow to sign its first user in.
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 60)
    with Neo4j(settings=settings, quick_start=True) as server:

        def connect(scheme):
            return reelgraph.connect(server.url.replace("bolt", scheme), **server.credentials)

        with pytest.raises(UnavailableError, match=r"\+s for TLS"):
            connect("bolt")
        with pytest.raises(StoreError, match=r"certificate .* is not trusted"):
            connect("bolt+s")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with connect("bolt+s") as graph, connect("neo4j+ssc") as idle:
            graph.add_item("1")
            graph.rate("ann", "1", 4)
            assert items(idle.ratings("ann")) == ["1"]
            server.stop()
            with pytest.raises(UnavailableError):
                graph.recommend("ann")
            with pytest.raises(UnavailableError):
                graph.rate("ann", "1", 1)
            server.start()
            assert graph.ratings("ann")[0].rating == 4
            idle.rate("ann", "1", 2)
            assert graph.ratings("ann")[0].rating == 2


def test_an_import_into_an_empty_database_makes_the_constraints(neo4j):
    neo4j.drop_constraints()
    graph_of(neo4j.url, ratings=RATINGS).close()
    made = {(*row["labelsOrTypes"], *row["properties"]) for row in neo4j.run("SHOW CONSTRAINTS")}
    assert made == {("Genre", "name")} | {
        (n, "id") for n in ("User", "Movie", "Person", "Reelgraph")
    }


def test_an_interrupted_import_is_completed_by_running_it_again(bolt_server, monkeypatch):
    monkeypatch.setattr(store, "ROWS_PER_TRANSACTION", 2)
    put_feedback, batches = feedback_writes.put_feedback, iter([False, False, True])

    def interrupted(*arguments):
        put_feedback(*arguments)
        if next(batches, False):
            raise KeyboardInterrupt

    monkeypatch.setattr(feedback_writes, "put_feedback", interrupted)
    count = "MATCH ()-[r:RATED]->() RETURN count(r) AS edges"
    with reelgraph.connect(bolt_server.url) as graph:
        with pytest.raises(KeyboardInterrupt):
            live_graph(graph).store.add(dataset(ratings=RATINGS))
        assert bolt_server.run(count) == [{"edges": 4}]
        live_graph(graph).store.add(dataset(ratings=RATINGS))
    assert bolt_server.run(count) == [{"edges": len(RATINGS)}]


def test_bad_cypher_is_one_line(bolt_server):
    with reelgraph.connect(bolt_server.url) as graph:
        store = live_graph(graph).store
        with pytest.raises(InputError) as raised:
            store.query("MATCH (n RETURN n", write=True)
        assert "\n" not in str(raised.value)
        assert store.query("RETURN $x AS x", {"x": 1}) == (["x"], [[1]])


@pytest.mark.parametrize(
    ("code", "message", "retried"),
    [
        (*RACING_MERGE, True),
        (TRANSIENT, "Cannot resolve conflicting transactions. Retry this transaction", True),
        (TRANSIENT, "Unable to commit due to serialization error.", True),
        (TRANSIENT, "Cannot get shared access storage. Try stopping other queries.", True),
        (TRANSIENT, "Cannot get shared access to the storage.", True),
        (TRANSIENT, "Transaction was asked to abort because of transaction timeout.", False),
        (RACING_MERGE[0], "Unbound variable: x.", False),
        ("Neo.TransientError.Transaction.DeadlockDetected", "", True),
        ("Neo.TransientError.General.MemoryPoolOutOfMemoryError", "", False),
    ],
)
def test_only_conflicts_are_retried(code, message, retried):
    assert is_conflict(server_error(code, message)) == retried


def test_a_write_that_loses_a_race_is_made_again(neo4j, monkeypatch):
    apply, failures = store.apply_changes, [server_error(*RACING_MERGE)] * 3

    def racing(*arguments):
        applied = apply(*arguments)
        if failures:
            raise failures.pop()
        return applied

    monkeypatch.setattr(store, "apply_changes", racing)
    with reelgraph.connect(neo4j.url) as graph:
        live_graph(graph).store.apply([PutUser("ann", None)])
    assert not failures
    assert neo4j.run("MATCH (u:User) RETURN u.id AS id") == [{"id": "ann"}]


def test_the_dialect_is_detected_or_given(neo4j):
    assert dialect_of("Neo4j/v5.11.0 compatible graph database server - Memgraph") == "memgraph"
    for given, expected in ((None, "neo4j"), ("memgraph", "memgraph")):
        with reelgraph.connect(neo4j.url, dialect=given) as graph:
            assert live_graph(graph).store.dialect == expected
