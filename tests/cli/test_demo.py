import shlex

import pytest

import reelgraph
from reelgraph.cli.demo import ALICE_RATINGS
from tests.support import graph_of


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_tour_leaves_nothing_behind_and_ignores_the_environment(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("REELGRAPH_DB", str(tmp_path / "real.db"))
    run = cli("demo")
    assert run.code == 0
    for part in (
        "synthetic",
        "correlate",
        "Alien (1979)",
        "Because you liked",
        "You would rate it about",
    ):
        assert part in run.out
    assert not list(tmp_path.iterdir())


def test_the_suggested_commands_work(cli):
    lines = [line for line in cli("demo").out.splitlines() if line.startswith("  reelgraph")]
    assert len(lines) == 5
    for line in lines:
        if "--serve" not in line:
            assert cli(*shlex.split(line)[1:]).code == 0, line


def test_a_second_run_keeps_changes(cli):
    cli("demo", "--db", "sample.db")
    cli("unrate", "alice", "titanic", "--db", "sample.db")
    assert cli("demo", "--db", "sample.db").code == 0
    with reelgraph.connect("sample.db") as graph:
        assert {each.item for each in graph.ratings("alice")} == ALICE_RATINGS.keys() - {"titanic"}


def test_real_data_is_left_alone(cli, tmp_path):
    with graph_of(tmp_path / "real.db", ratings=[("alice", "alien", 1.0)]) as graph:
        before = graph.stats()
        run = cli("demo", "--db", "real.db")
        assert (run.code, graph.stats()) == (1, before)
    assert "must not mix" in run.err


def test_another_kind_of_file_is_left_alone(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert cli("demo", "--db", "notes.txt").code == 1
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_serve_hands_the_sample_to_the_service(cli, monkeypatch):
    calls = []

    def serve(db, **options):
        with reelgraph.connect(db, create=False) as graph:
            calls.append((graph.user("alice").ratings, options))

    monkeypatch.setattr("reelgraph.server.serve", serve)
    assert cli("demo", "--serve", "--port", 8123).code == 0
    assert calls == [(len(ALICE_RATINGS), {"port": 8123, "open_browser": True})]


def test_answers_from_the_sample_are_called_synthetic(cli, tmp_path):
    db = ("--db", tmp_path / "sample.db")
    cli("demo", *db)
    for command in ("similar alien", "explain alice alien", "user ratings alice", "avoid alice"):
        assert "synthetic" in cli(*command.split(), *db).err, command
