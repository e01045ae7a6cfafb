"""Schemathesis, on a real server. REELGRAPH_FUZZ sets the number of examples per operation."""

import os
import subprocess
import sys

from tests.server.running import running

EXAMPLES = os.environ.get("REELGRAPH_FUZZ")
CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
)
# Made-up ids are unknown, so one run gives ids that exist, and leaves them in place.
KNOWN_IDS = """
[parameters]
"path.user" = "1"
"path.other" = "2"
"path.item" = "4"
"path.relation" = "brand"
"path.name" = "Acme"
"""


def fuzz(server, folder, settings, *arguments):
    (folder / "schemathesis.toml").write_text(settings)
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
        *("--checks", ",".join(CHECKS), "--seed", "1", "--generation-database", "none"),
        *("--phases", "examples,coverage,fuzzing" if EXAMPLES else "examples,fuzzing"),
        *("--max-examples", EXAMPLES or "4", "--suppress-health-check", "all", *arguments),
    ]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr + "".join(server.log)
    print(run.stdout)


def test_no_request_is_a_fault_or_breaks_the_schema(new_db, tmp_path):
    with running(new_db()) as server:
        fuzz(server, tmp_path, KNOWN_IDS, "--exclude-method", "DELETE")
        fuzz(server, tmp_path, "", *(() if EXAMPLES else ("--include-method-regex", "PUT|DELETE")))
