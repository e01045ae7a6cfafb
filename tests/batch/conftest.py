import numpy as np
import pytest

from tests.support import graph_of


@pytest.fixture
def path(tmp_path):
    return tmp_path / "graph.db"


@pytest.fixture
def graph(path, no_background):
    """Synthetic ratings, with edits since the projection and a user who rated nothing."""
    random = np.random.default_rng(0)
    ratings = [
        (f"u{user}", f"i{item}", random.integers(1, 6), random.integers(100))
        for user in range(200)
        for item in random.permutation(120)[: random.integers(1, 70)]
    ]
    items = [(f"i{item}", f"Film {item}", 1950 + item % 70) for item in range(130)]
    genres = [(f"i{item}", f"g{item % kinds}") for item in range(130) for kinds in (3, 7)]
    with graph_of(path, ratings=ratings, items=items, genres=genres) as opened:
        opened.delete_user("u7")
        opened.add_user("idle")
        opened.add_item("new", "New", genres=["g1"])
        opened.hide_item("i3")
        opened.rate_many([("a newcomer", "i1", 5), ("u1", "new", 4.5), ("u2", "i9", 0.5)])
        yield opened
