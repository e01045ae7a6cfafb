"""Many processes and threads on one file."""

import threading
from concurrent.futures import ThreadPoolExecutor

import reelgraph
from tests.faults.crowd import answers, answers_without_cache, crowd, output_of, same, start
from tests.support import items, live_graph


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
        held = live_graph(graph).current().ratings.matrix.by_item
        rows = [held.columns_of(item).tolist() for item in range(200)]

        # Enough rewritten rows to use up the spare room more than once.
        for number in range(150):
            graph.rate(f"u{number}", f"i{number}", 2.5)
            graph.recommend("u1", method="pearson")

        assert [held.columns_of(item).tolist() for item in range(200)] == rows
        assert same(answers(graph)[1:], answers_without_cache(graph)[1:])
