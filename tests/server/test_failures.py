"""Bad input is a 4xx that names the field, and stores nothing."""

import pytest

from reelgraph.server import config

JSON = {"Content-Type": "application/json"}
LIST = "/api/users/1/recommendations"


def problem(response):
    error = response.json()["error"]
    assert error.keys() == {"code", "message", "field"}
    return response.status_code, error["field"]


@pytest.mark.parametrize(
    ("path", "status", "field"),
    [
        (f"{LIST}?limit=3", 422, "limit"),
        (f"{LIST}?n=0", 422, "n"),
        (f"{LIST}?n={config.MAX_N + 1}", 422, "n"),
        (f"{LIST}?n=1&n=2", 422, "n"),
        (f"{LIST}?variety=nan", 422, "variety"),
        (f"{LIST}?genre=Comdy", 422, "genre"),
        (f"{LIST}?method=best", 422, "method"),
        (f"{LIST}?method=popular&threshold=3", 422, "threshold"),
        (f"{LIST}?method=pearson&neighbors=many", 422, "neighbors"),
        (f"{LIST}?where=price", 422, "where"),
        (f"{LIST}?where=colour=red", 422, "where"),
        (f"{LIST}?where=price<cheap", 422, "where"),
        (f"{LIST}?boost=brand=Acme", 422, "boost"),
        ("/api/nodes/colour/red", 422, "relation"),
        ("/api/nodes/brand/Nobody", 404, None),
        ("/api/users/nobody/events", 404, "user"),
        ("/api/users/nobody/recommendations", 404, "user"),
        ("/api/users/%ff/recommendations", 422, "user"),
        ("/api/items/1?n=3", 422, "n"),
        ("/api/items/1/graph?depth=3", 422, "depth"),
        ("/api/cypher?query=RETURN+1", 404, None),
        pytest.param(f"{LIST}?q={'x' * config.MAX_QUERY_BYTES}", 414, "query", id="long"),
    ],
)
def test_bad_reads(http, path, status, field):
    assert problem(http.get(path)) == (status, field)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (b'{"rating": 6}', "rating"),
        (b'{"rating": NaN}', "rating"),
        (b'{"rating": 1e999}', "rating"),
        (b'{"rating": true}', "rating"),
        (b"{}", "rating"),
        (b'{"rating": 4, "stars": 4}', "stars"),
        (b'{"rating": 4, "timestamp": 99999999999}', "timestamp"),
        (b'{"rating": 4, "timestamp": "yesterday"}', "timestamp"),
        (b'{"rating": 4', "body"),
        (b'{"rating": "\xff"}', "body"),
        (b"[4]", "body"),
        (b"", "body"),
        pytest.param(b"[" * 100_000, "body", id="deep"),
    ],
)
def test_bad_ratings(http, body, field):
    response = http.put("/api/users/refused/ratings/1", content=body, headers=JSON)
    assert problem(response) == (422, field)
    assert http.get("/api/users/refused").status_code == 404


@pytest.mark.parametrize("user", [rb'"\ud800"', rb'"\u0000"', b'" "', b"1.5", b"null", b"[]"])
def test_ids_that_are_not_text(http, user):
    response = http.post("/api/users", content=b'{"user": %s}' % user, headers=JSON)
    assert problem(response) == (422, "user")


def test_a_body_that_is_not_declared_as_json_says_so(http):
    response = http.put("/api/users/refused/ratings/1", content=b'{"rating": 4}')
    assert "Content-Type: application/json" in response.json()["error"]["message"]


@pytest.mark.parametrize("wrap", [bytes, lambda body: iter([body])], ids=["sized", "chunked"])
def test_a_body_past_the_limit(http, wrap):
    body = wrap(b" " * (config.MAX_JSON_BYTES + 1))
    assert problem(http.post("/api/ratings", content=body, headers=JSON)) == (413, "body")


def test_a_history_past_the_limit(http):
    ratings = dict.fromkeys(range(config.MAX_RATINGS + 1), 4)
    assert problem(http.post("/api/recommendations", json={"ratings": ratings})) == (422, "ratings")


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "history"),
        ({"history": [], "ratings": {}}, "history"),
        ({"history": "1"}, "history"),
        ({"history": [{"item": "1", "stars": 5}]}, "stars"),
        ({"history": [["1"]]}, "item"),
        ({"history": [], "among": [1.5]}, "among"),
        ({"history": [], "boost": {"brand=Acme": "much"}}, "boost"),
        ({"history": [], "boost": 2.5}, "boost"),
    ],
    ids=str,
)
def test_bad_visits(http, body, field):
    assert problem(http.post("/api/recommendations", json=body)) == (422, field)


def test_a_wrong_method(http):
    assert problem(http.put(LIST)) == (405, None)
