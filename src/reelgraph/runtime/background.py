"""Work away from the caller: on a thread after a delay, or in another process."""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

# After each run, a task rests this many times as long as it ran.
_REST = 9
_NICENESS = 10


class Task:
    """Runs `work` on a thread, once for any number of requests, and a tenth of the time at most."""

    def __init__(self, name: str, work: Callable[[], None]) -> None:
        self._name, self._work = name, work
        self._wake = threading.Condition()
        self._due: float | None = None
        self._rest_until = 0.0
        self._thread: threading.Thread | None = None
        self._stopped = False

    def schedule(self, seconds: float) -> None:
        """An earlier request that is due sooner stays as it is."""
        due = time.monotonic() + seconds
        with self._wake:
            if self._stopped or (self._due is not None and self._due <= due):
                return
            self._due = due
            self._wake.notify()
            if not self._thread:
                self._thread = threading.Thread(target=self._run, name=self._name, daemon=True)
                self._thread.start()

    def stop(self) -> None:
        """Drop what is scheduled, and wait for what is running."""
        with self._wake:
            self._stopped, thread = True, self._thread
            self._wake.notify()
        if thread:
            thread.join()

    def _run(self) -> None:
        while self._wait_until_due():
            started = time.monotonic()
            try:
                self._work()
            except Exception:
                if not self._stopped:
                    logging.getLogger("reelgraph").exception("%s failed", self._name)
            self._rest_until = time.monotonic() + _REST * (time.monotonic() - started)

    def _wait_until_due(self) -> bool:
        with self._wake:
            while self._due is not None and not self._stopped:
                remaining = max(self._due, self._rest_until) - time.monotonic()
                if remaining <= 0:
                    self._due = None
                    return True
                self._wake.wait(remaining)
            self._thread = None
            return False


class Child:
    """Makes calls in a new Python process of low priority. Another thread can stop it for good."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        """The call must pickle. Its result is dropped, and its exception is raised here."""
        command = [sys.executable, "-P", "-c", f"import {__name__} as this; this.serve_call()"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            self._running.add(process)
            if self._stopped:
                process.kill()
            raised = process.communicate(pickle.dumps((function, arguments)))[0]
            self._running.discard(process)
        if process.returncode:
            raise ChildProcessError(f"A helper process ended with status {process.returncode}.")
        if raised:
            raise pickle.loads(raised)

    def stop(self) -> None:
        self._stopped = True
        for process in list(self._running):
            process.kill()


def serve_call() -> None:
    """The other end of `Child.call`."""
    with suppress(AttributeError, OSError):
        os.nice(_NICENESS)
    # The parent has told its user about compiling, and its standard output carries the exception.
    logging.disable(logging.WARNING)
    answer, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        function, arguments = pickle.load(sys.stdin.buffer)
        function(*arguments)
    except KeyboardInterrupt:
        os._exit(1)
    except Exception as error:
        answer.write(pickle.dumps(error))
        answer.flush()
    os._exit(0)
