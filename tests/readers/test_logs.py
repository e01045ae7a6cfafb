"""Logs as events: their types, values, sessions and ids, and what they say of items."""

import polars as pl
import pytest

from reelgraph import InputError
from reelgraph.domain.events import usual_reading
from reelgraph.readers.datasets import read_dataset
from reelgraph.readers.log_columns import AGAINST
from tests.readers.test_datasets import happened, values, zip_of
from tests.readers.test_layouts import table


def log(header, *cells, **options):
    """A row for each cell, in order, by one user and with an item of its own."""
    rows = (f"a,{item},{cell}" for item, cell in enumerate(cells))
    return read_dataset(table(f"user,item,{header}", *rows), **options)


def types(*arguments, **options):
    return log(*arguments, **options).events["event"].to_list()


def test_every_field_of_an_event():
    header = "eventId,Event Type,qty,order_id,ts"
    data = log(header, "e1,Add  To Cart,2,007,900000000", "e2,,,,")
    assert data.events.rows() == [
        ("a", "0", "add to cart", 2, 900000000, "007", "e1"),
        ("a", "1", "interaction", None, None, None, "e2"),
    ]
    named = {"event": "Art", "value": "Menge", "session": "Beleg", "event_id": "Nr"}
    assert log("Nr,Art,Menge,Beleg", "1,Kauf,2,b", columns=named).events.rows() == [
        ("a", "0", "kauf", 2, None, "b", "1")
    ]


@pytest.mark.parametrize(("header", "cells"), [("action", "view"), ("qty,date", "1,2024-05-01")])
def test_a_log_with_titles_and_unknown_users_is_no_catalogue(header, cells):
    rows = (f"{who},x,Mug,{cells}" for who in "ab")
    with pytest.raises(InputError, match="--user-column"):
        read_dataset(table(f"email,sku,product_name,{header}", *rows))


def test_columns_are_numbered_where_there_is_no_header():
    data = read_dataset(b"a,x,5000,900000000", columns={"value": 3})
    assert happened(data) == [("a", "x", "interaction", 5000, 900000000)]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("event", ["view", "Disliked", "zap"], ["view", "disliked", "zap"]),
        ("event_type", [0, 1], ["0", "1"]),
        ("what", ["purchase", "refund"], ["purchase", "refund"]),
        ("type", ["click", "zap"], ["click", "zap"]),
        ("liked", ["true", "false"], ["liked", "not liked"]),
        ("is_clicked", [0, 1], ["not clicked", "clicked"]),
        ("label", [1, 0], ["interaction", "no interaction"]),
        ("feedback", [1, -1], ["interaction", "no interaction"]),
        ("is_returned", ["yes", "no"], ["returned", "interaction"]),
        ("purchased,clicked", ["0,0", "0,1", "1,1"], ["not clicked", "clicked", "purchased"]),
        ("event,returned", ["buy,1", "buy,0"], ["returned", "buy"]),
        ("event,purchased", ["view,0"], ["view"]),
        ("event,recommended", ["review,no", "review,yes"], ["not recommended", "review"]),
        ("order_status", ["Cancelled", "processing"], ["cancelled", "interaction"]),
        ("status", ["Shipped", "Not shipped"], ["interaction"] * 2),
        ("shipped,free_returns,first_order", ["1,1,1", "0,0,0"], ["interaction"] * 2),
        ("reviewed,shared", ["1,1", "0,0"], ["interaction"] * 2),
        ("clicked,shared", ["0,0", "1,0", "1,1"], ["not clicked", "clicked", "shared"]),
        ("category", ["Blocks", "Books"], ["interaction"] * 2),
        ("note", ["Return of the King"], ["interaction"]),
        ("is_mobile,latitude", ["0,-33.9", "1,2"], ["interaction"] * 2),
    ],
)
def test_types_come_from_words_and_flags(header, cells, expected):
    assert types(header, *cells) == expected


@pytest.mark.parametrize(
    "name", ["liked", "watched", "is_favorite", "in_cart", "thumbs_up", "added_to_cart", "gekauft"]
)
def test_a_false_flag_is_read_against_the_item(name):
    no, yes = types(name, "false", "true", columns={"event": name})
    assert (usual_reading(no) in AGAINST, usual_reading(yes) in AGAINST) == (True, False)


@pytest.mark.parametrize(
    ("name", "event"),
    [
        ("returns.csv", "return"),
        ("Customer_Returns_2024.csv", "return"),
        ("order_returns.csv", "return"),
        ("sales_returns.csv", "return"),
        ("dislikes.csv", "dislike"),
        ("not-interested.csv", "not interested"),
        ("orders_and_returns.csv", "interaction"),
        ("orders-returns.csv", "interaction"),
        ("no-returns.csv", "interaction"),
    ],
)
def test_a_file_may_name_the_type_of_its_rows(name, event):
    data = read_dataset(zip_of({name: "user,item\nb,x", "more.csv": "user,item,event\nc,x,buy"}))
    assert data.events["event"].to_list() == [event, "buy"]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Quantity", [2, -2, 0], [2, -2, 0]),
        ("Quantity", ['"1,200"', "(700)", "500-", ""], [1200, -700, -500, None]),
        ("amount", ["£7.50", "-£2"], [7.5, -2]),
        ("weight,quantity", ["0.4,3"], [3]),
        ("units", ["kg"], [None]),
        ("quantity,total", ["2,9.50", "2,-9.50"], [2, -2]),
        ("price", ["9.50", "-9.50"], [None, -1]),
        ("event,value", ["play,4"], [4]),
    ],
)
def test_amounts_are_values(header, cells, expected):
    data = log(header, *cells)
    assert (data.events["value"].to_list(), data.settings.scale) == (expected, None)


@pytest.mark.parametrize(
    ("column", "cells", "meaning", "expected"),
    [
        ("gekauft", [1, 0], "event", ["interaction", "no interaction"]),
        ("what", ["top", "meh", "dislike"], "event", ["top", "meh", "dislike"]),
        ("Menge", [30, -2], "value", [30, -2]),
        ("value", [4, 1], "value", [4, 1]),
        ("score", [700, 9000], "value", [700, 9000]),
        ("score", [1] * 60 + [5], "value", [1] * 60 + [5]),
    ],
)
def test_what_may_speak_against_an_item_is_asked(column, cells, meaning, expected):
    with pytest.raises(InputError, match=f"--{meaning}-column"):
        log(column, *cells)
    events = log(column, *cells, columns={meaning: column}).events
    assert events.sort(pl.col("item").cast(pl.String).cast(int))[meaning].to_list() == expected


def test_stated_types_are_stored_and_find_their_column():
    data = log("Art", "Zukauf", "Zurück", event_types={"ZURÜCK": "Return", "zukauf": "strong"})
    assert data.events["event"].to_list() == ["zukauf", "zurück"]
    assert data.settings.event_types == {"zurück": "return", "zukauf": "strong"}


@pytest.mark.parametrize(
    ("stated", "message"),
    [({"a": "bad"}, "cannot be read as 'bad'"), (["a"], "must map"), ({"rating": "weak"}, "value")],
)
def test_a_mistake_in_event_types_is_named(stated, message):
    with pytest.raises(InputError, match=message):
        log("event", "a", event_types=stated)


@pytest.mark.parametrize("column", ["value", "rating"])
def test_rating_rows_in_a_log_are_ratings(column):
    data = log(f"event,{column}", "view,", "rating,4.5", "Rated,2", "rated,")
    assert data.ratings["item", "rating"].rows() == [("1", 4.5), ("2", 2)]
    assert data.events["item", "event"].rows() == [("0", "view"), ("3", "rated")]
    assert data.settings.scale == (0, 5)
    for cell in ("", "45"):
        with pytest.raises(InputError, match=f"line 4, column {column}: .* is not a rating"):
            log(f"event,{column}", "rating,4", "rating,3", f"rating,{cell}")


def test_a_purchase_with_a_rating_is_both():
    data = log("action,rating,quantity", "purchase,5,2", "view,0,", "rating,0,", zeros="unrated")
    assert data.ratings.rows() == [("a", "0", 5, None)]
    assert data.events["event", "value"].rows() == [
        ("purchase", 2),
        ("view", None),
        ("rated", None),
    ]


def test_a_log_in_which_few_rows_have_a_rating():
    for header, cell in (("quantity", 2), ("event", "zap")):
        data = log(f"{header},rating", f"{cell},", f"{cell},", f"{cell},4")
        assert (len(data.events), data.ratings["item"].to_list()) == (3, ["2"])
    assert log("n,rating", "2,4", columns={"value": "n"}).events["value"].to_list() == [2]


def test_a_log_with_a_tag_column_is_still_a_log():
    assert types("tag,event", "sale,view") == ["view"]


def test_a_flag_or_review_beside_a_rating_is_no_type():
    assert log("rating,Action,feedback", "4,1,Arrived late", "3,0,Good").events.is_empty()


@pytest.mark.parametrize("nobody", ["", " ", "NULL", "\\N", "NaN"])
def test_rows_with_no_user_are_no_errors(nobody):
    data = read_dataset(table("user,item,qty", "ann,7.0,1", f"{nobody},POST,many"))
    assert happened(data) == [("ann", "7", "interaction", 1, None)]
    with pytest.raises(InputError, match=r"No row of .* has a user"):
        read_dataset(table("user,item,qty", f"{nobody},x,1"))


@pytest.mark.parametrize(
    ("header", "cell", "message"),
    [
        ("event", "a\0b", "line 3, column event: .* not text"),
        ("event", "a" * 101, "longer than 100"),
        ("session", "a\0b", "not text"),
        ("event_id", "a" * 1001, "longer than 1,000"),
        ("quantity", "1e16", "is over 1e"),
        ("quantity", "some", "'some' is not a number"),
    ],
)
def test_a_bad_cell_names_its_row(header, cell, message):
    frame = {"user": ["a"] * 3, "item": list("xyz"), header: ["1", "2", cell]}
    with pytest.raises(InputError, match=message.replace("line", "row")):
        read_dataset(frame)
    assert len(read_dataset(frame, skip_bad_rows=True).events) == 2


def test_types_are_limited():
    with pytest.raises(InputError, match="1,001 types of event"):
        log("event", *(f"t{n}" for n in range(1001)))


def test_an_id_makes_two_rows_one_event_or_two():
    rows = "e1,a,x,1", "e2,a,x,1", "e2,a,x,2"
    assert read_dataset(table("event_id,user,item,qty", *rows)).events["id"].to_list() == [
        "e1",
        "e2",
    ]
    concerts = read_dataset(table("event_id,user,item", "gig,a,x", "gig,a,y"))
    assert concerts.events["item", "id"].rows() == [("x", None), ("y", None)]


def test_what_is_constant_for_an_item_describes_it():
    flavours, homes = {"x": "mint", "y": "plum", "z": "mint"}, {"a": "UK", "b": "UK", "c": "FR"}
    rows = [
        f"{user},{item},{flavours[item]},{homes[user]},{'AB'[(n + m) % 2]},EUR,{2 if n else 1},A"
        for n, user in enumerate("abc")
        for m, item in enumerate("xyz")
    ]
    data = read_dataset(table("user,item,flavour,land,till,currency,price,brand", *rows))
    assert set(data.attributes["name"]) == {"flavour", "price", "brand"}
    assert values(data, "flavour") == list(flavours.items())
    assert values(data, "price") == [("x", 2), ("y", 2), ("z", 2)]


def test_a_country_that_nearly_all_users_share_describes_no_item():
    rows = (f"{u},{i},{'FR' if u == 0 else 'UK'}" for u in range(30) for i in range(5))
    assert read_dataset(table("user,item,land", *rows)).attributes.is_empty()
