"""A list of records that converts to JSON and data frames and shows as a table."""

import html
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

Record = TypeVar("Record", bound=NamedTuple)


def plain(value: Any) -> Any:
    """Records as dicts and tuples as lists, all the way down."""
    if not isinstance(value, tuple | list):
        is_mapping = not isinstance(value, str | float | int | None) and isinstance(value, Mapping)
        return {key: plain(part) for key, part in value.items()} if is_mapping else value
    parts = [plain(part) for part in value]
    return dict(zip(value._fields, parts, strict=True)) if hasattr(value, "_fields") else parts


def cell(value: Any) -> str:
    """A value as people read it in a table."""
    if value is None or value is False:
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    if isinstance(value, tuple | list):
        return ", ".join(cell(getattr(part, "name", part)) for part in value)
    return "yes" if value is True else str(value)


class Results(list[Record]):
    """An answer: its records, and what is known about them as a whole.

    `note` says why a list is empty or padded. `table_age` is the age in seconds of the learned
    item table behind it; the user's own ratings are always current.
    """

    method: str | None = None
    note: str | None = None
    table_age: float | None = None

    def __init__(self, kind: type[Record], records: Iterable[Record] = ()) -> None:
        super().__init__(records)
        self.kind: Any = kind
        self.fields = kind._fields

    def to_dict(self, rows: list[Any] | None = None) -> dict[str, Any]:
        """The JSON shape that the command line and the service share, or that around `rows`."""
        return {
            "users" if self.fields[0] == "user" else "items": plain(self) if rows is None else rows,
            "method": self.method,
            "note": self.note,
            "table_age": self.table_age,
        }

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(plain(self), schema=self.fields, infer_schema_length=None)

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(plain(self), columns=self.fields)

    def to_table(self) -> tuple[list[str], list[list[str]]]:
        """Header and rows of text, without the columns that say nothing."""
        columns = {
            field: [cell(getattr(record, field)) for record in self]
            for field in self.fields
            if field != "reasons"
        }
        shown = {field: cells for field, cells in columns.items() if any(cells)}
        return list(shown), [list(row) for row in zip(*shown.values(), strict=True)]

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in cells)}</tr>"

        header, rows = self.to_table()
        note = f"<p>{html.escape(self.note)}</p>" if self.note else ""
        return f"<table>{row('th', header)}{''.join(row('td', r) for r in rows)}</table>{note}"


# Text that starts like this is written after an apostrophe. Apostrophes already in front count
# too, so that reading can take exactly one away.
FORMULA_START = r"'*[=+\-@\t\r]"


def guarded(text: str) -> str:
    return f"'{text}" if re.match(FORMULA_START, text) else text
