"""A dataset as tables of nodes and relationships: the graph that Reelgraph makes on a server."""

from collections.abc import Iterator
from typing import TypeAlias

import polars as pl

from reelgraph.cypher.schema import Table
from reelgraph.domain.dataset import HAS_VALUE, Dataset
from reelgraph.domain.events import INTERACTION
from reelgraph.domain.profile import graph_names, kind_of, property_name, relations_of

# The rows have the table's columns in order, after the keys of a relationship's two ends.
Filled: TypeAlias = tuple[Table, pl.DataFrame]

_KINDS = {pl.String: "text", pl.Int64: "integer", pl.Float64: "float", pl.Boolean: "boolean"}
_USER_TO_ITEM = ("User", "Movie")


def tables_of(dataset: Dataset) -> Iterator[Filled]:
    """Yield every table, each relationship after the nodes at its ends."""
    described = dataset.attributes.filter(HAS_VALUE)
    relations = list(relations_of(dataset.settings))
    # A property holds one value, so a list is edges even if it is no relation.
    is_listed = pl.col("position").is_not_null() | (pl.len().over("item", "name") > 1)
    is_edge = pl.col("text").is_not_null() & (pl.col("name").is_in(relations) | is_listed)

    yield _filled("User", dataset.users.rename({"user": "id"}))
    yield _items(dataset.items, described.filter(~is_edge))
    yield from _feedback(dataset)
    yield from _links(relations, described.filter(is_edge), dataset.nodes)


def _filled(name: str, rows: pl.DataFrame, ends: tuple[str, str] | None = None) -> Filled:
    columns = [(key, _KINDS[dtype.base_type()]) for key, dtype in rows.schema.items()]
    return Table(name, columns[2:] if ends else columns, ends), rows


def _items(items: pl.DataFrame, values: pl.DataFrame) -> Filled:
    table, rows = _filled(
        "Movie", items.rename({"item": "id", "imdb_id": "imdbId", "tmdb_id": "tmdbId"})
    )
    for (name,), own in values.sort("name").group_by("name", maintain_order=True):
        by_item = items.select("item").join(own, on="item", how="left", maintain_order="left")
        for column in by_item.select("text", "number", "flag"):
            if column.count():
                table.columns.append((property_name(name), _KINDS[column.dtype.base_type()]))
                rows = rows.with_columns(column.alias(f"column {rows.width}"))
    return table, rows


def _feedback(dataset: Dataset) -> Iterator[Filled]:
    as_text = pl.col(pl.Enum).cast(pl.String)
    is_plain = pl.col("event").cast(pl.String) == INTERACTION
    plain = dataset.events.filter(is_plain).drop("event").with_columns(as_text)
    rated = pl.concat([dataset.ratings.with_columns(as_text), plain], how="diagonal")
    yield _filled("RATED", rated, _USER_TO_ITEM)
    yield _filled("TAGGED", dataset.tags, _USER_TO_ITEM)
    events = dataset.events.filter(~is_plain).with_columns(as_text).rename({"event": "type"})
    yield _filled("EVENT", events, _USER_TO_ITEM)


def _links(relations: list[str], links: pl.DataFrame, nodes: pl.DataFrame) -> Iterator[Filled]:
    by_name = {name: rows for (name,), rows in links.group_by("name")}
    by_kind: dict[str, dict[str, pl.DataFrame]] = {}
    for name in dict.fromkeys([*relations, *sorted(by_name)]):
        by_kind.setdefault(kind_of(name), {})[name] = by_name.get(name, links.clear())
    for kind, own in by_kind.items():
        named = nodes.filter(kind=kind)
        ids = pl.concat([named["node"], *(rows["text"].alias("node") for rows in own.values())])
        rows = ids.unique().sort().to_frame().join(named, "node", "left", maintain_order="left")
        names = graph_names(next(iter(own)))
        yield _filled(names.label, rows.select(**{names.id: "node", names.name: "name"}))
        for relation, rows in own.items():
            names = graph_names(relation)
            keys, ends = ("item", "text"), ("Movie", names.label)
            if names.inward:
                keys, ends = keys[::-1], ends[::-1]
            edges = rows.select(*keys, "role", pl.col("position").alias(names.position))
            yield _filled(names.type, edges, ends)
