"""The connection to a remote database, with its retries and a message for each failure."""

import logging
import os
import random
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias, TypeVar

import neo4j
from neo4j.exceptions import (
    ClientError,
    DatabaseUnavailable,
    DriverError,
    Neo4jError,
    ServiceUnavailable,
    SessionExpired,
)

from reelgraph.domain.errors import InputError, StoreError, UnavailableError
from reelgraph.runtime.forks import around_forks
from reelgraph.stores.bolt.address import Address
from reelgraph.stores.bolt.mapping import OWN_SCHEMA, GraphMapping
from reelgraph.version import __version__

Outcome = TypeVar("Outcome")
# A `Run` runs Cypher with placeholders such as `<user_label>`. Its keywords are the parameters.
Run: TypeAlias = Callable[..., Iterator[Any]]
_Runner: TypeAlias = neo4j.Session | neo4j.Transaction

CONNECT_SECONDS = 5.0
CONFLICT_SECONDS = 30.0  # Work that conflicts with other transactions is retried for this long.
SILENCE_SECONDS = 5.0  # After this long without an answer, a new connection is tried.
HEALTH_CHECKS = 2
RECONNECTIONS = 2
RACES = 8
_FIRST_PAUSE_SECONDS, _MAX_DOUBLINGS = 0.005, 7

_MEMGRAPH_CONFLICTS = (
    "Cannot resolve conflicting transactions",
    "Unable to commit due to unique constraint violation",
    "Unable to commit due to serialization error",
    "access to the storage",
    "access storage",
)
# Another writer may have just added or deleted the node. If the error stays, it has another cause.
_NEO4J_RACES = (".ConstraintValidationFailed", ".EntityNotFound")

# Without a handler, Python would print the driver's report of a failure beside ours.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class RaceError(DriverError):
    """A transaction raises this when it lost a race, so that it is undone and run again."""


class Connection:
    """A pool of connections. Work may be run more than once, and so must be idempotent.

    The driver's own retries are not used. They would wait half a minute for a database that is
    down, and would not repeat a MERGE that lost a race on Memgraph.
    """

    def __init__(self, address: Address) -> None:
        self.address = address
        self._closed = False
        self._session_options: dict[str, Any] = {"database": address.database}
        self._driver = self._new_driver()
        self._parents_drivers: list[neo4j.Driver] = []
        self._watchdog = Watchdog(self._hang_up_if_frozen)
        around_forks(self._unshared)
        try:
            info = self._retrying(self._driver.get_server_info)
        except BaseException:
            self.close()
            raise
        self.dialect = address.dialect or dialect_of(info.agent)
        if self.dialect == "neo4j" and info.protocol_version >= (5, 2):
            # Every query about a label that the graph lacks would log a warning.
            self._session_options["notifications_min_severity"] = "OFF"

    def autocommit(
        self,
        work: Callable[[Run], Outcome],
        mapping: GraphMapping = OWN_SCHEMA,
        write: bool = False,
    ) -> Outcome:
        """Run each statement of `work` as its own transaction, which takes one round trip."""
        return self.in_session(lambda session: work(partial(self._stream, session, mapping)), write)

    def write(self, work: Callable[[Run], Outcome], mapping: GraphMapping) -> Outcome:
        """Run all of `work` in one transaction."""

        def transact(session: neo4j.Session) -> Outcome:
            with session.begin_transaction() as transaction:
                return work(partial(self._finish, transaction, mapping))

        return self.in_session(transact, write=True)

    def in_session(self, work: Callable[[neo4j.Session], Outcome], write: bool = False) -> Outcome:
        def attempt() -> Outcome:
            with self._session(write) as session:
                return work(session)

        return self._retrying(attempt)

    def query(
        self, text: str, parameters: Mapping[str, Any], write: bool
    ) -> tuple[list[str], list[list[Any]]]:
        def fetch(session: neo4j.Session) -> tuple[list[str], list[list[Any]]]:
            result = session.run(text, dict(parameters))
            return list(result.keys()), result.values()

        if not text.strip():
            raise InputError("The query is empty.", "query")
        if not write:
            return self.in_session(fetch)
        # A user's write is never retried, so a harmless query first replaces dead connections.
        self.in_session(lambda session: session.run("RETURN 1").consume(), write)
        try:
            with self._session(write) as session:
                return fetch(session)
        except (Neo4jError, DriverError) as error:
            failure = self._failure(error)
            if isinstance(error, ClientError) and type(failure) is StoreError:
                raise InputError(str(failure), "query") from None
            raise failure from None

    def close(self) -> None:
        self._closed = True
        self._driver.close()

    def _new_driver(self) -> neo4j.Driver:
        return neo4j.GraphDatabase.driver(
            self.address.url,
            auth=(self.address.user, self.address.password),
            user_agent=f"reelgraph/{__version__}",
            connection_timeout=CONNECT_SECONDS,
            connection_acquisition_timeout=CONNECT_SECONDS,
            telemetry_disabled=True,
        )

    def _hang_up_if_frozen(self) -> None:
        """The driver has no time limit for an answer, but closing it fails the waiting work."""
        if not any(self._takes_a_connection() for _ in range(HEALTH_CHECKS)) and not self._closed:
            frozen, self._driver = self._driver, self._new_driver()
            frozen.close()

    def _takes_a_connection(self) -> bool:
        try:
            with self._new_driver() as driver:
                driver.verify_connectivity()
        except (Neo4jError, DriverError) as error:
            # A refusal also shows that the database is running.
            return isinstance(error, Neo4jError)
        return True

    @contextmanager
    def _unshared(self) -> Iterator[None]:
        """Give a forked child its own driver, or two processes would read each other's answers."""
        parent = os.getpid()
        yield
        if os.getpid() != parent:
            # The child keeps a reference, because freeing the driver would close the parent's
            # sockets.
            self._parents_drivers.append(self._driver)
            self._driver, self._watchdog = self._new_driver(), Watchdog(self._hang_up_if_frozen)

    @contextmanager
    def _session(self, write: bool) -> Iterator[neo4j.Session]:
        if self._closed:
            raise StoreError(f"The connection to {self.address.url} is closed.")
        # In a cluster, reads go to the leader too: a follower may not have the last write yet.
        to_leader = write or self.address.url.startswith("neo4j")
        mode = neo4j.WRITE_ACCESS if to_leader else neo4j.READ_ACCESS
        options = {"default_access_mode": mode, **self._session_options}
        with self._watchdog.watching(), self._driver.session(**options) as session:
            yield session

    def _stream(
        self, runner: _Runner, mapping: GraphMapping, cypher: str, /, **parameters: Any
    ) -> Iterator[Any]:
        return iter(runner.run(mapping.fill(cypher), parameters))

    def _finish(self, *arguments: Any, **parameters: Any) -> Iterator[Any]:
        return iter(list(self._stream(*arguments, **parameters)))

    def _retrying(self, attempt: Callable[[], Outcome]) -> Outcome:
        deadline, failures = time.monotonic() + CONFLICT_SECONDS, 0
        while True:
            started = time.monotonic()
            try:
                return attempt()
            except (Neo4jError, DriverError) as error:
                now, failures = time.monotonic(), failures + 1
                # A pooled connection that died with a restart fails at once; a new one may work.
                was_stale = _is_away(error) and failures <= RECONNECTIONS and now - started < 1
                raced = getattr(error, "code", "").endswith(_NEO4J_RACES) and failures <= RACES
                if not (was_stale or raced or (is_conflict(error) and now < deadline)):
                    raise self._failure(error) from None
            time.sleep(random.uniform(0, _FIRST_PAUSE_SECONDS * 2 ** min(failures, _MAX_DOUBLINGS)))

    def _failure(self, error: BaseException) -> StoreError:
        url, code = self.address.url, getattr(error, "code", None) or ""
        said = (getattr(error, "message", None) or str(error)).strip().partition("\n")[0]
        if code.endswith((".Unauthorized", ".Unauthenticated", ".AuthenticationRateLimit")):
            who = f"user {self.address.user!r}" if self.address.user else "a visitor with no name"
            return _RefusedError(
                f"{url} refused the sign-in of {who}. Check REELGRAPH_DB_USER and"
                " REELGRAPH_DB_PASSWORD."
            )
        if code.endswith(".DatabaseNotFound"):
            return _RefusedError(f"{url} has no database named {self.address.database!r}.")
        causes = list(_causes(error))
        if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
            return _RefusedError(
                f"The certificate of {url} is not trusted. Name its authority in SSL_CERT_FILE,"
                " or accept a self-signed one with the scheme bolt+ssc:// or neo4j+ssc://."
            )
        if is_conflict(error):
            return UnavailableError(f"{url} is busy: {said}")
        if isinstance(error, Neo4jError) and not _is_away(error):
            return StoreError(f"{url} refused the query: {said}")
        reasons = [cause.strerror for cause in causes if isinstance(cause, OSError)]
        reason = f" ({reasons[-1]})" if reasons and reasons[-1] else ""
        return UnavailableError(
            f"No answer from {url}{reason}. Check that the server is running, and the scheme"
            " (+s for TLS), host and Bolt port."
        )


class _RefusedError(StoreError):
    """The fault lies with the connection's settings, not with a query."""


def dialect_of(agent: str) -> str:
    """Memgraph's agent also starts with "Neo4j/", so only the word "memgraph" identifies it."""
    return "memgraph" if "memgraph" in agent.lower() else "neo4j"


def is_conflict(error: BaseException) -> bool:
    """Whether another transaction was in the way, so that the same work may pass now."""
    if not isinstance(error, Neo4jError) or _is_away(error):
        return isinstance(error, RaceError)
    if (error.code or "").startswith("Memgraph."):
        # Its time-outs and memory limits share their code with conflicts, and would fail again.
        return any(words in (error.message or "") for words in _MEMGRAPH_CONFLICTS)
    return error.is_retryable() and "Memory" not in (error.code or "")


def _is_away(error: BaseException) -> bool:
    return isinstance(error, ServiceUnavailable | SessionExpired | DatabaseUnavailable)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        for member in getattr(error, "exceptions", ()):
            yield from _causes(member)
        error = error.__cause__


class Watchdog:
    """Calls `check` from a thread, once every SILENCE_SECONDS, while any work waits that long."""

    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check
        self._started_at: dict[object, float] = {}
        self._lock = threading.Lock()
        self._awake = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        with self._lock:
            self._started_at[work := object()] = time.monotonic()
            if not self._awake:
                threading.Thread(target=self._watch, name="reelgraph-watchdog", daemon=True).start()
                self._awake = True
        try:
            yield
        finally:
            with self._lock:
                del self._started_at[work]

    def _watch(self) -> None:
        rest = SILENCE_SECONDS
        while True:
            time.sleep(rest)
            with self._lock:
                if not self._started_at:
                    self._awake = False
                    return
                rest = min(self._started_at.values()) + SILENCE_SECONDS - time.monotonic()
            if rest <= 0:
                self._check()
                rest = SILENCE_SECONDS
