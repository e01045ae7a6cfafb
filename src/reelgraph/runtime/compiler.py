"""How kernels are compiled, and the array types they work on."""

import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event
from numba.core.runtime.nrt import rtsys
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Indexes: TypeAlias = NDArray[np.uint32]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

# In a kernel, mixing signed and unsigned 64-bit integers gives a float; this avoids it.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, keep the machine code on disk, and run without the GIL.

    Numba's cache misses edits to callees in other files, so a kernel calls only kernels of its
    own file.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # With no folder to write to, not even the user's cache, each process compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _MachineCode(function)  # type: ignore[attr-defined, no-untyped-call]
    return cast(Function, compiled)


class _MachineCode(caching.FunctionCache):
    """Numba's cache, less two of its habits."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # It loads its whole compiler first, which is a third of a short command's time. Cached
        # code needs only the runtime. A file that cannot be read is compiled again.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)  # type: ignore[no-untyped-call]
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # It fails the call when the disk is full.
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, compiled)  # type: ignore[no-untyped-call]


class _CompileNotice(event.Listener):
    """Explains the pause, once."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].__module__.startswith("reelgraph."):
            self.said = True
            logging.getLogger("reelgraph").warning(
                "Compiling kernels for this machine. That takes a few seconds, and only once."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())  # type: ignore[no-untyped-call]


def core_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
