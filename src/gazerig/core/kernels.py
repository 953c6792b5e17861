"""One way to compile hot loops."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


class _CompileNotice(event.Listener):
    """Explains the wait, once, when a kernel is not in the cache."""

    said = False

    def on_start(self, event: event.Event) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("gazerig."):
            self.said = True
            logging.getLogger("gazerig").info("Compiling for this computer. Later runs start at once.")

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. No fast-math, since NaN means lost."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A small helper that is compiled into the kernels of its own file.

    numba's cache watches only the kernel's file, so a helper kept elsewhere would go stale.
    """
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))
