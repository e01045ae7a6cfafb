"""A real Neo4j on loopback, from its Maven artifact, for tests and benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
from filelock import FileLock
from neo4j import GraphDatabase

HERE = Path(__file__).parent
QUICK_START = (
    "-XX:TieredStopAtLevel=1",
    "-XX:ReservedCodeCacheSize=256m",
    "-XX:+UseSerialGC",
    "-Xms512m",
    "-Xmn256m",
)
# Tests empty and refill the graph all the time, and Neo4j would plan every query again each time.
KEEP_PLANS = {
    "dbms.cypher.min_replan_interval": "6h",
    "server.memory.query_cache.per_db_cache_num_entries": "4000",
}
OPENED = ("java.nio", "java.io", "sun.nio.ch")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def jars():
    """The folder of Neo4j's jars, fetched on first use and whenever the pom changes."""
    target, pom = HERE / "target", (HERE / "pom.xml").read_bytes()
    built_from = target / "built-from.xml"
    target.mkdir(exist_ok=True)
    with FileLock(target / "build.lock"):
        if not built_from.exists() or built_from.read_bytes() != pom:
            shutil.rmtree(target / "dependency", ignore_errors=True)
            maven = shutil.which("mvn") or "mvn"
            fetch = [maven, "--quiet", "--batch-mode", "dependency:copy-dependencies"]
            subprocess.run(fetch, cwd=HERE, check=True)
            built_from.write_bytes(pom)
    return target / "dependency"


class Server:
    """Query a Bolt server past Reelgraph, as another program would."""

    def __init__(self, url, user="", password=""):
        self.url, self.user, self.password = url, user, password
        self.credentials = {"user": user, "password": password}
        self.environment = {"REELGRAPH_DB_USER": user, "REELGRAPH_DB_PASSWORD": password}
        self._kept_driver = None

    def driver(self):
        return GraphDatabase.driver(
            self.url, auth=(self.user, self.password), telemetry_disabled=True
        )

    def run(self, query, **parameters):
        """The rows, as dictionaries."""
        self._kept_driver = self._kept_driver or self.driver()
        with self._kept_driver.session() as session:
            return session.run(query, parameters).data()

    def disconnect(self):
        if self._kept_driver:
            self._kept_driver.close()
            self._kept_driver = None

    def clear(self):
        """Delete all data. Constraints and indexes stay."""
        for deletion in (
            "MATCH ()-[x]->() WITH x LIMIT 20000 DELETE x RETURN count(*) AS deleted",
            "MATCH (x) WITH x LIMIT 20000 DELETE x RETURN count(*) AS deleted",
        ):
            while self.run(deletion)[0]["deleted"]:
                pass


class Neo4j(Server):
    """`with Neo4j() as server:` starts an empty server with sign-in on, and removes it after.

    `settings` are further lines of neo4j.conf. `quick_start` leaves out Java's optimising
    compiler and concurrent collector, and plans each query once. That suits tests, and would be
    unfair in a benchmark.
    """

    def __init__(self, heap="1g", page_cache="256m", settings=None, quick_start=False):
        self.port = free_port()
        super().__init__(f"bolt://127.0.0.1:{self.port}", "neo4j", secrets.token_hex(12))
        self._java_options = [f"-Xmx{heap}", *QUICK_START * quick_start]
        self._settings = {
            "server.bolt.enabled": "true",
            "server.bolt.listen_address": f"127.0.0.1:{self.port}",
            "server.bolt.advertised_address": f"127.0.0.1:{self.port}",
            "server.memory.pagecache.size": page_cache,
            "db.tx_log.preallocate": "false",
            # Tests of a wrong password must not lock the others out.
            "dbms.security.auth_max_failed_attempts": "1000",
            **(KEEP_PLANS if quick_start else {}),
            **(settings or {}),
        }
        self._process = None

    def __enter__(self):
        self.home = Path(tempfile.mkdtemp(prefix="reelgraph-neo4j-"))
        lines = [f"{name}={value}\n" for name, value in self._settings.items()]
        (self.home / "neo4j.conf").write_text("".join(lines))
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._process:
            self._process.kill()
        self.stop()
        shutil.rmtree(self.home)

    def start(self):
        """Returns once the server takes connections. Data and port stay across restarts."""
        opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED]
        launch = ["-cp", jars() / "*", HERE / "Server.java", self.home]
        first = not (self.home / "data").exists()
        self._process = subprocess.Popen(
            ["java", *self._java_options, *opens, *launch],
            env={**os.environ, "FIRST_PASSWORD": self.password if first else ""},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        if "ready\n" not in self._process.stdout:
            raise RuntimeError("Neo4j did not start; its reason is on standard error.")

    def stop(self):
        self.disconnect()
        if self._process:
            self._process.communicate()
            self._process = None

    def drop_constraints(self):
        for constraint in self.run("SHOW CONSTRAINTS YIELD name"):
            self.run(f"DROP CONSTRAINT {constraint['name']}")

    @contextmanager
    def frozen(self):
        """Its connections stay open, and nothing comes over them."""
        process = psutil.Process(self._process.pid)
        process.suspend()
        try:
            yield
        finally:
            process.resume()
