"""What a dataset would change in a stored graph."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from reelgraph.domain import films
from reelgraph.domain.attributes import FIELDS, Link, Value
from reelgraph.domain.changes import Change, Configure, PutItem, PutUser, Rate, Record
from reelgraph.domain.dataset import HAS_VALUE, Dataset, GraphView, key_of
from reelgraph.domain.profile import kind_of
from reelgraph.domain.records import Settings
from reelgraph.ingest.summary import Counts
from reelgraph.stores.merging import compare_ratings, new_events

_ATTRIBUTE = ["item", "name"]
_LISTS = [relation.name for relation in films.RELATIONS]
_EVENT = ["user", "item", "event", "value", "timestamp", "session"]


class Merged(NamedTuple):
    """`news` is the dataset to hand to the store, or None if it would change nothing."""

    news: Dataset | None
    counts: dict[str, Counts]
    withdrawn: int


def merge(dataset: Dataset, stored: GraphView, repeated: Mapping[str, int]) -> Merged:
    # An import may hide a stored item, and never un-hides one.
    known = pl.col("item").is_in(stored.rows("items", dataset.items["item"])["item"].implode())
    items = dataset.items.with_columns(hidden=pl.when(~known | pl.col("hidden")).then("hidden"))
    ratings, rating_counts = _new_ratings(dataset, stored)
    events = _new_events(dataset, stored)
    attributes, counts, withdrawn = _new_attributes(dataset.attributes, stored)
    news = replace(dataset, items=items, ratings=ratings, events=events, attributes=attributes)
    counts |= {name: _count(name, news.rows(name), stored) for name in ("users", "items", "tags")}
    counts |= {
        "ratings": rating_counts,
        "events": Counts(len(events), unchanged=len(dataset.events) - len(events)),
        "people": _count("nodes", news.nodes.filter(kind=films.PERSON), stored),
    }
    changed = [
        *counts.values(),
        _count("nodes", news.nodes.filter(pl.col("kind") != films.PERSON), stored),
    ]
    is_new = len(attributes) > 0 or any(count.added or count.replaced for count in changed)
    is_new = is_new or bool(_new_entries(news.settings, stored.settings))
    counts = {name: each._replace(repeated=repeated.get(name, 0)) for name, each in counts.items()}
    return Merged(news if is_new else None, counts, withdrawn)


def _new_entries(settings: Settings, stored: Settings) -> dict[str, Any]:
    before = stored.entries()
    return {name: value for name, value in settings.entries().items() if value != before.get(name)}


def _count(name: str, frame: pl.DataFrame, stored: GraphView) -> Counts:
    if frame.is_empty():
        return Counts()
    key = key_of(name)
    both = frame.join(stored.rows(name, frame[key[0]].unique()), on=key)
    differences = [
        pl.col(column).is_not_null() & pl.col(column).ne_missing(pl.col(f"{column}_right"))
        for column in frame.columns[len(key) :]
    ]
    replaced = len(both.filter(pl.any_horizontal(differences)))
    return Counts(len(frame) - len(both), replaced, len(both) - replaced)


def _new_ratings(dataset: Dataset, stored: GraphView) -> tuple[pl.DataFrame, Counts]:
    ratings = dataset.ratings
    if ratings.is_empty() or (held := stored.rows("ratings", dataset.users["user"])).is_empty():
        return ratings, Counts(added=len(ratings))
    verdicts = compare_ratings(ratings, held).drop("stored_row")
    counts = Counts(**verdicts.sum().row(0, named=True))
    return ratings.filter(verdicts["added"] | verdicts["replaced"]), counts


def _new_events(dataset: Dataset, stored: GraphView) -> pl.DataFrame:
    if dataset.events.is_empty():
        return dataset.events
    held = stored.rows("events", dataset.users["user"])
    news = new_events(dataset.events, held)
    if news.is_empty() or held.is_empty() or not (news["id"].count() or held["id"].count()):
        return news
    # One file may have ids where another has none. Each stored event that the import has not
    # matched yet then stands for one equal event, unless both have an id.
    left, right = (
        frame.with_columns(pl.col(pl.Enum).cast(pl.String)).with_columns(
            place=pl.int_range(pl.len()).over(_EVENT)
        )
        for frame in (news, new_events(held, dataset.events))
    )
    same = left.with_row_index().join(right, on=[*_EVENT, "place"], nulls_equal=True)
    known = same.filter(pl.col("id").is_null() | pl.col("id_right").is_null())["index"]
    return news.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(known.implode()))


def _new_attributes(
    rows: pl.DataFrame, stored: GraphView
) -> tuple[pl.DataFrame, dict[str, Counts], int]:
    """The rows of the attributes that change, counts by the summary's fields, and the withdrawn."""
    held = stored.rows("attributes", rows["item"].unique()) if len(rows) else rows
    new, old = (_compared(frame) for frame in (rows, held.join(rows, on=_ATTRIBUTE, how="semi")))
    both = new.join(old, on=[*_ATTRIBUTE, "key"], how="full", coalesce=True, nulls_equal=True)
    is_added, is_gone = pl.col("value_right").is_null(), pl.col("value").is_null()
    is_same = pl.col("value") == pl.col("value_right")
    changes = is_added | is_gone | ~is_same | (pl.col("place") != pl.col("place_right"))
    # A link that only moves because another came or went is unchanged.
    is_moved = changes & ~(is_added | is_gone).any().over(_ATTRIBUTE)
    both = both.with_columns(is_same=is_same & ~is_moved, changes=changes)
    parts = {field: pl.col("name").is_in(names) for field, names in films.COUNTED.items()}
    parts["attributes"] = ~pl.any_horizontal(parts.values())
    tally = is_added.sum(), (~is_added & ~pl.col("is_same")).sum().alias("b"), pl.sum("is_same")
    counts = {
        field: Counts(*both.filter(part & ~is_gone).select(tally).row(0))
        for field, part in parts.items()
    }
    changed = rows.join(both.filter("changes"), on=_ATTRIBUTE, how="semi", maintain_order="left")
    return changed, counts, len(both.filter(is_gone))


def _compared(rows: pl.DataFrame) -> pl.DataFrame:
    """Each value with its place in its list, and a `key` that finds its counterpart."""
    is_link = pl.col("position").is_not_null() | pl.col("name").is_in(_LISTS)
    return (
        rows.filter(HAS_VALUE)
        .sort("position", "text")
        .select(
            *_ATTRIBUTE,
            key=pl.when(is_link | (pl.len().over(_ATTRIBUTE) > 1)).then("text"),
            value=pl.struct("text", "number", "flag", "role"),
            place=pl.int_range(pl.len()).over(_ATTRIBUTE),
        )
    )


def as_changes(news: Dataset, stored: GraphView) -> list[Change] | None:
    """What `merge` returned, as single writes. None if it holds what no single write can say.

    Those are tags, hidden items, the names of nodes that gain no link or have another name, and
    settings other than event types and relations.
    """
    entries = _new_entries(news.settings, stored.settings)
    if len(news.tags) or news.items["hidden"].any() or any("." not in name for name in entries):
        return None
    held = stored.rows("nodes", news.nodes["kind"].unique())
    nodes = news.nodes.join(held, on=news.nodes.columns, how="anti")
    names = {(kind, node): name for kind, node, name in nodes.iter_rows()}
    linked = {(kind_of(name), text) for name, text in news.attributes["name", "text"].iter_rows()}
    if names.keys() - linked or len(nodes.join(held, on=key_of("nodes"))):
        return None
    users = dict(stored.rows("users", news.users["user"]).iter_rows())
    return [
        *(Configure(*entry) for entry in entries.items()),
        *(
            PutUser(user, name)
            for user, name in news.users.iter_rows()
            if user not in users or name not in (None, users[user])
        ),
        *_put_items(news, stored, names),
        *(Rate._make((*row, True)) for row in news.ratings.iter_rows()),
        *map(Record._make, news.events.iter_rows()),
    ]


def _put_items(
    news: Dataset, stored: GraphView, names: Mapping[tuple[str, str], str]
) -> Iterator[PutItem]:
    attributes: dict[str, dict[str, Value]] = defaultdict(dict)
    in_order = news.attributes.sort("position", "text")
    for (item, name), rows in in_order.rows_by_key(_ATTRIBUTE).items():
        text, number, flag, _, position = rows[0]
        links = [Link(row[0], names.get((kind_of(name), row[0])), row[3]) for row in rows]
        is_list = position is not None or name in _LISTS or links != [Link(text)]
        if text is None:
            attributes[item][name] = flag if number is None else number
        else:
            attributes[item][name] = links if is_list else text
    before = stored.rows("items", news.items["item"]).rows_by_key("item", named=True, unique=True)
    for row in news.items.iter_rows(named=True):
        item, old = row["item"], before.get(row["item"])
        fields = {
            f: row[f] for f in FIELDS if row[f] is not None and not (old and old[f] == row[f])
        }
        if old is None or fields or item in attributes:
            yield PutItem(item, fields, attributes.get(item, {}))
