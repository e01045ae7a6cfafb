"""An evaluation's scores with their bootstrap intervals, as records, a table and a plot."""

import html
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError, suggest
from reelgraph.domain.results import Results, plain
from reelgraph.evaluation.metrics import METRICS, NO_ITEM, Truth
from reelgraph.runtime.compiler import Array, Floats
from reelgraph.runtime.files import replacing

RESAMPLES = 1000
GAIN = "ndcg_gain"
PLOT_TYPES = (".png", ".svg", ".pdf")

_RESAMPLES_AT_ONCE = 50
_ENDS = (0.025, 0.975)  # These quantiles are the ends of a 95% interval.
_TITLES = {"ndcg": "nDCG", "hit_rate": "hit rate", "mrr": "MRR", GAIN: "nDCG gain on popular"}


class Score(NamedTuple):
    """One metric of one method, with its 95% interval."""

    method: str
    metric: str
    value: float
    low: float
    high: float


def interval(values: Floats, seed: int = 0) -> tuple[float, float, float]:
    """The mean of users' scores, and its interval. To compare two methods, pass the differences."""
    means = np.concatenate([values @ draws for draws in _resamples(len(values), seed)])
    low, high = np.quantile(means / len(values), _ENDS).tolist()
    return float(values.mean()), low, high


def summarise(
    truth: Truth, lists: Mapping[str, Array], baseline: str | None = None, seed: int = 0
) -> list[Score]:
    """Every metric for each named matrix of lists, and its gain in nDCG over the `baseline`."""
    per_user = {name: truth.per_user(matrix) for name, matrix in lists.items()}
    if baseline:
        for scores in per_user.values():
            scores[GAIN] = scores["ndcg"] - per_user[baseline]["ndcg"]
    keys = [(name, metric) for name, scores in per_user.items() for metric in scores]
    values = np.array([per_user[name][metric] for name, metric in keys])
    listed_for = [_users_by_item(matrix) for matrix in lists.values()]

    means, covered = [], []
    for draws in _resamples(len(truth.users), seed):
        means.append(values @ draws / len(draws))
        covered.append([np.count_nonzero(items @ draws, axis=0) for items in listed_for])
    ends = np.quantile(np.hstack(means), _ENDS, axis=1)
    found = dict(zip(keys, np.vstack([values.mean(axis=1), ends]).T.tolist(), strict=True))
    for name, shares in zip(lists, np.hstack(covered) / truth.visible_items, strict=True):
        # A resample repeats users and so covers fewer items. Only its spread is used.
        value = truth.coverage(lists[name])
        around = np.quantile(shares - np.median(shares) + value, _ENDS).clip(0, 1)
        found[name, "coverage"] = [value, *around.tolist()]
    metrics = (*METRICS, GAIN) if baseline else METRICS
    return [Score(name, metric, *found[name, metric]) for name in lists for metric in metrics]


def _resamples(users: int, seed: int) -> Iterator[Floats]:
    """Yield matrices of how often each user (a row) is drawn in each resample (a column)."""
    random = np.random.default_rng(seed)
    counts = np.empty((_RESAMPLES_AT_ONCE, users), np.uint8)
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        for row in counts:
            row[:] = np.bincount(random.integers(users, size=users), minlength=users)
        yield counts.T.astype(np.float64, order="C")


def _users_by_item(lists: Array) -> csc_array:
    rows, places = np.nonzero(lists != NO_ITEM)
    items, numbers = np.unique(lists[rows, places], return_inverse=True)
    return csc_array((np.ones(len(rows)), (numbers, rows)), (len(items), len(lists)))


class Tuned(NamedTuple):
    """The options that did best on validation, where they differ from the method's defaults."""

    label: str
    method: str
    options: dict[str, object]
    validation_ndcg: float


@dataclass(frozen=True)
class Evaluation:
    """`methods` gives the method and options of each label. `tuned` has the winner first."""

    split: str
    n: int
    seed: int
    users: int
    train_ratings: int
    test_ratings: int
    methods: dict[str, dict[str, object]]
    scores: list[Score]
    tuned: list[Tuned]
    notes: list[str]

    @property
    def caption(self) -> str:
        return f"Top {self.n}, {self.split} split, {self.users:,} users, with 95% intervals"

    def score(self, method: str = "default", metric: str = "ndcg") -> Score:
        for score in self.scores:
            if (score.method, score.metric) == (method, metric):
                return score
        wrong, known = (
            (metric, (*METRICS, GAIN)) if method in self.methods else (method, self.methods)
        )
        raise InputError(f"Nothing was measured for {wrong!r}.{suggest(wrong, known)}")

    def to_dict(self) -> dict[str, Any]:
        return {name: plain(value) for name, value in vars(self).items()}

    def to_polars(self) -> Any:
        return Results(Score, self.scores).to_polars()

    def to_pandas(self) -> Any:
        return Results(Score, self.scores).to_pandas()

    def to_table(self) -> tuple[list[str], list[list[str]]]:
        """Header and rows of text: a row for each metric and a column for each method."""
        rows = {metric: [_TITLES.get(metric, metric)] for metric in (*METRICS, GAIN)}
        for _, metric, value, low, high in self.scores:
            digits = 2 if metric == "novelty" else 4
            rows[metric].append(f"{value:.{digits}f} ±{(high - low) / 2:.{digits}f}")
        return ["metric", *self.methods], list(rows.values())

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Save a panel of bars for each metric, as PNG, SVG or PDF by the file's ending."""
        path = checks.output_path(path, "plot", PLOT_TYPES)
        from matplotlib.figure import Figure

        figure = Figure(figsize=(12, 2.4 + 0.6 * len(self.methods)), layout="constrained")
        figure.suptitle(self.caption)
        panels = figure.subplots(2, 4, sharey=True, squeeze=False).flatten()
        colours = ["#9aa3ad" if label == "popular" else "#3274b5" for label in self.methods]
        for panel, metric in zip(panels, (*METRICS, GAIN), strict=True):
            scores = (self.score(label, metric) for label in self.methods)
            labels, _, values, lows, highs = zip(*scores, strict=True)
            panel.barh(labels, values, color=colours)
            panel.hlines(labels, lows, highs, color="black")
            panel.set_title(_TITLES.get(metric, metric))
            panel.locator_params(axis="x", nbins=4)
            panel.spines[["top", "right"]].set_visible(False)
        panels[0].invert_yaxis()
        with replacing(path) as partial:
            figure.savefig(partial, format=path.suffix[1:].lower(), dpi=150)

    def _repr_html_(self) -> str:
        header, rows = self.to_table()
        cells = (
            "".join(f"<td>{html.escape(text)}</td>" for text in row) for row in (header, *rows)
        )
        body = "".join(f"<tr>{row}</tr>" for row in cells)
        notes = html.escape(" ".join(self.notes))
        return f"<table><caption>{self.caption}</caption>{body}</table><p>{notes}</p>"
