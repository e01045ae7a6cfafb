"""ml-latest-small into Neo4j, beside a bare batched `UNWIND … CREATE` of the same rows."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import polars as pl

import reelgraph
from benchmarks.timing import Row, Timing, seconds_of, within
from reelgraph.stores.bolt.store import ROWS_PER_TRANSACTION
from tests.neo4j_server import Neo4j

ROUNDS = 5
LIMIT = 3
PAIR = "MATCH (u:User {id: row[0]}), (m:Movie {id: row[1]})"
COUNTS = "MATCH (n) OPTIONAL MATCH (n)-[r]->() RETURN type(r) AS type, count(r) AS n ORDER BY type"


def bare_statements(folder: Path) -> list[tuple[str, list[tuple[object, ...]]]]:
    def read(name: str) -> pl.DataFrame:
        ids = dict.fromkeys(("userId", "movieId", "imdbId", "tmdbId"), pl.String)
        header = pl.scan_csv(folder / name).collect_schema()
        return pl.read_csv(folder / name, schema_overrides={n: ids[n] for n in ids if n in header})

    ratings, movies = read("ratings.csv"), read("movies.csv").join(read("links.csv"), "movieId")
    genres = movies.select("movieId", pl.col("genres").str.split("|")).explode("genres")
    genres = genres.filter(pl.col("genres") != "(no genres listed)")
    movie = "Movie {id: row[0], title: row[1], imdbId: row[3], tmdbId: row[4]}"
    movie_and_genre = "MATCH (m:Movie {id: row[0]}), (g:Genre {name: row[1]})"
    tables = {
        "CREATE (:User {id: row[0]})": ratings.select("userId").unique(),
        f"CREATE (:{movie})": movies,
        "CREATE (:Genre {name: row[0]})": genres.select("genres").unique(),
        f"{movie_and_genre} CREATE (m)-[:IS_GENRE]->(g)": genres,
        f"{PAIR} CREATE (u)-[:TAGGED {{tag: row[2], timestamp: row[3]}}]->(m)": read("tags.csv"),
        f"{PAIR} CREATE (u)-[:RATED {{rating: row[2], timestamp: row[3]}}]->(m)": ratings,
    }
    return [
        (f"UNWIND $rows AS row {cypher}", batch.rows())
        for cypher, table in tables.items()
        for batch in table.iter_slices(ROWS_PER_TRANSACTION)
    ]


def rows(folder: Path) -> Iterator[Row]:
    """Reelgraph's time runs from the files to learned tables; the peer's rows are ready to send.

    Both find the constraints in place. The first round warms Java up and is not counted.
    """
    statements = bare_statements(folder)
    with Neo4j("2g", "1g") as server, tempfile.TemporaryDirectory() as caches:

        def whole_import() -> None:
            with reelgraph.connect(server.url, **server.credentials) as graph:
                graph.import_data(folder)

        def bare() -> None:
            with server.driver() as driver, driver.session() as session:
                for cypher, batch in statements:
                    session.run(cypher, rows=batch).consume()

        seconds: dict[object, list[float]] = {whole_import: [], bare: []}
        edges = []
        for number in range(ROUNDS + 1):
            for load, taken in seconds.items():
                with patch.dict(os.environ, REELGRAPH_CACHE=f"{caches}/{number}"):
                    server.clear()
                    taken.append(seconds_of(load))
                edges.append(server.run(COUNTS))
        assert all(counted == edges[0] for counted in edges), edges
    ours, theirs = (Timing.of(taken[1:]) for taken in seconds.values())
    yield within("Import into Neo4j", ours, "Bare `UNWIND … CREATE`", theirs, LIMIT)
