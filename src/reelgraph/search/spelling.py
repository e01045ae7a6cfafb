"""This module reduces a title to its words, ignoring case, accents and punctuation."""

import re
import unicodedata
from itertools import islice
from typing import NamedTuple, TypeAlias

# A name is lower-case words with one space between them.
Name: TypeAlias = str

ARTICLES = frozenset({"the", "a", "an"})
DIGITS = {
    word: str(number)
    for words in (
        "one two three four five six seven eight nine ten eleven twelve thirteen",
        "i ii iii iv v vi vii viii ix x xi xii xiii",
    )
    for number, word in enumerate(words.split(), 1)
} | {
    word: str(10 * tens)
    for tens, word in enumerate(
        ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2
    )
}
# This maps words to their shorter spellings.
SHORT = DIGITS | {"doctor": "dr", "mister": "mr", "saint": "st", "versus": "vs", "brothers": "bros"}

_MOST_PARTS = 8  # At most this many bracketed names or subtitles of a title are read.
_PART_WORDS = frozenset({"part", "pt", "vol", "volume", "chapter", "episode"})
_YEAR = re.compile(r"\((\d{4})(?:[-–](?:\d{4})?)?\)")
_ALIAS = re.compile(r"^(?:a\.k\.a\.?|aka) ", re.IGNORECASE)
_LAST_ARTICLE = frozenset(
    {*ARTICLES, "le", "la", "les", "l", "un", "une", "il", "lo", "i", "gli", "el", "los", "las"}
    | {"una", "o", "os", "as", "der", "die", "das", "ein", "eine", "de", "het", "den", "det", "en"}
)
_INITIALS = re.compile(r"(?<=\b\w)\.(?=\w\b)")
_SIGNS = re.compile(r"(?<=\w)(\+\+|#)")
_SUBTITLE = re.compile(r"[:;/] | [-–—] |, or:? ")
_EXTRAS = (
    re.compile(
        r" (?:Part )?(?:\d|[IVX]{1,4})(?=: )"
    ),  # This is the 2 of "Ice Age 2: The Meltdown".
    re.compile(r" 3-?D\b"),
    re.compile(
        r"^(?!The |An? |My )\S+ \S+['’]s? "
    ),  # This is the author in "Bram Stoker's Dracula".
)


class _Folding(dict[int, str]):
    """This table for `str.translate` computes each character's entry on first use."""

    def __missing__(self, code: int) -> str:
        letters = unicodedata.normalize("NFKD", chr(code)).casefold()
        folded = "".join(
            letter if unicodedata.category(letter)[0] in "LNM" else " "
            for letter in letters
            if not "\u0300" <= letter <= "\u036f"
        )
        # Superscripts and fractions are words, and so is each character of a spaceless script.
        apart = unicodedata.category(chr(code)) == "No" or "\u4e00" <= chr(code) <= "\u9fff"
        self[code] = f" {folded} " if apart else folded
        return self[code]


_PLAIN = {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "\u0131": "i"}
_FOLDING = _Folding(
    {ord(case): plain for letter, plain in _PLAIN.items() for case in (letter, letter.upper())}
    | dict.fromkeys(map(ord, "'’`\u2018\u00b4\u02bc\u00ad"), "")
    | dict.fromkeys(map(ord, "&+"), " and ")
)


class Title(NamedTuple):
    """The main name comes first, then those in brackets. Year 0 means none."""

    names: list[Name]
    year: int


def fold(text: str) -> Name:
    """`Matrix, The` gives `the matrix`. A text of signs alone stays as it is."""
    if "," in text:
        rest, _, last = text.rpartition(",")
        if last.strip(" '’").lower() in _LAST_ARTICLE:
            text = f"{last} {rest}"
    if "." in text:
        text = _INITIALS.sub("", text)
    if "+" in text or "#" in text:
        text = _SIGNS.sub(lambda sign: " sharp " if sign[0] == "#" else " plus plus ", text)
    return " ".join(text.translate(_FOLDING).split() or text.split())


def split(title: str) -> tuple[list[str], int]:
    """`Seven (a.k.a. Se7en) (1995)` gives `["Seven", "Se7en"]` and 1995."""
    title, year = title.strip(), 0
    others: list[str] = []
    while title.endswith(")") and len(others) < _MOST_PARTS and (start := title.rfind("(")) > 0:
        if not year and (dated := _YEAR.fullmatch(title, start)):
            year = int(dated[1])
        else:
            others.append(_ALIAS.sub("", title[start + 1 : -1]))
        title = title[:start].rstrip()
    return [title, *reversed(others)], year


def parse(title: str) -> Title:
    texts, year = split(title)
    return Title([fold(text) for text in texts], year)


def without_spaces(name: Name) -> str:
    """Drop spaces, because people place them differently: Spider-Man, Spiderman."""
    return name.replace(" ", "")


def without_article(name: Name) -> Name:
    first, _, rest = name.partition(" ")
    return rest if rest and first in ARTICLES else name


def key_words(name: Name) -> list[str]:
    """Return the words that all spellings share: `the godfather part ii` gives `godfather 2`."""
    words = without_article(name).split()
    if len(words) == 1:  # Nine is not 9, nor is X 10.
        return words
    kept = [SHORT.get(word, word) for word in words if word != "the"]
    if not _PART_WORDS.isdisjoint(kept):
        pairs = zip(kept, [*kept[1:], ""], strict=True)
        kept = [word for word, after in pairs if not (word in _PART_WORDS and after.isdigit())]
    return kept or words


def shortenings(text: str, *, subtitle: bool) -> list[Name]:
    """Return the title without its series, author or "3D", and optionally its subtitle.

    A part's number is dropped only where the subtitle stays: `Che: Part Two` is not `Che`.
    """
    short = [extra.sub("", text) for extra in _EXTRAS if extra.search(text)]
    for cut in islice(_SUBTITLE.finditer(text), _MOST_PARTS):
        head, tail = text[: cut.start()], text[cut.end() :]
        if not _is_number(tail):
            short += [head, tail] if subtitle else [tail]
    return list(map(fold, short))


def _is_number(text: str) -> bool:
    return all(DIGITS.get(word, word).isdigit() for word in key_words(fold(text)))
