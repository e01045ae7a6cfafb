"""The small reads that keep a snapshot up to date with a remote database."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, Literal, NamedTuple, TypeAlias

from reelgraph.domain.changes import PutItem
from reelgraph.domain.records import Credit, CreditJob
from reelgraph.stores.bolt.connection import Run
from reelgraph.stores.bolt.mapping import GraphMapping, forms_of
from reelgraph.stores.bolt.metadata import FIELDS, Metadata
from reelgraph.stores.bolt.properties import Edge, as_text, as_whole, as_year, counted_edges

Kind: TypeAlias = Literal["user", "item", "person", "genre"]

EDGES = "collect([m.<item_id>, r.<rating_property>, r.<timestamp_property>])"
ITEM_FIELDS = "[m.<item_id>, m.<item_title>, m.<item_year>, m.imdbId, m.tmdbId, m.hidden = true]"
JOB_TYPES: dict[CreditJob, str] = {"actor": "<actor_type>", "director": "<director_type>"}


class StoredUser(NamedTuple):
    name: str | None
    edges: dict[str, Edge]
    has_parallel_edges: bool


class Probe(NamedTuple):
    """The answer to one round trip. `users` holds those of the requested users that exist."""

    metadata: Metadata
    item_count: int | None
    users: dict[str, StoredUser]


def probe(
    run: Run, mapping: GraphMapping, users: Collection[str], count: bool = True, node: bool = True
) -> Probe:
    """Read these users. With `count`, count the items. With `node`, read the metadata node."""
    items = "MATCH (item:<item_label>) WITH count(item)" if count else "WITH null"
    match_node = f"OPTIONAL MATCH (meta:Reelgraph {{id: $id}}) WITH {FIELDS}"
    rows = run(
        f"""{items} AS items {match_node if node else "WITH null"} AS fields, items
        UNWIND $users AS wanted
        OPTIONAL MATCH (u:<user_label> {{<user_id>: wanted}})
        OPTIONAL MATCH (u)-[r:<rating_type>]->(m:<item_label>)
        RETURN items, fields, u.<user_id> AS asker, u.<user_name>, {EDGES}""",
        id=mapping.pattern,
        # Unwinding an empty list would leave no row for the metadata. A blank id matches no user.
        users=forms_of(users) or [""],
    )
    names = {}
    edges: dict[str, list[Any]] = defaultdict(list)
    for item_count, fields, user, name, rated in rows:  # noqa: B007
        if user is not None and str(user) in users:
            names[str(user)] = as_text(name)
            edges[str(user)] += [edge for edge in rated if edge[0] is not None]
    found = {}
    for user, name in names.items():
        counted = counted_edges(edges[user])
        found[user] = StoredUser(name, counted, len(counted) < len(edges[user]))
    return Probe(Metadata.of(fields), item_count, found)


def stored_ids(run: Run, kind: Kind, ids: Collection[str] | None = None) -> dict[str, Any]:
    """Map the text of each id to its stored value, for the `ids` that exist, or for all nodes."""
    if ids is None:
        rows = run(f"MATCH (n:<{kind}_label>) RETURN collect(n.<{kind}_id>)")
    else:
        rows = run(
            f"""UNWIND $ids AS wanted
            MATCH (n:<{kind}_label> {{<{kind}_id>: wanted}}) RETURN collect(n.<{kind}_id>)""",
            ids=forms_of(ids),
        )
    return {str(stored): stored for (found,) in rows for stored in found}


def describe_items(run: Run, items: Collection[str]) -> list[tuple[PutItem, bool]]:
    """Those of the items that exist, each with whether it is hidden."""
    ids = forms_of(items)
    each = "UNWIND $ids AS wanted MATCH (m:<item_label> {<item_id>: wanted})"
    genres, credits = defaultdict(set), defaultdict(list)
    for item, genre in run(
        f"{each}-[:<genre_type>]->(g:<genre_label>) RETURN m.<item_id>, g.<genre_name>", ids=ids
    ):
        if genre is not None:
            genres[str(item)].add(str(genre))
    for job, edge_type in JOB_TYPES.items():
        for item, person, name, role, billing in run(
            f"""{each}<-[c:{edge_type}]-(p:<person_label>) WHERE p.<person_id> IS NOT NULL
            RETURN m.<item_id>, p.<person_id> AS person, p.<person_name>, c.role, c.billing""",
            ids=ids,
        ):
            credit = Credit(str(person), str(person if name is None else name), job, as_text(role))
            place = as_whole(billing)
            credits[str(item)].append((place is None, place or 0, credit.person, credit))
    described = []
    for (fields,) in run(f"{each} RETURN {ITEM_FIELDS}", ids=ids):
        stored, title, year, imdb, tmdb, hidden = fields
        item = str(stored)
        billed = [entry[-1] for entry in sorted(credits[item], key=lambda entry: entry[:-1])]
        about = as_text(title), as_year(year), sorted(genres[item]), billed
        described.append((PutItem(item, *about, as_text(imdb), as_text(tmdb)), bool(hidden)))
    return described


def counts(run: Run) -> list[int]:
    """Count users, items, ratings and all edges. Neo4j answers these without a scan."""
    patterns = ("(x:<user_label>)", "(x:<item_label>)", "()-[x:<rating_type>]->()", "()-[x]->()")
    return [next(run(f"MATCH {pattern} RETURN count(x)"))[0] for pattern in patterns]
