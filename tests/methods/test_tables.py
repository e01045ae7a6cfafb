"""Each learned table equals a plain statement of its formula."""

import random
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelgraph.domain.records import Scale
from reelgraph.methods import cooccurrence, table_builder, timelines, walk
from reelgraph.methods.blend import Blend, statistics
from reelgraph.methods.blend.taste import OF_PAIR, Taste
from reelgraph.methods.cooccurrence import ItemKnn, RP3Beta
from reelgraph.methods.ease import Ease
from reelgraph.methods.walk import Walk
from reelgraph.snapshot import Snapshot
from tests.support import dataset

LEARNED = [Blend(), Walk(), Walk(sharpen=0.4), Ease(), RP3Beta(), ItemKnn()]


def crowd(seed, users=12, items=110, most=100):
    """Ratings with ties in time, missing times and plain interactions."""
    draw = random.Random(seed)
    return [
        (
            f"u{user:03}",
            f"i{item:03}",
            draw.choice([1, 2.5, 3, 4, 4.5, 5, None]),
            draw.choice([None, *range(-5, 60)]),
        )
        for user in range(users)
        for item in draw.sample(range(items), draw.randint(1, most))
    ]


def dense(method, rows, **tables):
    snapshot = Snapshot.of(dataset(ratings=rows, **tables))
    table, size = method.table(snapshot), len(snapshot.catalogue.ids)
    edges = np.zeros((size, size))
    for item in range(size):
        edges[item, table.columns_of(item)] = table.values_of(item)
    return edges


def weight(rating):
    return 1 if rating is None else max(0.2 + 0.8 * (rating - 2.25) / 2.75, 0.05)


def matrix(rows):
    users, items = (sorted({row[side] for row in rows}) for side in (0, 1))
    weights = np.zeros((len(users), len(items)))
    for user, item, rating, _ in rows:
        weights[users.index(user), items.index(item)] = weight(rating)
    return weights


def ordered_pairs(rows):
    """For every two ratings of a user: both items and weights, their distance, and the tie."""
    items, by_user = sorted({row[1] for row in rows}), defaultdict(list)
    for user, item, rating, time in rows:
        by_user[user].append((items.index(item), weight(rating), -99 if time is None else time))
    for mine in by_user.values():
        tied = Counter(time for *_, time in mine)
        rank = {time: sum(other < time for *_, other in mine) + tied[time] / 2 for time in tied}
        for i, first, start in mine:
            for j, second, end in mine:
                yield i, j, first, second, rank[end] - rank[start], tied[start]


def unit(edges):
    return edges / np.maximum(np.linalg.norm(edges, axis=1, keepdims=True), 1e-30)


def hollow(edges):
    return edges * (1 - np.eye(len(edges)))


def walk_edges(rows, span, popularity):
    raters = (matrix(rows) > 0).sum(axis=0)
    edges = np.zeros((len(raters), len(raters)))
    for i, j, first, second, distance, tied in ordered_pairs(rows):
        direction = 1 if distance > 0 else 0.7 if distance < 0 else 0.85
        if abs(distance) <= 20:
            edges[i, j] += first**0.5 * second * direction / (1 + abs(distance or tied / 3) / span)
    return unit(hollow(edges) / (raters + 20) ** popularity), raters


def levelled(edges, raters):
    return unit(edges) * ((raters + 0.5) / (raters + 2.5) / (raters + 1) ** 0.1)[:, None]


def regression(gram, regularization):
    inverse = np.linalg.inv(gram + regularization * np.eye(len(gram)))
    return hollow(-inverse / inverse.diagonal())


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5 * abs(expected).max())


@pytest.fixture(params=range(3))
def rows(request, monkeypatch):
    # Several pieces and chunks, as on large data.
    monkeypatch.setattr(timelines, "_PIECE", 100)
    monkeypatch.setattr(table_builder, "MIN_CHUNK", 16)
    return crowd(request.param)


def test_walk(rows):
    assert_close(dense(Walk(span=4, popularity=0.5), rows), levelled(*walk_edges(rows, 4, 0.5)))


def test_sharpening(rows, monkeypatch):
    monkeypatch.setattr(walk, "FIRST_STEPS", 1000)
    edges, raters = walk_edges(rows, 4, 0.5 * (1 - 0.5) ** 2)
    indirect = unit(edges @ edges * (edges > 0)) * (0.5 * raters / (raters + 6))[:, None]

    found = dense(Walk(span=4, popularity=0.5, sharpen=0.5), rows)

    assert_close(found, levelled(np.maximum(edges - indirect, 0), raters))


def test_only_untimed_data_is_sharpened_unasked(rows):
    untimed = [row[:3] for row in rows]

    assert (dense(Walk(), rows) == dense(Walk(sharpen=0), rows)).all()
    assert (dense(Walk(), untimed) == dense(Walk(sharpen=0.4), untimed)).all()


def test_item_knn(rows):
    weights = matrix(rows)
    lengths = np.sqrt((weights**2).sum(axis=0) + 3)

    expected = hollow(weights.T @ weights / np.outer(lengths, lengths))
    assert_close(dense(ItemKnn(shrinkage=3), rows), expected)


def test_rp3beta(rows):
    weights = matrix(rows)
    raters, ratings = (weights > 0).sum(axis=0), (weights > 0).sum(axis=1)

    steps = (weights / raters**0.8).T @ (weights / ratings[:, None] ** 0.8)
    assert_close(dense(RP3Beta(alpha=0.8, popularity=0.4), rows), hollow(steps / raters**0.4))


def test_ease(rows):
    weights = matrix(rows)

    assert_close(dense(Ease(regularization=5), rows), regression(weights.T @ weights, 5))


def test_ease_fits_only_the_most_rated(rows):
    weights = matrix(rows)
    head = np.sort(np.argsort(-(weights > 0).sum(axis=0), kind="stable")[:30])
    expected = np.zeros((weights.shape[1],) * 2)
    expected[np.ix_(head, head)] = regression(weights[:, head].T @ weights[:, head], 5)

    assert_close(dense(Ease(regularization=5, max_items=30), rows), expected)


def pair_counts(rows, size):
    """By the name of its factor. In a tie, each order of the tied ratings is as likely."""
    counts = defaultdict(lambda: np.zeros((size, size)))
    for i, j, first, second, distance, tied in ordered_pairs(rows):
        if i != j and abs(distance) <= 20:
            counts["together"][i, j] += first**0.5 * second
            gaps = [b - a for a in range(tied) for b in range(tied) if a != b and not distance]
            for gap in gaps or [distance]:
                share = first**0.5 * second / (len(gaps) or 1)
                adjacent, soon = (min(max(end - abs(gap), 0), 1) for end in (2, 6))
                counts["right_after"][i, j] += 2 * share * adjacent * (gap > 0)
                counts["soon_after"][i, j] += 2 * share * (soon - adjacent) * (gap > 0)
                counts["before"][i, j] += 2 * share * soon * (gap < 0)
    return counts


def test_the_factors_of_blend(rows, monkeypatch):
    monkeypatch.setattr(statistics, "MAX_NEIGHBORS", 1_000)
    monkeypatch.setattr(statistics, "MIN_CANDIDATES", 1_000)
    walked, raters = walk_edges(rows, 3, 0.4)
    gram, head = np.zeros_like(walked), raters > 1
    head[np.argsort(-raters, kind="stable")[int(22 * len(rows) ** (1 / 3)) :]] = False
    for i, j, first, second, distance, _ in ordered_pairs(rows):
        gram[i, j] += first * second * (1 - abs(distance) / 400) * (1 + 0.35 * np.sign(distance))
    predicted = np.zeros_like(walked)
    predicted[np.ix_(head, head)] = regression(gram[np.ix_(head, head)], 400)
    predicted = 2 * np.linalg.norm(walked * head, axis=1, keepdims=True) ** 3 * unit(predicted)
    steps = hollow(walked @ walked)
    expected = {name: 1 + count for name, count in pair_counts(rows, len(raters)).items()} | {
        "support": 0.002 + unit(np.maximum(walked + predicted + 0.15 * unit(steps), 0)),
        "breadth": 1 + 50 * (walked + np.maximum(predicted, 0) + 0.5 * unit(steps)),
        "walk": 1 + 50 * walked,
        "two_steps": 1 + 50 * steps,
        "same_neighbors": 1 + 50 * walked @ walked.T,
        "regression_for": 1 + 30 * np.maximum(predicted, 0),
        "regression_against": 1 + 30 * np.maximum(-predicted, 0),
    }

    everything = range(len(raters))
    graph = statistics.Statistics(Snapshot.of(dataset(ratings=rows)))
    lengths, targets, logs = graph.candidates(everything, len(raters))

    pairs = table_builder.owners(everything, lengths), targets
    assert len(targets) == np.count_nonzero(expected["breadth"] > 1)
    for name, factor in expected.items():
        assert_close(np.exp(logs[:, Taste._fields[OF_PAIR].index(name)]), factor[pairs])


@given(st.lists(st.lists(st.sampled_from([0, -3, -1, 1e-20, 1, 1.5, 2, 1e9]))), st.integers(1, 6))
def test_the_strongest_edges_are_kept_and_the_first_of_equals(table, width):
    bounds = np.cumsum([0, *map(len, table)])
    values = np.array([value for row in table for value in row], np.float32)

    kept = table_builder.strongest(bounds, np.arange(len(values)), values, width)

    for row in range(len(table)):
        edges = [edge for edge in range(bounds[row], bounds[row + 1]) if values[edge]]
        expected = sorted(sorted(edges, key=lambda edge: -abs(values[edge]))[:width])
        assert kept.columns_of(row).tolist() == expected
        assert kept.values_of(row).tolist() == values[expected].tolist()


@pytest.mark.parametrize("method", LEARNED, ids=lambda method: method.name)
def test_renaming_users_and_items_changes_nothing(method):
    rows = crowd(5, items=60, most=50)
    renamed = [(f"u{999 - int(u[1:])}", f"i{999 - int(i[1:])}", *rest) for u, i, *rest in rows]

    assert_close(dense(method, renamed)[::-1, ::-1], dense(method, rows))


@pytest.mark.parametrize("method", LEARNED, ids=lambda method: method.name)
def test_a_scale_is_only_a_unit(method):
    rows = crowd(6, items=30, most=20)
    shifted = [(u, i, rating and rating * 4 - 10, time) for u, i, rating, time in rows]

    assert_close(dense(method, shifted, scale=Scale(-10, 10)), dense(method, rows))


@pytest.mark.parametrize("method", LEARNED, ids=lambda method: method.name)
@pytest.mark.parametrize(
    "tables",
    [{}, {"users": [("u",)]}, {"items": [("i",)]}, {"ratings": [("u", "i", 5)]}],
    ids=["nothing", "a user", "an item", "a rating"],
)
def test_next_to_no_data_gives_no_edges(method, tables):
    assert not len(method.table(Snapshot.of(dataset(**tables))).column)


def test_a_sample_of_raters_stands_in_for_a_crowd(monkeypatch):
    rows = [(f"u{n}", item, 5, n) for n in range(600) for item in ("hit", "ab"[n < 200])]
    exact = dense(RP3Beta(), rows)
    monkeypatch.setattr(cooccurrence, "STEPS_PER_ITEM", 60)

    np.testing.assert_allclose(dense(RP3Beta(), rows), exact, rtol=0.06)


def test_a_sample_of_users_stands_in_for_the_regression(monkeypatch):
    rows = [(f"u{n}", item, 5, n) for n in range(600) for item in ("hit", "ab"[n < 200])]
    monkeypatch.setattr(statistics, "REGRESSION_STEPS", 200)

    to_a, to_b, _ = dense(Blend(), rows)[2]

    assert to_a > to_b > 0


def test_a_user_of_everything_is_paired_only_within_reach():
    """All their pairs would be 400 million."""
    snapshot = Snapshot.of(dataset(ratings=[("u", f"i{n}", 4) for n in range(20_000)]))

    table = Walk(top=5_000, sharpen=0).table(snapshot)

    assert table.lengths().max() == 2 * walk.REACH


def test_a_large_catalogue_keeps_fewer_edges_an_item(monkeypatch):
    monkeypatch.setattr(table_builder, "MAX_EDGES", 2_200)

    assert (dense(Blend(), crowd(1)) != 0).sum(axis=1).max() == 20
