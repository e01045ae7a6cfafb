"""Kernels equal Cypher on ties, zeros, negative and missing ratings, flat raters and odd ids."""

import pytest

from reelgraph import InputError, UnknownUserError
from tests.cypher.agreement import (
    ENGINES,
    METHODS,
    NEIGHBORS,
    ODD_IDS,
    assert_agree,
    assert_shown_agrees,
    awkward,
    empty_graph,
    label,
    near,
)
from tests.support import put

USERS = awkward().users["user"].to_list()
VISIT = dict(zip(ODD_IDS[5:], [5, -2.1, None, 3.7, 0, 5, 1, -5, 5, 0.1, 3.7], strict=True))
FILTERS = [
    {"n": 3, "offset": 2},
    {"offset": 500},
    {"n": 3, "genre": "drama"},
    {"genre": ["Drama", "War"]},
    {"n": 2, "person": "Pat", "min_year": 1995, "max_year": 2012, "offset": 1},
    {"exclude": ODD_IDS[::3], "include_rated": True},
    {"hide_avoided": True},
    {"where": ["price>=4", "genre!=War"]},
]
RULES = [
    {"n": 2, "boost": {"price>20": 9}},
    {"n": 3, "offset": 1, "boost": {"genre=Drama": 0.1}, "where": ["price<24"]},
    {"among": ODD_IDS},
    {"among": []},
]


@pytest.fixture(scope="module", params=ENGINES)
def graph(request, tmp_path_factory):
    with empty_graph(request, tmp_path_factory.mktemp("awkward")) as graph:
        put(graph, awkward())
        yield graph


def eased(method):
    return method if method["method"] == "paths" else {**method, "min_shared": 2, "neighbors": 4}


@pytest.mark.parametrize("include_rated", [False, True])
@pytest.mark.parametrize("method", [*METHODS, {"method": "paths", "threshold": -2.1}], ids=label)
def test_every_list_agrees(graph, method, include_rated):
    request = {**eased(method), "include_rated": include_rated, "why": True}
    lists = [assert_agree(graph.recommend, user, 50, **request) for user in USERS]
    assert sum(map(bool, lists)) > len(USERS) / 2
    assert all(found.note for found in lists if not found)


@pytest.mark.parametrize("method", NEIGHBORS, ids=label)
def test_neighbors_agree(graph, method):
    lists = [assert_agree(graph.neighbors, user, 7, min_shared=1, **method) for user in USERS]
    assert sum(map(bool, lists)) > len(USERS) / 2


@pytest.mark.parametrize("method", METHODS, ids=label)
def test_filters_and_pages_agree(graph, method):
    for filters in FILTERS:
        assert_agree(graph.recommend, "10", **eased(method), **filters)
        assert_shown_agrees(graph, "10", **eased(method), **filters)
    assert_agree(graph.recommend, "10", 4, **eased(method), variety=0.8, include_rated=True)


def test_shown_cypher_keeps_odd_ids_as_text(graph):
    for user in ODD_IDS:
        assert_shown_agrees(graph, user, method="paths", threshold=-1e-7, exclude=[user])
        assert graph.show_cypher(user, method="paths").replace("\n", "").isprintable()


@pytest.mark.parametrize("method", NEIGHBORS, ids=label)
def test_shown_cypher_finds_the_neighbors(graph, method):
    rows = graph.cypher(graph.show_neighbors_cypher("10", 5, min_shared=2, **method))
    expected = graph.neighbors("10", 5, min_shared=2, **method)
    assert [list(row.values()) for row in rows] == near(
        [[found.user, found.name, found.score, found.shared] for found in expected]
    )


def test_shown_cypher_says_that_it_leaves_variety_out(graph):
    assert graph.show_cypher("10", method="paths", variety=0.5).startswith("// Variety is not")


@pytest.mark.parametrize("include_rated", [False, True])
@pytest.mark.parametrize("method", METHODS, ids=label)
def test_shown_cypher_leaves_out_what_events_have_seen_or_dismissed(graph, method, include_rated):
    for user in awkward().events["user"].unique().sort():
        assert_shown_agrees(graph, user, 50, **eased(method), include_rated=include_rated)


@pytest.mark.parametrize("method", METHODS, ids=label)
def test_boosts_and_candidates_agree(graph, method):
    for user in ("10", "7", "Z"):
        for rules in RULES:
            assert_agree(graph.recommend, user, **eased(method), **rules, why=True)


def test_shown_cypher_names_what_follows_it(graph):
    shown = graph.show_cypher("10", method="paths", boost={"price>20": 9}, among=ODD_IDS)
    assert [line.split()[1] for line in shown.splitlines()[:2]] == ["Boosts", "The"]
    scored = graph.recommend("10", method="paths", among=ODD_IDS)
    assert [row["item"] for row in graph.cypher(shown)] == [x.item for x in scored if x.score > 0]


def test_a_visit_with_events_agrees(graph):
    visit = [{"item": item, "rating": x} for item, x in VISIT.items() if x is not None]
    listed = graph.recommend(history=visit, method="paths")
    visit += [
        {"item": listed[0].item, "event": "dismiss"},
        {"item": listed[1].item, "event": "view"},
    ]
    assert assert_agree(graph.recommend, history=visit, method="paths")[0] == listed[2]
    assert_shown_agrees(graph, history=visit, method="paths")


def test_a_classic_default_is_padded_as_usual(graph):
    graph.set_default("pearson", min_shared=2, neighbors=3)
    try:
        found = assert_agree(graph.recommend, "10", 20, include_rated=True, why=True)
        assert {record.fallback for record in found} == {False, True}
        assert all(record.fallback for record in assert_agree(graph.recommend, "alone"))
    finally:
        graph.set_default(None)


def test_a_method_without_cypher_names_those_with_it(graph):
    with pytest.raises(InputError, match=r"popular has no Cypher.*closest, paths, pearson, avoid"):
        graph.recommend("10", method="popular", in_database=True)
    with pytest.raises(InputError, match="popular has no Cypher"):
        graph.show_cypher("10", method="popular")


@pytest.mark.parametrize("include_rated", [False, True])
@pytest.mark.parametrize("method", METHODS, ids=label)
def test_a_visitors_lists_agree(graph, method, include_rated):
    request = {"ratings": VISIT, **eased(method), "include_rated": include_rated}
    assert assert_agree(graph.recommend, n=50, **request, why=True)
    assert_shown_agrees(graph, n=50, **request)


@pytest.mark.parametrize("method", NEIGHBORS, ids=label)
def test_a_visitors_neighbors_agree(graph, method):
    request = {"ratings": VISIT, "min_shared": 2, **method}
    found = [each.user for each in assert_agree(graph.neighbors, **request)]
    assert found
    assert [row["user"] for row in graph.cypher(graph.show_neighbors_cypher(**request))] == found


def test_a_visitor_who_likes_nothing_or_rates_nothing(graph):
    assert not assert_agree(graph.recommend, ratings={"7": -5}, method="paths")
    assert_shown_agrees(graph, ratings={"7": -5}, method="paths")
    with pytest.raises(InputError, match="visitor needs at least one item with a rating"):
        graph.show_cypher(ratings={"7": None}, method="pearson")


def test_shown_cypher_checks_its_arguments(graph):
    with pytest.raises(UnknownUserError):
        graph.show_cypher("nobody", method="paths")
    with pytest.raises(InputError, match="no option 'neighbours'"):
        graph.show_cypher("10", method="pearson", neighbours=3)
