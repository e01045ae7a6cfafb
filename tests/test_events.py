"""What events mean, through the public calls."""

import random
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reelgraph
from reelgraph import InputError, NotFoundError
from reelgraph.domain.events import READINGS, event_type, usual_reading
from reelgraph.domain.records import NO_TIME
from reelgraph.ingest import edits
from reelgraph.snapshot.history import NO_HISTORY, Edit, edit_history
from tests.support import graph_of, items, live_graph

pytestmark = pytest.mark.usefixtures("no_background")


@pytest.fixture
def shop(tmp_path):
    """Half of the customers buy the items a0 to a19, and half b0 to b19."""
    orders = [
        (f"{kind}-fan{fan}", f"{kind}{number}", "purchase", None, 1_000 + number)
        for kind in "ab"
        for fan in range(15)
        for number in range(20)
        if (fan + number) % 3
    ]
    with graph_of(tmp_path / "shop.db", scale=None, events=orders) as graph:
        yield graph


def strengths(graph, user):
    snapshot = live_graph(graph).current()
    history = snapshot.ratings.of(snapshot.user_index(user))
    ids = snapshot.catalogue.ids.take(history.items.tolist())
    return dict(zip(ids, history.strengths.tolist(), strict=True))


@pytest.mark.parametrize(
    ("events", "strength"),
    [
        ("view", 0.4),
        ("purchase view", 1),
        ("view add_to_cart", 0.7),
        ("view add_to_cart remove_from_cart", 0),
        ("add_to_cart purchase remove_from_cart", 1),
        ("view purchase return", 0),
        ("view purchase return view", 0),
        ("purchase return purchase", 1),
        ("purchase purchase return", 1),
        ("purchase:3 purchase:-3", 0),
        ("purchase:3 refund:1", 1),
        ("purchase:0.3 return:0.1 return:0.2", 0),
        ("play play skip", 0.7),
        ("skip", -0.2),
        ("play:0", 0),
        ("like dislike", -1),
        ("dislike view play", -1),
        ("dislike like", 1),
        ("like unlike", 0),
        ("favorite remove_favorite", 0),
        ("zzz", 0.4),
    ],
)
def test_events_in_order_give_one_strength(shop, events, strength):
    rows = [
        ("ann", "a1", event, float(value) if value else None, time)
        for time, (event, _, value) in enumerate(each.partition(":") for each in events.split())
    ]
    shop.record_many(rows)
    assert strengths(shop, "ann") == {"a1": pytest.approx(strength)}
    shop.refresh()
    assert strengths(shop, "ann") == {"a1": pytest.approx(strength)}


@pytest.mark.parametrize(
    ("reading", "types"),
    [
        ("weak", "book_view,order viewed,recommendation_click,ProductViewed,sale_page_view"),
        ("medium", "add_shipping_info,InitiateCheckout,book_review,watchlist,AddToCart"),
        ("strong", "OrderCompleted,checkout_completed,itemPurchased,Sale,booking,not shipped"),
        ("remove", "cartRemove,RemoveFromCart,remove book from cart,undo_add"),
        ("return", "OrderCancelled,ProductReturned,favorite_removed,undo_like,un-like"),
        ("dislike", "don't like,not recommended,thumbsDown"),
        ("ignore", "order_failed,remove_dislike,unhide,skip_intro"),
        (None, "notebook,zap"),
    ],
)
def test_usual_types_are_read_by_their_words(reading, types):
    names = types.split(",")
    assert {name: usual_reading(event_type(name)) for name in names} == dict.fromkeys(
        names, reading
    )


def test_a_return_without_a_time_cancels_a_dated_purchase(tmp_path):
    rows = [("ann", "x", "purchase", None, 5), ("ann", "x", "return"), ("ann", "y", "view")]
    with graph_of(tmp_path / "g.db", events=rows) as graph:
        assert strengths(graph, "ann") == {"x": 0, "y": pytest.approx(0.4)}


@given(
    st.lists(
        st.builds(
            Edit,
            st.integers(0, 1),
            st.integers(0, len(READINGS) - 1),
            st.sampled_from([np.nan, 0, 1, 2, -1, -2]),
            st.sampled_from([NO_TIME, 1, 2, 3]),
            st.just(False),
        ),
        min_size=8,
        max_size=30,
    ),
    st.randoms(),
)
def test_the_order_of_arrival_changes_nothing(events, shuffler):
    readings = np.arange(len(READINGS), dtype=np.uint8)
    at_once, one_by_one = edit_history(NO_HISTORY, events, readings), NO_HISTORY
    for event in shuffler.sample(events, len(events)):
        one_by_one = edit_history(one_by_one, [event], readings)
    for field in ("items", "times", "strengths", "dismissed"):
        assert getattr(one_by_one, field).tolist() == getattr(at_once, field).tolist()


def test_amounts_count_by_their_logarithm_against_the_users_largest(shop):
    shop.record_many([("ann", "a1", "purchase", 99), ("ann", "b1", "purchase", 9)])
    assert strengths(shop, "ann") == pytest.approx({"a1": 1, "b1": 0.5})


def test_late_and_repeated_events_give_the_same_graph(tmp_path):
    dice = random.Random(1)
    types = ["view", "purchase", "return", "dislike"]
    rows = [
        (f"u{dice.randrange(9)}", f"i{dice.randrange(30)}", dice.choice(types), None, time // 3)
        for time in range(400)
    ]
    answers = []
    for number, batches in enumerate([[rows], [rows[:250][::-1], rows[150:], rows[::7]]]):
        with reelgraph.connect(tmp_path / f"{number}.db") as graph:
            assert sum(map(graph.record_many, batches)) == len(set(rows))
            graph.refresh()
            answers.append((graph.events("u1"), graph.recommend("u1"), graph.stats()))
    assert answers[0] == answers[1]


def test_a_first_event_adds_the_user_and_the_item(tmp_path):
    with reelgraph.connect(tmp_path / "new.db") as graph:
        assert graph.record("ann", 7, "Add  To Cart", 2, "2024-05-01T12:00:00+02:00", 9, "e1")
        assert not graph.record("ann", "other", id="e1")
        assert graph.events("ann") == [("7", "7", "add to cart", 2, 1714557600, "9", "e1")]
        assert graph.stats().event_types == (("add to cart", 1, "medium"),)


@pytest.mark.parametrize(
    "when",
    [
        1714557600,
        1714557600123,
        "1714557600",
        "2024-05-01 10:00",
        datetime(2024, 5, 1, 10, tzinfo=UTC),
    ],
)
def test_a_time_may_be_spelled_as_in_a_file(shop, when):
    shop.record("ann", "a1", timestamp=when)
    shop.rate("ann", "a2", 4, timestamp=when)
    assert [event.timestamp for event in shop.events("ann")] == [1714557600] * 2


def test_a_batch_without_times_is_safe_to_send_again(shop, monkeypatch):
    clock = [2_000.0]
    monkeypatch.setattr(edits, "time", type("Clock", (), {"time": lambda: clock[0]}))
    batch = [("ann", "a1", "view"), ("ann", "a1", "purchase", 2, None, "order-1"), ("bo", "a2")]
    assert shop.record_many(batch) == 3
    clock[0] += 30
    assert shop.record_many(batch) == 0
    other_order = [("ann", "a1", "purchase", 2, None, "order-2")]
    assert (shop.record_many(other_order), shop.record_many(other_order)) == (1, 0)
    assert shop.record("bo", "a2")
    clock[0] += 100
    assert shop.record_many(batch) == 3


def test_quick_changes_of_mind_keep_their_order(shop):
    for event, strength in [("like", 1), ("dislike", -1), ("like", 1), ("dislike", -1)]:
        shop.record_many([("ann", "a1", event)])
        assert strengths(shop, "ann") == {"a1": strength}


def test_a_change_of_mind_within_one_batch_is_kept(shop):
    batch = [("ann", "a1", event) for event in ("cart", "cart", "remove", "cart")]
    assert (shop.record_many(batch), shop.record_many(batch)) == (3, 0)
    assert strengths(shop, "ann") == {"a1": pytest.approx(0.7)}


def test_an_event_from_a_fast_clock_makes_no_new_one_a_repeat(shop):
    shop.record("ann", "a1", "play", timestamp=datetime.now(UTC).timestamp() + 7_200)
    assert shop.record("ann", "a1", "play")


def test_a_purchase_with_a_rating_is_both(shop):
    shop.record_many([{"user": "ann", "item": "a1", "event": "buy", "value": 2, "rating": 4}])
    assert {(each.event, each.value) for each in shop.events("ann")} == {("buy", 2), ("rating", 4)}


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        pd.DataFrame.convert_dtypes,
        lambda frame: frame.convert_dtypes().itertuples(index=False),
        lambda frame: pl.from_pandas(frame).lazy(),
        lambda frame: pl.from_pandas(frame).to_arrow(),
    ],
)
def test_a_data_frame_may_have_gaps_in_any_column(shop, convert):
    frame = pd.DataFrame(
        {
            "item": ["a1", "a2", "a3"],
            "user": [7, None, 7],
            "event": ["view", "view", None],
            "value": [None, 1, 2.5],
            "timestamp": pd.to_datetime([60, 60, None], unit="s"),
            "session": [5, 6, None],
        }
    )
    assert shop.record_many(convert(frame)) == 2
    now, then = shop.events(7)
    assert (now.item, now.event, now.value, now.session) == ("a3", "interaction", 2.5, None)
    assert (then.item, then.value, then.timestamp, then.session) == ("a1", None, 60, "5")
    visit = convert(frame.iloc[[0, 2]].drop(columns="timestamp"))
    same = [{"item": "a1", "event": "view"}, {"item": "a3", "value": 2.5}]
    assert items(shop.recommend(history=visit)) == items(shop.recommend(history=same))


@pytest.mark.parametrize(
    "settings", [{"event_types": ["view"]}, {"relations": ["brand"]}, {"relations": {"brand": 1}}]
)
def test_settings_of_the_wrong_shape_are_refused(shop, settings):
    with pytest.raises(InputError, match="must map names to values"):
        shop.configure(**settings)


def test_rows_may_be_mappings_or_a_data_frame_and_guests_are_passed_over(shop):
    rows = [{"user": "ann", "item": "a1", "rating": 4}, {"user": None, "item": "a2", "rating": 1}]
    assert shop.record_many(pl.DataFrame(rows).to_pandas()) == 1
    assert shop.record_many(pl.DataFrame({"user": ["ann", ""], "item": ["a2", "a3"]})) == 1
    assert {each[::2][:2] for each in shop.events("ann")} == {
        ("a1", "rating"),
        ("a2", "interaction"),
    }


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("bo", None), "item id"),
        (("bo", "a1", 5), "event must be text"),
        (("bo", "a1", "view", "many"), "value must be a number"),
        (("bo", "a1", "view", 1e300), "value must be a number"),
        (("bo", "a1", "rating"), "needs the rating"),
        (("bo", "a1", "view", 1, "soon"), "timestamp"),
        (("bo", "a1", "view", 1, 1, "a\0b"), "session"),
        ({"user": "bo", "item": "a1", "price": 1}, "'price'"),
        ("bo", "Expected"),
    ],
)
def test_one_bad_row_stores_nothing(shop, row, cause):
    before = shop.stats()
    with pytest.raises(InputError, match=f"Row 2: .*{cause}"):
        shop.record_many([("ann", "new"), row])
    assert shop.stats() == before


def test_too_many_rows_or_types_are_refused(shop):
    with pytest.raises(InputError, match="at most 100,000"):
        shop.record_many(iter(lambda: ("ann", "a1"), None))
    with pytest.raises(InputError, match="at most 1,000 types"):
        shop.record_many([("ann", "a1", f"type {number}") for number in range(1_001)])
    assert len(shop.stats().event_types) == 1


@pytest.mark.parametrize("method", [None, "walk", "popular"])
def test_a_dismissed_item_is_in_no_list_until_that_is_undone(shop, tmp_path, method):
    before = shop.recommend("a-fan0", method=method)
    first, rated = before[0].item, shop.ratings("a-fan0")
    shop.record("a-fan0", first, "dismiss")
    for _ in range(2):
        for keywords in ({}, {"include_rated": True, "n": 99}, {"among": [first, "b1"]}):
            assert first not in items(shop.recommend("a-fan0", method=method, **keywords))
        shop.batch(tmp_path / "all.parquet", ["a-fan0"], 3, method)
        assert first not in pl.read_parquet(tmp_path / "all.parquet")["item"]
        assert shop.ratings("a-fan0") == rated
        shop.refresh()
    shop.forget("a-fan0", first, "dismiss")
    assert shop.recommend("a-fan0", method=method)[0].item == first


def test_unrate_leaves_a_purchase_and_forget_takes_it(shop):
    shop.record("ann", "a1", "purchase")
    shop.rate("ann", "a1", 4)
    shop.unrate("ann", "a1")
    with pytest.raises(NotFoundError, match="use `forget`"):
        shop.unrate("ann", "a1")
    with pytest.raises(NotFoundError, match="They have: purchase"):
        shop.forget("ann", "a1", "view")
    shop.forget("ann", "a1")
    assert shop.events("ann") == shop.ratings("ann") == []


def test_a_reading_can_be_changed_and_counts_at_once(shop):
    shop.record_many([("ann", "a1", "meh"), ("ann", "b1", "view")])
    shop.set_event_type("Meh", "dislike")
    assert {item[0] for item in items(shop.recommend("ann"))} == {"b"}
    shop.set_event_type("meh", None)
    assert strengths(shop, "ann")["a1"] > 0
    with pytest.raises(InputError, match="Choose from: dislike"):
        shop.set_event_type("meh", "bad")


def test_a_visitors_history_counts_like_a_users_and_keeps_its_order(shop):
    visit = [
        {"item": "a1", "event": "purchase", "value": 2, "timestamp": 5},
        {"item": "b1", "event": "never seen before", "timestamp": 6},
        {"item": "b2", "event": "thumbs down", "timestamp": 7},
    ]
    shop.record_many([{"user": "ann", **event} for event in visit])
    assert shop.recommend(history=visit) == shop.recommend("ann")
    assert shop.recommend(history=["a1", "b1"])[0].item[0] == "b"
    assert shop.recommend(history=["b1", "a1"])[0].item[0] == "a"
    found = shop.recommend(history=["gone", "a1"])
    assert (found, found.note) == (
        shop.recommend(history=["a1"]),
        "Unknown items in `history` were passed over: 'gone'.",
    )


def test_a_new_rating_counts_after_hundreds(movielens):
    old = [{"item": each.item, "rating": each.rating} for each in movielens.ratings("414", 400)]
    new = {"item": "5618", "rating": 4}
    before, after = (set(items(movielens.recommend(history=h))) for h in (old, [*old, new]))
    assert len(after - before - {"5618"}) >= 2


def test_neighbors_without_ratings_share_what_they_chose(shop):
    shop.record_many([("ann", "a1"), ("ann", "a2"), ("twin", "a1"), ("twin", "a2")])
    shop.record_many([("foe", "a1", "dislike"), ("foe", "a2", "dislike")])
    for _ in range(2):
        found = shop.neighbors("ann", 100)
        assert (found.method, found[0][:3]) == ("shared", ("twin", pytest.approx(1), 2))
        assert {each.user[:2] for each in found} == {"tw", "a-"}
        shop.refresh()


def test_a_cancelled_order_leads_to_nothing_like_it(real_data, tmp_path):
    with reelgraph.connect(tmp_path / "retail.db") as graph:
        graph.import_data(real_data / "online-retail" / "online_retail.csv.gz")
        (jar,) = {event.item for event in graph.events("12346")}
        found = graph.recommend("12346", why=True)
        assert (
            items(found) == [i for i in items(graph.recommend(history=[], n=11)) if i != jar][:10]
        )
        assert not any("STORAGE JAR" in f"{each.title} {each.why}" for each in found)


def test_many_plays_outweigh_one(real_data, tmp_path):
    with reelgraph.connect(tmp_path / "music.db") as graph:
        graph.import_data(real_data / "lastfm-plays")
        metal, pop = (graph.search(name)[0].item for name in ("Metallica", "Britney Spears"))
        for user, much, little in (("rocker", metal, pop), ("popper", pop, metal)):
            graph.record(user, much, "play", 5_000, timestamp=1)
            graph.record(user, little, "play", 1, timestamp=2)
        assert len({*items(graph.recommend("rocker"))} & {*items(graph.recommend("popper"))}) <= 3
