"""The reader of items with their attributes, which are their properties and their linked nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

from reelgraph.domain.attributes import FIELDS, MAX_NAME_LENGTH, Link, Value, name_key
from reelgraph.domain.changes import PutItem
from reelgraph.domain.profile import GraphNames, kind_of
from reelgraph.stores.bolt.connection import Run
from reelgraph.stores.bolt.mapping import GraphMapping, forms_of, quote
from reelgraph.stores.bolt.metadata import Metadata
from reelgraph.stores.bolt.properties import as_attribute, as_text, as_whole, as_year
from reelgraph.stores.bolt.reads import IN_THIS_ORDER

_EVERY_ITEM = "MATCH (m:<item_label>)"
_SOME_ITEMS = f"""UNWIND $ids AS wanted MATCH (m:<item_label> {{<item_id>: wanted}})
WITH m {IN_THIS_ORDER}"""
_FIELDS = "[m.<item_id>, m.<item_title>, m.<item_year>, m.imdbId, m.tmdbId, m.hidden = true]"


class Catalogue(NamedTuple):
    """`items` and `links` are rows of a dataset's `items` and `attributes`.

    `properties` has the other attributes by item and name. `names` are by a node's kind and id.
    """

    items: list[tuple[Any, ...]]
    properties: dict[tuple[str, str], Value]
    links: list[tuple[Any, ...]]
    names: dict[tuple[str, str], str]


def arrow_of(edge: GraphNames) -> str:
    """The pattern of an edge `e` that leads from an item to its node."""
    middle = f"-[e:{quote(edge.type)}]-"
    return f"<{middle}" if edge.inward else f"{middle}>"


def read_catalogue(
    run: Run, mapping: GraphMapping, metadata: Metadata, ids: Collection[str] | None = None
) -> Catalogue:
    """These items, or all. Rows are collected, since the driver reads a list's members faster."""
    each = _EVERY_ITEM if ids is None else _SOME_ITEMS
    run = partial(run, ids=forms_of(ids or ()))

    def collected(cypher: str, **parameters: Any) -> Iterator[Any]:
        (rows,) = next(run(cypher, **parameters))
        return (row for row in rows if row[0] is not None and row[1] is not None)

    items = [
        (str(item), as_text(title), as_year(year), as_text(imdb), as_text(tmdb), hidden)
        for item, title, year, imdb, tmdb, hidden in next(run(f"{each} RETURN collect({_FIELDS})"))[
            0
        ]
        if item is not None
    ]
    properties: dict[tuple[str, str], Value] = {}
    for key, name in _attribute_keys(run, mapping, metadata, each).items():
        cypher = f"{each} WHERE m[$key] IS NOT NULL RETURN collect([m.<item_id>, m[$key]])"
        for item, stored in collected(cypher, key=key):
            if (value := as_attribute(stored)) not in (None, []):
                properties[str(item), name] = value
    links, node_queries = [], set()
    for name, edge in metadata.edges_under(mapping).items():
        node = f"other.{quote(edge.id)}"
        path = f"{each} MATCH (m){arrow_of(edge)}(other) WHERE $label IN labels(other)"
        row = f"[m.<item_id>, {node}, e.role, e.{quote(edge.position)}]"
        cypher = f"{path} RETURN collect({row})"
        for item, other, role, position in collected(cypher, label=edge.label):
            links.append(
                (str(item), name, str(other), None, None, as_text(role), as_whole(position))
            )
            properties.pop((str(item), name), None)
        # In another program's graph, the nodes that no item links to are none of our business.
        is_ours = metadata.token and not metadata.guest and edge.label != mapping.user_label
        is_whole = is_ours and ids is None
        nodes = f"MATCH (other:{quote(edge.label)})" if is_whole else f"{path} WITH DISTINCT other"
        cypher = f"{nodes} RETURN collect([{node}, other.{quote(edge.name)}])"
        node_queries.add((cypher, edge.label, kind_of(name)))
    names = {
        (kind, str(node)): str(name)
        for cypher, label, kind in sorted(node_queries)
        for node, name in collected(cypher, label=label)
    }
    return Catalogue(items, properties, links, names)


def describe_items(
    run: Run, mapping: GraphMapping, metadata: Metadata, ids: Collection[str]
) -> list[tuple[PutItem, bool]]:
    """Those of the items that exist, each with whether it is hidden."""
    found = read_catalogue(run, mapping, metadata, ids)
    attributes: dict[str, dict[str, Any]] = defaultdict(dict)
    for (item, name), value in found.properties.items():
        attributes[item][name] = value
    by_position = sorted(found.links, key=lambda row: (row[-1] is None, row[-1] or 0, row[2]))
    for item, name, node, _, _, role, _ in by_position:
        links = attributes[item].setdefault(name, [])
        if all(link.node != node for link in links):
            links.append(Link(node, found.names.get((kind_of(name), node)), role))
    return [
        (
            PutItem(item, dict(zip(FIELDS, fields, strict=True)), attributes[item], True),
            bool(hidden),
        )
        for item, *fields, hidden in found.items
    ]


def _attribute_keys(
    run: Run, mapping: GraphMapping, metadata: Metadata, each: str
) -> dict[str, str]:
    """The properties that hold attributes, with those attributes' names.

    One value of each is looked at first, so that embeddings are never sent.
    """
    own = {mapping.property_of(name): name for name in metadata.properties}
    taken = {"", "item", *map(name_key, (*FIELDS, *mapping.relations))}
    examples = run(
        f"""{each} UNWIND keys(m) AS key WITH key, min(id(m)) AS first WHERE NOT key IN $skipped
        MATCH (n) WHERE id(n) = first RETURN key, n[key]""",
        skipped=[*mapping.item_properties, *mapping.ignore],
    )

    def is_attribute(key: str, example: Any) -> bool:
        is_free = mapping.property_of(key) == key and name_key(key) not in taken
        is_readable = isinstance(example, float) or as_attribute(example) is not None
        return is_free and is_readable and len(key) <= MAX_NAME_LENGTH

    return {key: own.get(key, key) for key, one in examples if key in own or is_attribute(key, one)}
