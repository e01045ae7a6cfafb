import json

import polars as pl
import pytest

import reelgraph
from reelgraph import InputError
from reelgraph.domain.dataset import Dataset
from reelgraph.domain.records import FIVE_STARS, Settings
from reelgraph.ingest.summary import Counts
from tests.readers.test_datasets import LATEST, folder_of
from tests.support import live_graph, put


def ratings(*rows):
    return "\n".join(["user,item,rating,timestamp", *rows]).encode()


def stored(graph, table="ratings"):
    return getattr(live_graph(graph).store.read(), table).rows()


@pytest.fixture
def graph(tmp_path):
    with reelgraph.connect(tmp_path / "graph.db") as graph:
        yield graph


def test_importing_twice_writes_nothing(empty_graph, tmp_path, monkeypatch):
    folder = folder_of(tmp_path / "set", LATEST)
    first = empty_graph.import_data(folder)
    assert (first.written, first.ratings, first.items) == (True, Counts(2), Counts(2))
    monkeypatch.setattr(live_graph(empty_graph).store, "add", pytest.fail)
    again = empty_graph.import_data(folder)
    assert (again.written, again.ratings) == (False, Counts(unchanged=2))


def test_a_later_import_replaces_a_rating_unless_the_stored_one_is_newer(empty_graph):
    empty_graph.import_data(ratings("a,1,1,100", "a,2,1,100", "a,3,1,100", "a,4,1,100", "b,1,1,"))
    later = ratings("a,1,5,200", "a,2,5,50", "a,3,5,", "a,4,1,", "b,1,5,9", "b,2,4,", "b,2,5,")
    summary = empty_graph.import_data(later)
    assert summary.ratings == Counts(added=1, replaced=3, unchanged=1, outdated=1, repeated=1)
    assert stored(empty_graph) == [
        ("a", "1", 5, 200),
        ("a", "2", 1, 100),
        ("a", "3", 5, None),
        ("a", "4", 1, 100),
        ("b", "1", 5, 9),
        ("b", "2", 5, None),
    ]


def test_of_two_rows_for_one_rating_the_later_counts(empty_graph):
    empty_graph.import_data(ratings("a,1,5,", "a,1,1,", "a,2,1,200", "a,2,5,100"))
    assert [rating.rating for rating in empty_graph.ratings("a")] == [1, 1]


def test_ids_are_text_and_a_rating_of_zero_is_kept(empty_graph):
    empty_graph.import_data(ratings("220,1,0,", "007,1,2,", "7,1,3,"))
    empty_graph.import_data(pl.DataFrame({"user": [220], "item": [2], "rating": [4]}))
    assert [row[:3] for row in stored(empty_graph)] == [
        ("007", "1", 2),
        ("220", "1", 0),
        ("220", "2", 4),
        ("7", "1", 3),
    ]


@pytest.mark.parametrize("value", ["", "NaN", "inf", "45", "four"])
def test_a_bad_rating_names_its_row_and_leaves_no_file(graph, tmp_path, value):
    data = ratings("a,1,4,", f"b,2,{value},", "c,3,5,")
    shown = repr(value) if value else "an empty cell"
    with pytest.raises(InputError, match=f"line 3, column rating: {shown} .*--skip-bad-rows"):
        graph.import_data(b"item,title\n1,Heat", data)
    assert not list(tmp_path.iterdir())

    summary = graph.import_data(data, skip_bad_rows=True)
    assert [(row.line, row.value) for row in summary.bad_rows] == [(3, value)]
    assert summary.scale == (0, 5)
    assert [user for user, _ in stored(graph, "users")] == ["a", "c"]


def test_a_dry_run_tells_what_a_real_one_does(graph, tmp_path):
    data = ratings("a,1,4,", "a,1,5,")
    dry = graph.import_data(data, dry_run=True)
    assert not list(tmp_path.iterdir())
    assert dry._replace(dry_run=False, written=True) == graph.import_data(data)


def test_the_stored_scale_holds_until_another_is_stated(graph):
    graph.import_data(ratings("a,1,4,"))
    tens = ratings("b,1,8,", "b,2,9,")
    with pytest.raises(InputError, match="'8' is not a rating from 0 to 5"):
        graph.import_data(tens)
    with pytest.raises(InputError, match="A stored rating is 4, which is not in 6 to 10"):
        graph.import_data(tens, scale="6..10")
    with pytest.raises(InputError, match="has no rating column"):
        graph.import_data(b"user,item,Note\nc,1,3")
    graph.import_data(tens, scale=(0, 10))
    assert graph.stats().scale == (0, 10)


@pytest.mark.parametrize("catalogue_first", [True, False])
def test_a_catalogue_comes_before_or_after_the_ratings(graph, catalogue_first):
    sources = [ratings("a,1,4,"), b"sku,product name,category\n1,Kettle,Kitchen\n2,Spade,Garden"]
    for source in reversed(sources) if catalogue_first else sources:
        graph.import_data(source)
    assert graph.ratings("a")[0].title == "Kettle"
    assert graph.item("2").attributes == {"category": "Garden"}


def test_a_later_catalogue_keeps_what_it_does_not_mention(graph):
    graph.import_data(b"item,title,year,genres\n1,Heat,1995,Crime")
    summary = graph.import_data(b"item,title,genres\n1,HEAT,crime|Drama")
    assert summary.items == Counts(replaced=1)
    assert graph.item("1")[1:4] == ("HEAT", 1995, ("Crime", "Drama"))


def test_an_import_does_not_unhide(empty_graph, tmp_path):
    empty_graph.import_data(ratings("a,1,4,"))
    empty_graph.hide_item("1")
    empty_graph.unhide_item("1")
    empty_graph.export(tmp_path / "shown")
    empty_graph.hide_item("1")
    empty_graph.import_data(tmp_path / "shown", b"item,title\n1,Heat")
    assert empty_graph.item("1").hidden


def test_what_was_assumed_is_said(graph):
    summary = graph.import_data("José,10,4\njosé,10,3\n".encode("cp1252"))
    assert summary.sources[0].columns == {"user": "1", "item": "2", "rating": "3"}
    for part in ("has no header", "Windows-1252", "scale of 0 to 5", "'José' and 'josé' are two"):
        assert part in " ".join(summary.notes)


def test_real_data_stays_out_of_the_synthetic_sample(graph):
    graph.load_sample()
    with pytest.raises(InputError, match="synthetic"):
        graph.import_data(ratings("a,1,4,"))


def test_tmdb_credits_find_their_items_by_tmdb_id(graph):
    cast = [
        {"id": 2, "name": "Al", "character": "Bo", "order": 1},
        {"id": 1, "name": "Zoe", "character": "", "order": 0},
        {"id": 2, "name": "Al", "character": "Bo's twin", "order": 2},
    ]
    crew = [{"id": 3, "name": "Al", "job": "Director"}, {"id": 4, "name": "Ed", "job": "Editor"}]
    credits = {"movie_id": [194, 5], "cast": [json.dumps(cast)] * 2, "crew": [json.dumps(crew)] * 2}
    with pytest.raises(InputError, match=r"links\.csv"):
        graph.import_data(credits)
    graph.import_data(b"movieId,tmdbId\n10,194\n11,194\n5,")
    graph.import_data(credits)
    billed = (
        ("3", "Al", "director", None),
        ("1", "Zoe", "actor", None),
        ("2", "Al", "actor", "Bo"),
    )
    assert [graph.item(item).credits for item in (10, 11, 5)] == [billed, billed, ()]
    with pytest.raises(InputError, match=r"row 2, column cast: '.*' is not a JSON list of people"):
        graph.import_data(credits | {"cast": ["[]", '[{"name": "No id"}]']})


def test_movielens_with_tmdb_5000(graph, real_data):
    summary = graph.import_data(real_data / "tmdb-5000", real_data / "ml-latest-small")
    counts = summary.ratings, summary.users, summary.items, summary.tags
    assert counts == (Counts(100_836), Counts(610), Counts(9_742), Counts(3_683))
    assert len({row[0] for row in stored(graph, "attributes") if row[1] != "genre"}) == 3_537
    names = [credit.name for credit in graph.item(4896).credits[:2]]
    assert names == ["Chris Columbus", "Daniel Radcliffe"]


def test_a_whole_graph_copies_both_ways(empty_graph, graph, tmp_path):
    graph.import_data(folder_of(tmp_path / "set", LATEST), scale="1..5")
    graph.hide_item("20")
    graph.set_default("pearson", min_shared=3)
    empty_graph.import_data(tmp_path / "graph.db")
    store = live_graph(empty_graph).store
    with reelgraph.connect(tmp_path / "back.db") as back:
        back.import_data(getattr(store, "path", None) or store.address.url)
        copy, original = live_graph(back).store.read(), live_graph(graph).store.read()
    assert copy.settings == original.settings
    for name, frame in original.tables().items():
        assert getattr(copy, name).rows() == frame.rows()


def test_graphs_on_different_scales_do_not_mix(graph, tmp_path):
    graph.import_data(ratings("a,1,4,"))
    with reelgraph.connect(tmp_path / "tens.db") as tens:
        tens.import_data(ratings("b,1,4,"), scale="0..10")
        with pytest.raises(InputError, match="0 to 10 and from 0 to 5 cannot share"):
            tens.import_data(tmp_path / "graph.db")


def test_likely_mistakes_are_pointed_out(graph):
    graph.import_data(b"isbn,title\n0123,Emma", scale="0..10")
    notes = " ".join(graph.import_data(ratings("a,123,4,")).notes)
    assert "no title in the catalogue: 1, such as '123'" in notes
    assert "No rating is above 5" in notes


@pytest.mark.parametrize("step", [1, -1])
def test_ratings_and_plain_interactions_share_a_graph(graph, step):
    for source in [b"user,item\na,1\nb,1", b"user,item,rating\nb,1,4"][::step]:
        graph.import_data(source)
    assert stored(graph) == [("b", "1", 4, None)]
    assert [rating.rating for user in "ab" for rating in graph.ratings(user)] == [None, 4]
    assert graph.stats().scale == (0, 5)


def test_what_was_read_and_not_rated_leads_to_what_its_fans_liked(graph):
    rows = "a,x,0,", "b,x,9,", "b,y,10,", "c,x,8,", "c,y,9,", "d,z,7,", "d,w,0,", "e,w,0,"
    graph.import_data(ratings(*rows), zeros="unrated")
    assert graph.recommend("a")[0].item == "y"


def test_a_later_catalogue_with_ids_of_its_own_finds_the_stored_items(graph):
    graph.import_data(b"movieId,imdbId\n1,71\n2,72")
    graph.import_data(b"id,imdb_id,title\n2,tt71,Up\n1,tt72,Jaws")
    assert [graph.item(item).title for item in "12"] == ["Up", "Jaws"]


def test_a_graph_or_export_with_times_far_ahead_is_imported_whole(graph, tmp_path):
    late = pl.DataFrame({"user": "a", "item": "1", "rating": 4.0, "timestamp": 18_000_000_000})
    put(graph, Dataset.of(Settings(FIVE_STARS), ratings=late))
    graph.export(tmp_path / "export")
    for source in ("export", "graph.db"):
        with reelgraph.connect(tmp_path / f"from-{source}.db") as copy:
            copy.import_data(tmp_path / source)
            assert stored(copy) == late.rows()
