"""The speed targets, each beside its peer. Every function yields rows for one data set."""

import random
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path

from threadpoolctl import threadpool_limits

import reelgraph
from benchmarks import service
from benchmarks.peers import Als, SciPy, Tables
from benchmarks.timing import (
    Row,
    Timing,
    below,
    check_same,
    faster,
    meter_python,
    run_python,
    seconds_of,
    side_by_side,
    within,
)

CLASSIC = ("paths", "pearson", "closest", "avoid")


class Subject:
    """A MovieLens-style folder, with Reelgraph and its peers set up on it when first needed."""

    def __init__(self, folder: Path, scratch: Path, large: bool, seed: int) -> None:
        self.folder, self.scratch, self.large, self.seed = folder, scratch, large, seed
        self.db = scratch / "bench.db"

    def target(self, small: float, large: float) -> float:
        return large if self.large else small

    def users(self, count: int) -> list[str]:
        everyone = list(self.tables.users)
        return random.Random(self.seed).sample(everyone, min(count, len(everyone)))

    @cached_property
    def graph(self) -> reelgraph.Recommender:
        run_python("-m", "reelgraph", "import", self.folder, "--db", self.db)
        return reelgraph.connect(self.db)

    @cached_property
    def tables(self) -> Tables:
        return Tables(self.folder)

    @cached_property
    def als(self) -> Als:
        return Als(self.tables)


def classic(data: Subject) -> Iterator[Row]:
    scipy, users = SciPy(data.tables), data.users(500)
    for name in CLASSIC:
        calls = partial(data.graph.recommend, method=name), getattr(scipy, name)
        for user in users[-30:]:
            check_same(*(call(user) for call in calls))
        ours, theirs = side_by_side(calls, users)
        yield faster(f"`{name}`", ours, "SciPy", theirs, data.target(1, 4))


def default(data: Subject) -> Iterator[Row]:
    calls = data.graph.recommend, data.als.recommend
    with threadpool_limits(1, "blas"):
        ours, theirs = side_by_side(calls, data.users(2000))
    yield faster("Default method", ours, "implicit ALS, fresh user", theirs, data.target(3, 7))


def loading(data: Subject) -> Iterator[Row]:
    return file_to_first_list("File", data.folder, data)


def file_to_first_list(name: str, source: Path, data: Subject) -> Iterator[Row]:
    ours, theirs, peaks = [], [], []
    for _ in range(3 if data.large else 5):
        with tempfile.TemporaryDirectory(dir=data.scratch) as folder:
            db = Path(folder) / "first.db"
            _, peak, seconds = meter_python("-m", "benchmarks.first_answer", source, db)
        ours.append(float(seconds))
        peaks.append(peak)
        theirs.append(float(run_python("-m", "benchmarks.first_answer", source)))
    what, peer = f"{name} to first recommendation", "Read the file, fit ALS"
    yield within(what, Timing.of(ours), peer, Timing.of(theirs), data.target(12, 1))
    if data.large:
        yield below("Its peak memory", max(peaks), "GB", 4)


def rating(data: Subject) -> Iterator[Row]:
    draw, users = random.Random(data.seed), data.users(300)
    # People rate what people rate: items are drawn by popularity.
    pairs = [
        (user, data.tables.items[draw.choice(data.tables.matrix.indices)][0]) for user in users
    ]
    data.graph.backup(data.scratch / "written.db")
    with (
        reelgraph.connect(data.scratch / "written.db") as graph,
        closing(sqlite3.connect(data.scratch / "bare.db", isolation_level=None)) as bare,
    ):
        graph.refresh()
        bare.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON;"
            "CREATE TABLE ratings (user, item, rating, PRIMARY KEY (user, item)) WITHOUT ROWID"
        )

        def rate_then_ask(method: str | None, pair: tuple[str, str]) -> None:
            graph.rate(*pair, draw.randint(1, 10) / 2)
            assert all(each.item != pair[1] for each in graph.recommend(pair[0], method=method))

        def upsert_then_ask(method: str | None, pair: tuple[str, str]) -> None:
            bare.execute("REPLACE INTO ratings VALUES (?, ?, ?)", (*pair, draw.random()))
            data.graph.recommend(pair[0], method=method)

        for method in (None, "pearson"):
            calls = partial(rate_then_ask, method), partial(upsert_then_ask, method)
            ours, theirs = side_by_side(calls, pairs)
            what = f"`rate`, then {f'`{method}`' if method else 'the default'}"
            yield within(what, ours, "Bare upsert + `recommend`", theirs, data.target(3, 10))


def one_shot(data: Subject) -> Iterator[Row]:
    data.graph.stats()
    calls = (
        lambda user: run_python("-m", "reelgraph", "recommend", user, "--db", data.db),
        lambda _: run_python("-c", "import numba"),
    )
    ours, theirs = side_by_side(calls, data.users(15))
    yield within("`reelgraph recommend`", ours, "`import numba`", theirs, data.target(2.5, 3))


def batch(data: Subject) -> Iterator[Row]:
    def write(threads: int | None) -> None:
        data.graph.batch(data.scratch / "all.parquet", threads=threads)

    def median_of(*call: object) -> Timing:
        return Timing.of([seconds_of(*call) for _ in range(3 if data.large else 15)])

    write(None)
    als, ours = data.als, median_of(write, None)
    # The peer gets whichever setting of BLAS threads suits it better.
    with threadpool_limits(1, "blas"):
        theirs = median_of(als.batch)
    theirs = min(theirs, median_of(als.batch))
    yield faster("`batch`, all users", ours, "implicit's batch", theirs, data.target(1, 2))
    if data.large:
        yield faster("`batch`, two threads", median_of(write, 2), "One", median_of(write, 1), 1.7)


def http(data: Subject) -> Iterator[Row]:
    data.graph.stats()
    found = service.measure(data.db, seconds=10 if data.large else 5)
    rates = (f"{found[f'{route}_per_second']:,.0f}/s" for route in ("recommendations", "empty"))
    share = found["share_of_empty"]
    yield Row(
        "HTTP", next(rates), "An empty route", next(rates), f"{share:.0%}", "60%", share >= 0.6
    )
    busy, quiet = (Timing(found[f"{state}_p99_ms"] / 1e3) for state in ("busy", "quiet"))
    what = f"Its p99 under {found['writes_per_second']:.0f} writes/s"
    yield within(what, busy, "Its p99 when quiet", quiet, 3)
    faults = found["errors"] + found["lost"]
    what = f"Errors or losses in {found['acknowledged']:,} writes"
    yield Row(what, str(faults), "", "", "", "0", faults == 0)
    if data.large:
        yield below("Memory of that worker", found["worker_peak_mb"] / 1e3, "GB", 1)


def http_events(data: Subject) -> Iterator[Row]:
    data.graph.stats()
    found = service.measure_events(data.db)
    ours, what = found["posted_per_second"], "`POST /api/events`, 100 a request"
    for table, peer, target in (
        ("keyed", "Bare durable inserts, 100 a commit", 0.25),
        ("appended", "The same, into a table with no key", None),
    ):
        theirs = found[f"{table}_per_second"]
        wanted, met = (f"{target:.0%}", ours / theirs >= target) if target else ("", None)
        yield Row(
            what, f"{ours:,.0f}/s", peer, f"{theirs:,.0f}/s", f"{ours / theirs:.0%}", wanted, met
        )
