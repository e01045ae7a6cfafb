"""The `user` group of commands: add, show, ratings, events, list and delete."""

from datetime import datetime, timedelta
from typing import Annotated, Any

import typer

from reelgraph.cli import parameters as p
from reelgraph.cli.output import Format, note, show, show_answer, show_record
from reelgraph.domain.records import Event
from reelgraph.recommender import Recommender

commands = typer.Typer()
user_commands = typer.Typer(no_args_is_help=True, help="Add, show, list or delete users.")
commands.add_typer(user_commands, name="user")


@user_commands.command("add")
@p.with_graph(create=True)
def add_user(
    graph: Recommender,
    user: p.User,
    name: Annotated[str | None, typer.Option(help="The name to show.")] = None,
    replace: p.Replace = False,
) -> None:
    """Add a user. A first rating or event does that too."""
    graph.add_user(user, name, replace=replace)
    note(f"Stored user {user}.")


@user_commands.command("show")
@p.with_graph()
def show_user(graph: Recommender, user: p.User, form: p.Output = Format.TABLE) -> None:
    """A user, with their favourites in each relation."""
    found = graph.user(user)
    favourites = {
        relation: ", ".join(f"{name} ({liked})" for name, liked in nodes)
        for relation, nodes in (found.favourites or {}).items()
    }
    show_record(found, form, parts=favourites)


@user_commands.command("ratings")
@p.with_graph()
def list_ratings(graph: Recommender, user: p.User, form: p.Output = Format.TABLE) -> None:
    """A user's ratings, newest first."""
    show_answer(graph, graph.ratings(user), form)


@user_commands.command("events")
@p.with_graph()
def list_events(
    graph: Recommender,
    user: p.User,
    n: Annotated[int | None, typer.Option("-n", help="How many to list. Else all.")] = None,
    offset: p.Offset = 0,
    form: p.Output = Format.TABLE,
) -> None:
    """All that a user did, ratings included, newest first."""
    found = graph.events(user, n, offset=offset)
    if form is Format.TABLE:
        found[:] = map(_with_readable_time, found)
    show_answer(graph, found, form)


def _with_readable_time(event: Event) -> Any:
    if event.timestamp is None:
        return event
    moment = datetime(1970, 1, 1) + timedelta(seconds=event.timestamp)
    return event._replace(timestamp=f"{moment.isoformat()}Z")  # type: ignore[arg-type]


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
    """Remove a user with their ratings, events and tags, from every cache too."""
    graph.delete_user(user)
    note(f"Deleted user {user}.")
