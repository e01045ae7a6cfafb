"""This module decodes a text file into blocks of whole lines in UTF-8."""

import io
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

from reelgraph.domain.errors import InputError
from reelgraph.readers.archives import File

BLOCK_SIZE = 16 * 2**20
MAX_LINE_LENGTH = 16 * 2**20
_MAX_QUOTED_LENGTH = 2**20  # A quote that stays open for longer is taken for a mistake.

# Other code pages cannot be told from Windows-1252 by a few titles; --encoding names them.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ENCODINGS = ("ascii", "cp1252", *_UNICODE)


class Hints(NamedTuple):
    """The caller gives these hints. `names` are column names in addition to the usual ones."""

    names: tuple[str, ...] = ()
    encoding: str | None = None
    item_lists: bool = False
    on_bytes: Callable[[int], None] = lambda done: None


def blocks_of(file: File, hints: Hints, notes: list[str]) -> Iterator[bytes]:
    encoding = hints.encoding or _encoding_of(file, notes)
    with file.opened() as stream:
        try:
            text = io.TextIOWrapper(stream, encoding, newline="")
        except (LookupError, ValueError):
            raise InputError(f"Unknown encoding {encoding!r}.", "encoding") from None
        try:
            while block := text.read(BLOCK_SIZE):
                block += _rest_of_row(file, text, block)
                file.check_unpacked(stream.tell())
                hints.on_bytes(stream.tell())
                yield block.removeprefix("\ufeff").encode()
        except UnicodeError as error:
            message = f"{file.name} is not {encoding} text. Name its encoding with --encoding."
            raise InputError(message, "encoding") from error


def _rest_of_row(file: File, text: IO[str], block: str) -> str:
    """Read on from the end of a block to the next line end that is not inside quotes."""
    begun = len(block) - 1 - max(block.rfind("\n"), block.rfind("\r"))
    rest = text.readline(MAX_LINE_LENGTH + 2)
    if begun + len(rest.rstrip("\r\n")) > MAX_LINE_LENGTH:
        raise InputError(f"{file.name} has a line of over {MAX_LINE_LENGTH >> 20} MB.", "file")
    quotes = (block.count('"') if '"' in block else 0) + rest.count('"')
    while (
        quotes % 2 and len(rest) < _MAX_QUOTED_LENGTH and (line := text.readline(MAX_LINE_LENGTH))
    ):
        rest += line
        quotes += line.count('"')
    return rest


def _encoding_of(file: File, notes: list[str]) -> str:
    import chardet

    start = file.start(BLOCK_SIZE)
    found = chardet.detect(start, include_encodings=_ENCODINGS, max_bytes=BLOCK_SIZE)
    if not (encoding := found["encoding"]):
        raise InputError(f"{file.name} is not text, a workbook or Parquet. Save it as CSV.", "file")
    if encoding == "Windows-1252":
        notes.append("is not UTF-8 and was read as Windows-1252; --encoding names another")
    return "utf-8" if encoding == "ascii" else encoding
