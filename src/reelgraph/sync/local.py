"""Freshness on a local file: every reader replays the change log before it answers."""

from typing import NamedTuple

from reelgraph.runtime.waiting import may_take_long
from reelgraph.snapshot import Projection, Snapshot
from reelgraph.stores.sqlite.store import EMPTY, SqliteStore, Version
from reelgraph.sync.cache import Cache
from reelgraph.sync.live import Deputy, LiveGraph, Prepare
from reelgraph.sync.replay import replay

_QUICK_REPLAY = 200
_PATIENCE_SECONDS = 0.002


class _State(NamedTuple):
    snapshot: Snapshot
    projected: Version
    version: Version
    data_version: int | None = -1


class LocalGraph(LiveGraph):
    """The log starts at the version that the cache holds.

    Whoever projects again moves that start, and so tells the others to load the new cache.
    """

    store: SqliteStore

    def __init__(self, store: SqliteStore, prepare: Prepare) -> None:
        super().__init__(store, Cache(store.path.with_name(f"{store.path.name}.cache")), prepare)
        self._state: _State | None = None
        self.deputy: Deputy | None = None

    def current(self, user: str | None = None) -> Snapshot:
        state = self._state
        if state and state.data_version == self.store.data_version():
            return state.snapshot
        return self._catch_up().snapshot

    def stamp(self) -> str:
        """Names the store's present state, for things derived from it."""
        return _stamp(self._catch_up().version)

    def refresh(self) -> None:
        may_take_long()
        if self.store.data_version() is None:
            return
        if self.deputy and self.deputy.is_needed():
            self._renew_by(self.deputy)
        else:
            self._renew()
        self._prepare(self._catch_up().snapshot)
        # Only now are the old files unmapped, and Windows removes none that is mapped.
        self._tidy()

    def purge(self) -> None:
        self.refresh()
        # A projection made for want of a cache holds the deletion, but has not moved the log.
        self.store.start_log_at(self._catch_up().projected)
        self._tidy()
        self.store.empty_journal()

    def close(self) -> None:
        if self.deputy:
            self.deputy.dismiss()
        super().close()

    def _adopt_in_child(self) -> None:
        super()._adopt_in_child()
        # Projecting needs Polars, which hangs after a fork if the parent has used it.
        self.deputy = Deputy(self.store.path)

    def _renew(self) -> None:
        wanted = self._catch_up()
        if wanted.snapshot.changes:
            with self.cache.lock("snapshot"):
                fresh = self._load(at_least=wanted.version) or self._project()
                self._prepare(fresh.snapshot)
                fresh.snapshot.projection.fit_tables_of(wanted.snapshot.projection)
                self.store.start_log_at(fresh.version)
            self._catch_up(fresh)

    def _renew_by(self, deputy: Deputy) -> None:
        # No snapshot is held meanwhile, so that the old one is freed as soon as it is replaced.
        projected = self._catch_up().projected
        with self.cache.lock("deputy"):
            if self._still_needs_projecting(projected):
                deputy.refresh()

    def _still_needs_projecting(self, projected: Version) -> bool:
        """Another process's projection since then will do, unless it missed a deletion."""
        now = self._catch_up()
        return bool(now.snapshot.changes if now.projected == projected else now.snapshot.deletions)

    def _catch_up(self, fresh: _State | None = None) -> _State:
        # Most holders only replay a rating, and waiting for them beats a hop to a thread.
        if self._lock.acquire(timeout=_PATIENCE_SECONDS):
            self._lock.release()
        else:
            may_take_long()
        with self._lock:
            state = fresh or self._state or self._open()
            while True:
                data_version = self.store.data_version()
                if data_version == state.data_version:
                    return state
                log = self.store.changes_since(state.version)
                if log and log.oldest <= state.projected.number:
                    break
                state = self._open()
            if len(log.changes) > _QUICK_REPLAY:
                may_take_long()
            snapshot = replay(state.snapshot, log.changes) if log.changes else state.snapshot
            # The files of a projection that this process was the last to map are left to tidy.
            has_let_go = not fresh and self._state and self._state.projected != state.projected
            self._state = _State(snapshot, state.projected, log.newest, data_version)
            if snapshot.changes or has_let_go:
                self._schedule_refresh(snapshot)
            return self._state

    def _open(self) -> _State:
        may_take_long()
        if self.store.data_version() is None:
            from reelgraph.domain.dataset import Dataset

            return _State(Snapshot.of(Dataset.of()), EMPTY, EMPTY)
        cached, deputy = self._load(), self.deputy
        if deputy and deputy.is_needed() and (not cached or self._lacks_table(cached, deputy)):
            deputy.refresh()
            cached = self._load()
        if cached:
            return cached
        with self.cache.lock("snapshot"):
            return self._load() or self._project()

    def _lacks_table(self, state: _State, deputy: Deputy) -> bool:
        """An import that is still running has written its snapshot, but no table yet."""
        tables = self.cache.folder.glob(f"{_stamp(state.projected)}.*.table")
        return deputy.needs_table(state.snapshot) and not any(tables)

    def _load(self, at_least: Version = EMPTY) -> _State | None:
        # Oldest first: the tables of a newer snapshot may not be ready until the log moves on.
        for version in sorted(filter(None, map(_version, self.cache.stamps()))):
            usable = version.number >= at_least.number and self.store.has_logged(version)
            if usable and (projection := self.cache.load(_stamp(version))):
                return _state(projection, version)
        return None

    def _project(self) -> _State:
        from reelgraph.snapshot.projection import project

        version, dataset = self.store.read_versioned()
        arrays = project(dataset)
        del dataset
        self._tidy()
        return _state(self.cache.save(_stamp(version), arrays), version)

    def _tidy(self) -> None:
        self.cache.keep_only(
            lambda stamp: (
                (version := _version(stamp)) is not None and self.store.has_logged(version)
            )
        )


def _state(projection: Projection, version: Version) -> _State:
    return _State(Snapshot.on(projection), version, version)


def _stamp(version: Version) -> str:
    return f"{version.number}-{version.token}"


def _version(stamp: str) -> Version | None:
    number, _, token = stamp.partition("-")
    valid = all(part.isdecimal() and int(part) < 2**63 for part in (number, token))
    return Version(int(number), int(token)) if valid else None
