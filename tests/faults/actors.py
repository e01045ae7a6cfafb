"""What other processes do to a database during a test: `python -m tests.faults.actors ROLE ...`."""

import itertools
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

import reelgraph
from reelgraph.methods.walk import Walk
from reelgraph.stores.sqlite import migration, tables
from reelgraph.stores.sqlite.store import SqliteStore
from reelgraph.sync import refresher
from tests.faults.crowd import ITEMS, answers
from tests.support import live_graph

IMPORTED_USERS = 20


def ratings_table(prefix, users):
    rows = [(f"{prefix}.{user}", item, 4.0) for user in range(users) for item in ITEMS[:50]]
    return pl.DataFrame(rows, schema=["user", "item", "rating"], orient="row")


def rate_once(db, user, item):
    with reelgraph.connect(db) as graph:
        graph.rate(user, item, 5)


def work_until_killed(db, name, task):
    """Prints "ready" once warm, then the name of each write as it is acknowledged."""
    graph = reelgraph.connect(db)
    answers(graph)
    graph.import_data(ratings_table("dry", 1), dry_run=True)
    print("ready", flush=True)
    for step in itertools.count():
        written = f"{task}-{name}-{step}"
        if task == "import":
            graph.import_data(ratings_table(written, IMPORTED_USERS))
        else:
            graph.rate(written, ITEMS[step % len(ITEMS)], 3)
        print(written, flush=True)
        if task == "refresh":
            graph.refresh()
        if task == "cache":
            shutil.rmtree(f"{db}.cache", ignore_errors=True)
            with reelgraph.connect(db) as other:
                answers(other)


def rate_and_read(db, name, count):
    def one_thread(user):
        for number, item in enumerate(ITEMS[: int(count)], 1):
            graph.rate(user, item, 1 + number % 5)
            assert len(graph.ratings(user)) == number
            found = graph.recommend(user, method=[None, "paths", "closest"][number % 3])
            assert not {record.item for record in found} & set(ITEMS[:number])

    with reelgraph.connect(db) as graph, ThreadPoolExecutor(2) as threads:
        list(threads.map(one_thread, [f"{name}a", f"{name}b"]))


def import_slowly(db, users):
    """Holds the write lock for longer than SQLite's usual five seconds of patience."""
    from reelgraph.stores.sqlite import tables

    add = tables.add_dataset

    def add_and_linger(*arguments):
        add(*arguments)
        print("holding", flush=True)
        time.sleep(6)

    tables.add_dataset = add_and_linger
    with reelgraph.connect(db) as graph:
        graph.import_data(ratings_table("bulk", int(users)))


def on_a_full_disk(db, room):
    import resource

    _warm_up(db)
    with reelgraph.connect(db) as graph:
        graph.stats()
        shutil.rmtree(f"{db}.cache")
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(room), int(room)))
        _attempt(lambda: graph.import_data(ratings_table("big", 2000)))
    with reelgraph.connect(db) as graph:
        _attempt(lambda: graph.recommend("u1")[0].item)


def without_write_access(db):
    _warm_up(db)
    if os.geteuid() == 0:
        os.seteuid(65534)
    _attempt(lambda: reelgraph.connect(db).recommend("u1")[0].item)
    _attempt(lambda: reelgraph.connect(db).rate("u1", "i1", 3))


def outlive_the_parent(db):
    graph = reelgraph.connect(db)
    graph.rate("parent", "i1", 3)
    graph.refresh()
    graph.rate("parent", "i2", 3)
    graph.recommend("parent")
    wait, go = os.pipe()
    if child := os.fork():
        graph.close()
        os.write(go, b"!")
        os.waitpid(child, 0)
        return
    signal.alarm(120)
    os.read(wait, 1)
    refresher.LATER_SECONDS = 0
    graph.rate("child", "i1", 4)
    while live_graph(graph).current().changes:
        time.sleep(0.05)
    print("refreshed in the background", flush=True)
    os._exit(0)


def exit_during_a_refresh(db, delay):
    refresher.SOON_SECONDS = refresher.LATER_SECONDS = 0
    graph = reelgraph.connect(db)
    graph.rate(f"after {delay}", "i1", 3)
    graph.stats()
    time.sleep(float(delay))


def ask_on_both_sides(address):
    graph = reelgraph.connect(address)
    graph.cypher("RETURN 1")
    child = os.fork()
    signal.alarm(60)
    answered = {graph.cypher("RETURN $x AS x", {"x": child})[0]["x"] for _ in range(100)}
    if not child:
        _attempt(lambda: graph.refresh() or "refreshed")
        sys.stdout.flush()
    os.write(1, b"right\n" if answered == {child} else b"wrong\n")
    if child:
        os.waitpid(child, 0)
    os._exit(0)


def fork_during_a_fit(db):
    graph, learner, fitting = reelgraph.connect(db), Walk.learner, threading.Event()

    def learn_until_the_fork(*arguments):
        fitting.set()
        assert forking.wait(60)
        return learner(*arguments)

    forking, Walk.learner = threading.Event(), learn_until_the_fork
    threading.Thread(target=lambda: graph.recommend("u1", method="walk")).start()
    fitting.wait()
    os.register_at_fork(before=forking.set)
    child = os.fork()
    signal.alarm(120)
    if child:
        sys.exit(os.waitpid(child, 0)[1])
    print(len(graph.recommend("u1", method="walk")), len(graph.recommend("u1", top=50)), flush=True)
    os._exit(0)


def fork_during(db, job):
    """The fork comes while another thread has a connection of its own open."""
    graph, backup = reelgraph.connect(db), f"{db}.backup"
    graph.backup(backup)
    inside, forking, read = threading.Event(), threading.Event(), tables.read_dataset

    def read_until_the_fork(connection):
        inside.set()
        assert forking.wait(60)
        return read(connection)

    tables.read_dataset = read_until_the_fork
    work = {
        "export": lambda: graph.export(f"{db}.export"),
        "restore": lambda: graph.restore(backup),
    }
    (thread := threading.Thread(target=work[job])).start()
    inside.wait()
    os.register_at_fork(before=forking.set)
    signal.alarm(120)
    (wait, go), (wait_for_child, child_is_ready) = os.pipe(), os.pipe()
    if child := os.fork():
        thread.join()
        os.read(wait_for_child, 1)
        graph.close()
        os.write(go, b"!")
        sys.exit(os.waitpid(child, 0)[1])
    signal.alarm(120)
    graph.rate("child", "i1", 4)
    os.write(child_is_ready, b"!")
    os.read(wait, 1)
    graph.rate("child", "i2", 4)
    os._exit(0)


def read_until_told(db):
    reader = sqlite3.connect(db)
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM users").fetchone()
    print("reading", flush=True)
    time.sleep(300)


def die_while_deleting(db, user, step):
    setattr(SqliteStore, step, lambda *_: os._exit(0))
    reelgraph.connect(db).delete_user(user)
    sys.exit("The deletion never reached that step.")


def die_while_migrating(db, step):
    done = getattr(migration, step)
    setattr(migration, step, lambda db: (done(db), os.kill(os.getpid(), signal.SIGKILL)))
    reelgraph.connect(db)


def _warm_up(db):
    """Loads every module and kernel while that is still possible."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(db, Path(folder) / "copy.db")
        with reelgraph.connect(copy) as graph:
            graph.import_data(ratings_table("warm", 1))
            answers(graph)


def _attempt(call):
    try:
        print(call())
    except reelgraph.StoreError as error:
        print(error)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
