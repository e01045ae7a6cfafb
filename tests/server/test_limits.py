"""Each stated limit takes what is at it and refuses what is past it, and refusing is cheap."""

import gzip
import sys

import polars as pl
import psutil
import pytest

import reelgraph
from reelgraph.domain import attributes
from reelgraph.domain.limits import Limits
from reelgraph.ranking.conditions import MAX_CONDITIONS
from reelgraph.ranking.request import MAX_AMONG
from reelgraph.server import config
from tests.server.running import running

LIST = "/api/users/1/recommendations"
JSON = {"Content-Type": "application/json"}
ROW = {"user": "at the limit", "item": "1", "rating": 4}


def query(name, path=LIST, **fixed):
    return lambda http, size: http.get(path, params={**fixed, name: size})


def long_query(http, size):
    return http.get(f"{LIST}?n=1".ljust(len(LIST) + 1 + size, "&"))


def long_search(http, size):
    return http.get("/api/items", params={"q": "x" * size})


def long_list(http, size):
    return http.post("/api/recommendations", json={"ratings": {}, "exclude": ["1"] * size})


def long_body(http, size):
    return http.post("/api/recommendations", content=b'{"ratings": {}}'.ljust(size), headers=JSON)


def many_ratings(http, size):
    return http.post("/api/ratings", json={"ratings": [ROW] * size})


def long_history(http, size):
    return http.post("/api/recommendations", json={"ratings": dict.fromkeys(range(1, size + 1), 4)})


def many_events(http, size):
    return http.post("/api/events", json={"events": [{"user": "busy", "item": "1"}] * size})


def many_items(http, size):
    rows = [{"item": item, "price": 1} for item in range(1, size + 1)]
    return http.patch("/api/items", json={"items": rows})


def many_attributes(http, size):
    in_use = [each["name"] for each in http.get("/api/stats").json()["attributes"]]
    others = size - sum(not name.startswith("extra") for name in in_use) - 1  # "tag" is known
    attributes = {f"extra {number}": 1 for number in range(others)}
    return http.patch("/api/items/2", json={"attributes": attributes})


def listing(name, value):
    return lambda http, size: http.post(LIST, json={name: [value] * size})


def long_visit(http, size):
    return http.post("/api/recommendations", json={"history": list(range(1, size + 1))})


def export(size):
    row = b"Film 12,4,".ljust(4095, b"x") + b"\n"
    return (b"title,rating,review\n" + row * (size // len(row) - 1)).ljust(size, b"\n")


def long_upload(http, size):
    return http.post("/api/uploads", content=export(size))


def packed_upload(http, size):
    packed = gzip.compress(export(config.MAX_UPLOAD_BYTES), 1)
    return http.post("/api/uploads", content=packed * (size // config.MAX_UPLOAD_BYTES))


LIMITS = {
    "n": (query("n"), config.MAX_N, 422),
    "limit": (query("limit", "/api/items/1/paths"), config.MAX_N, 422),
    "offset": (query("offset"), config.MAX_OFFSET, 422),
    "depth": (query("depth", "/api/items/1/paths"), 2, 422),
    "top": (query("top", method="item-knn"), Limits().table_options["top"], 422),
    "max_items": (query("max_items", method="ease"), Limits().table_options["max_items"], 422),
    "q": (long_search, config.MAX_SEARCH_LENGTH, 422),
    "query": (long_query, config.MAX_QUERY_BYTES, 414),
    "list": (long_list, config.MAX_NAMES, 422),
    "body": (long_body, config.MAX_JSON_BYTES, 413),
    "ratings": (many_ratings, config.MAX_RATINGS, 422),
    "history": (long_history, config.MAX_RATINGS, 422),
    "events": (many_events, config.MAX_EVENTS, 422),
    "items": (many_items, config.MAX_ITEMS, 422),
    "attributes": (many_attributes, attributes.MAX_NAMES, 422),
    "visit": (long_visit, config.MAX_EVENTS, 422),
    "among": (listing("among", "1"), MAX_AMONG, 422),
    "where": (listing("where", "price>0"), MAX_CONDITIONS, 422),
    "boost": (listing("boost", "price>0:1.01"), MAX_CONDITIONS, 422),
    "upload": (long_upload, config.MAX_UPLOAD_BYTES, 413),
}


@pytest.fixture(scope="module")
def server(new_db, original):
    """One worker, with as many items as the longest history."""

    with reelgraph.connect(db := new_db()) as graph:
        ids = range(original.stats().items + 1, config.MAX_RATINGS + 2)
        graph.import_data(pl.DataFrame({"item": ids, "title": "Filler"}))
    with running(db) as server:
        yield server


@pytest.mark.parametrize("name", LIMITS)
def test_both_sides(server, name):
    ask, limit, refusal = LIMITS[name]
    at, past = ask(server.http, limit), ask(server.http, limit + 1)
    assert (at.status_code, past.status_code) == (200, refusal), at.text[:300]


@pytest.mark.skipif(sys.platform != "linux", reason="caps a running process")
def test_refusals_under_a_cap_on_memory_and_time(server):
    """Past either cap the server dies or answers 500."""
    worker = psutil.Process(server.process.pid)
    caps = {
        psutil.RLIMIT_DATA: worker.memory_info().data + (200 << 20),
        psutil.RLIMIT_CPU: int(sum(worker.cpu_times()[:2])) + 10,
    }
    before = {kind: worker.rlimit(kind) for kind in caps}
    for kind, cap in caps.items():
        worker.rlimit(kind, (cap, before[kind][1]))

    for name, (ask, limit, refusal) in LIMITS.items():
        assert ask(server.http, limit * 3 // 2).status_code == refusal, name
    assert packed_upload(server.http, 1 << 30).status_code == 413
    endless = (b" " * (1 << 20) for _ in range(300))
    assert server.http.post("/api/ratings", content=endless, headers=JSON).status_code == 413
    assert server.http.get(LIST).status_code == 200

    for kind, limits in before.items():
        worker.rlimit(kind, limits)
