"""This module indexes a catalogue's titles on first use, and finds items by title."""

import threading
import weakref
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from reelgraph.domain.errors import AmbiguousTitleError, NotFoundError
from reelgraph.domain.records import Match
from reelgraph.runtime.compiler import Array
from reelgraph.search import spelling
from reelgraph.search.matcher import Matcher
from reelgraph.search.searcher import Searcher
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.catalogue import Catalogue

MAX_LISTED = 10
SUGGESTIONS = 3
# A score is multiplied by these for a name in brackets, and for a different year.
OTHER_NAME, OTHER_YEAR = 0.97, 0.8


class _Index:
    def __init__(self, titles: list[str], stated_years: Array) -> None:
        self.titles, self.stated_years = titles, stated_years
        self.names: list[str] = []
        counts, years = [], []
        for title in titles:
            texts, year = spelling.split(title)
            self.names += map(spelling.fold, texts)
            counts.append(len(texts))
            years.append(year)
        self.owners = np.arange(len(titles)).repeat(np.array(counts, np.intp))
        self.is_main = np.diff(self.owners, prepend=-1) > 0
        self.years = np.where(stated_years, stated_years, np.array(years, np.int32))

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.titles, self.years, self.names, self.owners)

    @cached_property
    def searcher(self) -> Searcher:
        return Searcher(self.names, self.years[self.owners])


class TitleIndexes:
    """This keeps the newest index, which is reused until a title or a year changes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # The reference is weak, or it would keep an old snapshot's whole file mapped.
        self._source: Callable[[], object] = lambda: None
        self._index = _Index([], np.empty(0, np.int32))

    def of(self, snapshot: Snapshot) -> "Titles":
        catalogue = snapshot.catalogue
        with self._lock:
            if self._source() is not catalogue.titles:
                titles, years, index = catalogue.titles.all(), catalogue.years, self._index
                if titles != index.titles or not np.array_equal(years, index.stated_years):
                    self._index = _Index(titles, years.copy())
                self._source = weakref.ref(catalogue.titles)
            return Titles(snapshot, self._index)


class Titles:
    """This finds titles in one snapshot. An item is given as its index in the catalogue."""

    def __init__(self, snapshot: Snapshot, index: _Index) -> None:
        self.snapshot = snapshot
        self._catalogue: Catalogue = snapshot.catalogue
        self._index = index

    def search(self, text: str, n: int) -> list[Match]:
        """Return the best fits, the most rated first among equals. A blank text fits all."""
        if text.strip():
            scores = self._scores(text)
            items = np.flatnonzero((scores > 0) & self._catalogue.visible)
        else:
            scores = np.zeros(len(self._catalogue.visible))
            items = np.flatnonzero(self._catalogue.visible)
        steps = (scores[items] * 100).round().astype(np.int64)
        worse = -(steps << 32 | self._counts[items].astype(np.int64))
        if len(items) > n:
            # Few items beat the n-th; any number may tie with it, and those are in order of id.
            last = np.partition(worse, n - 1)[n - 1]
            tied = np.flatnonzero(worse == last)
            first = self._catalogue.ids.ranks[items[tied]].argsort(kind="stable")[:n]
            kept = np.append(np.flatnonzero(worse < last), tied[first])
            items, worse, steps = items[kept], worse[kept], steps[kept]
        order = np.lexsort((self._catalogue.ids.ranks[items], worse))[:n]
        return list(map(self.describe, items[order].tolist(), (steps[order] / 100).tolist()))

    def match(self, title: str, year: int | None = None) -> list[int]:
        """Return the items that the title surely names, even hidden ones, which can be rated."""
        return self._index.matcher.match(title, year, self.exists)

    def namesakes(self, title: str) -> list[int]:
        """Return the visible items that share a name with this title, whatever their year."""
        found = self._index.matcher.namesakes(spelling.parse(title))
        return [item for item in found if self._catalogue.visible[item]]

    def find(self, title: str, year: int | None = None) -> Match:
        items = self.match(title, year)
        if len(items) == 1:
            return self.describe(items[0])
        wanted = f"{title!r} of {year}" if year else repr(title)
        if items:
            raise AmbiguousTitleError(
                f"{wanted} names {len(items)} items: {listed(self.most_rated(items))}."
                " Add the year in brackets, or give the id.",
                "title",
            )
        near = listed(self.search(title, SUGGESTIONS))
        hint = f"Did you mean {near}?" if near else "Look for it with `search`, or add the item."
        raise NotFoundError(f"No item has the title {wanted}. {hint}")

    def exists(self, item: int) -> bool:
        ids = self._catalogue.ids
        return not ids.deleted or ids.find(ids[item]) == item

    def most_rated(self, items: Iterable[int]) -> list[Match]:
        ranks = self._catalogue.ids.ranks
        ordered = sorted(items, key=lambda item: (-int(self._counts[item]), ranks[item]))
        return list(map(self.describe, ordered[:MAX_LISTED]))

    def describe(self, item: int, score: float = 1.0) -> Match:
        catalogue, year = self._catalogue, int(self._index.years[item]) or None
        count = int(self._counts[item])
        return Match(catalogue.ids[item], catalogue.titles[item], score, year, count)

    @property
    def _counts(self) -> Array:
        return self.snapshot.ratings.raters

    def _scores(self, text: str) -> Array:
        """Score each item by its best name, and lower the score where the year differs."""
        index, wanted = self._index, spelling.parse(text)
        by_name = index.searcher.scores(wanted.names[0])
        scores: Array = by_name[index.is_main]
        others = np.flatnonzero(~index.is_main & (by_name > 0))
        np.maximum.at(scores, index.owners[others], by_name[others] * np.float32(OTHER_NAME))
        if wanted.year:
            scores[index.years != wanted.year] *= OTHER_YEAR
        return scores


def listed(matches: Iterable[Match]) -> str:
    """List candidates for a message, each with its id, and its year if the title lacks it."""
    return "; ".join(
        f"{title}{f' ({year})' if year and f'({year}' not in title else ''}, id {item}"
        for item, title, _, year, _ in matches
    )
