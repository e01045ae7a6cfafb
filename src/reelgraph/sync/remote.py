"""Following Neo4j or Memgraph, which other programs write to as well.

Every request makes one query, the probe. It reads the asking user's ratings and events, the number
of items, and the metadata node, which tells what other Reelgraph processes did to items and whether
they deleted users. The rest waits for the next projection, in the background.

A write may wait long for another program's lock, so it holds no lock of this process meanwhile.
"""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from reelgraph.domain.changes import (
    Change,
    Configure,
    DeleteItem,
    DeleteUser,
    Feedback,
    Forget,
    HideItem,
    PutItem,
    PutUser,
    Rate,
    Record,
    digest,
)
from reelgraph.domain.errors import InputError
from reelgraph.domain.events import RATING
from reelgraph.domain.limits import Limits
from reelgraph.domain.records import NO_TIME, Settings
from reelgraph.runtime.compiler import Array
from reelgraph.runtime.forks import without_fork
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import NO_HISTORY, History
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

_UserChange = Feedback | PutUser | DeleteUser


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
        self._expiries = self._catch_ups = 0
        # Each reading of the database that is under way lists the writes that it may have missed.
        self._missed: dict[object, list[Change]] = {}
        # Taken before `_lock`. It is held while reading, which never waits for another program.
        self._catch_up_lock = threading.Lock()
        super().__init__(store, RemoteCache(store), training, limits)
        store.recall = self.cache.recall_mapping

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
                if self.store.infer_again():
                    return self.current(user)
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
        catch_ups, applied = self._catch_ups, self.store.apply(changes)
        # Items and settings come with the next probe, and so in the order of their commits. But an
        # item that is added with its first event must be there for that event.
        chosen = {each.item for each in applied if isinstance(each, Rate | Record)}
        at_once: list[Change] = [
            *(PutItem(c.item) for c in applied if isinstance(c, PutItem) and c.item in chosen),
            *(each for each in applied if isinstance(each, _UserChange)),
        ]
        with self._lock:
            for missed in self._missed.values():
                missed += at_once
            if state := self._state:
                was_read = catch_ups != self._catch_ups
                state = self._publish(
                    state, _news(state.snapshot, at_once) if was_read else at_once
                )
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
    def _recording(self) -> Iterator[list[Change]]:
        with self._lock:
            missed = self._missed[key := object()] = []
        try:
            yield missed
        finally:
            with self._lock:
                self._missed.pop(key, None)

    def _catch_up(
        self, users: list[str], fresh: _State | None = None, earlier: Sequence[Change] = ()
    ) -> _State:
        """Bring the state up to date, or put `fresh`, which missed `earlier`, in its place."""
        with self._recording() as missed:
            wanted = {
                *users,
                *(change.user for change in earlier if isinstance(change, _UserChange)),
            }
            old = fresh or self._state or self._open(self.now())
            while not (state := self._follow(old, self.store.probe(wanted, quick=True), wanted)):
                old = self._open(self.now())
            with self._lock:
                self._catch_ups += 1
                return self._publish(state, _news(state.snapshot, missed))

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
        settings = new.settings_under(self.store.mapping)
        changes = list(_setting_changes(snapshot, settings, new.settings))
        if USER_DELETED in logged:
            changes += map(DeleteUser, _known(snapshot.users) - self.store.ids("user"))
        items = set(logged) - {USER_DELETED}
        snapshot = replay(snapshot, [*changes, *_item_changes(self.store, items, new)])

        ids = snapshot.catalogue.ids
        askers = probe.users.values()
        chosen = {
            item for user in askers for item in (*user.ratings, *(e.item for e in user.events))
        }
        items = {item for item in chosen if ids.find(item) is None}
        if probe.item_count not in (None, state.item_count, len(ids) - ids.deleted):
            differing = _known(ids) ^ self.store.ids("item")
            items |= differing if len(differing) <= MANY_ITEMS else set()
        snapshot = replay(snapshot, list(_item_changes(self.store, items, new)))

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
    if index is None or snapshot.user_names[index] != stored.name:
        yield PutUser(user, stored.name)
    history = NO_HISTORY if index is None else snapshot.ratings.of(index)
    is_rated = ~np.isnan(history.ratings)
    items = snapshot.catalogue.ids.take(history.items[is_rated].tolist())
    times = (None if when == NO_TIME else when for when in history.times[is_rated].tolist())
    held = dict(
        zip(items, zip(history.ratings[is_rated].tolist(), times, strict=True), strict=True)
    )
    if held != stored.ratings:
        yield from (Forget(user, item, RATING) for item in held if item not in stored.ratings)
        for item, edge in stored.ratings.items():
            if held.get(item) != edge:
                yield Rate(user, item, *edge)
    events, wanted = _held_events(snapshot, history), Counter(_as_held(stored.events))
    differing = {event[:2] for event in (events - wanted) + (wanted - events)}
    yield from (Forget(user, *each) for each in differing)
    yield from (each for each in stored.events if (each.item, each.event) in differing)


def _held_events(snapshot: Snapshot, history: History) -> Counter[tuple[Any, ...]]:
    """Each has an item, a type, a value in 32 bits, and a time."""
    events, types = history.events, snapshot.ratings.types
    items = snapshot.catalogue.ids.take(events["item"].tolist())
    names = (types[code] for code in events["type"].tolist())
    return Counter(
        zip(items, names, _comparable(events["value"]), events["time"].tolist(), strict=True)
    )


def _as_held(records: Sequence[Record]) -> Iterator[tuple[Any, ...]]:
    values = _comparable(np.array([record.value for record in records], np.float32))
    for (_, item, event, _, when, *_), value in zip(records, values, strict=True):
        yield item, event, value, NO_TIME if when is None else when


def _comparable(values: Array) -> list[float | None]:
    """NaN, which stands for no value, equals nothing."""
    return [value if value == value else None for value in values.tolist()]


def _news(snapshot: Snapshot, changes: Sequence[Change]) -> list[Change]:
    """The changes less the events that a probe has brought already, which would count twice."""
    records = [each for each in changes if isinstance(each, Record)]
    users = {record.user: snapshot.users.find(record.user) for record in records}
    for change in changes:
        if isinstance(change, Forget | DeleteUser):
            users[change.user] = None
    held = {
        user: _held_events(snapshot, NO_HISTORY if at is None else snapshot.ratings.of(at))
        for user, at in users.items()
    }
    known = {r for r, key in zip(records, _as_held(records), strict=True) if key in held[r.user]}
    return [each for each in changes if not (isinstance(each, Record) and each in known)]


def _item_changes(
    store: "BoltStore", items: Collection[str], metadata: "Metadata"
) -> Iterator[Change]:
    described = store.describe_items(items, metadata) if items else []
    yield from map(DeleteItem, set(items) - {put.item for put, _ in described})
    for put, _ in described:
        yield put
    for put, hidden in described:
        yield HideItem(put.item, hidden)


def _setting_changes(
    snapshot: Snapshot, stored: Settings, names: Collection[str]
) -> Iterator[Change]:
    """Only the entries with these names are stored. The scale, for one, may have been inferred."""
    held, wanted = snapshot.settings.entries(), stored.entries()
    return (Configure(n, wanted.get(n)) for n in names if held.get(n) != wanted.get(n))
