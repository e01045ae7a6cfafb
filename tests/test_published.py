"""The six tables that real Neo4j and Memgraph servers printed, from Python and the command line."""

import pytest

import reelgraph
from reelgraph.domain.results import plain

# Table name: the call, and its keywords.
CALLS = {
    "paths": ("recommend", {"method": "paths"}),
    "paths_mean": ("recommend", {"method": "paths", "threshold": "mean"}),
    "pearson_neighbors": ("neighbors", {"method": "pearson"}),
    "pearson": ("recommend", {"method": "pearson"}),
    "avoid": ("avoid", {"method": "opposite"}),
}


@pytest.fixture(params=["python", "command line"])
def ask(request, cli):
    def through_python(db, call, user, **keywords):
        with reelgraph.connect(db) as graph:
            return plain(getattr(graph, call)(user, **keywords))

    def through_command_line(db, call, user, n, **keywords):
        flags = [
            f"--{name.replace('_', '-')}{'' if value is True else f'={value}'}"
            for name, value in keywords.items()
        ]
        answer = cli(call, user, "-n", n, *flags, "--db", db, "--format", "json").json()
        return answer["users" if call == "neighbors" else "items"]

    return through_python if request.param == "python" else through_command_line


@pytest.mark.parametrize("table", CALLS)
def test_tables_of_user_220(table, ask, movielens_file, published):
    (call, keywords), expected = CALLS[table], published[table]

    found = ask(movielens_file, call, 220, n=len(expected), **keywords)

    assert [row.get("item") or row["user"] for row in found] == [row[0] for row in expected]
    assert [row["score"] for row in found] == pytest.approx([row[1] for row in expected], abs=1e-9)
    if table in ("pearson", "avoid"):
        assert [set(row["neighbors"]) for row in found] == [set(row[2]) for row in expected]


def test_table_of_alice(ask, cli, real_data, published, tmp_path):
    db = tmp_path / "alice.db"
    assert cli("import", real_data / "memgraph-movies", "--db", db).code == 0
    assert cli("rate", 1000, "--file", real_data / "alice.csv", "--db", db).code == 0

    # Seven films tie at 4, and the published table shows any four of them.
    found = ask(db, "recommend", 1000, n=14, method="closest", include_rated=True)

    expected = published["closest"]
    assert [round(row["score"], 5) for row in found[:11]] == [score for _, score in expected]
    assert {(row["title"], round(row["score"], 5)) for row in found} >= set(map(tuple, expected))
