"""This module reads the rows of a log as events, and asks about zeros among ratings."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, TypeAlias

import polars as pl

from reelgraph.domain import events
from reelgraph.domain.attributes import singular
from reelgraph.domain.dataset import categories
from reelgraph.domain.errors import InputError
from reelgraph.domain.events import INTERACTION, RATING, reading_of, usual_reading
from reelgraph.domain.records import MAX_ID_LENGTH
from reelgraph.readers.log_columns import (
    AGAINST,
    MONEY,
    STATUS,
    are_flags,
    distinct_cells,
    few_cells,
)
from reelgraph.readers.names import (
    Named,
    is_about_item,
    is_about_visit,
    is_unnamed,
    plain,
    stem,
    words,
)
from reelgraph.readers.table import Parts, Table
from reelgraph.readers.values import (
    TRUE,
    as_amounts,
    as_ids,
    as_text,
    is_missing,
    per_value,
)

Zeros: TypeAlias = Literal["unrated", "rating"]
# A signal is a column, and the type that each of its cells gives a row.
Signal: TypeAlias = tuple[str, dict[str, str]]

# These columns are read here and not as plain text.
MEANINGS = ("event", "value", "rating", "session", "event_id")
_NO_INTERACTION, _RATED = f"no {INTERACTION}", "rated"
_STRONGEST_FIRST = ("strong", "medium", "weak")
_LABEL = r"label|target|y|response|positive|relevant|outcome"
_OPINION = r"lik|lov|recommend|thumb|vot"
# Such a flag describes an order, as `free_shipping` and `first_order` do, and is no event.
_ABOUT_ORDER = r"(first|last|repeat|free|gift|guest|online|bulk|pre|back) |.*(shipp|deliver|sale)"
# Most people who buy or read a thing do none of these, so a false flag says nothing against it.
_FOLLOW_UP = r"\b(shar|review|comment|rated|subscrib|follow|bookmark)"
_ENOUGH_REPEATS = 3


def drop_guests(table: Table, column: str) -> int:
    """Remove the rows that have no user, and return how many they were."""
    cells = table.cells[column] if table.cells[column].dtype.is_integer() else table.enum(column)
    if cells.dtype.is_integer():
        guests = cells.is_null()
    else:
        guests = per_value(cells, lambda ids: is_missing(as_ids(ids))).fill_null(True)
    if len(table) and guests.all():
        raise InputError(f"No row of {table.name} has a user in the column {column}.", "file")
    if count := int(guests.sum()):
        table.drop(guests)
        # Texts that only those rows had must not affect how a column is read.
        table.cells = table.cells.with_columns(map(_without_unused, table.cells))
    return count


def _without_unused(cells: pl.Series) -> pl.Series:
    if not isinstance(cells.dtype, pl.Enum):
        return cells
    used = pl.Enum(cells.unique().drop_nulls().cast(pl.String))
    return per_value(cells, lambda texts: texts.cast(used, strict=False))


def read_events(
    table: Table,
    columns: dict[str, str],
    frame: pl.DataFrame,
    named: Named,
    stated: Mapping[str, str],
) -> pl.DataFrame:
    """Add what makes events to a frame of users, items and times.

    `stated` has readings of types. `columns` gains the flags that were read, and loses what
    proved to have no meaning.
    """
    is_typed = named.get("event", "") is not None
    signals = list(_signals(table, columns, frame, stated)) if is_typed else []
    frame = frame.with_columns(event=_types(table, columns, signals))
    if "value" in columns:
        frame = frame.with_columns(value=_values(table, columns["value"]))
    if named.get("value", "") is not None:
        frame = _with_refunds(table, columns, frame)
    if "session" in columns and columns["session"] != columns["user"]:
        frame = frame.with_columns(session=_labels(table, columns["session"]))
    frame = _with_ratings(table, columns, frame)
    return _with_ids(table, columns, frame, "event_id" in named) if "event_id" in columns else frame


def parts_of(frame: pl.DataFrame) -> Parts:
    """Split rows into ratings and events. A purchase with a rating beside it is both."""
    fields = frame.select(pl.col("^(user|item|event|value|timestamp|session|id)$"))
    if "rating" not in frame:
        yield "events", fields
        return
    ratings = frame.select("user", "item", "rating", "^timestamp$")
    if "event" in frame:
        yield "events", fields.filter(pl.col("event").is_not_null())
    elif frame["rating"].has_nulls():
        plain_type = pl.lit(INTERACTION, pl.Enum([INTERACTION]))
        yield "events", fields.filter(frame["rating"].is_null()).with_columns(event=plain_type)
    yield "ratings", ratings.drop_nulls("rating") if frame["rating"].has_nulls() else ratings


def _types(table: Table, columns: dict[str, str], signals: list[Signal]) -> pl.Series:
    usual = INTERACTION if "event" in columns else _type_of_file(table.name)
    enum = pl.Enum(sorted({usual, _RATED, *(t for _, types in signals for t in types.values())}))
    found = pl.repeat(usual, len(table), dtype=enum, eager=True)
    for column, types in reversed(signals):
        cells = table.enum(column)
        texts = as_ids(categories(cells))
        said = texts.replace_strict(types, default=None, return_dtype=pl.String).cast(enum)
        found = said.gather(cells.to_physical()).fill_null(found)
    for column in dict(signals):
        if column not in columns.values():
            earlier = sum(meaning.partition(" ")[0] == "event" for meaning in columns)
            columns[f"event {earlier + 1}" if earlier else "event"] = column
    return found


def _type_of_file(name: str) -> str:
    """Every row of a file such as returns.csv or customer-returns-2024.csv is a return."""
    said = re.sub(r"\d", " ", words(stem(name))).split()
    if said and len(said) <= 2 and said[0] not in ("no", "with", "without", "incl", "excl"):
        # order_returns.csv has only returns, but orders_returns.csv has both.
        is_one_kind = said[0] in ("order", "book") or usual_reading(said[0]) in (None, *AGAINST)
        for event in (singular(said[-1]), " ".join(said) if said[0] == "not" else ""):
            if usual_reading(event) in AGAINST and is_one_kind:
                return event
    return INTERACTION


def _signals(
    table: Table, columns: Mapping[str, str], frame: pl.DataFrame, stated: Mapping[str, str]
) -> Iterator[Signal]:
    """Yield the signals in order: the first that gives a row a type wins.

    What speaks against the item comes first, then the column of types, then the strongest flag
    that is true. Beside "clicked", a false "purchased" is no dislike.
    """
    main, flags, unknown = columns.get("event"), [], []
    for column in table.other_columns(columns.values()) if table.has_header else ():
        cells = [] if is_unnamed(column) else few_cells(table, column)
        if are_flags(cells):
            if re.match(_ABOUT_ORDER, _flag_name(column)):
                continue
            if (event := _type_of_flag(column)) is None:
                unknown.append(column)
            elif usual_reading(event) in AGAINST:
                yield column, _for_flags(cells, event, None)
            else:
                flags.append((column, cells, event))
        elif re.fullmatch(STATUS, words(column)):
            against = [cell for cell in cells if reading_of(cell.lower(), stated) in AGAINST]
            yield from [(column, _stored_types(table, column, against))] if against else ()
    if main:
        if len(flags) == 1 and re.match(_OPINION, flags[0][2]):
            column, cells, event = flags[0]
            yield column, _for_flags(cells, None, _opposite(event))
        yield main, _main_types(table, main)
        return
    flags.sort(key=lambda flag: _STRONGEST_FIRST.index(usual_reading(flag[2]) or "weak"))
    while flags and re.search(_FOLLOW_UP, flags[-1][2]):
        flags.pop()
    for place, (column, cells, event) in enumerate(flags, 1):
        yield column, _for_flags(cells, event, _opposite(event) if place == len(flags) else None)
    if not flags and "value" not in columns:
        for column in unknown:
            _refuse_unclear_flag(table, column, frame)


def _main_types(table: Table, column: str) -> dict[str, str]:
    cells = distinct_cells(table, column)
    if len(cells) > events.MAX_TYPES:
        raise InputError(
            f"In {table.name}, the column {column} holds {len(cells):,} types of event, and the"
            f" limit is {events.MAX_TYPES:,}. Name another with --event-column NAME, or none.",
            "columns",
        )
    if are_flags(cells.to_list()) and "type" not in plain(column):  # Else 0 and 1 are codes.
        event = _type_of_flag(column) or INTERACTION
        otherwise = None if usual_reading(event) in AGAINST else _opposite(event)
        return _for_flags(cells.to_list(), event, otherwise)
    return _stored_types(table, column, cells.to_list())


def _stored_types(table: Table, column: str, cells: list[str]) -> dict[str, str]:
    table.text(column, events.MAX_TYPE_LENGTH)
    fit = (cell for cell in cells if len(cell) <= events.MAX_TYPE_LENGTH and "\0" not in cell)
    return {cell: events.event_type(cell) for cell in fit}


def _type_of_flag(column: str) -> str | None:
    """`is_liked` gives "liked". The last word must tell, so `like_count` gives none."""
    name = _flag_name(column)
    if re.fullmatch(_LABEL, name):
        return INTERACTION
    reading = usual_reading(name)
    tells = reading != usual_reading(name.rpartition(" ")[0]) or name.endswith("cart")
    is_type = reading not in (None, "ignore") and tells and len(name) < events.MAX_TYPE_LENGTH / 2
    return name if is_type and name != RATING else None


def _flag_name(column: str) -> str:
    return re.sub(r"^(is|was|has|did|user) | (flag|ind)$", "", words(column))


def _opposite(event: str) -> str:
    is_read = event != INTERACTION and usual_reading(f"not {event}") in AGAINST
    return f"not {event}" if is_read else _NO_INTERACTION


def _for_flags(cells: list[str], if_true: str | None, if_false: str | None) -> dict[str, str]:
    types = {cell: if_true if cell.lower() in TRUE else if_false for cell in cells}
    return {cell: event for cell, event in types.items() if event}


def _refuse_unclear_flag(table: Table, column: str, frame: pl.DataFrame) -> None:
    """Ask about a flag that may say "no" to the item, unless it describes users or items."""
    truths = {cell.lower() in TRUE for cell in few_cells(table, column)}
    if len(truths) == 1 or is_about_item(column) or is_about_visit(column):
        return
    rows = frame.select("user", "item", flag=table.enum(column))
    for key in ("user", "item"):
        if rows.n_unique([key, "flag"]) == rows[key].n_unique() <= len(rows) - _ENOUGH_REPEATS:
            return
    doubt = f"{column} may say whether the user wanted the item"
    raise table.unclear(doubt, "event", column, "none")


def _values(table: Table, column: str) -> pl.Series:
    amounts = table.checked(column, table.amounts(column), "is not a number")
    table.reject(amounts.abs() > events.MAX_VALUE, column, f"is over {events.MAX_VALUE:g}")
    return amounts


def _with_refunds(table: Table, columns: dict[str, str], frame: pl.DataFrame) -> pl.DataFrame:
    """A negative price or total undoes a purchase, whatever the sign of the quantity."""
    for column in table.other_columns(columns.values()):
        if re.fullmatch(MONEY, words(column)):
            is_refund = per_value(table.cells[column], as_amounts) < 0
            if is_refund.any():
                value = pl.col("value") if "value" in frame else pl.lit(None, pl.Float64)
                undone = pl.when(is_refund).then(-value.abs().fill_null(1)).otherwise(value)
                frame = frame.with_columns(value=undone)
    return frame


def _labels(table: Table, column: str) -> pl.Series:
    """Read the ids of sessions or events, which may be absent."""
    cells = table.cells[column]
    if cells.dtype.is_integer():
        return as_text(cells)
    table.text(column, MAX_ID_LENGTH)
    return per_value(cells, lambda some: (ids := as_ids(some)).set(is_missing(ids), None))


def _with_ratings(table: Table, columns: Mapping[str, str], frame: pl.DataFrame) -> pl.DataFrame:
    """Give the rows that hold a rating that `rating`. One that is no other event has no type."""
    says_rating = per_value(frame["event"], lambda types: pl.Series(map(events.is_rating, types)))
    if not (says_rating.any() or "rating" in columns):
        return frame
    rating = pl.repeat(None, len(frame), dtype=pl.Float64, eager=True)
    if "rating" in columns:
        rating = table.numbers(columns["rating"])
    if "value" in frame:
        rating = rating.fill_null(frame["value"].set(~says_rating, None))
    if column := columns.get("rating") or columns.get("value"):
        table.reject((frame["event"] == RATING) & rating.is_null(), column, "is not a rating")
    # A log may say that someone rated an item, and not how.
    rated = pl.when(rating.is_null()).then(pl.lit(_RATED, frame["event"].dtype))
    event = pl.when(says_rating).then(rated).otherwise("event")
    return frame.with_columns(rating=rating, event=event)


def _with_ids(
    table: Table, columns: dict[str, str], frame: pl.DataFrame, is_named: bool
) -> pl.DataFrame:
    column = columns["event_id"]
    with_ids = frame.with_columns(id=(ids := _labels(table, column)))
    if is_named:
        return with_ids
    said = with_ids.drop_nulls("id")
    if said["id"].n_unique() < len(said) and (
        said.n_unique(["user", "id"]) < said.n_unique(["user", "id", "item"])
    ):
        del columns["event_id"]  # One event has one item, so this id names something else.
        return frame
    numbers = ids.cast(pl.Int64, strict=False)
    counts_rows = numbers.min() in (0, 1) and numbers.n_unique() == len(numbers)
    if numbers.has_nulls() or not (counts_rows or plain(column) == "id"):
        return with_ids
    # Another file may give these numbers to other events. They only tell equal rows apart, so the
    # second of such rows gets an id that is made of its fields, and is the same in every file.
    del columns["event_id"]
    fields = [name for name in ("item", "event", "value", "timestamp", "session") if name in frame]
    if frame.n_unique(["user", *fields]) == len(frame):
        return frame
    place = pl.col("id").rank("dense").over("user", *fields)
    texts = (pl.col(name).cast(pl.String).fill_null("").str.head(300) for name in fields)
    made = pl.concat_str(*texts, place, separator="/")
    return frame.with_columns(id=numbers).with_columns(id=pl.when(place > 1).then(made))


def without_zeros(frame: pl.DataFrame) -> pl.DataFrame:
    """Read a rating of 0 as an item that was seen and not rated."""
    frame = frame.with_columns(pl.col("rating").replace(0, None))
    if "event" not in frame:
        return frame
    is_lost = pl.col("rating").is_null() & pl.col("event").is_null()
    event = pl.when(is_lost).then(pl.lit(_RATED, frame["event"].dtype)).otherwise("event")
    return frame.with_columns(pl.when(~is_lost).then(pl.col("^value$")), event=event)


def refuse_unclear_zeros(name: str, ratings: pl.Series, *, in_matrix: bool) -> None:
    """Ask what 0 means if it is common. Real ratings are rare at the low end of a scale."""
    zeros, highest = (ratings == 0).sum(), ratings.max()
    if zeros > 1 and isinstance(highest, float) and not (ratings < 0).any():
        low = ratings.is_between(0, highest / 5, closed="right").sum()
        if in_matrix or (highest > 1 and zeros > low / 2):
            raise InputError(
                f"{name} has {zeros:,} ratings of 0. If 0 means that an item was not rated, use"
                " --zeros unrated. If it is the worst rating, use --zeros rating.",
                "zeros",
            )
