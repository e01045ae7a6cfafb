"""One worker's application."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from reelgraph.server import errors, page
from reelgraph.server.config import Config
from reelgraph.server.guard import OPEN_PATHS, Guard
from reelgraph.server.metrics import Timing
from reelgraph.server.quick import Quick
from reelgraph.server.routes import drawings, events, items, lists, ratings, status, users
from reelgraph.server.routing import Route
from reelgraph.version import __version__

# Writes may all be waiting for an import, and deletions for a refresh. Each kind has its own share
# of the threads, so that neither holds up the other or the reads.
_READING_THREADS, _WRITING_THREADS, _DELETING_THREADS = 30, 10, 60
# Routes are tried in order, so the liveness probe and the busiest come first.
_LIVEZ, *_OPERATIONS = status.operations.routes
_GROUPS = (lists, events, ratings, users, items, drawings, status)
ROUTES = [_LIVEZ, *(route for group in _GROUPS for route in group.routes.routes), *_OPERATIONS]


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
    """A worker takes no connection until this has yielded."""
    with app.state.config.connect() as graph:
        graph.warm_up()
        app.state.graph = graph
        app.state.writers = asyncio.Semaphore(_WRITING_THREADS)
        app.state.deleters = asyncio.Semaphore(_DELETING_THREADS)
        threads = _READING_THREADS + _WRITING_THREADS + _DELETING_THREADS
        current_default_thread_limiter().total_tokens = threads
        app.openapi()
        # Without this, each full collection walks all of Numba's objects while requests wait.
        gc.collect()
        gc.freeze()
        yield {"graph": graph}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        schema = super().openapi()
        if self.state.config.token:
            schema["components"]["securitySchemes"] = {
                "token": {"type": "http", "scheme": "bearer"}
            }
            for path in schema["paths"].keys() - OPEN_PATHS:
                for operation in schema["paths"][path].values():
                    operation["security"] = [{"token": []}]
        return schema


def create_app(config: Config) -> ASGIApp:
    api = _Api(
        title="Reelgraph",
        summary="A real-time, explainable recommender on a graph",
        description="Percent-encode the ids in a path, slashes included.",
        version=__version__,
        routes=[*ROUTES, *page.ROUTES],
        exception_handlers=dict.fromkeys(errors.HANDLED, errors.handle),
        lifespan=_lifespan,
        redirect_slashes=False,
        # Both viewers load their code from other sites.
        docs_url=None,
        redoc_url=None,
    )
    api.state.config = config
    (listing,) = (each for each in ROUTES if isinstance(each, Route) and each.name == "recommend")
    app: ASGIApp = Guard(Quick(api, listing), config)
    if config.origins:
        methods = ("GET", "POST", "PUT", "PATCH", "DELETE")
        app = CORSMiddleware(app, config.origins, methods, allow_headers=["Authorization"])
    return Timing(app)
