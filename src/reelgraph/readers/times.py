"""This module converts cells to years and to seconds since 1970. The default zone is UTC."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal, TypeAlias

import polars as pl

from reelgraph.domain.records import MAX_TIMESTAMP, MIN_TIMESTAMP
from reelgraph.readers.values import as_numbers, trimmed

DateOrder: TypeAlias = Literal["day-first", "month-first"]

# Text that starts so may be a date.
DATE = (
    r"^(\d{4}[-/.]\w+[-/.]\d|\w+[-/. ]+\w+[-/., ]+\d{4}\b|\d+[-/]\w+[-/]\d\d\b|\d\d\.\d\d\.\d\d$)"
)
_YEAR_LAST = r"^(?<a>[0-9]{1,2})(?<mark>[./-]) ?(?<b>[0-9]{1,2})[./-] ?(?<year>[0-9]{4}|[0-9]{2})\b"
_SPREADSHEET_DAYS = (20_000, 80_000)  # These days are from 1954 to 2119.
_SPREADSHEET_1970 = 25_569
_LATEST_YEAR = 3_000  # A larger number is more likely a spreadsheet's day.
_SMALLEST_DATE = 10**7  # Numbers of eight digits are dates, such as 19950830.
_BEYOND_SECONDS = 10**11


class AmbiguousDateError(Exception):
    """A date can be read day-first or month-first, and its column does not tell which."""


def as_timestamps(cells: pl.Series, order: DateOrder | None) -> pl.Series:
    if cells.dtype in (pl.Date, pl.Datetime):
        seconds = cells.dt.epoch("s")
    elif (whole := _whole_numbers(cells)) is not None:
        seconds = _from_numbers(whole)
    else:
        numbers = as_numbers(cells)
        dates = trimmed(cells).set(numbers.is_not_null(), None)
        seconds = _from_numbers(numbers).fill_null(_from_dates(dates, order))
    possible = seconds.is_between(MIN_TIMESTAMP, MAX_TIMESTAMP)
    return seconds if possible.all() else seconds.set(~possible, None)


def as_years(cells: pl.Series) -> pl.Series:
    """Read a year, or a date or span that holds one. 95 is the latest such year until now."""
    text, numbers = trimmed(cells), as_numbers(cells)
    if numbers.count() and numbers.is_between(_LATEST_YEAR, _SPREADSHEET_DAYS[1]).all():
        return (numbers - _SPREADSHEET_1970).cast(pl.Int32).cast(pl.Date).dt.year().cast(pl.Float64)
    long = text.str.extract(r"\b([0-9]{4})(?:[01][0-9][0-3][0-9])?\b").cast(pl.Float64)
    if numbers.max() in range(1, 100):  # Beside a year of four digits, 95 is the year 95.
        short, numbers = numbers.set(numbers <= 0, None), long
    else:
        date = r"^(?:([0-9]{1,2})[-/. ]+)?\w+[-/. ]+(?:[0-9]{1,2}[,/. ]+)?([0-9]{2})(?:$| [0-9]+:)"
        first, last = (text.str.extract(date, place).cast(pl.Float64) for place in (1, 2))
        short = first if (first > 31).any() else last
    next_year = datetime.now(UTC).year + 1  # Catalogues list what is about to come out.
    short = next_year - (next_year - short) % 100
    return numbers.zip_with(numbers.fill_null(math.inf) < _SMALLEST_DATE, long).fill_null(short)


def _whole_numbers(cells: pl.Series) -> pl.Series | None:
    if not (cells.dtype.is_integer() or cells.dtype == pl.String):
        return None
    whole = cells.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == cells.null_count() else None


def _from_numbers(numbers: pl.Series) -> pl.Series:
    """Tell by size whether numbers are spreadsheet days, like 20210830, seconds or finer."""
    ends = pl.Series([numbers.min(), numbers.max()], dtype=numbers.dtype)
    if ends.is_between(*_SPREADSHEET_DAYS).all():
        return ((numbers.cast(pl.Float64) - _SPREADSHEET_1970) * 86_400).round().cast(pl.Int64)
    if ends.is_between(1900_01_01, 2100_01_01).all():
        days = numbers.cast(pl.Int64).cast(pl.String).str.to_date("%Y%m%d", strict=False)
        if days.null_count() == numbers.null_count():
            return days.dt.epoch("s")
    if (ends.abs() >= _BEYOND_SECONDS).any():
        for _ in ("milli", "micro", "nano"):
            numbers = numbers.zip_with(numbers.abs() < _BEYOND_SECONDS, numbers // 1000)
    return numbers.floor().cast(pl.Int64, strict=False)


def _from_dates(dates: pl.Series, order: DateOrder | None) -> pl.Series:
    dates = _with_year_first(dates, order)
    seconds = pl.repeat(None, len(dates), dtype=pl.Int64, eager=True)
    # Polars is quick on ISO dates, but would take the 21 of 21-08-30 for the year 21.
    iso = dates.set(~dates.str.contains("^[0-9]{4}-"), None)
    with suppress(pl.exceptions.ComputeError):
        seconds = iso.str.to_datetime(time_unit="ms", time_zone="UTC", strict=False).dt.epoch("s")
    spelled = {
        text: _from_words(text) for text in dates.filter(seconds.is_null()).drop_nulls().unique()
    }
    return seconds.fill_null(dates.replace_strict(spelled, default=None, return_dtype=pl.Int64))


def _with_year_first(dates: pl.Series, order: DateOrder | None) -> pl.Series:
    """Rewrite 30/08/2021 or 8/30/21 as 2021-08-30, in one order for the whole column."""
    a, mark, b, year = dates.str.extract_groups(_YEAR_LAST).struct.unnest()
    if a.null_count() == len(a):
        return dates
    first, second = a.cast(pl.Int16), b.cast(pl.Int16)
    if order is None:
        days_first, days_second = (first > 12).sum(), (second > 12).sum()
        dotted = (mark == ".").all()  # No country puts the month first with dots.
        if not (days_first or days_second or dotted) and (first != second).any():
            raise AmbiguousDateError(dates.filter(first != second)[0])
        order = "month-first" if days_second > days_first else "day-first"
    day, month = (a, b) if order == "day-first" else (b, a)
    century = (year < "69").replace_strict({True: "20", False: "19"}, default=None)
    year = year.zip_with(year.str.len_bytes() == 4, century + year)
    rest = dates.str.replace(_YEAR_LAST, "")
    return (year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + rest).fill_null(dates)


def _from_words(text: str) -> int | None:
    from dateutil import parser

    try:
        moment = parser.parse(text[:100], default=datetime.min, tzinfos=_offset)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, ArithmeticError):
        return None
    return math.floor(seconds) if moment.year > datetime.min.year else None


def _offset(zone: str | None, offset: int | None) -> int:
    if zone and offset is None:
        raise ValueError(f"{zone} names more than one time zone")
    return offset or 0
