"""From ratings on any scale to how much someone likes an item."""

from functools import lru_cache

import numpy as np

from reelgraph.compiled import Array
from reelgraph.graph.snapshot import Snapshot
from reelgraph.model import Scale

# Two stars of five speak against an item, and two and a half are faint praise.
NEUTRAL_STARS = 2.25


@lru_cache(maxsize=16)
def liking_range(scale: Scale) -> tuple[float, float]:
    """The ratings at which liking is 0 and 1. It is linear between them, and negative below.

    No amount is a dislike, so there liking runs from a half to 1.
    """
    return scale.from_stars(-5 if scale.counts_amounts else NEUTRAL_STARS), scale.high


def learning_weights(snapshot: Snapshot) -> Array:
    """How much a rating counts in a fit, by its code. A dislike still shows some interest."""
    neutral, top = liking_range(snapshot.scale)
    liking = (snapshot.ratings.matrix.levels - neutral) / (top - neutral)
    return np.nan_to_num(np.clip(0.2 + 0.8 * liking, 0.05, 1), nan=1).astype(np.float32)
