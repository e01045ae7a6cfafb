"""This module builds a table from rows of text: it finds the header and drops empty rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeAlias

import polars as pl

from reelgraph.domain.errors import InputError
from reelgraph.readers.names import count_names
from reelgraph.readers.table import Fault, Table
from reelgraph.readers.values import as_enum, own_categories, per_value, trimmed

Row: TypeAlias = tuple[int, list[str]]  # A row is a line number and the cells of that line.

MAX_COLUMNS = 2_000
_CELLS_PER_BYTE, _SPARE_CELLS = 4, 10**6
LINE = "\0line"  # No column of a file can have this name.

_REMARK = re.compile(r"\s*(#|%|```|sep=)")
_TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)
_MANY_ROWS = 5_000


class Shape(NamedTuple):
    """Rows up to line `after` are not data. `known` counts the usual names in the header."""

    columns: list[str]
    after: int
    has_header: bool
    known: int = 0


def filled_width(cells: Sequence[str]) -> int:
    """Count the cells, leaving out empty ones at the end."""
    return next((len(cells) - n for n, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def find_shape(sample: Sequence[Row], names: Collection[str]) -> Shape:
    """The header is the row with most usual names, or else a first row of words above numbers."""
    rows = [(line, cells) for line, cells in sample if filled_width(cells)]
    if rows:
        line, cells = max(rows, key=lambda row: count_names(row[1], names))
        if (known := count_names(cells, names)) > 1:
            return Shape(distinct_names(cells), line, True, known)
    while rows and _REMARK.match(rows[0][1][0]):
        rows.pop(0)
    if not rows:
        return Shape([], max((line for line, _ in sample), default=0), False)
    width = Counter(filled_width(cells) for _, cells in rows).most_common(1)[0][0]
    # Rows of one cell above a wider header are its title.
    top = next(n for n, (_, cells) in enumerate(rows) if filled_width(cells) >= min(width, 2))
    line, cells = rows[top]
    if len(cells) > 2 and {len(row) for _, row in rows} == {len(cells)} and _counts_up(cells):
        raise InputError(
            f"Line {line} ({','.join(cells)}) may be data, or the header that pandas gives unnamed"
            " columns. Put a header such as user,item,rating above it, or in its place.",
            "file",
        )
    known = count_names(cells, names)
    if _is_header(cells, known, [cells for _, cells in rows[top + 1 :]]):
        return Shape(distinct_names(cells), line, True, known)
    width = max(width, filled_width(rows[0][1]))
    return Shape([str(n + 1) for n in range(width)], rows[0][0] - 1, False)


def _counts_up(cells: Sequence[str]) -> bool:
    return all(cell == str(place) for place, cell in enumerate(cells))


def _is_header(cells: Sequence[str], known: int, below: Sequence[Sequence[str]]) -> bool:
    has_digit = re.compile(r"\d").search
    # Above a matrix, only the corner is a name or empty. The other cells are ids.
    if filled_width(cells) > 2 and (count_names(cells[:1]) or not cells[0].strip()):
        return True
    if any(map(has_digit, cells)):
        return False
    columns = zip(cells, zip_longest(*below, fillvalue=""), strict=False)
    said = ([cell for cell in column if cell.strip()] for name, column in columns if name.strip())
    return known > 0 or (len(cells) > 1 and any(c and all(map(has_digit, c)) for c in said))


def distinct_names(cells: Iterable[str]) -> list[str]:
    """A column without a name gets its number; a second "rating" becomes "rating (2)"."""
    seen: Counter[str] = Counter()
    names = []
    for place, cell in enumerate(cells, 1):
        # Polars would take * and ^...$ for patterns.
        name = wanted = cell.strip().lstrip("^*\0") or str(place)
        while seen[name]:
            seen[wanted] += 1
            name = f"{wanted} ({seen[wanted]})"
        seen[name] += 1
        names.append(name)
    return names


def check_size(name: str, width: int, lines: int = 0, size: int = 0) -> None:
    """Refuse a table that would take far more memory than `size` once short rows are padded."""
    if width > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns.", "file")
    if width * lines > _CELLS_PER_BYTE * size + _SPARE_CELLS:
        raise InputError(f"{name} is no table: most of its lines lack most of its columns.", "file")


def frame_of(rows: Iterable[Row], columns: Sequence[str], faults: list[Fault]) -> pl.DataFrame:
    width, lines, kept = len(columns), [], []
    for line, cells in rows:
        if len(cells) > width and (count := filled_width(cells)) > width:
            problem = f"has {count} cells, not {width}. Put quotes around a cell with a separator"
            faults.append((line, " | ".join(cells), problem))
        elif cells:
            lines.append(line)
            kept.append(cells if len(cells) == width else (cells + [""] * width)[:width])
    frame = pl.DataFrame(kept, schema=dict.fromkeys(columns, pl.String), orient="row")
    return frame.with_columns(pl.Series(LINE, lines, pl.UInt32))


def table_of(
    name: str, parts: Iterable[pl.DataFrame], shape: Shape, faults: list[Fault], unit: str = "line"
) -> Table:
    """Join frames of text, each with a LINE column. `faults` may grow while they are made."""
    frame = _concatenated(parts)
    frame = _without_filler(frame, shape) if frame.width > 1 else frame.clear()
    table = Table(name, frame.drop(LINE), frame[LINE], shape.has_header, unit)
    table.reject_lines(faults)
    last = table.cells.row(-1, named=True) if len(table) > 1 else {}
    column = next((column for column, cell in last.items() if cell and cell.strip()), None)
    if column and _TOTAL.fullmatch(last[column].strip()):
        problem = "starts a row of totals, which is not data. Remove that row"
        table.reject(table.lines == table.lines[-1], column, problem)
    return table


def _concatenated(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Join frames. Repeating columns become Enums, which take a quarter of the memory."""
    repeating: dict[str, pl.Categorical] | None = None
    frames = []
    for part in parts:
        if repeating is None:
            repeating = {
                cells.name: own_categories()
                for cells in part.drop(LINE)
                if len(cells) > _MANY_ROWS and cells.approx_n_unique() < len(cells) / 2  # type: ignore[operator]
            }
        frames.append(part.cast({c: kind for c, kind in repeating.items() if c in part.columns}))
    frame = pl.concat(frames, how="diagonal")
    return frame.with_columns(as_enum(frame[column]) for column in repeating or ())


def _without_filler(frame: pl.DataFrame, shape: Shape) -> pl.DataFrame:
    """Drop empty rows, code fences, and the repeated headers of files that were joined."""

    def may_be_filler(cells: pl.Series) -> pl.Series:
        text = trimmed(cells)
        return text.is_null() | (text == column) | text.str.starts_with("```")

    rows = frame
    for column in (name for name in frame.columns if name != LINE):
        rows = rows.filter(per_value(rows[column], may_be_filler).fill_null(True))
    if not shape.has_header:  # The column names are then numbers, which may also be data.
        numbered = (
            pl.col(c).cast(pl.String).str.strip_chars().eq_missing(c) for c in shape.columns
        )
        rows = rows.filter(~pl.any_horizontal(numbered))
    return frame.filter(~pl.col(LINE).is_in(rows[LINE].implode())) if len(rows) else frame
