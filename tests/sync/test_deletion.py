"""Deleting a user succeeds only once their data is gone, and survives being cut short."""

import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import reelgraph
from reelgraph.stores.sqlite.connections import SqliteFile
from reelgraph.sync import local, refresher
from reelgraph.sync.local import LocalCache
from tests.faults.crowd import crowd, output_of, start
from tests.faults.test_files import traces
from tests.support import Latch, eventually, live_graph

pytestmark = pytest.mark.usefixtures("no_background")


@pytest.fixture
def db(tmp_path):
    crowd(tmp_path / "graph.db", users=[("secret-id", "Secret Name")]).close()
    return tmp_path / "graph.db"


@pytest.mark.parametrize("finished_by", ["asking again", "the background"])
def test_a_reader_of_the_old_data_stops_the_deletion_and_no_write(db, monkeypatch, finished_by):
    monkeypatch.setattr(local, "ERASE_SECONDS", 0)
    with reelgraph.connect(db) as graph, start("read_until_told", db) as reader:
        graph.rate("secret-id", "i1", 5)
        assert reader.stdout.readline() == "reading\n"
        held = Latch.on(monkeypatch, SqliteFile, "empty_journal")
        if finished_by == "the background":
            monkeypatch.setattr(refresher, "SOON_SECONDS", 0.05)

        with (
            pytest.raises(reelgraph.UnavailableError, match="another program is reading"),
            held.running(graph.delete_user, "secret-id"),
        ):
            graph.rate("u1", "i1", 3)
        assert not graph.users(text="secret")
        reader.terminate()
        reader.wait()

        if finished_by == "asking again":
            graph.delete_user("secret-id")
        eventually(lambda: not live_graph(graph).store.unerased())
        assert not traces(db.parent)


@pytest.mark.parametrize("step", ["read_versioned", "start_log_at", "erase"])
@pytest.mark.parametrize("has_cache", [True, False])
def test_the_next_start_finishes_a_deletion_that_was_killed(db, step, has_cache):
    with closing(sqlite3.connect(db)) as keeps_the_journal:
        keeps_the_journal.execute("SELECT * FROM settings")
        output_of(start("die_while_deleting", db, "secret-id", step))
        if not has_cache:
            shutil.rmtree(f"{db}.cache")

        with reelgraph.connect(db):
            assert not traces(db.parent)


def test_running_a_killed_deletion_again_succeeds_and_a_typo_does_not(db, cli):
    with reelgraph.connect(db) as graph:
        output_of(start("die_while_deleting", db, "secret-id", "erase"))
        with pytest.raises(reelgraph.UnknownUserError):
            graph.delete_user("secret-di")

    assert cli("user", "delete", "secret-id", "--db", db).code == 0
    assert not traces(db.parent)
    assert "Unknown user" in cli("user", "delete", "secret-id", "--db", db).err


def test_deletions_share_their_refresh_and_hold_up_no_rating(db, monkeypatch):
    builds, build, all_committed = [], LocalCache.build, threading.Event()

    def counted(cache):
        builds.append(build(cache))
        assert all_committed.wait(120)
        return builds[-1]

    monkeypatch.setattr(LocalCache, "build", counted)
    with reelgraph.connect(db) as graph, ThreadPoolExecutor(24) as threads:
        before = graph.stats().users
        deletions = threads.map(graph.delete_user, [f"u{user}" for user in range(10, 34)])
        try:
            eventually(lambda: graph.stats().users == before - 24)
            graph.rate("u1", "i1", 3)
        finally:
            all_committed.set()

        assert len(list(deletions)) == 24
    assert len(builds) <= 2


def test_restore_tells_of_returning_users_before_it_changes_anything(db, cli):
    def refuse(users):
        raise LookupError(users)

    with reelgraph.connect(db) as graph:
        graph.backup(backup := db.with_name("backup.db"))
        graph.delete_user("secret-id")
        with pytest.raises(LookupError, match="secret-id"):
            graph.restore(backup, on_returning=refuse)
        assert not graph.users(text="secret")

    told, done = cli("restore", backup, "--db", db).err.splitlines()
    assert "brings back the users deleted since the backup: 1, such as 'secret-id'" in told
    assert done.startswith("Restored")
