"""What every store must do. Set REELGRAPH_TEST_MEMGRAPH to run it on a Memgraph as well."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from random import Random
from threading import Barrier

import pytest

import reelgraph
from reelgraph import Scale, StoreError, UnknownItemError
from reelgraph.domain.attributes import Link
from reelgraph.domain.changes import (
    Configure,
    DeleteItem,
    DeleteUser,
    Forget,
    HideItem,
    PutItem,
    PutUser,
    Rate,
    Record,
)
from reelgraph.domain.dataset import SCHEMAS
from reelgraph.domain.records import FIVE_STARS, Settings
from tests.neo4j_server.fixtures import MEMGRAPH
from tests.support import dataset

FULL = {
    "users": [("007", None), ("7", "Bond"), ("idle", "Ida")],
    "items": [
        ("1", "Heat", 1995, "0113277", "949", None),
        ("2", "Heat", 1986, None, None, True),
        ("3", None, None, None, None, None),
    ],
    "nodes": [("person", "p1", "Al"), ("person", "p2", "Al")],
    "attributes": [
        ("1", "actor", "p1", None, None, "Vincent", 0),
        ("1", "director", "p1", None, None, None, None),
        ("1", "genre", "Crime", None, None, None, None),
        ("1", "genre", "Drama", None, None, None, None),
        ("1", "price", None, 7.5, None, None, None),
        ("2", "actor", "p2", None, None, None, 3),
        ("2", "genre", "Crime", None, None, None, None),
        ("2", "in stock", None, None, False, None, None),
        ("2", "plot", "A long night", None, None, None, None),
    ],
    "tags": [("7", "1", "long", None), ("7", "1", "tense", 5), ("7", "2", "old", 6)],
    "ratings": [("007", "1", 0.0, -5), ("7", "1", 4.123456789, 100)],
    "events": [
        ("7", "1", "view", None, 90, "visit-1", None),
        ("7", "1", "purchase", 2.0, 95, "order-1", "e1"),
        ("7", "2", "interaction", None, None, None, None),
    ],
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


def test_added_ratings_and_attributes_replace_and_other_nulls_keep(store):
    more = dataset(
        scale=None,
        items=[("1", None, 1996)],
        attributes=[("1", "genre", "Noir"), ("1", "price"), ("2", "in stock", None, None, True)],
        tags=[("7", "1", "tense")],
        ratings=[("7", "1", 2.0), ("7", "3", 1.0, 9), ("new", "1", 3.0)],
    )
    store.add(more)
    found = contents(store)
    assert found["users"] == [*FULL["users"], ("new", None)]
    assert found["items"][0] == ("1", "Heat", 1996, "0113277", "949", None)
    assert found["attributes"] == [
        *FULL["attributes"][:2],
        ("1", "genre", "Noir", None, None, None, None),
        *FULL["attributes"][5:7],
        ("2", "in stock", None, None, True, None, None),
        FULL["attributes"][8],
    ]
    assert (found["tags"], found["events"]) == (FULL["tags"], FULL["events"])
    assert found["ratings"][1:] == [
        ("7", "1", 2.0, None),
        ("7", "3", 1.0, 9),
        ("new", "1", 3.0, None),
    ]
    assert store.read().settings.scale == FIVE_STARS


@pytest.mark.parametrize("way", ["add", "apply"])
def test_only_equal_events_and_equal_ids_are_one(store, way):
    view, purchase, _ = (Record(*row) for row in FULL["events"])
    repeats = [view, purchase, purchase._replace(item="3", timestamp=1, value=None)]
    news = [
        view._replace(timestamp=91),
        view._replace(session=None),
        view._replace(session="visit-2"),
        view._replace(value=1.0),
        view._replace(event="click"),
        view._replace(id="e2"),
        purchase._replace(id=None),
        purchase._replace(user="007"),
    ]
    if way == "apply":
        assert store.apply([*repeats, *news, *news]) == news
    else:
        store.add(dataset(events=[*repeats, *news, *news]))
    assert Counter(contents(store)["events"]) == Counter([*FULL["events"], *news])


def test_a_long_history_stays_whole_however_it_arrives(store):
    """Enough for many blocks of a local file, written in bulk and one by one."""
    random = Random(0)
    events = [
        ("7", random.choice("123"), "play", None, random.randrange(500), session, id_)
        for number in range(400)
        for session, id_ in [(None, None), (f"s{number % 7}", None), (None, f"id{number}")]
    ]
    random.shuffle(events)
    store.add(dataset(events=events[:500]))
    store.apply([Record(*row) for row in events[300:1000]])
    store.add(dataset(events=events[900:]))
    store.apply([Rate("7", "1", 1.0, 101), *(Record(*row) for row in events[::9])])
    assert Counter(contents(store)["events"]) == Counter({*FULL["events"], *events})
    assert contents(store)["ratings"] == [FULL["ratings"][0], ("7", "1", 1.0, 101)]


def test_a_users_events_are_listed_with_their_ratings(store):
    rating = ("7", "1", "rating", 4.123456789, 100, None, None)
    assert Counter(store.events("7")) == Counter([*FULL["events"], rating])
    assert store.events("idle") == store.events("nobody") == []


def test_forgetting_takes_one_type_or_all(store):
    store.apply([Forget("7", "1", "view"), Forget("7", "2", "rating")])
    assert contents(store) == {**FULL, "events": FULL["events"][1:]}
    store.apply([Forget("7", "1")])
    assert contents(store) == {**FULL, "events": FULL["events"][2:], "ratings": FULL["ratings"][:1]}


def test_adding_keeps_a_rating_made_later(store):
    store.add(dataset(ratings=[("7", "1", 1.0, 99), ("007", "1", 2.0, -5)]))
    assert contents(store)["ratings"][:2] == [("007", "1", 2.0, -5), ("7", "1", 4.123456789, 100)]


def test_rating_replaces_and_adds_the_user(store):
    store.apply([Rate("7", "1", 1.5, None), Rate("new", "2", 5.0, 7)])
    found = contents(store)
    assert found["ratings"][1:] == [("7", "1", 1.5, None), ("new", "2", 5.0, 7)]
    assert found["users"] == [*FULL["users"], ("new", None)]


def test_changes_take_effect_in_order(store):
    store.apply(
        [
            Rate("idle", "1", 1.0, 1),
            Rate("idle", "1", 2.0, 2),
            Rate("brief", "2", 3.0, 3),
            Forget("brief", "2"),
            Forget("007", "1", "rating"),
            DeleteUser("7"),
            PutItem("4"),
            Rate("7", "4", 4.0, 4),
        ]
    )
    found = contents(store)
    assert found["ratings"] == [("7", "4", 4.0, 4), ("idle", "1", 2.0, 2)]
    assert found["users"] == [("007", None), ("7", None), ("brief", None), ("idle", "Ida")]


@pytest.mark.parametrize(
    "bad", [Rate("7", "01", 1.0, 1), Record("7", "01", "view"), HideItem("01", True)]
)
def test_an_unknown_item_undoes_all_changes(store, bad):
    with pytest.raises(UnknownItemError, match="'01'"):
        store.apply([DeleteUser("007"), Configure("synthetic", True), Rate("x", "1", 1.0, 1), bad])
    assert contents(store) == FULL
    assert not store.read().settings.synthetic


def test_removing_what_is_not_there_does_nothing(store):
    store.apply([Forget("x", "1"), Forget("7", "x"), Forget("7", "3"), Forget("7", "1", "x")])
    store.apply([DeleteUser("x"), DeleteItem("x")])
    assert contents(store) == FULL


def test_putting_a_user_sets_or_removes_the_name(store):
    store.apply([PutUser("7", None), PutUser("8", "Eight")])
    assert contents(store)["users"] == [("007", None), ("7", None), ("8", "Eight"), ("idle", "Ida")]
    assert contents(store)["ratings"] == FULL["ratings"]


def test_deleting_a_user_takes_all_that_they_did(store):
    store.apply([DeleteUser("7")])
    users = [("007", None), ("idle", "Ida")]
    assert contents(store) == {
        **FULL,
        "users": users,
        "tags": [],
        "events": [],
        "ratings": FULL["ratings"][:1],
    }


def test_putting_an_item_changes_only_what_it_names(store):
    values = {
        "actor": [Link("p9", "Nina"), Link("p1", "Renamed", "Neil")],
        "in stock": None,
        "price": 3.0,
    }
    store.apply([PutItem("2", {"title": "Cold", "year": None, "imdb_id": "0000001"}, values)])
    assert contents(store) == {
        **FULL,
        "items": [FULL["items"][0], ("2", "Cold", None, "0000001", None, True), FULL["items"][2]],
        "nodes": [*FULL["nodes"], ("person", "p9", "Nina")],
        "attributes": [
            *FULL["attributes"][:5],
            ("2", "actor", "p1", None, None, "Neil", 1),
            ("2", "actor", "p9", None, None, None, 0),
            FULL["attributes"][6],
            FULL["attributes"][8],
            ("2", "price", None, 3.0, None, None, None),
        ],
    }


def test_a_whole_description_withdraws_the_other_attributes(store):
    store.apply([PutItem("2", {}, {"plot": "Short"}, is_whole=True)])
    kept = [*FULL["attributes"][:5], ("2", "plot", "Short", None, None, None, None)]
    assert contents(store) == {**FULL, "attributes": kept}


def test_hiding_and_showing(store):
    store.apply([HideItem("1", True), HideItem("2", False)])
    assert store.read().items["hidden"].to_list() == [True, False, None]


def test_deleting_an_item_takes_all_its_edges(store):
    store.apply([DeleteItem("1")])
    kept = {name: FULL[name][2:] for name in ("tags", "ratings", "events")}
    kept["attributes"] = FULL["attributes"][5:]
    assert contents(store) == {**FULL, "items": FULL["items"][1:], **kept}


def test_settings_are_set_one_by_one(store):
    store.apply([Configure("scale", Scale(-10, 10)), Configure("default_method", "paths")])
    store.apply([Configure("default_options", {"threshold": "mean"})])
    assert store.read().settings == Settings(Scale(-10, 10), "paths", {"threshold": "mean"})
    store.apply([Configure("default_method", None)])
    assert store.read().settings.default_method is None
    store.apply([Configure("event_types.a.b", "weak"), Configure("event_types.c", "dislike")])
    store.apply([Configure("event_types.d", "strong"), Configure("event_types.c", None)])
    assert store.read().settings.event_types == {"a.b": "weak", "d": "strong"}


@pytest.mark.parametrize(
    "text",
    ["O'Neil \"`", "<user_id> $rows {x}", "a\\u0060\nb", "千と千尋 🎬", "9" * 30, "1.0", "-0"],
)
def test_text_stays_text(open_store, text):
    store = open_store()
    event = Record(text, text, text, None, None, text, text)
    values = {"genre": [Link(text)], "actor": [Link(text, f"{text}!", text)], "note": text}
    store.apply([PutItem(text, {"title": text}, values), PutUser(text, text), event])
    found = contents(store)
    assert (found["users"], found["nodes"]) == ([(text, text)], [("person", text, f"{text}!")])
    assert [row[:3] for row in found["attributes"]] == [(text, n, text) for n in sorted(values)]
    assert found["events"] == [event]


def test_racing_writers_make_one_user_one_rating_and_one_event(open_store):
    stores = [open_store() for _ in range(4)]
    stores[0].apply([PutItem("1")])
    together = Barrier(len(stores), timeout=60)

    def rate(store):
        for user in "abcde":
            together.wait()
            store.apply([Rate(user, "1", 3.0, 1)])
            store.apply([Record(user, "1", "view", None, 1)])

    with ThreadPoolExecutor(len(stores)) as pool:
        list(pool.map(rate, stores))
    assert contents(stores[0])["ratings"] == [(user, "1", 3.0, 1) for user in "abcde"]
    assert [row[0] for row in contents(stores[0])["events"]] == [*"abcde"]


def test_a_closed_store_says_so(store):
    store.close()
    with pytest.raises(StoreError, match="closed"):
        store.apply([PutUser("x", None)])
