"""Items by their number of raters: a baseline of evaluations."""

from dataclasses import dataclass

import numpy as np

from reelgraph.methods.base import Method
from reelgraph.methods.evidence import Candidates, Evidence, Part
from reelgraph.runtime.compiler import Array, Floats, Mask
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History


@dataclass(frozen=True)
class Popular(Method):
    """score(i) = the number of users who rated i."""

    name = "popular"
    summary = "The items that most people rated"

    def evidence(self, snapshot: Snapshot, history: History) -> Evidence:
        return _RaterCounts(snapshot.ratings.raters)

    def why_empty(self, snapshot: Snapshot, history: History) -> str:
        return "Nobody has rated any other item yet."


class _RaterCounts(Evidence):
    above = 0.0

    def __init__(self, raters: Array) -> None:
        self._raters = raters

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        items = np.flatnonzero(allowed & (self._raters > 0))
        return items.astype(np.uint32), self._raters[items].astype(np.float64)

    def by_item(self, count: int) -> Floats:
        return self._raters.astype(np.float64)

    def parts(self, item: int) -> list[Part]:
        counts = np.array([self._raters[item]] if self._raters[item] else [], np.float64)
        return [Part("popularity", np.full(len(counts), item), counts, counts, counts)]
