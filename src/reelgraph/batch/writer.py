"""Streaming lists to a Parquet or CSV file that appears only when it is whole."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv, parquet

from reelgraph.domain.results import FORMULA_START
from reelgraph.ranking.rank import Lists
from reelgraph.runtime.compiler import Array
from reelgraph.runtime.files import replacing
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.texts import Texts

SCHEMA = pa.schema(
    {
        "user": pa.string(),
        "rank": pa.int32(),
        "item": pa.string(),
        "title": pa.string(),
        "score": pa.float64(),
        "fallback": pa.bool_(),
    }
)
ROWS_AT_ONCE = 100_000

WRITERS = {".parquet": parquet.ParquetWriter, ".csv": csv.CSVWriter}


def write(path: Path, snapshot: Snapshot, chunks: Iterable[Lists], offset: int) -> None:
    """A row for each user and item. Ranks count from `offset + 1`."""
    kind = path.suffix.lower()
    with (
        replacing(path) as partial,
        partial.open("wb") as file,
        WRITERS[kind](file, SCHEMA) as writer,
    ):
        for lists in _gathered(chunks):
            writer.write_table(_rows(snapshot, lists, offset, guard=kind == ".csv"))


def _gathered(chunks: Iterable[Lists]) -> Iterator[Lists]:
    """Chunks joined to a size that makes a good Parquet row group."""
    waiting, rows = [], 0
    for lists in chunks:
        waiting.append(lists)
        if (rows := rows + len(lists.items)) >= ROWS_AT_ONCE:
            yield Lists(*map(np.concatenate, zip(*waiting, strict=True)))
            waiting, rows = [], 0
    if rows:
        yield Lists(*map(np.concatenate, zip(*waiting, strict=True)))


def _rows(snapshot: Snapshot, lists: Lists, offset: int, guard: bool) -> pa.Table:
    def texts(column: Texts[str], distinct: Array, picks: Array) -> pa.Array:
        found = pa.array(column.take(distinct.tolist()), pa.string())
        if guard:
            found = compute.replace_substring_regex(found, f"^{FORMULA_START}", r"'\0")
        return found.take(picks)

    places, items = lists.places(), np.unique(lists.items, return_inverse=True)
    columns = [
        texts(snapshot.users, lists.users, np.arange(len(lists.users)).repeat(lists.lengths)),
        places + offset + 1,
        texts(snapshot.catalogue.ids, *items),
        texts(snapshot.catalogue.titles, *items),
        lists.scores,
        lists.fallback,
    ]
    return pa.table(columns, schema=SCHEMA)
