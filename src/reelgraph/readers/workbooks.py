"""Excel and OpenDocument workbooks: a table for each sheet."""

import io
import re
from typing import Any

from reelgraph.domain.errors import InputError
from reelgraph.readers import headers
from reelgraph.readers.archives import File
from reelgraph.readers.table import Table
from reelgraph.readers.text import Hints
from reelgraph.readers.values import cell_text

STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_CELLS = 20_000_000


def read_workbook(file: File, hints: Hints) -> list[Table]:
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
        shape = headers.find_shape(found[: headers.SAMPLE_ROWS], hints.names)
        headers.check_size(name, len(shape.columns))
        faults: list[headers.Fault] = []
        frame = headers.frame_of(found[shape.after :], shape.columns, faults)
        tables.append(headers.table_of(name, [frame], shape, faults, "row"))
    return tables


def _check_extent(file: File) -> None:
    """The library makes room for every cell up to the last: a far stray exhausts memory."""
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
