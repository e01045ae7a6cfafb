"""The embedded copy follows its file, and survives whatever happens to the cache folder."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import reelgraph
from reelgraph.cypher import embedded
from tests.support import graph_of, live_graph

RATERS = "MATCH (u:User)-[:RATED]->() RETURN DISTINCT u.id AS id ORDER BY id"


@pytest.fixture
def path(tmp_path):
    ratings = [("ann", "1", 5), ("ann", "2", 3), ("forget-me-now", "1", 4)]
    graph_of(tmp_path / "graph.db", ratings=ratings).close()
    return tmp_path / "graph.db"


@pytest.fixture
def graph(path):
    with reelgraph.connect(path) as graph:
        yield graph


@pytest.fixture
def cache(path):
    return path.with_name("graph.db.cache")


def raters(graph):
    return [row["id"] for row in graph.cypher(RATERS)]


def raters_at(path):
    with reelgraph.connect(path) as graph:
        return raters(graph)


def files_naming_the_deleted(cache):
    return [file.name for file in cache.iterdir() if b"forget-me-now" in file.read_bytes()]


def test_it_is_built_once_for_all_who_open_the_file(path, monkeypatch):
    expected = raters_at(path)
    monkeypatch.setattr(embedded, "_load", None)
    assert raters_at(path) == expected == ["ann", "forget-me-now"]


def test_anothers_write_shows_at_once_and_the_old_copy_goes(graph, path, cache):
    raters(graph)
    (old,) = cache.glob("*.ladybug")
    with reelgraph.connect(path) as other:
        other.rate("bob", "2", 1)
    assert "bob" in raters(graph)
    new, checksum = sorted(cache.glob("*.ladybug*"))
    assert new != old
    assert checksum.name == f"{new.name}-checksum"


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.unlink(),
        lambda file: shutil.rmtree(file.parent),
        lambda file: file.write_bytes(file.read_bytes()[:5000]),
        lambda file: file.write_bytes(file.read_bytes().replace(b"forget", b"forgot")),
    ],
    ids=["missing", "no folder", "cut short", "one letter"],
)
def test_a_damaged_copy_is_built_again(path, cache, damage):
    expected = raters_at(path)
    damage(*cache.glob("*.ladybug"))
    assert raters_at(path) == expected


def test_a_build_that_fails_leaves_nothing(graph, cache, monkeypatch):
    def load_half(database, dataset):
        load(database, dataset)
        assert not list(cache.glob("*.ladybug"))
        raise KeyboardInterrupt

    load = embedded._load
    with monkeypatch.context() as patch:
        patch.setattr(embedded, "_load", load_half)
        with pytest.raises(KeyboardInterrupt):
            raters(graph)
    assert not list(cache.glob("*.ladybug*"))
    assert raters(graph) == ["ann", "forget-me-now"]


def test_a_deleted_user_is_in_no_copy(graph, cache):
    raters(graph)
    assert any(name.endswith(".ladybug") for name in files_naming_the_deleted(cache))
    graph.delete_user("forget-me-now")
    assert files_naming_the_deleted(cache) == []
    assert raters(graph) == ["ann"]


def test_nor_is_one_deleted_while_the_copy_is_built(graph, path, cache, monkeypatch):
    read = live_graph(graph).store.read

    def read_then_delete():
        dataset = read()
        monkeypatch.undo()
        with reelgraph.connect(path) as other:
            other.delete_user("forget-me-now")
        return dataset

    monkeypatch.setattr(live_graph(graph).store, "read", read_then_delete)
    raters(graph)
    assert files_naming_the_deleted(cache) == []
    assert raters(graph) == ["ann"]


def test_without_a_cache_folder_the_copy_is_in_memory_and_still_read_only(path, cache):
    shutil.rmtree(cache)
    cache.write_text("in the way")
    with reelgraph.connect(path) as graph:
        with pytest.raises(reelgraph.InputError, match="`rate`"):
            graph.cypher("MATCH (u:User) DETACH DELETE u")
        assert raters(graph) == ["ann", "forget-me-now"]


def test_a_query_on_a_new_path_creates_nothing(tmp_path):
    assert raters_at(tmp_path / "new.db") == []
    assert not list(tmp_path.iterdir())


def test_threads_each_see_their_own_write(graph):
    def rate_and_ask(user):
        graph.rate(user, "1", 2)
        return user in raters(graph)

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(rate_and_ask, "abcdef"))


def run_python(code, path):
    prologue = f"import os, reelgraph; ask = lambda: len(graph.cypher({RATERS!r}))\n"
    program = [sys.executable, "-c", f"{prologue}graph = reelgraph.connect({str(path)!r})\n{code}"]
    return subprocess.run(program, capture_output=True, text=True, timeout=120, check=True).stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_parent_and_child_can_both_query_after_a_fork(path):
    code = "ask()\nif os.fork(): os.wait()\nprint(ask(), flush=True)"
    assert run_python(code, path).split() == ["2", "2"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_it_works_in_limited_address_space(path):
    code = "import resource; resource.setrlimit(resource.RLIMIT_AS, [32 << 30] * 2); print(ask())"
    assert run_python(code, path).split() == ["2"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_an_endless_query(path):
    code = """import polars, signal, threading
signal.getsignal(2) is signal.default_int_handler or signal.signal(2, signal.default_int_handler)
ask()
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    graph.cypher("UNWIND range(1, 9999) AS a UNWIND range(a, 9999) AS b"
                 " UNWIND range(1, b) AS c RETURN max(a * b % c)")
except KeyboardInterrupt:
    print("stopped", ask())"""
    assert run_python(code, path).split() == ["stopped", "2"]
