"""This module combines parsed sources into one dataset, and checks that they agree."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from reelgraph.domain import films
from reelgraph.domain.dataset import FEEDBACK, Dataset, GraphView, key_of
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Scale, Settings
from reelgraph.domain.scales import settled_scale
from reelgraph.readers import contents, logs
from reelgraph.readers.catalogue import Catalogue
from reelgraph.readers.films import credits
from reelgraph.readers.films.columns import CREDITS, TMDB_CREDITS
from reelgraph.readers.films.ids import link_items
from reelgraph.readers.sources import Options, SourceParser
from reelgraph.readers.table import BadRow, ParsedSource, Parts, Table
from reelgraph.readers.values import joined

_LOGS = ("ratings", "events")


class Source(NamedTuple):
    """This reports how one source was read. `columns` maps each meaning to its column.

    `attributes` are the other columns that describe items. `guests` counts the rows with no user.
    """

    name: str
    read_as: str
    rows: int
    columns: dict[str, str]
    ignored: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    guests: int = 0


class ReadResult(NamedTuple):
    """`repeated` counts, for each table, the rows that another row with the same key replaced."""

    dataset: Dataset
    sources: list[Source]
    repeated: dict[str, int]
    bad_rows: list[BadRow]
    notes: list[str]


def read_dataset(*sources: Any, **options: Any) -> Dataset:
    return read_sources(sources, Options(**options), Dataset.of()).dataset


def read_sources(sources: Sequence[Any], options: Options, stored: GraphView) -> ReadResult:
    """Read what is to be added to `stored`, whose scale, external ids and spellings are reused.

    The dataset's settings are the scale, and the entries that `stored` is to gain.
    """
    parser = SourceParser(options, stored.settings)
    parsed = parser.parse(sources)
    notes = parser.notes
    options.progress("Checking", None)
    link_items(parsed, stored)
    scale = _settle_scale(parsed, options.scale, stored, notes)
    settings = _new_settings(parsed, stored.settings)._replace(scale=scale)
    catalogue = Catalogue(stored, settings, options.dates)
    for each in parsed:
        catalogue.read(each)
    tables = [each.table for each in parsed if each.table is not None]
    _check_rows(tables, options.skip_bad_rows)
    if not any(each.settings or any(map(len, each.frames.values())) for each in parsed):
        raise InputError(f"{parsed[0].name} has a header, but no rows.", "file")
    parts = _parts(parsed, stored, catalogue)
    described = [_described(each) for each in parsed]
    bad_rows = [row for table in tables for row in table.bad_rows()]
    notes += [f"{table.name} {note}." for table in tables for note in table.notes]
    del tables, each
    parsed.clear()  # The cells of a large file take more memory than its ratings.

    repeated = {
        name: sum(len(frame) - frame.n_unique(key_of(name)) for frame in parts.get(name, ()))
        for name in ("users", "items", "tags")
    }
    sizes = {name: sum(map(len, parts.get(name, ()))) for name in FEEDBACK}
    settings = settings.updated(
        Settings(event_types=parser.event_types).entries() | catalogue.entries
    )
    dataset = Dataset.of(settings, **{name: joined(parts.pop(name)) for name in list(parts)})
    # An older export has plain interactions among its ratings.
    repeated |= {name: max(size - len(dataset.rows(name)), 0) for name, size in sizes.items()}
    notes += _warnings(dataset, stored)
    return ReadResult(dataset, described, repeated, bad_rows, notes)


def _new_settings(parsed: Sequence[ParsedSource], stored: Settings) -> Settings:
    """Return what the settings of other graphs add. A graph keeps what it has set itself."""
    given = {k: v for each in parsed if each.settings for k, v in each.settings.entries().items()}
    kept = {*stored.entries(), *(["default_options"] if stored.default_method else ())}
    kept -= {"synthetic"}
    return Settings.of({name: value for name, value in given.items() if name not in kept})


def _check_rows(tables: Sequence[Table], skip_bad_rows: bool) -> None:
    for table in tables:
        if not len(table.good_rows(table.lines.to_frame())):
            table.check("It has no good row, so nothing was stored.")
        if not skip_bad_rows:
            table.check("Nothing was stored; --skip-bad-rows stores the other rows.")


def _settle_scale(
    parsed: Sequence[ParsedSource], given: Scale | None, stored: GraphView, notes: list[str]
) -> Scale | None:
    """Settle the scale, and reject the ratings that are off it."""
    stated = [each.settings for each in parsed if each.settings]
    known = [each.scale for each in (stored.settings, *stated) if each.scale]
    if not given and len(set(known)) > 1:
        raise InputError(
            f"Ratings from {' and from '.join(map(str, dict.fromkeys(known)))} cannot share a"
            " graph, and none is converted. Use another --db, or state one --scale for all.",
            "scale",
        )
    rated = [each for each in parsed if each.ratings.count()]
    scale = given or next(iter(known), None)
    if not scale:
        good = [each.good_rows(each.ratings.to_frame())["rating"] for each in rated]
        if not any(ratings.count() for ratings in good):
            return None
        earlier = stored.rows("ratings")["rating"].drop_nulls()
        if not (scale := settled_scale(pl.concat(good), earlier)):
            return None
        notes.append(f"The ratings fit the usual scale of {scale}; --scale states another.")
    problem = f"is not a rating from {scale}. If the scale is another, state it with --scale"
    for each in rated:
        if each.table is None:
            _check_fit(each.ratings, scale, f"A rating in {each.name}")
        else:
            column = each.columns.get("rating") or each.columns["value"]
            each.table.reject(~each.ratings.is_between(*scale), column, problem)
    if (given or stated) and scale != stored.settings.scale:
        _check_fit(stored.rows("ratings")["rating"], scale, "A stored rating")
    return scale


def _check_fit(ratings: pl.Series, scale: Scale, what: str) -> None:
    if len(misfits := ratings.filter(~ratings.is_between(*scale))):
        raise InputError(f"{what} is {misfits[0]:g}, which is not in {scale}.", "scale")


def _parts(
    parsed: Sequence[ParsedSource], stored: GraphView, catalogue: Catalogue
) -> dict[str, list[pl.DataFrame]]:
    parts: dict[str, list[pl.DataFrame]] = defaultdict(list)
    # A catalogue's titles count over a log's. Some credits find their items by others' ids.
    for each in sorted(
        parsed, key=lambda each: (each.kind == TMDB_CREDITS, each.kind not in _LOGS)
    ):
        for name, frame in _parts_of(each, stored, parts["items"]):
            if name in films.TABLES:
                name, frame = films.from_tables(name, frame)
            if name != "attributes":
                parts[name].append(frame)
            elif each.settings:
                catalogue.copy(frame)
            else:
                catalogue.add_links(frame)
    parts["attributes"].append(catalogue.rows())
    parts["nodes"][:0] = catalogue.new_nodes()
    return {name: frames for name, frames in parts.items() if any(map(len, frames))}


def _parts_of(source: ParsedSource, stored: GraphView, items: list[pl.DataFrame]) -> Parts:
    if source.table is None:
        yield from source.frames.items()
        return
    kind, frame = source.kind, source.good_rows(source.frames[source.kind])
    if source.settings:
        yield kind, frame
    elif kind in _LOGS:
        yield from logs.parts_of(frame)
        fields = contents.usual_fields(frame, source.columns)
        if kind == "events" and len(fields):
            titled = stored.rows("items", fields["item"]).drop_nulls("title")
            fields = fields.join(titled, on="item", how="anti")
        yield "items", fields
    elif kind == "items":
        yield kind, contents.with_years(frame.drop_nulls("item"))
    elif kind == CREDITS:
        yield from credits.credit_parts(frame)
    elif kind == TMDB_CREDITS:
        known = Dataset.of(items=joined([stored.rows("items"), *items])).items
        yield from credits.tmdb_parts(source.table, frame, known)
    else:
        yield kind, frame.drop_nulls(pl.selectors.matches("^tag$"))  # A few tags may be blank.


def _described(source: ParsedSource) -> Source:
    kind, columns = source.kind, source.columns
    if source.table is None:
        return Source(source.name, kind, sum(map(len, source.frames.values())), columns)
    if kind == "events" and "event" not in columns:
        kind = "interactions"
    others = source.table.other_columns(columns.values())
    kept = tuple(column for column in others if column in source.attributes)
    ignored = tuple(column for column in others if column not in kept)
    rows = len(source.table) + source.guests
    return Source(source.name, kind, rows, columns, ignored, kept, source.guests)


def _warnings(dataset: Dataset, stored: GraphView) -> Iterator[str]:
    for ids in (dataset.users["user"], dataset.items["item"]):
        loose = ids.str.normalize("NFKC").str.to_lowercase().str.strip_chars(".,")
        if len(alike := loose.filter(loose.is_duplicated())):
            first, second = ids.filter(loose == alike[0])[:2]
            yield f"Ids are exact, so {first!r} and {second!r} are two {ids.name}s."

    known = stored.rows("items", dataset.items["item"])
    new = dataset.items.join(known, on="item", how="anti", maintain_order="left")
    untitled = new.filter(pl.col("title").is_null())["item"]
    if len(untitled) and (dataset.items["title"].count() or stored.rows("items")["title"].count()):
        yield (
            f"New items with no title in the catalogue: {len(untitled):,}, such as"
            f" {untitled[0]!r}. Do all files use the same ids?"
        )

    scale, ratings = stored.settings.scale, dataset.ratings["rating"]
    if scale and scale.high >= 10 and ratings.count() and (ratings <= scale.high / 2).all():
        yield (
            f"No rating is above {scale.high / 2:g}, and the graph's scale is {scale}."
            " Ratings are stored as they are, never converted."
        )
