"""What events and business rules cost."""

import random
import time
from collections.abc import Iterator
from functools import partial

import polars as pl

import reelgraph
from benchmarks import synthetic
from benchmarks.freshness import copy_of
from benchmarks.targets import Subject, file_to_first_list
from benchmarks.timing import Row, side_by_side, within

LONG_HISTORY, CANDIDATES = 50_000, 500
CONDITIONS = ["brand!=Brand 1|Brand 2", "price<80", "in_stock=true"]


def rules(data: Subject) -> Iterator[Row]:
    draw, ids = random.Random(data.seed), [item for item, _ in data.tables.items]
    with reelgraph.connect(copy_of(data, "rules.db")) as graph:
        graph.import_data(synthetic.attributes(pl.Series("item", ids), data.seed))
        asks = [(user, draw.sample(ids, CANDIDATES)) for user in data.users(1_000)]
        plain, filtered, among = side_by_side(
            [
                lambda ask: graph.recommend(ask[0]),
                lambda ask: graph.recommend(ask[0], where=CONDITIONS),
                lambda ask: graph.recommend(ask[0], 10, among=ask[1]),
            ],
            asks,
        )
    yield within("Three `where` conditions", filtered, "A plain list", plain, 2)
    yield within(f"The best ten `among` {CANDIDATES}", among, "A plain list", plain, 4)


def long_history(data: Subject) -> Iterator[Row]:
    draw, ids = random.Random(data.seed), [item for item, _ in data.tables.items]
    start = int(time.time()) - 10 * LONG_HISTORY
    plays = [("fan", draw.choice(ids), start + 10 * number) for number in range(LONG_HISTORY)]
    with reelgraph.connect(copy_of(data, "long.db")) as graph:
        graph.import_data(pl.DataFrame(plays, ["user", "item", "timestamp"], orient="row"))
        calls = [partial(graph.record, user, event="play") for user in ("fan", "newcomer")]
        ours, theirs = side_by_side(calls, draw.sample(ids, 150))
    yield within(
        f"A write by a user with {LONG_HISTORY:,} events", ours, "By a new user", theirs, 2
    )


def log_loading(data: Subject) -> Iterator[Row]:
    if data.large:
        folder = synthetic.write_log(
            data.folder.with_name(f"{data.folder.name}-log"), seed=data.seed
        )
        yield from file_to_first_list("An event log", folder, data)
