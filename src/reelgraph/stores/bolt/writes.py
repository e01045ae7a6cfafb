"""Changes and a dataset's rows, written to a remote graph that other programs may write to too."""

from collections.abc import Callable, Mapping, Sequence

from reelgraph.domain.changes import (
    Change,
    Configure,
    DeleteItem,
    DeleteUser,
    Feedback,
    HideItem,
    PutItem,
    PutUser,
    Rate,
    Record,
    runs,
)
from reelgraph.stores.bolt import feedback_writes, item_writes
from reelgraph.stores.bolt.catalogue import arrow_of
from reelgraph.stores.bolt.mapping import quote
from reelgraph.stores.bolt.metadata import USER_DELETED
from reelgraph.stores.bolt.transaction import KEEP, Nodes, Row, Transaction


def _keeping(rows: Sequence[Row]) -> list[Row]:
    return [[KEEP if value is None else value for value in row] for row in rows]


# How to write the rows of each of a dataset's tables, in this order.
TABLE_WRITERS: Mapping[str, Callable[[Transaction, Sequence[Row]], object]] = {
    "users": lambda tx, rows: tx.put_nodes(tx.users, _keeping(rows)),
    "items": lambda tx, rows: tx.put_nodes(tx.items, _keeping(rows)),
    "nodes": item_writes.put_node_rows,
    "attributes": item_writes.put_attribute_rows,
    "tags": feedback_writes.put_tags,
    "ratings": lambda tx, rows: feedback_writes.put_feedback(
        tx, [Rate._make((*row, True)) for row in rows]
    ),
    "events": lambda tx, rows: feedback_writes.put_feedback(tx, list(map(Record._make, rows))),
}


def apply_changes(tx: Transaction, changes: Sequence[Change]) -> list[Change]:
    """Return the changes that took effect."""
    applied: list[Change] = []
    for run in runs(changes):
        if isinstance(run[0], Feedback):
            applied += feedback_writes.put_feedback(tx, run)
            continue
        if isinstance(run[0], PutItem):
            item_writes.put_items(tx, run)
        else:
            for change in run:
                _apply_other(tx, change)
        applied += run
    return applied


def _apply_other(tx: Transaction, change: Change) -> None:
    types = [tx.mapping.tag_type, *(edge.type for edge in tx.mapping.event_edges.values())]
    feedback = f"-[e:{'|'.join(map(quote, types))}]-"
    match change:
        case PutUser():
            tx.put_nodes(tx.users, [change])
        case DeleteUser(user):
            _delete(tx, tx.users, user, [(f"{feedback}>", tx.items)])
            tx.update.log.append(USER_DELETED)
        case HideItem(item, hidden):
            tx.set_properties([(tx.lock_items([item])[item], {"hidden": hidden})])
            tx.update.log.append(item)
        case DeleteItem(item):
            edges = tx.metadata().edges_under(tx.mapping).values()
            links = [(arrow_of(edge), Nodes.linked_by(edge)) for edge in edges]
            _delete(tx, tx.items, item, [(f"<{feedback}", tx.users), *links])
            tx.update.log.append(item)
        case Configure(name, value):
            tx.update.settings[name] = value
            field, _, attribute = name.partition(".")
            if field == "relations" and value:
                item_writes.link_texts(tx, attribute)


def _delete(tx: Transaction, nodes: Nodes, text: str, edges: list[tuple[str, Nodes]]) -> None:
    """Delete a node. If it has other labels or edges, it stays and only loses our label.

    An edge to a node without an id belongs to another program. The others' nodes are locked now,
    or the commit would wait for them while it holds the lock on the metadata node.
    """
    tx.lock(nodes, [text])
    for arrow, others in edges:
        key = f"other.{others.key}"
        tx.on(
            nodes,
            [text],
            f"""MATCH (n){arrow}(other) WHERE $label IN labels(other) AND {key} IS NOT NULL
            SET {key} = {key} DELETE e""",
            label=others.label,
        )
    edge_count = "OPTIONAL MATCH (n)-[e]-() WITH n, count(e) AS edges"
    tx.on(nodes, [text], f"{edge_count} WHERE edges = 0 AND size(labels(n)) = 1 DELETE n")
    tx.on(nodes, [text], f"REMOVE n:{quote(nodes.label)}")
