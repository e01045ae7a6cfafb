"""This module finds and reads the columns of a site's export or of a typed list."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Scale
from reelgraph.ingest.personal.matches import Entry, RowMatcher
from reelgraph.readers.formats import as_file, read_table
from reelgraph.readers.names import (
    THINGS,
    USUAL_NAMES,
    Named,
    check_named,
    flag,
    plain,
    usual_columns,
)
from reelgraph.readers.table import SHOWN_COLUMNS, TOP_RATING, Table
from reelgraph.readers.times import DateOrder
from reelgraph.readers.values import as_ids, as_numbers, as_text, tidied

MAX_ROWS = 100_000
_SAMPLE_ROWS = 200
# A catalogue may lack most of a person's titles, but few comments or genres are titles by chance.
_MIN_SHARE_OF_TITLES = 0.2

# This maps each meaning to its column, or to None if no column has it.
FoundColumns: TypeAlias = dict[str, str | None]


class Site(NamedTuple):
    """A file that has all the `columns` is an export from this site.

    `names` are the site's own names for meanings. `unrated` are its numbers for no rating.
    """

    name: str
    columns: tuple[str, ...] = ()
    scale: Scale | None = None
    names: Mapping[str, str] = {}
    unrated: tuple[float, ...] = ()


TYPED = Site("typed")
_SITES = (
    Site("Letterboxd", ("letterboxd uri",), Scale(0.5, 5.0)),
    Site("IMDb", ("const", "your rating"), Scale(1.0, 10.0)),
    Site(
        "IMDb",
        ("const", "you rated"),
        Scale(1.0, 10.0),
        {"rating": "you rated", "timestamp": "created"},
    ),
    Site("MovieLens", ("movie id", "imdb id", "average rating"), Scale(0.5, 5.0)),
    Site(
        "Goodreads",
        ("my rating", "exclusive shelf"),
        Scale(1.0, 5.0),
        {"finished": "date read", "timestamp": "date added"},
        unrated=(0,),
    ),
    Site(
        "Netflix",
        ("title name", "thumbs value"),
        Scale(1.0, 5.0),
        {"title": "title name", "rating": "star value", "timestamp": "event utc ts"},
        unrated=(0, -1, -2),
    ),
    Site("Trakt", ("rated at", "movie.ids.imdb"), Scale(1.0, 10.0), {"kind": "type"}),
    Site("Trakt", ("rated at", "show.ids.imdb"), Scale(1.0, 10.0), {"kind": "type"}),
)
# Netflix writes 0 for no rating, 1 for a thumb down, 2 for a thumb up, and 3 for two thumbs up.
_THUMBS_AS_STARS = {0.0: None, 1.0: 1.0, 2.0: 4.0, 3.0: 5.0}

_USUAL = {meaning: [*chain(*ranks)] for meaning, ranks in USUAL_NAMES.items()}
_ID_OR_TITLE = [name for name in _USUAL["item"] if name in _USUAL["title"]]
# Each meaning takes the first of its names that is still free.
_NAMES = {
    "user": [*_USUAL["user"], "profilename"],
    "title": [name for name in _USUAL["title"] if name not in _ID_OR_TITLE],
    "item": [name for name in (*_USUAL["item"], "id") if name not in _ID_OR_TITLE],
    "key": _ID_OR_TITLE,
    "name": ["name"],
    "original_title": ["originaltitle"],
    # The year of a work comes before the year of its edition.
    "year": ["originalpublicationyear", *_USUAL["year"]],
    "imdb_id": _USUAL["imdb_id"],
    "tmdb_id": _USUAL["tmdb_id"],
    "kind": ["titletype"],
    "finished": ["watcheddate", "datewatched"],
    "timestamp": _USUAL["timestamp"],
    "rating": ["yourrating", "myrating", "userrating"],
}
_MEANINGS = ("user", "item", "title", "year", "imdb_id", "tmdb_id", "rating", "timestamp")
_NAMING = ("title", "key", "item", "imdb_id", "tmdb_id")
_NOT_FILMS = "(?i)series|show|season|episode|game|podcast"
_DATE = r"\d[-/.]\d+[-/.]\d|\b\d\d?\b.*\b(19|20)\d\d\b"
# This matches seconds since 1970, a spreadsheet's days, and dates like 20210830.
_NUMERIC_DATE = r"^(1\d{9}(\d{3})?|[34]\d{4}|20\d\d[01]\d[0-3]\d)(\.\d+)?$"


def open_table(source: Any, name: str | None, encoding: str | None) -> Table:
    """Read the file. From a zip take ratings.csv, as Letterboxd's other files look the same."""
    file = as_file(source, name)
    if file and (members := file.members()):
        ratings = [each for each in members if f"/{each.name}".lower().endswith("/ratings.csv")]
        if ratings:
            file = min(ratings, key=lambda each: each.name.count("/"))
    if file and not file.path:  # A zip's member, bytes or a pipe cannot be opened by path.
        source, name = file.content(), file.name
    names = tuple(column for site in _SITES for column in site.columns)
    table = read_table(source, name=name, encoding=encoding, names=names)
    if not len(table):
        table.check()
        raise InputError(f"{table.name} holds no ratings.", "file")
    if len(table) > MAX_ROWS:
        raise InputError(f"{table.name} has over {MAX_ROWS:,} rows. Use `import` for it.", "file")
    return _with_inner_fields(table)


def _with_inner_fields(table: Table) -> Table:
    """JSON may describe the item in an object that the row's `type` names, as `movie.year`."""
    kind, fields = table.find("type"), defaultdict(list)
    for column in table.columns:
        owner, *path = column.split(".")
        if path and path[-1].isalpha() and not table.find(path[-1]):
            is_item = (
                table.text(kind).str.to_lowercase() == owner.lower() if kind else owner in THINGS
            )
            fields[path[-1]].append(pl.when(is_item).then(as_text(table.cells[column])))
    inner = {name: pl.coalesce(cells) for name, cells in fields.items()}
    return replace(table, cells=table.cells.with_columns(**inner))


def site_of(table: Table) -> Site:
    return next((site for site in _SITES if all(map(table.find, site.columns))), TYPED)


def find_columns(
    table: Table, site: Site, named: Mapping[str, str | int | None], matcher: RowMatcher
) -> FoundColumns:
    """Find columns by the caller's names, then by usual names, then by what the cells hold."""
    found = _stated(table, check_named(named, _MEANINGS, '{"title": "Film"}'))

    def is_open(meaning: str) -> bool:
        return meaning not in named and not found[meaning]

    for meaning, usual in _NAMES.items():
        names = [site.names[meaning]] if meaning in site.names else usual
        columns = filter(None, map(table.find, names))
        found.setdefault(meaning, next((c for c in columns if c not in found.values()), None))
    free = table.other_columns(found.values())
    if not table.has_header and not any(map(found.get, _NAMING)):
        if len(table.columns) > 2:
            raise InputError(
                f"{table.name} has {len(table.columns)} columns and no header that names them."
                " Number them, as in --column title=1 --column year=2 --rating-column 3.",
                "columns",
            )
        found["key"] = free.pop(0) if free else None
    if is_open("rating"):
        found["rating"] = _rating_column(table, free)

    # In `name,movie,rating` the name is a person's; in `item,name,rating` it is the item's.
    name, label = found.pop("name"), found["title"] or found["key"]
    if name and label and table.columns.index(name) < table.columns.index(label):
        found["user"] = name if is_open("user") else found["user"]
    elif not label and is_open("title"):
        found["title"] = name
    # A key holds ids or titles. Beside a column of one, it holds the other.
    if "item" in named and found["item"] and is_open("title") and not found["key"]:
        found["key"], found["item"] = found["item"], None
    elif found["key"] and (found["title"] or found["item"]):
        found |= {meaning: found["key"] for meaning in ("title", "item") if is_open(meaning)}
        found["key"] = None

    spare = table.other_columns(found.values()) if site is TYPED else []
    samples = {column: _sample(table, column) for column in spare}
    # Small numbers may be ratings, but just as well ranks, counts or other people's averages.
    small = [column for column in spare if _mostly(as_numbers(samples[column]) <= TOP_RATING)]
    if is_open("rating") and small:
        doubt = f"{' or '.join(small)} may or may not be your rating"
        raise table.unclear(doubt, "rating", *small, "none")
    if is_open("title") and not any(found[meaning] for meaning in _NAMING if meaning != "item"):
        _find_titles(table, spare, found, matcher)
    if not (label := next(filter(None, map(found.get, _NAMING)), None)):
        raise missing_column(table, "title")
    released = [c for c in spare if matcher.are_release_years(_sample(table, label), samples[c])]
    dated = [column for column in spare if _are_dates(samples[column])]
    if is_open("year"):
        found["year"] = next((column for column in released if column not in dated), None)
    numeric = [c for c in spare if _mostly(samples[c].str.contains(_NUMERIC_DATE))]
    if is_open("timestamp") and not found["finished"] and (times := dated or numeric):
        # People do rate films as they come out, and a number may count something else.
        if len(dated) != 1 or dated[0] in released:
            doubt = f"{' or '.join(times)} may or may not tell when you rated"
            raise table.unclear(doubt, "timestamp", *times, "none")
        found["timestamp"] = dated[0]
    return found


def _stated(table: Table, named: Named) -> FoundColumns:
    found: FoundColumns = {"finished": None} if "timestamp" in named else {}
    for meaning, name in named.items():
        found[meaning] = None if name is None else table.named(name)
        if name is not None and not found[meaning]:
            columns = ", ".join(table.columns)
            raise InputError(f"{table.name} has no column {name}; it has {columns}.", "columns")
    return found


def missing_column(table: Table, meaning: str) -> InputError:
    advice = f"Name it, as in {flag(meaning)}" + (f" or {flag('item')}" * (meaning == "title"))
    if site_of(table).name == "Letterboxd":
        advice = "From Letterboxd, give ratings.csv"
    return InputError(
        f"{table.name} has no {meaning} column that is known by its name; it has"
        f" {', '.join(table.columns[:SHOWN_COLUMNS])}. {advice}.",
        "columns",
    )


def _rating_column(table: Table, free: list[str]) -> str | None:
    rivals = usual_columns("rating", free) if table.has_header else free
    if len(rivals) > 1:
        doubt = f"{' and '.join(rivals)} could each be your rating"
        raise table.unclear(doubt, "rating", *rivals)
    return rivals[0] if rivals else None


def _find_titles(table: Table, spare: list[str], found: FoundColumns, matcher: RowMatcher) -> None:
    """Take as titles the column of words in which the catalogue knows the most titles."""
    words = {
        column: cells.drop_nulls().unique()
        for column in spare
        if _mostly((cells := _sample(table, column)).str.contains(r"\pL")) and not _are_dates(cells)
    }
    known = {column: matcher.count_titles(cells) for column, cells in words.items()}
    likely = (c for c in words if known[c] > _MIN_SHARE_OF_TITLES * len(words[c]))
    found["title"] = title = max(likely, key=known.__getitem__, default=None)
    if not (item := found["item"]) or not words:
        return
    # A column called `id` often belongs to the app that wrote the file, or numbers its rows.
    numbers = as_numbers(table.cells[item]).sort()
    counts_up = numbers[0] in (0, 1) and (numbers.diff() == 1).all()
    if plain(item) == "id" and (counts_up or not title):
        found["item"] = None
    elif title:
        agreeing = sum(map(matcher.is_titled, _sample(table, item), _sample(table, title)))
        if agreeing <= known[title] / 2:
            doubt = f"the ids in {item} and the titles in {title} name different items"
            raise table.unclear(doubt, "title", title, "none")


def _sample(table: Table, column: str) -> pl.Series:
    return tidied(table.cells[column].head(_SAMPLE_ROWS))


def _mostly(flags: pl.Series) -> bool:
    return flags.sum() > flags.count() / 2


def _are_dates(cells: pl.Series) -> bool:
    return _mostly(cells.str.contains(_DATE))


def rows_of(user: str | None, table: Table, column: str | None) -> Table:
    """Keep this user's rows, since a household's export holds the ratings of every profile."""
    if not column or (users := table.text(column)).drop_nulls().n_unique() < 2:
        return table
    if not (own := users.eq_missing(user or "")).any():
        names = users.drop_nulls().unique(maintain_order=True)
        raise InputError(
            f"{table.name} holds the ratings of {len(names):,} users. Use `import` for all, or rate"
            f" as one of them: {', '.join(names.head(5))}.",
            "file",
        )
    return replace(table, cells=table.cells.filter(own), lines=table.lines.filter(own))


def read_entries(
    table: Table, site: Site, columns: FoundColumns, scale: Scale, dates: DateOrder | None
) -> list[Entry]:
    """Return the good rows, and record the others in the table."""
    blank = pl.repeat(None, len(table), dtype=pl.String, eager=True)

    def text(meaning: str) -> pl.Series:
        return table.text(column) if (column := columns[meaning]) else blank

    # A diary has the day of viewing, where it is known, beside the day of writing.
    times = blank.cast(pl.Int64)
    for column in filter(None, (columns["finished"], columns["timestamp"])):
        if times.has_nulls():
            times = times.fill_null(table.timestamps(column, dates))
    years, rating = blank, columns["rating"]
    if year := columns["year"]:
        # Without its year, a title may match the wrong remake. A year BC is only unknown.
        years = table.years(year)
        table.checked(year, as_numbers(table.text(year)).fill_null(years), "is not a year")
    is_film = ~text("kind").str.contains(_NOT_FILMS).fill_null(False)
    unnamed = pl.select(pl.all_horizontal(text(meaning).is_null() for meaning in _NAMING))
    first = next(filter(None, map(columns.get, _NAMING)))
    table.reject(unnamed.to_series() & is_film, first, "names no item")
    fields = {
        "line": table.lines,
        "key": as_ids(text("key")),
        "item": as_ids(text("item")),
        "title": text("title"),
        "original_title": text("original_title"),
        "year": years,
        "imdb_id": text("imdb_id").str.extract(r"(?i)(?:^|tt)(\d+)(?:/|\.0$|$)"),
        "tmdb_id": text("tmdb_id").str.strip_suffix(".0"),
        "is_film": is_film,
        "rating": _ratings(table, rating, site, scale) if rating else blank,
        "timestamp": times,
    }
    return list(map(Entry._make, table.good_rows(pl.DataFrame(fields)).iter_rows()))


def _ratings(table: Table, column: str, site: Site, scale: Scale) -> pl.Series:
    ratings = table.numbers(column).replace(site.unrated, None)
    if site.name == "Netflix" and (thumbs := table.find("thumbs value")):
        given = table.numbers(thumbs)
        table.reject(~given.is_in(list(_THUMBS_AS_STARS)), thumbs, "is not 0, 1, 2 or 3")
        ratings = ratings.fill_null(given.replace(_THUMBS_AS_STARS))
    outside = ~ratings.is_between(*scale).fill_null(True)
    problem = f"is not from {scale}. If the file has another scale, use --scale"
    table.reject(outside, column, problem)
    if site is TYPED:  # A site also exports what was watched or listed, and not rated.
        table.reject(ratings.is_null(), column, "is not a rating")
    return ratings
