"""The commands for a whole database: stats, settings, mapping, backup, serve and the like."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from reelgraph.cli import parameters as p
from reelgraph.cli.output import Format, note, print_section, printable, show_record
from reelgraph.domain.events import READINGS, checked_reading, reading_of
from reelgraph.domain.events import event_type as type_name
from reelgraph.domain.records import Configuration
from reelgraph.methods.registry import METHODS
from reelgraph.recommender import Recommender, connect, returning_users
from reelgraph.server import supervisor

commands = typer.Typer()

# In place of a reading, this goes back to what the words of the type say.
_USUAL = "usual"


@commands.command()
@p.with_graph()
def stats(graph: Recommender, form: p.Output = Format.TABLE) -> None:
    """What the database holds."""
    found = graph.stats()
    counts = {name: f"{value:,}" for name, value in found._asdict().items() if type(value) is int}
    show_record(found, form, {**counts, "scale": str(found.scale or "no ratings")})
    if form is Format.TABLE:
        types = ([each.event, f"{each.events:,}", each.reading] for each in found.event_types)
        print_section(["event type", "events", "read as"], types)
        attributes = ([each.name, each.kind, f"{each.items:,}"] for each in found.attributes)
        print_section(["attribute", "kind", "items"], attributes)
        if found.learned:
            print(f"\n{found.learned.text}")


def _repeated(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{text} Repeat it.")


@commands.command()
@p.with_method_options(METHODS.values())
@p.with_address
def settings(
    db: str,
    options: dict[str, Any],
    scale: Annotated[str | None, typer.Option(help="Lowest and highest rating: 0..10.")] = None,
    method: Annotated[str | None, typer.Option(help="What to use when none is named.")] = None,
    event_type: Annotated[
        list[str] | None,
        _repeated("TYPE=READING", f"Read a type as {', '.join(READINGS)} or {_USUAL}."),
    ] = None,
    link: Annotated[
        list[str] | None, _repeated("NAME", "Make an attribute link to nodes that items share.")
    ] = None,
    unlink: Annotated[list[str] | None, _repeated("NAME", "Make it plain text.")] = None,
    phrase: Annotated[
        list[str] | None,
        _repeated("NAME=TEXT", "How reasons speak of a link: 'brand=is made by {}'."),
    ] = None,
    form: p.Output = Format.TABLE,
) -> None:
    """Show or set the scale, the default method, how events are read, and which attributes link."""
    if options and not method:
        raise typer.BadParameter("A method's options need --method.")
    readings = dict(p.split_pair(each, "TYPE=READING") for each in event_type or ())
    phrases = dict(p.split_pair(each, "NAME=TEXT") for each in phrase or ())
    relations: dict[str, Any] = {
        name: {"phrase": phrases.get(name)} for name in (*(link or ()), *phrases)
    }
    if both := relations.keys() & (unlink or ()):
        raise typer.BadParameter(f"{min(both)!r} cannot be both linked and unlinked.")
    relations |= {name: {"linked": False} for name in unlink or ()}
    is_change = bool(scale or method or readings or relations)
    with connect(db, create=is_change) as graph:
        if is_change:
            graph.configure(
                scale=scale,
                method=method,
                options=options,
                event_types={name: None if to == _USUAL else to for name, to in readings.items()},
                relations=relations,
            )
        found = graph.settings()
        if form is not Format.TABLE or not is_change:
            _show_settings(found, form)
    if method:
        note(f"The default method is now {method}.")
    if scale:
        note(f"Ratings now run from {found.scale}.")
    for name in map(type_name, readings):
        reading = reading_of(name, found.event_types)
        note(f"{name!r} is now read as {reading}: {READINGS[reading]}.")
    for name in relations:
        note(f"{name} is now {'plain text' if name in (unlink or ()) else 'a link'}.")


def _show_settings(found: Configuration, form: Format) -> None:
    options = {name: str(value) for name, value in found.default_options.items()}
    show_record(found, form, {"scale": str(found.scale or "no ratings")}, options)
    if form is Format.TABLE:
        types = (
            [name, reading, READINGS[checked_reading(reading)]]
            for name, reading in found.event_types.items()
        )
        print_section(["event type", "read as", "meaning"], types)
        print_section(["link", "phrase"], found.relations.items())


@commands.command()
@p.with_graph()
def mapping(graph: Recommender) -> None:
    """Print how a server's graph is read, as TOML for --mapping."""
    print(printable(str(graph.mapping())))


@commands.command()
@p.with_graph()
def refresh(graph: Recommender) -> None:
    """Learn the item tables anew from all ratings and events."""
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
