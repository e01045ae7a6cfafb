"""A real-time, explainable recommender on a graph. Start with `connect`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reelgraph.domain.errors import (
    AlreadyExistsError,
    AmbiguousTitleError,
    InputError,
    NotFoundError,
    ReelgraphError,
    StoreError,
    UnavailableError,
    UnknownItemError,
    UnknownUserError,
)
from reelgraph.domain.records import (
    Event,
    Explanation,
    Item,
    Neighbor,
    Node,
    Prediction,
    Rating,
    Reason,
    Recommendation,
    Scale,
    User,
)
from reelgraph.domain.results import Results
from reelgraph.version import __version__

if TYPE_CHECKING:
    from reelgraph.recommender import Recommender, connect

__all__ = [
    "AlreadyExistsError",
    "AmbiguousTitleError",
    "Event",
    "Explanation",
    "InputError",
    "Item",
    "Neighbor",
    "Node",
    "NotFoundError",
    "Prediction",
    "Rating",
    "Reason",
    "Recommendation",
    "Recommender",
    "ReelgraphError",
    "Results",
    "Scale",
    "StoreError",
    "UnavailableError",
    "UnknownItemError",
    "UnknownUserError",
    "User",
    "__version__",
    "connect",
]


def __getattr__(name: str) -> Any:
    # Numba loads with the first use, not with `import reelgraph`.
    if name in ("Recommender", "connect"):
        return getattr(import_module("reelgraph.recommender"), name)
    raise AttributeError(f"module 'reelgraph' has no attribute {name!r}")
