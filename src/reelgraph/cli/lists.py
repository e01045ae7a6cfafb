"""The commands that list and explain: recommend, avoid, explain, neighbors, compare and batch."""

from pathlib import Path
from typing import Annotated, Any

import typer

from reelgraph.cli import output
from reelgraph.cli import parameters as p
from reelgraph.cli.output import Format, note, print_csv, print_table, printable, show_answer
from reelgraph.domain.records import Reason
from reelgraph.domain.results import cell
from reelgraph.methods.classic.neighbors import Avoid
from reelgraph.methods.registry import METHODS
from reelgraph.recommender import Recommender

commands = typer.Typer()

Asker = Annotated[
    str | None,
    typer.Argument(help="The user's id. For a visitor, give --history or --rated instead."),
]
FirstOfTwo = Annotated[
    str | None, typer.Argument(help="The user's id. Leave it out with --history or --rated.")
]
History = Annotated[
    list[str] | None,
    typer.Option(metavar="ITEM", help="What a visitor chose, oldest first. Not stored. Repeat it."),
]
Rated = Annotated[
    list[str] | None,
    typer.Option(metavar="ITEM=RATING", help="A visitor's rating, which is not stored. Repeat it."),
]
InDatabase = Annotated[bool, typer.Option("--in-database", help="Run the method as Cypher.")]
ShowCypher = Annotated[bool, typer.Option("--show-cypher", help="Print that Cypher, and stop.")]


def _visit(user: str | None, history: list[str] | None, rated: list[str] | None) -> dict[str, Any]:
    """The keywords that describe a visitor. `--history ""` is one who has done nothing yet."""
    if (user is not None) + bool(history) + bool(rated) != 1:
        raise typer.BadParameter("Give one of USER, --history and --rated.")
    if history:
        return {"history": list(filter(None, history))}
    pairs = [pair.rpartition("=") for pair in rated or ()]
    ratings = dict((item, rating) if sign else (rating, None) for item, sign, rating in pairs)
    return {"ratings": ratings or None}


def _asker_and(
    first: str | None, second: str | None, is_visitor: bool, name: str
) -> tuple[Any, str]:
    """Two arguments, of which a visitor gives only the second."""
    if first is None or (second is None and not is_visitor):
        raise typer.BadParameter(f"Give USER and {name}, or {name} with --history or --rated.")
    return (None, first) if second is None else (first, second)


@p.with_graph()
def recommend(
    graph: Recommender,
    filters: dict[str, Any],
    options: dict[str, Any],
    user: Asker = None,
    n: p.ListLength = None,
    offset: p.Offset = 0,
    method: p.MethodName = None,
    history: History = None,
    rated: Rated = None,
    why: p.Why = False,
    in_database: InDatabase = False,
    show_cypher: ShowCypher = False,
    form: p.Output = Format.TABLE,
) -> None:
    """What a user should see next."""
    request: dict[str, Any] = {"method": method, "offset": offset, "why": why, **filters, **options}
    request |= _visit(user, history, rated)
    if show_cypher:
        print(graph.show_cypher(user, n, **request))
    else:
        show_answer(graph, graph.recommend(user, n, in_database=in_database, **request), form)


commands.command()(p.with_method_options(METHODS.values())(p.with_request()(recommend)))

# `avoid` is `recommend` with a fixed method, so it has no --method and only that method's options.
_avoid = p.providing("method", [], lambda command, _: command(Avoid.name))(recommend)
commands.command(
    "avoid", help="What to keep from a user: the favourites of those with opposite taste."
)(p.with_method_options([Avoid])(p.with_request(but=["hide_avoided"])(_avoid)))


@commands.command()
@p.with_method_options(METHODS.values())
@p.with_request(only=["boost"])
@p.with_graph()
def explain(
    graph: Recommender,
    filters: dict[str, Any],
    options: dict[str, Any],
    user: FirstOfTwo = None,
    item: Annotated[str | None, typer.Argument(help="The item's id.")] = None,
    method: p.MethodName = None,
    history: History = None,
    rated: Rated = None,
    svg: p.Svg = None,
    form: p.Output = Format.TABLE,
) -> None:
    """Why an item has its score. For a warning, use --method avoid."""
    user, item = _asker_and(user, item, bool(history or rated), "ITEM")
    options |= filters | _visit(user, history, rated)
    found = graph.explain(user, item, method=method, **options)
    if svg:
        graph.draw_explanation(user, item, method=method, **options).save(svg)
    if form is Format.JSON:
        output.show_record(found, form)
    elif form is Format.CSV:
        print_csv(Reason._fields, found.reasons)
    else:
        print(printable(f"{found.title}: {cell(found.score)} by {found.method}. {found.summary}\n"))
        if rows := [[cell(reason.contribution), reason.text] for reason in found.reasons]:
            print_table(["adds", "reason"], rows)
    output.note_if_synthetic(graph)


@commands.command()
@p.with_graph()
def neighbors(
    graph: Recommender,
    user: Asker = None,
    n: p.Count = 10,
    method: Annotated[
        str | None, typer.Option(help="pearson, closest or shared. By default, what fits the data.")
    ] = None,
    opposite: Annotated[bool, typer.Option("--opposite", help="The least alike instead.")] = False,
    min_shared: Annotated[int | None, typer.Option(help="The fewest items in common.")] = None,
    history: History = None,
    rated: Rated = None,
    in_database: InDatabase = False,
    show_cypher: ShowCypher = False,
    form: p.Output = Format.TABLE,
) -> None:
    """Who shares a user's taste."""
    request: dict[str, Any] = {"method": method, "opposite": opposite, "min_shared": min_shared}
    request |= _visit(user, history, rated)
    if show_cypher:
        print(graph.show_neighbors_cypher(user, n, **request))
    else:
        show_answer(graph, graph.neighbors(user, n, in_database=in_database, **request), form)


@commands.command()
@p.with_graph()
def compare(
    graph: Recommender,
    user: FirstOfTwo = None,
    other: Annotated[str | None, typer.Argument(help="The other user's id.")] = None,
    history: History = None,
    rated: Rated = None,
    svg: p.Svg = None,
    form: p.Output = Format.TABLE,
) -> None:
    """The items that two users both rated or chose, side by side."""
    user, other = _asker_and(user, other, bool(history or rated), "OTHER")
    visit = _visit(user, history, rated)
    results = graph.compare(user, other, **visit)
    if svg:
        graph.draw_comparison(user, other, **visit).save(svg)
    show_answer(graph, results, form)


@commands.command()
@p.with_method_options(METHODS.values())
@p.with_request()
@p.with_graph()
def batch(
    graph: Recommender,
    filters: dict[str, Any],
    options: dict[str, Any],
    out: Annotated[Path, typer.Option(help="A .parquet or .csv file.", show_default=False)],
    user: Annotated[list[str] | None, typer.Option(help="Only this user. Repeat it.")] = None,
    users: Annotated[
        Path | None, typer.Option(help="Only the users in this file, one to a line.")
    ] = None,
    n: p.ListLength = None,
    offset: p.Offset = 0,
    method: p.MethodName = None,
    threads: Annotated[int | None, typer.Option(help="By default, one for each core.")] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")
    ] = None,
) -> None:
    """Write every user's recommendations to a file."""
    from rich.progress import MofNCompleteColumn, Progress

    from reelgraph.readers.formats import read_users

    listed = [*(user or ()), *read_users(users)] if users else user
    with output.progress_bar(*Progress.get_default_columns(), MofNCompleteColumn()) as bar:
        task = bar.add_task("Users", total=None)
        written = graph.batch(
            out,
            listed,
            n,
            method,
            offset=offset,
            threads=threads,
            ray=ray,
            on_progress=lambda done, total: bar.update(task, completed=done, total=total),
            **filters,
            **options,
        )
    note(f"Wrote {written.rows:,} rows for {written.users:,} users to {out}, by {written.method}.")
    if written.empty:
        note(f"Users with an empty list: {written.empty:,}. `reelgraph recommend USER` says why.")
    output.note_if_synthetic(graph)
