"""Columns of text that are decoded when first read and changed without being copied."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np

from reelgraph.domain.attributes import date_number
from reelgraph.runtime.compiler import Array, Floats
from reelgraph.runtime.forks import cached_property

Text = TypeVar("Text", str, str | None)

_MANY = 32


def pack(texts: Sequence[str | None]) -> Array:
    return np.frombuffer(bytearray(json.dumps(texts, separators=(",", ":")), "ascii"), np.uint8)


@dataclass(frozen=True, eq=False)
class Packed:
    array: Array

    @cached_property
    def texts(self) -> list[Any]:
        decoded: list[Any] = json.loads(self.array.tobytes())
        return decoded

    @cached_property
    def indexes(self) -> dict[str, int]:
        return {text: index for index, text in enumerate(self.texts)}

    @cached_property
    def folded_places(self) -> dict[str, list[int]]:
        return _by_folded_text(enumerate(self.texts))

    @cached_property
    def date_numbers(self) -> Floats:
        """For texts that are all dates."""
        return np.array([date_number(text) if text else np.nan for text in self.texts])


def _by_folded_text(texts: Iterable[tuple[int, str | None]]) -> dict[str, list[int]]:
    """Where each text stands, whatever its case."""
    places: dict[str, list[int]] = {}
    for index, text in texts:
        if text is not None:
            places.setdefault(text.casefold(), []).append(index)
    return places


@dataclass(frozen=True, eq=False)
class Texts(Generic[Text]):
    """`edits` replace packed values, or lie beyond their end."""

    packed: Packed
    size: int
    edits: Mapping[int, Text] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Text:
        return self.edits[index] if index in self.edits else self.packed.texts[index]

    def take(self, indexes: Iterable[int]) -> list[Text]:
        texts, edits = self.packed.texts, self.edits
        if edits:
            return [edits[index] if index in edits else texts[index] for index in indexes]
        return [texts[index] for index in indexes]

    def all(self) -> list[Text]:
        return self.take(range(self.size))

    def find_folded(self, text: str) -> list[int]:
        """The indexes that have this text in any case."""
        packed = self.packed.folded_places.get(text := text.casefold(), ())
        return [index for index in packed if index not in self.edits] + self._edited.get(text, [])

    @cached_property
    def _edited(self) -> dict[str, list[int]]:
        return _by_folded_text(self.edits.items())

    def with_edits(self, edits: Mapping[int, Text]) -> Self:
        if not edits:
            return self
        size = max(self.size, max(edits, default=-1) + 1)
        return replace(self, size=size, edits={**self.edits, **edits})


@dataclass(frozen=True, eq=False)
class Ids(Texts[str]):
    """Packed ids are in text order; new ones follow. A deleted id's index is never used again."""

    moved: Mapping[str, int | None] = field(default_factory=dict)
    deleted: int = 0

    def find(self, text: str) -> int | None:
        if text in self.moved:
            return self.moved[text]
        ordered = self.packed.texts
        index = bisect_left(ordered, text)
        return index if index < len(ordered) and ordered[index] == text else None

    def find_all(self, texts: Sequence[str]) -> list[int | None]:
        """`find` for each. A dictionary takes long to make, and so is only worth it for many."""
        if len(texts) < _MANY:
            return [*map(self.find, texts)]
        found = [*map(self.packed.indexes.get, texts)]
        return [*map(self.moved.get, texts, found)] if self.moved else found

    @cached_property
    def ranks(self) -> Floats:
        """Numbers that order indexes as their ids are ordered as text."""
        ranks = np.arange(self.size, dtype=np.float64)
        added = sorted(self.edits, key=self.edits.__getitem__)
        for place, index in enumerate(added, 1):
            before = bisect_left(self.packed.texts, self.edits[index]) - 1
            ranks[index] = before + place / (len(added) + 1)
        return ranks

    def present(self) -> list[int]:
        """The indexes that are not deleted, in text order."""
        order: list[int] = self.ranks.argsort(kind="stable").tolist()
        return [index for index in order if not self.deleted or self.find(self[index]) == index]

    def with_added(self, texts: Iterable[str]) -> Self:
        added = dict(enumerate(texts, self.size))
        moved = {**self.moved, **{text: index for index, text in added.items()}}
        return replace(self.with_edits(added), moved=moved)

    def without(self, text: str) -> Self:
        return replace(self, moved={**self.moved, text: None}, deleted=self.deleted + 1)
