"""A catalogue's columns as attributes: their kinds, lists, names and links."""

import datetime
import json

import polars as pl
import pytest

from reelgraph import InputError
from reelgraph.domain.dataset import Dataset
from reelgraph.readers.datasets import read_dataset, read_sources
from reelgraph.readers.sources import Options
from tests.readers.test_datasets import values, zip_of
from tests.readers.test_layouts import table


def catalogue(name, *cells, **options):
    ids = [f"{n:03}" for n in range(len(cells))]
    return read_dataset({"sku": ids, "title": ids, name: list(cells)}, **options)


def read(name, *cells, **options):
    return [value for _, value in values(catalogue(name, *cells, **options), name.lower())]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("Price", ["£7.50", "$ 1,299.00", "12 EUR", "", "n/a"], [7.5, 1299, 12]),
        (
            "price",
            ["7,50", "1.299,00 €", "1.200", "1 234 567,5", "7,-"],
            [7.5, 1299, 1200, 1234567.5, 7],
        ),
        ("price", ["7.5", "8", "on request"], [7.5, 8, "on request"]),
        ("stock", ["0", "1"], [0.0, 1.0]),
        ("in_stock", ["0", "1"], [False, True]),
        ("vegan", ["Yes", "no", "TRUE"], [True, False, True]),
        ("sex", ["F", "F"], ["F", "F"]),
        ("shelf", ["007", "12"], ["007", "12"]),
        ("serial", ["12345678901234567", "1"], ["12345678901234567", "1"]),
        ("brand_id", ["7.0", "", "8.0"], ["7", "8"]),
        ("region", ["NA", "EU", "NULL"], ["NA", "EU"]),
        ("size", ["8", "XL"], ["8", "XL"]),
        ("added", ["30/08/2021", "01/02/2999"], ["2021-08-30", "2999-02-01"]),
        ("added", ["2021-08-30T12:00:00+02:00"], ["2021-08-30T10:00:00"]),
        ("release_date", ["Aug 30, 2021"], ["2021-08-30"]),
        ("added", ["44438", "44438.5"], ["2021-08-30", "2021-08-30T12:00:00"]),
        ("updated_at", [1630281600], ["2021-08-30"]),
        ("sold", ["44438"], [44438]),
        ("model", ["Galaxy S 2021"], ["Galaxy S 2021"]),
        ("added", [datetime.date(2021, 8, 30)], ["2021-08-30"]),
        ("weight", [0.1 + 0.2, None, 1e-7], [0.1 + 0.2, 1e-7]),
        ("sold", [True, None], [True]),
    ],
)
def test_a_column_is_typed_by_its_cells(name, cells, expected):
    found = read(name, *cells)
    assert found == expected
    assert [isinstance(value, bool) for value in found] == [type(e) is bool for e in expected]


@pytest.mark.parametrize(
    ("price", "count", "expected"),
    [
        ("7,50", "1.200", 1200),
        ("7.50", "1.200", 1.2),
        ("7,50", "1,200", 1.2),
        ("7.5", "1,200", 1200),
    ],
)
def test_other_columns_show_what_a_thousands_mark_is(price, count, expected):
    data = read_dataset(table("item;price;stock", f"x;{price};{count}"))
    assert values(data, "stock") == [("x", expected)]
    log = read_dataset(table("user;item;price;stock;qty", f"a;x;{price};{count};{count}"))
    assert (log.events["value"][0], values(log, "stock")) == (expected, [("x", expected)])


def test_a_thousands_mark_that_nothing_settles_is_pointed_out():
    notes = read_sources([table("item;stock", "x;1.200")], Options(), Dataset.of()).notes
    assert "'1.200' was read as 1.2" in notes[0]


def test_a_date_that_reads_two_ways_is_asked():
    with pytest.raises(InputError, match=r"column added.*--dates day-first"):
        read("added", "01/02/2024")
    assert read("added", "01/02/2024", dates="month-first") == ["2024-01-02"]
    assert catalogue("release_date", "01/02/2024").items["year"].to_list() == [2024]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("authors", ["J.K. Rowling, Mary GrandPré"], ["J.K. Rowling", "Mary GrandPré"]),
        ("author", ["Ann Lee, Bo Ek", "Al King, Jr."], ["Ann Lee", "Bo Ek", "Al King, Jr."]),
        ("authors", ["Lee, Ann; Ek, Bo"], ["Lee, Ann", "Ek, Bo"]),
        ("colour", ["red, blue", "Red"], ["red", "blue", "red"]),
        ("colour", ["red|blue|red"], ["red", "blue"]),
        ("tags", ["warm, wool"], ["warm", "wool"]),
        ("fits", ['["S, M", "L"]', "[]", "['XL']"], ["S, M", "L", "XL"]),
        ("fits", [["S", "M"], []], ["S", "M"]),
        ("brands", ["Acme, Inc., Zeta"], ["Acme, Inc.", "Zeta"]),
    ],
)
def test_lists_are_split(name, cells, expected):
    assert read(name, *cells) == expected
    assert catalogue(name, *cells).settings.relations == {name: {"many": True}}


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("brand", ["Acme, Inc.", "Acme", "Zeta, Ltd"]),
        ("authors", ["Austen, Jane", "Eliot, George", "Homer"]),
        ("artist", ["Earth, Wind & Fire", "Tyler, The Creator", "Adele"]),
        ("original_title", ["Eat, Pray, Love", "Love"]),
        ("blurb", ["Soft, warm and made to last through many winters.", "Light, and it folds."]),
        ("location", ["Paris, France", "France"]),
        ("images", ["https://a.example/w_1,h_2.jpg"]),
    ],
)
def test_commas_in_names_and_prose_split_nothing(name, cells):
    assert read(name, *cells) == cells


def test_only_short_text_that_repeats_becomes_links():
    rows = (f"{n},T{n},b{n % 3},note {n},http://x/{n % 2},{n % 2}.5,2021-08-30" for n in range(40))
    data = read_dataset(table("item,title,Brand,remark,page,price,added", *rows))
    assert data.settings.relations == {"brand": {"many": False}}
    assert data.attributes["name"].n_unique() == 5


def test_names_are_lower_case_and_none_is_lost():
    data = read_dataset(table(",item,title,Price ($),Price (€),In  Stock", "0,1,Mug,2,3,yes"))
    assert data.attributes["name"].to_list() == ["in stock", "price ($)", "price (€) 2"]


def test_a_column_that_was_refused_is_not_kept():
    data = catalogue("genres", "Drama", columns={"genres": None})
    assert data.attributes.is_empty()


def test_json_may_hold_the_attributes_in_an_object():
    row = {"item": "1", "title": "Mug", "attributes": {"brand": "Acme", "price": 7.5}}
    data = read_dataset(json.dumps(row).encode())
    assert (values(data, "brand"), values(data, "price")) == ([("1", "Acme")], [("1", 7.5)])


def test_a_catalogue_needs_no_titles_but_a_log_is_none():
    assert values(read_dataset(b"StockCode,stock\nx,3"), "stock") == [("x", 3)]
    assert values(read_dataset(b"item,keyword\nx,a\nx,b"), "keyword") == [("x", "a"), ("x", "b")]
    assert values(read_dataset(b"sku,stock,shelf\nx,,2\ny,3,1"), "stock") == [("y", 3)]
    with pytest.raises(InputError, match="no user column"):
        read_dataset(b"Kunde,item\na,x\nb,y")
    files = {"shops.csv": "id,city\n1,Rome", "log.csv": "user,item\na,x"}
    assert read_dataset(zip_of(files)).items["item"].to_list() == ["x"]


def test_text_holds_no_nul_and_has_a_limit():
    with pytest.raises(InputError, match=r"row 2, column brand: .* not text"):
        read("brand", "a", "b\0")
    assert read("fits", '["a\\u0000b"]') == ["ab"]
    assert read("blurb", "a " * 6000) == ["a " * 5000]


def test_names_and_links_are_limited():
    wide = pl.DataFrame({"item": ["1"], "title": ["Mug"], **{f"c{n}": ["x"] for n in range(501)}})
    with pytest.raises(InputError, match="501 different attributes"):
        read_dataset(wide)
    with pytest.raises(InputError, match="10,001 values of tags"):
        read("tags", "|".join(f"t{n}" for n in range(10_001)))
