"""The default method, as someone who loves films would judge it."""

import polars as pl
import pytest

import reelgraph
from tests.support import graph_of, items

STAR_WARS = "260"
PIXAR = {"1": 5, "4886": 5, "6377": 5}


def titles(results):
    return [record.title for record in results]


@pytest.mark.parametrize("rating", [0.5, 1, 2])
def test_a_low_rating_brings_no_sequels(movielens, rating):
    found = movielens.recommend(ratings={STAR_WARS: rating}, n=20)

    assert len(found) == 20
    assert not [title for title in titles(found) if "Star Wars" in title]


def test_a_high_rating_brings_them(movielens):
    found = movielens.recommend(ratings={STAR_WARS: 5}, n=2, why=True)

    assert items(found) == ["1196", "1210"]
    assert found[0].why == "Because you liked Star Wars: Episode IV - A New Hope (1977)."


def test_a_dislike_counts_against_a_sequel_that_other_likes_lead_to(movielens):
    liked = {"1240": 5, "1198": 5}

    without = movielens.explain(item="1196", ratings=liked)
    found = movielens.explain(item="1196", ratings=liked | {STAR_WARS: 0.5})

    assert found.score < without.score / 2
    against = [reason.source for reason in found.reasons if "counts against it" in reason.text]
    assert against == [STAR_WARS]


def test_three_pixar_films_bring_more_of_their_kind(movielens):
    found = movielens.recommend(ratings=PIXAR)

    assert sum("Animation" in movielens.item(item).genres for item in items(found)) >= 6
    assert {"Incredibles, The (2004)", "Toy Story 2 (1999)"} <= set(titles(found))


def test_three_new_ratings_stand_out_of_hundreds(movielens, tmp_path):
    movielens.backup(tmp_path / "copy.db")
    with reelgraph.connect(tmp_path / "copy.db") as graph:
        before = graph.recommend("1", 5, trend=0)
        for day, nolan in enumerate(("79132", "58559", "109487")):
            graph.rate("1", nolan, 5, timestamp=1_600_000_000 + day * 86_400)

        assert all(graph.item(item).year < 2005 for item in items(before))
        assert "Dark Knight Rises, The (2012)" in titles(graph.recommend("1", 3))


def test_the_default_beats_the_classic_methods_by_far(movielens):
    found = movielens.evaluate(["default", "paths"])

    ndcg = {name: found.score(name, "ndcg").value for name in ("default", "paths", "popular")}
    assert ndcg["default"] > 1.6 * max(ndcg["paths"], ndcg["popular"])


def fans_of(*seen):
    """Each of five users rated these items at one moment."""
    return [(f"u{n}", item, 5, 100) for n in range(5) for item in seen]


@pytest.mark.parametrize(
    "tables",
    [
        {"genres": [("seen", "War"), ("z", "War"), ("a", "Comedy")]},
        {"items": [("seen", "Seen", 1950), ("z", "Z", 1952), ("a", "A", 2020)]},
        {"credits": [("seen", "p", "director"), ("z", "p", "director")]},
    ],
    ids=["genre", "year", "director"],
)
def test_content_settles_what_ratings_leave_equal(tmp_path, tables):
    with graph_of(tmp_path / "g.db", ratings=fans_of("seen", "a", "z"), **tables) as graph:
        assert items(graph.recommend(ratings={"seen": 5})) == ["z", "a"]
    with graph_of(tmp_path / "plain.db", ratings=fans_of("seen", "a", "z")) as graph:
        assert items(graph.recommend(ratings={"seen": 5})) == ["a", "z"]


def test_a_newcomer_is_not_held_to_an_old_items_count(tmp_path):
    ratings = [(f"u{n}", item, 5, n) for n in range(20) for item in ("seen", "az"[n >= 11])]
    with graph_of(tmp_path / "g.db", ratings=ratings) as graph:
        assert items(graph.recommend(ratings={"seen": 5})) == ["z", "a"]
    with graph_of(tmp_path / "undated.db", ratings=[row[:3] for row in ratings]) as graph:
        assert items(graph.recommend(ratings={"seen": 5})) == ["a", "z"]


def test_an_unrated_item_is_reached_through_its_director(tmp_path):
    credits = [("seen", "p", "director"), ("new", "p", "director")]
    with graph_of(tmp_path / "g.db", ratings=fans_of("seen", "a"), credits=credits) as graph:
        found = graph.recommend(ratings={"seen": 5})

    assert [(record.item, record.fallback) for record in found] == [("a", False), ("new", False)]


def test_liking_only_an_item_newer_than_the_table_is_personal_too(movielens, tmp_path):
    movielens.backup(tmp_path / "copy.db")
    with reelgraph.connect(tmp_path / "copy.db") as graph:
        graph.add_item("new", "A New Western", genres=["Western"])
        found = graph.recommend(ratings={"new": 5}, why=True)

        assert all("Western" in graph.item(item).genres for item in items(found))
        assert found[0].why == "It is Western, like others you liked."


def test_ease_says_when_the_catalogue_is_past_its_cap(tmp_path):
    with graph_of(tmp_path / "g.db", ratings=fans_of("a", "b", "c")) as graph:
        capped = graph.recommend(ratings={"a": 5}, method="ease", max_items=2)

        assert items(capped) == ["b"]
        assert "the 2 most rated of 3 items. Raise `max_items`" in capped.note
        assert graph.recommend(ratings={"a": 5}, method="ease").note is None
        with pytest.raises(reelgraph.InputError, match="from 2 to 45,000"):
            graph.recommend("u0", method="ease", max_items=100_000)


def test_a_summary_names_what_was_liked_before_what_was_only_rated(tmp_path):
    with graph_of(tmp_path / "g.db", ratings=fans_of("a", "b", "c")) as graph:

        def why(**ratings):
            return graph.explain(item="c", ratings=ratings).summary

        assert why(a=3, b=5) == "Because you liked b."
        assert why(a=3, b=2.5) == "Because you rated a and b."
        assert why(a=1) == "It is like a, which you did not like."


def test_plain_interactions_are_enough(tmp_path):
    ratings = [row[:2] for row in fans_of("a", "b")] + [("me", "a"), ("other", "c")]
    with graph_of(tmp_path / "g.db", ratings=ratings) as graph:
        found = graph.recommend("me", why=True)

    assert [(record.item, record.why) for record in found] == [
        ("b", "Because you chose a."),
        ("c", "1 person chose it."),
    ]


CHILD = {"1": 5, "6377": 5, "106696": 5, "79091": 5, "364": 5}
SUPERHEROES = ["89745", "59315", "112852", "122892", "110102"]
SCIENCE_FICTION = ["109487", "164179", "134130"]


def test_where_few_have_rated_content_leads(movielens):
    found = movielens.recommend(ratings=CHILD, min_year=2017, why=True)

    assert found[0].title == "Coco (2017)"
    assert sum("Children" in movielens.item(item).genres for item in items(found)) >= 8
    assert not any("Horror" in movielens.item(item).genres for item in items(found))
    assert "like others you liked" in found[0].why


def test_a_sequel_is_more_alike_than_a_chance_companion(movielens):
    found = titles(movielens.similar("117887", 100))

    assert found.index("Paddington 2 (2017)") < min(5, found.index("Hangover Part II, The (2011)"))


@pytest.mark.parametrize("default", [None, "paths", "closest"])
def test_padded_scores_compare_and_never_rise(movielens, tmp_path, default):
    movielens.backup(tmp_path / "copy.db")
    with reelgraph.connect(tmp_path / "copy.db") as graph:
        graph.set_default(default)
        ratings = {"1": 5, "6377": 5, "4886": 4}
        found = graph.recommend(ratings=ratings, n=300, min_year=2016)
        scores = [round(record.score, 9) for record in found]
        psycho, shrek = (graph.explain(item=item, ratings=ratings) for item in ("1219", "4306"))

        assert any(record.fallback for record in found)
        assert scores == sorted(scores, reverse=True)
        assert 0 < psycho.score < shrek.score or default == "closest"
        for record in found[::30]:
            explained = graph.explain(item=record.item, ratings=ratings)
            assert (explained.score, explained.fallback) == (
                pytest.approx(record.score),
                record.fallback,
            )


def test_later_likes_do_not_wash_out_dislikes(movielens, tmp_path):
    movielens.backup(tmp_path / "copy.db")
    with reelgraph.connect(tmp_path / "copy.db") as graph:
        for day, item in enumerate(SUPERHEROES + SCIENCE_FICTION):
            graph.rate("me", item, 1 if item in SUPERHEROES else 5, timestamp=1.7e9 + day * 86_400)
        found = titles(graph.recommend("me"))

    assert "Ex Machina (2015)" in found
    assert not [title for title in found if title.startswith(("Deadpool", "Logan", "Guardians"))]


def test_a_crowd_of_low_raters_turns_no_dislike_into_a_like(movielens, real_data, tmp_path):
    best_known = items(movielens.search("", 100))
    rows = [(f"troll{n}", item, 0.5) for n in range(250) for item in best_known]
    trolls = pl.DataFrame(rows, ["user", "item", "rating"], orient="row")
    with reelgraph.connect(tmp_path / "g.db") as graph:
        graph.import_data(real_data / "ml-latest-small", trolls)

        assert graph.explain(item="1196", ratings={STAR_WARS: 1}).score < 0
        assert not [t for t in titles(graph.recommend(ratings={STAR_WARS: 1})) if "Star Wars" in t]
