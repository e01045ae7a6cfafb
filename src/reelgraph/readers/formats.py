"""This module reads a source in its format: text, Parquet, a workbook or a data frame."""

import io
import os
import re
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from reelgraph.domain.errors import InputError
from reelgraph.readers import headers, json_files
from reelgraph.readers.archives import File
from reelgraph.readers.delimited import read_delimited
from reelgraph.readers.names import USUAL_NAMES, count_names
from reelgraph.readers.table import FEW_ROWS, Fault, Table
from reelgraph.readers.text import Hints, blocks_of
from reelgraph.readers.values import cell_text

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_CELLS = 20_000_000


def read_table(
    source: Any,
    *,
    name: str | None = None,
    encoding: str | None = None,
    names: tuple[str, ...] = (),
) -> Table:
    """Read one table. Of several in a workbook or zip, take the one with most usual names."""
    if (file := as_file(source, name)) is None:
        return frame_table(source, name)
    hints = Hints(names, encoding)
    tables = [table for each in file.members() or [file] for table in read_tables(each, hints)]
    return max(tables, key=lambda table: count_names(table.columns))


def as_file(source: Any, name: str | None = None) -> File | None:
    if isinstance(source, io.IOBase):
        content = source.read()
        source = content.encode() if isinstance(content, str) else content
    if isinstance(source, bytes | bytearray):
        return File.of(bytes(source), name or "the file")
    if isinstance(source, str | os.PathLike):
        file = File.at(Path(source).expanduser())
        return file._replace(name=name or file.name)
    return None


def read_tables(file: File, hints: Hints) -> list[Table]:
    """Choose the format by the content, never by the name. Only a workbook gives several."""
    start = file.start()
    if start.startswith(b"PAR1"):
        tables = [frame_table(read_parquet(file), file.name)]
    elif start.startswith(_WORKBOOK_STARTS):
        tables = _read_workbook(file, hints)
    else:
        tables = [_read_text(file, hints)]
    if not (tables := [table for table in tables if table.columns or table.bad_rows()]):
        raise InputError(f"{file.name} is empty.", "file")
    return tables


def read_parquet(file: File) -> pl.DataFrame:
    try:
        return pl.read_parquet(file.content())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{file.name} is not readable Parquet: {error}", "file") from None


def frame_table(source: Any, name: str | None = None) -> Table:
    if not (frame := _as_polars(source)).width:
        raise InputError(f"{name or 'The table'} is empty.", "file")
    unnamed = all(re.fullmatch(r"(column_)?\d+", column) for column in frame.columns)
    frame.columns = headers.distinct_names("" if unnamed else column for column in frame.columns)
    # Categories that no row uses must not affect how the column is read.
    frame = frame.with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String))
    lines = pl.int_range(1, len(frame) + 1, dtype=pl.UInt32, eager=True)
    return Table(name or "the table", frame, lines, not unnamed, "row")


def _as_polars(source: Any) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy().collect()
    if type(source).__module__.startswith("pandas") and hasattr(source, "index"):
        source = source if source.ndim == 2 else source.to_frame()
        named = [name for name in source.index.names if name and name not in source.columns]
        source = source.reset_index(named) if named else source
        names = headers.distinct_names(map(str, source.columns))
        columns = (_from_pandas(cells) for _, cells in source.items())
        return pl.DataFrame(dict(zip(names, columns, strict=True)))
    if isinstance(source, Mapping) or hasattr(source, "__arrow_c_stream__"):
        try:
            return pl.DataFrame(source, strict=False)
        except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
            raise InputError(f"Cannot read that as a table: {error}", "file") from None
    raise InputError(
        f"Expected a path, or a pandas, Polars or Arrow table, not {type(source).__name__}.", "file"
    )


def _from_pandas(cells: Any) -> Any:
    import pandas as pd

    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes = pl.Series(cells.cat.codes.to_numpy()).replace(-1, None)
        return _from_pandas(cells.cat.categories.to_series()).gather(codes)
    is_plain = cells.dtype.kind in "iufbM" or isinstance(cells.dtype, pd.StringDtype)
    if is_plain and not isinstance(cells.dtype, pd.SparseDtype):
        return pl.from_pandas(cells)
    # Other columns may mix 220 with "220", or have a type that Polars lacks.
    cells = cells.astype(object)
    texts = map(cell_text, cells.where(cells.notna(), None))
    return pl.Series([text.encode(errors="replace").decode() for text in texts], dtype=pl.String)


def _read_text(file: File, hints: Hints) -> Table:
    notes: list[str] = []
    blocks = blocks_of(file, hints, notes)
    first = next(blocks, b"")
    if json := json_files.START.match(first):
        table = json_files.read_records(file.name, chain([first], blocks), array=bool(json[1]))
    else:
        table = read_delimited(file.name, first, blocks, hints)
    table.notes += notes
    return table


def read_users(path: Path) -> list[str]:
    """Return the user column, or else every line, since a guessed header would lose a user."""
    table = read_table(path)
    if column := table.find(*chain(*USUAL_NAMES["user"]), "id"):
        return table.text(column).drop_nulls().to_list()
    try:
        lines = b"".join(blocks_of(File.at(path), Hints(), [])).decode().splitlines()
    except InputError:
        message = f"{path} must be text with one id to a line, or have a column named user."
        raise InputError(message, "users") from None
    return [line.strip() for line in lines if line.strip()]


def _read_workbook(file: File, hints: Hints) -> list[Table]:
    from python_calamine import CalamineError, CalamineWorkbook, CellError

    if file.members() is not None:
        raise InputError(f"{file.name} is a zip in a folder or zip. Import it by itself.", "file")
    _check_extent(file)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.content()))
        sheets: dict[str, Any] = {
            sheet: book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for sheet in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{file.name} is not a readable workbook: {error}", "file") from None
    tables = []
    for sheet, cells in sheets.items():
        name = f"{file.name}, sheet {sheet}" if len(sheets) > 1 else file.name
        found = [
            (line, [cell.value if isinstance(cell, CellError) else cell_text(cell) for cell in row])
            for line, row in enumerate(cells, 1)
        ]
        shape = headers.find_shape(found[:FEW_ROWS], hints.names)
        headers.check_size(name, len(shape.columns))
        faults: list[Fault] = []
        frame = headers.frame_of(found[shape.after :], shape.columns, faults)
        tables.append(headers.table_of(name, [frame], shape, faults, "row"))
    return tables


def _check_extent(file: File) -> None:
    """Refuse huge sheets. The library allocates every cell up to the last one that is used."""
    cells = 0
    for part in file.parts():
        if part.name.startswith("xl/worksheets/"):
            xml = part.content()
            names = set(re.findall(rb"""\sr=["']([A-Za-z]{1,7})[0-9]""", xml))
            lines = re.findall(rb"""\sr=["'][A-Za-z]*([0-9]{1,10})""", xml)
            cells += max(map(_column_number, names), default=0) * max(map(int, lines), default=0)
    if cells > MAX_CELLS:
        raise InputError(
            f"The sheets of {file.name} span more than {MAX_CELLS:,} cells."
            " Delete stray cells far from the table, or save it as CSV.",
            "file",
        )


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - 64) for place, letter in enumerate(letters.upper()[::-1]))
