"""Query parameters. Their names are the keywords of the public object."""

import math
from collections.abc import Callable, Collection, Iterable
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, create_model

from reelgraph.domain.checks import MAX_YEAR
from reelgraph.methods.base import Configurable
from reelgraph.methods.classic.neighbors import MAX_NEIGHBORS, Avoid
from reelgraph.methods.content import Content
from reelgraph.methods.options import Option
from reelgraph.methods.registry import METHODS, NEIGHBOR_METHODS
from reelgraph.ranking.request import OPTIONS, PERSONAL
from reelgraph.readers.times import DateOrder
from reelgraph.search.links import MAX_DEPTH
from reelgraph.server import config

Model = TypeVar("Model", bound=type[BaseModel])

JSON_TYPES = {int: "integer", float: "number"}


def one_of(names: Iterable[str]) -> WithJsonSchema:
    """The choices are only documented here. The library checks them, with a better message."""
    return WithJsonSchema({"type": "string", "enum": list(names)})


Count: TypeAlias = Annotated[int, Field(ge=1, le=config.MAX_N, description="How many to list.")]
Offset: TypeAlias = Annotated[
    int, Field(ge=0, le=config.MAX_OFFSET, description="How many to skip.")
]
Year: TypeAlias = Annotated[int, Field(ge=1, le=MAX_YEAR)]
Names: TypeAlias = Annotated[list[str], Field(max_length=config.MAX_NAMES)]
Text: TypeAlias = Annotated[str, Field(max_length=config.MAX_SEARCH_LENGTH)]
MethodName: TypeAlias = Annotated[str | None, one_of(METHODS)]


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    def keywords(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True, by_alias=True)


def _values(option: Option) -> list[dict[str, Any]]:
    values: list[dict[str, Any]] = []
    if option.number:
        bounds = {"minimum": option.minimum, "maximum": option.maximum}
        finite = {name: bound for name, bound in bounds.items() if math.isfinite(bound)}
        values.append({"type": JSON_TYPES[option.number], **finite})
    if option.words:
        values.append({"type": "string", "enum": list(option.words)})
    return values


def with_options(methods: Iterable[type[Configurable]], but: str = "") -> Callable[[Model], Model]:
    """Add a parameter for each option of these methods. The method itself checks the value."""
    uses: dict[str, dict[str, Option]] = {}
    for method in methods:
        for name, option in method.options().items():
            uses.setdefault(name, {})[method.name] = option
    uses.pop(but, None)

    def field(options: dict[str, Option]) -> Any:
        values = {str(value): value for option in options.values() for value in _values(option)}
        about = " ".join(f"`{name}`: {option.help}." for name, option in options.items())
        schema = WithJsonSchema({"anyOf": list(values.values())})
        return Annotated[Any, schema], Field(None, description=about)

    fields = {name: field(options) for name, options in uses.items()}

    return lambda model: _extended(model, fields)


def with_request(
    but: Collection[str] = (), only: Collection[str] = OPTIONS
) -> Callable[[Model], Model]:
    """Add a parameter for each filter, and each other option of a request."""

    def field(option: Option) -> Any:
        about = f"{option.help}."
        if option.kind != "value":
            is_switch = option.kind == "switch"
            return bool if is_switch else Names, Field(
                False if is_switch else [], description=about
            )
        if option.words:
            schema = WithJsonSchema({"anyOf": _values(option)})
            return Annotated[Any, schema], Field(option.default, description=about)
        bounds: Any = {"ge": option.minimum, "le": option.maximum}
        finite = {name: bound for name, bound in bounds.items() if math.isfinite(bound)}
        kind: Any = Annotated[option.number, Field(**finite)]
        return kind | None if option.default is None else kind, Field(
            option.default, description=about
        )

    fields = {name: field(OPTIONS[name]) for name in only if name not in but}
    return lambda model: _extended(model, fields)


def _extended(model: Any, fields: dict[str, Any]) -> Any:
    return create_model(model.__name__, __base__=model, **fields)


class Page(Parameters):
    n: Count = 10
    offset: Offset = 0


class _ListPage(Parameters):
    n: Count | None = None
    """How many to list: 10, or with `among`, all of those."""
    offset: Offset = 0


class _AnyMethod(Parameters):
    method: MethodName = None
    """Without it, the database's default method, and popular items fill a short list."""


@with_options(METHODS.values())
@with_request(only=["boost"])
class Explain(_AnyMethod):
    pass


@with_request()
class RecommendAsCypher(Explain, _ListPage):
    pass


class _Running(Parameters):
    in_database: bool = False
    """Run a classic method as Cypher. The answer is the same, and far slower."""


class _Reasons(Parameters):
    why: bool = False
    """Give the reasons for each item."""


class Recommend(_Running, _Reasons, RecommendAsCypher):
    pass


@with_options([Avoid])
@with_request(but=["hide_avoided"])
class AvoidParameters(_Running, _Reasons, _ListPage):
    pass


@with_options(NEIGHBOR_METHODS.values(), but="neighbors")
class NeighborsAsCypher(Parameters):
    n: Count = Field(10, le=min(MAX_NEIGHBORS, config.MAX_N))
    method: Annotated[str | None, one_of(NEIGHBOR_METHODS)] = None
    """Without it, `pearson`, or `shared` where there are no ratings."""
    opposite: bool = False
    """The least alike instead."""


class Neighbors(_Running, NeighborsAsCypher):
    pass


@with_request(but=PERSONAL)
class Similar(_Reasons, _ListPage):
    by: Annotated[str, one_of(["ratings", "content"])] = "ratings"
    measure: Annotated[str | None, one_of(Content.options()["measure"].words)] = None
    """How content is compared."""


class Explore(Parameters):
    depth: int = Field(1, ge=1, le=MAX_DEPTH)
    via: Names = Field([], examples=[["brand"]])
    """The relations to follow. Without it, all, but no second step through a broad one."""
    limit: Count = 50


class Compare(Parameters):
    limit: Count = 15


class _Drawn(Parameters):
    compact: bool = Field(False, exclude=True)
    """Lay the drawing out for a narrow screen."""


class ExploreGraph(_Drawn, Explore):
    pass


class ExplainGraph(_Drawn, Explain):
    pass


class CompareGraph(_Drawn, Compare):
    pass


class HistoryPage(Parameters):
    n: Count | None = None
    """How many to list. Without it, all."""
    offset: Offset = 0


class NodePage(Page):
    n: Count = 100


class Forget(Parameters):
    event: str | None = Field(None, examples=["dismiss"])
    """Only the events of this type. Without it, all, and the rating too."""


class UserSearch(Page):
    q: Text = ""
    """Part of an id or name."""


class ItemSearch(Parameters):
    q: Text = Field("", examples=["toy story"])
    """A title as people type it. Without it, the most rated items."""
    n: Count = 10


class Upload(Parameters):
    filename: Text | None = Field(None, serialization_alias="name", examples=["ratings.csv"])
    """What messages call the file."""
    scale: Text | None = Field(None, examples=["0..10"])
    """The file's scale, where it is neither its site's nor the database's."""
    column: Names = Field([], examples=[["title=Film"]], exclude=True)
    """What a column means, where its name does not say: MEANING=NAME, or MEANING=none."""
    dates: DateOrder | None = None
    encoding: Text | None = None
    skip_bad_rows: bool = False
    """List unreadable rows in the report. Otherwise one of them stops everything."""

    def keywords(self) -> dict[str, Any]:
        pairs = (each.partition("=")[::2] for each in self.column)
        columns = {meaning: None if name.lower() == "none" else name for meaning, name in pairs}
        return super().keywords() | {"columns": columns}
