"""The small reads that keep a snapshot up to date with a remote database."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from reelgraph.domain.changes import Record
from reelgraph.domain.events import INTERACTION
from reelgraph.stores.bolt import properties as values
from reelgraph.stores.bolt.connection import Run
from reelgraph.stores.bolt.mapping import GraphMapping, forms_of, quote
from reelgraph.stores.bolt.metadata import FIELDS, Metadata
from reelgraph.stores.bolt.properties import Edge, as_rating, as_seconds, as_text, counted_edge

Kind: TypeAlias = Literal["user", "item"]

# After a WITH, this makes the planner go on from the nodes that were found. Their neighbours' label
# is then tested with `labels()`, and is not in the pattern: if the planner last saw that label with
# few nodes, as early in an import, it would scan the label once for each row.
IN_THIS_ORDER = "SKIP 0"


class FeedbackQuery(NamedTuple):
    """Cypher for the ratings and events `r` of a user with the items `m`.

    `edge` is their arrow. Each is either a `rating` or an `event`, and null as the other: a list
    with the columns of a dataset's table, less the user.
    """

    edge: str
    rating: str
    event: str
    parameters: dict[str, Any]

    @classmethod
    def of(cls, mapping: GraphMapping) -> "FeedbackQuery":
        edges = mapping.event_edges
        is_rating = "type(r) = $edge_types[0] AND r.<rating_property> IS NOT NULL"
        rating = "[m.<item_id>, r.<rating_property>, r.<timestamp_property>]"
        cases = (
            f"WHEN type(r) = $edge_types[{at}] THEN [m.<item_id>,"
            f" {f'$events[{at}]' if event else 'r.type'},"
            f" {', '.join(f'r.{quote(name)}' for name in edge[1:])}]"
            for at, (event, edge) in enumerate(edges.items())
        )
        return cls(
            f"-[r:{'|'.join(quote(edge.type) for edge in edges.values())}]->",
            f"CASE WHEN {is_rating} THEN {rating} END",
            f"CASE WHEN {is_rating} THEN null {' '.join(cases)} END",
            {"edge_types": [edge.type for edge in edges.values()], "events": list(edges)},
        )


class StoredUser(NamedTuple):
    """`has_parallel_edges` says that they have several ratings of one item."""

    name: str | None
    ratings: dict[str, Edge]
    events: list[Record]
    has_parallel_edges: bool


class Probe(NamedTuple):
    """The answer to one round trip. `users` holds those of the requested users that exist."""

    metadata: Metadata
    item_count: int | None
    users: dict[str, StoredUser]


def probe(
    run: Run, mapping: GraphMapping, users: Collection[str], count: bool = True, node: bool = True
) -> Probe:
    """Read these users. With `count`, count the items. With `node`, read the metadata node."""
    items = "MATCH (item:<item_label>) WITH count(item)" if count else "WITH null"
    match_node = f"OPTIONAL MATCH (meta:Reelgraph {{id: $id}}) WITH {FIELDS}"
    edge, rating, event, parameters = FeedbackQuery.of(mapping)
    rows = run(
        f"""{items} AS items {match_node if node else "WITH null"} AS fields, items
        UNWIND $users AS wanted
        OPTIONAL MATCH (u:<user_label> {{<user_id>: wanted}})
        OPTIONAL MATCH (u){edge}(m:<item_label>)
        RETURN items, fields, u.<user_id> AS asker, u.<user_name>,
            collect({rating}) AS ratings, collect({event}) AS events""",
        id=mapping.pattern,
        # Unwinding an empty list would leave no row for the metadata. A blank id matches no user.
        users=forms_of(users) or [""],
        **parameters,
    )
    found: dict[str, tuple[Any, list[Any], list[Any]]] = {}
    for item_count, fields, user, name, ratings, events in rows:  # noqa: B007
        if user is not None and str(user) in users:
            # An id may be stored both as text and as a number.
            _, more_ratings, more_events = found.get(str(user), (None, [], []))
            found[str(user)] = name, ratings + more_ratings, events + more_events
    stored = {user: _stored_user(user, *parts) for user, parts in found.items()}
    return Probe(Metadata.of(fields), item_count, stored)


def as_record(user: str, row: Sequence[Any]) -> Record:
    """From a `FeedbackQuery.event`."""
    item, event, value, when, session, event_id = row
    parts = values.as_event_type(event), values.as_amount(value), as_seconds(when)
    return Record(user, str(item), *parts, as_text(session), as_text(event_id))


def unrated(row: Sequence[Any]) -> list[Any]:
    """The event that a `FeedbackQuery.rating` stands for, if its rating is no number."""
    return [row[0], INTERACTION, None, row[2], None, None]


def _stored_user(user: str, name: Any, rated: Iterable[Any], events: list[Any]) -> StoredUser:
    ratings: dict[str, Edge] = {}
    parallel = False
    for row in rated:
        if (rating := as_rating(row[1])) is None:
            events.append(unrated(row))
        elif row[0] is not None:
            item, edge = str(row[0]), (rating, as_seconds(row[2]))
            parallel |= item in ratings
            ratings[item] = counted_edge([ratings[item], edge]) if item in ratings else edge
    records = {as_record(user, row) for row in events if row[0] is not None}
    return StoredUser(as_text(name), ratings, _one_for_each_id(records), parallel)


def _one_for_each_id(records: Collection[Record]) -> list[Record]:
    """Where another program gave several events one id, keep the one that a dataset would."""
    by_id = defaultdict(list)
    for record in records:
        by_id[record.id].append(record)

    def order(record: Record) -> list[Any]:
        parts = record.item, record.timestamp, record.event, record.value, record.session
        return [(part is not None, part) for part in parts]

    kept = by_id.pop(None, [])
    return kept + [min(same, key=order) if same[1:] else same[0] for same in by_id.values()]


def stored_ids(run: Run, kind: Kind, ids: Collection[str] | None = None) -> dict[str, Any]:
    """Map the text of each id to its stored value, for the `ids` that exist, or for all nodes."""
    if ids is None:
        rows = run(f"MATCH (n:<{kind}_label>) RETURN collect(n.<{kind}_id>)")
    else:
        rows = run(
            f"""UNWIND $ids AS wanted
            MATCH (n:<{kind}_label> {{<{kind}_id>: wanted}}) RETURN collect(n.<{kind}_id>)""",
            ids=forms_of(ids),
        )
    return {str(stored): stored for (found,) in rows for stored in found}


def counts(run: Run) -> list[int]:
    """Count users, items, ratings and all edges. Neo4j answers these without a scan."""
    patterns = ("(x:<user_label>)", "(x:<item_label>)", "()-[x:<rating_type>]->()", "()-[x]->()")
    return [next(run(f"MATCH {pattern} RETURN count(x)"))[0] for pattern in patterns]


def any_match(run: Run, pattern: str, **parameters: Any) -> bool:
    return bool(list(run(f"MATCH {pattern} RETURN 1 LIMIT 1", **parameters)))
