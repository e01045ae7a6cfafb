"""What every store can do. One contract suite tests them all."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from reelgraph.domain.changes import Change, Record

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

    def events(self, user: str) -> list[Record]:
        """A user's events in no set order, with each rating as one of the type "rating"."""

    def add(self, dataset: "Dataset") -> None:
        """Merge a dataset in. `Rate` and `Record` say which ratings and events are skipped.

        The rows for one attribute of an item take the place of the stored ones. Elsewhere, nulls
        keep what is there. The entries of its settings are stored too. Adding twice equals adding
        once.
        """

    def apply(self, changes: Sequence[Change]) -> list[Change]:
        """Make all the changes, in order and durably, or none. Returns those that took effect.

        A rating, event or hiding of an item that is not stored raises `UnknownItemError`. Removing
        something that is not there does nothing.
        """

    def close(self) -> None: ...
