"""cypher."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from reelgraph.cli import parameters as p
from reelgraph.cli.output import Format, note, print_csv, print_json, print_table
from reelgraph.errors import InputError
from reelgraph.recommender import Recommender

commands = typer.Typer()


@commands.command()
@p.with_graph()
def cypher(
    graph: Recommender,
    query: Annotated[str | None, typer.Argument(help="One statement.", show_default=False)] = None,
    file: Annotated[
        Path | None, typer.Option(help="Read the statement from this file.", dir_okay=False)
    ] = None,
    param: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=TEXT", help="A parameter. For a number or other JSON, write NAME:=JSON."
        ),
    ] = None,
    form: p.Output = Format.TABLE,
) -> None:
    """Run a Cypher query. On a local file it runs on a copy, and can only read."""
    if (query is None) == (file is None):
        raise typer.BadParameter("Give a QUERY, or else a file with --file.")
    rows = graph.cypher(_read(file) if file else query or "", dict(map(_parameter, param or ())))
    if form is Format.JSON:
        print_json(rows.to_dict())
    elif form is Format.CSV:
        print_csv(rows.fields, (list(row.values()) for row in rows))
    elif rows:
        print_table(*rows.to_table())
    else:
        note("No rows.")


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.", "file") from None


def _parameter(given: str) -> tuple[str, Any]:
    """Text unless marked otherwise: ids are text, though most look like numbers."""
    name, sign, value = given.removeprefix("$").partition("=")
    if not sign:
        raise typer.BadParameter(f"Write --param NAME=TEXT or NAME:=JSON, not {given!r}.")
    if not name.endswith(":"):
        return name, value
    try:
        return name[:-1], json.loads(value)
    except (ValueError, RecursionError):
        raise typer.BadParameter(f"{value!r} is not JSON. For text, write NAME=TEXT.") from None
