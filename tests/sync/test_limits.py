"""A graph under a service's limits: what is left to another process, and what is refused."""

import pytest

import reelgraph
from reelgraph.domain.limits import Limits
from reelgraph.methods.blend import Blend
from reelgraph.snapshot import MAX_TABLES
from reelgraph.sync import refresher
from reelgraph.sync.local import LocalCache
from reelgraph.sync.refresher import TablePendingError, TooManyFitsError
from tests.faults.crowd import crowd
from tests.support import Latch, eventually, graph_of, live_graph

pytestmark = pytest.mark.usefixtures("no_background")


@pytest.fixture
def other(tmp_path):
    with crowd(tmp_path / "graph.db") as graph:
        yield graph


@pytest.fixture
def serve(other, tmp_path):
    opened = []

    def serve(**limits):
        opened.append(reelgraph.connect(tmp_path / "graph.db", limits=Limits(**limits)))
        opened[-1].warm_up()
        return opened[-1]

    yield serve
    for graph in opened:
        graph.close()


def pending(graph, **keywords):
    with pytest.raises(TablePendingError) as raised:
        graph.recommend("u1", **keywords)
    return raised.value


def patiently(graph, **keywords):
    waiting = pending(graph, **keywords)
    waiting.future.result()
    waiting.leave()
    return graph.recommend("u1", **keywords)


def test_a_large_graph_is_never_projected_or_fitted_in_the_worker(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(refresher, "SMALL_RATINGS", 0)
    monkeypatch.setattr(Blend, "learn", lambda *_: pytest.fail("fitted in the worker"))
    monkeypatch.setattr(LocalCache, "build", lambda _: pytest.fail("projected in the worker"))
    (table,) = tmp_path.rglob("*.table")
    table.unlink()
    graph = serve()

    assert patiently(graph, top=50)
    graph.rate("secret person", "i1", 5)
    graph.delete_user("secret person")

    assert live_graph(graph).current().changes == 0
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"secret person" in path.read_bytes() for path in files)


@pytest.mark.parametrize("ratings", [[], [("a", "1", None), ("b", "1", None)]])
def test_warming_up_needs_no_ratings_and_changes_nothing(tmp_path, ratings):
    graph_of(db := tmp_path / "plain.db", scale=None, ratings=ratings).close()
    with reelgraph.connect(db, limits=Limits()) as graph:
        before = graph.stats()
        graph.warm_up()
        assert graph.stats() == before


def test_clients_tables_neither_push_out_the_defaults_nor_are_kept_up(serve, other, monkeypatch):
    served = serve()
    expected, folder = served.recommend("u1"), live_graph(served).cache.folder
    for top in range(1, 2 * MAX_TABLES + 3):
        assert patiently(served, method="item-knn", top=top)

    assert len(list(folder.glob("*.table"))) == 2 * MAX_TABLES
    assert served.recommend("u1") == expected == serve().recommend("u1")
    served.rate("u2", "i1", 5)
    served.refresh()
    assert len(list(folder.glob("*.table"))) == 1
    assert patiently(served, top=5) == other.recommend("u1", top=5)


def test_fits_are_bounded_shared_and_dropped_when_nobody_waits(serve, monkeypatch):
    served, held = serve(pending_fits=2), Latch.on(monkeypatch, Blend, "learn")
    running, sharing, queued = (pending(served, top=top) for top in (5, 5, 6))
    assert held.reached.wait(120)

    assert served.recommend("u1")
    assert running.future is sharing.future
    with pytest.raises(TooManyFitsError):
        served.recommend("u1", top=7)
    queued.leave()
    assert queued.future.cancelled()
    pending(served, top=7).leave()

    sharing.leave()
    held.opened.set()
    running.future.result()
    assert served.recommend("u1", top=5)


def test_an_abandoned_fit_in_another_process_is_stopped(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(refresher, "SMALL_RATINGS", 0)
    served = serve()
    waiting = pending(served, method="ease")
    eventually(waiting.future.running)

    waiting.leave()

    assert isinstance(waiting.future.exception(), reelgraph.StoreError)
    assert len(list(tmp_path.rglob("*.table"))) == 1


def test_past_the_limit_only_the_defaults_table_is_served(serve, other):
    served = serve(ratings_to_fit=other.stats().ratings)
    assert patiently(served, method="item-knn")
    other.rate("new", "i1", 5)
    other.refresh()
    for keywords in ({"method": "item-knn"}, {"top": 50}):
        with pytest.raises(reelgraph.InputError, match="make it the default"):
            served.recommend("u1", **keywords)
    for keywords in ({"method": "blend"}, {"half_life": 1}, {"method": "pearson"}):
        assert served.recommend("u1", **keywords) == other.recommend("u1", **keywords)
    other.set_default("item-knn", top=1000)
    assert served.recommend("u1", half_life=1) == other.recommend("u1", half_life=1)


def test_cypher_is_refused_past_its_limit(serve, other):
    served = serve(ratings_for_cypher=other.stats().ratings)
    assert served.neighbors("u1", in_database=True)
    other.rate("new", "i1", 5)
    with pytest.raises(reelgraph.InputError, match="Leave `in_database` out"):
        served.recommend("u1", method="paths", in_database=True)


def test_only_a_table_method_on_a_local_file_lists_at_once(serve, other):
    served = serve()
    assert served.lists_at_once
    other.set_default("pearson")
    served.ping()
    assert not served.lists_at_once
