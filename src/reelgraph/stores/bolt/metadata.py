"""The one node that Reelgraph adds to a graph. Only writes create or change it.

A write that adds nodes, or that other processes must hear of at once, locks it as its last step.
So the holder waits for no other lock, and ratings of known users do not touch it at all.
"""

import json
import logging
import uuid
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from reelgraph.domain.errors import StoreError, UnavailableError
from reelgraph.stores.bolt.connection import Connection, Run
from reelgraph.stores.bolt.mapping import GraphMapping

LOG_LENGTH = 1_000
# In the log, in place of an item's id. Which user it was is not kept.
USER_DELETED = ""

FIELDS = "[metadata.token, metadata.imported, metadata.version, metadata.settings, metadata.guest]"


class NoMetadataError(Exception):
    """The metadata and its constraint must be made first, outside the transaction."""


class Metadata(NamedTuple):
    """`token` is new with every write that takes the metadata, and `imported` with every import.

    `version` counts the entries ever logged: the items that were changed, and deletions of users.
    `guest` tells that nodes with the mapping's labels were there before the metadata.
    """

    token: str | None
    imported: str | None
    version: int
    settings: dict[str, Any]
    guest: bool

    @classmethod
    def of(cls, fields: Sequence[Any] | None) -> "Metadata":
        token, imported, version, settings, guest = fields or [None] * 5
        return cls(token, imported, version or 0, json.loads(settings or "{}"), bool(guest))


def create_metadata(run: Run, mapping: GraphMapping, guest: bool) -> None:
    cypher = "MERGE (m:Reelgraph {id: $id}) ON CREATE SET m.token = $token, m.guest = $guest"
    run(cypher, id=mapping.pattern, token=uuid.uuid4().hex, guest=guest)


def lock_metadata(run: Run, mapping: GraphMapping) -> Metadata:
    """Hold the metadata until the transaction ends."""
    cypher = f"MATCH (metadata:Reelgraph {{id: $id}}) SET metadata.token = $token RETURN {FIELDS}"
    for (fields,) in run(cypher, id=mapping.pattern, token=uuid.uuid4().hex):
        return Metadata.of(fields)
    raise NoMetadataError


def note(
    run: Run,
    mapping: GraphMapping,
    metadata: Metadata,
    settings: Mapping[str, Any],
    entries: list[str],
) -> None:
    if settings or entries:
        run(
            """MATCH (metadata:Reelgraph {id: $id})
            WITH metadata, coalesce(metadata.log, []) + $entries AS entries
            SET metadata.settings = $settings, metadata.version = $version,
                metadata.log = CASE WHEN size(entries) > $length
                    THEN entries[size(entries) - $length..] ELSE entries END""",
            id=mapping.pattern,
            settings=json.dumps({**metadata.settings, **settings}),
            version=metadata.version + len(entries),
            entries=entries,
            length=LOG_LENGTH,
        )


def note_import(run: Run, mapping: GraphMapping) -> None:
    cypher = "MATCH (metadata:Reelgraph {id: $id}) SET metadata.imported = $token, metadata.token = $token"
    run(cypher, id=mapping.pattern, token=uuid.uuid4().hex)


def logged_between(
    run: Run, mapping: GraphMapping, old: Metadata, new: Metadata
) -> list[str] | None:
    """None if the log does not lead from the old metadata to the new."""
    cypher = (
        "MATCH (metadata:Reelgraph {id: $id}) RETURN coalesce(metadata.version, 0), metadata.log"
    )
    version, log = next(run(cypher, id=mapping.pattern), (0, None))
    log = log or []
    first = version - len(log)
    if not first <= old.version <= new.version <= version:
        return None
    return log[old.version - first : new.version - first]


METADATA_KEY = ("Reelgraph", "id")
DATA_KEYS = (
    ("<user_label>", "<user_id>"),
    ("<item_label>", "<item_id>"),
    ("<genre_label>", "<genre_name>"),
    ("<person_label>", "<person_id>"),
)


def statements(dialect: str, label: str, key: str) -> list[str]:
    """Each does nothing when run a second time."""
    if dialect == "neo4j":
        return [f"CREATE CONSTRAINT IF NOT EXISTS FOR (n:{label}) REQUIRE n.{key} IS UNIQUE"]
    # Memgraph makes no index for a constraint, and has none for a label until asked.
    return [
        f"CREATE INDEX ON :{label}",
        f"CREATE INDEX ON :{label}({key})",
        f"CREATE CONSTRAINT ON (n:{label}) ASSERT n.{key} IS UNIQUE",
    ]


def make_unique(connection: Connection, *keys: tuple[str, str]) -> None:
    """An account may lack the right to change the schema, and can still write."""
    for label, key in keys:
        for statement in statements(connection.dialect, label, key):
            _try(connection, connection.address.mapping.fill(statement))


def _try(connection: Connection, statement: str) -> None:
    try:
        # Memgraph takes these in auto-commit transactions only.
        connection.in_session(lambda session: session.run(statement).consume(), write=True)
    except UnavailableError:
        raise
    except StoreError as error:
        logging.getLogger("reelgraph").info("Going on without `%s`. %s", statement, error)
