"""Single ratings from several client processes into Neo4j, beside a bare `MERGE` from as many."""

import argparse
import os
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from threading import Barrier

import reelgraph
from reelgraph.domain.changes import Rate
from tests.neo4j_server import Neo4j, Server
from tests.support import graph_of

CLIENTS, USERS, ITEMS = 8, 1_000, 1_000
TARGET = 0.5
BARE = """MATCH (u:User {id: $user}), (m:Movie {id: $item})
MERGE (u)-[r:RATED]->(m) SET r.rating = 3.0, r.timestamp = $now"""


def client(server: Server, way: str, seconds: float, start: Barrier) -> float:
    """Writes a second. `rate` is the public call, which also asks the server what has changed."""
    with reelgraph.connect(server.url, **server.credentials) as graph:
        write = {
            "bare MERGE": lambda user, item: server.run(
                BARE, user=user, item=item, now=int(time.time())
            ),
            "Store.apply": lambda user, item: graph._live.store.apply(
                [Rate(user, item, 3.0, int(time.time()))]
            ),
            "rate": lambda user, item: graph.rate(user, item, 3),
        }[way]
        write("0", "0")
        start.wait()
        started, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - started) < seconds:
            write(str(random.randrange(USERS)), str(random.randrange(ITEMS)))
            count += 1
    server.disconnect()
    return count / elapsed


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.neo4j_writes", description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="of each way in each round")
    parser.add_argument("--rounds", type=int, default=3, help="after one that warms Java up")
    arguments = parser.parse_args()

    rates: dict[str, list[float]] = {"bare MERGE": [], "Store.apply": [], "rate": []}
    spawn = get_context("spawn")
    with Neo4j("2g", "1g") as neo4j, tempfile.TemporaryDirectory() as cache:
        os.environ.update(neo4j.environment, REELGRAPH_CACHE=cache)
        first = [(str(user), str(user % ITEMS), 4.0, 1) for user in range(USERS)]
        graph_of(neo4j.url, ratings=first).close()
        server = Server(neo4j.url, **neo4j.credentials)
        with spawn.Manager() as manager, ProcessPoolExecutor(CLIENTS, spawn) as pool:
            for _ in range(arguments.rounds + 1):
                for way, measured in rates.items():
                    job = client, server, way, arguments.seconds, manager.Barrier(CLIENTS)
                    running = [pool.submit(*job) for _ in range(CLIENTS)]
                    measured.append(sum(each.result() for each in running))
    bare = median(rates["bare MERGE"][1:])
    print(f"{CLIENTS} clients; the target is {TARGET:.0%} of a bare MERGE.")
    for way, measured in rates.items():
        print(f"{way}: {median(measured[1:]):,.0f} a second, {median(measured[1:]) / bare:.0%}")


if __name__ == "__main__":
    main()
