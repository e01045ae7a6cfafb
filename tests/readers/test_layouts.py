"""Tables whose meaning rests on their cells, and the questions where the cells cannot tell."""

import time

import pytest

from reelgraph import InputError, Scale
from reelgraph.readers.datasets import read_dataset
from tests.readers.test_datasets import folder_of, happened, values, zip_of

MAY_1, MAY_2 = 1_619_827_200, 1_619_913_600


def table(*lines):
    return "\n".join(lines).encode()


def pairs(*sources, **options):
    data = read_dataset(*sources, **options)
    return [user + item for user, item, *_ in (*data.ratings.rows(), *data.events.rows())]


def titles(*sources, **options):
    return dict(read_dataset(*sources, **options).items["item", "title"].rows())


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (("userId,placeId,rating", "a,x,4"), ["ax"]),
        (("user,order_id,dish_code", "a,7,x"), ["ax"]),
        (("user,shop_id,title", "a,1,x", "b,1,y", "c,1,z"), ["ax", "by", "cz"]),
        (("session_id,person_id,item_id", "1,a,x", "2,a,y"), ["ax", "ay"]),
        (("person,item,Bought", "a,x,2021-05-01"), ["ax"]),
        (("session_id,username,item", "1,a,x", "2,a,y"), ["ax", "ay"]),
        (("session_id,item", "1,x", "2,y"), ["1x", "2y"]),
    ],
)
def test_users_and_items_without_their_usual_names(lines, expected):
    assert pairs(table(*lines)) == expected


@pytest.mark.parametrize(
    ("lines", "advice", "columns"),
    [
        (("user,shopId,dishId,rating", "a,1,x,4"), "--item-column dishId", {"item": "dishId"}),
        (("personId,itemId", "a,x"), "--user-column personId", {"user": "personId"}),
        (
            ("sessionId,guestId,item", "1,a,x", "2,a,x"),
            "--user-column guestId",
            {"user": "guestId"},
        ),
    ],
)
def test_two_candidates_are_settled_by_the_flag_that_the_error_names(lines, advice, columns):
    with pytest.raises(InputError, match=advice):
        read_dataset(table(*lines))
    assert set(pairs(table(*lines), columns=columns)) == {"ax"}


def test_friends_cities_and_prices_are_no_interactions():
    files = {
        "plays.csv": "user,item\na,x",
        "stock.csv": "item,price,left\nx,2,3",
        "friends.csv": "userID,friendID\na,b\nb,a",
        "users.csv": "userID,cityId\na,1\nb,2",
    }
    assert pairs(zip_of(files)) == ["ax"]


def test_an_order_line_is_read_with_its_time_and_title():
    data = read_dataset(
        table("BillNo,PartCode,Description,Qty,Billed,CustomerID", "7,p1,Pan,2,2021-05-01,40.0")
    )
    assert happened(data) == [("40", "p1", "interaction", 2, MAY_1)]
    assert data.events["session"].to_list() == ["7"]
    assert data.items["title"].to_list() == ["Pan"]


@pytest.mark.parametrize(
    ("name", "cell"), [("Tag der Wahl", "1 May 2021"), ("Am", "01.05.2021"), ("paid_at", MAY_1)]
)
def test_a_column_of_dates_is_the_time_whatever_its_name(name, cell):
    data = table(f"user,item,rating,phone,version,{name}", f"a,x,4,1619827999,1.2.3,{cell}")
    assert read_dataset(data).ratings["timestamp"].to_list() == [MAY_1]


def test_month_first_dates_and_day_numbers_are_not_dropped():
    dated = read_dataset(table("user,item,Seen", "a,x,5/1/2021", "a,y,5/30/2021"))
    assert dated.events["timestamp"][0] == MAY_1
    days = table("user,item,Seen", "a,x,44317")
    with pytest.raises(InputError, match="--time-column Seen or --time-column none"):
        read_dataset(days)
    assert read_dataset(days, columns={"timestamp": "Seen"}).events["timestamp"][0] == MAY_1


def test_dates_that_may_be_other_than_the_time_need_a_flag():
    two = table("user,item,Sent,Came", "a,x,2021-05-01,2021-05-02")
    with pytest.raises(InputError, match="--time-column Sent or --time-column Came"):
        read_dataset(two)
    assert read_dataset(two, columns={"timestamp": "Came"}).events["timestamp"][0] == MAY_2
    born = table("user,item,Born", *(f"a,{item},1990-01-31" for item in range(30)))
    with pytest.raises(InputError, match="--time-column Born or --time-column none"):
        read_dataset(born)
    assert read_dataset(born, columns={"timestamp": None}).events["timestamp"].null_count() == 30


@pytest.mark.parametrize(
    ("cell", "problem"),
    [("18000000000", "ahead. If it counts milliseconds"), ("2540-01-01", "ahead. Nothing")],
)
def test_a_time_more_than_a_day_ahead_is_a_bad_row(cell, problem):
    data = table("user,item,timestamp", f"a,x,{int(time.time()) + 3600}", f"b,y,{cell}")
    with pytest.raises(InputError, match=f"line 3, column timestamp: .*{problem}"):
        read_dataset(data)
    assert pairs(data, skip_bad_rows=True) == ["ax"]


def test_a_heap_of_zeros_needs_a_decision():
    data = table("user,item,rating", "a,x,0", "a,y,8", "b,x,0", "b,y,10")
    with pytest.raises(InputError, match=r"2 ratings of 0.*--zeros unrated.*--zeros rating"):
        read_dataset(data)
    unrated = read_dataset(data, zeros="unrated")
    assert unrated.ratings["rating"].to_list() == [8, 10]
    assert unrated.events["item", "event"].rows() == [("x", "interaction")] * 2
    for decision in ({"zeros": "rating"}, {"scale": Scale(0, 10)}):
        assert read_dataset(data, **decision).ratings["rating"].to_list() == [0, 8, 0, 10]


@pytest.mark.parametrize("ratings", [[0, 0, 1, 1], [0, 0, -3, -4, 4], [0, 0, 1, 1, 1, 1, 3, 5]])
def test_zeros_that_fit_the_other_ratings_are_ratings(ratings):
    data = table("user,item,rating", *(f"a,{n},{rating}" for n, rating in enumerate(ratings)))
    assert read_dataset(data).ratings["rating"].to_list() == ratings


@pytest.mark.parametrize(
    ("corner", "side"), [("user", "users"), ("Film", "items"), ("", "users"), ("Wer", "items")]
)
def test_a_matrix_is_read_once_its_side_is_named(tmp_path, corner, side):
    path = tmp_path / "all-users.csv"
    path.write_bytes(table(f"{corner},c,d,e", "a,5,,1", "b,,2,n/a"))
    with pytest.raises(InputError, match="--matrix users or --matrix items"):
        read_dataset(path)
    cells = [("a", "c", 5), ("a", "e", 1), ("b", "d", 2)]
    expected = cells if side == "users" else sorted((j, i, n) for i, j, n in cells)
    assert read_dataset(path, matrix=side).ratings.drop("timestamp").rows() == expected


def test_a_matrix_with_numbers_for_ids_and_zeros_for_gaps():
    sources = table("userId,10,20", "1,4,0", "2,0,3"), table("item,title,year", "10,Up,2009")
    with pytest.raises(InputError, match="--matrix users"):
        read_dataset(*sources)
    with pytest.raises(InputError, match="--zeros unrated"):
        read_dataset(*sources, matrix="users")
    assert pairs(*sources, matrix="users", zeros="unrated") == ["110", "220"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_ratings_grouped_under_their_item(end):
    lines = ["8:", "70,2,2021-05-01", "9:", "70,4,2021-05-02", "71,5,2021-05-01"]
    rows = [("70", "8", 2, MAY_1), ("70", "9", 4, MAY_2), ("71", "9", 5, MAY_1)]
    assert read_dataset(end.join(lines).encode()).ratings.rows() == rows


@pytest.mark.parametrize(
    ("cells", "years"),
    [
        (["3/24/72", "11/2/04", "7-Jun-99", "Jun 7, 99"], [1972, 2004, 1999, 1999]),
        (["72-03-24", "04-11-02"], [1972, 2004]),
        (["26382", "38293"], [1972, 2004]),
        (["72", "04", "0"], [1972, 2004, 0]),
        (["1972", "8", "19720324", "soon", "1972.5", "34000"], [1972, 8, 1972, 0, 0, 0]),
    ],
)
def test_an_item_is_kept_whatever_its_year(cells, years):
    data = table("item;title;released", *(f"{n};x;{cell}" for n, cell in enumerate(cells)))
    assert read_dataset(data).items["year"].fill_null(0).to_list() == years


def test_titles_are_the_ids_of_a_catalogue_that_has_none():
    data = read_dataset(table("title,genre", "Up,Family"), table("user,title,rating", "a,Up,4"))
    assert (data.items["item", "title"].rows(), values(data, "genre")) == (
        [("Up", "Up")],
        [("Up", "Family")],
    )
    with pytest.raises(InputError, match=r"line 3.*an item from another year"):
        read_dataset(table("title,year", "Dune,1984", "Dune,2021"))
    numbered = table("Nr,Title", "1,Up")
    with pytest.raises(InputError, match="--item-column Nr or --item-column Title"):
        read_dataset(numbered)
    assert titles(numbered, columns={"item": "Nr"}) == {"1": "Up"}
    assert titles(numbered, columns={"item": "Title"}) == {"Up": "Up"}


def test_an_item_gets_its_usual_title_and_skipped_rows_leave_no_trace():
    good = ["a,1,Pot,4", "b,1,Pan,4", "c,1,Pan,4", "d,1,Pan,4", "e,1,Pan (old),4"]
    bad = [",1,broken,9"] * 9 + ["f,2,lost,soon"]
    data = read_dataset(table("user,item,title,rating", *good, *bad), skip_bad_rows=True)
    assert data.items["item", "title"].rows() == [("1", "Pan")]
    assert (len(data.users), data.settings.scale) == (5, (0, 5))


def test_null_among_numbered_users_is_no_user():
    assert pairs(table("user,item", "7.0,x", "NULL,y")) == ["7x"]


def test_a_table_with_no_good_row_is_never_skipped():
    with pytest.raises(InputError, match="no good row"):
        titles(table("item,title", "1,Up"), table("user,item,rating", "a,1,?"), skip_bad_rows=True)


LINKS = "movieId,imdbId,tmdbId\n1,71,2\n2,72,1\n3,73,90"


@pytest.mark.parametrize(
    "catalogue",
    [
        "id,imdb_id,title\n2,tt0000071,Up\n1,tt0000072,Jaws\n90,tt0000073,Big\n3,tt0000099,Her",
        "id,title\n2,Up\n1,Jaws\n90,Big",
        "id,imdb_id,title\n1,tt0000071,Up\n2,tt0000072,Jaws\n3,,Big",
    ],
)
def test_a_catalogue_with_ids_of_its_own_is_matched_by_external_ids(tmp_path, catalogue):
    folder = folder_of(tmp_path, {"about.csv": catalogue, "links.csv": LINKS})
    assert titles(folder) == {"1": "Up", "2": "Jaws", "3": "Big"}


def test_conflicting_external_ids_overwrite_nothing():
    one = table("item,imdb_id,title", "1,tt71,Up", "2,tt72,Jaws", "3,tt99,Her")
    with pytest.raises(InputError, match="line 4, column imdb_id: 'tt99' is not the imdb_id"):
        read_dataset(LINKS.encode(), one)
    assert titles(LINKS.encode(), one, skip_bad_rows=True) == {"1": "Up", "2": "Jaws", "3": None}
    most = table("item,imdb_id,title", "2,tt71,Up", "1,tt72,Jaws")
    with pytest.raises(InputError, match=r"same ids for other items.*a column called id"):
        read_dataset(LINKS.encode(), most, skip_bad_rows=True)
    assert titles(LINKS.encode(), most.replace(b"item", b"id"))["1"] == "Up"
