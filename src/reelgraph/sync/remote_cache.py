"""Projections of a remote database, shared by the processes of one machine."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import xxhash

from reelgraph.runtime.files import replacing
from reelgraph.snapshot import Arrays, Projection
from reelgraph.stores.bolt.mapping import GraphMapping, read_mapping
from reelgraph.sync.cache import Cache

if TYPE_CHECKING:
    from reelgraph.stores.bolt.metadata import Metadata
    from reelgraph.stores.bolt.store import BoltStore


class Origin(NamedTuple):
    """What the database said just before it was read, and what the reading showed.

    `inferred_at` is the commit at which the `mapping` was inferred, if it was.
    """

    fingerprint: str
    exact: bool
    read_at: float
    metadata: "Metadata"
    item_count: int | None
    has_parallel_edges: bool
    mismatch: tuple[str, bool] | None
    mapping: dict[str, Any]
    inferred_at: str


class RemoteCache(Cache[Origin]):
    """A projection is stamped with a hash of itself, so an equal one finds its tables learned."""

    def __init__(self, store: "BoltStore") -> None:
        from platformdirs import user_cache_path

        self._store = store
        address = store.address
        # Users may differ in what they are allowed to see.
        name = repr((address.url, address.database, address.user, address.mapping))
        root = Path(os.environ.get("REELGRAPH_CACHE") or user_cache_path("reelgraph"))
        super().__init__(root / "servers" / xxhash.xxh3_64_hexdigest(name.encode()))

    def find(self, since: float) -> tuple[Projection, Origin] | None:
        """One that was read after that time, or with nothing committed since it was read."""
        fingerprint = self._store.fingerprint().text
        return self._find(
            lambda origin: (
                (origin.exact and origin.fingerprint == fingerprint)
                or since < origin.read_at <= time.time()
            )
        )

    def find_after_import(self, imported: str | None) -> tuple[Projection, Origin] | None:
        """One that holds this import, once it has a table to answer from."""
        return self._find(lambda origin: origin.metadata.imported == imported, "*.table")

    def recall_mapping(self, commit: str) -> GraphMapping | None:
        """The mapping that was inferred when this was the database's last commit."""
        origins = filter(None, map(self._origin, self.stamps()))
        return next((read_mapping(o.mapping) for o in origins if o.inferred_at == commit), None)

    def build(self) -> tuple[Projection, Origin]:
        from reelgraph.snapshot.projection import project

        read_at, fingerprint, before = time.time(), self._store.fingerprint(), self._store.probe()
        dataset, parallel, mismatch = self._store.read_all()
        inferred = self._store.inferred
        how = self._store.mapping.to_dict(), inferred.commit if inferred else ""
        origin = Origin(
            *fingerprint, read_at, before.metadata, before.item_count, parallel, mismatch, *how
        )
        arrays = project(dataset)
        del dataset
        stamp = _hash(arrays)
        self.keep_only(stamp.__eq__)
        projection = self.load(stamp) or self.save(stamp, arrays)
        with suppress(OSError), replacing(self.folder / f"{stamp}.source") as partial:
            partial.write_text(json.dumps(origin))
        return projection, origin

    def unerased(self) -> set[str]:
        return {path.stem for path in self._files("*.erase")}

    @contextmanager
    def erasing(self, digest: str) -> Iterator[None]:
        """Around a deletion and the refresh after it. A file stays behind if they are cut short."""
        reminder = self.folder / f"{digest}.erase"
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            reminder.touch()
        yield
        # Windows removes no file that is mapped, so an old projection can outlast its origin.
        with self.lock("snapshot"):
            self.keep_only(lambda stamp: self._origin(stamp) is not None)
        # One graph may be cached under several addresses, users and mappings.
        with suppress(OSError):
            for folder in set(self.folder.parent.iterdir()) - {self.folder}:
                other = copy(self)
                other.folder = folder
                with other.lock("snapshot"):
                    other.keep_only(lambda _: False)
            reminder.unlink()

    def _find(
        self, fits: Callable[[Origin], bool], having: str = "snapshot"
    ) -> tuple[Projection, Origin] | None:
        for stamp in self.stamps():
            if (
                (origin := self._origin(stamp))
                and origin.mapping == self._store.mapping.to_dict()
                and fits(origin)
                and self._files(f"{stamp}.{having}")
            ):
                return (projection, origin) if (projection := self.load(stamp)) else None
        return None

    def _origin(self, stamp: str) -> Origin | None:
        from reelgraph.stores.bolt.metadata import Metadata

        try:
            origin = Origin(*json.loads((self.folder / f"{stamp}.source").read_bytes()))
            return origin._replace(metadata=Metadata(*origin.metadata))
        except (OSError, ValueError, TypeError):
            return None


def _hash(arrays: Arrays) -> str:
    digest = xxhash.xxh3_128()
    for name, array in arrays.items():
        if name != "made_at":
            digest.update(f"{name} {array.nbytes}".encode())
            digest.update(array.data if array.flags.c_contiguous else array.tobytes())
    return digest.hexdigest()
