"""A snapshot that follows a store: what a local file and a remote database have in common."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from reelgraph.domain.changes import Change, digest
from reelgraph.domain.errors import UnknownUserError
from reelgraph.domain.limits import Limits
from reelgraph.runtime.forks import around_forks
from reelgraph.snapshot import Snapshot
from reelgraph.stores import Store
from reelgraph.sync.cache import Cache
from reelgraph.sync.refresher import Refresher, Training


class LiveGraph(ABC):
    """A subclass knows how to catch up with its store. Its refresher decides when to refresh."""

    def __init__(
        self, store: Store, cache: Cache[Any], training: Training, limits: Limits | None
    ) -> None:
        self.store, self.cache = store, cache
        self.refresher = Refresher(self, training, limits)
        # A named tuple with a `snapshot`. It is replaced whole, under `_lock`, and read without.
        self._state: Any = None
        self._lock = threading.Lock()
        around_forks(self._paused)
        self._finished_deletions = self._finish_deletions()

    @property
    def latest(self) -> Snapshot | None:
        """The newest snapshot that this object has, without asking the store."""
        return state.snapshot if (state := self._state) else None

    @abstractmethod
    def current(self, user: str | None = None) -> Snapshot:
        """The snapshot to answer from. At the least, `user`'s own ratings are up to date in it."""

    def current_for_all(self) -> Snapshot:
        """A snapshot in which every user's ratings are up to date."""
        return self.current()

    @abstractmethod
    def write(self, changes: Sequence[Change]) -> list[Change]:
        """Returns the changes that took effect. They are durable, and in the next snapshot."""

    def can_replay(self, count: int) -> bool:
        """Whether an import of this many rows may be an ordinary write, with no refresh."""
        return False

    def delete_user(self, user: str) -> None:
        """On return, the user is gone from the store and from all that is derived from it.

        A deletion that was interrupted is finished by the next start, or by asking again.
        """
        is_stored = self.current(user).users.find(user) is not None
        if not is_stored and digest(user) not in self._finished_deletions | self._unerased():
            raise UnknownUserError(user)
        self._erase(user, is_stored)
        self._finished_deletions.discard(digest(user))

    def close(self) -> None:
        self.refresher.close()
        self.store.close()

    # For the refresher

    @abstractmethod
    def now(self) -> float:
        """The store's present state, as a `since` for the cache."""

    @abstractmethod
    def behind_since(self) -> float | None:
        """The `since` for a background refresh, or None if there is no need for one."""

    @abstractmethod
    def renew(self, since: float) -> None:
        """Move to a projection that is at least that new, with its tables learned."""

    def amend(self, change: Callable[[Snapshot], Snapshot]) -> None:
        with self._lock:
            if state := self._state:
                self._state = state._replace(snapshot=change(state.snapshot))

    # For deleting users. Until no trace of one is left, their digest is kept.

    @abstractmethod
    def _unerased(self) -> set[str]: ...

    @abstractmethod
    def _erase(self, user: str, is_stored: bool) -> None: ...

    @abstractmethod
    def _finish_deletions(self) -> set[str]:
        """Try to finish those that another program left, and return their digests."""

    @contextmanager
    def _paused(self) -> Iterator[None]:
        parent = os.getpid()
        with self._lock:
            yield
        if os.getpid() != parent:
            self.refresher.restart_in_child()
