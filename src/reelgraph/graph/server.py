"""Freshness on a server, which other programs write to as well.

Every request takes one glance at the server: at the asking user's ratings, the number of items,
and the mark that tells what other Reelgraph processes did to items and which users they deleted.
The rest waits for the next projection, in the background.

A write may wait long for another program's lock, so it holds no lock of this process meanwhile.
"""

import sys
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from reelgraph.changes import Change, DeleteUser, PutUser, Rate, Unrate
from reelgraph.errors import InputError, UnavailableError
from reelgraph.graph.live import LATER_SECONDS, SOON_SECONDS, LiveGraph, Prepare
from reelgraph.graph.replay import replay
from reelgraph.graph.server_cache import ServerCache, Source
from reelgraph.graph.server_changes import item_changes, known, setting_changes, user_changes
from reelgraph.graph.snapshot import Snapshot
from reelgraph.waiting import may_take_long

if TYPE_CHECKING:
    from reelgraph.stores.bolt import BoltStore
    from reelgraph.stores.bolt_mark import Mark
    from reelgraph.stores.bolt_reads import Glance

# How old a projection may get where the server cannot say that nothing has changed.
MAX_AGE_SECONDS = 300.0
# Past this many new items, projecting is quicker than adding them one by one.
MANY_ITEMS = 1_000

_UserChange = Rate | Unrate | PutUser | DeleteUser


class _State(NamedTuple):
    """`mark` and `item_count` are those that the snapshot has caught up with."""

    snapshot: Snapshot
    source: Source
    mark: "Mark"
    item_count: int | None
    has_parallel_edges: bool


class ServerGraph(LiveGraph):
    store: "BoltStore"
    cache: ServerCache

    def __init__(self, store: "BoltStore", prepare: Prepare) -> None:
        super().__init__(store, ServerCache(store), prepare)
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
        if not (state and _agrees(state, self.store.glance(users, quick=True), users)):
            with self._catch_up_lock:
                state = self._catch_up(users)
        if state.source.mismatch:
            message, certain = state.source.mismatch
            is_unused = not (state.mark.token or state.snapshot.ratings.count)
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
        # Items and settings come from the mark at the next request, in the order of their commits.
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
                fresh.snapshot.base.fit_tables_of(old.snapshot.base)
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
                if is_old or state.snapshot.changes or self.store.pulse().text != source.pulse:
                    super()._refresh_behind()
        self._schedule_in(LATER_SECONDS)

    def _open(self) -> _State:
        base, source = self.cache.fresh()
        snapshot = Snapshot.on(base)
        return _State(snapshot, source, source.mark, source.item_count, source.has_parallel_edges)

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
            while not (state := self._follow(old, self.store.glance(wanted, quick=True), wanted)):
                old = self._open()
            with self._lock:
                self._state = state._replace(snapshot=_replayed(state.snapshot, missed))
                return self._state

    def _follow(self, state: _State, glance: "Glance", users: Collection[str]) -> _State | None:
        """None if too much has happened, and only a new projection will do."""
        from reelgraph.stores.bolt_mark import USER_DELETED

        snapshot, old, new = state.snapshot, state.mark, glance.mark
        logged = [] if old.version == new.version else self.store.logged_between(old, new)
        if logged is None or _was_replaced(old, new):
            return None
        changes = list(setting_changes(snapshot, new.settings))
        if USER_DELETED in logged:
            changes += map(DeleteUser, known(snapshot.users) - self.store.ids("user"))
        items = set(logged) - {USER_DELETED}
        snapshot = _replayed(snapshot, [*changes, *item_changes(self.store, items)])

        ids = snapshot.catalogue.ids
        rated = {item for user in glance.users.values() for item in user.edges}
        items = {item for item in rated if ids.find(item) is None}
        if glance.item_count not in (None, state.item_count, len(ids) - ids.deleted):
            differing = known(ids) ^ self.store.ids("item")
            items |= differing if len(differing) <= MANY_ITEMS else set()
        snapshot = _replayed(snapshot, list(item_changes(self.store, items)))

        snapshot = _replayed(snapshot, _changes_to_users(snapshot, glance, users))
        parallel = state.has_parallel_edges or _shows_parallel_edges(glance)
        return _State(snapshot, state.source, new, glance.item_count, parallel)


def _agrees(state: _State, glance: "Glance", users: Collection[str]) -> bool:
    old, new = state.mark, glance.mark
    return (
        (old.version, old.settings) == (new.version, new.settings)
        and glance.item_count in (None, state.item_count)
        and bool(old.token) == bool(new.token)
        and not _was_replaced(old, new)
        and (state.has_parallel_edges or not _shows_parallel_edges(glance))
        and not _changes_to_users(state.snapshot, glance, users)
    )


def _was_replaced(old: "Mark", new: "Mark") -> bool:
    """Whether the graph was imported into, or emptied."""
    return old.imported != new.imported or bool(old.token and not new.token)


def _shows_parallel_edges(glance: "Glance") -> bool:
    return any(user.has_parallel_edges for user in glance.users.values())


def _changes_to_users(snapshot: Snapshot, glance: "Glance", users: Collection[str]) -> list[Change]:
    return [each for user in users for each in user_changes(snapshot, user, glance.users.get(user))]


def _replayed(snapshot: Snapshot, changes: Sequence[Change]) -> Snapshot:
    return replay(snapshot, changes) if changes else snapshot


def _is_sendable(text: str) -> bool:
    """Half of a surrogate pair cannot be sent, and so is nobody's id."""
    return text.encode(errors="replace").decode() == text
