"""TMDB's titles against MovieLens's, with links.csv as the truth. `pytest -s` prints the counts."""

from collections import defaultdict

import polars as pl
import pytest


@pytest.fixture(scope="module")
def titles(movielens):
    return movielens._titles()


@pytest.fixture(scope="module")
def films(real_data, titles):
    """Each TMDB title, with the items that are that film."""
    truth = defaultdict(set)
    for item, _, tmdb in pl.read_csv(real_data / "ml-latest-small" / "links.csv").rows():
        truth[tmdb].add(titles.snapshot.item_index(str(item)))
    credits = real_data / "tmdb-5000" / "tmdb_5000_credits.csv.gz"
    rows = pl.read_csv(credits, columns=["movie_id", "title"]).rows()
    return [(title, truth[tmdb]) for tmdb, title in rows]


@pytest.mark.parametrize(("with_year", "least"), [(True, 0.97), (False, 0.9)])
def test_films_in_the_catalogue_match(titles, films, with_year, least):
    known = [(title, truth) for title, truth in films if truth]
    right = wrong = 0
    for title, truth in known:
        found = titles.match(title, titles.describe(min(truth)).year if with_year else None)
        if len(found) == 1:
            right += found[0] in truth
            wrong += found[0] not in truth
    print(f"\nwith year: {with_year}; of {len(known)}, {right} right and {wrong} wrong")
    assert right >= least * len(known) > 3000
    assert wrong < 0.002 * len(known)


def test_films_taken_out_of_the_catalogue_match_no_other(titles, films):
    known = [(title, truth) for title, truth in films if truth]
    matched = []
    for title, truth in known:
        year = titles.describe(min(truth)).year
        found = titles._index.matcher.match(title, year, lambda item, gone=truth: item not in gone)
        matched += [(title, titles.describe(found[0]).title)] if len(found) == 1 else []
    print(f"\nof {len(known)} taken out, {len(matched)} match another: {matched}")
    assert len(matched) < 0.005 * len(known)


def test_few_films_from_outside_match_even_without_a_year(titles, films):
    outside = [title for title, truth in films if not truth]
    matched = sum(len(titles.match(title)) == 1 for title in outside)
    print(f"\nof {len(outside)} outside, {matched} match")
    assert matched < 0.05 * len(outside)
