"""All ratings as sparse rows, both by user and by item."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from reelgraph.runtime.compiler import Array, Floats, Indexes, kernel, signed
from reelgraph.snapshot.history import History
from reelgraph.snapshot.rows import Rows, SpareSpace, empty_rows, grown, relocate


class Matrix(NamedTuple):
    """Ratings are held as codes: `levels[code]` is the exact rating, at one byte an entry.

    Levels descend, with NaN last. A user's row is in item order. An item's row is in order of
    code, then user, so the users who liked an item are the start of its row.
    """

    by_user: Rows
    by_item: Rows
    levels: Floats
    user_means: Floats
    user_space: SpareSpace
    item_space: SpareSpace


def levels_of(ratings: Floats) -> Floats:
    return 0.0 - np.unique(-ratings)


def codes_of(ratings: Floats, levels: Floats) -> Array:
    return np.searchsorted(-levels, -ratings).astype(np.uint8 if len(levels) <= 256 else np.uint32)


def transposed(by_user: Rows, users: Indexes, item_count: int, level_count: int) -> Rows:
    """The ratings of some users, given in ascending order, as rows by item."""
    per_item, per_level = np.zeros(item_count, np.uint32), np.zeros(level_count, np.uint32)
    _count(by_user, users, per_item, per_level)
    by_item = empty_rows(per_item, by_user.value.dtype)
    _transpose(by_user, users, np.cumsum(per_level, dtype=np.uint32) - per_level, by_item)
    return by_item


def edited(
    matrix: Matrix, histories: Mapping[int, History], items: Indexes, shape: tuple[int, int]
) -> Matrix:
    """The matrix with some users' rows replaced. They differ from the old only in `items`."""
    users = np.array(sorted(histories), np.uint32)
    matrix = _with_levels(matrix, [history.ratings for history in histories.values()])
    lengths = np.array([len(histories[user].items) for user in users], np.uint32)
    by_user, user_space = relocate(matrix.by_user, matrix.user_space, shape[0], users, lengths)
    user_means = grown(matrix.user_means, shape[0], np.nan)
    for user, history in histories.items():
        by_user.columns_of(user)[:] = history.items
        by_user.values_of(user)[:] = codes_of(history.ratings, matrix.levels)
        user_means[user] = history.mean()

    old = matrix.by_item
    old = old._replace(start=grown(old.start, shape[1]), stop=grown(old.stop, shape[1]))
    new = transposed(by_user, users, shape[1], len(matrix.levels))
    at_most = (old.stop[items] - old.start[items]) + (new.stop[items] - new.start[items])
    by_item, item_space = relocate(old, matrix.item_space, shape[1], items, at_most)
    replaced = np.zeros(shape[0], np.bool_)
    replaced[users] = True
    _merge(old, replaced, new, items, by_item)
    return Matrix(by_user, by_item, matrix.levels, user_means, user_space, item_space)


def _with_levels(matrix: Matrix, ratings: list[Floats]) -> Matrix:
    levels = levels_of(np.concatenate([matrix.levels, *ratings]))
    if len(levels) == len(matrix.levels):
        return matrix
    # The spare space is full of code 0. The extra level keeps that valid if there were no levels.
    recode = codes_of(np.append(matrix.levels, levels[0]), levels)
    return matrix._replace(
        by_user=matrix.by_user._replace(value=recode[matrix.by_user.value]),
        by_item=matrix.by_item._replace(value=recode[matrix.by_item.value]),
        levels=levels,
    )


@kernel
def _count(by_user: Rows, users: Indexes, per_item: Indexes, per_level: Indexes) -> None:
    for user in users:
        for entry in range(by_user.start[user], by_user.stop[user]):
            per_item[by_user.column[entry]] += 1
            per_level[by_user.value[entry]] += 1


@kernel
def _transpose(by_user: Rows, users: Indexes, level_end: Indexes, by_item: Rows) -> None:
    """Two counting sorts, by code and then by item. `level_end` comes in as each code's start."""
    sorted_users = np.empty(len(by_item.column), np.uint32)
    sorted_items = np.empty(len(by_item.column), np.uint32)
    for user in users:
        for entry in range(by_user.start[user], by_user.stop[user]):
            place = level_end[by_user.value[entry]]
            level_end[by_user.value[entry]] += 1
            sorted_users[place], sorted_items[place] = user, by_user.column[entry]
    next_place = by_item.start.copy()
    first = np.uint32(0)
    for code in range(len(level_end)):
        for entry in range(first, level_end[code]):
            place = next_place[sorted_items[entry]]
            next_place[sorted_items[entry]] += 1
            by_item.column[place], by_item.value[place] = sorted_users[entry], code
        first = level_end[code]


@kernel
def _merge(old: Rows, replaced: Array, new: Rows, items: Indexes, merged: Rows) -> None:
    """Each item's old raters, less the replaced users, merged in order with its new raters."""
    for item in items:
        kept, added = signed(old.start[item]), signed(new.start[item])
        place = signed(merged.start[item])
        while kept < old.stop[item] or added < new.stop[item]:
            if added == new.stop[item] or (
                kept < old.stop[item]
                and (old.value[kept], old.column[kept]) < (new.value[added], new.column[added])
            ):
                if not replaced[old.column[kept]]:
                    merged.column[place], merged.value[place] = old.column[kept], old.value[kept]
                    place += 1
                kept += 1
            else:
                merged.column[place], merged.value[place] = new.column[added], new.value[added]
                place += 1
                added += 1
        merged.stop[item] = place
