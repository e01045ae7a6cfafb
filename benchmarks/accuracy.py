"""Prints every method's accuracy beside a tuned ALS and beside published figures, and an ablation.

Reelgraph's default is measured as it ships, but with `trend=0` where a split asks about each
user's past. ALS and the classic methods get the settings that are best on
a validation split, cut from each training set.
"""

import argparse
import gzip
import itertools
import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

import reelgraph
from benchmarks.timing import seconds_of
from reelgraph.batch.chunks import Job
from reelgraph.evaluation import Split, Truth, at_random, by_time, given, interval, last_n, lists_of
from reelgraph.evaluation.experiment import search
from reelgraph.methods.blend.edges import taste_scoring, taste_table
from reelgraph.methods.blend.taste import Taste
from reelgraph.methods.blend.taste_fit import fit_taste
from reelgraph.methods.registry import DEFAULT, METHODS, configure
from reelgraph.methods.tables import TableMethod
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
# The best published nDCG@10 of a transformer, by its authors: Shin et al. 2024, Qin et al. 2024.
TRANSFORMERS = {"Beauty": ("BSARec", 0.0611), "Toys_and_Games": ("ICSRec", 0.0657)}
START = Taste()
DAY, LAST_DAY = 86_400, 1_600_000_000
# Each row of the ablation keeps these numbers at their starting values, and fits the others.
UNFITTED = {
    "Nothing": "",
    "How a history fades": "half_life lasting faint_praise",
    "Order in time": "right_after soon_after before source_lateness lateness exposure",
    "Links through third items": "breadth two_steps same_neighbors centrality",
    "Attributes": "rare_links groups years agreement",
    "Everything": " ".join(Taste._fields),
}


@dataclass(frozen=True)
class WithTaste(TableMethod):
    """The default's item table under given numbers, with no trend and no padding."""

    taste: Taste = START

    name = summary = "taste"

    def fit(self, snapshot: Snapshot):
        return taste_table(snapshot, self.taste)

    def scoring(self, snapshot: Snapshot):
        return taste_scoring(snapshot, self.table(snapshot), self.taste)._replace(weak_edge=0.0)


def as_shipped(name: str, split: Split):
    """Only a cut in time has a present, for a trend to speak of."""
    has_trend = name != DEFAULT or split.name.startswith("time")
    return configure(METHODS[name], {} if has_trend else {"trend": 0})


def with_interval(values: np.ndarray) -> str:
    return "{:.4f} ({:.4f} to {:.4f})".format(*interval(values))


def scores(truth: Truth, snapshot: Snapshot, method, n: int = 10) -> dict[str, np.ndarray]:
    job = Job(method, Request(n), pad=method.name == DEFAULT)
    return truth.per_user(lists_of(snapshot, job, truth.users))


def als_ndcg(truth: Truth, settings: tuple) -> np.ndarray:
    least, factors, (regularization, alpha) = settings
    train = truth.split.train
    users, items = (train.ratings[name].to_physical().to_numpy() for name in ("user", "item"))
    shape = len(train.users), len(train.items)
    stars = train.ratings["rating"].fill_null(5).to_numpy()
    rated, liked = (
        sparse.csr_matrix((np.ones(kept.sum(), np.float32), (users[kept], items[kept])), shape)
        for kept in (stars >= bar for bar in (0, least))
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
    methods = [as_shipped(name, split) for name in AS_SHIPPED] + [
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
        lead = with_interval(run[DEFAULT] - run["ALS"])
        print(f"{DEFAULT}: {with_interval(run[DEFAULT])}; less ALS: {lead}", flush=True)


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


def gowalla_split(data: Path) -> Split:
    return given(*(read_dataset(data / "gowalla" / f"{part}.txt.gz") for part in ("train", "test")))


def gowalla(data: Path) -> None:
    split = gowalla_split(data)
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
        recall, ndcg = found["recall"].mean(), with_interval(found["ndcg"])
        print(f"| {name} {options or ''} | {recall:.4f} | {ndcg} |", flush=True)


def amazon(data: Path, name: str, described: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A log with each user's items a day apart, all ending on one day, and a catalogue."""
    with gzip.open(data / "amazon" / f"{name}.txt.gz", "rt") as file:
        lines = [line.split() for line in file]
    rows = [
        (user, item, LAST_DAY - newer * DAY)
        for user, *items in lines
        for newer, item in enumerate(reversed(items))
    ]
    log = pl.DataFrame(rows, ["user", "item", "timestamp"], orient="row").sort("user", "timestamp")
    catalogue = log.select("item", title="item").unique().sort("item")
    if described:
        with gzip.open(data / "amazon" / f"{name}_item2attributes.json.gz") as file:
            known = json.load(file)
        keywords = ["|".join(f"a{each}" for each in known[item]) for item in catalogue["item"]]
        catalogue = catalogue.with_columns(keywords=pl.Series(keywords))
    return log, catalogue


def next_item_ndcg(graph, log: pl.DataFrame, method: str | None) -> np.ndarray:
    """Each user asks with all their items but the last, which is the answer."""
    gains = []
    for *history, answer in log.group_by("user", maintain_order=True).agg("item")["item"].to_list():
        listed = [record.item for record in graph.recommend(history=history, method=method)]
        gains.append(1 / np.log2(listed.index(answer) + 2) if answer in listed else 0)
    return np.array(gains)


def als_seconds(log: pl.DataFrame) -> float:
    users, items = (log[name].rank("dense").to_numpy() - 1 for name in ("user", "item"))
    matrix = sparse.csr_matrix((np.ones(len(log), np.float32), (users, items)))
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(64, regularization=30, alpha=5, random_state=1)
        return seconds_of(model.fit, matrix, False)


def next_item(data: Path) -> None:
    print(f"\n| Next item | {DEFAULT} | walk | Published | Import, in ALS fits |")
    print("| --- | --- | --- | --- | --- |")
    for name, described in itertools.product(TRANSFORMERS, (False, True)):
        log, catalogue = amazon(data, name, described)
        train = log.filter(pl.col("timestamp") < LAST_DAY - DAY)
        with tempfile.TemporaryDirectory() as folder:
            # The first import loads the kernels.
            for file in ("warm.db", "timed.db"):
                with reelgraph.connect(Path(folder) / file) as graph:
                    seconds = seconds_of(graph.import_data, train, catalogue)
            with reelgraph.connect(Path(folder) / file) as graph:
                ours, walk = (next_item_ndcg(graph, log, method) for method in (None, "walk"))
        rival, published = TRANSFORMERS[name]
        print(
            f"| {name}{', with attributes' * described} | {with_interval(ours)} | {walk.mean():.4f}"
            f" | {rival} {published} | {seconds / als_seconds(train):.1f} |",
            flush=True,
        )


def ablation(data: Path) -> None:
    """Here the Amazon sets are imported with all but each user's last item."""
    splits = {
        "Beauty": (last_n(read_dataset(*amazon(data, "Beauty", False)), 1), 10),
        "Toys, with attributes": (
            last_n(read_dataset(*amazon(data, "Toys_and_Games", True)), 1),
            10,
        ),
        "ml-latest-small": (last_n(read_dataset(data / "ml-latest-small"), 10), 10),
    }
    cases = [(Truth.of(split), Snapshot.of(split.train), n) for split, n in splits.values()]
    print(f"\n| Not fitted | {' | '.join(splits)} |\n|{' --- |' * (len(splits) + 1)}")
    for label, fixed in UNFITTED.items():
        found = [
            scores(truth, graph, WithTaste(taste=fit_taste(graph, START, fixed.split())), n)
            for truth, graph, n in cases
        ]
        cells = " | ".join(f"{each['ndcg'].mean():.4f}" for each in found)
        print(f"| {label} | {cells} |", flush=True)


def left_out(data: Path) -> None:
    """No choice in the default's design or starting values was made on these sets."""
    splits = {
        "Last.fm, random split": at_random(read_dataset(data / "lastfm-plays")),
        "Memgraph's movies, random split": at_random(read_dataset(data / "memgraph-movies")),
    }
    for title, split in splits.items():
        truth, snapshot = Truth.of(split), Snapshot.of(split.train)
        methods = {name: as_shipped(name, split) for name in AS_SHIPPED if name != "content"}
        print(f"\n{title}, {len(truth.users):,} users\n\n| Method | nDCG@10 |\n| --- | --- |")
        for name, method in (methods | {"starting values": WithTaste()}).items():
            print(f"| {name} | {with_interval(scores(truth, snapshot, method)['ndcg'])} |")


def main() -> None:
    every = next_item, last_ten, time_cut, earlier_cuts, random, gowalla, left_out, ablation
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().parts:
        parts[name](Path(os.environ.get("REELGRAPH_TEST_DATA", "../shared/data")))


if __name__ == "__main__":
    main()
