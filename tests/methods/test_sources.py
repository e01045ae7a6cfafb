"""From a history to weighted sources."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelgraph.domain.records import NO_TIME, Scale
from reelgraph.methods.timelines import liking_range
from reelgraph.methods.walk import Walk
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History
from reelgraph.snapshot.rows import Rows
from tests.support import dataset

EMPTY = Snapshot.of(dataset())
# Every fifth item has no edges, and those from 30 on are newer than the table.
EDGES = Rows.packed(np.arange(30) % 5, np.zeros(60), np.ones(60, np.float32))

ratings = st.sampled_from([0, 0.5, 2, 2.25, 2.5, 3.7, 5, math.nan])
histories = st.lists(st.tuples(ratings, st.sampled_from([NO_TIME, *range(8)])), max_size=35)


def weigh(method, rated):
    values, times = (np.array([row[k] for row in rated], kind) for k, kind in enumerate("dq"))
    history = History(np.arange(len(rated), dtype=np.uint32), values, times, np.ones(len(rated)))
    sources, weights, _ = method.weighing(EMPTY, EDGES).weigh(history)
    return dict(zip(sources.tolist(), weights.tolist(), strict=True))


def plain_weights(rated, half_life, lasting):
    for item, (rating, time) in enumerate(rated):
        rivals = [other for value, other in rated if value < 2.25 or not rating < 2.25]
        newer = sum((other > time) + (other == time) / 2 for other in rivals) - 0.5
        recency = (1 + (2**0.5 - 1) * newer / half_life) ** -2 if half_life else 1
        liking = 1 if math.isnan(rating) else (rating - 2.25) / 2.75
        if item % 5 and item < 30 and liking > 0:
            yield item, liking**0.5 * recency + lasting * liking**2
        elif item % 5 and item < 30 and liking < 0:
            yield item, -(min((2.25 - rating) / 1.25, 1) ** 2) * recency


@given(histories, st.sampled_from([0.0, 4.0]), st.sampled_from([0.0, 0.1]), st.integers(1, 30))
def test_the_weightiest_are_kept_with_their_ties(rated, half_life, lasting, limit):
    expected = dict(plain_weights(rated, half_life, lasting))
    strengths = sorted((np.float32(abs(weight)) for weight in expected.values()), reverse=True)
    with_ties = [each for each in strengths if each >= strengths[:limit][-1]][: 4 * limit]

    found = weigh(Walk(half_life=half_life, lasting=lasting, sources=limit), rated)

    assert found == pytest.approx({item: expected[item] for item in found})
    assert sorted(map(abs, found.values()), reverse=True) == pytest.approx(with_ties)


def test_a_rating_counts_half_after_its_half_life():
    found = weigh(Walk(half_life=3.0, lasting=0.0), [(5, time) for time in range(5)])

    assert (found[1], found[4]) == pytest.approx((0.5, 1))


def test_an_impossible_time_counts_as_the_oldest():
    year_2540 = 18_000_000_000
    rated = [(5, 0), (5, year_2540), (1, year_2540), (5, 3), (1, 4)]

    found = weigh(Walk(), rated)

    assert found == weigh(
        Walk(), [(rating, -1 if time > 9 else time) for rating, time in rated]
    ) | {2: found[2]}
    assert found[4] == -1 < found[2] < 0


@pytest.mark.parametrize(
    ("scale", "neutral"),
    [((0, 5), 2.25), ((1, 10), 4.5), ((-10, 10), -1), ((0, 1), 0.45), ((0, 1000), -1000)],
)
def test_the_scale_alone_says_what_is_a_dislike(scale, neutral):
    assert liking_range(Scale(*scale)) == (neutral, scale[1])
