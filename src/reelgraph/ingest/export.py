"""A whole graph as CSV or Parquet files, which `import` reads back."""

import shutil
import uuid
from pathlib import Path

import polars as pl

from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Settings
from reelgraph.readers.exports import MANIFEST, guarded, manifest_of, tables_of
from reelgraph.stores import Store

FORMATS = ("csv", "parquet")


def export(store: Store, folder: Path, form: str) -> dict[str, int]:
    """Return the number of rows in each file."""
    if form not in FORMATS:
        raise InputError(f"The format must be csv or parquet, not {form!r}.", "format")
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} is in use. Name a new or empty folder.", "folder")
        dataset = store.read()
        tables = tables_of(dataset)
        _write_whole(tables, dataset.settings, folder, form)
    except OSError as error:
        message = f"Cannot write to {folder}: {error.strerror or error}."
        raise InputError(message, "folder") from None
    return {f"{name}.{form}": len(frame) for name, frame in tables.items()}


def _write_whole(
    tables: dict[str, pl.DataFrame], settings: Settings, folder: Path, form: str
) -> None:
    # A folder that exists may be a mount point or a shell's working folder, and is not replaced.
    home = folder if folder.exists() else folder.parent
    partial = home / f".export.{uuid.uuid4().hex[:8]}.partial"
    partial.mkdir(parents=True)
    try:
        (partial / MANIFEST).write_text(manifest_of(settings), encoding="utf-8")
        for name, frame in tables.items():
            if form == "csv":
                frame.with_columns(map(guarded, frame)).write_csv(partial / f"{name}.csv")
            else:
                text = frame.lazy().with_columns(pl.col(pl.Enum).cast(pl.String))
                text.sink_parquet(partial / f"{name}.parquet")
        if home != folder:
            partial.rename(folder)
            return
        # The manifest moves first, so that `import` notices if other files are missing.
        for path in sorted(partial.iterdir(), key=lambda path: path.name != MANIFEST):
            path.rename(folder / path.name)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
