"""The commonest request, a plain list by the default method, answered on the event loop.

It costs less than a hop to a thread would, and a read waits for nothing. It is parsed, answered and
encoded by the same code as on the ordinary route, which takes every other request and every error.
"""

from functools import lru_cache
from typing import Any

from pydantic import ValidationError
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from reelgraph.domain.errors import ReelgraphError
from reelgraph.ranking.request import FILTERS, PERSONAL
from reelgraph.server.guard import DATA_HEADERS
from reelgraph.server.parameters import Recommend
from reelgraph.server.routing import Route, unquote_id
from reelgraph.server.schemas import encode
from reelgraph.sync.refresher import TablePendingError

_PLAIN = {"n", "offset", "include_rated", "boost", *FILTERS.keys() - PERSONAL}
_LONGEST_LIST = 200
_LONGEST_QUERY = 1_000

_HEADERS = [
    (name.encode(), value.encode())
    for name, value in {"content-type": "application/json", **DATA_HEADERS}.items()
]


class Quick:
    """Stands in front of FastAPI, whose own work per request is as much again as the list's."""

    def __init__(self, app: ASGIApp, route: Route) -> None:
        self._app, self._route = app, route
        self._keywords = lru_cache(maxsize=1024)(self._read_keywords)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        match = scope.get("method") == "GET" and self._route.path_regex.match(scope["path"])
        body = match and self._answer(scope, unquote_id(match["user"]))
        if not body:
            return await self._app(scope, receive, send)
        scope["route"] = self._route
        headers = [*_HEADERS, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    def _answer(self, scope: Scope, user: str) -> bytes | None:
        graph, query = scope["state"]["graph"], scope["query_string"]
        if len(query) > _LONGEST_QUERY or not graph.lists_at_once:
            return None
        try:
            keywords = self._keywords(query)
            return None if keywords is None else encode(graph.recommend(user, **keywords))
        except TablePendingError as pending:
            pending.leave()
        except (ReelgraphError, ValidationError):
            pass
        return None

    def _read_keywords(self, query: bytes) -> dict[str, Any] | None:
        asked = Recommend.model_validate(self._route.read_query(QueryParams(query)))
        keywords = asked.keywords()
        length = asked.n or len(keywords.get("among", ()))
        is_plain = keywords.keys() <= _PLAIN and asked.offset + length <= _LONGEST_LIST
        return keywords if is_plain else None
