"""The ratings of a snapshot: as projected, plus the rows that have changed since."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from reelgraph.runtime.compiler import Array, Floats, Indexes
from reelgraph.runtime.forks import cached_property
from reelgraph.snapshot.matrix import History, Matrix, edited
from reelgraph.snapshot.rows import grown

# Item index to (rating, time), or to None where the rating is removed.
Edits: TypeAlias = Mapping[int, tuple[float, int] | None]

NO_HISTORY = History(np.empty(0, np.uint32), np.empty(0), np.empty(0, np.int64))


@dataclass(frozen=True, eq=False)
class Ratings:
    """A write replaces one user's history and nothing else, which is all that most methods read.

    The matrix catches up, from the last one that was made, only when a method asks for it.
    """

    projected: Matrix
    times: Array
    popular_first: Indexes
    count: int
    shape: tuple[int, int]
    last_matrix: Matrix
    # Every value that was rated with since the projection. NaN, a plain interaction, is None.
    new_levels: frozenset[float | None] = frozenset()
    rater_changes: Mapping[int, int] = field(default_factory=dict)
    histories: Mapping[int, History] = field(default_factory=dict)
    pending_users: frozenset[int] = frozenset()
    pending_items: frozenset[int] = frozenset()

    def of(self, user: int) -> History:
        return self.histories.get(user) or self.as_projected(user)

    def of_each(self, users: Indexes) -> list[History]:
        """`of` for many users. Decoding them one by one would hand the GIL over each time."""
        by_user, levels = self.projected.by_user, self.projected.levels
        known = users[users < len(by_user.start)]
        starts, stops = by_user.start[known].tolist(), by_user.stop[known].tolist()
        codes = [by_user.value[start:stop] for start, stop in zip(starts, stops, strict=True)]
        ratings, done, found = levels.take(np.concatenate([by_user.value[:0], *codes])), 0, {}
        for user, start, stop in zip(known.tolist(), starts, stops, strict=True):
            own = ratings[done : (done := done + stop - start)]
            found[user] = History(by_user.column[start:stop], own, self.times[start:stop], user)
        edited = self.histories
        return [edited.get(user) or found.get(user) or self.of(user) for user in users.tolist()]

    def as_projected(self, user: int) -> History:
        start, stop, items, codes = self.projected.by_user
        if user >= len(start):
            return NO_HISTORY._replace(user=user)
        row = slice(start.item(user), stop.item(user))
        return History(items[row], self.projected.levels.take(codes[row]), self.times[row], user)

    @cached_property
    def levels(self) -> Floats:
        """The distinct ratings, with NaN for a plain interaction. A removed one may linger."""
        return np.append(self.projected.levels, np.array([*self.new_levels], np.float64))

    @cached_property
    def raters(self) -> Array:
        """How many users rated each item."""
        counts = grown(self.projected.by_item.lengths().astype(np.int64), self.shape[1])
        counts[[*self.rater_changes]] += np.fromiter(self.rater_changes.values(), np.int64)
        return counts

    @cached_property
    def matrix(self) -> Matrix:
        last = self.last_matrix
        if not self.pending_users and self.shape == (len(last.user_means), len(last.by_item.stop)):
            return last
        histories = {user: self.histories[user] for user in self.pending_users}
        return edited(last, histories, np.fromiter(self.pending_items, np.uint32), self.shape)

    def with_edits(self, edits: Mapping[int, Edits], shape: tuple[int, int]) -> "Ratings":
        before = {user: self.of(user) for user in edits}
        after = {user: edit_history(history, edits[user]) for user, history in before.items()}
        growth = sum(len(after[user].items) - len(before[user].items) for user in edits)
        levels, raters = set(self.new_levels), dict(self.rater_changes)
        for user, own in edits.items():
            held = before[user].items
            for item, edit in own.items():
                place = held.searchsorted(np.uint32(item))
                had = place < len(held) and held.item(place) == item
                raters[item] = raters.get(item, 0) + bool(edit) - bool(had)
                if edit:
                    levels.add(None if math.isnan(edit[0]) else edit[0])
        matrix, users, items = self.last_matrix, self.pending_users, self.pending_items
        if "matrix" in self.__dict__:
            matrix, users, items = self.matrix, frozenset(), frozenset()
        return Ratings(
            self.projected,
            self.times,
            self.popular_first,
            self.count + growth,
            shape,
            matrix,
            frozenset(levels),
            raters,
            {**self.histories, **after},
            users.union(edits),
            items.union(*edits.values()),
        )


def edit_history(history: History, edits: Edits) -> History:
    touched = np.array(sorted(edits), np.uint32)
    kept = touched.searchsorted(history.items) == touched.searchsorted(history.items, "right")
    added = [(item, *edit) for item, edit in edits.items() if edit]
    columns: tuple[Array, ...] = history.items, history.ratings, history.times
    items, ratings, times = (
        np.concatenate([column[kept], np.array([row[place] for row in added], column.dtype)])
        for place, column in enumerate(columns)
    )
    order = items.argsort(kind="stable")
    return History(items[order], ratings[order], times[order], history.user)
