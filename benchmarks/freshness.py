"""How long reads wait, and what small graphs, small imports and new items cost."""

import random
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import polars as pl

import reelgraph
from benchmarks.targets import Subject
from benchmarks.timing import Row, Timing, duration, run_python, seconds_of, side_by_side, within
from tests.server.running import running

SMALL_GRAPH, SMALL_IMPORT, FANS = 4_900, 1_000, 100
# A read may take this share of a job's time, or this long.
WAIT_SHARE, WAIT_SECONDS = 0.05, 0.15


def copy_of(data: Subject, name: str) -> Path:
    data.graph.backup(copy := data.scratch / name)
    shutil.copytree(f"{data.db}.cache", f"{copy}.cache")
    return copy


def command(*arguments: object) -> str:
    return run_python("-m", "reelgraph", *arguments)


def small_graph(data: Subject) -> Iterator[Row]:
    if data.large:
        return
    # The 100 ratings that are added keep the small graph at 5,000 or fewer.
    ratings = pl.read_csv(data.folder / "ratings.csv").sample(SMALL_GRAPH, seed=data.seed)
    users, items = (
        ratings[name].sample(100, seed=at) for at, name in enumerate(ratings.columns[:2])
    )
    with (
        reelgraph.connect(data.scratch / "few.db") as few,
        reelgraph.connect(copy_of(data, "many.db")) as many,
    ):
        few.import_data(ratings, data.folder / "movies.csv")

        def rate_then_ask(graph: reelgraph.Recommender, pair: tuple[int, int]) -> None:
            graph.rate(*pair, 4.5)
            graph.recommend(pair[0])

        calls = [partial(rate_then_ask, graph) for graph in (few, many)]
        ours, theirs = side_by_side(calls, list(zip(users, items, strict=True)))
    yield within("`rate`, then the default, at 4,900 ratings", ours, "At 100,000", theirs, 3)


def small_import(data: Subject) -> Iterator[Row]:
    if not data.large:
        return
    db, draw, users = copy_of(data, "growing.db"), random.Random(data.seed), data.users(10_000)

    def new_file(number: int) -> Path:
        rows = [
            (draw.choice(users), draw.choice(data.tables.items)[0], 4.0, int(time.time()))
            for _ in range(SMALL_IMPORT)
        ]
        frame = pl.DataFrame(rows, ["userId", "movieId", "rating", "timestamp"], orient="row")
        frame.write_csv(path := data.scratch / f"new-{number}.csv")
        return path

    files = [new_file(number) for number in range(7)]
    calls = (
        lambda _: command("import", files.pop(), "--db", db),
        lambda file: command("import", file, "--dry-run", "--db", data.scratch / "none.db"),
    )
    ours, theirs = side_by_side(calls, files[:5])
    yield within("`import` of 1,000 rows", ours, "`--dry-run` with no database", theirs, 2)


def longest_read(read: Callable[[], object], job: Callable[[], object]) -> tuple[float, float]:
    """Reads go on for a moment after the job, since the next one loads what the job made."""
    longest, done = 0.0, threading.Event()

    def keep_reading() -> None:
        nonlocal longest
        while not done.wait(0.002):
            longest = max(longest, seconds_of(read))

    reader = threading.Thread(target=keep_reading)
    reader.start()
    seconds = seconds_of(job)
    time.sleep(0.5)
    done.set()
    reader.join()
    return longest, seconds


def waiting(data: Subject) -> Iterator[Row]:
    """On HTTP the jobs are commands. In Python they run on another thread of the same program."""
    users = data.users(500)
    bulk = pl.read_csv(data.folder / "ratings.csv", n_rows=3_000_000 if data.large else None)
    bulk.with_columns(userId="new " + pl.col("userId").cast(pl.String)).write_csv(
        file := data.scratch / "bulk.csv"
    )
    for place in ("HTTP", "Python"):
        db, gone = copy_of(data, f"{place}.db"), users.pop()
        with ExitStack() as stack:
            graph = stack.enter_context(reelgraph.connect(db))
            graph.backup(backup := data.scratch / f"{place}-backup.db")
            jobs = {
                "an import": partial(graph.import_data, file),
                "a restore": partial(graph.restore, backup),
                "a deletion": partial(graph.delete_user, gone),
                "a refresh": graph.refresh,
                "a fit of `ease`": partial(graph.recommend, users[0], method="ease"),
            }
            ask = graph.recommend
            if place == "HTTP":
                server = stack.enter_context(running(db))
                connection = HTTPConnection(server.url.removeprefix("http://"))
                ask = partial(_get_list, stack.enter_context(closing(connection)))
                jobs["an import"] = partial(command, "import", file, "--db", db)
                jobs["a restore"] = partial(command, "restore", backup, "--db", db)
                jobs["a deletion"] = partial(server.http.delete, f"/api/users/{gone}")
                jobs["a refresh"] = partial(command, "refresh", "--db", db)
                path = f"/api/users/{users[0]}/recommendations?method=ease"
                jobs["a fit of `ease`"] = partial(server.http.get, path)
                if data.large:  # the service refuses that fit at this size
                    del jobs["a fit of `ease`"]
            graph.warm_up()
            for name, job in jobs.items():
                if name == "a refresh":
                    graph.rate(users[0], graph.recommend(users[0])[0].item, 5)
                ask(users[0])
                longest, seconds = longest_read(lambda ask=ask: ask(random.choice(users)), job)
                yield Row(
                    f"The longest read during {name}, {'on' if place == 'HTTP' else 'in'} {place}",
                    duration(longest),
                    "That job",
                    duration(seconds),
                    f"{longest / seconds:.1%}",
                    "under 5%, or 150 ms",
                    longest < max(WAIT_SHARE * seconds, WAIT_SECONDS),
                )


def _get_list(connection: HTTPConnection, user: str) -> None:
    connection.request("GET", f"/api/users/{user}/recommendations")
    response = connection.getresponse()
    assert (response.read() and response.status) == 200


def new_item(data: Subject) -> Iterator[Row]:
    """Its fans also like three well-known items, and so does the visitor who asks the service."""
    with running(db := copy_of(data, "news.db")) as server, reelgraph.connect(db) as graph:
        known = [match.item for match in graph.search("", 300)[-3:]]
        graph.add_item("new")
        graph.rate_many((f"fan {n}", item, 5) for n in range(FANS) for item in (*known, "new"))
        started, body = time.perf_counter(), {"ratings": dict.fromkeys(known, 5)}
        counted = server.http.get("/api/items/new").json()["ratings"] == FANS
        while (seconds := time.perf_counter() - started) < 90:
            listed = server.http.post("/api/recommendations", json=body).json()["items"]
            if any(each["item"] == "new" and not each["fallback"] for each in listed):
                break
    yield Row(
        "Others' ratings are counted",
        "at once" if counted else "late",
        "",
        "",
        "",
        "at once",
        counted,
    )
    what = "A new item with 100 fans is listed"
    yield Row(what, str(Timing(seconds)), "", "", "", "in 2 s", seconds < 2)
