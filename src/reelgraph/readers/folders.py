"""Which files of a folder or zip hold the data."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import polars as pl

from reelgraph.readers.archives import File
from reelgraph.readers.table import Table

_DATA = re.compile(
    r"\.(csv|tsv|tab|txt|dat|data|json|jsonl|ndjson|parquet|xlsx?|xlsm|ods|inter|item|user)(\.gz)?$",
    re.IGNORECASE,
)
# Notes, lock files, and MovieLens's tag genome, which is large and holds no one's opinion.
_NOT_DATA = re.compile(r"\.|~\$|readme|licen[cs]e|checksums|genome-", re.IGNORECASE)
_MOVIELENS_100K = ("u.data", "u.item", "u.user")
_FIRST_GENRE_FLAG = 5


def base_name(file: File) -> str:
    return PurePosixPath(file.name).name


def files_in(folder: Path) -> list[File]:
    """A folder that only wraps another, as unpacking a zip often makes, stands for that one."""
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))
    if len(paths) == 1 and paths[0].is_dir() and not paths[0].is_symlink():
        return files_in(paths[0])
    return [File.at(path) for path in paths if path.is_file()]


def data_files(files: Sequence[File]) -> list[File]:
    # Beside its data, MovieLens 100K has splits of the same ratings.
    if any(base_name(file) == "u.data" for file in files):
        return [file for file in files if base_name(file) in _MOVIELENS_100K]
    return [f for f in files if _DATA.search(f.name) and not _NOT_DATA.match(base_name(f))]


def with_named_genres(table: Table, legend: Table) -> Table:
    """MovieLens 100K's u.item has a column of 0s and 1s for each line of u.genre."""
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
