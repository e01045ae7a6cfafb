"""Keeping a snapshot in step with a store: what local files and servers have in common."""

import logging
import os
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from reelgraph.domain.changes import Change
from reelgraph.domain.errors import StoreError
from reelgraph.runtime.forks import around_forks
from reelgraph.snapshot import Snapshot
from reelgraph.stores import Store
from reelgraph.sync.cache import Cache

# Fits what the default method needs, so that no request waits for it.
Prepare: TypeAlias = Callable[[Snapshot], None]

TINY_GRAPH = 5_000
MANY_CHANGES = 10_000
SOON_SECONDS = 2.0
LATER_SECONDS = 60.0


def is_outgrown(snapshot: Snapshot) -> bool:
    """Whether to learn tables anew before answering: it is instant, or they miss too much."""
    count = snapshot.ratings.count
    return snapshot.changes > 0 and (count <= TINY_GRAPH or snapshot.changes * 5 > count)


def is_due(snapshot: Snapshot) -> bool:
    """Whether enough has changed to project again without delay."""
    enough = min(MANY_CHANGES, snapshot.ratings.count // 100 + 1)
    return snapshot.deletions > 0 or snapshot.changes >= enough


class LiveGraph(ABC):
    def __init__(self, store: Store, cache: Cache, prepare: Prepare) -> None:
        self.store = store
        self.cache = cache
        self._prepare = prepare
        # Guards the state that a subclass answers from. It is taken before any lock of the cache.
        self._lock = threading.Lock()
        self._working = threading.Lock()
        self._wake = threading.Condition()
        self._refresh_at: float | None = None
        self._rest_until = 0.0
        self._refresher: threading.Thread | None = None
        self._closing = False
        around_forks(self._paused)

    @abstractmethod
    def current(self, user: str | None = None) -> Snapshot:
        """The snapshot to answer from. At the least, `user`'s own ratings are up to date in it."""

    @abstractmethod
    def refresh(self) -> None:
        """Project the store again if it has changed, and learn the tables in use from that."""

    @abstractmethod
    def purge(self) -> None:
        """Remove every trace of deleted data from what is derived."""

    def write(self, changes: Sequence[Change]) -> list[Change]:
        """Durable on return, and part of this object's next snapshot."""
        return self.store.apply(changes)

    def close(self) -> None:
        with self._wake:
            self._closing = True
            self._wake.notify()
            refresher = self._refresher
        if refresher:
            refresher.join()
        self.store.close()

    @contextmanager
    def _paused(self) -> Iterator[None]:
        parent = os.getpid()
        with self._working, self._lock:
            yield
            if os.getpid() != parent:
                self._adopt_in_child()

    def _adopt_in_child(self) -> None:
        """A fork copies no thread."""
        self._wake, self._refresher, self._refresh_at = threading.Condition(), None, None

    def _schedule_refresh(self, snapshot: Snapshot) -> None:
        """Refresh in the background. The delay lets a short program end before work starts."""
        self._schedule_in(SOON_SECONDS if is_due(snapshot) else LATER_SECONDS)

    def _refresh_behind(self) -> None:
        self.refresh()

    def _schedule_in(self, seconds: float) -> None:
        at = time.monotonic() + seconds
        with self._wake:
            at = max(at, self._rest_until)
            if self._closing or (self._refresh_at is not None and self._refresh_at <= at):
                return
            self._refresh_at = at
            self._wake.notify()
            if not self._refresher:
                self._refresher = threading.Thread(
                    target=self._refresh_when_due, name="reelgraph-refresh", daemon=True
                )
                self._refresher.start()

    def _refresh_when_due(self) -> None:
        while self._wait_until_due():
            started = time.monotonic()
            try:
                with self._working:
                    self._refresh_behind()
            except Exception:
                logging.getLogger("reelgraph").exception("The background refresh failed")
            with self._wake:
                # Refreshing takes at most a tenth of the time, however fast ratings arrive.
                self._rest_until = time.monotonic() + 9 * (time.monotonic() - started)

    def _wait_until_due(self) -> bool:
        with self._wake:
            while self._refresh_at is not None and not self._closing:
                remaining = max(self._refresh_at, self._rest_until) - time.monotonic()
                if remaining <= 0:
                    self._refresh_at = None
                    return True
                self._wake.wait(remaining)
            self._refresher = None
            return False


class Deputy:
    """Projects and fits for a process that must not, once the file is over `least_bytes`.

    `needs_table` says whether a cached snapshot is of no use until its table is there too.
    """

    def __init__(
        self,
        path: Path,
        least_bytes: int = 0,
        needs_table: Callable[[Snapshot], bool] = lambda _: False,
    ) -> None:
        self.needs_table = needs_table
        self._path, self._least_bytes = path, least_bytes
        self._child: subprocess.Popen[bytes] | None = None
        self._dismissed = False

    def is_needed(self) -> bool:
        for part in (self._path, self._path.with_name(f"{self._path.name}-wal")):
            with suppress(OSError):
                if part.stat().st_size > self._least_bytes:
                    return True
        return False

    def refresh(self) -> None:
        if self._dismissed:
            return
        command = [sys.executable, "-P", "-m", "reelgraph", "refresh", f"--db={self._path}"]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
            self._child = child
            if sys.platform != "win32":
                with suppress(OSError):
                    os.setpriority(os.PRIO_PROCESS, child.pid, 10)
            said = child.communicate()[1].decode(errors="replace")
        if child.returncode and not self._dismissed:
            raise StoreError(f"`reelgraph refresh` ended with status {child.returncode}. {said}")

    def dismiss(self) -> None:
        self._dismissed = True
        if child := self._child:
            child.terminate()
