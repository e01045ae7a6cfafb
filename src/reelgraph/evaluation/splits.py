"""The splits, which hold ratings and events out and leave no trace of them in the training data."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import partial

import numpy as np
import polars as pl

from reelgraph.domain.dataset import Dataset, pair_numbers
from reelgraph.domain.errors import InputError
from reelgraph.domain.events import reading_of
from reelgraph.domain.records import FIVE_STARS
from reelgraph.runtime.compiler import Array, Mask
from reelgraph.stores.merging import new_events

HOLDOUT = 0.2
# A log is cut this many times by default, so that no single season decides its score.
LOG_CUTS = 4
MAX_CUTS = 100

_USER, _TIME = pl.col("user").to_physical(), pl.col("timestamp")
_PAIR = ["user", "item"]
_EPOCH, _DAY = datetime(1970, 1, 1, tzinfo=UTC), 86_400


@dataclass(frozen=True)
class Split:
    """`test` and `test_events` have the columns and id Enums of the ratings and events of `train`.

    `train` keeps every user and item. `cut` splits another dataset in the same way. In a split that
    `is_forecast`, all that is tested happened after all the training data.
    """

    name: str
    train: Dataset
    test: pl.DataFrame
    test_events: pl.DataFrame
    cut: Callable[[Dataset], "Split"]
    is_forecast: bool = False

    def validation(self) -> "Split":
        """A split of the training data alone, to choose settings on."""
        return self.cut(self.train)


def splits_named(
    dataset: Dataset,
    name: str | None = None,
    holdout: float | None = None,
    seed: int = 0,
    cuts: int | None = None,
    window: float | None = None,
) -> Iterator[Split]:
    """Yield a split for each cut, oldest first. Each is made when it is asked for, to save memory.

    `name` is `last-N`, `time`, `random`, or dates with commas between them. `window` is in days.
    """
    if name is None:
        name = "time" if cuts or window else _usual_split(dataset, holdout)
        cuts = cuts or (LOG_CUTS if _is_log(dataset) and name == "time" else None)
    last = re.fullmatch(r"last-([1-9][0-9]{0,5})", name := str(name))
    is_dates = not last and name not in ("time", "random")
    moments = _moments_before(name) if is_dates else []
    for option, value, is_taken, splits in (
        ("holdout", holdout, name in ("time", "random"), "time and random splits"),
        ("cuts", cuts, name == "time", "time split"),
        ("window", window, name == "time" or is_dates, "time split and for dates"),
    ):
        if value is not None and not is_taken:
            raise InputError(f"`{option}` is for the {splits}, not {name}.", option)
    holdout = HOLDOUT if holdout is None else holdout
    if last:
        yield last_n(dataset, int(last[1]), seed)
    elif name == "random":
        yield at_random(dataset, holdout, seed)
    else:
        _need_times(dataset, "time")
        moments = moments or _moments(dataset, holdout, cuts or 1)
        for moment, following in zip(moments, [*moments[1:], None], strict=True):
            end = moment + round(window * _DAY) if window else following
            yield _cut_at(dataset, moment, end, partial(by_time, holdout=holdout, window=window))


def split_named(
    dataset: Dataset, name: str | None = None, holdout: float | None = None, seed: int = 0
) -> Split:
    """One split, by the names of `splits_named`."""
    return next(splits_named(dataset, name or _usual_split(dataset, holdout), holdout, seed))


def last_n(dataset: Dataset, n: int = 10, seed: int = 0) -> Split:
    """Hold out the `n` newest ratings and events of each user who has more. Undated ones stay.

    Only events that show interest are counted. Ties in time are shuffled, because the stored order
    could reveal something about the items.
    """
    _need_times(dataset, f"last-{n}")
    events, types = dataset.events, dataset.events["event"].unique().to_list()
    readings = {event: reading_of(event, dataset.settings.event_types) for event in types}
    wanted = [event for event in types if readings[event] in ("weak", "medium", "strong")]
    is_undoing = _marked(events, pl.col("value") < 0)
    shows_interest = _marked(events, pl.col("event").is_in(wanted)) & ~is_undoing
    rows = _feedback(dataset).with_row_index()
    is_counted = np.append(np.ones(len(dataset.ratings), np.bool_), shows_interest)
    count = pl.when(pl.len() > n).then(_TIME.count().clip(upper_bound=n)).otherwise(0)
    held = np.zeros(len(rows), np.bool_)
    held[_last_rows(rows.filter(is_counted), count, ["timestamp"], seed)] = True
    first_held = rows.filter(held).group_by("user").agg(since=_TIME.min())

    # A later return, another line of the order, or a view at that same time, would give it away.
    held_events = held[len(dataset.ratings) :]
    held_events |= _marked(_joined(events, first_held), pl.col("since") < _TIME)
    held_events |= _shares(events, events.filter(held_events), ["user", "timestamp", "session"])
    held_events |= _shares(events, rows.filter(held), [*_PAIR, "timestamp"])
    # A user whose only order would go has nothing to learn from, and so keeps it.
    users = rows["user"].to_physical().to_numpy()
    held &= (np.bincount(users[is_counted & ~held], minlength=len(dataset.users)) > 0)[users]
    train, *test = _holding(dataset, held)
    tags = _joined(train.tags, first_held.cast({"user": pl.String}))
    tags = tags.filter((pl.col("since") > _TIME).fill_null(True)).drop("since")
    again = partial(last_n, n=n, seed=seed)
    return Split(f"last-{n}", replace(train, tags=tags), test[0], test[1], again)


def by_time(dataset: Dataset, holdout: float = HOLDOUT, window: float | None = None) -> Split:
    """Hold out all after one moment, chosen so that about a `holdout` share follows it.

    With `window`, only that many days after the moment are tested.
    """
    return next(splits_named(dataset, "time", holdout, window=window))


def at_random(dataset: Dataset, holdout: float = HOLDOUT, seed: int = 0) -> Split:
    """Hold out a random share of each user's items, but never all, with all that they did to each.

    Parting the events of one item would leave a later view to foretell an earlier one.
    """
    rows = _feedback(dataset)
    _, firsts, pair_of_row = np.unique(pair_numbers(rows), return_index=True, return_inverse=True)
    count = pl.min_horizontal((pl.len() * holdout).round().cast(pl.UInt32), pl.len() - 1)
    held = np.zeros(len(firsts), np.bool_)
    held[_last_rows(rows[firsts].with_row_index(), count, [], seed)] = True
    again = partial(at_random, holdout=holdout, seed=seed)
    return Split("random", *_holding(dataset, held[pair_of_row]), again)


def given(train: Dataset, test: Dataset, seed: int = 0) -> Split:
    """A split made elsewhere. Only the ratings and events of `test` are read."""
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
    readings = {**(test.settings.event_types or {}), **(train.settings.event_types or {})}
    train = Dataset.of(train.settings._replace(event_types=readings or None), **tables)
    recoded = [pl.col(name).cast(pl.String).cast(train.ratings[name].dtype) for name in _PAIR]
    held, events = test.ratings.with_columns(recoded), test.events.with_columns(recoded)
    shared = len(held.join(train.ratings, on=_PAIR, how="semi"))
    if shared := shared + len(events) - len(new_events(events, train.events)):
        what = "ratings and events" if len(events) else "ratings"
        raise InputError(
            f"{shared:,} of the {test.feedback_count():,} test {what} are in the training data too."
            " Remove them from one of the two.",
            "test",
        )
    before, after = _times(train), _times(test)
    is_forecast = len(after) == test.feedback_count() and _follows(after, before)
    train = _without_tags_on(train, held, events)
    return Split("given", train, held, events, partial(split_named, seed=seed), is_forecast)


def _is_log(dataset: Dataset) -> bool:
    return len(dataset.events) > len(dataset.ratings)


def _usual_split(dataset: Dataset, holdout: float | None) -> str:
    """Only a cut in time keeps a log's orders whole, and what was popular later out of training."""
    times = _times(dataset)
    if 2 * len(times) <= dataset.feedback_count():
        return "random"
    if _is_log(dataset):
        return "time" if times.min() < times.max() else "random"
    return "last-10" if holdout is None else "random"


def _moments(dataset: Dataset, holdout: float, cuts: int) -> list[int]:
    """Moments that part the newest `holdout` share into equal shares."""
    shares = 1 - holdout + holdout * np.arange(cuts) / cuts
    return sorted(set(np.quantile(_times(dataset), shares, method="lower").tolist()))


def _moments_before(dates: str) -> list[int]:
    """The last second before each of these days, in UTC."""
    try:
        days = {date.fromisoformat(text.strip()) for text in dates.split(",")} - {date.min}
    except ValueError:
        days = set()
    if not days:
        raise InputError(
            f"Unknown split {dates!r}. Choose last-10 (or another number), time, random, or dates"
            " such as 2024-03-01,2024-04-01.",
            "split",
        )
    if len(days) > MAX_CUTS:
        raise InputError(f"Give at most {MAX_CUTS} dates, not {len(days):,}.", "split")
    return sorted((day - _EPOCH.date()).days * _DAY - 1 for day in days)


def _cut_at(
    dataset: Dataset, moment: int, end: int | None, again: Callable[[Dataset], Split]
) -> Split:
    """Train on all up to `moment`, and test on what follows it up to `end`."""
    is_later = _marked(_feedback(dataset), _TIME.gt(moment))
    train, *later = _holding(dataset, is_later)
    ratings, events = (rows if end is None else rows.filter(_TIME.le(end)) for rows in later)
    train = replace(train, tags=train.tags.filter(_TIME.le(moment)))
    day = (_EPOCH + timedelta(seconds=moment + 1)).date()
    return Split(f"time ({day})", train, ratings, events, again, is_forecast=True)


def _feedback(dataset: Dataset) -> pl.DataFrame:
    """The user, item and time of each rating, and then of each event."""
    return pl.concat(rows.select(*_PAIR, _TIME) for rows in (dataset.ratings, dataset.events))


def _times(dataset: Dataset) -> Array:
    return _feedback(dataset)["timestamp"].drop_nulls().to_numpy()


def _follows(after: Array, before: Array) -> bool:
    return bool(len(after) and len(before) and after.min() >= before.max())


def _need_times(dataset: Dataset, name: str) -> None:
    if not dataset.ratings["timestamp"].count() + dataset.events["timestamp"].count():
        raise InputError(
            f"The {name} split needs timestamps, and this data has none."
            " Use the random split, or import it with a timestamp column.",
            "split",
        )


def _last_rows(rows: pl.DataFrame, count: pl.Expr, order: list[str], seed: int) -> Array:
    """The `index` of each user's last `count` rows by `order`. Ties are shuffled."""
    shuffled = np.random.default_rng(seed).random(len(rows))
    by_user = rows.select("index", _USER, _TIME, shuffled=shuffled).group_by("user")
    last = by_user.agg(pl.col("index").sort_by(*order, "shuffled").tail(count))
    return last["index"].explode().drop_nulls().to_numpy()


def _marked(rows: pl.DataFrame, test: pl.Expr) -> Mask:
    return rows.select(test.fill_null(False)).to_series().to_numpy()


def _joined(rows: pl.DataFrame, by_user: pl.DataFrame) -> pl.DataFrame:
    return rows.join(by_user, on="user", how="left", maintain_order="left")


def _shares(rows: pl.DataFrame, others: pl.DataFrame, columns: Sequence[str]) -> Mask:
    """Which rows equal one of the `others` in these columns. A null equals nothing."""
    shares = np.zeros(len(rows), np.bool_)
    shares[rows.with_row_index().join(others, on=columns, how="semi")["index"].to_numpy()] = True
    return shares


def _holding(dataset: Dataset, held: Mask) -> tuple[Dataset, pl.DataFrame, pl.DataFrame]:
    """The training data, and the held ratings and events. `held` marks the rows of `_feedback`."""
    of_ratings, of_events = np.split(held, [len(dataset.ratings)])
    test = dataset.ratings.filter(of_ratings), dataset.events.filter(of_events)
    ratings, events = dataset.ratings.filter(~of_ratings), dataset.events.filter(~of_events)
    return _without_tags_on(replace(dataset, ratings=ratings, events=events), *test), *test


def _without_tags_on(train: Dataset, *tests: pl.DataFrame) -> Dataset:
    """Remove a user's tags on held-out items, which would reveal that the user saw them."""
    held = pl.concat(test.select(_PAIR) for test in tests)
    pairs = [pl.col(name).cast(held[name].dtype) for name in _PAIR]
    tags = train.tags.join(held, left_on=pairs, right_on=_PAIR, how="anti", maintain_order="left")
    return replace(train, tags=tags)
