"""The commands that change ratings: rate and unrate."""

from pathlib import Path
from typing import Annotated, Any

import typer

from reelgraph.cli import parameters as p
from reelgraph.cli.output import Format, fail, note, print_csv, print_table, show_record
from reelgraph.domain.errors import InputError, UnknownItemError
from reelgraph.domain.results import cell
from reelgraph.ingest.personal.matches import FileReport, Unmatched
from reelgraph.recommender import Recommender

commands = typer.Typer()


def _argument(text: str) -> Any:
    def refuse_option(given: str | None) -> str | None:
        # `rate` reads unknown options as arguments, so that a rating can be negative.
        if given and given.startswith("--"):
            raise typer.BadParameter(f"No such option: {given}")
        return given

    return typer.Argument(help=text, callback=refuse_option, show_default=False)


def _for_file(flag: str, text: str) -> Any:
    return typer.Option(flag, help=text, rich_help_panel="Reading files")


@commands.command(context_settings={"ignore_unknown_options": True})
@p.with_table_reading
@p.with_graph()
def rate(
    graph: Recommender,
    reading: dict[str, Any],
    user: Annotated[str, _argument("The user's id. A first rating adds the user.")],
    item: Annotated[str | None, _argument("The item's id; with --title, its title.")] = None,
    rating: Annotated[str | None, _argument("Leave it out on data without ratings.")] = None,
    title: Annotated[bool, typer.Option("--title", help="ITEM is a title.")] = False,
    timestamp: p.Timestamp = None,
    file: Annotated[Path | None, _for_file("--file", "A site's export, or title,rating.")] = None,
    skip_bad_rows: Annotated[bool, _for_file("--skip-bad-rows", "Store the good rows.")] = False,
    dry_run: Annotated[bool, _for_file("--dry-run", "Match, and store nothing.")] = False,
    form: p.Output = Format.TABLE,
) -> None:
    """Store a rating, or with --file, all of one person's ratings."""
    if file:
        if item or title or timestamp:
            raise typer.BadParameter("--file takes the place of ITEM, RATING and their options.")
        report = graph.rate_file(
            user, file, skip_bad_rows=skip_bad_rows, dry_run=dry_run, **reading
        )
        _show_report(report, user, dry_run, form)
    elif item is None:
        raise typer.BadParameter("Give an ITEM and a RATING, or --file.")
    elif reading or skip_bad_rows or dry_run:
        raise typer.BadParameter("--dry-run and the other options for a file need --file.")
    else:
        item = graph.find_item(item).item if title else item
        _rate_one(graph, user, item, rating, timestamp, form)


def _rate_one(
    graph: Recommender, user: str, item: str, rating: str | None, when: str | None, form: Format
) -> None:
    try:
        is_stored = graph.rate_many([(user, item, rating, p.read_time(when))])
    except UnknownItemError as error:
        fail(f"{error} If it is a title, add --title.")
    except InputError as error:
        if rating is None and error.field == "rating":
            fail(f"Give a RATING from {graph.stats().scale} after the item.")
        raise
    stored = next(each for each in graph.ratings(user) if each.item == item)
    what = f"{stored.title}{'' if stored.rating is None else f', {cell(stored.rating)}'}"
    if not is_stored:
        note(f"Nothing changed, since {user}'s stored rating counts before this one: {what}.")
    elif form is Format.TABLE:
        note(f"Stored for {user}: {what}.")
    if form is not Format.TABLE:
        show_record(stored, form)


def _show_report(report: FileReport, user: str, dry_run: bool, form: Format) -> None:
    from reelgraph.search.titles import listed

    kind = "a list" if report.layout == "typed" else f"an export from {report.layout}"
    scale = f", rated from {report.scale}" if report.scale else ""
    note(f"Read as {kind}{scale}. Rows: {report.rows:,}.")
    for line in (*report.notes, *(f"Skipped: {row}" for row in report.bad_rows)):
        note(line)

    missed = [(*row[:-1], listed(row.candidates)) for row in report.unmatched]
    if form is Format.JSON:
        show_record(report, form)
    elif form is Format.CSV:
        print_csv(Unmatched._fields, missed)
    else:
        if dry_run and report.ratings:
            rows = [[each.item, each.title, cell(each.rating)] for each in report.ratings]
            print_table(["item", "title", "rating"], rows)
        if missed:
            print("\nNot matched:")
            print_table(Unmatched._fields, [list(map(cell, row)) for row in missed])

    if not report.ratings:
        fail("No row has both a rating and a match in this catalogue, so nothing is stored.")
    count = len(report.ratings) if dry_run else report.stored
    if older := len(report.ratings) - count:
        note(f"Older than your stored rating of the item, left out: {older:,}.")
    done = "Would store" if dry_run else "Stored"
    note(f"{done} for {user}: {count:,}. Not matched: {len(missed):,}.")


@commands.command()
@p.with_graph()
def unrate(graph: Recommender, user: p.User, item: p.Item) -> None:
    """Remove a rating."""
    graph.unrate(user, item)
    note(f"Removed the rating of item {item} by {user}.")
