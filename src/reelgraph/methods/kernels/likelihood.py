"""How well a table finds held-out items, and how that changes with the numbers behind it."""

from typing import NamedTuple

import numpy as np

from reelgraph.runtime.compiler import Array, Floats, kernel
from reelgraph.snapshot.rows import Rows

# A user is taken to choose an item in proportion to this power of its score.
SHARPNESS = 3
# This is added to the chance of each held-out item. One far down the list then pulls on nothing,
# so the fit attends to the top of the list.
SURPRISE = 0.01
_GOLDEN = (5**0.5 - 1) / 2


class Logs(NamedTuple):
    """The slopes of the logarithm of a term: by entry of the sources, edge, source and target."""

    of_history: Array
    of_pair: Array
    of_source: Array
    of_target: Array


@kernel
def judge(
    users: Array,
    sources: Rows,
    seen: Rows,
    held: Rows,
    table: Rows,
    logs: Logs,
    found: Floats,
    wanted: Array,
    drawn: Array,
) -> None:
    """For each of these rows of sources, fill that row of the last three arguments.

    `found` gets the gain, Σ value × log(1 + chance / SURPRISE) over the held-out items; their pull,
    Σ value × chance / (chance + SURPRISE); and the best score. `wanted` gets the sum of their pulls
    times the slopes of their log scores. `drawn` gets those slopes for some items drawn by chance.
    If it has no room for any, no slopes are worked out.
    """
    size, draws = len(table.start), drawn.shape[1]
    scores, reached = np.zeros(size, np.float32), np.zeros(size + 1, np.uint32)
    slots = np.full(size, -1, np.int32)
    chosen = np.empty(draws + (held.stop - held.start).max(), np.uint32)
    slopes = np.empty((len(chosen), wanted.shape[1]), np.float32)
    for user in users:
        count = np.uint64(0)
        for entry in range(sources.start[user], sources.stop[user]):
            source, weight = sources.column[entry], np.float32(sources.value[entry])
            for edge in range(table.start[source], table.stop[source]):
                target = reached[count] = table.column[edge]
                count += np.uint64(scores[target] == 0)
                scores[target] += max(weight * table.value[edge], np.float32(1e-30))
        for entry in range(seen.start[user], seen.stop[user]):
            scores[seen.column[entry]] = 0
        total = best = 1e-100
        for target in reached[:count]:
            total += np.float64(scores[target]) ** SHARPNESS
            best = max(best, scores[target])

        picked, share = 0, (user * _GOLDEN) % 1 * total / max(draws, 1)
        for target in reached[: count if draws else np.uint64(0)]:
            share -= np.float64(scores[target]) ** SHARPNESS
            while share < 0 and picked < draws:
                chosen[picked], picked, share = target, picked + 1, share + total / draws
        if picked == draws:
            own = held.column[held.start[user] : held.stop[user]]
            for place, target in enumerate(own):
                chosen[draws + place] = target
            if draws:
                items = chosen[: draws + len(own)]
                _slopes(user, sources, table, logs, scores, items, slots, slopes)
                for draw in range(draws):
                    for number in range(slopes.shape[1]):
                        drawn[user, draw, number] = slopes[draw, number]
            for place, target in enumerate(own):
                value = held.value[held.start[user] + place]
                chance = np.float64(scores[target]) ** SHARPNESS / total
                pull = value * chance / (chance + SURPRISE)
                found[user, 0] += value * np.log1p(chance / SURPRISE)
                found[user, 1] += pull
                for number in range(slopes.shape[1] if draws else 0):
                    wanted[user, number] += pull * slopes[draws + place, number]
        found[user, 2] = best
        for target in reached[:count]:
            scores[target] = 0


@kernel
def _slopes(
    user: int,
    sources: Rows,
    table: Rows,
    logs: Logs,
    scores: Array,
    items: Array,
    slots: Array,
    slopes: Array,
) -> None:
    """The slopes of these items' log scores: their terms' slopes, weighted by each term's share."""
    pair_at = logs.of_history.shape[1]
    source_at = pair_at + logs.of_pair.shape[1]
    target_at = source_at + logs.of_source.shape[1]
    slopes[: len(items)] = 0
    for place, item in enumerate(items):
        slots[item] = place if scores[item] else -1
    for entry in range(sources.start[user], sources.stop[user]):
        source, weight = sources.column[entry], np.float32(sources.value[entry])
        for edge in range(table.start[source], table.stop[source]):
            slot = slots[table.column[edge]]
            if slot >= 0:
                share = weight * table.value[edge] / scores[table.column[edge]]
                for number in range(pair_at):
                    slopes[slot, number] += share * logs.of_history[entry, number]
                for number in range(logs.of_pair.shape[1]):
                    slopes[slot, pair_at + number] += share * logs.of_pair[edge, number]
                for number in range(logs.of_source.shape[1]):
                    slopes[slot, source_at + number] += share * logs.of_source[source, number]
    # An item that is there twice was worked out in its last place.
    for place, item in enumerate(items):
        for number in range(target_at if slots[item] >= 0 else 0):
            slopes[place, number] = slopes[slots[item], number]
        for number in range(logs.of_target.shape[1]):
            slopes[place, target_at + number] = logs.of_target[item, number]
    for item in items:
        slots[item] = -1
