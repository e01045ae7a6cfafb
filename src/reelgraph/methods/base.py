"""What a method is: a frozen dataclass of options that turns a history into evidence."""

import dataclasses
from abc import ABC, abstractmethod
from functools import cache
from typing import ClassVar

from reelgraph.methods.evidence import Evidence
from reelgraph.methods.options import Option
from reelgraph.snapshot import Snapshot, TableSpec
from reelgraph.snapshot.history import History


@dataclasses.dataclass(frozen=True)
class Configurable(ABC):
    name: ClassVar[str]

    @classmethod
    @cache
    def options(cls) -> dict[str, Option]:
        return {field.name: field.metadata["option"] for field in dataclasses.fields(cls)}


@dataclasses.dataclass(frozen=True)
class Method(Configurable):
    summary: ClassVar[str]
    # Whether it reads something learned, such as an item table, that is as old as the last refresh.
    learned: ClassVar[bool] = False
    # The values that tuning tries, by option.
    grid: ClassVar[dict[str, tuple[object, ...]]] = {}

    @abstractmethod
    def evidence(self, snapshot: Snapshot, history: History) -> Evidence: ...

    def table_spec(self) -> TableSpec | None:
        """The item table to keep ready while this is the default method."""
        return None

    def caveat(self, snapshot: Snapshot) -> str | None:
        """A limit of the method that this graph runs into."""
        return None

    def why_empty(self, snapshot: Snapshot, history: History) -> str:
        """Why there is no evidence for anything new, and what would help."""
        return "Nothing else is linked to what you liked. Rate a few more well-known items."
