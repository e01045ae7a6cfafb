"""The ratings and events of a snapshot: as projected, plus the users who have changed since."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from reelgraph.domain.events import reading_of
from reelgraph.runtime.compiler import Array, Floats, Indexes
from reelgraph.runtime.forks import cached_property
from reelgraph.snapshot.history import (
    EVERY_TYPE,
    NO_EVENTS,
    NO_HISTORY,
    Edit,
    History,
    edit_history,
    events_with,
)
from reelgraph.snapshot.matrix import Matrix, edited
from reelgraph.snapshot.rows import grown


class EventLog(NamedTuple):
    """Every user's events as projected: those of user `u` are `events[bounds[u]:bounds[u + 1]]`.

    `dismissed` has bounds of the same kind. `strengths` are in step with the matrix's rows by
    user. On a graph without events, every array is empty.
    """

    events: Array
    bounds: Indexes
    strengths: Array
    dismissed: Indexes
    dismissed_bounds: Indexes


class _Changed:
    """A history, and edits that are applied to it when it is first read.

    So a write costs the same however long the history is. None is the history as projected.
    """

    def __init__(self, history: History | None, edits: tuple[Edit, ...]) -> None:
        self.state = history, edits


@dataclass(frozen=True, eq=False)
class Ratings:
    """A write changes one user's history and nothing else, which is all that most methods read.

    The matrix and the counts of raters catch up, from the last that were made, when they are asked
    for. An entry of the matrix is a user and an item that they rated or chose.
    """

    projected: Matrix
    times: Array
    log: EventLog
    popular_first: Indexes
    # The names of the types of event, and the code of each one's reading.
    types: tuple[str, ...]
    readings: Array
    shape: tuple[int, int]
    last_matrix: Matrix
    # Every value that was rated with since the projection. NaN, which stands for events, is None.
    new_levels: frozenset[float | None] = frozenset()
    changed: Mapping[int, _Changed] = field(default_factory=dict)
    pending_users: frozenset[int] = frozenset()
    pending_items: frozenset[int] = frozenset()
    # The last counts of raters, and for each user who changed after them, their state then.
    last_raters: Array | None = None
    uncounted: Mapping[int, _Changed | None] = field(default_factory=dict)

    def of(self, user: int) -> History:
        changed = self.changed.get(user)
        return self.as_projected(user) if changed is None else self._history(user, changed)

    def of_each(self, users: Indexes) -> list[History]:
        """`of` for many users. Decoding them one by one would hand the GIL over each time."""
        by_user, levels = self.projected.by_user, self.projected.levels
        known = users[users < len(by_user.start)]
        starts, stops = by_user.start[known].tolist(), by_user.stop[known].tolist()
        codes = [by_user.value[start:stop] for start, stop in zip(starts, stops, strict=True)]
        ratings, done, found = levels.take(np.concatenate([by_user.value[:0], *codes])), 0, {}
        for user, start, stop in zip(known.tolist(), starts, stops, strict=True):
            own = ratings[done : (done := done + stop - start)]
            if user not in self.changed:
                found[user] = self._projected_row(user, slice(start, stop), own)
        return [found.get(user) or self.of(user) for user in users.tolist()]

    def as_projected(self, user: int) -> History:
        start, stop, _, codes = self.projected.by_user
        if user >= len(start):
            return NO_HISTORY._replace(user=user)
        row = slice(start.item(user), stop.item(user))
        return self._projected_row(user, row, self.projected.levels.take(codes[row]))

    @cached_property
    def histories(self) -> dict[int, History]:
        """Those of the users who have changed since the projection."""
        return {user: self._history(user, changed) for user, changed in self.changed.items()}

    @property
    def projected_size(self) -> int:
        """About how many ratings and events the projection was made from."""
        return max(len(self.times), len(self.log.events))

    def projected_length(self, user: int) -> int:
        """About how many ratings and events this user had in the projection."""
        (start, stop, *_), bounds = self.projected.by_user, self.log.bounds
        if user >= len(start):
            return 0
        events = int(bounds[user + 1] - bounds[user]) if len(bounds) else 0
        return max(int(stop[user] - start[user]), events)

    @cached_property
    def count(self) -> int:
        """The number of entries."""
        return int(self.raters.sum()) if self.changed else len(self.times)

    @cached_property
    def levels(self) -> Floats:
        """The distinct ratings, with NaN if there are events. A removed one may linger."""
        return np.append(self.projected.levels, np.array([*self.new_levels], np.float64))

    @cached_property
    def raters(self) -> Array:
        """How many users rated or chose each item."""
        last = self.last_raters
        last = self.projected.by_item.lengths().astype(np.int64) if last is None else last
        counts = grown(last, self.shape[1])
        for user, then in self.uncounted.items():
            before = self.as_projected(user) if then is None else self._history(user, then)
            counts[before.items] -= 1
            counts[self.of(user).items] += 1
        return counts

    @cached_property
    def matrix(self) -> Matrix:
        last = self.last_matrix
        if not self.pending_users and self.shape == (len(last.user_means), len(last.by_item.stop)):
            return last
        histories = {user: self.of(user) for user in self.pending_users}
        return edited(last, histories, np.fromiter(self.pending_items, np.uint32), self.shape)

    def with_edits(self, edits: Mapping[int, Sequence[Edit]], shape: tuple[int, int]) -> "Ratings":
        changed = dict(self.changed)
        for user, own in edits.items():
            history, earlier = changed[user].state if user in changed else (None, ())
            changed[user] = _Changed(history, (*earlier, *own))
        every = [edit for own in edits.values() for edit in own]
        values = (math.nan if edit.type >= 0 else edit.value for edit in every if not edit.removes)
        matrix, users, items = self.last_matrix, self.pending_users, self.pending_items
        if "matrix" in self.__dict__:
            matrix, users, items = self.matrix, frozenset(), frozenset()
        raters, uncounted = self.last_raters, self.uncounted
        if "raters" in self.__dict__:
            raters, uncounted = self.raters, {}
        return replace(
            self,
            shape=shape,
            last_matrix=matrix,
            new_levels=self.new_levels.union(None if math.isnan(v) else v for v in values),
            changed=changed,
            pending_users=users.union(edits),
            pending_items=items.union(edit.item for edit in every),
            last_raters=raters,
            uncounted={**{user: self.changed.get(user) for user in edits}, **uncounted},
        )

    def without_user(self, user: int) -> "Ratings":
        removals = [Edit(item, EVERY_TYPE, removes=True) for item in self.of(user).items.tolist()]
        ratings = self.with_edits({user: removals}, self.shape)
        ratings.changed[user].state = NO_HISTORY._replace(user=user), ()
        return ratings

    def users_with(self, item: int) -> set[int]:
        """Those who have a rating or an event of any type with the item, and perhaps others."""
        places = np.flatnonzero(self.log.events["item"] == item)
        logged = self.log.bounds.searchsorted(places, "right") - 1
        changed = (user for user, own in self.histories.items() if len(own.events_with(item)))
        return {*self.matrix.by_item.columns_of(item).tolist(), *logged.tolist(), *changed}

    def events_with(self, user: int | None, item: int | None) -> Array:
        """A user's events with one item, at a cost that does not grow with their history."""
        if user is None or item is None:
            return NO_EVENTS
        history, edits = self.changed[user].state if user in self.changed else (None, ())
        events, bounds = self.log[:2]
        if history:
            events = history.events
        else:
            events = (
                events[bounds[user] : bounds[user + 1]] if user + 1 < len(bounds) else NO_EVENTS
            )
        events, own = events_with(events, item), [edit for edit in edits if edit.item == item]
        if not own:
            return events
        return edit_history(NO_HISTORY._replace(events=events), own, self.readings).events

    def type_like(self, event: str, stated: Mapping[str, str] | None) -> int:
        """The index of a type or, if no stored event has it, of one that is read alike."""
        return self.types.index(event if event in self.types else f" {reading_of(event, stated)}")

    def type_counts(self) -> Array:
        """How many events each of `types` has."""
        counts = np.bincount(self.log.events["type"], minlength=len(self.types))
        for user, history in self.histories.items():
            np.subtract.at(counts, self.as_projected(user).events["type"], 1)
            np.add.at(counts, history.events["type"], 1)
        return counts

    def _history(self, user: int, changed: _Changed) -> History:
        history, edits = changed.state
        if edits or history is None:
            history = edit_history(history or self.as_projected(user), edits, self.readings)
            changed.state = history, ()
        return history

    def _projected_row(self, user: int, row: slice, ratings: Floats) -> History:
        items, times = self.projected.by_user.column[row], self.times[row]
        events, bounds, strengths, dismissed, dismissed_bounds = self.log
        if not len(events):
            return History(items, ratings, times, ratings, events, dismissed, user)
        events = events[bounds.item(user) : bounds.item(user + 1)]
        dismissed = dismissed[dismissed_bounds.item(user) : dismissed_bounds.item(user + 1)]
        return History(items, ratings, times, strengths[row], events, dismissed, user)
