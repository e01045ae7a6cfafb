"""Parameters that several commands share, and the decorators that add them."""

import functools
import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import typer

from reelgraph.cli.output import Format
from reelgraph.domain import checks
from reelgraph.methods.base import Method
from reelgraph.methods.options import Option
from reelgraph.ranking.request import OPTIONS
from reelgraph.recommender import DEFAULT_DB, connect
from reelgraph.stores.bolt.address import with_options

Command: TypeAlias = Callable[..., None]

User = Annotated[str, typer.Argument(help="The user's id.", show_default=False)]
Item = Annotated[str, typer.Argument(help="The item's id.", show_default=False)]
Count = Annotated[int, typer.Option("-n", help="How many to list.")]
ListLength = Annotated[
    int | None, typer.Option("-n", help="How many to list: 10, or with --among, all of those.")
]
Offset = Annotated[int, typer.Option(help="How many to skip, for the next page.")]
Output = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print.")]
MethodName = Annotated[str | None, typer.Option(help="By default, the most accurate one.")]
Why = Annotated[bool, typer.Option("--why", help="Give the reasons for each item.")]
Replace = Annotated[bool, typer.Option("--replace", help="Describe anew one that exists.")]
Svg = Annotated[Path | None, typer.Option(help="Also draw it, to this file.", dir_okay=False)]
Timestamp = Annotated[
    str | None,
    typer.Option(help="An ISO date or time, or seconds or milliseconds since 1970. Else now."),
]
Db = Annotated[
    str, typer.Option(envvar="REELGRAPH_DB", help="A file, or a bolt:// or neo4j:// address.")
]


def read_time(text: str | None) -> Any:
    """20240331 is read as a date, although it could also be a number of seconds since 1970."""
    is_date = text and re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", text)
    return (is_date and checks.as_datetime(text)) or text


def split_pair(given: str, form: str) -> tuple[str, str]:
    """The two sides of a flag's value. `form` shows how to write it, as in NAME=VALUE."""
    left, _, right = given.partition("=")
    if not left.strip() or not right:
        raise typer.BadParameter(f"Write {form}, not {given!r}.")
    return left.strip(), right


def _keyword(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def providing(
    name: str, added: Iterable[inspect.Parameter], call: Callable[[Command, dict[str, Any]], None]
) -> Callable[[Command], Command]:
    """Replace a command's parameter `name` by the `added` parameters on the command line.

    `call` receives a function that runs the command with a value for `name`, and the values of the
    added parameters.
    """
    added = list(added)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            values = {parameter.name: arguments.pop(parameter.name) for parameter in added}
            call(lambda provided: command(**arguments, **{name: provided}), values)

        kept = [p for p in inspect.signature(command).parameters.values() if p.name != name]
        wrapper.__signature__ = inspect.Signature([*kept, *added])  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in (*kept, *added)}
        return wrapper

    return decorate


def _flag(
    name: str, kind: Any, text: str, metavar: str | None = None, panel: str = "Reading files"
) -> inspect.Parameter:
    flag = f"--{name.replace('_', '-')}"
    declared = typer.Option(flag, help=text, metavar=metavar, rich_help_panel=panel)
    return _keyword(name, Annotated[kind, declared], False if kind is bool else None)


def _remote_flag(name: str, kind: Any, text: str) -> inspect.Parameter:
    return _flag(name, kind, text, "TEXT", "Neo4j and Memgraph")


_ADDRESS = [
    _keyword("db", Db, DEFAULT_DB),
    _remote_flag("database", str | None, "Which of the server's databases."),
    _remote_flag(
        "mapping",
        list[str] | None,
        "The graph's own names: a preset, a TOML file, or field=name. Repeat to combine.",
    ),
    _remote_flag("dialect", str | None, "neo4j or memgraph, if the server does not say."),
]


def _address(values: dict[str, Any]) -> str:
    return with_options(values.pop("db"), **values)


# This adds `--db` and a remote database's options, and passes them as one address, `db`.
with_address = providing("db", _ADDRESS, lambda command, values: command(_address(values)))


def with_graph(*, create: bool = False) -> Callable[[Command], Command]:
    """Add `--db`, and pass the open database as `graph`. Only commands that add data `create`."""

    def call(command: Command, values: dict[str, Any]) -> None:
        with connect(_address(values), create=create) as graph:
            command(graph)

    return providing("graph", _ADDRESS, call)


def _pass_given(command: Command, values: Mapping[str, Any]) -> None:
    command({name: value for name, value in values.items() if value is not None})


def with_method_options(methods: Iterable[type[Method]]) -> Callable[[Command], Command]:
    """Add a flag for each option of these methods, and pass those given as `options`."""
    helps: dict[str, dict[str, list[str]]] = {}
    for method in methods:
        for name, option in method.options().items():
            default = "" if option.default is None else f": {option.default}"
            helps.setdefault(name, {}).setdefault(option.help, []).append(method.name + default)

    def flag(name: str) -> inspect.Parameter:
        text = " ".join(f"{help} ({', '.join(uses)})." for help, uses in helps[name].items())
        return _flag(name, str | None, text, "VALUE", "Method options")

    return providing("options", map(flag, helps), _pass_given)


def with_request(
    but: Collection[str] = (), only: Collection[str] = OPTIONS
) -> Callable[[Command], Command]:
    """Add a flag for each filter and other option of a request, and pass them as `filters`."""
    kinds = {"switch": bool, "names": list[str] | None}

    def flag(name: str, option: Option) -> inspect.Parameter:
        text = f"{option.help}.{' Repeat it.' * (option.kind == 'names')}"
        kind = kinds.get(option.kind) or (str if option.words else option.number or str) | None
        return _flag(name, kind, text, panel="Filters")

    flags = [flag(name, OPTIONS[name]) for name in only if name not in but]
    return providing("filters", flags, _pass_given)


_COLUMN_FLAGS = {
    "user_column": ("user", "The user's column: its name or, with no header, its number."),
    "item_column": ("item", "The same for the item."),
    "rating_column": ("rating", "The same for the rating, or none for plain interactions."),
    "time_column": ("timestamp", "The same for the time, or none."),
}
_EVENT_COLUMN_FLAGS = {
    "event_column": ("event", "The column of the event's type, or none."),
    "value_column": ("value", "The column of an amount, such as a quantity or plays, or none."),
    "session_column": ("session", "The column of the visit or order, or none."),
}


def _pass_keywords(command: Command, values: dict[str, Any]) -> None:
    pairs = (split_pair(each, "MEANING=NAME") for each in values.pop("column") or ())
    named = {meaning.lower(): name for meaning, name in pairs}
    for flag, (meaning, _) in (_COLUMN_FLAGS | _EVENT_COLUMN_FLAGS).items():
        if name := values.pop(flag, None):
            named[meaning] = name
    values["columns"] = {m: None if name.lower() == "none" else name for m, name in named.items()}
    stated = values.pop("event_type", None) or ()
    values["event_types"] = dict(split_pair(each, "TYPE=READING") for each in stated)
    command({name: value for name, value in values.items() if value})


_TABLE_FLAGS = [
    *(_flag(name, str | None, text, "NAME") for name, (_, text) in _COLUMN_FLAGS.items()),
    _flag("column", list[str] | None, "Any other: title=Name. Repeat it.", "MEANING=NAME"),
    _flag("scale", str | None, "Lowest and highest rating: 0..10."),
    _flag("dates", Literal["day-first", "month-first"] | None, "How to read 01/02/2024."),
    _flag(
        "encoding", str | None, "For text that is neither Unicode nor Windows-1252, such as cp1251."
    ),
]
_IMPORT_FLAGS = [
    *(_flag(name, str | None, text, "NAME") for name, (_, text) in _EVENT_COLUMN_FLAGS.items()),
    _flag("event_type", list[str] | None, "Such as retoure=return. Repeat it.", "TYPE=READING"),
    _flag("item_lists", bool, "Each line is a user, then that user's items."),
    _flag("matrix", Literal["users", "items"] | None, "What the rows of a matrix are."),
    _flag("zeros", Literal["unrated", "rating"] | None, "What a rating of 0 means."),
]
# These pass the given flags as `reading`: keywords for `rate_file` and for `import_data`.
with_table_reading = providing("reading", _TABLE_FLAGS, _pass_keywords)
with_reading = providing("reading", _TABLE_FLAGS + _IMPORT_FLAGS, _pass_keywords)
