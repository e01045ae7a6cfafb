"""Accuracy on held-out ratings and events. The splits and metrics work on anyone's lists."""

from reelgraph.evaluation.experiment import evaluate, lists_of
from reelgraph.evaluation.metrics import METRICS, Truth
from reelgraph.evaluation.report import Evaluation, Score, Tuned, interval, summarise
from reelgraph.evaluation.splits import (
    Split,
    at_random,
    by_time,
    given,
    last_n,
    split_named,
    splits_named,
)

__all__ = [
    "METRICS",
    "Evaluation",
    "Score",
    "Split",
    "Truth",
    "Tuned",
    "at_random",
    "by_time",
    "evaluate",
    "given",
    "interval",
    "last_n",
    "lists_of",
    "split_named",
    "splits_named",
    "summarise",
]
