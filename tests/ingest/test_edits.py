"""The same rows mean the same, whether they are imported or rated one by one."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import polars as pl
import pytest

import reelgraph
from tests.support import dataset, items, put

ITEMS = [f"{kind}{number}" for kind in "ab" for number in range(14)]
YEAR_2540 = 18_000_000_000


def frame(rows):
    columns = ["user", "item", "rating", "timestamp"][: len(rows[0])]
    return pl.DataFrame(rows, columns, orient="row")


@pytest.fixture
def shop(empty_graph):
    empty_graph.import_data(pl.DataFrame({"item": ITEMS, "title": ITEMS}))
    return empty_graph


def tastes(like, dislike):
    """Even users like kind a, odd users like kind b, and each dislikes a few of the other kind."""
    rows = []
    for user in range(8):
        liked, other = "ab"[user % 2], "ba"[user % 2]
        rows += [(f"u{user}", f"{other}{n}", dislike) for n in range(3) if dislike is not None]
        rows += [(f"u{user}", f"{liked}{n}", like) for n in range(14 if user else 3)]
    return [(*row, 1_000 + place) for place, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("like", "dislike", "scale"),
    [(1, 0, (0, 1)), (1, -1, (-1, 1)), (1, None, (0, 1)), (5, 1, (0, 5))],
)
def test_rating_one_by_one_equals_importing(shop, tmp_path, like, dislike, scale):
    rows = tastes(like, dislike)
    for user, item, rating, timestamp in rows:
        shop.rate(user, item, rating, timestamp=timestamp)

    assert [item[0] for item in items(shop.recommend("u0"))] == ["a"] * 10
    shop.refresh()
    with reelgraph.connect(tmp_path / "imported.db") as imported:
        imported.import_data(frame(rows))
        assert shop.stats().scale == imported.stats().scale == scale
        assert shop.recommend("u0") == imported.recommend("u0")


def test_a_few_ones_are_likes_until_a_five_shows_them_to_be_stars(shop):
    shop.import_data(frame([("ann", "a1", 1), ("ann", "a2", 1)]))
    shop.rate("bo", "a1", 1)
    assert (shop.stats().scale, items(shop.recommend("bo"))) == ((0, 1), ["a2"])

    shop.rate("cy", "b1", 5)

    assert (shop.stats().scale, items(shop.recommend("bo"))) == ((0, 5), ["b1"])


@pytest.mark.parametrize("imported", [False, True])
def test_a_settled_scale_holds_what_is_stored(shop, imported):
    shop.rate_many([("ann", "a1", 1), ("ann", "a2", -1)])

    (shop.import_data(frame([("bo", "a1", 5)])) if imported else shop.rate("bo", "a1", 5))

    assert shop.stats().scale == (-5, 5)


def test_one_star_does_not_stop_a_shops_next_purchase(shop):
    shop.rate("ann", "a1", 4)
    shop.rate("bo", "a1")

    assert shop.ratings("bo")[0].rating is None


def test_settled_thumbs_take_no_stars(shop):
    shop.rate_many(tastes(1, 0))

    with pytest.raises(reelgraph.InputError, match="from 0 to 1, not 5"):
        shop.rate("u1", "a1", 5)


def test_rows_on_another_usual_scale_set_it_and_one_stray_does_not(shop):
    with pytest.raises(reelgraph.InputError, match="from 0 to 5, not 45"):
        shop.rate("ann", "a1", 45)

    shop.rate_many(tastes(9, 2))

    assert shop.stats().scale == (0, 10)


def test_numbers_that_look_like_amounts_need_a_decision(shop):
    plays = frame([(*row[:2], 9 if n % 10 == 0 else 1) for n, row in enumerate(tastes(1, None))])

    with pytest.raises(reelgraph.InputError, match=r"amounts.*--value-column"):
        shop.import_data(plays)
    shop.import_data(plays, columns={"value": "rating"})

    assert [item[0] for item in items(shop.recommend("u0"))] == ["a"] * 10


@pytest.mark.parametrize("star_first", [True, False])
def test_a_star_and_purchases_share_a_graph(shop, star_first):
    purchases = [row[:2] for row in tastes(1, None)]
    steps = [lambda: shop.rate("u0", "a0", 4), lambda: shop.import_data(frame(purchases))]

    for step in steps if star_first else reversed(steps):
        step()
    shop.rate("u0", "a0")

    assert {each.item: each.rating for each in shop.ratings("u0")} == {
        "a0": 4,
        "a1": None,
        "a2": None,
    }
    assert [item[0] for item in items(shop.recommend("u0"))] == ["a"] * 10


def test_the_newer_rating_counts_in_any_order(shop):
    shop.rate("ann", "a1", 5, timestamp=1_700_000_000)

    assert shop.rate_many([("ann", "a1", 2, 1_600_000_000)]) == 0
    assert shop.rate_many([("ann", "a2", 4, 20), ("ann", "a2", 3, 10)]) == 1
    assert [each[2:] for each in shop.ratings("ann")] == [(5, 1_700_000_000), (4, 20)]


def test_a_rating_made_now_beats_one_from_a_fast_clock(shop):
    shop.rate("ann", "a1", 5, timestamp=datetime.now(UTC) + timedelta(hours=23))
    shop.rate("ann", "a1", 2)

    assert shop.ratings("ann")[0].rating == 2


@pytest.mark.parametrize(
    ("when", "advice"),
    [
        (4_000_000_000_000, r"a day ahead\. Give"),
        (YEAR_2540, "milliseconds"),
        (datetime.now(UTC) + timedelta(hours=26), r"a day ahead\. Give"),
    ],
    ids=["milliseconds", "year 2540", "a date"],
)
def test_a_time_over_a_day_ahead_is_refused(shop, when, advice):
    with pytest.raises(reelgraph.InputError, match=advice):
        shop.rate("ann", "a1", 5, timestamp=when)


def test_stored_impossible_times_pin_nothing(shop):
    pinned = [("me", f"b{n}", 5, YEAR_2540) for n in range(5)]
    put(shop, dataset(ratings=tastes(5, None) + pinned))

    shop.rate_many([("me", f"a{n}", 5, 5_000) for n in range(5)])
    assert shop.recommend("me")[0].item[0] == "a"

    shop.rate("me", "b0", 2, timestamp=6_000)
    assert shop.import_data(frame([("me", "b1", 3, 6_000)])).ratings.replaced == 1
    assert {each[::2] for each in shop.ratings("me")} >= {("b0", 2), ("b1", 3)}


@pytest.mark.parametrize("rating", [Decimal("3.5"), Fraction(7, 2)])
def test_any_real_number_is_a_rating(shop, rating):
    shop.rate("ann", "a1", rating)

    assert shop.ratings("ann")[0].rating == 3.5
