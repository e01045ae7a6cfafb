"""The one record of the numbers that the default has fitted to a graph, and when to fit anew."""

import json
from typing import Any, NamedTuple, Self

import numpy as np

from reelgraph.domain.records import NO_TIME, Learned
from reelgraph.methods.blend.mix import Mix
from reelgraph.methods.blend.taste import Taste
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.trend import Trend

# A graph with fewer ratings than this keeps the starting values.
LEAST_SIZE = 1_000
# The numbers are fitted again when this share of the ratings or links have come or gone.
CHANGE = 0.1


class Basis(NamedTuple):
    """The graph that numbers were fitted on. `reading` holds its scale and its types of event."""

    size: int
    links: int
    now: int
    reading: str

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        ratings, links = snapshot.ratings, snapshot.catalogue.links
        reading = repr(
            [snapshot.scale, *zip(ratings.types, ratings.readings.tolist(), strict=True)]
        )
        return cls(len(ratings.times), len(links.items), Trend.of(snapshot).tally.now, reading)


class Fitted(NamedTuple):
    """With no `basis`, these are starting values. `learned` says what comes of them."""

    taste: Taste = Taste()
    mix: Mix = Mix()
    basis: Basis | None = None
    learned: Learned | None = None

    @classmethod
    def read(cls, text: str) -> Self:
        """What `text` wrote. With no text, the starting values."""
        if not text:
            return cls()
        taste, mix, basis, learned = json.loads(text, object_hook=_with_tuples).values()
        return cls(
            Taste(**taste), Mix(**mix), basis and Basis(**basis), learned and Learned(**learned)
        )

    def text(self) -> str:
        parts = self._asdict().items()
        return json.dumps({name: part and part._asdict() for name, part in parts})

    def suits(self, snapshot: Snapshot) -> bool:
        """Whether a projected snapshot is still much like the one that these were fitted on."""
        then, now = self.basis, Basis.of(snapshot)
        if then is None or then.reading != now.reading:
            return False
        times = snapshot.ratings.times
        # A log that drops old events as it takes new ones changes without growing.
        newer = int(np.count_nonzero((times > then.now) & (times <= now.now)))
        return bool(
            max(newer, abs(now.size - then.size)) <= CHANGE * then.size
            and abs(now.links - then.links) <= CHANGE * then.links
            and (then.now == NO_TIME) == (now.now == NO_TIME)
        )


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_tuples(part) for name, part in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
