"""What every part of the public object stands on: the live graph, and who is asking."""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import FIVE_STARS, NO_TIME, Id, Scale, as_id
from reelgraph.methods.base import Method
from reelgraph.methods.registry import choose
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.matrix import History
from reelgraph.snapshot.ratings import NO_HISTORY, edit_history
from reelgraph.stores.sqlite.store import SqliteStore
from reelgraph.sync.live import LiveGraph, is_due, is_outgrown

# An anonymous visitor's ratings by item. None is a plain interaction.
Visit: TypeAlias = Mapping[str, float | None] | Mapping[int, float | None]


def prepare_default(snapshot: Snapshot) -> None:
    choose(None, {}, snapshot.settings).prepare(snapshot)


def check_takes_interactions(snapshot: Snapshot) -> None:
    """Where everything has a rating, a missing one was most likely forgotten."""
    if snapshot.settings.scale and not np.isnan(snapshot.ratings.levels).any():
        raise InputError(f"A rating must be a number from {snapshot.scale}, not None.", "rating")


class Core:
    def __init__(self, live: LiveGraph) -> None:
        self._live = live

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._live.close()

    def refresh(self, *, if_due: bool = False) -> None:
        """Learn the item tables anew from all ratings, now, and not when the background would.

        With `if_due`, only once a hundredth of the ratings, or 10,000, have changed.
        """
        if not if_due or is_due(self._live.current()):
            self._live.refresh()

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy a local database to a new file. Safe while others read and write it."""
        self._local_store().backup(Path(path))

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Replace all of a local database by a backup. Programs that have it open follow."""
        store = self._local_store()
        with closing(SqliteStore(Path(path).resolve())) as backup:
            if backup.data_version() is None or backup.path == store.path:
                raise InputError(f"There is no backup at {path}.", "path")
            store.restore(backup)
        self._live.refresh()

    def _local_store(self) -> SqliteStore:
        if not isinstance(self._live.store, SqliteStore):
            raise InputError("Back a server up with its own tools, or import it into a local file.")
        return self._live.store

    def _asker(self, user: Id | None, ratings: Visit | None = None) -> tuple[Snapshot, History]:
        if (user is None) == (ratings is None):
            raise InputError("Give either a user or `ratings`, and not both.", "user")
        if ratings is None:
            user = as_id(user, "user")
            snapshot = self._live.current(user)
            return snapshot, snapshot.ratings.of(snapshot.user_index(user))
        if not isinstance(ratings, Mapping):
            raise InputError("`ratings` must map item ids to ratings.", "ratings")
        snapshot = self._live.current()
        edits, scale = {}, snapshot.settings.scale or Scale(snapshot.scale.low, FIVE_STARS.high)
        for item, given in ratings.items():
            rating = checks.rating(given, scale)
            if rating is None:
                check_takes_interactions(snapshot)
            index = snapshot.item_index(as_id(item, "item"))
            edits[index] = (float("nan") if rating is None else rating, NO_TIME)
        return snapshot, edit_history(NO_HISTORY, edits)

    def _request(
        self,
        user: Id | None,
        ratings: Visit | None,
        name: str | None,
        options: Mapping[str, object],
    ) -> tuple[Snapshot, History, Method]:
        snapshot, history = self._asker(user, ratings)
        method = choose(name, options, snapshot.settings)
        if method.learned and is_outgrown(snapshot):
            self._live.refresh()
            snapshot, history = self._asker(user, ratings)
        return snapshot, history, method
