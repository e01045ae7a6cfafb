"""Item tables that a client asks for, by naming a method or options other than the default's."""

import dataclasses
from weakref import WeakKeyDictionary

from reelgraph.domain.errors import InputError
from reelgraph.methods.base import Method
from reelgraph.methods.registry import choose
from reelgraph.server import config
from reelgraph.snapshot import Fit, Projection, Snapshot
from reelgraph.snapshot.rows import Rows

_ADVICE = "To serve more, make it the default with `reelgraph settings`."


class _TrialBase(Projection):
    """Keeps its own tables in memory, so they push none out of the cache and slow no refresh."""

    def __init__(self, shared: Projection, rating_count: int) -> None:
        super().__init__(shared.arrays)
        self._shared_tables, self._rating_count = shared.tables, rating_count

    def table(self, key: str, fit: Fit) -> Rows:
        if shared := self._shared_tables.get(key):
            return shared
        if self._rating_count > config.MAX_RATINGS_TO_FIT:
            raise InputError(
                "This method, with these options, needs an item table of its own. A request may"
                f" fit one on at most {config.MAX_RATINGS_TO_FIT:,} ratings. {_ADVICE}",
                "method",
            )
        return super().table(key, fit)


_trial_bases: WeakKeyDictionary[Projection, _TrialBase] = WeakKeyDictionary()


def for_trial(snapshot: Snapshot, method: Method) -> Snapshot:
    """The same graph, on which the method can fit no table that costs too much."""
    default, shared = choose(None, {}, snapshot.settings), snapshot.projection
    for name, most in config.MAX_TABLE_OPTIONS.items():
        if getattr(method, name, 0) > max(most, getattr(default, name, 0)):
            raise InputError(f"Over HTTP, {name} is at most {most:,}. {_ADVICE}", name)
    default.prepare(snapshot)
    projection = _trial_bases.setdefault(shared, _TrialBase(shared, snapshot.ratings.count))
    return dataclasses.replace(snapshot, projection=projection)
