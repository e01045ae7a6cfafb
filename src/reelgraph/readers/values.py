"""This module converts cells to text, ids and numbers. An unreadable cell becomes null."""

import json
from collections.abc import Callable, Sequence
from typing import cast

import polars as pl

_NOTHING = r"(?i)^(#?n/?a|nan|nat|null|none|nil|unknown|<na>|\\N|-+|\?)$"
# Programs write these for a missing value. Unlike "NA" or "Unknown", none is also a name.
_MISSING = r"^(#?N/A|n/a|NaN|nan|NULL|null|<NA>|\\N|-+)?$"
_CURRENCY = (
    r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|RUB"
    r"|kr\.?|zł|Kč|Rs\.?|円"
)
TRUE, FALSE = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")
_FAILED_FORMULA = r"^#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!)$"


def per_value(cells: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Convert a column. Of an Enum only the distinct texts are converted, which is far quicker."""
    if isinstance(cells.dtype, pl.Enum):
        return convert(cells.dtype.categories).gather(cells.to_physical()).alias(cells.name)
    return convert(cells)


def own_categories() -> pl.Categorical:
    """Return a type with its own categories. By default, all columns share one list."""
    return pl.Categorical(pl.Categories.random())


def as_enum(cells: pl.Series) -> pl.Series:
    """Convert text, or a column of `own_categories`, to an Enum."""
    kind = cells.dtype if isinstance(cells.dtype, pl.Categorical) else own_categories()
    cells = cells.cast(kind)  # Categories exist only as long as a column uses them.
    codes = cells.to_physical()
    count = cast("int", codes.max() or 0) + 1 if codes.count() else 0
    texts = pl.int_range(count, dtype=pl.UInt32, eager=True).cat.to(kind).cast(pl.String)
    return texts.cast(pl.Enum(texts)).gather(codes).alias(cells.name)


def cell_text(value: object) -> str:
    """Return a value from a spreadsheet, JSON or pandas as the text that its owner sees."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=str)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value)


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Duration, pl.Binary):
        return pl.Series(cells.name, map(cell_text, cells.to_list()), pl.String)
    return cells.cast(pl.String, strict=False)


def trimmed(cells: pl.Series) -> pl.Series:
    text = as_text(cells).str.strip_chars()
    return text.set(text == "", None)


def tidied(cells: pl.Series) -> pl.Series:
    """Trim text and remove invisible differences, such as accents stored as two characters."""
    unseen = {"\xa0": " ", "\u200b": "", "\ufeff": ""}
    text = as_text(cells).str.replace_many(unseen).str.replace(_FAILED_FORMULA, "")
    return trimmed(text).str.normalize("NFC")


def says_nothing(cells: pl.Series) -> pl.Series:
    """Tell whether each cell is empty, or is one of the usual ways to write "no value"."""
    return trimmed(cells).str.contains(_NOTHING).fill_null(True)


def is_missing(cells: pl.Series) -> pl.Series:
    """A stricter `says_nothing`, for columns in which any word could be a value."""
    return tidied(cells).str.contains(_MISSING).fill_null(True)


def as_ids(cells: pl.Series) -> pl.Series:
    """Read ids. Among whole numbers, pandas writes 7 as 7.0, and NULL or NaN for no id."""
    text = tidied(cells)
    said = text.set(says_nothing(text), None)
    is_whole = said.count() and said.str.contains(r"^-?\d+(\.0)?$").all()
    return said.str.strip_suffix(".0") if is_whole else text


def as_numbers(cells: pl.Series) -> pl.Series:
    """Read finite numbers. 4,5 has a decimal comma; 1,234 is ambiguous and becomes null."""
    if cells.dtype == pl.Float32:
        # By way of text, 3.7 stays 3.7 and does not become 3.7000000477.
        cells = cells.cast(pl.String)
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        numbers = cells.cast(pl.Float64)
    else:
        numbers = as_text(cells).cast(pl.Float64, strict=False)
        if numbers.null_count() > cells.null_count():
            text = trimmed(cells).str.normalize("NFKC").str.replace("−", "-", literal=True)
            text = text.str.replace(r"^([-+]?[0-9]*),([0-9]{1,2}|[0-9]{4,})$", "${1}.${2}")
            grouped = text.str.contains(r"^[0-9]{1,3}([,. '][0-9]{3}){2,}$").fill_null(False)
            text = text.str.replace_all("[^0-9]", "").zip_with(grouped, text)
            numbers = text.cast(pl.Float64, strict=False)
    finite = numbers.is_finite()
    return numbers if finite.all() else numbers.set(~finite, None)


def as_flags(cells: pl.Series) -> pl.Series:
    truths = dict.fromkeys(TRUE, True) | dict.fromkeys(FALSE, False)
    text = trimmed(cells).str.to_lowercase().str.strip_suffix(".0")
    return text.replace_strict(truths, default=None, return_dtype=pl.Boolean)


def as_amounts(cells: pl.Series, *, decimal_comma: bool = False) -> pl.Series:
    """Read prices and counts, such as £7.50, 7,50 € or 1,200. Accountants write -5 as (5) or 5-.

    `decimal_comma` settles what reads two ways, as 1,200 and 1.200 do.
    """
    if cells.dtype.is_numeric():
        return as_numbers(cells)
    plain = as_text(cells).cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count() and not decimal_comma:
        return as_numbers(plain)
    readings = _both_readings(cells)
    usual, other = reversed(readings) if decimal_comma else readings
    return usual.fill_null(other).fill_null(as_numbers(cells))


def comma_evidence(cells: pl.Series) -> int:
    """Count the numbers that must have a decimal comma, less those that must have a point."""
    with_point, with_comma = _both_readings(cells)
    is_numbers = 2 * with_point.fill_null(with_comma).count() > trimmed(cells).count()
    return with_comma.count() - with_point.count() if is_numbers else 0


def read_two_ways(cells: pl.Series) -> pl.Series:
    with_point, with_comma = _both_readings(cells)
    return cells.filter(with_point != with_comma)


def _both_readings(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    text = trimmed(cells).str.normalize("NFKC").str.replace_all(_CURRENCY, "").str.strip_chars()
    text = text.str.replace(r"[.,]-$", "").str.replace_all(r"[ '’]([0-9]{3})\b", "${1}")
    text = text.str.replace(r"^(?:\((.*)\)|(.*)-|[-−] *(.*))$", "-${1}${2}${3}")
    return _with_marks(text, ",", "."), _with_marks(text, ".", ",")


def _with_marks(text: pl.Series, group: str, point: str) -> pl.Series:
    grouped = rf"[1-9][0-9]{{0,2}}([{group}][0-9]{{2,3}})*[{group}][0-9]{{3}}"
    fits = text.str.contains(rf"^[-+]?([0-9]*|{grouped})([{point}][0-9]+)?$")
    bare = text.str.replace_all(group, "", literal=True).str.replace(point, ".", literal=True)
    return as_numbers(bare.cast(pl.Float64, strict=False).set(~fits, None))


def joined(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Join the parts of one table. Their ids become one Enum, which is smaller than text."""
    if len(frames) == 1:
        return frames[0]
    for name in ("user", "item", "event"):
        distinct = [frame[name].unique() for frame in frames if name in frame]
        if distinct:
            enum = pl.Enum(
                pl.concat(each.cast(pl.String) for each in distinct).drop_nulls().unique()
            )
            frames = [f.with_columns(_recoded(f[name], enum)) if name in f else f for f in frames]
    return pl.concat(frames, how="diagonal_relaxed")


def _recoded(cells: pl.Series, enum: pl.Enum) -> pl.Series:
    return per_value(cells, lambda some: some.cast(pl.String).cast(enum, strict=False))
