import os
import subprocess
import sys

PROGRAM = """
import numpy
from reelgraph.methods.kernels.correlations import _first_at_least
print(_first_at_least(numpy.arange(9), 0, 9, 4))
"""


def test_a_kernel_compiles_once_and_says_so_and_again_if_its_cache_is_damaged(tmp_path):
    def compiles():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        run = subprocess.run(
            [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
        )
        assert run.stdout == "4\n", run.stderr
        return "Compiling kernels" in run.stderr

    assert [compiles(), compiles()] == [True, False]
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[:40])
    assert [compiles(), compiles()] == [True, False]
