"""The decorator that compiles kernels with Numba, and the array types that kernels use."""

import logging
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime.nrt import rtsys
from numpy.typing import NDArray

from reelgraph.runtime.forks import around_forks

Array: TypeAlias = NDArray[Any]
Indexes: TypeAlias = NDArray[np.uint32]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

# In a kernel, mixing signed and unsigned 64-bit integers gives a float. This cast avoids that.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, keep the machine code on disk, and run without the GIL.

    Numba's cache misses edits to callees in other files, so a kernel calls only kernels of its
    own file.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # Numba raises if it can write to no cache folder. Each process then compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _KernelCache(function)  # type: ignore[attr-defined, no-untyped-call]
    return cast(Function, compiled)


class _KernelCache(caching.FunctionCache):
    """Numba's disk cache, changed to load faster and to survive damaged files and a full disk."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would load its whole compiler here, which takes a third of a short command's time.
        # Cached code needs only the runtime. A file that cannot be read is compiled again.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)  # type: ignore[no-untyped-call]
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Numba would fail the kernel's call when the disk is full.
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, compiled)  # type: ignore[no-untyped-call]


class _CompileNotice(event.Listener):
    """Logs one warning when compiling starts, so that the user knows the reason for the pause."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].__module__.startswith("reelgraph."):
            self.said = True
            logging.getLogger("reelgraph").warning(
                "Compiling kernels for this machine. That can take a minute, and only once."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())  # type: ignore[no-untyped-call]


class _CompilerLock:
    """Numba holds this lock while it loads or compiles a kernel, so no fork may come then."""

    @contextmanager
    def held(self) -> Iterator[None]:
        with global_compiler_lock:
            yield


_compiler_lock = _CompilerLock()
around_forks(_compiler_lock.held)


def core_count() -> int:
    """The number of cores that this process may use. NUMBA_NUM_THREADS overrides it."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
