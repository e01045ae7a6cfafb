"""`where`, `among` and `boost`, for every method and every kind of list."""

import polars as pl
import pytest

from reelgraph import InputError
from reelgraph.methods.registry import METHODS
from tests.methods.test_contract import crowd
from tests.support import graph_of, items

ROWS = [
    {"item": "i1", "brand": "Acme", "price": 5, "stock": True, "out": "2023-12-31", "note": "A|b"},
    {"item": "i2", "brand": "Zeta", "price": 20, "stock": False, "out": "2024-01-01T09:30:00"},
    {"item": "i3", "brand": "O'Neil = \\", "price": 19.99, "sizes": ["S", "M"], "year": 2001},
    {"item": "i4", "title": "Plain", "year": None},
]
FOUR = [row["item"] for row in ROWS]


@pytest.fixture(scope="module", params=["replayed", "projected"])
def graph(request, tmp_path_factory):
    with graph_of(tmp_path_factory.mktemp("rules") / "graph.db", **crowd()) as graph:
        graph.update_items(ROWS)
        if request.param == "projected":
            graph.refresh()
        yield graph


@pytest.mark.parametrize(
    ("where", "passing"),
    [
        ("brand=acme|Zeta", "12"),
        ("Brands != Acme | Zeta", "34"),
        ("brand=O'Neil = \\\\", "3"),
        ("price<20", "13"),
        ("price>=19.99", "23"),
        ("price=5|20", "12"),
        ("price!=5", "234"),
        ("stock=true", "1"),
        ("stock!=false", "134"),
        ("out>=2024", "2"),
        ("out=2024-01-01", "2"),
        ("out<2024-01-01 09:30", "1"),
        ("note=a\\|B", "1"),
        ("size=M", "3"),
        ("title=plain", "4"),
        ("year>2000", "3"),
        (["price<20", "brand!=Acme"], "3"),
    ],
)
def test_a_condition_keeps_the_items_that_meet_it(graph, where, passing):
    found = graph.recommend("u0", among=FOUR, where=where)
    assert sorted(items(found)) == [f"i{digit}" for digit in passing]


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        *((text, "malformed") for text in ("price", "=5", "price=", "price==5", "a=b|", "a=b\\")),
        ("colour=red", "no item has the attribute 'colour'. The names are: actor, brand"),
        ("price<cheap", "price holds numbers, and cannot be compared with 'cheap'"),
        ("price=nan", "price holds numbers"),
        ("brand>5", "brand holds text"),
        ("stock=maybe", "stock holds true or false"),
        ("out>May", "out holds dates"),
        ("price<1|2", "takes one value"),
        ([5], "must be text"),
        ({"brand": "Acme"}, "list of conditions"),
        (["price<1"] * 51, "at most 50"),
        (["brand=a" + "|b" * 500] * 2, "at most 1,000 values"),
    ],
)
def test_a_bad_condition_is_named(graph, where, cause):
    with pytest.raises(InputError, match=cause) as raised:
        graph.recommend("u0", where=where)
    assert raised.value.field == "where"


def test_unknown_values_and_ids_are_noted(graph):
    found = graph.recommend("u0", where="brand=Acne")
    assert (found, found.note.partition(".")[0]) == ([], "No item has the brand 'Acne'")
    found = graph.recommend("u0", among=["x", "i1", "i2"], exclude=["i2", "y"])
    assert items(found) == ["i1"]
    assert "`among` were passed over: 'x'" in found.note
    assert "`exclude` were passed over: 'y'" in found.note
    assert graph.recommend("u0", among=[]) == []
    with pytest.raises(InputError, match="at most 10,000"):
        graph.recommend("u0", among=range(10**12))


@pytest.mark.parametrize("method", [None, *METHODS])
def test_among_ranks_all_candidates_by_their_usual_scores(graph, method):
    shown = items(graph.search(n=1_000))
    usual = graph.recommend("u0", 1_000, method=method, include_rated=True)
    found = graph.recommend("u0", method=method, among=shown, why=True)
    assert sorted(items(found)) == sorted(shown)
    assert {each.item: each.score for each in usual}.items() <= {
        r.item: r.score for r in found
    }.items()
    scores = [round(each.score, 9) for each in found]
    assert scores == sorted(scores, reverse=method != "avoid")
    assert items(graph.recommend("u0", 3, method=method, among=shown)) == items(found[:3])
    for each in found:
        assert sum(reason.contribution for reason in each.reasons) == pytest.approx(each.score)


@pytest.mark.parametrize("method", [None, *METHODS])
def test_a_boost_multiplies_scores_and_reasons(graph, method):
    boost = {"genre=Comedy": 3, "year>=1990": 0.5}
    usual = graph.recommend("u0", 1_000, method=method)
    found = graph.recommend("u0", 1_000, method=method, boost=boost, why=True)
    expected = {}
    for each in usual:
        item = graph.item(each.item)
        factor = (3 if "Comedy" in item.genres else 1) * (0.5 if (item.year or 0) >= 1990 else 1)
        expected[each.item] = each.score * factor
    assert {each.item: each.score for each in found} == pytest.approx(expected)
    assert items(graph.recommend("u0", 3, method=method, boost=boost)) == items(found[:3])
    for each in found[:3]:
        assert sum(reason.contribution for reason in each.reasons) == pytest.approx(each.score)
        explained = graph.explain("u0", each.item, method=method, boost=boost)
        assert explained.score == pytest.approx(each.score)


@pytest.mark.parametrize("boost", [{"price<5": 0}, {"price<5": "x"}, ["price<5"], {"price<5": 1e9}])
def test_a_bad_boost_is_named(graph, boost):
    with pytest.raises(InputError, match="A boost is a condition and a factor"):
        graph.recommend("u0", boost=boost)


@pytest.mark.parametrize(
    "rules", [{"where": "genre!=Comedy"}, {"among": FOUR}, {"boost": ["genre=Comedy:9"]}]
)
def test_similar_and_batch_follow_the_rules(graph, tmp_path, rules):
    graph.batch(tmp_path / "lists.parquet", ["u0", "u1"], **rules)
    expected = [item for user in ("u0", "u1") for item in items(graph.recommend(user, **rules))]
    assert pl.read_parquet(tmp_path / "lists.parquet")["item"].to_list() == expected
    alike = items(graph.similar("i1", **rules))
    assert "i1" not in alike
    assert [] != alike != items(graph.similar("i1"))
