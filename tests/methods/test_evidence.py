"""Evidence composes by sum and by scaling, and its parts still add up."""

import numpy as np
import pytest

from reelgraph.methods.registry import METHODS
from reelgraph.ranking.reasons import explain
from reelgraph.snapshot import Snapshot
from tests.methods.test_contract import crowd
from tests.support import dataset

SNAPSHOT = Snapshot.of(dataset(**crowd()))
HISTORY = SNAPSHOT.ratings.of(0)
EVERYTHING = np.ones(len(SNAPSHOT.catalogue.ids), np.bool_)


def scores(evidence):
    items, values = evidence.candidates(EVERYTHING, len(EVERYTHING))
    return np.bincount(items, values, len(EVERYTHING))


@pytest.mark.parametrize("other", ["walk", "content", "paths", "pearson", "popular"])
def test_scores_and_reasons_follow_sums_and_scalings(other):
    first, second = (METHODS[name]().evidence(SNAPSHOT, HISTORY) for name in ("blend", other))
    gate = np.linspace(0, 2, len(EVERYTHING))

    both = (first + 0.25 * second) * gate

    expected = (scores(first) + 0.25 * scores(second)) * gate
    assert scores(both) == pytest.approx(expected)
    for item in range(0, len(EVERYTHING), 7):
        found = explain(SNAPSHOT, HISTORY, both, item, "")
        assert sum(reason.contribution for reason in found.reasons) == pytest.approx(expected[item])
        assert (
            len({reason[:2] for reason in found.reasons}) == len(found.reasons) or other == "paths"
        )
