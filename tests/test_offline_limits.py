"""The limits on evaluating, batches and drawings, from both sides, and where they may write."""

import pytest

from reelgraph import InputError
from reelgraph.batch.writer import MAX_THREADS
from reelgraph.drawing.subjects import MAX_DRAWN
from reelgraph.evaluation.experiment import MAX_N
from reelgraph.search.links import MAX_DEPTH
from tests.support import graph_of


@pytest.fixture
def graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings = [(user, item, 5.0) for user in "123" for item in "12345"]
    with graph_of(tmp_path / "t.db", ratings=ratings) as graph:
        yield graph


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        (lambda g, size: g.evaluate("popular", size, sample=2), MAX_N),
        (lambda g, size: g.batch("a.csv", ["1"], method="popular", threads=size), MAX_THREADS),
        (lambda g, size: g.explore("1", size), MAX_DEPTH),
        (lambda g, size: g.draw_item("1", limit=size), MAX_DRAWN),
        (lambda g, size: g.draw_comparison("1", "2", limit=size), MAX_DRAWN),
    ],
)
def test_the_limit_is_allowed_and_one_more_is_not(graph, call, limit):
    call(graph, limit)
    with pytest.raises(InputError, match=f"to {limit:,}, not {limit + 1}"):
        call(graph, limit + 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: g.draw_item("1").save("missing/a.svg"), "no folder missing"),
        (lambda g: g.draw_item("1").save("."), "must be a file"),
        (lambda g: g.evaluate("popular").plot("a.gif"), "ending in .png or .svg or .pdf"),
    ],
)
def test_a_path_that_cannot_be_written_is_named(graph, call, message):
    with pytest.raises(InputError, match=message):
        call(graph)
