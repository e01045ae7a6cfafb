"""Types of event, and how each is read: for an item, against it, or not at all."""

import re
from collections.abc import Mapping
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

# Word stems. The first reading that has one of a type's words wins, so "remove from cart" is not
# read as "cart".
_STRONG = (
    "interaction|lik|lov|favou?rit|fav|recommend|purchas|buy|bought|order|transaction|paid|book"
    "|thumbs? ?up|up ?vot|deliver|shipp|check ?in|kauf|achat|compra"
)
_MEDIUM = (
    "add(to\\w+)?|cart|basket|checkout|wish(list)?|sav|bookmark|follow|subscrib|shar|comment|review"
    "|download|watch|play|listen|stream|complet|finish|rat|rent|borrow"
)
_WEAK = "(page|detail)?view|pv|visit|click|read|open|search|brows|detail|seen"
_NOT = "(un|not? ?|never )"
_STEMS: Mapping[Reading, str] = {
    "dismiss": "dismiss|hid|hidden|block|not ?interest",
    "dislike": f"dislik|hated?|reject|dropp|thumbs? ?down|down ?vot|(not? ?|never )({_STRONG})",
    "return": f"return(?!ing)|refund|cancell?|un({_STRONG})|retour|storn|devoluci.n",
    "remove": f"remov(efrom\\w+)?|delet|skipp?|{_NOT}({_MEDIUM}|{_WEAK})",
    "ignore": "impression|shown",
    "strong": _STRONG,
    "medium": _MEDIUM,
    "weak": _WEAK,
}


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
    words = re.sub(r"[\W_]+", " ", event.lower())
    for reading, stems in _STEMS.items():
        if re.search(rf"\b({stems})(e|e?d|e?s|ing|al|ation)?\b", words):
            return reading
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
