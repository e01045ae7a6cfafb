"""A shop's events and attributes have the same names and values on both engines."""

import pytest

import reelgraph
from reelgraph import InputError
from tests.cypher.agreement import ENGINES, empty_graph
from tests.support import graph_of

ODD_TEXT = "x'}) DETACH DELETE m //\\"
ITEMS = [
    {"item": "mug", "brand": "Acme", "price": 7.5, "in_stock": True, "colors": ["red", "blue"]},
    {"item": "pot", "brand": "Acme", "price": 20, "released": "2020-01-31", "size": 42},
    {"item": "cap", "brand": ODD_TEXT, "user": "Zoë", "größe": "XL"},
    {"item": "odd", "attributes": {"id": 7, "name": 3, "rating": True, "it's a note": ODD_TEXT}},
]
EVENTS = [
    ("ann", "mug", "purchase", 2, 100, "order 9", "e1"),
    ("ann", "mug", "return", 1, 200),
    ("ann", "pot", ODD_TEXT, None, 300),
    ("ann", "mug", "rating", 4, 50),
    ("bo", "mug", None, None, 10),
    ("bo", "mug", None, 3, 20, "visit"),
]


@pytest.fixture(scope="module", params=ENGINES)
def graph(request, tmp_path_factory):
    with empty_graph(request, tmp_path_factory.mktemp("shop")) as graph:
        graph.update_items(ITEMS)
        graph.record_many(EVENTS)
        yield graph


def rows(graph, query):
    return [list(row.values()) for row in graph.cypher(query)]


def test_each_event_is_an_edge(graph):
    edges = rows(graph, "MATCH (:User)-[e]->(:Movie) RETURN e ORDER BY e.timestamp")
    assert [tuple(edge.values()) for (edge,) in edges] == [
        ("RATED", {"timestamp": 10}),
        ("RATED", {"timestamp": 20, "value": 3, "session": "visit"}),
        ("RATED", {"timestamp": 50, "rating": 4}),
        (
            "EVENT",
            {"type": "purchase", "value": 2, "timestamp": 100, "session": "order 9", "id": "e1"},
        ),
        ("EVENT", {"type": "return", "value": 1, "timestamp": 200}),
        ("EVENT", {"type": ODD_TEXT.lower(), "timestamp": 300}),
    ]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "MATCH ()-[e:EVENT {type: 'purchase'}]->(m)-[:HAS_BRAND]->(b:Brand)"
            " RETURN b.name, sum(e.value * m.price)",
            [["Acme", 15]],
        ),
        ("MATCH (m:Movie) WHERE m.in_stock RETURN m.id, m.price / 2", [["mug", 3.75]]),
        ("MATCH (m:Movie) WHERE m.released < '2021' RETURN m.id, m.price / 8", [["pot", 2.5]]),
        (
            "MATCH ()-[r:HAS_COLORS]->(c:Colors) RETURN c.name ORDER BY r.position",
            [["red"], ["blue"]],
        ),
        (
            "MATCH (:Movie {id: 'cap'})-[r]->(n)"
            " RETURN type(r), labels(n), n:Brand ORDER BY type(r)",
            [
                ["HAS_BRAND", ["Brand"], True],
                ["HAS_GRößE", ["Größe"], False],
                ["HAS_USER", ["User_"], False],
            ],
        ),
        ("MATCH (:Movie {id: 'cap'})-->(b:Brand) RETURN b.name", [[ODD_TEXT]]),
        (
            "MATCH (m:Movie {id: 'odd'}) RETURN m.id_, m.name, m.rating, m.`it's a note`",
            [[7, 3, True, ODD_TEXT]],
        ),
        ("MATCH (u:User {id: 'ann'})-[r:RATED]->() RETURN u.name, r.rating", [[None, 4]]),
    ],
)
def test_attributes_are_properties_and_relations_are_edges(graph, query, expected):
    assert rows(graph, query) == expected


def test_a_node_has_its_attributes_by_their_own_names(graph):
    found = rows(graph, "MATCH (m:Movie) WHERE m.id IN ['odd', 'pot'] RETURN m ORDER BY m.id")
    assert [node["properties"] for (node,) in found] == [
        {"id": "odd", "id_": 7, "name": 3, "rating": True, "it's a note": ODD_TEXT},
        {"id": "pot", "price": 20, "released": "2020-01-31", "size": 42},
    ]


def test_the_local_copy_knows_the_names_that_the_graph_has_now(tmp_path):
    with reelgraph.connect(tmp_path / "shop.db") as graph:
        graph.update_items(ITEMS[:1])
        with pytest.raises(InputError, match=r"cannot find 'Author'.*Brand, Colors"):
            graph.cypher("MATCH (a:Author) RETURN a")
        graph.update_items([{"item": "mug", "author": "Kim", "price": None}])
    with reelgraph.connect(tmp_path / "shop.db") as graph:
        assert rows(graph, "MATCH (a:Author) RETURN a.name") == [["Kim"]]
        with pytest.raises(InputError, match=r"cannot find 'price'.*in_stock"):
            graph.cypher("MATCH (m:Movie) RETURN m.price")
        with pytest.raises(InputError, match="property in_stock"):
            graph.cypher("MATCH (u:User) RETURN u.in_stock")


@pytest.mark.parametrize("query", ["MATCH (m:Movie) RETURN m.size", "MATCH (n) RETURN n.name"])
def test_the_local_copy_refuses_a_property_of_two_types(tmp_path, query):
    mixed = [("1", "size", "XL"), ("2", "size", None, 42), ("2", "name", None, 3)]
    with graph_of(tmp_path / "shop.db", attributes=mixed) as graph:
        sizes = rows(graph, "MATCH (m:Movie) RETURN m ORDER BY m.id")
        assert [node["properties"]["size"] for (node,) in sizes] == ["XL", 42]
        with pytest.raises(InputError, match=r"values are float and text.*return the node"):
            graph.cypher(query)
