"""Parameters that several commands share, and the decorators that add them."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from reelgraph.cli.output import Format
from reelgraph.methods.base import Method
from reelgraph.recommender import DEFAULT_DB, connect
from reelgraph.stores.bolt_address import with_options

Command: TypeAlias = Callable[..., None]

User = Annotated[str, typer.Argument(help="The user's id.", show_default=False)]
Item = Annotated[str, typer.Argument(help="The item's id.", show_default=False)]
Count = Annotated[int, typer.Option("-n", help="How many to list.")]
Offset = Annotated[int, typer.Option(help="How many to skip, for the next page.")]
Output = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print.")]
MethodName = Annotated[str | None, typer.Option(help="By default, the most accurate one.")]
Why = Annotated[bool, typer.Option("--why", help="Give the reasons for each item.")]
IncludeRated = Annotated[bool, typer.Option("--include-rated", help="Keep items already rated.")]
HideAvoided = Annotated[
    bool, typer.Option("--hide-avoided", help="Leave out what `avoid` would list.")
]
Svg = Annotated[Path | None, typer.Option(help="Also draw it, to this file.", dir_okay=False)]
Db = Annotated[
    str, typer.Option(envvar="REELGRAPH_DB", help="A file, or a bolt:// or neo4j:// address.")
]


def keyword(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def providing(
    name: str, added: Iterable[inspect.Parameter], call: Callable[[Command, dict[str, Any]], None]
) -> Callable[[Command], Command]:
    """Swap a command's parameter `name` for several on the command line.

    `call` gets the command, which still lacks that one argument, and the added values.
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


def _server_option(name: str, kind: Any, text: str) -> inspect.Parameter:
    declared = typer.Option(help=text, metavar="TEXT", rich_help_panel="Neo4j and Memgraph")
    return keyword(name, Annotated[kind, declared])


_ADDRESS = [
    keyword("db", Db, DEFAULT_DB),
    _server_option("database", str | None, "Which of the server's databases."),
    _server_option(
        "mapping",
        list[str] | None,
        "The graph's own names: a preset, a TOML file, or field=name. Repeat to combine.",
    ),
    _server_option("dialect", str | None, "neo4j or memgraph, if the server does not say."),
]


def _address(values: dict[str, Any]) -> str:
    return with_options(values.pop("db"), **values)


# Adds `--db` and a server's options, and passes them as `db`: one text that `connect` takes.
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
        declared = typer.Option(help=text, metavar="VALUE", rich_help_panel="Method options")
        return keyword(name, Annotated[str | None, declared])

    return providing("options", map(flag, helps), _pass_given)


def _filter(name: str, kind: Any, text: str, default: Any = None) -> inspect.Parameter:
    declared = typer.Option(f"--{name.replace('_', '-')}", help=text, rich_help_panel="Filters")
    return keyword(name, Annotated[kind, declared], default)


# Passes `filters`: keywords of `recommend`.
with_filters = providing(
    "filters",
    [
        _filter("genre", list[str] | None, "Only this genre. Repeat to require several."),
        _filter("person", list[str] | None, "Only with this actor or director, by name or id."),
        _filter("min_year", int | None, "Only from this year on."),
        _filter("max_year", int | None, "Only up to this year."),
        _filter("exclude", list[str] | None, "Leave out this item. Repeat for more."),
        _filter("variety", float, "From 0 to 1: trade score for a more mixed list.", 0.0),
    ],
    _pass_given,
)
