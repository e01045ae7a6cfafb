"""This module finds the items that a title surely names. A guess could store a wrong rating."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from reelgraph.runtime.compiler import Array
from reelgraph.search import spelling
from reelgraph.search.spelling import Name, Title, key_words, without_spaces

# A name is the SAME as an item's main name, or a VARIANT (another of its names, or one without
# its article), or only ALIKE, which counts if the year is the same too.
SAME, VARIANT, ALIKE = range(3)
LETTERS_PER_TYPO = 12


class _YearIndex(NamedTuple):
    """This holds the items of one year, by the keys of their whole and shortened names."""

    whole: dict[str, list[int]]
    short: dict[str, list[int]]
    keys: list[str]


class Matcher:
    """`names[k]` belongs to item `owners[k]`. `titles` and `years` are by item."""

    def __init__(
        self, titles: Sequence[str], years: Array, names: Sequence[Name], owners: Array
    ) -> None:
        self._titles, self._years = titles, years
        # Sorted hashes take a tenth of a dict's memory.
        hashes = np.fromiter((hash(_key(name)) for name in names), np.int64, len(names))
        order = hashes.argsort()
        self._hashes, self._owners = hashes[order], owners[order]
        self._by_year: dict[int, _YearIndex] = {}

    def match(self, title: str, year: int | None, exists: Callable[[int], bool]) -> list[int]:
        """Return the items that fit best: none, one, or several that nothing tells apart."""
        wanted = spelling.parse(title)
        year = year or wanted.year
        ranked = defaultdict(list)
        for item in filter(exists, self.namesakes(wanted)):
            known = int(self._years[item])
            # Sources differ by a year, between a festival and the release.
            apart = abs(known - year) if known and year else None
            if apart not in (0, 1, None):
                continue
            fit = _fit(wanted.names, spelling.parse(self._titles[item]).names)
            if apart == 0 or fit != ALIKE:
                ranked[fit == ALIKE, 2 if apart is None else apart, fit].append(item)
        if ranked:
            return ranked[min(ranked)]
        return sorted(filter(exists, set(self._alike(title, year)))) if year else []

    def namesakes(self, title: Title) -> list[int]:
        """Return the items of any year that share a name with this title."""
        items: set[int] = set()
        for name in title.names:
            code = hash(_key(name))
            first, last = self._hashes.searchsorted(code), self._hashes.searchsorted(code, "right")
            items.update(self._owners[first:last].tolist())
        return sorted(items)

    def _alike(self, title: str, year: int) -> Iterator[int]:
        """Yield that year's items whose title differs by a subtitle, or by a typo if long."""
        of_year = self._of_year(year)
        text = spelling.split(title)[0][0]
        key = _key(spelling.fold(text))
        yield from of_year.short.get(key, ())
        # The given subtitle is kept: if the catalogue lacks it, it may mark another film.
        for short in spelling.shortenings(text, subtitle=False):
            yield from of_year.whole.get(_key(short), ())
        if typos := min(len(key) // LETTERS_PER_TYPO, 2):
            near = process.extract(key, of_year.keys, scorer=OSA.distance, score_cutoff=typos)
            for other, _, _ in near:
                if _digits(other) == _digits(key):
                    yield from of_year.whole[other]

    def _of_year(self, year: int) -> _YearIndex:
        if year not in self._by_year:
            whole, short = defaultdict(list), defaultdict(list)
            for item in np.flatnonzero(self._years == year).tolist():
                for text in spelling.split(self._titles[item])[0]:
                    whole[_key(spelling.fold(text))].append(item)
                    for name in spelling.shortenings(text, subtitle=True):
                        short[_key(name)].append(item)
            self._by_year[year] = _YearIndex(whole, short, list(whole))
        return self._by_year[year]


def _key(name: Name) -> str:
    return "".join(key_words(name))


def _digits(key: str) -> str:
    return "".join(filter(str.isdigit, key))


def _fit(wanted: list[Name], known: list[Name]) -> int:
    if list(map(without_spaces, wanted)) == list(map(without_spaces, known[: len(wanted)])):
        return SAME
    is_known = (any(_is_variant(name, other) for other in known) for name in wanted)
    return VARIANT if all(is_known) else ALIKE


def _is_variant(name: Name, known: Name) -> bool:
    """Allow a missing article, but not an added one: The Batman is not Batman."""
    article, known_article = (
        each.removesuffix(spelling.without_article(each)) for each in (name, known)
    )
    return _key(name) == _key(known) and article in ("", known_article)
