"""This module combines parsed sources into one dataset, and checks that they agree."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from reelgraph.domain.dataset import Dataset, GraphView, key_of
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Scale, Settings
from reelgraph.domain.scales import settled_scale
from reelgraph.readers import contents, feedback
from reelgraph.readers.columns import EXTERNAL_IDS
from reelgraph.readers.names import plain, quoted
from reelgraph.readers.sources import Options, ParsedSource, SourceParser
from reelgraph.readers.table import BadRow, Table


class Source(NamedTuple):
    """This reports how one source was read. `columns` maps each meaning to its column."""

    name: str
    read_as: str
    rows: int
    columns: dict[str, str]
    ignored: tuple[str, ...] = ()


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
    """Read what is to be added to `stored`, whose scale, TMDB ids and genre names are reused."""
    parser = SourceParser(options)
    parsed = parser.parse(sources)
    notes = parser.notes
    options.progress("Checking", None)
    stated = [each.settings for each in parsed if each.settings]
    _link_items(parsed, stored)
    scale = _settle_scale(parsed, options.scale, stored, notes)
    tables = [each.table for each in parsed if each.table is not None]
    _check_rows(tables, options.skip_bad_rows)
    if not stated and not any(len(frame) for each in parsed for frame in each.frames.values()):
        raise InputError(f"{parsed[0].name} has a header, but no rows.", "file")
    parts = _parts(parsed, stored)
    described = [_described(each) for each in parsed]
    bad_rows = [row for table in tables for row in table.bad_rows()]
    notes += [f"{table.name} {note}." for table in tables for note in table.notes]
    del tables
    parsed.clear()  # The cells of a large file take more memory than its ratings.

    repeated = {
        name: sum(len(frame) - frame.n_unique(key_of(name)) for frame in frames)
        for name, frames in parts.items()
        if name != "ratings"
    }
    if any("verdict" in frame or "amount" in frame for frame in parts.get("ratings", [])):
        notes += _leave_out_negative(parts, stored, options.skip_bad_rows)
    rated = sum(map(len, parts.get("ratings", [])))
    settings = (stated[-1] if stated else Settings())._replace(scale=scale)
    dataset = Dataset.of(settings, **{name: _joined(parts.pop(name)) for name in list(parts)})
    repeated["ratings"] = rated - len(dataset.ratings)
    notes += _warnings(dataset, stored)
    return ReadResult(dataset, described, repeated, bad_rows, notes)


def _check_rows(tables: Sequence[Table], skip_bad_rows: bool) -> None:
    for table in tables:
        if not len(table.good_rows(table.lines.to_frame())):
            table.check("It has no good row, so nothing was stored.")
        if not skip_bad_rows:
            table.check("Nothing was stored; --skip-bad-rows stores the other rows.")


def _leave_out_negative(
    parts: dict[str, list[pl.DataFrame]], stored: GraphView, skip_bad_rows: bool
) -> Iterator[str]:
    kept, left = feedback.split_negative(_joined(parts["ratings"]))
    parts["ratings"] = [kept]
    if left.is_empty():
        return
    ids = pl.col("user", "item").cast(pl.String)
    for name in ("user", "item"):  # Users and items are kept even if all their rows are left out.
        parts.setdefault(f"{name}s", []).append(left.select(name).unique())
    yield (
        "Dislikes, returns and false flags are not stored, nor are the interactions that they"
        f" cancel. Rows left out: {len(left):,}."
    )
    cancelled = left.select(ids).join(kept.select(ids), on=["user", "item"], how="anti")
    stored_rows = stored.rows("ratings", cancelled["user"].unique())
    unrated = stored_rows.filter(pl.col("rating").is_null()).select(ids)
    if len(earlier := unrated.join(cancelled, on=["user", "item"], how="semi")):
        problem = (
            "Dislikes or returns cancel interactions that are stored already, and an import removes"
            f" nothing: {len(earlier):,}. Remove each as in `reelgraph unrate"
            f" {' '.join(map(quoted, earlier.row(0)))}`, or import all the files into a new --db."
        )
        if not skip_bad_rows:
            raise InputError(f"{problem} --skip-bad-rows leaves them as they are.", "file")
        yield problem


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
            each.table.reject(~each.ratings.is_between(*scale), each.columns["rating"], problem)
    if (given or stated) and scale != stored.settings.scale:
        _check_fit(stored.rows("ratings")["rating"], scale, "A stored rating")
    return scale


def _check_fit(ratings: pl.Series, scale: Scale, what: str) -> None:
    if len(misfits := ratings.filter(~ratings.is_between(*scale))):
        raise InputError(f"{what} is {misfits[0]:g}, which is not in {scale}.", "scale")


def _parts(parsed: Sequence[ParsedSource], stored: GraphView) -> dict[str, list[pl.DataFrame]]:
    parts: dict[str, list[pl.DataFrame]] = defaultdict(list)
    spelled: dict[str, str] = {}
    # TMDB's credits come last, since they find their items by the ids that other tables give.
    for each in sorted(parsed, key=lambda each: each.kind == "TMDB credits"):
        for name, frame in _parts_of(each, stored, parts["items"]):
            if name == "genres" and not each.settings:
                if not spelled:
                    known = stored.rows("genres")["genre"].unique().sort()
                    spelled = {genre.casefold(): genre for genre in known}
                names = frame["genre"].unique(maintain_order=True)
                usual = {genre: spelled.setdefault(genre.casefold(), genre) for genre in names}
                frame = frame.with_columns(pl.col("genre").replace(usual))
            parts[name].append(frame)
    return {name: frames for name, frames in parts.items() if frames}


def _parts_of(source: ParsedSource, stored: GraphView, items: list[pl.DataFrame]) -> contents.Parts:
    if source.table is None:
        return iter(source.frames.items())
    frame = source.good_rows(source.frames[source.kind])
    if source.settings:
        return iter([(source.kind, frame)])
    if source.kind == "TMDB credits":
        known = Dataset.of(items=_joined([stored.rows("items"), *items])).items
        return contents.tmdb_parts(source.table, frame, known)
    return contents.parts_of(source.kind, source.columns, frame)


def _joined(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0]
    ids = pl.col("^(user|item|person)$").cast(pl.String)
    return pl.concat([frame.with_columns(ids) for frame in frames], how="diagonal_relaxed")


def _described(source: ParsedSource) -> Source:
    kind, columns = source.kind, source.columns
    if source.table is None:
        return Source(source.name, kind, sum(map(len, source.frames.values())), columns)
    ignored = tuple(source.table.other_columns(columns.values()))
    return Source(source.name, kind, len(source.table), columns, ignored)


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


def _link_items(parsed: list[ParsedSource], stored: GraphView) -> None:
    """Give a catalogue with ids of its own the graph's ids, and reject ids that conflict."""
    frames = [frame for each in parsed for frame in each.frames.values()]
    has_external_ids = any(name in frame for frame in frames for name in EXTERNAL_IDS)
    if not (has_external_ids or any(map(_has_bare_id, parsed))):
        return
    known = stored.rows("items").select("item", *EXTERNAL_IDS)
    for each in sorted(parsed, key=_has_bare_id):
        kind = "items" if "items" in each.frames else each.kind
        frame = each.frames[kind]
        if _has_bare_id(each):
            frame = each.frames[kind] = _with_known_ids(each, frame, known)
        if "item" in frame and (external := [name for name in EXTERNAL_IDS if name in frame]):
            ids = frame.select(pl.col("item").cast(pl.String), *external)
            for name in external:
                _check_external_ids(each, ids["item"], ids[name], known)
            known = pl.concat([known, each.good_rows(ids).drop_nulls("item")], how="diagonal")


def _has_bare_id(source: ParsedSource) -> bool:
    return source.kind == "items" and plain(source.columns["item"]) == "id"


def _lookup(keys: pl.Series, known: pl.DataFrame, wanted: str) -> pl.Series:
    """Return the first `wanted` value for each key, by the column with the name of `keys`."""
    pairs = known.select(keys.name, wanted).drop_nulls().unique(keys.name, keep="first")
    return keys.to_frame().join(pairs, on=keys.name, how="left", maintain_order="left")[wanted]


def _with_known_ids(source: ParsedSource, frame: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """Replace a catalogue's own `id` with the graph's. A row that matches no item gets null."""
    own = frame["item"].cast(pl.String)
    if external := [frame[name] for name in EXTERNAL_IDS if name in frame]:
        items = pl.select(pl.coalesce(_lookup(ids, known, "item") for ids in external)).to_series()
        is_foreign = (items != own).sum() > (items == own).sum()
    else:
        items = _lookup(own.alias("tmdb_id"), known, "item")
        is_foreign = items.count() > max(own.is_in(known["item"].implode()).sum(), 1)
    if not is_foreign or source.table is None:
        return frame
    source.table.notes.append(
        "has ids of its own, so its items were found by their IMDb or TMDB ids."
        f" Rows that match no item, and were left out: {items.null_count():,}"
    )
    return frame.with_columns(item=items)


def _check_external_ids(
    source: ParsedSource, items: pl.Series, ids: pl.Series, known: pl.DataFrame
) -> None:
    earlier = _lookup(items, known, ids.name)
    conflicts, agreements = (ids != earlier).sum(), (ids == earlier).sum()
    if conflicts > (0 if source.table is None else max(agreements, 1)):
        raise InputError(
            f"{source.name} uses the same ids for other items than the graph or another file does:"
            f" item {items.filter(ids != earlier)[0]!r} has another {ids.name}. Import the files"
            " together into a new --db. There, a catalogue whose own ids are in a column called id"
            f" is matched by its {ids.name}.",
            "file",
        )
    if source.table is not None:
        first = earlier.fill_null(_lookup(items, pl.DataFrame([items, ids]), ids.name))
        problem = f"is not the {ids.name} that this item has already"
        source.table.reject(ids != first, source.columns[ids.name], problem)
