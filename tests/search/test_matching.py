import pytest

from reelgraph import AmbiguousTitleError, NotFoundError


@pytest.mark.parametrize(
    ("title", "year", "item"),
    [
        ("The Matrix", None, "matrix"),
        ("matrix", None, "matrix"),
        ("Matrix, The (1999)", None, "matrix"),
        ("The Matrix", 2000, "matrix"),
        ("Amélie", None, "amelie"),
        ("Le Fabuleux Destin d’Amélie Poulain", 2001, "amelie"),
        ("Se7en", None, "seven"),
        ("Dune (1984)", None, "dune-84"),
        ("Dune", 2000, "dune-00"),
        ("Heat", None, "heat"),
        ("The Heat", None, "the-heat"),
        ("Heat", 2013, "the-heat"),
        ("The Godfather 2", None, "godfather-2"),
        ("Spiderman", None, "spider-man"),
        ("Nine", 2009, "nine"),
        ("9", 2009, "9"),
        ("Star Wars", 1977, "star-wars"),
        ("Ice Age: The Meltdown", 2006, "ice-age-2"),
        ("The Shawshank Redemtion", 1994, "shawshank"),
        ("Søndag and Fredag", 1990, "oslo"),
    ],
)
def test_a_sure_match(graph, title, year, item):
    assert graph.find_item(title, year).item == item


@pytest.mark.parametrize(
    ("title", "year"),
    [
        ("Dune", 2021),
        ("Dune: Part Two", None),
        ("Dune (Part Two)", None),
        ("The Batman", None),
        ("The Batman", 2022),
        ("The Godfather Part III", None),
        ("The Godfather Part III", 1974),
        ("The Matrix Revolutions", 2003),
        ("The Matrix: The Making Of", 1999),
        ("Spider-Man 2", 2002),
        ("Che", 2008),
        ("Che: Part One", 2008),
        ("Ice Age", 2006),
        ("Star Wars", None),
        ("The Matirx", None),
        ("Hard", None),
        ("C# Primer", None),
        ("The Best", None),
    ],
)
def test_a_remake_a_sequel_or_a_guess_is_no_match(graph, title, year):
    with pytest.raises(NotFoundError):
        graph.find_item(title, year)


def test_several_items_are_listed_with_their_ids(graph):
    with pytest.raises(AmbiguousTitleError, match=r"\(2000\), id dune-00; .*, id dune-84"):
        graph.find_item("dune")


def test_no_match_suggests_what_was_meant(graph):
    with pytest.raises(NotFoundError, match=r"Did you mean Matrix, The \(1999\), id matrix"):
        graph.find_item("The Matirx")


def test_a_hidden_item_can_be_named_and_a_deleted_one_cannot(graph):
    graph.hide_item("dune-84")
    with pytest.raises(AmbiguousTitleError):
        graph.find_item("Dune")
    graph.delete_item("dune-00")
    assert graph.find_item("Dune").item == "dune-84"
    with pytest.raises(NotFoundError) as raised:
        graph.find_item("Dune", 2021)
    assert "dune-84" not in str(raised.value)
