"""Prints the default's accuracy on two live logs, beside counting and with parts of it left out.

Everything before a cut is imported. Each known user who is active in the window after it is asked,
and every item that they touch there is relevant. The rivals are counted here, apart from Reelgraph,
and take the half-life that is best on these very windows.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import reelgraph
from reelgraph.evaluation import interval

DAY, TOP = 86_400, 10
HALF_LIVES = (0.25, 1, 3, 14, 60, 90, np.inf)
DISCOUNTS = 1 / np.log2(np.arange(TOP) + 2)


class Task(NamedTuple):
    """With `repeats`, a user's own items stay in the list and in the truth."""

    title: str
    repeats: bool
    runs: dict[str, dict]


NEW = {"default": {}, "`trend=0`": {"trend": 0}, "`trending`": {"method": "trending"}}
ORDERS = {
    "default": {"include_rated": True},
    "`trend=0`": {"include_rated": True, "trend": 0},
    "no repeats": {},
    "`again`": {"method": "again"},
}


def ndcg(listed: list[str], relevant: set[str]) -> float:
    hits = [place for place, item in enumerate(listed[:TOP]) if item in relevant]
    return DISCOUNTS[hits].sum() / DISCOUNTS[: len(relevant)].sum()


def counted(before: pl.DataFrame, half_life: float) -> pl.DataFrame:
    """Each user's faded count of each item. A user and item count once a day."""
    time = pl.col("timestamp")
    days = before.group_by("user", "item", day=time // DAY).agg(time.max())
    days = days.with_columns(own=0.5 ** ((time.max() - time) / DAY / half_life))
    return days.group_by("user", "item").agg(pl.sum("own"))


def rivals_of(before: pl.DataFrame, repeats: bool) -> dict[str, tuple[list, dict]]:
    """By name: the trending items and, with `repeats`, each user's own. Trend breaks their ties."""
    counts, found = {days: counted(before, days) for days in HALF_LIVES}, {}
    for days, own in counts.items():
        trend = own.group_by("item").agg(trend=pl.sum("own"))
        order = trend.sort("trend", "item", descending=True)["item"].to_list()
        if not repeats:
            found[f"Trending, half-life {days}"] = order, {}
        for own_days in HALF_LIVES if repeats else ():
            rows = counts[own_days].join(trend, on="item")
            rows = rows.sort("own", "trend", "item", descending=True).group_by("user")
            lists = dict(rows.agg(pl.col("item").head(TOP)).rows())
            found[f"Own counts, half-life {own_days}, and {days} for ties"] = order, lists
    return found


def measure(log: pl.DataFrame, cuts: list[int], days: int, tasks: list[Task]) -> None:
    found = [defaultdict(list) for _ in tasks]
    for cut in cuts:
        before = log.filter(pl.col("timestamp") < cut)
        after = log.filter(pl.col("timestamp").is_between(cut, cut + days * DAY, closed="left"))
        seen = {user: set(items) for user, items in before.group_by("user").agg("item").rows()}
        touched = sorted(row for row in after.group_by("user").agg("item").rows() if row[0] in seen)
        with tempfile.TemporaryDirectory() as folder, reelgraph.connect(f"{folder}/g.db") as graph:
            graph.import_data(before)
            for task, scores in zip(tasks, found, strict=True):
                rivals = rivals_of(before, task.repeats)
                for user, items in touched:
                    left_out = set() if task.repeats else seen[user]
                    if not (relevant := set(items) - left_out):
                        continue
                    for name, keywords in task.runs.items():
                        listed = [each.item for each in graph.recommend(user, TOP, **keywords)]
                        scores[name].append(ndcg(listed, relevant))
                    for name, (trending, own) in rivals.items():
                        new = [i for i in trending[: TOP + len(seen[user])] if i not in seen[user]]
                        scores[name].append(ndcg(own.get(user, []) + new, relevant))
    for task, scores in zip(tasks, found, strict=True):
        report(task, {name: np.array(values) for name, values in scores.items()})


def report(task: Task, scores: dict) -> None:
    best = max(sorted(scores.keys() - task.runs.keys()), key=lambda name: scores[name].mean())
    rival, rows = scores[best], {name: scores[name] for name in (*task.runs, best)}
    print(f"\n{task.title}, {len(rival):,} lists\n")
    print("| Method | nDCG@10 | Times the rival | Less the rival, 95% interval |")
    print("| --- | --- | --- | --- |")
    for name, values in rows.items():
        _, low, high = interval(values - rival)
        ratio = values.mean() / rival.mean()
        print(f"| {name} | {values.mean():.4f} | {ratio:.3f} | {low:+.3f} to {high:+.3f} |")


def midnight(day: str) -> int:
    return int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp())


def deskdrop(data: Path) -> None:
    rows = pl.read_csv(data / "deskdrop" / "users_interactions.csv.gz", infer_schema=False)
    log = rows.select(
        pl.col("timestamp").cast(int), user="personId", item="contentId", event="eventType"
    )
    cuts = [midnight("2016-10-04") + 7 * DAY * week for week in range(9)]
    measure(log, cuts, 1, [Task("Deskdrop, tomorrow's new articles", False, NEW)])


def online_retail(data: Path) -> None:
    rows = pl.read_csv(data / "online-retail" / "online_retail.csv.gz", infer_schema=False)
    log = rows.select(
        user="CustomerID",
        item="StockCode",
        event=pl.lit("purchase"),
        value=pl.col("Quantity").cast(float),
        timestamp=pl.col("InvoiceDate").str.to_datetime().dt.epoch("s"),
    ).filter(pl.col("user").is_not_null(), pl.col("value") > 0)
    log = log.with_columns(pl.col("user").str.strip_suffix(".0"))
    tasks = [
        Task("Online Retail, next orders", True, ORDERS),
        Task("Online Retail, first-time purchases", False, NEW),
    ]
    measure(log, [midnight("2011-11-24")], 16, tasks)


def main() -> None:
    parts = {part.__name__: part for part in (deskdrop, online_retail)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.live_logs", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().parts:
        parts[name](Path(os.environ.get("REELGRAPH_TEST_DATA", "../shared/data")))


if __name__ == "__main__":
    main()
