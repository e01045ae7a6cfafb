"""The writer of rows and changes to a remote graph, which other programs may write to as well.

A transaction locks the nodes that it works on, users first, and only then reads what it needs to
decide. It finds them again by their internal ids, so that no write needs an index.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from reelgraph.domain.changes import (
    Change,
    Configure,
    DeleteItem,
    DeleteUser,
    HideItem,
    PutItem,
    PutUser,
    Rate,
    Unrate,
    runs,
)
from reelgraph.domain.errors import UnknownItemError
from reelgraph.stores.bolt import properties as values
from reelgraph.stores.bolt.connection import RaceError, Run
from reelgraph.stores.bolt.mapping import GraphMapping, forms_of, id_forms
from reelgraph.stores.bolt.metadata import USER_DELETED, lock_metadata, update_metadata
from reelgraph.stores.bolt.properties import Codec, counted_edges
from reelgraph.stores.bolt.reads import EDGES, JOB_TYPES, Kind

Row = Sequence[Any]

SAMPLE_SIZE = 100
FEW_IDS = 10

# These are the properties of each kind of node. The first one is the node's id.
_PROPERTIES: dict[Kind, dict[str, Codec]] = {
    "user": {"<user_id>": values.ID, "<user_name>": values.TEXT},
    "person": {"<person_id>": values.ID, "<person_name>": values.TEXT},
    "genre": {"<genre_name>": values.ID},
    "item": {
        "<item_id>": values.ID,
        "<item_title>": values.TEXT,
        "<item_year>": values.YEAR,
        "imdbId": values.EXTERNAL_ID,
        "tmdbId": values.EXTERNAL_ID,
        "hidden": values.FLAG,
    },
}
_KEYS = {kind: next(iter(properties)) for kind, properties in _PROPERTIES.items()}
_RATED = "(:<user_label>)-[n:<rating_type>]->(:<item_label>)"
_TAGGED = "(:<user_label>)-[n:<tag_type>]->(:<item_label>)"
_PAIR = "UNWIND $rows AS row MATCH (a) WHERE id(a) = row[0] MATCH (b) WHERE id(b) = row[1]"
# A plain interaction leaves alone a rating that Reelgraph cannot read.
_SET_RATING = """SET r.<rating_property> = coalesce(row[2], r.<rating_property>),
r.<timestamp_property> = row[3]"""


class Writer:
    """The writes of one transaction. Ids are text, and rows have the columns of a dataset's tables.

    `examples` keeps a typical stored value of each property, for later transactions too.
    """

    def __init__(self, run: Run, mapping: GraphMapping, examples: dict[str, Any]) -> None:
        self._run = run
        self._mapping = mapping
        self._examples = examples
        self._created: dict[Kind, set[str]] = defaultdict(set)
        self._settings: dict[str, Any] = {}
        self._logged: list[str] = []

    def apply(self, changes: Sequence[Change]) -> list[Change]:
        applied: list[Change] = []
        for run in runs(changes):
            if isinstance(run[0], Rate | Unrate):
                applied += self.put_ratings(run)
                continue
            for change in run:
                self._apply_other(change)
            applied += run
        return applied

    def finish(self) -> bool:
        """Lock and update the metadata node if this transaction needs to. Return whether it did."""
        if not (self._created or self._settings or self._logged):
            return False
        metadata = lock_metadata(self._run, self._mapping)
        # Writers that add nodes commit one at a time, so the second sees the first one's node.
        for kind, ids in self._created.items():
            (count,) = next(self._on(kind, ids, "RETURN count(n)"))
            if count > len(ids):
                raise RaceError(f"Another program added the same {kind}.")
        update_metadata(self._run, self._mapping, metadata, self._settings, self._logged)
        return True

    def try_rating(self, rate: Rate) -> bool:
        """Rate in one statement. Return False if a node is new or times must be compared."""
        written = self._run(
            f"""UNWIND $users AS wanted MATCH (a:<user_label> {{<user_id>: wanted}})
            SET a.<user_id> = a.<user_id> WITH a WHERE a:<user_label>
            UNWIND $items AS wanted MATCH (b:<item_label> {{<item_id>: wanted}})
            OPTIONAL MATCH (a)-[old:<rating_type>]->(b)
            WITH a, b, count(old) AS stored, $row AS row WHERE $overrules OR stored = 0
            MERGE (a)-[r:<rating_type>]->(b) {_SET_RATING} RETURN 1""",
            users=id_forms(rate.user),
            items=id_forms(rate.item),
            row=self._rating_rows([rate])[0],
            overrules=rate.rating is not None and not rate.is_dated,
        )
        return bool(list(written))

    def put_nodes(
        self, kind: Kind, rows: Sequence[Row], keep: bool = False, only_new: bool = False
    ) -> dict[str, int]:
        """Write nodes and return their internal ids. With `keep`, a null changes nothing."""
        label, given = f"(n:<{kind}_label>)", {row[0]: row for row in rows}
        found = self._lock(kind, given, max(map(len, rows), default=1))
        names = [getattr(self._mapping, each.strip("<>"), each) for each in _PROPERTIES[kind]]
        edits: dict[str, dict[str, Any]] = defaultdict(dict)
        for column, (key, codec) in enumerate(_PROPERTIES[kind].items()):
            # A graph may use the name or title as its id, which must not be overwritten.
            if column and names[column] == names[0]:
                continue
            changed = {}
            for text, row in given.items():
                if column >= len(row) or (only_new and text in found):
                    continue
                stored = codec.read(found[text][1][column]) if text in found else None
                # A stored value that means the same stays, such as the full date of a year.
                if row[column] != stored and not (keep and row[column] is None):
                    changed[text] = row[column]
            converted = self._as_stored(label, key, codec, list(changed.values()))
            for text, value in zip(changed, converted, strict=True):
                edits[text][names[column]] = value
        nodes = {text: node for text, (node, _) in found.items()}
        if old := [(nodes[text], edit) for text, edit in edits.items() if text in found]:
            self._run(
                "UNWIND $rows AS row MATCH (n) WHERE id(n) = row[0] SET n += row[1]", rows=old
            )
        if new := [text for text in given if text not in found]:
            self._created[kind].update(new)
            created = self._run(
                f"""UNWIND $rows AS row CREATE {label} SET n += row
                RETURN collect([n.{_KEYS[kind]}, id(n)])""",
                rows=[edits[text] for text in new],
            )
            nodes |= {str(stored): node for stored, node in next(created)[0]}
        return nodes

    def put_genres(self, rows: Sequence[Row]) -> None:
        items = self._items(row[0] for row in rows)
        genres = self.put_nodes("genre", [row[1:] for row in rows])
        self._run(
            f"{_PAIR} MERGE (a)-[:<genre_type>]->(b)",
            rows=[(items[item], genres[genre]) for item, genre in rows],
        )

    def put_credits(self, rows: Sequence[Row]) -> None:
        items = self._items(row[0] for row in rows)
        people = self.put_nodes("person", [row[1:2] for row in rows])
        for job, edge_type in JOB_TYPES.items():
            self._run(
                f"""{_PAIR} MERGE (a)-[c:{edge_type}]->(b)
                SET c.role = coalesce(row[2], c.role), c.billing = coalesce(row[3], c.billing)""",
                rows=[(people[row[1]], items[row[0]], *row[3:]) for row in rows if row[2] == job],
            )

    def put_tags(self, rows: Sequence[Row]) -> None:
        users = self.put_nodes("user", [row[:1] for row in rows])
        items = self._items(row[1] for row in rows)
        name = "<timestamp_property>"
        # The first tag's time is stored like those of the ratings.
        edges = _TAGGED if self._example(_TAGGED, name, values.TIME) is not None else _RATED
        times = self._as_stored(edges, name, values.TIME, [row[3] for row in rows])
        self._run(
            f"""{_PAIR} MERGE (a)-[t:<tag_type> {{tag: row[2]}}]->(b)
            SET t.<timestamp_property> = coalesce(row[3], t.<timestamp_property>)""",
            rows=[
                (users[user], items[item], tag, time)
                for (user, item, tag, _), time in zip(rows, times, strict=True)
            ],
        )

    def put_ratings(self, changes: Sequence[Rate | Unrate]) -> list[Rate | Unrate]:
        """Return the changes that took effect. Parallel edges all get the new rating."""
        rates = [each for each in changes if isinstance(each, Rate)]
        if unraters := {each.user for each in changes if isinstance(each, Unrate)}:
            self._lock("user", unraters)
        users = self.put_nodes("user", [rate[:1] for rate in rates])
        items = self._items(rate.item for rate in rates)
        edges: dict[str, list[Row]] = defaultdict(list)
        for user, rated in self._on(
            "user",
            users,
            f"""MATCH (n)-[r:<rating_type>]->(m:<item_label>)
            WHERE m.<item_id> IN $items RETURN n.<user_id>, {EDGES}""",
            items=forms_of(items),
        ):
            edges[str(user)] += rated
        stored = {
            (user, item): edge
            for user, rated in edges.items()
            for item, edge in counted_edges(rated).items()
        }
        held, applied = dict(stored), list[Rate | Unrate]()
        for change in changes:
            pair = change.user, change.item
            if isinstance(change, Unrate):
                held.pop(pair, None)
            elif pair not in held or change.overrules(*held[pair]):
                held[pair] = change.rating, change.timestamp
            else:
                continue
            applied.append(change)

        if removed := {each[:2] for each in applied if isinstance(each, Unrate)}:
            self._run(
                """UNWIND $rows AS row
                MATCH (:<user_label> {<user_id>: row[0]})-[r:<rating_type>]->(m:<item_label>)
                WHERE m.<item_id> IN row[1] DELETE r""",
                rows=[(form, id_forms(item)) for user, item in removed for form in id_forms(user)],
            )
        last = {each[:2]: each for each in applied}.values()
        # MERGE searches a node's edges for each row, so a new rating uses the quicker CREATE.
        by_verb = defaultdict(list)
        for user, item, *edge in self._rating_rows([e for e in last if isinstance(e, Rate)]):
            verb = "MERGE" if (user, item) in stored else "CREATE"
            by_verb[verb].append((users[user], items[item], *edge))
        for verb, rows in by_verb.items():
            self._run(f"{_PAIR} {verb} (a)-[r:<rating_type>]->(b) {_SET_RATING}", rows=rows)
        return applied

    def _apply_other(self, change: Change) -> None:
        match change:
            case PutUser():
                self.put_nodes("user", [change])
            case DeleteUser(user):
                self._delete("user", user, ("-[e:<rating_type>|<tag_type>]->", "item"))
                self._logged.append(USER_DELETED)
            case PutItem():
                self._put_item(change)
            case HideItem(item, hidden):
                self._items([item])
                self._on("item", [item], "SET n.hidden = $hidden", hidden=hidden)
            case DeleteItem(item):
                self._delete(
                    "item",
                    item,
                    ("<-[e:<rating_type>|<tag_type>]-", "user"),
                    ("-[e:<genre_type>]->", "genre"),
                    ("<-[e:<actor_type>|<director_type>]-", "person"),
                )
            case Configure(name, value):
                self._settings[name] = value
        if isinstance(change, PutItem | HideItem | DeleteItem):
            self._logged.append(change.item)

    def _put_item(self, put: PutItem) -> None:
        """Edges that the item still has are not made anew, and so keep their properties."""
        item = put.item
        self.put_nodes("item", [(item, put.title, put.year, put.imdb_id, put.tmdb_id)])
        self._delete_edges("item", item, "-[e:<genre_type>]->", "genre", put.genres)
        for job, edge_type in JOB_TYPES.items():
            kept = [credit.person for credit in put.credits if credit.job == job]
            self._delete_edges("item", item, f"<-[e:{edge_type}]-", "person", kept)
        if put.genres:
            self.put_genres([(item, genre) for genre in put.genres])
        if put.credits:
            self.put_nodes("person", [each[:2] for each in put.credits], only_new=True)
            self.put_credits(
                [(item, c.person, c.job, c.role, billing) for billing, c in enumerate(put.credits)]
            )

    def _delete(self, kind: Kind, text: str, *edges: tuple[str, Kind]) -> None:
        """Delete a node. If it has other labels or edges, it stays and only loses our label."""
        self._lock(kind, [text])
        for edge, other in edges:
            self._delete_edges(kind, text, edge, other)
        edge_count = "OPTIONAL MATCH (n)-[e]-() WITH n, count(e) AS edges"
        self._on(kind, [text], f"{edge_count} WHERE edges = 0 AND size(labels(n)) = 1 DELETE n")
        self._on(kind, [text], f"REMOVE n:<{kind}_label>")

    def _delete_edges(
        self, kind: Kind, text: str, edge: str, other: Kind, keep: Iterable[str] = ()
    ) -> None:
        """Delete edges, except those to a node without an id, which belong to another program.

        The other node is locked now. Otherwise the commit would wait for it while it holds the lock
        on the metadata node.
        """
        key = f"other.{_KEYS[other]}"
        self._on(
            kind,
            [text],
            f"""MATCH (n){edge}(other:<{other}_label>)
            WHERE {key} IS NOT NULL AND NOT {key} IN $keep SET {key} = {key} DELETE e""",
            keep=forms_of(keep),
        )

    def _lock(self, kind: Kind, ids: Collection[str], width: int = 1) -> dict[str, tuple[int, Row]]:
        """Lock the nodes that exist. Return each one's internal id and first `width` columns."""
        key, row = _KEYS[kind], ", ".join(f"n.{each}" for each in list(_PROPERTIES[kind])[:width])
        # Cypher locks a node only when it writes to it. The node may be gone after the wait.
        lock = f"SET n.{key} = n.{key} WITH n WHERE n:<{kind}_label>"
        found = self._on(kind, ids, f"{lock} RETURN collect([id(n), {row}])")
        return {str(row[0]): (node, row) for node, *row in next(found)[0]}

    def _on(self, kind: Kind, ids: Collection[str], action: str, **more: Any) -> Iterator[Any]:
        """Run `action` on the nodes `n` that have these ids.

        A few ids use UNWIND, because Memgraph may use no index for IN. Many ids use IN, because
        without an index IN scans once, and UNWIND scans once for each id.
        """
        node, key = f"n:<{kind}_label>", _KEYS[kind]
        match = f"MATCH ({node}) WHERE n.{key} IN $ids"
        if len(ids) <= FEW_IDS:
            match = f"UNWIND $ids AS wanted MATCH ({node} {{{key}: wanted}})"
        return self._run(f"{match} {action}", ids=forms_of(sorted(ids)), **more)

    def _items(self, ids: Iterable[str]) -> dict[str, int]:
        found = self._lock("item", wanted := dict.fromkeys(ids))
        for item in wanted:
            if item not in found:
                raise UnknownItemError(item)
        return {item: node for item, (node, _) in found.items()}

    def _rating_rows(self, rates: Sequence[Rate]) -> list[Row]:
        rating, time = "<rating_property>", "<timestamp_property>"
        ratings = self._as_stored(_RATED, rating, values.RATING, [r.rating for r in rates])
        times = self._as_stored(_RATED, time, values.TIME, [r.timestamp for r in rates])
        return [(r.user, r.item, *edge) for r, *edge in zip(rates, ratings, times, strict=True)]

    def _as_stored(self, pattern: str, name: str, codec: Codec, given: list[Any]) -> list[Any]:
        """Convert values to the type that the graph uses for this property of `n`."""
        if all(value is None for value in given):
            return given
        if (example := self._example(pattern, name, codec)) is None:
            return given
        written = {value: codec.write(value, example) for value in set(given) - {None}}
        return list(map(written.get, given))

    def _example(self, pattern: str, name: str, codec: Codec) -> Any:
        """Find a stored value of the most common type and length. Length shows a time's unit."""
        if (example := self._examples.get(pattern + name)) is None:
            (sample,) = next(
                self._run(
                    f"""MATCH {pattern} WITH n.{name} AS value WHERE value IS NOT NULL
                    WITH value LIMIT {SAMPLE_SIZE} RETURN collect(value)"""
                )
            )
            shapes = [(type(v), len(str(v))) if codec.read(v) is not None else None for v in sample]
            for shape, _ in Counter(filter(None, shapes)).most_common(1):
                example = self._examples[pattern + name] = sample[shapes.index(shape)]
        return example
