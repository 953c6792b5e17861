"""Turns Ctrl-C and a polite kill into a request, so that a run stops between two reads of the tracker."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


@contextmanager
def deferring_interrupts(request_stop: Callable[[], None]) -> Iterator[None]:
    """The first signal calls `request_stop`, and `KeyboardInterrupt` follows the block. A second raises."""
    interrupted = False

    def handle(number: int, frame: object) -> None:
        nonlocal interrupted
        if interrupted:
            raise KeyboardInterrupt
        interrupted = True
        request_stop()

    numbers = [getattr(signal, name) for name in _SIGNAL_NAMES if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    previous = {
        number: signal.signal(number, handle)
        for number in numbers
        if number == signal.SIGINT or signal.getsignal(number) is not signal.SIG_IGN  # nohup means it
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
    if interrupted:
        raise KeyboardInterrupt
