import polars as pl
import pytest

import reelgraph
from reelgraph import ReelgraphError
from reelgraph.domain import limits
from reelgraph.runtime import memory


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_a_job_that_cannot_fit_is_refused_with_its_size_and_a_fix():
    limits.require_memory(1, "A small job", "")
    with pytest.raises(ReelgraphError, match=r"^The fit needs about 1,000,000,000 MB.*Lower it\.$"):
        limits.require_memory(10**15, "The fit", "Lower it.")


def test_the_limit_of_an_enclosing_control_group_counts_and_cached_files_do_not(tmp_path):
    files = {
        "proc/self/cgroup": "0::/pod/app\n",
        "sys/fs/cgroup/pod/app/memory.max": "max\n",
        "sys/fs/cgroup/pod/memory.max": "1000\n",
        "sys/fs/cgroup/pod/memory.current": "700\n",
        "sys/fs/cgroup/pod/memory.stat": "anon 600\nactive_file 30\ninactive_file 70\n",
    }
    assert memory.available(lay_out(tmp_path, files)) == 400


def test_a_container_on_the_older_control_groups(tmp_path):
    files = {
        "proc/self/cgroup": "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
        "sys/fs/cgroup/memory/memory.usage_in_bytes": "700\n",
        "sys/fs/cgroup/memory/memory.stat": "total_inactive_file 50\n",
    }
    assert memory.available(lay_out(tmp_path, files)) == 350


def test_without_control_groups_the_machine_is_the_limit(tmp_path):
    assert memory.available(tmp_path) > 10**6


def test_an_import_that_cannot_fit_says_so_and_stores_nothing(tmp_path, monkeypatch):
    table = pl.select(user=pl.int_range(1_200_000) // 100, item=pl.int_range(1_200_000) % 100)
    table.write_csv(tmp_path / "plays.csv")
    monkeypatch.setattr(memory, "available", lambda: 40_000_000)

    with reelgraph.connect(tmp_path / "graph.db") as graph:
        with pytest.raises(
            limits.NotEnoughMemoryError, match=r"Importing plays\.csv.*40 MB is free"
        ):
            graph.import_data(tmp_path / "plays.csv")
        with pytest.raises(limits.NotEnoughMemoryError, match="1,200,000 ratings"):
            graph.import_data(table)

    assert not (tmp_path / "graph.db").exists()
