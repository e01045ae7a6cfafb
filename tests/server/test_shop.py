"""Events, attributes and their settings, on two workers."""

import pytest

from tests.server.running import running
from tests.server.test_writing import listed

NOON = 1_711_886_400  # 2024-03-31T12:00Z


@pytest.fixture(scope="module")
def server(new_db):
    """Its own, since other tests count on a graph that has only ratings."""
    with running(new_db(), "--workers", 2) as server:
        yield server


def post(http, *events):
    return http.post("/api/events", json={"events": events})


def events_of(http, user):
    found = http.get(f"/api/users/{user}/events").json()["items"]
    return [(each["item"], each["event"], each["value"], each["timestamp"]) for each in found]


def test_events_are_counted_and_can_be_sent_again(http):
    rows = [
        {"user": "eve", "item": 1, "event": "View", "timestamp": NOON},
        {
            "user": "eve",
            "item": "mug",
            "event": "purchase",
            "value": 2,
            "timestamp": NOON * 1000 + 1500,
        },
        {
            "user": "eve",
            "item": "2",
            "event": "rating",
            "value": 4,
            "timestamp": "2024-03-31T14:00:02+02:00",
        },
        {"user": None, "item": "1"},
        {"user": "", "item": "1"},
        {"item": "1"},
    ]
    assert post(http, *rows).json() == {"stored": 3, "repeated": 0, "without_user": 3}
    # The rating is set again, to what it was.
    assert post(http, *rows).json() == {"stored": 1, "repeated": 2, "without_user": 3}
    assert events_of(http, "eve") == [
        ("2", "rating", 4, NOON + 2),
        ("mug", "purchase", 2, NOON + 1),
        ("1", "view", None, NOON),
    ]


def test_undated_events_can_be_sent_again(http):
    rows = [
        {"user": "una", "item": "1", "event": "view"},
        {"user": "una", "item": "1", "event": "cart"},
        {"user": "una", "item": "2", "id": 17},
    ]
    assert [post(http, *rows).json()["stored"] for _ in range(3)] == [3, 0, 0]


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({"item": None}, "item"),
        ({"user": 1.5}, "user"),
        ({"user": []}, "user"),
        ({"event": "x" * 101}, "event"),
        ({"value": "two"}, "events.1.value"),
        ({"value": 1e300}, "value"),
        ({"event": "rating", "value": 9}, "rating"),
        ({"timestamp": "soon"}, "timestamp"),
        ({"session": {}}, "session"),
        ({"quantity": 2}, "events.1.quantity"),
    ],
    ids=str,
)
def test_one_bad_event_stores_none(http, bad, field):
    good = {"user": "refused", "item": "refused"}
    response = post(http, good, good | bad)
    assert (response.status_code, response.json()["error"]["field"]) == (422, field)
    assert http.get("/api/users/refused").status_code == 404
    assert http.get("/api/items/refused").status_code == 404


def test_a_dismissal_is_undone_and_other_events_stay(http):
    best = listed(http, "3")[0]
    post(http, *({"user": "3", "item": best, "event": kind} for kind in ("impression", "dismiss")))
    assert best not in listed(http, "3")

    path = f"/api/users/3/events/{best}"
    assert http.delete(path, params={"event": "dismiss"}).status_code == 204
    assert best in listed(http, "3")
    assert events_of(http, "3")[0][:2] == (best, "impression")
    assert [http.delete(path).status_code for _ in range(2)] == [204, 404]


def test_only_the_attributes_given_change(http):
    attributes = {"brand": "Acme", "price": 7.5, "in_stock": True}
    added = http.post("/api/items", json={"item": "cup", "title": "Cup", "attributes": attributes})
    assert (added.status_code, added.json()["attributes"]) == (201, attributes)

    rows = [{"item": "cup", "attributes": {"price": None}, "in_stock": False}, {"item": "pot"}]
    assert http.patch("/api/items", json={"items": rows}).json() == {"updated": 2}
    changed = http.patch("/api/items/cup", json={"attributes": {"brand": "Zeta"}}).json()
    assert changed["attributes"] == {"brand": "Zeta", "in_stock": False}
    assert (changed["title"], changed["hidden"]) == ("Cup", False)
    assert http.get("/api/items/pot").status_code == 200
    assert http.patch("/api/items/unheard-of", json={"title": "No"}).status_code == 404


@pytest.mark.parametrize("bad", [{"price": "dear"}, {"price": {}}, {"": 1}, {"year": 0}], ids=str)
def test_one_bad_item_changes_none(http, bad):
    rows = [{"item": "9", "title": "Changed"}, {"item": "10", **bad}]
    assert http.patch("/api/items", json={"items": rows}).status_code == 422
    assert http.patch("/api/items/9", json={"hidden": True, "attributes": bad}).status_code == 422
    kept = http.get("/api/items/9").json()
    assert (kept["title"], kept["hidden"]) == ("Film 9 (1959)", False)


def test_settings_change_together_or_not_at_all(new_db):
    with running(new_db()) as server:
        http = server.http
        before = http.get("/api/settings").json()
        change = {
            "event_types": {"Meh": "dislike"},
            "relations": {"brand": {"phrase": "is from {}"}},
        }
        for bad in ({"scale": "0..1"}, {"event_types": {"a": "b"}}, {"relations": {"price": {}}}):
            assert http.patch("/api/settings", json=change | bad).status_code == 422
            assert http.get("/api/settings").json() == before

        assert http.patch("/api/settings", json=change).status_code == 200
        after = http.get("/api/settings").json()
        assert (after["event_types"]["meh"], after["relations"]["brand"]) == (
            "dislike",
            "is from {}",
        )

        http.patch(
            "/api/settings",
            json={"event_types": {"meh": None}, "relations": {"brand": {"linked": False}}},
        )
        assert http.get("/api/settings").json()["event_types"] == before["event_types"]
        assert http.get("/api/nodes/brand/Acme").status_code == 422
