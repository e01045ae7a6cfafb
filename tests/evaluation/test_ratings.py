"""The scores of predictions and warnings are what the public calls give on the same split."""

import numpy as np
import polars as pl
import pytest

import reelgraph
from tests.methods.test_contract import crowd
from tests.support import graph_of, items

COLUMNS = ["user", "item", "rating", "timestamp"]


def test_the_scores_are_those_of_predict_and_avoid(tmp_path):
    rows = pl.DataFrame(crowd()["ratings"], COLUMNS, orient="row")
    train, test = (
        rows.filter(pl.col("timestamp") % 5 > 0),
        rows.filter(pl.col("timestamp") % 5 == 0),
    )
    with reelgraph.connect(tmp_path / "train.db") as graph:
        graph.import_data(train)
        found = graph.evaluate("predicted", train=train, test=test)
        errors, within, gaps = [], [], []
        for user, item, rating, _ in test.rows():
            (predicted,) = graph.predict(user, item)
            errors.append(rating - predicted.rating)
            within.append(predicted.low <= rating <= predicted.high)
            gaps += [rating - graph.user(user).mean_rating] * (item in items(graph.avoid(user)))

    assert found.score("predicted", "rmse").value == pytest.approx(
        np.mean(np.square(errors)) ** 0.5
    )
    assert found.score("predicted", "rmse").high < found.score("own_mean", "rmse").low
    assert found.score("predicted", "interval_coverage").value == pytest.approx(np.mean(within))
    assert found.score("avoid", "warning_gap").value == pytest.approx(np.mean(gaps))
    assert found.score("avoid", "warned_ratings").value == len(gaps)
    assert found.to_rows()[-len(found.ratings) :] == found.ratings


def test_the_command_prints_them_and_a_log_has_none(cli, tmp_path):
    graph_of(db := tmp_path / "rated.db", **crowd()).close()
    with reelgraph.connect(log := tmp_path / "log.db") as graph:
        graph.record_many([(user, item, "view") for user, item, *_ in crowd()["ratings"]])

    assert "ratings in their 80% interval" in cli("evaluate", "--db", db).out
    assert cli("evaluate", "--db", db, "--format", "json").json()["ratings"][0]["metric"] == "rmse"
    assert (
        cli("evaluate", "--db", log, "--split", "random", "--format", "json").json()["ratings"]
        == []
    )
