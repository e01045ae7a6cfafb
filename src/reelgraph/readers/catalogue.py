"""This module gathers the attributes that an import gives, in the graph's own spellings."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import polars as pl

from reelgraph.domain import profile
from reelgraph.domain.attributes import (
    ISO_DATE,
    MAX_LINKS,
    MAX_NAMES,
    name_key,
    should_link,
)
from reelgraph.domain.dataset import HAS_VALUE, SCHEMAS, GraphView
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Settings
from reelgraph.readers.attributes import Kind, read_attribute, read_dates
from reelgraph.readers.contents import attribute_name, usual_values
from reelgraph.readers.films import columns as films
from reelgraph.readers.table import ParsedSource, Table
from reelgraph.readers.times import DateOrder

_NONE = pl.DataFrame(schema=SCHEMAS["attributes"])
_ATTRIBUTE, _LINK = ["item", "name"], ["item", "name", "text"]


class Catalogue:
    """Takes what the sources say of items, and gives each attribute's new rows.

    A catalogue replaces an attribute, a table of links adds to it, and a log only fills a gap:
    the price in last year's orders must not replace today's.
    """

    def __init__(self, stored: GraphView, settings: Settings, dates: DateOrder | None) -> None:
        self._graph, self._dates = stored, dates
        self._settings = stored.settings.updated(settings.entries())
        # These entries of the settings change. None takes back one that another graph gave.
        self.entries: dict[str, Any] = {}
        self._nodes: list[pl.DataFrame] = []
        self._copied: list[pl.DataFrame] = []
        self._replacing: list[pl.DataFrame] = []
        self._adding: list[pl.DataFrame] = []
        self._filling: list[pl.DataFrame] = []
        self._spellings: dict[str, dict[str, str]] = {}

    @cached_property
    def _stored(self) -> pl.DataFrame:
        return self._graph.rows("attributes")

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        relations = profile.relations_of(self._settings).values()
        return _kinds_of(self._stored) | {r.name: "list" if r.many else "text" for r in relations}

    @cached_property
    def _names(self) -> dict[str, str]:
        names = (*(self._settings.relations or ()), *self._kinds, *self._stored["name"].unique())
        return {name_key(name): name for name in names}

    def copy(self, rows: pl.DataFrame) -> None:
        """Take rows of another graph as they are."""
        if len(rows):
            rows = _conformed(rows)
            names = {
                name: self._names.setdefault(name_key(name), name) for name in rows["name"].unique()
            }
            rows = rows.with_columns(pl.col("name").replace(names))
            self.entries |= {f"relations.{old}": None for old, new in names.items() if old != new}
            self._copied.append(rows)

    def add_links(self, rows: pl.DataFrame) -> None:
        self._adding.append(_conformed(rows))

    def read(self, source: ParsedSource) -> None:
        """Read the columns of a table that describe its items."""
        if source.table is not None and not source.settings:
            if source.kind == "items":
                self._read_catalogue(source, source.table)
            elif source.attributes:
                self._read_log(source, source.table)

    def _read_catalogue(self, source: ParsedSource, table: Table) -> None:
        items = source.frames["items"]["item"].cast(pl.String)
        # A table such as `item,tag` has a row for each link.
        is_long = len(table.columns) == 2 and items.n_unique() < len(items)
        for column in list(source.attributes):
            rows = self._read(source, table, column, items, is_long)
            is_tags = len(table.columns) == 2 and name_key(column) == "tag"
            (self._adding if is_tags else self._replacing).append(rows)
        if (dated := source.columns.get("year")) and name_key(dated) != "year":
            with suppress(InputError):  # The year is clear even if the day and month are not.
                if read_dates(table, dated, self._dates) is not None:
                    source.attributes[dated] = attribute_name(dated)
                    self._replacing.append(self._read(source, table, dated, items))

    def _read_log(self, source: ParsedSource, table: Table) -> None:
        items = source.good_rows(source.frames[source.kind].select("item"))["item"]
        for column in list(source.attributes):
            cells = source.good_rows(table.cells.select(column))[column]
            if (usual := usual_values(items, cells, column)) is None:
                source.columns.pop(source.attributes.pop(column), None)
                continue
            lines = pl.int_range(1, len(usual) + 1, dtype=pl.UInt32, eager=True)
            by_item = Table(
                table.name, usual["cell"].to_frame(column), lines, unit="item", whole=table
            )
            rows = self._read(source, by_item, column, usual["item"])
            self._filling.append(rows.filter(HAS_VALUE))
            table.notes += by_item.notes

    def _read(
        self,
        source: ParsedSource,
        table: Table,
        column: str,
        items: pl.Series,
        is_long: bool = False,
    ) -> pl.DataFrame:
        name = profile.spelled(source.attributes[column], self._names)
        if name not in self._kinds:
            name = films.continued_name(name, table.text(column, 10**9), self._stored)
        source.attributes[column] = self._names[name_key(name)] = name
        kind, cells = read_attribute(table, column, self._kind_to_keep(name, items), self._dates)
        rows = table.good_rows(cells.with_columns(item=items)).drop_nulls("item")
        if kind == "text" and is_long:
            kind, rows = "list", rows.with_columns(pl.concat_list("text"))
        if kind == "list":
            rows = _as_links(rows)
        else:
            said = pl.any_horizontal(pl.exclude("item").is_not_null())
            rows = rows.sort(said, maintain_order=True).unique(
                "item", keep="last", maintain_order=True
            )
        rows = films.tidied_links(name, _conformed(rows.with_columns(name=pl.lit(name))))
        if not len(rows.filter(HAS_VALUE)):
            return rows
        self._decide(name, kind, rows)
        if relation := profile.relations_of(self._settings).get(name):
            rows = self._respelled(relation.kind, rows)
            self._nodes.append(films.people_of(relation.kind, rows))
        return rows

    def _kind_to_keep(self, name: str, items: pl.Series) -> Kind | None:
        """Text that is replaced for every item may become numbers, as when prices are mended."""
        kind = self._kinds.get(name)
        if kind == "text" and name not in profile.relations_of(self._settings):
            held = self._stored.filter(name=name)["item"]
            if len(held) and held.is_in(items.implode()).all():
                return None
        return kind

    def _decide(self, name: str, kind: Kind, rows: pl.DataFrame) -> None:
        """Make a new attribute a relation if it should be one, and let a relation hold lists."""
        relation = profile.relations_of(self._settings).get(name)
        is_new = name not in self._kinds and name not in (self._settings.relations or {})
        is_list, texts = kind == "list", rows["text"].drop_nulls()
        if is_new and kind in ("text", "list"):
            distinct = texts.str.to_lowercase().unique()
            is_due = should_link(name, distinct, len(texts), is_list)
        else:
            is_due = bool(relation and is_list and not relation.many)
        if is_new or is_due:
            self._kinds[name] = kind
        if is_due:
            setting = profile.relation_setting(self._settings, name, many=is_list)
            self.entries[f"relations.{name}"] = setting
            self._settings = self._settings.updated(self.entries)

    def _respelled(self, kind: str, rows: pl.DataFrame) -> pl.DataFrame:
        """Give each node the spelling that it had first, whatever its case is here."""
        if kind not in self._spellings:
            names = [
                r.name for r in profile.relations_of(self._settings).values() if r.kind == kind
            ]
            nodes = self._stored.filter(pl.col("name").is_in(names))["text"].drop_nulls().unique()
            self._spellings[kind] = {node.casefold(): node for node in nodes.sort(descending=True)}
        known, texts = self._spellings[kind], rows["text"].drop_nulls().unique(maintain_order=True)
        # Of two stored nodes that differ only in case, each keeps its links.
        exact = set(
            self._stored.filter(pl.col("text").is_in(texts.implode()), name=rows["name"][0])["text"]
        )
        usual = {t: t if t in exact else known.setdefault(t.casefold(), t) for t in texts}
        rows = rows.with_columns(pl.col("text").replace(usual))
        return rows.unique(_LINK, keep="first", maintain_order=True)

    def new_nodes(self) -> list[pl.DataFrame]:
        """Return the nodes that lists named. One that is stored keeps the name that it has."""
        if not any(map(len, self._nodes)):
            return []
        named = self._graph.rows("nodes").filter(pl.col("name") != pl.col("node"))
        return [pl.concat(self._nodes).join(named, on=["kind", "node"], how="anti")]

    def rows(self) -> pl.DataFrame:
        """Return whole attributes. One that is withdrawn has one row, with no value."""
        if not (self._copied or self._replacing or self._adding or self._filling):
            return _NONE
        rows = _last_said([pl.concat([_NONE, *self._copied]), *self._replacing])
        if self._adding:
            added = pl.concat(self._adding).drop_nulls("text")
            held = _last_said([self._stored, rows]).join(added, on=_ATTRIBUTE, how="semi")
            rows = _last_said([rows, _with_links(held.drop_nulls("text"), added)])
        if self._filling:
            gaps = _last_said(self._filling).join(self._stored, on=_ATTRIBUTE, how="anti")
            rows = _last_said([gaps, rows])
        withdrawn = rows.filter(~HAS_VALUE).join(self._stored, on=_ATTRIBUTE, how="semi")
        self.entries |= profile.remembered(self._settings, withdrawn["name"].unique())
        rows = pl.concat([rows.filter(HAS_VALUE), withdrawn])
        _check_limits(rows, self._stored)
        return rows


def _conformed(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.with_columns(pl.col("^(item|name|text)$").cast(pl.String))
    return pl.concat([_NONE, rows], how="diagonal_relaxed")


def _kinds_of(rows: pl.DataFrame) -> dict[str, Kind]:
    """Return the kind that most values of each attribute have."""
    kind = (
        pl.when(pl.col("number").is_not_null()).then(pl.lit("number"))
        .when(pl.col("flag").is_not_null()).then(pl.lit("flag"))
        .when(pl.col("position").is_not_null()).then(pl.lit("list"))
        .when(pl.col("text").str.contains(f"^{ISO_DATE}$")).then(pl.lit("date"))
        .otherwise(pl.lit("text"))
    )  # fmt: skip
    counts = rows.group_by("name", kind=kind).len().sort("len", "kind")
    return dict(counts.select("name", "kind").iter_rows())


def _as_links(lists: pl.DataFrame) -> pl.DataFrame:
    """Give each link a row. The lists in several rows for one item make one list."""
    links = lists.explode("text").drop_nulls().unique(["item", "text"], maintain_order=True)
    links = links.with_columns(position=pl.int_range(pl.len()).over("item"))
    empty = lists.select("item").unique().join(links, on="item", how="anti")
    return pl.concat([links, empty], how="diagonal")


def _last_said(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Return each attribute of each item from the last frame that has it."""
    rows = pl.concat(f.with_columns(source=n) for n, f in enumerate([_NONE, *frames]))
    return rows.filter(pl.col("source") == pl.col("source").max().over(_ATTRIBUTE)).drop("source")


def _with_links(held: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """Add links to lists. A new link with no position goes to the end of its list."""
    rows = pl.concat([held.sort("position", "text"), added]).group_by(_LINK, maintain_order=True)
    links = rows.agg(pl.all().last(ignore_nulls=True))
    position = pl.col("position")
    at_end = position.max().fill_null(-1) + position.is_null().cum_sum()
    return _conformed(links.with_columns(position.fill_null(at_end.over(_ATTRIBUTE))))


def _check_limits(rows: pl.DataFrame, stored: pl.DataFrame) -> None:
    if (count := pl.concat([rows["name"], stored["name"]]).n_unique()) > MAX_NAMES:
        raise InputError(
            f"The items would have {count:,} different attributes, and the limit is {MAX_NAMES}."
            " Remove the columns that you do not need.",
            "file",
        )
    if len(long := rows.group_by(_ATTRIBUTE).len().filter(pl.col("len") > MAX_LINKS)):
        item, name, count = long.row(0)
        message = f"Item {item!r} has {count:,} values of {name}, and the limit is {MAX_LINKS:,}."
        raise InputError(message, "file")
