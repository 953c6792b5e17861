"""The process behind `gazerig` and `python -m gazerig`."""

import atexit
import gc

from gazerig.cli.main import main

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def run() -> None:
    """Spares a command the garbage collector's walks over numba and scikit-learn, a fifth of a short run."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # These run last and in reverse: what is unreachable is finalised, and the system reclaims the rest.
    atexit.register(gc.freeze)
    atexit.register(gc.collect)
    main()


if __name__ == "__main__":
    run()
