"""Data in and out."""

import os
import sqlite3
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Scale
from reelgraph.recommender.core import Core
from reelgraph.stores.bolt.address import is_address, read_address

if TYPE_CHECKING:
    from reelgraph.ingest.merge import ImportSummary
    from reelgraph.readers.times import DateOrder


class Exchanging(Core):
    def import_data(
        self,
        *sources: Any,
        columns: Mapping[str, str | int | None] | None = None,
        scale: str | tuple[float, float] | None = None,
        dates: "DateOrder | None" = None,
        encoding: str | None = None,
        item_lists: bool = False,
        matrix: Literal["users", "items"] | None = None,
        zeros: Literal["unrated", "rating"] | None = None,
        negative: Mapping[str, Collection[str]] | None = None,
        skip_bad_rows: bool = False,
        dry_run: bool = False,
        progress: Callable[[str, float | None], None] | None = None,
    ) -> "ImportSummary":
        """Add data: all of it or, if any row is bad, none. Importing twice changes nothing.

        A source is a file, folder or zip; a pandas, Polars or Arrow table; the name of a MovieLens
        set to download; or another Reelgraph file or server to copy. `columns` names those that
        headers do not, as in `{"user": "Customer", "item": 2, "rating": None}`. `matrix` says
        what the rows of a matrix of ratings are, and `zeros` what a rating of 0 means. `negative`
        names values that mark a dislike or a return, as in `{"action": ["meh"]}`. `progress` is
        called with each step and, where known, the share of it that is done.
        """
        from reelgraph.ingest.importer import import_sources
        from reelgraph.readers.sources import Options

        options = Options(
            columns or {},
            None if scale is None else Scale.of(scale),
            dates,
            encoding,
            item_lists,
            matrix,
            zeros,
            negative or {},
            skip_bad_rows,
            progress or Options().progress,
        )
        given = [each for s in sources for each in (s if isinstance(s, list | tuple) else [s])]
        return import_sources(self._live, list(map(_opened, given)), options, dry_run=dry_run)

    def export(
        self, folder: str | os.PathLike[str], format: Literal["csv", "parquet"] = "csv"
    ) -> dict[str, int]:
        """Write the whole graph to a new or empty folder. Returns the rows in each file."""
        from reelgraph.ingest.export import export

        return export(self._live.store, Path(folder).expanduser(), format)


def _opened(source: Any) -> Any:
    """Another database as its graph; anything else as it is."""
    from reelgraph.readers.sources import Graph
    from reelgraph.recommender import connect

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
    with connect(address, create=False) as other:
        return Graph(name, other._live.store.read())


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
