"""Testing and tuning methods on a split, with the same code that serves their lists."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from reelgraph.batch.chunks import Job, rank_here
from reelgraph.domain import checks, limits
from reelgraph.domain.dataset import Dataset
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Scale, Settings
from reelgraph.evaluation.metrics import NO_ITEM, Truth
from reelgraph.evaluation.report import Evaluation, Tuned, summarise
from reelgraph.evaluation.splits import Split, given, split_named
from reelgraph.methods.base import Method
from reelgraph.methods.classic.neighbors import Avoid
from reelgraph.methods.popular import Popular
from reelgraph.methods.registry import METHODS, choose, method_named
from reelgraph.ranking.request import Request
from reelgraph.readers.datasets import read_dataset
from reelgraph.runtime.compiler import Array, Indexes
from reelgraph.snapshot import Snapshot

_READING = {"columns", "scale", "dates", "encoding", "item_lists", "matrix", "zeros", "negative"}
DEFAULT_LABEL = "default"
MAX_N = 1_000
MAX_TUNING_USERS = 10_000
MAX_FULL_GRID = 36
FEW_USERS = 100

# These estimate the memory for one rating in a snapshot, and for scoring one entry of a list.
_BYTES_PER_RATING, _BYTES_PER_PLACE = 50, 24


def lists_of(snapshot: Snapshot, job: Job, users: Indexes) -> Array:
    """What `recommend` would list for these users, as the matrix that the metrics take."""
    matrix, done = np.full((len(users), job.request.n), NO_ITEM, np.int32), 0
    for lists in rank_here(snapshot, job, users):
        rows = np.arange(done, done := done + len(lists.users))
        matrix[rows.repeat(lists.lengths), lists.places()] = lists.items
    return matrix


def choose_split(
    read_stored: Callable[[], Dataset],
    name: str | None,
    holdout: float | None,
    train: Any,
    test: Any,
    reading: Mapping[str, Any] | None,
    seed: int,
) -> Split:
    """A split of the stored ratings, or the one that `train` and `test` give."""
    if train is None and test is None and not reading:
        if holdout is not None and not 0 < checks.as_number(holdout) < 1:
            raise InputError(
                f"holdout must be a share between 0 and 1, such as 0.2, not {holdout!r}.", "holdout"
            )
        if (stored := read_stored()).ratings.is_empty():
            raise InputError(
                "There are no ratings to evaluate. Import some, or give `train` and `test`."
            )
        return split_named(stored, name, holdout and float(holdout), seed)
    if train is None or test is None or name is not None or holdout is not None:
        raise InputError(
            "Give `train` and `test` together, with no `split` or `holdout`."
            " Options for reading files go only with those two.",
            "test",
        )
    options = dict(reading or {})
    checks.known(options, _READING, "`reading`")
    if options.get("scale") is not None:
        options["scale"] = Scale.of(options["scale"])
    sources = (each if isinstance(each, list | tuple) else [each] for each in (train, test))
    train, test = (read_dataset(*each, **options) for each in sources)
    return given(train, test, seed)


def evaluate(
    split: Split,
    methods: Sequence[str] = (),
    options: Mapping[str, object] | None = None,
    *,
    n: int = 10,
    seed: int = 0,
    sample: int | None = None,
    tune: bool = False,
    on_step: Callable[[str], None] = lambda _: None,
) -> Evaluation:
    """Measure these methods, or else the default, beside `popular`.

    An option goes to each method that has it, and tuning leaves it alone. `on_step` is told what
    is about to happen.
    """
    options = {name: value for name, value in (options or {}).items() if value is not None}
    labels = methods or [DEFAULT_LABEL]
    jobs = _jobs(labels, options, split.train.settings, Request(n))
    truth = Truth.of(split, sample, seed)
    limits.require_memory(
        _BYTES_PER_RATING * len(split.train.ratings)
        + _BYTES_PER_PLACE * len(truth.users) * n * (len(jobs) + 2),
        "This evaluation",
        "Lower `n` or `sample`, or free some memory.",
    )
    tuned = []
    if tune:
        asked = {label: jobs[label] for label in labels}
        validation = _validation_truth(split, sample, seed)
        for label, (method, ndcg) in _tune(validation, asked, options, on_step).items():
            jobs[label] = jobs[label]._replace(method=method)
            tuned.append(Tuned(label, method.name, _changed_options(method), ndcg))

    snapshot, lists = Snapshot.of(split.train), {}
    for label, job in jobs.items():
        on_step(f"Testing {label}")
        lists[label] = lists_of(snapshot, job, truth.users)
    return Evaluation(
        split=split.name,
        n=n,
        seed=seed,
        users=len(truth.users),
        train_ratings=len(split.train.ratings),
        test_ratings=len(split.test),
        methods={
            label: {"method": job.method.name, **_changed_options(job.method)}
            for label, job in jobs.items()
        },
        scores=summarise(truth, lists, Popular.name, seed),
        tuned=sorted(tuned, key=lambda found: -found.validation_ndcg),
        notes=_notes(truth, lists),
    )


def _jobs(
    labels: Sequence[str], options: Mapping[str, object], settings: Settings, request: Request
) -> dict[str, Job]:
    if Avoid.name in labels:
        raise InputError("avoid lists what not to see, so it has no accuracy to measure.", "method")
    known = {**METHODS, DEFAULT_LABEL: type(choose(None, {}, settings))}
    del known[Avoid.name]
    kinds = {label: method_named(label, known) for label in (*labels, Popular.name)}
    unclaimed = options.keys() - {name for kind in kinds.values() for name in kind.options()}
    jobs = {}
    for label, kind in kinds.items():
        # An option that no method has is passed on, so that `choose` refuses it.
        own = {name: options[name] for name in options if name in {*kind.options(), *unclaimed}}
        pad = label == DEFAULT_LABEL
        jobs[label] = Job(choose(None if pad else label, own, settings), request, pad)
    return jobs


def _validation_truth(split: Split, sample: int | None, seed: int) -> Truth:
    try:
        return Truth.of(split.validation(), min(sample or MAX_TUNING_USERS, MAX_TUNING_USERS), seed)
    except InputError as error:
        raise InputError(f"Tuning splits the training data again. {error}", "tune") from None


def _tune(
    truth: Truth,
    jobs: Mapping[str, Job],
    fixed: Mapping[str, object],
    on_step: Callable[[str], None],
) -> dict[str, tuple[Method, float]]:
    snapshot = Snapshot.of(truth.split.train)

    def ndcg(label: str, method: Method) -> float:
        on_step(f"Tuning {label}: {_changed_options(method) or 'its defaults'}")
        lists = lists_of(snapshot, jobs[label]._replace(method=method), truth.users)
        return float(truth.per_user(lists)["ndcg"].mean())

    return {label: search(job.method, partial(ndcg, label), fixed) for label, job in jobs.items()}


def _changed_options(method: Method) -> dict[str, object]:
    return {
        name: getattr(method, name)
        for name, option in method.options().items()
        if getattr(method, name) != option.default
    }


def _notes(truth: Truth, lists: Mapping[str, Array]) -> list[str]:
    notes = []
    if len(truth.users) < FEW_USERS:
        notes.append(f"With only {len(truth.users)} users tested, mind the intervals.")
    if truth.newcomers:
        notes.append(f"Users left out for having no training ratings: {truth.newcomers:,}.")
    for label, matrix in lists.items():
        if empty := np.count_nonzero(matrix[:, 0] == NO_ITEM):
            notes.append(f"Empty lists from {label}, which score 0: {empty:,}.")
    if truth.split.train.settings.synthetic:
        notes.append("These ratings are synthetic.")
    return notes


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
