"""Compiles in another process what this one will soon need. The two meet only in the cache."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from gazerig.core.kernels import CONFIG, is_missing_from_cache

# It is too short-lived to need its garbage collected, or to tidy up.
_PROGRAM = (
    "import gc, os, sys; gc.disable(); sys.path[:] = sys.argv[1:]; import {0}; {0}.warm_up(); os._exit(0)"
)


@contextmanager
def compiling_ahead(module: str, *, unless_cached: Callable[..., Any]) -> Iterator[None]:
    """During the block, run the `warm_up()` of `module` on another core, unless this kernel is in the cache.

    Nothing depends on it: a kernel that it has not reached is compiled where it is needed, as ever.
    """
    with ExitStack() as stack:
        has_second_core = CONFIG.NUMBA_DEFAULT_NUM_THREADS > 1
        is_python = sys.executable and not hasattr(sys, "frozen")
        if has_second_core and is_python and is_missing_from_cache(unless_cached):
            with suppress(OSError):
                process = _start(module)
                stack.callback(process.wait)
                stack.callback(process.kill)
        yield


def _start(module: str) -> "subprocess.Popen[bytes]":
    """In a group of its own, since Ctrl-C is for this process, which then ends it."""
    return subprocess.Popen(
        [sys.executable, "-c", _PROGRAM.format(module), *sys.path],
        env=os.environ | {"NUMBA_CACHE_DIR": CONFIG.CACHE_DIR},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
