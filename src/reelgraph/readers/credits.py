"""Who acted in and directed what: from a plain table, or from TMDB's JSON cells."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError
from reelgraph.readers.table import Table

_JOBS = {
    **dict.fromkeys(("actor", "actress", "cast", "acting", "acted_in", "star", "self"), "actor"),
    **dict.fromkeys(("director", "directing", "directed", "co-director"), "director"),
}
_CREDIT = pl.Struct(
    {**dict.fromkeys(("person", "name", "job", "role"), pl.String), "billing": pl.Int64}
)


def with_jobs(table: Table, columns: Mapping[str, str], frame: pl.DataFrame) -> pl.DataFrame:
    """Give each row of a plain table a person and a job. Jobs of other kinds become null."""
    if "person" not in columns:
        frame = frame.with_columns(person=table.ids(columns["name"]))
    if "job" in columns:
        table.reject(frame["job"].is_null(), columns["job"], "is not a job, such as actor")
    elif "role" in columns and frame["role"].str.to_lowercase().is_in(["actor", "director"]).any():
        frame = frame.rename({"role": "job"})
    else:
        table.notes.append("has no job column, so everyone in it was taken for an actor")
        return frame.with_columns(job=pl.lit("actor"))
    jobs = frame["job"].str.to_lowercase().replace_strict(_JOBS, default=None)
    if len(others := frame["job"].filter(jobs.is_null()).drop_nulls()):
        table.notes.append(
            f"has {len(others):,} rows for jobs such as {others[0]!r}, which were left out:"
            " only actors and directors are kept"
        )
    return frame.with_columns(job=jobs)


def parts_of(frame: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    """Unless billing is given, it is the order of the rows. Of two roles, the first is kept."""
    place = pl.int_range(pl.len()).over("item", "job")
    frame = frame.drop_nulls("job").with_columns(billing=pl.coalesce(pl.col("^billing$"), place))
    if "name" in frame.columns:
        yield "people", frame.select("person", "name").unique("person", keep="first")
    first = frame.sort("billing", maintain_order=True).unique(
        ["item", "person", "job"], keep="first"
    )
    yield "credits", first.drop("name", strict=False)


def read_tmdb(table: Table, columns: Mapping[str, str]) -> pl.DataFrame:
    """Each film's TMDB id and title, with a list of its credits."""
    lists: list[list[dict[str, Any]]] = [[] for _ in range(len(table))]
    for column in (columns["actors"], columns["crew"]):
        unread = []
        for found, cell in zip(lists, table.text(column, limit=10**7), strict=True):
            try:
                found += _tmdb_credits(cell or "[]", cast=column == columns["actors"])
                unread.append(False)
            except (ValueError, LookupError, TypeError, RecursionError, InputError):
                unread.append(True)
        problem = "is not a JSON list of people, each with an id and a name"
        table.reject(pl.Series(unread, dtype=pl.Boolean), column, problem)
    frame = pl.DataFrame({"credits": pl.Series(lists, dtype=pl.List(_CREDIT))})
    return frame.with_columns(
        tmdb_id=table.ids(columns["item"]).cast(pl.String),
        title=table.text(columns["title"]) if "title" in columns else pl.lit(None, pl.String),
    )


def _tmdb_credits(cell: str, *, cast: bool) -> list[dict[str, Any]]:
    return [
        {
            "person": checks.new_id(entry["id"], "person"),
            "name": checks.text(entry["name"], "name").strip(),
            "job": "actor" if cast else "director",
            "role": checks.optional_text(str(entry.get("character") or "").strip() or None, "role"),
            "billing": checks.whole(int(entry["order"]), "order", 0) if "order" in entry else None,
        }
        for entry in json.loads(cell)
        if cast or entry["job"] == "Director"
    ]


def tmdb_parts(
    table: Table, films: pl.DataFrame, items: pl.DataFrame
) -> Iterator[tuple[str, pl.DataFrame]]:
    """A film is the item that has its TMDB id, or has that as its own id and the same title."""
    linked = films.join(items.select("item", "tmdb_id"), on="tmdb_id", maintain_order="left")
    same = items.select("item", "title", tmdb_id="item")
    found = pl.concat([linked, films.join(same, on=["tmdb_id", "title"], maintain_order="left")])
    if len(films) and not len(found):
        raise InputError(
            f"{table.name} names films by TMDB id, and no item has one of those ids."
            " Import it with or after a table that links them, such as MovieLens's links.csv.",
            "file",
        )
    if missing := films["tmdb_id"].n_unique() - found["tmdb_id"].n_unique():
        table.notes.append(f"has {missing:,} films whose TMDB id no item has, which were left out")
    listed = found.select("item", "credits").explode("credits").unnest("credits")
    yield from parts_of(listed)
