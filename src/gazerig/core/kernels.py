"""One way to compile hot loops."""

import logging
import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from gazerig.core.compiler import Kernel

_IMPORT = re.compile(rb"^from (gazerig[\w.]+) import", re.MULTILINE)
Function = TypeVar("Function", bound=Callable[..., Any])


class _CompileNotice(event.Listener):
    """Explains the wait, once, when a kernel is not in the cache."""

    said = False
    outlook = "Later runs start at once."

    def on_start(self, event: event.Event) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("gazerig."):
            self.said = True
            logging.getLogger("gazerig").info(f"Compiling for this computer. {self.outlook}")

    def on_end(self, event: event.Event) -> None:
        pass


_NOTICE = _CompileNotice()
event.register("numba:compile", _NOTICE)


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk.

    Write plain loops. Array expressions, `np.sort`, `min()` of an array or assigning one array to another each
    bring in numba's own code for them, which takes from a tenth of a second to three seconds to compile.
    """
    if numba.config.DISABLE_JIT:
        return function
    compiled = Kernel(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # a read-only install and no home folder, as in many containers
        _NOTICE.outlook = "To keep the result, set NUMBA_CACHE_DIR to a folder that you can write to."
    else:
        # numba watches only the kernel's own file, and would go on running an old helper or constant from another.
        # It compares the version before it unpickles an old index, which may name a class that is gone.
        index, stamp = compiled._cache._cache_file, _stamp(function.__module__)
        index._version, index._source_stamp = (numba.__version__, stamp), stamp
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A small helper whose code is always copied into the kernels that call it."""
    return function if numba.config.DISABLE_JIT else cast(Function, Kernel(function, is_inlined=True))


def _stamp(module: str) -> list[tuple[str, int]]:
    """A checksum of the module, and of each of ours that it imports, however indirectly."""
    checksums: dict[str, int] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in checksums:
            checksums[name], imported = _read(name)
            waiting += imported
    return sorted(checksums.items())


@cache
def _read(module: str) -> tuple[int, list[str]]:
    path = getattr(sys.modules.get(module), "__file__", None)
    source = Path(path).read_bytes() if path else b""
    return zlib.crc32(source), [name.decode() for name in _IMPORT.findall(source)]
