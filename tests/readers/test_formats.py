import io
import json

import pytest
import xlsxwriter

from reelgraph import InputError
from reelgraph.readers import text
from reelgraph.readers.datasets import read_dataset
from reelgraph.readers.formats import read_table

RECORDS = [{"user": "a", "item": "x", "rating": 4}, {"user": "b", "item": "y", "rating": 2.5}]
RATINGS = [("a", "x", 4), ("b", "y", 2.5)]


def ratings_in(source, **options):
    return sorted(read_dataset(source, **options).ratings.select("user", "item", "rating").rows())


@pytest.mark.parametrize("encoding", ["iso2022_jp", "utf-7", "shift_jis", "utf-16-be", "utf-32"])
def test_a_named_encoding_holds_across_blocks(monkeypatch, encoding):
    # In ISO-2022-JP, one of the bytes of あ is that of a quote.
    monkeypatch.setattr(text, "BLOCK_SIZE", 64)
    titles = [f"あの夏 {number}" for number in range(30)]
    data = "\n".join(["title,rating", *(f"{title},4" for title in titles)]).encode(encoding)
    assert read_table(data, encoding=encoding).text("title").to_list() == titles


@pytest.mark.parametrize("encoding", ["nonsense", "hex", "utf\0"])
def test_an_unknown_encoding_is_an_error_for_plain_ascii_too(encoding):
    with pytest.raises(InputError, match="Unknown encoding"):
        read_table(b"title,rating\nHeat,4\n", encoding=encoding)


def test_a_wrong_encoding_is_an_error():
    with pytest.raises(InputError, match=r"is not utf-8 text.*--encoding"):
        read_table("title,rating\nAmélie,4\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "wrapper", [{"ratings": RECORDS}, {"page": 1, "tags": ["new"], "errors": [], "data": RECORDS}]
)
def test_json_may_wrap_its_array(monkeypatch, wrapper, indent):
    monkeypatch.setattr(text, "BLOCK_SIZE", 32)
    assert ratings_in(json.dumps(wrapper, indent=indent).encode()) == RATINGS


def test_several_wrapped_arrays_are_named():
    with pytest.raises(InputError, match="several arrays: old, new"):
        read_table(json.dumps({"old": RECORDS, "new": RECORDS}).encode())


@pytest.mark.parametrize("count", [1, 2])
def test_a_record_that_holds_an_array_is_no_wrapper(count):
    line = json.dumps({"id": 7, "title": "Heat", "genres": [{"id": 1, "name": "Crime"}]})
    table = read_table(f"{line}\n".encode() * count)
    assert table.text("title").to_list() == ["Heat"] * count


def test_inner_objects_give_their_usual_fields_and_no_others():
    records = [
        {"user": {"id": user}, "movie": {"id": item}, "rating": rating, "details": {item: 1}}
        for user, item, rating in RATINGS
    ]
    data = json.dumps(records).encode()
    assert read_table(data).columns == ["user.id", "movie.id", "rating", "details"]
    assert ratings_in(data) == RATINGS


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#REF!"])
@pytest.mark.parametrize("column", ["user", "item", "rating"])
def test_a_failed_formula_is_a_bad_cell(column, error):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for place, row in enumerate([list(RECORDS[0]), *RATINGS]):
            sheet.write_row(place, 0, row)
        sheet.write_formula(2, list(RECORDS[0]).index(column), "=1/0", None, error)
    with pytest.raises(InputError, match=f"row 3, column {column}: '{error}'"):
        ratings_in(data.getvalue())
