"""What a list may be asked for. Each filter is one declaration and one function, in this file.

The keywords of `recommend`, `avoid`, `similar` and `batch`, the flags of their commands, the query
parameters of their routes and the page's fields all derive from `OPTIONS`.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from reelgraph.domain import checks
from reelgraph.methods.classic.neighbors import Avoid
from reelgraph.methods.kernels.scores import clear
from reelgraph.methods.options import Option
from reelgraph.runtime.compiler import Mask
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.matrix import History

# Says for each item whether it passes. It gets the value as its option has checked it.
Filter: TypeAlias = Callable[[Snapshot, History, Any], Mask]
Declared = TypeVar("Declared", bound=Filter)

FILTERS: dict[str, Filter] = {}
OPTIONS: dict[str, Option] = {
    "variety": Option(0.0, "From 0 to 1: trade score for a more mixed list", float, (), 0, 1),
    "include_rated": Option(False, "Keep the items already rated"),
}
# The options that depend on who asks. `similar` does not take them.
PERSONAL = {"include_rated"}


def item_filter(option: Option, personal: bool = False) -> Callable[[Declared], Declared]:
    """Declare a filter under its function's name. One that reads the history is `personal`."""

    def declare(function: Declared) -> Declared:
        name = function.__name__
        FILTERS[name], OPTIONS[name] = function, option
        PERSONAL.update([name] if personal else [])
        return function

    return declare


@item_filter(Option((), "Only items with all these genres"))
def genre(snapshot: Snapshot, _: History, genres: list[str]) -> Mask:
    links = snapshot.catalogue.links
    return links.items_with_all(map(links.genre_named, genres))


@item_filter(Option((), "Only items with all these actors or directors, by name or id"))
def person(snapshot: Snapshot, _: History, people: list[str]) -> Mask:
    links = snapshot.catalogue.links
    return links.items_with_all(map(links.person_named, people))


@item_filter(Option(None, "Only from this year on", int, minimum=1, maximum=checks.MAX_YEAR))
def min_year(snapshot: Snapshot, _: History, year: int) -> Mask:
    return snapshot.catalogue.years >= year


@item_filter(Option(None, "Only up to this year", int, minimum=1, maximum=checks.MAX_YEAR))
def max_year(snapshot: Snapshot, _: History, year: int) -> Mask:
    years: Mask = (snapshot.catalogue.years > 0) & (snapshot.catalogue.years <= year)
    return years


@item_filter(Option((), "Leave out the items with these ids"))
def exclude(snapshot: Snapshot, _: History, items: list[str]) -> Mask:
    passes = np.ones(len(snapshot.catalogue.ids), np.bool_)
    passes[[*map(snapshot.item_index, items)]] = False
    return passes


@item_filter(Option(False, "Leave out what `avoid` would list"), personal=True)
def hide_avoided(snapshot: Snapshot, history: History, _: bool) -> Mask:
    passes = np.ones(len(snapshot.catalogue.ids), np.bool_)
    passes[Avoid().evidence(snapshot, history).candidates(passes, len(passes))[0]] = False
    return passes


class Request(NamedTuple):
    """Which items are wanted. `filters` holds the name and value of each one that is in use."""

    n: int = 10
    offset: int = 0
    include_rated: bool = False
    variety: float = 0.0
    filters: tuple[tuple[str, Any], ...] = ()

    @property
    def has_personal_filter(self) -> bool:
        return any(name in PERSONAL for name, _ in self.filters)

    def allowed(self, snapshot: Snapshot, history: History) -> Mask:
        """The items that a list may hold."""
        allowed = snapshot.catalogue.visible.copy()
        if not self.include_rated:
            clear(allowed, history.items)
        for name, value in self.filters:
            allowed &= FILTERS[name](snapshot, history, value)
        return allowed


def read_request(
    n: int, offset: int, keywords: Mapping[str, Any]
) -> tuple[Request, Mapping[str, Any]]:
    """The checked request, and the keywords that are left over for the method."""
    is_cacheable = type(n) is type(offset) is int
    request = _page(n, offset) if is_cacheable else _page.__wrapped__(n, offset)
    if not keywords:
        return request, keywords
    values = {
        name: option.parse(name, keywords[name])
        for name, option in OPTIONS.items()
        if keywords.get(name) is not None
    }
    fields = {name: values.pop(name) for name in values.keys() - FILTERS.keys()}
    # An empty list and a switch that is off filter nothing, but a zero may.
    filters = tuple((name, v) for name, v in values.items() if v is not False and v != [])
    rest = {name: value for name, value in keywords.items() if name not in OPTIONS}
    return request._replace(**fields, filters=filters), rest


@lru_cache(maxsize=64)
def _page(n: int, offset: int) -> Request:
    return Request(checks.whole(n, "n", 1), checks.whole(offset, "offset", 0))
