"""This package holds well-known films with synthetic ratings, so a first run needs no download."""

import polars as pl

from reelgraph.domain.dataset import SCHEMAS, Dataset
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Scale, Settings
from reelgraph.sample.generator import generate, read_films, user_ids
from reelgraph.search.spelling import fold
from reelgraph.sync.live import LiveGraph

SCALE = Scale(0.5, 5.0)


def load(live: LiveGraph) -> None:
    snapshot = live.current()
    if snapshot.settings.synthetic:
        return
    if len(snapshot.users) or len(snapshot.catalogue.ids):
        raise InputError(
            "This database holds data, and the sample's synthetic ratings must not mix with it."
            " Name a new file, such as sample.db.",
            "db",
        )
    with live.refresher.rebuilding():
        live.store.add(dataset())


def dataset() -> Dataset:
    films = read_films()
    credits = [
        (film.item, fold(name).replace(" ", "-"), job, billing, name)
        for film in films
        for job, names in (("director", film.directors), ("actor", film.actors))
        for billing, name in enumerate(names)
    ]
    people = pl.DataFrame(credits, ["item", "person", "job", "billing", "name"], orient="row")
    genres = [(film.item, genre) for film in films for genre in film.genres]
    return Dataset.of(
        Settings(SCALE, synthetic=True),
        users=pl.DataFrame({"user": user_ids()}),
        items=pl.DataFrame([film[:3] for film in films], ["item", "title", "year"], orient="row"),
        people=people,
        credits=people,
        genres=pl.DataFrame(genres, ["item", "genre"], orient="row"),
        ratings=pl.DataFrame(list(generate(films)), SCHEMAS["ratings"], orient="row"),
    )
