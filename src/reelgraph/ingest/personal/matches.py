"""This module matches a row to an item: by external id, then by id, then by title and year."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from reelgraph.domain.records import Match, Rating, Scale
from reelgraph.search.titles import SUGGESTIONS, Titles
from reelgraph.snapshot.texts import Texts

if TYPE_CHECKING:
    from reelgraph.readers.table import BadRow

UnmatchedReason: TypeAlias = Literal["not found", "several", "not a film"]


class Entry(NamedTuple):
    """This is one row of the file. `key` comes from a column that may hold ids or titles."""

    line: int
    key: str | None
    item: str | None
    title: str | None
    original_title: str | None
    year: int | None
    imdb_id: str | None
    tmdb_id: str | None
    is_film: bool
    rating: float | None
    timestamp: int | None


class Unmatched(NamedTuple):
    """This row was not stored. `candidates` are the items that it may mean."""

    line: int
    title: str
    year: int | None
    reason: UnmatchedReason
    candidates: tuple[Match, ...] = ()


class FileReport(NamedTuple):
    """`scale` is the file's; `ratings` are on the database's, one per item.

    Each of the `rows` is in `ratings`, `unmatched` or `bad_rows`, or counted in `notes`.
    """

    layout: str
    scale: Scale | None
    rows: int
    stored: int
    ratings: tuple[Rating, ...]
    unmatched: tuple[Unmatched, ...]
    bad_rows: "tuple[BadRow, ...]"
    notes: tuple[str, ...]


# A search costs far more than a match, and nobody reads suggestions for hundreds of rows.
MAX_SEARCHES = 50


class RowMatcher:
    def __init__(self, titles: Titles) -> None:
        self._titles = titles
        self._catalogue = titles.snapshot.catalogue
        self._searches = 0
        self._trusts_ids = True

    def holds_titles(self, keys: list[str]) -> bool:
        """Decide for a whole column, since `300` may be one film's id and another's title."""
        ids = sum(self._catalogue.ids.find(key) is not None for key in keys)
        return ids < len(keys) and ids < self.count_titles(keys)

    def count_titles(self, texts: Iterable[str]) -> int:
        return sum(bool(self._titles.match(text)) for text in texts)

    def is_titled(self, key: str | None, title: str | None) -> bool:
        item = self._catalogue.ids.find(key or "")
        return item is not None and item in self._titles.match(title or "")

    def are_release_years(self, keys: Iterable[str | None], cells: Iterable[str | None]) -> bool:
        """Tell whether most cells hold the year of the item whose title or id is beside them."""
        fits = [
            self._same_year(int(year[0]), item)
            for key, cell in zip(keys, cells, strict=True)
            if key and (year := re.search(r"\b[0-9]{4}\b", cell or ""))
            for item in [*self._titles.match(key), self._catalogue.ids.find(key)][:1]
            if item is not None
        ]
        return fits.count(True) > fits.count(False)

    def check_ids(self, entries: Iterable[Entry]) -> None:
        """Stop trusting the ids if years contradict half of them: the rest fit by chance."""
        items = ((e.year, self._catalogue.ids.find(e.item)) for e in entries if e.item)
        fits = [self._same_year(year, item) for year, item in items if item is not None]
        self._trusts_ids = fits.count(False) < max(fits.count(True), 1)

    def match(self, entry: Entry) -> int | Unmatched:
        items = self._items(entry)
        if len(items) == 1:
            return items[0]
        label = entry.title or entry.item or (entry.imdb_id and f"tt{entry.imdb_id}")
        missed = Unmatched(entry.line, label or entry.tmdb_id or "", entry.year, "not found")
        if items:
            return missed._replace(reason="several", candidates=(*self._titles.most_rated(items),))
        if not entry.is_film:
            return missed._replace(reason="not a film")
        if not entry.title:
            return missed
        near = self._titles.most_rated(self._titles.namesakes(entry.title))
        # A row with a year comes from an export, and is seldom a typo.
        if not near and not entry.year and self._searches < MAX_SEARCHES:
            self._searches += 1
            near = self._titles.search(entry.title, SUGGESTIONS)
        return missed._replace(candidates=tuple(near))

    def _items(self, entry: Entry) -> list[int]:
        # TMDB gives its series the same numbers as its films.
        by_tmdb = self._by_tmdb.get(_number(entry.tmdb_id), []) if entry.is_film else []
        by_id = [
            item
            for item in self._by_imdb.get(_number(entry.imdb_id), by_tmdb)
            if not self._is_another(entry, item)
            and (
                self._same_year(entry.year, item) is not False
                or item in self._titles.namesakes(entry.title or "")
            )
        ]
        if len(by_id) == 1 or not entry.is_film:
            return by_id
        by_title = self._by_title(entry)
        if by_id:
            return [item for item in by_title if item in by_id] or by_id
        own = self._catalogue.ids.find(entry.item) if entry.item and self._trusts_ids else None
        if own is None or self._same_year(entry.year, own) is False:
            return by_title
        # Beside a title or an external id, the id may be another catalogue's.
        if entry.title:
            agrees = own in by_title or self._catalogue.titles[own] == entry.title
            return [own] if agrees else by_title
        return [] if entry.imdb_id or entry.tmdb_id else [own]

    def _same_year(self, year: int | None, item: int) -> bool | None:
        """Allow one year of difference between sources. Return None if a year is unknown."""
        known = year and self._titles.describe(item).year
        return abs(known - year) <= 1 if known and year else None

    def _by_title(self, entry: Entry) -> list[int]:
        for title in filter(None, (entry.title, entry.original_title)):
            found = self._titles.match(title, entry.year)
            if items := [item for item in found if not self._is_another(entry, item)]:
                return items
        return []

    def _is_another(self, entry: Entry, item: int) -> bool:
        known = entry.imdb_id and self._catalogue.imdb_ids[item]
        return bool(entry.imdb_id and known and _number(known) != _number(entry.imdb_id))

    @cached_property
    def _by_imdb(self) -> dict[str, list[int]]:
        return self._by_number(self._catalogue.imdb_ids)

    @cached_property
    def _by_tmdb(self) -> dict[str, list[int]]:
        return self._by_number(self._catalogue.tmdb_ids)

    def _by_number(self, ids: Texts[str | None]) -> dict[str, list[int]]:
        items = defaultdict(list)
        for item, text in enumerate(ids.all()):
            if _number(text) and self._titles.exists(item):
                items[_number(text)].append(item)
        return items


def _number(external_id: str | None) -> str:
    """Drop the leading zeros, because spreadsheets drop them too."""
    return (external_id or "").lstrip("0")
