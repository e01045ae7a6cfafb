"""Starting, stopping and watching the server."""

import signal
import socket
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.server.running import running
from tests.support import eventually


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--host", "0.0.0.0"], "REELGRAPH_TOKEN"),
        (["--host", ""], "REELGRAPH_TOKEN"),
        (["--token", ""], "not empty"),
        (["--allow-origin", "*"], "An origin is"),
        (["--workers", 0], "workers must be"),
        (["--port", 70_000], "port must be"),
        (["--port", 0, "--read-only"], "There is no database"),
    ],
)
def test_a_server_that_cannot_start_says_why(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.delenv("REELGRAPH_TOKEN", raising=False)
    run = cli("serve", "--db", tmp_path / "missing.db", *arguments)
    assert run.code == 1
    assert cause in run.err
    assert not list(tmp_path.iterdir())


def test_a_port_in_use(cli, db):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = cli("serve", "--db", db, "--port", taken.getsockname()[1])
    assert run.code == 1
    assert "Cannot listen" in run.err


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("workers", "stop"), [(1, signal.SIGTERM), (2, signal.SIGINT)])
def test_waiting_writes_hold_up_no_read_and_are_finished_at_shutdown(new_db, workers, stop):
    with (
        running(db := new_db(), "--workers", workers) as server,
        closing(sqlite3.connect(db)) as other,
        ExitStack() as open_sockets,
    ):
        children = psutil.Process(server.process.pid).children()
        other.execute("BEGIN IMMEDIATE")
        # More of them than a worker has threads.
        address = ("127.0.0.1", server.http.base_url.port)
        clients = [open_sockets.enter_context(socket.create_connection(address)) for _ in range(50)]
        for client in clients:
            client.sendall(
                b"PUT /api/users/late/ratings/1 HTTP/1.1\r\nHost: localhost\r\n"
                b'Content-Type: application/json\r\nContent-Length: 12\r\n\r\n{"rating":4}'
            )
        for path in ["/api/users/1/recommendations", "/api/users/1/avoid", "/healthz"] * 3:
            assert server.http.get(path).status_code == 200
        server.process.send_signal(stop)
        other.rollback()
        assert all(client.recv(100).startswith(b"HTTP/1.1 200") for client in clients)
        assert server.process.wait(60) == 0
    assert not any("Traceback" in line for line in server.log)
    _, left = psutil.wait_procs(children, 10)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in left)


def samples(http, name):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return [each for family in families for each in family.samples if each.name == name]


@pytest.mark.parametrize("which", ["http", "reader"], ids=["two workers", "one"])
def test_metrics_count_every_request_under_bounded_labels(request, which):
    http = request.getfixturevalue(which)

    def counts():
        found = samples(http, "reelgraph_request_seconds_count")
        return {
            tuple(value for _, value in sorted(each.labels.items())): each.value for each in found
        }

    def ask(number):
        http.get(f"/api/users/{number + 1}/recommendations")
        http.request("PURGE", f"/no/such/{number}")

    before = counts()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, range(40)))
    added = {labels: count - before.get(labels, 0) for labels, count in counts().items()}
    assert {labels: count for labels, count in added.items() if count} == {
        ("GET", "/api/users/{user}/recommendations", "200"): 40,
        ("other", "other", "404"): 40,
        ("GET", "/metrics", "200"): 1,
    }
    (ratings,) = samples(http, "reelgraph_ratings")
    assert ratings.value == http.get("/api/stats").json()["ratings"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_workers_end_when_their_supervisor_is_killed(new_db):
    with running(new_db(), "--workers", 2) as server:
        children = psutil.Process(server.process.pid).children()
        server.process.kill()

        def is_gone(child):
            with suppress(psutil.NoSuchProcess):
                return child.status() == psutil.STATUS_ZOMBIE
            return True

        assert len(children) >= 2
        eventually(lambda: all(map(is_gone, children)))


def test_idle_and_half_sent_connections_are_closed_and_waiting_ones_are_not(new_db):
    put = (
        b"PUT /api/users/late/ratings/1 HTTP/1.1\r\nHost: localhost\r\n"
        b'Content-Type: application/json\r\nContent-Length: 12\r\n\r\n{"rating":4}'
    )
    answered_then_half = b"GET /livez HTTP/1.1\r\nHost: localhost\r\n\r\n" + put[:20]
    with (
        running(db := new_db()) as server,
        closing(sqlite3.connect(db)) as other,
        ExitStack() as stack,
    ):
        other.execute("BEGIN IMMEDIATE")
        address = ("127.0.0.1", server.http.base_url.port)
        clients = [stack.enter_context(socket.create_connection(address, 120)) for _ in range(5)]
        for client, sent in zip(
            clients, (put, b"", put[:30], put[:-3], answered_then_half), strict=True
        ):
            client.sendall(sent)

        for client in clients[1:]:
            with suppress(ConnectionResetError):
                while client.recv(1000):
                    pass
        other.rollback()
        assert clients[0].recv(100).startswith(b"HTTP/1.1 200")
    assert not any("Traceback" in line for line in server.log)


def test_a_service_that_starts_empty_is_usable_over_http_alone(tmp_path):
    with running(tmp_path / "new.db") as server:
        http = server.http
        assert http.get("/healthz").status_code == 200
        for item in "abcd":
            assert http.post("/api/items", json={"item": item}).status_code == 201
        for user, item, rating in ["xa1", "xb1", "xc0", "yc1", "yd1", "ya0", "ma1"]:
            http.put(f"/api/users/{user}/ratings/{item}", json={"rating": int(rating)})

        assert http.get("/api/stats").json()["scale"] == {"low": 0, "high": 1}
        assert http.get("/api/users/m/recommendations").json()["items"][0]["item"] == "b"
        assert http.patch("/api/settings", json={"scale": "0..10"}).json()["scale"]["high"] == 10
        assert http.put("/api/users/m/ratings/b", json={"rating": 9}).json() == {"stored": 1}
        older = {"rating": 2, "timestamp": 5}
        assert http.put("/api/users/m/ratings/b", json=older).json() == {"stored": 0}


def test_clients_that_hang_up_leave_no_fits_behind(new_db):
    with running(db := new_db()) as server:
        address = ("127.0.0.1", server.http.base_url.port)
        for top in range(1, 61):
            with socket.create_connection(address) as client:
                path = f"/api/users/1/recommendations?method=ease&top={top}"
                client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())

        path = "/api/users/1/recommendations?method=item-knn"
        eventually(lambda: server.http.get(path).status_code == 200)
        assert len(list(db.parent.rglob("*.table"))) < 16
    assert not any("Traceback" in line for line in server.log)
