"""explore."""

from typing import Annotated, Any

import typer

from reelgraph.cli import parameters as p
from reelgraph.cli.output import Format, show, show_answer
from reelgraph.recommender import Recommender

commands = typer.Typer()


@commands.command()
@p.with_filters
@p.with_graph()
def similar(
    graph: Recommender,
    filters: dict[str, Any],
    item: p.Item,
    n: p.Count = 10,
    offset: p.Offset = 0,
    by: Annotated[str, typer.Option(help="ratings or content.")] = "ratings",
    measure: Annotated[
        str | None, typer.Option(help="By content: cosine (the default), overlap or jaccard.")
    ] = None,
    why: Annotated[bool, typer.Option("--why", help="Say what they have in common.")] = False,
    form: p.Output = Format.TABLE,
) -> None:
    """The items most like an item."""
    found = graph.similar(item, n, by=by, measure=measure, offset=offset, why=why, **filters)
    show_answer(graph, found, form)


@commands.command()
@p.with_graph()
def explore(
    graph: Recommender,
    item: p.Item,
    depth: Annotated[int, typer.Option(help="1, or 2 to go on to other items.")] = 1,
    via: Annotated[
        list[str] | None,
        typer.Option(
            metavar="acted_in,directed,genre",
            help="The relations to follow. By default all, but a second step only through people.",
        ),
    ] = None,
    limit: Annotated[int, typer.Option(help="The most paths to list.")] = 50,
    svg: p.Svg = None,
    form: p.Output = Format.TABLE,
) -> None:
    """An item's directors, genres and actors, and the items that they lead to."""
    walks = graph.explore(item, depth, via, limit)
    if svg:
        graph.draw_item(item, depth, via, limit).save(svg)
    show(walks, form)
