"""This module reads IMDb and TMDB ids, and matches the items of several tables by them."""

import polars as pl

from reelgraph.domain.dataset import GraphView
from reelgraph.domain.errors import InputError
from reelgraph.readers.films.columns import EXTERNAL_IDS
from reelgraph.readers.names import plain
from reelgraph.readers.table import ParsedSource, Table
from reelgraph.readers.values import as_ids, per_value


def imdb_ids(table: Table, column: str) -> pl.Series:
    return _digits(table, column, "(?:.*tt)?", "an IMDb").str.zfill(7)


def tmdb_ids(table: Table, column: str) -> pl.Series:
    return _digits(table, column, "(?:.*/movie/)?", "a TMDB")


def _digits(table: Table, column: str, prefix: str, whose: str) -> pl.Series:
    pattern = f"^{prefix}0*([0-9]{{1,12}})/?$"
    digits = per_value(table.cells[column], lambda cells: as_ids(cells).str.extract(pattern))
    return table.checked(column, digits, f"is not {whose} id").replace("0", None)


def link_items(parsed: list[ParsedSource], stored: GraphView) -> None:
    """Give a catalogue with ids of its own the graph's ids, and reject ids that conflict."""
    frames = [frame for each in parsed for frame in each.frames.values()]
    has_external_ids = any(name in frame for frame in frames for name in EXTERNAL_IDS)
    if not (has_external_ids or any(map(_has_bare_id, parsed))):
        return
    known = stored.rows("items").select("item", *EXTERNAL_IDS)
    for each in sorted(parsed, key=_has_bare_id):
        kind = "items" if "items" in each.frames else each.kind
        frame = each.frames[kind]
        if _has_bare_id(each):
            frame = each.frames[kind] = _with_known_ids(each, frame, known)
        if "item" in frame and (external := [name for name in EXTERNAL_IDS if name in frame]):
            ids = frame.select(pl.col("item").cast(pl.String), *external)
            for name in external:
                _check_external_ids(each, ids["item"], ids[name], known)
            known = pl.concat([known, each.good_rows(ids).drop_nulls("item")], how="diagonal")


def _has_bare_id(source: ParsedSource) -> bool:
    return source.kind == "items" and plain(source.columns["item"]) == "id"


def _lookup(keys: pl.Series, known: pl.DataFrame, wanted: str) -> pl.Series:
    """Return the first `wanted` value for each key, by the column with the name of `keys`."""
    pairs = known.select(keys.name, wanted).drop_nulls().unique(keys.name, keep="first")
    return keys.to_frame().join(pairs, on=keys.name, how="left", maintain_order="left")[wanted]


def _with_known_ids(source: ParsedSource, frame: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """Replace a catalogue's own `id` with the graph's. A row that matches no item gets null."""
    own = frame["item"].cast(pl.String)
    if external := [frame[name] for name in EXTERNAL_IDS if name in frame]:
        items = pl.select(pl.coalesce(_lookup(ids, known, "item") for ids in external)).to_series()
        is_foreign = (items != own).sum() > (items == own).sum()
    else:
        items = _lookup(own.alias("tmdb_id"), known, "item")
        is_foreign = items.count() > max(own.is_in(known["item"].implode()).sum(), 1)
    if not is_foreign or source.table is None:
        return frame
    source.table.notes.append(
        "has ids of its own, so its items were found by their IMDb or TMDB ids."
        f" Rows that match no item, and were left out: {items.null_count():,}"
    )
    return frame.with_columns(item=items)


def _check_external_ids(
    source: ParsedSource, items: pl.Series, ids: pl.Series, known: pl.DataFrame
) -> None:
    earlier = _lookup(items, known, ids.name)
    conflicts, agreements = (ids != earlier).sum(), (ids == earlier).sum()
    if conflicts > (0 if source.table is None else max(agreements, 1)):
        raise InputError(
            f"{source.name} uses the same ids for other items than the graph or another file does:"
            f" item {items.filter(ids != earlier)[0]!r} has another {ids.name}. Import the files"
            " together into a new --db. There, a catalogue whose own ids are in a column called id"
            f" is matched by its {ids.name}.",
            "file",
        )
    if source.table is not None:
        first = earlier.fill_null(_lookup(items, pl.DataFrame([items, ids]), ids.name))
        problem = f"is not the {ids.name} that this item has already"
        source.table.reject(ids != first, source.columns[ids.name], problem)
