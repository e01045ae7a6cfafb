"""The reader that turns a whole remote graph into a dataset's tables."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any

import polars as pl

from reelgraph.domain.attributes import as_rows
from reelgraph.domain.dataset import FEEDBACK, SCHEMAS, Dataset, key_of
from reelgraph.domain.errors import InputError
from reelgraph.domain.events import MAX_VALUE
from reelgraph.domain.records import MAX_TIMESTAMP, Scale
from reelgraph.domain.scales import settled_scale
from reelgraph.stores.bolt import properties as values
from reelgraph.stores.bolt.catalogue import read_catalogue
from reelgraph.stores.bolt.connection import Run
from reelgraph.stores.bolt.mapping import GraphMapping
from reelgraph.stores.bolt.metadata import Metadata
from reelgraph.stores.bolt.properties import as_text
from reelgraph.stores.bolt.reads import FeedbackQuery

_EDGES_PER_CHUNK = 20_000
_LEAST_TOP_OF_AMOUNTS = 1000.0

# For a column of numbers: how to read any value, and the largest number that needs no reading.
_NUMBERS: dict[str, tuple[Callable[[Any], Any], float]] = {
    "rating": (values.as_rating, 1e308),
    "value": (values.as_amount, MAX_VALUE),
    "timestamp": (values.as_seconds, MAX_TIMESTAMP),
}
# Rows are collected into lists, because the driver reads a list's member far faster than a record.
# With a subquery, the database holds only one user's edges at a time.
_QUERIES = {
    "users": "MATCH (u:<user_label>) RETURN collect([u.<user_id>, u.<user_name>])",
    "tags": """MATCH (u:<user_label>)
        CALL {
            WITH u MATCH (u)-[t:<tag_type>]->(m:<item_label>)
            RETURN collect([u.<user_id>, m.<item_id>, t.tag, t.<timestamp_property>]) AS tags
        }
        WITH tags WHERE size(tags) > 0 RETURN tags""",
}


def read_dataset(run: Run, mapping: GraphMapping, metadata: Metadata) -> tuple[Dataset, bool]:
    """The graph, and whether it has parallel rating edges."""
    tables = _catalogue_tables(run, mapping, metadata) | _feedback_tables(run, mapping)
    for name, query in _QUERIES.items():
        rows = [row for (some,) in run(query) for row in some]
        tables[name] = _frame(name, zip(*rows, strict=True)).drop_nulls(key_of(name))
    edges, settings = tables.pop("ratings"), metadata.settings_under(mapping)
    if edges["rating"].count() and not settings.scale:
        settings = settings._replace(scale=_inferred_scale(edges["rating"]))
    dataset = Dataset.of(settings, **tables, ratings=edges)
    parallel = len(dataset.ratings) < edges["rating"].count()
    if parallel:
        # Among edges with the same time the last one counts, so sorting makes the highest win.
        dataset = Dataset.of(settings, **tables, ratings=edges.sort("rating"))
    return dataset, parallel


def _catalogue_tables(
    run: Run, mapping: GraphMapping, metadata: Metadata
) -> dict[str, pl.DataFrame]:
    items, properties, links, names = read_catalogue(run, mapping, metadata)
    tables = {
        "items": items,
        "attributes": links + [row for at, v in properties.items() for row in as_rows(*at, v)],
        "nodes": [(*node, name) for node, name in names.items()],
    }
    return {name: pl.DataFrame(rows, SCHEMAS[name], orient="row") for name, rows in tables.items()}


def _feedback_tables(run: Run, mapping: GraphMapping) -> dict[str, pl.DataFrame]:
    edge, rating, event, parameters = FeedbackQuery.of(mapping)
    users: dict[str, list[str | None]] = {table: [] for table in FEEDBACK}
    rows: dict[str, list[Sequence[Any]]] = {table: [] for table in FEEDBACK}
    chunks = {table: [_frame(table, [])] for table in FEEDBACK}

    def convert(least: int) -> None:
        for table in FEEDBACK:
            if len(rows[table]) >= least:
                chunks[table].append(_frame(table, [users[table], *zip(*rows[table], strict=True)]))
                users[table], rows[table] = [], []

    for user, *own in run(
        f"""MATCH (u:<user_label>)
        CALL {{
            WITH u MATCH (u){edge}(m:<item_label>)
            RETURN collect({rating}) AS ratings, collect({event}) AS events
        }}
        RETURN u.<user_id>, ratings, events""",
        **parameters,
    ):
        for table, edges in zip(FEEDBACK, own, strict=True):
            users[table] += repeat(as_text(user), len(edges))
            rows[table] += edges
        convert(_EDGES_PER_CHUNK)
    convert(1)
    return {table: pl.concat(chunks[table]).drop_nulls(["user", "item"]) for table in FEEDBACK}


def _frame(table: str, columns: Iterable[Sequence[Any]]) -> pl.DataFrame:
    schema = SCHEMAS[table]
    filled = zip(schema.items(), list(columns) or [()] * len(schema), strict=True)
    return pl.DataFrame([_column(name, dtype, values) for (name, dtype), values in filled])


def _column(name: str, dtype: pl.DataType, stored: Sequence[Any]) -> pl.Series:
    """Values are converted one by one only if they are not of the type that Reelgraph writes."""
    kinds = set(map(type, stored)) - {type(None)}
    read, largest = _NUMBERS.get(name, (as_text, None))
    if name == "event":
        stored = stored if kinds <= {str} else list(map(as_text, stored))
        types = {each: values.as_event_type(each) for each in set(stored)}
        return pl.Series(name, list(map(types.get, stored)), dtype)
    if kinds == {int} and dtype == pl.String:
        return pl.Series(name, stored, pl.Int64).cast(dtype)
    if kinds <= {dtype.to_python()}:
        column = pl.Series(name, stored, dtype)
        if largest is None:
            return column
        if column.is_between(-largest, largest).all():
            return column + 0.0 if dtype.is_float() else column
    return pl.Series(name, list(map(read, stored)), dtype)


def _inferred_scale(ratings: pl.Series) -> Scale | None:
    """Infer the scale as an import does, but never refuse, since another program owns the graph.

    Numbers that are on no usual scale, or that are nearly all low, are taken for amounts.
    """
    try:
        return settled_scale(ratings)
    except InputError:
        numbers = ratings.drop_nulls().to_numpy()
        low, high = float(numbers.min(initial=0)), float(numbers.max(initial=0))
        return Scale(low, high if low else max(high, _LEAST_TOP_OF_AMOUNTS))
