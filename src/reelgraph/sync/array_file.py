"""Named arrays in one file that is mapped into memory, and that shows any damage."""

import hashlib
import json
import mmap
import struct
from pathlib import Path

import numpy as np
import xxhash

from reelgraph.runtime.files import replacing
from reelgraph.snapshot import Arrays

# The checksum of all that follows it, then the length of the JSON index.
_HEADER = struct.Struct("<QQ")
_ALIGNMENT = 64


def save(path: Path, stamp: str, arrays: Arrays) -> None:
    """`stamp` says what the arrays were made from; loading must name the same."""
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    index = [(name, array.dtype.str, len(array)) for name, array in arrays.items()]
    described = json.dumps({"stamp": stamp, "arrays": index}).encode()
    checksum = xxhash.xxh3_64()
    with replacing(path) as partial, partial.open("wb") as file:
        file.seek(_HEADER.size)
        for part in [memoryview(described), *(array.data for array in arrays.values())]:
            file.write(part)
            padding = bytes(-file.tell() % _ALIGNMENT)
            file.write(padding)
            checksum.update(part)
            checksum.update(padding)
        file.seek(0)
        file.write(_HEADER.pack(checksum.intdigest(), len(described)))


def load(path: Path, stamp: str) -> Arrays | None:
    """None if the file is missing, damaged or made from something else."""
    try:
        with path.open("rb") as file:
            # Copy-on-write: processes share the pages, and each may fill the spare space.
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            # Read, because going through the map would leave every page resident.
            file.seek(_HEADER.size)
            found = hashlib.file_digest(file, xxhash.xxh3_64).digest()
        checksum, length = _HEADER.unpack_from(mapped)
        offset = _HEADER.size + length
        described = json.loads(mapped[_HEADER.size : offset])
    except (OSError, ValueError, OverflowError, struct.error):
        return None
    if checksum != int.from_bytes(found, "big"):
        return None
    if described["stamp"] != stamp:
        return None
    arrays = {}
    for name, dtype, size in described["arrays"]:
        offset += -offset % _ALIGNMENT
        arrays[name] = np.frombuffer(mapped, dtype, size, offset)
        offset += arrays[name].nbytes
    return arrays
