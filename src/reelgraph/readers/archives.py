"""This module opens files on disk, in memory or in a zip, and limits their unpacked size.

Nothing is ever unpacked to disk, so no name in an archive can reach a file.
"""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, Self, cast

from reelgraph.domain.errors import InputError

MAX_UNPACKED = 8 * 2**30
MAX_GROWTH = 200  # Real tables grow about 5 times when they are unpacked.
ALWAYS_ALLOWED = 32 * 2**20
MAX_MEMBERS = 2_000

_USUAL_GROWTH_AT_MOST = 20
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_DAMAGED = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError)


class File(NamedTuple):
    """`raw` opens the stored bytes, and `size` counts them. Only a file on disk has a `path`."""

    name: str
    size: int
    raw: Callable[[], IO[bytes]]
    path: Path | None = None
    in_zip: bool = False

    @classmethod
    def at(cls, path: Path) -> Self:
        if not path.exists():
            raise InputError(f"There is no file or folder at {path}. Check the path.", "file")
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file in it.", "file")
        if not path.is_file():  # A pipe can be read only once.
            return cls.of(path.read_bytes(), path.name)
        return cls(path.name, path.stat().st_size, lambda: path.open("rb"), path)

    @classmethod
    def of(cls, data: bytes, name: str) -> Self:
        return cls(name, len(data), lambda: io.BytesIO(data))

    @property
    def base_name(self) -> str:
        return PurePosixPath(self.name).name

    def start(self, size: int = 8) -> bytes:
        with self.opened() as stream:
            return stream.read(size)

    def content(self) -> bytes:
        with self.opened() as stream:
            data = io.BytesIO()
            while block := stream.read(2**24):
                data.write(block)
                self.check_unpacked(data.tell())
        return data.getvalue()

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """Open the content, unpacking it if it is in gzip format."""
        with as_input_errors(self.name), self.raw() as stream:
            packed = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            yield cast("IO[bytes]", gzip.GzipFile(fileobj=stream)) if packed else stream

    def members(self) -> "list[File] | None":
        """Return the files in a zip, or None for other files. A workbook counts as no zip."""
        parts = self.parts()
        if not parts or any(part.name in _WORKBOOK_PARTS for part in parts):
            return None
        return [part for part in parts if not part.base_name.startswith(".")] or None

    def parts(self) -> "list[File]":
        if not self.start().startswith(b"PK\x03\x04"):
            return []
        with as_input_errors(self.name), self.raw() as stream, zipfile.ZipFile(stream) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        if len(entries) > MAX_MEMBERS:
            raise InputError(f"{self.name} holds more than {MAX_MEMBERS:,} files.", "file")
        # Python reads no more of an entry than its stated size.
        self.check_unpacked(sum(entry.file_size for entry in entries))
        if any(entry.flag_bits & 1 for entry in entries):
            raise InputError(f"{self.name} needs a password. Unpack it yourself first.", "file")
        return [self._member(entry) for entry in sorted(entries, key=lambda e: e.filename)]

    def check_unpacked(self, size: int) -> None:
        # A member of a zip was unpacked once already, so it may grow less.
        allowed = (_USUAL_GROWTH_AT_MOST if self.in_zip else MAX_GROWTH) * self.size
        if size > max(self.size, min(MAX_UNPACKED, max(ALWAYS_ALLOWED, allowed))):
            raise InputError(
                f"{self.name} unpacks past the limit of {MAX_GROWTH} times its size or"
                f" {MAX_UNPACKED >> 30} GB. If you trust it, unpack it yourself first.",
                "file",
            )

    def _member(self, entry: zipfile.ZipInfo) -> "File":
        def raw() -> IO[bytes]:
            with zipfile.ZipFile(self.path or self.raw()) as archive:
                return archive.open(entry)

        return File(entry.filename, entry.file_size, raw, in_zip=True)


@contextmanager
def as_input_errors(name: str) -> Iterator[None]:
    """Turn the failures of disks and archives into errors for users."""
    try:
        yield
    except _DAMAGED as error:
        raise InputError(f"{name} is damaged or incomplete: {error}.", "file") from None
    except OSError as error:
        what = f"{error.filename or name}"[:200]
        raise InputError(f"Cannot read {what}: {error.strerror or error}.", "file") from None
