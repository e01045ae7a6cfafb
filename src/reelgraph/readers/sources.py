"""This module finds the tables in files, folders, zips and data frames, and parses each one."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, get_args

import polars as pl

from reelgraph.domain import limits
from reelgraph.domain.dataset import SCHEMAS, Dataset
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Scale, Settings
from reelgraph.readers import exports, feedback, matrices
from reelgraph.readers.archives import File, as_input_errors
from reelgraph.readers.columns import HEADERLESS, UnknownTableError, classify
from reelgraph.readers.contents import read_columns
from reelgraph.readers.formats import as_file, frame_table, read_tables
from reelgraph.readers.names import USUAL_NAMES, check_named, stem
from reelgraph.readers.table import Table
from reelgraph.readers.text import Hints
from reelgraph.readers.times import DateOrder

# In a folder, a file with no header is read only if its name says what it holds.
_TELLING_NAMES = (*HEADERLESS, "u.data", "rating", "interaction", "train", "valid", "test")

_SAMPLE_BYTES = 2**16
_DATA = re.compile(
    r"\.(csv|tsv|tab|txt|dat|data|json|jsonl|ndjson|parquet|xlsx?|xlsm|ods|inter|item|user)(\.gz)?$",
    re.IGNORECASE,
)
# These are notes, lock files, and MovieLens's large tag genome, which holds no ratings.
_NOT_DATA = re.compile(r"\.|~\$|readme|licen[cs]e|checksums|genome-", re.IGNORECASE)
_MOVIELENS_100K = ("u.data", "u.item", "u.user")
_FIRST_GENRE_FLAG = 5


class Options(NamedTuple):
    """These options say how to read. `progress` gets each step and its share done, if known."""

    columns: Mapping[str, str | int | None] = MappingProxyType({})
    scale: Scale | None = None
    dates: DateOrder | None = None
    encoding: str | None = None
    item_lists: bool = False
    matrix: matrices.Side | None = None
    zeros: feedback.Zeros | None = None
    negative: feedback.Negative = MappingProxyType({})
    skip_bad_rows: bool = False
    progress: Callable[[str, float | None], None] = lambda step, share: None


class Graph(NamedTuple):
    """This source is the whole graph of another database."""

    name: str
    dataset: Dataset


class ParsedSource(NamedTuple):
    """This is a parsed table, or a whole graph if `table` is None.

    Only graphs and their exports have `settings`, and their `frames` are named as a dataset's.
    """

    name: str
    kind: str
    columns: dict[str, str]
    frames: dict[str, pl.DataFrame]
    table: Table | None = None
    settings: Settings | None = None

    @property
    def ratings(self) -> pl.Series:
        none = pl.Series("rating", dtype=pl.Float64)
        return self.frames["ratings"]["rating"] if "ratings" in self.frames else none

    def good_rows(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame if self.table is None else self.table.good_rows(frame)


class SourceParser:
    def __init__(self, options: Options) -> None:
        self.named = check_named(options.columns, USUAL_NAMES, '{"user": "Customer"}')
        negative = options.negative
        if not isinstance(negative, Mapping) or not all(
            isinstance(values, list | tuple | set) for values in negative.values()
        ):
            raise InputError('negative must map columns to lists: {"event": ["meh"]}.', "negative")
        for name, kind in (("matrix", matrices.Side), ("zeros", feedback.Zeros)):
            if getattr(options, name) not in (None, *get_args(kind)):
                raise InputError(f"{name} must be {' or '.join(get_args(kind))}.", name)
        self.options, self.progress = options, options.progress
        self.notes: list[str] = []

    def parse(self, sources: Sequence[Any]) -> list[ParsedSource]:
        if not sources:
            raise InputError("Name a file, folder or table to import.", "file")
        with as_input_errors("the source"):
            parsed = [each for source in sources for each in self._from_source(source)]
        used = {meaning for each in parsed for meaning in each.columns}
        tables = [each.table for each in parsed if each.table is not None]
        for meaning, name in self.named.items():
            if name and not (meaning in used and any(table.find(name) for table in tables)):
                columns = dict.fromkeys(column for table in tables for column in table.columns)
                raise InputError(
                    f"No table has a column {name!r} that can be its {meaning}."
                    f" The columns are {', '.join(columns)}.",
                    "columns",
                )
        for name in self.options.negative:
            if not any(table.find(name) for table in tables):
                raise InputError(f"No table has a column {name!r} for --negative.", "negative")
        return parsed

    def _from_source(self, source: Any) -> list[ParsedSource]:
        if isinstance(source, Graph):
            name, dataset = source
            return [ParsedSource(name, "a graph", {}, dataset.tables(), None, dataset.settings)]
        if isinstance(source, str | os.PathLike) and (path := Path(source).expanduser()).is_dir():
            return self._from_files(str(source), _files_in(path))
        if (file := as_file(source)) is None:
            return [self._parse(frame_table(source))]
        if (members := file.members()) is not None:
            return self._from_files(file.name, members)
        beside = (file.path.with_name(n) for n in (exports.MANIFEST, "u.genre") if file.path)
        helpers = {path.name: File.at(path) for path in beside if path.is_file()}
        if exports.MANIFEST in helpers and stem(file.name) in SCHEMAS:
            return list(self._from_export(helpers[exports.MANIFEST], [file]))
        return self._from_file(file.name, file, helpers)

    def _from_file(self, name: str, file: File, beside: dict[str, File]) -> list[ParsedSource]:
        tables = self._read_tables(file, beside)
        return [self._parse(tables[0])] if len(tables) == 1 else self._parse_known(name, tables)

    def _from_files(self, name: str, files: Sequence[File]) -> list[ParsedSource]:
        by_name = {file.base_name: file for file in files}
        files = _data_files(files)
        if exports.MANIFEST in by_name:
            return list(self._from_export(by_name[exports.MANIFEST], files, whole=True))
        if len(files) == 1:
            return self._from_file(name, files[0], by_name)
        filled = [file for file in files if file.size or "rating" in stem(file.name)]
        tables = (table for file in filled for table in self._read_tables(file, by_name))
        return self._parse_known(name, tables)

    def _from_export(
        self, manifest: File, files: Sequence[File], *, whole: bool = False
    ) -> Iterator[ParsedSource]:
        settings = exports.read_manifest(manifest)
        tables = {stem(file.name): file for file in files if stem(file.name) in SCHEMAS}
        if whole and (missing := [name for name in SCHEMAS if name not in tables]):
            raise InputError(
                f"This export lacks its {missing[0]} file. Name the files to import one by one.",
                "file",
            )
        for name, file in tables.items():
            self.progress(f"Reading {file.name}", None)
            table, frame = exports.read_exported(file)
            columns = {column: column for column in frame.columns}
            yield ParsedSource(file.name, name, columns, {name: frame}, table, settings)

    def _read_tables(self, file: File, beside: dict[str, File]) -> list[Table]:
        def on_bytes(done: int) -> None:
            self.progress(f"Reading {file.name}", done / file.size if done <= file.size else None)

        # For a packed file this estimate is too low. The import checks the true count later.
        lines = file.start(_SAMPLE_BYTES).count(b"\n") * file.size // _SAMPLE_BYTES
        limits.require_memory_for_ratings(lines, f"Importing {file.name}, with")
        self.progress(f"Reading {file.name}", 0.0)
        names = tuple(name for name in self.named.values() if name)
        hints = Hints(names, self.options.encoding, self.options.item_lists, on_bytes)
        tables = read_tables(file, hints)
        if file.base_name == "u.item" and "u.genre" in beside:
            return [_with_named_genres(tables[0], read_tables(beside["u.genre"], Hints())[0])]
        return tables

    def _parse_known(self, name: str, tables: Iterable[Table]) -> list[ParsedSource]:
        """Parse the tables of a folder or workbook, and skip those that hold no known data."""
        parsed, refusals = [], []
        for table in tables:
            if not table.has_header and not stem(table.name).startswith(_TELLING_NAMES):
                refusals.append(f"{table.name} has no header. To import it, name it by itself.")
                continue
            try:
                parsed.append(self._parse(table))
            except UnknownTableError as error:
                refusals.append(str(error))
        if not parsed:
            why = refusals[0] if refusals else "It has no CSV, JSON, Parquet or workbook file."
            raise InputError(f"Found nothing to import in {name}. {why}", "file")
        self.notes += [f"Passed over: {refusal}" for refusal in refusals]
        return parsed

    def _parse(self, table: Table) -> ParsedSource:
        if not len(table):
            table.check()
        options, scale = self.options, self.options.scale
        is_matrix = bool(options.matrix) and matrices.is_matrix(table)
        if options.matrix and is_matrix:
            matrices.unpivot(table, options.matrix, without_zeros=options.zeros == "unrated")
        kind, columns = classify(table, self.named)
        frame = read_columns(table, kind, columns, options.dates)
        if kind == "interactions":
            spare = table.other_columns(columns.values())
            frame = frame.with_columns(feedback.read_signals(table, spare, options.negative))
        elif kind == "ratings" and options.zeros == "unrated":
            frame = frame.with_columns(pl.col("rating").replace(0, None))
        elif kind == "ratings" and not (options.zeros or (scale and scale.low <= 0)):
            ratings = table.good_rows(frame.select("rating"))["rating"]
            feedback.refuse_unclear_zeros(table.name, ratings, in_matrix=is_matrix)
        return ParsedSource(table.name, kind, columns, {kind: frame}, table)


def _files_in(folder: Path) -> list[File]:
    """List a folder's files. If it holds only one folder, as after unzipping, list that one."""
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))
    if len(paths) == 1 and paths[0].is_dir() and not paths[0].is_symlink():
        return _files_in(paths[0])
    return [File.at(path) for path in paths if path.is_file()]


def _data_files(files: Sequence[File]) -> list[File]:
    # Beside its data, MovieLens 100K has splits of the same ratings.
    if any(file.base_name == "u.data" for file in files):
        return [file for file in files if file.base_name in _MOVIELENS_100K]
    return [f for f in files if _DATA.search(f.name) and not _NOT_DATA.match(f.base_name)]


def _with_named_genres(table: Table, legend: Table) -> Table:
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
