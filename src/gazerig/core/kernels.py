"""One way to compile hot loops."""

import logging
import re
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from gazerig.core.compiler import KernelDispatcher

_IMPORT = re.compile(rb"^from (gazerig[\w.]+) import", re.MULTILINE)
_POLL_S, _MOST_POLLS = 0.02, 1500
CONFIG: Any = numba.config
"""numba's settings, which its type stubs leave out."""
Function = TypeVar("Function", bound=Callable[..., Any])


class _CompileNotice(event.Listener):
    """Explains the wait, once, when a kernel is not in the cache."""

    said = False
    outlook = "Each part is compiled once, when it is first used."

    def on_start(self, event: event.Event) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("gazerig."):
            self.said = True
            logging.getLogger("gazerig").info(f"Compiling for this computer. {self.outlook}")

    def on_end(self, event: event.Event) -> None:
        pass


_NOTICE = _CompileNotice()
event.register("numba:compile", _NOTICE)


class _CachedKernel(KernelDispatcher):
    index: Any = None
    """numba's list of what is on disk. There is none where nothing can be written."""

    @property
    def is_missing(self) -> bool:
        with suppress(OSError):
            return self.index is not None and not self.index._load_index()
        return False

    def compile(self, signature: Any) -> Any:
        if not self.is_missing:
            return super().compile(signature)
        with _taking_turns(f"{self.index._index_path}.lock"):
            return super().compile(signature)


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk.

    Write plain loops. Array expressions, `np.sort`, `min()` of an array or assigning one array to another each
    bring in numba's own code for them, which takes from a tenth of a second to three seconds to compile.
    Comprehensions, closures, `with` and branches on an argument's type do not compile at all.
    """
    if CONFIG.DISABLE_JIT:
        return function
    compiled: Any = _CachedKernel(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # a read-only install and no home folder, as in many containers
        _NOTICE.outlook = "To keep the result, set NUMBA_CACHE_DIR to a folder that you can write to."
    else:
        # numba watches only the kernel's own file, and would go on running an old helper or constant from another.
        # It compares the version before it unpickles an old index, which may name a class that is gone.
        index, stamp = compiled._cache._cache_file, _stamp(function.__module__)
        index._version, index._source_stamp = (numba.__version__, stamp), stamp
        # It also writes the index first, so a process that ends just then would leave old code under the new stamp.
        index._data_name_pattern = f"{index._data_name_pattern[:-3]}{zlib.crc32(repr(stamp).encode()):x}.nbc"
        compiled.index = index
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A small helper whose code is always copied into the kernels that call it."""
    return function if CONFIG.DISABLE_JIT else cast(Function, KernelDispatcher(function, is_inlined=True))


def is_missing_from_cache(function: Callable[..., Any]) -> bool:
    """Whether this kernel has yet to be compiled, and could then be kept."""
    return isinstance(function, _CachedKernel) and function.is_missing


@contextmanager
def _taking_turns(lock_path: str) -> Iterator[None]:
    """Wait for any process that is compiling the same kernel, to load its result. Give up on one that hangs."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_path)
    try:
        for _ in range(_MOST_POLLS):
            try:
                lock.acquire(blocking=False)
                break
            except Timeout:
                threading.Event().wait(
                    _POLL_S
                )  # filelock's own wait is `time.sleep`, which tests make virtual
            except (OSError, NotImplementedError):  # this file system has no locks
                break
        yield
    finally:
        lock.release()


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
