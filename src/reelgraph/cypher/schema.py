"""The labels, types and properties of an embedded copy, and their names in LadybugDB.

Names that come from a user's data are stored in hexadecimal. So none can be read as code, and none
clashes with a keyword or with another name, although LadybugDB ignores case.
"""

import json
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

from reelgraph.cypher.expressions import SCALARS, refuse

# The names that our own .cypher files may use, which LadybugDB therefore has as they are.
FIXED = {
    **dict.fromkeys(("User", "Movie", "RATED"), ""),
    **dict.fromkeys(("id", "name", "title"), "text"),
    "rating": "float",
    "hidden": "boolean",
}


def stored_name(name: str, kind: str = "") -> str:
    """The name of a table or, with the `kind` of its values, of a column.

    A column has one type, so a property with values of several types has a column for each.
    """
    return name if FIXED.get(name) == kind else f"x{name.encode().hex()}_x{kind}"


def public_names(text: str) -> str:
    """The text with each stored name replaced by the graph's own."""
    return re.sub(
        r"\bx((?:[0-9a-f]{2})+)_x[a-z]*\b",
        lambda name: bytes.fromhex(name[1]).decode(errors="replace"),
        text,
    )


class Table(NamedTuple):
    """The nodes of one label or, with the labels at their `ends`, the relationships of one type.

    `columns` has the name and type of each property. The first is a node's key.
    """

    name: str
    columns: list[tuple[str, str]]
    ends: tuple[str, str] | None = None

    @property
    def element(self) -> str:
        return "relationship" if self.ends else "node"

    def definition(self) -> str:
        columns = [f"{stored_name(name, kind)} {SCALARS[kind]}" for name, kind in self.columns]
        if self.ends:
            columns.insert(0, "FROM {} TO {}".format(*map(stored_name, self.ends)))
        else:
            columns[0] += " PRIMARY KEY"
        kind = "REL" if self.ends else "NODE"
        return f"CREATE {kind} TABLE {stored_name(self.name)} ({', '.join(columns)})"


class Schema:
    """What a query may name. An `element` is "node" or "relationship"."""

    def __init__(self, tables: Iterable[Table]) -> None:
        self._tables = list(tables)

    def encode(self) -> str:
        return json.dumps(self._tables).encode().hex()

    @classmethod
    def decode(cls, text: str) -> Self:
        return cls(Table(*fields) for fields in json.loads(bytes.fromhex(text)))

    def names(self, element: str) -> list[str]:
        return [table.name for table in self._tables if table.element == element]

    def known(self, names: list[str], element: str) -> list[str]:
        """These labels or types, once each."""
        _require(names, self.names(element))
        return list(dict.fromkeys(names))

    def column(self, key: str, element: str, names: Collection[str] = ()) -> tuple[str, str]:
        """The column and type of a property. `names` are the labels or types of its owner."""
        tables = [table for table in self._tables if table.element == element]
        _require([key], [name for table in tables for name, _ in table.columns])
        having = [(t.name, kind) for t in tables for name, kind in t.columns if name == key]
        kinds = {kind for name, kind in having if name in names} or {kind for _, kind in having}
        if len(kinds) > 1:
            refuse(
                f"read {key!r}, whose values are {' and '.join(sorted(kinds))}",
                "Give its node a label. If the items differ, return the node itself.",
            )
        (kind,) = kinds
        return stored_name(key, kind), kind


def _require(names: list[str], known: list[str]) -> None:
    for name in sorted(set(names) - set(known)):
        refuse(f"find {name!r}", f"Write one of {', '.join(dict.fromkeys(known))}.")
