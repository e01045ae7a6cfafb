"""Items that are alike."""

import time
from dataclasses import replace

import numpy as np

from reelgraph.domain.errors import InputError
from reelgraph.domain.records import NO_TIME, Id, Recommendation, as_id
from reelgraph.domain.results import Results
from reelgraph.methods.blend import Blend
from reelgraph.methods.content import Content
from reelgraph.methods.evidence import Evidence
from reelgraph.methods.registry import choose, configure
from reelgraph.methods.tables import TableMethod
from reelgraph.ranking.lists import records
from reelgraph.ranking.rank import Request, rank
from reelgraph.ranking.request import Names, make_request
from reelgraph.recommender.core import Core
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.matrix import History
from reelgraph.snapshot.ratings import NO_HISTORY
from reelgraph.sync.live import is_outgrown


class Relating(Core):
    def similar(
        self,
        item: Id,
        n: int = 10,
        *,
        by: str = "ratings",
        measure: str | None = None,
        offset: int = 0,
        genre: Names = None,
        person: Names = None,
        min_year: int | None = None,
        max_year: int | None = None,
        exclude: Names = None,
        variety: float = 0.0,
        why: bool = False,
    ) -> Results[Recommendation]:
        """The items most like this one, `by` "ratings" or "content".

        By ratings, they are its edges in the default method's table; an item that nobody has rated
        is compared by content. `measure` is the option of the `content` method.
        """
        if by not in ("ratings", "content"):
            raise InputError(f"by must be 'ratings' or 'content', not {by!r}.", "by")
        if measure is not None and by != "content":
            raise InputError("`measure` compares content. Set `by` to 'content'.", "measure")
        content = configure(Content, {"measure": measure})
        request = make_request(
            n, offset, genre, person, min_year, max_year, exclude, variety=variety
        )
        snapshot = self._live.current()
        if by == "ratings" and is_outgrown(snapshot):
            self._live.refresh()
            snapshot = self._live.current()
        item = as_id(item, "item")
        source = np.array([snapshot.item_index(item)], np.uint32)
        request = request._replace(exclude=[*request.exclude, item])
        fan = History(source, np.full(1, np.nan), np.full(1, NO_TIME))

        # The default's table is the one that is always kept ready.
        default = choose(None, {}, snapshot.settings)
        learned = replace(default if isinstance(default, TableMethod) else Blend(), lasting=0.0)
        if by == "ratings" and snapshot.ratings.raters[source[0]]:
            results = _listed(snapshot, learned.evidence(snapshot, fan), fan, request, why)
            results.method, results.table_age = (
                learned.name,
                time.time() - snapshot.projection.made_at,
            )
            if results:
                return results
        results = _listed(snapshot, content.like(snapshot, source, np.ones(1)), fan, request, why)
        results.method = content.name
        if by == "ratings":
            reason = "No ratings link it to other items yet, so it is compared by content."
            results.note = f"{reason} {results.note}" if results.note else reason
        return results


def _listed(
    snapshot: Snapshot, evidence: Evidence, fan: History, request: Request, why: bool
) -> Results[Recommendation]:
    results = records(snapshot, NO_HISTORY, rank(snapshot, fan, evidence, request), why)
    if results:
        return results
    if rank(snapshot, fan, evidence, Request(n=1)).items.size:
        results.note = "The filters or the offset leave nothing. Loosen one of them."
    else:
        results.note = "Nothing shares enough with it. Add its genres or cast, or more ratings."
    return results
