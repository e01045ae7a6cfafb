"""Prints every method's accuracy beside a tuned ALS, and beside published figures on Gowalla.

Reelgraph's default is measured as it ships. ALS and the classic methods get the settings that are
best on a validation split, cut from each training set.
"""

import argparse
import itertools
import os
from pathlib import Path

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from reelgraph.batch.chunks import Job
from reelgraph.evaluation import Split, Truth, at_random, by_time, given, interval, last_n, lists_of
from reelgraph.evaluation.experiment import search
from reelgraph.methods.registry import DEFAULT, METHODS, configure
from reelgraph.ranking.request import Request
from reelgraph.readers.datasets import read_dataset
from reelgraph.snapshot import Snapshot

SHUFFLES = (0, 1, 2)
EARLIER_CUTS = 5
CLASSIC = ("paths", "pearson", "closest")
AS_SHIPPED = (DEFAULT, "walk", "ease", "rp3beta", "item-knn", "content", "popular")
# The lowest rating that ALS learns from; its factors; its regularization and alpha.
ALS_GRID = list(itertools.product((0, 4), (32, 64, 128), ((10, 2), (30, 5), (60, 10), (100, 10))))
# The `sharpen` and `popularity` that `walk` chooses from on Gowalla.
WALK_GRID = list(itertools.product((0, 0.4, 0.55, 0.7), (0.25, 0.5, 1, 2)))
# Recall@20 and nDCG@20 from BARS, Anelli et al. 2023, and Choi et al. 2023.
PUBLISHED = {
    "EASE": (0.1765, 0.1467),
    "RP3beta": (0.1829, 0.1520),
    "LightGCN": (0.1826, 0.1545),
    "BSPM": (0.1920, 0.1597),
}


def scores(truth: Truth, snapshot: Snapshot, method, n: int = 10) -> dict[str, np.ndarray]:
    job = Job(method, Request(n), pad=method.name == DEFAULT)
    return truth.per_user(lists_of(snapshot, job, truth.users))


def als_ndcg(truth: Truth, settings: tuple) -> np.ndarray:
    least, factors, (regularization, alpha) = settings
    train = truth.split.train
    users, items = (train.ratings[name].to_physical().to_numpy() for name in ("user", "item"))
    shape = len(train.users), len(train.items)
    rated, liked = (
        sparse.csr_matrix((np.ones(kept.sum(), np.float32), (users[kept], items[kept])), shape)
        for kept in (train.ratings["rating"].to_numpy() >= bar for bar in (0, least))
    )
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(
            factors, regularization, alpha, num_threads=1, random_state=0
        )
        model.fit(liked, show_progress=False)
        lists, _ = model.recommend(truth.users.astype(np.int32), rated[truth.users], 10)
    return truth.per_user(lists)["ndcg"]


def ndcg_by_method(split: Split) -> dict[str, np.ndarray]:
    """Each test user's nDCG@10."""
    test, validation = Truth.of(split), Truth.of(split.validation())
    snapshot, earlier = Snapshot.of(split.train), Snapshot.of(validation.split.train)
    methods = [METHODS[name]() for name in AS_SHIPPED] + [
        search(METHODS[name](), lambda tried: scores(validation, earlier, tried)["ndcg"].mean())[0]
        for name in CLASSIC
    ]
    found = {method.name: scores(test, snapshot, method)["ndcg"] for method in methods}
    best = max(ALS_GRID, key=lambda settings: als_ndcg(validation, settings).mean())
    return found | {"ALS": als_ndcg(test, best)}


def compare(title: str, runs: list[dict[str, np.ndarray]]) -> None:
    means = {name: np.mean([run[name].mean() for run in runs]) for name in runs[0]}
    print(f"\n{title}, {len(runs[0]['ALS'])} users\n")
    print("| Method | nDCG@10 | Times ALS |\n| --- | --- | --- |")
    for name in sorted(means, key=means.get, reverse=True):
        print(f"| {name} | {means[name]:.4f} | {means[name] / means['ALS']:.2f} |")
    classic = max(CLASSIC, key=means.get)
    print(f"\n{DEFAULT} is {means[DEFAULT] / means[classic]:.2f} times {classic}.")
    for run in runs:
        gain, low, high = interval(run[DEFAULT] - run["ALS"])
        print(
            f"{DEFAULT} less ALS: {gain:+.4f}, 95% interval {low:+.4f} to {high:+.4f}", flush=True
        )


def last_ten(data: Path) -> None:
    dataset = read_dataset(data / "ml-latest-small")
    runs = [ndcg_by_method(last_n(dataset, 10, seed)) for seed in SHUFFLES]
    compare(f"ml-latest-small, last-10, mean of {len(runs)} shuffles", runs)


def time_cut(data: Path) -> None:
    split = by_time(read_dataset(data / "ml-latest-small"))
    compare("ml-latest-small, one cut in time", [ndcg_by_method(split)])


def earlier_cuts(data: Path) -> None:
    """Each cut is made in the training data of the one before."""
    split, runs = by_time(read_dataset(data / "ml-latest-small")), []
    for _ in range(EARLIER_CUTS):
        split = split.validation()
        runs.append(ndcg_by_method(split))
    pooled = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
    compare(f"ml-latest-small, {EARLIER_CUTS} earlier cuts in time", [pooled])


def random(data: Path) -> None:
    split = at_random(read_dataset(data / "ml-latest-small"))
    compare("ml-latest-small, random split", [ndcg_by_method(split)])


def tuned_walk(validation: Split) -> dict[str, float]:
    truth, earlier = Truth.of(validation), Snapshot.of(validation.train)

    def ndcg(options: dict[str, float]) -> float:
        return scores(truth, earlier, configure(METHODS["walk"], options), n=20)["ndcg"].mean()

    return max(({"top": 1_000, "sharpen": s, "popularity": p} for s, p in WALK_GRID), key=ndcg)


def gowalla(data: Path) -> None:
    split = given(
        *(read_dataset(data / "gowalla" / f"{part}.txt.gz") for part in ("train", "test"))
    )
    truth, snapshot = Truth.of(split), Snapshot.of(split.train)
    print(f"\nGowalla, {len(truth.users):,} users\n")
    print("| Method | Recall@20 | nDCG@20 |\n| --- | --- | --- |")
    for name, (recall, ndcg) in PUBLISHED.items():
        print(f"| {name}, published | {recall:.4f} | {ndcg:.4f} |")
    runs = [(name, {}) for name in AS_SHIPPED if name != "content"]
    runs += [("walk", tuned_walk(split.validation())), ("rp3beta", {"top": 1_000})]
    runs += [("ease", {"max_items": 20_000, "regularization": 50})]
    for name, options in runs:
        found = scores(truth, snapshot, configure(METHODS[name], options), n=20)
        recall, ndcg = found["recall"].mean(), found["ndcg"].mean()
        print(f"| {name} {options or ''} | {recall:.4f} | {ndcg:.4f} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (last_ten, time_cut, earlier_cuts, random, gowalla)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().parts:
        parts[name](Path(os.environ.get("REELGRAPH_TEST_DATA", "../shared/data")))


if __name__ == "__main__":
    main()
