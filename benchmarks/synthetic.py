"""Seeded synthetic ratings with the heavy tails of MovieLens 25M, at any size."""

from pathlib import Path

import numba
import numpy as np
import polars as pl

USERS, ITEMS, RATINGS = 162_000, 59_000, 25_000_000
TASTES = 24
LONG_ID = "urn:example:catalogue:0f8fad5b-d9cb-469f-a165-70867728950e:"
GENRES = ("Action", "Comedy", "Crime", "Drama", "Fantasy", "Horror", "Romance", "Thriller")
# How strongly an item of each popularity rank is drawn. At full size the top item gets about
# 80,000 raters, the thousandth 6,000 and the median one a handful.
_RANKS = (1, 10, 100, 1_000, 3_800, 10_000, 24_000, 59_000)
EVENT_SHARES = {"view": 0.8, "add_to_cart": 0.1, "purchase": 0.095, "return": 0.005}
_PULL = (230_000, 125_000, 42_000, 6_000, 850, 80, 8, 1.5)


def generate(
    ratings: int = RATINGS, seed: int = 1, items: int | None = None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Ratings and a catalogue, in MovieLens columns. Users grow in step with ratings."""
    random = np.random.default_rng(seed)
    users = round(USERS * ratings / RATINGS)
    items = items or round(ITEMS * (ratings / RATINGS) ** 0.33)
    activity = random.lognormal(0, 1.3, users)
    counts = 20 + (activity * (ratings - 19.5 * users) / activity.sum()).astype(np.int64)
    counts = np.minimum(counts, items // 3)

    ranks = np.linspace(1, ITEMS, items) if items < ITEMS else np.arange(1, items + 1)
    pull = np.exp(np.interp(np.log(ranks), np.log(_RANKS), np.log(_PULL)))
    item_taste, user_taste = (
        random.integers(TASTES, size=items),
        random.integers(TASTES, size=users),
    )
    pull_by_taste = pull * np.where(item_taste == np.arange(TASTES)[:, None], 8, 1)
    item = _draw_items(counts, user_taste, pull_by_taste.cumsum(axis=1), seed)
    user = np.repeat(np.arange(users, dtype=np.int32), counts)

    quality = random.normal(2.75 + 0.08 * np.log(pull), 0.35)
    affinity = random.normal(0, 0.4, (TASTES, TASTES)) + 0.3 * np.eye(TASTES)
    stars = quality[item] + random.normal(0, 0.45, users)[user] + random.normal(0, 0.8, len(item))
    stars += affinity[user_taste[user], item_taste[item]]
    step = np.where(random.random(users) < 0.5, 1.0, 0.5)[user]
    gaps = random.exponential(20_000, len(item)).astype(np.int64).cumsum()
    first = np.cumsum(counts) - counts
    starts = random.integers(850_000_000, 1_300_000_000, users) - gaps[first]

    ids = random.permutation(items).astype(np.int32) + 1
    table = pl.DataFrame(
        {
            "userId": user + 1,
            "movieId": ids[item],
            "rating": np.clip(np.round(stars / step) * step, step, 5),
            "timestamp": starts[user] + gaps,
        }
    )
    return table.sort("userId", "movieId"), _catalogue(ids, item_taste, random)


def write(folder: Path, ratings: int = RATINGS, seed: int = 1) -> Path:
    """A MovieLens-style folder, made unless it is there."""
    if not (folder / "movies.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        table, catalogue = generate(ratings, seed)
        table.write_csv(folder / "ratings.csv")
        catalogue.write_csv(folder / "movies.csv")
    return folder


def write_log(folder: Path, events: int = RATINGS, seed: int = 1) -> Path:
    """A log in order of time, where a third of the events repeat an earlier user and item."""
    if not (folder / "movies.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(seed)
        firsts, catalogue = generate(events * 2 // 3, seed)
        again = firsts.sample(events - len(firsts), with_replacement=True, seed=seed)
        later = random.exponential(30 * 86_400, len(again)).astype(np.int64)
        table = pl.concat([firsts, again.with_columns(pl.col("timestamp") + later)])
        kinds = random.choice(len(EVENT_SHARES), len(table), p=[*EVENT_SHARES.values()])
        table.sort("timestamp").select(
            "timestamp", "userId", "movieId", event=pl.Series([*EVENT_SHARES])[kinds]
        ).write_csv(folder / "events.csv")
        described = attributes(catalogue["movieId"], seed)
        described.with_columns(catalogue["title"]).write_csv(folder / "movies.csv")
    return folder


def attributes(ids: pl.Series, seed: int) -> pl.DataFrame:
    random, count = np.random.default_rng(seed), len(ids)
    return ids.to_frame().with_columns(
        brand="Brand " + pl.Series(random.zipf(1.3, count) % 2_000).cast(pl.String),
        price=random.lognormal(3, 1, count).round(2),
        in_stock=random.random(count) < 0.9,
    )


def write_awkward(folder: Path, seed: int = 1) -> Path:
    """2.5 million ratings, a million items and long text ids.

    User 1 has rated 20,000 items, and everyone has rated item 1.
    """
    if not (folder / "movies.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        table, catalogue = generate(2_500_000, seed, items=1_000_000)
        heavy = table.unique("movieId").sort("movieId").head(20_000).with_columns(userId=1)
        hit = table.unique("userId").with_columns(movieId=1)
        table = pl.concat([table, heavy, hit], how="vertical_relaxed")
        user, item = (
            pl.format(f"{LONG_ID}{{}}", name).alias(name) for name in ("userId", "movieId")
        )
        table.with_columns(user, item).write_csv(folder / "ratings.csv")
        catalogue.with_columns(item).write_csv(folder / "movies.csv")
    return folder


def _catalogue(ids: np.ndarray, tastes: np.ndarray, random: np.random.Generator) -> pl.DataFrame:
    syllables = [
        first + last for first in "bcdfghklmnprstvw" for last in ("a", "en", "ir", "o", "us")
    ]
    words = [
        "".join(random.choice(syllables, size)).title() for size in random.integers(1, 4, 20_000)
    ]
    drawn = (len(words) * random.random((len(ids), 4)) ** 3).astype(int).tolist()
    lengths, years = random.integers(1, 5, len(ids)), random.integers(1930, 2020, len(ids))
    titles = [
        f"{' '.join(words[word] for word in row[:length])} ({year})"
        for row, length, year in zip(drawn, lengths, years, strict=True)
    ]
    genres = ["|".join(sorted({GENRES[taste % 8], GENRES[taste // 3]})) for taste in tastes]
    return pl.DataFrame({"movieId": ids, "title": titles, "genres": genres}).sort("movieId")


@numba.njit
def _draw_items(counts, user_taste, cumulative_pull, seed):
    np.random.seed(seed)
    drawn = np.empty(counts.sum(), np.int32)
    last_user = np.full(cumulative_pull.shape[1], -1)
    place = 0
    for user, count in enumerate(counts):
        pull = cumulative_pull[user_taste[user]]
        for _ in range(count):
            item, tries = np.searchsorted(pull, np.random.random() * pull[-1]), 0
            while last_user[item] == user:
                # Someone who has seen all that is popular turns to the long tail.
                tries += 1
                item = np.searchsorted(pull, np.random.random() * pull[-1])
                item = item if tries < 30 else np.random.randint(len(pull))
            last_user[item], drawn[place] = user, item
            place += 1
    return drawn
