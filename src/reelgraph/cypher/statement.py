"""Cypher as text: loading our .cypher files, writing literals, and checking a user's query."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, Self

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError

MAX_QUERY_LENGTH = 10_000_000

_COMMENT = r"//[^\r\n]*|/\*.*?(?:\*/|\Z)"
_QUOTED = r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|`[^`]*`?"""
_PARAMETER = r"\$(\w+)"
# These are control characters, and those that break a line or change the direction of writing.
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Statement(NamedTuple):
    text: str
    parameters: Mapping[str, Any]

    @classmethod
    def load(cls, name: str, **parameters: Any) -> Self:
        """Load a method's file, and leave out each condition on a parameter that is not given."""
        lines = [
            line
            for line in _lines(name)
            if not line.startswith("  AND ") or parameters.keys() >= parameters_in(line)
        ]
        return cls("\n".join(lines), parameters)

    def inlined(self) -> str:
        """The text with its values written in, because each console sets parameters differently."""

        def fill(token: re.Match[str]) -> str:
            return literal(self.parameters[token[1]]) if token[1] else token[0]

        return re.sub(f"{_COMMENT}|{_QUOTED}|{_PARAMETER}", fill, self.text, flags=re.DOTALL)


def check_query(query: object) -> None:
    syntax = bare(checks.text(query, "query", MAX_QUERY_LENGTH)).rstrip().removesuffix(";")
    if not syntax.strip():
        raise InputError("The query holds no statement, only comments.", "query")
    if ";" in syntax:
        raise InputError("Give one statement at a time.", "query")


def bare(query: str) -> str:
    """Replace comments by spaces and quoted text by quotes. All else keeps its position."""

    def blank(token: re.Match[str]) -> str:
        return (" " if token[1] else "'") * len(token[0])

    return re.sub(f"({_COMMENT})|{_QUOTED}", blank, query, flags=re.DOTALL)


def parameters_in(query: str) -> set[str]:
    return set(re.findall(_PARAMETER, bare(query))) if "$" in query else set()


@cache
def _lines(name: str) -> list[str]:
    return (files("reelgraph.methods.classic") / f"{name}.cypher").read_text("utf-8").splitlines()


def literal(value: Any) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case str():
            escaped = value.replace("\\", "\\\\").replace("'", "\\'")
            return "'" + _UNSEEN.sub(lambda char: f"\\u{ord(char[0]):04x}", escaped) + "'"
        case list():
            return f"[{', '.join(map(literal, value))}]"
        case dict():
            return "{" + ", ".join(f"{key}: {literal(value[key])}" for key in value) + "}"
        case _:
            # Not every engine takes a plus sign in an exponent.
            return repr(value).replace("e+", "e")
