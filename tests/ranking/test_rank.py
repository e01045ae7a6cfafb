"""Ranking many users in one step gives what ranking each of them does."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from reelgraph.methods import registry
from reelgraph.methods.blend import Blend
from reelgraph.ranking.rank import rank, rank_each
from reelgraph.ranking.request import Request
from reelgraph.snapshot import Snapshot
from tests.support import dataset, items

# Few users and values, so that scores often tie or cancel.
RATINGS = st.lists(
    st.tuples(
        st.sampled_from("abcde"),
        st.sampled_from("0123456789"),
        st.sampled_from([1, 5, 5]),
        st.sampled_from([None, 1, 2]),
    ),
    min_size=12,
    max_size=40,
)
GENRES = [(item, "xyz"[int(item) % 3]) for item in "0123456789"]


@given(RATINGS, st.sampled_from([None, "item-knn", "ease"]), st.integers(1, 4), st.booleans())
def test_lists_made_together_equal_those_made_one_by_one(ratings, name, n, include_rated):
    snapshot = Snapshot.of(dataset(ratings=ratings, genres=GENRES))
    method = registry.choose(name, {}, snapshot.settings)
    query = Request(n, include_rated=include_rated)
    users = np.arange(len(snapshot.users), dtype=np.uint32)
    histories = map(snapshot.ratings.of, users.tolist())
    ranked = [rank(snapshot, h, method.evidence(snapshot, h), query, not name) for h in histories]

    lists = rank_each(snapshot, users, method, query, not name)

    assert lists.lengths.tolist() == [len(each.items) for each in ranked]
    assert lists.items.tolist() == [item for each in ranked for item in each.items]
    assert lists.scores.tolist() == [score for each in ranked for score in each.scores]


@dataclass(frozen=True)
class Recent(Blend):
    name = "recent"

    def evidence(self, snapshot, history):
        return super().evidence(snapshot, history) * (1.0 + 9 * (snapshot.catalogue.years > 2010))


def test_batch_follows_a_method_that_overrides_evidence(movielens, tmp_path, monkeypatch):
    monkeypatch.setitem(registry.METHODS, Recent.name, Recent)
    users = ["1", "220", "414"]

    movielens.batch(tmp_path / "out.parquet", users, method="recent")

    expected = [items(movielens.recommend(user, method="recent")) for user in users]
    assert pl.read_parquet(tmp_path / "out.parquet")["item"].to_list() == [*chain(*expected)]
    assert expected[1] != items(movielens.recommend("220"))
