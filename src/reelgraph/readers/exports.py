"""This module defines the format of `export`, and reads it: text is exact, null is not empty."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from reelgraph.domain import checks, events, films
from reelgraph.domain.attributes import Relation, checked_name
from reelgraph.domain.dataset import KEY_WIDTH, SCHEMAS, Dataset
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import MAX_TIMESTAMP, MIN_TIMESTAMP, Scale, Settings
from reelgraph.domain.results import FORMULA_START
from reelgraph.readers.archives import File
from reelgraph.readers.formats import frame_table, read_parquet
from reelgraph.readers.names import stem
from reelgraph.readers.table import Table
from reelgraph.readers.values import as_enum, as_text, own_categories, per_value

MANIFEST = "reelgraph.json"
FORMAT = 2
COLUMNS: Mapping[str, Sequence[str]] = {
    **{name: tuple(schema) for name, schema in SCHEMAS.items()},
    **films.TABLES,
}
_FILES = {1: ("users", "items", *films.TABLES, "tags", "ratings"), FORMAT: tuple(COLUMNS)}
# This many columns, from the left, may not be empty.
_REQUIRED = {**KEY_WIDTH, "attributes": 2, "events": 3, **films.KEY_WIDTH}
_NUMBERS = ("rating", "timestamp", "value", "number")
_TRUTHS = {"true": True, "false": False}
_RELATION_FIELDS = {
    **dict.fromkeys(Relation._fields, (str,)),
    **dict.fromkeys(("many", "broad", "ranked"), (bool,)),
    "weight": (int, float, type(None)),
}


def tables_of(dataset: Dataset) -> dict[str, pl.DataFrame]:
    """Return the contents of each file."""
    return dataset.tables() | films.to_tables(dataset.attributes, dataset.nodes)


def manifest_of(settings: Settings) -> str:
    return json.dumps({"format": FORMAT, "settings": settings._asdict()}, indent=2) + "\n"


def read_manifest(file: File) -> tuple[Settings, Sequence[str]]:
    """Return the settings, and the names of the tables that the export has."""
    try:
        manifest = json.loads(file.content())
        if manifest["format"] <= FORMAT:
            return _checked_settings(manifest["settings"]), _FILES[manifest["format"]]
    except (
        InputError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        why = str(error).removesuffix(".")
        raise InputError(f"{file.name} is damaged ({why}). Export again.", "file") from None
    raise InputError(f"{file.name} is from a newer Reelgraph. Upgrade to read it.", "file")


def _checked_settings(given: Mapping[str, Any]) -> Settings:
    checks.known(given, Settings._fields, "A graph")
    scale, method, options, synthetic, types, relations = Settings(**given)
    if not isinstance(synthetic, bool):
        raise TypeError("synthetic must be true or false")
    return Settings(
        scale and Scale.of(scale),
        checks.optional_text(method, "default method"),
        options and dict(options),
        synthetic,
        types and {events.event_type(t): events.checked_reading(r) for t, r in types.items()},
        relations and {checked_name(n): _checked_relation(n, r) for n, r in relations.items()},
    )


def _checked_relation(name: str, fields: Any) -> Any:
    for field, value in () if fields is False else fields.items():
        is_fit = type(value) in _RELATION_FIELDS.get(field, ()) and field not in ("name", "kind")
        if not is_fit or (field == "weight" and value and not 0 < value < events.MAX_VALUE):
            raise ValueError(f"the relation {name} cannot have {value!r} as its {field}")
        if isinstance(value, str):
            checks.text(value, field)
        if field == "phrase" and value.count("{}") != 1:
            raise ValueError(f"the phrase of the relation {name} must hold {{}} once")
    return fields


def read_exported(file: File) -> tuple[Table, pl.DataFrame]:
    name = stem(file.name)
    columns = COLUMNS[name]
    table = frame_table(read_parquet(file), file.name) if ".parquet" in file.name else _csv(file)
    table.verbatim = True
    if table.columns != list(columns):
        raise _changed(file, f"its columns are not {', '.join(columns)}")
    readers: Mapping[str, Callable[[str], pl.Series]] = {
        **dict.fromkeys(("user", "item", "person"), table.ids),
        **dict.fromkeys(("billing", "position"), table.whole_numbers),
        **dict.fromkeys(("rating", "value", "number"), table.numbers),
        **dict.fromkeys(("hidden", "flag"), lambda column: _choice(table, column, _TRUTHS)),
        "timestamp": lambda column: _seconds(table, column),
        "year": table.years,
        "event": lambda column: _names(table, column, _event_type),
        "job": lambda column: _choice(table, column, {job: job for job in films.JOBS}),
    }
    frame = pl.DataFrame(readers.get(c, table.text)(c).alias(c) for c in columns)
    for column in columns[: _REQUIRED[name]]:
        table.reject(frame[column].is_null(), column, "is not allowed")
    if name == "events":
        table.reject(frame["value"].abs() > events.MAX_VALUE, "value", "is too large")
    if name == "attributes":
        _names(table, "name", checked_name)
        count = pl.sum_horizontal(pl.col("text", "number", "flag").is_not_null())
        problem = "must have one value: a text, a number or a flag"
        table.reject(frame.select(count > 1).to_series(), "name", problem)
    return table, frame


def _event_type(text: str) -> str | None:
    return None if text == events.RATING else events.event_type(text)


def _names(table: Table, column: str, stored_form: Callable[[str], str | None]) -> pl.Series:
    def is_stored_form(text: str) -> bool:
        with suppress(InputError):
            return stored_form(text) == text
        return False

    cells = table.enum(column)
    fits = per_value(cells, lambda texts: pl.Series(map(is_stored_form, texts), dtype=pl.Boolean))
    table.reject(~fits, column, "is not allowed")
    return cells


def _csv(file: File) -> Table:
    ids = {c: own_categories() for c in COLUMNS[stem(file.name)] if c in ("user", "item", "event")}
    try:
        frame = pl.read_csv(file.content(), infer_schema=False, schema_overrides=ids)
    except pl.exceptions.PolarsError as error:
        raise _changed(file, str(error).splitlines()[0]) from None
    frame = frame.with_columns(as_enum(frame[column]) for column in ids if column in frame.columns)
    frame = frame.with_columns(_unguarded(cells) for cells in frame if cells.name not in _NUMBERS)
    rows = pl.int_range(2, len(frame) + 2, dtype=pl.UInt32, eager=True)
    return Table(file.name, frame, rows, unit="row")


def guarded(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.dtype not in (pl.String, pl.Enum):
        return cells
    return per_value(cells, lambda text: as_enum(text.str.replace(f"^({FORMULA_START})", "'${1}")))


def _unguarded(cells: pl.Series) -> pl.Series:
    return per_value(cells, lambda text: as_enum(text.str.replace(f"^'({FORMULA_START})", "${1}")))


def _seconds(table: Table, column: str) -> pl.Series:
    seconds = table.whole_numbers(column)
    table.reject(~seconds.is_between(MIN_TIMESTAMP, MAX_TIMESTAMP), column, "is not in seconds")
    return seconds


def _choice(table: Table, column: str, choices: Mapping[str, object]) -> pl.Series:
    chosen = as_text(table.cells[column]).str.to_lowercase().replace_strict(choices, default=None)
    return table.checked(column, chosen, f"is not {' or '.join(choices)}")


def _changed(file: File, how: str) -> InputError:
    return InputError(
        f"{file.name} is not as it was exported: {how}. Save it as UTF-8 with commas, or import it"
        f" from a folder without {MANIFEST}.",
        "file",
    )
