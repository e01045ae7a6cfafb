"""This module reads JSON Lines, or one JSON array of objects that another object may wrap."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

import polars as pl

from reelgraph.domain.errors import InputError
from reelgraph.readers import headers
from reelgraph.readers.headers import LINE, Shape
from reelgraph.readers.names import count_names
from reelgraph.readers.table import Fault, Table
from reelgraph.readers.values import cell_text

# Remarks and a code fence may come first.
START = re.compile(rb'(?:\s*(?://|```)[^\r\n]*)*\s*(?:(\[)\s*(?:\{|\]\s*$)|\{\s*")')
_REMARKS = re.compile(rb"(?m)^(//|```).*")
_MAX_DEPTH = 3

# Numbers stay as they were written, so that a long id is not rounded.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode


def read_records(name: str, blocks: Iterator[bytes], *, array: bool) -> Table:
    faults: list[Fault] = []
    first = next(blocks)
    array, blocks = array or _is_one_value(first), chain([first], blocks)

    def parts() -> Iterator[pl.DataFrame]:
        done = 0
        for block in blocks:
            lines = block.splitlines()
            yield _frame(name, _objects(lines, done, faults), len(block), faults)
            done += len(lines)

    def whole() -> Iterator[pl.DataFrame]:
        data = b"".join(blocks)
        yield _frame(name, _array(name, data), len(data), faults)

    frames = whole() if array else parts()
    return headers.table_of(name, frames, Shape([], 0, True), faults, "record" if array else "line")


def _is_one_value(block: bytes) -> bool:
    """In JSON Lines the first value ends with its line, and more lines follow."""
    line, *others = _REMARKS.sub(b"", block).strip().splitlines()
    try:
        _decode(text := line.decode() if others else "")
    except (ValueError, RecursionError) as error:
        return getattr(error, "pos", None) == len(text)
    return False


def _array(name: str, data: bytes) -> Iterable[tuple[int, Any]]:
    try:
        value = _decode(_REMARKS.sub(b"", data).decode())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.", "file") from None
    if isinstance(value, dict):
        keys = [k for k, v in value.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
        # An object with columns of its own is a row, such as a film with its cast.
        if not keys or count_names(value.keys() - keys) > 1:
            return [(1, value)]
        if len(keys) > 1:
            message = f"{name} holds several arrays: {', '.join(keys)}. Give each its own file."
            raise InputError(message, "file")
        value = value[keys[0]]
    return enumerate(value, 1)


def _flat(record: dict[str, Any], path: str = "") -> dict[str, Any]:
    """Turn the fields of inner objects into columns, such as `movie.ids.imdb`.

    Only fields with a usual name are kept, since a catalogue's details can have thousands of keys.
    Those of `attributes` are all kept, as if they stood beside it.
    """
    cells: dict[str, Any] = {}
    for key, value in record.items():
        is_near = isinstance(value, dict) and path.count(".") < _MAX_DEPTH
        if key == "attributes" and isinstance(value, dict) and not path:
            cells = value | cells
        elif is_near and (inner := _flat(value, f"{path}{key}.")):
            cells |= inner
        elif not path or _is_usual(key):
            cells[path + key] = value
    return cells


@lru_cache(maxsize=4096)
def _is_usual(key: str) -> bool:
    return count_names([key]) > 0


def _objects(lines: Iterable[bytes], done: int, faults: list[Fault]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, done + 1):
        text = line.decode().strip().removesuffix(",")
        if text and not text.startswith(("//", "```")):
            try:
                yield number, _decode(text)
            except (ValueError, RecursionError) as error:
                faults.append((number, text, f"is not JSON: {getattr(error, 'msg', 'too deep')}"))


def _frame(
    name: str, records: Iterable[tuple[int, Any]], size: int, faults: list[Fault]
) -> pl.DataFrame:
    places: dict[str, int] = {}
    found: list[headers.Row] = []
    for number, value in records:
        if not isinstance(value, dict):
            faults.append((number, cell_text(value), "is not a JSON object"))
            continue
        record = _flat(value) if dict in map(type, value.values()) else value
        if not record.keys() <= places.keys():
            for key in record:
                places.setdefault(key, len(places))
        headers.check_size(name, len(places), len(found), size)
        found.append((number, [cell_text(record.get(key)) for key in places]))
    try:
        frame = headers.frame_of(found, headers.distinct_names(places), faults)
        return frame.select(LINE, pl.exclude(LINE))
    except (UnicodeError, TypeError):
        raise InputError(f"{name} holds a \\u escape that is half a character.", "file") from None
