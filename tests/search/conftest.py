import pytest

from tests.support import graph_of

# Id, title and number of ratings.
FILMS = [
    ("matrix", "Matrix, The (1999)", 9),
    ("reloaded", "Matrix Reloaded, The (2003)", 3),
    ("matilda", "Matilda (1996)", 5),
    ("amelie", "Amelie (Fabuleux destin d'Amélie Poulain, Le) (2001)", 2),
    ("seven", "Seven (a.k.a. Se7en) (1995)", 2),
    ("dune-84", "Dune (1984)", 1),
    ("dune-00", "Dune (2000)", 4),
    ("batman", "Batman (1989)", 1),
    ("heat", "Heat (1995)", 1),
    ("the-heat", "Heat, The (2013)", 6),
    ("godfather", "Godfather, The (1972)", 8),
    ("godfather-2", "Godfather: Part II, The (1974)", 1),
    ("spider-man", "Spider-Man (2002)", 0),
    ("star-wars", "Star Wars: Episode IV - A New Hope (1977)", 7),
    ("nine", "Nine (2009)", 0),
    ("9", "9 (2009)", 0),
    ("che-2", "Che: Part Two (2008)", 0),
    ("ice-age-2", "Ice Age 2: The Meltdown (2006)", 0),
    ("die-hard", "Die Hard (1988)", 0),
    ("la", "L.A. Confidential (1997)", 0),
    ("500", "(500) Days of Summer (2009)", 0),
    ("shawshank", "Shawshank Redemption, The (1994)", 0),
    ("alien-3", "Alien³ (1992)", 0),
    ("oslo", "Søndag & Fredag", 0),
    ("brother", "Брат (1997)", 0),
    ("samurai", "七人の侍 (1954)", 0),
    ("signs", "$ (1971)", 0),
    ("cpp", "C++ Primer", 0),
    ("best", "The Best Part", 0),
]


@pytest.fixture
def graph(tmp_path):
    ratings = [(f"u{user}", item, 4.0) for item, _, count in FILMS for user in range(count)]
    with graph_of(tmp_path / "t.db", items=[film[:2] for film in FILMS], ratings=ratings) as graph:
        yield graph
