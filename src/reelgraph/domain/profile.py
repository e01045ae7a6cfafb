"""A graph's profile: which attributes are relations, and how a sentence speaks of each."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from reelgraph.domain import films
from reelgraph.domain.attributes import Relation, name_key, singular
from reelgraph.domain.records import Settings

_MADE_BY = "author|writer|artist|creator|composer|brand|maker|manufacturer|designer|developer"
_BROAD = "category|type|kind|department|section|style|topic"

# The names that Reelgraph's own graph uses, which no attribute may take.
_LABELS = ("User", "Movie", "Reelgraph", "RATED", "EVENT", "TAGGED", *films.GRAPH_LABELS)
_PROPERTIES = ("id", "title", "year", "imdbId", "tmdbId", "hidden")


class GraphNames(NamedTuple):
    """A relation in Cypher: `(item)-[:type {role, position}]->(:label {id, name})`.

    The other fields name properties. `id` holds a node's id, and `name` its name if it has one
    besides. An `inward` edge runs from the node to the item.
    """

    label: str
    type: str
    inward: bool = False
    id: str = "name"
    name: str = "displayName"
    position: str = "position"


def relations_of(settings: Settings) -> dict[str, Relation]:
    """Those of films, then the graph's own by name.

    The setting `relations` holds the fields that differ from the usual, or False for an attribute
    that is not to be a relation.
    """
    known, stated = {each.name: each for each in films.RELATIONS}, settings.relations or {}
    for name in sorted(stated):
        if stated[name] is not False:
            known[name] = (known.get(name) or _usual_relation(name))._replace(**stated[name])
    return known


def is_built_in(relation: str) -> bool:
    return any(each.name == relation for each in films.RELATIONS)


def kind_of(relation: str) -> str:
    """The kind of the nodes that a relation leads to."""
    return next((each.kind for each in films.RELATIONS if each.name == relation), relation)


def relation_setting(settings: Settings, name: str, **fields: Any) -> Mapping[str, Any]:
    """The entry of the setting `relations` that gives a relation these fields."""
    return {"many": False, **((settings.relations or {}).get(name) or {}), **fields}


def remembered(settings: Settings, names: Iterable[str]) -> dict[str, bool]:
    """The entries that keep these attributes known, for when their last values are withdrawn.

    A standing rule such as `on_sale=true` must not become an error when the sale ends.
    """
    new = (
        name for name in names if not is_built_in(name) and name not in (settings.relations or {})
    )
    return {f"relations.{name}": False for name in sorted(new)}


def spelled(name: str, known: Mapping[str, str]) -> str:
    """The name that a write means. `known` has the names in use, by their keys."""
    key = name_key(name)
    return known.get(key) or films.PLURALS.get(key) or name


def graph_names(relation: str, taken: Collection[str] = ()) -> GraphNames:
    """`brand` is `(:Movie)-[:HAS_BRAND]->(:Brand {name})`, and `user` leads to `:User_`.

    Labels and types have only letters, digits and underscores, but may need quotes in Cypher.
    Names with different keys never share one, even where case is ignored.
    """
    if relation in films.GRAPH_NAMES:
        return GraphNames(*films.GRAPH_NAMES[relation])
    # Only ASCII changes case, since other letters may merge when they do.
    words = [word.encode() for word in re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", relation) if word]
    label = b"".join(word.capitalize() for word in words).decode()
    edge = b"_".join([b"HAS", *words]).upper().decode()
    in_use = {name.casefold() for name in (*_LABELS, *taken)}
    while label.casefold() in in_use:
        label += "_"
    return GraphNames(label, edge)


def property_name(attribute: str, taken: Collection[str] = _PROPERTIES) -> str:
    """The item's property that holds an attribute: its own name, but `id_` for `id`."""
    is_taken = attribute.rstrip("_").casefold() in {name.rstrip("_").casefold() for name in taken}
    return f"{attribute}_" if is_taken else attribute


def _usual_relation(name: str) -> Relation:
    noun = singular(re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower())
    if re.fullmatch(_MADE_BY, noun):
        return Relation(name, "is by {}", name, name, weight=5.0, ranked=True)
    return Relation(
        name, f"has the {noun} {{}}", name, name, broad=bool(re.fullmatch(_BROAD, noun))
    )
