"""How a function over the public object becomes a route."""

import asyncio
import functools
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any, NewType, TypeAlias
from urllib.parse import quote, unquote

from fastapi import APIRouter, Body, Depends, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.convertors import Convertor, register_url_convertor
from starlette.datastructures import QueryParams
from starlette.types import Message

from reelgraph.domain.errors import InputError, suggest
from reelgraph.recommender import Recommender
from reelgraph.server.config import MAX_JSON_BYTES, MAX_UPLOAD_BYTES
from reelgraph.server.errors import Failure, RefusedError
from reelgraph.server.guard import DATA_HEADERS, DOCUMENT_HEADERS
from reelgraph.server.schemas import encode, shape
from reelgraph.sync.refresher import TablePendingError

Svg = NewType("Svg", str)
FILE_TYPE = "application/octet-stream"

_FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": shape(Failure), "description": "Refused. Nothing was stored."},
    400: {"content": {"text/plain": {}}, "description": "Not HTTP, or a URL of over 64 KiB."},
    503: {"model": shape(Failure), "description": "The database is away. Try again."},
}


def unquote_id(segment: str) -> str:
    """Bytes that are not UTF-8 become text that is nobody's id, and fails validation."""
    return unquote(segment, errors="surrogateescape")


class _IdConvertor(Convertor[str]):
    regex = "[^/]+"

    def convert(self, value: str) -> str:
        return unquote_id(value)

    def to_string(self, value: str) -> str:
        return quote(value, safe="")


register_url_convertor("id", _IdConvertor())


async def _graph(request: Request) -> Recommender:
    graph: Recommender = request.app.state.graph
    return graph


def _to_change(turns: str) -> Any:
    """Gives a route the graph to write to, once the semaphore of this name has a place."""

    async def writable_graph(request: Request) -> AsyncIterator[Recommender]:
        if request.app.state.config.read_only:
            raise RefusedError(403, "read_only", "This server was started with --read-only.")
        async with getattr(request.app.state, turns):
            yield await _graph(request)

    return Depends(writable_graph, scope="function")


Graph: TypeAlias = Annotated[Recommender, Depends(_graph)]
WritableGraph: TypeAlias = Annotated[Recommender, _to_change("writers")]
ErasableGraph: TypeAlias = Annotated[Recommender, _to_change("deleters")]
UserId: TypeAlias = Annotated[str, Path(min_length=1, examples=["1"])]
RelationName: TypeAlias = Annotated[str, Path(min_length=1, examples=["brand"])]
NodeName: TypeAlias = Annotated[str, Path(min_length=1, examples=["Acme"])]
File: TypeAlias = Annotated[bytes, Body(media_type=FILE_TYPE, description="The file as it is.")]
ItemId: TypeAlias = Annotated[str, Path(min_length=1, examples=["1"])]


class Route(APIRoute):
    """Runs its function in a thread. The return type gives the schema and the encoding."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **settings: Any) -> None:
        kind = inspect.signature(endpoint).return_annotation
        status = 204 if kind is None else settings["status_code"] or 200

        @functools.wraps(endpoint)
        def respond(**arguments: Any) -> Response:
            answer = endpoint(**arguments)
            if kind is None:
                return Response(status_code=status)
            if kind is Svg:
                return _SvgResponse(answer, status, DOCUMENT_HEADERS | DATA_HEADERS)
            return Response(encode(answer), status, DATA_HEADERS, "application/json")

        settings |= {"status_code": status, "operation_id": endpoint.__name__}
        settings["response_model"] = None if kind in (None, Svg) else shape(kind)
        settings["responses"] = dict(_FAILURES)
        if kind is Svg:
            settings["response_class"] = Response
            settings["responses"][200] = {"content": {_SvgResponse.media_type: {}}}
        super().__init__(path.replace("}", ":id}"), respond, **settings)

    def read_query(self, query: QueryParams) -> dict[str, Any]:
        """The values by name. FastAPI would pass over an unknown name, and over a repeat."""
        given: dict[str, Any] = {}
        for name, value in query.multi_items():
            if name not in self._repeatable:
                choices = (
                    suggest(name, self._repeatable)
                    if self._repeatable
                    else " This route takes none."
                )
                raise InputError(f"Unknown query parameter {name!r}.{choices}", name)
            if self._repeatable[name]:
                given.setdefault(name, []).append(value)
            elif name in given:
                raise InputError(f"Give {name} once.", name)
            else:
                given[name] = value
        return given

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        takes = getattr(self.body_field and self.body_field.field_info, "media_type", None)
        limit = MAX_UPLOAD_BYTES if takes == FILE_TYPE else MAX_JSON_BYTES

        async def checked(request: Request) -> Response:
            self.read_query(request.query_params)
            request = _limited(request, limit)
            # A refresh during the wait makes the table out of date, so there may be another.
            while True:
                try:
                    return await handle(request)
                except TablePendingError as pending:
                    if not await _is_fitted(pending, request):
                        raise

        return checked

    @functools.cached_property
    def _repeatable(self) -> dict[str, bool]:
        """Each name, and whether it may be given several times. One model declares them all."""
        if not self.dependant.query_params:
            return {}
        (parameter,) = self.dependant.query_params
        model: type[BaseModel] = parameter.field_info.annotation  # type: ignore[assignment]
        properties = model.model_json_schema()["properties"]
        return {name: schema.get("type") == "array" for name, schema in properties.items()}


class _SvgResponse(Response):
    media_type = "image/svg+xml"


def router(tag: str) -> APIRouter:
    return APIRouter(prefix="/api", tags=[tag], route_class=Route)


async def _is_fitted(pending: TablePendingError, request: Request) -> bool:
    """Wait for a table without holding a thread. False if the client hangs up first."""

    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    fitted, loop = asyncio.Event(), asyncio.get_running_loop()
    pending.future.add_done_callback(lambda _: loop.call_soon_threadsafe(fitted.set))
    waits = [asyncio.create_task(each) for each in (fitted.wait(), hang_up())]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        if fitted.is_set():
            pending.future.result()  # raises what the fit raised
        return fitted.is_set()
    finally:
        pending.leave()
        for each in waits:
            each.cancel()


def _limited(request: Request, limit: int) -> Request:
    """Starlette's own limit answers in plain text, not in our error shape."""
    received = 0

    def check(size: int) -> None:
        if size > limit:
            message = f"The body is over {limit >> 20} MiB. Send it in parts, or import it."
            raise RefusedError(413, "too_large", message, "body")

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)
