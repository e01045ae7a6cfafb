"""The content method, and items that are alike."""

import math

import pytest

import reelgraph
from tests.support import graph_of, items


@pytest.fixture
def graph(tmp_path):
    tables = {
        "items": [(item, item.title()) for item in ("alien", "aliens", "duel", "heat", "blank")],
        "genres": [
            ("alien", "Horror"),
            ("alien", "Sci-Fi"),
            ("aliens", "Horror"),
            ("aliens", "Sci-Fi"),
            ("duel", "Horror"),
            ("heat", "Crime"),
        ],
        "people": [("r", "Ridley"), ("s", "Sigourney"), ("t", "Tom")],
        "credits": [
            ("alien", "r", "director"),
            ("alien", "s", "actor", None, 0),
            ("alien", "t", "actor", None, 1),
            ("aliens", "s", "actor"),
            ("heat", "r", "director"),
            ("heat", "r", "actor"),
        ],
        "tags": [("x", "alien", "space"), ("x", "aliens", "Space")],
        "ratings": [("x", "alien", 5), ("x", "heat", 5), ("y", "alien", 4), ("y", "heat", 4)],
    }
    with graph_of(tmp_path / "g.db", **tables) as graph:
        yield graph


def scores(results):
    return {record.item: record.score for record in results}


def test_overlap_adds_the_weights_of_shared_features(graph):
    found = graph.similar("alien", by="content", measure="overlap")

    assert scores(found) == pytest.approx({"aliens": 5 + 5 + 2 + 2, "duel": 5, "heat": 5})


def test_jaccard_counts_a_person_once(graph):
    found = graph.similar("alien", by="content", measure="jaccard")

    assert scores(found) == pytest.approx({"aliens": 1 / 3, "heat": 1 / 3})


def test_cosine_compares_each_kind_on_its_own(graph):
    in_one, in_two, in_three = (math.log(1 + 4 / count) for count in (1, 2, 3))
    lead = in_two / math.hypot(in_two, in_one * 3 / 4)
    horror = in_three / math.hypot(in_three, in_two)

    found = graph.similar("alien", by="content")

    expected = {"aliens": 5 + 2 * lead + 2, "duel": 5 * horror, "heat": 5 * 3**0.1}
    assert scores(found) == pytest.approx(expected)


@pytest.mark.parametrize("measure", ["cosine", "overlap", "jaccard"])
def test_a_history_adds_up_its_items_likenesses(graph, measure):
    liked, disliked = (
        scores(graph.similar(item, by="content", measure=measure)) for item in ("alien", "duel")
    )
    request = {"method": "content", "measure": measure, "half_life": 0, "lasting": 0}

    found = graph.explain(item="aliens", ratings={"alien": 5, "duel": 1.625}, **request)

    assert found.score == pytest.approx(liked["aliens"] - disliked.get("aliens", 0) / 4)


def test_reasons_name_what_is_shared(graph):
    mine = graph.recommend(ratings={"alien": 5}, method="content", why=True)
    alike = graph.similar("alien", by="content", why=True)

    assert mine[0].why == "It is Sci-Fi and Horror and is tagged “space”, like others you liked."
    assert alike[1].why == "It is directed by Ridley too."


def test_a_new_item_is_recommended_at_once(graph):
    graph.add_item("thing", "The Thing", genres=["Crime"])

    assert "thing" in items(graph.recommend("x", method="content"))


def test_without_descriptions_it_says_so(graph):
    found = graph.recommend(ratings={"blank": 5}, method="content")

    assert not found
    assert "Import some descriptions" in found.note


def test_similar_by_ratings_is_what_a_fan_would_get(movielens):
    found = movielens.similar("858", why=True)

    assert items(found) == items(movielens.recommend(ratings={"858": 5}))
    assert found[0].title == "Godfather: Part II, The (1974)"
    assert found[0].why == (
        "It goes with Godfather, The (1972): this is tagged “mafia” too;"
        " 90 people rated this after it."
    )
    assert found.table_age >= 0


def test_an_unrated_item_is_compared_by_content(graph):
    found = graph.similar("aliens")

    assert (items(found), found.method) == (["alien", "duel"], "content")
    assert "compared by content" in found.note


def test_similar_takes_filters_and_never_pads(graph):
    graph.hide_item("duel")

    assert items(graph.similar("alien", by="content", genre="Horror")) == ["aliens"]
    assert items(graph.similar("alien", by="content", exclude="aliens")) == ["heat"]
    assert "filters" in graph.similar("alien", min_year=2000).note
    assert "Nothing shares enough" in graph.similar("blank").note


def test_mistakes_are_named(graph):
    with pytest.raises(reelgraph.UnknownItemError, match="'nothing'"):
        graph.similar("nothing")
    with pytest.raises(reelgraph.InputError, match="'ratings' or 'content'"):
        graph.similar("alien", by="mood")
    with pytest.raises(reelgraph.InputError, match="Set `by` to 'content'"):
        graph.similar("alien", measure="jaccard")


def test_the_command(graph, cli, tmp_path):
    flags = "--by", "content", "--measure", "overlap", "-n", 1, "--format", "json"

    found = cli("similar", "alien", "--db", tmp_path / "g.db", *flags).json()

    assert [(each["title"], round(each["score"])) for each in found["items"]] == [("Aliens", 14)]
