"""What a caller may pass, and the limits on it."""

import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import islice
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar, cast

from reelgraph.domain.errors import InputError, suggest
from reelgraph.domain.records import (
    MAX_ID_LENGTH,
    MAX_TIMESTAMP,
    MIN_TIMESTAMP,
    Scale,
    as_id,
    latest_time,
    why_too_late,
)

MAX_RESULTS = 1_000_000
MAX_TEXT_LENGTH = 10_000
MAX_YEAR = 9999
EXACT_IN_A_FLOAT = 2**53
# The usual types come first, since a test for `Real` is slow.
_NUMBER_TYPES = (int, float, str, Real, Decimal)

Row = TypeVar("Row")
Checked = TypeVar("Checked")


def as_number(given: object) -> float:
    """NaN for anything but a finite number or its text."""
    if isinstance(given, bool) or not isinstance(given, _NUMBER_TYPES):
        return math.nan
    try:
        value = float(given)
    except (ValueError, OverflowError):
        return math.nan
    return value if math.isfinite(value) else math.nan


def whole(given: object, field: str, minimum: int, maximum: int = MAX_RESULTS) -> int:
    if type(given) is int and minimum <= given <= maximum:
        return given
    if isinstance(given, Integral) and not isinstance(given, int):
        return whole(int(given), field, minimum, maximum)
    raise InputError(
        f"{field} must be a whole number from {minimum} to {maximum:,}, not {given!r}.", field
    )


def page(n: int | None, offset: int) -> slice:
    offset = whole(offset, "offset", 0, 2**32)
    return slice(offset, None if n is None else offset + whole(n, "n", 1))


def known(given: Iterable[str], names: Collection[str], taker: str) -> None:
    for name in given:
        if name not in names:
            raise InputError(f"{taker} takes no {name!r}.{suggest(str(name), names)}", name)


def year(given: object, field: str = "year") -> int | None:
    return None if given is None else whole(given, field, 1, MAX_YEAR)


def text(given: object, field: str, limit: int = MAX_TEXT_LENGTH) -> str:
    """Text that every store can keep."""
    if not isinstance(given, str) or not given.strip():
        raise InputError(f"The {field} must be text that is not blank, not {given!r}.", field)
    if len(given) > limit:
        raise InputError(f"The {field} is longer than {limit:,} characters.", field)
    if "\0" in given or not (given.isascii() or given.encode(errors="replace").decode() == given):
        raise InputError(f"The {field} {given!r} holds a character that is not text.", field)
    return given


def optional_text(given: object, field: str) -> str | None:
    return None if given is None else text(given, field)


def new_id(given: object, field: str) -> str:
    return text(as_id(given, field), field, MAX_ID_LENGTH)


def several(given: object, field: str) -> list[str]:
    """None, one id or name, or any number of them."""
    if given is None:
        return []
    many = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    listed: list[object] = [*given] if many else [given]  # type: ignore[misc]
    try:
        return [as_id(each, field) for each in listed]
    except InputError:
        wrong = next(e for e in listed if isinstance(e, bool) or not isinstance(e, str | Integral))
        raise InputError(f"`{field}` takes text or whole numbers, not {wrong!r}.", field) from None


def at_most(given: Iterable[Row], most: int, field: str) -> list[Row]:
    """As a list. An endless one is refused as quickly as any that is too long."""
    if len(rows := list(islice(given, most + 1))) > most:
        raise InputError(f"`{field}` takes at most {most:,} at a time.", field)
    return rows


def rows_of(given: Any, most: int, field: str) -> list[Any]:
    """The rows of a list, or those of a Polars, pandas or Arrow table as mappings."""
    if is_table(given):
        rows = _table_rows(given, most + 1)
        given = ({name: _cell(value) for name, value in row.items()} for row in rows)
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"`{field}` must be a list of rows or a data frame.", field)
    return at_most(given, most, field)


def is_table(given: object) -> bool:
    return hasattr(type(given), "columns")


def _table_rows(table: Any, count: int) -> Any:
    if hasattr(type(table), "to_pylist"):
        return table.slice(0, count).to_pylist()
    head = table.head(count)
    if hasattr(type(head), "lazy"):
        return head.lazy().collect().to_dicts()
    return head.to_dict("records")


def _cell(value: object) -> object:
    """One gap makes pandas turn a column of whole numbers, such as ids, into floats."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < EXACT_IN_A_FLOAT
    return int(cast(float, value)) if is_whole else value


def is_blank(given: object) -> bool:
    """None, blank text, or what a data frame has for a gap: NaN, NaT or NA."""
    if isinstance(given, str):
        return not given.strip()
    if given is None or type(given).__name__ == "NAType":
        return True
    return isinstance(given, (int, float, date, Real)) and given != given


def mapping(given: object, field: str) -> Mapping[Any, Any]:
    """None is an empty one."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"`{field}` must map names to values, not {given!r}.", field)
    return given or {}


def each_row(rows: Sequence[Row], read: Callable[[Row], Checked]) -> list[Checked]:
    """Where there are several rows, an error names the one at fault."""
    checked: list[Checked] = []
    try:
        for row in rows:
            checked.append(read(row))
    except InputError as error:
        place = f"Row {len(checked) + 1}: " if len(rows) > 1 else ""
        raise InputError(f"{place}{error}", error.field) from None
    return checked


def rating(given: object, scale: Scale | None) -> float | None:
    """None is a plain interaction. Without a scale, any number will do."""
    if given is None:
        return None
    value = as_number(given)
    if math.isnan(value) or (scale and not scale.low <= value <= scale.high):
        within = f" from {scale}" if scale else ""
        hint = "" if math.isnan(value) else " For another scale, set it first."
        raise InputError(f"A rating must be a number{within}, not {given!r}.{hint}", "rating")
    return value + 0.0


def timestamp(given: object) -> int:
    """Whole seconds since 1970, from a date, ISO text, or seconds or a finer unit since then.

    A time without a zone is in UTC.
    """
    seconds = as_number(given)
    if math.isnan(seconds):
        moment = as_datetime(given)
        seconds = moment.timestamp() if moment else math.nan
    else:
        while seconds > MAX_TIMESTAMP:
            seconds /= 1000
    if not seconds >= MIN_TIMESTAMP:
        raise InputError(
            "A timestamp must be a date or time such as 2024-03-31T18:30, or seconds since 1970,"
            f" not {given!r}.",
            "timestamp",
        )
    if seconds > latest_time():
        why = why_too_late(seconds if seconds == as_number(given) else math.inf)
        raise InputError(
            f"The timestamp {given} {why}. Give a date, or seconds since 1970.", "timestamp"
        )
    return math.floor(seconds)


def as_datetime(given: object) -> datetime | None:
    """A date or its ISO text, in UTC. None for anything else."""
    try:
        text = given.isoformat() if isinstance(given, date) else given
        moment = datetime.fromisoformat(text.strip())  # type: ignore[attr-defined]
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, TypeError, AttributeError, OverflowError):
        return None


def output_path(given: str | os.PathLike[str], field: str, endings: Collection[str] = ()) -> Path:
    path = Path(given).expanduser()
    if path.is_dir() or (endings and path.suffix.lower() not in endings):
        ending = f" ending in {' or '.join(endings)}" if endings else ""
        raise InputError(f"The output must be a file{ending}, not {path}.", field)
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it first.", field)
    return path
