import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

import reelgraph
from reelgraph.cli import main
from reelgraph.sync import refresher

pytest_plugins = ["tests.neo4j_server.fixtures"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which the project does not ship."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("REELGRAPH_TEST_DATA", default))
    if not (folder / "ml-latest-small").is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"no real data in {folder}; set REELGRAPH_TEST_DATA (see CONTRIBUTING.md)")
    return folder


@pytest.fixture(scope="session")
def movielens_file(real_data, tmp_path_factory):
    """ml-latest-small, imported once. Tests that write use a copy: `movielens.backup(path)`."""
    path = tmp_path_factory.mktemp("movielens") / "movielens.db"
    with reelgraph.connect(path) as graph:
        graph.import_data(real_data / "ml-latest-small")
    return path


@pytest.fixture(scope="session")
def movielens(movielens_file):
    with reelgraph.connect(movielens_file) as graph:
        yield graph


@pytest.fixture(scope="session")
def published(real_data):
    """The six result tables that real Neo4j and Memgraph servers printed, by name."""
    tables = json.loads((real_data / "published.json").read_text(encoding="utf-8"))
    return {name: table["rows"] for name, table in tables.items()}


@pytest.fixture(params=["sqlite", pytest.param("neo4j", marks=pytest.mark.neo4j)])
def empty_graph(request, tmp_path):
    """An empty database on each kind of store."""
    on_server = request.param == "neo4j"
    address = request.getfixturevalue("neo4j").url if on_server else tmp_path / "empty.db"
    with reelgraph.connect(address) as graph:
        yield graph


@pytest.fixture
def no_background(monkeypatch):
    """Edits stay edits until a test refreshes."""
    monkeypatch.setattr(refresher, "SOON_SECONDS", 3600)
    monkeypatch.setattr(refresher, "LATER_SECONDS", 3600)


class Run(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process: `cli("stats", "--db", path)`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Run(ended.value.code or 0, *capsys.readouterr())

    return run
