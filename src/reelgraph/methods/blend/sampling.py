"""A graph with only some of its ratings, to learn from while the others are held out."""

from dataclasses import replace

import numpy as np

from reelgraph.runtime.compiler import Array
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.matrix import transposed
from reelgraph.snapshot.rows import Rows


def thinned(snapshot: Snapshot, entries: Array) -> Snapshot:
    """A projected snapshot with only these entries of its rows by user, given in ascending order.

    It is for learning a table. Its events and its projection are still those of the whole graph.
    """
    ratings, matrix = snapshot.ratings, snapshot.ratings.matrix
    lengths = np.diff(entries.searchsorted(matrix.by_user.stop), prepend=0)
    by_user = Rows.packed(lengths, matrix.by_user.column[entries], matrix.by_user.value[entries])
    users = np.flatnonzero(lengths).astype(np.uint32)
    by_item = transposed(by_user, users, len(snapshot.catalogue.ids), len(matrix.levels))
    matrix = matrix._replace(by_user=by_user, by_item=by_item)
    log = ratings.log
    if len(log.strengths):
        log = log._replace(strengths=log.strengths[entries])
    ratings = replace(
        ratings, projected=matrix, last_matrix=matrix, times=ratings.times[entries], log=log
    )
    return replace(snapshot, ratings=ratings)
