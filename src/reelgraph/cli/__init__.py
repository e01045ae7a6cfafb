"""The command line. Each command parses its arguments, calls `Recommender` and prints."""

import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from reelgraph import __version__
from reelgraph.cli.output import fail
from reelgraph.domain.errors import ReelgraphError

# The commands of each module, in the order of the help. A command loads only its own module.
_MODULES = {
    "demo": ("demo",),
    "data": ("import", "export", "cypher"),
    "ratings": ("rate", "unrate"),
    "events": ("record", "forget"),
    "lists": ("recommend", "avoid", "explain", "neighbors", "compare", "batch"),
    "items": ("search", "similar", "explore", "node", "item"),
    "users": ("user",),
    "evaluation": ("evaluate",),
    "database": ("serve", "stats", "settings", "mapping", "refresh", "backup", "restore"),
}


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"reelgraph {__version__}")
        raise typer.Exit


def build_app(command: str | None = None) -> typer.Typer:
    app = typer.Typer(
        name="reelgraph", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )

    @app.callback()
    def about(
        version: Annotated[
            bool, typer.Option("--version", callback=_print_version, help="Print the version.")
        ] = False,
    ) -> None:
        """A real-time, explainable recommender on a graph. Start with `reelgraph demo`."""

    needed = [module for module, commands in _MODULES.items() if command in commands]
    for module in needed or _MODULES:
        app.add_typer(import_module(f"reelgraph.cli.{module}").commands)
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Files and pipes get UTF-8 on every system. A terminal keeps its own encoding.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    try:
        build_app(arguments[0] if arguments else None)(arguments, prog_name="reelgraph")
    except ReelgraphError as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.strerror}: {error.filename}" if error.filename else str(error))
