import csv
import json
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reelgraph
from reelgraph import InputError
from reelgraph.domain.attributes import Link, as_rows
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
amounts, labels = st.none() | st.floats(-1e15, 1e15), st.none() | ids
TYPES = ["interaction", "view", "return", "=add to cart", "7", "null"]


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
        "events": (users, items, st.sampled_from(TYPES), amounts, times, labels, labels),
        "nodes": (st.just("brand"), people, texts),
    }
    tables = {name: draw(st.lists(st.tuples(*row), max_size=12)) for name, row in columns.items()}
    names = st.sampled_from(["brand", "genre", "In Stock", "=price"])
    links = st.lists(st.builds(Link, people, st.none(), texts), unique_by=lambda link: link.node)
    value = st.booleans() | st.floats(allow_nan=False, allow_infinity=False) | ids | links
    described = draw(st.dictionaries(st.tuples(items, names), value, max_size=8))
    fit = {key: each for key, each in described.items() if key[1] != "genre" or type(each) is list}
    return tables | {"attributes": [row for key in fit for row in as_rows(*key, fit[key])]}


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
        original.set_event_type("7", "dislike")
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


def test_relations_come_back_and_a_graph_keeps_its_own_settings(graph, tmp_path):
    graph.import_data(b"item,brand,shelf\n1,Acme,A", event_types={"zap": "strong", "meh": "ignore"})
    graph.set_relation("brand", phrase="comes from {}")
    graph.set_relation("shelf", linked=False)
    graph.export(tmp_path / "out")
    with reelgraph.connect(tmp_path / "copy.db") as copy:
        copy.import_data(tmp_path / "out")
        assert everything(copy) == everything(graph)
        copy.set_event_type("zap", "dislike")
        assert not copy.import_data(tmp_path / "out").written


def test_a_copied_attribute_takes_the_spelling_of_the_graph(graph, tmp_path):
    graph.update_items([{"item": "1", "Brand": "Acme"}])
    with reelgraph.connect(tmp_path / "other.db") as other:
        other.import_data(b"item,brand\n2,Acme")
    assert graph.import_data(tmp_path / "other.db").links == ()
    assert graph.item("2").attributes == {"Brand": "Acme"}


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_an_export_of_the_first_release_imports_whole(empty_graph, form):
    """Reelgraph 0.1.0 wrote these folders."""
    folder = Path(__file__).parent / "exports-0.1.0"
    empty_graph.import_data(folder / f"films-{form}")
    heat = empty_graph.item("1")
    assert heat[1:4] == ("=Heat (1995)", 1995, ("Crime", "Drama"))
    assert heat.credits == (
        ("p1", "Mia Mann", "director", None),
        ("p3", "Zoe Ek", "actor", "Eady"),
        ("p2", "Al Pace", "actor", "Vince"),
    )
    assert (heat.tags, heat.imdb_id, heat.tmdb_id) == (("heist",), "0113277", "949")
    assert (empty_graph.item("007").hidden, empty_graph.user("ann").name) == (True, "Ann Lee")
    assert [row[::2] for row in empty_graph.ratings("ann")] == [("1", 9), ("007", 3.5)]
    settings = live_graph(empty_graph).store.read().settings
    assert settings[:3] == ((1, 10), "pearson", {"min_shared": 3})
    assert not empty_graph.import_data(folder / f"films-{form}").written

    assert empty_graph.import_data(folder / f"log-{form}").events.added == 2
    events = [(each.item, each.event, each.timestamp) for each in empty_graph.events("cy")]
    assert events == [("x", "interaction", 900_000_000), ("y", "interaction", None)]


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
    assert len(list(folder.iterdir())) == 11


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


EVENTS = "user,item,event,value,timestamp,session,id"
ATTRIBUTES = "item,name,text,number,flag,role,position"


def manifest(**settings):
    return {"format": 2, "settings": settings}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("ratings.csv", "user,item,rating,timestamp\na,1,45,", "row 2, column rating: '45'"),
        ("ratings.csv", "user;item;rating;timestamp\na;1;4;", "not as it was exported"),
        ("tags.csv", None, "lacks its tags file"),
        ("events.csv", None, "lacks its events file"),
        ("events.csv", f"{EVENTS}\na,1,rating,4,,,", "column event: 'rating' is not allowed"),
        ("events.csv", f"{EVENTS}\na,1,View,,,,", "column event: 'View' is not allowed"),
        ("attributes.csv", f"{ATTRIBUTES}\n1,price,a,2,,,", "must have one value"),
        ("reelgraph.json", manifest(colour=1), "damaged.*'colour'"),
        ("reelgraph.json", manifest(scale=[5, 1]), "damaged.*lowest and the highest"),
        ("reelgraph.json", manifest(synthetic="no"), "damaged.*true or false"),
        ("reelgraph.json", manifest(event_types={"a": "b"}), "damaged.*read as 'b'"),
        ("reelgraph.json", manifest(relations=["brand"]), "damaged"),
        ("reelgraph.json", manifest(relations={"a": {"many": 1}}), "damaged.*as its many"),
        ("reelgraph.json", manifest(relations={"a": {"phrase": "{0.x}"}}), "damaged.*phrase"),
        ("reelgraph.json", "{", "is damaged"),
        ("reelgraph.json", {"format": 3}, "newer Reelgraph"),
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
