"""This module reads CSV and other text that has a separator between its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import polars as pl

from reelgraph.readers import headers
from reelgraph.readers.headers import LINE, Row, Shape
from reelgraph.readers.table import FEW_ROWS, Fault, Table
from reelgraph.readers.text import MAX_LINE_LENGTH, Hints
from reelgraph.readers.values import as_enum, per_value

SEPARATORS = ("\t", "::", ";", ",", "|", " ")
_SAMPLE_BYTES = 2**18
_NEARLY_ALL = 0.9
_SPACE_PENALTY = 0.1  # The space is the separator only if it fits this much better than others.
# In the Netflix Prize's files, a line such as "17:" names the item of the lines below it.
_HEADING = r'^\s*"?([0-9]+):[\s",;|]*$'


def read_delimited(name: str, first: bytes, others: Iterable[bytes], hints: Hints) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_LINE_LENGTH))
    head = _lines(first[:_SAMPLE_BYTES].decode(errors="ignore"))[:FEW_ROWS]
    grouped = re.match(_HEADING, next(filter(str.strip, head), ""))
    data = ["" if grouped and re.match(_HEADING, line) else line for line in head]
    samples = {mark: list(_split(data, mark, 0, [])) for mark in SEPARATORS}
    shapes = {mark: headers.find_shape(sample, hints.names) for mark, sample in samples.items()}
    separator = max(SEPARATORS, key=lambda mark: _fit(mark, samples[mark], shapes[mark]))
    shape = shapes[separator]._replace(after=0) if grouped else shapes[separator]
    if (hints.item_lists and shape.known < 2) or _are_item_lists(samples[" "]):
        return _read_item_lists(name, chain([first], others))
    faults: list[Fault] = []

    def parts() -> Iterator[pl.DataFrame]:
        done = shape.after
        for block in chain([first[len("".join(head[:done]).encode()) :]], others):
            ends = int(np.count_nonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n")))
            headers.check_size(name, len(shape.columns), ends, len(block))
            part = _read_plain(block, separator, shape.columns, done)
            if part is None or len(part) != ends + 1:
                lines = _lines(block.decode())
                headers.check_size(name, len(shape.columns), len(lines), len(block))
                rows = _split(lines, separator, done, faults)
                yield headers.frame_of(rows, shape.columns, faults)
                done += len(lines)
            else:
                yield part
                done += len(part)

    table = headers.table_of(name, parts(), shape, faults)
    return _ungrouped(table) if grouped and table.columns else table


def _ungrouped(table: Table) -> Table:
    """Move each heading, such as "17:", into the second column of the lines below it."""
    first, *others = table.cells
    headings = per_value(first, lambda cells: as_enum(cells.str.extract(_HEADING)))
    columns = enumerate([first, headings.forward_fill(), *others], 1)
    table.cells = pl.DataFrame({str(n): cells for n, cells in columns}).filter(headings.is_null())
    table.lines, table.has_header = table.lines.filter(headings.is_null()), False
    return table


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _fit(separator: str, sample: Sequence[Row], shape: Shape) -> tuple[int, bool, float, int]:
    """Score a separator. The right one finds the header and gives most rows the same width."""
    data = [cells for line, cells in sample if line > shape.after and headers.filled_width(cells)]
    widths = Counter(map(len, data))
    width, count = widths.most_common(1)[0] if widths else (len(shape.columns), 0)
    agreement = count / max(widths.total(), 1) if width > 1 else 0.0
    known = shape.known if shape.known > 1 else 0
    if separator != " ":
        return known, agreement > _NEARLY_ALL, agreement, width
    # Titles hold spaces too, so a space separates only with a header or numbers at line ends.
    known = known if width == len(shape.columns) else 0
    numbered = sum("".join(cells).rstrip()[-1].isdigit() for cells in data) > _NEARLY_ALL * len(
        data
    )
    likely = known or (numbered and agreement > 0.5)
    return known, False, agreement - _SPACE_PENALTY if likely else -1, width


def _read_plain(
    block: bytes, separator: str, columns: Sequence[str], done: int
) -> pl.DataFrame | None:
    """Read regular text with Polars, twenty times faster than `csv`. Return None for other text."""
    quoted = b'"' in block and separator != "::"
    if (
        not (block and columns)
        or (b"\r" in block and block.count(b"\r") != block.count(b"\r\n"))
        or (quoted and (b'\\"' in block or re.search(rb"[,;|\t] +\"", block)))
        or (separator == " " and (b"  " in block or b"\n " in block or block.startswith(b" ")))
    ):
        return None
    # To Polars, "::" is two separators around an empty cell.
    step = len(separator)
    places = [str(place) for place in range((len(columns) - 1) * step + 1)]
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=separator[0],
            quote_char='"' if quoted else None,
            schema=dict.fromkeys(places, pl.String),
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    if step > 1 and any(frame[gap].null_count() < len(frame) for gap in places[1::step]):
        return None
    frame = frame.select(places[::step]).rename(dict(zip(places[::step], columns, strict=True)))
    return frame.with_row_index(LINE, done + 1)


def _split(lines: Sequence[str], separator: str, done: int, faults: list[Fault]) -> Iterator[Row]:
    """Yield rows as a spreadsheet would read them. A stray quote spoils only its own line."""
    if separator == "::":
        yield from enumerate((line.rstrip("\r\n").split("::") for line in lines), done + 1)
        return
    place = reread = 0
    while place < len(lines):
        # Looking far ahead for each of many missing quotes would take quadratic time.
        start, stop = place, len(lines) if reread < 2 * len(lines) else place + 1
        rest = map(lines.__getitem__, range(start, stop))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield done + place + 1, cells
                place = start + reader.line_num
        except csv.Error:
            line = lines[place].rstrip("\r\n")
            place += 1
            reread += start + reader.line_num - place
            if separator in "\t|":  # Such files are often written with no quoting.
                yield done + place, line.split(separator)
            elif line.replace('\\"', "").count('"') % 2:
                faults.append((done + place, line, "has a quote that is never closed"))
            else:
                escape = "\\" if '\\"' in line else None  # MySQL escapes quotes so.
                lenient = csv.reader(
                    [line], delimiter=separator, skipinitialspace=True, escapechar=escape
                )
                yield done + place, next(lenient)


def _are_item_lists(sample: Sequence[Row]) -> bool:
    """Tell whether lines hold a user and then any number of items, all as plain numbers."""
    texts = [" ".join(cells) for _, cells in sample]
    lines = [ids for text in texts if (ids := text.split())]
    widths = Counter(map(len, lines))
    if len(widths) < 2 or not all(cell.isdecimal() for ids in lines for cell in ids):
        return False
    usual = max(widths.values()) / len(lines)
    if max(widths) > 4:
        return usual <= _NEARLY_ALL
    # Lines this short could be ratings with a cell missing.
    users = {ids[0] for ids in lines}
    return usual <= 0.5 and len(users) == len(lines) and not any("\t" in text for text in texts)


def _read_item_lists(name: str, blocks: Iterable[bytes]) -> Table:
    lines = [line for block in blocks for line in _lines(block.decode())]
    ids = pl.col("text").str.extract_all(r"[^\s,;]+")
    frame = (
        pl.DataFrame({"text": lines}, schema={"text": pl.String})
        .with_row_index(LINE, 1)
        .select(LINE, user=ids.list.first(), item=ids.list.slice(1))
        .explode("item")
        .drop_nulls()
    )
    notes = ["has no header, so each line was read as a user and then that user's items"]
    return Table(name, frame.drop(LINE), frame[LINE], notes=notes)
