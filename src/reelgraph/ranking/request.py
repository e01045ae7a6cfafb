"""What a list may be asked for. Each filter is one declaration and one function, in this file.

The keywords of `recommend`, `avoid`, `similar` and `batch`, the flags of their commands, the query
parameters of their routes and the page's fields all derive from `OPTIONS`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from reelgraph.domain import checks, films
from reelgraph.domain.errors import InputError, suggest
from reelgraph.methods.kernels.scores import clear
from reelgraph.methods.options import Option
from reelgraph.methods.prediction import Avoid
from reelgraph.ranking.conditions import Condition, Noted, meeting_all, read_boosts, read_conditions
from reelgraph.runtime.compiler import Mask
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History

USUAL_N = 10
MAX_AMONG = 10_000
_NAMED_IN_NOTE = 10

# Says for each item whether it passes. It gets the value as its option has checked it.
Filter: TypeAlias = Callable[[Snapshot, History, Any], Mask | Noted]
Declared = TypeVar("Declared", bound=Filter)

FILTERS: dict[str, Filter] = {}
OPTIONS: dict[str, Option] = {
    "variety": Option(0.0, "From 0 to 1: trade score for a more mixed list", float, (), 0, 1),
    "include_rated": Option(False, "Keep the items already rated or chosen"),
    "boost": Option((), "Multiply some items' scores, as in brand=Acme:1.5", read=read_boosts),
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


def passed_over(field: str, unknown: Iterable[str]) -> list[str]:
    """A note on the ids that no item has, if there are any. A live shop always has some."""
    ids = [*dict.fromkeys(unknown)]
    more = f" and {len(ids) - _NAMED_IN_NOTE:,} more" if len(ids) > _NAMED_IN_NOTE else ""
    named = ", ".join(map(repr, ids[:_NAMED_IN_NOTE]))
    return [f"Unknown items in `{field}` were passed over: {named}{more}."] if ids else []


def _listed(snapshot: Snapshot, items: Sequence[str], field: str) -> Noted:
    found, notes = snapshot.catalogue.ids.find_all(items), []
    if None in found:
        notes = passed_over(
            field, (item for item, at in zip(items, found, strict=True) if at is None)
        )
        found = [index for index in found if index is not None]
    is_listed = np.zeros(len(snapshot.catalogue.ids), np.bool_)
    is_listed[np.array(found, np.intp)] = True
    return Noted(is_listed, tuple(notes))


def listed_ids(given: object, field: str) -> tuple[str, ...]:
    """A tuple, since an empty list would mean no filter."""
    many = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    items: list[Any] = checks.at_most(given, MAX_AMONG, field) if many else [given]  # type: ignore[arg-type]
    return tuple(items if {*map(type, items)} == {str} else checks.several(items, field))


@item_filter(Option((), "Only items that meet all these, as in price<20", read=read_conditions))
def where(snapshot: Snapshot, _: History, conditions: list[Condition]) -> Noted:
    return meeting_all(snapshot.catalogue, conditions)


@item_filter(Option((), "Rank the items with these ids, and all of them", read=listed_ids))
def among(snapshot: Snapshot, _: History, items: Sequence[str]) -> Noted:
    return _listed(snapshot, items, "among")


@item_filter(Option((), "Only items with all these genres"))
def genre(snapshot: Snapshot, _: History, genres: list[str]) -> Mask:
    links, passes = snapshot.catalogue.links, snapshot.catalogue.visible.copy()
    for name in genres:
        if not (having := links.items_with(links.find([films.GENRE], name, every=True))).any():
            known = links.names.take(links.used_features([films.GENRE]))
            choices = suggest(name, known) if known else " No item has a genre."
            raise InputError(f"Unknown genre {name!r}.{choices}", "genre")
        passes &= having
    return passes


@item_filter(Option((), "Only items with all these actors or directors, by name or id"))
def person(snapshot: Snapshot, _: History, people: list[str]) -> Mask:
    links, passes = snapshot.catalogue.links, snapshot.catalogue.visible.copy()
    for name in people:
        if not (found := links.one_node(films.JOBS, name, "person")):
            raise InputError(f"Unknown person {name!r}. Give a credited name or its id.", "person")
        passes &= links.items_with(found)
    return passes


@item_filter(Option(None, "Only from this year on", int, minimum=1, maximum=checks.MAX_YEAR))
def min_year(snapshot: Snapshot, _: History, year: int) -> Mask:
    return snapshot.catalogue.years >= year


@item_filter(Option(None, "Only up to this year", int, minimum=1, maximum=checks.MAX_YEAR))
def max_year(snapshot: Snapshot, _: History, year: int) -> Mask:
    years: Mask = (snapshot.catalogue.years > 0) & (snapshot.catalogue.years <= year)
    return years


@item_filter(Option((), "Leave out the items with these ids"))
def exclude(snapshot: Snapshot, _: History, items: list[str]) -> Noted:
    is_listed, notes = _listed(snapshot, items, "exclude")
    return Noted(~is_listed, notes)


@item_filter(Option(False, "Leave out what `avoid` would list"), personal=True)
def hide_avoided(snapshot: Snapshot, history: History, _: bool) -> Mask:
    # Ranking reads this file, so it cannot be imported before.
    from reelgraph.ranking.rank import not_offered

    passes = np.ones(len(snapshot.catalogue.ids), np.bool_)
    warnings = Avoid().evidence(snapshot, history)
    passes[warnings.candidates(not_offered(snapshot, history), len(passes))[0]] = False
    return passes


class Request(NamedTuple):
    """Which items are wanted. `filters` holds the name and value of each one that is in use.

    If it `is_complete`, an item that passes them is listed even with no evidence for it.
    """

    n: int = USUAL_N
    offset: int = 0
    include_rated: bool = False
    variety: float = 0.0
    filters: tuple[tuple[str, Any], ...] = ()
    boost: tuple[tuple[Condition, float], ...] = ()
    is_complete: bool = False

    @property
    def has_conditions(self) -> bool:
        return any(name == "where" for name, _ in self.filters)

    @property
    def has_personal_filter(self) -> bool:
        return any(name in PERSONAL for name, _ in self.filters)

    def allowed(self, snapshot: Snapshot, history: History, notes: list[str] | None = None) -> Mask:
        """The items that a list may hold. What the filters have to say is added to `notes`."""
        allowed = snapshot.catalogue.visible.copy()
        if not self.include_rated:
            clear(allowed, history.items)
        if len(history.dismissed):
            clear(allowed, history.dismissed)
        for name, value in self.filters:
            found = FILTERS[name](snapshot, history, value)
            passes, said = found if isinstance(found, Noted) else (found, ())
            allowed &= passes
            if notes is not None:
                notes += said
        return allowed


def read_request(
    n: int | None, offset: int, keywords: Mapping[str, Any]
) -> tuple[Request, Mapping[str, Any]]:
    """The checked request, and the keywords that are left over for the method."""
    size = USUAL_N if n is None else n
    is_cacheable = type(size) is type(offset) is int
    request = _page(size, offset) if is_cacheable else _page.__wrapped__(size, offset)
    if not keywords:
        return request, keywords
    values = {
        name: option.parse(name, keywords[name])
        for name, option in OPTIONS.items()
        if keywords.get(name) is not None
    }
    fields = {name: values.pop(name) for name in values.keys() - FILTERS.keys()}
    if "among" in values:
        size = max(len(values["among"]), 1) if n is None else request.n
        fields |= {"n": size, "include_rated": True, "is_complete": True}
    # An empty list and a switch that is off filter nothing, but a zero may.
    filters = tuple((name, v) for name, v in values.items() if v is not False and v != [])
    rest = {name: value for name, value in keywords.items() if name not in OPTIONS}
    return request._replace(**fields, filters=filters), rest


@lru_cache(maxsize=64)
def _page(n: int, offset: int) -> Request:
    return Request(checks.whole(n, "n", 1), checks.whole(offset, "offset", 0))
