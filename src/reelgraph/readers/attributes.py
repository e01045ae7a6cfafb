"""This module reads a column that describes items as numbers, flags, dates, lists or text."""

import re
from typing import Literal, TypeAlias

import polars as pl

from reelgraph.domain.checks import MAX_TEXT_LENGTH
from reelgraph.readers import lists
from reelgraph.readers.names import words
from reelgraph.readers.table import Table
from reelgraph.readers.times import DATE, DateOrder
from reelgraph.readers.values import (
    FALSE,
    TRUE,
    as_amounts,
    as_flags,
    is_missing,
    says_nothing,
    tidied,
)

Kind: TypeAlias = Literal["number", "flag", "date", "list", "text"]

_NEARLY_ALL = 0.9
_ID_NAME = r"\b(id|isbn|ean|upc|gtin|asin|sku|mpn|code|zip|barcode|postcode|phone) ?\d*$"
_FLAG_NAME = r"^(is|has|in|on|can|for) |(able|ed|active|flag|adult|instock|visible|hidden)$"
_DATE_NAME = r".*\b(date|timestamp)\b.*|.* (at|on)|added|created|updated|modified|released|expires"
# These are a spreadsheet's day, a day such as 20210830, and seconds or finer since 1970.
_COUNTED_TIME = r"^([2-7][0-9]{4}|[0-9]{8,19})(\.[0-9]+)?$"
_ID_DIGITS = r"^(0[0-9]+|[0-9]{16,})$"  # As a number, it would lose its zeros or its last digits.


def read_attribute(
    table: Table, column: str, usual: Kind | None, dates: DateOrder | None
) -> tuple[Kind, pl.DataFrame]:
    """Return the column's kind, and its `text`, `number` and `flag` for each row of the table.

    `usual` is the kind that the attribute has already. The text of a list is a list.
    """
    texts = tidied(table.cells[column])
    texts = texts.set(is_missing(texts) | texts.str.contains("\0", literal=True), None)
    said = texts.set(says_nothing(texts), None)
    if usual not in ("text", "list"):
        if _are_flags(column, said, usual):
            return "flag", _with_strays(table, column, said, as_flags(said).alias("flag"))
        if (
            usual in (None, "date")
            and (days := read_dates(table, column, dates, usual)) is not None
        ):
            return "date", days.fill_null(said).str.head(MAX_TEXT_LENGTH).to_frame("text")
        if usual == "number" or (not usual and _are_numbers(column, said)):
            numbers = table.amounts(column).alias("number")
            return "number", _with_strays(table, column, said, numbers)
    if usual == "list" or lists.holds_lists(column, texts):
        parts = lists.split(column, texts)
        longest = parts.list.eval(pl.element().str.len_chars()).list.max()
        too_long = f"holds a name of over {MAX_TEXT_LENGTH:,} characters"
        table.reject(longest > MAX_TEXT_LENGTH, column, too_long)
        return "list", parts.to_frame("text")
    if cut := (texts.str.len_chars() > MAX_TEXT_LENGTH).sum():
        table.notes.append(
            f"has texts in {column} that were cut to {MAX_TEXT_LENGTH:,} characters: {cut:,}"
        )
    if texts.str.contains(r"^\d+(\.0)?$").all():  # Among ids with gaps, pandas writes 7 as 7.0.
        texts = texts.str.strip_suffix(".0")
    return "text", texts.str.head(MAX_TEXT_LENGTH).to_frame("text")


def read_dates(
    table: Table, column: str, dates: DateOrder | None, usual: Kind | None = None
) -> pl.Series | None:
    """Return ISO text, or None if the column does not hold dates."""
    texts = tidied(table.cells[column])
    count, is_date = int((~says_nothing(texts)).sum()), texts.str.contains(DATE).fill_null(False)
    if usual == "date" or re.fullmatch(_DATE_NAME, words(column)):
        is_date |= texts.str.contains(_COUNTED_TIME).fill_null(False)
    if not is_date.any() or (usual != "date" and is_date.sum() < _NEARLY_ALL * count):
        return None
    only_dates = Table(table.name, texts.set(~is_date, None).to_frame(column), table.lines)
    only_dates.unit = table.unit
    seconds = only_dates.seconds(column, dates)
    if usual != "date" and seconds.count() < _NEARLY_ALL * count:
        return None
    moments = (seconds * 1000).cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%dT%H:%M:%S")
    return moments.str.strip_suffix("T00:00:00")


def _are_flags(column: str, said: pl.Series, usual: Kind | None) -> bool:
    """0 and 1 may be counts, and F may be a size, so those need a name such as `in_stock`."""
    if usual:
        return usual == "flag"
    cells = set(said.drop_nulls().unique().str.to_lowercase().str.strip_suffix(".0"))
    is_sure = any(len(cell) > 1 for cell in cells) or cells in ({"y", "n"}, {"t", "f"})
    is_named = re.search(_FLAG_NAME, words(column))
    return bool(cells and cells <= {*TRUE, *FALSE} and (is_sure or is_named))


def _are_numbers(column: str, said: pl.Series) -> bool:
    name = words(column)
    if not said.count() or re.search(_ID_NAME, name) or said.str.contains(_ID_DIGITS).any():
        return False
    least = 0.5 if re.search(r"\b(price|cost)\b", name) else _NEARLY_ALL
    return as_amounts(said).count() >= least * said.count()


def _with_strays(table: Table, column: str, said: pl.Series, read: pl.Series) -> pl.DataFrame:
    """A cell such as "on request" among prices stays text."""
    strays = said.set(read.is_not_null(), None).str.head(MAX_TEXT_LENGTH)
    if strays.count():
        table.notes.append(
            f"has cells in {column} that are no {read.name}, and were kept as text:"
            f" {strays.count():,}, such as {strays.drop_nulls()[0]!r:.80}"
        )
    return pl.DataFrame([read, strays.alias("text")])
