"""This module finds the tables in files, folders, zips and data frames, and parses each one."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, get_args

from reelgraph.domain import events, limits
from reelgraph.domain.dataset import Dataset
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Scale, Settings
from reelgraph.readers import exports, logs, matrices
from reelgraph.readers.archives import File, as_input_errors
from reelgraph.readers.columns import HEADERLESS, UnknownTableError, classify
from reelgraph.readers.contents import attribute_columns, read_columns
from reelgraph.readers.films import movielens
from reelgraph.readers.formats import as_file, frame_table, read_tables
from reelgraph.readers.names import MEANINGS, check_named, stem
from reelgraph.readers.table import ParsedSource, Table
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


class Options(NamedTuple):
    """These options say how to read. `progress` gets each step and its share done, if known."""

    columns: Mapping[str, str | int | None] = MappingProxyType({})
    scale: Scale | None = None
    dates: DateOrder | None = None
    encoding: str | None = None
    item_lists: bool = False
    matrix: matrices.Side | None = None
    zeros: logs.Zeros | None = None
    event_types: Mapping[str, str] = MappingProxyType({})
    skip_bad_rows: bool = False
    progress: Callable[[str, float | None], None] = lambda step, share: None


class Graph(NamedTuple):
    """This source is the whole graph of another database."""

    name: str
    dataset: Dataset


class SourceParser:
    def __init__(self, options: Options, stored: Settings) -> None:
        self.named = check_named(options.columns, MEANINGS, '{"user": "Customer"}')
        self.event_types = _checked_types(options.event_types)
        self._readings = {**(stored.event_types or {}), **self.event_types}
        for name, kind in (("matrix", matrices.Side), ("zeros", logs.Zeros)):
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
        return parsed

    def _from_source(self, source: Any) -> list[ParsedSource]:
        if isinstance(source, Graph):
            name, dataset = source
            tables, settings = dataset.tables(), dataset.settings
            return [ParsedSource(name, "a graph", {}, tables, {}, settings=settings)]
        if isinstance(source, str | os.PathLike) and (path := Path(source).expanduser()).is_dir():
            return self._from_files(str(source), _files_in(path))
        if (file := as_file(source)) is None:
            return [self._parse(frame_table(source))]
        if (members := file.members()) is not None:
            return self._from_files(file.name, members)
        beside = (file.path.with_name(n) for n in (exports.MANIFEST, movielens.LEGEND) if file.path)
        helpers = {path.name: File.at(path) for path in beside if path.is_file()}
        if exports.MANIFEST in helpers and stem(file.name) in exports.COLUMNS:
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
        settings, names = exports.read_manifest(manifest)
        tables = {stem(file.name): file for file in files if stem(file.name) in exports.COLUMNS}
        if whole and (missing := [name for name in names if name not in tables]):
            raise InputError(
                f"This export lacks its {missing[0]} file. Name the files to import one by one.",
                "file",
            )
        for name, file in tables.items():
            self.progress(f"Reading {file.name}", None)
            table, frame = exports.read_exported(file)
            columns = {column: column for column in frame.columns}
            yield ParsedSource(file.name, name, columns, {name: frame}, {}, table, settings)

    def _read_tables(self, file: File, beside: dict[str, File]) -> list[Table]:
        def on_bytes(done: int) -> None:
            self.progress(f"Reading {file.name}", done / file.size if done <= file.size else None)

        # For a packed file this estimate is too low. The import checks the true count later.
        lines = file.start(_SAMPLE_BYTES).count(b"\n") * file.size // _SAMPLE_BYTES
        limits.require_memory_for_ratings(lines, f"Importing {file.name}, with")
        self.progress(f"Reading {file.name}", 0.0)
        names = tuple(name for name in self.named.values() if name)
        hints = Hints(names, self.options.encoding, self.options.item_lists, on_bytes)
        return [movielens.with_legend(file, table, beside) for table in read_tables(file, hints)]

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
        kind, columns = classify(table, self.named, self._readings)
        guests = logs.drop_guests(table, columns["user"]) if kind == "events" else 0
        frame = read_columns(table, kind, columns, options.dates)
        if kind == "events":
            frame = logs.read_events(table, columns, frame, self.named, self._readings)
        if "rating" in frame and options.zeros == "unrated":
            frame = logs.without_zeros(frame)
        elif "rating" in frame and not (options.zeros or (scale and scale.low <= 0)):
            ratings = table.good_rows(frame.select("rating"))["rating"]
            logs.refuse_unclear_zeros(table.name, ratings, in_matrix=is_matrix)
        attributes = attribute_columns(table, kind, columns, frame, self.named)
        return ParsedSource(
            table.name, kind, columns, {kind: frame}, attributes, table, None, guests
        )


def _checked_types(given: object) -> dict[str, str]:
    if not isinstance(given, Mapping):
        message = 'event_types must map types to readings: {"retoure": "return"}.'
        raise InputError(message, "event_types")
    types: dict[str, str] = {
        events.event_type(t): events.checked_reading(r) for t, r in given.items()
    }
    if events.RATING in types:
        raise InputError("A rating is read by its value, and takes no reading.", "event_types")
    return types


def _files_in(folder: Path) -> list[File]:
    """List a folder's files. If it holds only one folder, as after unzipping, list that one."""
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))
    if len(paths) == 1 and paths[0].is_dir() and not paths[0].is_symlink():
        return _files_in(paths[0])
    return [File.at(path) for path in paths if path.is_file()]


def _data_files(files: Sequence[File]) -> list[File]:
    data = [f for f in files if _DATA.search(f.name) and not _NOT_DATA.match(f.base_name)]
    return movielens.files_of_100k(files) or data
