from dataclasses import dataclass
from typing import ClassVar

from reelgraph.evaluation.experiment import search


@dataclass(frozen=True)
class Small:
    a: int = 0
    b: int = 0
    grid: ClassVar = {"a": (0, 1, 2), "b": (0, 1, 2)}


class Large(Small):
    grid: ClassVar = {"a": tuple(range(20)), "b": tuple(range(20))}


def test_a_small_grid_is_tried_in_full():
    assert search(Small(), lambda method: method == Small(2, 1)) == (Small(2, 1), 1)


def test_a_large_grid_is_climbed_and_nothing_is_tried_twice():
    tried = []

    def score(method):
        tried.append(method)
        return -abs(method.a - 7) - abs(method.b - 3)

    assert search(Large(), score) == (Large(7, 3), 0)
    assert len(set(tried)) == len(tried) < 100


def test_fixed_options_stay_and_a_tie_keeps_the_start():
    assert search(Small(1, 1), lambda method: method.a, fixed={"a"})[0] == Small(1, 1)
