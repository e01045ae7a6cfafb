"""The metrics, which measure how well ranked lists find the held-out items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np

from reelgraph.domain.dataset import Dataset, pair_numbers
from reelgraph.domain.errors import InputError, UnknownItemError, suggest
from reelgraph.domain.records import FIVE_STARS, Settings
from reelgraph.evaluation.splits import Split
from reelgraph.runtime.compiler import Array, Floats, Indexes, Mask
from reelgraph.snapshot import Snapshot

Target: TypeAlias = Literal["new", "repeats", "overall"]

METRICS = ("ndcg", "recall", "precision", "hit_rate", "mrr", "coverage", "novelty")
TARGETS: tuple[Target, ...] = get_args(Target)
RELEVANT_STARS = 4.0
MIN_USERS = 2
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
    # This counts the users who are not tested because they have no training data.
    newcomers: int
    # For each item, this is -log2 of the share of users who rated or chose it in training.
    surprise: Floats
    visible_items: int

    @classmethod
    def of(
        cls, split: Split, sample: int | None = None, seed: int = 0, target: Target = "new"
    ) -> "Truth":
        """An item is liked if it has 4 stars or more, converted to the scale. Without a rating, it
        is liked if the held-out events show interest that they do not undo.

        The `target` is the items that are "new" to a user, the "repeats" that they had rated or
        chosen in training, or "overall" for both. With `sample`, at most that many users are
        tested, drawn at random.
        """
        if target not in TARGETS:
            raise InputError(f"Unknown target {target!r}.{suggest(str(target), TARGETS)}", "target")
        truth, train = cls.by_target(split, sample, seed)[target], split.train
        require_users(len(truth.users), split.name, len(train.users), train.settings)
        return truth

    @classmethod
    def by_target(cls, split: Split, sample: int | None, seed: int) -> "dict[Target, Truth]":
        """The truth for every target, however few users it has."""
        train, size = split.train, len(split.train.items)
        before = _Outcomes.of(train)
        after = _Outcomes.of(replace(train, ratings=split.test, events=split.test_events))
        least = _least_liked(train.settings) - _ROUNDING_ERROR
        liked = after.pairs[(after.ratings >= least) | (np.isnan(after.ratings) & after.is_wanted)]
        visible = ~train.items["hidden"].fill_null(False).to_numpy()
        dismissed = np.union1d(before.dismissed, after.dismissed)
        liked = liked[visible[liked % size] & ~_is_among(liked, dismissed)]
        is_repeat = _is_among(liked, before.pairs)

        trained = np.bincount(before.pairs // size, minlength=len(train.users)) > 0
        raters = np.bincount(before.pairs % size, minlength=size)
        surprise = np.log2(max(trained.sum(), 1) / np.maximum(raters, 1))

        def truth(pairs: Array) -> "Truth":
            users, items = np.divmod(pairs, size)
            everyone = np.unique(users)
            tested = everyone[trained[everyone]].astype(np.uint32)
            newcomers = len(everyone) - len(tested)
            if sample and sample < len(tested):
                tested = np.sort(np.random.default_rng(seed).choice(tested, sample, replace=False))
            kept = np.isin(users, tested)
            pairs = tested.searchsorted(users[kept]) * size + items[kept]
            return cls(split, tested, pairs, newcomers, surprise, int(visible.sum()))

        new, repeats = liked[~is_repeat], liked[is_repeat]
        return {"new": truth(new), "repeats": truth(repeats), "overall": truth(liked)}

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
        hits = listed & _is_among(pairs, self.liked)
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


def require_users(tested: int, split: str, users: int, settings: Settings) -> None:
    if tested < MIN_USERS:
        liked = f" (rated {_least_liked(settings):g} or more)" if settings.scale else ""
        raise InputError(
            f"Too little data to evaluate: the {split} split leaves {tested} of {users:,} users"
            f" with both training data and a new held-out item that they liked{liked}, and it takes"
            " two. Add data, or try another split, such as last-1 or random.",
            "split",
        )


def _least_liked(settings: Settings) -> float:
    return (settings.scale or FIVE_STARS).from_stars(RELEVANT_STARS)


class _Outcomes(NamedTuple):
    """What each user made of each item, read as the methods read it.

    A pair is `user * item count + item`. `pairs` and `dismissed` are sorted.
    """

    pairs: Array
    ratings: Floats
    is_wanted: Mask
    dismissed: Array

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        if dataset.events.is_empty():
            pairs = pair_numbers(dataset.ratings).view(np.int64)
            ratings = dataset.ratings["rating"].to_numpy()
            return cls(pairs, ratings, np.zeros(len(pairs), np.bool_), pairs[:0])
        bare = replace(dataset, attributes=dataset.attributes.clear(), tags=dataset.tags.clear())
        reduced = Snapshot.of(bare).ratings
        rows, log, count = reduced.projected.by_user, reduced.log, reduced.count
        firsts = np.arange(len(dataset.users)) * len(dataset.items)
        return cls(
            firsts.repeat(rows.lengths()) + rows.column[:count],
            reduced.projected.levels[rows.value[:count]],
            log.strengths > 0,
            firsts.repeat(np.diff(log.dismissed_bounds)) + log.dismissed,
        )


def _is_among(numbers: Array, ordered: Array) -> Mask:
    found: Mask = ordered.searchsorted(numbers, "right") > ordered.searchsorted(numbers)
    return found
