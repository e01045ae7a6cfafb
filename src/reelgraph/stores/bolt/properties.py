"""Conversions between Reelgraph's values and properties as other programs store them."""

import math
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple, TypeAlias

from reelgraph.domain import checks
from reelgraph.domain.attributes import Link, Value
from reelgraph.domain.errors import InputError
from reelgraph.domain.events import INTERACTION, MAX_VALUE, RATING
from reelgraph.domain.records import MAX_TIMESTAMP, NO_TIME, latest_time
from reelgraph.stores.bolt.mapping import id_forms

# An `Edge` holds a rating and its timestamp.
Edge: TypeAlias = tuple[float, int | None]

# A longer list is data for other programs, and describes nothing.
MAX_LIST_LENGTH = 100


def as_text(value: Any) -> str | None:
    return None if value is None else str(value)


def as_rating(value: Any) -> float | None:
    """Read a number or its text. Any other value means that there is no rating."""
    number = value if type(value) is float else checks.as_number(value)
    return number + 0.0 if math.isfinite(number) else None


def as_amount(value: Any) -> float | None:
    """The value of an event."""
    number = as_rating(value)
    return number if number is not None and abs(number) <= MAX_VALUE else None


def as_event_type(value: Any) -> str:
    return INTERACTION if value in (None, "", RATING) else str(value)


def as_attribute(value: Any) -> Value:
    """None for what no attribute can hold, such as an embedding, a point or a duration."""
    if type(value) is list:
        fits = len(value) <= MAX_LIST_LENGTH and all(type(each) in (str, int) for each in value)
        return [Link(text) for text in dict.fromkeys(map(str, value))] if fits else None
    if type(value) in (bool, str):
        return value  # type: ignore[no-any-return]
    if type(value) in (int, float):
        return as_rating(value) if type(value) is float or float(value) == value else str(value)
    moment = _as_date(value)
    if isinstance(moment, datetime) and (utc := checks.as_datetime(moment)):
        return utc.replace(tzinfo=None).isoformat(timespec="seconds")
    return moment.isoformat() if moment else None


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
    utc = checks.as_datetime(moment)
    return math.floor(utc.timestamp()) if utc else None


def _as_date(value: Any) -> date | None:
    if isinstance(value, date):
        return value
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


def attribute_like(name: str, value: Value, example: Any) -> Any:
    """A value in the type of another program's property. One that cannot have it is refused."""
    given = [value] if isinstance(value, str | float | int) else [x.node for x in value or ()]
    if not given:
        return None
    if isinstance(example, list):
        return [_id_like(_text_of(each), next(iter(example), "")) for each in given]
    if len(given) > 1 or (written := _one_like(given[0], example)) is None:
        raise InputError(
            f"This graph's values of {name!r} are like {as_attribute(example)!r}, and"
            f" {given[0] if len(given) == 1 else given!r} is of another type.",
            "attributes",
        )
    return written


def _one_like(value: str | float, example: Any) -> Any:
    if isinstance(example, bool):
        return value if isinstance(value, bool) else None
    if isinstance(example, int | float):
        number = as_rating(value)
        return None if number is None else _number_like(number, example)
    if isinstance(example, str):
        return _text_of(value)
    moment = checks.as_datetime(value)
    return moment and _date_like(moment, example)


def _text_of(value: str | float) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else str(_number_like(value, ""))


class Codec(NamedTuple):
    """How to read a stored value, and how to write one in the type of a stored example."""

    read: Callable[[Any], Any]
    write: Callable[[Any, Any], Any] = lambda value, _: value


TEXT, FLAG = Codec(as_text), Codec(lambda value: value)
ID, EXTERNAL_ID = Codec(as_text, _id_like), Codec(as_text, _external_id_like)
NUMBER, ATTRIBUTE = Codec(as_rating, _number_like), Codec(as_attribute)
TIME, YEAR = Codec(as_seconds, _time_like), Codec(as_year, _year_like)


def counted_edge(edges: Iterable[Edge]) -> Edge:
    """Of a user's parallel ratings of an item, the newest counts, and then the highest."""
    latest = latest_time()
    return max(edges, key=lambda e: (NO_TIME if e[1] is None or e[1] > latest else e[1], e[0]))
