"""What a later log or catalogue does to the events and attributes that are stored."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reelgraph
from reelgraph import InputError
from reelgraph.ingest.summary import Counts
from tests.ingest.test_importing import stored
from tests.readers.test_layouts import table
from tests.support import live_graph

PLAYS = ["a,x,1", "a,x,1", "a,y,2", "b,x,3", "a,x,1", "a,z,4"]


@pytest.fixture
def graph(tmp_path):
    with reelgraph.connect(tmp_path / "graph.db") as graph:
        yield graph


def numbered(column, rows, start=1):
    return table(f"{column},user,item,ts", *(f"{n},{row}" for n, row in enumerate(rows, start)))


@pytest.mark.parametrize("column", ["id", "event_id"])
@pytest.mark.parametrize("keeps_numbers", [False, True])
def test_row_numbers_neither_merge_events_nor_repeat_them(empty_graph, column, keeps_numbers):
    first, second = (
        numbered(column, PLAYS[:3]),
        numbered(column, PLAYS[2:], 3 if keeps_numbers else 1),
    )
    assert empty_graph.import_data(first).events == Counts(3)
    empty_graph.import_data(second)
    empty_graph.import_data(numbered(column, PLAYS))
    assert sorted(f"{row[0]},{row[1]},{row[4]}" for row in stored(empty_graph, "events")) == sorted(
        PLAYS
    )
    for again in (first, second, numbered(column, PLAYS[::-1]), table("user,item,ts", *PLAYS)):
        assert not empty_graph.import_data(again).written


def test_an_event_that_was_recorded_is_known_by_its_id(graph):
    graph.record("a", "x", "view", timestamp=900_000_001, id="e1")
    rows = "e1,a,x,view,900000000", "e2,a,x,view,900000001"
    assert graph.import_data(table("event_id,user,item,event,ts", *rows)).events == Counts(1, 0, 1)


def test_a_dislike_or_a_later_return_is_no_like(graph):
    rows = "bo,x,buy,1,10", "bo,y,buy,1,20", "ann,x,dislike,,30", "cy,x,buy,2,30"
    graph.import_data(table("user,item,event,quantity,ts", *rows))
    assert not graph.recommend("cy")[0].fallback
    graph.import_data(table("user,item,event,quantity,ts", "cy,x,buy,-2,40"))
    for user in ("ann", "cy"):
        assert all(each.fallback for each in graph.recommend(user))


def test_types_are_limited_across_imports(graph):
    graph.import_data(table("user,item,event", *(f"a,x,t{n}" for n in range(1000))))
    with pytest.raises(InputError, match="1,001 types"):
        graph.import_data(table("user,item,event", "a,x,view"))


def test_a_catalogue_replaces_the_columns_that_it_has(empty_graph):
    graph = empty_graph
    graph.import_data(table("item,title,year,price,brand,tags,genres", "1,Mug,2020,5,Acme,a|b,X|Y"))
    later = table("item,title,year,Price,Tags,genres", "1,,,,B|c,y")
    summary = graph.import_data(later)
    assert (summary.attributes, summary.genres) == (Counts(1, 0, 1), Counts(unchanged=1))
    assert summary.withdrawn == 3
    item = graph.item("1")
    assert (item.title, item.year, item.genres) == ("Mug", 2020, ("Y",))
    assert (item.attributes["brand"], tuple(item.attributes["tags"])) == ("Acme", ("b", "c"))
    assert "price" not in item.attributes
    assert not graph.import_data(later).written


def test_names_kinds_and_links_are_those_of_the_graph(graph):
    graph.add_item("1", "Mug", attributes={"inStock": True, "Brand": "ACME", "size": "XL"})
    graph.set_relation("size", linked=False)
    summary = graph.import_data(table("item,in_stock,brand,size,maker", "2,0,acme,10,Zeta"))
    assert graph.item("2").attributes == {
        "inStock": False,
        "Brand": "ACME",
        "size": "10",
        "maker": "Zeta",
    }
    assert summary.links == ("maker",)
    assert graph.node("Brand", "ACME").total == 2


def test_a_column_that_is_mended_for_every_item_changes_its_kind(graph):
    graph.import_data(table("item,price", *(f"{n},{n} net" for n in range(20))))
    graph.import_data(table("item,price", "1,5"))
    assert graph.item("1").attributes == {"price": "5"}
    graph.import_data(table("item,price", *(f"{n},{n}" for n in range(20))))
    assert graph.item("1").attributes == {"price": 1}


def test_a_catalogue_may_hide_items(graph):
    graph.import_data(table("item,title,hidden", "1,Mug,yes", "2,Pan,no"))
    assert [(item.hidden, item.attributes) for item in map(graph.item, "12")] == [
        (True, {}),
        (False, {}),
    ]


def test_a_relation_learns_to_hold_lists(graph):
    graph.import_data(table("item,colour", "1,red"))
    assert graph.import_data(table("item,colour", "2,red|blue")).links == ()
    assert tuple(graph.item("2").attributes["colour"]) == ("red", "blue")


def test_categories_that_are_stored_as_genres_go_on_so(graph):
    graph.import_data(table("item,category", "1,Garden"), columns={"genres": "category"})
    graph.import_data(table("item,category", "1,Garden", "2,garden", "3,Kitchen"))
    assert [graph.item(item).genres for item in "23"] == [("Garden",), ("Kitchen",)]


def test_a_log_only_fills_the_gaps_of_a_catalogue(graph):
    orders = table("user,item,title,price", "a,1,MUG,4", "a,2,PAN,9")
    graph.import_data(table("item,title,price", "1,Mug,5"))
    graph.import_data(orders)
    found = [(item.title, item.attributes["price"]) for item in map(graph.item, "12")]
    assert found == [("Mug", 5), ("PAN", 9)]


def test_credits_and_tags_add(empty_graph):
    graph = empty_graph
    graph.import_data(table("item,title,cast", "1,Up,Zoe|Kim"), table("item,tag", "1,warm"))
    later = table("item,name,job,role", "1,Al,actor,", "1,Kim,actor,Bo"), table("item,tag", "1,sad")
    assert graph.import_data(*later).credits == Counts(1, 1, 1)
    item = graph.item("1")
    assert [(each.name, each.role) for each in item.credits] == [
        ("Zoe", None),
        ("Kim", "Bo"),
        ("Al", None),
    ]
    assert sorted(item.tags) == ["sad", "warm"]
    assert not graph.import_data(*later).written


def rows_of(header, *cells):
    row = st.tuples(*map(st.sampled_from, cells)).map(",".join)
    return st.lists(row, min_size=1, max_size=4).map(lambda rows: table(header, *rows))


SMALL_FILES = st.one_of(
    rows_of("item,title,price,brand", "12", ["", "Mug"], ["", "2", "0"], ["", "a", "A", "b"]),
    rows_of("item,genres,authors", "12", ["", "Y|X", "x"], ["", "Bo Ek|Al Ek", "Al Ek"]),
    rows_of("item,in_stock,cast", "12", ["", "yes", "no"], ["", "Zoe|Al", "Al"]),
    rows_of(
        "item,person,name,job,character", "12", "pq", ["Pia"], ["actor", "director"], ["", "Bo"]
    ),
    rows_of(
        "user,item,event,qty,order_id", "ab", "123", ["buy", "zap"], ["", "2", "-2"], ["", "o"]
    ),
)


@settings(max_examples=15)
@given(st.lists(SMALL_FILES, min_size=1, max_size=4))
def test_a_small_import_is_an_ordinary_write_with_the_same_result(tmp_path_factory, files):
    folder = tmp_path_factory.mktemp("small")
    with reelgraph.connect(folder / "a.db") as bulk, reelgraph.connect(folder / "b.db") as small:
        for graph in (bulk, small):
            graph.import_data(table("user,item", "a,1", "b,2", "b,3"))
        live_graph(bulk).can_replay = lambda count: False
        live_graph(small).can_replay = lambda count: True
        live_graph(small).store.add = pytest.fail
        for file in files:
            assert small.import_data(file) == bulk.import_data(file)
            assert not small.import_data(file).written
        assert [small.item(item) for item in "123"] == [bulk.item(item) for item in "123"]
        assert stored(small, "events") == stored(bulk, "events")
        assert small.stats() == bulk.stats()


def test_online_retail(graph, real_data):
    summary = graph.import_data(real_data / "online-retail")
    assert (summary.users, summary.sources[0].guests, summary.bad_rows) == (
        Counts(4_372),
        135_080,
        (),
    )
    assert live_graph(graph).store.read().events["timestamp"].null_count() == 0
    assert graph.item("85123A").title == "WHITE HANGING HEART T-LIGHT HOLDER"
    assert graph.item("85123A").attributes == {"unitprice": 2.95}
    events = [(each.value, each.session) for each in graph.events("12346")]
    assert events == [(-74_215, "C541433"), (74_215, "541431")]
    assert not graph.import_data(real_data / "online-retail").written


def test_deskdrop(graph, real_data):
    summary = graph.import_data(real_data / "deskdrop")
    assert (summary.users, summary.attributes) == (Counts(1_895), Counts())
    assert {each.event: each.reading for each in summary.event_types if each.known} == {
        "view": "weak",
        "like": "strong",
        **dict.fromkeys(("bookmark", "comment created", "follow"), "medium"),
    }
    assert not graph.import_data(real_data / "deskdrop").written


def test_lastfm(graph, real_data):
    summary = graph.import_data(real_data / "lastfm-plays")
    assert (summary.events, summary.scale, summary.links) == (Counts(92_834), None, ())
    assert ("Duran Duran", 13_883) in [(each.title, each.value) for each in graph.events("2")]
    assert not graph.import_data(real_data / "lastfm-plays").written


def test_goodbooks(graph, real_data):
    assert graph.import_data(real_data / "goodbooks").links == ("authors", "language_code")
    attributes = graph.item("2").attributes
    assert tuple(attributes["authors"]) == ("J.K. Rowling", "Mary GrandPré")
    assert (attributes["average_rating"], attributes["isbn"]) == (4.44, "439554934")
    assert not graph.import_data(real_data / "goodbooks").written
