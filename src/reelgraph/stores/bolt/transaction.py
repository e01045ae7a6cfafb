"""One writing transaction, with what all its writes share: locks, nodes and the graph's own types.

A transaction locks the nodes that it works on, users first, and only then reads what it needs to
decide. It finds them again by their internal ids, so that no write needs an index.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from reelgraph.domain.errors import UnknownItemError
from reelgraph.domain.profile import GraphNames
from reelgraph.stores.bolt import properties as values
from reelgraph.stores.bolt.connection import RaceError, Run
from reelgraph.stores.bolt.mapping import GraphMapping, forms_of, quote
from reelgraph.stores.bolt.metadata import Metadata, Update, read_metadata, update_metadata
from reelgraph.stores.bolt.properties import Codec
from reelgraph.stores.bolt.reads import IN_THIS_ORDER

Row: TypeAlias = Sequence[Any]

SAMPLE_SIZE = 100
FEW_IDS = 10
# Each row starts with the internal ids of two nodes.
PAIRS = "UNWIND $rows AS row MATCH (a) WHERE id(a) = row[0] MATCH (b) WHERE id(b) = row[1]"
_ITEM_CODECS = (values.ID, values.TEXT, values.YEAR, *[values.EXTERNAL_ID] * 2, values.FLAG)
# In a row for `put_nodes`, this keeps the stored value.
KEEP = object()


class Nodes(NamedTuple):
    """The nodes with one label, and their properties. The first property is the id."""

    label: str
    properties: tuple[str, ...]
    codecs: tuple[Codec, ...] = (values.ID, values.TEXT)

    @classmethod
    def linked_by(cls, edge: GraphNames) -> "Nodes":
        return cls(edge.label, (edge.id, edge.name))

    @property
    def pattern(self) -> str:
        return f"(n:{quote(self.label)})"

    @property
    def key(self) -> str:
        return quote(self.properties[0])


class Transaction:
    """Ids are text. `examples` keeps a typical value of each property, for later transactions too.

    `update` collects what `finish` is to write to the metadata node.
    """

    def __init__(self, run: Run, mapping: GraphMapping, examples: dict[Any, Any]) -> None:
        self.run, self.mapping, self.update = run, mapping, Update()
        self.users = Nodes(mapping.user_label, (mapping.user_id, mapping.user_name))
        self.items = Nodes(mapping.item_label, mapping.item_properties, _ITEM_CODECS)
        self._examples = examples
        self._created: dict[Nodes, set[str]] = defaultdict(set)
        self._stored: Metadata | None = None

    def metadata(self) -> Metadata:
        """The metadata node as this transaction would leave it. It is not locked."""
        self._stored = self._stored or read_metadata(self.run, self.mapping)
        return self._stored.updated(self.update)

    def finish(self, known: Metadata) -> Metadata:
        """Lock and update the metadata node if need be. `known` is how it was last seen."""
        if not self._created and not self.update.settings and known.updated(self.update) == known:
            return known
        metadata = read_metadata(self.run, self.mapping, lock=True)
        # Writers that add nodes commit one at a time, so the second sees the first one's node.
        for nodes, ids in self._created.items():
            (count,) = next(self.on(nodes, ids, "RETURN count(n)"))
            if count > len(ids):
                raise RaceError(f"Another program added the same {nodes.label}.")
        return update_metadata(self.run, self.mapping, metadata, self.update)

    def put_nodes(self, nodes: Nodes, rows: Iterable[Row], fill: bool = False) -> dict[str, int]:
        """Write nodes and return their internal ids. With `fill`, every stored value stays."""
        given, names = {row[0]: row for row in rows}, nodes.properties
        found = self.lock(nodes, given, max(map(len, given.values()), default=1))
        edits: dict[str, dict[str, Any]] = defaultdict(dict)
        for column, (name, codec) in enumerate(zip(names, nodes.codecs, strict=True)):
            # A graph may use the name or title as its id, which must not be overwritten.
            if column and name == names[0]:
                continue
            changed = {}
            for text, row in given.items():
                if column < len(row) and row[column] is not KEEP:
                    stored = codec.read(found[text][1][column]) if text in found else None
                    # A stored value that means the same stays, such as the full date of a year.
                    if row[column] != stored and not (fill and stored is not None):
                        changed[text] = row[column]
            converted = self.as_stored(nodes.pattern, name, codec, list(changed.values()))
            for text, value in zip(changed, converted, strict=True):
                edits[text][name] = value
        internal = {text: node for text, (node, _) in found.items()}
        self.set_properties([(internal[t], edit) for t, edit in edits.items() if t in found])
        if new := [text for text in given if text not in found]:
            self._created[nodes].update(new)
            created = self.run(
                f"""UNWIND $rows AS row CREATE {nodes.pattern} SET n += row
                RETURN collect([n.{nodes.key}, id(n)])""",
                rows=[edits[text] for text in new],
            )
            internal |= {str(stored): node for stored, node in next(created)[0]}
        return internal

    def set_properties(self, rows: Sequence[tuple[int, Mapping[str, Any]]]) -> None:
        self.write("UNWIND $rows AS row MATCH (n) WHERE id(n) = row[0] SET n += row[1]", rows)

    def write(self, cypher: str, rows: Collection[Any]) -> None:
        if rows:
            self.run(cypher, rows=list(rows))

    def on_edges(self, edge: str, action: str, rows: Collection[Row]) -> None:
        """Run `action` on edges `e`. Each row has the ids of two nodes and of their `edge`."""
        pairs = f"{PAIRS} WITH a, b, row {IN_THIS_ORDER}"
        self.write(f"{pairs} MATCH (a){edge}(b) WHERE id(e) = row[2] {action}", rows)

    def lock(
        self, nodes: Nodes, ids: Collection[str], width: int = 1
    ) -> dict[str, tuple[int, Row]]:
        """Lock the nodes that exist. Return each one's internal id and first `width` properties."""
        row = ", ".join(f"n.{quote(name)}" for name in nodes.properties[:width])
        # Cypher locks a node only when it writes to it. The node may be gone after the wait.
        lock = f"SET n.{nodes.key} = n.{nodes.key} WITH n WHERE n:{quote(nodes.label)}"
        found = (
            next(self.on(nodes, ids, f"{lock} RETURN collect([id(n), {row}])"))[0] if ids else []
        )
        return {str(row[0]): (node, row) for node, *row in found}

    def lock_items(self, ids: Iterable[str]) -> dict[str, int]:
        """The internal ids of items that must exist."""
        found = self.lock(self.items, wanted := dict.fromkeys(ids))
        for item in wanted:
            if item not in found:
                raise UnknownItemError(item)
        return {item: node for item, (node, _) in found.items()}

    def on(self, nodes: Nodes, ids: Collection[str], action: str, **more: Any) -> Iterator[Any]:
        """Run `action` on the nodes `n` that have these ids.

        A few ids use UNWIND, because Memgraph may use no index for IN. Many ids use IN, because
        without an index IN scans once, and UNWIND scans once for each id.
        """
        match = f"MATCH {nodes.pattern} WHERE n.{nodes.key} IN $ids"
        if len(ids) <= FEW_IDS:
            match = f"UNWIND $ids AS wanted MATCH (n:{quote(nodes.label)} {{{nodes.key}: wanted}})"
        return self.run(
            f"{match} WITH n {IN_THIS_ORDER} {action}", ids=forms_of(sorted(ids)), **more
        )

    def as_stored(self, pattern: str, name: str, codec: Codec, given: Sequence[Any]) -> Row:
        """Convert values to the type that the graph uses for this property of `n`."""
        if all(value is None for value in given):
            return given
        if (example := self.example(pattern, name, codec)) is None:
            return given
        written = {value: codec.write(value, example) for value in set(given) - {None}}
        return list(map(written.get, given))

    def example(self, pattern: str, name: str, codec: Codec) -> Any:
        """Find a stored value of the most common type and length. Length shows a time's unit."""
        if (example := self._examples.get((pattern, name))) is None:
            (sample,) = next(
                self.run(
                    f"""MATCH {pattern} WITH n[$name] AS value WHERE value IS NOT NULL
                    WITH value LIMIT {SAMPLE_SIZE} RETURN collect(value)""",
                    name=name,
                )
            )
            shapes = [(type(v), len(str(v))) if codec.read(v) is not None else None for v in sample]
            for shape, _ in Counter(filter(None, shapes)).most_common(1):
                example = self._examples[pattern, name] = sample[shapes.index(shape)]
        return example
