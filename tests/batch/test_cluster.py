"""A real cluster of two nodes, which talks to nothing beyond loopback."""

import pickle
import secrets
import socket
import sys
import tempfile

import polars as pl
import psutil
import pytest

from reelgraph import InputError
from reelgraph.batch import chunks
from reelgraph.batch.cluster import ClusterError, Parcel
from reelgraph.methods.popular import Popular
from reelgraph.methods.registry import METHODS
from tests.support import live_graph

NODE = {
    "node_ip_address": "127.0.0.1",
    "num_cpus": 1,
    # Stated counts are not detected, which for TPUs would ask a cloud's metadata service.
    "num_gpus": 0,
    "resources": {"TPU": 0},
    "include_dashboard": False,
    "no_monitor": True,
}


@pytest.fixture(scope="module")
def cluster():
    # Ray's sockets need a shorter path than pytest's folders have.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        # On any system, this makes Ray take loopback as its address, and not seek a route out.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.delenv("RAY_ADDRESS", raising=False)
        from ray._private.node import Node
        from ray._private.ray_constants import ENABLE_RAY_CLUSTER
        from ray.cluster_utils import Cluster

        assert not ENABLE_RAY_CLUSTER, "Ray was imported before its environment was set"

        # Even with the dashboard and usage reporting off, this process would ask the clouds'
        # metadata services where it runs, and report that reporting is off.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        started = Cluster()
        try:
            started.add_node(**NODE)
            started.add_node(**NODE)
            yield started
        finally:
            started.shutdown()


@pytest.fixture
def ray(cluster):
    """A connection of the caller's own."""
    import ray

    ray.init(cluster.address)
    yield ray
    ray.shutdown()


@pytest.fixture
def same_on_ray(cluster, graph, tmp_path):
    def compare(on_progress=lambda *_: None, **request):
        here, there = tmp_path / "here.parquet", tmp_path / "there.parquet"
        graph.batch(here, **request)
        written = graph.batch(there, ray=cluster.address, on_progress=on_progress, **request)
        return written.rows > 0 and pl.read_parquet(there).equals(pl.read_parquet(here))

    return compare


def processes_of(node):
    (raylet,) = node.all_processes["raylet"]
    process = psutil.Process(raylet.process.pid)
    return [process, *process.children(recursive=True)]


def workers_of(node):
    return [each for each in processes_of(node) if "".join(each.cmdline()).startswith("ray::")]


@pytest.mark.ray
def test_the_command_writes_the_same_file(cluster, graph, path, cli, tmp_path):
    command = "batch", "--db", path, "--method", "paths", "--genre", "g1", "--out"
    assert cli(*command, tmp_path / "here.csv").code == 0
    run = cli(*command, tmp_path / "there.csv", "--ray", cluster.address)
    assert (run.code, run.out) == (0, ""), run.err
    assert (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()
    assert not sys.modules["ray"].is_initialized()


@pytest.mark.ray
def test_every_method_gives_the_local_output(ray, same_on_ray):
    assert [method for method in METHODS if not same_on_ray(method=method)] == []
    assert same_on_ray(variety=0.5, hide_avoided=True, exclude="i1", offset=2)
    assert ray.is_initialized()


@pytest.mark.ray
def test_the_cluster_listens_on_loopback_only(cluster, ray, same_on_ray):
    assert same_on_ray(method="popular")
    (server,) = cluster.head_node.all_processes["gcs_server"]
    processes = [psutil.Process(server.process.pid)]
    processes += [each for node in cluster.list_all_nodes() for each in processes_of(node)]
    hosts = {link.laddr.ip for each in processes for link in each.net_connections()}
    assert {host.removeprefix("::ffff:") for host in hosts} <= {"127.0.0.1", "::1"}


@pytest.mark.ray
def test_a_worker_s_failure_is_one_clear_error(cluster, ray, graph, tmp_path, monkeypatch):
    monkeypatch.setattr("reelgraph.batch.cluster.__version__", "0.0.0")
    with pytest.raises(ClusterError, match=r"A worker has Reelgraph .* needs Reelgraph 0\.0\.0"):
        graph.batch(tmp_path / "lists.csv", ray=cluster.address)
    assert not list(tmp_path.glob("lists*"))


@pytest.mark.ray
@pytest.mark.parametrize("victims_of", [workers_of, processes_of], ids=["worker", "whole node"])
def test_it_survives_a_loss_midway(cluster, ray, same_on_ray, monkeypatch, victims_of):
    monkeypatch.setattr(chunks, "MAX_CHUNK_USERS", 2)
    (node,) = cluster.worker_nodes
    killed = []

    def kill_midway(done, total):
        if total / 4 < done < total * 3 / 4 and not killed and workers_of(node):
            killed.extend(victims_of(node))
            for process in killed:
                process.kill()

    try:
        assert same_on_ray(kill_midway)
        assert killed
    finally:
        cluster.remove_node(node, allow_graceful=False)
        cluster.add_node(**NODE)


@pytest.mark.ray
def test_bad_addresses_fail_at_once(graph, tmp_path):
    for address in ("local", "8265", "127.0.0.1:port"):
        with pytest.raises(InputError, match="HOST:PORT"):
            graph.batch(tmp_path / "lists.csv", ray=address)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match="Cannot join a Ray cluster"):
            graph.batch(tmp_path / "lists.csv", ray=f"127.0.0.1:{deaf.getsockname()[1]}")


def test_a_parcel_holds_the_graph_with_its_edits_and_tables(graph, tmp_path):
    graph.recommend("u1")
    snapshot = live_graph(graph).current()
    opened = pickle.loads(pickle.dumps(Parcel.of(snapshot))).open()
    assert opened.projection.tables.keys() == snapshot.projection.tables.keys()
    assert opened.users.all() == snapshot.users.all()
    newcomer = snapshot.user_index("a newcomer")
    assert opened.ratings.of(newcomer).items.tolist() == [snapshot.item_index("i1")]
    assert Popular().evidence(opened, None).parts(snapshot.item_index("new"))[0].values == [1]


def test_without_ray_the_error_names_the_extra(graph, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"pip install .*\[ray\]"):
        graph.batch(tmp_path / "lists.csv", ray="auto")
