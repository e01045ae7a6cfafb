"""The public object. Each of its parts, one to a file, checks arguments and calls a lower layer."""

import os
from pathlib import Path
from typing import Any

from reelgraph.domain.errors import StoreError
from reelgraph.recommender.asking import Asking
from reelgraph.recommender.batching import Batching
from reelgraph.recommender.browsing import Browsing
from reelgraph.recommender.core import prepare_default
from reelgraph.recommender.evaluating import Evaluating
from reelgraph.recommender.exchanging import Exchanging
from reelgraph.recommender.exploring import Exploring
from reelgraph.recommender.finding import Finding
from reelgraph.recommender.relating import Relating
from reelgraph.stores.bolt.address import is_address, read_address, refuse_for_local_file
from reelgraph.stores.bolt.mapping import MappingSource
from reelgraph.stores.sqlite.store import SqliteStore
from reelgraph.sync.live import LiveGraph
from reelgraph.sync.local import LocalGraph

DEFAULT_DB = "reelgraph.db"


class Recommender(Asking, Relating, Browsing, Finding, Exploring, Exchanging, Evaluating, Batching):
    """A graph of ratings and everything that can be asked of it. Safe to share between threads."""


def connect(
    db: str | os.PathLike[str] | None = None,
    *,
    create: bool = True,
    user: str | None = None,
    password: str | None = None,
    database: str | None = None,
    mapping: MappingSource | None = None,
    dialect: str | None = None,
) -> Recommender:
    """Open a local file, or a `bolt://` or `neo4j://` address.

    Without `db`, that is `REELGRAPH_DB`, or else `reelgraph.db`. A new file is made by the first
    write; with `create=False` a missing one is an error.

    The other keywords are for a server. `mapping` attaches to a graph with other names: a preset,
    a TOML file or a dictionary. `dialect` is "neo4j" or "memgraph", and is normally detected.
    """
    options = {"database": database, "mapping": mapping, "dialect": dialect}
    return Recommender(open_live(db, create, user=user, password=password, **options))


def open_live(db: str | os.PathLike[str] | None, create: bool, **options: Any) -> LiveGraph:
    address = os.fspath(db or os.environ.get("REELGRAPH_DB") or DEFAULT_DB)
    if is_address(address):
        from reelgraph.stores.bolt.store import BoltStore
        from reelgraph.sync.remote import RemoteGraph

        server = BoltStore(read_address(address, **options), must_match=not create)
        return RemoteGraph(server, prepare_default)
    refuse_for_local_file(options)
    store = SqliteStore(Path(address).expanduser().resolve())
    if store.data_version() is None and not create:
        raise StoreError(
            f"There is no database at {address}. Check the path, or import data to make one."
        )
    return LocalGraph(store, prepare_default)
