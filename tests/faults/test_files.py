"""Damaged caches, full and read-only disks, backups, formats, and deleting a user for good."""

import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import reelgraph
from reelgraph.sync import refresher
from reelgraph.sync.cache import Cache
from tests.faults.crowd import answers, answers_without_cache, crowd, output_of, same, start

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX limits and modes")


@pytest.fixture
def db(tmp_path):
    crowd(tmp_path / "graph.db").close()
    return tmp_path / "graph.db"


def cache_files(db):
    files = [path for path in Path(f"{db}.cache").iterdir() if path.suffix != ".lock"]
    assert {path.suffix for path in files} >= {".snapshot", ".table"}
    return sorted(files, key=lambda path: path.suffix)


def assert_right_answers(db):
    with reelgraph.connect(db) as graph:
        assert same(answers(graph), answers_without_cache(graph))


def traces(folder, text=b"secret"):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if text in path.read_bytes().lower()]


def flip_a_bit(data):
    place = min(2000, len(data) // 2)
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda _: b"", lambda _: b"x" * 99, flip_a_bit]
)
def test_a_damaged_cache_is_rebuilt(db, damage):
    for path in cache_files(db):
        path.write_bytes(broken := damage(path.read_bytes()))
        assert_right_answers(db)
        assert path.read_bytes() != broken


def test_another_databases_cache_is_not_used(db, tmp_path):
    crowd(other := tmp_path / "other.db", seed=2).close()
    for ours, theirs in zip(cache_files(db), cache_files(other), strict=True):
        shutil.copy(theirs, ours)
        shutil.copy(theirs, ours.parent)

    assert_right_answers(db)


def test_a_cache_that_cannot_be_written_is_done_without(db):
    shutil.rmtree(f"{db}.cache")
    Path(f"{db}.cache").touch()

    with reelgraph.connect(db) as graph:
        graph.rate("u1", "i1", 5)
        graph.refresh()
        assert same(answers(graph), answers_without_cache(graph))


def test_a_program_may_end_during_a_refresh_without_closing(db):
    for delay in (0.02, 0.3):
        output_of(start("exit_during_a_refresh", db, delay))

    with reelgraph.connect(db) as graph:
        assert len(graph.users(text="after")) == 2
        graph.refresh()
    assert_right_answers(db)


def test_a_backup_put_in_place_does_not_get_the_newer_cache(db, tmp_path):
    with reelgraph.connect(db) as graph:
        graph.backup(tmp_path / "backup.db")
        graph.rate("u1", graph.recommend("u1")[0].item, 5)
        graph.refresh()
    # The backup reaches the same version number by another write.
    with reelgraph.connect(tmp_path / "backup.db") as backup:
        backup.add_user("someone")
    shutil.copy(tmp_path / "backup.db", db)

    assert_right_answers(db)


def test_a_backup_during_writes_is_whole_and_restores_under_an_open_reader(db, tmp_path):
    with reelgraph.connect(db) as reader, reelgraph.connect(db) as graph:
        with start("work_until_killed", db, "w", "rate") as writer:
            acknowledged = [writer.stdout.readline().strip() for _ in range(20)][1:]
            graph.backup(tmp_path / "backup.db")
            writer.kill()
        graph.delete_user("u1")
        assert reader.users(text="u1")[0].user != "u1"

        with pytest.warns(UserWarning, match="brings back.*'u1'"):
            graph.restore(tmp_path / "backup.db")

        assert {user.user for user in reader.users()} >= {"u1", *acknowledged}
        assert same(answers(reader), answers_without_cache(reader))
        with pytest.raises(reelgraph.InputError, match="exists already"):
            graph.backup(tmp_path / "backup.db")
        with pytest.raises(reelgraph.InputError, match="no backup"):
            graph.restore(tmp_path / "typo.db")


@posix_only
def test_a_file_swapped_under_an_open_connection_is_an_error(db, tmp_path):
    with reelgraph.connect(db) as graph:
        graph.backup(tmp_path / "backup.db")
        (tmp_path / "backup.db").replace(db)

        with pytest.raises(reelgraph.StoreError, match="replaced or removed"):
            graph.rate("u1", "i1", 5)


@posix_only
def test_a_full_disk_refuses_the_write_and_still_answers(db):
    with reelgraph.connect(db) as graph:
        before, first = graph.stats(), graph.recommend("u1")[0].item

    refusal, answer = output_of(start("on_a_full_disk", db, 40_000)).splitlines()

    assert "full or failing" in refusal
    assert answer == first
    with reelgraph.connect(db) as graph:
        assert graph.stats() == before
    assert not list(Path(f"{db}.cache").glob("*.partial"))


@posix_only
def test_a_read_only_folder_is_named(db):
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(db, folder))
        copy.chmod(0o444)
        copy.parent.chmod(0o555)

        lines = output_of(start("without_write_access", copy)).splitlines()

    assert ["read-only" in line for line in lines] == [True, True]


def test_a_deleted_user_leaves_no_trace(tmp_path):
    tables = {"users": [("secret-id", "Secret Name")], "tags": [("secret-id", "i1", "secret-tag")]}
    with crowd(tmp_path / "graph.db", **tables) as graph:
        graph.rate_many([("secret-id", each.item, each.rating) for each in graph.ratings("u1")])
        graph.rate("secret-id", unseen := graph.recommend("u1")[0].item, 5)
        graph.cypher("MATCH (user:User) RETURN count(user)")
        with reelgraph.connect(tmp_path / "graph.db") as other:
            assert other.explain("u1", unseen, method="pearson").reasons[0].name == "Secret Name"

            graph.delete_user("secret-id")

            assert "ecret" not in repr(other.explain("u1", unseen, method="pearson"))
            assert other.item("i1").tags == ()
            assert not traces(tmp_path)


@pytest.fixture
def mapped_files_stay(monkeypatch):
    """As on Windows."""
    remove = Cache._remove

    def remove_unmapped(cache, paths):
        mapped = {each.path for each in psutil.Process().memory_maps()}
        remove(cache, [path for path in paths if str(path) not in mapped])

    monkeypatch.setattr(Cache, "_remove", remove_unmapped)


@pytest.mark.skipif(sys.platform == "darwin", reason="cannot list mapped files")
def test_a_deleted_user_goes_where_mapped_files_cannot(tmp_path, mapped_files_stay, monkeypatch):
    users = [("secret-1",), ("secret-2",)]
    with crowd(db := tmp_path / "graph.db", users=users) as graph:
        graph.delete_user("secret-1")
        assert not traces(tmp_path, b"secret-1")

        with reelgraph.connect(db) as other:
            other.stats()
            graph.delete_user("secret-2")
            assert traces(tmp_path)
            monkeypatch.setattr(refresher, "LATER_SECONDS", 0)
            other.stats()
            for _ in range(600):
                if len(list(tmp_path.rglob("*.snapshot"))) == 1:
                    break
                time.sleep(0.05)
        assert not traces(tmp_path)


@posix_only
def test_a_new_database_is_private_with_all_that_is_made_from_it(db, tmp_path):
    with reelgraph.connect(db) as graph, reelgraph.connect(tmp_path / "restored.db") as restored:
        graph.rate("u1", "i1", 5)
        graph.backup(tmp_path / "backup.db")
        restored.restore(tmp_path / "backup.db")

        assert Path(f"{db}-wal").exists()
        assert {path.stat().st_mode & 0o077 for path in tmp_path.iterdir()} == {0}


def test_a_newer_format_is_refused_untouched(db):
    with closing(sqlite3.connect(db)) as raw:
        raw.execute("PRAGMA user_version=3")
    before = db.read_bytes()

    with pytest.raises(reelgraph.StoreError, match=r"format 3.*Upgrade"):
        reelgraph.connect(db)

    assert db.read_bytes() == before


def test_a_damaged_database_is_named(db):
    shutil.rmtree(f"{db}.cache")
    db.write_bytes(db.read_bytes()[:60_000])

    with pytest.raises(reelgraph.StoreError, match="damaged"), reelgraph.connect(db) as graph:
        graph.stats()


@pytest.mark.filterwarnings("ignore:Restoring brings back")
@pytest.mark.parametrize("part", ["log_2", "sqlite_autoindex_users_1"])
def test_a_damaged_database_can_be_restored(db, tmp_path, part):
    with reelgraph.connect(db) as graph:
        graph.backup(tmp_path / "backup.db")
    with closing(sqlite3.connect(db)) as raw:
        (page,) = raw.execute(
            "SELECT rootpage FROM sqlite_schema WHERE name = ?", [part]
        ).fetchone()
    with db.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)

    with reelgraph.connect(db) as graph:
        graph.restore(tmp_path / "backup.db")

    assert_right_answers(db)
