import pytest

from tests.support import graph_of

RATINGS = "MATCH (u:User)-[r:RATED]->(m) WHERE u.id = $user RETURN m.title, r.rating LIMIT $n"
PARAMETERS = ["--param", "user=7", "--param", "n:=5"]


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("cypher") / "graph.db"
    ratings = [("7", "1", 4.5), ("8", "1", 5), ("8", "2", 4)]
    graph_of(path, items=[("1", "=Amélie"), ("2", "Up")], ratings=ratings).close()
    return "--db", path


def test_each_format(cli, db):
    ask = ["cypher", RATINGS, *PARAMETERS, *db]
    assert cli(*ask).out.splitlines()[-1].split() == ["=Amélie", "4.5"]
    assert cli(*ask, "--format", "csv").out == "m.title,r.rating\n'=Amélie,4.5\n"
    assert cli(*ask, "--format", "json").json() == {
        "columns": ["m.title", "r.rating"],
        "rows": [{"m.title": "=Amélie", "r.rating": 4.5}],
    }


def test_a_table_keeps_false_and_every_digit(cli, db):
    shown = cli("cypher", "RETURN false AS a, 1234.5678 AS b, [1, 2] AS c", *db).out
    assert shown.splitlines()[-1].split() == ["false", "1234.5678", "[1,", "2]"]


def test_no_rows(cli, db):
    assert cli("cypher", "MATCH (g:Genre) RETURN g", *db) == (0, "", "No rows.\n")


def test_shown_cypher_runs_from_a_file_saved_on_windows(cli, db, tmp_path):
    ask = ["recommend", "7", "--method", "paths", *db]
    file = tmp_path / "paths.cypher"
    file.write_text(cli(*ask, "--show-cypher").out + ";\n", encoding="utf-8-sig", newline="\r\n")
    rows = cli("cypher", "--file", file, *db, "--format", "json").json()["rows"]
    assert rows == [{"item": "2", "title": "Up", "score": 1}]
    assert cli(*ask, "--in-database") == cli(*ask)


@pytest.mark.parametrize(
    ("command", "column", "expected"),
    [
        ("recommend --rated 1=5 --rated 2=1 --method pearson --include-rated", "item", ["1", "2"]),
        ("avoid --rated 1=1 --rated 2=5 --method opposite --include-rated", "item", ["1", "2"]),
        ("neighbors --rated 1=5 --rated 2=1", "user", ["8"]),
    ],
)
def test_shown_cypher_holds_a_visitors_ratings(cli, db, command, column, expected):
    shown = cli(*command.split(), "--min-shared", 2, "--show-cypher", *db).out
    rows = cli("cypher", shown, *db, "--format", "json").json()["rows"]
    assert [row[column] for row in rows] == expected


def test_a_file_in_another_encoding_says_so(cli, db, tmp_path):
    (file := tmp_path / "query.cypher").write_text("RETURN 1", encoding="utf-16")
    assert "Save it as UTF-8" in cli("cypher", "--file", file, *db).err


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["MATCH (n) RETRUN n"], 1, "line 1, near 'RETRUN n'"),
        (["CREATE (:User {id: '9'})"], 1, "`rate`"),
        (["--file", "absent.cypher"], 1, "absent.cypher"),
        ([], 2, "Give a QUERY"),
        (["RETURN $x", "--param", "x"], 2, "NAME=TEXT"),
        (["RETURN $x", "--param", "x:=oops"], 2, "not JSON"),
    ],
)
def test_mistakes(cli, db, arguments, code, said):
    run = cli("cypher", *arguments, *db)
    assert (run.code, run.out) == (code, "")
    assert said in run.err
    assert code == 2 or run.err.count("\n") == 1
