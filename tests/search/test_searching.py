import pytest
from hypothesis import given
from hypothesis import strategies as st

import reelgraph
from reelgraph import InputError
from tests.support import graph_of, items


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("the matrix", "matrix"),
        ("MATRIX", "matrix"),
        ("Matrix, The (1999)", "matrix"),
        ("matirx", "matrix"),
        ("matrix rel", "reloaded"),
        ("Amélie", "amelie"),
        ("Ame\u0301lie", "amelie"),
        ("fabuleux destin", "amelie"),
        ("se7en", "seven"),
        ("spiderman", "spider-man"),
        ("godfather 2", "godfather-2"),
        ("new hope", "star-wars"),
        ("shawshenk redemtion", "shawshank"),
        ("shawshe", "shawshank"),
        ("dune 1984", "dune-84"),
        ("Dune (1984)", "dune-84"),
        ("la confidential", "la"),
        ("500 days", "500"),
        ("alien 3", "alien-3"),
        ("sondag and fredag", "oslo"),
        ("БРАТ", "brother"),
        ("侍", "samurai"),
        ("$", "signs"),
        ("heat", "heat"),
        ("the heat", "the-heat"),
    ],
)
def test_the_meant_item_is_first(graph, text, first):
    assert graph.search(text)[0].item == first


def test_the_most_rated_comes_first_among_equals(graph):
    assert items(graph.search("mat")) == ["matrix", "matilda", "reloaded"]
    assert items(graph.search("dune")) == ["dune-00", "dune-84"]
    graph.rate_many((f"new{user}", "dune-84", 3) for user in range(4))
    assert graph.search("dune")[0] == ("dune-84", "Dune (1984)", 1.0, 1984, 5)


def test_an_item_stays_listed_at_every_keystroke(graph):
    text = "The Matrix Reloaded"
    for typed in range(3, len(text) + 1):
        assert "reloaded" in items(graph.search(text[:typed])), text[:typed]


def test_no_text_lists_the_most_rated_and_any_list_starts_a_longer_one(graph):
    everything = items(graph.search(" ", 100))
    assert everything[:3] == ["matrix", "godfather", "star-wars"]
    for n in range(1, len(everything)):
        assert items(graph.search("", n)) == everything[:n]


def test_it_follows_changes_to_the_catalogue(graph):
    assert len(graph.search("mat")) == 3
    graph.hide_item("matrix")
    graph.delete_item("matilda")
    graph.add_item("new", "Match Point", year=2005)
    graph.add_item("reloaded", "Renamed", replace=True)
    assert items(graph.search("mat")) == ["new"]
    assert not {"matrix", "matilda"} & set(items(graph.search("", 100)))


def test_ratings_and_a_refresh_reuse_the_index(graph):
    def index():
        return graph._titles()._index

    before = index()
    graph.rate("me", "heat", 4)
    graph.refresh()
    assert index() is before


def test_an_empty_answer_says_why(graph, tmp_path):
    assert graph.search("qqqqzz").note == "No title is like 'qqqqzz'."
    with reelgraph.connect(tmp_path / "empty.db") as empty:
        assert empty.search("alien") == []
        assert empty.search().note == "There are no items."


@pytest.mark.parametrize("arguments", [(None,), (7,), ("x" * 10_001,), ("a\0",), ("a", 0)])
def test_bad_arguments_are_refused(graph, arguments):
    with pytest.raises(InputError):
        graph.search(*arguments)


TITLES = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1) | st.text(
    "ab (),.:'1", min_size=1
)


@given(st.lists(TITLES.filter(str.strip), min_size=1, max_size=6))
def test_any_title_finds_its_own_item(tmp_path_factory, titles):
    rows = [(str(number), title) for number, title in enumerate(titles)]
    with graph_of(tmp_path_factory.mktemp("any") / "t.db", items=rows) as graph:
        index = graph._titles()
        for item, title in rows:
            assert item in items(graph.search(title))
            assert int(item) in index.match(title)
