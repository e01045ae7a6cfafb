"""When a graph is projected again and its item tables are fitted, and where that work runs.

Nothing else decides that. A read never does this work and never waits for it, unless there is
nothing to answer from: no projection at all, or none of its tables for the method that it names.

Locks are taken in this order: the cache's "refresh", its "snapshot" or a table's, the store's.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from reelgraph.domain.errors import ReelgraphError, StoreError, UnavailableError
from reelgraph.domain.limits import Limits
from reelgraph.domain.records import Settings
from reelgraph.runtime.background import Child, Task
from reelgraph.runtime.forks import without_fork
from reelgraph.snapshot import Projection, Snapshot, Table, TableSpec
from reelgraph.snapshot.rows import Rows
from reelgraph.sync.cache import Cache, Origin

if TYPE_CHECKING:
    from reelgraph.sync.live import LiveGraph

# A refresh is due when this share of the ratings, or this many, have changed.
DUE_SHARE, DUE_CHANGES = 0.01, 10_000
# Past this share, the tables say too little, and the write that passed it refreshes at once.
OUTGROWN_SHARE = 0.2
# A large catalogue makes a refresh slow too, so for that share this many items count as a rating.
_ITEMS_PER_RATING = 100
# The delays of a refresh that is due, of one that is not, and of the recent pairs.
SOON_SECONDS, LATER_SECONDS, RECENT_SECONDS = 2.0, 60.0, 0.25
# The recent pairs of this many new ratings, in histories this long, take no longer than a request.
FEW_RATINGS, SHORT_HISTORY = 32, 5_000
# A graph within both sizes is fitted in less time than another process takes to start.
SMALL_RATINGS, SMALL_ITEMS = 20_000, 2_000

_log = logging.getLogger("reelgraph")


class Training(NamedTuple):
    """What the methods want to have learned. Both functions must pickle."""

    default_table: Callable[[Settings], TableSpec | None]
    recent_pairs: Callable[[Snapshot], Rows]


@dataclass
class _Fit:
    future: Future[None]
    child: Child
    waiting: int = 0


class TablePendingError(UnavailableError):
    """Ask again when `future` is done. Whoever stops waiting, for any reason, calls `leave`."""

    def __init__(self, future: Future[None], leave: Callable[[], None]) -> None:
        super().__init__("The item table for this method is being learned. Try again.")
        self.future, self.leave = future, leave


class TooManyFitsError(UnavailableError):
    """As many tables are waiting to be fitted as the limits allow."""


def is_due(snapshot: Snapshot, more_changes: int = 0) -> bool:
    enough = min(DUE_CHANGES, int(snapshot.ratings.projected_size * DUE_SHARE) + 1)
    return snapshot.is_stale or snapshot.changes + more_changes >= enough


def _is_outgrown(snapshot: Snapshot) -> bool:
    size = snapshot.ratings.projected_size + snapshot.rating_changes
    size += len(snapshot.catalogue.ids) // _ITEMS_PER_RATING
    return snapshot.rating_changes > OUTGROWN_SHARE * size


def _is_small(snapshot: Snapshot | None) -> bool:
    return (
        snapshot is not None
        and snapshot.ratings.projected_size + snapshot.rating_changes <= SMALL_RATINGS
        and len(snapshot.catalogue.ids) <= SMALL_ITEMS
    )


def _has_many_changes(snapshot: Snapshot) -> bool:
    ratings = snapshot.ratings
    return snapshot.rating_changes > FEW_RATINGS or any(
        ratings.projected_length(user) > SHORT_HISTORY for user in ratings.changed
    )


class Refresher:
    def __init__(self, graph: "LiveGraph", training: Training, limits: Limits | None) -> None:
        self._graph, self._training, self._limits = graph, training, limits
        self._is_forked = self._has_written = False
        # The deferred tables that have been asked for here.
        self._deferred: set[TableSpec] = set()
        self._start()

    def restart_in_child(self) -> None:
        """A fork copies no thread."""
        self._is_forked, self._has_written = True, False
        self._start()

    def _start(self) -> None:
        self._refreshing = Task("reelgraph-refresh", self._refresh_in_background)
        self._pairing = Task("reelgraph-recent", self._update_recent_pairs)
        self._readying = Task("reelgraph-deferred", self._ready_latest)
        self._child = Child()
        self._fitter = ThreadPoolExecutor(1, "reelgraph-fit")
        self._fits: dict[tuple[str, str], _Fit] = {}
        self._fits_lock = threading.Lock()

    # What the live graph reports

    def notice(self, snapshot: Snapshot, is_first: bool = False) -> Snapshot:
        """The snapshot to publish after a replay. `is_first` if its projection is new here."""
        if snapshot.changes or snapshot.is_stale:
            self.check_soon() if is_due(snapshot) else self.check_later()
        if is_first and self._deferred:
            self._readying.schedule(SOON_SECONDS)
        if not is_first and _has_many_changes(snapshot):
            self._pairing.schedule(RECENT_SECONDS)
        elif snapshot.rating_changes:
            return replace(snapshot, recent=self._training.recent_pairs(snapshot))
        return snapshot

    def after_write(self, snapshot: Snapshot) -> None:
        self._has_written = True
        if _is_outgrown(snapshot):
            self.try_refresh()

    def check_soon(self) -> None:
        self._refreshing.schedule(SOON_SECONDS)

    def check_later(self) -> None:
        self._refreshing.schedule(LATER_SECONDS)

    def close(self) -> None:
        """A program that wrote leaves the tables fresh, since no reader may live long enough to."""
        self._child.stop()
        for fit in list(self._fits.values()):
            fit.child.stop()
        self._fitter.shutdown(cancel_futures=True)
        self._refreshing.stop()
        self._pairing.stop()
        self._readying.stop()
        has_written, self._has_written, self._child = self._has_written, False, Child()
        snapshot = self._graph.latest
        if has_written and not self._limits and snapshot and is_due(snapshot):
            self.try_refresh(wait=False)

    # Refreshing

    def refresh(self, since: float | None = None, wait: bool = True) -> bool:
        """Learn from the writes up to `since`, or up to now. Callers that overlap share the work.

        Without `wait`, returns False at once if a refresh is under way.
        """
        since = self._graph.now() if since is None else since
        with without_fork(), self._graph.cache.lock("refresh", wait) as is_free:
            if is_free:
                self._graph.renew(since)
        return is_free

    def try_refresh(self, since: float | None = None, wait: bool = True) -> None:
        """For a caller whose own work is done, and must not seem to have failed."""
        try:
            self.refresh(since, wait)
        except ReelgraphError as error:
            _log.warning("The item tables were not refreshed. %s", error)

    @contextmanager
    def rebuilding(self) -> Iterator[None]:
        """Around a write that is too large to replay, such as an import. A refresh ends it.

        Until then the lock tells readers to go on with the projection that they have.
        """
        with without_fork(), self._graph.cache.lock("refresh"):
            yield
            self._graph.renew(self._graph.now())

    def _refresh_in_background(self) -> None:
        try:
            since, latest = self._graph.behind_since(), self._graph.latest
            if since is not None and self._deferred and latest and latest.changes:
                # Before the refresh, so that no reader lacks them and no import waits for its lock.
                with without_fork():
                    coming, _ = self.project(self._graph.cache, since)
                    self.learn(coming)
                    self._ready(coming.projection)
            if since is not None and not self.refresh(since, wait=False):
                self.check_soon()
        except UnavailableError:
            # A database that is away is reported to those who ask.
            self.check_later()

    def _ready_latest(self) -> None:
        if snapshot := self._graph.latest:
            self._ready(snapshot.projection)

    def _ready(self, projection: Projection) -> None:
        """Fit the deferred tables in use. If that is slow, in a process that `close` can stop."""
        cache = self._graph.cache
        for spec in self._deferred:
            if spec.key not in projection.tables and not cache.cached_table(projection, spec):
                if not _is_small(self._graph.latest):
                    self._call(self._child, _fit_table, cache, projection.stamp, spec)
                if projection.stamp in cache.stamps():
                    self._fit(projection, spec, self._child)

    def _update_recent_pairs(self) -> None:
        with without_fork():
            if snapshot := self._graph.latest:
                recent, projection = self._training.recent_pairs(snapshot), snapshot.projection
                self._graph.amend(
                    lambda now: replace(now, recent=recent) if now.projection is projection else now
                )

    # The work itself. Another process only fills the cache, which this one then reads.

    def project(self, cache: Cache[Origin], since: float) -> tuple[Snapshot, Origin]:
        found = cache.find(since)
        if not found and self._needs_process(self._graph.latest):
            self._call(self._child, _project, cache, since, self._training.default_table)
        return self.adopt(*(found or cache.projection(since)))

    def adopt(self, projection: Projection, origin: Origin) -> tuple[Snapshot, Origin]:
        projection.fetch = self._fetch
        return Snapshot.on(projection), origin

    def learn(self, snapshot: Snapshot) -> None:
        """Fit the default table, and those in use here, so that no request waits for them."""
        latest, default = self._graph.latest, self._training.default_table(snapshot.settings)
        in_use = latest.projection.tables.values() if latest and not self._limits else ()
        others = (spec for spec, _ in in_use if not spec.is_deferred)
        for spec in filter(None, (default, *others)):
            if spec.key not in snapshot.projection.tables:
                self._fit(snapshot.projection, spec, self._child)

    def _fetch(self, projection: Projection, spec: TableSpec) -> Table:
        if spec.is_deferred:
            self._deferred = self._deferred | {spec}
        if not self._limits:
            return self._fit(projection, spec, self._child)
        if table := self._graph.cache.cached_table(projection, spec):
            return table
        raise self._queue(projection, spec, self._limits.pending_fits)

    def _fit(self, projection: Projection, spec: TableSpec, child: Child) -> Table:
        cache = self._graph.cache
        with without_fork():
            if table := cache.cached_table(projection, spec):
                return table
            if self._limits and self._needs_process(self._graph.latest):
                self._call(child, _fit_table, cache, projection.stamp, spec)
            return cache.table(projection, spec)

    def _queue(self, projection: Projection, spec: TableSpec, most: int) -> TablePendingError:
        """Clients' fits run one at a time. Only a deferred one goes on when nobody waits."""
        key, child = (projection.stamp, spec.key), Child()

        def run() -> None:
            self._fit(projection, spec, child)

        def leave() -> None:
            with self._fits_lock:
                fit.waiting -= 1
                if not fit.waiting:
                    del self._fits[key]
                    fit.future.cancel()
                    fit.child.stop()

        with self._fits_lock:
            if is_new := key not in self._fits:
                if len(self._fits) >= most:
                    raise TooManyFitsError("Other item tables are being learned. Try again soon.")
                self._fits[key] = _Fit(self._fitter.submit(run), child)
            fit = self._fits[key]
            is_kept = is_new and spec.is_deferred
            fit.waiting += 1 + is_kept
        if is_kept:
            fit.future.add_done_callback(lambda _: leave())
        return TablePendingError(fit.future, leave)

    def _needs_process(self, snapshot: Snapshot | None) -> bool:
        """Polars hangs in a forked child. A service must keep its memory and its GIL."""
        return self._is_forked or (self._limits is not None and not _is_small(snapshot))

    def _call(self, child: Child, function: Callable[..., None], *arguments: object) -> None:
        try:
            child.call(function, *arguments)
        except ChildProcessError as error:
            raise StoreError(f"The graph could not be refreshed. {error}") from None


def _project(
    cache: Cache[Any], since: float, default_table: Callable[[Settings], TableSpec | None]
) -> None:
    projection, _ = cache.projection(since)
    if spec := default_table(Snapshot.on(projection).settings):
        cache.table(projection, spec)


def _fit_table(cache: Cache[Any], stamp: str, spec: TableSpec) -> None:
    if projection := cache.load(stamp):
        cache.table(projection, spec)
