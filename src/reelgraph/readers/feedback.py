"""This module finds dislikes, returns, false flags, and zeros that mean "not rated".

A plain interaction counts as a like. So a row that shows a dislike is never stored, and it cancels
the other interactions of that user with that item.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, TypeAlias

import polars as pl

from reelgraph.domain.errors import InputError
from reelgraph.readers.names import plain, quoted, stem, words
from reelgraph.readers.table import Table
from reelgraph.readers.values import as_ids, as_numbers, as_text, per_value, says_nothing

Zeros: TypeAlias = Literal["unrated", "rating"]
# This maps a column to the values that mark a dislike, in addition to the usual words.
Negative: TypeAlias = Mapping[str, Collection[str]]

# These are the word stems of positive, neutral and negative event types.
_FOR = "lik|lov|favou?rit|fav|recommend|purchas|buy|bought|order|transaction|thumbs? ?up|up ?vot"
_NEUTRAL = (
    "view|pv|visit|click|watch|play|listen|read|open|add|cart|checkout|wish|sav|bookmark|follow"
    "|subscrib|shar|comment|download|search|rat|complet|finish|deliver|shipp|paid"
)
_AGAINST = (
    r"return(?!ing)|refund|cancell?|remov|delet|skipp?|hid|hidden|hated?|block|dismiss|reject|dropp"
    rf"|thumbs? ?down|down ?vot|not ?interest|(un|dis|not? ?|never )({_FOR}|{_NEUTRAL})"
)
_ENDING = "(e|e?d|e?s|ing|al|ation)?"
_EVENT_COLUMN = r"\b(event|action|interaction|behaviou?r|feedback|reaction)( type| name)?$"
_AMOUNT_COLUMN = r"\b(quantity|qty)\b|^(units|weight|count|(play|listen|click|view) ?(s|count))$"
_TRUE, _FALSE = {"true", "t", "yes", "y", "1"}, {"false", "f", "no", "n", "0", "-1"}
_MOST_EVENT_TYPES = 30


def read_signals(table: Table, spare: list[str], negative: Negative) -> Iterator[pl.Series]:
    """Yield the `verdict` (True for a like) and `amount` of each row, where spare columns tell."""
    stated = {plain(column): values for column, values in negative.items()}
    verdicts, amounts, flags = [], [], 0
    if re.fullmatch(
        f"({_AGAINST}){_ENDING}", words(stem(table.name))
    ):  # An example is returns.csv.
        verdicts.append(pl.repeat(False, len(table), eager=True))
    for column in spare:
        name, given = words(column), stated.get(plain(column))
        if given is None and re.search(r"^(\d+|unnamed.*|index)$|(?<!pa)id$", name):
            continue
        said = None if given is None else {str(value).lower() for value in given}
        cells = as_ids(table.cells[column].unique()).sort()
        cells = cells.filter(~says_nothing(cells))
        if _is_amount(table, column, cells, said):
            amounts.append(per_value(table.cells[column], _as_amounts))
            continue
        if len(cells) and cells.str.to_lowercase().is_in([*_TRUE, *_FALSE]).all():
            meanings = _flags(name, cells, said)
            if said is None and len({cell.lower() in _TRUE for cell in cells}) > 1:
                flags += True in meanings.values()
                # Beside "clicked", a false "purchased" need not be a dislike.
                if not meanings or flags > 1:
                    raise _question(table, column, cells)
        else:
            meanings = _events(table, column, cells, said)
        if meanings:
            texts = per_value(table.cells[column], as_ids)
            verdicts.append(texts.replace_strict(meanings, default=None, return_dtype=pl.Boolean))
    if verdicts:
        yield pl.select(verdict=pl.min_horizontal(verdicts)).to_series()
    if amounts:
        yield max(amounts, key=lambda amount: (amount < 0).any()).alias("amount")


def _is_amount(table: Table, column: str, cells: pl.Series, said: set[str] | None) -> bool:
    numbers, name = as_numbers(cells), words(column)
    if re.search(_AMOUNT_COLUMN, name):
        return said is None or bool(said)
    if numbers.count() <= len(cells) / 2:
        return False
    if not (numbers < 0).any() or numbers.is_between(-1, 1).all():
        return False
    if said is not None or re.search("amount|price|total", name):
        return said is None or bool(said)
    if (numbers % 1 == 0).all():  # Coordinates may be negative too, but they are not whole.
        raise _question(table, column, cells.filter(numbers < 0))
    return False


def _as_amounts(cells: pl.Series) -> pl.Series:
    """Read amounts. Accountants also write -1200 as (1,200) or 1,200-."""
    text = as_text(cells)
    sizes = text.str.replace_all("[^0-9.]", "").cast(pl.Float64, strict=False)
    return as_numbers(cells).fill_null(sizes * (1 - 2 * text.str.contains("[-−(]").cast(pl.Int8)))


def _has(stems: str, text: str, then: str = r"\b") -> bool:
    return bool(re.search(rf"\b({stems}){_ENDING}{then}", text))


def _flags(name: str, cells: pl.Series, said: set[str] | None) -> dict[str, bool]:
    truths = {cell: cell.lower() in _TRUE for cell in cells}
    if said is not None:
        against = {value in _TRUE for value in said}
        return {cell: truth not in against for cell, truth in truths.items() if said}
    if _has(_AGAINST, name, "$"):
        return {cell: False for cell, truth in truths.items() if truth}
    return truths if _has(f"{_FOR}|{_NEUTRAL}", name, "$") else {}


def _events(table: Table, column: str, cells: pl.Series, said: set[str] | None) -> dict[str, bool]:
    """Map each event type to its verdict, if the column's name or values show event types."""
    is_named = said is not None or re.search(_EVENT_COLUMN, words(column))
    if len(cells) > _MOST_EVENT_TYPES and not is_named:
        return {}
    texts = {cell: words(cell) for cell in cells}
    against = {c for c, text in texts.items() if _has(_AGAINST, text) or c.lower() in (said or ())}
    unknown = [c for c in cells if c not in against and not _has(f"{_FOR}|{_NEUTRAL}", texts[c])]
    is_bare = any(" " not in texts[cell] for cell in against)  # "Return of the Jedi" is no event.
    if not (is_named or is_bare or len(cells) - len(against) >= max(2 * len(unknown), 1)):
        return {}
    if unknown and said is None:
        raise _question(table, column, pl.Series(unknown))
    return {c: c not in against for c in cells if c in against or _has(_FOR, texts[c])}


def _question(table: Table, column: str, values: pl.Series) -> InputError:
    option = f"--negative {quoted(column)}="
    return InputError(
        f"In {table.name}, the column {column} holds {', '.join(map(repr, values[:10]))}. Name each"
        f" value that marks a dislike or a return with {option}VALUE, or use {option}none.",
        "negative",
    )


def split_negative(ratings: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rows to store and the others. The last verdict counts, and amounts are summed."""
    absent = [name for name in ("rating", "timestamp", "verdict", "amount") if name not in ratings]
    rows = ratings.with_columns(pl.lit(None, pl.Int64).alias(name) for name in absent)
    verdict, amount = pl.col("verdict").cast(pl.Boolean), pl.col("amount")
    last = verdict.sort_by("timestamp", maintain_order=True).drop_nulls().last()
    stands = last.fill_null(True) & ((amount.sum() > 0) | (amount.count() == 0))
    kept = stands.over("user", "item") & verdict.fill_null(True) & (amount > 0).fill_null(True)
    mask = rows.select(kept | pl.col("rating").is_not_null()).to_series()
    return ratings.filter(mask), ratings.filter(~mask)


def refuse_unclear_zeros(name: str, ratings: pl.Series, *, in_matrix: bool) -> None:
    """Ask what 0 means if it is common. Real ratings are rare at the low end of a scale."""
    zeros, highest = (ratings == 0).sum(), ratings.max()
    if zeros > 1 and isinstance(highest, float) and not (ratings < 0).any():
        low = ratings.is_between(0, highest / 5, closed="right").sum()
        if in_matrix or (highest > 1 and zeros > low / 2):
            raise InputError(
                f"{name} has {zeros:,} ratings of 0. If 0 means that an item was not rated, use"
                " --zeros unrated. If it is the worst rating, use --zeros rating.",
                "zeros",
            )
