"""The metadata node, `(:Reelgraph)`, which Reelgraph adds to a graph on the first write.

A write locks this node if it adds nodes, or if other processes must see it at once. It takes that
lock last, so the holder never waits for another lock. A rating by a known user does not touch the
node.
"""

import json
import uuid
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from reelgraph.stores.bolt.connection import Run
from reelgraph.stores.bolt.mapping import GraphMapping

LOG_LENGTH = 1_000
# The log holds item ids, and this entry for a deleted user. The user's id is not kept.
USER_DELETED = ""

FIELDS = "[meta.token, meta.imported, meta.version, meta.settings, meta.guest]"
_MATCH = "MATCH (meta:Reelgraph {id: $id})"


class NoMetadataError(Exception):
    """The metadata node is missing. It and its constraint must be made outside the transaction."""


class Metadata(NamedTuple):
    """`token` changes with each write that locks the node, and `imported` with each import.

    `version` counts all entries ever logged, which are changed items and deleted users. `guest` is
    true if nodes with the mapping's labels existed before the metadata node.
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
    """Lock the metadata node until the transaction ends."""
    cypher = f"{_MATCH} SET meta.token = $token RETURN {FIELDS}"
    for (fields,) in run(cypher, id=mapping.pattern, token=uuid.uuid4().hex):
        return Metadata.of(fields)
    raise NoMetadataError


def update_metadata(
    run: Run, mapping: GraphMapping, old: Metadata, settings: Mapping[str, Any], entries: list[str]
) -> None:
    if settings or entries:
        run(
            f"""{_MATCH}
            WITH meta, coalesce(meta.log, []) + $entries AS entries
            SET meta.settings = $settings, meta.version = $version,
                meta.log = CASE WHEN size(entries) > $length
                    THEN entries[size(entries) - $length..] ELSE entries END""",
            id=mapping.pattern,
            settings=json.dumps({**old.settings, **settings}),
            version=old.version + len(entries),
            entries=entries,
            length=LOG_LENGTH,
        )


def note_import(run: Run, mapping: GraphMapping) -> None:
    cypher = f"{_MATCH} SET meta.imported = $token, meta.token = $token"
    run(cypher, id=mapping.pattern, token=uuid.uuid4().hex)


def logged_between(
    run: Run, mapping: GraphMapping, old: Metadata, new: Metadata
) -> list[str] | None:
    """The entries logged between two versions, or None if the log does not hold them all."""
    cypher = f"{_MATCH} RETURN coalesce(meta.version, 0), meta.log"
    version, log = next(run(cypher, id=mapping.pattern), (0, None))
    log = log or []
    first = version - len(log)
    if not first <= old.version <= new.version <= version:
        return None
    return log[old.version - first : new.version - first]
