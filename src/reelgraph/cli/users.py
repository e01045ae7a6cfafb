"""unrate, user and item."""

from typing import Annotated

import typer

from reelgraph.cli import parameters as p
from reelgraph.cli.output import Format, note, show, show_answer, show_record
from reelgraph.recommender import Recommender

commands = typer.Typer()
user_commands = typer.Typer(no_args_is_help=True, help="Add, show, list or delete users.")
item_commands = typer.Typer(no_args_is_help=True, help="Add, show, hide or delete items.")
commands.add_typer(user_commands, name="user")
commands.add_typer(item_commands, name="item")

Replace = Annotated[bool, typer.Option("--replace", help="Describe anew one that exists.")]
_ACTORS_SHOWN = 15


@commands.command()
@p.with_graph()
def unrate(graph: Recommender, user: p.User, item: p.Item) -> None:
    """Remove a rating."""
    graph.unrate(user, item)
    note(f"Removed the rating of item {item} by {user}.")
    graph.refresh(if_due=True)


@user_commands.command("add")
@p.with_graph(create=True)
def add_user(
    graph: Recommender,
    user: p.User,
    name: Annotated[str | None, typer.Option(help="The name to show.")] = None,
    replace: Replace = False,
) -> None:
    """Add a user. A first rating does that too."""
    graph.add_user(user, name, replace=replace)
    note(f"Stored user {user}.")


@user_commands.command("show")
@p.with_graph()
def show_user(graph: Recommender, user: p.User, form: p.Output = Format.TABLE) -> None:
    """A user, with their favourite genres, actors and directors."""
    found = graph.user(user)
    favourites = {
        field: ", ".join(f"{name} ({liked})" for name, liked in getattr(found, field))
        for field in ("genres", "actors", "directors")
    }
    show_record(found, form, favourites)


@user_commands.command("ratings")
@p.with_graph()
def list_ratings(graph: Recommender, user: p.User, form: p.Output = Format.TABLE) -> None:
    """A user's ratings, newest first."""
    show_answer(graph, graph.ratings(user), form)


@user_commands.command("list")
@p.with_graph()
def list_users(
    graph: Recommender,
    text: Annotated[str, typer.Argument(help="Part of an id or name.", show_default=False)] = "",
    n: p.Count = 20,
    offset: p.Offset = 0,
    form: p.Output = Format.TABLE,
) -> None:
    """Users, in order of id."""
    show(graph.users(n, offset=offset, text=text), form)


@user_commands.command("delete")
@p.with_graph()
def delete_user(graph: Recommender, user: p.User) -> None:
    """Remove a user with their ratings and tags, from every cache too."""
    graph.delete_user(user)
    note(f"Deleted user {user}.")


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
    replace: Replace = False,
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
    graph.refresh(if_due=True)
