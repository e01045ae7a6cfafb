"""What every method must do, on every store. A newly registered method is tested here by itself."""

import math
import random

import pytest

import reelgraph
from reelgraph.methods.registry import METHODS
from tests.support import dataset, items, put

ITEMS = [f"i{number}" for number in range(60)]


def taste(user, item):
    """Odd users like odd items, and even users the others."""
    return (4.0 if (user + item) % 2 == 0 else 1.0) + (user * item % 3) / 2


def crowd():
    draw = random.Random(1)
    return {
        "items": [(item, f"Film {item}", 1960 + number) for number, item in enumerate(ITEMS)],
        "genres": [
            (item, genre)
            for number, item in enumerate(ITEMS)
            for genre in (["Drama", "Horror"][number % 2], *["Comedy"] * (number % 3 > 0))
        ],
        "people": [("p0", "Ann"), ("p1", "Bo")],
        "credits": [(item, f"p{number // 30}", "actor") for number, item in enumerate(ITEMS)],
        "ratings": [
            (f"u{user}", ITEMS[item], taste(user, item), 1000 + place)
            for user in range(30)
            for place, item in enumerate(draw.sample(range(60), 20 if user == 0 else 45))
        ],
    }


@pytest.fixture
def empty_graph(request, tmp_path):
    on_server = request.node.get_closest_marker("neo4j")
    address = request.getfixturevalue("neo4j").url if on_server else tmp_path / "empty.db"
    with reelgraph.connect(address) as graph:
        yield graph


@pytest.fixture
def graph(empty_graph):
    put(empty_graph, dataset(**crowd()))
    return empty_graph


# A method sees only a snapshot, so two of them stand for all on a server.
ON_A_SERVER = [pytest.param(m, marks=pytest.mark.neo4j, id=f"neo4j-{m}") for m in (None, "pearson")]
ON_EACH_STORE = pytest.mark.parametrize("method", [None, ON_A_SERVER[0]])


# `again` lists what the user has had, so none of this holds for it.
@pytest.fixture(
    params=[None, *(name for name in METHODS if name != "again"), *ON_A_SERVER], ids=str
)
def method(request):
    return request.param


def lenient(method):
    return {"method": method} | (
        {"min_shared": 1} if method in ("closest", "pearson", "avoid") else {}
    )


def test_a_list_is_ordered_unrated_and_explained(graph, method):
    found = graph.recommend("u0", method=method, why=True)

    assert len(set(items(found))) == 10
    assert not set(items(found)) & set(items(graph.ratings("u0")))
    sign = 1 if method == "avoid" else -1
    assert found == sorted(found, key=lambda record: (sign * round(record.score, 9), record.item))
    for record in found:
        explanation = graph.explain("u0", record.item, method=method)
        assert explanation.score == pytest.approx(record.score)
        assert sum(each.contribution for each in record.reasons) == pytest.approx(record.score)
        assert (explanation.summary, explanation.reasons) == (record.why, record.reasons)


def test_pages_join_into_the_whole_list(graph, method):
    for variety in (0, 0.5):
        pages = [
            graph.recommend("u0", 7, offset=offset, method=method, variety=variety)
            for offset in (0, 7, 14)
        ]
        whole = graph.recommend("u0", 21, method=method, variety=variety)
        assert [record for page in pages for record in page] == whole


def test_filters_apply_before_the_cut(graph, method):
    everything = items(graph.recommend("u0", 100, method=method))
    filters = [
        ({"exclude": everything[:5]}, lambda item: item.item not in everything[:5]),
        ({"genre": "comedy"}, lambda item: "Comedy" in item.genres),
        ({"genre": ["Comedy", "Drama"]}, lambda item: item.genres == ("Comedy", "Drama")),
        ({"person": "bo"}, lambda item: item.credits[0].name == "Bo"),
        ({"min_year": 1970, "max_year": 2000}, lambda item: 1970 <= item.year <= 2000),
    ]
    for keywords, passes in filters:
        expected = [item for item in everything if passes(graph.item(item))][:10]
        assert expected
        assert items(graph.recommend("u0", method=method, **keywords)) == expected
    assert len(graph.recommend("u0", method=method, exclude=everything[:5])) == 10


def test_avoided_items_can_be_kept_out(graph, method):
    avoided = set(items(graph.avoid("u0", 100)))

    assert avoided
    assert not avoided & set(items(graph.recommend("u0", 100, method=method, hide_avoided=True)))


def test_a_new_user_gets_personal_results_at_once_however_the_ratings_come(graph, method):
    ratings = {ITEMS[number]: taste(1, number) for number in range(15)}
    as_visitor = graph.recommend(ratings=ratings, method=method)
    for item, rating in ratings.items():
        graph.rate("new", item, rating, timestamp=5000)
    at_once = graph.recommend("new", method=method)
    graph.refresh()
    one_by_one = graph.recommend("new", method=method)
    graph.delete_user("new")
    put(graph, dataset(ratings=[("new", *pair, 5000) for pair in ratings.items()]))

    assert graph.recommend("new", method=method) == one_by_one
    for found in (as_visitor, at_once, one_by_one):
        assert len(found) == 10
        assert not any(record.fallback for record in found)
        if method not in ("popular", "trending", "avoid"):
            assert all("Horror" in graph.item(record.item).genres for record in found[:3])


def test_a_hidden_or_deleted_item_is_gone(graph, method):
    first, second = items(graph.recommend("u0", 2, method=method))

    graph.hide_item(first)
    graph.delete_item(second)

    assert not {first, second} & set(items(graph.recommend("u0", 100, method=method)))
    graph.unhide_item(first)
    assert first in items(graph.recommend("u0", 100, method=method))


def test_four_items_with_two_rated_give_at_most_two(empty_graph, method):
    ratings = [("me", "a", 5), ("me", "b", 2), ("x", "a", 5), ("x", "b", 1), ("x", "c", 5)]
    ratings += [("y", "a", 1), ("y", "b", 5), ("y", "d", 4)]
    put(empty_graph, dataset(ratings=ratings))

    found = empty_graph.recommend("me", **lenient(method))

    assert sorted(items(found)) in ([], ["c"], ["d"], ["c", "d"])
    assert found or found.note


def test_zeros_and_flat_raters_give_finite_scores(graph, method):
    graph.rate_many([("flat", item, 4) for item in ITEMS[:20]])
    graph.rate_many([("zero", item, 0) for item in ITEMS[:20]])

    assert [rating.rating for rating in graph.ratings("zero")] == [0] * 20
    for user in ("flat", "zero", "u0"):
        found = graph.recommend(user, **lenient(method))
        assert all(math.isfinite(record.score) for record in found)
        assert found or found.note


def test_only_the_default_pads(graph, method):
    graph.add_user("blank")

    found = graph.recommend("blank", method=method)

    assert [record.fallback for record in found] == {
        None: [True] * 10,
        "popular": [False] * 10,
        "trending": [False] * 10,
    }.get(method, [])
    assert found.note or method in ("popular", "trending")


def test_mistakes_are_named(graph, method):
    with pytest.raises(reelgraph.UnknownUserError, match="'u00'"):
        graph.recommend("u00", method=method)
    with pytest.raises(reelgraph.UnknownItemError, match="'nothing'"):
        graph.recommend(ratings={"nothing": 3}, method=method)
    with pytest.raises(reelgraph.InputError, match="no option 'colour'"):
        graph.recommend("u0", method=method, colour="red")


@ON_EACH_STORE
def test_rating_again_replaces(graph, method):
    graph.rate("new", "i1", 5)
    graph.rate("new", "i1", 1)

    assert [(each.item, each.rating) for each in graph.ratings("new")] == [("i1", 1)]


@ON_EACH_STORE
def test_ids_are_text(graph, method):
    for user, item in ((220, "i1"), ("220", "i2"), ("007", "i3"), ("7", "i4")):
        graph.rate(user, item, 4)

    rated = [sorted(items(graph.ratings(user))) for user in (220, "007", 7)]
    assert rated == [["i1", "i2"], ["i3"], ["i4"]]


def test_the_default_prefers_twenty_good_ratings_to_one_strangers_five(empty_graph):
    ratings = [("me", "seen", 5), ("stranger", "seen", 5), ("stranger", "a fluke", 5)]
    ratings += [(f"u{n}", item, 4.5) for n in range(20) for item in ("seen", "well liked")]
    put(empty_graph, dataset(ratings=ratings))

    first = empty_graph.recommend("me")[0]

    assert (first.item, first.fallback) == ("well liked", False)


def test_an_item_that_everybody_rated(empty_graph, method):
    """Pairing up its raters would take 400 million steps."""
    ratings = [(f"u{n}", "hit", 5 - n % 2) for n in range(20_000)]
    ratings += [(f"u{n}", f"i{n % 50}", 4 + n % 2) for n in range(20_000)]
    put(empty_graph, dataset(ratings=ratings))

    found = empty_graph.recommend("u0", **lenient(method))

    assert "hit" not in items(found)
    assert found or found.note
