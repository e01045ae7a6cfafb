import io
import json
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest

import reelgraph
from reelgraph import InputError, Scale
from reelgraph.domain.results import plain
from reelgraph.ingest.personal.report import convert
from tests.support import graph_of

ITEMS = [
    ("1", "Matrix, The (1999)", 1999, "0133093", "603"),
    ("2", "Amelie (Fabuleux destin d'Amélie Poulain, Le) (2001)", 2001, "0211915", "194"),
    ("3", "Monsters, Inc. (2001)", 2001),
    ("4", "Dune (1984)", 1984, "0087182", "841"),
    ("5", "Dune (2000)", 2000, "0142032", "841"),
    ("6", "Fargo (1996)", 1996),
    ("7", "300 (2007)", 2007),
    ("300", "Quiz Show (1994)", 1994),
]
LETTERBOXD = """\
Date,Name,Year,Letterboxd URI,Rating
2021-08-30,The Matrix,1999,a,4.5
2022-01-15,Amélie,2001,b,5
2022-03-04,"Monsters, Inc.",2001,c,0.5
2024-05-06,Dune,2021,d,4
"""


def day(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


FROM_LETTERBOXD = {
    "1": (4.5, day("2021-08-30")),
    "2": (5.0, day("2022-01-15")),
    "3": (0.5, day("2022-03-04")),
}


@pytest.fixture
def graph(tmp_path):
    with graph_of(tmp_path / "t.db", items=ITEMS) as graph:
        yield graph


def dated(graph):
    return {each.item: (each.rating, each.timestamp) for each in graph.ratings("me")}


def stored(graph):
    return {each.item: each.rating for each in graph.ratings("me")}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def test_letterboxd_keeps_dates_and_lists_the_missing_remake(graph, tmp_path):
    (tmp_path / "ratings.csv").write_text(LETTERBOXD, encoding="utf-8")
    report = graph.rate_file("me", tmp_path / "ratings.csv")
    assert (report.layout, report.rows, report.stored) == ("Letterboxd", 4, 3)
    assert dated(graph) == FROM_LETTERBOXD
    (missed,) = report.unmatched
    assert missed[:4] == (5, "Dune", 2021, "not found")
    assert [match.item for match in missed.candidates] == ["4", "5"]


def _table():
    return pl.read_csv(LETTERBOXD.encode(), try_parse_dates=True)


def _workbook():
    _table().write_excel(buffer := io.BytesIO())
    return buffer.getvalue()


OTHER = "Date,Name,Year,Letterboxd URI,Rating,Tags,Watched Date\n2020-01-01,Fargo,1996,e,1,,\n"
SAVED_AGAIN = {
    "utf-16": lambda: LETTERBOXD.encode("utf-16"),
    "windows": lambda: LETTERBOXD.replace("\n", "\r\n").encode("cp1252"),
    "capitals": lambda: LETTERBOXD.upper().encode(),
    "title and empty rows": lambda: ("My films\n\n" + LETTERBOXD.replace("\n", "\n\n")).encode(),
    "german": lambda: (
        _table().write_csv(separator=";", decimal_comma=True, date_format="%d.%m.%Y").encode()
    ),
    "json lines": lambda: _table().write_ndjson().encode(),
    "xlsx": _workbook,
    "data frame": _table,
    "zip": lambda: zipped(
        {"deleted/ratings.csv": OTHER, "diary.csv": OTHER, "ratings.csv": LETTERBOXD, "a.csv": ""}
    ),
}


@pytest.mark.parametrize("form", SAVED_AGAIN)
def test_the_file_saved_another_way_gives_the_same(graph, form):
    graph.rate_file("me", SAVED_AGAIN[form]())
    assert dated(graph) == FROM_LETTERBOXD


def test_a_diary_gives_the_last_rated_viewing(graph):
    diary = """\
Date,Name,Year,Letterboxd URI,Rating,Rewatch,Tags,Watched Date
2024-01-01,The Matrix,1999,a,3,Yes,,2023-06-01
2024-01-02,The Matrix,1999,b,5,,,2020-06-01
2024-01-03,The Matrix,1999,c,,Yes,,2024-01-03
2024-01-04,Fargo,1996,d,4,,,
"""
    report = graph.rate_file("me", diary.encode())
    assert dated(graph) == {"1": (3, day("2023-06-01")), "6": (4, day("2024-01-04"))}
    assert report.notes == (
        "Rows without a rating, left out: 1.",
        "Earlier ratings of the same item, left out: 1.",
    )


def test_imdb_matches_by_id_then_title_and_halves_ratings(graph):
    export = """\
Const,Your Rating,Date Rated,Title,Original Title,Title Type,IMDb Rating,Year
tt0133093,9,4/18/2026,Матрица,,Movie,8.7,1999
tt0198781,1,4/2/2026,Die Monster AG,"Monsters, Inc.",Movie,8.1,2001
tt0000001,8,4/3/2026,Fargo,Fargo,TV Episode,7.0,1996
tt0000002,8,4/3/2026,Dune,Dune,Short,7.0,1984
"""
    report = graph.rate_file("me", export.encode())
    assert dated(graph) == {"1": (4.5, day("2026-04-18")), "3": (0.5, day("2026-04-02"))}
    assert [row.reason for row in report.unmatched] == ["not a film", "not found"]


def test_movielens_ids_of_another_catalogue_are_not_trusted(graph):
    export = """\
movie_id,imdb_id,tmdb_id,rating,average_rating,title
6,133093,603,4.0,4.2,The Matrix (1999)
7,,841,2.5,3.1,Dune (2000)
300,0000009,9,5.0,3.0,Something Else (1994)
"""
    assert graph.rate_file("me", export.encode()).layout == "MovieLens"
    assert stored(graph) == {"1": 4.0, "5": 2.5}


def test_a_goodreads_zero_is_no_rating(graph):
    export = b"Book Id,Title,My Rating,Exclusive Shelf\n1,Fargo,4,read\n2,Quiz Show,0,to-read\n"
    graph.rate_file("me", export)
    assert stored(graph) == {"6": 4}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("title,rating\n300,4\n", {"7": 4}),
        ("item,rating\n300,4\n1,0\n", {"300": 4, "1": 0}),
        ("movieId,rating\n300,4\n999,1\n", {"300": 4}),
        ("Film,Stars\n300,4\nThe Matrix,5\n", {"7": 4, "1": 5}),
        ("The Matrix,5\nQuiz Show,3.5\n", {"1": 5, "300": 3.5}),
        ("name,movie,rating\nFargo,Quiz Show,4\n", {"300": 4}),
        ("item,name,rating\n5,Dune,4\n", {"5": 4}),
        ("item,title,rating\n5,Dune,4\n", {"5": 4}),
        ("title,rating\nFargo,5\nfargo,1\n", {"6": 1}),
        ("title,score,my rating\nFargo,1,2\n", {"6": 2}),
    ],
)
def test_typed_lists(graph, text, expected):
    graph.rate_file("me", text.encode())
    assert stored(graph) == expected


def test_doubtful_rows_are_listed_and_the_rest_stored(graph):
    report = graph.rate_file("me", b"title,rating\nDune,4\nThe Matirx,5\nFargo,3\n")
    assert stored(graph) == {"6": 3}
    found = [(row.reason, [match.item for match in row.candidates]) for row in report.unmatched]
    assert found == [("several", ["4", "5"]), ("not found", ["1"])]


@pytest.mark.parametrize("value", ["", "NaN", "inf", "45", "-1", "good"])
def test_a_bad_row_stores_nothing_unless_skipped(graph, value):
    data = f"title,rating\nFargo,3\nThe Matrix,{value}\n".encode()
    with pytest.raises(InputError, match=rf"mine\.csv, line 3, column rating: .*{value}"):
        graph.rate_file("me", data, name="mine.csv")
    assert graph.stats().ratings == 0
    report = graph.rate_file("me", data, skip_bad_rows=True)
    assert ([row.line for row in report.bad_rows], stored(graph)) == ([3], {"6": 3})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("title,rating\n", "holds no ratings"),
        ("user,item,rating\na,1,5\nb,1,4\n", "2 users. Use `import`"),
        ("name,movie,rating\nAnn,Fargo,5\nBo,Dune,4\n", "2 users"),
        ("a,1,5\nb,1,4\n", "no header"),
        ("Date,Name,Year,Letterboxd URI\n2020-01-01,Fargo,1996,a\n", "give ratings.csv"),
        ("title,rating,score\nFargo,1,2\n", "could each be your rating"),
        ("title,rating,date\nFargo,1,01/02/2024\n", "--dates"),
        ("title,rating\nFargo,9\n", "--scale"),
        ("title,year,rating\nFargo,#REF!,4\n", "is not a year"),
        ("title,rating\nFargo,1\nMonsters, Inc.,4\n", "line 3"),
        pytest.param("title,rating\n" + "Fargo,1\n" * 100_001, "100,000 rows", id="too long"),
    ],
)
def test_an_unclear_file_is_refused_with_its_cause(graph, text, cause):
    with pytest.raises(InputError, match=cause):
        graph.rate_file("me", text.encode())
    assert graph.stats().users == 0


def test_options_settle_the_scale_dates_and_encoding(graph):
    graph.add_item("8", title := "Брат")
    data = f"title,rating,date\n{title},90,01/02/2024\n".encode("cp1251")
    graph.rate_file("me", data, scale="0..100", dates="day-first", encoding="cp1251")
    assert dated(graph) == {"8": (4.5, day("2024-02-01"))}


@pytest.mark.parametrize(
    ("rating", "source", "target", "expected"),
    [
        (7, (1, 10), (0.5, 5), 3.5),
        (1, (1, 10), (1, 5), 1),
        (3.5, (0.5, 5), (0, 10), 7),
        (2.5, (0.5, 5), (-10, 10), 0),
        (0.3, (0, 1), (0, 1), 0.3),
    ],
)
def test_a_rating_keeps_its_share_of_the_top(rating, source, target, expected):
    assert convert(rating, Scale(*source), Scale(*target)) == expected


def test_a_dry_run_needs_no_user_and_stores_nothing(graph):
    report = graph.rate_file(None, LETTERBOXD.encode(), dry_run=True)
    assert (len(report.ratings), report.stored, graph.stats().users) == (3, 0, 0)
    assert json.dumps(plain(report))
    with pytest.raises(InputError, match="user"):
        graph.rate_file(None, LETTERBOXD.encode())


def test_data_without_ratings_takes_a_list_of_titles(tmp_path):
    with graph_of(tmp_path / "t.db", scale=None, items=ITEMS, ratings=[("u", "1")]) as graph:
        graph.rate_file("me", b"title\nFargo\nThe Matrix\n")
        assert stored(graph) == {"1": None, "6": None}


def test_all_of_alices_ratings_match(real_data, tmp_path):
    with reelgraph.connect(tmp_path / "t.db") as graph:
        graph.import_data(real_data / "memgraph-movies")
        assert graph.rate_file(1000, real_data / "alice.csv").stored == 15


def test_the_longest_file_allowed_is_read(graph):
    assert graph.rate_file("me", b"item_id,rating\n" + b"6,1\n" * 100_000).stored == 1
