"""The errors users see. Each message names the cause and, where there is one, the fix."""

from collections.abc import Iterable


class ReelgraphError(Exception):
    """The base of every error that a user can cause."""


class InputError(ReelgraphError):
    """A value, option or file that cannot be used. `field` names the argument at fault."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class AmbiguousTitleError(InputError):
    """A title that names several items."""


class AlreadyExistsError(InputError):
    """An id that is taken."""


class NotFoundError(ReelgraphError):
    """A user, item or rating that is not in the graph."""


class UnknownUserError(NotFoundError):
    def __init__(self, user: str) -> None:
        super().__init__(user)

    def __str__(self) -> str:
        return (
            f"Unknown user {self.args[0]!r}. Check the id; a first rating or event adds a new user."
        )


class UnknownItemError(NotFoundError):
    def __init__(self, item: str) -> None:
        super().__init__(item)

    def __str__(self) -> str:
        return f"Unknown item {self.args[0]!r}. Find its id with `search`, or add the item first."


class StoreError(ReelgraphError):
    """The database cannot be opened, read or written."""


class UnavailableError(StoreError):
    """The database is away or busy; the same call may succeed later."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: every choice if few, else the nearest."""
    import difflib

    choices = sorted(known)
    if 0 < len(choices) <= 25:
        return f" Choose from: {', '.join(choices)}."
    nearest = difflib.get_close_matches(wrong, choices, n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
