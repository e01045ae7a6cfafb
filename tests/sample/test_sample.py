import pytest

import reelgraph
from reelgraph import sample
from reelgraph.methods.registry import METHODS
from reelgraph.sample.generator import TASTES, read_films
from tests.support import items

FILMS = {film.item: film for film in read_films()}


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    with reelgraph.connect(tmp_path_factory.mktemp("sample") / "sample.db") as graph:
        graph.load_sample()
        yield graph


def test_it_is_the_same_every_time():
    assert sample.dataset().ratings.equals(sample.dataset().ratings)


def test_every_film_is_described_rated_and_found_by_its_title(graph):
    assert graph.synthetic
    assert graph.stats().items == len(read_films()) >= 200
    for film in FILMS.values():
        item = graph.item(graph.find_item(film.title).item)
        assert (item.item, item.year) == (film.item, film.year)
        assert {credit.job for credit in item.credits} == {"actor", "director"}
        assert item.genres
        assert item.ratings >= 20


def test_the_tastes_and_the_films_name_the_same_audiences():
    assert set().union(*TASTES) == {name for film in FILMS.values() for name in film.audiences}


# `avoid` is short when little is likely to be disliked.
@pytest.mark.parametrize("method", [name for name in METHODS if name != "avoid"])
def test_every_method_fills_a_list_with_its_defaults(graph, method):
    for user in graph.users(30):
        assert len(graph.recommend(user.user, 5, method=method)) == 5


@pytest.mark.parametrize(
    ("liked", "disliked", "audience"),
    [
        ("toy-story up shrek coco", "alien", "family"),
        ("the-shining get-out scream halloween", "frozen", "horror"),
        ("casablanca vertigo psycho chinatown", "transformers", "classics"),
    ],
)
def test_five_ratings_give_a_list_of_that_taste(graph, liked, disliked, audience):
    found = graph.recommend(ratings=dict.fromkeys(liked.split(), 5) | {disliked: 1}, n=5)
    assert sum(audience in FILMS[item].audiences for item in items(found)) >= 4
