"""This module turns a personal file into ratings of known items, on the database's scale."""

from collections.abc import Mapping

from reelgraph.domain.records import NO_TIME, Rating, Scale
from reelgraph.ingest.personal.matches import Entry, FileReport, RowMatcher, Unmatched
from reelgraph.ingest.personal.sites import (
    find_columns,
    missing_column,
    read_entries,
    rows_of,
    site_of,
)
from reelgraph.readers.table import Table
from reelgraph.readers.times import DateOrder
from reelgraph.search.titles import Titles


def match_table(
    user: str | None,
    table: Table,
    titles: Titles,
    *,
    named: Mapping[str, str | int | None],
    scale: Scale | None,
    dates: DateOrder | None,
    skip_bad_rows: bool,
) -> FileReport:
    """Match the rows and return the report. Nothing is stored."""
    snapshot, site, matcher = titles.snapshot, site_of(table), RowMatcher(titles)
    scale = scale or site.scale or snapshot.scale
    columns = find_columns(table, site, named, matcher)
    if snapshot.settings.scale and not columns["rating"]:
        raise missing_column(table, "rating")
    table = rows_of(user, table, columns["user"])
    entries = read_entries(table, site, columns, scale, dates)
    if not skip_bad_rows:
        table.check("Nothing is stored. To store the other rows, use --skip-bad-rows.")

    notes = [f"{table.name} {note}." for note in table.notes]
    bad_rows = table.bad_rows()
    rows = len(entries) + len(bad_rows)
    rated = [entry for entry in entries if entry.rating is not None]
    if rated or snapshot.settings.scale:
        notes += _counted(len(entries) - len(rated), "Rows without a rating, left out")
        entries = rated
    if keys := [entry.key for entry in entries if entry.key]:
        titled = matcher.holds_titles(keys)
        notes.append(f"The items are read as {'titles' if titled else 'ids'}.")
        entries = [e._replace(title=e.key) if titled else e._replace(item=e.key) for e in entries]
    if rated and (scale.zero, scale.high) != (snapshot.scale.zero, snapshot.scale.high):
        notes.append(f"Ratings are converted to this database's scale, {snapshot.scale}.")

    matcher.check_ids(entries)
    latest: dict[int, Entry] = {}
    unmatched = []
    for entry in sorted(entries, key=lambda e: NO_TIME if e.timestamp is None else e.timestamp):
        found = matcher.match(entry)
        if isinstance(found, Unmatched):
            unmatched.append(found)
        else:
            latest[found] = entry
    repeats = len(entries) - len(unmatched) - len(latest)
    notes += _counted(repeats, "Earlier ratings of the same item, left out")

    catalogue = snapshot.catalogue
    ratings = (
        Rating(
            catalogue.ids[item],
            catalogue.titles[item],
            None if entry.rating is None else convert(entry.rating, scale, snapshot.scale),
            entry.timestamp,
        )
        for item, entry in sorted(latest.items(), key=lambda pair: pair[1].line)
    )
    return FileReport(
        layout=site.name,
        scale=scale if rated else None,
        rows=rows,
        stored=0,
        ratings=tuple(ratings),
        unmatched=tuple(sorted(unmatched, key=lambda row: row.line)),
        bad_rows=tuple(bad_rows),
        notes=tuple(notes),
    )


def convert(rating: float, source: Scale, target: Scale) -> float:
    """Keep the rating's share of the top rating: 7 out of 10 is 3.5 stars."""
    if source == target:
        return rating
    stars = 5 * (rating - source.zero) / (source.high - source.zero)
    return min(max(round(target.from_stars(stars), 9), target.low), target.high)


def _counted(count: int, what: str) -> list[str]:
    return [f"{what}: {count:,}."] if count else []
