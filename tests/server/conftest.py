import random

import pytest

import reelgraph
from tests.server.running import running
from tests.support import graph_of

GENRES = ("Comedy", "Drama", "Horror")
BRANDS = ("Acme", "Zeta", "A/B, Inc.", "Örn")


def make_database(path):
    """Enough ratings that a write does not make the item tables be learned again at once."""
    chance = random.Random(0)
    ratings = [
        (str(user), str(item), float(1 + (user % 3 == item % 3) * 3 + chance.randrange(2)), item)
        for user in range(1, 221)
        for item in chance.sample(range(1, 81), 25)
    ]
    with graph_of(path, ratings=ratings) as graph:
        for item in range(1, 81):
            graph.add_item(
                item,
                f"Film {item} ({1950 + item})",
                year=1950 + item,
                genres=GENRES[item % 3],
                directors=f"Director {item % 7}",
                actors=[f"Actor {item % 11}"],
                attributes={"brand": BRANDS[item % 4], "price": item / 2, "in_stock": item % 5 > 0},
                replace=True,
            )
        graph.refresh()
    return path


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    with reelgraph.connect(make_database(tmp_path_factory.mktemp("served") / "a.db")) as graph:
        yield graph


@pytest.fixture(scope="session")
def new_db(original, tmp_path_factory):
    def copy():
        original.backup(path := tmp_path_factory.mktemp("served") / "copy.db")
        return path

    return copy


@pytest.fixture(scope="session")
def reader(new_db):
    """A read-only server, whose data stays equal to `original`."""
    with running(new_db(), "--read-only") as server:
        yield server.http


@pytest.fixture(scope="session")
def db(new_db):
    return new_db()


@pytest.fixture(scope="session")
def server(db):
    """Two workers on `db`."""
    with running(db, "--workers", 2) as server:
        yield server


@pytest.fixture
def http(server):
    return server.http


@pytest.fixture(scope="session")
def graph(db):
    """Another program on the file that `server` serves."""
    with reelgraph.connect(db) as graph:
        yield graph
