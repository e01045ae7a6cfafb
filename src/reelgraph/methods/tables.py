"""Methods that spread a history along a learned table of edges from item to item."""

from dataclasses import dataclass, fields
from typing import NamedTuple, TypeVar

from reelgraph.domain.records import latest_time
from reelgraph.domain.scales import liking_range
from reelgraph.methods.base import Method
from reelgraph.methods.evidence import Candidates, Evidence, Part, Spread
from reelgraph.methods.kernels.edges import weigh_histories, weigh_sources
from reelgraph.methods.options import option
from reelgraph.methods.table_builder import Learner, build
from reelgraph.runtime.compiler import Array, Floats, Indexes, Mask
from reelgraph.snapshot import Snapshot, Table, TableSpec
from reelgraph.snapshot.history import History, likings
from reelgraph.snapshot.rows import NO_ROWS, Rows

# None leaves an option to the fit.
Number = TypeVar("Number", float, None)

# The options that shape a request and not the table.
_OF_THE_REQUEST = ("sources", "half_life", "lasting", "trend")


def top_option(default: int) -> int:
    return option(default, "How many edges each item keeps", minimum=1, maximum=5_000)


def sources_option(default: int) -> int:
    return option(default, "How many of your ratings count", minimum=1, maximum=100_000)


def half_life_option(default: Number) -> Number:
    text = "A rating counts half once you have made this many newer ones; 0 for no fading"
    return option(default, text, minimum=0, maximum=1_000_000)


def lasting_option(default: Number) -> Number:
    text = "What a top rating still counts for, however old it is"
    return option(default, text, minimum=0, maximum=100)


class Weighing(NamedTuple):
    """How a history becomes weights: the last arguments of `likings` and `weigh_sources`."""

    neutral: float
    top: float
    row_start: Indexes
    row_stop: Indexes
    half_life: float
    lasting: float
    faint_praise: float
    limit: int

    def weigh(self, history: History) -> tuple[Indexes, Floats, float]:
        liked, times = likings(history.ratings, history.strengths, *self[:2]), history.times
        return weigh_sources(history.items, liked, times, times.argsort(), latest_time(), *self[2:])

    def weigh_each(self, rated: Rows, times: Array, strengths: Array) -> tuple[Rows, Floats]:
        liked = rated._replace(value=likings(rated.value, strengths, *self[:2]))
        return self.weigh_likings(liked, times)

    def weigh_likings(self, liked: Rows, times: Array) -> tuple[Rows, Floats]:
        return weigh_histories(liked, times, (latest_time(), *self[2:]))


class TableScoring(NamedTuple):
    """All that scoring along a table needs besides the history, and so is the same for everyone.

    `recent` edges are added to the table's. The evidence's floor is `weak_edge` times the norm of
    the likes' weights.
    """

    weighing: Weighing
    table: Rows
    recent: Rows = NO_ROWS
    weak_edge: float = 0.0


class TableEvidence(Evidence):
    """A history, spread along an item table.

    Nothing is worked out until it is asked for, so that ranking can do many histories in one step.
    """

    above = 0.0
    _sum: Evidence | None = None
    _floor = 0.0

    def __init__(self, history: History, scoring: TableScoring) -> None:
        self.history, self.scoring = history, scoring

    def floor(self) -> float:
        self._sum or self._weighed()
        return self._floor

    def candidates(self, allowed: Mask, wanted: int) -> Candidates:
        return (self._sum or self._weighed()).candidates(allowed, wanted)

    def parts(self, item: int) -> list[Part]:
        return (self._sum or self._weighed()).parts(item)

    def opposed(self, allowed: Mask) -> Indexes:
        return (self._sum or self._weighed()).opposed(allowed)

    def _weighed(self) -> Evidence:
        weighing, table, recent, weak_edge = self.scoring
        sources, weights, norm = weighing.weigh(self.history)
        evidence = Evidence(Spread("likeness", sources, weights, table))
        if len(recent.column):
            evidence += Evidence(Spread("likeness", sources, weights, recent))
        self._floor, self._sum = weak_edge * norm, evidence
        return evidence


@dataclass(frozen=True)
class HistoryMethod(Method):
    """Weighs each of my ratings by how high and how recent it is."""

    sources: int = sources_option(300)
    half_life: float = half_life_option(4.0)
    lasting: float = lasting_option(0.25)

    def weighing(self, snapshot: Snapshot, edges: Rows = NO_ROWS) -> Weighing:
        """With `edges`, only items that have some there are sources."""
        neutral, top = liking_range(snapshot.scale)
        return Weighing(
            neutral, top, edges.start, edges.stop, self.half_life, self.lasting, 0.0, self.sources
        )


@dataclass(frozen=True)
class TableMethod(HistoryMethod):
    """score(j) = the sum over my items i of weight(i) × edge(i, j)."""

    top: int = top_option(300)

    learned = True

    def learner(self, snapshot: Snapshot) -> Learner:
        """How to learn some rows. A method defines this, or else `fit`."""
        raise NotImplementedError

    def fit(self, snapshot: Snapshot) -> Rows:
        return build(self.learner(snapshot), len(snapshot.catalogue.ids), self.top)

    def learn(self, snapshot: Snapshot, numbers: str) -> Table:
        """A method that fits numbers of its own defines this, and gets those that it last gave."""
        return Table(self.fit(snapshot))

    def table(self, snapshot: Snapshot) -> Rows:
        return snapshot.table(self.table_spec())

    def scoring(self, snapshot: Snapshot) -> TableScoring:
        table = self.table(snapshot)
        return TableScoring(self.weighing(snapshot, table), table)

    def evidence(self, snapshot: Snapshot, history: History) -> Evidence:
        # Most requests repeat the one before, and ranking knows equal scorings by identity.
        method, scoring = snapshot.memo.get("scoring", (None, None))
        if method is not self:
            scoring = scoring if method == self else self.scoring(snapshot)
            snapshot.memo["scoring"] = self, scoring
        return TableEvidence(history, scoring)

    def table_spec(self) -> TableSpec:
        names = [field.name for field in fields(self) if field.name not in _OF_THE_REQUEST]
        key = " ".join([self.name, *(f"{name}={getattr(self, name)}" for name in names)])
        return TableSpec(key, self._learn)

    def _learn(self, snapshot: Snapshot, numbers: str) -> Table:
        return self.learn(snapshot, numbers) if len(snapshot.catalogue.ids) else Table(NO_ROWS)
