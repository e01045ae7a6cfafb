"""The batch run, which streams lists to a Parquet or CSV file that appears when complete."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv, parquet

from reelgraph.batch.chunks import MAX_CHUNK_ROWS, Job, rank_chunk, rank_here
from reelgraph.batch.cluster import check_address, rank_on_ray
from reelgraph.domain import checks, limits
from reelgraph.domain.results import FORMULA_START
from reelgraph.ranking.rank import Lists
from reelgraph.runtime.compiler import Array, core_count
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
MAX_THREADS = 1024
# These are high estimates in bytes: for the texts of one user or item, for one entry of a thread's
# arrays, for a row that waits in a chunk, and for a row that is being written.
_TEXTS, _SCRATCH, _WAITING, _WRITING = 250, 64, 24, 400
WRITERS = {".parquet": parquet.ParquetWriter, ".csv": csv.CSVWriter}


class Batch(NamedTuple):
    """What a batch wrote. `empty` counts the users with no list, and so no rows."""

    path: Path
    method: str
    users: int
    rows: int
    empty: int


def run(
    out: str | os.PathLike[str],
    snapshot: Snapshot,
    job: Job,
    user_ids: object,
    threads: int | None,
    ray: str | None,
    on_progress: Callable[[int, int], None],
) -> Batch:
    """Write a row for each user and listed item. If `user_ids` is None, every user gets a list."""
    path = checks.output_path(out, "out", WRITERS)
    threads = None if threads is None else checks.whole(threads, "threads", 1, MAX_THREADS)
    if ray is not None:
        check_address(checks.text(ray, "ray"))
    named = map(snapshot.user_index, dict.fromkeys(checks.several(user_ids, "user")))
    users = np.fromiter(snapshot.users.present() if user_ids is None else named, np.uint32)
    needed = _memory_needed(snapshot, job, 1 if ray else threads or core_count())
    limits.require_memory(needed, "This batch", "Lower `threads` or `n`, or free some memory.")
    if len(users):
        # Ranking one user first finds a bad filter early, and builds what all threads share.
        rank_chunk(snapshot, job, users[:1])
    done = rows = empty = 0

    def counted(chunks: Iterable[Lists]) -> Iterator[Lists]:
        nonlocal done, rows, empty
        on_progress(0, len(users))
        for lists in chunks:
            done, rows = done + len(lists.users), rows + len(lists.items)
            empty += int(np.count_nonzero(lists.lengths == 0))
            on_progress(done, len(users))
            yield lists

    ranked = (
        rank_on_ray(snapshot, job, users, ray) if ray else rank_here(snapshot, job, users, threads)
    )
    kind = path.suffix.lower()
    with (
        closing(ranked),
        replacing(path) as partial,
        partial.open("wb") as file,
        WRITERS[kind](file, SCHEMA) as writer,
    ):
        for lists in _gathered(counted(ranked)):
            writer.write_table(_rows(snapshot, lists, job.request.offset, guard=kind == ".csv"))
    return Batch(path, job.method.name, done, rows, empty)


def _memory_needed(snapshot: Snapshot, job: Job, threads: int) -> int:
    users, items = len(snapshot.users), len(snapshot.catalogue.ids)
    longest = min(job.request.offset + job.request.n, items)
    chunk = min(max(MAX_CHUNK_ROWS, longest), users * longest)
    written = min(ROWS_AT_ONCE + chunk, users * longest)
    per_thread = _SCRATCH * (users + items) + 3 * _WAITING * chunk
    return _TEXTS * (users + items) + threads * per_thread + _WRITING * written


def _gathered(chunks: Iterable[Lists]) -> Iterator[Lists]:
    """Join chunks until they have enough rows for a good Parquet row group."""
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
