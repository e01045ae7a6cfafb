"""This module lists the usual names of columns, and compares and checks names."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

from reelgraph.domain.errors import InputError, suggest
from reelgraph.readers.films import columns as films

# This maps meanings to the columns that the caller named. None means that there is none.
Named: TypeAlias = Mapping[str, str | None]

THINGS = ("item", "movie", "film", "book", "product", "track", "song", "game", "anime", "article")
_PEOPLE = ("user", "customer", "reviewer", "member", "visitor", "reader", "account")

# Each meaning has ranks of names, the surest first. Two columns of one rank are ambiguous.
USUAL_NAMES: dict[str, tuple[tuple[str, ...], ...]] = {
    "user": (
        ("userid",),
        ("uid", "userpseudoid", *(f"{who}id" for who in _PEOPLE)),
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
        (
            "ratedat",
            "daterated",
            "ratingdate",
            "ratedon",
            "datetime",
            "eventtime",
            "eventtimestamp",
        ),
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
    "name": (("name",), ("personname", "fullname", "displayname", "primaryname"), ("username",)),
    "hidden": (("hidden",),),
    "tag": (("tag",),),
    **films.USUAL_NAMES,
}
# These are looked for only in a table that has users and items.
LOG_NAMES: dict[str, tuple[tuple[str, ...], ...]] = {
    "event": (
        ("eventtype", "actiontype", "interactiontype", "behaviortype", "behaviourtype"),
        ("event", "eventname", "activitytype", "feedbacktype", "transactiontype"),
        ("action", "actionname", "interaction", "behavior", "behaviour", "activity"),
        ("feedback", "reaction"),
    ),
    "value": (
        ("eventvalue",),
        ("quantity", "qty", "quantityordered", "orderquantity", "itemquantity", "productquantity"),
        ("plays", "playcount", "playcounts", "listens", "listencount", "units", "count"),
        ("value",),
        ("views", "viewcount"),
        ("clicks", "clickcount"),
        ("hours", "hoursplayed", "playtime", "watchtime", "minutesplayed", "msplayed"),
        ("weight", "amount"),
    ),
    "session": (
        ("sessionid", "session", "usersession", "visitid"),
        ("orderid", "orderno", "ordernumber"),
        ("invoiceno", "invoiceid", "invoice", "invoicenumber", "billno", "receiptid", "receiptno"),
        ("basketid", "basket", "cartid"),
        ("transactionid", "transactionno", "order", "visit"),
    ),
    "event_id": (
        ("eventid", "eventuuid"),
        ("interactionid", "messageid", "logid", "orderlineid", "lineitemid", "lineid"),
        ("id", "uuid"),
    ),
}
MEANINGS = {**USUAL_NAMES, **LOG_NAMES}
_KNOWN = {name for ranks in USUAL_NAMES.values() for rank in ranks for name in rank}
_KNOWN |= {"id", "category", "categories", "price", "brand", "quantity", "value"}
_KNOWN |= {"event", "eventtype", "sessionid"}

# A column with such a name describes an item, or else a user or a visit, wherever it stands.
_ABOUT_ITEM = re.compile(
    r"\b(price|brand|maker|manufacturer|author|artist|album|publisher|(sub ?)?categor(y|ie)|tag"
    r"|keyword|department|aisle|colou?r|size|material|stock|inventory|available|availability)s?\b"
    rf"|^({'|'.join(THINGS)}) (?!(id|position|rank|index|count|total)$)"
)
_ABOUT_VISIT = re.compile(
    rf"\b({'|'.join(_PEOPLE)}|person|buyer|client|session|visit|order|invoice|event|review|total"
    r"|device|browser|os|agent|ip|mobile|desktop|referr?er|channel|campaign|utm|payment|shipping"
    r"|age|gender|sex|email|phone|address|gift|promo|coupon|weekend|logged|reordered|paid price)\b"
)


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
    ranks = ([c for c, name in names.items() if name in rank] for rank in MEANINGS[meaning])
    return next(filter(None, ranks), [])


def is_about_visit(column: str) -> bool:
    return bool(_ABOUT_VISIT.search(words(column)))


def is_about_item(column: str) -> bool:
    return bool(_ABOUT_ITEM.search(words(column))) and not is_about_visit(column)


def is_unnamed(column: str) -> bool:
    """Tell a column that has only a number for a name, or is the index that pandas saved."""
    return bool(re.fullmatch(r"\d*|unnamed\d*|index|level0|indexlevel0", plain(column)))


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
    word, column = "time" if meaning == "timestamp" else meaning, quoted(column)
    has_own = word in ("user", "item", "rating", "time", "event", "value", "session")
    return f"--{word}-column {column}" if has_own else f"--column {meaning}={column}"


def stem(name: str) -> str:
    """Return a table's name without folder and endings: `ml/Ratings.csv.gz` gives `ratings`."""
    name = re.split(r"/|, sheet ", name)[-1].casefold()
    return name if name.startswith("u.") else name.partition(".")[0]


def count_names(cells: Iterable[str], also: Collection[str] = ()) -> int:
    """Count the different usual column names in a row."""
    found = {plain(cell) for cell in cells if len(cell) < 100}
    return len(found & (_KNOWN | {plain(name) for name in also if not name.isdigit()}))
