"""A whole graph as tables: what readers produce, stores exchange and snapshots are made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self, cast

import numpy as np
import numpy.typing as npt
import polars as pl

from reelgraph.domain.records import Settings, latest_time

_TEXT, _WHOLE = pl.String(), pl.Int64()

# The columns that identify a row come first; KEY_WIDTH says how many they are.
SCHEMAS: Mapping[str, Mapping[str, pl.DataType]] = {
    "users": {"user": _TEXT, "name": _TEXT},
    "items": {
        "item": _TEXT,
        "title": _TEXT,
        "year": _WHOLE,
        "imdb_id": _TEXT,
        "tmdb_id": _TEXT,
        "hidden": pl.Boolean(),
    },
    "people": {"person": _TEXT, "name": _TEXT},
    "genres": {"item": _TEXT, "genre": _TEXT},
    "credits": {"item": _TEXT, "person": _TEXT, "job": _TEXT, "role": _TEXT, "billing": _WHOLE},
    "tags": {"user": _TEXT, "item": _TEXT, "tag": _TEXT, "timestamp": _WHOLE},
    "ratings": {"user": _TEXT, "item": _TEXT, "rating": pl.Float64(), "timestamp": _WHOLE},
}
KEY_WIDTH = {
    "users": 1,
    "items": 1,
    "people": 1,
    "genres": 2,
    "credits": 3,
    "tags": 3,
    "ratings": 2,
}


def key_of(table: str) -> list[str]:
    return list(SCHEMAS[table])[: KEY_WIDTH[table]]


class GraphView(Protocol):
    """A stored graph, of which only what is asked for need be read."""

    @property
    def settings(self) -> Settings: ...

    def rating_count(self) -> int: ...

    def rows(self, table: str, ids: pl.Series | None = None) -> pl.DataFrame:
        """A table as a `Dataset` has it: at least the rows whose first column is in `ids`."""


@dataclass(frozen=True)
class Dataset:
    """The tables of SCHEMAS, each sorted by its key as text, with one row per key.

    Every id that a table mentions has a row in `users`, `items` or `people`. Null means "not
    said". `job` is "actor" or "director"; `imdb_id` is digits, with leading zeros and no "tt".

    In `ratings`, `user` and `item` are Enums over the ids of `users` and `items`: they read as
    text, and `to_physical()` gives row numbers in those tables.
    """

    users: pl.DataFrame
    items: pl.DataFrame
    people: pl.DataFrame
    genres: pl.DataFrame
    credits: pl.DataFrame
    tags: pl.DataFrame
    ratings: pl.DataFrame
    settings: Settings

    @classmethod
    def of(cls, settings: Settings | None = None, **tables: pl.DataFrame) -> Self:
        """Build a dataset from any of the tables, in any order, with any optional column absent.

        Ids may be text, integers or categories, and are never null. Of two ratings of one item
        by one user, one with a value beats a plain interaction. Then the later counts: by
        timestamp, then by position.
        """
        ratings = tables.pop("ratings", pl.DataFrame(schema=SCHEMAS["ratings"]))
        rated = {column: ratings[column].unique() for column in ("user", "item")}
        frames = {
            name: _conform(tables.get(name, pl.DataFrame(schema=schema)), schema)
            for name, schema in SCHEMAS.items()
            if name != "ratings"
        }
        for name, column in (("users", "user"), ("items", "item"), ("people", "person")):
            mentioned = [frame[column] for frame in frames.values() if column in frame.columns]
            if column in rated:
                mentioned.append(rated[column].cast(pl.String))
            ids = pl.concat(mentioned).unique().to_frame()
            frames[name] = pl.concat([ids, frames[name]], how="diagonal")
        frames = {name: _one_row_per_key(frame, key_of(name)) for name, frame in frames.items()}

        values = {name: SCHEMAS["ratings"][name] for name in ("rating", "timestamp")}
        ratings = pl.DataFrame(
            [
                _encode(ratings["user"], rated["user"], frames["users"]["user"]),
                _encode(ratings["item"], rated["item"], frames["items"]["item"]),
                *_conform(ratings, values),
            ]
        )
        return cls(**frames, ratings=_latest_ratings(ratings), settings=settings or Settings())

    def rating_count(self) -> int:
        return len(self.ratings)

    def rows(self, table: str, ids: pl.Series | None = None) -> pl.DataFrame:
        return self.tables()[table]

    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: getattr(self, name) for name in SCHEMAS}


def _conform(frame: pl.DataFrame, schema: Mapping[str, Any]) -> pl.DataFrame:
    return frame.select(
        (pl.col(name) if name in frame.columns else pl.repeat(None, pl.len()))
        .cast(dtype)
        .alias(name)
        for name, dtype in schema.items()
    )


def _one_row_per_key(frame: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    return frame.group_by(key).agg(pl.all().last(ignore_nulls=True)).sort(key)


def _encode(column: pl.Series, distinct: pl.Series, ids: pl.Series) -> pl.Series:
    """The column as an Enum over `ids`. Only its distinct values are ever turned into text."""
    enum = pl.Enum(ids)
    if column.is_empty():
        return pl.Series(column.name, dtype=enum)
    if column.dtype in (pl.String, enum):
        return column.cast(enum)
    places = distinct.cast(pl.String).cast(enum).to_physical()
    codes, known = column.to_physical(), distinct.to_physical()
    lowest, highest = cast("tuple[int, int]", (known.min(), known.max()))
    if lowest < 0 or highest > len(column):
        return codes.replace_strict(known, places).cat.to(enum)
    lookup = pl.zeros(highest + 1, places.dtype, eager=True)
    return lookup.scatter(known, places).cat.to(enum).gather(codes).alias(column.name)


def _latest_ratings(ratings: pl.DataFrame) -> pl.DataFrame:
    pairs = pair_numbers(ratings)
    if (pairs[1:] > pairs[:-1]).all():
        return ratings
    order = _sort_in_place(pairs)
    same = pairs[1:] == pairs[:-1]
    if same.any():
        repeated = np.flatnonzero(np.append(same, False) | np.append(False, same))
        rivals = pl.DataFrame({"pair": pairs[repeated], "row": order[repeated]})
        rivals = rivals.hstack(ratings.select("rating", "timestamp")[rivals["row"]])
        time = pl.when(pl.col("timestamp") <= latest_time()).then("timestamp")
        by_claim = rivals.sort("pair", pl.col("rating").is_not_null(), time, "row")
        order[repeated] = by_claim["row"].to_numpy()
        order = order[np.append(~same, True)]
    del pairs
    return ratings[order]


def pair_numbers(ratings: pl.DataFrame) -> npt.NDArray[np.uint64]:
    """For each of a dataset's ratings, one number that sorts as its user and item do."""
    pairs = ratings["user"].to_physical().to_numpy().astype(np.uint64)
    pairs *= len(cast("pl.Enum", ratings["item"].dtype).categories)
    pairs += ratings["item"].to_physical().to_numpy()
    return pairs


def _sort_in_place(numbers: npt.NDArray[np.uint64]) -> npt.NDArray[np.uint32]:
    """Return the row that each number came from."""
    row_bits = len(numbers).bit_length()
    if int(numbers.max()).bit_length() + row_bits > 64:
        order = numbers.argsort().astype(np.uint32)
        numbers.sort()
        return order
    # Sorting numbers that carry their row in the low bits is many times quicker than argsort.
    numbers <<= row_bits
    numbers |= np.arange(len(numbers), dtype=np.uint32)
    numbers.sort()
    order = numbers.astype(np.uint32)
    order &= 2**row_bits - 1
    numbers >>= row_bits
    return order
