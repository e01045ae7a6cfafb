"""The writes of items and their attributes.

An attribute keeps the form that it has in the graph. A new one becomes edges if it is a relation or
a list, and otherwise a property. The metadata node lists the new ones, which are Reelgraph's own.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from reelgraph.domain import films
from reelgraph.domain.attributes import FIELDS, Link, as_rows
from reelgraph.domain.changes import PutItem
from reelgraph.domain.errors import InputError
from reelgraph.domain.profile import GraphNames, kind_of, relations_of
from reelgraph.stores.bolt import properties as values
from reelgraph.stores.bolt.catalogue import arrow_of
from reelgraph.stores.bolt.reads import IN_THIS_ORDER
from reelgraph.stores.bolt.transaction import KEEP, PAIRS, Nodes, Row, Transaction

# One attribute's rows of a dataset's `attributes`, by the internal id of their item.
_Values: TypeAlias = Mapping[int, Sequence[Row]]

_FILM_RELATIONS = [relation.name for relation in films.RELATIONS]
_USUAL_POSITION = GraphNames._field_defaults["position"]


def put_items(tx: Transaction, puts: Sequence[PutItem]) -> None:
    """`is_whole` withdraws no attribute that another program brought, but for those of films."""
    fields: dict[str, dict[str, Any]] = defaultdict(dict)
    attributes: dict[str, dict[str, Any]] = defaultdict(dict)
    node_names: dict[str, dict[str, str]] = defaultdict(dict)
    known = tx.metadata()
    ours = dict.fromkeys([*_FILM_RELATIONS, *known.properties, *known.relations])
    for item, given, described, is_whole in puts:
        fields[item] |= given
        attributes[item] = {**(ours if is_whole else attributes[item]), **described}
        for name, value in described.items():
            for link in value if isinstance(value, list | tuple) else ():
                if link.name:
                    node_names[name].setdefault(link.node, link.name)
    rows = [(item, *(own.get(name, KEEP) for name in FIELDS)) for item, own in fields.items()]
    items = tx.put_nodes(tx.items, rows)
    by_name: dict[str, dict[int, Sequence[Row]]] = defaultdict(dict)
    for item, own in attributes.items():
        for name, value in own.items():
            by_name[name][items[item]] = as_rows(item, name, value)
    for name, own_values in by_name.items():
        _put_attribute(tx, name, own_values)
    for name, named in node_names.items():
        _name_nodes(tx, name, named.items(), fill=True)
    tx.update.log += fields


def put_attribute_rows(tx: Transaction, rows: Sequence[Row]) -> None:
    """Rows of a dataset's `attributes`, with all the rows of each attribute that they name."""
    items = tx.lock_items(row[0] for row in rows)
    by_name: dict[str, dict[int, list[Row]]] = defaultdict(dict)
    for row in rows:
        own = by_name[row[1]].setdefault(items[row[0]], [])
        own += [row] if any(value is not None for value in row[2:5]) else []
    for name, own_values in by_name.items():
        _put_attribute(tx, name, own_values)


def put_node_rows(tx: Transaction, rows: Sequence[Row]) -> None:
    """Rows of a dataset's `nodes`."""
    by_kind = defaultdict(list)
    for kind, *named in rows:
        by_kind[kind].append(named)
    for kind, own in by_kind.items():
        _name_nodes(tx, next((n for n in _FILM_RELATIONS if kind_of(n) == kind), kind), own)


def link_texts(tx: Transaction, name: str) -> None:
    """After an attribute of our own has become a relation, turn its texts into edges."""
    if name in tx.metadata().properties:
        (found,) = next(
            tx.run(
                """MATCH (n:<item_label>) WHERE n[$key] IS NOT NULL
                SET n.<item_id> = n.<item_id> RETURN collect([id(n), n[$key]])""",
                key=tx.mapping.property_of(name),
            )
        )
        texts = {item: as_rows("", name, text) for item, text in found if isinstance(text, str)}
        _put_attribute(tx, name, texts)


def _put_attribute(tx: Transaction, name: str, given: _Values) -> None:
    known, key = tx.metadata(), tx.mapping.property_of(name)
    has_edges = name in known.edges_under(tx.mapping)
    if not (has_edges or name in known.properties) and _put_foreign(tx, name, given):
        return
    is_relation = name in tx.mapping.relations or name in relations_of(
        known.settings_under(tx.mapping)
    )
    links, properties = {}, {}
    for item, rows in given.items():
        texts = [row for row in rows if row[2] is not None]
        is_list = len(texts) > 1 or any(row[5] or row[6] is not None for row in texts)
        links[item] = texts if is_relation or is_list else []
        properties[item] = _value_of(rows) if rows and not links[item] else None
    if any(value is not None for value in properties.values()):
        if has_edges and name not in known.properties and _is_in_use(tx, key):
            raise InputError(f"In this graph, {name!r} links to nodes. Give text.", "attributes")
        tx.update.properties.add(name)
    if name in tx.metadata().properties:
        tx.set_properties([(item, {key: value}) for item, value in properties.items()])
    if has_edges or any(links.values()):
        _put_links(tx, name, links)


def _put_foreign(tx: Transaction, name: str, given: _Values) -> bool:
    """Write to another program's property, in its type. Return False if there is none."""
    key = tx.mapping.property_of(name)
    is_ignored = key in tx.mapping.ignore
    if not (is_ignored or _is_in_use(tx, key)):
        return False
    example = None if is_ignored else tx.example(tx.items.pattern, key, values.ATTRIBUTE)
    if example is None:
        raise InputError(
            f"The items' property {name!r} is no attribute, and Reelgraph leaves it alone.",
            "attributes",
        )
    written = {
        item: values.attribute_like(name, _value_of(rows), example) for item, rows in given.items()
    }
    tx.set_properties([(item, {key: value}) for item, value in written.items()])
    return True


def _is_in_use(tx: Transaction, key: str) -> bool:
    cypher = "MATCH (n:<item_label>) WHERE n[$key] IS NOT NULL RETURN 1 LIMIT 1"
    return bool(list(tx.run(cypher, key=key)))


def _value_of(rows: Sequence[Row]) -> Any:
    if len(rows) == 1:
        return next(value for value in rows[0][2:5] if value is not None)
    return [Link(row[2]) for row in sorted(rows, key=lambda row: row[6] or 0) if row[2] is not None]


def _put_links(tx: Transaction, name: str, given: _Values) -> None:
    """An edge that the item still has is not made anew, and so keeps its other properties."""
    edge, known = _edge_for(tx, name), tx.metadata()
    nodes, arrow = Nodes.linked_by(edge), arrow_of(edge)
    is_ours = known.guest is False or name in known.relations

    def properties(row: Row) -> dict[str, Any]:
        if is_ours:
            return {"role": row[5], edge.position: row[6]}
        # Another program's edges get no position, unless the mapping has a property for it.
        stated = {
            "role": row[5],
            edge.position: row[6] if edge.position != _USUAL_POSITION else None,
        }
        return {key: value for key, value in stated.items() if value is not None}

    wanted = {(item, row[2]): row for item, rows in given.items() for row in reversed(rows)}
    # An edge to a node without an id belongs to another program. The others' nodes are locked now,
    # or the commit would wait for them while it holds the lock on the metadata node.
    (stored,) = next(
        tx.run(
            f"""UNWIND $items AS item MATCH (n) WHERE id(n) = item WITH n {IN_THIS_ORDER}
            MATCH (n){arrow}(other) WHERE $label IN labels(other) AND other.{nodes.key} IS NOT NULL
            SET other.{nodes.key} = other.{nodes.key}
            RETURN collect([id(n), id(other), id(e), other.{nodes.key}])""",
            items=list(given),
            label=edge.label,
        )
    )
    kept, gone, missing = [], [], dict(wanted)
    for *found, node in stored:
        if row := wanted.get((found[0], str(node))):
            kept.append((*found, properties(row)))
            missing.pop((found[0], str(node)), None)
        else:
            gone.append(found)
    tx.on_edges(arrow, "DELETE e", gone)
    tx.on_edges(arrow, "SET e += row[3]", kept)
    others = tx.put_nodes(nodes, [(node,) for _, node in missing])
    tx.write(
        f"{PAIRS} CREATE (a){arrow}(b) SET e += row[2]",
        [(item, others[node], properties(row)) for (item, node), row in missing.items()],
    )


def _name_nodes(tx: Transaction, name: str, rows: Iterable[Row], fill: bool = False) -> None:
    tx.put_nodes(Nodes.linked_by(_edge_for(tx, name)), rows, fill)


def _edge_for(tx: Transaction, name: str) -> GraphNames:
    """The names for writing an attribute as edges. Readers learn of new ones from the metadata."""
    if name not in tx.metadata().edges_under(tx.mapping):
        tx.update.relations.add(name)
    return tx.mapping.relation(name)
