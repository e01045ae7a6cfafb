"""Each kernel equals the plain statement of its method."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelgraph.domain.records import Scale
from reelgraph.methods.kernels import correlations
from reelgraph.methods.registry import METHODS, configure
from reelgraph.ranking.lists import neighbors, recommend
from reelgraph.ranking.request import Request
from reelgraph.snapshot import Snapshot
from tests import definitions
from tests.strategies import SCALE, rating_tables
from tests.support import dataset

neighbor_options = st.fixed_dictionaries(
    {"neighbors": st.integers(1, 5), "min_shared": st.integers(1, 3)}
)
OPTIONS = {
    "closest": neighbor_options,
    "pearson": neighbor_options,
    "opposite": neighbor_options,
    "paths": st.fixed_dictionaries({"threshold": st.sampled_from([3, 3.7, 0, -3, "mean"])}),
    "popular": st.just({}),
}


def snapshot_of(ratings):
    rows = [
        (user, item, value) for user, theirs in ratings.items() for item, value in theirs.items()
    ]
    return Snapshot.of(dataset(Scale(*SCALE), ratings=rows))


def assert_same(found, expected):
    assert [record[0] for record in found] == [name for name, _ in expected]
    assert [record.score for record in found] == pytest.approx([float(x) for _, x in expected])


def check(name, ratings, snapshot, me, options, query):
    history = snapshot.ratings.of(snapshot.user_index(me))
    found = recommend(snapshot, history, configure(METHODS[name], options), query, False, True)
    expected = getattr(definitions, name)(ratings, me, **options)
    expected = [pair for pair in expected if query.include_rated or pair[0] not in ratings[me]]
    assert_same(found, expected[query.offset :][: query.n])
    for record in found:
        assert sum(each.contribution for each in record.reasons) == pytest.approx(record.score)


@pytest.mark.parametrize("name", OPTIONS)
@settings(max_examples=60)
@given(ratings=rating_tables, data=st.data())
def test_method_equals_its_definition(name, ratings, data):
    snapshot, options = snapshot_of(ratings), data.draw(OPTIONS[name])
    query = Request(
        n=data.draw(st.integers(1, 10)),
        offset=data.draw(st.integers(0, 1)),
        include_rated=data.draw(st.booleans()),
    )
    for me in ratings:
        check(name, ratings, snapshot, me, options, query)


@pytest.mark.parametrize("name", ["pearson", "closest"])
@given(ratings=rating_tables, options=neighbor_options, opposite=st.booleans())
def test_neighbors_equal_their_definition(name, ratings, options, opposite):
    snapshot, method = snapshot_of(ratings), configure(METHODS[name], options)
    for me in ratings:
        history = snapshot.ratings.of(snapshot.user_index(me))
        expected = getattr(definitions, f"{name}_neighbors")(
            ratings, me, **options, opposite=opposite
        )
        assert_same(neighbors(snapshot, history, method, opposite), expected)


@pytest.mark.parametrize("levels", [10, 1000], ids=["few levels", "more than a byte of levels"])
def test_more_users_than_one_block_of_sums(levels, monkeypatch):
    if levels == 10:
        monkeypatch.setattr(correlations, "_USERS_PER_CORE", 5_000)
    draw = random.Random(levels)
    ratings = {
        str(user): {
            str(item): draw.choice([None, *[draw.randint(1, levels) * 5 / levels] * 9])
            for item in {int(40 * draw.random() ** 2) for _ in range(6)}
        }
        for user in range(17_000)
    }
    snapshot = snapshot_of(ratings)
    for name in ("closest", "pearson", "opposite"):
        check(name, ratings, snapshot, "16400", {"neighbors": 40, "min_shared": 2}, Request())
    check("paths", ratings, snapshot, "16400", {"threshold": 1}, Request(n=3))
