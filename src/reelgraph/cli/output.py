"""Printing for the commands. Results go to standard output, and all else to standard error."""

import csv
import json
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from reelgraph.domain.results import Results, cell, guarded, plain

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn

    from reelgraph.recommender import Recommender

_NUMBER = re.compile(r"-?[\d,]*\.?\d+(e[-+]\d+)?|")
_GAP = "   "
_MIN_COLUMN_WIDTH = 12


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def fail(message: str) -> NoReturn:
    note(f"Error: {message}")
    raise SystemExit(1)


def printable(text: str) -> str:
    """Replace control characters, so that stored text cannot send commands to the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def show(results: Results[Any], form: Format) -> None:
    if form is Format.JSON:
        print_json(results.to_dict())
    elif form is Format.CSV:
        print_csv(results.fields, results)
    elif results:
        print_table(*results.to_table())
    if results.note:
        note(results.note)


def show_record(
    record: NamedTuple,
    form: Format,
    shown: Mapping[str, str] | None = None,
    parts: Mapping[str, str] | None = None,
) -> None:
    """Print one record.

    A table has a line for each field that holds one value, with its text from `shown` if that has
    it. The lines of `parts` follow, in place of the other fields.
    """
    if form is Format.JSON:
        print_json(plain(record))
    elif form is Format.CSV:
        print_csv(record._fields, [record])
    else:
        fields = {
            name: "" if isinstance(value, tuple | Mapping) else cell(value)
            for name, value in record._asdict().items()
        }
        lines = [
            [name.replace("_", " "), text] for name, text in {**fields, **(shown or {})}.items()
        ]
        print_table([], [line for line in (*lines, *(parts or {}).items()) if line[1]])


def print_section(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A further table under the first, if it has rows."""
    if rows := list(rows):
        print()
        print_table(header, rows)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def print_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    def field(value: Any) -> Any:
        if isinstance(value, tuple | list | Mapping):
            return json.dumps(plain(value), ensure_ascii=False, default=str) if value else ""
        return guarded(value) if isinstance(value, str) else value

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([field(value) for value in row] for row in (header, *rows))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A terminal gets long cells wrapped to its width. A pipe gets one line per row."""
    # Rich's own Table takes seconds for a few thousand rows.
    from rich.cells import cell_len

    def aligned(text: str, width: int, to_right: bool) -> str:
        padding = " " * (width - cell_len(text))
        return padding + text if to_right else text + padding

    table = [[printable(text).replace("\n", " ") for text in row] for row in (header, *rows) if row]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    numeric = [bool(header) and all(map(_NUMBER.fullmatch, c)) for c in zip(*rows, strict=True)]
    available = shutil.get_terminal_size().columns - len(_GAP) * (len(widths) - 1)
    while sys.stdout.isatty() and sum(widths) > available and max(widths) > _MIN_COLUMN_WIDTH:
        widths[widths.index(max(widths))] -= 1
    for number, row in enumerate(table):
        wrapped = (
            textwrap.wrap(text, width) if cell_len(text) > width else [text]
            for text, width in zip(row, widths, strict=True)
        )
        for line in zip_longest(*wrapped, fillvalue=""):
            cells = zip_longest(line, widths, numeric)
            print(_GAP.join(aligned(*each) for each in cells).rstrip())
        if header and not number:
            print("─" * (sum(widths) + len(_GAP) * (len(widths) - 1)))


def progress_bar(*columns: "str | ProgressColumn") -> "Progress":
    """A bar that shows only on a terminal, and disappears when the work ends."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def show_answer(graph: "Recommender", results: Results[Any], form: Format) -> None:
    show(results, form)
    note_if_synthetic(graph)


def note_if_synthetic(graph: "Recommender") -> None:
    if graph.synthetic:
        note("These ratings are synthetic.")
