"""Files of older formats. A fixture is never made again: every later version opens that file."""

import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import reelgraph
from tests.faults.crowd import start
from tests.faults.test_files import posix_only, traces
from tests.support import items

FORMAT_1 = Path(__file__).with_name("format-1.db")


@pytest.fixture
def old(tmp_path):
    """It has changes in its log, and saved settings."""
    return Path(shutil.copy(FORMAT_1, tmp_path))


def assert_whole(graph):
    assert graph.stats()[:10] == (3, 4, 6, 2, 2, 1, 1, (0, 10), "paths", False)
    assert graph.user("007")[:2] == ("007", "Zoë")
    assert graph.ratings("7") == [
        ("heat", "Heat", 7.3, 1_700_000_000),
        ("alien", "Alien", 0, -86_400),
        ("amelie", "Amélie", None, None),
    ]
    assert graph.events("7")[-1][:5] == ("amelie", "Amélie", "interaction", None, None)
    assert graph.item("alien")[:11] == (
        *("alien", "Alien", 1979, ("Horror",)),
        (("p1", "Ridley Scott", "director", None), ("p2", "Sigourney Weaver", "actor", "Ripley")),
        *(("space",), "0078748", "348", False, 2, 4.5),
    )
    assert graph.item("amelie").hidden
    assert graph.item("up").genres == ("Family",)
    assert graph.recommend("new")[0][:4] == ("alien", "Alien", 2, False)


def test_format_1_opens_whole_and_takes_writes(old):
    with reelgraph.connect(old) as graph:
        assert_whole(graph)
        graph.rate("new", "up", 10)
        graph.rate("7", "heat", 1)
        assert items(graph.ratings("new")) == ["up", "heat"]
        assert [event.value for event in graph.events("7")] == [1, 0, None]


@pytest.mark.parametrize("call", ["restore", "import_data"])
def test_an_old_backup_is_read_whole_and_left_as_it_is(old, tmp_path, call):
    with reelgraph.connect(tmp_path / "new.db") as graph:
        getattr(graph, call)(old)
        assert_whole(graph)
    assert old.read_bytes() == FORMAT_1.read_bytes()


@posix_only
@pytest.mark.parametrize("step", ["_create_tables", "_move_ratings", "migrate"])
def test_a_killed_migration_leaves_the_old_file(old, step):
    with start("die_while_migrating", old, step) as process:
        assert process.wait(300) == -signal.SIGKILL
    with closing(sqlite3.connect(old)) as db, closing(_fixture()) as original:
        assert [*db.iterdump()] == [*original.iterdump()]
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    with reelgraph.connect(old) as graph:
        assert_whole(graph)


def test_a_running_older_program_can_write_nothing(old):
    with closing(sqlite3.connect(old, isolation_level=None)) as older:
        older.execute("SELECT * FROM log").fetchall()
        with reelgraph.connect(old) as graph:
            # Format 1's writers end every transaction by adding to the log.
            older.execute("BEGIN IMMEDIATE")
            older.execute("DELETE FROM users WHERE user = '7'")
            with pytest.raises(sqlite3.OperationalError, match="no such table"), older:
                older.execute("INSERT INTO log (token, changes) VALUES (1, '[]')")
            assert_whole(graph)


def test_a_deletion_that_was_left_unfinished_is_finished(old):
    with closing(sqlite3.connect(old)) as older, older:
        older.execute("PRAGMA foreign_keys=ON")
        older.execute("PRAGMA secure_delete=ON")
        older.execute("DELETE FROM users WHERE user = '007'")
        logged = json.dumps([["PutUser", "007", "secret"], ["DeleteUser", "007"]])
        older.execute("INSERT INTO log (token, changes) VALUES (1, ?)", (logged,))
    Path(f"{old}.cache").mkdir()
    Path(f"{old}.cache/1-3421772841019940874.snapshot").write_text("secret")
    with reelgraph.connect(old) as graph:
        assert (graph.stats().users, traces(old.parent)) == (2, [])


def test_a_read_only_old_file_says_how_to_read_it(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(reelgraph.StoreError, match="import it into a new database"):
        reelgraph.connect(old)


def test_a_deleted_users_events_are_gone_from_every_file(tmp_path):
    with reelgraph.connect(tmp_path / "graph.db") as graph:
        for user, word in (("ann", "secret"), ("bo", "other")):
            graph.record_many(
                [(user, n % 9, "view", 1, n, f"{word}{n}", f"{word}-{n}") for n in range(900)]
            )
        graph.delete_user("ann")
        assert (graph.stats().events, traces(tmp_path)) == (900, [])


def _fixture():
    return sqlite3.connect(f"{FORMAT_1.as_uri()}?immutable=1", uri=True)
