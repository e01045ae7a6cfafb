"""How a function over the public object becomes a route."""

import functools
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any, NewType, TypeAlias
from urllib.parse import quote, unquote

from fastapi import APIRouter, Body, Depends, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.convertors import Convertor, register_url_convertor
from starlette.types import Message

from reelgraph.domain.errors import InputError, suggest
from reelgraph.server.config import MAX_JSON_BYTES, MAX_UPLOAD_BYTES
from reelgraph.server.errors import Failure, RefusedError
from reelgraph.server.guard import DATA_HEADERS, DOCUMENT_HEADERS
from reelgraph.server.schemas import encode, shape
from reelgraph.server.served_graph import ServedGraph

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


async def _graph(request: Request) -> ServedGraph:
    graph: ServedGraph = request.app.state.graph
    return graph


async def _writable_graph(request: Request) -> AsyncIterator[ServedGraph]:
    if request.app.state.config.read_only:
        raise RefusedError(403, "read_only", "This server was started with --read-only.")
    async with request.app.state.writers:
        yield await _graph(request)


Graph: TypeAlias = Annotated[ServedGraph, Depends(_graph)]
WritableGraph: TypeAlias = Annotated[ServedGraph, Depends(_writable_graph, scope="function")]
UserId: TypeAlias = Annotated[str, Path(min_length=1, examples=["1"])]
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

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, repeatable = super().get_route_handler(), self._query_parameters()
        takes = getattr(self.body_field and self.body_field.field_info, "media_type", None)
        limit = MAX_UPLOAD_BYTES if takes == FILE_TYPE else MAX_JSON_BYTES

        async def checked(request: Request) -> Response:
            _check_query(request, repeatable)
            return await handle(_limited(request, limit))

        return checked

    def _query_parameters(self) -> dict[str, bool]:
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


def _check_query(request: Request, repeatable: dict[str, bool]) -> None:
    seen = set()
    for name, _ in request.query_params.multi_items():
        if name not in repeatable:
            choices = suggest(name, repeatable) if repeatable else " This route takes none."
            raise InputError(f"Unknown query parameter {name!r}.{choices}", name)
        if name in seen and not repeatable[name]:
            raise InputError(f"Give {name} once.", name)
        seen.add(name)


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
