"""The public object: arguments, errors and results."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest

import reelgraph
from reelgraph import InputError, NotFoundError, StoreError
from reelgraph.domain.checks import MAX_RESULTS, MAX_TEXT_LENGTH
from reelgraph.domain.records import MAX_ID_LENGTH, Scale
from reelgraph.methods.classic.neighbors import MAX_NEIGHBORS
from tests.support import graph_of, items, live_graph

TABLES = {
    "items": [("a", "<b>Alien</b>", 1979), ("b", "Brazil", 1985), ("c", "Cube", 1997)],
    "genres": [("a", "Horror"), ("b", "Comedy"), ("c", "Horror")],
    "people": [("p1", "Ian Holm"), ("p2", "Sam Lee"), ("p3", "Sam Lee")],
    "credits": [
        ("a", "p1", "actor", "Ash", 1),
        ("b", "p1", "actor"),
        ("a", "p2", "director"),
        ("c", "p3", "actor"),
    ],
    "tags": [("bo", "a", "Space")],
    "ratings": [("ann", "b", 5, 10), ("bo", "a", 4, 30), ("bo", "b", 4.5, 20), ("bo", "c", 1)],
}


@pytest.fixture
def graph(tmp_path):
    with graph_of(tmp_path / "graph.db", **TABLES) as graph:
        yield graph


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: g.rate("ann", "a", 45), "from 0 to 5, not 45"),
        (lambda g: g.rate("ann", "a", float("nan")), "not nan"),
        (lambda g: g.rate("ann", "a", float("inf")), "not inf"),
        (lambda g: g.rate("ann", "a", True), "not True"),
        (lambda g: g.rate("ann", "a"), "not None"),
        (lambda g: g.rate("ann", "z", 3), "Unknown item 'z'"),
        (lambda g: g.rate(" ", "a", 3), "not blank"),
        (lambda g: g.rate(2.5, "a", 3), "text or a whole number"),
        (lambda g: g.rate("\ud800", "a", 3), "not text"),
        (lambda g: g.rate("ann", "a", 3, timestamp=1.8e12), "seconds since 1970"),
        (lambda g: g.rate_many([("new", "a", 3), ("new", "b", 9)]), "Row 2"),
        (lambda g: g.rate_many([("new", "a")]), r"Expected \(user, item, rating\)"),
        (lambda g: g.unrate("ann", "a"), "has not rated"),
        (lambda g: g.add_user("ann"), "exists already"),
        (lambda g: g.add_item("b", "Other"), "exists already, as 'Brazil'"),
        (lambda g: g.add_item("d", actors="Sam Lee"), "ids: p2, p3"),
        (lambda g: g.delete_user("nobody"), "Unknown user"),
        (lambda g: g.set_scale((2, 5)), "stored rating of 1"),
        (lambda g: g.set_scale("five"), "such as 0..10"),
        (lambda g: g.set_default("avoid"), "cannot be the default"),
        (lambda g: g.recommend("ann", method="pearsn"), "Unknown method 'pearsn'.*pearson"),
        (lambda g: g.recommend("ann", method="paths", threshold="high"), "a number or 'mean'"),
        (lambda g: g.recommend("ann", method="pearson", neighbors=2.5), "whole number"),
        (lambda g: g.recommend("ann", genre="Horrer"), "Comedy, Horror"),
        (lambda g: g.recommend("ann", person="Nobody"), "Unknown person"),
        (lambda g: g.recommend("ann", n=0), "n must be"),
        (lambda g: g.recommend("ann", variety=2), "from 0 to 1"),
        (lambda g: g.recommend("ann", ratings={"a": 3}), "only one"),
        (lambda g: g.recommend(), "either a user"),
        (lambda g: g.neighbors("ann", method="paths"), "closest, pearson"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(graph, call, message):
    before = live_graph(graph).stamp()

    with pytest.raises(reelgraph.ReelgraphError, match=message):
        call(graph)

    assert live_graph(graph).stamp() == before


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        (lambda g, size: g.rate("u" * size, "a", 3), MAX_ID_LENGTH),
        (lambda g, size: g.add_item("d", "t" * size, replace=True), MAX_TEXT_LENGTH),
        (lambda g, size: g.recommend("ann", size, offset=size), MAX_RESULTS),
        (lambda g, size: g.recommend("ann", size, method="paths"), MAX_RESULTS),
        (lambda g, size: g.neighbors("ann", size), MAX_NEIGHBORS),
    ],
)
def test_limits_from_both_sides(graph, call, limit):
    call(graph, limit)
    with pytest.raises(InputError):
        call(graph, limit + 1)


def test_an_item_and_a_user_are_described(graph):
    item, user = graph.item("a"), graph.user("bo")

    assert item.credits == (("p2", "Sam Lee", "director", None), ("p1", "Ian Holm", "actor", "Ash"))
    assert (item.year, item.genres, item.tags, item.ratings) == (1979, ("Horror",), ("space",), 1)
    assert (user.genres, user.actors) == ((("Comedy", 1), ("Horror", 1)), (("Ian Holm", 2),))
    assert items(graph.ratings("bo")) == ["a", "b", "c"]
    assert graph.compare("ann", "bo") == [("b", "Brazil", 5, 4.5)]
    assert [found.user for found in graph.users(text="AN")] == ["ann"]


def test_numpy_numbers_and_datetimes_are_accepted(graph):
    graph.rate(np.int64(7), "a", np.float32(3.5), timestamp=datetime(2020, 1, 1, tzinfo=UTC))

    assert graph.ratings("7", np.int32(1))[0][2:] == (3.5, 1577836800)


def test_an_empty_list_says_why(graph):
    assert "Lower `min_shared` to 1" in graph.recommend("ann", method="pearson").note
    assert "Lower `threshold`" in graph.recommend("ann", method="paths", threshold=5).note
    assert "filters" in graph.recommend("ann", method="paths", genre="Comedy").note
    assert "offset" in graph.recommend("ann", method="paths", offset=5).note


def test_the_default_threshold_follows_the_scale(tmp_path):
    ratings = [("me", "a", 7), ("you", "a", 7), ("you", "b", 6), ("you", "c", 6.5)]
    with graph_of(tmp_path / "ten.db", scale=Scale(1, 10), ratings=ratings) as graph:
        assert items(graph.recommend("me", method="paths")) == ["c"]


def test_a_saved_default_is_used_and_can_be_overridden(graph):
    graph.set_default("paths", threshold=0.5)

    assert [(r.item, r.fallback) for r in graph.recommend("ann")] == [("a", False), ("c", False)]
    assert [(r.item, r.fallback) for r in graph.recommend("ann", threshold=3)] == [("a", False)]


def test_variety_mixes_genres(tmp_path):
    counts = {"h1": 9, "h2": 8, "h3": 7, "c1": 6, "h4": 1}
    ratings = [(f"u{n}", item, 4) for item, count in counts.items() for n in range(count)]
    genres = [(item, item[0]) for item in counts]
    with graph_of(tmp_path / "mixed.db", ratings=ratings, genres=genres) as graph:
        assert items(graph.recommend(ratings={}, n=2, method="popular")) == ["h1", "h2"]
        assert items(graph.recommend(ratings={}, n=2, method="popular", variety=0.5)) == [
            "h1",
            "c1",
        ]


def test_results_convert_and_show_text_as_text(graph):
    found = graph.recommend("ann", method="paths", why=True)

    assert found.to_pandas()["item"].tolist() == found.to_polars()["item"].to_list() == ["a"]
    assert found.to_dict()["items"][0]["reasons"][0]["name"] == "Brazil"
    assert "&lt;b&gt;Alien" in found._repr_html_()
    assert graph.avoid("ann").to_polars().columns[:3] == ["item", "title", "score"]


def test_reading_a_missing_file_creates_nothing(tmp_path):
    with reelgraph.connect(tmp_path / "typo.db") as graph, pytest.raises(NotFoundError):
        graph.recommend("ann")
    with pytest.raises(StoreError, match="no database"):
        reelgraph.connect(tmp_path / "typo.db", create=False)

    assert not list(tmp_path.iterdir())


def test_a_file_that_is_not_ours_is_refused_untouched(tmp_path):
    (tmp_path / "ratings.csv").write_text("user,item,rating\n" * 50)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE users (name)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    for path in before:
        with pytest.raises(StoreError, match="not a Reelgraph database"):
            reelgraph.connect(path)

    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_closed_graph_says_so(graph):
    graph.close()

    with pytest.raises(StoreError, match="closed"):
        graph.stats()
