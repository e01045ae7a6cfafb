"""Callers' keywords, checked and turned into a query or a method."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TypeAlias, cast

from reelgraph.domain import checks
from reelgraph.domain.records import Id
from reelgraph.methods.classic.neighbors import MAX_NEIGHBORS, Closest, NeighborMethod, Pearson
from reelgraph.methods.registry import configure, method_named
from reelgraph.ranking.rank import Request

Names: TypeAlias = Id | Iterable[Id] | None

NEIGHBOR_METHODS = {method.name: method for method in (Pearson, Closest)}


def make_request(
    n: int = 10,
    offset: int = 0,
    genre: Names = None,
    person: Names = None,
    min_year: int | None = None,
    max_year: int | None = None,
    exclude: Names = None,
    include_rated: bool = False,
    hide_avoided: bool = False,
    variety: float = 0.0,
) -> Request:
    unfiltered = genre is person is min_year is max_year is exclude is None
    if unfiltered and type(n) is type(offset) is int and not (hide_avoided or variety):
        return _plain_query(n, offset, bool(include_rated))
    return Request(
        checks.whole(n, "n", 1),
        checks.whole(offset, "offset", 0),
        checks.several(genre, "genre"),
        checks.several(person, "person"),
        checks.year(min_year, "min_year"),
        checks.year(max_year, "max_year"),
        checks.several(exclude, "exclude"),
        include_rated,
        hide_avoided,
        variety and checks.share(variety, "variety"),
    )


@lru_cache(maxsize=64)
def _plain_query(n: int, offset: int, include_rated: bool) -> Request:
    """The commonest request is checked once. An empty `genre` takes the way that checks."""
    return make_request(n, offset, genre=(), include_rated=include_rated)


def choose_neighbors(n: int, method: str, options: Mapping[str, object]) -> NeighborMethod:
    options = {"neighbors": checks.whole(n, "n", 1, MAX_NEIGHBORS), **options}
    return cast(NeighborMethod, configure(method_named(method, NEIGHBOR_METHODS), options))
