"""From a dataset's tables to the plain arrays that a snapshot is made of."""

import json
import time

import numpy as np
import polars as pl

from reelgraph.domain import films
from reelgraph.domain.attributes import ISO_DATE
from reelgraph.domain.dataset import HAS_VALUE, Dataset, categories
from reelgraph.domain.profile import relations_of
from reelgraph.domain.records import NO_TIME
from reelgraph.runtime.compiler import Array
from reelgraph.snapshot import Arrays, Projection, Snapshot, flatten
from reelgraph.snapshot.columns import Kind
from reelgraph.snapshot.history import (
    EVENT,
    NO_EVENTS,
    NO_ITEMS,
    STAND_IN_TYPES,
    reading_codes,
    reduce_events,
)
from reelgraph.snapshot.matrix import codes_of, levels_of, transposed
from reelgraph.snapshot.ratings import EventLog
from reelgraph.snapshot.rows import Rows, empty_rows
from reelgraph.snapshot.texts import pack
from reelgraph.snapshot.trend import tally_arrays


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
    types = [*categories(dataset.events["event"]), *STAND_IN_TYPES]
    kinds, columns = _columns(dataset)
    described = {"settings": dataset.settings.entries(), "types": types, "columns": kinds}
    arrays = {
        **{name: pack(column.to_list()) for name, column in texts.items()},
        "years": _array(items["year"].fill_null(0).cast(pl.Int32)),
        "visible": _array(~items["hidden"].fill_null(False)),
        "described": pack([json.dumps(described)]),
        "made_at": np.array([time.time()]),
        **_feedback(dataset, reading_codes(types, dataset.settings.event_types)),
        **_links(dataset),
        **columns,
    }
    return arrays | tally_arrays(Snapshot.on(Projection(arrays)))


def _array(column: pl.Series) -> Array:
    # Numba would compile every kernel a second time for read-only arrays.
    return column.to_numpy(writable=True)


def _feedback(dataset: Dataset, readings: Array) -> Arrays:
    ratings, user_count = dataset.ratings, len(dataset.users)
    per_user = ratings.group_by(pl.col("user").to_physical()).agg(pl.len(), pl.mean("rating"))
    lengths, means = np.zeros(user_count, np.uint32), np.full(user_count, np.nan)
    lengths[per_user["user"]] = per_user["len"]
    means[per_user["user"]] = per_user["rating"]
    items, values = ratings["item"].to_physical().to_numpy(), ratings["rating"].to_numpy()
    times = _array(ratings["timestamp"].fill_null(NO_TIME))

    log = EventLog(NO_EVENTS, NO_ITEMS, np.empty(0, np.float32), NO_ITEMS, NO_ITEMS)
    if len(dataset.events):
        events, bounds = _events(dataset.events, user_count)
        rated = Rows.packed(lengths, items.astype(np.uint32), values.copy())
        rows, times, *rest = reduce_events(rated, times, events, bounds, readings)
        lengths, items, values = rows.lengths(), rows.column, rows.value
        log = EventLog(events, bounds, *rest)

    levels = levels_of(pl.Series(values).unique().to_numpy())
    codes = codes_of(values, levels)
    by_user = empty_rows(lengths, codes.dtype)
    by_user.column[: len(codes)], by_user.value[: len(codes)] = items, codes
    everyone = np.arange(user_count, dtype=np.uint32)
    by_item = transposed(by_user, everyone, len(dataset.items), len(levels))
    log = log._replace(events=log.events.view(np.uint8))
    return {
        **flatten("by_user", by_user),
        **flatten("by_item", by_item),
        **{f"log.{part}": array for part, array in log._asdict().items()},
        "levels": levels,
        "user_means": means,
        "times": times,
        "popular_first": by_item.lengths().argsort()[::-1].astype(np.uint32),
    }


def _events(frame: pl.DataFrame, user_count: int) -> tuple[Array, Array]:
    events = np.empty(len(frame), EVENT)
    events["item"] = frame["item"].to_physical().to_numpy()
    events["type"] = frame["event"].to_physical().to_numpy()
    events["value"] = frame["value"].cast(pl.Float32).to_numpy()
    events["time"] = frame["timestamp"].fill_null(NO_TIME).to_numpy()
    users = frame["user"].to_physical().cast(pl.UInt32).to_numpy()
    return events, users.searchsorted(np.arange(user_count + 1, dtype=np.uint32)).astype(np.uint32)


def _item_index(dataset: Dataset) -> pl.Expr:
    return pl.col("item").cast(dataset.ratings["item"].dtype).to_physical().cast(pl.UInt32)


def _links(dataset: Dataset) -> Arrays:
    relations = pl.DataFrame(
        [(each.name, each.kind) for each in relations_of(dataset.settings).values()],
        {"relation": pl.String, "kind": pl.String},
        orient="row",
    ).with_row_index("code")
    tags = dataset.tags.select(
        "item", relation=pl.lit(films.TAG), node=pl.col("tag").str.to_lowercase(), from_users=True
    )
    described = dataset.attributes.drop_nulls("text").select(
        "item", "role", "position", relation="name", node="text", from_users=False
    )
    links = (
        pl.concat([tags, described], how="diagonal")
        .unique(["item", "relation", "node"], keep="first")
        .join(relations, on="relation")
        .with_columns(_item_index(dataset))
        .sort("item", "code", "position", "node", nulls_last=True)
    )
    features = (
        links.select("code", "kind", "node")
        .unique()
        .join(dataset.nodes, on=["kind", "node"], how="left")
        .sort("code", "node")
        .with_row_index()
    )
    links = links.join(features, on=["code", "node"], maintain_order="left")
    return {
        "feature_kinds": _array(features["code"].cast(pl.UInt16)),
        "feature_ids": pack(features["node"].to_list()),
        "feature_names": pack(features["name"].fill_null(features["node"]).to_list()),
        "link_items": _array(links["item"]),
        "link_features": _array(links["index"].cast(pl.UInt32)),
        "link_roles": pack(links["role"].to_list()),
        "link_from_users": _array(links["from_users"]),
    }


def _columns(dataset: Dataset) -> tuple[dict[str, Kind], Arrays]:
    """The attributes that are no relations. One with mixed values has the kind of most of them."""
    is_relation = pl.col("name").is_in([*relations_of(dataset.settings)])
    rows = dataset.attributes.filter(HAS_VALUE & ~is_relation).with_columns(_item_index(dataset))
    kinds, arrays = {}, {}
    for (name,), own in rows.sort("name", "item", "position").group_by("name", maintain_order=True):
        texts = own["text"]
        text_kind: Kind = "date" if texts.str.contains(f"^{ISO_DATE}$").all() else "text"
        counts = {
            text_kind: texts.count(),
            "number": own["number"].count(),
            "flag": own["flag"].count(),
        }
        kinds[name] = max(counts, key=counts.__getitem__)
        numbers = own["number"].fill_null(own["flag"].cast(pl.Float64))
        arrays[f"column.{name}.items"] = _array(own["item"])
        arrays[f"column.{name}.numbers"] = _array(numbers.fill_null(np.nan))
        arrays[f"column.{name}.texts"] = pack(texts.to_list() if texts.count() else [])
    return kinds, arrays
