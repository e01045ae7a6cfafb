"""This module reads a matrix of ratings, whose rows are either users or items."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import polars as pl

from reelgraph.domain.errors import InputError
from reelgraph.readers.headers import LINE, distinct_names
from reelgraph.readers.names import count_names, is_about_item
from reelgraph.readers.table import FEW_ROWS, TOP_RATING, Table
from reelgraph.readers.values import as_numbers, as_text, says_nothing

Side: TypeAlias = Literal["users", "items"]

ADVICE = "If it is a matrix of ratings, say what its rows are: --matrix users or --matrix items."


def is_matrix(table: Table) -> bool:
    """Tell whether each row has a unique name and then numbers, under unusual column names."""
    key, *others = table.columns
    known = sum(count_names([name]) or is_about_item(name) for name in others)
    if len(others) < 2 or known > len(others) // 4:
        return False
    cells = _sample(table)
    said = cells.filter(~says_nothing(cells))
    return (
        table.cells[key].head(FEW_ROWS).is_unique().all()
        and as_numbers(said).count() > len(said) / 2
    )


def refuse_matrix(table: Table, found: Mapping[str, list[str]]) -> None:
    """Ask about a likely matrix: its numbers may be prices, and either side may be users."""
    if not {"user", "item"} <= found.keys() and is_matrix(table):
        cells = _sample(table)
        likely = says_nothing(cells).any() or "user" in found
        if likely and (sizes := as_numbers(cells).abs()).max() != 1 and (sizes <= TOP_RATING).all():
            raise InputError(f"{table.name} has numbers in every column. {ADVICE}", "matrix")


def unpivot(table: Table, side: Side, *, without_zeros: bool) -> None:
    """Give the table a row for each cell that holds a rating."""
    frame = pl.DataFrame(map(as_text, table.cells)).with_columns(table.lines.alias(LINE))
    if not table.has_header:
        frame.columns = [*distinct_names(cell or "" for cell in frame.row(0)[:-1]), LINE]
        frame = frame[1:]
    key, other = ("user", "item") if side == "users" else ("item", "user")
    frame = frame.unpivot(index=[LINE, frame.columns[0]], variable_name="\0id", value_name="\0")
    frame.columns = [LINE, key, other, "rating"]
    zero = as_numbers(frame["rating"]).eq_missing(0) & without_zeros
    frame = frame.filter(~says_nothing(frame["rating"]) & ~zero)
    table.cells, table.lines, table.has_header = frame.drop(LINE), frame[LINE], True


def _sample(table: Table) -> pl.Series:
    return pl.concat([as_text(table.cells[column].head(FEW_ROWS)) for column in table.columns[1:]])
