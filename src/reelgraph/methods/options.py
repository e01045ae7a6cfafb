"""An option is declared once. Flags, query parameters and the page's fields derive from that."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

from reelgraph.domain.checks import as_number, several
from reelgraph.domain.errors import InputError

Value = TypeVar("Value")


class Option(NamedTuple):
    """Takes a number of type `number`, if that is set, or one of `words`.

    With a default of False it is a switch instead, and with () it takes any number of names.
    `read` checks those in a way of its own. It gets what was given, and the option's name.
    """

    default: Any
    help: str
    number: type[int] | type[float] | None = None
    words: tuple[str, ...] = ()
    minimum: float = -math.inf
    maximum: float = math.inf
    read: Callable[[object, str], Any] = several

    @property
    def kind(self) -> Literal["switch", "names", "value"]:
        return "switch" if self.default is False else "names" if self.default == () else "value"

    def describe_values(self) -> str:
        allowed = [repr(word) for word in self.words]
        if self.number:
            kind = "a whole number" if self.number is int else "a number"
            bounded = math.isfinite(self.minimum) and math.isfinite(self.maximum)
            allowed.insert(
                0, f"{kind} from {self.minimum:,} to {self.maximum:,}" if bounded else kind
            )
        return " or ".join(allowed)

    def parse(self, name: str, given: object) -> Any:
        """The value, from itself or from its text."""
        if self.kind != "value":
            return bool(given) if self.kind == "switch" else self.read(given, name)
        if isinstance(given, str) and given.lower() in self.words:
            return given.lower()
        value = as_number(given)
        if self.number and self.minimum <= value <= self.maximum and self.number(value) == value:
            return self.number(value)
        raise InputError(f"{name} must be {self.describe_values()}, not {given!r}.", name)


def option(
    default: Value,
    help: str,
    *,
    minimum: float = -math.inf,
    maximum: float = math.inf,
    words: tuple[str, ...] = (),
) -> Value:
    """Declare a field of a method. Its default tells its type; None stands for a number."""
    number = None if isinstance(default, str) else int if isinstance(default, int) else float
    declared = Option(default, help, number, words, minimum, maximum)
    return dataclasses.field(default=default, metadata={"option": declared})
