"""The graph as a worker holds it: warm before the first request, and never in the way of one."""

from collections.abc import Mapping

from reelgraph.domain.changes import Unrate
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Id
from reelgraph.methods.base import Method
from reelgraph.methods.registry import METHODS, choose
from reelgraph.recommender import Recommender, open_live
from reelgraph.recommender.core import Visit, prepare_default
from reelgraph.runtime.waiting import may_take_long
from reelgraph.server import config
from reelgraph.server.trials import for_trial
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.matrix import History
from reelgraph.sync.live import Deputy, LiveGraph
from reelgraph.sync.local import LocalGraph
from reelgraph.sync.replay import replay

# About half a million ratings. Projecting more takes memory and time that a worker needs.
BIG_FILE_BYTES = 16 << 20


class ServedGraph(Recommender):
    """The public object, for callers who are not to be trusted with the worker's memory."""

    def __init__(self, live: LiveGraph) -> None:
        super().__init__(live)
        self.is_local = isinstance(live, LocalGraph)
        if isinstance(live, LocalGraph):
            live.deputy = Deputy(live.store.path, BIG_FILE_BYTES, _default_is_learned)

    def warm_up(self) -> None:
        """Compile or load the kernels, by asking what a client would. Nothing is stored."""
        snapshot = self._live.current()
        prepare_default(snapshot)
        lengths = snapshot.ratings.projected.by_user.lengths()
        if not lengths.any():
            return
        history = snapshot.ratings.of(int(lengths.argmax()))
        items = snapshot.catalogue.ids.take(history.items[:20].tolist())
        visit = dict.fromkeys(items, snapshot.settings.scale and snapshot.scale.high)
        for name in (None, *(name for name, method in METHODS.items() if not method.learned)):
            self.recommend(ratings=visit, method=name, why=True)
        self.search("the")
        # The first read after a write has kernels of its own.
        edit = Unrate(snapshot.users[history.user], items[0])
        _ = replay(snapshot, [edit]).ratings.matrix

    def check_cypher_is_affordable(self) -> None:
        if self._live.current().ratings.count > config.MAX_RATINGS_FOR_CYPHER:
            raise InputError(
                f"Over HTTP, Cypher runs on at most {config.MAX_RATINGS_FOR_CYPHER:,} ratings."
                " Leave `in_database` out for the same answer, or use the command line.",
                "in_database",
            )

    def _request(
        self,
        user: Id | None,
        ratings: Visit | None,
        name: str | None,
        options: Mapping[str, object],
    ) -> tuple[Snapshot, History, Method]:
        snapshot, history, method = super()._request(user, ratings, name, options)
        if not method.learned:
            # A learned method reads a short row per rating; the others walk the whole graph.
            may_take_long()
        elif name or options:
            snapshot = for_trial(snapshot, method)
        return snapshot, history, method


def open_graph(db: str | None) -> ServedGraph:
    return ServedGraph(open_live(db, create=False))


def _default_is_learned(snapshot: Snapshot) -> bool:
    return choose(None, {}, snapshot.settings).learned


def ping(graph: Recommender) -> None:
    """Raises if the database is away. Naming a user makes a Bolt server answer, too."""
    graph._live.current("")
