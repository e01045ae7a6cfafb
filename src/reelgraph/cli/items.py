"""The commands for items: search, similar, explore, node, and the `item` group."""

import re
from typing import Annotated, Any

import typer

from reelgraph.cli import parameters as p
from reelgraph.cli.output import Format, note, printable, show, show_answer, show_record
from reelgraph.domain.attributes import FIELDS, name_key
from reelgraph.domain.errors import UnknownItemError
from reelgraph.domain.profile import is_built_in, spelled
from reelgraph.domain.records import LinkedItem
from reelgraph.domain.results import Results
from reelgraph.ranking.request import PERSONAL
from reelgraph.recommender import Recommender

commands = typer.Typer()
item_commands = typer.Typer(no_args_is_help=True, help="Add, update, show, hide or delete items.")
commands.add_typer(item_commands, name="item")

Title = Annotated[str | None, typer.Option(help="The title to show.")]
Year = Annotated[int | None, typer.Option(help="The year of release.")]
Attributes = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="Such as price=7.5. Repeat a name to give a list."),
]

_LINKS_SHOWN = 15
# A leading zero, or more digits than a number keeps, marks a code.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)
_FLAGS = {"true": True, "false": False}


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
    n: p.ListLength = None,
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
            metavar="RELATION,...",
            help="The relations to follow. By default all, but no second step through a broad one.",
        ),
    ] = None,
    limit: Annotated[int, typer.Option(help="The most paths to list.")] = 50,
    svg: p.Svg = None,
    form: p.Output = Format.TABLE,
) -> None:
    """The nodes that an item links to, and the items that they lead to."""
    walks = graph.explore(item, depth, via, limit)
    if svg:
        graph.draw_item(item, depth, via, limit).save(svg)
    show(walks, form)


@commands.command()
@p.with_graph()
def node(
    graph: Recommender,
    relation: Annotated[str, typer.Argument(help="An attribute that links, such as brand.")],
    name: Annotated[str, typer.Argument(help="The node's name or id.")],
    n: p.Count = 100,
    offset: p.Offset = 0,
    form: p.Output = Format.TABLE,
) -> None:
    """A node that items share, such as a brand or a person, with its best known items first."""
    found = graph.node(relation, name, n, offset=offset)
    if form is Format.JSON:
        show_record(found, form)
        return
    if form is Format.TABLE:
        print(printable(f"{found.name} ({found.relation}). Items: {found.total:,}.\n"))
    show(Results(LinkedItem, found.items), form)


@item_commands.command("add")
@p.with_graph(create=True)
def add_item(
    graph: Recommender,
    item: p.Item,
    title: Title = None,
    year: Year = None,
    attribute: Attributes = None,
    genre: Annotated[list[str] | None, typer.Option(help="Repeat for more.")] = None,
    director: Annotated[list[str] | None, typer.Option(help="A name or id. Repeat it.")] = None,
    actor: Annotated[list[str] | None, typer.Option(help="A name or id. Repeat it.")] = None,
    replace: p.Replace = False,
) -> None:
    """Add an item."""
    described = {"genres": genre or (), "directors": director or (), "actors": actor or ()}
    attributes = _read_attributes(graph, attribute or [])
    graph.add_item(
        item, title, year=year, attributes=attributes or None, replace=replace, **described
    )
    note(f"Stored item {item}.")


@item_commands.command("update")
@p.with_graph(create=True)
def update_item(
    graph: Recommender,
    item: p.Item,
    title: Title = None,
    year: Year = None,
    attribute: Attributes = None,
    withdraw: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An attribute to remove. Repeat it.")
    ] = None,
) -> None:
    """Change only what is given of an item. An unknown item is added."""
    fields = {name: v for name, v in (("title", title), ("year", year)) if v is not None}
    attributes = dict.fromkeys(withdraw or ()) | _read_attributes(graph, attribute or [])
    if not fields and not attributes:
        raise typer.BadParameter("Give --title, --year, --attribute or --withdraw.")
    try:
        graph.item(item)
        done = "Updated"
    except UnknownItemError:
        done = "Added"
    graph.update_items([{"item": item, **fields, "attributes": attributes}])
    note(f"{done} item {item}.")


def _read_attributes(graph: Recommender, flags: list[str]) -> dict[str, Any]:
    """An attribute that exists converts text by itself. A new one is what its value looks like."""
    texts: dict[str, list[str]] = {}
    for name, text in (p.split_pair(flag, "NAME=VALUE") for flag in flags):
        texts.setdefault(name, []).append(text)
    if not texts:
        return {}
    known = [each.name for each in graph.stats().attributes]
    keys = {*map(name_key, [*known, *graph.settings().relations, *FIELDS])}

    def value(name: str, text: str) -> Any:
        if name_key(name) in keys or is_built_in(spelled(name, {})):
            return text
        return float(text) if _NUMBER.fullmatch(text) else _FLAGS.get(text.lower(), text)

    return {name: each if each[1:] else value(name, each[0]) for name, each in texts.items()}


@item_commands.command("show")
@p.with_graph()
def show_item(graph: Recommender, item: p.Item, form: p.Output = Format.TABLE) -> None:
    """An item, with its attributes."""
    found = graph.item(item)
    show_record(found, form, parts={name: _as_text(v) for name, v in found.attributes.items()})


def _as_text(value: Any) -> str:
    if isinstance(value, tuple | list):
        hidden = len(value) - _LINKS_SHOWN
        return ", ".join([*value[:_LINKS_SHOWN], *[f"and {hidden:,} more"] * (hidden > 0)])
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else str(value)


@item_commands.command()
@p.with_graph()
def hide(graph: Recommender, item: p.Item) -> None:
    """Keep an item out of every list. Its ratings and events stay."""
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
    """Remove an item with its ratings, events, attributes and tags."""
    graph.delete_item(item)
    note(f"Deleted item {item}.")
