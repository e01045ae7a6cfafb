"""The mapping, which holds a remote graph's names for labels, relationships and properties."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from reelgraph.domain import attributes, checks, films
from reelgraph.domain.errors import InputError, suggest
from reelgraph.domain.events import INTERACTION, RATING, event_type
from reelgraph.domain.profile import GraphNames, graph_names, property_name

# With this as `rating_property`, the edges are plain interactions, whatever properties they have.
# With it as a relation's label, the graph is read without that relation.
NONE = "none"
# The edge of every event whose type has no edge of its own. Its property `type` names the type.
EVENT = "EVENT"


class EventEdge(NamedTuple):
    """The edge from a user to an item for one type of event. The other fields name properties."""

    type: str
    value: str = "value"
    timestamp: str = "timestamp"
    session: str = "session"
    id: str = "eventId"


@dataclass(frozen=True, repr=False)
class GraphMapping:
    """The defaults are the schema that Reelgraph itself writes. As text, a mapping is TOML.

    `events` and `relations` have only the entries that were stated. An item has a list of the
    relations in `many`, and its properties in `ignore` are no attributes.
    """

    user_label: str = "User"
    user_id: str = "id"
    user_name: str = "name"
    item_label: str = "Movie"
    item_id: str = "id"
    item_title: str = "title"
    item_year: str = "year"
    rating_type: str = "RATED"
    rating_property: str = "rating"
    timestamp_property: str = "timestamp"
    tag_type: str = "TAGGED"
    ignore: tuple[str, ...] = ()
    events: Mapping[str, EventEdge] = field(default_factory=dict)
    relations: Mapping[str, GraphNames] = field(default_factory=dict)
    many: frozenset[str] = frozenset()

    def fill(self, cypher: str) -> str:
        """Replace placeholders such as `<user_label>` by this mapping's names, but in no name."""
        return re.sub(
            r"`[^`]*`|<([a-z]+_[a-z]+)>",
            lambda found: escape(getattr(self, found[1])) if found[1] else found[0],
            cypher,
        )

    @cached_property
    def pattern(self) -> str:
        """The pattern of a rating. Mappings with the same pattern describe the same data."""
        return self.fill(
            "(:<user_label> {<user_id>})-[:<rating_type> {<rating_property>}]->"
            "(:<item_label> {<item_id>})"
        )

    @cached_property
    def event_edges(self) -> dict[str | None, EventEdge]:
        """Each type of event that has its own edge. Under None is the edge of all the others."""
        usual = ("value", self.timestamp_property, "session", "id")
        names = (f"{name}_" if name == self.rating_property else name for name in usual)
        plain = EventEdge(self.rating_type, *names)
        # A graph that has its own use for our type of edge keeps it.
        other = EventEdge(EVENT, id="id")
        while other.type in (edge.type for edge in (plain, *self.events.values())):
            other = other._replace(type=f"{other.type}_")
        return dict([(INTERACTION, plain), (None, other), *self.events.items()])

    @cached_property
    def item_properties(self) -> tuple[str, ...]:
        """The properties for the columns of a dataset's `items`."""
        return self.item_id, self.item_title, self.item_year, "imdbId", "tmdbId", "hidden"

    def property_of(self, attribute: str) -> str:
        return property_name(attribute, self.item_properties)

    def relation(self, name: str) -> GraphNames:
        """As stated, or else by names that this mapping has no other use for."""
        labels = [self.user_label, self.item_label, *(e.label for e in self.relations.values())]
        return self.relations.get(name) or graph_names(name, labels)

    def settings(self) -> dict[str, Any]:
        """The entries of the settings that declare the stated relations."""
        stated = self.relations.keys() - {relation.name for relation in films.RELATIONS}
        return {f"relations.{name}": {"many": name in self.many} for name in sorted(stated)}

    def summary(self) -> str:
        """One line, such as `(:Customer)-[:BOUGHT|RATED]->(:Product) with brand`."""
        types = [*(edge.type for edge in self.events.values()), self.rating_type]
        path = f"(:<user_label>)-[:{'|'.join(map(escape, types))}]->(:<item_label>)"
        return self.fill(path) + f" with {', '.join(self.relations)}" * bool(self.relations)

    def to_dict(self) -> dict[str, Any]:
        """What `read_mapping` takes."""
        relations = {
            name: {**edge._asdict(), "many": name in self.many}
            for name, edge in self.relations.items()
        }
        return {name: getattr(self, name) for name in _NAMES} | {
            "ignore": list(self.ignore),
            "events": {name: edge._asdict() for name, edge in self.events.items()},
            "relations": relations,
        }

    def __repr__(self) -> str:
        lines = []
        for key, value in self.to_dict().items():
            if key not in _TABLES:
                lines.append(_toml_line(key, value))
                continue
            for name, entry in sorted(value.items()):
                usual = _usual_entry(key, name)
                shown = [k for k in entry if k in ("type", "label", "id") or entry[k] != usual[k]]
                heading = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _toml(name)
                lines += ["", f"[{key}.{heading}]", *(_toml_line(k, entry[k]) for k in shown)]
        return "\n".join(lines)


_NAMES = [each.name for each in fields(GraphMapping) if isinstance(each.default, str)]
_TABLES = ("events", "relations")
# Released keys, each with the fields of the entries in `relations` that it sets.
_SHORTHANDS = {
    "genre_type": [(films.GENRE, "type")],
    "genre_label": [(films.GENRE, "label")],
    "genre_name": [(films.GENRE, "id")],
    "person_label": [(job, "label") for job in films.JOBS],
    "person_id": [(job, "id") for job in films.JOBS],
    "person_name": [(job, "name") for job in films.JOBS],
    "actor_type": [(films.ACTOR, "type")],
    "director_type": [(films.DIRECTOR, "type")],
}
PRESETS = {
    "memgraph-movies": {
        "rating_type": "Rating",
        "rating_property": "score",
        "genre_type": "ofGenre",
    },
    "neo4j-recommendations": {
        "user_id": "userId",
        "item_id": "movieId",
        "genre_type": "IN_GENRE",
        "person_id": "tmdbId",
    },
    "reelgraph": {},
}
OWN_SCHEMA = GraphMapping()

MappingPart: TypeAlias = GraphMapping | Mapping[str, Any] | str | os.PathLike[str]
MappingSource: TypeAlias = MappingPart | Iterable[MappingPart]
# A key, such as `("user_id",)` or `("relations", "brand", "type")`, with its value.
_Setting: TypeAlias = tuple[tuple[str, ...], Any]


def read_mapping(source: MappingSource) -> GraphMapping:
    """Read a dictionary, preset, TOML file, `field=name`, or a list in which the last wins."""
    names: dict[str, Any] = {}
    tables: dict[str, dict[str, dict[str, Any]]] = {table: {} for table in _TABLES}
    for key, value in _settings(source):
        match key:
            case ["ignore"]:
                listed = value if isinstance(value, list | tuple) else str(value).split(",")
                names["ignore"] = tuple(_checked("ignore", name) for name in listed)
            case [name]:
                names[name] = _checked(_known(name, [*_NAMES, *_SHORTHANDS, "ignore"]), value)
            case [table, name, *rest]:
                name = _entry_name(table, name)
                entry = tables[table].setdefault(name, _usual_entry(table, name))
                part = _known(".".join(rest), entry, f"{table}.{name}.")
                entry[part] = _checked(".".join(key), value, isinstance(entry[part], bool))
    many = frozenset(name for name, entry in tables["relations"].items() if entry.pop("many"))
    mapping = GraphMapping(
        **names,
        events={name: EventEdge(**entry) for name, entry in sorted(tables["events"].items())},
        relations={name: GraphNames(**e) for name, e in sorted(tables["relations"].items())},
        many=many,
    )
    types = [mapping.rating_type, *(edge.type for edge in mapping.events.values())]
    for repeated in (each for each in types if types.count(each) > 1):
        raise InputError(f"The mapping gives {repeated} to two types of event.", "mapping")
    return mapping


def _settings(source: MappingSource) -> Iterator[_Setting]:
    match source:
        case GraphMapping():
            yield from _settings(source.to_dict())
        case Mapping():
            for key, value in source.items():
                yield from _flattened(tuple(str(key).split(".")), value)
        case str() if source in PRESETS:
            yield from _settings(PRESETS[source])
        case str() if pair := re.fullmatch(r"([\w-]+)((?:\.[^=/]+)?)=(.*)", source):
            yield from _settings({pair[1].replace("-", "_") + pair[2]: pair[3]})
        case str() | os.PathLike():
            yield from _settings(_read_toml(Path(source).expanduser()))
        case Iterable():
            for part in source:
                yield from _settings(part)
        case _:
            raise InputError(f"{source!r} is not a mapping.", "mapping")


def _flattened(key: tuple[str, ...], value: Any) -> Iterator[_Setting]:
    if key[0] not in _TABLES:
        if (name := ".".join(key)) in _SHORTHANDS:
            yield from ((("relations", *each), value) for each in _SHORTHANDS[name])
        else:
            yield (name,), value
    elif len(key) >= 3:
        yield key, value
    elif not isinstance(value, Mapping):
        raise InputError(
            f"The mapping's {'.'.join(key)} must be a table, as in {key[0]}.NAME.type=TYPE.",
            "mapping",
        )
    else:
        for part, inner in value.items():
            yield from _flattened((*key, str(part)), inner)


def _usual_entry(table: str, name: str) -> dict[str, Any]:
    if table == "events":
        return EventEdge(name.upper())._asdict()
    return {**graph_names(name)._asdict(), "many": False}


def _entry_name(table: str, name: str) -> str:
    if table == "relations":
        return attributes.checked_name(name)
    if (event := event_type(name)) in (RATING, INTERACTION):
        raise InputError(f"The edge of the type {event!r} is the mapping's rating_type.", "mapping")
    return event


def _known(name: str, known: Iterable[str], within: str = "") -> str:
    if name not in known:
        raise InputError(f"A mapping has no {within + name!r}.{suggest(name, known)}", "mapping")
    return name


def _checked(key: str, value: Any, is_flag: bool = False) -> Any:
    if is_flag:
        if str(value).lower() not in ("true", "false"):
            raise InputError(f"The mapping's {key} must be true or false.", "mapping")
        return str(value).lower() == "true"
    if not is_quotable(checks.text(value, f"mapping's {key}")):
        raise InputError(f"The mapping's {key} cannot hold a backslash.", "mapping")
    return value


def _read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"Cannot read the mapping {path}: {error.strerror}. Give a TOML file, field=name,"
            f" or a preset: {', '.join(PRESETS)}.",
            "mapping",
        ) from None
    except ValueError as error:
        raise InputError(f"The mapping {path} is not TOML in UTF-8: {error}", "mapping") from None


def _toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _toml_line(key: str, value: Any) -> str:
    return f"{key} = {_toml(value)}"


def is_quotable(name: str) -> bool:
    """Neo4j reads a backslash with u0060 as a back-quote, even inside back-quotes."""
    return "\\" not in name


def quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def escape(name: str) -> str:
    """A name, quoted only if it is more than a word."""
    return name if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) else quote(name)


def id_forms(text: str) -> list[str | int | float]:
    """The values that a graph may hold for an id: "220" may be 220, but "007" is never 7."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text) and -(2**63) <= int(text) < 2**63:
        return [text, int(text)]
    return [text, float(text)] if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) else [text]


def forms_of(ids: Iterable[str]) -> list[str | int | float]:
    return [form for text in ids for form in id_forms(text)]
