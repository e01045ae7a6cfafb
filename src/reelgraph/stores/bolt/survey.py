"""What a graph holds, found with queries that Neo4j and Memgraph both run. Nothing is written."""

from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

from reelgraph.stores.bolt.connection import Run
from reelgraph.stores.bolt.mapping import is_quotable, quote

SAMPLED_EDGES = 10_000
SAMPLED_PROPERTIES = 500


class Shape(NamedTuple):
    """Edges of one type between two labels. `keys` are the properties that any of them has."""

    source: str
    type: str
    target: str
    edges: int
    keys: frozenset[str]


class Neighbors(NamedTuple):
    """Edges of one type between items and nodes with these labels. `items` counts their items."""

    type: str
    inward: bool
    labels: frozenset[str]
    edges: int
    items: int


class Property(NamedTuple):
    """In a sample: how many have a property, how many values it takes, and one of them."""

    holders: int
    values: int
    example: Any


def label_sets(run: Run) -> Counter[frozenset[str]]:
    """How many nodes have each set of labels."""
    found = Counter[frozenset[str]]()
    for labels, count in run("MATCH (n) RETURN labels(n) AS names, count(*) AS nodes"):
        if "Reelgraph" not in labels:
            found[_usable(labels)] += count
    return found


def sample_shapes(run: Run, label: str) -> list[Shape]:
    """From the first edges that leave the nodes with this label."""
    edges, keys = Counter[tuple[str, str]](), dict[tuple[str, str], frozenset[str]]()
    for edge_type, labels, names, count in run(
        f"""MATCH (:{quote(label)})-[r]->(n) WITH r, n LIMIT {SAMPLED_EDGES}
        RETURN type(r) AS kind, labels(n) AS targets, keys(r) AS names, count(*) AS edges"""
    ):
        for target in _usable(labels) if is_quotable(edge_type) else ():
            edges[edge_type, target] += count
            keys[edge_type, target] = _usable(names) | keys.get((edge_type, target), set())
    return [Shape(label, *way, count, keys[way]) for way, count in edges.items()]


def neighbors_of(run: Run, label: str) -> list[Neighbors]:
    """All the edges of the nodes with this label, since a sample could miss the rare returns."""
    found = []
    for inward, arrow in ((False, "-[r]->"), (True, "<-[r]-")):
        for edge_type, labels, edges, items in run(
            f"""MATCH (m:{quote(label)}){arrow}(n)
            WITH m, type(r) AS kind, labels(n) AS others, count(*) AS own
            RETURN kind, others, sum(own) AS edges, count(*) AS items"""
        ):
            if is_quotable(edge_type) and (usable := _usable(labels)):
                found.append(Neighbors(edge_type, inward, usable, edges, items))
    return found


def sample_properties(run: Run, pattern: str) -> dict[str, Property]:
    """Those of the first nodes or edges `x` that match. Only one value of each is sent."""
    rows = run(
        f"""MATCH {pattern} WITH x LIMIT {SAMPLED_PROPERTIES} WITH DISTINCT x
        UNWIND keys(x) AS key
        WITH key, count(*) AS holders, collect(DISTINCT x[key]) AS found
        RETURN key, holders, size(found), found[0] ORDER BY key"""
    )
    return {key: Property(*rest) for key, *rest in rows if is_quotable(key) and key.strip()}


def _usable(names: Collection[str]) -> frozenset[str]:
    return frozenset(filter(is_quotable, names))
