"""Makes Ctrl-C safe: the first one stops the work, and those that follow it at once leave the clean-up alone."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gazerig.core.clock import SystemClock

_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_PATIENCE_US = 5_000_000


class Interrupts:
    """A signal handler that raises `KeyboardInterrupt`. It does so again only if the clean-up seems to hang."""

    def __init__(self) -> None:
        self._clock = SystemClock()
        self._handled_us: int | None = None
        self._request_stop: Callable[[], None] | None = None

    @property
    def happened(self) -> bool:
        return self._handled_us is not None

    def __call__(self, number: int, frame: object) -> None:
        now_us, handled_us = self._clock.now_us(), self._handled_us
        if handled_us is not None and now_us - handled_us < _PATIENCE_US:
            return
        self._handled_us = now_us
        # polars puts a handler of its own before ours, which would break off the tables that save a run.
        signal.signal(number, self)
        if handled_us is not None or not self._request_stop:
            raise KeyboardInterrupt
        self._request_stop()

    def forget(self) -> None:
        """Act on the next signal, because the last one's exception was lost."""
        self._handled_us = None

    @contextmanager
    def deferred(self, request_stop: Callable[[], None]) -> Iterator[None]:
        """The first signal only calls `request_stop`, and `KeyboardInterrupt` follows the block."""
        self._request_stop = request_stop
        try:
            yield
        finally:
            self._request_stop = None
        if self.happened:
            raise KeyboardInterrupt


@contextmanager
def starting_workers() -> Iterator[None]:
    """Processes that start in this short block never hear Ctrl-C, which a terminal sends to them all.

    Each would print a traceback, and their parent ends them anyway.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def handling_interrupts() -> Iterator[Interrupts]:
    """Handle Ctrl-C and a polite kill during the block, with the command's own handler if there is one."""
    installed = signal.getsignal(signal.SIGINT)
    interrupts = installed if isinstance(installed, Interrupts) else Interrupts()
    numbers = [getattr(signal, name) for name in _SIGNAL_NAMES if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    previous = {
        number: signal.signal(number, interrupts)
        for number in numbers
        if number == signal.SIGINT or signal.getsignal(number) is not signal.SIG_IGN  # nohup means it
    }
    try:
        yield interrupts
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
