"""Adding data sets to a graph: read and check everything, then write what is new."""

import os
from collections.abc import Sequence
from typing import Any

from reelgraph.domain import limits
from reelgraph.domain.errors import InputError
from reelgraph.ingest.merge import ImportSummary, merge
from reelgraph.methods.registry import choose
from reelgraph.readers import movielens
from reelgraph.readers.datasets import read_sources
from reelgraph.readers.sources import Options
from reelgraph.sync.live import LiveGraph


def import_sources(
    live: LiveGraph, sources: Sequence[Any], options: Options, *, dry_run: bool
) -> ImportSummary:
    terms: list[str] = []
    sources = [_downloaded(source, options, terms) for source in sources]
    stored = live.store.read()
    dataset, described, repeated, bad_rows, notes = read_sources(sources, options, stored)
    choose(None, {}, dataset.settings)  # an export may name a method that is not here
    if stored.settings.synthetic != dataset.settings.synthetic and len(stored.items):
        raise InputError(
            "The sample's ratings are synthetic, and must not mix with real data."
            " Import into another database with --db.",
            "db",
        )
    scale = dataset.settings.scale
    news, counts = merge(dataset, stored, repeated)
    total = len(stored.ratings) + counts["ratings"].added
    del dataset, stored
    written = news is not None and not dry_run
    if news is not None and written:
        limits.require_memory_for_ratings(total, "Learning from")
        options.progress("Storing", None)
        live.store.add(news)
        del news  # projecting needs the room
        options.progress("Learning", None)
        live.refresh()
    return ImportSummary(
        tuple(described), scale, written, dry_run, tuple(bad_rows), (*terms, *notes), **counts
    )


def _downloaded(source: Any, options: Options, terms: list[str]) -> Any:
    if not (isinstance(source, str) and source in movielens.NAMES) or os.path.lexists(source):
        return source
    options.progress(f"Fetching {source}", None)
    path = movielens.fetch(source)
    terms.append(movielens.TERMS.format(path=path))
    return path
