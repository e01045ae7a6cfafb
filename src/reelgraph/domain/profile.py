"""A graph's profile: which attributes are relations, and how a sentence speaks of each."""

import re
from collections.abc import Mapping
from typing import Any

from reelgraph.domain import films
from reelgraph.domain.attributes import Relation, name_key, singular
from reelgraph.domain.records import Settings

_MADE_BY = "author|writer|artist|creator|composer|brand|maker|manufacturer|designer|developer"
_BROAD = "category|type|kind|department|section|style|topic"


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


def relation_setting(settings: Settings, name: str, **fields: Any) -> Mapping[str, Any]:
    """The entry of the setting `relations` that gives a relation these fields."""
    return {"many": False, **((settings.relations or {}).get(name) or {}), **fields}


def spelled(name: str, known: Mapping[str, str]) -> str:
    """The name that a write means. `known` has the names in use, by their keys."""
    key = name_key(name)
    return known.get(key) or films.PLURALS.get(key) or name


def _usual_relation(name: str) -> Relation:
    noun = singular(re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower())
    if re.fullmatch(_MADE_BY, noun):
        return Relation(name, "is by {}", name, name, weight=5.0, ranked=True)
    return Relation(
        name, f"has the {noun} {{}}", name, name, broad=bool(re.fullmatch(_BROAD, noun))
    )
