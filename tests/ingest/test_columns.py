import io
import json
import re
import shlex

import pytest
import xlsxwriter

from reelgraph import InputError
from tests.ingest.test_rate_file import dated, day, stored
from tests.support import graph_of

ITEMS = [
    ("1", "Balloon Town (1996)", 1996),
    ("2", "Night Ferry (1988)", 1988),
    ("3", "Good (2008)", 2008),
    ("40", "Fargo (1996)", 1996, "0116282", "275"),
    ("50", "Brazil (1985)", 1985, "0088846", "68"),
    ("60", "The Long Tide", 1931),
    ("70", "Sketches, Vol. 3: The Long Tide", 2011),
]


@pytest.fixture
def graph(tmp_path, monkeypatch):
    monkeypatch.setenv("REELGRAPH_DB", str(tmp_path / "t.db"))
    with graph_of(tmp_path / "t.db", items=ITEMS) as graph:
        yield graph


@pytest.fixture
def rate(cli, graph, tmp_path):
    def run(text, *flags, user="me"):
        (file := tmp_path / "mine.csv").write_text(text, encoding="utf-8")
        return cli("rate", user, "--file", file, *flags)

    return run


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,en,rating,year\n1,Fargo,5,1996\n2,Brazil,3,1985\n", {"40": 5, "50": 3}),
        ("id,ru,en,rating\n2,Фарго,Fargo,5\n1,Бразилия,Brazil,3\n", {"40": 5, "50": 3}),
        ("what,remark,rating\nFargo,Good,5\nBrazil,Good,3\n", {"40": 5, "50": 3}),
        (
            "movie_id,en,rating\n40,Fargo,5\n1,Brazil,3\n2,Night Ferry,1\n",
            {"40": 5, "50": 3, "2": 1},
        ),
        ("title,Jahr,rating\nFargo,1996,5\nGood,2008,1\nBrazil,2020,3\n", {"40": 5, "3": 1}),
        ("title,seen in,rating\nFargo,2021,5\n", {"40": 5}),
        ("item,rating\n40.0,5\n50.0,3\n", {"40": 5, "50": 3}),
        ("id,rating\n1,5\n2,3\n", {"1": 5, "2": 3}),
        ("item_id,year,rating\n1,1996,5\n2,1989,4\n3,1950,3\n", {"1": 5, "2": 4}),
        ("item_id,year,rating\n1,1996,5\n2,1970,4\n3,1950,3\n", {}),
        ("item_id,title,year,rating\n60,The Long Tide,1990,5\n", {}),
        ("tmdb,title,year,rating\n275,Brazil,1985,2\n", {"50": 2}),
        ("imdb,title,year,rating\ntt0116282,Fargo,1999,2\n", {"40": 2}),
    ],
)
def test_an_id_counts_only_where_the_row_does_not_contradict_it(graph, text, expected):
    graph.add_user("me")
    graph.rate_file("me", text.encode())
    assert stored(graph) == expected


def test_goodreads_gives_the_year_of_the_work_and_the_day_it_was_read(graph):
    export = """\
Title,My Rating,Year Published,Original Publication Year,Date Read,Date Added,Exclusive Shelf
The Long Tide,4,2011,1931,2018/02/03,2017/01/01,read
Night Ferry,2,2015,,,2016/05/06,read
"""
    graph.rate_file("me", export.encode())
    assert dated(graph) == {"60": (4, day("2018-02-03")), "2": (2, day("2016-05-06"))}


def test_the_older_imdb_export(graph):
    export = """\
position,const,created,modified,Title,Title type,You rated,IMDb Rating,Year
1,tt0116282,Tue Feb  3 00:00:00 2015,,Fargo,Feature Film,7,8.1,1996
2,tt0000009,Tue Feb  3 00:00:00 2015,,Brazil,TV Series,9,6.0,1985
"""
    graph.rate_file("me", export.encode())
    assert dated(graph) == {"40": (3.5, day("2015-02-03"))}


NETFLIX = """\
Profile Name,Title Name,Rating Type,Star Value,Thumbs Value,Event Utc Ts
me,Fargo,star,3,,2014-01-02 03:04:05
me,Brazil,thumb,,1,2019-01-01 00:00:00
me,Good,thumb,,3,2023-01-01 00:00:00
me,Night Ferry,thumb,,0,2023-01-01 00:00:00
Kids,Balloon Town,thumb,,2,2020-01-01 00:00:00
"""


def test_netflix_gives_the_stars_and_thumbs_of_one_profile(graph):
    with pytest.raises(InputError, match="one of them: me, Kids"):
        graph.rate_file("you", NETFLIX.encode())
    with pytest.raises(InputError, match="line 4, column Thumbs Value"):
        graph.rate_file("me", NETFLIX.replace(",,3,", ",,4,").encode())
    graph.rate_file("me", f"My ratings,2023\n{NETFLIX}".encode())
    assert dated(graph) == {
        "40": (3, day("2014-01-02T03:04:05")),
        "50": (1, day("2019-01-01")),
        "3": (5, day("2023-01-01")),
    }


def test_trakt_rates_films_out_of_ten_and_no_series_as_a_film(graph):
    def row(kind, rating, **objects):
        return {"rated_at": "2021-03-04T05:06:07.000Z", "rating": rating, "type": kind, **objects}

    show = {"title": "Brazil", "year": 1985, "ids": {"imdb": "tt0000009", "tmdb": 68}}
    export = [
        row("movie", 5, movie={"title": "Фарго", "year": 1996, "ids": {"imdb": "tt0116282"}}),
        row("movie", 4, movie={"title": "Good", "year": 2008, "ids": {"imdb": None}}),
        row("movie", 4, movie={"title": "Night Ferry", "year": 2020, "ids": {}}),
        row("show", 9, show=show),
        row("season", 9, show=show, season={"number": 1, "ids": {"tmdb": 68}}),
    ]
    report = graph.rate_file("me", json.dumps(export).encode())
    moment = day("2021-03-04T05:06:07")
    assert dated(graph) == {"40": (2.5, moment), "3": (2, moment)}
    assert [row.reason for row in report.unmatched] == ["not found", "not a film", "not a film"]


@pytest.mark.parametrize("written", ["2020-02-13", "13 Feb 2020", "13.02.20"])
def test_a_column_of_dates_counts_under_any_name(graph, written):
    graph.rate_file("me", f"title,rating,gesehen\nFargo,4,{written}\n".encode())
    assert dated(graph) == {"40": (4, day("2020-02-13"))}


@pytest.mark.parametrize(
    ("text", "advice", "expected"),
    [
        ("title,Meine Note\nFargo,4\n", '--rating-column "Meine Note"', {"40": 4}),
        ("title,rating,score\nFargo,1,2\n", "--rating-column score", {"40": 2}),
        ("movie_id,en,rating\n1,Fargo,4\n", "--column title=en", {"40": 4}),
        ("movie_id,remark,rating\n1,Good,4\n", "--column title=none", {"1": 4}),
        ("Fargo,1996,4\n", "--column title=1 --column year=2 --rating-column 3", {"40": 4}),
        ("title,rating,premiere\nFargo,4,1996-03-08\n", "--time-column none", {"40": 4}),
    ],
)
def test_where_two_readings_remain_the_advice_settles_it(graph, rate, text, advice, expected):
    run = rate(text)
    assert (run.code, graph.stats().ratings) == (1, 0)
    assert advice in re.sub(r"\s+", " ", run.err)
    assert rate(text, *shlex.split(advice)).code == 0
    assert stored(graph) == expected
    assert all(moment > day("2020-01-01") for _, moment in dated(graph).values())


@pytest.mark.parametrize("cells", ["2019-01-01,2020-02-13", ",43874", ",20200213", ",1581552000"])
def test_where_the_time_is_in_doubt_the_named_column_counts(graph, rate, cells):
    text = f"title,rating,bought,seen\nFargo,4,{cells}\n"
    assert "--time-column seen" in re.sub(r"\s+", " ", rate(text).err)
    rate(text, "--time-column", "seen")
    assert dated(graph) == {"40": (4, day("2020-02-13"))}


def test_what_may_be_row_numbers_are_ids_only_when_named(graph):
    data = "id,ru,rating\n1,Фарго,5\n3,Бразилия,3\n".encode()
    with pytest.raises(InputError, match="--item-column"):
        graph.rate_file("me", data)
    graph.rate_file("me", data, columns={"item": "id"})
    assert stored(graph) == {"1": 5, "3": 3}


@pytest.mark.parametrize(
    ("columns", "cause"),
    [({"title": "Flim"}, "no column Flim"), ({"titel": "film"}, "title"), (["film"], "must map")],
)
def test_a_mistake_in_columns_is_named(graph, columns, cause):
    with pytest.raises(InputError, match=cause):
        graph.rate_file("me", b"film,rating\nFargo,4\n", columns=columns)


def test_ratings_of_unknown_name_never_become_plain_likes(tmp_path):
    with graph_of(tmp_path / "t.db", scale=None, items=ITEMS) as graph:
        with pytest.raises(InputError, match="--rating-column plays or --rating-column none"):
            graph.rate_file("me", data := b"title,plays\nFargo,1\n")
        graph.rate_file("me", data, columns={"rating": None})
        assert stored(graph) == {"40": None}


def test_a_failed_formula_in_an_export_is_not_an_empty_rating(graph):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Name", "Letterboxd URI", "Rating"])
        sheet.write_row(1, 0, ["Fargo", "a"])
        sheet.write_formula(1, 2, "=NA()", None, "#N/A")
    with pytest.raises(InputError, match="row 2, column Rating: '#N/A' is not a number"):
        graph.rate_file("me", data.getvalue())
