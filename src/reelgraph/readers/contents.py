"""This module turns the rows of a table into ratings, items, genres, people and credits."""

import ast
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

import polars as pl

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError
from reelgraph.readers.columns import ABOUT_ITEMS
from reelgraph.readers.table import Table
from reelgraph.readers.times import DateOrder
from reelgraph.readers.values import as_ids, per_value, says_nothing, tidied

# Each part is the name of a table in `Dataset.of` and a frame to add to that table.
Parts: TypeAlias = Iterator[tuple[str, pl.DataFrame]]

_YEAR_IN_TITLE = r"\(([12][0-9]{3})(?:\s*[-–]\s*[0-9]{0,4})?\s*\)\s*$"
_LISTS = ("genres", "directors", "actors")
_BETWEEN_NAMES = "\x1f"
_TITLES_AGREE, _OTHERS_AGREE = 0.5, 0.9  # This share of the repeats for an item must agree.
_MAX_CREDITS_LENGTH = 10**7
_NO_GENRES = ["(no genres listed)", "unknown"]
_JOBS = {
    **dict.fromkeys(("actor", "actress", "cast", "acting", "acted_in", "star", "self"), "actor"),
    **dict.fromkeys(("director", "directing", "directed", "co-director"), "director"),
}
_CREDIT = pl.Struct(
    {**dict.fromkeys(("person", "name", "job", "role"), pl.String), "billing": pl.Int64}
)


def read_columns(
    table: Table, kind: str, columns: Mapping[str, str], dates: DateOrder | None
) -> pl.DataFrame:
    """Return a frame with a column for each meaning. Bad rows stay, and the table records them."""
    if kind == "TMDB credits":
        return _read_tmdb(table, columns)
    readers: Mapping[str, Callable[[str], pl.Series]] = {
        **dict.fromkeys(("user", "item", "person"), table.ids),
        "rating": lambda column: _ratings(table, column),
        "timestamp": lambda column: table.timestamps(column, dates),
        "year": table.years,
        "billing": table.whole_numbers,
        "imdb_id": lambda column: _digits(table, column, "(?:.*tt)?", "an IMDb").str.zfill(7),
        "tmdb_id": lambda column: _digits(table, column, "(?:.*/movie/)?", "a TMDB"),
        **dict.fromkeys(_LISTS, lambda column: _names(table, column)),
    }
    frame = pl.DataFrame(readers.get(m, table.text)(c).alias(m) for m, c in columns.items())
    if kind == "items" and "year" in frame and columns["item"] == columns.get("title"):
        first = pl.col("year").drop_nulls().first().over("item")
        problem = "is also the title of an item from another year. Add the year to both titles"
        table.reject(frame.select(pl.col("year") != first)["year"], columns["item"], problem)
    return _with_jobs(table, columns, frame) if kind == "credits" else frame


def parts_of(kind: str, columns: dict[str, str], frame: pl.DataFrame) -> Parts:
    """Split the good rows of `read_columns` into parts, and drop unused entries of `columns`."""
    if kind in ("ratings", "interactions"):
        yield "ratings", frame.drop(ABOUT_ITEMS, strict=False)
        usual = [_usual_values(frame, columns, name) for name in ABOUT_ITEMS if name in frame]
        if usual:
            yield from _catalogue(pl.concat(usual, how="align"))
    elif kind == "items":
        yield from _catalogue(frame.drop_nulls("item"))
    elif kind == "credits":
        yield from _credit_parts(frame)
    elif kind == "tags":
        yield kind, frame.drop_nulls("tag")  # MovieLens itself has a few blank tags.
    else:
        yield kind, frame


def _usual_values(frame: pl.DataFrame, columns: dict[str, str], meaning: str) -> pl.DataFrame:
    """Return each item's most frequent value. A column that often varies is about reviews."""
    counts = frame.group_by("item", meaning, maintain_order=True).len().drop_nulls()
    usual = counts.sort("len", descending=True, maintain_order=True).unique("item", keep="first")
    agreeing, repeats = (int(each["len"].sum()) - len(usual) for each in (usual, counts))
    # Titles of reviews seldom agree by chance. Their years often do.
    if agreeing < repeats * (_TITLES_AGREE if meaning == "title" else _OTHERS_AGREE):
        del columns[meaning]
        usual = usual.clear()
    return usual.select(pl.col("item").cast(pl.String), meaning)


def _catalogue(frame: pl.DataFrame) -> Parts:
    frame = frame.with_columns(pl.col(n).str.split(_BETWEEN_NAMES) for n in _LISTS if n in frame)
    if "title" in frame.columns:
        in_title = pl.col("title").str.extract(_YEAR_IN_TITLE).cast(pl.Int64)
        frame = frame.with_columns(year=pl.coalesce(pl.col("^year$"), in_title))
    yield "items", frame.drop(_LISTS, strict=False)
    if "genres" in frame.columns:
        genres = frame.select("item", genre="genres").explode("genre").drop_nulls()
        yield "genres", genres.filter(~pl.col("genre").is_in(_NO_GENRES))
    for job in ("director", "actor"):
        if f"{job}s" in frame.columns:
            people = frame.select("item", name=f"{job}s").explode("name").drop_nulls()
            yield from _credit_parts(people.with_columns(person="name", job=pl.lit(job)))


def _ratings(table: Table, column: str) -> pl.Series:
    ratings = table.numbers(column)
    table.reject(ratings.is_null(), column, "is not a rating")
    return ratings


def _digits(table: Table, column: str, prefix: str, whose: str) -> pl.Series:
    pattern = f"^{prefix}0*([0-9]{{1,12}})/?$"
    digits = per_value(table.cells[column], lambda cells: as_ids(cells).str.extract(pattern))
    return table.checked(column, digits, f"is not {whose} id").replace("0", None)


def _names(table: Table, column: str) -> pl.Series:
    """Read lists such as `Action|Comedy`, `Action, Comedy` or `["Action", "Comedy"]`.

    Each list comes back as one text, which takes far less memory than a list on every rating.
    """

    def split(cells: pl.Series) -> pl.Series:
        text = tidied(cells).set(says_nothing(cells), None)
        marks = [mark for mark in "|;," if text.str.contains(mark, literal=True).any()]
        # RecBole's files, which mark their lists in the header, separate by spaces.
        mark = marks[0] if marks else " " if column.endswith(":token_seq") else "|"
        lists = text.str.split(mark)
        if text.str.contains(r"(?s)^\[.*\]$").any():
            lists = pl.Series([_listed(cell, mark) for cell in text], dtype=pl.List(pl.String))
        name = pl.element().str.strip_chars()
        names = lists.list.eval(name.filter(name != ""))
        longest = names.list.eval(pl.element().str.len_chars()).list.max()
        joined = names.list.join(_BETWEEN_NAMES).replace("", None)
        return pl.DataFrame({"names": joined, "longest": longest}).to_struct()

    table.text(column, limit=100 * checks.MAX_TEXT_LENGTH)
    names, longest = per_value(table.cells[column], split).struct.unnest()
    too_long = f"holds a name of over {checks.MAX_TEXT_LENGTH:,} characters"
    table.reject(longest > checks.MAX_TEXT_LENGTH, column, too_long)
    return names


def _listed(cell: str | None, mark: str) -> list[str]:
    if not (cell and cell.startswith("[") and cell.endswith("]")):
        return cell.split(mark) if cell else []
    for parse in (json.loads, ast.literal_eval):  # Lists that pandas saved are Python literals.
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, KeyError, TypeError):
            return [str(e["name"] if isinstance(e, dict) else e) for e in parse(cell) if e]
    return cell[1:-1].split(mark)


def _with_jobs(table: Table, columns: Mapping[str, str], frame: pl.DataFrame) -> pl.DataFrame:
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


def _credit_parts(frame: pl.DataFrame) -> Parts:
    """Unless billing is given, it is the order of the rows. Of two roles, the first is kept."""
    place = pl.int_range(pl.len()).over("item", "job")
    frame = frame.drop_nulls("job").with_columns(billing=pl.coalesce(pl.col("^billing$"), place))
    if "name" in frame.columns:
        yield "people", frame.select("person", "name").unique("person", keep="first")
    billed = frame.sort("billing", maintain_order=True).drop("name", strict=False)
    yield "credits", billed.unique(["item", "person", "job"], keep="first")


def _read_tmdb(table: Table, columns: Mapping[str, str]) -> pl.DataFrame:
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
    yield from _credit_parts(listed)
