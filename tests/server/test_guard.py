"""Who may ask."""

import pytest

from tests.server.running import running

TOKEN = {"Authorization": "Bearer open-sesame"}
FRIEND = "https://friend.example"


@pytest.fixture(scope="module")
def locked(new_db):
    environment = {"REELGRAPH_TOKEN": "open-sesame"}
    with running(new_db(), "--allow-origin", f"{FRIEND}/", environment=environment) as server:
        yield server.http


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:8000"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_another_website_can_neither_read_nor_write(http, headers):
    assert http.get("/api/users/1/recommendations", headers=headers).status_code == 403
    written = http.put("/api/users/stranger/ratings/1", json={"rating": 4}, headers=headers)
    assert written.json()["error"]["code"] == "forbidden"
    assert http.get("/api/users/stranger").status_code == 404


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "127.0.0.1:80", "[::1]:8000"])
def test_the_page_itself_may_ask(http, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert http.get("/api/stats", headers=headers).status_code == 200


def test_a_link_from_elsewhere_opens_the_page_under_a_strict_policy(http):
    response = http.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert response.status_code == 200
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize("path", ["/static/..%2Fapp.py", "/static/%00", "/static/" + "x" * 300])
def test_only_the_page_is_served_as_files(http, path):
    assert http.get(path).status_code == 404


@pytest.mark.parametrize("path", ["/api/users/1/recommendations", "/api/stats", "/metrics"])
def test_data_needs_the_token(locked, path):
    for wrong in ("", "Bearer", "Bearer open", "Basic open-sesame"):
        assert locked.get(path, headers={"Authorization": wrong}).status_code == 401
    assert locked.get(path, headers=TOKEN | {"Host": "films.example"}).status_code == 200


def test_the_page_and_the_probes_need_no_token(locked):
    assert all(locked.get(path).is_success for path in ("/", "/healthz", "/livez"))
    paths = locked.get("/openapi.json").json()["paths"]
    assert paths["/api/stats"]["get"]["security"] == [{"token": []}]


def test_an_allowed_origin_and_no_other(locked):
    asking = {
        "Access-Control-Request-Method": "PUT",
        "Access-Control-Request-Headers": "authorization",
    }
    assert locked.options("/api/stats", headers={"Origin": FRIEND, **asking}).status_code == 200
    allowed = locked.get("/api/stats", headers={"Origin": FRIEND, **TOKEN})
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, FRIEND)
    assert locked.get("/api/stats", headers={"Origin": f"{FRIEND}.org", **TOKEN}).status_code == 403


def test_read_only_refuses_every_write(reader):
    refused = 0
    for path, operations in reader.get("/openapi.json").json()["paths"].items():
        for verb, operation in operations.items():
            is_write = operation["tags"][0] in ("users", "items", "ratings", "events", "about")
            if verb != "get" and is_write and operation["operationId"] != "match_file":
                response = reader.request(verb, path.format(user=1, item=1), json={})
                assert response.json()["error"]["code"] == "read_only", (verb, path)
                refused += 1
    assert refused >= 15
