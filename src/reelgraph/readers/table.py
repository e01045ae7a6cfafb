"""This module holds a table of raw cells, reads its columns, and records its bad rows."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, cast, get_args

import polars as pl

from reelgraph.domain.checks import MAX_TEXT_LENGTH, MAX_YEAR
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import MAX_ID_LENGTH, Settings, latest_time, why_too_late
from reelgraph.readers import values
from reelgraph.readers.names import flag, plain
from reelgraph.readers.times import AmbiguousDateError, DateOrder, as_timestamps, as_years
from reelgraph.readers.values import per_value

Fault: TypeAlias = tuple[int, str, str]  # It holds a line number, its text and its problem.
# Each part is the name of a table in `Dataset.of` and a frame to add to that table.
Parts: TypeAlias = Iterator[tuple[str, pl.DataFrame]]

_FAULT = {"line": pl.UInt32, "column": pl.String, "value": pl.String, "problem": pl.String}
_SHOWN_LENGTH, SHOWN_COLUMNS = 80, 30  # A message shows this much of a cell and of a header.
FEW_ROWS = 100  # This many rows are enough to tell the form of a table or a column.
TOP_RATING = 10  # Numbers up to this one may be ratings.


class BadRow(NamedTuple):
    """`column` is None where the whole line is at fault."""

    file: str
    line: int
    column: str | None
    value: str
    problem: str

    def __str__(self) -> str:
        return self.described("line")

    def described(self, unit: str) -> str:
        column = "" if self.column is None else f", column {self.column}"
        value = repr(self.value) if self.value.strip() else "an empty cell"
        return f"{self.file}, {unit} {self.line}{column}: {value} {self.problem}"


@dataclass(eq=False)
class Table:
    """Reading a column gives null for each cell that cannot be read, and records why.

    `lines` says where each row is in its file, counted in `unit`s. `notes` tell what was assumed.
    The text of a `verbatim` table is not trimmed, and may be empty. `whole` is the table that
    this one was taken from.
    """

    name: str
    cells: pl.DataFrame
    lines: pl.Series
    has_header: bool = True
    unit: str = "line"
    verbatim: bool = False
    notes: list[str] = field(default_factory=list)
    whole: "Table | None" = None
    _faults: list[pl.DataFrame] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def columns(self) -> list[str]:
        return self.cells.columns

    def find(self, *names: str) -> str | None:
        """Return the column with the first of these names that exists, in any case and spacing."""
        return next((c for name in names for c in self.columns if plain(c) == plain(name)), None)

    def named(self, name: str) -> str | None:
        """Return the column that the caller means. An exact name comes before a similar one."""
        return name if name in self.columns else self.find(name)

    def other_columns(self, used: Iterable[str | None]) -> list[str]:
        skipped = set(used)
        return [column for column in self.columns if column not in skipped]

    def unclear(self, doubt: str, meaning: str, *choices: str) -> InputError:
        """Return an error that asks which of several columns has this meaning."""
        flags = " or ".join(flag(meaning, choice) for choice in choices)
        return InputError(f"In {self.name}, {doubt}. Say which: {flags}.", "columns")

    def text(self, column: str, limit: int = MAX_TEXT_LENGTH) -> pl.Series:
        self._check_text(column, limit)
        return per_value(self.cells[column], values.as_text if self.verbatim else values.tidied)

    def enum(self, column: str) -> pl.Series:
        """Return the cells as an Enum, and keep them so. Each distinct text is then read once."""
        if not isinstance(self.cells[column].dtype, pl.Enum):
            self.cells = self.cells.with_columns(values.as_enum(values.as_text(self.cells[column])))
        return self.cells[column]

    def ids(self, column: str, *, required: bool = True) -> pl.Series:
        """Return integers or an Enum, which are smaller than text. `Dataset.of` accepts both."""
        ids = self.cells[column]
        if not ids.dtype.is_integer():
            ids = self.enum(column)
            self._check_text(column, MAX_ID_LENGTH)
            if not self.verbatim:
                self._reject_text(
                    column,
                    lambda text: text.str.contains(r"^\s*\d([.,]\d+)?[Ee]\+\d+\s*$"),
                    "is a long id that was rounded. Save the column as text",
                )
                ids = _clean_ids(ids)
        if required:
            self.reject(ids.is_null(), column, "is not an id")
        return ids

    def numbers(self, column: str) -> pl.Series:
        numbers = per_value(self.cells[column], values.as_numbers)
        self.reject(self._unread(column, numbers, blank_only=True), column, "is not a number")
        return numbers

    def amounts(self, column: str) -> pl.Series:
        """Read prices and counts, and reject no row.

        1,200 is read as the column's other numbers show, or else as those of other columns do.
        """
        cells, evidence = self.cells[column], 0
        if not cells.dtype.is_numeric():
            texts = values.as_text(cells.unique())
            if texts.str.contains(r"[.,][0-9]{3}([^0-9]|$)").any():
                evidence = values.comma_evidence(texts) or (self.whole or self)._comma_evidence()
                if not evidence and len(unclear := values.read_two_ways(texts).sort()):
                    self.notes.append(
                        f"has numbers in {column} that read two ways. {unclear[0]!r} was read as"
                        f" {values.as_amounts(unclear)[0]:g}; write it without a thousands mark if"
                        " that is wrong"
                    )
        return per_value(cells, lambda some: values.as_amounts(some, decimal_comma=evidence > 0))

    def _comma_evidence(self) -> int:
        texts = (cells for cells in self.cells.head(10 * FEW_ROWS) if not cells.dtype.is_numeric())
        return sum(map(values.comma_evidence, texts))

    def whole_numbers(self, column: str) -> pl.Series:
        numbers = per_value(self.cells[column], values.as_numbers)
        whole = numbers.set(numbers % 1 != 0, None).cast(pl.Int64, strict=False)
        return self.checked(column, whole, "is not a whole number")

    def years(self, column: str) -> pl.Series:
        """Read years. One that cannot be read is no fault, since the item is still useful."""
        years = per_value(self.cells[column], values.as_numbers if self.verbatim else as_years)
        years = years.set((years % 1 != 0) | ~years.is_between(0, MAX_YEAR), None).cast(pl.Int64)
        if len(odd := self.cells[column].filter(self._unread(column, years))):
            self.notes.append(
                f"has years that were left unknown: {len(odd):,}, such as {odd[0]!r:.80}"
            )
        return years.replace(0, None)

    def seconds(self, column: str, dates: DateOrder | None) -> pl.Series:
        """Read times, and reject no row."""
        if dates not in (None, *get_args(DateOrder)):
            raise InputError(f"dates must be day-first or month-first, not {dates!r}.", "dates")
        try:
            return per_value(self.cells[column], lambda cells: as_timestamps(cells, dates))
        except AmbiguousDateError as error:
            (value,) = error.args
            line = self.lines.filter(self.text(column) == value)[0]
            problem = "reads two ways. Say which with --dates day-first or --dates month-first."
            fault = BadRow(self.name, line, column, value, problem)
            raise InputError(fault.described(self.unit), "dates") from None

    def timestamps(self, column: str, dates: DateOrder | None = None) -> pl.Series:
        seconds = self.seconds(column, dates)
        if (late := seconds > (latest := latest_time())).any():
            # Only a count since 1970 can be in the wrong unit. A date has no unit to name.
            counts = values.as_numbers(self.cells[column].filter(late)).fill_null(0)
            why = [why_too_late(n if n > latest else math.inf) for n in counts]
            self.reject(late, column, pl.Series(why))
        return self.checked(column, seconds, "is not a date or time, such as 2021-08-30")

    def checked(self, column: str, read: pl.Series, problem: str) -> pl.Series:
        """Reject the cells that hold a value but were read as null, and return `read`."""
        self.reject(self._unread(column, read), column, problem)
        return read

    def reject(self, mask: pl.Series, column: str, problem: str | pl.Series) -> None:
        """Record bad rows. `problem` follows the cell's value, as in "is not a number"."""
        if mask.any():
            shown = values.as_text(self.cells[column].filter(mask)).str.head(_SHOWN_LENGTH)
            faults = {"line": self.lines.filter(mask), "value": shown.fill_null("")}
            self._faults.append(
                pl.DataFrame(faults).select(
                    "line", pl.lit(column).alias("column"), "value", problem=pl.lit(problem)
                )
            )

    def reject_lines(self, faults: Iterable[Fault]) -> None:
        """Record (line, text, problem) for lines that could not even be split into cells."""
        if rows := [(line, None, text[:_SHOWN_LENGTH], problem) for line, text, problem in faults]:
            self._faults.append(pl.DataFrame(rows, schema=_FAULT, orient="row"))

    def drop(self, mask: pl.Series) -> None:
        """Remove rows that are neither data nor faults."""
        self.cells, self.lines = self.cells.filter(~mask), self.lines.filter(~mask)

    @property
    def good(self) -> pl.Series:
        return ~self.lines.is_in(self._first_faults()["line"].implode())

    def good_rows(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Drop the bad rows from a frame that has one row for each row of the table."""
        return frame.filter(self.good) if self._faults else frame

    def bad_rows(self) -> list[BadRow]:
        return [BadRow(self.name, *row) for row in self._first_faults().iter_rows()]

    def check(self, advice: str = "") -> None:
        """Raise for the first bad row, if there is one."""
        if self._faults:
            faults = self._first_faults()
            first = BadRow(self.name, *faults.row(0)).described(self.unit).removesuffix(".")
            more = f" {len(faults):,} {self.unit}s are bad in all." if len(faults) > 1 else ""
            raise InputError(f"{first}.{more} {advice}".strip(), "file")

    def _first_faults(self) -> pl.DataFrame:
        faults = pl.concat([pl.DataFrame(schema=_FAULT), *self._faults], how="vertical_relaxed")
        return faults.unique("line", keep="first").sort("line")

    def _unread(self, column: str, read: pl.Series, *, blank_only: bool = False) -> pl.Series:
        unread = read.is_null()
        if not unread.any():
            return unread
        silent = (lambda c: values.trimmed(c).is_null()) if blank_only else values.says_nothing
        return unread & ~per_value(self.cells[column], silent)

    def _check_text(self, column: str, limit: int) -> None:
        too_long = f"is longer than {limit:,} characters"
        self._reject_text(column, lambda text: text.str.len_chars() > limit, too_long)
        self.check_characters(column)

    def check_characters(self, column: str) -> None:
        not_text = "holds a character that is not text"
        self._reject_text(column, lambda text: text.str.contains("\0", literal=True), not_text)

    def _reject_text(
        self, column: str, test: Callable[[pl.Series], pl.Series], problem: str
    ) -> None:
        cells = self.cells[column]
        if not isinstance(cells.dtype, pl.Enum) or test(cells.dtype.categories).any():
            self.reject(per_value(cells, lambda some: test(values.as_text(some))), column, problem)


class ParsedSource(NamedTuple):
    """This is a parsed table, or a whole graph if `table` is None.

    Only graphs and their exports have `settings`, and their `frames` are named as a dataset's.
    `attributes` maps the columns that describe items to the names that they ask for. `guests`
    counts the rows that had no user.
    """

    name: str
    kind: str
    columns: dict[str, str]
    frames: dict[str, pl.DataFrame]
    attributes: dict[str, str]
    table: Table | None = None
    settings: Settings | None = None
    guests: int = 0

    @property
    def ratings(self) -> pl.Series:
        rated = (frame["rating"] for frame in self.frames.values() if "rating" in frame)
        return next(rated, pl.Series("rating", dtype=pl.Float64))

    def good_rows(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame if self.table is None else self.table.good_rows(frame)


def _clean_ids(cells: pl.Series) -> pl.Series:
    texts = cast("pl.Enum", cells.dtype).categories
    ids = values.as_ids(texts)
    return cells if ids.equals(texts) else per_value(cells, lambda _: values.as_enum(ids))
