"""Predicted ratings and warnings on ml-latest-small: accuracy and speed, beside Surprise.

A fifth of the ratings, drawn with seed 0 in file order, is held out. `movies.csv` is given.
"""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import surprise
from threadpoolctl import threadpool_limits

import reelgraph
from benchmarks.timing import Row, Timing, faster, side_by_side

PEERS = {
    "SVD++": lambda: surprise.SVDpp(random_state=0, cache_ratings=True),
    "SVD": lambda: surprise.SVD(random_state=0),
    "tuned SVD": lambda: surprise.SVD(
        n_factors=150, n_epochs=60, lr_all=0.01, reg_all=0.1, random_state=0
    ),
    "KNNBaseline": lambda: surprise.KNNBaseline(
        sim_options={"name": "pearson_baseline", "user_based": False}, verbose=False
    ),
}


def cpu_seconds_of(call, *arguments) -> float:
    started = time.process_time()
    call(*arguments)
    return time.process_time() - started


def accuracy(graph, peers: dict, train: pl.DataFrame, test: pl.DataFrame) -> Iterator[Row]:
    held = {
        user: dict(own.select("item", "rating").rows()) for (user,), own in test.group_by("user")
    }
    found = [(own[p.item], *p[2:]) for user, own in held.items() for p in graph.predict(user, own)]
    given, predicted, low, high = np.array(found).T
    ours = np.sqrt(np.mean((given - predicted) ** 2))
    for name, peer in peers.items():
        theirs = surprise.accuracy.rmse(peer.test(test.rows()), verbose=False)
        result, met = f"{1 - ours / theirs:.1%} lower", ours <= 0.835
        yield Row("RMSE", f"{ours:.3f}", name, f"{theirs:.3f}", result, "0.835", met)
    share = np.mean((low <= given) & (given <= high))
    yield Row(
        "Ratings in their interval", f"{share:.1%}", "", "", "", "77% to 83%", 0.77 <= share <= 0.83
    )

    means = dict(train.group_by("user").agg(pl.mean("rating")).rows())
    ours, theirs = (
        [
            own[warning.item] - means[user]
            for user, own in held.items()
            for warning in graph.avoid(user, method=method)
            if warning.item in own
        ]
        for method in ("avoid", "opposite")
    )
    gaps = [f"{np.mean(each):+.2f} on {len(each)} ratings" for each in (ours, theirs)]
    what, met = (
        "Ratings of `avoid`'s ten, less the user's mean",
        np.mean(ours) <= -0.7 and len(ours) >= 150,
    )
    yield Row(what, gaps[0], "`opposite`", gaps[1], "", "−0.7 on 150", met)


def predicting(graph, svd, train: pl.DataFrame) -> Iterator[Row]:
    """Each user has a rating that no call has read yet. Surprise's answers cannot count it."""
    draw, items = random.Random(0), train["item"].unique().sort().to_list()
    users = draw.sample(train["user"].unique().sort().to_list(), 500)
    graph.rate_many([(user, draw.choice(items), 4) for user in users])
    ours, theirs = side_by_side(
        [
            lambda asked: graph.predict(*asked),
            lambda asked: [svd.predict(asked[0], item) for item in asked[1]],
        ],
        [(user, draw.sample(items, 100)) for user in users],
    )
    yield faster("`predict` 100 items, a new rating included", ours, "SVD, 100 calls", theirs, 2)


def rows(folder: Path, scratch: Path) -> Iterator[Row]:
    text = {"userId": pl.String, "movieId": pl.String}
    ratings = pl.read_csv(folder / "ratings.csv", schema_overrides=text)
    ratings = ratings.rename({"userId": "user", "movieId": "item"})
    is_held = np.random.default_rng(0).random(len(ratings)) < 0.2
    train, test = ratings.filter(~is_held), ratings.filter(is_held).drop("timestamp")

    # The first fit also loads the kernels, and the median leaves it out.
    fits = []
    for number in range(5):
        with reelgraph.connect(db := scratch / f"{number}.db") as graph:
            graph.import_data(train, folder / "movies.csv")
            fits.append(cpu_seconds_of(graph.predict, "1", "1"))
    reader = surprise.Reader(rating_scale=(0.5, 5))
    trainset = surprise.Dataset(reader).construct_trainset(train.rows())
    peers = {name: make() for name, make in PEERS.items()}
    seconds = {name: cpu_seconds_of(peer.fit, trainset) for name, peer in peers.items()}
    with reelgraph.connect(db) as graph:
        assert graph.stats().ratings == len(train)
        yield from accuracy(graph, peers, train, test)
        yield from predicting(graph, peers["SVD"], train)
    yield faster("Fitting, CPU time", Timing.of(fits), "SVD++", Timing(seconds["SVD++"]), 20)


def main() -> None:
    argparse.ArgumentParser(
        prog="python -m benchmarks.predictions", description=__doc__
    ).parse_args()
    folder = Path(os.environ.get("REELGRAPH_TEST_DATA", "../shared/data")) / "ml-latest-small"
    print("| What | Reelgraph | Beside | Peer | Result | Target |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for row in rows(folder, Path(scratch)):
            print(f"| {' | '.join(row[:6])}{'' if row.met else ', **missed**'} |", flush=True)


if __name__ == "__main__":
    main()
