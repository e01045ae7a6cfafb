"""This module finds a log's columns of event types, values, sessions and event ids."""

import re
from collections.abc import Collection, Mapping, Sequence

import polars as pl

from reelgraph.domain.events import Reading, usual_reading
from reelgraph.readers.names import (
    Named,
    is_about_item,
    is_about_visit,
    is_unnamed,
    plain,
    usual_columns,
    words,
)
from reelgraph.readers.table import TOP_RATING, Table
from reelgraph.readers.values import FALSE, TRUE, as_amounts, as_ids, says_nothing, trimmed

AGAINST: tuple[Reading, ...] = ("dismiss", "dislike", "return", "remove")
MONEY = r"((unit|total|line|net|gross|sale|sales) ?)?(price|amount|total|revenue|sales)"
STATUS = r"((order|line|item|delivery|payment) ?)?(status|state|outcome)"
_SAMPLE_ROWS = 10_000
_MOST_TYPES, _MOST_WORDS = 30, 3  # A column must be this plain for its words alone to be types.


def find(
    table: Table,
    spare: Sequence[str],
    known: Mapping[str, Sequence[str]],
    named: Named,
    types: Collection[str],
) -> dict[str, list[str]]:
    """Return the candidates for each meaning that is not `known` yet."""
    if not table.has_header:
        return {}
    found: dict[str, list[str]] = {}
    # A table with a rating in most rows is a log only if it plainly says so.
    is_rated = "rating" in known and "value" not in known and _is_filled(table, known["rating"][0])

    def is_open(meaning: str) -> bool:
        return meaning not in known and named.get(meaning, "") is not None

    def free() -> list[str]:
        return [column for column in spare if not any(column in each for each in found.values())]

    if is_open("event"):
        found["event"] = _event_columns(table, spare, types, "rating" in known, is_rated)
    has_types = "event" in known or bool(found.get("event"))
    if has_types or not is_rated:
        if is_open("value"):
            found["value"] = _value_columns(table, free(), has_types or "rating" in known)
        for meaning in filter(is_open, ("session", "event_id")):
            found[meaning] = usual_columns(meaning, free())[:1]
    return {meaning: columns for meaning, columns in found.items() if columns}


def _is_filled(table: Table, column: str) -> bool:
    cells = table.cells[column].head(_SAMPLE_ROWS)
    return 2 * trimmed(cells).count() > len(cells)


def distinct_cells(table: Table, column: str) -> pl.Series:
    cells = as_ids(table.cells[column].unique())
    return cells.filter(~says_nothing(cells)).sort()


def few_cells(table: Table, column: str) -> list[str]:
    """Return the distinct cells of a column, or none if they are too many to be types."""
    if table.cells[column].head(_SAMPLE_ROWS).n_unique() > _MOST_TYPES:
        return []
    cells = distinct_cells(table, column)
    return cells.to_list() if len(cells) <= _MOST_TYPES else []


def are_flags(cells: Collection[str]) -> bool:
    return bool(cells) and all(cell.lower() in (*TRUE, *FALSE, "-1") for cell in cells)


def _event_columns(
    table: Table, spare: Sequence[str], types: Collection[str], has_ratings: bool, is_rated: bool
) -> list[str]:
    def known_share(column: str) -> float:
        cells = few_cells(table, column)
        short = (cell.lower() for cell in cells if len(words(cell).split()) <= _MOST_WORDS)
        return sum(cell in types or bool(usual_reading(cell)) for cell in short) / (len(cells) or 1)

    by_name = usual_columns("event", spare)
    if has_ratings:  # There, "feedback" may be a review and "action" a flag of the item.
        return [
            column
            for column in by_name
            if known_share(column) >= 1 / 2 or (not is_rated and "event" in plain(column))
        ]
    if by_name:
        return by_name
    possible = [
        column
        for column in spare
        if not (is_about_item(column) or re.fullmatch(STATUS, words(column)))
        and (words(column).startswith("event ") or not is_about_visit(column))
    ]
    shares = {column: known_share(column) for column in possible}
    if likely := [c for c in possible if shares[c] >= (1 / 2 if "type" in plain(c) else 2 / 3)]:
        return likely
    for column in filter(shares.get, possible):
        cells = (cell.lower() for cell in few_cells(table, column) if " " not in cell)
        if against := [cell for cell in cells if cell in types or usual_reading(cell) in AGAINST]:
            doubt = f"{column} may hold types of event, such as {against[0]!r}"
            raise table.unclear(doubt, "event", column, "none")
    return []


def _value_columns(table: Table, spare: Sequence[str], has_types: bool) -> list[str]:
    def may_be_value(column: str) -> bool:
        cells = table.cells[column].drop_nulls().head(_SAMPLE_ROWS)
        amounts = as_amounts(cells := cells.filter(~says_nothing(cells))).drop_nulls()
        # With no types beside it, a small "value" may as well be a rating, and that is asked.
        may_rate = amounts.is_between(0, TOP_RATING).all() and (amounts > 1).any()
        is_vague = plain(column) == "value" and not has_types and may_rate
        return 2 * len(amounts) >= len(cells) and not is_vague

    named = (column for column in spare if usual_columns("value", [column]))
    if rivals := usual_columns("value", filter(may_be_value, named)):
        return rivals
    for column in () if has_types else spare:
        name = words(column)
        if is_unnamed(column) or re.search(f"id$|^{MONEY}$|offset|zone", name):
            continue
        cells = table.cells[column]
        is_signed = cells.dtype.is_numeric() or _has_minus(cells)
        numbers = as_amounts(cells.unique()).drop_nulls() if is_signed else pl.Series([0])
        # Coordinates may be negative too, but they are not whole.
        if (numbers < 0).any() and (numbers % 1 == 0).all() and (numbers.abs() > 1).any():
            doubt = f"{column} has numbers below zero, which may be amounts that were returned"
            raise table.unclear(doubt, "value", column, "none")
    return []


def _has_minus(cells: pl.Series) -> bool:
    texts = cells.dtype.categories if isinstance(cells.dtype, pl.Enum) else cells
    return texts.dtype == pl.String and texts.str.contains(r"^\s*[-−(]\d").any()
