"""Every command gives on a server what it gives on a local file."""

import shlex

import typer.main

import reelgraph
from reelgraph.cli import build_app
from tests.support import live_graph

# `demo` only makes local files. tests/server runs `serve` on Neo4j, and tests/stores `mapping`.
ELSEWHERE = {"demo", "serve", "backup", "restore", "mapping"}
SESSION = """
import {sample}
stats
search matrix
recommend bob --why
recommend bob --method pearson --min-shared 3 --in-database
avoid bob --min-shared 3
neighbors bob --min-shared 3
compare bob carol
explain bob the-matrix --method walk
similar the-matrix
explore the-matrix
user add newcomer --name Zoe
item add new --title New --genre Comedy --director Nobody
rate newcomer new 4
rate newcomer the-matrix 5
unrate newcomer new
record newcomer new --event purchase --value 2 --timestamp 1700000000 --session order-1
record newcomer heat --event view --timestamp 1700000001
record newcomer alien --event dismiss --timestamp 1700000002
forget newcomer alien
item update new --attribute brand=Acme --attribute price=7.5
node brand Acme
recommend bob --among new --among heat --where price<8
item show new
item hide alien
recommend newcomer --method paths
item unhide alien
item delete heat
user show newcomer
user delete newcomer
user list zo
settings --method paths --scale 0..5
refresh
recommend bob
evaluate --method popular
cypher "MATCH (m:Movie) RETURN count(m) AS films"
batch --out {out}.csv -n 2
export {out}
stats
""".strip().splitlines()


def test_the_session_has_every_command():
    commands = typer.main.get_command(build_app()).commands
    assert {line.split()[0] for line in SESSION} | ELSEWHERE == set(commands)


def test_commands_answer_as_on_a_local_file(bolt_server, cli, tmp_path):
    sample = tmp_path / "sample.db"
    with reelgraph.connect(sample) as graph:
        graph.load_sample()
    places = {"local": tmp_path / "local.db", "server": bolt_server.url}
    for line in SESSION:
        words = shlex.split(line)
        local, remote = (
            cli(*(word.format(sample=sample, out=tmp_path / name) for word in words), "--db", db)
            for name, db in places.items()
        )
        assert (local.code, remote.code) == (0, 0), (line, local.err, remote.err)
        if not line.startswith(("import", "evaluate", "export")):
            assert remote.out == local.out, line
    assert (tmp_path / "server.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()
    for exported in (tmp_path / "local").iterdir():
        assert (tmp_path / "server" / exported.name).read_bytes() == exported.read_bytes()


def test_backup_points_to_the_servers_own_tools(bolt_server, cli, tmp_path):
    run = cli("backup", tmp_path / "copy.db", "--db", bolt_server.url)
    assert run.code == 1
    assert "its own tools" in run.err


def test_a_whole_graph_goes_to_a_server_and_back(bolt_server, cli, movielens, tmp_path, real_data):
    source, back = tmp_path / "source.db", tmp_path / "back.db"
    movielens.backup(source)
    with reelgraph.connect(source) as graph:
        graph.import_data(real_data / "tmdb-5000")
        graph.hide_item("1")
        graph.record("1", "2", "purchase", 2, session="order", id="e1")
        graph.update_items([{"item": "1", "brand": "Pixar", "price": 7.5, "id": True}])
        graph.set_default("paths", threshold="mean")
        sent = live_graph(graph).store.read()
    assert cli("import", source, "--db", bolt_server.url).code == 0
    signed = bolt_server.url.replace("://", f"://{bolt_server.user}:{bolt_server.password}@")
    run = cli("import", signed, "--db", back)
    assert run.code == 0
    assert f"{bolt_server.password}@" not in run.out + run.err
    with reelgraph.connect(back) as graph:
        returned = live_graph(graph).store.read()
    assert returned.settings == sent.settings
    for name, table in sent.tables().items():
        assert len(table) > 0
        assert returned.tables()[name].rows() == table.rows(), name


def test_someone_elses_graph_is_copied_through_its_mapping(bolt_server, cli, tmp_path):
    bolt_server.run("CREATE (:User {id: 1})-[:Rating {score: 4}]->(:Movie {id: 2, title: 'Up'})")
    db = tmp_path / "copy.db"
    assert "types: Rating" in cli("import", f"{bolt_server.url}?mapping=reelgraph", "--db", db).err
    assert cli("import", bolt_server.url, "--db", db).code == 0
    with reelgraph.connect(db) as graph:
        assert list(graph.ratings(1)) == [("2", "Up", 4, None)]
