"""The default method, which fits its own numbers to the graph."""

from dataclasses import dataclass
from typing import ClassVar

from reelgraph.methods.blend.edges import SOURCES, TOP, taste_scoring, taste_table
from reelgraph.methods.blend.taste import Taste
from reelgraph.methods.blend.taste_fit import fit_taste
from reelgraph.methods.tables import (
    TableMethod,
    TableScoring,
    half_life_option,
    lasting_option,
    sources_option,
    top_option,
)
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.rows import Rows


@dataclass(frozen=True)
class Blend(TableMethod):
    """score(j) = the sum over my items i of weight(i) × edge(i, j), with a fitted `Taste`."""

    sources: int = sources_option(SOURCES)
    half_life: float | None = half_life_option(None)  # type: ignore[assignment]
    lasting: float | None = lasting_option(None)  # type: ignore[assignment]
    top: int = top_option(TOP)

    name = "blend"
    summary = "The most accurate: it learns from your graph what to count, and how much"
    grid: ClassVar = {}

    def fit(self, snapshot: Snapshot) -> Rows:
        return taste_table(snapshot, _taste(snapshot), self.top)

    def scoring(self, snapshot: Snapshot) -> TableScoring:
        overrides = self.sources, self.half_life, self.lasting
        return taste_scoring(snapshot, self.table(snapshot), _taste(snapshot), *overrides)


def _taste(snapshot: Snapshot) -> Taste:
    memo = snapshot.projection.memo
    if "taste" not in memo:
        memo["taste"] = fit_taste(Snapshot.on(snapshot.projection), Taste())
    taste: Taste = memo["taste"]
    return taste
