"""What must not cross a fork: open connections, held locks, and work that a thread is doing."""

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import WeakKeyDictionary

Pause: TypeAlias = Callable[[], AbstractContextManager[None]]

_pauses: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
_registering = threading.Lock()
_forking = threading.local()
# The thread of each `without_fork` block that is open.
_working: list[int] = []
_work_changed = threading.Condition()


if sys.version_info < (3, 12) and not TYPE_CHECKING:

    class cached_property(functools.cached_property):  # noqa: N801
        """Before Python 3.12, all objects share a lock that a thread may hold at a fork."""

        def __init__(self, function):
            super().__init__(function)
            self.lock = nullcontext()

else:
    from functools import cached_property as cached_property


def around_forks(pause: Pause) -> None:
    """Enter this method's context before each fork, and leave it in both processes.

    Newer objects are paused first, since they stand on older ones. No object is kept alive.
    """
    with _registering:
        _pauses[pause.__self__] = pause.__func__  # type: ignore[attr-defined]


@contextmanager
def without_fork() -> Iterator[None]:
    """For long work that holds connections or file locks. Another thread's fork waits for its end.

    Enter it before taking any lock that a pause takes.
    """
    with _work_changed:
        _working.append(thread := threading.get_ident())
    try:
        yield
    finally:
        with _work_changed:
            _working.remove(thread)
            _work_changed.notify_all()


def pause_before_others() -> None:
    """Call this after importing a library that has fork hooks of its own.

    The hook that was registered last runs first. Ours waits for other threads, so it must run
    before any hook that stops them.
    """
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=_resume)


def _pause() -> None:
    if getattr(_forking, "paused", None):
        return
    paused = _forking.paused = ExitStack()
    paused.enter_context(_work_changed)
    _work_changed.wait_for(lambda: set(_working) <= {threading.get_ident()})
    paused.enter_context(_registering)
    for owner, pause in reversed(list(_pauses.items())):
        paused.enter_context(pause(owner))


def _resume() -> None:
    if paused := vars(_forking).pop("paused", None):
        paused.close()


pause_before_others()
