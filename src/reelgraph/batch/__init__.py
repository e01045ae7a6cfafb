"""One batch, from its checks to its file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reelgraph.batch.chunks import MAX_CHUNK_ROWS, Job, rank_chunk, rank_here
from reelgraph.batch.cluster import rank_on_ray
from reelgraph.batch.writer import ROWS_AT_ONCE, write
from reelgraph.domain import limits
from reelgraph.ranking.rank import Lists
from reelgraph.runtime import memory
from reelgraph.runtime.compiler import Indexes, core_count
from reelgraph.snapshot import Snapshot

# Generous bytes: for a user's or item's texts, for a thread's arrays by user or item, for a row
# that waits in a chunk, and for a row on its way to the file.
_TEXTS, _SCRATCH, _WAITING, _WRITING = 250, 64, 24, 400


class Batch(NamedTuple):
    """What a batch wrote. `empty` counts the users with no list, and so no rows."""

    path: Path
    method: str
    users: int
    rows: int
    empty: int


def run(
    path: Path,
    snapshot: Snapshot,
    job: Job,
    users: Indexes,
    threads: int | None,
    ray: str | None,
    on_progress: Callable[[int, int], None],
) -> Batch:
    needed = _memory_needed(snapshot, job, 1 if ray else threads or core_count())
    limits.require_memory(needed, "This batch", "Lower `threads` or `n`, or free some memory.")
    job.method.prepare(snapshot)
    if len(users):
        # One user first: a bad filter stops here, and what all the others need is made once.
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
    with closing(ranked):
        write(path, snapshot, counted(ranked), job.request.offset)
    return Batch(path, job.method.name, done, rows, empty)


def _memory_needed(snapshot: Snapshot, job: Job, threads: int) -> int:
    users, items = len(snapshot.users), len(snapshot.catalogue.ids)
    longest = min(job.request.offset + job.request.n, items)
    chunk = min(max(MAX_CHUNK_ROWS, longest), users * longest)
    written = min(ROWS_AT_ONCE + chunk, users * longest)
    per_thread = _SCRATCH * (users + items) + 3 * _WAITING * chunk
    return _TEXTS * (users + items) + threads * per_thread + _WRITING * written
