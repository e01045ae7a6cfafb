"""This module decides what kind of table it is given, and what each column means."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import TypeAlias

from reelgraph.domain.attributes import FIELDS
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import latest_time
from reelgraph.readers import log_columns, matrices
from reelgraph.readers.films import columns as films
from reelgraph.readers.films.columns import EXTERNAL_IDS
from reelgraph.readers.names import (
    LOG_NAMES,
    THINGS,
    USUAL_NAMES,
    Named,
    flag,
    is_about_item,
    is_unnamed,
    plain,
    stem,
    usual_columns,
    words,
)
from reelgraph.readers.table import FEW_ROWS, SHOWN_COLUMNS, TOP_RATING, Table
from reelgraph.readers.times import DATE, as_timestamps
from reelgraph.readers.values import as_numbers, trimmed

# This maps each meaning to its possible columns. With two, the meaning is ambiguous.
Candidates: TypeAlias = dict[str, list[str]]

ABOUT_ITEMS = (*FIELDS, *films.LISTS)
_MEANINGS = {
    "ratings": ("user", "item", "rating", "timestamp", *ABOUT_ITEMS),
    "events": ("user", "item", *LOG_NAMES, "rating", "timestamp", *ABOUT_ITEMS),
    "tags": ("user", "item", "tag", "timestamp"),
    "items": ("item", *ABOUT_ITEMS, "hidden"),
    "users": ("user", "name"),
    **films.MEANINGS,
}
_CATALOGUES = ("movies", "items", "films", "books", "products")
# A file without a header has these columns, depending on the file's name.
HEADERLESS: Mapping[str, tuple[str, ...]] = {
    **dict.fromkeys(_CATALOGUES, films.HEADERLESS_CATALOGUE),
    "users": ("user",),
    "tags": ("user", "item", "tag", "timestamp"),
    **films.HEADERLESS,
}
_PERSONAL = ("your rating", "my rating", "letterboxd uri")
_AMOUNTS = re.compile(
    r"(id|no|number|code)$|count|quantity|qty|plays|clicks|views|weight|price|amount|index"
)
_ID = re.compile(r"( id|(?<!pa)(?<!val)(?<=..)id|code|key|sku)$")  # It skips "paid", "valid".
# Such ids name a row, a visit or a region, and never a user or an item.
_OTHER_ID = re.compile(
    r"order|invoice|transaction|session|review|rating|event|row|basket|zip|postal|country|language"
)
_MORE_ROWS, _ROWS_FOR_REPEATS = 1_000, 100_000  # These are the sizes of larger samples.
_DISTINCT_IN_CATALOGUE = 0.9  # A catalogue has at least this share of distinct items.
_ENOUGH_REPEATS = 20
_YEAR_2000 = 946_684_800
_LONGEST_TITLE = 100
_EARLIEST_TIME = 10**8  # This is 1973 in seconds, and is far above any rating.


class UnknownTableError(InputError):
    """The table holds nothing that belongs in a graph, so a folder's import may skip it."""


def classify(table: Table, named: Named, types: Collection[str]) -> tuple[str, dict[str, str]]:
    """Return the kind of the table, such as "ratings", and the column for each meaning.

    `types` are types of event that the caller knows.
    """
    found = _by_name(table, named) if table.has_header else _by_position(table, named)
    if table.has_header:
        matrices.refuse_matrix(table, found)
        _add_user(table, found, named)
        _add_item(table, found)
    _add_title(table, found, named)
    kind = _kind(table, found)
    if kind in ("ratings", "events"):
        spare = table.other_columns(c for m in _MEANINGS["events"] for c in found.get(m, ()))
        found |= log_columns.find(table, spare, found, named, types)
        kind = "events" if found.keys() & {"event", "value"} else kind
    if "timestamp" in _MEANINGS[kind] and "timestamp" not in {*found, *named}:
        _add_time(table, found)
    for meaning in _MEANINGS[kind]:
        if len(rivals := found.get(meaning, [])) > 1:
            raise _unclear(table, meaning, rivals)
    if kind == "events" and not {"rating", "value"} & {*named} and "rating" not in found:
        _refuse_unnamed_ratings(table, found)
    return kind, {meaning: found[meaning][0] for meaning in _MEANINGS[kind] if meaning in found}


def _unclear(table: Table, meaning: str, rivals: Sequence[str]) -> InputError:
    doubt = f"the {meaning} could be in the column {' or '.join(rivals)}"
    return table.unclear(doubt, meaning, *rivals)


def _by_name(table: Table, named: Named) -> Candidates:
    found = {m: [column] for m, name in named.items() if name and (column := table.named(name))}
    for meaning in USUAL_NAMES:
        is_open = meaning not in found and named.get(meaning, "") is not None
        if is_open and (rivals := usual_columns(meaning, _spare(table, found))):
            found[meaning] = rivals
    return found


def _by_position(table: Table, named: Named) -> Candidates:
    found = {meaning: [name] for meaning, name in named.items() if name in table.columns}
    meanings = HEADERLESS.get(stem(table.name), ())
    if stem(table.name) in _CATALOGUES:
        # Amazon's Books.csv holds ratings, and Netflix has the year where others have the title.
        if "title" in found:
            return {"item": ["1"], **found}
        if _hold_numbers(table, "3", at_most=TOP_RATING):
            meanings = ()
        elif _hold_numbers(table, "2") or _hold_numbers(table, "3"):
            return found
    if meanings:
        found = {}  # The caller's column numbers are for the ratings file, not this one.
    elif len(table.columns) > 4:
        return found
    else:
        meanings = ("user", "item", "rating", "timestamp")
        is_timed = len(table.columns) == 3 and _hold_times(table, "3")
        if "rating" not in found and (is_timed or found.keys() & LOG_NAMES.keys()):
            meanings = ("user", "item", "timestamp")
        if not (found or table.name.endswith(films.RATINGS_FILES)):
            table.notes.append(
                "has no header, so its columns were taken in order. If that is wrong, number"
                " them, as in --item-column 1 --user-column 2"
            )
    free = _spare(table, found)
    missing = [meaning for meaning in meanings if meaning not in found]
    found |= {meaning: [column] for meaning, column in zip(missing, free, strict=False)}
    return {m: rivals for m, rivals in found.items() if named.get(m, "") is not None}


def _hold_numbers(table: Table, column: str, at_most: float = math.inf) -> bool:
    if column not in table.columns:
        return False
    cells = table.cells[column].head(FEW_ROWS)
    return (as_numbers(trimmed(cells)) <= at_most).sum() > len(cells) / 2


def _hold_times(table: Table, column: str) -> bool:
    """Dates count under any name. Numbers may be ids, so their name must suggest a time."""
    cells = trimmed(table.cells[column].drop_nulls().head(FEW_ROWS)).drop_nulls()
    hinted = not table.has_header or re.search(r"date|time|stamp| (at|on|ts)$", words(column))
    times = cells if hinted else cells.filter(cells.str.contains(DATE))
    if not table.has_header:  # Here 30000 is more likely a count than a spreadsheet's day.
        times = times.filter(as_numbers(times).fill_null(math.inf) > _EARLIEST_TIME)
    seconds = as_timestamps(times, "day-first").fill_null(as_timestamps(times, "month-first"))
    return (seconds > _EARLIEST_TIME).sum() > len(cells) / 2


def _spare(table: Table, found: Candidates) -> list[str]:
    return table.other_columns(chain(*found.values()))


def _spare_ids(table: Table, found: Candidates) -> list[str]:
    ids = (c for c in _spare(table, found) if _ID.search(words(c)))
    return [column for column in ids if not _OTHER_ID.match(plain(column))]


def _repeats(table: Table, *columns: str) -> int:
    """Count the rows that equal an earlier row in these columns."""
    sample = table.cells.select(list(set(columns))).head(_ROWS_FOR_REPEATS)
    return len(sample) - sample.n_unique()


def _add_user(table: Table, found: Candidates, named: Named) -> None:
    """Find the user column: people who are not in the credits, or else the sessions."""
    if "user" in found:
        return
    session = next(iter(found.get("session", ())), table.find("session id", "session"))
    is_log = usual_columns("event", table.columns) or "event" in found
    credited = found.keys() & {"name", "job", "role", "billing"} or "person" in named
    if {"person", "item"} <= found.keys() and not credited:
        person = found["person"][0]
        timed = any(_hold_times(table, column) for column in _spare(table, found))
        if session or timed or is_log or found.keys() & {"rating", "timestamp", "tag"}:
            found["user"] = found.pop("person")
        elif plain(person) != "nconst" and not re.search(films.CREDITS_FILE, stem(table.name)):
            raise InputError(
                f"In {table.name}, {person} may name {films.PERSON_MAY_BE}. Say which:"
                f" {flag('user', person)} or {flag('person', person)}.",
                "columns",
            )
    elif session:
        others = _spare_ids(table, found) if "item" in found else []
        owners = [c for c in others if _repeats(table, session, c) == _repeats(table, session)]
        found["user"] = [*owners, session]


def _add_item(table: Table, found: Candidates) -> None:
    """Find the item column: `id`, an external id, another id, or else the title."""
    if "item" in found:
        return
    ids, external = _spare_ids(table, found), [m for m in EXTERNAL_IDS if m in found]
    if (column := table.find("id")) and not found.keys() & {"user", "person"}:
        found["user" if _lists_users(table) else "item"] = [column]
    elif external:
        found["item"] = found[external[0]]
    elif "user" in found:
        user = found["user"][0]
        if not found.keys() & {"rating", "title"}:
            # A list of users names each once, and a table of friends pairs users with users.
            users = trimmed(table.cells[user].unique()).implode()
            ids = [c for c in ids if not trimmed(table.cells[c].unique()).is_in(users).all()]
            ids = ids if _repeats(table, user) or not _lists_users(table) else []
        if rivals := [c for c in ids if _names_titles(table, c, found)] or found.get("title"):
            found["item"] = rivals
    elif "title" not in found:
        if ids[:1] == table.columns[:1] and any(map(is_about_item, table.columns[1:])):
            found["item"] = ids[:1]
    elif "rating" not in found or _has_details(table, found):
        first = [c for c in _spare(table, found) if c == table.columns[0] and not c.isdigit()]
        if first and not ids and not _repeats(table, *first):
            found["item"] = first + found["title"]
        else:
            found["item"] = [c for c in ids if not _repeats(table, c)] or found["title"]


def _names_titles(table: Table, column: str, found: Candidates) -> bool:
    """Tell an item's id, which has one title, from a shop's or a brand's id, which has many."""
    title = found.get("title", [column])[0]
    return _repeats(table, column, title) >= _repeats(table, column) / 2


def _add_time(table: Table, found: Candidates) -> None:
    if dated := [column for column in _spare(table, found) if _hold_times(table, column)]:
        found["timestamp"] = dated
        # A date that never varies for a user or an item may be that of a birth or a release.
        for key in (found["user"][0], found["item"][0]):
            if _repeats(table, key, *dated) == _repeats(table, key) >= _ENOUGH_REPEATS:
                raise _unclear(table, "timestamp", [*dated, "none"])
    elif counted := [column for column in _spare(table, found) if _may_count_time(table, column)]:
        raise _unclear(table, "timestamp", [*counted, "none"])


def _may_count_time(table: Table, column: str) -> bool:
    """Tell whether all its numbers are recent times, in seconds or a spreadsheet's days."""
    numbers = as_numbers(table.cells[column].head(FEW_ROWS)).drop_nulls()
    if numbers.is_empty() or _AMOUNTS.search(plain(column)):
        return False
    return as_timestamps(numbers, None).is_between(_YEAR_2000, latest_time()).fill_null(False).all()


def _add_title(table: Table, found: Candidates, named: Named) -> None:
    if {"item", "name"} <= found.keys() and not found.keys() & {"person", "job", "role", "user"}:
        (name, *_), (item, *_) = found.pop("name"), found["item"]
        # In `name,movie,rating` the name is a person's; in `id,name,rating` it is the item's.
        is_first = table.columns.index(name) < table.columns.index(item)
        is_person = is_first and "rating" in found and plain(item) in THINGS
        found.setdefault("user" if is_person else "title", [name])
    if "item" not in found or "title" in named:
        return
    if "title" not in found and plain(found["item"][0]).endswith("title"):
        found["title"] = found["item"]
    if "title" not in found and (column := table.find("description")):
        lengths = trimmed(table.cells[column].head(_MORE_ROWS)).str.len_chars()
        if (lengths <= _LONGEST_TITLE).all():  # Short descriptions name products; long ones do not.
            found["title"] = [column]
    if found.get("title") == found["item"]:
        table.notes.append("has no item ids, so its titles serve as ids")


def _lists_users(table: Table) -> bool:
    return "user" in stem(table.name) or table.name.endswith(".user")


def _refuse_unnamed_ratings(table: Table, found: Candidates) -> None:
    """Ask about a column that may hold ratings, since ignoring it turns dislikes into likes."""
    for column in _spare(table, found) if table.has_header else ():
        if is_unnamed(column) or _AMOUNTS.search(plain(column)) or is_about_item(column):
            continue
        numbers = as_numbers(cells := trimmed(table.cells[column].head(_MORE_ROWS)).drop_nulls())
        on_a_scale = numbers.is_between(0, TOP_RATING).all() and (numbers > 1).any()
        if numbers.count() > len(cells) / 2 and (on_a_scale or "rating" in plain(column)):
            raise InputError(
                f"{table.name} has no rating column that is known by its name, but {column} may"
                f" hold ratings. If so, use {flag('rating', column)}; for amounts,"
                f" {flag('value', column)}; to ignore it, {flag('rating', 'none')}.",
                "columns",
            )


def _kind(table: Table, found: Candidates) -> str:
    def has(*meanings: str) -> bool:
        return all(meaning in found for meaning in meanings)

    if has("user", "item"):
        is_tags = has("tag") and not (has("event") or usual_columns("event", table.columns))
        return "ratings" if has("rating") else "tags" if is_tags else "events"
    if credits := films.credits_kind(found):
        return credits
    described = any(map(has, ABOUT_ITEMS)) or stem(table.name) in _CATALOGUES
    described = described or (has("item") and _describes_items(table, found))
    described = described and has("item") and not _is_log(table, found)
    if described and not (has("rating") and _are_ratings(table, found["item"][0])):
        return "items"
    if has("user") and not has("rating") and (has("name") or _lists_users(table)):
        return "users"
    if has("person", "name"):
        return "people"
    raise _unknown(table, found)


def _has_details(table: Table, found: Candidates) -> bool:
    return bool(found.keys() & films.LISTS) or any(map(is_about_item, _spare(table, found)))


def _describes_items(table: Table, found: Candidates) -> bool:
    """Tell a catalogue without titles, such as a stock list, from a log of unknown users."""
    item, others = found["item"][0], table.other_columns(found["item"])
    if not (table.has_header and others) or any(
        usual_columns(meaning, others) for meaning in ("event", "session")
    ):
        return False
    if _repeats(table, item):
        return len(others) == 1 and is_about_item(others[0])  # An example is `item,tag`.
    is_keyed = item == table.columns[0] and plain(item) != "id" and "rating" not in found
    return any(map(is_about_item, others)) or (is_keyed and not _spare_ids(table, found))


def _is_log(table: Table, found: Candidates) -> bool:
    """Tell a log that has titles, and users under an unknown name, from a catalogue."""
    item, spare = found["item"][0], _spare(table, found)
    has_events = any(usual_columns(meaning, spare) for meaning in ("event", "session"))
    has_orders = "timestamp" in found and bool(usual_columns("value", spare))
    is_repeated = table.cells[item].n_unique() < _DISTINCT_IN_CATALOGUE * len(table)
    return (has_events or has_orders) and is_repeated


def _are_ratings(table: Table, item: str) -> bool:
    """Tell ratings from a catalogue with a rating column, which names each item only once."""
    repeats = table.cells[item].n_unique() < _DISTINCT_IN_CATALOGUE * len(table)
    return repeats or "rating" in stem(table.name) or bool(table.find(*_PERSONAL))


def _unknown(table: Table, found: Candidates) -> InputError:
    if not table.has_header:
        return UnknownTableError(
            f"{table.name} has no header to tell what its columns mean. Number them, as in"
            " --user-column 1 --item-column 2 --rating-column 3, or --column title=2; or, if each"
            " line holds a user and then that user's items, use --item-lists.",
            "columns",
        )
    personal = "use `reelgraph rate USER --file FILE`."
    if "user" not in found and "rating" in found and table.find(*_PERSONAL):
        return InputError(f"{table.name} holds one person's ratings, so {personal}", "file")
    missing = [meaning for meaning in ("user", "item") if meaning not in found]
    message = (
        f"{table.name} has no {' or '.join(missing)} column that is known by its name. Its columns"
        f" are {', '.join(table.columns[:SHOWN_COLUMNS])}. Name the right ones with"
        f" {' '.join(map(flag, missing))}."
    )
    if matrices.is_matrix(table):
        message += f" {matrices.ADVICE}"
    if "rating" in found and "user" not in found:
        message += f" For one person's ratings, {personal}"
    # A folder's import skips an UnknownTableError, but it must never skip ratings.
    has_ratings = "rating" in found or "rating" in stem(table.name)
    return (InputError if has_ratings else UnknownTableError)(message, "columns")
