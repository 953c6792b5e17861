"""The process behind `gazerig` and `python -m gazerig`."""

import _thread
import atexit
import gc
import signal
import sys
import threading
from functools import partial
from typing import Any

from gazerig.recorder.interrupts import Interrupts

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_INTERRUPTED = 130
_RETRY_S = 0.01


def run() -> None:
    """Run the command. Ctrl-C ends it quietly, whenever and however often it comes."""
    interrupts = Interrupts()
    try:
        if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
            signal.signal(signal.SIGINT, interrupts)
        sys.unraisablehook = partial(_interrupt_again, interrupts)
        _spare_the_collector()
        from gazerig.cli.main import main

        try:
            main()
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # Python's own shutdown is all that is left
    except SystemExit:
        raise
    except BaseException:
        # Compiled libraries turn a KeyboardInterrupt into errors of their own, above all while they load.
        if not interrupts.happened:
            raise
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.exit(_INTERRUPTED)


def _interrupt_again(interrupts: Interrupts, lost: Any) -> None:
    """Python prints and drops what a finaliser or a callback raises, and numba's compiler is full of those."""
    if issubclass(lost.exc_type, KeyboardInterrupt):
        interrupts.forget()
        threading.Timer(_RETRY_S, _thread.interrupt_main).start()
    elif not interrupts.happened:  # or else it is an object that was left half made
        sys.__unraisablehook__(lost)


def _spare_the_collector() -> None:
    """Its walks over numba and scikit-learn take a fifth of a short run."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # These run last and in reverse: what is unreachable is finalised, and the system reclaims the rest.
    atexit.register(gc.freeze)
    atexit.register(gc.collect)


if __name__ == "__main__":
    run()
