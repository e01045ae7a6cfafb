"""A whole graph as tables: what readers produce, stores exchange and snapshots are made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self, cast

import numpy as np
import numpy.typing as npt
import polars as pl

from reelgraph.domain import films
from reelgraph.domain.events import INTERACTION
from reelgraph.domain.records import NO_TIME, Settings, latest_time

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
    "nodes": {"kind": _TEXT, "node": _TEXT, "name": _TEXT},
    "attributes": {
        "item": _TEXT,
        "name": _TEXT,
        "text": _TEXT,
        "number": pl.Float64(),
        "flag": pl.Boolean(),
        "role": _TEXT,
        "position": _WHOLE,
    },
    "tags": {"user": _TEXT, "item": _TEXT, "tag": _TEXT, "timestamp": _WHOLE},
    "ratings": {"user": _TEXT, "item": _TEXT, "rating": pl.Float64(), "timestamp": _WHOLE},
    "events": {
        "user": _TEXT,
        "item": _TEXT,
        "event": _TEXT,
        "value": pl.Float64(),
        "timestamp": _WHOLE,
        "session": _TEXT,
        "id": _TEXT,
    },
}
KEY_WIDTH = {
    "users": 1,
    "items": 1,
    "nodes": 2,
    "attributes": 3,
    "tags": 3,
    "ratings": 2,
    "events": 7,
}
# The tables that grow with the log, and whose ids are therefore Enums.
FEEDBACK = ("ratings", "events")
HAS_VALUE = pl.any_horizontal(pl.col("text", "number", "flag").is_not_null())


def key_of(table: str) -> list[str]:
    return list(SCHEMAS[table])[: KEY_WIDTH[table]]


class GraphView(Protocol):
    """A stored graph, of which only what is asked for need be read."""

    @property
    def settings(self) -> Settings: ...

    def feedback_count(self) -> int:
        """How many ratings and events there are."""

    def rows(self, table: str, ids: pl.Series | None = None) -> pl.DataFrame:
        """A table as a `Dataset` has it: at least the rows whose first column is in `ids`."""


@dataclass(frozen=True)
class Dataset:
    """The tables of SCHEMAS, each sorted by its key as text, with one row per key.

    Every user and item that a table mentions has a row in `users` or `items`. Null means "not
    said". `imdb_id` is digits, with leading zeros and no "tt".

    A row of `attributes` has one value: a `text`, a `number` or a `flag`. A list has a row for each
    of its texts, in order of `position`. A row with no value withdraws a stored attribute. Under
    the name of a relation, a text is the id of a node, and `nodes` may have its name.

    `events` are sorted by user, item and time, and hold no rating. In them and in `ratings`, `user`
    and `item` are Enums over the ids of `users` and `items`: they read as text, and `to_physical()`
    gives row numbers in those tables. `event` is an Enum too.
    """

    users: pl.DataFrame
    items: pl.DataFrame
    nodes: pl.DataFrame
    attributes: pl.DataFrame
    tags: pl.DataFrame
    ratings: pl.DataFrame
    events: pl.DataFrame
    settings: Settings

    @classmethod
    def of(cls, settings: Settings | None = None, **tables: pl.DataFrame) -> Self:
        """Build a dataset from any of the tables, in any order, with any optional column absent.

        The tables of `films.TABLES` are taken too. Ids may be text, integers or categories, and are
        never null. A row of `ratings` without a rating is a plain interaction, and so an event.
        Of two ratings of one item by one user the later counts: by timestamp, then by position.
        """
        ratings, events = _split_off_interactions(
            *(tables.pop(name, pl.DataFrame(schema=SCHEMAS[name])) for name in FEEDBACK)
        )
        parts = {
            name: [pl.DataFrame(schema=SCHEMAS[name])] for name in SCHEMAS if name not in FEEDBACK
        }
        for name, frame in tables.items():
            name, frame = films.from_tables(name, frame) if name in films.TABLES else (name, frame)
            parts[name].append(_conform(frame, SCHEMAS[name]))
        frames = {name: pl.concat(each) for name, each in parts.items()}
        distinct = [{c: frame[c].unique() for c in ("user", "item")} for frame in (ratings, events)]
        for name, column in (("users", "user"), ("items", "item")):
            mentioned = [frame[column] for frame in frames.values() if column in frame.columns]
            mentioned += [each[column].cast(pl.String) for each in distinct]
            ids = pl.concat(mentioned).unique().to_frame()
            frames[name] = pl.concat([ids, frames[name]], how="diagonal")
        frames = {name: _one_row_per_key(frame, key_of(name)) for name, frame in frames.items()}
        frames["nodes"] = frames["nodes"].drop_nulls("name")
        if not (has_value := frames["attributes"].select(HAS_VALUE).to_series()).all():
            is_alone = pl.len().over("item", "name") == 1
            frames["attributes"] = frames["attributes"].filter(has_value | is_alone)

        def encoded(frame: pl.DataFrame, known: Mapping[str, pl.Series], name: str) -> pl.DataFrame:
            ids = [_encode(frame[c], known[c], frames[f"{c}s"][c]) for c in ("user", "item")]
            if name == "events":
                types = frame["event"].unique()
                ids.append(_encode(frame["event"], types, types.cast(pl.String).sort()))
            rest = dict(list(SCHEMAS[name].items())[len(ids) :])
            return _conform(frame, rest).with_columns(ids).select(*SCHEMAS[name])

        return cls(
            **frames,
            ratings=_latest_ratings(encoded(ratings, distinct[0], "ratings")),
            events=_distinct_events(encoded(events, distinct[1], "events")),
            settings=settings or Settings(),
        )

    def feedback_count(self) -> int:
        return len(self.ratings) + len(self.events)

    def rows(self, table: str, ids: pl.Series | None = None) -> pl.DataFrame:
        return self.tables()[table]

    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: getattr(self, name) for name in SCHEMAS}


def _split_off_interactions(
    ratings: pl.DataFrame, events: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    plain_type = pl.lit(INTERACTION, pl.Enum([INTERACTION]))
    if "event" not in events:
        events = events.with_columns(event=plain_type)
    if "rating" not in ratings:
        ratings = ratings.with_columns(rating=pl.lit(None, pl.Float64))
    if not ratings["rating"].has_nulls():
        return ratings, events
    is_plain = pl.col("rating").is_null()
    plain = ratings.filter(is_plain).select("user", "item", "^timestamp$", event=plain_type)
    if len(events):
        both = [_conform(frame, SCHEMAS["events"]) for frame in (events, plain)]
        plain = pl.concat(both)
    return ratings.filter(~is_plain), plain


def _conform(frame: pl.DataFrame, schema: Mapping[str, Any]) -> pl.DataFrame:
    columns = ((pl.col(name) if name in frame else pl.lit(None)).alias(name) for name in schema)
    return frame.with_columns(columns).select(*schema).cast(pl.Schema(schema))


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
        rivals = rivals.hstack(ratings.select("timestamp")[rivals["row"]])
        time = pl.when(pl.col("timestamp") <= latest_time()).then("timestamp")
        by_claim = rivals.sort("pair", time, "row")
        order[repeated] = by_claim["row"].to_numpy()
        order = order[np.append(~same, True)]
    del pairs
    return ratings[order]


def _distinct_events(events: pl.DataFrame) -> pl.DataFrame:
    """Sorted, with one of each. Of a user's events with one id, the first in that order stays."""
    pairs = pair_numbers(events)
    if (pairs[1:] < pairs[:-1]).any():
        events = events[_sort_in_place(pairs)]
    times = events["timestamp"].fill_null(NO_TIME).to_numpy()
    is_unsettled = (pairs[1:] == pairs[:-1]) & (times[1:] <= times[:-1])
    if is_unsettled.any():
        # A log is mostly in order of time already, so few pairs need the slow sort by every column.
        rows = np.flatnonzero(np.isin(pairs, np.unique(pairs[1:][is_unsettled])))
        rivals = events[rows].with_columns(row=rows)
        rivals = rivals.sort("user", "item", "timestamp", "event", "value", "session", "id")
        differs = pl.any_horizontal(pl.col(c).ne_missing(pl.col(c).shift()) for c in events.columns)
        order, is_kept = np.arange(len(events), dtype=np.uint32), np.ones(len(events), np.bool_)
        order[rows], is_kept[rows] = rivals["row"], rivals.select(differs).to_series()
        events = events[order[is_kept]]
    if events["id"].count():
        events = events.filter(pl.col("id").is_null() | pl.struct("user", "id").is_first_distinct())
    return events


def categories(column: pl.Series) -> pl.Series:
    """The texts of an Enum, in the order of its codes."""
    return cast("pl.Enum", column.dtype).categories


def pair_numbers(ratings: pl.DataFrame) -> npt.NDArray[np.uint64]:
    """For each of a dataset's ratings or events, one number that sorts as its user and item do."""
    pairs = ratings["user"].to_physical().to_numpy().astype(np.uint64)
    pairs *= len(categories(ratings["item"]))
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
