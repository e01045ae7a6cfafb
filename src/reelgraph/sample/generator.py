"""This module generates the ratings of made-up users, who watch what they like or is famous."""

import csv
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from reelgraph.runtime.compiler import Array, Floats


class Film(NamedTuple):
    item: str
    title: str
    year: int
    genres: list[str]
    directors: list[str]
    actors: list[str]
    audiences: list[str]
    fame: int
    acclaim: int


def read_films() -> list[Film]:
    text = (files("reelgraph.sample") / "films.csv").read_text(encoding="utf-8")
    return [
        Film(
            row["item"],
            f"{row['title']} ({row['year']})",
            int(row["year"]),
            row["genres"].split("|"),
            row["directors"].split("|"),
            row["actors"].split("|"),
            row["audiences"].split("|"),
            int(row["fame"]),
            int(row["acclaim"]),
        )
        for row in csv.DictReader(text.splitlines())
    ]


SEED = 1895
USERS = 600
FIRST_DAY = 1_704_067_200  # This is 2024-01-01, when every film had been released.
HOUR, DAY = 3_600, 86_400

# Each entry weighs what one kind of viewer likes and dislikes, by the audiences in films.csv.
TASTES: tuple[dict[str, float], ...] = (
    {"sci-fi": 1.3, "thriller": 0.4, "action": 0.2, "romance": -1.1, "comedy": -0.4},
    {"sci-fi": 1.0, "horror": 0.6, "crime": 0.3, "romance": -1.1, "family": -0.4},
    {"action": 1.3, "adventure": 0.6, "art-house": -1.0, "classics": -0.7, "romance": -0.6},
    {"adventure": 1.3, "sci-fi": 0.4, "family": 0.4, "crime": -0.7, "horror": -0.6},
    {"crime": 1.3, "thriller": 0.7, "drama": 0.3, "family": -0.9, "romance": -0.7},
    {"horror": 1.4, "thriller": 0.7, "family": -0.8, "romance": -0.7},
    {"family": 1.4, "adventure": 0.3, "comedy": 0.3, "horror": -1.2, "crime": -0.9},
    {"romance": 1.5, "comedy": 0.4, "sci-fi": -1.1, "horror": -0.9, "action": -0.6},
    {"romance": 1.2, "drama": 0.6, "family": 0.3, "sci-fi": -1.0, "thriller": -0.5},
    {"comedy": 1.4, "action": 0.2, "drama": -0.6, "art-house": -0.6, "sci-fi": -0.4},
    {"drama": 1.3, "classics": 0.4, "crime": 0.3, "horror": -0.8, "adventure": -0.6},
    {"classics": 1.3, "art-house": 0.6, "action": -1.0, "adventure": -0.6},
    {"art-house": 1.4, "drama": 0.4, "action": -1.0, "adventure": -0.7},
)
FIRST_NAMES = """
    bob carol dave erin frank grace heidi ivan judy ken lena mateo nina omar priya quinn rosa sam
    tara uma victor wendy xavier yuki zoe aisha ben chloe diego elena farid gita hugo ines jonas
    kofi leila marco noor olga pablo rahul sofia tomas ursula vera wei yara zain anna boris clara
    dmitri emma felix greta hana igor jade karim
"""


def user_ids() -> list[str]:
    """Return bob, carol and so on, and then bob2, carol2."""
    names = FIRST_NAMES.split()
    laps = (divmod(user, len(names)) for user in range(USERS))
    return [f"{names[name]}{lap + 1 if lap else ''}" for lap, name in laps]


def generate(films: list[Film]) -> Iterator[tuple[str, str, float, int]]:
    # Unlike NumPy's newer generators, this one gives the same numbers in every version.
    random = np.random.RandomState(SEED)
    audiences, belongs = _membership([film.audiences for film in films])
    people, made_by = _membership([film.directors + film.actors for film in films])
    tastes = np.array([[taste.get(name, 0.0) for name in audiences] for taste in TASTES])
    fame = np.array([film.fame for film in films])
    acclaim = np.array([film.acclaim for film in films]) - 4.0

    for number, user in enumerate(user_ids()):
        taste = tastes[number % len(tastes)] + 0.3 * tastes[random.randint(len(tastes))]
        taste += random.normal(0, 0.2, len(audiences))
        # A liking for directors and actors is what ties sequels together.
        appeal = belongs @ taste + made_by @ random.normal(0, 0.3, len(people))

        # Users watch what appeals to them or is famous, and nearly everyone sees the most famous.
        pull = 1.3 * np.maximum(appeal, -0.4) + 0.35 * fame + 1.3 * (fame == 5)
        count = int(np.clip(random.lognormal(3.8, 0.35), 20, 110))
        seen = np.argsort(-(pull + 0.8 * random.gumbel(size=len(films))))[:count]

        # A rating is the user's own average plus appeal, acclaim and noise, in half stars.
        stars = random.normal(3.2, 0.25) + 0.95 * appeal[seen] + 0.3 * acclaim[seen]
        stars = np.clip(np.round(2 * (stars + random.normal(0, 0.35, count))) / 2, 0.5, 5)
        times = _viewing_times(random, belongs[seen])
        for film, rating, time in zip(seen, stars.tolist(), times.tolist(), strict=True):
            yield user, films[film].item, rating, time


def _membership(labels: list[list[str]]) -> tuple[list[str], Floats]:
    """Return the distinct labels, and for each film a unit vector that marks its labels."""
    names = sorted({label for own in labels for label in own})
    marks = np.array([[name in own for name in names] for own in labels], np.float64)
    return names, marks / np.linalg.norm(marks, axis=1, keepdims=True)


def _viewing_times(random: np.random.RandomState, belongs: Floats) -> Array:
    """Return a time every few days, in phases: a run of thrillers, then one of comedies."""
    count, audiences = belongs.shape
    phase = belongs @ random.rand(audiences) / belongs.sum(axis=1) + random.normal(0, 0.12, count)
    gaps: Floats = 2 * HOUR + 3 * DAY * random.standard_exponential(int(count))
    times: Floats = FIRST_DAY + random.uniform(0, 300 * DAY) + gaps.cumsum()
    return times.astype(np.int64).take(np.asarray(phase).argsort().argsort())
