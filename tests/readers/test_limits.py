"""Each stated limit on a file, from both sides."""

import gzip

import pytest

from reelgraph import InputError
from reelgraph.domain.checks import MAX_TEXT_LENGTH
from reelgraph.domain.records import MAX_ID_LENGTH
from reelgraph.readers import archives, formats, headers, text
from reelgraph.readers.archives import File
from reelgraph.readers.datasets import read_dataset
from reelgraph.readers.formats import read_table
from tests.readers.test_cells import workbook
from tests.readers.test_datasets import zip_of


def columns(count):
    read_dataset(b"user,item" + b",x" * (count - 2) + b"\n1,2\n")


def files_in_a_zip(count):
    read_dataset(zip_of({"ratings.csv": "1,2,3"} | {f"{n}.png": "" for n in range(count - 1)}))


def id_length(length):
    read_dataset(b"user,item\n1," + b"x" * length)


def title_length(length):
    read_dataset(b"item,title\n1," + b"x" * length)


def line_length(length):
    list(text.blocks_of(File.of(b"a,b\n" + b"x" * length + b"\r\nc,d\n", "f"), text.Hints(), []))


def unpacked_size(size):
    File.of(gzip.compress(bytes(size)), "f").content()


def growth(times):
    File("f", 2**20, bytes).check_unpacked(times * 2**20)


def size_of_a_large_archive(size):
    File("f", 2**30, bytes).check_unpacked(size)


@pytest.mark.parametrize(
    ("read", "limit", "message"),
    [
        (columns, headers.MAX_COLUMNS, "more than 2,000 columns"),
        (files_in_a_zip, archives.MAX_MEMBERS, "more than 2,000 files"),
        (id_length, MAX_ID_LENGTH, "longer than 1,000"),
        (title_length, MAX_TEXT_LENGTH, "longer than 10,000"),
        (line_length, text.MAX_LINE_LENGTH, "over 16 MB"),
        (unpacked_size, archives.ALWAYS_ALLOWED, "past the limit"),
        (growth, archives.MAX_GROWTH, "200 times"),
        (size_of_a_large_archive, archives.MAX_UNPACKED, "8 GB"),
    ],
)
def test_the_limit_is_allowed_and_one_more_is_not(read, limit, message):
    read(limit)
    with pytest.raises(InputError, match=message):
        read(limit + 1)


def test_the_cells_of_a_workbook(monkeypatch):
    monkeypatch.setattr(formats, "MAX_CELLS", 6)
    cells = [["user", "item"], [1, 2], [1, 3]]
    assert len(read_table(workbook(A=cells))) == 2
    with pytest.raises(InputError, match="more than 6 cells"):
        read_table(workbook(A=cells, B=[["x"]]))
