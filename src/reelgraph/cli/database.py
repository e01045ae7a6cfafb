"""The commands for a whole database: stats, settings, refresh, backup, restore and serve."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from reelgraph.cli import parameters as p
from reelgraph.cli.output import Format, note, show_record
from reelgraph.methods.registry import METHODS
from reelgraph.recommender import Recommender, returning_users
from reelgraph.server import supervisor

commands = typer.Typer()


@commands.command()
@p.with_graph()
def stats(graph: Recommender, form: p.Output = Format.TABLE) -> None:
    """What the database holds."""
    found = graph.stats()
    counts = {name: f"{value:,}" for name, value in found._asdict().items() if type(value) is int}
    show_record(found, form, {**counts, "scale": str(found.scale or "no ratings")})


@commands.command()
@p.with_method_options(METHODS.values())
@p.with_graph(create=True)
def settings(
    graph: Recommender,
    options: dict[str, Any],
    scale: Annotated[str | None, typer.Option(help="Lowest and highest rating: 0..10.")] = None,
    method: Annotated[str | None, typer.Option(help="What to use when none is named.")] = None,
) -> None:
    """Set the rating scale, or the default method and its options."""
    if not (scale or method) or (options and not method):
        raise typer.BadParameter("Give --scale, or --method with its options.")
    if method:
        graph.set_default(method, **options)
        note(f"The default method is now {method}.")
    if scale:
        graph.set_scale(scale)
        note(f"Ratings now run from {graph.stats().scale}.")


@commands.command()
@p.with_graph()
def refresh(graph: Recommender) -> None:
    """Learn the item tables anew from all ratings."""
    graph.refresh()
    note("The item tables are up to date.")


@commands.command()
@p.with_graph()
def backup(
    graph: Recommender, file: Annotated[Path, typer.Argument(help="A new file to copy to.")]
) -> None:
    """Copy the database. Safe while it is being served."""
    graph.backup(file)
    note(f"Copied the database to {file}.")


@commands.command()
@p.with_graph(create=True)
def restore(graph: Recommender, file: Annotated[Path, typer.Argument(help="A backup.")]) -> None:
    """Replace everything in the database by a backup. Safe while it is being served."""

    def confirm(users: list[str]) -> None:
        note(returning_users(users))
        if sys.stdin.isatty():
            typer.confirm("Go on?", abort=True, err=True)

    graph.restore(file, on_returning=confirm)
    note(f"Restored {graph.stats().ratings:,} ratings from {file}.")


@commands.command()
@p.with_address
def serve(
    db: str,
    host: Annotated[
        str, typer.Option(help="Any address but loopback needs a token.")
    ] = supervisor.DEFAULT_HOST,
    port: Annotated[int, typer.Option(help="0 takes any free one.")] = supervisor.DEFAULT_PORT,
    workers: Annotated[
        int, typer.Option(envvar="REELGRAPH_WORKERS", help="How many processes answer.")
    ] = 1,
    token: Annotated[
        str | None,
        typer.Option(envvar="REELGRAPH_TOKEN", help="A secret that every client must send."),
    ] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Refuse every write.")] = False,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(help="A website whose pages may call the API. Repeat for more."),
    ] = None,
    access_log: Annotated[bool, typer.Option("--access-log", help="Log each request.")] = False,
    open_browser: Annotated[bool, typer.Option("--open", help="Open it in a browser.")] = False,
) -> None:
    """Serve the HTTP API and the page."""
    supervisor.serve(
        db,
        host=host,
        port=port,
        workers=workers,
        token=token,
        read_only=read_only,
        allow_origins=allow_origin or (),
        access_log=access_log,
        open_browser=open_browser,
    )
