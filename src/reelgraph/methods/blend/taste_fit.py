"""Fitting a `Taste`: hide some users' newest items, and make them likely given the rest."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from reelgraph.methods.blend.edges import SOURCES, TOP, taste_weighing
from reelgraph.methods.blend.sampling import thinned
from reelgraph.methods.blend.statistics import Candidates, Statistics
from reelgraph.methods.blend.taste import OF_HISTORY, Taste
from reelgraph.methods.kernels.likelihood import SHARPNESS, Logs, judge
from reelgraph.methods.table_builder import chunks, in_threads, norms, owners
from reelgraph.methods.timelines import entries_of, likings_of
from reelgraph.runtime.compiler import Array, Floats, core_count
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.rows import Rows

# With fewer users to ask about than this, nothing is fitted.
MIN_USERS = 200
# The fit sees whole users with about this many ratings in all. It asks about as many of them as
# have this many sources, on this many different items.
MAX_RATINGS = 1_000_000
MAX_SOURCES = 150_000
MAX_ROWS = 20_000
# Of each user's ratings, it hides the newest fifth, but at least one and at most ten.
HELD_SHARE, MAX_HELD = 0.2, 10
# A hidden item is to be found if it was liked this much: about four stars of five. In a graph
# where few are, such as a log of views, the better liked half are.
LIKED = 0.6
# One user in this many is not fitted on, and decides whether the result is adopted.
JUDGES = 5
# Each step draws this many rivals of a user's hidden items. It goes further than the curvature
# says, since that is overstated.
STEPS, DRAWS, STRIDE = 6, 16, 1.5
# The weight of the starting values, which is divided by the square of the number of users. They
# hold a number by the variance of its factor, and by LEAST_VARIANCE besides.
CAUTION = 450_000_000.0
LEAST_VARIANCE = 0.01

# All numbers are fitted but the last, `level`. The first two go by their logarithms.
_NAMES = Taste._fields[:-1]
_LOWEST, _HIGHEST = (np.log(0.1), np.log(0.002), -0.9), (np.log(1_000), np.log(10), 1)
_NUDGE = 0.01


def fit_taste(snapshot: Snapshot, in_use: Taste, fixed: Collection[str] = ()) -> Taste:
    """The numbers that suit a projected snapshot, or `in_use` if they do no better on validation.

    The numbers named in `fixed` keep their starting values.
    """
    questions = _questions(snapshot)
    if questions is None:
        return in_use
    trial, users = _Trial(questions), np.arange(len(questions.seen.start))
    fitted = _taste(_improved(trial, users[users % JUDGES > 0], ~np.isin(_NAMES, [*fixed])))
    found = {taste: trial.judge(taste, users[::JUDGES]) for taste in {Taste(), in_use, fitted}}
    if not found[fitted].gains.sum() > found[in_use].gains.sum():
        return in_use
    # Order does not depend on the scale of scores, but padding and recent pairs compare with it.
    level = fitted.level + np.median(np.log(found[Taste()].best / found[fitted].best))
    return Taste(*(round(float(number), 4) for number in fitted._replace(level=level)))


def _improved(trial: "_Trial", users: Array, is_free: Array) -> Floats:
    """Fisher scoring from the starting values, with a penalty on the distance from them."""
    start, point, penalty = _point(Taste()), _point(Taste()), None
    for _ in range(STEPS):
        found = trial.judge(_taste(point), users, DRAWS)
        # A user whose hidden items no edge reaches has nothing to teach.
        teaches = found.pulls > 0
        if not teaches.any():
            break
        users, pulls, drawn = users[teaches], found.pulls[teaches], found.drawn[teaches]
        expected = drawn.mean(axis=1)
        slope = SHARPNESS * (found.wanted[teaches].sum(axis=0, dtype=float) - pulls @ expected)
        spread = (drawn - expected[:, None]).reshape(-1, len(point))
        if penalty is None:
            variance = spread.T @ spread / len(spread) + LEAST_VARIANCE * np.eye(len(point))
            penalty = variance * CAUTION / len(users) ** 2
        spread *= np.sqrt(pulls / DRAWS, dtype=np.float32).repeat(DRAWS)[:, None]
        curvature = SHARPNESS**2 * (spread.T @ spread) / STRIDE + penalty
        slope -= penalty @ (point - start)
        # The weights of a history are far from linear in their numbers. This keeps a step under 1.
        curvature[OF_HISTORY, OF_HISTORY] += np.diag(abs(slope[OF_HISTORY]))
        point[is_free] += np.linalg.solve(curvature[np.ix_(is_free, is_free)], slope[is_free])
        point[OF_HISTORY] = point[OF_HISTORY].clip(_LOWEST, _HIGHEST)
    return point


def _point(taste: Taste) -> Floats:
    return np.append(np.log(taste[:2]), taste[2:-1])


def _taste(point: Floats) -> Taste:
    return Taste(*np.exp(point[:2]).tolist(), *point[2:].tolist())


class _Questions(NamedTuple):
    """For some users: what they had `seen`, with its likings and `times`, and what is `held` out.

    `rest` is a sample of the graph, without anything that is hidden.
    """

    rest: Snapshot
    seen: Rows
    times: Array
    held: Rows


def _questions(snapshot: Snapshot) -> _Questions | None:
    by_user, random = snapshot.ratings.matrix.by_user, np.random.default_rng(0)
    users = random.permutation(np.flatnonzero(by_user.lengths() > 1))
    sample = users[: by_user.lengths()[users].cumsum().searchsorted(MAX_RATINGS) + 1]
    users = sample[by_user.lengths()[sample] > 2]
    lengths = by_user.lengths()[users].astype(np.int64)
    count = int(np.minimum(lengths, SOURCES).cumsum().searchsorted(MAX_SOURCES))
    if count < MIN_USERS:
        return None
    users, lengths = users[:count], lengths[:count]
    owner, entries = entries_of(by_user, users)
    items, times = by_user.column[entries], snapshot.ratings.times[entries]
    likings, newer = likings_of(snapshot, entries), np.empty(len(entries), np.int64)
    # Ties are shuffled, so without times a random fifth is hidden.
    order = np.lexsort((random.random(len(entries)), times, owner))
    newer[order] = lengths.cumsum()[owner] - 1 - np.arange(len(entries))
    is_hidden = newer < np.floor(lengths * HELD_SHARE).clip(1, MAX_HELD)[owner]
    is_held = is_hidden & (likings > 0) & (likings >= min(LIKED, np.median(likings)))
    held_counts = np.bincount(owner, is_held)
    is_asked = (held_counts > 0) & (np.bincount(owner, ~is_hidden & (likings > 0)) > 0)
    # The user with whom the sources come to cover too many items is the first not to be asked.
    first_users = np.full(len(snapshot.catalogue.ids), count)
    is_recent = is_asked[owner] & (newer < SOURCES)
    np.minimum.at(first_users, items[is_recent], owner[is_recent])
    is_asked[np.sort(first_users)[MAX_ROWS:].min(initial=count) :] = False
    if is_asked.sum() < MIN_USERS:
        return None

    def rows(kept: Array, values: Array) -> Rows:
        kept = kept & is_asked[owner]
        counts = np.bincount(owner[kept], minlength=count)[is_asked]
        return Rows.packed(counts, items[kept], values[kept])

    rest = entries_of(by_user, np.sort(sample))[1]
    rest = np.delete(rest, rest.searchsorted(entries[is_hidden & is_asked[owner]]))
    # A user with many items to find counts for more, but not in proportion.
    held = rows(is_held, held_counts.clip(1)[owner] ** -0.5)
    seen, seen_times = rows(~is_hidden, likings), rows(~is_hidden, times).value
    return _Questions(thinned(snapshot, rest), seen, seen_times, held)


class _Found(NamedTuple):
    """By user, what the kernel `judge` finds. `best` is divided by the weights' norm."""

    gains: Floats
    pulls: Floats
    best: Floats
    wanted: Array
    drawn: Array


class _Trial:
    """Questions, with all that is needed to answer them under any taste."""

    def __init__(self, questions: _Questions) -> None:
        self._questions, self._statistics = questions, Statistics(questions.rest)
        # The sources are the likes that the starting values choose. Only their weights change.
        every, chosen = self._weighed(Taste()), self._weighed(Taste(), SOURCES)
        kept = _keys(every).searchsorted(_keys(chosen))
        self._kept = kept[every.value[kept] > 0]
        is_source = np.zeros(len(questions.rest.catalogue.ids), np.bool_)
        is_source[every.column[self._kept]] = True
        parts = in_threads(
            lambda items: self._statistics.candidates(items, TOP, is_source), chunks(len(is_source))
        )
        self._candidates = Candidates(*map(np.concatenate, zip(*parts, strict=True)))

    def judge(self, taste: Taste, users: Array, draws: int = 0) -> _Found:
        (_, seen, _, held), statistics = self._questions, self._statistics
        table = statistics.edges(range(len(statistics.of_source)), self._candidates, taste)
        sources, size = self._sources(taste), len(seen.start)
        of_history = np.zeros((len(sources.column), OF_HISTORY.stop), np.float32)
        for number, nudge in enumerate(
            _NUDGE * np.eye(OF_HISTORY.stop if draws else 0, len(_NAMES))
        ):
            nudged = self._sources(_taste(_point(taste) + nudge))
            of_history[:, number] = np.log(nudged.value / sources.value) / _NUDGE
        logs = Logs(of_history, self._candidates.logs, statistics.of_source, statistics.of_target)
        found, wanted = np.zeros((size, 3)), np.zeros((size, len(_NAMES)), np.float32)
        drawn = np.zeros((size, draws, len(_NAMES)), np.float32)
        in_threads(
            lambda some: judge(some, sources, seen, held, table, logs, found, wanted, drawn),
            np.array_split(users, core_count()),
        )
        gains, pulls, best = found[users].T
        return _Found(gains, pulls, best / norms(sources)[users], wanted[users], drawn[users])

    def _weighed(self, taste: Taste, limit: int | None = None) -> Rows:
        rest, seen, times, _ = self._questions
        return taste_weighing(rest, taste, limit or len(times)).weigh_likings(seen, times)[0]

    def _sources(self, taste: Taste) -> Rows:
        every, kept = self._weighed(taste), self._kept
        lengths = np.diff(kept.searchsorted(every.stop), prepend=0)
        return Rows.packed(lengths, every.column[kept], every.value[kept])


def _keys(rows: Rows) -> Array:
    """For each entry a number that tells its row and its column. They ascend."""
    return owners(range(len(rows.start)), rows.lengths()) << 32 | rows.column[: rows.stop[-1]]
