"""An attribute that is no relation: a number, flag, date or text for some of the items."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from reelgraph.domain.attributes import ISO_DATE, Link, Value, date_number
from reelgraph.runtime.compiler import Floats, Indexes, Mask
from reelgraph.runtime.forks import cached_property
from reelgraph.snapshot.texts import Packed, pack

Kind: TypeAlias = Literal["number", "flag", "date", "text"]


def kind_of_value(value: Value) -> Kind:
    if isinstance(value, int | float):
        return "flag" if isinstance(value, bool) else "number"
    return "date" if isinstance(value, str) and re.fullmatch(ISO_DATE, value) else "text"


@dataclass(frozen=True, eq=False)
class Column:
    """Entry `k` gives `items[k]` a number or, where that is NaN, a text. Flags are 1 and 0.

    Items ascend, and one with a list has several entries. `edits` replace all of an item's.
    """

    kind: Kind
    items: Indexes = field(default_factory=lambda: np.empty(0, np.uint32))
    numbers: Floats = field(default_factory=lambda: np.empty(0))
    texts: Packed = field(default_factory=lambda: Packed(pack([])))
    edits: Mapping[int, Value] = field(default_factory=dict)

    def get(self, item: int) -> Value:
        """A list of one text is that text, since a store keeps the two alike."""
        if item in self.edits:
            value = self.edits[item]
            return value[0].node if isinstance(value, list) and len(value) == 1 else value
        first, end = self.items.searchsorted(np.array([item, item + 1], np.uint32)).tolist()
        if first == end:
            return None
        if not np.isnan(number := float(self.numbers[first])):
            return bool(number) if self.kind == "flag" else number
        texts = self.texts.texts[first:end]
        return str(texts[0]) if len(texts) == 1 else [Link(text) for text in texts]

    def item_count(self) -> int:
        """How many items have a value."""
        kept = np.setdiff1d(self.items, self._edited)
        return len(kept) + sum(value is not None for value in self.edits.values())

    def numbers_where(self, test: Callable[[Floats], Mask], item_count: int) -> Mask:
        """The items whose number, or `date_number`, passes. The test must fail for NaN."""
        passes = np.zeros(item_count, np.bool_)
        numbers = self.texts.date_numbers if self.kind == "date" else self.numbers
        passes[self.items[test(numbers)]] = True
        passes[self._edited] = test(self._edited_numbers)
        return passes

    def items_with(self, text: str, item_count: int) -> Mask:
        """The items that have this text in any case."""
        passes, text = np.zeros(item_count, np.bool_), text.casefold()
        passes[self.items[self.texts.folded_places.get(text, [])]] = True
        passes[self._edited] = False
        passes[self._edited_texts.get(text, [])] = True
        return passes

    def with_edits(self, edits: Mapping[int, Value]) -> Self:
        kinds = {kind_of_value(value) for value in edits.values() if value is not None}
        kind = "text" if self.kind == "date" and "text" in kinds else self.kind
        return replace(self, kind=kind, edits={**self.edits, **edits})

    @cached_property
    def _edited(self) -> Indexes:
        return np.fromiter(self.edits, np.uint32)

    @cached_property
    def _edited_numbers(self) -> Floats:
        values = self.edits.values()
        if self.kind == "date":
            return np.array([date_number(v) if isinstance(v, str) else np.nan for v in values])
        return np.array([v if isinstance(v, int | float) else np.nan for v in values])

    @cached_property
    def _edited_texts(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for item, value in self.edits.items():
            if value and not isinstance(value, int | float):
                for text in [value] if isinstance(value, str) else (link.node for link in value):
                    found.setdefault(text.casefold(), []).append(item)
        return found
