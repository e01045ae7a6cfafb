"""The service under wrk: beside an empty route, and while ratings are being written. And the
rate at which it takes events.

python -m benchmarks.service DATABASE
"""

import json
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import quote

import psutil

import reelgraph
from benchmarks.timing import seconds_of
from tests.server.running import running

WRITES_PER_SECOND = 200
WRITERS = 8
CONNECTIONS = 16
EVENTS_PER_REQUEST = 100

# Both sides run this script, so wrk does the same work for each.
_SCRIPT = """
local requests = {}
function init(arguments)
  for path in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("GET", path) end
end
function request() return requests[math.random(#requests)] end
function done(summary, latency)
  local e = summary.errors
  print(string.format("[%f, %f, %f, %d]", summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    e.connect + e.read + e.write + e.status + e.timeout))
end
"""


class Load(NamedTuple):
    per_second: float
    median_ms: float
    p99_ms: float
    errors: int


class Write(NamedTuple):
    user: str
    item: str
    rating: float


def measure(db: Path, seconds: int = 10, rounds: int = 3, workers: int = 1) -> dict[str, float]:
    """Medians of alternating rounds, on a copy of the database. Errors are totals."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy = _copy(Path(db), folder)
        users, writes = _plan(copy, rounds * seconds * WRITES_PER_SECOND)
        paths = [f"/api/users/{quote(user, safe='')}/recommendations" for user in users]
        empty, quiet, busy, stored, write_seconds = [], [], [], [], 0.0
        with running(copy, "--workers", workers) as server, ThreadPoolExecutor(1) as beside:
            memory = _PeakMemory(server.process.pid, workers)
            _wrk(server.url, paths, 1, folder)
            for _ in range(rounds):
                empty.append(_wrk(server.url, ["/livez"], seconds, folder))
                quiet.append(_wrk(server.url, paths, seconds, folder))
            for part in range(rounds):
                reading = beside.submit(_wrk, server.url, paths, seconds, folder)
                started = time.monotonic()
                stored += _write(server.url, writes[part::rounds])
                write_seconds += time.monotonic() - started
                busy.append(reading.result())
            peak = memory.stop()
            # No clean shutdown: what was acknowledged must be on disk already.
            for process in memory.processes:
                process.kill()
        lost = _count_lost(copy, stored)

    def middle(loads: list[Load], field: str) -> float:
        return median(getattr(load, field) for load in loads)

    return {
        "empty_per_second": middle(empty, "per_second"),
        "recommendations_per_second": middle(quiet, "per_second"),
        "share_of_empty": middle(quiet, "per_second") / middle(empty, "per_second"),
        "quiet_median_ms": middle(quiet, "median_ms"),
        "quiet_p99_ms": middle(quiet, "p99_ms"),
        "busy_per_second": middle(busy, "per_second"),
        "busy_p99_ms": middle(busy, "p99_ms"),
        "p99_ratio": middle(busy, "p99_ms") / middle(quiet, "p99_ms"),
        "writes_per_second": len(stored) / write_seconds,
        "errors": sum(load.errors for load in empty + quiet + busy) + len(writes) - len(stored),
        "acknowledged": len(stored),
        "lost": lost,
        "worker_peak_mb": peak / 1e6,
    }


def measure_events(db: Path, requests: int = 100, rounds: int = 5) -> dict[str, float]:
    """Events per second from one client, and into bare SQLite: medians of alternating rounds.

    One bare table has a key, which storing each event once needs. The other only appends.
    """
    with tempfile.TemporaryDirectory() as name:
        copy = _copy(Path(db), Path(name))
        _, pairs = _plan(copy, rounds * requests * EVENTS_PER_REQUEST)
        start, fields = int(time.time()) - len(pairs), ("user", "item", "event", "timestamp")
        rows = [(user, item, "view", start + at) for at, (user, item, _) in enumerate(pairs)]
        parts = [
            rows[at : at + EVENTS_PER_REQUEST] for at in range(0, len(rows), EVENTS_PER_REQUEST)
        ]
        bodies = [
            json.dumps({"events": [dict(zip(fields, row, strict=True)) for row in part]}).encode()
            for part in parts
        ]
        with (
            running(copy) as server,
            closing(HTTPConnection(server.url.removeprefix("http://"))) as client,
            closing(sqlite3.connect(Path(name, "bare.db"))) as bare,
        ):
            bare.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON;"
                "CREATE TABLE appended (user, item, event, time);"
                "CREATE TABLE keyed (user, item, event, time,"
                " PRIMARY KEY (user, item, event, time)) WITHOUT ROWID"
            )

            def post(number: int) -> None:
                headers = {"Content-Type": "application/json"}
                client.request("POST", "/api/events", bodies[number], headers)
                assert json.load(client.getresponse())["stored"] == EVENTS_PER_REQUEST

            def insert(table: str, number: int) -> None:
                with bare:
                    bare.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", parts[number])

            inserts = {table: partial(insert, table) for table in ("keyed", "appended")}
            writers = {"posted": post, **inserts}
            rates: dict[str, list[float]] = {kind: [] for kind in writers}
            for part in range(rounds):
                for kind, write in writers.items():
                    seconds = sum(seconds_of(write, part * requests + n) for n in range(requests))
                    rates[kind].append(requests * EVENTS_PER_REQUEST / seconds)
    return {f"{kind}_per_second": median(found) for kind, found in rates.items()}


def _copy(db: Path, folder: Path) -> Path:
    with reelgraph.connect(db, create=False) as graph:
        graph.refresh()
        graph.backup(copy := folder / db.name)
    shutil.copytree(f"{db}.cache", f"{copy}.cache")
    return copy


def _plan(db: Path, count: int) -> tuple[list[str], list[Write]]:
    """Every user, and ratings of distinct pairs, so that each can be looked for afterwards."""
    with reelgraph.connect(db) as graph:
        snapshot = graph._live.current()
        users, items = snapshot.users.all(), snapshot.catalogue.ids.all()
    chance = random.Random(0)
    pairs = (divmod(n, len(items)) for n in chance.sample(range(len(users) * len(items)), count))
    ratings = [snapshot.scale.from_stars(stars) for stars in (1, 2, 3, 4, 5)]
    return users, [Write(users[user], items[item], chance.choice(ratings)) for user, item in pairs]


def _wrk(url: str, paths: list[str], seconds: int, folder: Path) -> Load:
    (script := folder / "wrk.lua").write_text(_SCRIPT)
    (listed := folder / "paths").write_text("\n".join(paths))
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", script, url, "--", listed]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return Load(*json.loads(printed.splitlines()[-1]))


def _write(url: str, writes: list[Write]) -> list[Write]:
    """One request per rating, on a fixed schedule. Returns those acknowledged."""
    started = time.monotonic()

    def writer(first: int) -> list[Write]:
        acknowledged = []
        with closing(HTTPConnection(url.removeprefix("http://"))) as connection:
            for place in range(first, len(writes), WRITERS):
                user, item, rating = write = writes[place]
                time.sleep(max(0, started + place / WRITES_PER_SECOND - time.monotonic()))
                path = f"/api/users/{quote(user, safe='')}/ratings/{quote(item, safe='')}"
                body = json.dumps({"rating": rating}).encode()
                connection.request("PUT", path, body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                response.read()
                if response.status == 200:
                    acknowledged.append(write)
        return acknowledged

    with ThreadPoolExecutor(WRITERS) as pool:
        return [write for part in pool.map(writer, range(WRITERS)) for write in part]


def _count_lost(db: Path, writes: list[Write]) -> int:
    with reelgraph.connect(db) as graph:
        found = {
            (user, each.item, each.rating)
            for user in {write.user for write in writes}
            for each in graph.ratings(user)
        }
    return len(set(writes) - found)


class _PeakMemory:
    """The most resident memory of any one serving process, mapped files included."""

    def __init__(self, pid: int, workers: int) -> None:
        parent = psutil.Process(pid)
        self.processes = [parent, *(parent.children() if workers > 1 else ())]
        self._peak = 0
        self._done = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def _watch(self) -> None:
        while not self._done.wait(0.1):
            self._peak = max(self._peak, *(each.memory_info().rss for each in self.processes))

    def stop(self) -> int:
        self._done.set()
        self._watcher.join()
        return self._peak


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1])) | measure_events(Path(sys.argv[1])), indent=2))
