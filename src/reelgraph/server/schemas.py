"""The schemas of answers, derived from the records that the library returns."""

import operator
from functools import cache, reduce
from types import UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints

import msgspec
from pydantic import create_model

from reelgraph.domain.results import Results, plain
from reelgraph.readers.table import BadRow


def encode(answer: Any) -> bytes:
    """The JSON that the command line prints."""
    return msgspec.json.encode(answer.to_dict() if hasattr(answer, "to_dict") else plain(answer))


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
