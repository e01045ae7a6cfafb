"""What every store can do. One contract suite tests them all."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from reelgraph.domain.changes import Change

if TYPE_CHECKING:
    from reelgraph.domain.dataset import Dataset, GraphView


class Store(Protocol):
    """The only place where data is kept. Safe to use from many threads.

    Callers validate values. Failures of the database surface as `StoreError`.
    """

    def read(self) -> "Dataset":
        """The whole graph."""

    def view(self) -> "GraphView":
        """For looking up some rows, at no more cost than `read`."""

    def add(self, dataset: "Dataset") -> None:
        """Merge a dataset in. `Rate.overrules` says which of two ratings counts.

        Elsewhere, nulls keep what is there. Settings that differ from their defaults are
        stored too. Adding twice equals adding once.
        """

    def apply(self, changes: Sequence[Change]) -> list[Change]:
        """Make all the changes, in order and durably, or none. Returns those that took effect.

        Rating or hiding an item that is not stored raises `UnknownItemError`. Removing something
        that is not there does nothing.
        """

    def close(self) -> None: ...
