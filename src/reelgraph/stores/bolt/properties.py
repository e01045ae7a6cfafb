"""Conversions between Reelgraph's values and properties as other programs store them."""

import math
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple, TypeAlias

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import MAX_TIMESTAMP, NO_TIME, latest_time
from reelgraph.stores.bolt.mapping import id_forms

# An `Edge` holds a rating and its timestamp.
Edge: TypeAlias = tuple[float | None, int | None]


def as_text(value: Any) -> str | None:
    return None if value is None else str(value)


def as_rating(value: Any) -> float | None:
    """Read a number or its text. Any other value means that there is no rating."""
    number = value if type(value) is float else checks.as_number(value)
    return number + 0.0 if math.isfinite(number) else None


def as_whole(value: Any) -> int | None:
    number = checks.as_number(value)
    return int(number) if abs(number) < 2**31 else None


def as_year(value: Any) -> int | None:
    year = as_whole(value)
    return moment.year if year is None and (moment := _as_date(value)) else year


def as_seconds(value: Any) -> int | None:
    """Read a date, a time, its ISO text, or a count of seconds or smaller units since 1970.

    Cypher's `timestamp()` gives milliseconds on Neo4j and microseconds on Memgraph.
    """
    if value is None or (type(value) is int and abs(value) <= MAX_TIMESTAMP):
        return value
    if math.isfinite(number := checks.as_number(value)):
        while abs(number) > MAX_TIMESTAMP:
            number /= 1000
        return math.floor(number)
    moment = _as_date(value)
    if type(moment) is date:
        moment = datetime.combine(moment, time())
    return checks.timestamp(moment) if moment else None


def _as_date(value: Any) -> date | None:
    try:
        moment = value.to_native() if hasattr(value, "to_native") else datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return None
    return moment if isinstance(moment, date) else None


def _number_like(number: float, example: Any) -> Any:
    """Give a number the type of the example, but never round a fraction."""
    if isinstance(example, float) or (isinstance(example, str) and "." in example):
        number = float(number)
    elif number == int(number) and abs(number) < 2**63:
        number = int(number)
    return str(number) if isinstance(example, str) else number


def _date_like(moment: datetime, example: Any) -> Any:
    """Give a UTC time the example's form: a date, a datetime, or the ISO text of either."""
    typical, is_text = _as_date(example), isinstance(example, str)
    if not isinstance(typical, datetime) or (is_text and len(example) <= len("1970-01-01")):
        return str(moment.date()) if is_text else moment.date()
    moment = moment.replace(tzinfo=typical.tzinfo and UTC)
    if not is_text:
        return moment
    text = moment.isoformat(example[10], "milliseconds" if "." in example else "seconds")
    return text.replace("+00:00", "Z") if example.endswith("Z") else text


def _time_like(seconds: int, example: Any) -> Any:
    count = example if type(example) is int else checks.as_number(example)
    if math.isnan(count):
        return _date_like(datetime(1970, 1, 1) + timedelta(seconds=seconds), example)
    while abs(count) > MAX_TIMESTAMP:
        count, seconds = count / 1000, seconds * 1000
    return _number_like(seconds, example)


def _year_like(year: int, example: Any) -> Any:
    if as_whole(example) is not None:
        return _number_like(year, example)
    if not date.min.year <= year <= date.max.year:
        raise InputError(f"This graph stores years as dates, and {year} cannot be one.", "year")
    return _date_like(datetime(year, 1, 1), example)


def _id_like(text: str, example: Any) -> Any:
    """An id must read back as the same text, so "007" is never a number."""
    return next((form for form in id_forms(text) if type(form) is type(example)), text)


def _external_id_like(text: str, example: Any) -> Any:
    if not text.isdecimal():
        return text
    if isinstance(example, str):
        return f"tt{text}" if example.startswith("tt") else text
    return _number_like(int(text), example)


class Codec(NamedTuple):
    """How to read a stored value, and how to write one in the type of a stored example."""

    read: Callable[[Any], Any]
    write: Callable[[Any, Any], Any] = lambda value, _: value


TEXT, FLAG = Codec(as_text), Codec(lambda value: value)
ID, EXTERNAL_ID = Codec(as_text, _id_like), Codec(as_text, _external_id_like)
RATING = Codec(as_rating, _number_like)
TIME, YEAR = Codec(as_seconds, _time_like), Codec(as_year, _year_like)


def counted_edges(edges: Iterable[Sequence[Any]]) -> dict[str, Edge]:
    """One user's edges by item. Among parallel edges, prefer rated, then newer, then higher."""
    counted: dict[str, Edge] = {}
    for stored_id, rating, when in edges:
        if stored_id is not None:
            item, edge = str(stored_id), (as_rating(rating), as_seconds(when))
            counted[item] = max(counted[item], edge, key=_precedence) if item in counted else edge
    return counted


def _precedence(edge: Edge) -> tuple[bool, int, float]:
    rating, when = edge
    seconds = NO_TIME if when is None or when > latest_time() else when
    return rating is not None, seconds, rating or 0
