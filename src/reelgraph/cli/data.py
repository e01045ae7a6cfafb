"""The commands that move data in and out: import, export and cypher."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from reelgraph.cli import output
from reelgraph.cli import parameters as p
from reelgraph.cli.output import Format, note, print_csv, print_json, print_table, printable
from reelgraph.domain.errors import InputError
from reelgraph.domain.results import plain
from reelgraph.recommender import Recommender

commands = typer.Typer()


@commands.command("import")
@p.with_reading
@p.with_graph(create=True)
def import_(
    graph: Recommender,
    reading: dict[str, Any],
    sources: Annotated[
        list[str],
        typer.Argument(
            help="Files, folders or zips; a MovieLens name such as ml-latest-small, to download;"
            " or another Reelgraph file or bolt:// address, to copy.",
            show_default=False,
        ),
    ],
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Store the good rows and sum up the others.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be stored, and store nothing.")
    ] = False,
    form: p.Output = Format.TABLE,
) -> None:
    """Add ratings, a log of events, a catalogue, credits or tags to the graph."""
    from rich.progress import BarColumn, TaskID, TextColumn, TimeElapsedColumn

    tasks: dict[str, TaskID] = {}

    def progress(step: str, share: float | None) -> None:
        if step not in tasks:
            for task in tasks.values():
                bar.update(task, total=1, completed=1)
            tasks[step] = bar.add_task(printable(step), total=None)
        if share:
            bar.update(tasks[step], total=1, completed=share)

    description = TextColumn("{task.description}", markup=False)
    with output.progress_bar(description, BarColumn(), TimeElapsedColumn()) as bar:
        summary = graph.import_data(
            *sources, skip_bad_rows=skip_bad_rows, dry_run=dry_run, progress=progress, **reading
        )
    for line in summary.skipped():
        note(line)
    if form is Format.JSON:
        print_json(plain(summary))
    elif form is Format.CSV:
        rows = [(name, *counts) for name, counts in summary.counts().items()]
        print_csv(("table", *summary.ratings._fields), rows)
    else:
        print(printable(str(summary)), flush=True)
    for text in summary.notes:
        note(text)


@commands.command()
@p.with_graph()
def export(
    graph: Recommender,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.", show_default=False)],
    form: Annotated[
        Literal["csv", "parquet"],
        typer.Option("--format", case_sensitive=False, help="The kind of files."),
    ] = "csv",
) -> None:
    """Write the whole graph as files that `import` reads back."""
    for name, rows in graph.export(folder, form).items():
        print(f"{folder / name}: {rows:,} row{'' if rows == 1 else 's'}")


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
    """A value is text unless it is given as JSON, because ids are text that looks like numbers."""
    name, sign, value = given.removeprefix("$").partition("=")
    if not sign:
        raise typer.BadParameter(f"Write --param NAME=TEXT or NAME:=JSON, not {given!r}.")
    if not name.endswith(":"):
        return name, value
    try:
        return name[:-1], json.loads(value)
    except (ValueError, RecursionError):
        raise typer.BadParameter(f"{value!r} is not JSON. For text, write NAME=TEXT.") from None
