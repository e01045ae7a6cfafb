"""This module reads the columns of a table by their meanings, and finds what describes items."""

import re
from collections.abc import Callable, Mapping

import polars as pl

from reelgraph.domain.attributes import FIELDS, MAX_NAME_LENGTH, name_key
from reelgraph.readers import logs
from reelgraph.readers.films import columns as films
from reelgraph.readers.films import credits, ids
from reelgraph.readers.names import (
    Named,
    is_about_item,
    is_about_visit,
    is_unnamed,
    usual_columns,
    words,
)
from reelgraph.readers.table import Table
from reelgraph.readers.times import DateOrder
from reelgraph.readers.values import as_flags, as_text, per_value, says_nothing

_YEAR_IN_TITLE = r"\(([12][0-9]{3})(?:\s*[-–]\s*[0-9]{0,4})?\s*\)\s*$"
_TAKEN_KEYS = {"item", "hidden", *map(name_key, FIELDS)}
# This share of the repeats for an item must agree. Titles get typos, and prices discounts.
_MOSTLY, _NEARLY_ALL = 0.5, 0.9
_SAMPLE_ROWS, _ENOUGH_REPEATS = 200_000, 3


def read_columns(
    table: Table, kind: str, columns: Mapping[str, str], dates: DateOrder | None
) -> pl.DataFrame:
    """Return a frame with a column for each meaning. Bad rows stay, and the table records them."""
    if kind == films.TMDB_CREDITS:
        return credits.read_tmdb(table, columns)
    readers: Mapping[str, Callable[[str], pl.Series]] = {
        **dict.fromkeys(("user", "item", "person"), table.ids),
        "rating": lambda column: _ratings(table, column),
        "timestamp": lambda column: table.timestamps(column, dates),
        "year": table.years,
        "hidden": lambda column: _flags(table, column),
        "billing": table.whole_numbers,
        "imdb_id": lambda column: ids.imdb_ids(table, column),
        "tmdb_id": lambda column: ids.tmdb_ids(table, column),
    }
    later = (*films.LISTS, *(logs.MEANINGS if kind == "events" else ()))
    frame = pl.DataFrame(
        readers.get(m, table.text)(c).alias(m) for m, c in columns.items() if m not in later
    )
    if kind == "items" and "year" in frame and columns["item"] == columns.get("title"):
        first = pl.col("year").drop_nulls().first().over("item")
        problem = "is also the title of an item from another year. Add the year to both titles"
        table.reject(frame.select(pl.col("year") != first)["year"], columns["item"], problem)
    return credits.with_jobs(table, columns, frame) if kind == films.CREDITS else frame


def _ratings(table: Table, column: str) -> pl.Series:
    ratings = table.numbers(column)
    table.reject(ratings.is_null(), column, "is not a rating")
    return ratings


def _flags(table: Table, column: str) -> pl.Series:
    return table.checked(column, as_flags(table.cells[column]), "is not true or false")


def attribute_columns(
    table: Table, kind: str, columns: Mapping[str, str], frame: pl.DataFrame, named: Named
) -> dict[str, str]:
    """Map each column that describes the items to its name as an attribute."""
    if kind not in ("items", "ratings", "events"):
        return {}
    found = {columns[meaning]: meaning for meaning in films.LISTS if meaning in columns}
    refused = [c for m, name in named.items() if not name for c in usual_columns(m, table.columns)]
    keys = {*_TAKEN_KEYS, *map(name_key, found.values())}
    for column in table.other_columns([*columns.values(), *refused]) if table.has_header else ():
        name = attribute_name(column)
        if is_unnamed(column) or name_key(name) in _TAKEN_KEYS:
            continue
        if kind == "items" or _is_constant_per_item(table, column, frame):
            # Two columns whose names differ only in their signs, as in $ and €, are both kept.
            names = (f"{name} {n}" if n > 1 else name for n in range(1, len(keys) + 2))
            found[column] = next(each for each in names if name_key(each) not in keys)
            keys.add(name_key(found[column]))
    for column in found:
        if not table.cells[column].dtype.is_numeric():
            table.check_characters(column)
    return found


def attribute_name(column: str) -> str:
    name = " ".join(re.sub(r":(token|float)\w*$|\0", "", column).lower().split())
    return name[: MAX_NAME_LENGTH - len(" 1000")].strip()  # A number may have to follow it.


def _is_constant_per_item(table: Table, column: str, frame: pl.DataFrame) -> bool:
    """In a log, tell a brand from a country, which goes with the user, and from a device."""
    if is_about_visit(column):
        return False
    step = len(table) // _SAMPLE_ROWS + 1
    cells = as_text(table.cells[column].gather_every(step))
    rows = frame.select(pl.col("^(user|item|session)$")).gather_every(step)
    rows = rows.with_columns(cell=cells, table=0).filter(~says_nothing(cells))
    odd, repeats = _odd_rows(rows, "item", "cell")
    if is_about_item(column):
        return len(rows) > 0 and odd <= (1 - _agreement(column)) * repeats
    if repeats < _ENOUGH_REPEATS or odd > (1 - _NEARLY_ALL) * repeats:
        return False
    rivals = (_odd_rows(rows, key, "cell") for key in ("user", "session", "table") if key in rows)
    return all(2 * odd / repeats < others / count for others, count in rivals if count)


def _agreement(column: str) -> float:
    return _MOSTLY if re.search(r"title|price", words(column)) else _NEARLY_ALL


def _odd_rows(rows: pl.DataFrame, key: str, column: str) -> tuple[int, int]:
    """Count the rows that differ from their key's usual value, and those that repeat a key."""
    counts = rows.group_by(key, column).len().drop_nulls()
    usual, total = counts.group_by(key).agg(pl.col("len").max()), int(counts["len"].sum())
    return total - int(usual["len"].sum()), total - len(usual)


def usual_values(items: pl.Series, cells: pl.Series, name: str) -> pl.DataFrame | None:
    """Return each item's most frequent `cell` in a log, or None if those are about its reviews."""
    rows = pl.DataFrame(
        {"item": items, "cell": as_text(cells) if cells.dtype.is_nested() else cells}
    )
    counts = rows.group_by("item", "cell", maintain_order=True).len().drop_nulls()
    if counts["cell"].dtype in (pl.String, pl.Enum):
        counts = counts.filter(per_value(counts["cell"], lambda c: c.str.strip_chars() != ""))
    by_count = counts.sort("len", descending=True, maintain_order=True)
    usual = by_count.unique("item", keep="first", maintain_order=True)
    agreeing, repeats = (int(each["len"].sum()) - len(usual) for each in (usual, counts))
    if agreeing < repeats * _agreement(name):
        return None
    return usual.select(pl.col("item").cast(pl.String), "cell")


def usual_fields(frame: pl.DataFrame, columns: dict[str, str]) -> pl.DataFrame:
    """Return the titles and years in a log, and drop from `columns` those that vary."""
    found = [pl.DataFrame(schema={"item": pl.String})]
    for name in (name for name in FIELDS if name in frame):
        if (usual := usual_values(frame["item"], frame[name], name)) is None:
            del columns[name]
        else:
            found.append(usual.rename({"cell": name}))
    return with_years(pl.concat(found, how="align"))


def with_years(items: pl.DataFrame) -> pl.DataFrame:
    if "title" not in items:
        return items
    in_title = pl.col("title").str.extract(_YEAR_IN_TITLE).cast(pl.Int64)
    return items.with_columns(year=pl.coalesce(pl.col("^year$"), in_title))
