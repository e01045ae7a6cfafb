"""An open graph that crosses a fork, as under multiprocessing or a preloading web server."""

import os

import pytest

import reelgraph
from tests.faults.crowd import crowd, output_of, start
from tests.support import items

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def test_a_child_loses_no_write_when_its_parent_closes(tmp_path):
    crowd(db := tmp_path / "graph.db").close()

    assert output_of(start("outlive_the_parent", db)) == "refreshed in the background\n"

    with reelgraph.connect(db) as graph:
        assert items(graph.ratings("child")) == ["i1"]


def test_a_child_gets_tables_after_a_fork_during_a_fit(tmp_path):
    crowd(db := tmp_path / "graph.db").close()

    assert output_of(start("fork_during_a_fit", db)) == "10 10\n"


@pytest.mark.parametrize("job", ["export", "restore"])
def test_a_child_loses_no_write_after_a_fork_during_a_long_read(tmp_path, job):
    crowd(db := tmp_path / "graph.db").close()

    output_of(start("fork_during", db, job))

    with reelgraph.connect(db) as graph:
        assert sorted(items(graph.ratings("child"))) == ["i1", "i2"]


def test_parent_and_child_get_their_own_answers_from_a_server(neo4j):
    said = output_of(start("ask_on_both_sides", neo4j.url))

    assert said.splitlines().count("right") == 2
    assert "refreshed" in said
