"""One way to compile hot loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. No fast-math, since NaN means lost."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A small helper that is compiled into the kernels of its own file.

    numba's cache watches only the kernel's file, so a helper kept elsewhere would go stale.
    """
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))
