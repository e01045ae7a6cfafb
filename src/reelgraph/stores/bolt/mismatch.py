"""The checks that tell a wrong mapping from a graph with no ratings, genres or people yet."""

from functools import partial
from typing import Any, NamedTuple

from reelgraph.stores.bolt.connection import Run
from reelgraph.stores.bolt.mapping import NONE, GraphMapping

_EDGE = "(:<user_label>)-[x:<rating_type>]->(:<item_label>)"
_PRESETS = "a preset: memgraph-movies or neo4j-recommendations"


class Mismatch(NamedTuple):
    """If not `certain`, the graph may only hold unrelated data, and adding to it is allowed."""

    message: str
    certain: bool


def find_mismatch(run: Run, mapping: GraphMapping, edge_count: int) -> Mismatch | None:
    """Explain, if the mapping is the cause, why none of its `edge_count` edges has a rating."""
    exists, names = partial(any_match, run), partial(_names, run)

    def mismatch(graph_has: str, such_as: str, certain: bool) -> Mismatch:
        return Mismatch(
            f"Nothing in the graph matches {mapping.pattern}. Its {graph_has}. Say which to use"
            f" with --mapping, such as {such_as}, or {_PRESETS}.",
            certain,
        )

    other_property = f"{_EDGE} UNWIND keys(x) AS k WITH k WHERE k <> $known"
    if edge_count and (
        mapping.rating_property == NONE
        or not exists(other_property, known=mapping.timestamp_property)
    ):
        return None
    if exists(_EDGE):
        places = {"users": "(x:<user_label>)", "edges": _EDGE, "items": "(x:<item_label>)"}
        properties = "; ".join(
            f"{place} have: {names(f'MATCH {pattern} UNWIND keys(x) AS k RETURN DISTINCT k')}"
            for place, pattern in places.items()
        )
        examples = f"user_id=name, or rating_property={NONE} for plain interactions"
        return mismatch(properties, examples, certain=True)

    known = [mapping.actor_type, mapping.director_type, mapping.tag_type]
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
    labels = names("MATCH (n) UNWIND labels(n) AS k RETURN DISTINCT k")
    types = names("MATCH ()-[r]->() RETURN DISTINCT type(r)")
    return mismatch(
        f"labels: {labels}. Its relationship types: {types}", "rating_type=LIKES", certain
    )


def find_unread_links(
    run: Run, mapping: GraphMapping, has_genres: bool, has_credits: bool
) -> Mismatch | None:
    """Report a mapping that found no genres, or no people, although the items have some."""
    genres = "(:<item_label>)-[r]->(x) WHERE x:<genre_label> OR type(r) = $genre"
    people = "(:<item_label>)<-[r:<actor_type>|<director_type>]-(x)"
    for what, kind, is_read, links, fields in (
        ("genres", "genre", has_genres, genres, "genre_type, genre_label and genre_name"),
        ("people", "person", has_credits, people, "person_label and person_id"),
    ):
        if is_read or getattr(mapping, f"{kind}_label") == NONE:
            continue
        if any_match(run, links, genre=mapping.genre_type):
            cypher = f"MATCH {links} UNWIND {{}} AS k RETURN DISTINCT k"
            types, labels, keys = (
                _names(run, cypher.format(part), genre=mapping.genre_type)
                for part in ("[type(r)]", "labels(x)", "keys(x)")
            )
            return Mismatch(
                f"The mapping reads none of the graph's {what}. Their relationship types: {types}."
                f" Labels: {labels}. Properties: {keys}. Give --mapping the {fields} to use,"
                f" {kind}_label={NONE} to do without, or {_PRESETS}.",
                certain=True,
            )
    return None


def any_match(run: Run, pattern: str, **parameters: Any) -> bool:
    return bool(list(run(f"MATCH {pattern} RETURN 1 LIMIT 1", **parameters)))


def _names(run: Run, cypher: str, **parameters: Any) -> str:
    return ", ".join(sorted(name for (name,) in run(cypher, **parameters))) or "none"
