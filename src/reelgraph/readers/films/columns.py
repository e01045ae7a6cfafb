"""This module lists the columns of tables about films, and reads their genres."""

from collections.abc import Collection, Mapping

import polars as pl

from reelgraph.domain.attributes import name_key, singular
from reelgraph.domain.films import GENRE, PERSON, PLURALS

EXTERNAL_IDS = ("imdb_id", "tmdb_id")
# Each of these columns holds a list of links.
LISTS = tuple(PLURALS)
CREDITS, TMDB_CREDITS = "credits", "TMDB credits"

USUAL_NAMES: dict[str, tuple[tuple[str, ...], ...]] = {
    "genres": (("genres", "genre"), ("class", "listedin")),
    "imdb_id": (("imdbid", "tconst", "const", "imdb"),),
    "tmdb_id": (("tmdbid", "tmdb"),),
    "person": (("personid", "nconst"), ("person",)),
    "job": (("job",),),
    "role": (("character", "characters"), ("role",)),
    "billing": (("billing", "order", "ordering", "castorder"),),
    "directors": (("directors", "director"),),
    "actors": (("actors", "cast", "actor", "starring"),),
    "crew": (("crew",),),
}
MEANINGS = {
    "people": ("person", "name"),
    CREDITS: ("item", "person", "name", "job", "role", "billing"),
    TMDB_CREDITS: ("item", "title", "actors", "crew"),
}
# MovieLens's older files have no header. These are their columns, by the file's name.
HEADERLESS_CATALOGUE = ("item", "title", "genres")
HEADERLESS: Mapping[str, tuple[str, ...]] = {
    "u.item": ("item", "title", "year"),
    "u.user": ("user",),
    "links": ("item", *EXTERNAL_IDS),
}
RATINGS_FILES = ("u.data", "ratings.dat")
CREDITS_FILE = "credit|cast|actor"
PERSON_MAY_BE = "users or actors"
_NO_GENRES = ["(no genres listed)", "unknown"]


def credits_kind(meanings: Collection[str]) -> str | None:
    """Return the kind of a table with these columns, if it holds credits."""
    if all(meaning in meanings for meaning in ("item", "actors", "crew")):
        return TMDB_CREDITS
    return CREDITS if "item" in meanings and ("person" in meanings or "name" in meanings) else None


def continued_name(name: str, texts: pl.Series, stored: pl.DataFrame) -> str:
    """A graph that holds a catalogue's categories as genres goes on doing so."""
    if singular(name_key(name)) != "category":
        return name
    genres = stored.filter(name=GENRE)["text"].drop_nulls().unique().str.to_lowercase()
    first = texts.drop_nulls().str.extract(r"([\w][^|;,\"\]]*)").str.strip_chars(" '")
    return (
        GENRE if 2 * first.str.to_lowercase().is_in(genres.implode()).sum() > len(first) else name
    )


def tidied_links(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Genres have no order, and some catalogues spell out that a film has none."""
    if name != GENRE:
        return rows
    genre = pl.when(~pl.col("text").is_in(_NO_GENRES)).then("text")
    return rows.with_columns(text=genre, position=pl.lit(None, pl.Int64))


def people_of(kind: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the nodes of people whom a catalogue lists. Their names are their ids."""
    names = rows.select(kind=pl.lit(kind), node="text", name="text").drop_nulls().unique()
    return names if kind == PERSON else names.clear()
