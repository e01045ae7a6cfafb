"""Measuring accuracy."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError, suggest
from reelgraph.domain.records import Scale
from reelgraph.ranking.request import Names
from reelgraph.recommender.editing import Editing

if TYPE_CHECKING:
    from reelgraph.domain.dataset import Dataset
    from reelgraph.evaluation import Evaluation, Split

_READING = {"columns", "scale", "dates", "encoding", "item_lists", "matrix", "zeros", "negative"}


class Evaluating(Editing):
    def evaluate(
        self,
        method: Names = None,
        n: int = 10,
        *,
        split: str | None = None,
        holdout: float | None = None,
        train: Any = None,
        test: Any = None,
        reading: Mapping[str, Any] | None = None,
        seed: int = 0,
        sample: int | None = None,
        tune: bool = False,
        save: bool = False,
        on_step: Callable[[str], None] = lambda _: None,
        **options: object,
    ) -> "Evaluation":
        """How well the top `n` of one or more methods find held-out ratings, beside `popular`.

        `split` is `last-10` (or another number), `time` or `random`; the last two hold out a
        `holdout` share. `train` and `test` take the place of the stored ratings: each is a file, a
        data frame or a list of them, and `reading` holds keywords of `import_data` for both.
        `sample` tests that many users at most. `tune` first chooses options on a split of the
        training data, and `save` makes its winner the default. Other keywords are method options.
        Stored ratings never change.
        """
        from reelgraph.evaluation.experiment import MAX_N, evaluate

        if save and not tune:
            raise InputError("`save` stores the winner of tuning, so it needs `tune`.", "save")
        methods, n = checks.several(method, "method"), checks.whole(n, "n", 1, MAX_N)
        seed = checks.whole(seed, "seed", 0, 2**32 - 1)
        sample = None if sample is None else checks.whole(sample, "sample", 2, 2**32 - 1)
        on_step("Reading and splitting the ratings")
        if train is None and test is None and not reading:
            held = self._split_stored(split, holdout, seed)
        elif train is None or test is None or split is not None or holdout is not None:
            raise InputError(
                "Give `train` and `test` together, with no `split` or `holdout`."
                " Options for reading files go only with those two.",
                "test",
            )
        else:
            held = _split_given(train, test, dict(reading or {}), seed)
        found = evaluate(
            held, methods, options, n=n, seed=seed, sample=sample, tune=tune, on_step=on_step
        )
        if save:
            winner = found.tuned[0]
            on_step(f"Saving {winner.method}")
            self.set_default(winner.method, **winner.options)
            found = replace(found, notes=[*found.notes, f"The default is now {winner.method}."])
        return found

    def _split_stored(self, name: str | None, holdout: float | None, seed: int) -> "Split":
        from reelgraph.evaluation import split_named

        if holdout is not None and not 0 < checks.as_number(holdout) < 1:
            raise InputError(
                f"holdout must be a share between 0 and 1, such as 0.2, not {holdout!r}.", "holdout"
            )
        if not self._live.current().ratings.count:
            raise InputError(
                "There are no ratings to evaluate. Import some, or give `train` and `test`."
            )
        return split_named(self._live.store.read(), name, holdout and float(holdout), seed)


def _split_given(train: Any, test: Any, reading: dict[str, Any], seed: int) -> "Split":
    from reelgraph.evaluation import given
    from reelgraph.readers.datasets import read_dataset

    def read(sources: Any) -> "Dataset":
        return read_dataset(*sources if isinstance(sources, list | tuple) else [sources], **reading)

    for name in reading.keys() - _READING:
        raise InputError(f"`reading` takes no {name!r}.{suggest(name, _READING)}", "reading")
    if reading.get("scale") is not None:
        reading["scale"] = Scale.of(reading["scale"])
    return given(read(train), read(test), seed)
