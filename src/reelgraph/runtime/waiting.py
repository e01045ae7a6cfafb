"""Lets an event loop try a call that is nearly always quick, and learn in time when it is not."""

from contextvars import ContextVar

in_a_hurry = ContextVar("in_a_hurry", default=False)


class WouldWaitError(Exception):
    """Nothing has changed: make the same call again from a thread that may wait."""


def may_take_long() -> None:
    """Call this before work that can take more than a few milliseconds."""
    if in_a_hurry.get():
        raise WouldWaitError
