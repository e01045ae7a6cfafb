"""Every method by name."""

import math
from collections.abc import Mapping
from functools import cache
from typing import TypeVar, cast

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError, suggest
from reelgraph.domain.limits import Limits
from reelgraph.domain.records import Settings
from reelgraph.methods.again import Again
from reelgraph.methods.base import Configurable, Method
from reelgraph.methods.blend import Blend
from reelgraph.methods.classic.neighbors import (
    MAX_NEIGHBORS,
    Avoid,
    Closest,
    NeighborFinder,
    Pearson,
)
from reelgraph.methods.classic.paths import Paths
from reelgraph.methods.content import Content
from reelgraph.methods.cooccurrence import ItemKnn, RP3Beta
from reelgraph.methods.ease import Ease
from reelgraph.methods.popular import Popular
from reelgraph.methods.shared import Shared
from reelgraph.methods.trending import Trending
from reelgraph.methods.walk import Walk
from reelgraph.snapshot import Snapshot, TableSpec
from reelgraph.snapshot.history import History

Chosen = TypeVar("Chosen", bound=Configurable)

_ALL: tuple[type[Method], ...] = (
    Blend,
    Walk,
    Ease,
    RP3Beta,
    ItemKnn,
    Content,
    Paths,
    Pearson,
    Closest,
    Popular,
    Trending,
    Again,
    Avoid,
)
METHODS: Mapping[str, type[Method]] = {method.name: method for method in _ALL}
_FINDERS: tuple[type[NeighborFinder], ...] = (Pearson, Closest, Shared)
NEIGHBOR_METHODS = {method.name: method for method in _FINDERS}
DEFAULT = Blend.name


def choose(name: str | None, options: Mapping[str, object], settings: Settings) -> Method:
    """The method that a request names, or else the database's default."""
    if name is None:
        name = settings.default_method or DEFAULT
        if settings.default_options:
            options = {**settings.default_options, **options}
    return configure(method_named(name), options)


def default_table(settings: Settings) -> TableSpec | None:
    return choose(None, {}, settings).table_spec()


def method_named(name: str) -> type[Method]:
    return _named(name, METHODS)


def _named(name: str, methods: Mapping[str, type[Chosen]]) -> type[Chosen]:
    if isinstance(name, str) and name in methods:
        return methods[name]
    raise InputError(f"Unknown method {name!r}.{suggest(str(name), methods)}", "method")


def configure(method: type[Chosen], options: Mapping[str, object]) -> Chosen:
    """Options may be values or their text; None leaves the default."""
    if not options:
        return cast(Chosen, _with_defaults(method))
    declared = method.options()
    for name in options.keys() - declared.keys():
        choices = suggest(name, declared) if declared else " It has none."
        raise InputError(f"The method {method.name} has no option {name!r}.{choices}", name)
    given = {name: value for name, value in options.items() if value is not None}
    return method(**{name: declared[name].parse(name, value) for name, value in given.items()})


@cache
def _with_defaults(method: type[Configurable]) -> Configurable:
    return method()


def choose_neighbors(
    n: int, name: str | None, options: Mapping[str, object], history: History
) -> NeighborFinder:
    """With no name, by ratings unless the history has only events."""
    has_only_events = len(history.events) and math.isnan(history.mean())
    name = (Shared if has_only_events else Pearson).name if name is None else name
    options = {"neighbors": checks.whole(n, "n", 1, MAX_NEIGHBORS), **options}
    return configure(_named(name, NEIGHBOR_METHODS), options)


def check_affordable(method: Method, snapshot: Snapshot, limits: Limits) -> None:
    """Refuse a method whose table, if it is not the default's, would cost too much to fit."""
    spec, default = method.table_spec(), choose(None, {}, snapshot.settings)
    usual = default.table_spec()
    if not spec or (usual and spec.key == usual.key):
        return
    advice = "To serve more, make it the default with `reelgraph settings`."
    for name, most in limits.table_options.items():
        if getattr(method, name, 0) > max(most, getattr(default, name, 0)):
            raise InputError(f"Over HTTP, {name} is at most {most:,}. {advice}", name)
    if snapshot.ratings.count > limits.ratings_to_fit:
        raise InputError(
            "This method, with these options, needs an item table of its own. A request may"
            f" fit one on at most {limits.ratings_to_fit:,} ratings. {advice}",
            "method",
        )
