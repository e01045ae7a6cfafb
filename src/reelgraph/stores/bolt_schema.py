"""Constraints and indexes: the only statements in which Neo4j and Memgraph differ."""

import logging

from reelgraph.errors import StoreError, UnavailableError
from reelgraph.stores.bolt_connection import Connection

MARK_KEY = ("Reelgraph", "id")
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
