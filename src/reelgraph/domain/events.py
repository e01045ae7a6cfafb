"""Types of event, and how each is read: for an item, against it, or not at all."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Literal, TypeAlias, cast

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError, suggest

Reading: TypeAlias = Literal[
    "weak", "medium", "strong", "remove", "return", "dislike", "dismiss", "ignore"
]

# The one type that does not repeat: of a user's ratings of an item, only the newest is kept.
RATING = "rating"
# The type of an event that names none.
INTERACTION = "interaction"
MAX_TYPE_LENGTH = 100
MAX_TYPES = 1_000
MAX_VALUE = 1e15

READINGS: Mapping[Reading, str] = {
    "weak": "weak interest, like a view",
    "medium": "medium interest, like a play or adding to a cart",
    "strong": "strong interest, like a purchase or a like",
    "remove": "cancels medium or weak interest, like a skip or removing from a cart",
    "return": "cancels the strongest interest, like a return",
    "dislike": "counts against the item",
    "dismiss": "keeps the item out of the user's lists",
    "ignore": "is stored, and counts for nothing",
}

# Word stems, as regular expressions.
_STRONG = (
    "interaction|lik|lov|favou?rit|fav|purchas|buy|bought|ordered|booked|recommend(?!ation|ed \\w)"
    "|transaction|paid|conversion|thumbs? ?up|up ?vot|check ?in|kauf|achat|compra"
    "|(order|checkout|booking|payment) complet|complet\\w* (order|checkout|booking|payment)"
)
_MEDIUM = (
    "add(to\\w+)?|cart|basket|checkout|wish(list)?|sav|bookmark|follow|subscrib|shar|comment|review"
    "|download|watch(list)?|(re)?play|listen|stream|complet|finish|rat|rent|borrow"
)
_WEAK = "(page|detail)?view|pv|visit|click|read|open|search|brows|detail|seen"
# These are strong only if the type has no other known word: "order viewed" is a view.
_THINGS = "order|book|pay|sale(?!s)|recommend"
# An order that is "not shipped" is still wanted, so "not" does not turn these around.
_FULFILLED = "shipped|deliver"
_NOT = "((do|did)? ?n[o ]?t ?|no ?|never )"
_UNDO = "(un(do)? ?)"
_REMOVE = "remov(efrom\\w+)?|delet"
_DISLIKE = "dis ?lik|hated?|reject|dropp|thumbs? ?down|down ?vot"
_DISMISS = "dismiss|hid|hidden|block|not ?interest"
_RETURN = "return(?!ing)|refund|charge ?back|cancell?|retour|storn|devoluci.n"
_ENDING = "(e|e?d|e?s|ing|al|ation)?"
# Words that say nothing, and that types such as "ProductViewed" join to those that do.
_OTHER = "product|item|content|article|video|song|track|page|initiate|begin|start|to|from"
_LONGEST_WORD = 20


def _beside(one: str, other: str) -> str:
    """Both stems, in either order."""
    return f"({one})\\w* (\\w+ )*({other})|({other})\\w* (\\w+ )*({one})"


# The first rule that finds one of its stems wins, so "remove from cart" is not read as "cart".
_RULES: Sequence[tuple[Reading, str]] = (
    ("ignore", f"fail|skip\\w* (intro|ad|recap|credit)|{_UNDO}({_DISLIKE}|{_DISMISS})"),
    ("ignore", _beside(_REMOVE, _DISLIKE)),
    ("dismiss", _DISMISS),
    ("dislike", f"{_DISLIKE}|{_NOT}({_STRONG}|{_THINGS})"),
    ("return", f"{_RETURN}|{_UNDO}({_STRONG}|{_THINGS}|{_FULFILLED})|{_beside(_REMOVE, _STRONG)}"),
    ("remove", f"{_REMOVE}|skipp?|({_UNDO}|{_NOT})({_MEDIUM}|{_WEAK})"),
    ("ignore", "impression|shown"),
    ("strong", _STRONG),
    ("medium", _MEDIUM),
    ("weak", _WEAK),
    ("strong", f"{_THINGS}|{_FULFILLED}"),
)


def event_type(given: object) -> str:
    """The stored name of a type: in lower case, with single spaces."""
    if given is None:
        return INTERACTION
    return " ".join(checks.text(given, "event", MAX_TYPE_LENGTH).lower().split())


def is_rating(event: str) -> bool:
    """Whether the value of an event of this type is a rating."""
    return event in (RATING, "rate", "rated")


@lru_cache(maxsize=MAX_TYPES)
def usual_reading(event: str) -> Reading | None:
    """What the words of a type say. None if they are unknown."""
    given = re.findall(r"[^\W_]+", event[:MAX_TYPE_LENGTH].lower())
    words = " ".join(_parted(word) or word for word in given)
    for reading, stems in _RULES:
        if re.search(rf"\b({stems}){_ENDING}\b", words):
            return reading
    return None


@lru_cache(maxsize=MAX_TYPES)
def _parted(word: str) -> str | None:
    """The known words that make up a word, if any do. "OrderCancelled" is stored as one word."""
    known = re.compile(f"({'|'.join(stems for _, stems in _RULES)}|{_OTHER}){_ENDING}")
    if known.fullmatch(word):
        return word
    for end in range(min(len(word) - 1, _LONGEST_WORD), 1, -1):
        if known.fullmatch(word[:end]) and (rest := _parted(word[end:])):
            return f"{word[:end]} {rest}"
    return None


def reading_of(event: str, stated: Mapping[str, str] | None) -> Reading:
    """`stated` is the setting `event_types`. An unknown word counts as little as a view."""
    return cast("Reading | None", (stated or {}).get(event)) or usual_reading(event) or "weak"


def checked_reading(given: object) -> Reading:
    reading = str(given).strip().lower()
    if reading not in READINGS:
        choices = suggest(reading, READINGS)
        raise InputError(f"An event cannot be read as {given!r}.{choices}", "reading")
    return cast(Reading, reading)
