"""A small part of the graph as plain data, in columns from left to right."""

from typing import NamedTuple

# Any other kind of node is the name of a relation. A `group` stands for several users, items or
# reasons. It and a `visitor` have no id.
OWN_KINDS = ("item", "user", "visitor", "group")


def linked_kind(relation: str) -> str:
    return "link" if relation in OWN_KINDS else relation


class Node(NamedTuple):
    """`note` is a few words under the name. `focus` marks the subjects of the picture."""

    kind: str
    id: str | None
    name: str
    column: int
    note: str | None = None
    focus: bool = False


class Edge(NamedTuple):
    """Joins two nodes, by their places in `nodes`, from one column to the next.

    `value` is the rating, correlation or share of the score that `relation` names. `strength`,
    up to 1, is how much the edge matters; it is negative where it counts against an item.
    """

    source: int
    target: int
    relation: str
    value: float | None = None
    strength: float = 0.0


class Subgraph(NamedTuple):
    caption: str
    nodes: list[Node]
    edges: list[Edge]

    def add(self, node: Node) -> int:
        """Add a node below the others of its column, and return its place."""
        self.nodes.append(node)
        return len(self.nodes) - 1

    def join(
        self,
        source: int,
        target: int,
        relation: str,
        value: float | None = None,
        strength: float = 0.0,
    ) -> None:
        self.edges.append(Edge(source, target, relation, value, strength))
