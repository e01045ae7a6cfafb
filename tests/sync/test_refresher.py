"""No read waits for a write, an import or a fit, and what is new is soon in the lists."""

import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest

import reelgraph
from reelgraph.methods.blend import Blend
from reelgraph.methods.ease import Ease
from reelgraph.stores.sqlite import store, tables
from reelgraph.sync import refresher
from reelgraph.sync.local import LocalCache
from tests.faults.crowd import ITEMS, answers, answers_without_cache, crowd, same
from tests.support import Latch, dataset, eventually, items, live_graph

pytestmark = pytest.mark.usefixtures("no_background")

BULK = pl.DataFrame(
    [(f"bulk{user}", item, 4.0) for user in range(20) for item in ITEMS[:50]],
    ["user", "item", "rating"],
    orient="row",
)
STAGES = {
    "storing": (tables, "add_dataset"),
    "projecting": (LocalCache, "build"),
    "fitting": (Blend, "learn"),
}


@pytest.fixture
def db(tmp_path):
    return tmp_path / "graph.db"


@pytest.fixture
def graph(db):
    with crowd(db) as graph:
        yield graph


@pytest.fixture
def other(graph, db):
    with reelgraph.connect(db) as other:
        answers(other)
        yield other


def read_everywhere(db, *graphs):
    """The same answers from each open graph, and from a program that starts now."""
    with reelgraph.connect(db) as newcomer:
        first, *rest = (answers(each) for each in (*graphs, newcomer))
    assert all(same(first, each) for each in rest)
    return first


def test_a_read_completes_while_a_write_is_held(graph, other, db, monkeypatch):
    before = answers(graph)
    with Latch.on(monkeypatch, store, "apply_changes").running(
        graph.rate, "u1", before[0][0].item, 5
    ):
        assert read_everywhere(db, graph, other) == before
    assert before[0][0].item not in items(other.recommend("u1"))


@pytest.mark.parametrize("stage", STAGES)
def test_reads_complete_while_an_import_is_held(graph, other, db, monkeypatch, stage):
    first = graph.recommend("u1")[0].item
    graph.rate("u1", first, 5)

    with Latch.on(monkeypatch, *STAGES[stage]).running(graph.import_data, BULK):
        assert first not in items(read_everywhere(db, graph, other)[0])
        if stage != "storing":
            other.rate("meanwhile", "i1", 5)
            assert items(graph.ratings("meanwhile")) == ["i1"]

    assert len(other.users(text="bulk")) == 20
    assert len(other.users(text="meanwhile")) == (stage != "storing")


@pytest.mark.parametrize("stage", ["projecting", "fitting"])
@pytest.mark.parametrize("job", ["refresh", "delete_user", "restore"])
def test_reads_complete_while_other_jobs_are_held(graph, other, db, monkeypatch, stage, job):
    graph.rate("u2", "i1", 5)
    graph.backup(backup := db.with_name("backup.db"))
    arguments = {"refresh": (), "delete_user": ("u3",), "restore": (backup,)}[job]

    with Latch.on(monkeypatch, *STAGES[stage]).running(getattr(graph, job), *arguments):
        assert all(read_everywhere(db, graph, other))

    monkeypatch.setattr(LocalCache, "build", lambda *_: pytest.fail("a read projected"))
    monkeypatch.setattr(Blend, "learn", lambda *_: pytest.fail("a read fitted"))
    assert all(read_everywhere(db, graph, other))


def test_reads_complete_while_another_methods_table_is_fitted(graph, other, db, monkeypatch):
    held = Latch.on(monkeypatch, Ease, "learner")
    with held.running(lambda: graph.recommend("u1", method="ease")):
        assert all(read_everywhere(db, graph, other))
        assert graph.recommend("u1", method="walk")


def test_a_small_graph_is_read_while_another_program_holds_the_write_lock(db):
    with reelgraph.connect(db) as graph:
        graph.import_data(BULK)
        graph.rate("me", "i1", 5)
        with closing(sqlite3.connect(db)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            assert len(graph.recommend("me")) == 10


def test_an_import_that_died_after_its_commit_is_taken_up(graph, other, db, monkeypatch):
    live_graph(graph).store.add(dataset(ratings=[("late", "i1", 5)]))
    with monkeypatch.context() as patch:
        patch.setattr(LocalCache, "build", lambda *_: pytest.fail("a read projected"))
        assert all(answers(graph))

    with reelgraph.connect(db) as newcomer:
        assert items(newcomer.ratings("late")) == ["i1"]
    monkeypatch.setattr(refresher, "SOON_SECONDS", 0)
    eventually(lambda: other.users(text="late"))


def test_tables_refresh_in_the_background(graph, other, monkeypatch):
    monkeypatch.setattr(refresher, "SOON_SECONDS", 0)
    held, old = Latch.on(monkeypatch, Blend, "learn"), live_graph(other).current().projection

    graph.rate_many([(f"new{user}", f"i{item}", 5) for user in range(20) for item in range(9)])
    assert held.reached.wait(120)
    assert not any(record.fallback for record in graph.recommend("new1"))
    held.opened.set()

    eventually(lambda: live_graph(other).current().projection is not old)
    assert same(answers(other), answers_without_cache(graph))


def test_a_program_that_made_a_refresh_due_does_it_as_it_closes(graph, db):
    def pending_after(count):
        with reelgraph.connect(db) as writer:
            writer.rate_many([(f"new{user}", "i1", 5) for user in range(count)])
        return live_graph(graph).current().changes

    assert [pending_after(10), pending_after(100)] == [10, 0]


@pytest.mark.parametrize("fans", [10, 100])
def test_a_new_item_with_fans_is_listed_with_no_refresh(graph, other, db, monkeypatch, fans):
    monkeypatch.setattr(LocalCache, "build", lambda *_: pytest.fail("projected"))
    monkeypatch.setattr(refresher, "DUE_SHARE", 1)
    graph.add_item("new")
    graph.rate_many([(f"fan{n}", item, 5) for n in range(fans) for item in ("i1", "new")])

    eventually(lambda: other.recommend(ratings={"i1": 5})[0].item == "new")

    with reelgraph.connect(db) as newcomer:
        (found,) = newcomer.recommend(ratings={"i1": 5}, n=1, why=True)
        assert (found.item, found.why) == ("new", "Because you liked i1.")
        assert sum(reason.contribution for reason in found.reasons) == pytest.approx(found.score)
        assert newcomer.similar("new")[0].item == "i1"


def test_recent_pairs_follow_their_formula_and_go_with_their_ratings(graph):
    raters = [graph.item(item).ratings + 1 + 20 for item in ("i1", "i2")]
    graph.rate_many([("me", "i1", 5), ("me", "i2", 4), ("me", "i3", 1)])
    snapshot = live_graph(graph).current()
    one, two = map(snapshot.item_index, ("i1", "i2"))

    assert snapshot.recent.column.tolist() == [two, one]
    assert snapshot.recent.value == pytest.approx([np.sqrt(1.75 / 2.75 / np.prod(raters))] * 2)
    graph.unrate("me", "i2")
    assert not len(live_graph(graph).current().recent.column)


def test_a_small_import_reads_little_and_equals_a_large_one(tmp_path, monkeypatch):
    ratings = pl.DataFrame(
        [("u1", "i1", 1.0, 2_000_000), ("u2", "i1", 2.0, 0), ("new", "novel", 5.0, None)],
        ["user", "item", "rating", "timestamp"],
        orient="row",
    )
    catalogue = pl.DataFrame(
        {"item": ["novel", "i2"], "title": ["N (1999)", None], "genres": "War"}
    )
    names = pl.DataFrame({"user": ["u1", "idle"], "name": ["Una", "Ida"]})
    known = {"items": [("i2", "Two", 1980)], "genres": [("i2", "Drama")]}
    with crowd(tmp_path / "a.db", **known) as small, crowd(tmp_path / "b.db", **known) as large:
        with monkeypatch.context() as patch:
            patch.setattr(tables, "read_dataset", lambda _: pytest.fail("read everything"))
            summary = small.import_data(ratings, catalogue, names)
        monkeypatch.setattr(refresher, "DUE_SHARE", 0)

        assert large.import_data(ratings, catalogue, names) == summary
        assert live_graph(small).current().changes > live_graph(large).current().changes
        for item in ("i1", "i2", "novel"):
            assert small.item(item) == large.item(item)
        assert small.users() == large.users()
        assert not small.import_data(ratings, catalogue, names).written
