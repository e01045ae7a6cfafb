"""The splits, which hold ratings out and leave no trace of them in the training data."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import polars as pl

from reelgraph.domain.dataset import Dataset
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import FIVE_STARS
from reelgraph.runtime.compiler import Array

HOLDOUT = 0.2

_USER, _TIME = pl.col("user").to_physical(), pl.col("timestamp")
_PAIR = ["user", "item"]


@dataclass(frozen=True)
class Split:
    """`test` has the columns and id Enums of `train.ratings`, and no pair in common with it.

    `train` keeps every user and item. `cut` splits another dataset in the same way.
    """

    name: str
    train: Dataset
    test: pl.DataFrame
    cut: Callable[[Dataset], "Split"]

    def validation(self) -> "Split":
        """A split of the training data alone, to choose settings on."""
        return self.cut(self.train)


def split_named(
    dataset: Dataset, name: str | None = None, holdout: float | None = None, seed: int = 0
) -> Split:
    """Split by `last-N`, `time` or `random`: by default `last-10`, unless mostly undated."""
    if name is None:
        dated = 2 * dataset.ratings["timestamp"].null_count() < len(dataset.ratings)
        name = "last-10" if dated and holdout is None else "random"
    if name in ("time", "random"):
        share = HOLDOUT if holdout is None else holdout
        return by_time(dataset, share) if name == "time" else at_random(dataset, share, seed)
    if not (last := re.fullmatch(r"last-([1-9][0-9]{0,5})", str(name))):
        raise InputError(
            f"Unknown split {name!r}. Choose last-10 (or another number), time or random.", "split"
        )
    if holdout is not None:
        raise InputError(f"`holdout` is for the time and random splits, not {name}.", "holdout")
    return last_n(dataset, int(last[1]), seed)


def last_n(dataset: Dataset, n: int = 10, seed: int = 0) -> Split:
    """Hold out the `n` newest ratings of each user who has more. Undated ratings stay.

    Ties in time are shuffled, because the stored order could reveal something about the items.
    """
    _need_times(dataset, f"last-{n}")
    count = pl.when(pl.len() > n).then(_TIME.count().clip(upper_bound=n)).otherwise(0)
    train, test = _holding(dataset, _last_rows(dataset, count, ["timestamp"], seed))
    first_held = test.group_by("user").agg(since=_TIME.min()).cast({"user": pl.String})
    tags = train.tags.join(first_held, on="user", how="left", maintain_order="left")
    tags = tags.filter((pl.col("since") > _TIME).fill_null(True)).drop("since")
    return Split(f"last-{n}", replace(train, tags=tags), test, partial(last_n, n=n, seed=seed))


def by_time(dataset: Dataset, holdout: float = HOLDOUT) -> Split:
    """Hold out all ratings after one moment, chosen so that they are about a `holdout` share."""
    _need_times(dataset, "time")
    times = dataset.ratings["timestamp"].drop_nulls().to_numpy()
    moment = int(np.quantile(times, 1 - holdout, method="lower"))
    held = (dataset.ratings["timestamp"] > moment).arg_true().to_numpy()
    train, test = _holding(dataset, held)
    train = replace(train, tags=train.tags.filter(_TIME.le(moment)))
    day = (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=moment)).date()
    return Split(f"time ({day})", train, test, partial(by_time, holdout=holdout))


def at_random(dataset: Dataset, holdout: float = HOLDOUT, seed: int = 0) -> Split:
    """Hold out a random share of each user's ratings, but never all of them."""
    count = pl.min_horizontal((pl.len() * holdout).round().cast(pl.UInt32), pl.len() - 1)
    train, test = _holding(dataset, _last_rows(dataset, count, [], seed))
    return Split("random", train, test, partial(at_random, holdout=holdout, seed=seed))


def given(train: Dataset, test: Dataset, seed: int = 0) -> Split:
    """A split made elsewhere. Only the ratings of `test` are read."""
    scale = train.settings.scale or FIVE_STARS
    if len(misfits := test.ratings.filter(~pl.col("rating").is_between(*scale))["rating"]):
        raise InputError(
            f"A test rating is {misfits[0]:g}, but the training data's scale is {scale}."
            " State one scale for both, with --scale.",
            "scale",
        )
    mentioned = {"users": test.users.select("user"), "items": test.items.select("item")}
    tables = train.tables()
    tables |= {
        name: pl.concat([ids, tables[name]], how="diagonal") for name, ids in mentioned.items()
    }
    train = Dataset.of(train.settings, **tables)
    held = test.ratings.with_columns(
        pl.col(name).cast(pl.String).cast(train.ratings[name].dtype) for name in _PAIR
    )
    if shared := len(held.join(train.ratings, on=_PAIR, how="semi")):
        raise InputError(
            f"{shared:,} of the {len(held):,} test ratings are in the training data too."
            " Remove them from one of the two.",
            "test",
        )
    return Split("given", _without_tags_on(train, held), held, partial(split_named, seed=seed))


def _need_times(dataset: Dataset, name: str) -> None:
    if not dataset.ratings["timestamp"].count():
        raise InputError(
            f"The {name} split needs timestamps, and these ratings have none."
            " Use the random split, or import them with a timestamp column.",
            "split",
        )


def _last_rows(dataset: Dataset, count: pl.Expr, order: list[str], seed: int) -> Array:
    """The row numbers of each user's last `count` ratings by `order`. Ties are shuffled."""
    shuffled = np.random.default_rng(seed).random(len(dataset.ratings))
    rows = dataset.ratings.select(_USER.set_sorted(), _TIME, shuffled=shuffled).with_row_index()
    last = rows.group_by("user").agg(pl.col("index").sort_by(*order, "shuffled").tail(count))
    return last["index"].explode().drop_nulls().to_numpy()


def _holding(dataset: Dataset, rows: Array) -> tuple[Dataset, pl.DataFrame]:
    held = np.zeros(len(dataset.ratings), np.bool_)
    held[rows] = True
    test = dataset.ratings.filter(held)
    return _without_tags_on(replace(dataset, ratings=dataset.ratings.filter(~held)), test), test


def _without_tags_on(train: Dataset, test: pl.DataFrame) -> Dataset:
    """Remove a user's tags on held-out items, which would reveal that the user saw them."""
    pairs = [pl.col(name).cast(test[name].dtype) for name in _PAIR]
    tags = train.tags.join(test, left_on=pairs, right_on=_PAIR, how="anti", maintain_order="left")
    return replace(train, tags=tags)
