"""Small graphs for tests, and ways to hold and await other threads."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import polars as pl

import reelgraph
from reelgraph.domain import films
from reelgraph.domain.dataset import SCHEMAS, Dataset
from reelgraph.domain.records import FIVE_STARS, Settings

FILM_SCHEMAS = {
    name: {column: pl.Int64 if column == "billing" else pl.String for column in columns}
    for name, columns in films.TABLES.items()
}


def dataset(scale=FIVE_STARS, **tables):
    """Tables are lists of rows, whose last columns may be left out."""
    schemas = {**SCHEMAS, **FILM_SCHEMAS}
    frames = {
        name: pl.DataFrame(
            [(*row, *[None] * (len(schemas[name]) - len(row))) for row in rows],
            schema=schemas[name],
            orient="row",
        )
        for name, rows in tables.items()
    }
    return Dataset.of(Settings(scale), **frames)


def live_graph(graph):
    """The layer under the public object, for the tests of that layer and of the stores."""
    return graph._live


def put(graph, tables):
    """Store a dataset with no reader in between, so that it may hold what no file could."""
    with live_graph(graph).refresher.rebuilding():
        live_graph(graph).store.add(tables)


def graph_of(path, **tables):
    """An open database that holds these tables."""
    graph = reelgraph.connect(path)
    put(graph, dataset(**tables))
    return graph


def items(results):
    return [record.item for record in results]


class Latch:
    """Holds whichever thread reaches it, so that a test can see what goes on meanwhile."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    @classmethod
    def on(cls, monkeypatch, owner, name):
        """A latch at the end of each call of this function."""
        latch, function = cls(), getattr(owner, name)

        def held(*arguments):
            result = function(*arguments)
            latch.reached.set()
            assert latch.opened.wait(120)
            return result

        monkeypatch.setattr(owner, name, held)
        return latch

    @contextmanager
    def running(self, call, *arguments):
        """Makes the call on a thread, which is held at the latch until the block ends."""
        with ThreadPoolExecutor(1) as thread:
            future = thread.submit(call, *arguments)
            future.add_done_callback(lambda _: self.reached.set())
            try:
                assert self.reached.wait(120)
                assert not future.done(), future.result()
                yield
                assert not future.done()
            finally:
                self.opened.set()
            future.result()


def eventually(condition):
    """Wait for something that happens in the background. The limit only ends a failing test."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
