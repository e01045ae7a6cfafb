"""This module lists the usual names of columns, and compares and checks names."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

from reelgraph.domain.errors import InputError, suggest

# This maps meanings to the columns that the caller named. None means that there is none.
Named: TypeAlias = Mapping[str, str | None]

THINGS = ("item", "movie", "film", "book", "product", "track", "song", "game", "anime", "article")
_PEOPLE = ("user", "customer", "reviewer", "member", "visitor", "reader", "account")

# Each meaning has ranks of names, the surest first. Two columns of one rank are ambiguous.
USUAL_NAMES: dict[str, tuple[tuple[str, ...], ...]] = {
    "user": (
        ("userid",),
        ("uid", *(f"{who}id" for who in _PEOPLE)),
        _PEOPLE,
        ("username", "userids", "users"),
    ),
    "item": (
        ("itemid", "movieid"),
        ("iid", "businessid", "recipeid", "contentid", "videoid", *(f"{x}id" for x in THINGS)),
        ("parentasin",),  # Amazon describes products by this id, and their variants have an asin
        ("asin", "isbn", "sku"),
        (*THINGS, "artistid", "isbn13", "itemids", "items"),
    ),
    "rating": (
        ("rating", "score", "stars", "yourrating", "myrating", "userrating", "bookrating"),
        ("ratings", "overall", "starrating", "movierating", "reviewscore", "rate", "grade"),
    ),
    "timestamp": (
        ("timestamp", "unixreviewtime", "unixtime", "ts", "tstamp", "epoch"),
        ("ratedat", "daterated", "ratingdate", "ratedon", "datetime", "eventtime"),
        ("date", "reviewdate", "reviewtime", "createdat", "watchedat", "watcheddate"),
        ("time", "when", "updatedat"),
    ),
    "title": (
        ("title", "primarytitle", *(f"{x}title" for x in THINGS)),
        tuple(f"{x}name" for x in THINGS),
        ("originaltitle", *THINGS),
    ),
    "year": (
        ("year", "releaseyear", "startyear", "yearofpublication", "publicationyear"),
        ("releasedate", "released", "yearpublished", "originalpublicationyear"),
    ),
    "genres": (("genres", "genre"), ("categories", "category", "class", "listedin")),
    "imdb_id": (("imdbid", "tconst", "const", "imdb"),),
    "tmdb_id": (("tmdbid", "tmdb"),),
    "name": (("name",), ("personname", "fullname", "displayname", "primaryname"), ("username",)),
    "tag": (("tag",),),
    "person": (("personid", "nconst"), ("person",)),
    "job": (("job",),),
    "role": (("character", "characters"), ("role",)),
    "billing": (("billing", "order", "ordering", "castorder"),),
    "directors": (("directors", "director"),),
    "actors": (("actors", "cast", "actor", "starring"),),
    "crew": (("crew",),),
}
_KNOWN = {name for ranks in USUAL_NAMES.values() for rank in ranks for name in rank} | {"id"}


def plain(name: str) -> str:
    """Normalise a name: `User-ID`, `user_id:token` and `User Id (required)` give `userid`."""
    return re.sub(r":(token|float)\w*$|(?<=.)[(\[].*|[\W_]", "", name.strip().casefold())


def words(name: str) -> str:
    """Split a name into words: `StockCode` and `stock_code:token` give `stock code`."""
    name = re.sub(r":(token|float)\w*$", "", name)
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().casefold()


def usual_columns(meaning: str, columns: Iterable[str]) -> list[str]:
    """Return the columns whose names are in the best rank of usual names for this meaning."""
    names = {column: plain(column) for column in columns}
    ranks = ([c for c, name in names.items() if name in rank] for rank in USUAL_NAMES[meaning])
    return next(filter(None, ranks), [])


def check_named(columns: object, meanings: Collection[str], example: str) -> Named:
    """Check the caller's `columns` option, and return it with column numbers as text."""
    if not isinstance(columns, Mapping):
        raise InputError(f"columns must map meanings to names: {example}.", "columns")
    for meaning in columns:
        if meaning not in meanings:
            choices = suggest(str(meaning), meanings)
            raise InputError(f"A column cannot mean {meaning!r}.{choices}", "columns")
    return {meaning: None if name is None else str(name) for meaning, name in columns.items()}


def quoted(text: str) -> str:
    return f'"{text}"' if re.search(r"[^\w:.-]", text) else text


def flag(meaning: str, column: str = "NAME") -> str:
    """Return the command-line flag that gives a column this meaning."""
    word = {"user": "user", "item": "item", "rating": "rating", "timestamp": "time"}.get(meaning)
    column = quoted(column)
    return f"--{word}-column {column}" if word else f"--column {meaning}={column}"


def stem(name: str) -> str:
    """Return a table's name without folder and endings: `ml/Ratings.csv.gz` gives `ratings`."""
    name = re.split(r"/|, sheet ", name)[-1].casefold()
    return name if name.startswith("u.") else name.partition(".")[0]


def count_names(cells: Iterable[str], also: Collection[str] = ()) -> int:
    """Count the different usual column names in a row."""
    found = {plain(cell) for cell in cells if len(cell) < 100}
    return len(found & (_KNOWN | {plain(name) for name in also if not name.isdigit()}))
