"""What a server is started with, and the limits on what it may be asked."""

import ipaddress
import re
from dataclasses import dataclass, field

from reelgraph.domain.errors import InputError

MAX_N = 1_000
MAX_OFFSET = 1_000_000
MAX_RATINGS = 10_000
MAX_NAMES = 1_000
MAX_SEARCH_LENGTH = 500
MAX_QUERY_BYTES = 32 << 10
MAX_JSON_BYTES = 2 << 20
MAX_UPLOAD_BYTES = 8 << 20
MAX_RATINGS_FOR_CYPHER = 500_000
MAX_RATINGS_TO_FIT = 2_000_000
# The options that set a table's size, and the memory that fitting it takes.
MAX_TABLE_OPTIONS = {"top": 500, "max_items": 5_000}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Config:
    """Every worker gets a copy. An unsafe one cannot be made."""

    db: str | None = field(repr=False)
    host: str
    token: str | None = field(repr=False)
    read_only: bool
    origins: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.token is None and not is_loopback(self.host):
            raise InputError(
                f"On {self.host!r}, other machines could read and change every rating."
                " Set REELGRAPH_TOKEN to a long secret, or listen on 127.0.0.1.",
                "host",
            )
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise InputError("A token must be ASCII, not empty, and without spaces.", "token")
        for origin in self.origins:
            if not re.fullmatch(r"https?://[a-z0-9.:\[\]_-]+", origin):
                raise InputError(
                    f"An origin is a scheme and a host, as in https://example.org, not {origin!r}.",
                    "allow_origins",
                )
