"""The mapping, which holds a remote graph's names for labels, relationships and properties."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError, suggest

# With this as `rating_property`, the edges are plain interactions, whatever properties they have.
# With it as `genre_label` or `person_label`, the graph is read without genres or people.
NONE = "none"


@dataclass(frozen=True)
class GraphMapping:
    """The defaults are the schema that Reelgraph itself writes."""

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
    genre_type: str = "IS_GENRE"
    genre_label: str = "Genre"
    genre_name: str = "name"
    person_label: str = "Person"
    person_id: str = "id"
    person_name: str = "name"
    actor_type: str = "ACTED_IN"
    director_type: str = "DIRECTED"
    tag_type: str = "TAGGED"

    def __post_init__(self) -> None:
        for field, name in asdict(self).items():
            # Neo4j reads \u0060 as a back-quote even inside back-quotes.
            if "\\" in checks.text(name, f"mapping's {field}"):
                raise InputError(f"The mapping's {field} cannot hold a backslash.", "mapping")

    @cached_property
    def escaped(self) -> dict[str, str]:
        """Each name, quoted where Cypher needs that."""
        return {field: escape(name) for field, name in asdict(self).items()}

    def fill(self, cypher: str) -> str:
        """Replace placeholders such as `<user_label>` by this mapping's names."""
        return re.sub(r"<([a-z]+_[a-z]+)>", lambda found: self.escaped[found[1]], cypher)

    @cached_property
    def pattern(self) -> str:
        """The pattern of a rating. Mappings with the same pattern describe the same data."""
        return self.fill(
            "(:<user_label> {<user_id>})-[:<rating_type> {<rating_property>}]->"
            "(:<item_label> {<item_id>})"
        )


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

MappingPart: TypeAlias = GraphMapping | Mapping[str, str] | str | os.PathLike[str]
MappingSource: TypeAlias = MappingPart | Iterable[MappingPart]


def read_mapping(source: MappingSource) -> GraphMapping:
    """Read a dictionary, preset, TOML file, `field=name`, or a list in which the last wins."""
    names = _names(source)
    known = [field.name for field in fields(GraphMapping)]
    for field in names:
        if field not in known:
            raise InputError(f"A mapping has no {field!r}.{suggest(field, known)}", "mapping")
    return replace(GraphMapping(), **names)


def _names(source: MappingSource) -> dict[str, str]:
    match source:
        case GraphMapping():
            return asdict(source)
        case Mapping():
            return dict(source)
        case str() if source in PRESETS:
            return PRESETS[source]
        case str() if pair := re.fullmatch(r"([\w-]+)=(.*)", source):
            return {pair[1].replace("-", "_"): pair[2]}
        case str() | os.PathLike():
            return _read_toml(Path(source).expanduser())
        case Iterable():
            return {field: name for part in source for field, name in _names(part).items()}
    raise InputError(f"{source!r} is not a mapping.", "mapping")


def _read_toml(path: Path) -> dict[str, str]:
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


def escape(name: str) -> str:
    plain = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)
    return name if plain else "`" + name.replace("`", "``") + "`"


def id_forms(text: str) -> list[str | int | float]:
    """The values that a graph may hold for an id: "220" may be 220, but "007" is never 7."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text) and -(2**63) <= int(text) < 2**63:
        return [text, int(text)]
    return [text, float(text)] if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) else [text]


def forms_of(ids: Iterable[str]) -> list[str | int | float]:
    return [form for text in ids for form in id_forms(text)]
