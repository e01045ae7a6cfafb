"""Prometheus metrics. Labels come from the route table, never from a request."""

import os
from collections.abc import Awaitable, Iterator
from contextlib import suppress
from functools import cache
from time import perf_counter

from prometheus_client import CollectorRegistry, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reelgraph.domain.errors import StoreError
from reelgraph.recommender import Recommender

_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})
_REQUESTS = Histogram(
    "reelgraph_request_seconds",
    "The time taken to answer a request.",
    ("method", "route", "status"),
    buckets=(0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10),
    registry=None,
)
_series = cache(_REQUESTS.labels)


class Timing:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()

        # Count before sending, so that a client who has the answer also finds it in the metrics.
        def counting(message: Message) -> Awaitable[None]:
            if "status" in message:
                method = scope["method"] if scope["method"] in _METHODS else "other"
                route = getattr(scope.get("route"), "path_format", "other")
                _series(method, route, message["status"]).observe(perf_counter() - started)
            return send(message)

        return await self._app(scope, receive, counting)


class _Contents(Collector):
    def __init__(self, graph: Recommender) -> None:
        self._graph = graph

    def collect(self) -> Iterator[Metric]:
        stats = None
        with suppress(StoreError):
            stats = self._graph.stats()
        yield GaugeMetricFamily("reelgraph_database_up", "Whether it answers.", bool(stats))
        if stats:
            for name in ("users", "items", "ratings", "events"):
                yield GaugeMetricFamily(
                    f"reelgraph_{name}", f"Stored {name}.", getattr(stats, name)
                )


def exposition(graph: Recommender) -> bytes:
    """The requests of all workers, which share a folder when there are several."""
    registry = CollectorRegistry()
    shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
    registry.register(MultiProcessCollector(None) if shared else _REQUESTS)  # type: ignore[no-untyped-call]
    registry.register(_Contents(graph))
    return generate_latest(registry)
