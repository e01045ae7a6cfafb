"""What may run on the event loop, what is left to a child process, and what is refused."""

import pytest

import reelgraph
from reelgraph.methods.blend import Blend
from reelgraph.runtime.waiting import WouldWaitError, in_a_hurry
from reelgraph.server import config, served_graph
from reelgraph.snapshot import MAX_TABLES
from reelgraph.sync.local import LocalGraph
from tests.support import graph_of


def hurried(graph, user="1"):
    hurry = in_a_hurry.set(True)
    try:
        return graph.recommend(user)
    finally:
        in_a_hurry.reset(hurry)


@pytest.fixture
def pair(new_db):
    """A warm worker's graph, and another program's."""
    with served_graph.open_graph(db := new_db()) as served, reelgraph.connect(db) as other:
        served.warm_up()
        yield served, other


def test_a_plain_list_needs_no_thread_even_after_a_write(pair):
    served, other = pair
    other.rate("1", best := hurried(served)[0].item, 5)
    assert best not in [each.item for each in hurried(served)]


@pytest.mark.parametrize(
    "slow",
    [
        lambda other: (other.rate("1", "1", 5), other.refresh()),
        lambda other: other.rate_many([(user, "1", 5) for user in range(300)]),
        lambda other: other.set_default("pearson"),
    ],
    ids=["a new snapshot", "a long log", "a slow default"],
)
def test_slow_work_is_refused_in_a_hurry_and_done_otherwise(pair, slow):
    served, other = pair
    slow(other)
    with pytest.raises(WouldWaitError):
        hurried(served)
    assert served.recommend("1") == other.recommend("1")


def test_a_big_file_is_never_projected_or_fitted_in_the_worker(new_db, monkeypatch):
    db = new_db()
    monkeypatch.setattr(Blend, "learner", lambda *_: pytest.fail("fitted in the worker"))
    monkeypatch.setattr(served_graph, "BIG_FILE_BYTES", 0)
    monkeypatch.setattr(LocalGraph, "_project", lambda _: pytest.fail("projected in the worker"))
    with served_graph.open_graph(db) as graph:
        graph.warm_up()
    (table,) = db.parent.rglob("*.table")
    table.unlink()
    with served_graph.open_graph(db) as graph:
        graph.warm_up()
        graph.rate("secret person", "1", 5)
        graph.refresh()
        assert graph._live.current().changes == 0
        graph.delete_user("secret person")
        files = [path for path in db.parent.rglob("*") if path.is_file()]
    assert not any(b"secret person" in path.read_bytes() for path in files if path.exists())


@pytest.mark.parametrize("ratings", [[], [("a", "1", None), ("b", "1", None)]])
def test_warming_up_needs_no_ratings_and_changes_nothing(tmp_path, ratings):
    graph_of(db := tmp_path / "plain.db", scale=None, ratings=ratings).close()
    with served_graph.open_graph(db) as graph:
        before = graph.stats()
        graph.warm_up()
        assert graph.stats() == before


def test_a_clients_tables_neither_push_out_the_defaults_nor_are_kept_up(pair, monkeypatch):
    served, other = pair
    folder = served._live.cache.folder
    cached, expected = set(folder.glob("*.table")), served.recommend("1")
    for top in range(1, 2 * MAX_TABLES + 2):
        assert served.recommend("1", method="item-knn", top=top)
    assert set(folder.glob("*.table")) == cached
    with monkeypatch.context() as patch:
        patch.setattr(Blend, "learner", lambda *_: pytest.fail("fitted again"))
        assert hurried(served) == expected
    served.rate("2", "1", 5)
    served.refresh()
    assert len(list(folder.glob("*.table"))) == 1
    assert served.recommend("1", top=5) == other.recommend("1", top=5)


def test_past_the_limit_only_the_defaults_table_is_served(pair, monkeypatch):
    served, other = pair
    monkeypatch.setattr(config, "MAX_RATINGS_TO_FIT", served.stats().ratings)
    assert served.recommend("1", method="item-knn")
    other.rate("new", "1", 5)
    other.refresh()
    for keywords in ({"method": "item-knn"}, {"popularity": 0.5}):
        with pytest.raises(reelgraph.InputError, match="make it the default"):
            served.recommend("1", **keywords)
    for keywords in ({"method": "blend"}, {"half_life": 1}, {"method": "pearson"}):
        assert served.recommend("1", **keywords) == other.recommend("1", **keywords)
    other.set_default("item-knn", top=1000)
    assert served.recommend("1", half_life=1) == other.recommend("1", half_life=1)


def test_cypher_is_refused_past_its_limit(pair, monkeypatch):
    served, other = pair
    monkeypatch.setattr(config, "MAX_RATINGS_FOR_CYPHER", served.stats().ratings)
    served.check_cypher_is_affordable()
    other.rate("new", "1", 5)
    with pytest.raises(reelgraph.InputError, match="Leave `in_database` out"):
        served.check_cypher_is_affordable()
