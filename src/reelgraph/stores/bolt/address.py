"""A remote database's address. It may hold a password, so no message repeats it as given."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

from reelgraph.domain.errors import InputError, suggest
from reelgraph.stores.bolt.mapping import GraphMapping, MappingSource, read_mapping

SCHEMES = [base + security for base in ("bolt", "neo4j") for security in ("", "+s", "+ssc")]
DIALECTS = ("neo4j", "memgraph")
OPTIONS = ("database", "dialect", "mapping")

# A scheme has two letters or more, unlike a Windows drive.
_URL = re.compile(r"\s*([a-z][a-z0-9+-]+):/(/?)(.*?)\s*", re.IGNORECASE | re.DOTALL)
_HOST_AND_PORT = re.compile(r"[^/\\]+:[0-9]{4,5}")
_BOLT_PORT = 7687
_EXAMPLE = "bolt://localhost:7687"


def is_address(text: str) -> bool:
    """Whether the text is meant as a remote address, even a wrong one, and not as a file."""
    return bool(_URL.fullmatch(text) or _HOST_AND_PORT.fullmatch(text))


def with_options(text: str, **options: str | list[str] | None) -> str:
    """Add options to an address, so that one string describes the whole connection."""
    if not is_address(text):
        refuse_for_local_file(options)
    query = urlencode({name: value for name, value in options.items() if value}, doseq=True)
    separator = "&" if "?" in text.rpartition("@")[2] else "?"
    return text + separator + query if query else text


def refuse_for_local_file(options: Mapping[str, object]) -> None:
    for option, value in options.items():
        if value:
            raise InputError(
                f"`{option}` is for a server, and the database is a local file. A server to import"
                f" from takes its options in its address: {_EXAMPLE}?mapping=memgraph-movies.",
                option,
            )


@dataclass(frozen=True)
class Address:
    """`url` has no password and is safe to show. Without a `mapping`, one is inferred."""

    url: str
    user: str
    password: str = field(repr=False)
    database: str | None
    dialect: str | None
    mapping: GraphMapping | None


def read_address(
    text: str,
    *,
    user: str | None = None,
    password: str | None = None,
    database: str | None = None,
    dialect: str | None = None,
    mapping: MappingSource | None = None,
) -> Address:
    """Read `scheme://user:password@host:port/database?options`.

    A keyword overrides the address, and the address overrides the environment.
    """
    scheme, rest = _split_scheme(text)
    # urlsplit() cannot do this, because a pasted password may hold any of @ / ? #.
    sign_in, _, place = rest.rpartition("@")
    written_user, _, written_password = map(unquote, sign_in.partition(":"))
    url, path, options = _split_place(scheme, place)

    def option(name: str) -> str | None:
        return options[name][-1] if name in options else None

    dialect = dialect or option("dialect") or _environment("DIALECT")
    if dialect and dialect.lower() not in DIALECTS:
        raise InputError(f"Unknown dialect {dialect!r}.{suggest(dialect, DIALECTS)}", "dialect")
    password = password or written_password or _environment("PASSWORD") or ""
    mapping = mapping or options.get("mapping") or _environment("MAPPING")
    return Address(
        url,
        user or written_user or _environment("USER") or ("neo4j" if password else ""),
        password,
        database or option("database") or path or _environment("NAME"),
        dialect and dialect.lower(),
        read_mapping(mapping) if mapping else None,
    )


def _environment(name: str) -> str | None:
    return os.environ.get(f"REELGRAPH_DB_{name}") or None


def _split_scheme(text: str) -> tuple[str, str]:
    parts = _URL.fullmatch(text)
    if not parts or not parts[2]:
        raise InputError(f"A server's address starts with a scheme and //, as in {_EXAMPLE}.", "db")
    if (scheme := parts[1].lower()) not in SCHEMES:
        raise InputError(
            f"Unknown scheme {scheme}://. Give the path of a file, or an address that starts with"
            f" one of: {', '.join(f'{known}://' for known in SCHEMES)}.",
            "db",
        )
    return scheme, parts[3]


def _split_place(scheme: str, place: str) -> tuple[str, str, dict[str, list[str]]]:
    try:
        parts = urlsplit(f"//{place}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port or _BOLT_PORT
    except ValueError:
        host = ""
    if not host:
        raise InputError(f"The address needs a host and perhaps a port, as in {_EXAMPLE}.", "db")
    options = parse_qs(parts.query, keep_blank_values=True)
    if options.keys() - OPTIONS:
        raise InputError(f"An address takes only these options: {', '.join(OPTIONS)}.", "db")
    host = f"[{host}]" if ":" in host else host
    return f"{scheme}://{host}:{port}", unquote(parts.path.strip("/")), options
