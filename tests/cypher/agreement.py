"""What it means for kernels and Cypher to agree, and a graph that makes it hard."""

import random
from contextlib import contextmanager

import pytest

import reelgraph
from reelgraph.domain.records import Scale
from tests.support import dataset

ENGINES = ["ladybug", pytest.param("neo4j", marks=pytest.mark.neo4j)]
METHODS = [
    {"method": "closest"},
    {"method": "paths"},
    {"method": "paths", "threshold": "mean"},
    {"method": "pearson"},
    {"method": "avoid"},
]
NEIGHBORS = [
    {"method": method, "opposite": opposite}
    for method in ("pearson", "closest")
    for opposite in (False, True)
]
ODD_IDS = ["007", "7", "é", "Z", "z", "😀", "\uff5e", "it's", 'a"b', "\\", "\\u0027", "$n", "a\nb"]
ODD_IDS += ["x'}) DETACH DELETE me //", "`", "/* ;"]


def label(request):
    return "-".join(map(str, request.values()))


@contextmanager
def empty_graph(request, folder):
    """A graph whose Cypher runs on the engine that is the fixture's parameter."""
    address = folder / "graph.db"
    if request.param == "neo4j":
        server = request.getfixturevalue("neo4j_server")
        server.clear()
        address = server.url
    with reelgraph.connect(address) as graph:
        yield graph


def near(value):
    """The value, with every float in it replaced by one that allows for rounding."""
    if isinstance(value, dict):
        return {key: near(part) for key, part in value.items()}
    if isinstance(value, list):
        return [near(part) for part in value]
    return pytest.approx(value, abs=1e-9) if isinstance(value, float) else value


def assert_agree(ask, *arguments, **keywords):
    """Records, their order and the note are the same with and without `in_database`."""
    expected = ask(*arguments, **keywords)
    found = ask(*arguments, **keywords, in_database=True)
    assert found.to_dict() == near(expected.to_dict()), (arguments, keywords)
    return expected


def assert_same_rows(found, expected, in_order):
    """No engine promises the order of what `collect` gathers from rows that are not sorted."""

    def canonical(value, column=""):
        if isinstance(value, dict):
            return {key: canonical(value[key], key) for key in sorted(value)}
        if isinstance(value, list):
            parts = list(map(canonical, value))
            return sorted(parts, key=repr) if "collect" in column else parts
        return value

    assert found.fields == expected.fields
    found, expected = (
        canonical(list(rows), "collect" * (not in_order)) for rows in (found, expected)
    )
    assert found == near(expected)


def assert_shown_agrees(graph, *arguments, **keywords):
    rows = graph.cypher(graph.show_cypher(*arguments, **keywords))
    expected = [[found.item, found.score] for found in graph.recommend(*arguments, **keywords)]
    assert [[row["item"], row["score"]] for row in rows] == near(expected), (arguments, keywords)


def awkward():
    """Few levels make many ties; tenths make rounding noise. Some edges have no rating.

    Every third user has events too, on rated items and on others.
    """
    chance = random.Random(3)
    users, items = [*ODD_IDS, *map(str, range(8, 20))], [*ODD_IDS, *map(str, range(95, 105))]
    levels = [-5, -2.1, 0, 0, 0.1, 1, 3.7, 3.7, 5, None]
    rated = {
        user: {item: chance.choice(levels) for item in chance.sample(items, chance.randint(2, 16))}
        for user in users
    }
    rated |= {
        "flat": dict.fromkeys(items[:13], 3.7),
        "zeros": dict.fromkeys(items[4:15], 0),
        # The mean of these comes out just under 0.2, or just over, by the order of the sum.
        "at the mean": dict(zip(items, [0.1, 0.2, 0.3, 0.2, 0.2, 0.2, 0.2], strict=False)),
        "only looked": dict.fromkeys(items[:9]),
        "twin 1": rated["10"],
        "twin 2": rated["10"],
        "alone": {"obscure": 5},
    }
    types = ["interaction", "interaction", "view", "purchase", "return", "dismiss", "impression"]
    events = [
        (user, item, chance.choice(types), chance.choice([None, 2, -1]), chance.randint(1, 9))
        for user in users[::3]
        for item in chance.sample(items, 5) * 2
    ]
    return dataset(
        Scale(-5, 5),
        events=events,
        attributes=[(item, "price", None, at) for at, item in enumerate(items)],
        users=[("nothing yet",), ("7", "Seven")],
        items=[
            (item, f"Film {item}", 1990 + at, None, None, at % 9 == 4)
            for at, item in enumerate(items)
        ],
        genres=[(item, ["Drama", "Comedy", "War"][at % 3]) for at, item in enumerate(items)],
        people=[("p", "Pat")],
        credits=[(item, "p", "actor") for item in items[::2]],
        ratings=[(user, *rating) for user in rated for rating in rated[user].items()],
    )
