"""Following Neo4j or Memgraph, which other programs write to as well.

Every request makes one query, the probe. It reads the asking user's ratings, the number of items,
and the metadata node, which tells what other Reelgraph processes did to items and whether they
deleted users. The rest waits for the next projection, in the background.

A write may wait long for another program's lock, so it holds no lock of this process meanwhile.
"""

import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from reelgraph.domain.changes import (
    Change,
    Configure,
    DeleteItem,
    DeleteUser,
    HideItem,
    PutUser,
    Rate,
    Unrate,
    digest,
    from_numbers,
)
from reelgraph.domain.errors import InputError
from reelgraph.domain.limits import Limits
from reelgraph.domain.records import Settings
from reelgraph.runtime.forks import without_fork
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.texts import Ids
from reelgraph.sync.live import LiveGraph
from reelgraph.sync.refresher import Training
from reelgraph.sync.remote_cache import Origin, RemoteCache
from reelgraph.sync.replay import replay

if TYPE_CHECKING:
    from reelgraph.stores.bolt.metadata import Metadata
    from reelgraph.stores.bolt.reads import Probe, StoredUser
    from reelgraph.stores.bolt.store import BoltStore

# How old a projection may get where the database cannot say that nothing has changed.
MAX_AGE_SECONDS = 300.0
# Past this many new items, projecting is quicker than adding them one by one.
MANY_ITEMS = 1_000

_UserChange = Rate | Unrate | PutUser | DeleteUser


class _State(NamedTuple):
    """`metadata` and `item_count` are those that the snapshot has caught up with."""

    snapshot: Snapshot
    origin: Origin
    metadata: "Metadata"
    item_count: int | None
    has_parallel_edges: bool

    @classmethod
    def of(cls, snapshot: Snapshot, origin: Origin) -> "_State":
        return cls(snapshot, origin, origin.metadata, origin.item_count, origin.has_parallel_edges)


class RemoteGraph(LiveGraph):
    store: "BoltStore"
    cache: RemoteCache
    _state: _State | None

    def __init__(self, store: "BoltStore", training: Training, limits: Limits | None) -> None:
        self._expiries = 0
        # Each reading of the database that is under way lists the writes that it may have missed.
        self._missed: dict[object, list[_UserChange]] = {}
        # Taken before `_lock`. It is held while reading, which never waits for another program.
        self._catch_up_lock = threading.Lock()
        super().__init__(store, RemoteCache(store), training, limits)

    def current(self, user: str | None = None) -> Snapshot:
        users = [] if user is None or not _is_sendable(user) else [user]
        state = self._state
        if not (state and _agrees(state, self.store.probe(users, quick=True), users)):
            with self._catching_up():
                state = self._catch_up(users)
        if state.origin.mismatch:
            message, certain = state.origin.mismatch
            is_unused = not (state.metadata.token or state.snapshot.ratings.count)
            if certain or (is_unused and (users or self.store.must_match)):
                self.expire()
                raise InputError(message, "mapping")
        self.refresher.check_soon()
        return state.snapshot

    def current_for_all(self) -> Snapshot:
        self.refresher.refresh()
        return self.current()

    def has_parallel_ratings(self) -> bool:
        """Whether some user was seen to have several rating edges to one item."""
        with self._catching_up():
            return (self._state or self._catch_up([])).has_parallel_edges

    def write(self, changes: Sequence[Change]) -> list[Change]:
        applied = self.store.apply(changes)
        # Items and settings come with the next probe, and so in the order of their commits.
        to_users = [each for each in applied if isinstance(each, _UserChange)]
        with self._lock:
            for missed in self._missed.values():
                missed += to_users
            if state := self._state:
                state = self._publish(state, to_users)
        if state:
            self.refresher.after_write(state.snapshot)
        return applied

    def expire(self) -> None:
        """Have the next answer see everything, after a write that went past this object."""
        with self._catching_up(), self._lock:
            self._state = None
            self._expiries += 1

    def now(self) -> float:
        return time.time()

    def behind_since(self) -> float | None:
        # No log tells of other programs' writes, so look again even if no request comes.
        self.refresher.check_later()
        if not (state := self._state):
            return None
        origin, now = state.origin, self.now()
        is_old = not origin.exact and now - origin.read_at > MAX_AGE_SECONDS
        has_changed = state.snapshot.changes or self.store.fingerprint().text != origin.fingerprint
        return now if is_old or has_changed else None

    def renew(self, since: float) -> None:
        if (state := self._state) and state.origin.read_at > since:
            return
        with self._recording() as missed:
            expiries, fresh = self._expiries, self._open(since)
            self.refresher.learn(fresh.snapshot)
            with self._catching_up():
                if expiries == self._expiries:
                    self._catch_up([], fresh, missed)

    def _unerased(self) -> set[str]:
        return self.cache.unerased()

    def _erase(self, user: str, is_stored: bool) -> None:
        with self.cache.erasing(digest(user)):
            self.write([DeleteUser(user)] if is_stored else [])
            self.refresher.refresh()

    def _finish_deletions(self) -> set[str]:
        for each in (unerased := self.cache.unerased()):
            with self.cache.erasing(each), self.cache.lock("snapshot"):
                self.cache.keep_only(lambda _: False)
        return unerased

    def _open(self, since: float) -> _State:
        return _State.of(*self.refresher.project(self.cache, since))

    def _publish(self, state: _State, changes: Sequence[Change]) -> _State:
        old = self.latest
        is_first = old is None or old.projection is not state.snapshot.projection
        snapshot = self.refresher.notice(replay(state.snapshot, changes), is_first)
        self._state = state._replace(snapshot=snapshot)
        return self._state

    @contextmanager
    def _catching_up(self) -> Iterator[None]:
        with without_fork(), self._catch_up_lock:
            yield

    @contextmanager
    def _recording(self) -> Iterator[list[_UserChange]]:
        with self._lock:
            missed = self._missed[key := object()] = []
        try:
            yield missed
        finally:
            with self._lock:
                self._missed.pop(key, None)

    def _catch_up(
        self, users: list[str], fresh: _State | None = None, earlier: Sequence[_UserChange] = ()
    ) -> _State:
        """Bring the state up to date, or put `fresh`, which missed `earlier`, in its place."""
        with self._recording() as missed:
            wanted = {*users, *(change.user for change in earlier)}
            old = fresh or self._state or self._open(self.now())
            while not (state := self._follow(old, self.store.probe(wanted, quick=True), wanted)):
                old = self._open(self.now())
            with self._lock:
                return self._publish(state, missed)

    def _follow(self, state: _State, probe: "Probe", users: Collection[str]) -> _State | None:
        """None if the graph was emptied, or more items were edited than the log holds."""
        from reelgraph.stores.bolt.metadata import USER_DELETED

        if state.origin.metadata.imported != probe.metadata.imported:
            # Until the importer or the refresher has a projection ready, the old one answers.
            found = self.cache.find_after_import(probe.metadata.imported)
            state = _State.of(*self.refresher.adopt(*found)) if found else state
            state = state._replace(snapshot=replace(state.snapshot, is_stale=not found))
        snapshot, old, new = state.snapshot, state.metadata, probe.metadata
        logged = [] if old.version == new.version else self.store.logged_between(old, new)
        if logged is None or (old.token and not new.token):
            return None
        changes = list(_setting_changes(snapshot, new.settings))
        if USER_DELETED in logged:
            changes += map(DeleteUser, _known(snapshot.users) - self.store.ids("user"))
        items = set(logged) - {USER_DELETED}
        snapshot = replay(snapshot, [*changes, *_item_changes(self.store, items)])

        ids = snapshot.catalogue.ids
        rated = {item for user in probe.users.values() for item in user.edges}
        items = {item for item in rated if ids.find(item) is None}
        if probe.item_count not in (None, state.item_count, len(ids) - ids.deleted):
            differing = _known(ids) ^ self.store.ids("item")
            items |= differing if len(differing) <= MANY_ITEMS else set()
        snapshot = replay(snapshot, list(_item_changes(self.store, items)))

        snapshot = replay(snapshot, _changes_to_users(snapshot, probe, users))
        parallel = state.has_parallel_edges or _shows_parallel_edges(probe)
        return _State(snapshot, state.origin, new, probe.item_count, parallel)


def _agrees(state: _State, probe: "Probe", users: Collection[str]) -> bool:
    old, new = state.metadata, probe.metadata
    return (
        (old.version, old.settings) == (new.version, new.settings)
        and probe.item_count in (None, state.item_count)
        and bool(old.token) == bool(new.token)
        and state.origin.metadata.imported == new.imported
        and (state.has_parallel_edges or not _shows_parallel_edges(probe))
        and not _changes_to_users(state.snapshot, probe, users)
    )


def _shows_parallel_edges(probe: "Probe") -> bool:
    return any(user.has_parallel_edges for user in probe.users.values())


def _changes_to_users(snapshot: Snapshot, probe: "Probe", users: Collection[str]) -> list[Change]:
    return [each for user in users for each in _user_changes(snapshot, user, probe.users.get(user))]


def _is_sendable(text: str) -> bool:
    """Half of a surrogate pair cannot be sent, and so is nobody's id."""
    return text.encode(errors="replace").decode() == text


def _known(ids: Ids) -> set[str]:
    return set(ids.take(ids.present()))


def _user_changes(snapshot: Snapshot, user: str, stored: "StoredUser | None") -> Iterator[Change]:
    index = snapshot.users.find(user)
    if stored is None:
        if index is not None:
            yield DeleteUser(user)
        return
    held = {}
    if index is None or snapshot.user_names[index] != stored.name:
        yield PutUser(user, stored.name)
    if index is not None:
        items, ratings, times, _ = snapshot.ratings.of(index)
        edges = map(from_numbers, ratings.tolist(), times.tolist())
        held = dict(zip(snapshot.catalogue.ids.take(items.tolist()), edges, strict=True))
    if held != stored.edges:
        yield from (Unrate(user, item) for item in held if item not in stored.edges)
        for item, edge in stored.edges.items():
            if held.get(item) != edge:
                yield Rate(user, item, *edge)


def _item_changes(store: "BoltStore", items: Collection[str]) -> Iterator[Change]:
    described = store.describe_items(items) if items else []
    yield from map(DeleteItem, set(items) - {put.item for put, _ in described})
    for put, hidden in described:
        yield put
        yield HideItem(put.item, hidden)


def _setting_changes(snapshot: Snapshot, stored: Mapping[str, Any]) -> Iterator[Change]:
    wanted = Settings.of(stored)
    for name in stored:
        if getattr(wanted, name) != getattr(snapshot.settings, name):
            yield Configure(name, stored[name])
