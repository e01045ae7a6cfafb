"""Conditions on attributes, such as `price<20` or `brand=Acme|Zeta`, and the items that meet them.

A condition is only ever compared with a snapshot's arrays, so no part of it reaches a query.
"""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from reelgraph.domain import checks
from reelgraph.domain.attributes import as_flag, date_number, find_name
from reelgraph.domain.errors import InputError
from reelgraph.runtime.compiler import Floats, Mask
from reelgraph.snapshot.catalogue import Catalogue
from reelgraph.snapshot.columns import Column

MAX_CONDITIONS = 50
MAX_VALUES = 1_000
MAX_FACTOR = 1_000
# How many results a catalogue remembers. A shop asks with the same few rules again and again.
_REMEMBERED = 64

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"((?:\\.|[^\\=!<>])+)(!=|<=|>=|[=<>])(?!\s*[=<>])((?:\\.|[^\\])*)", re.S)
_START_OF_DATE = re.compile(r"\d{4}(-\d\d(-\d\d(T\d\d(:\d\d){0,2})?)?)?")

Found = TypeVar("Found")


class Condition(NamedTuple):
    """`field` is the keyword that gave it."""

    name: str
    operator: str
    values: tuple[str, ...]
    text: str
    field: str

    def error(self, problem: str) -> InputError:
        return InputError(f"In the condition {self.text!r}, {problem}", self.field)


class Noted(NamedTuple):
    """The items that pass, and what the asker should be told about that."""

    passes: Mask
    notes: tuple[str, ...] = ()


def read_conditions(given: object, field: str) -> list[Condition]:
    many = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if isinstance(given, Mapping):
        raise InputError(f"`{field}` is a list of conditions, such as ['price<20'].", field)
    conditions = [_parse_any(text, field) for text in checks.at_most(many, MAX_CONDITIONS, field)]
    _check_size(conditions, field)
    return conditions


def read_boosts(given: object, field: str) -> tuple[tuple[Condition, float], ...]:
    """From a mapping of conditions to factors, or from texts such as `brand=Acme:1.5`."""
    pairs: Iterable[tuple[Any, ...]]
    if isinstance(given, Mapping):
        pairs = given.items()
    else:
        pairs = (text.rpartition(":")[::2] for text in checks.several(given, field))
    boosts = []
    for text, stated in checks.at_most(pairs, MAX_CONDITIONS, field):
        if not 0 < (factor := checks.as_number(stated)) <= MAX_FACTOR or not text:
            raise InputError(
                f"A boost is a condition and a factor above 0 and up to {MAX_FACTOR:,}, as in"
                f" brand=Acme:1.5, not {f'{text}:{stated}' if text else stated!r}.",
                field,
            )
        boosts.append((_parse_any(text, field), factor))
    _check_size((condition for condition, _ in boosts), field)
    return tuple(boosts)


def meeting_all(catalogue: Catalogue, conditions: Iterable[Condition]) -> Noted:
    def work() -> Noted:
        found = [_meeting(catalogue, condition) for condition in conditions]
        passes = np.logical_and.reduce([each.passes for each in found])
        return Noted(passes, tuple(note for each in found for note in each.notes))

    return _remembered(catalogue, tuple(conditions), work)


def factors_of(
    catalogue: Catalogue, boosts: tuple[tuple[Condition, float], ...]
) -> tuple[Floats, list[str]]:
    """Each item's product of the factors whose conditions it meets, and any notes."""

    def work() -> tuple[Floats, list[str]]:
        factors, notes = np.ones(len(catalogue.ids)), list[str]()
        for condition, factor in boosts:
            passes, more = _meeting(catalogue, condition)
            factors[passes] *= factor
            notes += more
        return factors, notes

    return _remembered(catalogue, boosts, work)


def _check_size(conditions: Iterable[Condition], field: str) -> None:
    """Each value costs a pass over the catalogue."""
    if sum(len(condition.values) for condition in conditions) > MAX_VALUES:
        raise InputError(f"The conditions in `{field}` take at most {MAX_VALUES:,} values.", field)


def _remembered(catalogue: Catalogue, key: object, work: Callable[[], Found]) -> Found:
    memo = catalogue.memo
    found: Found | None = memo.get(key)
    if found is None:
        if len(memo) >= _REMEMBERED:
            memo.clear()
        found = memo[key] = work()
    return found


def _parse_any(text: object, field: str) -> Condition:
    parse = _parse if type(text) is str else _parse.__wrapped__
    return parse(text, field)


@lru_cache(maxsize=256)
def _parse(given: object, field: str) -> Condition:
    try:
        text = checks.text(given, "condition")
    except InputError as error:
        raise InputError(str(error), field) from None
    name, sign, rest = found.groups() if (found := _CONDITION.fullmatch(text)) else ("", "", "")
    values = re.findall(r"((?:\\.|[^\\|])*)\|", f"{rest}|", re.S)
    name, *values = (re.sub(r"\\(.)", r"\1", part.strip(), flags=re.S) for part in (name, *values))
    if not (name and all(values)):
        raise InputError(
            f"The condition {text!r} is malformed. Write NAME OP VALUE, with =, !=, <, <=, > or >=,"
            " as in price<20 or brand=Acme|Zeta. A backslash makes the next character plain text.",
            field,
        )
    condition = Condition(name, sign, tuple(values), text, field)
    if sign in _ORDERS and len(values) > 1:
        raise condition.error(f"{sign} takes one value.")
    return condition


def _meeting(catalogue: Catalogue, condition: Condition) -> Noted:
    """`!=` is the opposite of `=`, so an item without the attribute passes it, and nothing else."""
    names = catalogue.names()
    name, count = find_name(condition.name, names), len(catalogue.ids)
    if name is None:
        raise condition.error(
            f"no item has the attribute {condition.name!r}. The names are: {', '.join(names)}."
        )
    column, notes = catalogue.columns.get(name), []
    if name == "year":
        passes = _number_test(condition, name)(np.where(catalogue.years, catalogue.years, np.nan))
    elif column and column.kind in ("number", "flag"):
        test = _number_test(condition, name, column.kind == "flag")
        passes = column.numbers_where(test, count)
    elif column and column.kind == "date":
        passes = column.numbers_where(_date_test(condition, name), count)
    elif name in catalogue.withdrawn and not column:
        passes, notes = np.zeros(count, np.bool_), [f"No item has the attribute {name} now."]
    elif condition.operator in _ORDERS:
        raise condition.error(f"{name} holds text, which only = and != can compare.")
    else:
        passes = np.zeros(count, np.bool_)
        for value in condition.values:
            passes |= (having := _having(catalogue, name, column, value))
            notes += [] if having.any() else [f"No item has the {name} {value!r}."]
    return Noted(~passes if condition.operator == "!=" else passes, tuple(notes))


def _having(catalogue: Catalogue, name: str, column: Column | None, text: str) -> Mask:
    if column:
        return column.items_with(text, len(catalogue.ids))
    if name != "title":
        return catalogue.links.items_with(catalogue.links.find([name], text, every=True))
    having = np.zeros(len(catalogue.ids), np.bool_)
    having[catalogue.titles.find_folded(text)] = True
    return having


def _number_test(
    condition: Condition, name: str, is_flag: bool = False
) -> Callable[[Floats], Mask]:
    if is_flag and condition.operator in _ORDERS:
        raise condition.error(f"{name} is true or false, which only = and != can compare.")
    numbers = []
    for value in condition.values:
        number = as_flag(value) if is_flag else checks.as_number(value)
        if number is None or math.isnan(number):
            holds = "true or false" if is_flag else "numbers"
            raise condition.error(f"{name} holds {holds}, and cannot be compared with {value!r}.")
        numbers.append(float(number))
    if order := _ORDERS.get(condition.operator):
        return lambda values: np.asarray(order(values, numbers[0]))
    return lambda values: np.isin(values, numbers)


def _date_test(condition: Condition, name: str) -> Callable[[Floats], Mask]:
    """Dates are compared as far as the condition spells them out, so 2024 is that whole year."""
    starts = [value.upper().replace(" ", "T").removesuffix("Z") for value in condition.values]
    for value, start in zip(condition.values, starts, strict=True):
        if not _START_OF_DATE.fullmatch(start):
            raise condition.error(f"{name} holds dates such as 2024-05-31, and {value!r} is none.")
    spans = [(date_number(start), date_number(start, "9")) for start in starts]
    if order := _ORDERS.get(condition.operator):
        first, last = spans[0]
        bound = first if condition.operator in ("<", ">=") else last
        return lambda dates: np.asarray(order(dates, bound))
    return lambda dates: reduce(
        operator.or_, ((first <= dates) & (dates <= last) for first, last in spans)
    )
