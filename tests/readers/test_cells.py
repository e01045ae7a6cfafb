import gzip
import io
import json
from datetime import date

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from reelgraph import InputError
from reelgraph.readers import headers, text
from reelgraph.readers.formats import read_table

HEADER = ["movieId", "title", "rating"]
ROWS = [("007", "Amélie", 4.5), ("7", 'Good, the "Bad"', 3.0)]
CSV = 'movieId,title,rating\n007,Amélie,4.5\n7,"Good, the ""Bad""",3\n'
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def workbook(**sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "dd/mm/yy"}) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in cells.items() if isinstance(cells, dict) else enumerate(cells):
                sheet.write_row(place, 0, row)
    return data.getvalue()


def parquet(frame):
    frame.write_parquet(data := io.BytesIO())
    return data.getvalue()


def read(source):
    table = read_table(source)
    item, title, rating = map(table.find, HEADER)
    columns = table.ids(item), table.text(title), table.numbers(rating)
    table.check()
    return list(zip(*columns, strict=True))


SAVED = {
    "plain": CSV.encode(),
    "Windows": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": CSV.replace("\n", "\r").encode(),
    "split accents": CSV.replace("é", "e\u0301").encode(),
    "Windows-1252": CSV.encode("cp1252"),
    "UTF-16": CSV.encode("utf-16"),
    "gzip": gzip.compress(CSV.encode()),
    "German Excel": 'sep=;\nmovieId;title;rating\n007;Amélie;4,5\n7;"Good, the ""Bad""";3'.encode(),
    "raw tabs": 'movieId\ttitle\trating\n007\tAmélie\t4.5\n7\tGood, the "Bad"\t3\n'.encode(),
    "typed": 'Movie ID , TITLE, Rating\n007 , Amélie, 4.5\n7, "Good, the ""Bad""", 3\n'.encode(),
    "title and empty rows": f"My films,,\n,,\n{CSV}\n  \n,,\n".encode(),
    "code fence": f"```csv\n{CSV}```\n".encode(),
    "two files joined": CSV.replace("\n7,", "\nmovieId,title,rating\n7,").encode(),
    "JSON Lines": "\n\n".join(map(json.dumps, RECORDS)).encode(),
    "JSON array": json.dumps(RECORDS, indent=2).encode(),
    "workbook": workbook(Notes=[["About"]], Films=[["My films"], [], HEADER, ROWS[0], [], ROWS[1]]),
    "Parquet": parquet(pl.DataFrame(RECORDS)),
    "Polars": pl.DataFrame(RECORDS).cast({"movieId": pl.Categorical}).lazy(),
    "Arrow": pa.Table.from_pylist(RECORDS),
    "pandas": pd.DataFrame(RECORDS).assign(movieId=["007", 7]).set_index("title"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(form):
    assert read(SAVED[form]) == ROWS


def test_another_encoding_can_be_named():
    table = read_table("id,title\n1,Брат\n".encode("cp1251"), encoding="cp1251")
    assert table.text("title").to_list() == ["Брат"]
    with pytest.raises(InputError, match="Unknown encoding"):
        read_table("id,title\n1,é\n".encode(), encoding="nonsense")


@pytest.mark.parametrize(
    ("data", "cells"),
    [
        (b"The Matrix,5\nToy Story 2,4\n", [("The Matrix", "5"), ("Toy Story 2", "4")]),
        (b"a newcomer\nu2\n", [("a newcomer",), ("u2",)]),
        (b"# a remark\n1  10 4.5\n2 20  3\n", [("1", "10", "4.5"), ("2", "20", "3")]),
        (b"1;10;4,5\n2;20;3,5\n", [("1", "10", "4,5"), ("2", "20", "3,5")]),
        (b'1::"Up": 2, or 3::A|B\n', [("1", '"Up": 2, or 3', "A|B")]),
        (b"x^,1\ny,2\n", [("x^", "1"), ("y", "2")]),  # starts as zlib data does
        (b"1,2\n2,1\n", [("1", "2"), ("2", "1")]),
    ],
)
def test_without_a_header_every_row_is_data(data, cells):
    table = read_table(data)
    assert not table.has_header
    assert table.cells.rows() == cells


def test_bad_rows_are_named_by_their_line_in_the_file():
    lines = ["Title", "item,title,rating", '1,"two', 'lines",4', "", "2,b,x", '3,"open,4']
    table = read_table("\n".join([*lines, "4,d,4,5", "5,e,5", "Total,,13"]).encode(), name="f.csv")
    ratings = table.numbers("rating")
    assert [(row.line, row.column) for row in table.bad_rows()] == [
        (6, "rating"),
        (7, None),
        (8, None),
        (10, "item"),
    ]
    assert ratings.filter(table.good).to_list() == [4, 5]
    with pytest.raises(InputError, match=r"f.csv, line 6, column rating: 'x' is not a number. 4 "):
        table.check()


awkward = st.text('ab ,"\n;é', min_size=1, max_size=6).map(lambda middle: f"x{middle}y")


@given(st.lists(awkward | st.just("plain"), min_size=1, max_size=40), st.integers(60, 200))
def test_blocks_and_enums_change_nothing(monkeypatch, titles, block_size):
    monkeypatch.setattr(text, "BLOCK_SIZE", block_size)
    monkeypatch.setattr(headers, "_MANY_ROWS", 2)
    frame = pl.DataFrame({"movieId": "1", "title": titles, "rating": 4.0})
    data = frame.write_csv().encode()
    assert read(data) == frame.rows()
    starts = [2 + sum(title.count("\n") + 1 for title in titles[:n]) for n in range(len(titles))]
    assert read_table(data).lines.to_list() == starts


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"[]\n", "is empty"),
        (pd.DataFrame(), "is empty"),
        (b"PAR1 and no more", "not readable Parquet"),
        (gzip.compress(CSV.encode())[:-12], "damaged or incomplete"),
        (workbook(A=[HEADER])[:-40], "damaged or incomplete"),
        (b"\xd0\xcf\x11\xe0 an old document", "not a readable workbook"),
        (bytes(range(256)) * 9, "not text"),
        (b'[{"a": 1}, {', "not valid JSON"),
        (b'{"title": "\\ud800"}', "half a character"),
        (b"user,item" + b",x" * 3000 + b"\n1,2\n", "more than 2,000 columns"),
        (b"user,item" + b",x" * 1000 + b"\n1,2" * 5000, "is no table"),
        (workbook(A={0: HEADER, 1_000_000: [""] * 99 + ["stray"]}), "span more than"),
        (42, "Expected a path"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_gets_a_message(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data)


def column(*cells):
    return read_table({"value": list(cells)})


AUGUST_30 = 1_630_281_600


@pytest.mark.parametrize(
    "written",
    [
        *("1630281600", "1630281600.9", "1630281600000", "1630281600000000", "1,630,281,600"),
        *("2021-08-30", "2021-08-30T00:00:00Z", "2021-08-30 02:00:00+02:00", "2021/08/30"),
        *("30/08/2021", "8/30/21", "8/30/2021 12:00 AM", "30.08.2021 00:00", "30 Aug 2021"),
        *("August 30, 2021", "30-Aug-21", "20210830", "44438", date(2021, 8, 30)),
    ],
)
def test_times(written):
    table = column(written, None)
    assert table.timestamps("value").to_list() == [AUGUST_30, None]
    table.check()


def test_a_date_that_reads_two_ways_needs_a_flag_or_a_neighbour_that_tells():
    with pytest.raises(InputError, match=r"row 2, column value: '01/02/2021'.*--dates day-first"):
        column("03/03/2021", "01/02/2021").timestamps("value")
    january_2, february_1 = 1_609_545_600, 1_612_137_600
    assert column("01/02/2021").timestamps("value", "day-first")[0] == february_1
    assert column("01/02/2021").timestamps("value", "month-first")[0] == january_2
    assert column("01/02/2021", "8/30/2021").timestamps("value")[0] == january_2
    assert column("01.02.2021").timestamps("value")[0] == february_1


@pytest.mark.parametrize(
    "written", ["soon", "12:30", "2021-02-30", "8/30/2021", "30 Aug 2021 10:00 CST", "1e40"]
)
def test_what_is_no_time_is_a_bad_row(written):
    table = column("30/08/2021", "31/08/2021", "n/a", written)
    table.timestamps("value")
    assert [row.value for row in table.bad_rows()] == [written]


def test_numbers():
    table = column("4,5", " 4.5", "45e-1", "\uff14.\uff15", "−1", "", "1,234", "inf", "NaN")
    assert table.numbers("value").to_list() == [4.5, 4.5, 4.5, 4.5, -1, None, None, None, None]
    assert [row.value for row in table.bad_rows()] == ["1,234", "inf", "NaN"]
    narrow = read_table(pl.DataFrame({"value": [3.7]}, schema={"value": pl.Float32}))
    assert narrow.numbers("value").to_list() == [3.7]


def test_ids():
    assert column("7.0", "007").ids("value").to_list() == ["7", "007"]
    assert column(7.0, 8.0).ids("value").to_list() == ["7", "8"]
    assert column("7.0", "7.1").ids("value").to_list() == ["7.0", "7.1"]
    table = column("NA", "", "9.78031E+12", "x" * 1001, "a\0", "1E+05")
    table.ids("value")
    assert [row.line for row in table.bad_rows()] == [2, 3, 4, 5, 6]


def test_stray_quotes_that_chain_from_line_to_line_swallow_no_row():
    table = read_table(b"item,title\n" + b'a","\n' * 20_000 + b"1,Heat\n")
    assert (len(table), table.cells.row(-1)) == (20_001, ("1", "Heat"))


def test_the_header_of_unnamed_pandas_columns_is_not_taken_for_a_rating():
    saved = pd.DataFrame([(7, 8, 4), (9, 8, 5)]).to_csv(index=False).encode()
    with pytest.raises(InputError, match=r"Line 1 .* may be data, or the header"):
        read_table(saved)
    assert len(read_table(b"user,item,rating\n" + saved)) == 3
