"""The rating model is fitted at its first use, then kept ready, and delays nothing else."""

import pytest

import reelgraph
from reelgraph.domain.limits import Limits
from reelgraph.methods.prediction import MODEL, fit
from reelgraph.sync import refresher
from reelgraph.sync.refresher import TablePendingError
from tests.faults.crowd import crowd
from tests.support import Latch, eventually, live_graph
from tests.sync.test_refresher import BULK

pytestmark = pytest.mark.usefixtures("no_background")


@pytest.fixture
def db(tmp_path):
    crowd(path := tmp_path / "graph.db").close()
    return path


def forbid_fits(monkeypatch):
    monkeypatch.setattr(fit, "fit_model", lambda _: pytest.fail("the model was fitted"))


def test_no_import_write_or_default_list_fits_it_even_once_it_is_in_use(db, monkeypatch):
    with reelgraph.connect(db) as graph:
        graph.predict("u1", "i1")
        forbid_fits(monkeypatch)

        graph.import_data(BULK)
        graph.delete_user("u2")
        graph.warm_up()

        assert len(graph.recommend("u1", why=True)) == 10


def test_another_program_reads_it_from_the_cache(db, monkeypatch):
    with reelgraph.connect(db) as graph:
        expected = graph.predict("u1", "i1")
    forbid_fits(monkeypatch)

    with reelgraph.connect(db) as graph:
        assert graph.predict("u1", "i1") == expected


@pytest.mark.parametrize("is_large", [False, True])
def test_after_an_import_it_is_fitted_in_the_background(db, monkeypatch, is_large):
    with reelgraph.connect(db) as graph:
        graph.predict("u1", "i1")
        monkeypatch.setattr(refresher, "SOON_SECONDS", 0.05)
        if is_large:
            monkeypatch.setattr(refresher, "SMALL_RATINGS", 0)
            forbid_fits(monkeypatch)

        graph.import_data(BULK)

        eventually(lambda: MODEL.key in live_graph(graph).current().projection.tables)


def test_a_background_refresh_fits_it_first_and_holds_up_no_reader_or_import(db, monkeypatch):
    with reelgraph.connect(db) as graph:
        before, held = graph.predict("u1", "i1"), Latch.on(monkeypatch, fit, "fit_model")
        monkeypatch.setattr(refresher, "SOON_SECONDS", 0.05)
        graph.rate_many([(f"fan{number}", "i1", 5) for number in range(100)])
        try:
            assert held.reached.wait(120)
            assert graph.predict("u1", "i1") == before
            graph.import_data(BULK)
            assert graph.recommend("bulk1")
        finally:
            held.opened.set()
        assert graph.predict("u1", "i1")[0].rating > before[0].rating


def test_a_service_fits_it_at_any_size_and_goes_on_when_its_client_leaves(db, monkeypatch):
    held = Latch.on(monkeypatch, fit, "fit_model")
    with reelgraph.connect(db, limits=Limits(ratings_to_fit=1)) as served:
        with pytest.raises(TablePendingError) as first:
            served.avoid("u1")
        try:
            assert held.reached.wait(120)
            first.value.leave()
            assert served.recommend("u1")
            with pytest.raises(TablePendingError) as second:
                served.predict("u1", "i1")
        finally:
            held.opened.set()

        assert second.value.future is first.value.future
        second.value.future.result()
        assert served.predict("u1", "i1")
