"""This module defines the format of `export`, and reads it: text is exact, null is not empty."""

import json
from collections.abc import Callable, Mapping

import polars as pl

from reelgraph.domain.dataset import SCHEMAS, key_of
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import MAX_TIMESTAMP, MIN_TIMESTAMP, Scale, Settings
from reelgraph.domain.results import FORMULA_START
from reelgraph.readers.archives import File
from reelgraph.readers.formats import frame_table, read_parquet
from reelgraph.readers.names import stem
from reelgraph.readers.table import Table
from reelgraph.readers.values import as_enum, as_text, own_categories, per_value

MANIFEST = "reelgraph.json"
FORMAT = 1


def manifest_of(settings: Settings) -> str:
    return json.dumps({"format": FORMAT, "settings": settings._asdict()}, indent=2) + "\n"


def read_manifest(file: File) -> Settings:
    try:
        manifest = json.loads(file.content())
        if manifest["format"] != FORMAT:
            raise InputError(f"{file.name} is from a newer Reelgraph. Upgrade to read it.", "file")
        scale, method, options, synthetic = Settings.of(manifest["settings"])
        return Settings(
            scale and Scale.of(scale),
            method and str(method),
            options and dict(options),
            bool(synthetic),
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{file.name} is damaged ({error}). Export again.", "file") from None


def read_exported(file: File) -> tuple[Table, pl.DataFrame]:
    name = stem(file.name)
    schema = SCHEMAS[name]
    table = frame_table(read_parquet(file), file.name) if ".parquet" in file.name else _csv(file)
    table.verbatim = True
    if table.columns != list(schema):
        raise _changed(file, f"its columns are not {', '.join(schema)}")
    readers: Mapping[str, Callable[[str], pl.Series]] = {
        **dict.fromkeys(("user", "item", "person"), table.ids),
        "timestamp": lambda column: _seconds(table, column),
        "billing": table.whole_numbers,
        "year": table.years,
        "rating": table.numbers,
        "hidden": lambda column: _choice(table, column, {"true": True, "false": False}),
        "job": lambda column: _choice(table, column, {"actor": "actor", "director": "director"}),
    }
    frame = pl.DataFrame(readers.get(column, table.text)(column).alias(column) for column in schema)
    for column in key_of(name):
        table.reject(frame[column].is_null(), column, "is not allowed")
    return table, frame


def _csv(file: File) -> Table:
    ids = {c: own_categories() for c in SCHEMAS[stem(file.name)] if c in ("user", "item")}
    try:
        frame = pl.read_csv(file.content(), infer_schema=False, schema_overrides=ids)
    except pl.exceptions.PolarsError as error:
        raise _changed(file, str(error).splitlines()[0]) from None
    frame = frame.with_columns(as_enum(frame[column]) for column in ids if column in frame.columns)
    numbers = ("rating", "timestamp")
    frame = frame.with_columns(_unguarded(cells) for cells in frame if cells.name not in numbers)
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
