"""Attributes through the public calls: how they are kept, and what their links serve."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import reelgraph
from reelgraph import InputError, NotFoundError
from tests.support import items

pytestmark = pytest.mark.usefixtures("no_background")

MUG = {
    "brand": "Acme",
    "colours": ["red", "white"],
    "description": "Holds tea",
    "in_stock": True,
    "price": 7.5,
    "released": "2024-05-01",
}


@pytest.fixture
def graph(empty_graph):
    empty_graph.add_item("mug", "Red mug", attributes=MUG)
    empty_graph.update_items(
        [
            {"item": "cup", "title": "Cup", "Brand": "ACME", "price": "3", "In stock": "no"},
            {"item": "pot", "attributes": {"brand": "Zeta", "colours": "Red", "year": 2020}},
        ]
    )
    return empty_graph


def kinds(graph):
    return {each.name: each.kind for each in graph.stats().attributes}


def test_values_come_back_with_one_spelling_and_one_kind(graph):
    for _ in range(2):
        assert graph.item("mug").attributes == MUG
        assert graph.item("cup").attributes == {"brand": "Acme", "in_stock": False, "price": 3}
        assert graph.item("pot").attributes == {"brand": "Zeta", "colours": ["red"]}
        assert graph.item("pot").year == 2020
        assert [*kinds(graph).values()] == ["link", "link", "text", "flag", "number", "date"]
        graph.refresh()


def test_an_update_changes_only_what_it_names_and_a_replacement_all(graph):
    graph.update_items(pl.DataFrame({"item": ["mug"], "price": [8], "colours": [None]}))
    kept = {name: value for name, value in MUG.items() if name != "colours"} | {"price": 8}
    assert (graph.item("mug").title, graph.item("mug").attributes) == ("Red mug", kept)
    graph.add_item("mug", "Mug", replace=True)
    assert graph.item("mug").attributes == kept
    graph.add_item("mug", "Mug", attributes={"price": 1}, replace=True)
    assert graph.item("mug").attributes == {"price": 1}


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (np.float32(0.5), 0.5),
        (Decimal("7.50"), 7.5),
        (np.True_, True),
        (2**60, str(2**60)),
        (date(2024, 5, 1), "2024-05-01"),
        (datetime.fromisoformat("2024-05-01T12:00:00.5+02:00"), "2024-05-01T10:00:00"),
        (("b", 1, "b"), ["b", "1"]),
        ("2024-05-01T12:00:00.5+02:00", "2024-05-01T10:00:00"),
        ("2024-05-01 12:00:00Z", "2024-05-01T12:00:00"),
        (float("nan"), None),
        (pd.NA, None),
        (pd.NaT, None),
        (" ", None),
    ],
)
def test_pythons_own_values_are_taken(tmp_path, given, kept):
    with reelgraph.connect(tmp_path / "g.db") as graph:
        graph.add_item("x", attributes={"it": given})
        assert graph.item("x").attributes.get("it") == kept


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"item": "x", "price": "cheap"}, "price holds numbers, and cannot take 'cheap'"),
        ({"item": "x", "in_stock": 3}, "in_stock holds true or false"),
        ({"item": "x", "released": "soon"}, "released holds dates"),
        ({"item": "x", "size": {"a": 1}}, "size must be a number"),
        ({"item": "x", "size": float("inf")}, "size must be a number"),
        ({"item": "x", "year": 1.5}, "year must be a whole number"),
        ({"item": "x", "": 1}, "attribute name"),
        ({"item": "x", **{f"a{number}": 1 for number in range(501)}}, "at most 500 attributes"),
        ({"title": "x"}, "the key 'item'"),
    ],
)
def test_one_bad_row_changes_nothing(tmp_path, row, cause):
    with reelgraph.connect(tmp_path / "g.db") as graph:
        graph.add_item("mug", attributes=MUG)
        with pytest.raises(InputError, match=f"Row 2: .*{cause}"):
            graph.update_items([{"item": "mug", "price": 1}, row])
        assert (graph.stats().items, graph.item("mug").attributes) == (1, MUG)


def test_an_item_that_an_event_added_may_be_described_once(graph):
    graph.record("ann", "jug", "purchase")
    graph.add_item("jug", "Blue jug", attributes={"price": 9})
    assert (graph.item("jug").title, graph.item("jug").attributes) == ("Blue jug", {"price": 9})
    with pytest.raises(InputError, match="exists already"):
        graph.add_item("jug", "Green jug")


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("added=2024", "bc"),
        ("added=2023|2024-05-01T10", "ac"),
        ("added!=2024-05-01", "ade"),
        ("added<2024-05-01T10:30", "ab"),
        ("added<=2024-05", "abc"),
        ("added>2024", "d"),
        ("added>=2024-05-01", "bcd"),
    ],
)
def test_dates_are_compared_as_far_as_they_are_written(empty_graph, condition, expected):
    dates = ["2023-12-31", "2024-05-01", "2024-05-01T10:30:00", "2025-01-01", None]
    empty_graph.update_items({"item": a, "added": b} for a, b in zip("abcde", dates, strict=True))
    for _ in ("replayed", "projected"):
        found = empty_graph.recommend(history=[], among=[*"abcde"], where=condition)
        assert "".join(sorted(items(found))) == expected
        empty_graph.refresh()


def test_links_serve_likeness_reasons_paths_nodes_and_drawings(graph):
    graph.record("ann", "mug")
    best = graph.recommend("ann", method="content", why=True)[0]
    assert (best.item, best.why) == ("cup", "It is by Acme, like others you liked.")
    assert best.reasons[0][:3] == ("brand", "Acme", "Acme")
    assert graph.user("ann").favourites["brand"] == (("Acme", 1),)
    reached = [
        (path.relation, path.name, path.item) for path in graph.explore("mug", 2) if path.item
    ]
    assert reached == [("brand", "Acme", "cup"), ("colours", "red", "pot")]
    node = graph.node("Brands", "acme")
    assert (node[:4], items(node.items)) == (("brand", "Acme", "Acme", 2), ["mug", "cup"])
    assert ("brand", "Acme") in [node[:2] for node in graph.draw_item("mug").subgraph.nodes]
    with pytest.raises(NotFoundError, match=r"No item has the brand 'Acne'.*Acme, Zeta"):
        graph.node("brand", "Acne")
    with pytest.raises(InputError, match=r"Unknown relation 'price'.*brand, colours"):
        graph.node("price", "3")


def test_the_profile_says_what_is_a_link_and_how_to_speak_of_it(graph):
    graph.record("ann", "mug")
    graph.set_relation("brand", phrase="comes from {}")
    assert graph.explain("ann", "cup", method="content").summary.startswith("It comes from Acme")
    graph.set_relation("brand", linked=False)
    graph.set_relation("description")
    assert (kinds(graph)["brand"], kinds(graph)["description"]) == ("text", "link")
    assert graph.item("mug").attributes == MUG
    with pytest.raises(InputError, match="price holds numbers"):
        graph.set_relation("price")


def test_among_many_items_only_text_that_repeats_becomes_links(tmp_path):
    rows = [{"item": n, "maker": f"m{n % 3}", "serial": f"s{n}"} for n in range(30)]
    with reelgraph.connect(tmp_path / "g.db") as graph:
        graph.update_items(rows)
        assert kinds(graph) == {"maker": "link", "serial": "text"}


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda graph: graph.update_items([{"item": "mug", "discount": None}]),
        lambda graph: graph.add_item("mug", attributes={}, replace=True),
        lambda graph: graph.import_data(pl.DataFrame({"item": ["mug"], "discount": [""]})),
    ],
)
def test_a_rule_outlives_the_last_value_of_its_attribute(tmp_path, withdraw):
    with reelgraph.connect(tmp_path / "g.db") as graph:
        graph.update_items([{"item": "mug", "discount": 10}, {"item": "cup"}])
        withdraw(graph)
        graph.refresh()
        found = graph.recommend(history=[], among=["mug", "cup"], where="discount>5")
        assert (found, found.note[:40]) == ([], "No item has the attribute discount now. ")
        graph.update_items([{"item": "cup", "discount": 20}])
        assert items(graph.recommend(history=[], among=["mug", "cup"], where="discount>5")) == [
            "cup"
        ]


def test_a_new_item_that_a_rule_asks_for_is_listed(graph):
    graph.record("ann", "mug")
    graph.add_item("new", attributes={"brand": "Neu"})
    (found,) = graph.recommend("ann", where="brand=Neu")
    assert (found.item, found.score, found.fallback) == ("new", 0, True)
