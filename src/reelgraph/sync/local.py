"""Following a local file: every reader replays the change log before it answers.

The log starts at the version of the cached projection. Whoever refreshes moves that start, and so
tells the other processes to load the new projection.
"""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from reelgraph.domain.changes import Change, DeleteUser, digest
from reelgraph.domain.errors import StoreError, UnavailableError
from reelgraph.domain.limits import Limits
from reelgraph.runtime.forks import without_fork
from reelgraph.snapshot import Projection, Snapshot
from reelgraph.stores.sqlite.store import EMPTY, SqliteStore, Version
from reelgraph.sync.cache import Cache
from reelgraph.sync.live import LiveGraph
from reelgraph.sync.refresher import DUE_CHANGES, Training, is_due
from reelgraph.sync.replay import replay

# How long a deletion waits for other programs to end their reads, and how often it looks.
ERASE_SECONDS, _RETRY_SECONDS = 10.0, 0.2


class LocalCache(Cache[Version]):
    """The folder beside the file. A projection is stamped with its version."""

    def __init__(self, store: SqliteStore) -> None:
        super().__init__(store.path.with_name(f"{store.path.name}.cache"))
        self._store = store

    def find(self, since: float) -> tuple[Projection, Version] | None:
        # Oldest first: the tables of a newer projection may not be ready until the log moves on.
        for version in sorted(filter(None, map(Version.parse, self.stamps()))):
            is_usable = version.number >= since and self._store.has_logged(version)
            if is_usable and (projection := self.load(str(version))):
                return projection, version
        return None

    def build(self, source: SqliteStore | None = None) -> tuple[Projection, Version]:
        from reelgraph.snapshot.projection import project

        version, dataset = (source or self._store).read_versioned()
        arrays = project(dataset)
        del dataset
        return self.save(str(version), arrays), version

    def tidy(self) -> None:
        self.keep_only(lambda stamp: self._store.has_logged(Version.parse(stamp)))


class _State(NamedTuple):
    """The snapshot holds the store's `version`, on a projection of the version `projected`."""

    snapshot: Snapshot
    projected: Version
    version: Version
    data_version: int | None = -1


class LocalGraph(LiveGraph):
    store: SqliteStore
    cache: LocalCache
    _state: _State | None

    def __init__(self, store: SqliteStore, training: Training, limits: Limits | None) -> None:
        self._opening = threading.Lock()
        super().__init__(store, LocalCache(store), training, limits)

    def current(self, user: str | None = None) -> Snapshot:
        state = self._state
        if state and state.data_version == self.store.data_version():
            return state.snapshot
        return self._catch_up().snapshot

    def stamp(self) -> str:
        """Names the store's present state, for things derived from it."""
        return str(self._catch_up().version)

    def write(self, changes: Sequence[Change]) -> list[Change]:
        applied = self.store.apply(changes)
        self.refresher.after_write(self.current())
        return applied

    def can_replay(self, count: int) -> bool:
        return count < DUE_CHANGES and not is_due(self.current(), count)

    def restore(self, backup: SqliteStore, announce: Callable[[list[str]], None]) -> None:
        """`announce` gets the users that only the backup has, before anything changes."""
        backup.check()
        if self.store.data_version() is not None:
            returning = backup.user_ids()
            # If the file is too damaged to list its users, any of them may have been deleted.
            with suppress(StoreError):
                returning -= self.store.user_ids()
            if returning:
                announce(sorted(returning))
        with self.refresher.rebuilding():
            # Readers cannot replay a restore, so what they will need is cached first.
            self.refresher.learn(self.refresher.adopt(*self.cache.build(backup))[0])
            self.store.restore(backup)

    def now(self) -> float:
        return self.store.newest().number

    def behind_since(self) -> float:
        # Any newer projection will do. With nothing new, a refresh only tidies and erases.
        return self._catch_up().projected.number + 1

    def renew(self, since: float) -> None:
        if self.store.data_version() is None:
            return
        snapshot, projected, version, _ = self._catch_up()
        if projected.number < (since := min(since, version.number)):
            snapshot, projected = self.refresher.project(self.cache, since)
            self.refresher.learn(snapshot)
            self._follow(_State(snapshot, projected, projected))
        self.refresher.learn(self.current())
        self.store.start_log_at(projected)
        # Only now are the old files unmapped, and Windows removes none that is mapped.
        self.cache.tidy()
        if not self.store.erase():
            self.refresher.check_soon()

    def _catch_up(self) -> _State:
        if isinstance(followed := self._follow(), _State):
            return followed
        with without_fork(), self._opening:
            followed = self._follow()
            while not isinstance(followed, _State):
                if self.store.data_version() is None:
                    from reelgraph.domain.dataset import Dataset

                    snapshot, version = Snapshot.of(Dataset.of()), EMPTY
                else:
                    snapshot, version = self.refresher.project(self.cache, followed)
                followed = self._follow(_State(snapshot, version, version))
            return followed

    def _follow(self, fresh: _State | None = None) -> _State | int:
        """Replay the log and publish the result, or return the version that must be loaded."""
        with self._lock:
            state, data_version = fresh or self._state, self.store.data_version()
            if state and state.data_version == data_version:
                return state
            log = self.store.changes_since(state.version) if state else None
            if not (state and log) or log.oldest > state.projected.number:
                return 0
            snapshot = state.snapshot
            if log.imported:
                # An import holds the lock until its projection is ready. If it has died, a running
                # program refreshes in the background, and one that is starting does so now.
                with self.cache.lock("refresh", wait=False) as is_free:
                    if is_free and not self._state:
                        return log.imported
                snapshot = replace(snapshot, is_stale=True)
            if fresh and self._state:
                # If this process was the last to map the old files, they are left to tidy.
                self.refresher.check_later()
            snapshot = self.refresher.notice(replay(snapshot, log.changes), fresh is not None)
            self._state = _State(snapshot, state.projected, log.newest, data_version)
            return self._state

    def _unerased(self) -> set[str]:
        return set(self.store.unerased())

    def _erase(self, user: str, is_stored: bool) -> None:
        if is_stored:
            self.store.apply([DeleteUser(user)])
        deadline = time.monotonic() + ERASE_SECONDS
        while (version := self.store.unerased().get(digest(user))) is not None:
            self.refresher.refresh(version)
            if digest(user) not in self.store.unerased():
                return
            if time.monotonic() > deadline:
                raise UnavailableError(
                    f"The user is in no answer any more, but another program is reading"
                    f" {self.store.path} as it was, so their data is still in that file. Delete"
                    " them again when that program is done."
                )
            time.sleep(_RETRY_SECONDS)

    def _finish_deletions(self) -> set[str]:
        # A damaged file must still open, so that it can be restored.
        with suppress(StoreError):
            if unerased := self.store.unerased():
                self.refresher.try_refresh(max(unerased.values()), wait=False)
            return set(unerased)
        return set()
