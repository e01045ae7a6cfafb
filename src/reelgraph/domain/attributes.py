"""What describes an item: numbers, flags, dates, text, and links to nodes that items share."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError

MAX_NAME_LENGTH = 100
MAX_NAMES = 500
MAX_LINKS = 10_000
# What every item has beside its attributes.
FIELDS = ("title", "year", "imdb_id", "tmdb_id")
# A date is kept as ISO text, which sorts as time does. A time of day is in UTC.
ISO_DATE = r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d)?"

# Text becomes links if it is this short and, among enough items to tell, repeats this much.
_SHORT_TEXT = 100
_ENOUGH_TO_TELL, _MOST_DISTINCT = 20, 0.9
_PERSONAL_TO_AN_ITEM = (
    "url|uri|link|image|picture|photo|isbn|sku|ean|upc|slug|title|description|summary|overview"
    "|plot|text|note|comment"
)


class Link(NamedTuple):
    """One value of a list. `node` is the id of a shared node, and its name unless `name` is set."""

    node: str
    name: str | None = None
    role: str | None = None


# None withdraws an attribute. Text under the name of a relation is one link.
Value: TypeAlias = float | bool | str | Sequence[Link] | None


class Relation(NamedTuple):
    """An attribute whose values are nodes that items share.

    `phrase` completes "It …" around the nodes' names. `many` says that an item has a list of them.
    Relations of one `kind` lead to the same nodes, and `step` names the relation in a path.

    `weight` is what it counts for in the likeness of two items; without one, a node counts by how
    rare it is. Many items share each node of a `broad` relation. The first links of a `ranked` one
    matter most.
    """

    name: str
    phrase: str
    kind: str
    step: str
    many: bool = False
    weight: float | None = None
    broad: bool = False
    ranked: bool = False


def checked_name(given: object) -> str:
    name = checks.text(given, "attribute name", MAX_NAME_LENGTH).strip()
    if name_key(name) in ("", "item"):
        raise InputError(f"An attribute cannot be called {name!r}.", "attributes")
    return name


def name_key(name: str) -> str:
    """Names with the same key are one attribute: `in_stock`, `inStock` and `In stock`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def find_name(given: str, names: Collection[str]) -> str | None:
    """The name that a question means. `author` finds `authors`, and the reverse."""
    if given in names:
        return given
    by_key, key = {name_key(name): name for name in names}, name_key(given)
    return by_key.get(key) or {singular(k): name for k, name in by_key.items()}.get(singular(key))


def singular(word: str) -> str:
    return re.sub(r"(?<=[^su])s$", "", re.sub(r"ies$", "y", word))


def as_flag(text: str) -> bool | None:
    word = text.strip().lower()
    return True if word in ("true", "yes", "1") else False if word in ("false", "no", "0") else None


def date_number(date: str, fill: str = "0") -> float:
    """The digits of an ISO date or of its start, filled up to the second. They sort by time."""
    return float(re.sub(r"\D", "", date).ljust(len("YYYYMMDDhhmmss"), fill))


def should_link(name: str, distinct: Iterable[str], count: int, is_list: bool) -> bool:
    """Whether a new attribute becomes a relation. `count` items have these `distinct` texts."""
    texts = list(distinct)
    if not texts or is_list:
        return bool(texts)
    if count < _ENOUGH_TO_TELL:
        repeats = not re.search(f"({_PERSONAL_TO_AN_ITEM}|^id|^name)$", singular(name_key(name)))
    else:
        repeats = len(texts) <= _MOST_DISTINCT * count
    unfit = re.compile(rf"{ISO_DATE}$|\w+://")
    return repeats and all(len(text) <= _SHORT_TEXT and not unfit.match(text) for text in texts)


def as_rows(item: str, name: str, value: Value) -> list[tuple[Any, ...]]:
    """An attribute as rows of a dataset's `attributes`. A withdrawn one has none."""
    if isinstance(value, bool):
        return [(item, name, None, None, value, None, None)]
    if isinstance(value, int | float):
        return [(item, name, None, float(value), None, None, None)]
    if isinstance(value, str):
        return [(item, name, value, None, None, None, None)]
    links = enumerate(value or ())
    return [(item, name, link.node, None, None, link.role, place) for place, link in links]
