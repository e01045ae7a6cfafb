"""From a dataset's tables to the plain arrays that a snapshot is made of."""

import json
import time

import numpy as np
import polars as pl

from reelgraph.domain.dataset import Dataset
from reelgraph.domain.records import NO_TIME
from reelgraph.runtime.compiler import Array
from reelgraph.snapshot import Arrays, flatten
from reelgraph.snapshot.catalogue import ACTOR, DIRECTOR, GENRE, TAG
from reelgraph.snapshot.matrix import codes_of, levels_of, transposed
from reelgraph.snapshot.rows import empty_rows
from reelgraph.snapshot.texts import pack


def project(dataset: Dataset) -> Arrays:
    users, items = dataset.users, dataset.items
    texts = {
        "user_ids": users["user"],
        "user_names": users["name"],
        "item_ids": items["item"],
        "titles": items["title"].fill_null(items["item"]),
        "imdb_ids": items["imdb_id"],
        "tmdb_ids": items["tmdb_id"],
    }
    return {
        **{name: pack(column.to_list()) for name, column in texts.items()},
        "years": _array(items["year"].fill_null(0).cast(pl.Int32)),
        "visible": _array(~items["hidden"].fill_null(False)),
        "settings": pack([json.dumps(dataset.settings._asdict())]),
        "made_at": np.array([time.time()]),
        **_ratings(dataset),
        **_links(dataset),
    }


def _array(column: pl.Series) -> Array:
    # Numba would compile every kernel a second time for read-only arrays.
    return column.to_numpy(writable=True)


def _ratings(dataset: Dataset) -> Arrays:
    ratings, user_count = dataset.ratings, len(dataset.users)
    per_user = ratings.group_by(pl.col("user").to_physical()).agg(pl.len(), pl.mean("rating"))
    lengths, means = np.zeros(user_count, np.uint32), np.full(user_count, np.nan)
    lengths[per_user["user"]] = per_user["len"]
    means[per_user["user"]] = per_user["rating"]

    levels = levels_of(ratings["rating"].unique().to_numpy())
    codes = codes_of(ratings["rating"].to_numpy(), levels)
    by_user = empty_rows(lengths, codes.dtype)
    by_user.column[: len(codes)] = ratings["item"].to_physical().to_numpy()
    by_user.value[: len(codes)] = codes
    everyone = np.arange(user_count, dtype=np.uint32)
    by_item = transposed(by_user, everyone, len(dataset.items), len(levels))
    return {
        **flatten("by_user", by_user),
        **flatten("by_item", by_item),
        "levels": levels,
        "user_means": means,
        "times": _array(ratings["timestamp"].fill_null(NO_TIME)),
        "popular_first": by_item.lengths().argsort()[::-1].astype(np.uint32),
    }


def _links(dataset: Dataset) -> Arrays:
    directs, tag = pl.col("job") == "director", pl.col("tag").str.to_lowercase()
    genres = dataset.genres.select("item", kind=GENRE, id="genre", name="genre")
    credits = (
        dataset.credits.join(dataset.people, on="person")
        .sort(~directs, "billing", "person", nulls_last=True)
        .select(
            "item",
            "role",
            kind=pl.when(directs).then(DIRECTOR).otherwise(ACTOR),
            id="person",
            name=pl.coalesce("name", "person"),
        )
    )
    tags = dataset.tags.select("item", kind=TAG, id=tag, name=tag).unique().sort("id")
    links = (
        pl.concat([genres, credits, tags], how="diagonal_relaxed")
        .with_columns(pl.col("item").cast(dataset.ratings["item"].dtype).to_physical())
        .sort("item", maintain_order=True)
    )
    features = links.select("kind", "id", "name").unique().sort("kind", "id").with_row_index()
    links = links.join(features, on=["kind", "id"], maintain_order="left")
    return {
        "feature_kinds": _array(features["kind"].cast(pl.UInt8)),
        "feature_ids": pack(features["id"].to_list()),
        "feature_names": pack(features["name"].to_list()),
        "link_items": _array(links["item"].cast(pl.UInt32)),
        "link_features": _array(links["index"].cast(pl.UInt32)),
        "link_roles": pack(links["role"].to_list()),
    }
