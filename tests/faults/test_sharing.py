"""Many processes and threads on one file."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import reelgraph
from reelgraph.sync import live
from tests.faults.crowd import answers, answers_without_cache, crowd, output_of, same, start
from tests.support import items


def test_a_rating_by_another_process_is_in_the_next_answer(tmp_path):
    with crowd(tmp_path / "graph.db") as graph:
        first = graph.recommend("u1")[0].item

        output_of(start("rate_once", tmp_path / "graph.db", "u1", first))

        assert first not in items(graph.recommend("u1"))
        assert graph.ratings("u1")[0][::2] == (first, 5)


def test_eight_processes_and_a_long_import_lose_nothing(tmp_path):
    db = tmp_path / "graph.db"
    with crowd(db) as graph:
        before = graph.stats().ratings
        answers(graph)
        with start("import_slowly", db, 500) as importer:
            writers = [start("rate_and_read", db, f"w{number}", 40) for number in range(3)]
            assert importer.stdout.readline() == "holding\n"
            writers += [start("rate_and_read", db, f"w{number}", 40) for number in range(3, 7)]
            assert not graph.users(text="bulk")
            graph.rate("patient", "i1", 3)
            for process in (importer, *writers):
                output_of(process)

        assert graph.stats().ratings == before + 500 * 50 + 7 * 2 * 40 + 1
        graph.refresh()
        assert same(answers(graph), answers_without_cache(graph))


def test_connections_that_create_one_file_at_once_all_succeed(tmp_path):
    together = threading.Barrier(8)

    def add(user):
        with reelgraph.connect(tmp_path / "new.db") as graph:
            together.wait()
            graph.add_user(user)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(add, range(8)))

    with reelgraph.connect(tmp_path / "new.db") as graph:
        assert graph.stats().users == 8


def test_a_snapshot_is_not_changed_by_later_writes(tmp_path):
    with crowd(tmp_path / "graph.db") as graph:
        graph.rate("u2", "i1", 1)
        held = graph._live.current().ratings.matrix.by_item
        rows = [held.columns_of(item).tolist() for item in range(200)]

        # Enough rewritten rows to use up the spare room more than once.
        for number in range(150):
            graph.rate(f"u{number}", f"i{number}", 2.5)
            graph.recommend("u1", method="pearson")

        assert [held.columns_of(item).tolist() for item in range(200)] == rows
        assert same(answers(graph)[1:], answers_without_cache(graph)[1:])


def test_tables_refresh_in_the_background_and_no_answer_waits(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "SOON_SECONDS", 0)
    with crowd(tmp_path / "graph.db") as graph, reelgraph.connect(tmp_path / "graph.db") as other:
        learning, may_finish, prepare = threading.Event(), threading.Event(), graph._live._prepare

        def prepare_when_allowed(snapshot):
            learning.set()
            assert may_finish.wait(60)
            prepare(snapshot)

        graph._live._prepare, stale = prepare_when_allowed, other._live.current().projection
        graph.rate_many([(f"new{user}", f"i{item}", 5) for user in range(20) for item in range(9)])
        graph.stats()
        assert learning.wait(60)

        assert not any(record.fallback for record in graph.recommend("new1"))
        assert graph._live.current().changes == 180
        may_finish.set()
        deadline = time.monotonic() + 60
        while graph._live.current().changes and time.monotonic() < deadline:
            time.sleep(0.01)

        assert other._live.current().projection is not stale
        assert same(answers(other), answers_without_cache(graph))
