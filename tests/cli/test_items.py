import csv
from xml.etree import ElementTree

import pytest

import reelgraph


@pytest.fixture(scope="module")
def db(movielens, real_data, tmp_path_factory):
    path = tmp_path_factory.mktemp("credits") / "credits.db"
    movielens.backup(path)
    with reelgraph.connect(path) as graph:
        graph.import_data(real_data / "tmdb-5000" / "tmdb_5000_credits.csv.gz")
    return path


def test_harry_potter_has_its_director_genres_and_cast(cli, db):
    run = cli("explore", 4896, "--limit", 10, "--db", db)
    for name in ("Chris Columbus", "Adventure", "Children", "Fantasy", "Daniel Radcliffe"):
        assert name in run.out
    assert "Raise `limit`" in run.err


def test_json_csv_and_svg_tell_the_same(cli, db, tmp_path):
    command = ["explore", 4896, "--depth", 2, "--via", "acted_in,directed", "--db", db]
    walks = cli(*command, "--format", "json", "--svg", tmp_path / "film.svg").json()["items"]
    rows = list(csv.DictReader(cli(*command, "--format", "csv").out.splitlines()))
    drawn = {node.get("data-id") for node in ElementTree.parse(tmp_path / "film.svg").iter()}

    assert len(walks) == 50
    assert "Home Alone (1990)" in {walk["title"] for walk in walks}
    assert [row["name"] for row in rows] == [walk["name"] for walk in walks]
    assert drawn == {"4896"} | {walk[key] for walk in walks for key in ("via", "item")}


def test_an_unknown_relation_lists_the_known_ones(cli, db):
    run = cli("explore", 4896, "--via", "acted", "--db", db)
    assert run.code == 1
    assert "acted_in, directed, genre" in run.err
