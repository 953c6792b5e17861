"""A worker process must not outlive the command that started it, however that ends."""

import os
import threading
import time
from contextlib import suppress

import psutil

_CHECK_INTERVAL_S = 0.2


def end_with_parent(pid: int) -> None:
    """Call it in the worker. A killed parent can tell nobody, so the worker watches."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_CHECK_INTERVAL_S)
        os._exit(1)

    threading.Thread(target=watch, name="gazerig-parent", daemon=True).start()
