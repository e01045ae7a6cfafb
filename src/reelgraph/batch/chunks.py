"""Chunks of users, which are a batch's units of work, and ranking them on local threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from reelgraph.methods.base import Method
from reelgraph.ranking.rank import Lists, rank_each
from reelgraph.ranking.request import Request
from reelgraph.runtime.compiler import Indexes, core_count
from reelgraph.snapshot import Snapshot

MAX_CHUNK_USERS = 512
MAX_CHUNK_ROWS = 100_000

Started = TypeVar("Started")


class Job(NamedTuple):
    """What to list for every user. With `pad`, popular items fill a short list."""

    method: Method
    request: Request
    pad: bool


def rank_chunk(snapshot: Snapshot, job: Job, users: Indexes) -> Lists:
    return rank_each(snapshot, users, *job)


def chunks_of(users: Indexes, request: Request, workers: int) -> list[Indexes]:
    """Split users into chunks small enough to bound memory and to give each worker several."""
    by_rows = MAX_CHUNK_ROWS // (request.offset + request.n)
    size = max(min(MAX_CHUNK_USERS, by_rows, len(users) // (2 * workers) + 1), 1)
    return [users[start : start + size] for start in range(0, len(users), size)]


def in_order(
    start: Callable[[Indexes], Started], chunks: Iterable[Indexes], ahead: int
) -> Iterator[Started]:
    """Start at most `ahead` chunks before they are read, so that results cannot fill memory."""
    started: deque[Started] = deque()
    for chunk in chunks:
        started.append(start(chunk))
        if len(started) > ahead:
            yield started.popleft()
    yield from started


def rank_here(
    snapshot: Snapshot, job: Job, users: Indexes, threads: int | None = None
) -> Generator[Lists]:
    """Yield the lists of these users in their order, one chunk at a time."""
    threads = threads or core_count()
    if spec := job.method.table_spec():
        snapshot.table(spec)
    pool = ThreadPoolExecutor(threads, "reelgraph-batch")
    try:
        for future in in_order(
            lambda chunk: pool.submit(rank_chunk, snapshot, job, chunk),
            chunks_of(users, job.request, threads),
            2 * threads,
        ):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)
