"""Lists for many users at once: ranked in chunks, here or on a cluster, and streamed to a file."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reelgraph.batch.chunks import MAX_CHUNK_ROWS, Job, rank_chunk, rank_here
from reelgraph.batch.cluster import check_address, rank_on_ray
from reelgraph.batch.writer import ROWS_AT_ONCE, WRITERS, write
from reelgraph.domain import checks, limits
from reelgraph.ranking.rank import Lists
from reelgraph.runtime.compiler import core_count
from reelgraph.snapshot import Snapshot

__all__ = ["Batch", "Job", "run"]

MAX_THREADS = 1024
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
    out: str | os.PathLike[str],
    snapshot: Snapshot,
    job: Job,
    user_ids: object,
    threads: int | None,
    ray: str | None,
    on_progress: Callable[[int, int], None],
) -> Batch:
    """Write the lists of these users, or with None, of everyone."""
    path = checks.output_path(out, "out", WRITERS)
    threads = None if threads is None else checks.whole(threads, "threads", 1, MAX_THREADS)
    if ray is not None:
        check_address(checks.text(ray, "ray"))
    named = map(snapshot.user_index, dict.fromkeys(checks.several(user_ids, "user")))
    users = np.fromiter(snapshot.users.present() if user_ids is None else named, np.uint32)
    needed = _memory_needed(snapshot, job, 1 if ray else threads or core_count())
    limits.require_memory(needed, "This batch", "Lower `threads` or `n`, or free some memory.")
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
