"""The reader that turns a whole remote graph into a dataset's tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

import polars as pl

from reelgraph.domain.dataset import SCHEMAS, Dataset, key_of
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import MAX_TIMESTAMP, Scale, Settings
from reelgraph.domain.scales import settled_scale
from reelgraph.stores.bolt.connection import Run
from reelgraph.stores.bolt.properties import as_rating, as_seconds, as_text, as_whole, as_year
from reelgraph.stores.bolt.reads import EDGES, ITEM_FIELDS, JOB_TYPES

_EDGES_PER_CHUNK = 20_000
_LEAST_TOP_OF_AMOUNTS = 1000.0

_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "year": as_year,
    "billing": as_whole,
    "rating": as_rating,
    "timestamp": as_seconds,
    "hidden": lambda hidden: hidden,
}
# Rows are collected into lists, because the driver reads a list's member far faster than a record.
# With a subquery, the database holds only one user's edges at a time.
_QUERIES = {
    "users": ["MATCH (u:<user_label>) RETURN collect([u.<user_id>, u.<user_name>])"],
    "items": [f"MATCH (m:<item_label>) RETURN collect({ITEM_FIELDS})"],
    "people": ["MATCH (p:<person_label>) RETURN collect([p.<person_id>, p.<person_name>])"],
    "genres": [
        """MATCH (m:<item_label>)-[:<genre_type>]->(g:<genre_label>)
        RETURN collect([m.<item_id>, g.<genre_name>])"""
    ],
    "credits": [
        f"""MATCH (p:<person_label>)-[c:{edge_type}]->(m:<item_label>)
        RETURN collect([m.<item_id>, p.<person_id>, '{job}', c.role, c.billing])"""
        for job, edge_type in JOB_TYPES.items()
    ],
    "tags": [
        """MATCH (u:<user_label>)
        CALL {
            WITH u MATCH (u)-[t:<tag_type>]->(m:<item_label>)
            RETURN collect([u.<user_id>, m.<item_id>, t.tag, t.<timestamp_property>]) AS tags
        }
        WITH tags WHERE size(tags) > 0 RETURN tags"""
    ],
}
_RATINGS = f"""MATCH (u:<user_label>)
CALL {{ WITH u MATCH (u)-[r:<rating_type>]->(m:<item_label>) RETURN {EDGES} AS edges }}
RETURN u.<user_id>, edges"""


def read_dataset(run: Run, settings: Settings) -> tuple[Dataset, bool]:
    """The graph, and whether it has parallel rating edges."""
    tables = {}
    for name, queries in _QUERIES.items():
        rows = [row for query in queries for (some,) in run(query) for row in some]
        tables[name] = _frame(name, zip(*rows, strict=True))
    tables["ratings"] = pl.concat(_rating_chunks(run))
    tables = {name: frame.drop_nulls(key_of(name)) for name, frame in tables.items()}
    edges = tables.pop("ratings")
    if edges["rating"].count() and not settings.scale:
        settings = settings._replace(scale=_inferred_scale(edges["rating"]))
    dataset = Dataset.of(settings, **tables, ratings=edges)
    parallel = len(dataset.ratings) < len(edges)
    if parallel:
        # Among edges with the same time the last one counts, so sorting makes the highest win.
        dataset = Dataset.of(settings, **tables, ratings=edges.sort("rating"))
    return dataset, parallel


def _rating_chunks(run: Run) -> Iterator[pl.DataFrame]:
    users: list[str | None] = []
    edges: list[Sequence[Any]] = []
    for user, rated in run(_RATINGS):
        users += repeat(as_text(user), len(rated))
        edges += rated
        if len(edges) >= _EDGES_PER_CHUNK:
            yield _frame("ratings", [users, *zip(*edges, strict=True)])
            users, edges = [], []
    yield _frame("ratings", [users, *zip(*edges, strict=True)] if edges else [])


def _frame(table: str, columns: Iterable[Sequence[Any]]) -> pl.DataFrame:
    schema = SCHEMAS[table]
    filled = zip(schema.items(), list(columns) or [()] * len(schema), strict=True)
    return pl.DataFrame([_column(name, dtype, values) for (name, dtype), values in filled])


def _column(name: str, dtype: pl.DataType, values: Sequence[Any]) -> pl.Series:
    """Values are converted one by one only if they are not of the type that Reelgraph writes."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int} and dtype == pl.String:
        return pl.Series(name, values, pl.Int64).cast(dtype)
    if kinds <= {dtype.to_python()}:
        column = pl.Series(name, values, dtype)
        is_time = name == "timestamp" and column.is_between(-MAX_TIMESTAMP, MAX_TIMESTAMP).all()
        if is_time or not dtype.is_numeric():
            return column
        if name == "rating" and column.is_finite().all():
            return column + 0.0
    return pl.Series(name, list(map(_CONVERSIONS.get(name, as_text), values)), dtype)


def _inferred_scale(ratings: pl.Series) -> Scale | None:
    """Infer the scale as an import does, but never refuse, since another program owns the graph.

    Numbers that are on no usual scale, or that are nearly all low, are taken for amounts.
    """
    try:
        return settled_scale(ratings)
    except InputError:
        values = ratings.drop_nulls().to_numpy()
        low, high = float(values.min(initial=0)), float(values.max(initial=0))
        return Scale(low, high if low else max(high, _LEAST_TOP_OF_AMOUNTS))
