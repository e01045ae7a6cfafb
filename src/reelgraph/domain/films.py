"""The profile of films: their relations, and the released fields and tables that show them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from reelgraph.domain.attributes import Link, Relation
from reelgraph.domain.records import Credit

if TYPE_CHECKING:
    import polars as pl

Found = TypeVar("Found")

GENRE, DIRECTOR, ACTOR, TAG, PERSON = "genre", "director", "actor", "tag", "person"
JOBS = (DIRECTOR, ACTOR)

# Every graph knows these, since a book has genres too. An item's links are listed in this order.
RELATIONS = (
    Relation(GENRE, "is {}", GENRE, GENRE, True, 5.0, broad=True),
    Relation(DIRECTOR, "is directed by {}", PERSON, "directed", True, 5.0),
    Relation(ACTOR, "stars {}", PERSON, "acted_in", True, 2.0, ranked=True),
    Relation(TAG, "is tagged “{}”", TAG, TAG, True, 2.0),
)
# The fields of `profile.GraphNames` for those that are not named by its rule.
GRAPH_NAMES: Mapping[str, tuple[Any, ...]] = {
    GENRE: ("Genre", "IS_GENRE"),
    DIRECTOR: ("Person", "DIRECTED", True, "id", "name", "billing"),
    ACTOR: ("Person", "ACTED_IN", True, "id", "name", "billing"),
}
GRAPH_LABELS = {name for names in GRAPH_NAMES.values() for name in names[:2]}
# `explore` lists these first.
PATH_ORDER = (DIRECTOR, GENRE, ACTOR)
# The keywords of `add_item`, and the usual names of these relations' columns.
PLURALS = {"genres": GENRE, "directors": DIRECTOR, "actors": ACTOR}
# The tables in which an export holds these relations.
TABLES = {
    "people": ("person", "name"),
    "genres": ("item", "genre"),
    "credits": ("item", "person", "job", "role", "billing"),
}
# The fields of an import's summary that count the links of these relations.
COUNTED = {"genres": (GENRE,), "credits": JOBS}
# This many columns of each identify a row.
KEY_WIDTH = {"people": 1, "genres": 2, "credits": 3}
# Format 1 of the local file had those tables too.
MIGRATION = (
    f"INSERT INTO nodes SELECT '{PERSON}', person, name FROM people WHERE name IS NOT NULL",
    f"INSERT INTO attributes SELECT item, '{GENRE}', genre, NULL, NULL FROM genres",
    "INSERT INTO attributes SELECT item, job, person, role, billing FROM credits",
    *(f"DROP TABLE {table}" for table in reversed(TABLES)),
)


def item_fields(links: Mapping[str, Sequence[Link]]) -> dict[str, Any]:
    """The fields of an `Item` that repeat these relations."""
    credits = (
        Credit(node, name or node, job, role)
        for job in JOBS
        for node, name, role in links.get(job, ())
    )
    genres, tags = (tuple(link.node for link in links.get(name, ())) for name in (GENRE, TAG))
    return {"genres": genres, "credits": tuple(credits), "tags": tags}


def user_fields(favourites: Callable[[str], Found]) -> dict[str, Found]:
    """The fields of a `User` that hold their favourites in these relations."""
    return {field: favourites(relation) for field, relation in PLURALS.items()}


def stats_fields(nodes: Callable[[Iterable[str]], int], links: Callable[[str], int]) -> Any:
    """The fields of `Stats` that count the nodes or links of these relations."""
    return {"genres": nodes([GENRE]), "people": nodes(JOBS), "tags": links(TAG)}


def from_tables(name: str, frame: "pl.DataFrame") -> tuple[str, "pl.DataFrame"]:
    """One of `TABLES` as rows of a dataset's table, with that table's name."""
    import polars as pl

    if name == "people":
        return "nodes", frame.select(pl.col("^name$"), kind=pl.lit(PERSON), node="person")
    if name == "genres":
        return "attributes", frame.select("item", name=pl.lit(GENRE), text="genre")
    links = frame.select("item", pl.col("^(role|billing)$"), name="job", text="person")
    return "attributes", links.rename({"billing": "position"}, strict=False)


def to_tables(attributes: "pl.DataFrame", nodes: "pl.DataFrame") -> dict[str, "pl.DataFrame"]:
    """The reverse of `from_tables`. `attributes` and `nodes` keep what those tables cannot hold."""
    import polars as pl

    is_link = pl.col("text").is_not_null()
    is_genre, is_credit = (is_link & pl.col("name").is_in(names) for names in ([GENRE], JOBS))
    credits = attributes.filter(is_credit).select(
        "item", person="text", job="name", role="role", billing="position"
    )
    named = nodes.filter(kind=PERSON).select(person="node", name="name")
    unnamed = credits.select("person").unique().join(named, on="person", how="anti")
    has_details = pl.col("role").is_not_null() | pl.col("position").is_not_null()
    return {
        "people": pl.concat([named, unnamed], how="diagonal").sort("person"),
        "genres": attributes.filter(is_genre).select("item", genre="text"),
        "credits": credits.sort("item", "person", "job"),
        "attributes": attributes.filter((~is_genre | has_details) & ~is_credit),
        "nodes": nodes.filter(pl.col("kind") != PERSON),
    }
