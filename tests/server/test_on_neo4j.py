"""The service on a real Neo4j."""

import time

import pytest

import reelgraph
from tests.server.running import running
from tests.support import live_graph, put

LIST = "/api/users/1/recommendations"


@pytest.fixture
def filled(neo4j, original):
    with reelgraph.connect(neo4j.url) as graph:
        put(graph, live_graph(original).store.read())
    return neo4j


def items(response):
    assert response.status_code == 200, response.text
    return [each["item"] for each in response.json()["items"]]


def test_503_while_it_is_away_and_recovery_without_a_restart(filled):
    with running(filled.url) as server:
        http = server.http
        before = items(http.get(LIST))
        filled.stop()
        try:
            write = http.put(f"/api/users/1/ratings/{before[0]}", json={"rating": 5})
            for response in (http.get(LIST), http.get("/healthz"), write):
                assert response.status_code == 503
                assert response.json()["error"]["code"] == "unavailable"
                assert filled.url not in response.text
            assert http.get("/livez").is_success
            assert "reelgraph_database_up 0" in http.get("/metrics").text
        finally:
            filled.start()
        for _ in range(60):
            if http.get("/healthz").is_success:
                break
            time.sleep(0.5)
        assert items(http.get(LIST)) == before
        assert http.put(f"/api/users/1/ratings/{before[0]}", json={"rating": 5}).is_success
        assert before[0] not in items(http.get(LIST))


def test_two_replicas_see_each_others_writes(filled):
    with running(filled.url) as one, running(filled.url, "--workers", 2) as two:
        assert one.http.put("/api/users/new/ratings/1", json={"rating": 5}).is_success
        for writer, reader in [(one.http, two.http), (two.http, one.http)] * 4:
            best = items(reader.get("/api/users/new/recommendations"))[0]
            assert writer.put(f"/api/users/new/ratings/{best}", json={"rating": 4}).is_success
            assert best not in items(reader.get("/api/users/new/recommendations"))
        assert one.http.post("/api/items", json={"item": "fresh"}).status_code == 201
        assert two.http.put("/api/users/new/ratings/fresh", json={"rating": 4}).is_success
        assert "fresh" in items(one.http.get("/api/users/new/ratings"))
        assert one.http.delete("/api/users/new").status_code == 204
        assert two.http.get("/api/users/new/recommendations").status_code == 404
