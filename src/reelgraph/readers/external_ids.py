"""Whether tables mean the same items by the same ids. IMDb's and TMDB's ids are the witnesses."""

import polars as pl

from reelgraph.domain.dataset import GraphView
from reelgraph.domain.errors import InputError
from reelgraph.readers.columns import EXTERNAL_IDS
from reelgraph.readers.names import plain
from reelgraph.readers.sources import Found


def link_items(found: list[Found], stored: GraphView) -> None:
    """Give a catalogue with ids of its own the graph's ids, and reject ids that conflict."""
    frames = [frame for each in found for frame in each.frames.values()]
    if not any(map(_has_bare_id, found)) and not any(
        name in frame for frame in frames for name in EXTERNAL_IDS
    ):
        return
    known = stored.rows("items").select("item", *EXTERNAL_IDS)
    for each in sorted(found, key=_has_bare_id):
        kind = "items" if "items" in each.frames else each.layout.kind
        frame = each.frames[kind]
        if _has_bare_id(each):
            frame = each.frames[kind] = _translated(each, frame, known)
        if "item" in frame and (external := [name for name in EXTERNAL_IDS if name in frame]):
            ids = frame.select(pl.col("item").cast(pl.String), *external)
            for name in external:
                _check(each, ids["item"], ids[name], known)
            known = pl.concat([known, each.good_rows(ids).drop_nulls("item")], how="diagonal")


def _has_bare_id(found: Found) -> bool:
    return found.layout.kind == "items" and plain(found.layout.columns["item"]) == "id"


def _lookup(keys: pl.Series, known: pl.DataFrame, wanted: str) -> pl.Series:
    """For each key, the first value that is known. The keys' name says which column they are."""
    pairs = known.select(keys.name, wanted).drop_nulls().unique(keys.name, keep="first")
    return keys.to_frame().join(pairs, on=keys.name, how="left", maintain_order="left")[wanted]


def _translated(found: Found, frame: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """A column called `id` does not say whose id it is. Rows that match no item get none."""
    own = frame["item"].cast(pl.String)
    if external := [frame[name] for name in EXTERNAL_IDS if name in frame]:
        items = pl.select(pl.coalesce(_lookup(ids, known, "item") for ids in external)).to_series()
        is_foreign = (items != own).sum() > (items == own).sum()
    else:
        items = _lookup(own.alias("tmdb_id"), known, "item")
        is_foreign = items.count() > max(own.is_in(known["item"].implode()).sum(), 1)
    if not is_foreign or found.table is None:
        return frame
    found.table.notes.append(
        "has ids of its own, so its items were found by their IMDb or TMDB ids."
        f" Rows that match no item, and were left out: {items.null_count():,}"
    )
    return frame.with_columns(item=items)


def _check(found: Found, items: pl.Series, ids: pl.Series, known: pl.DataFrame) -> None:
    earlier = _lookup(items, known, ids.name)
    conflicts, agreements = (ids != earlier).sum(), (ids == earlier).sum()
    if conflicts > (0 if found.table is None else max(agreements, 1)):
        raise InputError(
            f"{found.name} uses the same ids for other items than the graph or another file does:"
            f" item {items.filter(ids != earlier)[0]!r} has another {ids.name}. Import the files"
            " together into a new --db. There, a catalogue whose own ids are in a column called id"
            f" is matched by its {ids.name}.",
            "file",
        )
    if found.table is not None:
        first = earlier.fill_null(_lookup(items, pl.DataFrame([items, ids]), ids.name))
        problem = f"is not the {ids.name} that this item has already"
        found.table.reject(ids != first, found.layout.columns[ids.name], problem)
