"""Callers' descriptions of items, checked against the catalogue and turned into changes."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from reelgraph.domain import attributes, checks, profile
from reelgraph.domain.attributes import FIELDS, MAX_LINKS, MAX_NAMES, Link, Value, name_key
from reelgraph.domain.changes import Change, Configure, HideItem, PutItem
from reelgraph.domain.errors import AlreadyExistsError, InputError, suggest
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.catalogue import Catalogue
from reelgraph.snapshot.columns import Kind, kind_of_value

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


def add_item(
    snapshot: Snapshot,
    item: object,
    described: Mapping[str, Any],
    given: Mapping[str, Any] | None,
    replace: bool,
) -> list[Change]:
    """`described` has the call's own keywords. `replace` drops attributes only if `given`."""
    item, catalogue = checks.new_id(item, "item"), snapshot.catalogue
    index, says_more = catalogue.ids.find(item), given is not None or described["title"] is not None
    if index is not None and not (replace or (says_more and _has_only_id(catalogue, index))):
        raise AlreadyExistsError(
            f"Item {item!r} exists already, as {catalogue.titles[index]!r}."
            " To describe it anew, use `replace`.",
            "item",
        )
    checks.optional_text(described["title"], "title")
    changes = update_items(snapshot, [{**described, "item": item, "attributes": given}])
    if not replace or given is None or index is None:
        return changes
    # The store decides what a whole description withdraws, since it knows what is not ours.
    columns = catalogue.attributes_of(index).keys() & catalogue.columns.keys()
    kept = [Configure(*entry) for entry in profile.remembered(snapshot.settings, columns).items()]
    return [*kept, *(c._replace(is_whole=True) if isinstance(c, PutItem) else c for c in changes)]


def update_items(snapshot: Snapshot, rows: Sequence[Any]) -> list[Change]:
    """The changes to the items. The settings of any new relations come first."""
    describer = _Describer(snapshot)
    puts = checks.each_row(rows, describer.read)
    settings = describer.settle_relations(puts)
    hidden = [HideItem(*each) for each in describer.hidden.items()]
    return [*settings, *checks.each_row(puts, describer.with_links), *hidden]


def set_relation(snapshot: Snapshot, given: str, linked: bool, phrase: str | None) -> Configure:
    catalogue = snapshot.catalogue
    names = [name for name in catalogue.names() if name not in FIELDS]
    name = attributes.find_name(checks.text(given, "relation"), names)
    if name is None:
        raise InputError(f"No item has the attribute {given!r}.{suggest(given, names)}", "relation")
    if not linked and profile.is_built_in(name):
        raise InputError(f"{name} is always a link.", "relation")
    if (column := catalogue.columns.get(name)) and column.kind != "text" and linked:
        raise InputError(f"Only text can be links, and {name} holds {column.kind}s.", "relation")
    if phrase is not None and checks.text(phrase, "phrase", 200).count("{}") != 1:
        raise InputError("A phrase needs one {} for the names, as in 'is made by {}'.", "phrase")
    fields = {} if phrase is None else {"phrase": phrase}
    setting = profile.relation_setting(snapshot.settings, name, **fields) if linked else False
    return Configure(f"relations.{name}", setting)


def _has_only_id(catalogue: Catalogue, item: int) -> bool:
    """Whether nothing describes the item, as when an event has added it."""
    is_titled = catalogue.titles[item] != catalogue.ids[item]
    return not (is_titled or catalogue.years[item] or catalogue.attributes_of(item))


class _Describer:
    """Keeps each attribute to one spelling and one kind, over the catalogue and these rows."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._settings, self._catalogue = snapshot.settings, snapshot.catalogue
        self._relations = profile.relations_of(snapshot.settings)
        self._kinds: dict[str, Kind] = {n: c.kind for n, c in self._catalogue.columns.items()}
        self._kinds |= dict.fromkeys(self._relations, "text")
        self._names = {name_key(name): name for name in (*self._kinds, *FIELDS, "hidden")}
        self._nodes: dict[tuple[str, str], Link] = {}
        self.hidden: dict[str, bool] = {}

    def read(self, row: object) -> PutItem:
        if not isinstance(row, Mapping) or "item" not in row:
            raise InputError(f"Expected a mapping with the key 'item', not {row!r}.", "items")
        item = checks.new_id(row["item"], "item")
        nested = checks.mapping(row.get("attributes"), "attributes")
        flat = [pair for pair in row.items() if pair[0] not in ("item", "attributes")]
        fields: dict[str, Any] = {}
        values: dict[str, Value] = {}
        for given_name, given in (*flat, *nested.items()):
            name = profile.spelled(attributes.checked_name(given_name), self._names)
            value = _value(name, given)
            if name == "year":
                fields[name] = checks.year(_whole(_as_kind(name, value, "number")))
            elif name in FIELDS:
                fields[name] = checks.optional_text(_as_kind(name, value, "text"), name)
            elif name == "hidden":
                self.hidden[item] = bool(_as_kind(name, value, "flag"))
            else:
                values[name] = self._of_its_kind(name, value)
        return PutItem(item, fields, values)

    def settle_relations(self, puts: Sequence[PutItem]) -> list[Configure]:
        """A new name becomes a relation, or not, when its first values arrive."""
        values: dict[str, list[Any]] = defaultdict(list)
        for put in puts:
            for name, value in put.attributes.items():
                if value and self._kinds[name] == "text" and name not in self._catalogue.columns:
                    values[name].append(value)
        entries: dict[str, Any] = {}
        for name, own in values.items():
            is_list, known = any(isinstance(each, list) for each in own), self._relations.get(name)
            texts = {each if isinstance(each, str) else each[0].node for each in own}
            if known:
                is_news = is_list and not known.many
            else:
                is_refused = name in (self._settings.relations or {})
                is_news = not is_refused and attributes.should_link(name, texts, len(own), is_list)
            if is_news:
                setting = profile.relation_setting(self._settings, name, many=is_list)
                entries[f"relations.{name}"] = setting
        withdrawn = {name for put in puts for name, v in put.attributes.items() if v is None}
        entries |= profile.remembered(self._settings, withdrawn & self._catalogue.columns.keys())
        self._relations = profile.relations_of(self._settings.updated(entries))
        return [Configure(*entry) for entry in entries.items()]

    def with_links(self, put: PutItem) -> PutItem:
        values = dict(put.attributes)
        for name in values.keys() & self._relations.keys():
            value: Any = values[name]
            texts = [value] if isinstance(value, str) else [link.node for link in value or ()]
            values[name] = [*dict.fromkeys(self._link(name, text) for text in texts)] or None
        return put._replace(attributes=values)

    def _of_its_kind(self, name: str, value: Value) -> Value:
        if value is None:
            return None
        if name not in self._kinds:
            if len(self._kinds) >= MAX_NAMES:
                raise InputError(f"A graph has at most {MAX_NAMES} attributes.", "attributes")
            # JSON has no dates, so a time arrives as text, and mostly with a zone.
            if isinstance(value, str) and _ISO_TIME.match(value):
                value = _value(name, checks.as_datetime(value) or value)
            self._kinds[name], self._names[name_key(name)] = kind_of_value(value), name
        return _as_kind(name, value, self._kinds[name])

    def _link(self, name: str, text: str) -> Link:
        """A node that the graph has, by its id or its name in any case, or else a new one."""
        links, kind = self._catalogue.links, self._relations[name].kind
        if found := links.one_node(links.of_kind(kind), text, name):
            _, node, called = links.feature(found[0])
            return Link(node, None if called == node else called)
        return self._nodes.setdefault((kind, text.casefold()), Link(checks.new_id(text, name)))


def _value(name: str, given: object) -> Value:
    """Blank text, an empty list and a data frame's gap are no value."""
    if checks.is_blank(given):
        return None
    if isinstance(given, bool | np.bool_):
        return bool(given)
    if isinstance(given, Integral) and abs(int(given)) > checks.EXACT_IN_A_FLOAT:
        return checks.text(str(given), name)
    if isinstance(given, Real | Decimal) and not math.isinf(given):
        return None if math.isnan(given) else float(given) + 0.0
    if isinstance(given, datetime) and (moment := checks.as_datetime(given)):
        return moment.replace(tzinfo=None).isoformat(timespec="seconds")
    if isinstance(given, date):
        return given.isoformat()
    if isinstance(given, str):
        return checks.text(given, name).strip()
    if isinstance(given, Iterable) and not isinstance(given, Mapping | bytes):
        texts = checks.several(checks.at_most(given, MAX_LINKS, name), name)
        texts = sorted(texts) if isinstance(given, set | frozenset) else texts
        return [Link(checks.new_id(text.strip(), name)) for text in dict.fromkeys(texts)] or None
    raise InputError(
        f"The attribute {name} must be a number, a flag, a date, text or a list of texts,"
        f" not {given!r}.",
        "attributes",
    )


def _as_kind(name: str, value: Value, kind: Kind) -> Value:
    """The value, converted where that loses nothing, as for "7.5" among numbers."""
    if value is None or (found := kind_of_value(value)) == kind:
        return value
    if kind == "text" and found != "flag":
        return str(_whole(value))
    if kind == "number" and not math.isnan(number := checks.as_number(value)):
        return number
    if kind == "flag" and (flag := attributes.as_flag(str(_whole(value)))) is not None:
        return flag
    if kind == "date" and (moment := checks.as_datetime(value)):
        return _value(name, moment)
    holds = {"flag": "true or false", "text": "text"}.get(kind, f"{kind}s")
    shown = [link.node for link in value] if isinstance(value, list) else _whole(value)
    field = name if name in FIELDS else "attributes"
    raise InputError(f"The attribute {name} holds {holds}, and cannot take {shown!r}.", field)


def _whole(value: Value) -> Value:
    return int(value) if isinstance(value, float) and value.is_integer() else value
