import csv
import json

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reelgraph
from reelgraph import InputError
from tests.support import graph_of, live_graph

AWKWARD = ["007", "7", "7.0", " a ", "=1+1", "'=1", "'", "-5", "@a", "NA", "null", "Total", "item"]
AWKWARD += [
    "a,b",
    'a"b',
    '""',
    "a\nb",
    "a\r\nb",
    "\r",
    "\ta",
    "e\u0301",
    "\ufeffa",
    "😀",
    "a|b",
    "#",
]
ids = st.sampled_from(AWKWARD) | st.text(
    st.characters(codec="utf-8", min_codepoint=1), min_size=1, max_size=4
)
texts = st.none() | st.just("") | ids
times = st.none() | st.sampled_from([-1, 0, 44_438, 20_210_830, 1_630_281_600, 253_402_300_799])
values = st.none() | st.floats(-2, 5) | st.sampled_from([0.0, 3.7, 5.0])


@st.composite
def graphs(draw):
    users, items, people = (
        st.sampled_from(draw(st.lists(ids, min_size=1, max_size=5))) for _ in range(3)
    )
    years, hidden = st.none() | st.integers(1, 9999), st.none() | st.booleans()
    jobs = st.sampled_from(["actor", "director"])
    columns = {
        "users": (users, texts),
        "items": (items, texts, years, texts, texts, hidden),
        "people": (people, texts),
        "genres": (items, ids),
        "credits": (items, people, jobs, texts, st.none() | st.integers(0, 9)),
        "tags": (users, items, ids, times),
        "ratings": (users, items, values, times),
    }
    return {name: draw(st.lists(st.tuples(*row), max_size=12)) for name, row in columns.items()}


def everything(graph):
    data = live_graph(graph).store.read()
    lists = [graph.recommend(user) for user in data.users["user"]]
    return data.settings, {name: frame.rows() for name, frame in data.tables().items()}, lists


@pytest.mark.parametrize("form", ["csv", "parquet"])
@settings(max_examples=20)
@given(graphs())
def test_export_then_import_gives_the_same_graph_and_answers(tmp_path_factory, form, tables):
    folder = tmp_path_factory.mktemp("round")
    with (
        graph_of(folder / "a.db", scale=reelgraph.Scale(-2.0, 5.0), **tables) as original,
        reelgraph.connect(folder / "b.db") as copy,
    ):
        original.export(folder / "out", form)
        copy.import_data(folder / "out")
        assert everything(copy) == everything(original)
        assert not original.import_data(folder / "out").written


@pytest.fixture
def graph(tmp_path):
    tables = {"items": [("1", "=cmd()"), ("2", "Heat")], "ratings": [("@ann", "1", 4.0)]}
    with graph_of(tmp_path / "graph.db", **tables) as graph:
        yield graph


def test_settings_and_single_files_come_back(graph, tmp_path):
    graph.set_default("pearson", min_shared=3)
    graph.export(tmp_path / "out")
    with reelgraph.connect(tmp_path / "copy.db") as copy:
        copy.import_data(tmp_path / "out" / "ratings.csv")
        assert copy.ratings("@ann")[0].rating == 4
        assert live_graph(copy).current().settings == live_graph(graph).current().settings


def test_a_spreadsheet_sees_no_formula(graph, tmp_path):
    graph.export(tmp_path / "out")
    lines = [line for f in (tmp_path / "out").glob("*.csv") for line in f.read_text().splitlines()]
    cells = {cell for row in csv.reader(lines) for cell in row}
    assert {"'=cmd()", "'@ann"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]


def test_no_file_is_overwritten(graph, tmp_path):
    (folder := tmp_path / "out").mkdir()
    assert graph.export(folder)["ratings.csv"] == 1
    (folder / "ratings.csv").write_text("mine")
    for taken in (folder, folder / "ratings.csv"):
        with pytest.raises(InputError, match="new or empty folder"):
            graph.export(taken)
    assert (folder / "ratings.csv").read_text() == "mine"
    assert len(list(folder.iterdir())) == 8


def test_a_failed_export_leaves_nothing(graph, tmp_path, monkeypatch):
    def fill_disk(frame, path):
        path.touch()
        if path.stem == "tags":
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(pl.DataFrame, "write_csv", fill_disk)
    (tmp_path / "disk").mkdir()
    with pytest.raises(InputError, match="No space left"):
        graph.export(tmp_path / "disk" / "out")
    assert not list((tmp_path / "disk").iterdir())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("ratings.csv", "user,item,rating,timestamp\na,1,45,", "row 2, column rating: '45'"),
        ("ratings.csv", "user;item;rating;timestamp\na;1;4;", "not as it was exported"),
        ("tags.csv", None, "lacks its tags file"),
        ("reelgraph.json", "{", "is damaged"),
        ("reelgraph.json", {"format": 2}, "newer Reelgraph"),
        ("reelgraph.json", {"format": 1, "settings": {"default_method": "x"}}, "Unknown method"),
    ],
)
def test_a_changed_export_is_checked(graph, tmp_path, name, content, message):
    graph.export(folder := tmp_path / "out")
    (folder / name).unlink()
    if content:
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(InputError, match=message):
        graph.import_data(folder)
