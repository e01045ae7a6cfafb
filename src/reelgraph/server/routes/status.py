"""What this server holds and can do, and whether it is well."""

import math
from typing import Any, Literal, NamedTuple

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import PlainTextResponse

from reelgraph.cypher.classic import CLASSIC
from reelgraph.domain.records import Configuration, Stats
from reelgraph.methods.base import Method
from reelgraph.methods.options import Option
from reelgraph.methods.registry import METHODS
from reelgraph.ranking.request import OPTIONS
from reelgraph.server import bodies
from reelgraph.server.metrics import exposition
from reelgraph.server.parameters import JSON_TYPES
from reelgraph.server.routing import Graph, Route, WritableGraph, router
from reelgraph.server.schemas import extended

routes = router("about")
operations = APIRouter(tags=["operations"])

ServedStats: Any = extended(Stats, "ServedStats", read_only=bool)


class Genres(NamedTuple):
    genres: list[str]


class OptionInfo(NamedTuple):
    """A query parameter. Of the kind "value", it takes a `number`, if that is set, or a word."""

    name: str
    kind: Literal["switch", "names", "value"]
    default: int | float | str | None
    help: str
    number: str | None
    words: tuple[str, ...]
    minimum: float | None
    maximum: float | None


class MethodInfo(NamedTuple):
    """A `learned` method reads an item table. One with `cypher` can show its query."""

    name: str
    summary: str
    learned: bool
    cypher: bool
    options: list[OptionInfo]


class Methods(NamedTuple):
    default: str
    methods: list[MethodInfo]
    filters: list[OptionInfo]


class Health(NamedTuple):
    status: Literal["ok"]


@routes.get("/stats")
def stats(graph: Graph, request: Request) -> ServedStats:
    """Counts of what is stored, the rating scale, and whether this server takes writes."""
    return ServedStats(*graph.stats(), request.app.state.config.read_only)


@routes.get("/settings")
def settings(graph: Graph) -> Configuration:
    """The scale, the default method, how each type of event is read, and which attributes link."""
    return graph.settings()


@routes.patch("/settings")
def configure(graph: WritableGraph, body: bodies.Settings) -> Stats:
    """State the rating scale, how types of event are read, or which attributes link."""
    graph.configure(**body.model_dump(exclude_unset=True))
    return graph.stats()


@routes.get("/genres")
def genres(graph: Graph) -> Genres:
    """The genres that lists can be filtered by."""
    return Genres(graph.genres())


@routes.get("/methods")
def methods(graph: Graph) -> Methods:
    """Every method with its options, and the filters that all of them take."""
    described = list(map(_describe_method, METHODS.values()))
    return Methods(graph.stats().default_method, described, _describe_options(OPTIONS))


def _describe_method(method: type[Method]) -> MethodInfo:
    options = _describe_options(method.options())
    cypher = method in CLASSIC
    return MethodInfo(method.name, method.summary, method.learned, cypher, options)


def _describe_options(options: dict[str, Option]) -> list[OptionInfo]:
    return [_describe_option(name, option) for name, option in options.items()]


def _describe_option(name: str, option: Option) -> OptionInfo:
    low, high = (end if math.isfinite(end) else None for end in (option.minimum, option.maximum))
    number = JSON_TYPES[option.number] if option.number else None
    default = option.default if option.kind == "value" else None
    return OptionInfo(name, option.kind, default, option.help, number, option.words, low, high)


@operations.get("/livez", status_code=204, operation_id="alive")
async def alive() -> None:
    """Answers as long as the worker does, whatever the state of the database."""


def ready(graph: Graph) -> Health:
    """200 once the kernels are warm, and 503 while the database is away."""
    graph.ping()
    return Health("ok")


operations.add_api_route("/healthz", ready, route_class_override=Route)


@operations.get("/metrics", response_class=PlainTextResponse, operation_id="metrics")
def metrics(graph: Graph) -> Response:
    """Prometheus metrics of all workers together."""
    return Response(exposition(graph), media_type=CONTENT_TYPE_PLAIN_0_0_4)
