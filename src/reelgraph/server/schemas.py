"""The schemas of answers, derived from the records that the library returns."""

import operator
from collections.abc import Mapping
from functools import cache, reduce
from itertools import starmap
from types import UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints

import msgspec
from pydantic import create_model

from reelgraph.domain.results import Results, plain
from reelgraph.readers.table import BadRow


def encode(answer: Any) -> bytes:
    """The JSON that the command line prints."""
    if type(answer) is Results:
        # A struct is encoded as an object with no dict made for it, but only a flat record is one.
        struct, nested = _struct_of(answer.kind)
        if not any(any(map(field, answer)) for field in nested):
            return msgspec.json.encode(answer.to_dict(list(starmap(struct, answer))))
    return msgspec.json.encode(answer.to_dict() if hasattr(answer, "to_dict") else plain(answer))


@cache
def _struct_of(kind: Any) -> tuple[Any, list[Any]]:
    """The struct for a record type, and a getter for each field that may hold other records."""
    hints = get_type_hints(kind).values()
    nested = [
        at for at, hint in enumerate(hints) if any(hasattr(a, "_fields") for a in get_args(hint))
    ]
    return msgspec.defstruct(kind.__name__, kind._fields, gc=False), [
        *map(operator.itemgetter, nested)
    ]


def extended(record: Any, name: str, **fields: type) -> Any:
    """A record type with further fields at its end."""
    return NamedTuple(name, [*get_type_hints(record).items(), *fields.items()])


@cache
def shape(kind: Any) -> Any:
    """The type of what `encode` makes of a value of this type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Results:
        (record,) = arguments
        key, *_ = Results(record).to_dict()
        fields = {key: list[record], **get_type_hints(Results)}  # type: ignore[valid-type]
        return _model(f"{record.__name__}List", None, fields)
    if origin in (tuple, list):
        return list[shape(arguments[0])]  # type: ignore[misc]
    if origin is Mapping:
        return dict[str, shape(arguments[1])]  # type: ignore[misc]
    if origin in (Union, UnionType):
        return reduce(operator.or_, map(shape, arguments))
    if hasattr(kind, "_fields"):
        # Without a docstring, a record has its signature in place of one.
        about = None if kind.__doc__.startswith(f"{kind.__name__}(") else kind.__doc__
        return _model(kind.__name__, about, get_type_hints(kind, localns={"BadRow": BadRow}))
    return kind


def _model(name: str, about: str | None, fields: dict[str, Any]) -> Any:
    required: dict[str, Any] = {field: (shape(kind), ...) for field, kind in fields.items()}
    return create_model(name, __doc__=about, **required)
