"""Fitting a `Mix`: make what users chose in earlier windows likely, given all before each.

The chance of an item is its score over the sum of all scores. New items are fitted first, and then
repeats beside them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from reelgraph.methods.blend.mix import (
    LIFTS,
    MAX_LOG,
    OF_ITEM,
    START_AGAIN,
    START_HABIT,
    Mix,
    Prior,
    habit_logs,
    logs_of,
)
from reelgraph.methods.blend.mixed import MixedEvidence, Mixing, strongest_types
from reelgraph.methods.blend.windows import Window
from reelgraph.methods.evidence import Candidates
from reelgraph.methods.kernels.scores import add_up, best, scratch
from reelgraph.methods.tables import TableScoring
from reelgraph.runtime.compiler import Array, Floats, Indexes, Mask
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.activity import activity_of
from reelgraph.snapshot.history import STRONG
from reelgraph.snapshot.rows import Rows
from reelgraph.snapshot.trend import Trend

# With fewer users to ask about than this, nothing is fitted.
MIN_USERS = 60
# At most this many of them judge the result.
MAX_JUDGES = 700
# A graph has repeats if they are at least this share of its activity.
LEAST_REPEATS = 0.01
# Of each user's taste, the fit sees this many of the best items.
CANDIDATES = 300
# This many of the commonest types of event get a worth.
MAX_TYPES = 8
# How firmly the powers, and the logarithms of the worths, are held to their starting values.
CAUTION, CAUTION_OF_WORTH = 1.0, 10.0
STEPS = 60
# The fit says little about histories as short as this share of those that it saw.
UNUSUAL_SHARE = 0.05
_TOP = 10
_DISCOUNTS = 1 / np.log2(np.arange(_TOP) + 2)
_WIDTH = len(OF_ITEM)
# Lifts level off for an item that is all new. A trend must still grow with its number of people.
LEAST_POWER_OF_PEOPLE = 0.3
_FREE = None, None


def _bounds(**special: tuple[float, float | None]) -> list[tuple[float | None, float | None]]:
    """For each of `OF_ITEM`. Being chosen lately never counts against an item."""
    usual = [_FREE, *[(0, None)] * (LIFTS + 1), *[_FREE] * (_WIDTH - LIFTS - 2)]
    return [special.get(name, bounds) for name, bounds in zip(OF_ITEM, usual, strict=True)]


def starting_mix(snapshot: Snapshot) -> Mix:
    """Taste alone, and repeats in proportion to their number if the graph has some."""
    tally = Trend.of(snapshot).tally
    days = tally.faded[:, -1].sum(dtype=np.float64)
    has_repeats = days - tally.people.sum() > LEAST_REPEATS * days
    return Mix(again=START_AGAIN, habit=START_HABIT) if has_repeats else Mix()


def fit_mix(snapshot: Snapshot, windows: list[Window], taste: TableScoring, in_use: Mix) -> Mix:
    """The numbers that suit the windows, as far as they list better than `in_use` does.

    Each half of the users judges the numbers that were fitted on the other half.
    """
    start = starting_mix(snapshot)
    if bool(in_use.again) != bool(start.again):
        in_use = in_use._replace(again=start.again, habit=start.habit)
    if sum(len(window.histories) for window in windows) < MIN_USERS:
        return in_use
    trial = _Trial(snapshot, windows, taste)
    everyone, half = np.ones(len(trial.asked), np.bool_), trial.users % 2 == 0
    judges = np.arange(len(everyone)) % (1 + len(everyone) // MAX_JUDGES) == 0

    def best_of(fit: Callable[[Array], Mix], others: list[Mix], with_repeats: bool) -> Mix:
        gains = [trial.gain(mix, judges, with_repeats) for mix in others]
        gain = sum(trial.gain(fit(some), judges & ~some, with_repeats) for some in (half, ~half))
        return fit(everyone) if gain > max(gains) else others[int(np.argmax(gains))]

    mix = in_use
    if np.count_nonzero(trial.new_counts) >= MIN_USERS:
        plain = start._replace(again=(), habit=())
        mix = best_of(trial.fit_new, [in_use, plain] if in_use.gate else [in_use], False)
    if not start.again:
        return mix
    # Repeats are weighed against new items, so their old numbers go only with the old mix.
    mix = mix if mix is in_use else mix._replace(again=start.again, habit=start.habit)
    return best_of(_Repeats(trial, mix).fit, [mix], True)


class _Asked(NamedTuple):
    """One user in one window: `place` is theirs in its lists."""

    window: int
    place: int


class _Trial:
    """The users of all windows as rows of sparse matrices. A column is a window and an item.

    `taste` has a row for each user and type of event, since it is linear in their worths.
    """

    def __init__(self, snapshot: Snapshot, windows: list[Window], taste: TableScoring) -> None:
        self.snapshot, self.windows, self.scoring = snapshot, windows, taste
        self._last: Floats | None = None
        self.item_count = count = len(snapshot.catalogue.ids)
        self.asked = [
            _Asked(w, p) for w, each in enumerate(windows) for p in range(len(each.chosen))
        ]
        self.users = np.array([windows[w].histories[p].user for w, p in self.asked])
        self.window_of = np.array([each.window for each in self.asked])
        self.logs = np.concatenate([logs_of(each.faded, each.people) for each in windows])
        self.trends = np.concatenate([(each.people > 0) & each.is_judged for each in windows])
        readings = snapshot.ratings.readings
        counts = snapshot.ratings.type_counts() * (readings <= STRONG)
        # The commonest type is the measure of the others, and of ratings.
        self.types = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)][1:MAX_TYPES]
        kinds, groups = len(self.types) + 1, np.zeros(len(readings) + 1, np.int64)
        groups[self.types] = np.arange(1, kinds)

        self.pulls, tastes, seen, wanted = np.zeros((len(self.asked), kinds)), [], [], []
        self.source_counts = np.zeros(len(self.asked))
        for row, (number, place) in enumerate(self.asked):
            window = windows[number]
            history, offset = window.histories[place], number * count
            sources, weights, _ = taste.weighing.weigh(history)
            self.source_counts[row] = len(sources)
            group = groups[strongest_types(sources, history.events, readings)] * (weights > 0)
            self.pulls[row] = np.bincount(group, np.maximum(weights, 0), kinds)
            is_new = window.is_judged.copy()
            is_new[history.items] = False
            reached, parts = _best_by_group(sources, weights, group, kinds, window.table, is_new)
            tastes += [(offset + items.astype(np.int64), scores) for items, scores in parts]
            seen.append((offset + history.items, np.ones(len(history.items))))
            chosen = window.chosen[place]
            chosen = chosen[is_new[chosen] & (self.pulls[row].sum() > 0)]
            chosen = chosen[self.trends[offset + chosen] | np.isin(chosen, reached)]
            wanted.append((offset + chosen, np.ones(len(chosen))))
        self.taste, self.seen = _matrix(tastes, len(self.logs)), _matrix(seen, len(self.logs))
        # The fit goes best where taste and trend are of one size.
        pulls = self.pulls.sum(axis=1).repeat(kinds).repeat(np.diff(self.taste.indptr))
        self.unit = kinds * float((self.taste.data / pulls.clip(1e-9)).sum()) / max(len(pulls), 1)
        self.taste /= self.unit or 1
        found = _matrix(wanted, len(self.logs)).tocoo()
        self.new_rows, self.new_columns = found.row, found.col
        self.new_counts = np.bincount(found.row, minlength=len(self.asked))
        rows = (found.row[:, None] * kinds + np.arange(kinds)).ravel()
        values = self.taste[rows, found.col.repeat(kinds)] if len(rows) else np.empty(0)
        self.new_taste = np.reshape(values, (-1, kinds))

    def fit_new(self, users: Array) -> Mix:
        """Fit the gate, the trend and the worths to the new items that these users chose."""
        rows, columns, logs = self.new_rows, self.new_columns, self.logs
        # Each user counts the same, however much they chose.
        shares = users[rows] / self.new_counts[rows]
        counted, size = np.bincount(rows, shares, len(users)), len(logs)

        def loss(point: Floats) -> tuple[float, Floats]:
            following, worth = np.exp(point[_WIDTH]), np.exp(np.append(0, point[2 * _WIDTH :]))
            own_gate = _exp(logs @ point[:_WIDTH])
            trend = _exp(logs[:, 1:] @ point[_WIDTH + 1 : 2 * _WIDTH]) * self.trends
            gate, pulls = own_gate + following * trend, self.pulls @ worth
            tastes, taste = (self.taste @ gate).reshape(self.pulls.shape), self.new_taste @ worth
            trends = self._unseen(trend)
            totals = (tastes @ worth + pulls * trends).clip(1e-300)
            scores = (taste * gate[columns] + pulls[rows] * trend[columns]).clip(1e-300)
            up, down = counted / totals, shares / scores
            by_gate = np.outer(up, worth).ravel() @ self.taste - np.bincount(
                columns, down * taste, size
            )
            by_trend = (
                np.bincount(self.window_of, up * pulls).repeat(self.item_count)
                - (up * pulls) @ self.seen
                - np.bincount(columns, down * pulls[rows], size)
            )
            by_worth = (
                up @ tastes
                + (up * trends) @ self.pulls
                - (down * gate[columns]) @ self.new_taste
                - (down * trend[columns]) @ self.pulls[rows]
            )
            slopes = (
                (by_gate * own_gate) @ logs,
                [following * by_gate @ trend],
                ((by_trend + following * by_gate) * trend) @ logs[:, 1:],
                (by_worth * worth)[1:],
            )
            return counted @ np.log(totals) - shares @ np.log(scores), np.concatenate(slopes)

        # The trend's level is fixed, since only ratios count. `following` has its place.
        cautions = np.repeat(
            [0.01, CAUTION, CAUTION_OF_WORTH], [1, 2 * _WIDTH - 1, len(self.types)]
        )
        # How often people return to an item is for repeats alone.
        bounds = [
            *_bounds(returns=(0, 0), unknown=(-5, 2)),
            *_bounds(returns=(0, 0), people=(LEAST_POWER_OF_PEOPLE, None)),
            *[(-2, 2)] * len(self.types),
        ]
        self._last = _minimized(loss, np.zeros(len(cautions)), cautions, bounds, self._last)
        gate, trend, worth = np.split(self._last.copy(), [_WIDTH, 2 * _WIDTH])
        following, trend[0] = np.exp(trend[0]), 0.0
        # Scale all so that the usual gate is 1, since padding compares with the scores of taste.
        gates = _exp(logs @ gate) + following * _exp(logs @ trend) * self.trends
        usual = (self.taste @ gates).sum() / self.taste.sum() if self.unit else 1.0
        gate[0] -= np.log(usual)
        trend[0] += np.log((self.unit or 1) / usual)
        names = [self.snapshot.ratings.types[kind] for kind in self.types]
        worths = tuple(zip(names, _rounded(np.exp(worth)), strict=True))
        following = round(float(following / (self.unit or 1)), 4)
        usual_sources = max(int(np.quantile(self.source_counts, UNUSUAL_SHARE)), 1)
        return Mix(_rounded(gate), _rounded(trend), following, worths, usual_sources)

    def evidence(self, mix: Mix, users: Array) -> list[tuple[MixedEvidence, Window, Indexes]]:
        """For each of these users: their evidence, their window, and what they chose in it."""
        found = []
        for number, window in enumerate(self.windows):
            taste, prior = self.scoring._replace(table=window.table), Prior.of(mix, *window[1:3])
            mixing = Mixing(self.snapshot, taste, mix, prior, window.cut)
            for place in np.flatnonzero(users[self.window_of == number]).tolist():
                evidence = MixedEvidence(window.histories[place], mixing)
                found.append((evidence, window, window.chosen[place]))
        return found

    def gain(self, mix: Mix, users: Array, with_repeats: bool) -> float:
        """The sum of these users' nDCG, for the lists that they would really get."""
        total, ranks = 0.0, self.snapshot.catalogue.ids.ranks
        for evidence, window, chosen in self.evidence(mix, users):
            allowed = window.is_judged.copy()
            allowed[evidence.history.items] &= with_repeats
            if wanted := set(chosen[allowed[chosen]].tolist()):
                items, _ = best(*evidence.candidates(allowed, _TOP), ranks, _TOP, 1.0, 0.0)
                hits = [place for place, item in enumerate(items.tolist()) if item in wanted]
                total += _DISCOUNTS[hits].sum() / _DISCOUNTS[: len(wanted)].sum()
        return total

    def new_totals(self, mix: Mix) -> Floats:
        """For each user, the sum of the scores of all new items, over their pull."""
        priors = [Prior.of(mix, window.faded, window.people).factors for window in self.windows]
        gate, trend = np.concatenate(priors).astype(np.float64).T
        by_name = dict(mix.worth)
        worth = [1.0, *(by_name.get(self.snapshot.ratings.types[t], 1.0) for t in self.types)]
        tastes = (self.taste @ gate).reshape(self.pulls.shape) @ worth * self.unit
        return np.asarray(
            tastes / (self.pulls @ worth).clip(1e-9) + self._unseen(trend * self.trends)
        )

    def _unseen(self, values: Floats) -> Floats:
        """For each user, the sum over the items of their window that they had not seen."""
        totals = values.reshape(-1, self.item_count).sum(axis=1)
        return np.asarray((totals[self.window_of] - self.seen @ values).clip(0))


class _Repeats:
    """A row for each user of a trial and each of their own items."""

    def __init__(self, trial: _Trial, mix: Mix) -> None:
        self._mix, self._new = mix, trial.new_totals(mix).clip(1e-9)
        readings, neutral = trial.snapshot.ratings.readings, trial.scoring.weighing.neutral
        logs, shares, self._counted = [], [], np.zeros(len(trial.asked))
        for row, (number, place) in enumerate(trial.asked):
            window = trial.windows[number]
            activity = activity_of(window.histories[place], readings, neutral)
            items, of_habit = habit_logs(activity, window.cut)
            of_item = trial.logs[number * trial.item_count + items]
            logs.append(np.hstack([of_item, of_habit])[window.is_judged[items]])
            is_chosen = np.isin(items[window.is_judged[items]], window.chosen[place])
            count = is_chosen.sum() + trial.new_counts[row]
            shares.append(is_chosen / max(count, 1))
            self._counted[row] = count > 0
        self._rows = np.arange(len(logs)).repeat([len(each) for each in logs])
        self._logs, self._shares = np.concatenate(logs), np.concatenate(shares)
        # Centred factors leave the level free, and take fewer steps.
        self._means = self._logs.sum(axis=0) / max(len(self._logs), 1)
        self._means[0] = 0
        self._logs -= self._means

    def fit(self, users: Array) -> Mix:
        kept = users[self._rows]
        rows, logs, counted = self._rows[kept], self._logs[kept], self._counted * users
        wanted = self._shares[kept] @ logs

        def loss(point: Floats) -> tuple[float, Floats]:
            scores = _exp(logs @ point)
            totals = self._new + np.bincount(rows, scores, len(users))
            slope = ((counted / totals)[rows] * scores) @ logs - wanted
            return float(counted @ np.log(totals) - wanted @ point), slope

        start = np.array(START_AGAIN + START_HABIT)
        start[0] = np.log(self._new.sum() / max(len(self._rows), 1))
        cautions = np.append(0.01, np.full(len(start) - 1, CAUTION))
        point = _minimized(loss, start, cautions, _bounds() + [_FREE] * len(START_HABIT))
        point[0] -= point @ self._means
        return self._mix._replace(again=_rounded(point[:_WIDTH]), habit=_rounded(point[_WIDTH:]))


def _best_by_group(
    sources: Indexes, weights: Floats, groups: Array, count: int, table: Rows, allowed: Mask
) -> tuple[Indexes, list[Candidates]]:
    """The best allowed items by taste, and what each of `count` groups of sources adds to them."""
    totals = scratch(len(allowed))
    items, scores = add_up(sources, weights, *table, None, allowed, totals)
    kept = np.argpartition(-scores, CANDIDATES)[:CANDIDATES] if len(items) > CANDIDATES else ...
    items, scores = items[kept][scores[kept] > 0], scores[kept][scores[kept] > 0]
    if count == 1:
        return items, [(items, scores)]
    is_kept = np.zeros(len(allowed), np.bool_)
    is_kept[items] = True
    members = (groups == group for group in range(count))
    parts = (add_up(sources[own], weights[own], *table, None, is_kept, totals) for own in members)
    # Dislikes are in the first group, which may therefore be below 0.
    return items, [(reached, part.clip(0)) for reached, part in parts]


def _minimized(
    loss: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    cautions: Floats,
    bounds: Any,
    guess: Floats | None = None,
) -> Floats:
    """The point of least loss, with a penalty on its distance from the start.

    The search begins at `guess`, if there is one.
    """
    from scipy.optimize import minimize

    def penalized(point: Floats) -> tuple[float, Floats]:
        (value, slope), pull = loss(point), cautions * (point - start)
        return value + float(pull @ (point - start)) / 2, slope + pull

    options: Any = {"maxiter": STEPS, "ftol": 1e-6, "maxcor": 20}
    guess = start if guess is None else guess
    found = minimize(penalized, guess, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(found.x)


def _matrix(rows: list[tuple[Array, Array]], width: int) -> Any:
    from scipy import sparse

    columns, values = map(np.concatenate, zip(*rows, strict=True))
    bounds = np.cumsum([0, *(len(row[0]) for row in rows)])
    return sparse.csr_array((values, columns.astype(np.int64), bounds), (len(rows), width))


def _exp(logs: Floats) -> Floats:
    return np.exp(np.minimum(logs, MAX_LOG))


def _rounded(numbers: Floats) -> tuple[float, ...]:
    return tuple(numbers.round(4).tolist())
