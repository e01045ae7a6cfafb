"""Small graphs for tests."""

import polars as pl

import reelgraph
from reelgraph.domain.dataset import SCHEMAS, Dataset
from reelgraph.domain.records import FIVE_STARS, Settings


def dataset(scale=FIVE_STARS, **tables):
    """Tables are lists of rows, whose last columns may be left out."""
    frames = {
        name: pl.DataFrame(
            [(*row, *[None] * (len(SCHEMAS[name]) - len(row))) for row in rows],
            schema=SCHEMAS[name],
            orient="row",
        )
        for name, rows in tables.items()
    }
    return Dataset.of(Settings(scale), **frames)


def graph_of(path, **tables):
    """An open database that holds these tables, put straight into its store."""
    graph = reelgraph.connect(path)
    graph._live.store.add(dataset(**tables))
    return graph


def items(results):
    return [record.item for record in results]
