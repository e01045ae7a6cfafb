"""Which scale some ratings are on. Imports and single ratings follow the same rules."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from reelgraph.domain.errors import InputError
from reelgraph.domain.records import FIVE_STARS, Scale

USUAL_SCALES = (FIVE_STARS, Scale(0, 10), Scale(-5, 5), Scale(-10, 10), Scale(0, 100))
_STRAY_SHARE = 0.02
_ENOUGH_FOR_THUMBS = 10
# Among this many numbers or more, this share under two stars suggests counts and not ratings.
_ENOUGH_TO_JUDGE, _MOSTLY, _LOW_STARS = 50, 0.75, 2.0
_AMOUNTS = (
    "If they are amounts, such as plays, they are the values of events: import them with"
    " --value-column and their column's name or number, or `record` them."
)


def usual_scale(given: ArrayLike, stored: ArrayLike = ()) -> Scale:
    """The narrowest that holds the ratings, apart from strays: a 45 among stars is a mistake.

    A rating that is `stored` already is never a stray.
    """
    ratings, lowest_stored = _numbers(given, stored), _numbers(stored).min(initial=0)
    low, high = ratings.min(initial=0), ratings.max(initial=0)
    if low >= -1 and high <= 1:
        return Scale(-1.0 if low < 0 else 0.0, 1.0)
    for scale in USUAL_SCALES:
        outside = ratings[(ratings < scale.low) | (ratings > scale.high)]
        few = len(outside) <= max(1, _STRAY_SHARE * len(ratings))
        # Many sites write -1 for what was seen and not rated.
        far = ((outside > 2 * scale.high) | (outside == -1)).all()
        if 2 * len(outside) <= len(ratings) and (few or far) and scale.low <= lowest_stored:
            return Scale.of(scale)
    raise InputError(
        f"The ratings run from {ratings.min():g} to {high:g}, which is no usual scale. If they"
        f" are ratings, state their lowest and highest with --scale. {_AMOUNTS}",
        "scale",
    )


def settled_scale(given: ArrayLike, stored: ArrayLike = ()) -> Scale | None:
    """The scale to store for a graph's first ratings, or None while it is too early to tell.

    A few zeros and ones are read as thumbs, but they may be the worst of five stars.
    """
    ratings, scale = _numbers(given, stored), usual_scale(given, stored)
    if scale.high == 1:
        return scale if len(ratings) >= _ENOUGH_FOR_THUMBS and ratings.any() else None
    if len(ratings) >= _ENOUGH_TO_JUDGE and (
        np.mean(ratings < scale.from_stars(_LOW_STARS)) >= _MOSTLY
    ):
        raise InputError(
            f"Most of these numbers would be dislikes on a scale of {scale}. If they are ratings,"
            f" say so with --scale {scale.low:g}..{scale.high:g}. {_AMOUNTS}",
            "scale",
        )
    return scale


def _numbers(*parts: ArrayLike) -> np.ndarray:
    ratings = np.concatenate([np.asarray(part, np.float64) for part in parts])
    missing = np.isnan(ratings)
    return ratings[~missing] if missing.any() else ratings


# Two stars of five speak against an item, and two and a half are faint praise.
NEUTRAL_STARS = 2.25


@lru_cache(maxsize=16)
def liking_range(scale: Scale) -> tuple[float, float]:
    """The ratings at which liking is 0 and 1. It is linear between them, and negative below.

    No amount is a dislike, so there liking runs from a half to 1.
    """
    return scale.from_stars(-5 if scale.counts_amounts else NEUTRAL_STARS), scale.high
