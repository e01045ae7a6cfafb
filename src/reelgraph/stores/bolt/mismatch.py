"""The checks that tell a wrong mapping from a graph that has no feedback or links yet."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial
from typing import Any, NamedTuple

from reelgraph.domain import films
from reelgraph.stores.bolt.catalogue import arrow_of
from reelgraph.stores.bolt.connection import Run
from reelgraph.stores.bolt.mapping import NONE, GraphMapping, quote
from reelgraph.stores.bolt.reads import any_match

_EDGE = "(:<user_label>)-[x:<rating_type>]->(:<item_label>)"
_ADVICE = (
    "Correct --mapping, or leave it out: Reelgraph then works one out, and `reelgraph mapping`"
    " prints it."
)


class Mismatch(NamedTuple):
    """If not `certain`, the graph may only hold unrelated data, and adding to it is allowed."""

    message: str
    certain: bool


def find_mismatch(
    run: Run, mapping: GraphMapping, has_events: bool, advice: str | None
) -> Mismatch | None:
    """Explain, if the mapping is the cause, why it reads no rating. `advice` ends the message."""
    exists, names = partial(any_match, run), partial(_names, run)
    start, advice = f"Nothing in the graph matches {mapping.pattern}.", advice or _ADVICE
    other_property = f"{_EDGE} UNWIND keys(x) AS k WITH k WHERE k <> $known"
    if has_events and (
        mapping.rating_property == NONE
        or not exists(other_property, known=mapping.timestamp_property)
    ):
        return None
    if exists(_EDGE):
        places = {"users": "(x:<user_label>)", "edges": _EDGE, "items": "(x:<item_label>)"}
        properties = "; ".join(
            f"{at} have: {names(each, 'keys(x)')}" for at, each in places.items()
        )
        plain = f"For plain interactions, give rating_property={NONE}."
        return Mismatch(f"{start} Its {properties}. {plain} {advice}", certain=True)

    known = [mapping.tag_type, *(mapping.relation(each.name).type for each in films.RELATIONS)]
    unread = "-[r]->(:<item_label>) WHERE NOT type(r) IN $known"
    has_items = exists("(m:<item_label>) WHERE m.<item_id> IS NOT NULL")
    certain = (
        exists("()-[:<rating_type>]->()")
        or exists(f"(:<user_label>){unread}", known=known)
        or (not has_items and exists("(:<item_label>)"))
    )
    suspect = f"(){unread}" if has_items else "(n) WHERE NOT n:Reelgraph"
    if not (certain or exists(suspect, known=known)):
        return None
    labels, types = names("(n)", "labels(n)"), names("()-[r]->()", "[type(r)]")
    return Mismatch(
        f"{start} Its labels: {labels}. Its relationship types: {types}. {advice}", certain
    )


def find_unread_links(run: Run, mapping: GraphMapping, read: Collection[str]) -> Mismatch | None:
    """Report a kind of node that the items link to, although no relation in `read` leads to it."""
    by_kind = defaultdict(list)
    for relation in films.RELATIONS:
        if relation.name in films.GRAPH_NAMES:
            by_kind[relation.kind].append(relation.name)
    for kind, relations in by_kind.items():
        for edge in map(mapping.relation, [] if set(relations) & set(read) else relations):
            links = f"(:<item_label>){arrow_of(edge)}(x)"
            if not edge.inward:
                links = f"(:<item_label>)-[e]->(x) WHERE x:{quote(edge.label)} OR type(e) = $type"
            if edge.label != NONE and any_match(run, links, type=edge.type):
                types, labels, keys = (
                    _names(run, links, part, type=edge.type)
                    for part in ("[type(e)]", "labels(x)", "keys(x)")
                )
                return Mismatch(
                    f"The mapping reads none of the graph's {kind} nodes. Their relationship types:"
                    f" {types}. Labels: {labels}. Properties: {keys}. To do without them, give"
                    f" {kind}_label={NONE}. {_ADVICE}",
                    certain=True,
                )
    return None


def _names(run: Run, pattern: str, listed: str, **parameters: Any) -> str:
    rows = run(f"MATCH {pattern} UNWIND {listed} AS k RETURN DISTINCT k", **parameters)
    return ", ".join(sorted(name for (name,) in rows)) or "none"
