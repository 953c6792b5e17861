"""How long work tells of itself."""

import logging
from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with the units done and the units in all."""

notes = logging.getLogger("gazerig")


def quietly(done: int, total: int) -> None:
    pass
