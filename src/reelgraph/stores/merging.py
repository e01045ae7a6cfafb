"""Which of a dataset's ratings and events a store lacks, by the rules of `Rate` and `Record`."""

from functools import partial

import numpy as np
import polars as pl

from reelgraph.domain.dataset import pair_numbers
from reelgraph.domain.records import latest_time
from reelgraph.readers.values import per_value


def compare_ratings(ratings: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """For each rating, whether it is `added`, `replaced`, `unchanged` or `outdated`.

    `stored_row` is the row of the stored rating of the same user and item.
    """
    rows = _stored_rows(ratings, stored)
    before = stored.select("rating", "timestamp")[rows] if len(stored) else ratings
    rating, time, added = ratings["rating"], ratings["timestamp"], rows.is_null()
    is_older = (time < before["timestamp"]) & (before["timestamp"] <= latest_time())
    outdated = is_older.fill_null(False)
    same_time = time.is_null() | time.eq_missing(before["timestamp"])
    unchanged = ~added & rating.eq_missing(before["rating"]) & same_time
    replaced = ~(added | outdated | unchanged)
    verdicts = {"added": added, "replaced": replaced, "unchanged": unchanged, "outdated": outdated}
    return pl.DataFrame({**verdicts, "stored_row": rows})


def new_events(events: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    if events.is_empty() or stored.is_empty():
        return events
    recoded = events.with_columns(_recoded(events, stored, "user", "item", "event"))
    recoded = recoded.with_row_index()
    known = recoded.join(stored, on=stored.columns, how="semi", nulls_equal=True)["index"]
    same_id = recoded.join(stored, on=["user", "id"], how="semi")["index"]
    return events.filter(~recoded["index"].is_in(pl.concat([known, same_id]).implode()))


def _recoded(frame: pl.DataFrame, stored: pl.DataFrame, *columns: str) -> list[pl.Series]:
    """These columns with the stored Enums. What those lack becomes null."""
    return [
        per_value(frame[name], partial(pl.Series.cast, dtype=stored[name].dtype, strict=False))
        for name in columns
    ]


def _stored_rows(ratings: pl.DataFrame, stored: pl.DataFrame) -> pl.Series:
    rows = pl.repeat(None, len(ratings), dtype=pl.UInt32, eager=True)
    if ratings.is_empty() or stored.is_empty():
        return rows
    recoded = pl.DataFrame(_recoded(ratings, stored, "user", "item"))
    known = recoded["user"].is_not_null() & recoded["item"].is_not_null()
    wanted, held = pair_numbers(recoded.filter(known)), pair_numbers(stored)
    places = np.searchsorted(held, wanted).clip(max=len(held) - 1).astype(np.uint32)
    hits = held[places] == wanted
    return rows.scatter(known.arg_true().filter(hits), pl.Series(places[hits]))
