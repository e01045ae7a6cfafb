import gzip
import io
import zipfile

import pandas as pd
import polars as pl
import pytest

from reelgraph import InputError, Scale
from reelgraph.domain.scales import usual_scale
from reelgraph.readers.datasets import read_dataset
from tests.readers.test_cells import workbook

RATINGS = [("1", "10", 4.0, 900000000), ("2", "20", 3.0, 900000001)]
AMELIE, CATS = "Amélie: Le Film (2001)", '"Great Performances" Cats (1998)'
LATEST = {
    "ratings.csv": "userId,movieId,rating,timestamp\n1,10,4.0,900000000\n2,20,3.0,900000001\n",
    "movies.csv": f"movieId,title,genres\n10,{AMELIE},Comedy|Romance\n"
    '20,"""Great Performances"" Cats (1998)",(no genres listed)\n',
    "links.csv": "movieId,imdbId,tmdbId\n10,0211915,194\n20,173714,\n",
    "tags.csv": "userId,movieId,tag,timestamp\n1,10,NA,900000002\n1,20, ,900000002\n",
    "genome-scores.csv": "movieId,tagId,relevance\n10,1,0.5\n",
    "README.txt": "The columns are\n\n    userId,movieId,rating,timestamp\n\nand so on, and on.",
}
MILLION = {
    "ratings.dat": "1::10::4::900000000\n2::20::3::900000001\n",
    "movies.dat": f"10::{AMELIE}::Comedy|Romance\n20::{CATS}::\n".encode("latin-1"),
    "users.dat": "1::F::1::10::48067\n2::M::56::16::70072\n",
}
HUNDRED_THOUSAND = {
    "u.data": "1\t10\t4\t900000000\n2\t20\t3\t900000001\n",
    "u.item": f"10|{AMELIE}|01-Jan-2001||http://x|0|1|1\n20|{CATS}||||1|0|0\n".encode("latin-1"),
    "u.genre": "unknown|0\nComedy|1\nRomance|2\n\n",
    "u.user": "1|24|M|technician|85711\n2|53|F|other|94043\n",
    "u.info": "2 users\n",
    "u1.test": "9\t10\t1\t900000000\n",
}


def values(data, name):
    """The item and the value of each row of an attribute, with lists in their order."""
    rows = data.attributes.filter(name=name).sort("item", "position", "text")
    cells = rows["item", "text", "number", "flag"].rows()
    return [(item, next((v for v in said if v is not None), None)) for item, *said in cells]


def happened(data):
    return data.events["user", "item", "event", "value", "timestamp"].rows()


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def folder_of(path, files):
    path.mkdir(exist_ok=True)
    for name, content in files.items():
        (path / name).write_bytes(as_bytes(content))
    return path


def zip_of(files, inside="set/"):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(inside + name, as_bytes(content))
    return data.getvalue()


@pytest.mark.parametrize("zipped", [False, True], ids=["folder", "zip"])
@pytest.mark.parametrize("files", [LATEST, MILLION, HUNDRED_THOUSAND], ids=["25M", "1M", "100K"])
def test_movielens_layouts(files, zipped, tmp_path):
    data = read_dataset(zip_of(files) if zipped else folder_of(tmp_path, files))
    assert data.ratings.rows() == RATINGS
    assert data.items["item", "title", "year"].rows() == [("10", AMELIE, 2001), ("20", CATS, 1998)]
    assert values(data, "genre") == [("10", "Comedy"), ("10", "Romance")]
    assert data.users.rows() == [("1", None), ("2", None)]
    assert data.settings.scale == (0, 5)


def test_links_and_tags():
    data = read_dataset(zip_of(LATEST))
    assert data.items["imdb_id", "tmdb_id"].rows() == [("0211915", "194"), ("0173714", None)]
    assert data.tags.rows() == [("1", "10", "NA", 900000002)]


@pytest.mark.parametrize(
    "header",
    [
        "user_id,item_id,score,ts",
        "User-ID,ISBN,Book-Rating,Date",
        "user_id:token,item_id:token,rating:float,timestamp:float",
        "reviewerID,asin,overall,unixReviewTime",
    ],
)
def test_columns_are_found_by_their_usual_names(header):
    data = f"{header}\n1,10,4,900000000\n2,20,3,900000001".encode()
    assert read_dataset(data).ratings.rows() == RATINGS


def test_columns_can_be_named_numbered_and_left_out():
    german = b"Artikel;Kunde;Note\n10;1;4,5\n"
    with pytest.raises(InputError, match=r"Artikel, Kunde, Note.*--user-column NAME"):
        read_dataset(german)
    named = {"user": "kunde", "item": "Artikel", "rating": "Note"}
    assert read_dataset(german, columns=named).ratings.rows() == [("1", "10", 4.5, None)]
    swapped = read_dataset(b"10,1,4.5\n", columns={"item": 1, "user": 2})
    assert swapped.ratings.rows() == [("1", "10", 4.5, None)]
    plays = read_dataset(b"user,item,score\n1,10,9000\n", columns={"rating": None})
    assert (happened(plays), plays.settings.scale) == (
        [("1", "10", "interaction", None, None)],
        None,
    )


@pytest.mark.parametrize(
    ("data", "columns", "message"),
    [
        (b"user,item,rating,score\n1,2,3,4", {}, "rating or score.*--rating-column rating"),
        (b"user,item,rating,rating\n1,2,3,4", {}, r"rating or rating \(2\)"),
        (b"user,item,rating\n1,2,3", {"rating": "Note"}, "No table has a column 'Note'"),
        (b"user,item,rating\n1,2,3", {"stars": "rating"}, "cannot mean 'stars'"),
        (b"title,rating\nHeat,4", {}, "reelgraph rate USER --file"),
        (b"Const,Your Rating,Title\ntt1,8,Heat", {}, "reelgraph rate USER --file"),
        (b"who,item,title,rating\na,1,Heat,4\nb,1,Heat,3", {}, "no user column"),
        (b"1,2,3,4,5\n6,7,8,9,0", {}, "no header"),
        (b"user,item,rating\n", {}, "no rows"),
        (b"user,item,Note\n1,2,4", {}, "--rating-column Note;.*--value-column Note;.*column none"),
        (b"user,item,My Metadata\n1,2,4", {}, '--rating-column "My Metadata"'),
        (b"user,item,rating_val\n1,2,80", {}, "rating_val may hold ratings"),
        (b"user,movie_id,item_id\n1,2,3", {}, "--item-column movie_id"),
        (b"item,title,Book Title\n1,a,b", {}, "--column title=title"),
        (b"Date,Name,Letterboxd URI,Rating\n2021-08-30,Up,x,4", {}, "holds one person's ratings"),
    ],
)
def test_unclear_columns_get_a_message_that_names_the_fix(data, columns, message):
    with pytest.raises(InputError, match=message):
        read_dataset(data, columns=columns)


@pytest.mark.parametrize(
    ("data", "time"),
    [(b"user,item\n1,10", None), (b"1\t10", None), (b"1,10,900000000000", 900000000)],
)
def test_interactions_have_no_rating_and_no_scale(data, time):
    read = read_dataset(data)
    assert (happened(read), read.settings.scale) == ([("1", "10", "interaction", None, time)], None)


def test_lines_of_a_user_and_then_their_items():
    pairs = [("0", "5"), ("0", "6"), ("0", "7"), ("0", "8"), ("1", "5")]
    assert (
        read_dataset(gzip.compress(b"0 5 6 7 8\n1 5 \n2\n")).events["user", "item"].rows() == pairs
    )
    stated = read_dataset(b"ann a b\nbob a c\n", item_lists=True)
    assert stated.events["item"].to_list() == ["a", "b", "a", "c"]
    with pytest.raises(InputError, match="line 2, column 3: an empty cell"):
        read_dataset(b"1\t10\t4\n2\t20\t\n")


def test_a_catalogue_of_other_things():
    books = pd.DataFrame(
        {
            "id": [1, 2],
            "name": ["1984", "Dune (1965)"],
            "Year-Of-Publication": [1949, 0],
            "categories": [["Fiction", "Politics"], ["fiction"]],
            "rating": [4.2, 4.3],
        }
    )
    for source in (books, books.to_csv().encode()):
        data = read_dataset(source)
        assert data.items["title", "year"].rows() == [("1984", 1949), ("Dune (1965)", 1965)]
        assert values(data, "categories") == [("1", "Fiction"), ("1", "Politics"), ("2", "Fiction")]
        assert values(data, "rating") == [("1", 4.2), ("2", 4.3)]
        assert data.ratings.is_empty()


def test_ratings_may_describe_their_items():
    data = read_dataset(b'user,item,rating,title,genre\n1,10,4,Heat,"Crime, Drama"\n2,10,3,Heat,')
    assert data.items["item", "title"].rows() == [("10", "Heat")]
    assert values(data, "genre") == [("10", "Crime"), ("10", "Drama")]


def test_each_sheet_of_a_workbook_is_read():
    ratings = [["user", "item", "rating"], [1, 10, 4.5]]
    data = read_dataset(workbook(Notes=[["By us"]], A=ratings, B=[["item", "title"], [10, 300]]))
    assert data.ratings.rows() == [("1", "10", 4.5, None)]
    assert data.items["title"].to_list() == ["300"]


def test_plain_credits_keep_their_order():
    table = b"item,person,job,role\n1,Zoe,Actress,Ann\n1,Kim,Writer,\n1,Al,actor,Bo\n1,Al,Director,"
    assert read_dataset(table).attributes["item", "text", "name", "role", "position"].rows() == [
        ("1", "Al", "actor", "Bo", 1),
        ("1", "Zoe", "actor", "Ann", 0),
        ("1", "Al", "director", None, 0),
    ]
    listed = read_dataset(b'id,title,director,cast\n1,Up,Al,"Zoe, Al"')
    assert listed.attributes["text", "position"].rows() == [("Al", 1), ("Zoe", 0), ("Al", 0)]


def test_a_folder_passes_over_other_files_but_never_over_ratings(tmp_path):
    others = {"notes.txt": "call 1 2\nor 3 4 5 6 7", "prices.csv": "shop,price\na,1", "a.png": "x"}
    folder = folder_of(tmp_path, LATEST | others)
    assert read_dataset(folder).ratings.rows() == RATINGS
    (folder / "ratings.csv").write_text("Kunde,Artikel,Note\n1,10,4\n")
    with pytest.raises(InputError, match=r"ratings\.csv has no user or item column"):
        read_dataset(folder)


def test_a_zip_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(folder_of(tmp_path / "here", {}))
    assert read_dataset(zip_of(LATEST, inside="../")).ratings.rows() == RATINGS
    assert [path.name for path in tmp_path.rglob("*")] == ["here"]


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zip_of({"ratings.csv": data})])
def test_an_archive_may_not_unpack_past_the_limit(pack):
    with pytest.raises(InputError, match="unpacks past the limit"):
        read_dataset(pack(b"user,item\n" + (b"1," + b"2" * 997 + b"\n") * 40_000))


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [
        ([0.5, 5], (0, 5)),
        ([0, 0], (0, 1)),
        ([4, 45], (0, 5)),
        ([4, 3, 5, 45, 35], (0, 5)),
        ([4] * 200 + [6, 7, -1], (0, 5)),
        ([8], (0, 10)),
        ([-1, -1, 8, 10, 7], (0, 10)),
        ([0] * 6 + [7, 8, 10], (0, 10)),
        ([3, 7, 9, 8, 45], (0, 10)),
        ([0, 1] * 5, (0, 1)),
        ([-1, 1, 1], (-1, 1)),
        ([-9.5, -3, 4, 8.25], (-10, 10)),
        ([5, 45, 80], (0, 100)),
    ],
)
def test_the_usual_scale_is_not_stretched_by_strays(ratings, scale):
    assert usual_scale(pl.Series(ratings, dtype=pl.Float64)) == scale


def test_an_unusual_scale_must_be_stated():
    counts = b"user,item,rating\n1,1,700\n1,2,900"
    with pytest.raises(InputError, match=r"700 to 900.*--scale.*--value-column"):
        read_dataset(counts)
    assert read_dataset(counts, scale=Scale(0, 1000)).settings.scale == (0, 1000)


def test_the_gowalla_split(real_data):
    data = read_dataset(real_data / "gowalla" / "train.txt.gz")
    assert (len(data.users), len(data.items), len(data.events)) == (29_858, 40_981, 810_128)


def test_the_title_of_a_review_is_not_that_of_its_item():
    reviews = io.StringIO("user_id,asin,rating,title\na,B01,5,Great!\nb,B01,1,Broke at once")
    assert read_dataset(reviews).items["title"].to_list() == [None]


def test_columns_that_cannot_be_ratings_leave_plain_interactions():
    bought = b",user,item,quantity,shop_id,viewed,price,hour\n2,1,10,3,4,1,2.5,23"
    assert happened(read_dataset(bought)) == [("1", "10", "viewed", 3, None)]
    assert read_dataset(b"user,item,Note\n1,10,4", columns={"rating": None}).settings.scale is None


def test_book_crossing_escapes_its_quotes_with_a_backslash():
    lines = [
        '"ISBN";"Book-Title";"Year-Of-Publication"',
        r'"01";"The \"Real\" One";"2000"',
        r'"02";"Suivi; de \"Les Bergers\"";"0"',
        r'"03";"7\" Singles";"2001"',
    ]
    titles = ['The "Real" One', 'Suivi; de "Les Bergers"', '7" Singles']
    for count in (1, 3):
        data = read_dataset("\r\n".join(lines[: count + 1]).encode())
        assert data.items["title"].to_list() == titles[:count]


def test_a_file_with_no_header_is_not_a_catalogue_by_its_name_alone(tmp_path):
    files = {"Books.csv": "0017,A1C6,5.0,900000000\n", "movies.csv": "1,2003,Dinosaur Planet\n"}
    books, movies = (folder_of(tmp_path, files) / name for name in files)
    assert read_dataset(books).items["title"].to_list() == [None]
    numbered = read_dataset(books, columns={"item": 1, "user": 2})
    assert numbered.ratings.rows() == [("A1C6", "0017", 5.0, 900000000)]
    with pytest.raises(InputError, match="--column title=2"):
        read_dataset(movies)
    items = read_dataset(movies, columns={"title": 3, "year": 2}).items
    assert items["item", "title", "year"].rows() == [("1", "Dinosaur Planet", 2003)]


def test_a_name_before_a_film_and_a_rating_is_a_user():
    assert read_dataset(b"name,movie,rating\nAnn,Up,3").ratings.rows() == [("Ann", "Up", 3, None)]


def test_amazon_reviews_meet_their_products():
    review = b'{"user_id": "a", "asin": "B1", "parent_asin": "B0", "rating": 5}'
    data = read_dataset(review, b'{"parent_asin": "B0", "title": "Soap"}')
    assert data.items["item", "title"].rows() == [("B0", "Soap")]


def test_recbole_lists_its_users_in_a_file_of_their_own():
    files = {"x.inter": "user_id:token\titem_id:token\n1\t2", "x.user": "user_id:token\tage\n7\t24"}
    assert read_dataset(zip_of(files)).users["user"].to_list() == ["1", "7"]


def test_a_book_from_before_the_year_1_is_kept():
    books = read_dataset(b"book_id,title,original_publication_year\n1,The Odyssey,-720.0").items
    assert books["title", "year"].rows() == [("The Odyssey", None)]


FRAME = pd.DataFrame({"user": [1, 2], "item": [10, 20], "rating": [4.0, 3.0]}).assign(
    timestamp=pd.to_datetime([900000000, 900000001], unit="s")
)
FRAMES = {
    "float ids": FRAME.astype({"user": "float64", "item": "float32"}),
    "categories": FRAME.astype("category"),
    "nullable": FRAME.convert_dtypes(),
    "Arrow types": FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "sparse": FRAME.astype({"rating": "Sparse[float]"}),
    "periods": FRAME.assign(timestamp=FRAME["timestamp"].dt.to_period("s")),
    "an odd column beside": FRAME.assign(other=[1j, 2j], none=pd.Categorical([None, None])),
    "a Series": FRAME.set_index(["user", "item", "timestamp"])["rating"],
}


@pytest.mark.parametrize("kind", FRAMES)
def test_pandas_types(kind):
    assert read_dataset(FRAMES[kind]).ratings.rows() == RATINGS


def test_a_missing_category_is_no_id():
    with pytest.raises(InputError, match="row 2, column user: an empty cell"):
        read_dataset(FRAME.assign(user=pd.Categorical([1, None])))
