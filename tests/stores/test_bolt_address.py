import subprocess
import sys

import pytest

import reelgraph
from reelgraph import InputError
from reelgraph.stores.bolt.address import is_address, read_address, with_options
from reelgraph.stores.bolt.mapping import id_forms, read_mapping

PRESET = read_mapping(
    ["rating_type=Rating", "rating_property=score", "relations.genre.type=ofGenre"]
)


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("USER", "PASSWORD", "NAME", "MAPPING", "DIALECT"):
        monkeypatch.delenv(f"REELGRAPH_DB_{name}", raising=False)


@pytest.mark.parametrize("path", ["movies.db", "C:/data/m.db", r"C:\m.db", "a/b:1234", "~/m.db"])
def test_paths_are_not_addresses(path):
    assert not is_address(path)


def test_an_address_can_say_everything():
    found = read_address("Neo4j+s://ann:p%20w@[::1]/films?mapping=memgraph-movies&dialect=Memgraph")
    assert (found.url, found.user, found.password) == ("neo4j+s://[::1]:7687", "ann", "p w")
    assert (found.database, found.dialect, found.mapping) == ("films", "memgraph", PRESET)


def test_a_pasted_password_needs_no_escaping_and_is_never_shown():
    text = with_options("bolt://ann:s3@c/r?e#t:@db:7000", mapping=["user_label=A@B"], database="x")
    found = read_address(text)
    assert (found.url, found.password, found.database) == ("bolt://db:7000", "s3@c/r?e#t:", "x")
    assert found.mapping.user_label == "A@B"
    assert "s3" not in repr(found)


def test_keywords_come_before_the_address_and_that_before_the_environment(monkeypatch):
    monkeypatch.setenv("REELGRAPH_DB_PASSWORD", "third")
    assert read_address("bolt://u:second@db", password="first").password == "first"
    assert read_address("bolt://u:second@db").password == "second"
    assert (read_address("bolt://db").user, read_address("bolt://db").password) == (
        "neo4j",
        "third",
    )


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("postgres://ann:s3cret@localhost/db", "Unknown scheme postgres://"),
        ("blot://ann:s3cret@localhost", "bolt://"),
        ("bolt:/ann:s3cret@localhost", "scheme and //"),
        ("ann:s3cret@localhost:7687", "scheme and //"),
        ("bolt://ann:s3cret", "needs a host"),
        ("bolt://ann:s3cret@", "needs a host"),
        ("bolt://ann:s3cret@local..host", "needs a host"),
        ("bolt://localhost?password=s3cret", "only these options"),
        ("bolt://ann:s3cret@localhost?dialect=sql", "memgraph, neo4j"),
    ],
)
def test_a_bad_address_is_one_line_and_no_file(cli, tmp_path, address, said):
    run = cli("user", "add", "ann", "--db", address)
    assert run.code == 1
    assert said in run.err
    assert "s3cret" not in run.err
    assert not list(tmp_path.iterdir())


def test_a_local_file_takes_no_server_options(cli):
    with pytest.raises(InputError, match="`password` is for a server"):
        reelgraph.connect("m.db", password="x")
    assert "`mapping` is for a server" in cli("stats", "--mapping", "memgraph-movies").err


def test_a_local_file_needs_no_driver():
    script = "import sys, reelgraph.cli.lists; reelgraph.connect(); print('neo4j' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_mappings_combine_and_the_last_wins(tmp_path):
    path = tmp_path / "books.toml"
    path.write_text('item_label = "Book"\r\nitem_id = "isbn"\r\n', encoding="utf-8-sig")
    found = read_mapping(["memgraph-movies", path, "item-id=ean", {"user_label": "Reader"}])
    assert found.pattern == "(:Reader {id})-[:Rating {score}]->(:Book {ean})"


@pytest.mark.parametrize(
    ("mapping", "said"),
    [
        ("memgraph", "preset: memgraph-movies"),
        ("movie_label=Film", "item_label"),
        ("item_label=", "not blank"),
        ({"item_label": 3}, "must be text"),
        ({"item_label": "a\\u0060"}, "backslash"),
        (__file__, "not TOML"),
        (3, "not a mapping"),
        ("events.bought.amount=qty", "no 'events.bought.amount'.* session, timestamp"),
        ("events.rating.type=SCORED", "rating_type"),
        ("events.seen.type=RATED", "RATED to two types"),
        ("relations.brand.inward=maybe", "true or false"),
        ({"relations": {"brand": "MADE_BY"}}, "must be a table"),
        ({"relations": {"brand": {"label": "a\\u0060"}}}, "backslash"),
    ],
)
def test_a_bad_mapping_names_its_fault(mapping, said):
    with pytest.raises(InputError, match=said):
        read_mapping(mapping)


def test_a_mapping_is_read_back_from_its_own_text(tmp_path):
    mapping = read_mapping(
        {
            "user_label": 'Our "User" ★\x7f',
            "ignore": ["cost"],
            "events": {"added to cart": {"type": "CART", "value": "qty"}},
            "relations": {"made.by": {"label": "Firm", "inward": True, "many": True}},
            "genre_label": "none",
        }
    )
    (path := tmp_path / "mapping.toml").write_text(str(mapping), encoding="utf-8")
    assert read_mapping(path) == read_mapping(mapping) == mapping


def test_only_a_number_in_its_usual_form_may_be_stored_as_one():
    assert [id_forms(text)[1:] for text in ("220", "-3", "0")] == [[220], [-3], [0]]
    assert all(id_forms(text) == [text] for text in ("007", "+7", "-0", "７", "7\n", str(2**63)))  # noqa: RUF001
