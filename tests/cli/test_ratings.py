import pytest

from reelgraph import Scale
from tests.support import graph_of

ITEMS = [("1", "Matrix, The (1999)"), ("2", "Dune (1984)"), ("3", "Dune (2000)")]


@pytest.fixture
def graph(tmp_path, monkeypatch):
    monkeypatch.setenv("REELGRAPH_DB", str(tmp_path / "t.db"))
    with graph_of(tmp_path / "t.db", scale=Scale(-10, 10), items=ITEMS) as graph:
        yield graph


def test_search_takes_words_without_quotes(cli, graph):
    (found,) = cli("search", "the", "matrx", "--format", "json").json()["items"]
    assert (found["item"], found["year"]) == ("1", 1999)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["1", "-2.5", "--timestamp", "-5"], ("1", -2.5, -5)),
        (["1", "1", "--timestamp", "19700102"], ("1", 1, 86_400)),
        (["--title", "The Matrix", "-10", "--timestamp", "1970-01-02"], ("1", -10, 86_400)),
        (["Dune (2000)", "0", "--title", "--timestamp", "1970-01-01T02:00+01:00"], ("3", 0, 3600)),
    ],
)
def test_rate(cli, graph, arguments, expected):
    assert cli("rate", "me", *arguments).code == 0
    assert [(r.item, r.rating, r.timestamp) for r in graph.ratings("me")] == [expected]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["1"], 1, "Give a RATING from -10 to 10"),
        (["1", "11"], 1, "from -10 to 10"),
        (["9", "1"], 1, "Unknown item '9'"),
        (["--title", "Dune", "1"], 1, "id 2"),
        (["1", "1", "--timestamp", "yesterday"], 1, "2024-03-31"),
        (["--file", "missing.csv"], 1, "missing.csv"),
        (["1", "--titel"], 2, "--titel"),
        (["1", "1", "--dry-run"], 2, "--file"),
        (["1", "1", "--file", "x.csv"], 2, "--file"),
        ([], 2, "ITEM"),
    ],
)
def test_a_mistake_stores_nothing(cli, graph, arguments, code, cause):
    run = cli("rate", "me", *arguments)
    assert (run.code, graph.stats().users) == (code, 0)
    assert cause in run.err


def test_data_without_ratings_needs_none(cli, tmp_path):
    with graph_of(tmp_path / "t.db", scale=None, ratings=[("u", "1")]) as graph:
        assert cli("rate", "me", "1", "--db", tmp_path / "t.db").code == 0
        assert graph.ratings("me")[0].rating is None


def test_a_file_is_tried_and_then_stored(cli, graph, tmp_path):
    (file := tmp_path / "mine.csv").write_text("title,rating\nThe Matrix,-3\nDune,4\n")
    run = cli("rate", "me", "--file", file, "--dry-run")
    assert "Matrix, The (1999)" in run.out
    assert "Dune (1984), id 2; Dune (2000), id 3" in run.out
    assert graph.stats().users == 0
    report = cli("rate", "me", "--file", file, "--format", "json").json()
    assert (report["stored"], report["unmatched"][0]["reason"]) == (1, "several")
    assert graph.ratings("me")[0].rating == -3


def test_rows_older_than_what_is_stored_are_counted(cli, graph, tmp_path, monkeypatch):
    monkeypatch.setattr(type(graph), "rate_many", lambda self, rows: len(rows) - 1)
    (file := tmp_path / "mine.csv").write_text("item,rating\n1,3\n2,4\n3,5\n")
    said = cli("rate", "me", "--file", file).err
    assert "Older than your stored rating of the item, left out: 1." in said
    assert "Stored for me: 2." in said


def test_a_file_without_a_match_is_an_error(cli, graph, tmp_path):
    (file := tmp_path / "mine.csv").write_text("title,rating\n=Fargo,3\n")
    run = cli("rate", "me", "--file", file, "--format", "csv")
    assert (run.code, graph.stats().users) == (1, 0)
    assert run.out.splitlines()[1] == "2,'=Fargo,,not found,"


def test_a_title_given_as_an_id_gets_the_flag_that_it_needs(cli, graph):
    run = cli("rate", "me", "The Matrix", 4)
    assert (run.code, "add --title" in run.err) == (1, True)
