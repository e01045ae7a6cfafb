"""A filter is declared once, and is then a keyword, a flag and a query parameter."""

import pytest

import reelgraph
from reelgraph.ranking.request import OPTIONS, PERSONAL
from tests.methods.test_contract import crowd
from tests.server.running import running
from tests.support import graph_of, items

# A value for each option. That of a new filter goes here.
VALUES = {
    "variety": 0.9,
    "include_rated": True,
    "boost": ["genre!=Comedy:50"],
    "where": ["genre!=Drama", "year>=1985"],
    "among": ["i2", "i4", "i6"],
    "genre": ["Comedy"],
    "person": ["Bo"],
    "min_year": 1990,
    "max_year": 1980,
    "exclude": ["i2", "i4", "i6", "i8", "i10"],
    "hide_avoided": True,
}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    graph_of(path := tmp_path_factory.mktemp("request") / "graph.db", **crowd()).close()
    return path


@pytest.fixture(scope="module")
def http(db):
    with running(db) as server:
        yield server.http


@pytest.mark.parametrize("name", OPTIONS)
def test_every_interface_takes_it_alike(name, db, cli, http):
    value, flag = VALUES[name], f"--{name.replace('_', '-')}"
    values = value if isinstance(value, list) else [value]
    flags = [flag] if value is True else [part for each in values for part in (flag, each)]
    asked = {"n": 30}
    # The default list has no warning to hide.
    if name == "hide_avoided":
        asked, flags = {"n": 30, "method": "popular"}, [*flags, "--method", "popular"]
    with reelgraph.connect(db) as graph:
        expected = items(graph.recommend("u0", **asked, **{name: value}))
        assert expected != items(graph.recommend("u0", **asked))

    printed = cli("recommend", "u0", "-n", 30, *flags, "--db", db, "--format", "json").json()
    served = http.get("/api/users/u0/recommendations", params={**asked, name: value}).json()
    for_an_item = http.get("/api/items/i1/similar", params={name: value})

    assert [each["item"] for each in printed["items"]] == expected
    assert served["items"] == printed["items"]
    assert for_an_item.status_code == (422 if name in PERSONAL else 200)
    assert name in [each["name"] for each in http.get("/api/methods").json()["filters"]]
    assert f"`{name}`" in reelgraph.Recommender.recommend.__doc__
