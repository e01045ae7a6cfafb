"""The flags that say how to read a file."""

import inspect
from typing import Annotated, Any, Literal

import typer

from reelgraph.cli.parameters import Command, keyword, providing

Dates = Literal["day-first", "month-first"]
DATES_HELP = "How to read 01/02/2024."
ENCODING_HELP = "For text that is neither Unicode nor Windows-1252, such as cp1251."

_COLUMN_FLAGS = {
    "user_column": ("user", "The user's column: its name or, with no header, its number."),
    "item_column": ("item", "The same for the item."),
    "rating_column": ("rating", "The same for the rating, or none for plain interactions."),
    "time_column": ("timestamp", "The same for the time, or none."),
}


def _flag(name: str, kind: Any, text: str, metavar: str | None = None) -> inspect.Parameter:
    flag = f"--{name.replace('_', '-')}"
    declared = typer.Option(flag, help=text, metavar=metavar, rich_help_panel="Reading files")
    return keyword(name, Annotated[kind, declared], False if kind is bool else None)


def _pass_keywords(command: Command, values: dict[str, Any]) -> None:
    named = dict(map(_split, values.pop("column") or ()))
    for flag, (meaning, _) in _COLUMN_FLAGS.items():
        if name := values.pop(flag):
            named[meaning] = name
    values["columns"] = {m: None if name.lower() == "none" else name for m, name in named.items()}
    negative: dict[str, list[str]] = {}
    for column, value in map(_split, values.get("negative") or ()):
        negative.setdefault(column, []).extend([] if value.lower() == "none" else [value])
    values["negative"] = negative
    command({name: value for name, value in values.items() if value})


def _split(flag: str) -> tuple[str, str]:
    left, _, right = flag.partition("=")
    if not right:
        raise typer.BadParameter(f"Write MEANING=NAME or COLUMN=VALUE, not {flag!r}.")
    return left.strip().lower(), right


_TABLE_FLAGS = [
    *(_flag(name, str | None, text, "NAME") for name, (_, text) in _COLUMN_FLAGS.items()),
    _flag("column", list[str] | None, "Any other: title=Name. Repeat it.", "MEANING=NAME"),
    _flag("scale", str | None, "Lowest and highest rating: 0..10."),
    _flag("dates", Dates | None, DATES_HELP),
    _flag("encoding", str | None, ENCODING_HELP),
]
# Each passes `reading`: the keywords of `rate_file`, or of `import_data`, that were given.
with_table_reading = providing("reading", _TABLE_FLAGS, _pass_keywords)
with_reading = providing(
    "reading",
    [
        *_TABLE_FLAGS,
        _flag("item_lists", bool, "Each line is a user, then that user's items."),
        _flag("matrix", Literal["users", "items"] | None, "What the rows of a matrix are."),
        _flag("zeros", Literal["unrated", "rating"] | None, "What a rating of 0 means."),
        _flag(
            "negative", list[str] | None, "Marks a dislike or return. Repeat it.", "COLUMN=VALUE"
        ),
    ],
    _pass_keywords,
)
