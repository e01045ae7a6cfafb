"""What a server is started with, and the limits on what it may be asked."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from reelgraph.domain.errors import InputError
from reelgraph.domain.limits import Limits
from reelgraph.recommender import DEFAULT_DB, Recommender, connect
from reelgraph.stores.bolt.address import is_address

MAX_N = 1_000
MAX_OFFSET = 1_000_000
MAX_RATINGS = 10_000
MAX_EVENTS = 10_000
MAX_ITEMS = 10_000
MAX_NAMES = 1_000
MAX_SEARCH_LENGTH = 500
MAX_QUERY_BYTES = 32 << 10
MAX_JSON_BYTES = 2 << 20
MAX_UPLOAD_BYTES = 8 << 20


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

    def connect(self) -> Recommender:
        """A file that is not there yet is made by the first write, if writes are allowed."""
        address = self.db or os.environ.get("REELGRAPH_DB") or DEFAULT_DB
        is_new = (
            not self.read_only
            and not is_address(address)
            and Path(address).expanduser().parent.is_dir()
        )
        return connect(address, create=is_new, limits=Limits())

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
