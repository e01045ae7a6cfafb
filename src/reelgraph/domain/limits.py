"""What a job may cost."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from reelgraph.domain.errors import ReelgraphError
from reelgraph.runtime import memory

# A little under the measured peak of an import, so that no job that would fit is refused.
_BYTES_PER_RATING = 50
_FEW_RATINGS = 1_000_000


class Limits(NamedTuple):
    """What callers who are not trusted with the process, such as HTTP clients, may ask of it.

    Under limits, no call waits for an item table: it raises `TablePendingError`. Large graphs are
    projected and fitted in another process.
    """

    ratings_for_cypher: int = 500_000
    # For a table other than the default method's.
    ratings_to_fit: int = 2_000_000
    # The options that set a table's size, and so the memory that fitting it takes.
    table_options: Mapping[str, int] = MappingProxyType({"top": 500, "max_items": 5_000})
    pending_fits: int = 4


class NotEnoughMemoryError(ReelgraphError):
    """A job that needs more memory than is free."""


def require_memory(needed: int, job: str, fix: str) -> None:
    """Raise unless `needed` more bytes are free. `job` starts the message and `fix` ends it."""
    if needed > (free := memory.available()):
        raise NotEnoughMemoryError(
            f"{job} needs about {needed / 1e6:,.0f} MB of memory,"
            f" and {free / 1e6:,.0f} MB is free. {fix}"
        )


def require_memory_for_ratings(count: int, job: str) -> None:
    """For a job that holds this many ratings as tables, projects them and learns from them."""
    if count > _FEW_RATINGS:
        fix = "Free some memory, or use a larger machine."
        require_memory(count * _BYTES_PER_RATING, f"{job} about {count:,} ratings", fix)
