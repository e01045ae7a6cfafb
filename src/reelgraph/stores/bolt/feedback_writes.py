"""The writes of ratings, events and tags, which are edges from a user to an item."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from reelgraph.domain.changes import Feedback, Forget, Rate, Record
from reelgraph.domain.events import RATING
from reelgraph.stores.bolt import properties as values
from reelgraph.stores.bolt.mapping import EventEdge, forms_of, id_forms, quote
from reelgraph.stores.bolt.properties import Edge, as_rating, as_seconds, counted_edge
from reelgraph.stores.bolt.reads import FeedbackQuery, as_record, unrated
from reelgraph.stores.bolt.transaction import PAIRS, Row, Transaction

_RATED = "(:<user_label>)-[n:<rating_type>]->(:<item_label>)"
_TAGGED = "(:<user_label>)-[n:<tag_type>]->(:<item_label>)"
_EVENT_CODECS = (values.NUMBER, values.TIME, values.ID, values.ID)


class _Pair:
    """The feedback of one user on one item. An edge is the internal ids of its nodes and itself."""

    def __init__(self) -> None:
        self.rating: Edge | None = None
        self.rating_edges: list[Row] = []
        self.new_rating: Rate | None = None
        # Each event has its stored edges, or none if it is new.
        self.events: dict[Record, list[Row]] = defaultdict(list)


def try_rating(tx: Transaction, rate: Rate) -> bool:
    """Rate in one statement. Return False if a node is new or times must be compared."""
    written = tx.run(
        """UNWIND $users AS wanted MATCH (a:<user_label> {<user_id>: wanted})
        SET a.<user_id> = a.<user_id> WITH a WHERE a:<user_label>
        UNWIND $items AS wanted MATCH (b:<item_label> {<item_id>: wanted})
        OPTIONAL MATCH (a)-[old:<rating_type>]->(b) WHERE old.<rating_property> IS NOT NULL
        WITH a, b, collect(old) AS stored WHERE $overrules OR size(stored) = 0
        FOREACH (r IN stored | SET r += $rating)
        FOREACH (once IN CASE WHEN size(stored) = 0 THEN [1] ELSE [] END |
            CREATE (a)-[made:<rating_type>]->(b) SET made += $rating)
        RETURN 1""",
        users=id_forms(rate.user),
        items=id_forms(rate.item),
        rating=_rating_properties(tx, [rate])[0],
        overrules=not rate.is_dated,
    )
    return bool(list(written))


def put_feedback(tx: Transaction, changes: Sequence[Feedback]) -> list[Feedback]:
    """Return the changes that took effect. The users' locks keep a repeat from being stored."""
    added = [each for each in changes if not isinstance(each, Forget)]
    forgotten = [each for each in changes if isinstance(each, Forget)]
    tx.lock(tx.users, {each.user for each in forgotten})
    users = tx.put_nodes(tx.users, [each[:1] for each in added])
    items = tx.lock_items(each.item for each in added)
    # Deleting an edge locks its item at the commit, which is after the metadata node.
    tx.lock(tx.items, {each.item for each in forgotten})
    written = _event_properties(tx, {each for each in added if isinstance(each, Record)})
    pairs = _stored_pairs(tx, changes)
    ids = {(e.user, e.id) for pair in pairs.values() for e in pair.events if e.id is not None}

    applied: list[Feedback] = []
    deleted: list[Row] = []
    new_events: dict[Record, Record] = {}
    for change in changes:
        pair = pairs[change.user, change.item]
        if isinstance(change, Rate):
            if pair.rating and not change.overrules(pair.rating[1]):
                continue
            pair.rating, pair.new_rating = (change.rating, change.timestamp), change
        elif isinstance(change, Record):
            event = written[change][0]
            if event in pair.events or (event.user, event.id) in ids:
                continue
            pair.events[event], new_events[event] = [], change
            ids.update([] if event.id is None else [(event.user, event.id)])
        else:
            events = [each for each in pair.events if change.event in (None, each.event)]
            unrates = pair.rating is not None and change.event in (None, RATING)
            if not (events or unrates):
                continue
            for event in events:
                deleted += pair.events.pop(event)
                new_events.pop(event, None)
                ids.discard((event.user, event.id))
            if unrates:
                deleted += pair.rating_edges
                pair.rating, pair.new_rating, pair.rating_edges = None, None, []
        applied.append(change)

    tx.on_edges("-[e]->", "DELETE e", deleted)
    created = defaultdict(list)
    for change in new_events.values():
        _, edge_type, properties = written[change]
        created[edge_type].append((users[change.user], items[change.item], properties))
        tx.update.needs_notice |= change.event not in tx.mapping.events
    rates, replaced = [pair.new_rating for pair in pairs.values() if pair.new_rating], []
    for rate, properties in zip(rates, _rating_properties(tx, rates), strict=True):
        # Parallel edges all get the new rating.
        edges = pairs[rate.user, rate.item].rating_edges
        replaced += [(*edge, properties) for edge in edges]
        if not edges:
            created[tx.mapping.rating_type].append((users[rate.user], items[rate.item], properties))
    tx.on_edges("-[e:<rating_type>]->", "SET e += row[3]", replaced)
    for edge_type, rows in created.items():
        tx.write(f"{PAIRS} CREATE (a)-[r:{quote(edge_type)}]->(b) SET r += row[2]", rows)
    return applied


def put_tags(tx: Transaction, rows: Sequence[Row]) -> None:
    users = tx.put_nodes(tx.users, [row[:1] for row in rows])
    items = tx.lock_items(row[1] for row in rows)
    name = tx.mapping.timestamp_property
    # The first tag's time is stored like those of the ratings.
    edges = _TAGGED if tx.example(_TAGGED, name, values.TIME) is not None else _RATED
    times = tx.as_stored(edges, name, values.TIME, [row[3] for row in rows])
    tx.write(
        f"""{PAIRS} MERGE (a)-[t:<tag_type> {{tag: row[2]}}]->(b)
        SET t.<timestamp_property> = coalesce(row[3], t.<timestamp_property>)""",
        [(users[row[0]], items[row[1]], row[2], at) for row, at in zip(rows, times, strict=True)],
    )


def _stored_pairs(tx: Transaction, changes: Sequence[Feedback]) -> dict[tuple[str, str], _Pair]:
    """The users' feedback on the items of these changes, and their events that have those ids."""
    edge, rating, event, parameters = FeedbackQuery.of(tx.mapping)
    ids = {each.id for each in changes if isinstance(each, Record) and each.id is not None}
    has_id = {f" OR r.{quote(e.id)} IN $event_ids" for e in tx.mapping.event_edges.values() if ids}
    pairs: dict[tuple[str, str], _Pair] = defaultdict(_Pair)
    for stored_id, edges in tx.on(
        tx.users,
        {each.user for each in changes},
        f"""MATCH (n){edge}(m)
        WHERE $label IN labels(m) AND (m.<item_id> IN $items{"".join(sorted(has_id))})
        RETURN n.<user_id>, collect([id(n), id(m), id(r), {rating}, {event}])""",
        items=forms_of({each.item for each in changes}),
        label=tx.items.label,
        event_ids=forms_of(ids),
        **parameters,
    ):
        user = str(stored_id)
        for *found, rated, row in edges:
            pair = pairs[user, str((rated or row)[0])]
            if rated and (value := as_rating(rated[1])) is not None:
                rival = value, as_seconds(rated[2])
                pair.rating = counted_edge([pair.rating or rival, rival])
                pair.rating_edges.append(found)
            else:
                pair.events[as_record(user, row or unrated(rated))].append(found)
    return pairs


def _rating_properties(tx: Transaction, rates: Sequence[Rate]) -> list[dict[str, Any]]:
    rating, time = tx.mapping.rating_property, tx.mapping.timestamp_property
    ratings = tx.as_stored(_RATED, rating, values.NUMBER, [each.rating for each in rates])
    times = tx.as_stored(_RATED, time, values.TIME, [each.timestamp for each in rates])
    return [{rating: value, time: when} for value, when in zip(ratings, times, strict=True)]


def _event_properties(
    tx: Transaction, records: Collection[Record]
) -> dict[Record, tuple[Record, str, dict[str, Any]]]:
    """For each event: how it will be read back, its type of edge, and that edge's properties."""
    edges = tx.mapping.event_edges
    by_edge: dict[EventEdge, list[Record]] = defaultdict(list)
    for record in records:
        by_edge[edges.get(record.event) or edges[None]].append(record)
    written = {}
    for edge, own in by_edge.items():
        pattern = f"(:<user_label>)-[n:{quote(edge.type)}]->(:<item_label>)"
        columns = [
            tx.as_stored(pattern, name, codec, [record[place] for record in own])
            for place, (name, codec) in enumerate(zip(edge[1:], _EVENT_CODECS, strict=True), 3)
        ]
        for record, *stored in zip(own, *columns, strict=True):
            properties = {k: v for k, v in zip(edge[1:], stored, strict=True) if v is not None}
            if edge == edges[None]:
                properties["type"] = record.event
            read_back = as_record(record.user, [record.item, record.event, *stored])
            written[record] = read_back, edge.type, properties
    return written
