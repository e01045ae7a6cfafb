"""Freshness on a server, which other programs write to as well.

Every request takes one probe at the server: at the asking user's ratings, the number of items,
and the metadata that tells what other Reelgraph processes did to items and which users they deleted.
The rest waits for the next projection, in the background.

A write may wait long for another program's lock, so it holds no lock of this process meanwhile.
"""

import math
import sys
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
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
)
from reelgraph.domain.errors import InputError, UnavailableError
from reelgraph.domain.records import NO_TIME, Settings
from reelgraph.runtime.waiting import may_take_long
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.texts import Ids
from reelgraph.sync.live import LATER_SECONDS, SOON_SECONDS, LiveGraph, Prepare
from reelgraph.sync.remote_cache import Origin, RemoteCache
from reelgraph.sync.replay import replay

if TYPE_CHECKING:
    from reelgraph.stores.bolt.metadata import Metadata
    from reelgraph.stores.bolt.reads import Probe
    from reelgraph.stores.bolt.store import BoltStore

# How old a projection may get where the server cannot say that nothing has changed.
MAX_AGE_SECONDS = 300.0
# Past this many new items, projecting is quicker than adding them one by one.
MANY_ITEMS = 1_000

_UserChange = Rate | Unrate | PutUser | DeleteUser


class _State(NamedTuple):
    """`metadata` and `item_count` are those that the snapshot has caught up with."""

    snapshot: Snapshot
    source: Origin
    metadata: "Metadata"
    item_count: int | None
    has_parallel_edges: bool


class RemoteGraph(LiveGraph):
    store: "BoltStore"
    cache: RemoteCache

    def __init__(self, store: "BoltStore", prepare: Prepare) -> None:
        super().__init__(store, RemoteCache(store), prepare)
        self._state: _State | None = None
        self._expiries = 0
        # Each reading of the server that is under way lists the writes that it may have missed.
        self._missed: dict[object, list[_UserChange]] = {}
        # Taken in this order, and before `_lock`. They are held while reading, which never waits
        # for another program.
        self._refresh_lock, self._catch_up_lock = threading.Lock(), threading.Lock()

    def current(self, user: str | None = None) -> Snapshot:
        may_take_long()
        users = [] if user is None or not _is_sendable(user) else [user]
        state = self._state
        if not (state and _agrees(state, self.store.probe(users, quick=True), users)):
            with self._catch_up_lock:
                state = self._catch_up(users)
        if state.source.mismatch:
            message, certain = state.source.mismatch
            is_unused = not (state.metadata.token or state.snapshot.ratings.count)
            if certain or (is_unused and (users or self.store.must_match)):
                self.expire()
                raise InputError(message, "mapping")
        self._schedule_in(SOON_SECONDS)
        return state.snapshot

    def has_parallel_ratings(self) -> bool:
        """Whether some user was seen to have several rating edges to one item."""
        with self._catch_up_lock:
            return (self._state or self._catch_up([])).has_parallel_edges

    def write(self, changes: Sequence[Change]) -> list[Change]:
        applied = self.store.apply(changes)
        # Items and settings come from the metadata at the next request, in the order of their commits.
        to_users = [each for each in applied if isinstance(each, _UserChange)]
        with self._lock:
            for missed in self._missed.values():
                missed += to_users
            if state := self._state:
                self._state = state._replace(snapshot=_replayed(state.snapshot, to_users))
        return applied

    def expire(self) -> None:
        """Have the next answer see everything, after a write that went past this object."""
        with self._catch_up_lock, self._lock:
            self._state = None
            self._expiries += 1

    def refresh(self) -> None:
        may_take_long()
        with self._refresh_lock, self._recording() as missed:
            old, expiries = self._state, self._expiries
            fresh = self._open()
            self._prepare(fresh.snapshot)
            if old:
                fresh.snapshot.projection.fit_tables_of(old.snapshot.projection)
            with self._catch_up_lock:
                if expiries == self._expiries:
                    self._catch_up([], fresh, missed)

    def purge(self) -> None:
        self.refresh()
        self.cache.keep_only_newest()

    def _adopt_in_child(self) -> None:
        super()._adopt_in_child()
        self._refresh_lock, self._catch_up_lock = threading.Lock(), threading.Lock()
        self._missed = {}
        self.cache.would_hang = "polars" in sys.modules

    def _refresh_behind(self) -> None:
        # A server that is away is reported to those who ask, and tried again later.
        with suppress(UnavailableError):
            if state := self._state:
                source = state.source
                is_old = not source.exact and time.time() - source.read_at > MAX_AGE_SECONDS
                if (
                    is_old
                    or state.snapshot.changes
                    or self.store.fingerprint().text != source.fingerprint
                ):
                    super()._refresh_behind()
        self._schedule_in(LATER_SECONDS)

    def _open(self) -> _State:
        projection, source = self.cache.fresh()
        snapshot = Snapshot.on(projection)
        return _State(
            snapshot, source, source.metadata, source.item_count, source.has_parallel_edges
        )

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
            old = fresh or self._state or self._open()
            while not (state := self._follow(old, self.store.probe(wanted, quick=True), wanted)):
                old = self._open()
            with self._lock:
                self._state = state._replace(snapshot=_replayed(state.snapshot, missed))
                return self._state

    def _follow(self, state: _State, probe: "Probe", users: Collection[str]) -> _State | None:
        """None if too much has happened, and only a new projection will do."""
        from reelgraph.stores.bolt.metadata import USER_DELETED

        snapshot, old, new = state.snapshot, state.metadata, probe.metadata
        logged = [] if old.version == new.version else self.store.logged_between(old, new)
        if logged is None or _was_replaced(old, new):
            return None
        changes = list(setting_changes(snapshot, new.settings))
        if USER_DELETED in logged:
            changes += map(DeleteUser, known(snapshot.users) - self.store.ids("user"))
        items = set(logged) - {USER_DELETED}
        snapshot = _replayed(snapshot, [*changes, *item_changes(self.store, items)])

        ids = snapshot.catalogue.ids
        rated = {item for user in probe.users.values() for item in user.edges}
        items = {item for item in rated if ids.find(item) is None}
        if probe.item_count not in (None, state.item_count, len(ids) - ids.deleted):
            differing = known(ids) ^ self.store.ids("item")
            items |= differing if len(differing) <= MANY_ITEMS else set()
        snapshot = _replayed(snapshot, list(item_changes(self.store, items)))

        snapshot = _replayed(snapshot, _changes_to_users(snapshot, probe, users))
        parallel = state.has_parallel_edges or _shows_parallel_edges(probe)
        return _State(snapshot, state.source, new, probe.item_count, parallel)


def _agrees(state: _State, probe: "Probe", users: Collection[str]) -> bool:
    old, new = state.metadata, probe.metadata
    return (
        (old.version, old.settings) == (new.version, new.settings)
        and probe.item_count in (None, state.item_count)
        and bool(old.token) == bool(new.token)
        and not _was_replaced(old, new)
        and (state.has_parallel_edges or not _shows_parallel_edges(probe))
        and not _changes_to_users(state.snapshot, probe, users)
    )


def _was_replaced(old: "Metadata", new: "Metadata") -> bool:
    """Whether the graph was imported into, or emptied."""
    return old.imported != new.imported or bool(old.token and not new.token)


def _shows_parallel_edges(probe: "Probe") -> bool:
    return any(user.has_parallel_edges for user in probe.users.values())


def _changes_to_users(snapshot: Snapshot, probe: "Probe", users: Collection[str]) -> list[Change]:
    return [each for user in users for each in user_changes(snapshot, user, probe.users.get(user))]


def _replayed(snapshot: Snapshot, changes: Sequence[Change]) -> Snapshot:
    return replay(snapshot, changes) if changes else snapshot


def _is_sendable(text: str) -> bool:
    """Half of a surrogate pair cannot be sent, and so is nobody's id."""
    return text.encode(errors="replace").decode() == text


if TYPE_CHECKING:
    from reelgraph.stores.bolt.reads import StoredUser
    from reelgraph.stores.bolt.store import BoltStore


def known(ids: Ids) -> set[str]:
    return set(ids.take(ids.present()))


def user_changes(snapshot: Snapshot, user: str, stored: "StoredUser | None") -> Iterator[Change]:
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
        held = {
            item: (None if math.isnan(rating) else rating, None if time == NO_TIME else time)
            for item, rating, time in zip(
                snapshot.catalogue.ids.take(items.tolist()),
                ratings.tolist(),
                times.tolist(),
                strict=True,
            )
        }
    if held != stored.edges:
        yield from (Unrate(user, item) for item in held if item not in stored.edges)
        for item, edge in stored.edges.items():
            if held.get(item) != edge:
                yield Rate(user, item, *edge)


def item_changes(store: "BoltStore", items: Collection[str]) -> Iterator[Change]:
    described = store.describe_items(items) if items else []
    yield from map(DeleteItem, set(items) - {put.item for put, _ in described})
    for put, hidden in described:
        yield put
        yield HideItem(put.item, hidden)


def setting_changes(snapshot: Snapshot, stored: Mapping[str, Any]) -> Iterator[Change]:
    wanted = Settings.of(stored)
    for name in stored:
        if getattr(wanted, name) != getattr(snapshot.settings, name):
            yield Configure(name, stored[name])
