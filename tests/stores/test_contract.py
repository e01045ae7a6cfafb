"""What every store must do. Set REELGRAPH_TEST_MEMGRAPH to run it on a Memgraph as well."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from threading import Barrier

import pytest

import reelgraph
from reelgraph import Scale, StoreError, UnknownItemError
from reelgraph.domain.changes import (
    Configure,
    DeleteItem,
    DeleteUser,
    HideItem,
    PutItem,
    PutUser,
    Rate,
    Unrate,
)
from reelgraph.domain.dataset import SCHEMAS
from reelgraph.domain.records import FIVE_STARS, Credit, Settings
from tests.neo4j_server.fixtures import MEMGRAPH
from tests.support import dataset

FULL = {
    "users": [("007", None), ("7", "Bond"), ("idle", "Ida")],
    "items": [
        ("1", "Heat", 1995, "0113277", "949", None),
        ("2", "Heat", 1986, None, None, True),
        ("3", None, None, None, None, None),
    ],
    "people": [("p1", "Al"), ("p2", "Al"), ("p3", None)],
    "genres": [("1", "Crime"), ("1", "Drama"), ("2", "Crime")],
    "credits": [
        ("1", "p1", "actor", "Vincent", 0),
        ("1", "p1", "director", None, None),
        ("2", "p2", "actor", None, 3),
    ],
    "tags": [("7", "1", "long", None), ("7", "1", "tense", 5), ("7", "2", "old", 6)],
    "ratings": [("007", "1", 0.0, -5), ("7", "1", 4.123456789, 100), ("7", "2", None, None)],
}


@pytest.fixture(params=["sqlite", pytest.param("neo4j", marks=pytest.mark.neo4j), *MEMGRAPH])
def open_store(request, tmp_path):
    """Opens one database, empty at first, any number of times."""
    on_server = request.param != "sqlite"
    address = request.getfixturevalue(request.param).url if on_server else tmp_path / "s.db"
    with ExitStack() as opened:
        yield lambda: opened.enter_context(closing(reelgraph.connect(address)._live.store))


@pytest.fixture
def store(open_store):
    """Holds FULL."""
    opened = open_store()
    opened.add(dataset(**FULL))
    return opened


def contents(store):
    return {name: table.rows() for name, table in store.read().tables().items()}


def test_a_new_store_is_empty(open_store):
    store = open_store()
    assert contents(store) == {name: [] for name in SCHEMAS}
    assert store.read().settings == Settings()


def test_what_was_added_is_read_back_by_another_connection(store, open_store):
    store.close()
    other = open_store()
    assert contents(other) == FULL
    assert other.read().settings == Settings(FIVE_STARS)


def test_adding_twice_equals_adding_once(store):
    store.add(dataset(**FULL))
    assert contents(store) == FULL


def test_added_ratings_replace_and_other_nulls_keep(store):
    more = dataset(
        scale=None,
        items=[("1", None, 1996)],
        credits=[("1", "p1", "actor", None, 2)],
        tags=[("7", "1", "tense")],
        ratings=[("7", "1", 2.0), ("7", "3", 1.0, 9), ("new", "1", 3.0)],
    )
    store.add(more)
    found = contents(store)
    assert found["users"] == [*FULL["users"], ("new", None)]
    assert found["items"][0] == ("1", "Heat", 1996, "0113277", "949", None)
    assert found["credits"][0] == ("1", "p1", "actor", "Vincent", 2)
    assert found["tags"] == FULL["tags"]
    assert found["ratings"][1:] == [
        ("7", "1", 2.0, None),
        ("7", "2", None, None),
        ("7", "3", 1.0, 9),
        ("new", "1", 3.0, None),
    ]
    assert store.read().settings.scale == FIVE_STARS


def test_adding_keeps_a_rating_made_later(store):
    store.add(dataset(ratings=[("7", "1", 1.0, 99), ("007", "1", 2.0, -5)]))
    assert contents(store)["ratings"][:2] == [("007", "1", 2.0, -5), ("7", "1", 4.123456789, 100)]


def test_rating_replaces_and_adds_the_user(store):
    store.apply([Rate("7", "1", 1.5, None), Rate("new", "2", 5.0, 7)])
    found = contents(store)
    assert found["ratings"][1:] == [("7", "1", 1.5, None), FULL["ratings"][2], ("new", "2", 5.0, 7)]
    assert found["users"] == [*FULL["users"], ("new", None)]


def test_changes_take_effect_in_order(store):
    store.apply(
        [
            Rate("idle", "1", 1.0, 1),
            Rate("idle", "1", 2.0, 2),
            Rate("brief", "2", 3.0, 3),
            Unrate("brief", "2"),
            Unrate("007", "1"),
            DeleteUser("7"),
            PutItem("4"),
            Rate("7", "4", 4.0, 4),
        ]
    )
    found = contents(store)
    assert found["ratings"] == [("7", "4", 4.0, 4), ("idle", "1", 2.0, 2)]
    assert found["users"] == [("007", None), ("7", None), ("brief", None), ("idle", "Ida")]


@pytest.mark.parametrize("bad", [Rate("7", "01", 1.0, 1), HideItem("01", True)])
def test_an_unknown_item_undoes_all_changes(store, bad):
    with pytest.raises(UnknownItemError, match="'01'"):
        store.apply([DeleteUser("007"), Configure("synthetic", True), Rate("x", "1", 1.0, 1), bad])
    assert contents(store) == FULL
    assert not store.read().settings.synthetic


def test_removing_what_is_not_there_does_nothing(store):
    store.apply([Unrate("x", "1"), Unrate("7", "x"), Unrate("7", "3"), DeleteUser("x")])
    store.apply([DeleteItem("x")])
    assert contents(store) == FULL


def test_putting_a_user_sets_or_removes_the_name(store):
    store.apply([PutUser("7", None), PutUser("8", "Eight")])
    assert contents(store)["users"] == [("007", None), ("7", None), ("8", "Eight"), ("idle", "Ida")]
    assert contents(store)["ratings"] == FULL["ratings"]


def test_deleting_a_user_takes_ratings_and_tags(store):
    store.apply([DeleteUser("7")])
    users = [("007", None), ("idle", "Ida")]
    assert contents(store) == {**FULL, "users": users, "tags": [], "ratings": FULL["ratings"][:1]}


def test_putting_an_item_replaces_only_its_description(store):
    credits = [Credit("p9", "Nina", "director"), Credit("p1", "Renamed", "actor", "Neil")]
    store.apply([PutItem("2", "Cold", None, ["Drama", "Noir"], credits, "0000001")])
    assert contents(store) == {
        **FULL,
        "items": [FULL["items"][0], ("2", "Cold", None, "0000001", None, True), FULL["items"][2]],
        "people": [*FULL["people"], ("p9", "Nina")],
        "genres": [*FULL["genres"][:2], ("2", "Drama"), ("2", "Noir")],
        "credits": [
            *FULL["credits"][:2],
            ("2", "p1", "actor", "Neil", 1),
            ("2", "p9", "director", None, 0),
        ],
    }


def test_hiding_and_showing(store):
    store.apply([HideItem("1", True), HideItem("2", False)])
    assert store.read().items["hidden"].to_list() == [True, False, None]


def test_deleting_an_item_takes_all_its_edges(store):
    store.apply([DeleteItem("1")])
    kept = {name: FULL[name][2:] for name in ("genres", "credits", "tags", "ratings")}
    assert contents(store) == {**FULL, "items": FULL["items"][1:], **kept}


def test_settings_are_set_one_by_one(store):
    store.apply([Configure("scale", Scale(-10, 10)), Configure("default_method", "paths")])
    store.apply([Configure("default_options", {"threshold": "mean"})])
    assert store.read().settings == Settings(Scale(-10, 10), "paths", {"threshold": "mean"})
    store.apply([Configure("default_method", None)])
    assert store.read().settings.default_method is None


@pytest.mark.parametrize(
    "text",
    ["O'Neil \"`", "<user_id> $rows {x}", "a\\u0060\nb", "千と千尋 🎬", "9" * 30, "1.0", "-0"],
)
def test_text_stays_text(open_store, text):
    store = open_store()
    store.apply([PutItem(text, text, None, [text], [Credit(text, text, "actor", text)])])
    store.apply([PutUser(text, text), Rate(text, text, None, None)])
    found = contents(store)
    assert found["users"] == found["people"] == found["genres"] == [(text, text)]
    assert found["ratings"] == [(text, text, None, None)]


def test_racing_writers_make_one_user_and_one_rating(open_store):
    stores = [open_store() for _ in range(4)]
    stores[0].apply([PutItem("1")])
    together = Barrier(len(stores), timeout=60)

    def rate(store):
        for user in "abcde":
            together.wait()
            store.apply([Rate(user, "1", 3.0, 1)])

    with ThreadPoolExecutor(len(stores)) as pool:
        list(pool.map(rate, stores))
    assert contents(stores[0])["ratings"] == [(user, "1", 3.0, 1) for user in "abcde"]


def test_a_closed_store_says_so(store):
    store.close()
    with pytest.raises(StoreError, match="closed"):
        store.apply([PutUser("x", None)])
