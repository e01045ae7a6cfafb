"""Every command, Python call and route, on synthetic sets of three sizes and an awkward one.

Prints a table for each interface. `growth` is the cost at 25 million ratings over that at 2.5.
"""

import argparse
import os
import shlex
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import httpx
import numpy as np

import reelgraph
from benchmarks import synthetic
from benchmarks.timing import duration, meter_python, seconds_of
from reelgraph.methods.registry import METHODS
from tests.neo4j_server import Neo4j
from tests.server.running import running

SIZES = {"100k": 100_000, "2.5M": 2_500_000, "25M": 25_000_000}
_USER, _ITEM = "/users/{user}", "/items/{item}"

# Each read as a command, a Python call and a route.
READS = [
    *(
        (
            f"recommend {{user}} --method {name}",
            lambda g, s, name=name: g.recommend(s["user"], method=name),
            f"{_USER}/recommendations?method={name}",
        )
        for name in METHODS
    ),
    *(
        (
            f"recommend {{user}} {flags}",
            lambda g, s, keywords=keywords: g.recommend(s["user"], **keywords),
            f"{_USER}/recommendations?{httpx.QueryParams(keywords)}",
        )
        for flags, keywords in {
            "--why": {"why": True},
            "--genre Horror --min-year 2010": {"genre": "Horror", "min_year": 2010},
            "--variety 0.5": {"variety": 0.5},
            "--hide-avoided": {"hide_avoided": True},
            "--offset 5000": {"offset": 5000},
            "--offset 5000 --method paths": {"offset": 5000, "method": "paths"},
            "--why --method paths": {"why": True, "method": "paths"},
        }.items()
    ),
    (
        "predict {user} {item}",
        lambda g, s: g.predict(s["user"], s["item"]),
        f"{_USER}/predictions?item={{item}}",
    ),
    (
        "recommend {user} {other}",
        lambda g, s: g.recommend([s["user"], s["other"]]),
        "/recommendations?user={user}&user={other}",
    ),
    ("neighbors {user}", lambda g, s: g.neighbors(s["user"]), f"{_USER}/neighbors"),
    (
        "explain {user} {item}",
        lambda g, s: g.explain(s["user"], s["item"]),
        f"{_USER}/explanations/{{item}}",
    ),
    (
        "explain {user} {item} --method paths --svg {out}.svg",
        lambda g, s: g.draw_explanation(s["user"], s["item"], method="paths").to_svg(),
        f"{_USER}/explanations/{{item}}/svg?method=paths",
    ),
    (
        "compare {user} {other}",
        lambda g, s: g.compare(s["user"], s["other"]),
        f"{_USER}/comparisons/{{other}}",
    ),
    ("similar {item}", lambda g, s: g.similar(s["item"]), f"{_ITEM}/similar"),
    (
        "similar {item} --by content",
        lambda g, s: g.similar(s["item"], by="content"),
        f"{_ITEM}/similar?by=content",
    ),
    ("search bendo", lambda g, s: g.search("bendo"), "/items?q=bendo"),
    (
        "explore {item} --depth 2 --via genre",
        lambda g, s: g.explore(s["item"], 2, "genre"),
        f"{_ITEM}/graph?depth=2&via=genre",
    ),
    ("user show {user}", lambda g, s: g.user(s["user"]), _USER),
    ("user ratings {user}", lambda g, s: g.ratings(s["user"]), f"{_USER}/ratings"),
    ("user list 77", lambda g, s: g.users(20, text="77"), "/users?q=77"),
    ("item show {item}", lambda g, s: g.item(s["item"]), _ITEM),
    ("stats", lambda g, s: g.stats(), "/stats"),
]
# These are timed as commands alone, in this order. Their time is the call's, plus start-up.
JOBS = [
    "cypher 'MATCH (:User)-[r:RATED]->() RETURN count(r)'",
    "batch --out {out}.parquet",
    "evaluate",
    "export {out} --format parquet",
    "backup {out}.db",
    "rate {user} {item} 2",
    "unrate {user} {item}",
    "item add new --title New --genre Drama",
    "item hide new",
    "refresh",
    "user delete {user}",
    "item delete {item}",
]


def sweep(folder: Path, prefix: str) -> Iterator[tuple[str, str, tuple[float, ...]]]:
    """Yields the interface, the operation, and its seconds, with gigabytes for a command."""
    with tempfile.TemporaryDirectory() as scratch:
        db = Path(scratch) / "sweep.db"

        def command(text: str, **names: str) -> tuple[str, str, tuple[float, ...]]:
            arguments = [part.format(**names) for part in shlex.split(text)]
            return "Command", text, meter_python("-m", "reelgraph", *arguments, "--db", db)[:2]

        yield command("import {folder}", folder=str(folder))
        with reelgraph.connect(db) as graph:
            names = {"user": f"{prefix}1", "other": f"{prefix}2", "out": f"{scratch}/out"}
            names["item"] = graph.recommend(ratings={}, method="popular")[0].item
            for text, call, _ in READS:
                first = seconds_of(call, graph, names)
                yield "Python, first call", text, (first,)
                yield (
                    "Python",
                    text,
                    (np.median([seconds_of(call, graph, names) for _ in range(5)]),),
                )
        with running(db) as server, httpx.Client(timeout=600, trust_env=False) as client:
            for text, _, route in READS:
                answers = [client.get(f"{server.url}/api{route.format(**names)}") for _ in range(5)]
                # On a large graph the service fits no table but the default's.
                if answers[0].status_code == 422 and "method=" in route:
                    yield "HTTP", text, ()
                else:
                    seconds = [each.raise_for_status().elapsed.total_seconds() for each in answers]
                    yield "HTTP", text, (np.median(seconds),)
        for text in (*(read[0] for read in READS), *JOBS):
            yield command(text, **names)


def sweep_neo4j(folder: Path) -> Iterator[tuple[str, str, tuple[float, ...]]]:
    """A command that finds no cache projects the whole server first."""
    with Neo4j("6g", "4g") as server:
        for operation, arguments in (("import", ("import", folder)), ("projecting", ("stats",))):
            with (
                tempfile.TemporaryDirectory() as cache,
                patch.dict(os.environ, server.environment, REELGRAPH_CACHE=cache),
            ):
                figures = meter_python("-m", "reelgraph", *arguments, "--db", server.url)
            yield "On Neo4j", operation, figures[:2]


def _cell(figures: tuple[float, ...]) -> str:
    if not figures:
        return "refused"
    return ", ".join([duration(figures[0]), *(f"{peak:.2f} GB" for peak in figures[1:])])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("folder", type=Path, help="where to keep the generated sets")
    parser.add_argument("--sets", nargs="+", default=[*SIZES, "awkward"])
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--neo4j", action="store_true", help="time Neo4j in place of a local file")
    arguments = parser.parse_args()

    tables = defaultdict(lambda: defaultdict(dict))
    for name in arguments.sets:
        folder, prefix = arguments.folder / f"{name}-{arguments.seed}", ""
        if name in SIZES:
            synthetic.write(folder, SIZES[name], arguments.seed)
        else:
            folder, prefix = synthetic.write_awkward(folder, arguments.seed), synthetic.LONG_ID
        timed = sweep_neo4j(folder) if arguments.neo4j else sweep(folder, prefix)
        for interface, operation, figures in timed:
            tables[interface][operation][name] = figures
    for interface, table in tables.items():
        print(f"\n| {interface} | {' | '.join(arguments.sets)} | growth |")
        print("| --- " * (len(arguments.sets) + 2) + "|")
        for operation, found in table.items():
            pairs = zip(found.get("25M", ()), found.get("2.5M", ()), strict=False)
            growth = ", ".join(f"{large / medium:.1f}×" for large, medium in pairs)
            print(f"| `{operation}` | {' | '.join(map(_cell, found.values()))} | {growth} |")


if __name__ == "__main__":
    main()
