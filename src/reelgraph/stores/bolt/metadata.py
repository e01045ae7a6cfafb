"""The metadata node, `(:Reelgraph)`, which Reelgraph adds to a graph on the first write.

A write locks this node if it adds nodes, or if other processes must see it at once. It takes that
lock last, so the holder never waits for another lock. A rating or event of a known user does not
touch the node.
"""

import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reelgraph.domain import films
from reelgraph.domain.profile import GraphNames
from reelgraph.domain.records import Settings
from reelgraph.stores.bolt.connection import Run
from reelgraph.stores.bolt.mapping import GraphMapping

LOG_LENGTH = 1_000
# The log holds item ids, and this entry for a deleted user. The user's id is not kept.
USER_DELETED = ""
# Release 0.1.0 would overwrite plain interactions, and leave a deleted user's events behind. It
# stops at a setting that it does not know, and its error shows the setting's name.
UPGRADE_NOTICE = "This graph needs a newer Reelgraph than 0.1"

FIELDS = """[meta.token, meta.imported, meta.version, meta.settings, meta.guest,
meta.ownProperties, meta.ownRelations, meta.mapping IS NOT NULL]"""
_MATCH = "MATCH (meta:Reelgraph {id: $id})"


class NoMetadataError(Exception):
    """The metadata node is missing. It and its constraint must be made outside the transaction."""


class Metadata(NamedTuple):
    """`token` changes with each write that locks the node, and `imported` with each import.

    `version` counts all entries ever logged, which are changed items and deleted users. `guest` is
    true if nodes with the mapping's labels existed before the metadata node; 0.1.0 did not say.

    `properties` and `relations` name the attributes that Reelgraph brought into the graph, as
    properties and as edges. `has_mapping` says that the node keeps an inferred mapping.
    """

    token: str | None
    imported: str | None
    version: int
    settings: dict[str, Any]
    guest: bool | None
    properties: list[str]
    relations: list[str]
    has_mapping: bool
    has_notice: bool

    @classmethod
    def of(cls, fields: Sequence[Any] | None) -> "Metadata":
        token, imported, version, text, guest, properties, relations, kept = fields or [None] * 8
        settings = json.loads(text or "{}")
        has_notice = bool(settings.pop(UPGRADE_NOTICE, None))
        own = properties or [], relations or []
        return cls(token, imported, version or 0, settings, guest, *own, bool(kept), has_notice)

    def updated(self, update: "Update") -> "Metadata":
        is_newer = update.needs_notice or update.relations or any("." in n for n in update.settings)
        return self._replace(
            version=self.version + len(update.log),
            settings=self.settings | update.settings,
            properties=sorted(update.properties.union(self.properties)),
            relations=sorted(update.relations.union(self.relations)),
            has_mapping=self.has_mapping or bool(update.mapping),
            has_notice=self.has_notice or bool(is_newer),
        )

    def settings_under(self, mapping: GraphMapping) -> Settings:
        stated = {name: value for name, value in self.settings.items() if value is not None}
        return Settings.of(mapping.settings() | stated)

    def edges_under(self, mapping: GraphMapping) -> dict[str, GraphNames]:
        """The attributes that may be stored as edges."""
        names = (*(each.name for each in films.RELATIONS), *mapping.relations, *self.relations)
        return {name: mapping.relation(name) for name in names}


@dataclass
class Update:
    """What one transaction has for the metadata node."""

    settings: dict[str, Any] = field(default_factory=dict)
    log: list[str] = field(default_factory=list)
    properties: set[str] = field(default_factory=set)
    relations: set[str] = field(default_factory=set)
    needs_notice: bool = False
    mapping: GraphMapping | None = None


class Earlier(NamedTuple):
    """A metadata node, as inference sees it. `mapping` is the one that it keeps."""

    pattern: str
    metadata: Metadata
    mapping: Mapping[str, Any] | None


def all_metadata(run: Run) -> list[Earlier]:
    rows = run(f"MATCH (meta:Reelgraph) RETURN meta.id AS id, {FIELDS}, meta.mapping ORDER BY id")
    return [
        Earlier(at, Metadata.of(fields), kept and json.loads(kept)) for at, fields, kept in rows
    ]


def create_metadata(run: Run, mapping: GraphMapping, guest: bool) -> None:
    cypher = "MERGE (m:Reelgraph {id: $id}) ON CREATE SET m.token = $token, m.guest = $guest"
    run(cypher, id=mapping.pattern, token=uuid.uuid4().hex, guest=guest)


def read_metadata(run: Run, mapping: GraphMapping, lock: bool = False) -> Metadata:
    """With `lock`, the metadata node is locked until the transaction ends."""
    cypher = f"{_MATCH} {'SET meta.token = $token' * lock} RETURN {FIELDS}"
    for (fields,) in run(cypher, id=mapping.pattern, token=uuid.uuid4().hex):
        return Metadata.of(fields)
    raise NoMetadataError


def update_metadata(run: Run, mapping: GraphMapping, old: Metadata, update: Update) -> Metadata:
    """The node must be locked."""
    new = old.updated(update)
    if new != old:
        run(
            f"""{_MATCH}
            WITH meta, coalesce(meta.log, []) + $entries AS entries
            SET meta += $fields, meta.mapping = coalesce(meta.mapping, $mapping),
                meta.log = CASE WHEN size(entries) > $length
                    THEN entries[size(entries) - $length..] ELSE entries END""",
            id=mapping.pattern,
            fields={
                "settings": json.dumps(
                    ({UPGRADE_NOTICE: 1} if new.has_notice else {}) | new.settings
                ),
                "version": new.version,
                "ownProperties": new.properties,
                "ownRelations": new.relations,
            },
            mapping=update.mapping and json.dumps(update.mapping.to_dict()),
            entries=update.log[-LOG_LENGTH:],
            length=LOG_LENGTH,
        )
    return new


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
