"""An evaluation's scores with their bootstrap intervals, as records, a table and a plot."""

import html
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csc_array

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError, suggest
from reelgraph.domain.results import Results, plain
from reelgraph.evaluation.metrics import METRICS, NO_ITEM, Target, Truth
from reelgraph.runtime.compiler import Array, Floats, Indexes
from reelgraph.runtime.files import replacing

RESAMPLES = 1000
GAIN = "ndcg_gain"
BASELINES = POPULAR, TRENDING, AGAIN = "popular", "trending", "again"
PLOT_TYPES = (".png", ".svg", ".pdf")

_RESAMPLES_AT_ONCE = 50
_ENDS = (0.025, 0.975)  # These quantiles are the ends of a 95% interval.
_TITLES = {"ndcg": "nDCG", "hit_rate": "hit rate", "mrr": "MRR", GAIN: "nDCG gain on popular"}
_TARGET_TITLES = {"new": "New items", "repeats": "Repeats", "overall": "New items and repeats"}
_BASELINE_COLOUR, _COLOUR = "#9aa3ad", "#3274b5"


class Score(NamedTuple):
    """One metric of one method, with its 95% interval."""

    method: str
    metric: str
    value: float
    low: float
    high: float


class TargetScore(NamedTuple):
    """A `Score`, with the items that it is for."""

    method: str
    metric: str
    value: float
    low: float
    high: float
    target: str


def interval(values: Floats, seed: int = 0) -> tuple[float, float, float]:
    """The mean of users' scores, and its interval. To compare two methods, pass the differences."""
    means = np.concatenate([values @ draws for draws in _resamples(len(values), seed)])
    low, high = np.quantile(means / len(values), _ENDS).tolist()
    return float(values.mean()), low, high


class Measured(NamedTuple):
    """How named matrices of lists did against one truth. It holds no training data."""

    users: Indexes
    lists: Mapping[str, Array]
    per_user: Mapping[str, Mapping[str, Floats]]
    visible_items: int

    @classmethod
    def of(cls, truth: Truth, lists: Mapping[str, Array]) -> Self:
        per_user = {name: truth.per_user(matrix) for name, matrix in lists.items()}
        return cls(truth.users, lists, per_user, truth.visible_items)


def summarise(
    truth: Truth, lists: Mapping[str, Array], baseline: str | None = None, seed: int = 0
) -> list[Score]:
    """Every metric for each named matrix of lists, and its gain in nDCG over the `baseline`."""
    return pool([Measured.of(truth, lists)], baseline, seed)


def pool(cuts: Sequence[Measured], baseline: str | None = None, seed: int = 0) -> list[Score]:
    """Means over the lists of all cuts. A resample draws a user with all of their lists."""
    users, user_of_list = np.unique(np.hstack([cut.users for cut in cuts]), return_inverse=True)
    lists = {name: np.vstack([cut.lists[name] for cut in cuts]) for name in cuts[0].lists}
    per_list = {
        (name, metric): np.hstack([cut.per_user[name][metric] for cut in cuts])
        for name in lists
        for metric in cuts[0].per_user[name]
    }
    for name in lists if baseline else ():
        per_list[name, GAIN] = per_list[name, "ndcg"] - per_list[str(baseline), "ndcg"]
    sums = np.array([np.bincount(user_of_list, values) for values in per_list.values()])
    counts = np.bincount(user_of_list)
    listed_for = [_users_by_item(matrix, user_of_list) for matrix in lists.values()]

    means, covered = [], []
    for draws in _resamples(len(users), seed):
        means.append(sums @ draws / (counts @ draws))
        covered.append([np.count_nonzero(items @ draws, axis=0) for items in listed_for])
    ends = np.quantile(np.hstack(means), _ENDS, axis=1)
    values = sums.sum(axis=1) / counts.sum()
    found = dict(zip(per_list, np.vstack([values, ends]).T.tolist(), strict=True))
    visible = cuts[0].visible_items
    for name, items, shares in zip(lists, listed_for, np.hstack(covered) / visible, strict=True):
        # A resample repeats users and so covers fewer items. Only its spread is used.
        value = items.shape[0] / visible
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


def _users_by_item(lists: Array, user_of_list: Array) -> csc_array:
    rows, places = np.nonzero(lists != NO_ITEM)
    items, numbers = np.unique(lists[rows, places], return_inverse=True)
    shape = len(items), user_of_list.max() + 1
    return csc_array((np.ones(len(rows)), (numbers, user_of_list[rows])), shape)


class Tuned(NamedTuple):
    """The options that did best on validation, where they differ from the method's defaults."""

    label: str
    method: str
    options: dict[str, object]
    validation_ndcg: float


@dataclass(frozen=True)
class Evaluation:
    """`methods` gives the method and options of each label. `tuned` has the winner first.

    The scores are for items that are new to a user. Where users come back to items, `repeats` has
    the scores for those, and `overall` for both kinds together. The two counts of ratings include
    events; with several cuts, they are those before the first cut and those in all windows.
    """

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
    target: Target = "new"
    repeats: "Evaluation | None" = None
    overall: "Evaluation | None" = None

    @property
    def parts(self) -> "list[Evaluation]":
        """This evaluation, then `repeats` and `overall` if there are any."""
        return [part for part in (self, self.repeats, self.overall) if part]

    @property
    def caption(self) -> str:
        rest = f"{self.n}, {self.split} split, {self.users:,} users, with 95% intervals"
        is_alone = self.target == "new" and not self.repeats
        return f"Top {rest}" if is_alone else f"{_TARGET_TITLES[self.target]}: top {rest}"

    def score(self, method: str = "default", metric: str = "ndcg") -> Score:
        for score in self.scores:
            if (score.method, score.metric) == (method, metric):
                return score
        wrong, known = (
            (metric, (*METRICS, GAIN)) if method in self.methods else (method, self.methods)
        )
        raise InputError(f"Nothing was measured for {wrong!r}.{suggest(wrong, known)}")

    def to_dict(self) -> dict[str, Any]:
        return {
            name: value.to_dict() if isinstance(value, Evaluation) else plain(value)
            for name, value in vars(self).items()
        }

    def to_rows(self) -> Results[Any]:
        """The scores. If there are `repeats`, those of all parts, each with its `target`."""
        if not self.repeats:
            return Results(Score, self.scores)
        rows = (TargetScore(*score, part.target) for part in self.parts for score in part.scores)
        return Results(TargetScore, rows)

    def to_polars(self) -> Any:
        return self.to_rows().to_polars()

    def to_pandas(self) -> Any:
        return self.to_rows().to_pandas()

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

        heights = [2.4 + 0.6 * len(part.methods) for part in self.parts]
        figure = Figure(figsize=(12, sum(heights)), layout="constrained")
        areas = figure.subfigures(len(heights), height_ratios=heights, squeeze=False).flatten()
        for part, area in zip(self.parts, areas, strict=True):
            part._draw(area)
        with replacing(path) as partial:
            figure.savefig(partial, format=path.suffix[1:].lower(), dpi=150)

    def _draw(self, area: Any) -> None:
        area.suptitle(self.caption)
        panels = area.subplots(2, 4, sharey=True, squeeze=False).flatten()
        colours = [_BASELINE_COLOUR if label in BASELINES else _COLOUR for label in self.methods]
        for panel, metric in zip(panels, (*METRICS, GAIN), strict=True):
            scores = (self.score(label, metric) for label in self.methods)
            labels, _, values, lows, highs = zip(*scores, strict=True)
            panel.barh(labels, values, color=colours)
            panel.hlines(labels, lows, highs, color="black")
            panel.set_title(_TITLES.get(metric, metric))
            panel.locator_params(axis="x", nbins=4)
            panel.spines[["top", "right"]].set_visible(False)
        panels[0].invert_yaxis()

    def _repr_html_(self) -> str:
        tables = "".join(part._html_table() for part in self.parts)
        return f"{tables}<p>{html.escape(' '.join(self.notes))}</p>"

    def _html_table(self) -> str:
        header, rows = self.to_table()
        cells = (
            "".join(f"<td>{html.escape(text)}</td>" for text in row) for row in (header, *rows)
        )
        body = "".join(f"<tr>{row}</tr>" for row in cells)
        return f"<table><caption>{self.caption}</caption>{body}</table>"
