"""Testing and tuning methods on a split, with the same code that serves their lists."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from reelgraph.batch.chunks import Job, rank_here
from reelgraph.domain import checks, limits
from reelgraph.domain.dataset import Dataset
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Scale, Settings
from reelgraph.evaluation.metrics import MIN_USERS, NO_ITEM, TARGETS, Target, Truth, require_users
from reelgraph.evaluation.report import (
    AGAIN,
    BASELINES,
    POPULAR,
    TRENDING,
    Evaluation,
    Measured,
    Tuned,
    pool,
)
from reelgraph.evaluation.splits import MAX_CUTS, Split, given, splits_named
from reelgraph.methods.base import Method
from reelgraph.methods.classic.neighbors import Avoid
from reelgraph.methods.registry import METHODS, choose, method_named
from reelgraph.ranking.request import Request
from reelgraph.readers.datasets import read_dataset
from reelgraph.runtime.compiler import Array, Indexes
from reelgraph.snapshot import Snapshot

_READING = {"columns", "scale", "dates", "encoding", "item_lists", "matrix", "zeros", "event_types"}
DEFAULT_LABEL = "default"
MAX_N = 1_000
MAX_TUNING_USERS = 10_000
MAX_FULL_GRID = 36
FEW_USERS = 100
MAX_WINDOW_DAYS = 1e6
# The option with which a method weighs what is popular just now.
TREND = "trend"

# These estimate the memory for one rating in a snapshot, and for scoring one entry of a list.
_BYTES_PER_RATING, _BYTES_PER_PLACE = 50, 24


def lists_of(snapshot: Snapshot, job: Job, users: Indexes) -> Array:
    """What `recommend` would list for these users, as the matrix that the metrics take."""
    matrix, done = np.full((len(users), job.request.n), NO_ITEM, np.int32), 0
    for lists in rank_here(snapshot, job, users):
        rows = np.arange(done, done := done + len(lists.users))
        matrix[rows.repeat(lists.lengths), lists.places()] = lists.items
    return matrix


def choose_splits(
    read_stored: Callable[[], Dataset],
    train: Any,
    test: Any,
    reading: Mapping[str, Any] | None,
    seed: int,
    *,
    split: Any,
    holdout: Any,
    cuts: Any,
    window: Any,
) -> Iterable[Split]:
    """The splits of the stored data, or the one that `train` and `test` give."""
    if train is None and test is None and not reading:
        holdout = _number_below(1, holdout, "holdout", "a share between 0 and 1, such as 0.2")
        window = _number_below(MAX_WINDOW_DAYS, window, "window", "a number of days, such as 7")
        cuts = None if cuts is None else checks.whole(cuts, "cuts", 1, MAX_CUTS)
        name = ",".join(map(str, split)) if isinstance(split, list | tuple) else split
        if not (stored := read_stored()).feedback_count():
            raise InputError(
                "There are no ratings or events to evaluate. Import some, or give `train` and"
                " `test`."
            )
        return splits_named(stored, name, holdout, seed, cuts, window)
    if train is None or test is None or (split, holdout, cuts, window) != (None,) * 4:
        raise InputError(
            "Give `train` and `test` together, with no `split`, `holdout`, `cuts` or `window`."
            " Options for reading files go only with those two.",
            "test",
        )
    options = dict(reading or {})
    checks.known(options, _READING, "`reading`")
    if options.get("scale") is not None:
        options["scale"] = Scale.of(options["scale"])
    sources = (each if isinstance(each, list | tuple) else [each] for each in (train, test))
    train, test = (read_dataset(*each, **options) for each in sources)
    return [given(train, test, seed)]


def _number_below(limit: float, value: Any, name: str, wanted: str) -> float | None:
    if value is not None and not 0 < checks.as_number(value) < limit:
        raise InputError(f"{name} must be {wanted}, not {value!r}.", name)
    return None if value is None else float(value)


def evaluate(
    split: Split | Iterable[Split],
    methods: Sequence[str] = (),
    options: Mapping[str, object] | None = None,
    *,
    n: int = 10,
    seed: int = 0,
    sample: int | None = None,
    tune: bool = False,
    on_step: Callable[[str], None] = lambda _: None,
) -> Evaluation:
    """Measure these methods, or else the default, beside the baselines.

    Several splits, oldest first, are pooled. An option goes to each of the methods that has it, and
    tuning leaves it alone. `on_step` is told what is about to happen.
    """
    options = {name: value for name, value in (options or {}).items() if value is not None}
    run = _Run(methods or [DEFAULT_LABEL], options, n, seed, sample, tune, on_step)
    for each in [split] if isinstance(split, Split) else split:
        run.test(each)
    return run.report()


@dataclasses.dataclass
class _Run:
    """One evaluation, which is given its splits one at a time and keeps only their scores."""

    labels: Sequence[str]
    options: Mapping[str, object]
    n: int
    seed: int
    sample: int | None
    tune: bool
    on_step: Callable[[str], None]

    def __post_init__(self) -> None:
        self._names: list[str] = []
        self._jobs: dict[str, Job] = {}
        self._tuned: list[Tuned] = []
        self._methods: dict[str, dict[str, object]] = {}
        self._measured: dict[Target, list[Measured]] = {target: [] for target in TARGETS}
        self._newcomers = self._trained = self._tested = 0

    def test(self, split: Split) -> None:
        is_first = not self._names
        if is_first:
            self._jobs = _jobs(self.labels, self.options, split.train.settings, Request(self.n))
            self._trained, self._settings = split.train.feedback_count(), split.train.settings
            self._user_count = len(split.train.users)
        self._names.append(split.name)
        self._tested += len(split.test) + len(split.test_events)
        truths = Truth.by_target(split, self.sample, self.seed)
        limits.require_memory(
            _BYTES_PER_RATING * split.train.feedback_count()
            + _BYTES_PER_PLACE
            * sum(len(truth.users) for truth in truths.values())
            * self.n
            * (len(self._jobs) + len(BASELINES) + 1),
            "This evaluation",
            "Lower `n` or `sample`, or free some memory.",
        )
        if is_first and self.tune:
            self._tune(split)
        self._newcomers += truths["new"].newcomers
        if not len(truths["overall"].users):
            return
        snapshot = Snapshot.of(split.train)
        self._measure(snapshot, split, {"new": truths.pop("new")})
        # A window without repeats still counts overall, if the log has had some.
        if len(truths["repeats"].users) or snapshot.ratings.count < split.train.feedback_count():
            self._measure(snapshot, split, truths)

    def _measure(self, snapshot: Snapshot, split: Split, truths: Mapping[Any, Truth]) -> None:
        """Score one list for each user against these truths."""
        include_rated = "new" not in truths
        users = np.unique(np.hstack([truth.users for truth in truths.values()]))
        baselines = [POPULAR] + [TRENDING] * split.is_forecast + [AGAIN] * include_rated
        jobs = dict(self._jobs)
        for name in baselines:
            jobs.setdefault(name, Job(METHODS[name](), Request(self.n), False))
        lists = {}
        for label, job in jobs.items():
            self.on_step(f"Testing {label} on the {split.name} split")
            request = job.request._replace(include_rated=include_rated)
            job = Job(self._suited(job.method, split), request, job.pad)
            self._methods[label] = {"method": job.method.name, **_changed_options(job.method)}
            lists[label] = lists_of(snapshot, job, users)
        for target, truth in truths.items():
            rows = users.searchsorted(truth.users)
            own = {label: matrix[rows] for label, matrix in lists.items()}
            self._measured[target] += [Measured.of(truth, own)] if len(rows) else []

    def _suited(self, method: Method, split: Split) -> Method:
        """A split that asks about each user's own past has no use for what is popular just now."""
        if split.is_forecast or TREND in self.options or TREND not in method.options():
            return method
        return dataclasses.replace(method, **{TREND: method.options()[TREND].parse(TREND, 0)})

    def _tune(self, split: Split) -> None:
        sample = min(self.sample or MAX_TUNING_USERS, MAX_TUNING_USERS)
        try:
            truth = Truth.of(split.validation(), sample, self.seed)
        except InputError as error:
            raise InputError(f"Tuning splits the training data again. {error}", "tune") from None
        snapshot = Snapshot.of(truth.split.train)

        def ndcg(label: str, method: Method) -> float:
            self.on_step(f"Tuning {label}: {_changed_options(method) or 'its defaults'}")
            job = self._jobs[label]._replace(method=self._suited(method, truth.split))
            return float(truth.per_user(lists_of(snapshot, job, truth.users))["ndcg"].mean())

        fixed = {*self.options, *[TREND] * (not truth.split.is_forecast)}
        for label, job in self._jobs.items():
            method, score = search(job.method, partial(ndcg, label), fixed)
            self._jobs[label] = job._replace(method=method)
            self._tuned.append(Tuned(label, method.name, _changed_options(method), score))

    def report(self) -> Evaluation:
        name = self._names[0]
        if len(self._names) > 1:
            name = f"{name.removesuffix(')')} and {len(self._names) - 1} later cuts)"
        users = {
            target: len({user for cut in cuts for user in cut.users.tolist()})
            for target, cuts in self._measured.items()
        }
        require_users(users["new"], name, self._user_count, self._settings)

        def part(target: Target) -> Evaluation:
            cuts = self._measured[target]
            return Evaluation(
                split=name,
                n=self.n,
                seed=self.seed,
                users=users[target],
                train_ratings=self._trained,
                test_ratings=self._tested,
                methods={label: self._methods[label] for label in cuts[0].lists},
                scores=pool(cuts, POPULAR, self.seed),
                tuned=sorted(self._tuned, key=lambda found: -found.validation_ndcg),
                notes=[],
                target=target,
            )

        found = dataclasses.replace(part("new"), notes=self._notes(users["new"]))
        if users["repeats"] < MIN_USERS:
            return found
        return dataclasses.replace(found, repeats=part("repeats"), overall=part("overall"))

    def _notes(self, users: int) -> list[str]:
        notes, cuts = [], self._measured["new"]
        if users < FEW_USERS:
            notes.append(f"With only {users} users tested, mind the intervals.")
        if self._newcomers:
            notes.append(f"Users left out for having no training ratings: {self._newcomers:,}.")
        for label in cuts[0].lists:
            if empty := sum(np.count_nonzero(cut.lists[label][:, 0] == NO_ITEM) for cut in cuts):
                notes.append(f"Empty lists from {label}, which score 0: {empty:,}.")
        if self._settings.synthetic:
            notes.append("These ratings are synthetic.")
        return notes


def _jobs(
    labels: Sequence[str], options: Mapping[str, object], settings: Settings, request: Request
) -> dict[str, Job]:
    if Avoid.name in labels:
        raise InputError("avoid lists what not to see, so it has no accuracy to measure.", "method")
    default = type(choose(None, {}, settings))
    kinds = {label: default if label == DEFAULT_LABEL else method_named(label) for label in labels}
    unclaimed = options.keys() - {name for kind in kinds.values() for name in kind.options()}
    jobs = {}
    for label, kind in kinds.items():
        # An option that no method has is passed on, so that `choose` refuses it.
        own = {name: options[name] for name in options if name in {*kind.options(), *unclaimed}}
        pad = label == DEFAULT_LABEL
        jobs[label] = Job(choose(None if pad else label, own, settings), request, pad)
    return jobs


def _changed_options(method: Method) -> dict[str, object]:
    return {
        name: getattr(method, name)
        for name, option in method.options().items()
        if getattr(method, name) != option.default
    }


def search(
    start: Method, score: Callable[[Method], float], fixed: Collection[str] = ()
) -> tuple[Method, float]:
    """The best variant of `start` that was found, and its score. A tie keeps `start`.

    A small grid is tried in full. In a larger one, each option in turn takes its best value,
    until no option changes.
    """
    grid: dict[str, Any] = {name: tried for name, tried in start.grid.items() if name not in fixed}
    full = math.prod(map(len, grid.values())) <= MAX_FULL_GRID
    groups = [list(grid)] if full else [[name] for name in grid]
    score = cache(score)
    best, before = start, None
    while best != before:
        before = best
        for names in groups:
            variants = [
                dataclasses.replace(best, **dict(zip(names, values, strict=True)))
                for values in itertools.product(*(grid[name] for name in names))
            ]
            best = max(best, *variants, key=score)
    return best, score(best)
