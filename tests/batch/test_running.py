import csv

import polars as pl
import pytest

from reelgraph import InputError, ReelgraphError, UnknownUserError
from reelgraph.batch import chunks, writer
from reelgraph.methods.registry import METHODS
from reelgraph.runtime import memory
from tests.support import graph_of

USERS = sorted({"idle", "a newcomer", *(f"u{user}" for user in range(200))} - {"u7"})


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "lists.parquet"


def one_by_one(graph, users, **request):
    return [
        (user, rank, *record[:4])
        for user in users
        for rank, record in enumerate(
            graph.recommend(user, **request), request.get("offset", 0) + 1
        )
    ]


@pytest.mark.parametrize("method", [None, *METHODS])
def test_every_method_lists_what_recommend_does(graph, out, method):
    written = graph.batch(out, method=method)
    rows = pl.read_parquet(out).rows()
    assert rows == one_by_one(graph, USERS, method=method)
    assert (written.users, written.rows) == (len(USERS), len(rows))
    assert written.empty == len(USERS) - len({row[0] for row in rows})


@pytest.mark.parametrize(
    "asked",
    [
        {"n": 3, "offset": 4},
        {"n": 1_000_000},
        {"genre": "g1", "min_year": 1960, "max_year": 2000, "exclude": ["i22"]},
        {"include_rated": True},
        {"hide_avoided": True},
        {"variety": 0.5},
        {"method": "pearson", "min_shared": 3, "threads": 3},
    ],
)
def test_filters_and_options_act_as_in_recommend(graph, out, asked, monkeypatch):
    monkeypatch.setattr(writer, "ROWS_AT_ONCE", 500)
    graph.batch(out, **asked)
    request = {name: value for name, value in asked.items() if name != "threads"}
    assert pl.read_parquet(out).rows() == one_by_one(graph, USERS, **request)


def test_listed_users_keep_their_order_and_come_once(graph, out):
    graph.batch(out, ["u9", "u10", "u9"], n=1)
    assert pl.read_parquet(out)["user"].to_list() == ["u9", "u10"]
    graph.batch(out, [])
    assert pl.read_parquet(out).shape == (0, 6)


def test_csv_is_safe_in_a_spreadsheet_and_parquet_is_exact(tmp_path, out):
    tables = {
        "ratings": [("=me", "a", 5), ("other", "+1", 5), ("other", "007", 5)],
        "items": [("+1", '@SUM("é",\n1)'), ("007", "'-x")],
    }
    with graph_of(tmp_path / "odd.db", **tables) as graph:
        graph.batch(out, "=me", method="popular")
        graph.batch(out.with_suffix(".CSV"), "=me", method="popular")
    with out.with_suffix(".CSV").open(encoding="utf-8", newline="") as file:
        rows = [row[:4] for row in csv.reader(file)]
    assert rows[1:] == [["'=me", "1", "'+1", '\'@SUM("é",\n1)'], ["'=me", "2", "007", "''-x"]]
    assert pl.read_parquet(out).row(0)[:4] == ("=me", 1, "+1", '@SUM("é",\n1)')


def test_an_interrupted_batch_leaves_the_earlier_file_alone(graph, out, monkeypatch):
    monkeypatch.setattr(writer, "ROWS_AT_ONCE", 1)
    out.write_text("earlier")

    def interrupt(done, total):
        assert out.read_text() == "earlier"
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        graph.batch(out, on_progress=interrupt)
    assert [path.read_text() for path in out.parent.iterdir()] == ["earlier"]


def test_chunks_start_only_a_little_ahead_of_the_reader():
    started = []
    for taken, _ in enumerate(chunks.in_order(started.append, range(50), ahead=4), 1):
        assert len(started) == min(taken + 4, 50)


def test_a_batch_that_cannot_fit_says_so_before_it_starts(graph, out, monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 1000)
    with pytest.raises(ReelgraphError, match=r"This batch needs about.*Lower `threads`"):
        graph.batch(out, on_progress=lambda *_: pytest.fail("it started"))


@pytest.mark.parametrize(
    ("asked", "error", "message"),
    [
        ({"users": ["u1", "typo"]}, UnknownUserError, "typo"),
        ({"genre": "Jazz"}, InputError, "Unknown genre"),
        ({"method": "popular", "neighbors": 3}, InputError, "no option"),
        ({"threads": 0}, InputError, "threads must be"),
    ],
)
def test_bad_requests_write_nothing(graph, out, asked, error, message):
    with pytest.raises(error, match=message):
        graph.batch(out, **asked)
    assert not list(out.parent.iterdir())


@pytest.mark.parametrize(
    ("name", "message"), [("a.xlsx", ".parquet or .csv"), ("no/a.csv", "no folder")]
)
def test_a_bad_output_name_is_refused(graph, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        graph.batch(tmp_path / name)


@pytest.mark.parametrize(
    "saved",
    [
        b"a newcomer\nu2\n",
        b"\xef\xbb\xbfa newcomer\r\n\r\n u2 \r\n",
        b"userId\na newcomer\nu2",
        b"name;user\nAnn;a newcomer\nBo;u2\n",
        "a newcomer\r\nu2\r\n".encode("utf-16"),
    ],
)
def test_the_command_reads_users_from_a_file(graph, path, out, cli, tmp_path, saved):
    (tmp_path / "users.txt").write_bytes(saved)
    listed = "--user", "u1", "--users", tmp_path / "users.txt"
    run = cli("batch", "--db", path, "--out", out, *listed, "-n", 2, "--method", "popular")
    assert (run.code, run.out) == (0, ""), run.err
    assert "6 rows for 3 users" in run.err
    assert pl.read_parquet(out)["user"].to_list()[::2] == ["u1", "a newcomer", "u2"]
