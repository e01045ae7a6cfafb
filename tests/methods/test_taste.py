"""The default learns its edges and its weights from graphs whose truth is planted."""

import json
import random

import numpy as np
import pytest

from reelgraph.methods.blend import taste_fit
from reelgraph.methods.blend.edges import taste_scoring, taste_table
from reelgraph.methods.blend.sampling import thinned
from reelgraph.methods.blend.taste import Taste
from reelgraph.methods.blend.taste_fit import fit_taste
from reelgraph.snapshot import Snapshot
from tests.support import dataset

START, ITEMS = Taste(), 600


def snapshot_of(histories, dated=True, **tables):
    """A history has the ratings by item number, oldest first."""
    rows = [
        (f"u{user}", f"i{item:03}", rating, 1_000 + place if dated else None)
        for user, history in enumerate(histories)
        for place, (item, rating) in enumerate(history.items())
    ]
    return Snapshot.of(dataset(ratings=rows, **tables))


def wanderers(users, next_item, length=9):
    """Each user starts anywhere, and goes on by a rule. All they choose gets five stars."""
    draw, histories = random.Random(0), []
    for _ in range(users):
        path = [draw.randrange(ITEMS)]
        while len(path) < length:
            path.append(next_item(path, draw) % ITEMS)
        histories.append(dict.fromkeys(path, 5))
    return histories


def onwards(path, draw):
    return path[-1] + draw.randint(1, 3) if draw.random() < 0.6 else draw.randrange(ITEMS)


def near_the_first(path, draw):
    return path[0] + draw.randint(-12, 12) if draw.random() < 0.5 else draw.randrange(ITEMS)


@pytest.fixture(scope="module")
def series():
    return snapshot_of(wanderers(2_000, onwards))


@pytest.fixture(scope="module")
def fitted(series):
    return fit_taste(series, START)


def edge(table, source, target):
    return table.values_of(source)[table.columns_of(source) == target].sum()


def test_a_series_teaches_direction_and_a_short_memory(series, fitted):
    def lean(taste):
        table = taste_table(series, taste)
        return np.median([edge(table, i, i + 1) / edge(table, i + 1, i) for i in range(100)])

    assert lean(fitted) > 1.2 * lean(START)
    assert fitted.half_life < 0.75 * START.half_life
    assert fitted.lasting < START.lasting


def test_a_lasting_taste_teaches_a_long_memory():
    found = fit_taste(snapshot_of(wanderers(2_000, near_the_first)), START)

    assert found.half_life > START.half_life
    assert found.lasting > START.lasting


def test_groups_count_as_far_as_users_keep_to_them():
    def in_group(path, draw):
        return path[0] + 4 * draw.randrange(150) if draw.random() < 0.9 else draw.randrange(ITEMS)

    def preference(group_of):
        """How much stronger an edge is within a group than between two."""
        genres = [(f"i{item:03}", f"g{group_of(item)}") for item in range(ITEMS)]
        graph = snapshot_of(wanderers(1_500, in_group, 5), genres=genres)
        table = taste_table(graph, fit_taste(graph, START))
        within = group_of(np.arange(ITEMS).repeat(table.lengths())) == group_of(table.column)
        return table.value[within].mean() / table.value[~within].mean()

    assert preference(lambda item: item % 4) > 1.5 * preference(lambda item: item // 150)


def test_faint_praise_counts_for_less_where_it_says_nothing():
    def praise(is_noise):
        draw, histories = random.Random(1), []
        for history in wanderers(2_000, lambda path, draw: path[0] + draw.randint(-20, 20), 4):
            centre = draw.randrange(ITEMS) if is_noise else next(iter(history))
            faint = {(centre + draw.randint(-20, 20)) % ITEMS: 3 for _ in range(3)}
            *earlier, last = history.items()
            histories.append(dict([*earlier, *faint.items(), last]))
        return fit_taste(snapshot_of(histories), START).faint_praise

    assert praise(is_noise=True) < min(praise(is_noise=False), 0)


def test_without_times_nothing_is_learned_about_time():
    found = fit_taste(snapshot_of(wanderers(2_000, near_the_first), dated=False), START)

    assert found != START
    for name in ("half_life", "lasting", "lateness", "source_lateness", "exposure"):
        assert getattr(found, name) == pytest.approx(getattr(START, name), abs=0.01)


def test_few_users_keep_the_numbers_in_use_and_some_move_them_little(fitted):
    in_use = START._replace(half_life=9.0)
    some = fit_taste(snapshot_of(wanderers(300, onwards)), START)

    assert fit_taste(snapshot_of(wanderers(150, onwards)), in_use) is in_use
    assert fit_taste(Snapshot.of(dataset()), in_use) is in_use
    assert np.abs(np.subtract(some, START)).sum() < np.abs(np.subtract(fitted, START)).sum() / 2


def test_numbers_that_do_better_on_validation_stay(series, fitted, monkeypatch):
    monkeypatch.setattr(taste_fit, "CAUTION", 1e13)

    assert fit_taste(series, fitted) is fitted


def test_a_fit_repeats_on_any_number_of_threads(series, fitted, monkeypatch):
    monkeypatch.setattr(taste_fit, "core_count", lambda: 3)

    assert fit_taste(series, START) == fitted
    assert Taste(**json.loads(json.dumps(fitted._asdict()))) == fitted


def test_fixed_numbers_keep_their_starting_values(series):
    found = fit_taste(series, START, fixed=["half_life", "walk"])

    assert (found.half_life, found.walk) == (START.half_life, START.walk)
    assert found != START


def test_a_fit_keeps_the_scale_of_the_strongest_edges(series, fitted):
    def usual_best(taste):
        table = taste_table(series, taste)
        return np.median([table.values_of(item).max() for item in range(ITEMS)])

    assert 0.5 < usual_best(fitted) / usual_best(START) < 2


def test_options_override_the_fitted_fading(series, fitted):
    table = taste_table(series, fitted)

    usual = taste_scoring(series, table, fitted).weighing
    stated = taste_scoring(series, table, fitted, 7, half_life=0, lasting=0).weighing

    assert (usual.half_life, usual.lasting) == (fitted.half_life, fitted.lasting)
    assert (stated.half_life, stated.lasting, stated.limit) == (0, 0, 7)


def test_the_slopes_are_those_of_the_gain(series):
    trial, users = taste_fit._Trial(taste_fit._questions(series)), np.arange(500)
    found, start = trial.judge(START, users, draws=200), taste_fit._point(START)

    slopes = 3 * (found.wanted.sum(axis=0) - found.pulls @ found.drawn.mean(axis=1))

    rises = [
        trial.judge(taste_fit._taste(start + nudge), users).gains.sum()
        - trial.judge(taste_fit._taste(start - nudge), users).gains.sum()
        for nudge in 0.005 * np.eye(len(start))
    ]
    np.testing.assert_allclose(slopes, np.divide(rises, 0.01), rtol=0.05, atol=3)


def test_hidden_items_leave_no_trace_in_the_statistics(series):
    rest, seen, _, held = taste_fit._questions(series)

    assert len(rest.ratings.times) == len(series.ratings.times) - len(held.column)
    assert len(seen.column) == len(rest.ratings.times)


def test_a_thinned_graph_gives_the_table_of_its_ratings_alone():
    histories = wanderers(60, onwards)
    catalogue = [(f"i{item:03}",) for item in range(ITEMS)]
    whole = snapshot_of(histories, items=catalogue)
    earlier = snapshot_of([dict([*each.items()][:5]) for each in histories], items=catalogue)

    found = taste_table(thinned(whole, np.flatnonzero(whole.ratings.times < 1_005)), START)

    for mine, expected in zip(found, taste_table(earlier, START), strict=True):
        np.testing.assert_array_equal(mine, expected)
