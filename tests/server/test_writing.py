"""Writes, on two workers, beside other programs."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

import reelgraph
from tests.server.running import running


def listed(http, user):
    response = http.get(f"/api/users/{user}/recommendations")
    assert response.status_code == 200, response.text
    return [each["item"] for each in response.json()["items"]]


def test_a_write_shows_in_the_next_read_whoever_made_it(http, graph):
    assert http.put("/api/users/ann/ratings/1", json={"rating": 5}).json() == {"stored": 1}
    for turn in range(20):
        best = listed(http, "ann")[0]
        if turn % 2:
            graph.rate("ann", best, 4)
        else:
            http.put(f"/api/users/ann/ratings/{best}", json={"rating": 4})
        assert all(best not in listed(http, "ann") for _ in range(3))
    assert len(graph.ratings("ann")) == 21


def test_no_rating_is_lost_while_another_process_writes_and_refreshes(http, graph, db):
    script = (
        "import sys, reelgraph\n"
        "with reelgraph.connect(sys.argv[1]) as graph:\n"
        "    for item in range(1, 61):\n"
        "        graph.rate('outsider', item, 3)\n"
        "        if item % 15 == 0: graph.refresh()\n"
    )

    def client(user):
        rated = set()
        while len(rated) < 10 or (other.poll() is None and len(rated) < 70):
            rated.add(item := str(len(rated) + 1))
            assert http.put(f"/api/users/{user}/ratings/{item}", json={"rating": 4}).is_success
            assert rated.isdisjoint(listed(http, user))
        return rated

    users = [f"client {number}" for number in range(4)]
    with (
        subprocess.Popen([sys.executable, "-c", script, db]) as other,
        ThreadPoolExecutor() as pool,
    ):
        rated = list(pool.map(client, users))
    assert other.returncode == 0
    assert [{each.item for each in graph.ratings(user)} for user in users] == rated
    assert http.get("/api/users/outsider").json()["ratings"] == 60


def test_an_acknowledged_rating_survives_a_kill(new_db):
    with running(db := new_db()) as server:
        body = {"rating": 3.5, "timestamp": 1000}
        assert server.http.put("/api/users/last/ratings/1", json=body).is_success
        server.process.kill()
    with reelgraph.connect(db) as graph:
        assert graph.ratings("last") == [("1", "Film 1 (1951)", 3.5, 1000)]


@pytest.mark.parametrize("name", ["a/b", "é ü+", "100%", "%2F", "x/ratings", "what?#", "007"])
def test_any_id_works_in_every_route(http, graph, name):
    part = quote(name, safe="")
    described = {"item": name, "genres": ["Drama"], "attributes": {"brand": name}}
    assert http.post("/api/items", json=described).status_code == 201
    for item in (part, "1"):
        assert http.put(f"/api/users/{part}/ratings/{item}", json={"rating": 5}).is_success
    assert {each.item for each in graph.ratings(name)} == {name, "1"}
    for path, operations in http.get("/openapi.json").json()["paths"].items():
        url = path.format(user=part, item=part, other=part, relation="brand", name=part)
        url += "?method=paths" if path.endswith("}/cypher") else ""
        url += f"?item={part}" if path.endswith("/predictions") and url != path else ""
        url += f"?user={part}&user=1" if path == "/api/explanations/{item}" else ""
        if url != path and "get" in operations:
            assert http.get(url).status_code == 200, url
        elif url != path and "post" in operations and "uploads" not in path:
            assert http.post(url, json={"ratings": {name: 4}}).status_code == 200, url
    assert http.delete(f"/api/users/{part}/events/1").status_code == 204
    assert http.delete(f"/api/users/{part}/ratings/{part}").status_code == 204
    assert http.delete(f"/api/users/{part}").status_code == 204
    assert http.delete(f"/api/items/{part}").status_code == 204
    assert http.get(f"/api/items/{part}").json()["error"]["code"] == "unknown_item"


def test_many_ratings_are_stored_all_or_none(http):
    rows = [{"user": "batch", "item": item, "rating": 4} for item in (1, "2")]
    for bad, status in ({"rating": 9}, 422), ({"item": "nothing"}, 404):
        response = http.post("/api/ratings", json={"ratings": [*rows, rows[0] | bad]})
        assert (response.status_code, response.json()["error"]["field"]) == (status, *bad)
        assert http.get("/api/users/batch").status_code == 404
    assert http.post("/api/ratings", json={"ratings": rows}).json() == {"stored": 2}
    assert http.get("/api/users/batch").json()["ratings"] == 2


def test_a_user_is_added_renamed_and_deleted(http):
    assert http.post("/api/users", json={"user": "bo", "name": "Bo"}).status_code == 201
    assert http.post("/api/users", json={"user": "bo"}).status_code == 409
    assert http.put("/api/users/bo", json={"name": "Bob"}).json()["name"] == "Bob"
    assert all(
        each["fallback"] for each in http.get("/api/users/bo/recommendations").json()["items"]
    )
    assert http.delete("/api/users/bo/ratings/1").json()["error"]["code"] == "not_found"
    assert http.delete("/api/users/bo").status_code == 204
    assert http.get("/api/users/bo/recommendations").json()["error"]["code"] == "unknown_user"


def test_an_item_is_described_anew_hidden_and_shown(http):
    best = listed(http, "2")[0]
    described = http.put(f"/api/items/{best}", json={"title": "New", "actors": ["Al"]}).json()
    assert (described["title"], described["credits"][0]["name"]) == ("New", "Al")
    assert described["ratings"] > 0
    assert http.patch(f"/api/items/{best}", json={"hidden": True}).json()["hidden"]
    assert best not in listed(http, "2")
    http.patch(f"/api/items/{best}", json={"hidden": False})
    assert best in listed(http, "2")
