"""The commands for items: search, similar, explore, and the `item` group."""

from typing import Annotated, Any

import typer

from reelgraph.cli import parameters as p
from reelgraph.cli.output import Format, note, show, show_answer, show_record
from reelgraph.ranking.request import PERSONAL
from reelgraph.recommender import Recommender

commands = typer.Typer()
item_commands = typer.Typer(no_args_is_help=True, help="Add, show, hide or delete items.")
commands.add_typer(item_commands, name="item")

_ACTORS_SHOWN = 15


@commands.command()
@p.with_graph()
def search(
    graph: Recommender,
    text: Annotated[
        list[str] | None, typer.Argument(help="A title or part of one.", show_default=False)
    ] = None,
    n: p.Count = 10,
    form: p.Output = Format.TABLE,
) -> None:
    """Find items by title. With no text, list the most rated."""
    show(graph.search(" ".join(text or ()), n), form)


@commands.command()
@p.with_request(but=PERSONAL)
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


@item_commands.command("add")
@p.with_graph(create=True)
def add_item(
    graph: Recommender,
    item: p.Item,
    title: Annotated[str | None, typer.Option(help="The title to show.")] = None,
    year: Annotated[int | None, typer.Option(help="The year of release.")] = None,
    genre: Annotated[list[str] | None, typer.Option(help="Repeat for more.")] = None,
    director: Annotated[list[str] | None, typer.Option(help="A name or id. Repeat it.")] = None,
    actor: Annotated[list[str] | None, typer.Option(help="A name or id. Repeat it.")] = None,
    replace: p.Replace = False,
) -> None:
    """Add an item."""
    described = {"genres": genre or (), "directors": director or (), "actors": actor or ()}
    graph.add_item(item, title, year=year, replace=replace, **described)
    note(f"Stored item {item}.")


@item_commands.command("show")
@p.with_graph()
def show_item(graph: Recommender, item: p.Item, form: p.Output = Format.TABLE) -> None:
    """An item, with its genres, people and tags."""
    found = graph.item(item)
    directors = [credit.name for credit in found.credits if credit.job == "director"]
    actors = [credit.name for credit in found.credits if credit.job == "actor"]
    if len(actors) > _ACTORS_SHOWN:
        actors[_ACTORS_SHOWN:] = [f"and {len(actors) - _ACTORS_SHOWN} more"]
    people = {"credits": "", "directors": ", ".join(directors), "actors": ", ".join(actors)}
    show_record(found, form, people)


@item_commands.command()
@p.with_graph()
def hide(graph: Recommender, item: p.Item) -> None:
    """Keep an item out of every list. Its ratings stay."""
    graph.hide_item(item)
    note(f"Hid item {item}.")


@item_commands.command()
@p.with_graph()
def unhide(graph: Recommender, item: p.Item) -> None:
    """Let a hidden item be listed again."""
    graph.unhide_item(item)
    note(f"Item {item} can be listed again.")


@item_commands.command("delete")
@p.with_graph()
def delete_item(graph: Recommender, item: p.Item) -> None:
    """Remove an item with its ratings, genres, credits and tags."""
    graph.delete_item(item)
    note(f"Deleted item {item}.")
