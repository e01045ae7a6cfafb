"""Fixtures for tests on a real Neo4j. A test that uses one gets the `neo4j` marker."""

import os

import pytest

from reelgraph.stores.bolt.address import read_address
from tests.neo4j_server import Neo4j, Server

MEMGRAPH = ["memgraph"] if os.environ.get("REELGRAPH_TEST_MEMGRAPH") else []


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "neo4j_server" in item.fixturenames:
            item.add_marker(pytest.mark.neo4j)


@pytest.fixture(scope="session")
def neo4j_server(tmp_path_factory):
    """The one server of this run, holding whatever the last test left.

    Its credentials are in the environment, so `connect(server.url)` and `--db` just work.
    """
    environment = pytest.MonkeyPatch.context()
    with Neo4j(quick_start=True) as server, environment as patch:
        patch.setenv("REELGRAPH_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def neo4j(neo4j_server):
    """The server, emptied."""
    neo4j_server.clear()
    return neo4j_server


@pytest.fixture(params=[pytest.param("neo4j", marks=pytest.mark.neo4j), *MEMGRAPH])
def bolt_server(request):
    """Each kind of server at hand, emptied."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def memgraph(monkeypatch, tmp_path):
    """The server at REELGRAPH_TEST_MEMGRAPH, with ALL ITS DATA DELETED."""
    address = read_address(os.environ["REELGRAPH_TEST_MEMGRAPH"])
    found = Server(address.url, address.user, address.password)
    for name, value in {**found.environment, "REELGRAPH_CACHE": str(tmp_path / "cache")}.items():
        monkeypatch.setenv(name, value)
    found.clear()
    yield found
    found.disconnect()
