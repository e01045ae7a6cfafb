"""An upload's limit holds once it is unpacked, too. The readers' limits suit whole data sets."""

from reelgraph.domain.errors import InputError
from reelgraph.readers.archives import File
from reelgraph.server.config import MAX_UPLOAD_BYTES
from reelgraph.server.errors import RefusedError


def bounded(upload: bytes) -> bytes:
    room, files = MAX_UPLOAD_BYTES, [File.of(upload, "The upload")]
    for file in files:
        content = file.start(room + 1)
        room -= len(content)
        if room < 0:
            message = f"The upload unpacks to over {MAX_UPLOAD_BYTES >> 20} MiB. Send less of it."
            raise RefusedError(413, "too_large", message, "body")
        if content.startswith(b"PAR1"):
            raise InputError("Parquet is for `reelgraph import`. Upload CSV or a workbook.", "body")
        inner = File.of(content, file.name)
        files += [inner] if content.startswith(b"\x1f\x8b") else inner.parts()
    return upload
