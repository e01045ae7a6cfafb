"""What an import did, as a record and in words."""

import re
from typing import NamedTuple

from reelgraph.domain.events import READINGS, Reading
from reelgraph.domain.records import Scale
from reelgraph.readers.datasets import Source
from reelgraph.readers.names import quoted
from reelgraph.readers.table import BadRow

_SHOWN_TYPES = 30


class Counts(NamedTuple):
    """What became of the rows for one table.

    `outdated` ratings are older than the stored ones, which stay. `repeated` rows were in the
    import more than once, and the later one counted.
    """

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    outdated: int = 0
    repeated: int = 0


class ImportedType(NamedTuple):
    """How many of the import's events have a type, and how they are read.

    A type is not `known` if neither its words nor the settings give it a reading.
    """

    event: str
    events: int
    reading: Reading
    known: bool

    def __str__(self) -> str:
        said = f"{self.event}: {self.events:,}, read as {self.reading}"
        if self.known:
            return f"{said} ({READINGS[self.reading]})"
        fix = f"--event-type {quoted(self.event)}=READING"
        return f"{said} (an unknown word: change that with {fix})"


class ImportSummary(NamedTuple):
    """`written` is false after a dry run, and when nothing was new.

    `attributes` counts those that no other field does. `links` names the attributes that became
    relations, and `withdrawn` counts the stored values and links that were taken away.
    """

    sources: tuple[Source, ...]
    scale: Scale | None
    written: bool
    dry_run: bool
    bad_rows: tuple[BadRow, ...]
    notes: tuple[str, ...]
    ratings: Counts
    users: Counts
    items: Counts
    genres: Counts
    people: Counts
    credits: Counts
    tags: Counts
    events: Counts
    attributes: Counts
    event_types: tuple[ImportedType, ...] = ()
    links: tuple[str, ...] = ()
    withdrawn: int = 0

    def counts(self) -> dict[str, Counts]:
        """Those of the tables that the import had rows for."""
        fields = self._asdict().items()
        return {name: value for name, value in fields if isinstance(value, Counts) and any(value)}

    def skipped(self) -> list[str]:
        """A line for each cause of bad rows, with the first such row."""
        causes: dict[tuple[str | None, ...], list[BadRow]] = {}
        for row in self.bad_rows:
            # Numbers in a problem, such as a count of cells, do not make it another cause.
            cause = row.file, row.column, re.sub(r"\d+", "", row.problem)
            causes.setdefault(cause, []).append(row)
        return [
            f"Skipped {f'{len(rows):,} rows such as ' if len(rows) > 1 else ''}{rows[0]}."
            for rows in causes.values()
        ]

    def __str__(self) -> str:
        lines = [_source_line(source) for source in self.sources]
        if self.scale or not any(self.events):
            lines.append(f"Scale: {self.scale or 'none yet'}")
        for name, counts in self.counts().items():
            said = ", ".join(f"{n:,} {what}" for what, n in counts._asdict().items() if n)
            lines.append(f"{'Genre links' if name == 'genres' else name.capitalize()}: {said}")
            if name == "events":
                lines += [f"  {each}" for each in self.event_types[:_SHOWN_TYPES]]
                if (more := len(self.event_types) - _SHOWN_TYPES) > 0:
                    lines.append(f"  and {more:,} rarer types, which --format json lists")
        if self.links:
            lines.append(f"New links between items: {', '.join(self.links)}")
        if self.withdrawn:
            lines.append(f"Withdrawn: {self.withdrawn:,} stored values or links")
        if guests := sum(source.guests for source in self.sources):
            lines.append(f"Rows with no user, as from guest checkouts: {guests:,} passed over")
        if self.bad_rows:
            lines.append(f"Bad rows: {len(self.bad_rows):,} skipped")
        if not self.written:
            lines.append(f"{'Dry run' if self.dry_run else 'Nothing is new'}: nothing was stored.")
        return "\n".join(lines)


def _source_line(source: Source) -> str:
    meanings = ", ".join(
        meaning if column == meaning else f"{meaning} = {column}"
        for meaning, column in source.columns.items()
    )
    ignored = f"; ignored: {', '.join(source.ignored)}" if source.ignored else ""
    kept = f"; attributes: {', '.join(source.attributes)}" if source.attributes else ""
    columns = f" ({meanings}{kept}{ignored})" if meanings else ""
    rows = f"{source.rows:,} row{'' if source.rows == 1 else 's'}"
    return f"{source.name}: {rows} read as {source.read_as}{columns}"
