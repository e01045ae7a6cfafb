"""This module downloads a MovieLens data set by its name, and knows the files of MovieLens 100K."""

import logging
import os
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from reelgraph.domain.errors import InputError
from reelgraph.readers.archives import File
from reelgraph.readers.formats import read_tables
from reelgraph.readers.table import Table
from reelgraph.readers.text import Hints

NAMES = ("ml-latest-small", "ml-latest", "ml-100k", "ml-1m", "ml-10m", "ml-20m", "ml-25m", "ml-32m")
ADDRESS = "https://files.grouplens.org/datasets/movielens/"
TERMS = (
    "MovieLens comes from GroupLens at the University of Minnesota. Its terms allow research,"
    " forbid commercial use without permission, and ask you to cite Harper and Konstan (2015),"
    " The MovieLens Datasets: History and Context. They are in the README inside {path}."
)
LEGEND = "u.genre"
_FILES_OF_100K = ("u.data", "u.item", "u.user")
_FIRST_GENRE_FLAG = 5


def fetch(name: str) -> Path:
    """Return the path of the zip, which is downloaded only if it is not in the cache."""
    import pooch

    cache = Path(os.environ.get("REELGRAPH_CACHE") or pooch.os_cache("reelgraph")) / "downloads"
    url = f"{os.environ.get('REELGRAPH_MOVIELENS_URL', ADDRESS).rstrip('/')}/{name}.zip"
    advice = "Download it yourself, and import the zip."
    # GroupLens updates some sets in place, so there is no hash to pin, and none to print.
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        path = Path(pooch.retrieve(url, known_hash=None, fname=f"{name}.zip", path=cache))
    except (OSError, ValueError) as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        why = f"the server answered {status}" if status else type(error).__name__
        raise InputError(f"Could not download {url} ({why}). {advice}", "file") from None
    if not zipfile.is_zipfile(path):
        path.unlink()
        raise InputError(f"What came from {url} is not a zip. {advice}", "file")
    return path


def files_of_100k(files: Sequence[File]) -> list[File]:
    """Return none for any other folder. Beside its data, 100K has splits of the same ratings."""
    wanted = [file for file in files if file.base_name in _FILES_OF_100K]
    return wanted if any(file.base_name == "u.data" for file in wanted) else []


def with_legend(file: File, table: Table, beside: Mapping[str, File]) -> Table:
    """MovieLens 100K's u.item has a column of 0s and 1s for each line of u.genre."""
    if file.base_name != "u.item" or LEGEND not in beside:
        return table
    legend = read_tables(beside[LEGEND], Hints())[0]
    flags = table.columns[_FIRST_GENRE_FLAG:]
    names = legend.text(legend.columns[0])
    flagged = [
        pl.when(pl.col(flag).cast(pl.String) == "1").then(pl.lit(name))
        for flag, name in zip(flags, names, strict=False)
    ]
    if flagged:
        genres = pl.concat_str(flagged, separator="|", ignore_nulls=True)
        table.cells = table.cells.select(item="1", title="2", genres=genres)
        table.has_header = True
    return table
