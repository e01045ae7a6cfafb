"""Lists for many users at once."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from reelgraph.domain import checks
from reelgraph.methods.registry import choose
from reelgraph.ranking.request import Names, make_request
from reelgraph.recommender.core import Core
from reelgraph.sync.live import is_outgrown
from reelgraph.sync.local import LocalGraph

if TYPE_CHECKING:
    from reelgraph.batch import Batch

MAX_THREADS = 1024


class Batching(Core):
    def batch(
        self,
        out: str | os.PathLike[str],
        users: Names = None,
        n: int = 10,
        method: str | None = None,
        *,
        offset: int = 0,
        genre: Names = None,
        person: Names = None,
        min_year: int | None = None,
        max_year: int | None = None,
        exclude: Names = None,
        include_rated: bool = False,
        hide_avoided: bool = False,
        variety: float = 0.0,
        threads: int | None = None,
        ray: str | None = None,
        on_progress: Callable[[int, int], None] = lambda *_: None,
        **options: object,
    ) -> "Batch":
        """Write what `recommend` lists for these users, or for all, to a .parquet or .csv file.

        The work runs on all cores, on `threads` of them, or on the Ray cluster at the address
        `ray`. `on_progress` gets the number of users done and their total. The file appears only
        when it is whole.
        """
        from reelgraph.batch import run
        from reelgraph.batch.chunks import Job
        from reelgraph.batch.cluster import check_address
        from reelgraph.batch.writer import WRITERS

        path = checks.output_path(out, "out", WRITERS)
        request = make_request(
            n,
            offset,
            genre,
            person,
            min_year,
            max_year,
            exclude,
            include_rated,
            hide_avoided,
            variety,
        )
        threads = None if threads is None else checks.whole(threads, "threads", 1, MAX_THREADS)
        if ray is not None:
            check_address(checks.text(ray, "ray"))
        snapshot = self._live.current()
        chosen = choose(method, options, snapshot.settings)
        # Other programs write to a server too, and `recommend` would see each user's newest.
        if not isinstance(self._live, LocalGraph) or (chosen.learned and is_outgrown(snapshot)):
            self._live.refresh()
            snapshot = self._live.current()
        if users is None:
            indexes = snapshot.users.present()
        else:
            indexes = [*map(snapshot.user_index, dict.fromkeys(checks.several(users, "user")))]
        job = Job(chosen, request, pad=method is None)
        return run(path, snapshot, job, np.array(indexes, np.uint32), threads, ray, on_progress)
