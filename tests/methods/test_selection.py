import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from reelgraph.methods.kernels.scores import best

scores = st.sampled_from([math.nan, -3.5, -1e-13, 0.0, 0.3, 0.1 + 0.2, 0.300001, 2.0, 4e11])


@settings(max_examples=300)
@given(
    rows=st.lists(st.tuples(scores, st.booleans(), st.integers(0, 999)), max_size=150),
    count=st.integers(0, 40),
    sign=st.sampled_from([1.0, -1.0]),
    above=st.sampled_from([0.0, -math.inf]),
)
def test_best_equals_sorting_with_noise_rounded_away(rows, count, sign, above):
    values = np.array([row[0] for row in rows], float)
    allowed = np.array([row[1] for row in rows], bool)
    ranks = np.array([row[2] + index / 1000 for index, row in enumerate(rows)], float)
    keys = [round(sign * row[0], 9) for row in rows]
    candidates = [index for index, key in enumerate(keys) if allowed[index] and key > above]
    expected = sorted(candidates, key=lambda index: (-keys[index], ranks[index]))[:count]

    given = np.flatnonzero(allowed).astype(np.uint32)
    indexes, found = best(given, values[given], ranks, count, sign, above)

    assert indexes.tolist() == expected
    assert found.tolist() == values[expected].tolist()
