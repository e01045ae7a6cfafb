"""The commands that change events: record and forget."""

from typing import Annotated

import typer

from reelgraph.cli import parameters as p
from reelgraph.cli.output import note
from reelgraph.domain import checks
from reelgraph.domain.events import event_type
from reelgraph.ingest.edits import event_value
from reelgraph.recommender import Recommender

commands = typer.Typer()


@commands.command()
@p.with_graph(create=True)
def record(
    graph: Recommender,
    user: p.User,
    item: p.Item,
    event: Annotated[
        str | None, typer.Option(help="Its type, such as view, purchase, return or dismiss.")
    ] = None,
    value: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="An amount, such as a quantity.")
    ] = None,
    timestamp: p.Timestamp = None,
    session: Annotated[str | None, typer.Option(help="The id of the visit or order.")] = None,
    id: Annotated[str | None, typer.Option(help="The event's own id. It is stored once.")] = None,
) -> None:
    """Store something that a user did with an item. Either is added if it is new."""
    # A log may have rows without a user. In a command, that is a mistake.
    user, what = checks.new_id(user, "user"), f"{event_type(event)} of item {item}"
    amount = event_value(value)
    if graph.record(user, item, event, amount, p.read_time(timestamp), session, id):
        note(f"Stored for {user}: {what}.")
    else:
        note(f"Nothing changed, since {user} has this {what} already.")


@commands.command()
@p.with_graph()
def forget(
    graph: Recommender,
    user: p.User,
    item: p.Item,
    event: Annotated[
        str | None, typer.Option(help="Only this type. `dismiss` lets the item be listed again.")
    ] = None,
) -> None:
    """Remove a user's events with an item, their rating included."""
    graph.forget(user, item, event)
    kind = "" if event is None else f"{event_type(event)} "
    note(f"Removed the {kind}events of {user} with item {item}.")
