"""The classic methods in plain Python, with exact arithmetic where order depends on it.

`ratings` maps each user to their ratings by item. None is a plain interaction.
"""

import math
from collections import defaultdict
from fractions import Fraction


def _exact(ratings):
    return {item: Fraction(str(value)) for item, value in ratings.items() if value is not None}


def _mean(values):
    values = list(values)
    return sum(values) / len(values) if values else None


def ordered(scores, lowest_first=False):
    sign = 1 if lowest_first else -1
    return sorted(scores.items(), key=lambda pair: (sign * round(float(pair[1]), 9), pair[0]))


def _others(ratings, me, min_shared):
    mine = _exact(ratings[me])
    for user, theirs in ratings.items():
        theirs = _exact(theirs)
        shared = mine.keys() & theirs.keys()
        if user != me and len(shared) >= min_shared:
            yield user, mine, theirs, shared


def closest_neighbors(ratings, me, neighbors, min_shared, opposite=False):
    distances = {
        user: _mean(abs(mine[item] - theirs[item]) for item in shared)
        for user, mine, theirs, shared in _others(ratings, me, min_shared)
    }
    return ordered(distances, lowest_first=not opposite)[:neighbors]


def pearson_neighbors(ratings, me, neighbors, min_shared, opposite=False):
    correlations = {}
    for user, mine, theirs, shared in _others(ratings, me, min_shared):
        a = [mine[item] - _mean(mine.values()) for item in shared]
        b = [theirs[item] - _mean(theirs.values()) for item in shared]
        product = sum(x * y for x, y in zip(a, b, strict=True))
        if product < 0 if opposite else product > 0:
            correlations[user] = product / math.sqrt(sum(x * x for x in a) * sum(y * y for y in b))
    return ordered(correlations, lowest_first=opposite)[:neighbors]


def closest(ratings, me, **options):
    given = defaultdict(list)
    for user, _ in closest_neighbors(ratings, me, **options):
        for item, rating in _exact(ratings[user]).items():
            given[item].append(rating)
    return ordered({item: _mean(values) for item, values in given.items()})


def pearson(ratings, me, opposite=False, **options):
    scores = defaultdict(float)
    for user, correlation in pearson_neighbors(ratings, me, opposite=opposite, **options):
        for item, rating in _exact(ratings[user]).items():
            scores[item] += correlation * rating
    return ordered(scores, lowest_first=opposite)


def opposite(ratings, me, **options):
    return pearson(ratings, me, opposite=True, **options)


def paths(ratings, me, threshold):
    mine = _exact(ratings[me])
    cutoff = _mean(mine.values()) if threshold == "mean" else Fraction(str(threshold))
    liked = {
        user: [item for item, rating in _exact(theirs).items() if mine and rating > cutoff]
        for user, theirs in ratings.items()
    }
    counts = defaultdict(int)
    for first in liked[me]:
        for user, theirs in liked.items():
            if user != me and first in theirs:
                for last in theirs:
                    if last != first:
                        counts[last] += 1
    return ordered(counts)


def popular(ratings, me):
    counts = defaultdict(int)
    for theirs in ratings.values():
        for item in theirs:
            counts[item] += 1
    return ordered(counts)
