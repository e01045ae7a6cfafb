"""A seeded graph that is big enough for its item tables to refresh in the background."""

import random
import subprocess
import sys
from pathlib import Path

from reelgraph.methods.registry import choose, default_table
from reelgraph.ranking.lists import recommend
from reelgraph.ranking.request import Request
from reelgraph.snapshot import Snapshot
from tests.support import graph_of, live_graph

ITEMS = [f"i{number}" for number in range(200)]


def crowd(path, seed=1, **tables):
    draw = random.Random(seed)
    ratings = [
        (f"u{user}", item, draw.randint(1, 5), draw.randrange(10**6))
        for user in range(200)
        for item in draw.sample(ITEMS, 40)
    ]
    return graph_of(path, ratings=ratings, **tables)


def answers(graph):
    return [graph.recommend("u1", method=method) for method in (None, "pearson", "paths")]


def answers_without_cache(graph):
    """From the store, and from the default's fitted numbers, which outlive a refresh."""
    snapshot = Snapshot.of(live_graph(graph).store.read())
    if spec := default_table(snapshot.settings):
        snapshot.projection.remember(spec, spec.fit(snapshot, live_graph(graph).cache.numbers()))
    history = snapshot.ratings.of(snapshot.user_index("u1"))
    return [
        recommend(
            snapshot, history, choose(name, {}, snapshot.settings), Request(), not name, False
        )
        for name in (None, "pearson", "paths")
    ]


def same(found, expected):
    def rounded(lists):
        return [[(record.item, round(record.score, 6)) for record in each] for each in lists]

    return rounded(found) == rounded(expected)


def start(role, *arguments):
    """Another process that plays one of the roles in actors.py."""
    command = [sys.executable, "-m", "tests.faults.actors", role, *map(str, arguments)]
    root = Path(__file__).parents[2]
    return subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True)


def output_of(process):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0
    return output
