"""The demo command, which gives a tour of the sample graph as the user Alice."""

import os
import shlex
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from reelgraph.cli.output import print_table
from reelgraph.domain.errors import InputError, UnknownUserError
from reelgraph.domain.results import Results, cell
from reelgraph.recommender import Recommender, connect

commands = typer.Typer()

ALICE = "alice"
# Her ratings, oldest first. Enough films are famous that other users share eleven with her.
ALICE_RATINGS = {
    "titanic": 2.0,
    "pretty-woman": 1.5,
    "forrest-gump": 3.0,
    "the-lion-king": 3.0,
    "the-notebook": 1.0,
    "toy-story": 4.0,
    "mamma-mia": 1.0,
    "the-shawshank-redemption": 4.0,
    "the-godfather": 4.0,
    "jurassic-park": 3.5,
    "back-to-the-future": 4.0,
    "pulp-fiction": 4.0,
    "the-fellowship-of-the-ring": 3.5,
    "the-dark-knight": 4.0,
    "fight-club": 4.0,
    "star-wars": 4.5,
    "the-silence-of-the-lambs": 4.5,
    "inception": 4.5,
    "terminator-2": 5.0,
    "the-matrix": 5.0,
    "aliens": 5.0,
    "blade-runner": 5.0,
}
_FIRST_RATED, _DAY = 1_748_736_000, 86_400  # 2025-06-01
_SHOWN = 5
_EXTREMES = 3  # The tour shows this many of her best ratings, and of her worst.


@commands.command()
def demo(
    db: Annotated[
        str | None,
        typer.Option(help="Keep the sample in this new file. REELGRAPH_DB does not apply."),
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then open it in the browser.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port for --serve.")] = 8000,
) -> None:
    """A tour, on a sample of well-known films with synthetic ratings."""
    if db and "://" in db:
        raise InputError("The demo runs on a local file, not on a server. Try --db sample.db.")
    with tempfile.TemporaryDirectory(prefix="reelgraph-", ignore_cleanup_errors=True) as folder:
        path = db or str(Path(folder, "sample.db"))
        with connect(path) as graph:
            graph.load_sample()
            _add_alice(graph)
            _tour(graph)
        if serve:
            from reelgraph import server

            print(flush=True)
            server.serve(path, port=port, open_browser=True)
        else:
            _suggest(db)


def _add_alice(graph: Recommender) -> None:
    """Add Alice unless she exists, so that a second run keeps any changes to her ratings."""
    try:
        graph.user(ALICE)
    except UnknownUserError:
        present = {match.item for match in graph.search("", graph.stats().items or 1)}
        graph.rate_many(
            (ALICE, item, rating, _FIRST_RATED + day * _DAY)
            for day, (item, rating) in enumerate(ALICE_RATINGS.items())
            if item in present
        )


def _tour(graph: Recommender) -> None:
    stats = graph.stats()
    print(f"The sample has {stats.items} films and {stats.ratings:,} synthetic ratings:")
    print("its users and their tastes are made up.")

    rated = graph.ratings(ALICE)
    rated.sort(key=lambda each: -(each.rating or 0))
    heading = f"A new user, {ALICE}, rates {len(rated)} films. Her best and worst:"
    del rated[_EXTREMES:-_EXTREMES]
    _section(heading, rated, "title", "rating")
    neighbors = graph.neighbors(ALICE, _SHOWN)
    _section("Whose ratings correlate with hers:", neighbors, "user", "score", "shared")
    recommended = graph.recommend(ALICE, _SHOWN, why=True)
    _section("What she should see next, and why:", recommended, "title", "why")
    avoided = graph.avoid(ALICE, _SHOWN, why=True)
    _section("What she should avoid:", avoided, "title", "why")


def _section(heading: str, results: Results[Any], *fields: str) -> None:
    print(f"\n{heading}\n")
    if results:
        print_table(fields, [[cell(getattr(row, field)) for field in fields] for row in results])
    if results.note:
        print(results.note)


def _suggest(db: str | None) -> None:
    path = db or "sample.db"
    quoted = f'"{path}"' if os.name == "nt" else shlex.quote(path)
    steps = [
        *([] if db else ["demo"]),
        'rate me --title "The Matrix" 5',
        "recommend me --why",
        f"explain {ALICE} alien",
        "demo --serve",
    ]
    print("\nTry next:\n")
    for step in steps:
        print(f"  reelgraph {step} --db {quoted}")
    print("\nFor real ratings: reelgraph import ml-latest-small --db movies.db (or your own file).")
