"""Adding data sets to a graph: read and check everything, then write what is new."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from reelgraph.domain import events, limits
from reelgraph.domain.dataset import Dataset, GraphView
from reelgraph.domain.errors import InputError
from reelgraph.domain.profile import relations_of
from reelgraph.domain.scales import usual_scale
from reelgraph.ingest.merge import as_changes, merge
from reelgraph.ingest.summary import ImportedType, ImportSummary
from reelgraph.methods.registry import choose
from reelgraph.readers.datasets import read_sources
from reelgraph.readers.films import movielens
from reelgraph.readers.sources import Graph, Options
from reelgraph.stores.bolt.address import is_address, read_address
from reelgraph.sync.live import LiveGraph


def import_sources(
    live: LiveGraph,
    sources: Sequence[Any],
    options: Options,
    dry_run: bool,
    read_graph: Callable[[str], Dataset],
) -> ImportSummary:
    """`read_graph` reads the other database at a path or address."""
    terms: list[str] = []
    given = [each for s in sources for each in (s if isinstance(s, list | tuple) else [s])]
    given = [_downloaded(_opened(source, read_graph), options, terms) for source in given]
    stored = live.store.view()
    dataset, described, repeated, bad_rows, notes = read_sources(given, options, stored)
    choose(None, {}, dataset.settings)  # an export may name a method that is not here
    if stored.settings.synthetic != dataset.settings.synthetic and len(stored.rows("items")):
        raise InputError(
            "The sample's ratings are synthetic, and must not mix with real data."
            " Import into another database with --db.",
            "db",
        )
    ratings = dataset.ratings["rating"]
    scale = dataset.settings.scale or (usual_scale(ratings) if ratings.count() else None)
    types = _types_of(dataset, stored)
    if types:
        _check_types(types, live, stored)
    relations = (dataset.settings.relations or {}).items()
    links = tuple(
        name
        for name, how in relations
        if how is not False and name not in relations_of(stored.settings)
    )
    news, counts, withdrawn = merge(dataset, stored, repeated)
    del dataset, given, ratings
    written = news is not None and not dry_run
    if news is not None and written:
        options.progress("Storing", None)
        # All the attributes of one item are one change.
        size = news.feedback_count() + news.attributes["item"].n_unique()
        size += sum(counts[name].added + counts[name].replaced for name in ("users", "items"))
        if live.can_replay(size) and (changes := as_changes(news, stored)):
            live.write(changes)
        else:
            total = stored.feedback_count() + counts["ratings"].added + counts["events"].added
            limits.require_memory_for_ratings(total, "Learning from")
            with live.refresher.rebuilding():
                live.store.add(news)
                del news, stored  # projecting needs the memory
                options.progress("Learning", None)
    return ImportSummary(
        tuple(described),
        scale,
        written,
        dry_run,
        tuple(bad_rows),
        (*terms, *notes),
        **counts,
        event_types=types,
        links=links,
        withdrawn=withdrawn,
    )


def _types_of(dataset: Dataset, stored: GraphView) -> tuple[ImportedType, ...]:
    """The types of the dataset's events, the most frequent first."""
    counts = dataset.events["event"].value_counts().sort("count", "event", descending=[True, False])
    stated = stored.settings.updated(dataset.settings.entries()).event_types or {}
    return tuple(
        ImportedType(
            event,
            count,
            events.reading_of(event, stated),
            event in stated or events.usual_reading(event) is not None,
        )
        for event, count in counts.iter_rows()
    )


def _check_types(types: Sequence[ImportedType], live: LiveGraph, stored: GraphView) -> None:
    held = live.current().ratings.types if stored.feedback_count() else ()
    # Those that start with a space stand in for a visitor's types, and are not stored.
    real = (event for event in held if not event.startswith(" "))
    if (count := len({*real, *(each.event for each in types)})) > events.MAX_TYPES:
        raise InputError(
            f"The graph would have {count:,} types of event, and the limit is"
            f" {events.MAX_TYPES:,}. Name another column with --event-column NAME, or none.",
            "columns",
        )


def _downloaded(source: Any, options: Options, terms: list[str]) -> Any:
    if not (isinstance(source, str) and source in movielens.NAMES) or os.path.lexists(source):
        return source
    options.progress(f"Fetching {source}", None)
    path = movielens.fetch(source)
    terms.append(movielens.TERMS.format(path=path))
    return path


def _opened(source: Any, read_graph: Callable[[str], Dataset]) -> Any:
    """Another database as its graph; anything else as it is."""
    if not isinstance(source, str | os.PathLike):
        return source
    address = os.fspath(source)
    if not address:
        raise InputError("The path to import is empty.", "file")
    if address.startswith(("http://", "https://")):
        raise InputError("Import reads no web addresses. Download the file first.", "file")
    if is_address(address):
        name = read_address(address).url  # without the password
    elif _is_database(Path(address).expanduser()):
        name = address
    else:
        return source
    return Graph(name, read_graph(address))


def _is_database(path: Path) -> bool:
    # Only SQLite may open the file: closing it any other way drops this process's locks on it.
    try:
        if not (path.is_file() and path.stat().st_size > 1):
            return False
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as db:
            db.execute("PRAGMA schema_version")
    except OSError:
        return False
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT
    return True
