import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelgraph.domain.dataset import Dataset, _sort_in_place

ids = st.sampled_from([0, 1, 2, 10]) | st.sampled_from([0, 1, -3, 2**40])
ratings = st.lists(st.tuples(ids, ids, st.integers(1, 5), st.none() | st.integers(-1, 2)))


@pytest.mark.parametrize("kind", [pl.Int64, pl.String, pl.Categorical])
@given(ratings)
def test_ratings_are_sorted_as_text_and_the_later_of_two_counts(kind, rows):
    frame = pl.DataFrame(
        rows, dict.fromkeys(["user", "item", "rating", "timestamp"], pl.Int64), orient="row"
    )
    frame = frame.with_columns(pl.col("user", "item").cast(pl.String).cast(kind))
    in_time = sorted(rows, key=lambda row: -9 if row[3] is None else row[3])
    latest = {(str(user), str(item)): rest for user, item, *rest in in_time}
    expected = [(*pair, *latest[pair]) for pair in sorted(latest)]
    assert Dataset.of(ratings=frame).ratings.rows() == expected


def test_numbers_too_large_to_carry_their_row_sort_too():
    numbers = np.array([2**63, 5, 2**62], np.uint64)
    assert _sort_in_place(numbers).tolist() == [1, 2, 0]
    assert numbers.tolist() == [5, 2**62, 2**63]
