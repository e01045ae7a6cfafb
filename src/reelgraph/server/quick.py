"""The commonest request, a plain list by the default method, answered on the event loop.

It costs less than a hop to a thread would. Anything else, and any request that turns out to
need slow work or is at fault, takes the ordinary route, which gives the same answers.
"""

from functools import lru_cache
from itertools import starmap
from typing import Any

import msgspec
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from reelgraph.domain.errors import ReelgraphError
from reelgraph.domain.records import Recommendation
from reelgraph.runtime.waiting import WouldWaitError, in_a_hurry
from reelgraph.server.guard import DATA_HEADERS
from reelgraph.server.parameters import Recommend
from reelgraph.server.routing import Route, unquote_id

_SINGLE = frozenset({"n", "offset", "min_year", "max_year", "include_rated"})
_REPEATABLE = frozenset({"genre", "exclude"})
_LONGEST_LIST = 200
_LONGEST_QUERY = 1_000

_HEADERS = [
    (name.encode(), value.encode())
    for name, value in {"content-type": "application/json", **DATA_HEADERS}.items()
]
# A struct is encoded as an object without a dict being made for it.
_Row = msgspec.defstruct("_Row", Recommendation._fields, gc=False)


class Quick:
    """Stands in front of FastAPI, whose own work per request is as much again as the list's."""

    def __init__(self, app: ASGIApp, route: Route) -> None:
        self._app, self._route = app, route

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        match = scope.get("method") == "GET" and self._route.path_regex.match(scope["path"])
        body = match and _answer_at_once(scope, unquote_id(match["user"]))
        if not body:
            return await self._app(scope, receive, send)
        scope["route"] = self._route
        headers = [*_HEADERS, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})


def _answer_at_once(scope: Scope, user: str) -> bytes | None:
    graph, query = scope["state"]["local_graph"], scope["query_string"]
    if graph is None or len(query) > _LONGEST_QUERY:
        return None
    keywords = _quick_keywords(query)
    if keywords is None:
        return None
    hurry = in_a_hurry.set(True)
    try:
        found = graph.recommend(user, **keywords)
    except (WouldWaitError, ReelgraphError):
        return None
    finally:
        in_a_hurry.reset(hurry)
    rows = list(starmap(_Row, found))
    return msgspec.json.encode(
        {"items": rows, "method": found.method, "note": found.note, "table_age": found.table_age}
    )


@lru_cache(maxsize=1024)
def _quick_keywords(query: bytes) -> dict[str, Any] | None:
    given: dict[str, Any] = {}
    for name, value in QueryParams(query).multi_items():
        if name in _REPEATABLE:
            given.setdefault(name, []).append(value)
        elif name in _SINGLE and name not in given:
            given[name] = value
        else:
            return None
    try:
        asked = Recommend.model_validate(given)
    except ValueError:
        return None
    return asked.keywords() if asked.offset + asked.n <= _LONGEST_LIST else None
