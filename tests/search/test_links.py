import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelgraph import InputError, UnknownItemError
from tests.support import graph_of

RELATION = {"actor": "acted_in", "director": "directed"}
CAST = [f"a{number:02}" for number in range(60)]


@pytest.fixture
def graph(tmp_path):
    with graph_of(
        tmp_path / "graph.db",
        items=[("epic", "Epic"), ("hit", "Hit"), ("flop", "Flop"), ("alone", "Alone")],
        people=[(person, person.upper()) for person in [*CAST, "dee"]],
        genres=[("epic", "War"), ("epic", "Drama"), ("flop", "Drama")],
        credits=[
            *(("epic", actor, "actor", f"Extra {n}", 60 - n) for n, actor in enumerate(CAST)),
            ("epic", "dee", "director"),
            ("flop", "dee", "director"),
            ("hit", "dee", "actor", "Herself"),
        ],
        ratings=[("u", "hit", 5.0), ("v", "hit", 4.0), ("u", "flop", 1.0)],
    ) as graph:
        yield graph


def test_a_large_cast_crowds_out_neither_director_nor_genres(graph):
    walks = graph.explore("epic", limit=6)
    assert [walk.name for walk in walks] == ["DEE", "Drama", "War", "A59", "A58", "A57"]
    assert walks[3].role == "Extra 59"
    assert "6 of 63" in walks.note


def test_second_steps_go_through_people_to_the_most_rated_first(graph):
    onward = [walk for walk in graph.explore("epic", 2) if walk.onward]
    assert [(w.via, w.onward, w.title, w.onward_role) for w in onward] == [
        ("dee", "acted_in", "Hit", "Herself"),
        ("dee", "directed", "Flop", None),
    ]


def test_a_genre_is_followed_when_it_is_named(graph):
    walks = graph.explore("epic", 2, via="Genre")
    assert [(walk.via, walk.item) for walk in walks] == [
        ("Drama", None),
        ("Drama", "flop"),
        ("War", None),
    ]


def test_hidden_items_are_not_reached_and_new_ones_are(graph):
    graph.hide_item("hit")
    graph.add_item("new", "New", directors="dee")
    assert [walk.item for walk in graph.explore("epic", 2) if walk.item] == ["flop", "new"]


def test_an_item_without_links_says_so(graph):
    walks = graph.explore("alone", 2)
    assert walks == []
    assert "Import a catalogue" in walks.note


@pytest.mark.parametrize(
    ("field", "value"),
    [("depth", 0), ("depth", 3), ("limit", 0), ("via", "rated"), ("via", ""), ("via", [])],
)
def test_bad_arguments_name_their_field(graph, field, value):
    with pytest.raises(InputError) as raised:
        graph.explore("epic", **{field: value})
    assert raised.value.field == field


def test_an_unknown_item_is_an_error(graph):
    with pytest.raises(UnknownItemError):
        graph.explore("nothing")


@given(
    credits=st.sets(st.tuples(*map(st.sampled_from, ("xyz", "pqr", list(RELATION))))),
    genres=st.sets(st.tuples(*map(st.sampled_from, ("xyz", "pG")))),
    via=st.sets(st.sampled_from(["acted_in", "directed", "genre"]), min_size=1),
    limit=st.integers(1, 12),
)
def test_paths_are_those_that_use_no_edge_twice(tmp_path_factory, credits, genres, via, limit):
    edges = [(item, ("person", person), RELATION[job]) for item, person, job in credits]
    edges += [(item, ("genre", genre), "genre") for item, genre in genres]
    edges = [edge for edge in edges if edge[2] in via]
    expected = {(relation, end[1], None, None) for item, end, relation in edges if item == "x"}
    expected |= {
        (first[2], first[1][1], second[2], second[0])
        for first, second in itertools.permutations(edges, 2)
        if first[0] == "x" and first[1] == second[1]
    }
    path = tmp_path_factory.mktemp("walks") / "graph.db"
    with graph_of(path, items=[("x",)], credits=sorted(credits), genres=sorted(genres)) as graph:
        everything, some = graph.explore("x", 2, via, 1000), graph.explore("x", 2, via, limit)

    assert len(everything) == len(expected)
    assert {(w.relation, w.via, w.onward, w.item) for w in everything} == expected
    assert len(some) == min(limit, len(expected))
    assert some == [walk for walk in everything if walk in some]
    assert {w[:2] for w in some} == {w[:2] for w in some if not w.onward}
