"""The default method, which fits its own numbers to the graph.

`taste` has the numbers of the item table and `mix` those that add trend and repeats to it. Each has
a fit of its own, and `fitted` is the record of both.
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np

from reelgraph.methods.blend.edges import SOURCES, TOP, taste_scoring, taste_table
from reelgraph.methods.blend.fitted import LEAST_SIZE, Basis, Fitted
from reelgraph.methods.blend.mix import Mix, Prior
from reelgraph.methods.blend.mix_fit import fit_mix, starting_mix
from reelgraph.methods.blend.mixed import MixedEvidence, Mixing
from reelgraph.methods.blend.shares import shares_of
from reelgraph.methods.blend.taste_fit import fit_taste
from reelgraph.methods.blend.windows import windows_of
from reelgraph.methods.evidence import Evidence
from reelgraph.methods.options import option
from reelgraph.methods.tables import (
    TableMethod,
    TableScoring,
    half_life_option,
    lasting_option,
    sources_option,
    top_option,
)
from reelgraph.snapshot import Snapshot, Table
from reelgraph.snapshot.history import History
from reelgraph.snapshot.rows import Rows
from reelgraph.snapshot.trend import NO_CHANGES, Trend


@dataclass(frozen=True)
class Blend(TableMethod):
    """score(j) = gate(j) × the sum over my items i of weight(i) × edge(i, j), plus trend(j).

    Where users repeat, one of my own items scores by how likely I am to choose it again.
    """

    sources: int = sources_option(SOURCES)
    half_life: float | None = half_life_option(None)  # type: ignore[assignment]
    lasting: float | None = lasting_option(None)  # type: ignore[assignment]
    top: int = top_option(TOP)
    trend: float = option(
        1.0,
        "How much what is popular just now counts: 1 as learned, and 0 not at all",
        minimum=0,
        maximum=1_000,
    )

    name = "blend"
    summary = "The most accurate: it learns from your graph what to count, and how much"
    grid: ClassVar = {}

    def evidence(self, snapshot: Snapshot, history: History) -> Evidence:
        # Most requests repeat the one before, and ranking knows equal mixings by identity.
        method, mixing = snapshot.memo.get("mixing", (None, None))
        if method is not self:
            mixing = mixing if method == self else self.mixing(snapshot)
            snapshot.memo["mixing"] = self, mixing
        return MixedEvidence(history, mixing)

    def mixing(self, snapshot: Snapshot) -> Mixing:
        table, memo = snapshot.learned(self.table_spec()), snapshot.projection.memo
        if table.numbers not in memo:
            fitted = Fitted.read(table.numbers)
            memo[table.numbers] = fitted, _prior(snapshot, fitted.mix)
        fitted, prior = cast("tuple[Fitted, Prior]", memo[table.numbers])
        return self._mixing(snapshot, self._taste(snapshot, table.edges, fitted), fitted.mix, prior)

    def learn(self, snapshot: Snapshot, numbers: str) -> Table:
        """The numbers stay as they are for as long as they suit the graph."""
        fitted = Fitted.read(numbers)
        if len(snapshot.ratings.times) < LEAST_SIZE:
            fitted = Fitted(mix=starting_mix(snapshot))
        elif not fitted.suits(snapshot):
            fitted, table = _refitted(snapshot, fitted)
            if self.top == TOP:
                return Table(table, fitted.text())
        return Table(taste_table(snapshot, fitted.taste, self.top), fitted.text())

    def _taste(self, snapshot: Snapshot, table: Rows, fitted: Fitted) -> TableScoring:
        overrides = self.sources, self.half_life, self.lasting
        return taste_scoring(snapshot, table, fitted.taste, *overrides)

    def _mixing(self, snapshot: Snapshot, taste: TableScoring, mix: Mix, prior: Prior) -> Mixing:
        ratings, trend = snapshot.ratings, Trend.of(snapshot)
        # Counting other people's new events takes time, and may change nothing.
        changes = trend.changes if mix.again or (mix.trend and self.trend) else NO_CHANGES
        prior = prior.updated(trend.tally, changes, ratings.shape[1])
        prior = prior if self.trend == 1 else prior.with_strength(self.trend)
        now = trend.now if mix.again else trend.tally.now
        return Mixing(snapshot, taste, mix, prior, now, self.trend > 0)


def _prior(snapshot: Snapshot, mix: Mix) -> Prior:
    tally = Trend.of(snapshot).tally
    return Prior.of(mix, tally.faded, tally.people)


def _one_blas_thread() -> AbstractContextManager[object]:
    """The fits make many small products. BLAS's idle threads would spin, and slow the kernels."""
    import scipy.optimize  # noqa: F401  # Only a BLAS that is loaded can be limited.
    from threadpoolctl import threadpool_limits

    return cast(AbstractContextManager[object], threadpool_limits(1, "blas"))


def _refitted(snapshot: Snapshot, in_use: Fitted) -> tuple[Fitted, Rows]:
    """The numbers are those of the usual options, so that every table can share them."""
    with _one_blas_thread():
        fitted = in_use._replace(taste=fit_taste(snapshot, in_use.taste))
    table, usual = taste_table(snapshot, fitted.taste), Blend()
    taste = usual._taste(snapshot, table, fitted)

    def learn(earlier: Snapshot, histories: list[History]) -> Rows:
        wanted = np.zeros(len(snapshot.catalogue.ids), np.bool_)
        for history in histories:
            wanted[taste.weighing.weigh(history)[0]] = True
        return taste_table(earlier, fitted.taste, wanted=wanted)

    with _one_blas_thread():
        mix = fit_mix(snapshot, windows_of(snapshot, table, learn), taste, in_use.mix)
    shares = shares_of(snapshot, usual._mixing(snapshot, taste, mix, _prior(snapshot, mix)))
    return Fitted(fitted.taste, mix, Basis.of(snapshot), shares), table
