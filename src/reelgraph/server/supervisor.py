"""Starting and stopping: the socket, the workers, and the line that says they are ready."""

import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from typing import TYPE_CHECKING

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError, ReelgraphError
from reelgraph.server.config import Config

if TYPE_CHECKING:
    from starlette.types import ASGIApp

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8000
MAX_WORKERS = 256
SHUTDOWN_SECONDS = 30


def serve(
    db: str | os.PathLike[str] | None = None,
    *,
    host: str = DEFAULT_HOST,
    port: int = DEFAULT_PORT,
    workers: int = 1,
    token: str | None = None,
    read_only: bool = False,
    allow_origins: Iterable[str] = (),
    access_log: bool = False,
    open_browser: bool = False,
) -> None:
    """Serve a database until interrupted. Port 0 takes any free one.

    Without `token`, it is `REELGRAPH_TOKEN`. Any `host` but loopback needs one.
    """
    import uvicorn
    from uvicorn.supervisors import Multiprocess

    from reelgraph.server.connections import Connection

    config = Config(
        None if db is None else os.fspath(db),
        host,
        token if token is not None else os.environ.get("REELGRAPH_TOKEN") or None,
        read_only,
        tuple(each.lower().rstrip("/") for each in checks.several(allow_origins, "allow_origins")),
    )
    workers = checks.whole(workers, "workers", 1, MAX_WORKERS)
    settings = uvicorn.Config(
        partial(_create_app, config, workers > 1),
        factory=True,
        workers=workers,
        http=Connection,
        lifespan="on",
        ws="none",
        log_level="info" if access_log else "warning",
        access_log=access_log,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        # A worker that is compiling kernels on a busy machine is slow to answer, not dead.
        timeout_worker_healthcheck=30,
    )
    with _until_stopped(), _listen(host, checks.whole(port, "port", 0, 65535)) as listener:
        # A database that cannot be used is one clear error here, not a traceback in each worker.
        with config.connect() as graph:
            if not any(graph.stats()[:2]):
                print("The database is empty. Add items and ratings over HTTP.", file=sys.stderr)
        del graph
        address = listener.getsockname()[:2]
        threading.Thread(target=_announce, args=(*address, open_browser), daemon=True).start()
        if workers == 1:
            uvicorn.Server(settings).run([listener])
            return
        with _shared_metrics():
            (supervisor := Multiprocess(settings, [listener])).run()
        if any(each.exitcode == uvicorn.config.STARTUP_FAILURE for each in supervisor.processes):
            raise ReelgraphError("A worker could not start. Its error is above.")


def _create_app(config: Config, is_supervised: bool) -> "ASGIApp":
    # A supervisor has no use for the application, so only workers import it.
    from reelgraph.server.app import create_app

    if is_supervised and (supervisor := multiprocessing.parent_process()):
        threading.Thread(target=_end_with, args=(supervisor,), daemon=True).start()
    return create_app(config)


def _end_with(supervisor: multiprocessing.process.BaseProcess) -> None:
    """A supervisor that is killed cannot stop its workers, and they would keep the port."""
    supervisor.join()
    signal.raise_signal(signal.SIGTERM)


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Make SIGTERM act like Ctrl-C, and end quietly on either, so that callers can clean up."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                before = signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, before)
        with suppress(KeyboardInterrupt):
            yield


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another port or host.",
            "port",
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(host: str, port: int, open_browser: bool) -> None:
    """Print the address once a worker answers. Until then, this request waits in the socket."""
    local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    connection = HTTPConnection(local, port)
    with suppress(OSError):
        connection.request("GET", "/livez")
        connection.getresponse()
        url = f"http://[{local}]:{port}" if ":" in local else f"http://{local}:{port}"
        everywhere = "" if local == host else " and on every other address"
        print(f"Reelgraph is ready at {url}{everywhere} (Ctrl-C stops it).", file=sys.stderr)
        if open_browser:
            webbrowser.open(url)
    connection.close()


@contextmanager
def _shared_metrics() -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="reelgraph-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        try:
            yield
        finally:
            del os.environ["PROMETHEUS_MULTIPROC_DIR"]
