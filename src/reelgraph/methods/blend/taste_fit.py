"""Fitting a `Taste`: hide some users' newest items, and make them likely given the rest."""

import numpy as np

from reelgraph.methods.blend.edges import SOURCES, TOP, taste_weighing
from reelgraph.methods.blend.sampling import thinned
from reelgraph.methods.blend.statistics import Candidates, Statistics
from reelgraph.methods.blend.taste import OF_HISTORY, Taste
from reelgraph.methods.kernels.likelihood import SHARPNESS, Logs, judge
from reelgraph.methods.table_builder import chunks, in_threads, norms, owners
from reelgraph.methods.timelines import active_users, entries_of, likings_of
from reelgraph.runtime.compiler import Array, Floats, Indexes, core_count
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.rows import Rows

# With fewer users to ask about than this, nothing is fitted.
MIN_USERS = 200
# The fit sees whole users with at most this many ratings in all, and asks about as many of them
# as have this many sources, on this many different items.
MAX_RATINGS = 1_000_000
MAX_SOURCES = 150_000
MAX_ROWS = 20_000
# Of each user's ratings, it hides the newest fifth, but at least one and at most ten.
HELD_SHARE, MAX_HELD = 0.2, 10
# A hidden item is to be found if it was liked this much: about four stars of five.
LIKED = 0.6
# One user in this many is not fitted on, and decides whether the result is adopted.
JUDGES = 5
STEPS, DRAWS = 5, 16
# How firmly the numbers are held to their starting values, at a thousand users. It loosens with more.
CAUTION = 300.0
STRIDE = 1.5
FLOOR = 0.01
# The least and the most of the numbers that weigh a history.
_BOUNDS = (0.1, 0.002, -0.9), (1_000, 10, 1)


def fit_taste(snapshot: Snapshot, in_use: Taste) -> Taste:
    """The numbers that suit a projected snapshot, or `in_use` if they do no better on validation."""
    if np.count_nonzero(snapshot.ratings.matrix.by_user.lengths() > 2) < MIN_USERS:
        return in_use
    trial = _Trial(snapshot)
    users = np.arange(trial.user_count)
    if len(users) < MIN_USERS:
        return in_use
    judges, learners = users[::JUDGES], users[users % JUDGES > 0]
    fitted = _improved(trial, learners)
    start, old, new = (trial.judge(taste, judges)[0] for taste in (Taste(), in_use, fitted))
    if not new[:, 0].sum() > old[:, 0].sum():
        return in_use
    # Ranking ignores the scale of scores. Keep it, since padding and recent pairs compare with it.
    level = fitted.level + np.median(np.log(start[:, 2] / new[:, 2]))
    return Taste(*(round(float(number), 4) for number in fitted._replace(level=level)))


def _improved(trial: "_Trial", users: Array) -> Taste:
    """Fisher scoring from the starting values, with a penalty on the distance from them."""
    start = point = _point(Taste())
    penalty = None
    for _ in range(STEPS):
        found, wanted, drawn = trial.judge(_taste(point), users, DRAWS)
        # A user whose hidden items no edge reaches has nothing to teach.
        is_reached = found[:, 1] > 0
        if not is_reached.any():
            break
        users, pulls = users[is_reached], found[is_reached, 1].astype(np.float32)
        drawn = drawn[is_reached]
        expected = drawn.mean(axis=1)
        slope = SHARPNESS * (wanted[is_reached].sum(axis=0, dtype=float) - pulls @ expected)
        drawn -= expected[:, None]
        if penalty is None:
            flat = drawn.reshape(-1, len(point))
            penalty = flat.T @ flat / len(flat) + FLOOR * np.eye(len(point))
            penalty *= CAUTION * 1_000 / len(users)
        spread = (drawn * np.sqrt(pulls / DRAWS)[:, None, None]).reshape(-1, len(point))
        curvature = SHARPNESS**2 * (spread.T @ spread) / STRIDE + penalty
        point = _point(
            _taste(point + np.linalg.solve(curvature, slope - penalty @ (point - start)))
        )
    return _taste(point)


def _point(taste: Taste) -> Floats:
    """The numbers that are fitted. The first two are above zero, and so go by their logarithms."""
    return np.append(np.log(taste[:2]), taste[2:-1])


def _taste(point: Floats) -> Taste:
    of_history = np.clip([*np.exp(point[:2]), point[2]], *_BOUNDS)
    return Taste(*of_history.tolist(), *point[OF_HISTORY.stop :].tolist())


class _Trial:
    """A sample of users with their newest items hidden, and the statistics of all that is left."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        by_user, item_count = snapshot.ratings.matrix.by_user, len(snapshot.catalogue.ids)
        random = np.random.default_rng(0)
        users = random.permutation(active_users(snapshot))
        lengths = by_user.lengths()[users].astype(np.int64)
        size = max(lengths.cumsum().searchsorted(MAX_RATINGS, "right"), MIN_USERS)
        users, lengths = users[:size], lengths[:size]
        owner, entries = entries_of(by_user, users)
        times, likings = snapshot.ratings.times[entries], likings_of(snapshot, entries)
        items = by_user.column[entries]

        newer = np.empty(len(entries), np.int64)
        # Ties are shuffled, so without times a random fifth is hidden.
        order = np.lexsort((random.random(len(entries)), times, owner))
        newer[order] = lengths.cumsum()[owner] - 1 - np.arange(len(entries))
        held_counts = np.clip(np.round(lengths * HELD_SHARE), 1, MAX_HELD) * (lengths > 2)
        is_held = newer < held_counts[owner]
        is_wanted = is_held & (likings >= LIKED)
        is_asked = np.bincount(owner, is_wanted) > 0
        is_asked &= np.bincount(owner, ~is_held & (likings > 0)) > 0
        is_asked &= (np.minimum(lengths, SOURCES) * is_asked).cumsum() <= MAX_SOURCES
        # The user with whom the sources come to cover too many items is the first not to be asked.
        first_users = np.full(item_count, size)
        is_recent = is_asked[owner] & (newer < SOURCES)
        np.minimum.at(first_users, items[is_recent], owner[is_recent])
        is_asked[np.sort(first_users)[MAX_ROWS:].min(initial=size) :] = False
        self.user_count = int(is_asked.sum())
        if self.user_count < MIN_USERS:
            return

        def rows(kept: Array, values: Array) -> Rows:
            kept = kept & is_asked[owner]
            counts = np.bincount(owner[kept], minlength=size)[is_asked]
            return Rows.packed(counts, items[kept], values[kept])

        # A user with many items to find counts for more, but not in proportion.
        self._held = rows(is_wanted, np.maximum(np.bincount(owner, is_wanted), 1)[owner] ** -0.5)
        self._seen, self._times = rows(~is_held, likings), rows(~is_held, times).value
        self._statistics = Statistics(
            thinned(snapshot, np.sort(entries[~(is_held & is_asked[owner])]))
        )

        # The sources are chosen once, so that only their weights change from step to step.
        chosen, _ = taste_weighing(snapshot, Taste(), SOURCES).weigh_likings(
            self._seen, self._times
        )
        self._is_source = np.isin(_keys(self._weighed(Taste())), _keys(chosen))
        self._is_source &= self._weighed(Taste()).value[: len(self._is_source)] > 0
        is_row = np.zeros(item_count, np.bool_)
        is_row[self._sources(Taste()).column] = True
        parts = in_threads(
            lambda chunk: self._statistics.candidates(chunk, TOP, is_row), chunks(item_count)
        )
        self._candidates = Candidates(*map(np.concatenate, zip(*parts, strict=True)))

    def judge(self, taste: Taste, users: Array, draws: int = 0) -> tuple[Array, Array, Array]:
        """What the kernel `judge` finds for these users. The best score is by the weights' norm."""
        statistics, sources = self._statistics, self._sources(taste)
        table = statistics.edges(range(len(statistics.of_source)), self._candidates, taste)
        point, nudge = _point(taste), -0.01
        of_history = np.zeros((len(sources.column), OF_HISTORY.stop), np.float32)
        for number in range(OF_HISTORY.stop if draws else 0):
            moved = Taste(*_taste(point))
            moved = moved._replace(
                **{
                    Taste._fields[number]: (
                        taste[number] * np.exp(nudge) if number < 2 else taste[number] + nudge
                    )
                }
            )
            of_history[:, number] = np.log(self._sources(moved).value / sources.value) / nudge
        logs = Logs(of_history, self._candidates.logs, statistics.of_source, statistics.of_target)
        found = np.zeros((self.user_count, 3))
        wanted = np.zeros((self.user_count, len(point)), np.float32)
        drawn = np.zeros((self.user_count, draws, len(point)), np.float32)
        in_threads(
            lambda some: judge(
                some, sources, self._seen, self._held, table, logs, found, wanted, drawn
            ),
            np.array_split(users, core_count()),
        )
        found[:, 2] /= norms(sources).clip(1e-30)
        return found[users], wanted[users], drawn[users]

    def _weighed(self, taste: Taste) -> Rows:
        weighing = taste_weighing(self._snapshot, taste, len(self._times))
        return weighing.weigh_likings(self._seen, self._times)[0]

    def _sources(self, taste: Taste) -> Rows:
        every, kept = self._weighed(taste), np.flatnonzero(self._is_source)
        lengths = np.diff(kept.searchsorted(every.stop), prepend=0)
        return Rows.packed(lengths, every.column[kept], every.value[kept])


def _keys(rows: Rows) -> Indexes:
    """A number for each entry that tells its row and its column."""
    return owners(range(len(rows.start)), rows.lengths()) << 32 | rows.column[: rows.stop[-1]]
