"""The metrics, which measure how well ranked lists find the held-out items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from reelgraph.domain.errors import InputError, UnknownItemError
from reelgraph.domain.records import FIVE_STARS
from reelgraph.evaluation.splits import Split
from reelgraph.runtime.compiler import Array, Floats, Indexes

METRICS = ("ndcg", "recall", "precision", "hit_rate", "mrr", "coverage", "novelty")
RELEVANT_STARS = 4.0
NO_ITEM = -1
_ROUNDING_ERROR = 1e-9


@dataclass(frozen=True, eq=False)
class Truth:
    """The users to test, and the held-out items that they liked.

    Users and items are row numbers of the split's `train.users` and `train.items`. Lists are a
    matrix: a row for each of `users`, best item first, filled up with NO_ITEM.
    """

    split: Split
    users: Indexes
    # Each liked item is stored as `row * item count + item`, in sorted order.
    liked: Array
    # This counts the users who are not tested because they have no training ratings.
    newcomers: int
    # For each item, this is -log2 of the share of users who rated it in training.
    surprise: Floats
    visible_items: int

    @classmethod
    def of(cls, split: Split, sample: int | None = None, seed: int = 0) -> Self:
        """An item is liked if it has 4 stars or more, converted to the scale, or has no rating.

        With `sample`, at most that many users are tested, drawn at random.
        """
        train = split.train
        least = (train.settings.scale or FIVE_STARS).from_stars(RELEVANT_STARS)
        test = split.test.filter((pl.col("rating") >= least - _ROUNDING_ERROR).fill_null(True))
        users, items = (test[name].to_physical().to_numpy() for name in ("user", "item"))
        visible = ~train.items["hidden"].fill_null(False).to_numpy()
        users, items = users[visible[items]], items[visible[items]]

        trained = _counts(train.ratings["user"], len(train.users)) > 0
        everyone = np.unique(users)
        tested = everyone[trained[everyone]].astype(np.uint32)
        newcomers = len(everyone) - len(tested)
        if len(tested) < 2:
            liked = f" that they liked (rated {least:g} or more)" if train.settings.scale else ""
            raise InputError(
                f"Too little data to evaluate: the {split.name} split leaves {len(tested)} of"
                f" {len(train.users):,} users with both training ratings and a held-out"
                f" item{liked}, and it takes two. Add ratings, or try another split, such as"
                " last-1 or random.",
                "split",
            )
        if sample and sample < len(tested):
            tested = np.sort(np.random.default_rng(seed).choice(tested, sample, replace=False))
        kept = np.isin(users, tested)
        pairs = np.sort(tested.searchsorted(users[kept]) * len(visible) + items[kept])
        raters = _counts(train.ratings["item"], len(visible))
        surprise = np.log2(trained.sum() / np.maximum(raters, 1))
        return cls(split, tested, pairs, newcomers, surprise, int(visible.sum()))

    @property
    def user_ids(self) -> list[str]:
        return self.split.train.users["user"].gather(self.users).to_list()

    def encode(self, lists: Mapping[str, Sequence[str]], n: int = 10) -> Array:
        """Lists of item ids by user id, as a matrix. A user left out has an empty list."""
        index = {item: place for place, item in enumerate(self.split.train.items["item"])}
        matrix = np.full((len(self.users), n), NO_ITEM, np.int32)
        for row, user in enumerate(self.user_ids):
            for place, item in enumerate(list(dict.fromkeys(lists.get(user, ())))[:n]):
                if item not in index:
                    raise UnknownItemError(item)
                matrix[row, place] = index[item]
        return matrix

    def per_user(self, lists: Array) -> dict[str, Floats]:
        """Every metric but coverage, for each user. An empty list scores 0."""
        n, listed = lists.shape[1], lists != NO_ITEM
        pairs = np.arange(len(self.users))[:, None] * len(self.surprise) + lists
        nearest = self.liked.take(self.liked.searchsorted(pairs), mode="clip")
        hits = listed & (nearest == pairs)
        found, wanted = hits.sum(axis=1), np.bincount(self.liked // len(self.surprise))
        gains = 1 / np.log2(np.arange(n) + 2)
        surprise = self.surprise[lists].sum(axis=1, where=listed)
        return {
            "ndcg": hits @ gains / gains.cumsum()[np.minimum(wanted, n) - 1],
            "recall": found / wanted,
            "precision": found / n,
            "hit_rate": (found > 0) * 1.0,
            "mrr": (found > 0) / (hits.argmax(axis=1) + 1),
            "novelty": surprise / np.maximum(listed.sum(axis=1), 1),
        }

    def coverage(self, lists: Array) -> float:
        """The share of the catalogue that is in some list."""
        return np.count_nonzero(np.bincount(lists[lists != NO_ITEM])) / self.visible_items


def _counts(ids: pl.Series, size: int) -> Array:
    return np.bincount(ids.to_physical().to_numpy(), minlength=size)
