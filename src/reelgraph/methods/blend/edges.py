"""The item table that a `Taste` gives, and how a history is spread along it."""

import numpy as np

from reelgraph.domain.scales import liking_range
from reelgraph.methods.blend.statistics import Statistics
from reelgraph.methods.blend.taste import Taste
from reelgraph.methods.table_builder import build, strongest
from reelgraph.methods.tables import TableScoring, Weighing
from reelgraph.runtime.compiler import Mask
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.rows import NO_ROWS, Rows

SOURCES = 80
TOP = 160
# An item's edges are the best of this many times as many candidates.
SURPLUS = 1.5
# An edge of this size says no more than the best likeness of content does.
WEAK_EDGE = 0.05


def taste_table(
    snapshot: Snapshot, taste: Taste, top: int = TOP, wanted: Mask | None = None
) -> Rows:
    """Each item's `top` strongest edges, from a projected snapshot that has items.

    With `wanted`, the other items get none.
    """
    statistics = Statistics(snapshot)

    def learn(items: range, width: int) -> Rows:
        rows = statistics.edges(
            items, statistics.candidates(items, int(width * SURPLUS), wanted), taste
        )
        return strongest(np.append(0, rows.stop), rows.column, rows.value, width)

    return build(learn, len(snapshot.catalogue.ids), top)


def taste_weighing(
    snapshot: Snapshot, taste: Taste, sources: int, table: Rows = NO_ROWS
) -> Weighing:
    """With a table, only items that have edges in it are sources."""
    fading = taste.half_life, taste.lasting, taste.faint_praise
    return Weighing(*liking_range(snapshot.scale), table.start, table.stop, *fading, sources)


def taste_scoring(
    snapshot: Snapshot,
    table: Rows,
    taste: Taste,
    sources: int = SOURCES,
    half_life: float | None = None,
    lasting: float | None = None,
) -> TableScoring:
    """`half_life` and `lasting` override the fitted values."""
    taste = taste._replace(
        half_life=taste.half_life if half_life is None else half_life,
        lasting=taste.lasting if lasting is None else lasting,
    )
    weak_edge = WEAK_EDGE if len(snapshot.catalogue.links.items) else 0.0
    return TableScoring(taste_weighing(snapshot, taste, sources), table, snapshot.recent, weak_edge)
