"""What a dataset would change in a stored graph."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from reelgraph.domain.changes import Change, PutItem, PutUser, Rate
from reelgraph.domain.dataset import SCHEMAS, Dataset, GraphView, key_of, pair_numbers
from reelgraph.domain.records import Scale, latest_time
from reelgraph.readers.datasets import Source
from reelgraph.readers.table import BadRow
from reelgraph.readers.values import per_value


class Counts(NamedTuple):
    """What became of the rows for one table.

    `outdated` ratings are older than the stored ones, which stay. `repeated` rows were in the
    import more than once, and the later one counted.
    """

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    outdated: int = 0
    repeated: int = 0


class ImportSummary(NamedTuple):
    """`written` is false after a dry run, and when nothing was new."""

    sources: tuple[Source, ...]
    scale: Scale | None
    written: bool
    dry_run: bool
    bad_rows: tuple[BadRow, ...]
    notes: tuple[str, ...]
    ratings: Counts
    users: Counts
    items: Counts
    genres: Counts
    people: Counts
    credits: Counts
    tags: Counts

    def counts(self) -> dict[str, Counts]:
        """Those of the tables that the import had rows for."""
        fields = self._asdict().items()
        return {name: value for name, value in fields if isinstance(value, Counts) and any(value)}

    def skipped(self) -> list[str]:
        """A line for each cause of bad rows, with the first such row."""
        causes: dict[tuple[str | None, ...], list[BadRow]] = {}
        for row in self.bad_rows:
            # Numbers in a problem, such as a count of cells, do not make it another cause.
            cause = row.file, row.column, re.sub(r"\d+", "", row.problem)
            causes.setdefault(cause, []).append(row)
        return [
            f"Skipped {f'{len(rows):,} rows such as ' if len(rows) > 1 else ''}{rows[0]}."
            for rows in causes.values()
        ]

    def __str__(self) -> str:
        lines = [_source_line(source) for source in self.sources]
        lines.append(f"Scale: {self.scale or 'none yet'}")
        for name, counts in self.counts().items():
            said = ", ".join(f"{n:,} {what}" for what, n in counts._asdict().items() if n)
            lines.append(f"{'Genre links' if name == 'genres' else name.capitalize()}: {said}")
        if self.bad_rows:
            lines.append(f"Bad rows: {len(self.bad_rows):,} skipped")
        if not self.written:
            lines.append(f"{'Dry run' if self.dry_run else 'Nothing is new'}: nothing was stored.")
        return "\n".join(lines)


def _source_line(source: Source) -> str:
    meanings = ", ".join(
        meaning if column == meaning else f"{meaning} = {column}"
        for meaning, column in source.columns.items()
    )
    ignored = f"; ignored: {', '.join(source.ignored)}" if source.ignored else ""
    columns = f" ({meanings}{ignored})" if meanings else ""
    rows = f"{source.rows:,} row{'' if source.rows == 1 else 's'}"
    return f"{source.name}: {rows} read as {source.read_as}{columns}"


def merge(
    dataset: Dataset, stored: GraphView, repeated: Mapping[str, int]
) -> tuple[Dataset | None, dict[str, Counts]]:
    """The dataset to hand to the store, or None if it has nothing new; and counts by table."""
    raters = dataset.users["user"] if len(dataset.ratings) else pl.Series(dtype=pl.String)
    ratings, rating_counts = _new_ratings(dataset.ratings, stored.rows("ratings", raters))
    # An import may hide a stored item, and never un-hides one.
    known = pl.col("item").is_in(stored.rows("items", dataset.items["item"])["item"].implode())
    items = dataset.items.with_columns(hidden=pl.when(~known | pl.col("hidden")).then("hidden"))
    settings = dataset.settings
    if stored.settings.default_method:
        settings = stored.settings._replace(scale=settings.scale)
    news = replace(dataset, items=items, ratings=ratings, settings=settings)

    counts = {
        name: rating_counts if name == "ratings" else _count(name, news, stored) for name in SCHEMAS
    }
    is_new = any(count.added or count.replaced for count in counts.values()) or any(
        value and value != before for value, before in zip(settings, stored.settings, strict=True)
    )
    counts = {
        name: count._replace(repeated=repeated.get(name, 0)) for name, count in counts.items()
    }
    return news if is_new else None, counts


def as_changes(news: Dataset, stored: GraphView) -> list[Change] | None:
    """What `merge` returned, as single writes. None if it holds what no single write can say.

    Those are tags, credits, settings, and hidden items.
    """
    is_configured = any(
        new and new != old for new, old in zip(news.settings, stored.settings, strict=True)
    )
    if is_configured or len(news.tags) or len(news.people) or news.items["hidden"].any():
        return None
    names = dict(stored.rows("users", news.users["user"]).iter_rows())
    changes: list[Change] = [
        PutUser(user, name)
        for user, name in news.users.iter_rows()
        if user not in names or name not in (None, names[user])
    ]
    ids = news.items["item"]
    before = {row[0]: row[1:-1] for row in stored.rows("items", ids).iter_rows()}
    new_genres, genres = (
        _genres_by_item(frame) for frame in (news.genres, stored.rows("genres", ids))
    )
    for item, *given, _ in news.items.iter_rows():
        old, old_genres = before.get(item), genres.get(item, set())
        new = tuple(a if a is not None else b for a, b in zip(given, old or given, strict=True))
        title, year, imdb_id, tmdb_id = new
        all_genres = old_genres | new_genres.get(item, set())
        if (new, all_genres) != (old, old_genres):
            changes.append(PutItem(item, title, year, sorted(all_genres), (), imdb_id, tmdb_id))
    # Describing an item anew would drop its credits.
    described = pl.Series(
        [each.item for each in changes if isinstance(each, PutItem)], dtype=pl.String
    )
    if len(stored.rows("credits", described)):
        return None
    return [*changes, *(Rate._make((*row, True)) for row in news.ratings.iter_rows())]


def _genres_by_item(genres: pl.DataFrame) -> dict[str, set[str]]:
    return {item: set(names) for item, names in genres.group_by("item").agg("genre").iter_rows()}


def _count(name: str, dataset: Dataset, stored: GraphView) -> Counts:
    frame, key = getattr(dataset, name), key_of(name)
    both = frame.join(stored.rows(name, frame[key[0]].unique()), on=key)
    differences = [
        pl.col(column).is_not_null() & pl.col(column).ne_missing(pl.col(f"{column}_right"))
        for column in frame.columns[len(key) :]
    ]
    replaced = len(both.filter(pl.any_horizontal(differences))) if differences else 0
    return Counts(len(frame) - len(both), replaced, len(both) - replaced)


def _new_ratings(ratings: pl.DataFrame, stored: pl.DataFrame) -> tuple[pl.DataFrame, Counts]:
    if ratings.is_empty() or stored.is_empty():
        return ratings, Counts(added=len(ratings))
    rows = _stored_rows(ratings, stored)
    before = stored.select("rating", "timestamp")[rows]
    rating, time = ratings["rating"], ratings["timestamp"]
    added = rows.is_null()
    is_older = (time < before["timestamp"]) & (before["timestamp"] <= latest_time())
    same_kind = rating.is_null() == before["rating"].is_null()
    outdated = is_older.zip_with(same_kind, rating.is_null()).fill_null(False)
    same_time = time.is_null() | time.eq_missing(before["timestamp"])
    unchanged = ~added & rating.eq_missing(before["rating"]) & same_time
    replaced = ~(added | outdated | unchanged)
    counts = Counts(*(int(mask.sum()) for mask in (added, replaced, unchanged, outdated)))
    return ratings.filter(added | replaced), counts


def _stored_rows(ratings: pl.DataFrame, stored: pl.DataFrame) -> pl.Series:
    """Where each rating's user and item are among the stored ratings, or null."""
    recoded = pl.DataFrame(
        per_value(ratings[name], partial(pl.Series.cast, dtype=stored[name].dtype, strict=False))
        for name in ("user", "item")
    )
    known = recoded["user"].is_not_null() & recoded["item"].is_not_null()
    wanted, held = pair_numbers(recoded.filter(known)), pair_numbers(stored)
    places = np.searchsorted(held, wanted).clip(max=len(held) - 1).astype(np.uint32)
    hits = held[places] == wanted
    rows = pl.repeat(None, len(ratings), dtype=pl.UInt32, eager=True)
    return rows.scatter(known.arg_true().filter(hits), pl.Series(places[hits]))
