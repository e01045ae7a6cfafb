"""The evaluate command, which measures the accuracy of methods."""

from pathlib import Path
from typing import Annotated, Any

import typer

from reelgraph.cli import parameters as p
from reelgraph.cli.output import Format, note, print_csv, print_json, print_table
from reelgraph.domain import checks
from reelgraph.methods.registry import METHODS
from reelgraph.recommender import connect

commands = typer.Typer()


@commands.command()
@p.with_method_options(METHODS.values())
@p.with_reading
@p.with_address
def evaluate(
    db: str,
    reading: dict[str, Any],
    options: dict[str, Any],
    method: Annotated[
        list[str] | None,
        typer.Option(help="What to measure: a method, or 'default'. Repeat it to compare."),
    ] = None,
    n: Annotated[int, typer.Option("-n", help="The length of each list.")] = 10,
    split: Annotated[
        str | None,
        typer.Option(
            help="last-N, time, random, or dates to cut at, as in 2024-03-01,2024-04-01."
            " By default last-10 for ratings, time for a log, and random if undated."
        ),
    ] = None,
    holdout: Annotated[
        float | None, typer.Option(help="The share that time and random hold out. By default 0.2.")
    ] = None,
    cuts: Annotated[
        int | None, typer.Option(help="Cut in time this many times, and pool the scores.")
    ] = None,
    window: Annotated[
        float | None,
        typer.Option(help="Test this many days after each cut. By default, up to the next."),
    ] = None,
    train: Annotated[
        list[Path] | None,
        typer.Option(help="Train on this, not the database. Repeat to add a catalogue."),
    ] = None,
    test: Annotated[Path | None, typer.Option(help="The held-out data for --train.")] = None,
    seed: Annotated[int, typer.Option(help="For shuffles, samples and intervals.")] = 0,
    sample: Annotated[int | None, typer.Option(help="Test at most this many users.")] = None,
    tune: Annotated[
        bool, typer.Option("--tune", help="First choose options on a validation split.")
    ] = False,
    save: Annotated[
        bool, typer.Option("--save", help="Make the winner of --tune this database's default.")
    ] = False,
    plot: Annotated[Path | None, typer.Option(help="Also draw it: a .png, .svg or .pdf.")] = None,
    form: p.Output = Format.TABLE,
) -> None:
    """Measure accuracy on held-out ratings and events, beside simple baselines."""
    from rich.console import Console

    from reelgraph.evaluation.report import PLOT_TYPES

    plot = plot and checks.output_path(plot, "plot", PLOT_TYPES)
    needs_database = save or not (train or test)
    with (
        connect(db, create=not needs_database) as graph,
        Console(stderr=True).status("Starting") as status,
    ):
        found = graph.evaluate(
            [name.strip() for names in method or () for name in names.split(",")],
            n,
            split=split,
            holdout=holdout,
            cuts=cuts,
            window=window,
            train=train or None,
            test=test,
            reading=reading,
            seed=seed,
            sample=sample,
            tune=tune,
            save=save,
            on_step=status.update,
            **options,
        )
    if form is Format.JSON:
        print_json(found.to_dict())
    elif form is Format.CSV:
        print_csv((rows := found.to_rows()).fields, rows)
    else:
        for part in found.parts:
            print(f"{part.caption}\n" if part is found else f"\n{part.caption}\n")
            print_table(*part.to_table())
    for label, _, options, ndcg in found.tuned:
        flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
        note(f"Tuned {label}: {flags or 'its defaults'} (validation nDCG {ndcg:.4f}).")
    for text in found.notes:
        note(text)
    if plot:
        found.plot(plot)
