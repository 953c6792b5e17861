"""Progress reports and notes to the user."""

import logging
from collections.abc import Callable

from gazerig.core.flag_names import for_caller

Progress = Callable[[int, int], None]
"""Called with the units done and the units in all."""

notes = logging.getLogger("gazerig")


def _word_for_caller(record: logging.LogRecord) -> bool:
    record.msg = for_caller(str(record.msg))
    return True


notes.addFilter(_word_for_caller)


def quietly(done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
