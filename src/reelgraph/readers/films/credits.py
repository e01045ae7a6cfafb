"""This module reads who directed a film and who acted in it: plain tables, and TMDB's."""

import json
from collections.abc import Mapping
from typing import Any

import polars as pl

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError
from reelgraph.domain.films import from_tables
from reelgraph.readers.table import Parts, Table

_MAX_CREDITS_LENGTH = 10**7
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


def credit_parts(frame: pl.DataFrame) -> Parts:
    """Yield nodes and links. Of two roles of one person, the one that is billed first is kept."""
    frame = frame.drop_nulls("job")
    if "name" in frame.columns:
        yield from_tables("people", frame.unique("person", keep="first"))
    if "billing" in frame.columns:
        frame = frame.sort("billing", maintain_order=True, nulls_last=True)
    key = ["item", "person", "job"]
    yield from_tables("credits", frame.unique(key, keep="first", maintain_order=True))


def read_tmdb(table: Table, columns: Mapping[str, str]) -> pl.DataFrame:
    """Return each film's TMDB id, its title and the credits in its JSON cells."""
    lists: list[list[dict[str, Any]]] = [[] for _ in range(len(table))]
    for column in (columns["actors"], columns["crew"]):
        unread = []
        for found, cell in zip(lists, table.text(column, limit=_MAX_CREDITS_LENGTH), strict=True):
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


def tmdb_parts(table: Table, films: pl.DataFrame, items: pl.DataFrame) -> Parts:
    """Match each film to the item with its TMDB id, or with that id as its own and its title."""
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
    yield from credit_parts(listed)
