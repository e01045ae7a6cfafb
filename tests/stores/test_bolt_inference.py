"""Attaching with no mapping, to graphs that someone else made."""

import tomllib
from datetime import UTC, date, datetime

import pytest

import reelgraph
from reelgraph import InputError, UnknownUserError
from reelgraph.stores.bolt import survey
from reelgraph.stores.bolt.mapping import OWN_SCHEMA, read_mapping
from tests.support import items, live_graph

NOON = datetime(2023, 11, 15, 12, tzinfo=UTC)
SHOP = """CREATE (acme:Brand {id: 1, name: 'Acme'}), (zeta:Brand {id: 2, name: 'Zeta'}),
    (mug:Product {sku: 'mug', name: 'Mug', price: 7, inStock: true, since: date('2020-01-02'),
        sizes: ['S', 'M'], embedding: [0.1, 0.2]})-[:MADE_BY {since: 1999}]->(acme),
    (cup:Product {sku: 'cup', name: 'Cup', price: 5, inStock: true})-[:MADE_BY]->(acme),
    (pot:Product {sku: 'pot', name: 'Pot', price: 30, inStock: false})-[:MADE_BY]->(zeta),
    (ann:Customer {customerId: 1, name: 'Ann'}), (bob:Customer {customerId: 2}),
    (ann)-[:BOUGHT {quantity: 2, at: datetime('2023-01-01T10:00:00Z'), orderId: 7}]->(mug),
    (bob)-[:BOUGHT {quantity: 1, at: datetime('2023-01-02T10:00:00Z'), orderId: 8}]->(mug),
    (bob)-[:BOUGHT {quantity: 1, at: datetime('2023-01-02T10:00:00Z'), orderId: 8}]->(cup),
    (bob)-[:VIEWED {viewedAt: 1672653600000}]->(pot), (bob)-[:FOLLOWS]->(zeta),
    (:Guest {name: 'Gus'})-[:BOUGHT]->(mug), (:Person {id: 1, name: 'Clerk'}),
    (ann)-[:KNOWS]->(bob), (mug)-[:SIMILAR_TO]->(cup)"""
RECOMMENDATIONS = """CREATE (fun:Genre {name: 'Fun'}), (:_Bloom_Perspective_ {id: 'x'}),
    (up:Movie {movieId: '1', title: 'Up', year: 2009, released: '2009-05-29', imdbId: '1049413',
        tmdbId: '14160', imdbRating: 8.3, languages: ['English'], plot: 'A house flies.',
        plotEmbedding: [x IN range(1, 1536) | x / 2000.0]})-[:IN_GENRE]->(fun),
    (coco:Movie {movieId: '2', title: 'Coco', year: 2017, imdbId: '2', tmdbId: '3',
        imdbRating: 8.4})-[:IN_GENRE]->(fun),
    (ann:User {userId: '7', name: 'Ann'})-[:RATED {rating: 4.0, timestamp: 1260759144}]->(up),
    (bob:User {userId: '8', name: 'Bob'})-[:RATED {rating: 5.0, timestamp: 1260759145}]->(up),
    (bob)-[:RATED {rating: 4.5, timestamp: 1260759146}]->(coco),
    (:Actor:Person {tmdbId: '8', imdbId: '80', name: 'Ed'})-[:ACTED_IN {role: 'Carl'}]->(up),
    (pete:Actor:Director:Person {tmdbId: '9', imdbId: '90', name: 'Pete'})-[:DIRECTED]->(up),
    (pete)-[:ACTED_IN]->(coco), (:Director:Person {tmdbId: '5', name: 'Lee'})-[:DIRECTED]->(coco)"""
MEMGRAPH = """CREATE (crime:Genre {name: 'Crime'}),
    (heat:Movie {id: 10, title: 'Heat'})-[:%(genre)s]->(crime),
    (fargo:Movie {id: 20, title: 'Fargo'})-[:%(genre)s]->(crime),
    (:User {id: 1})-[:%(rated)s: 4.0}]->(heat), (bob:User {id: 2})-[:%(rated)s: 5.0}]->(heat),
    (bob)-[:%(rated)s: 4.5}]->(fargo)"""
MEMGRAPH_GRAPHS = [
    MEMGRAPH % {"genre": "ofGenre", "rated": "Rating {score"},
    MEMGRAPH % {"genre": "OF_GENRE", "rated": "RATED {rating"},
]


def column(server, query):
    return [value for row in server.run(query) for value in row.values()]


def everything(server):
    return server.run("MATCH (n) OPTIONAL MATCH (n)-[r]->() RETURN properties(n), properties(r)")


def inferred(server):
    with reelgraph.connect(server.url) as graph:
        return graph.mapping()


@pytest.fixture
def graph(bolt_server):
    with reelgraph.connect(bolt_server.url) as opened:
        yield opened


@pytest.fixture
def shop(bolt_server, graph):
    bolt_server.run(SHOP)
    return graph


def test_a_shop_is_read_and_nothing_is_written(shop, bolt_server, caplog):
    before = everything(bolt_server)
    assert sorted(items(shop.recommend(1))) == ["cup", "pot"]
    assert items(shop.recommend(1, where=["brand=Zeta"])) == ["pot"]
    assert items(shop.recommend(1, where=["price<20", "in_stock=true"])) == ["cup"]
    assert list(shop.events(1)) == [("mug", "Mug", "bought", 2, 1672567200, "7", None)]
    assert shop.events(2)[-1].timestamp == 1672653600
    assert shop.user(1).name == "Ann"
    attributes = shop.item("mug").attributes
    assert attributes.keys() == {"brand", "price", "inStock", "since", "sizes"}
    assert (attributes["brand"], list(attributes["sizes"])) == ("Acme", ["S", "M"])
    assert "Clerk" not in live_graph(shop).store.read().nodes["name"]
    assert everything(bolt_server) == before
    (line,) = [record.message for record in caplog.records if record.name == "reelgraph"]
    assert "(:Customer)-[:BOUGHT|VIEWED|RATED]->(:Product) with brand" in line


def test_the_command_prints_a_mapping_that_can_be_given_back(shop, bolt_server, cli, tmp_path):
    run = cli("mapping", "--db", bolt_server.url)
    printed = tomllib.loads(run.out)
    assert [printed[key] for key in ("user_id", "item_id", "item_title")] == [
        "customerId",
        "sku",
        "name",
    ]
    assert printed["relations"] == {"brand": {"type": "MADE_BY", "label": "Brand", "id": "name"}}
    (file := tmp_path / "shop.toml").write_text(run.out)
    assert read_mapping(file) == shop.mapping()
    assert "Pot" in cli("recommend", 1, "--db", bolt_server.url, "--mapping", file).out


def test_events_are_written_as_the_graphs_edges_and_in_its_types(shop, bolt_server):
    for is_new in (True, False):
        assert shop.record(3, "pot", "bought", 3, timestamp=NOON, session="9") == is_new
        assert shop.record(3, "cup", "viewed", timestamp=NOON, id="e1") == is_new
        assert shop.record(3, "mug", "dismiss", timestamp=NOON) == is_new
    rows = bolt_server.run(
        "MATCH ({customerId: 3})-[r]->() RETURN type(r) AS type, properties(r) AS has"
    )
    written = {row["type"]: row["has"] for row in rows}
    assert written == {
        "BOUGHT": {"quantity": 3, "at": NOON, "orderId": 9},
        "VIEWED": {"viewedAt": NOON.timestamp() * 1000, "eventId": "e1"},
        "EVENT": {"type": "dismiss", "timestamp": NOON.timestamp()},
    }
    assert (len(rows), type(written["BOUGHT"]["quantity"])) == (3, int)


def test_an_event_sent_twice_is_one_where_the_graph_keeps_only_its_day(bolt_server, graph):
    bolt_server.run("CREATE (:User {id: 1})-[:BOUGHT {on: date('2020-01-02')}]->(:Book {id: 1})")
    assert [graph.record(1, 1, "bought", timestamp=NOON) for _ in range(2)] == [True, False]
    assert column(bolt_server, "MATCH ()-[r]->() RETURN max(r.on)") == [NOON.date()]


def test_items_are_updated_in_the_graphs_own_form(shop, bolt_server):
    changes = {"brand": "Zeta", "price": 8, "since": date(2021, 3, 4), "sizes": ["L"]}
    shop.update_items([{"item": "mug", **changes, "inStock": None, "weight": 0.5}])
    shop.update_items([{"item": "jug", "title": "Jug", "brand": "Neu", "colours": ["red"]}])
    (mug,) = column(bolt_server, "MATCH (p {sku: 'mug'}) RETURN properties(p)")
    kept = {"sku": "mug", "name": "Mug", "embedding": [0.1, 0.2], "weight": 0.5}
    assert mug == {**kept, "price": 8, "since": date(2021, 3, 4), "sizes": ["L"]}
    assert type(mug["price"]) is int
    made = "MATCH (p)-[:MADE_BY]->(b) RETURN p.sku + ' ' + b.name AS made ORDER BY made"
    assert column(bolt_server, made) == ["cup Acme", "jug Neu", "mug Zeta", "pot Zeta"]
    assert column(bolt_server, "MATCH (b:Brand) RETURN count(b)") == [3]
    assert shop.item("jug").attributes == {"brand": "Neu", "colours": ["red"]}
    assert sorted(items(shop.recommend(2, where=["brand=Zeta"], include_rated=True))) == [
        "mug",
        "pot",
    ]


@pytest.mark.parametrize("bad", [{"embedding": "x"}, {"price": "cheap"}, {"since": "soon"}])
def test_a_value_that_would_spoil_a_property_is_refused(shop, bolt_server, bad):
    products = "MATCH (p:Product) RETURN properties(p)"
    before = bolt_server.run(products)
    with pytest.raises(InputError, match=next(iter(bad))):
        shop.update_items([{"item": "cup", "title": "Beaker"}, {"item": "mug", **bad}])
    assert bolt_server.run(products) == before


def test_replacing_an_item_withdraws_only_what_reelgraph_brought(shop):
    before = dict(shop.item("mug").attributes)
    shop.update_items([{"item": "mug", "weight": 1, "colours": ["red"]}])
    shop.add_item("mug", "Big mug", attributes={}, replace=True)
    assert shop.item("mug").attributes == before


def test_an_ignored_property_is_neither_read_nor_written(shop, bolt_server):
    with reelgraph.connect(bolt_server.url, mapping=[shop.mapping(), "ignore=price"]) as graph:
        assert "price" not in graph.item("mug").attributes
        with pytest.raises(InputError, match="leaves it alone"):
            graph.update_items([{"item": "mug", "price": 1}])


def test_forgetting_and_deleting_take_only_events(shop, bolt_server):
    types = "MATCH ({customerId: 2})-[r]-() RETURN type(r) AS type ORDER BY type"
    shop.forget(2, "pot", "viewed")
    shop.forget(2, "cup")
    assert column(bolt_server, types) == ["BOUGHT", "FOLLOWS", "KNOWS"]
    shop.record(2, "pot", "wish")
    shop.delete_user(2)
    assert column(bolt_server, types) == ["FOLLOWS", "KNOWS"]
    with pytest.raises(UnknownUserError):
        shop.recommend(2)


@pytest.mark.parametrize("cypher", [SHOP, RECOMMENDATIONS, *MEMGRAPH_GRAPHS])
def test_the_mapping_is_the_same_after_any_write(bolt_server, graph, cypher):
    bolt_server.run(cypher)
    before = graph.mapping()
    users = [each.user for each in graph.users()]
    for user in users:
        for event in {event.item for event in graph.events(user)}:
            graph.forget(user, event)
    assert inferred(bolt_server) == before
    graph.update_items([{"item": "99", "brand": "Acme", "product": ["x"], "name": 3}])
    graph.record("new", "99", "purchase")
    graph.record("new", "99", "rating", 4)
    graph.delete_user(users[0])
    assert inferred(bolt_server) == before
    with reelgraph.connect(bolt_server.url) as fresh:
        assert fresh.item("99").attributes == graph.item("99").attributes != {}
        assert {event.event for event in fresh.events("new")} == {"purchase", "rating"}


def test_the_recommendations_example(bolt_server, graph):
    bolt_server.run(RECOMMENDATIONS)
    assert graph.mapping() == read_mapping("neo4j-recommendations")
    up = graph.item(1)
    assert (up.title, up.year, up.imdb_id, up.genres) == ("Up", 2009, "1049413", ("Fun",))
    assert [credit[1:] for credit in up.credits] == [
        ("Pete", "director", None),
        ("Ed", "actor", "Carl"),
    ]
    assert {"plot", "imdbRating", "languages", "released"} <= up.attributes.keys()
    assert "plotEmbedding" not in up.attributes
    assert items(graph.recommend(7, where=["director=Lee", "imdbRating>8"])) == ["2"]
    graph.update_items([{"item": 2, "actor": ["Ed"], "imdbRating": 9}])
    cast = "MATCH (p)-[:ACTED_IN]->(m {movieId: '2'}) RETURN p.tmdbId, m.imdbRating"
    assert column(bolt_server, cast) == ["8", 9.0]


@pytest.mark.parametrize("cypher", MEMGRAPH_GRAPHS)
def test_memgraphs_examples(bolt_server, graph, cypher):
    bolt_server.run(cypher)
    assert items(graph.recommend(1, where=["genre=Crime"])) == ["20"]
    assert items(graph.recommend(1, method="paths", in_database=True)) == ["20"]
    graph.rate(1, 20, 3)
    assert len(column(bolt_server, "MATCH (:User)-[r]->() RETURN DISTINCT type(r)")) == 1


def test_a_rare_type_of_event_is_found_beyond_the_sample(shop, bolt_server, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLED_EDGES", 5)
    bolt_server.run("MATCH (p {sku: 'pot'}) CREATE (:Customer {customerId: 9})-[:RETURNED]->(p)")
    assert shop.mapping().events.keys() == {"bought", "viewed", "returned"}


def test_relations_are_named_by_label_or_else_by_type(bolt_server, graph):
    bolt_server.run(
        """CREATE (:Entity:Reader {id: 1})-[:REVIEWED {stars: 4}]->(b:Entity:Book:Old {isbn: 'a'}),
        (:Entity:Author {name: 'Jane'})-[:WROTE]->(b), (:Order {id: 1})-[:CONTAINS]->(b),
        (b)-[:PRINTED_BY]->(:Firm {name: 'P'}), (b)-[:SOLD_BY]->(:Firm {name: 'S'}),
        (b)-[:CAME_OUT_IN]->(:Year {id: 1815}), (b)-[:IN]->(:`Odd ``Shelf` {name: 'x'}),
        (b)-[:ABOUT]->(:Topic {name: 'Love'}), (b)-[:ABOUT]->(:Topic {name: 'Money'}),
        (:Entity:Reader {id: 2})-[:REVIEWED {stars: 2}]->(:Entity:Book {isbn: 'b'})"""
    )
    assert graph.mapping().pattern == "(:Reader {id})-[:REVIEWED {stars}]->(:Book {isbn})"
    assert graph.item("a").attributes == {
        "author": "Jane",
        "printed_by": "P",
        "sold_by": "S",
        "came_out_in": "1815",
        "odd `shelf": "x",
        "topic": ["Love", "Money"],
    }


@pytest.mark.parametrize(
    ("cypher", "doubt"),
    [
        ("CREATE (:Kunde {id: 1})-[:MAG]->(:Ware {id: 2})", "no edge is named like"),
        ("CREATE (:User {id: 1})-[:PURCHASED]->(:Order {id: 2})", "no edge is named like"),
        ("CREATE (:Book {id: 2})<-[:READ]-(:User {id: 1})-[:PLAYED]->(:Song {id: 2})", "may also"),
        ("CREATE (:User {id: 1})-[:RATED {points: 3}]->(:Book {id: 2})", "RATED has points"),
    ],
)
def test_an_unclear_graph_gets_a_guess_to_confirm(bolt_server, graph, tmp_path, cypher, doubt):
    bolt_server.run(cypher)
    for call in (graph.mapping, lambda: graph.recommend(1)):
        with pytest.raises(InputError, match=doubt) as raised:
            call()
    (file := tmp_path / "mapping.toml").write_text(str(raised.value).partition("\n\n")[2])
    with reelgraph.connect(bolt_server.url, mapping=file) as confirmed:
        assert items(confirmed.events(1)) == ["2"]


def test_a_label_without_an_id_is_named(bolt_server, graph):
    bolt_server.run("CREATE (:Customer {age: 3})-[:BOUGHT]->(:Product {sku: 'a'})")
    with pytest.raises(InputError, match=":Customer has no id among age"):
        graph.stats()


def test_an_import_merges_into_an_inferred_graph_only_when_told(shop, bolt_server, tmp_path):
    (file := tmp_path / "log.csv").write_text("user,item,event\n1,pot,viewed\n")
    before = everything(bolt_server)
    with pytest.raises(InputError, match=r"\(:Customer\).* did not make"):
        shop.import_data(file)
    assert everything(bolt_server) == before
    with reelgraph.connect(bolt_server.url, mapping=shop.mapping()) as told:
        told.import_data(file)
    assert column(bolt_server, "MATCH ()-[r:VIEWED]->() RETURN count(r)") == [2]


def test_a_graph_that_is_filled_later_is_looked_at_again(bolt_server, graph):
    assert (graph.stats().items, graph.mapping()) == (0, OWN_SCHEMA)
    graph.cypher(SHOP)
    assert sorted(items(graph.recommend(1))) == ["cup", "pot"]


def test_a_new_process_does_not_survey_a_graph_that_has_not_changed(neo4j, monkeypatch):
    neo4j.run(SHOP)
    with reelgraph.connect(neo4j.url) as graph:
        graph.stats()
        mapping = graph.mapping()
    with monkeypatch.context() as patch:
        patch.delattr(survey, "label_sets")
        assert inferred(neo4j) == mapping
    neo4j.run("MATCH (c:Customer), (p:Product) CREATE (c)-[:SAVED]->(p)")
    assert "saved" in inferred(neo4j).events


def test_a_local_file_has_no_mapping(tmp_path):
    with reelgraph.connect(tmp_path / "a.db") as graph, pytest.raises(InputError, match="server"):
        graph.mapping()
