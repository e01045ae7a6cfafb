"""This module scores how well each name fits the text that someone has typed so far."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from reelgraph.runtime.compiler import Array
from reelgraph.search.spelling import ARTICLES, SHORT, Name, without_article, without_spaces

# Scores come in few steps, so that popularity decides among names that fit about equally.
WHOLE, WHOLE_BUT_ARTICLE, START, EVERY_WORD, RUN_TOGETHER = 1.0, 0.95, 0.9, 0.8, 0.75
NOTHING_LEFT_OVER = 0.05
LOWEST = 0.25
# A typed word is worth this much, depending on how it matches a word of the name.
BEGUN, ONE_TYPO, TWO_TYPOS, BEGUN_WITH_TYPO = 0.95, 0.85, 0.7, 0.65
MAX_WORDS = 16
WORD_WEIGHT, MAX_WEIGHT = 2, 8  # Each letter adds 1 to the weight of a word, up to the maximum.
# These shares of the text's worth count as all of its words, and as most of them.
ALL_WORDS, MOST_WORDS = 0.94, 0.6
# A word may have one typo, and then two, from these numbers of letters on.
ONE_TYPO_LENGTH, TWO_TYPOS_LENGTH = 4, 7


class Searcher:
    """This index keeps all words sorted, each with its names, so a prefix is one slice."""

    def __init__(self, names: Sequence[Name], years: Array) -> None:
        self._years = years
        bare = list(map(without_article, names))
        self._names = names
        self._has_article = np.array(list(map(str.__ne__, names, bare)), np.bool_)
        keys = list(map(without_spaces, bare))
        order = sorted(range(len(keys)), key=keys.__getitem__)
        self._keys, self._key_names = [keys[name] for name in order], np.array(order, np.intp)

        words = " ".join(names).split(" ") if names else []
        self._words = sorted(set(words))
        places = {word: place for place, word in enumerate(self._words)}
        codes = np.fromiter(map(places.__getitem__, words), np.uint32, len(words))
        counts = np.array([name.count(" ") + 1 for name in names], np.intp)
        self._postings = np.arange(len(names), dtype=np.uint32).repeat(counts)[codes.argsort()]
        self._starts = np.append(0, np.bincount(codes).cumsum())
        self._lengths = np.array([name.count(" ") + 1 for name in bare], np.uint16)

    def scores(self, text: Name) -> Array:
        """Return a score from 0 to 1 for each name."""
        bare = without_article(text)
        scores = self._by_words(bare.split()[:MAX_WORDS])
        key = without_spaces(bare)
        first, last = _span(self._keys, key)
        begun = self._key_names[first:last]
        scores[begun] = np.where(scores[begun] > RUN_TOGETHER, START, RUN_TOGETHER)
        for name in self._key_names[first : bisect_left(self._keys, key + "\0")].tolist():
            if without_spaces(self._names[name]) == without_spaces(text):
                scores[name] = WHOLE
            else:
                scores[name] = WHOLE_BUT_ARTICLE if bare == text else START
        if text in ARTICLES:
            with_article = np.flatnonzero((scores > 0) & self._has_article)
            scores[with_article] = np.maximum(scores[with_article], START)
        return scores

    def _by_words(self, words: list[str]) -> Array:
        """Score names by their words. Long words weigh more, and a missing word is penalised."""
        weights = [
            1 if word in ARTICLES else min(len(word) + WORD_WEIGHT, MAX_WEIGHT) for word in words
        ]
        total = np.zeros(len(self._names), np.float32)
        for place, (word, weight) in enumerate(zip(words, weights, strict=True), 1):
            worth = np.zeros_like(total)
            for first, last, value in sorted(self._word_matches(word), key=lambda each: each[2]):
                worth[self._postings[self._starts[first] : self._starts[last]]] = value
            if place > 1 and len(word) == 4 and word.isdecimal():
                worth[self._years == int(word)] = 1.0
            total += worth * (weight / sum(weights))
        scores: Array = EVERY_WORD * np.where(total > ALL_WORDS, total, total * total)
        scores[(self._lengths <= len(words)) & (total > MOST_WORDS)] += NOTHING_LEFT_OVER
        scores[scores < LOWEST] = 0
        return scores

    def _word_matches(self, word: str) -> Iterator[tuple[int, int, float]]:
        """Yield the ranges of known words that this word may mean, each with its worth."""
        yield *_span(self._words, word), BEGUN
        short = SHORT.get(word, word)
        for same in {word, short, *(other for other in SHORT if SHORT[other] == short)}:
            yield bisect_left(self._words, same), bisect_left(self._words, same + "\0"), 1.0
        if len(word) < ONE_TYPO_LENGTH or word.isdecimal():
            return
        for place, typos in _near(word, self._words, 1 if len(word) < TWO_TYPOS_LENGTH else 2):
            yield place, place + 1, ONE_TYPO if typos == 1 else TWO_TYPOS
        if len(word) > ONE_TYPO_LENGTH:
            first, last = _span(self._words, word[0])
            beginnings = [other[: len(word)] for other in self._words[first:last]]
            for place, _ in _near(word, beginnings, 1):
                yield first + place, first + place + 1, BEGUN_WITH_TYPO


def _span(ordered: list[str], prefix: str) -> tuple[int, int]:
    return bisect_left(ordered, prefix), bisect_left(ordered, prefix + "\U0010ffff")


def _near(word: str, others: list[str], typos: int) -> list[tuple[int, int]]:
    found = process.extract(word, others, scorer=OSA.distance, score_cutoff=typos, limit=None)
    return [(place, int(distance)) for _, distance, place in found]
