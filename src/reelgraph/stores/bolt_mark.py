"""The one node that Reelgraph adds to a graph. Only writes create or change it.

A write that adds nodes, or that other processes must hear of at once, locks it as its last step.
So the holder waits for no other lock, and ratings of known users do not touch it at all.
"""

import json
import uuid
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from reelgraph.stores.bolt_connection import Run
from reelgraph.stores.bolt_mapping import GraphMapping

LOG_LENGTH = 1_000
# In the log, in place of an item's id. Which user it was is not kept.
USER_DELETED = ""

FIELDS = "[mark.token, mark.imported, mark.version, mark.settings, mark.guest]"


class NoMarkError(Exception):
    """The mark and its constraint must be made first, outside the transaction."""


class Mark(NamedTuple):
    """`token` is new with every write that takes the mark, and `imported` with every import.

    `version` counts the entries ever logged: the items that were changed, and deletions of users.
    `guest` tells that nodes with the mapping's labels were there before the mark.
    """

    token: str | None
    imported: str | None
    version: int
    settings: dict[str, Any]
    guest: bool

    @classmethod
    def of(cls, fields: Sequence[Any] | None) -> "Mark":
        token, imported, version, settings, guest = fields or [None] * 5
        return cls(token, imported, version or 0, json.loads(settings or "{}"), bool(guest))


def create_mark(run: Run, mapping: GraphMapping, guest: bool) -> None:
    cypher = "MERGE (m:Reelgraph {id: $id}) ON CREATE SET m.token = $token, m.guest = $guest"
    run(cypher, id=mapping.pattern, token=uuid.uuid4().hex, guest=guest)


def take_mark(run: Run, mapping: GraphMapping) -> Mark:
    """Hold the mark until the transaction ends."""
    cypher = f"MATCH (mark:Reelgraph {{id: $id}}) SET mark.token = $token RETURN {FIELDS}"
    for (fields,) in run(cypher, id=mapping.pattern, token=uuid.uuid4().hex):
        return Mark.of(fields)
    raise NoMarkError


def note(
    run: Run, mapping: GraphMapping, mark: Mark, settings: Mapping[str, Any], entries: list[str]
) -> None:
    if settings or entries:
        run(
            """MATCH (mark:Reelgraph {id: $id})
            WITH mark, coalesce(mark.log, []) + $entries AS entries
            SET mark.settings = $settings, mark.version = $version,
                mark.log = CASE WHEN size(entries) > $length
                    THEN entries[size(entries) - $length..] ELSE entries END""",
            id=mapping.pattern,
            settings=json.dumps({**mark.settings, **settings}),
            version=mark.version + len(entries),
            entries=entries,
            length=LOG_LENGTH,
        )


def note_import(run: Run, mapping: GraphMapping) -> None:
    cypher = "MATCH (mark:Reelgraph {id: $id}) SET mark.imported = $token, mark.token = $token"
    run(cypher, id=mapping.pattern, token=uuid.uuid4().hex)


def logged_between(run: Run, mapping: GraphMapping, old: Mark, new: Mark) -> list[str] | None:
    """None if the log does not lead from the old mark to the new."""
    cypher = "MATCH (mark:Reelgraph {id: $id}) RETURN coalesce(mark.version, 0), mark.log"
    version, log = next(run(cypher, id=mapping.pattern), (0, None))
    log = log or []
    first = version - len(log)
    if not first <= old.version <= new.version <= version:
        return None
    return log[old.version - first : new.version - first]
