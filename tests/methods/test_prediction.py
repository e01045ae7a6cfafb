"""Predicted ratings and warnings: the solve against plain algebra, and promises on real data."""

import math

import numpy as np
import polars as pl
import pytest

import reelgraph
from reelgraph.domain.records import Scale
from reelgraph.methods.kernels.regressions import NOISE_PRIOR, forecast
from reelgraph.methods.prediction import fit
from tests.methods.test_contract import ITEMS, crowd
from tests.support import graph_of, items

pytestmark = pytest.mark.usefixtures("no_background")


@pytest.fixture
def graph(tmp_path):
    """Odd users like odd items, which are Horror. Even users like the others, which are Drama."""
    with graph_of(tmp_path / "graph.db", **crowd()) as graph:
        yield graph


@pytest.fixture(scope="module")
def held_out(real_data):
    """An evaluation on a fifth of ml-latest-small."""
    folder = real_data / "ml-latest-small"
    ratings = pl.read_csv(folder / "ratings.csv")
    is_held = np.random.default_rng(0).random(len(ratings)) < 0.2
    train, test = [ratings.filter(~is_held), folder / "movies.csv"], ratings.filter(is_held)
    return lambda graph: graph.evaluate(train=train, test=test)


@pytest.mark.parametrize("rated", [0, 1, 6, 40])
@pytest.mark.parametrize("size", [12, 16, 37])
def test_a_user_is_a_bayesian_regression(rated, size):
    random = np.random.default_rng(rated)
    traits, doubts = random.normal(size=(50, 1 + size)).astype("f"), random.random((50, 4), "f")
    own, ratings = (
        np.arange(rated + 1, dtype=np.uint32),
        np.append(random.normal(size=rated), np.nan),
    )
    prior, wanted = random.uniform(1, 9, size), np.arange(45, 50, dtype=np.uint32)

    means, deviations = forecast(own, ratings, wanted, traits, doubts, prior, 0.6)

    known, surprises = traits[:rated, 1:].astype(float), ratings[:-1] - traits[:rated, 0]
    loose = np.pad(doubts[:rated, 1:].sum(axis=0), (0, size - 3))
    covariance = np.linalg.inv(known.T @ known + np.diag(prior + loose))
    weights, asked = covariance @ known.T @ surprises, traits[wanted, 1:]
    left = surprises @ (surprises - known @ weights) + doubts[:rated, 0].sum()
    noise = (NOISE_PRIOR * 0.6 + left) / (NOISE_PRIOR + rated)
    variances = noise * (1 + np.diag(asked @ covariance @ asked.T))
    variances += doubts[wanted] @ np.append(1, weights[:3] ** 2)
    assert means == pytest.approx(traits[wanted, 0] + asked @ weights, abs=1e-5)
    assert deviations == pytest.approx(np.sqrt(variances), rel=1e-4)


def test_held_out_ratings_are_predicted_and_warnings_are_true(held_out, tmp_path):
    with reelgraph.connect(tmp_path / "none.db") as graph:
        found = held_out(graph)

    assert found.score("predicted", "rmse").value < 0.835
    assert 0.77 < found.score("predicted", "interval_coverage").value < 0.83
    assert found.score("avoid", "warning_gap").value < -0.7
    assert found.score("avoid", "warned_ratings").value >= 150
    assert found.score("opposite", "warning_gap").value == pytest.approx(0.22, abs=0.005)


def test_nobody_is_offered_what_they_are_warned_against(movielens):
    for user in range(1, 611):
        assert not {*items(movielens.recommend(user))} & {*items(movielens.avoid(user, 10_000))}


def test_hide_avoided_hides_just_the_warnings(movielens):
    everything = items(movielens.recommend(220, 10_000, method="popular"))
    warned = set(items(movielens.avoid(220, 10_000)))

    kept = movielens.recommend(220, 10_000, method="popular", hide_avoided=True)

    assert warned
    assert items(kept) == [item for item in everything if item not in warned]
    assert movielens.recommend(220, hide_avoided=True) == movielens.recommend(220)


def test_predictions_come_in_the_order_given_with_intervals_on_the_scale(graph):
    wanted = [*ITEMS[::-1], "i3"]

    found = graph.predict("u0", wanted)

    assert items(found) == wanted
    assert all(0 <= each.low < each.rating < each.high <= 5 for each in found)
    assert all((each.rating > 3) == (int(each.item[1:]) % 2 == 0) for each in found)
    assert graph.predict("u0", "i3") == found[-1:]
    assert graph.predict("u0", []) == []


def test_a_new_rating_counts_in_the_next_call_as_it_does_for_a_visitor(graph):
    graph.rate("new", "i2", 3)
    (before,) = graph.predict("new", "i5")
    graph.rate("new", "i1", 5)
    graph.record("new", "i7", "view")

    (after,) = graph.predict("new", "i5")

    assert after.rating > before.rating
    assert graph.predict(items="i5", ratings={"i2": 3, "i1": 5}) == [after]
    visit = graph.predict(items="i5", history=[{"item": "i1", "rating": 5}, "gone"])
    assert "'gone'" in visit.note
    assert "people in general" in graph.predict(items="i5", history=["i1"]).note


def test_a_prediction_splits_into_standing_level_and_each_rated_item(graph):
    ratings = {"i1": 5, "i3": 4.5, "i2": 1}
    levels = set()
    for item in ("i5", "i6"):
        found = graph.explain(item=item, ratings=ratings, method="predicted")
        parts = {each.source or each.kind: each.contribution for each in found.reasons}

        (predicted,) = graph.predict(items=item, ratings=ratings)
        assert found.score == pytest.approx(predicted.rating, abs=1e-6)
        assert math.fsum(parts.values()) == pytest.approx(found.score, abs=1e-9)
        assert parts.keys() - {"scale"} == {"standing", "level", *ratings}
        assert all((parts[source] > 0) == (item == "i5") for source in ratings)
        assert parts["standing"] == pytest.approx(graph.predict(items=item, ratings={})[0].rating)
        assert f"about {predicted.rating:.1f}" in found.summary
        levels.add(parts["level"])
    assert len(levels) == 1


def test_the_end_of_the_scale_is_a_reason_and_makes_no_ties(movielens):
    generous = dict.fromkeys(items(movielens.search(n=60)), 5)

    found = movielens.recommend(ratings=generous, method="predicted", why=True)

    assert len({each.score for each in found}) == 10
    assert 4.9 < found[0].score < 5
    assert [each.kind for each in found[0].reasons[:3]] == ["standing", "level", "scale"]
    assert sum(each.contribution for each in found[0].reasons) == pytest.approx(found[0].score)


@pytest.mark.parametrize("is_refreshed", [False, True])
def test_an_item_that_nobody_rated_is_predicted_by_its_links(graph, is_refreshed):
    graph.predict("u0", "i1")
    graph.add_item("new drama", genres="Drama", year=1990)
    graph.add_item("new horror", genres="Horror", year=1990)
    graph.add_item("bare", attributes={"brand": "Acme"})
    if is_refreshed:
        graph.refresh()

    drama, bare, horror = graph.predict("u0", ["new drama", "bare", "new horror"])

    assert drama.rating > bare.rating > horror.rating
    assert "new drama" not in items(graph.recommend("u0", 100, method="predicted"))
    assert "new drama" in items(graph.recommend("u0", 100, method="predicted", min_ratings=0))
    (candidate,) = graph.recommend("u0", method="predicted", among=["new drama"])
    assert candidate.score == pytest.approx(drama.rating)


def test_a_narrow_link_passes_on_the_standing_of_its_items(tmp_path):
    made = [(f"{brand}{number}", brand) for brand in ("good", "bad") for number in range(30)]
    rows = [
        (f"u{user}", item, 2 + 2 * (brand == "good") + user % 2)
        for user in range(8)
        for item, brand in made
    ]
    with graph_of(tmp_path / "brands.db", ratings=rows) as graph:
        graph.update_items([{"item": item, "brand": brand} for item, brand in made])
        graph.refresh()
        graph.update_items([{"item": brand, "brand": brand} for brand in ("good", "bad")])

        good, bad = graph.predict("u0", ["good", "bad"])

    assert good.rating > bad.rating + 0.3


def test_a_large_graph_is_fitted_on_a_sample_and_its_tail_keeps_its_prior(graph, monkeypatch):
    monkeypatch.setattr(fit, "SAMPLE_RATINGS", 600)
    monkeypatch.setattr(fit, "MAX_ITEMS", 40)

    found = graph.predict("u0", ITEMS)

    assert [each.rating > 3 for each in found] == [True, False] * 30


@pytest.mark.parametrize("scale", [Scale(0, 100), Scale(-10, 10), Scale(0, 1)], ids=str)
def test_another_scale_gives_the_same_answers_on_it(graph, tmp_path, scale):
    tables = crowd()
    tables["ratings"] = [(u, i, scale.from_stars(r), t) for u, i, r, t in tables["ratings"]]
    with graph_of(tmp_path / "other.db", scale=scale, **tables) as other:
        found, warned = other.predict("u0", ITEMS), other.avoid("u0", 100)

    expected = [
        scale.from_stars(stars) for each in graph.predict("u0", ITEMS) for stars in each[2:]
    ]
    assert [x for each in found for x in each[2:]] == pytest.approx(expected, abs=1e-3 * scale.high)
    assert set(items(warned)) == set(items(graph.avoid("u0", 100)))


@pytest.mark.parametrize("rows", [[("a", "x", 4)], [("a", "x", 5), ("a", "y", 5), ("b", "x", 5)]])
def test_the_smallest_graphs_give_finite_answers(tmp_path, rows):
    with graph_of(tmp_path / "small.db", ratings=rows) as graph:
        (found,) = graph.predict("a", "x")

        assert 3 < found.rating < 5
        assert found.low < found.rating < found.high
        assert not graph.avoid("a")


def test_nothing_is_warned_against_when_nothing_is_likely_to_be_disliked(movielens):
    generous = dict.fromkeys(items(movielens.search(n=60)), 5)
    for visit, said in (({"ratings": generous}, "not likely"), ({"history": ["1"]}, "only events")):
        found = movielens.avoid(**visit)
        assert found == []
        assert said in found.note
    assert "no dislike" in movielens.explain(220, 318, method="avoid").summary


def test_a_graph_without_ratings_says_why_it_cannot_answer(tmp_path):
    with reelgraph.connect(tmp_path / "log.db") as graph:
        graph.record_many([(f"u{n % 9}", f"i{n % 31}", "view") for n in range(200)])
        for call in (
            lambda: graph.predict("u1", "i1"),
            lambda: graph.explain("u1", "i1", method="predicted"),
            lambda: graph.set_default("predicted"),
        ):
            with pytest.raises(reelgraph.InputError, match="has no ratings"):
                call()
        for found in (graph.avoid("u1"), graph.recommend("u1", method="predicted")):
            assert found == []
            assert "has no ratings" in found.note
        assert graph.recommend("u1", hide_avoided=True) == graph.recommend("u1")

        graph.rate("u1", "i2", 5)
        assert graph.predict("u1", "i1")[0].rating > graph.predict("u2", "i1")[0].rating
        graph.refresh()
        assert graph.predict("u1", "i1")[0].rating > graph.predict("u2", "i1")[0].rating


@pytest.mark.parametrize(
    ("call", "error", "said"),
    [
        (lambda g: g.predict("u0"), reelgraph.InputError, "Give the items"),
        (lambda g: g.predict("u0", ["i1", "none"]), reelgraph.UnknownItemError, "'none'"),
        (lambda g: g.predict("none", "i1"), reelgraph.UnknownUserError, "'none'"),
        (lambda g: g.predict("u0", ["i1"] * 10_001), reelgraph.InputError, "at most 10,000"),
        (lambda g: g.avoid("u0", neighbors=3), reelgraph.InputError, "--method opposite"),
        (lambda g: g.avoid("u0", min_shared=3), reelgraph.InputError, "--method opposite"),
        (lambda g: g.avoid("u0", in_database=True), reelgraph.InputError, "--method opposite"),
        (lambda g: g.show_cypher("u0", method="avoid"), reelgraph.InputError, "--method opposite"),
        (lambda g: g.avoid("u0", method="walk"), reelgraph.InputError, "avoid, opposite"),
        (lambda g: g.set_default("opposite"), reelgraph.InputError, "cannot be the default"),
    ],
)
def test_mistakes_are_named(graph, call, error, said):
    with pytest.raises(error, match=said):
        call(graph)


def test_on_the_command_line(graph, cli, tmp_path):
    db = ("--db", tmp_path / "graph.db", "--format", "json")

    def listed(*words):
        return [tuple(row.values())[:3] for row in cli(*words, *db).json()["items"]]

    assert listed("predict", "u0", "i2", "i1") == [p[:3] for p in graph.predict("u0", ["i2", "i1"])]
    assert listed("predict", "i2", "--rated", "i4=5") == [
        graph.predict(items="i2", ratings={"i4": 5})[0][:3]
    ]
    assert listed("avoid", "u0") == [each[:3] for each in graph.avoid("u0")]
    assert listed("recommend", "u0", "u2") == [each[:3] for each in graph.recommend(["u0", "u2"])]
    assert cli("explain", "u0", "u2", "i4", *db).json()["reasons"][0]["member"] in ("u0", "u2")
    assert cli("predict", "u0", *db).code == 2
    assert "--method opposite" in cli("avoid", "u0", "--neighbors", 3, *db).err
