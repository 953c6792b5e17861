"""What a simulated participant can be asked to do."""

from gazerig.core.errors import InputError

TASKS = ("reading", "skimming", "scanning", "mixed", "search", "titles")
READING_MODES = ("reading", "skimming", "scanning")
"""The ways in which the eye goes through text. The other tasks switch between them."""


def check_task(name: str) -> None:
    """Raise `InputError` unless `name` is one of `TASKS`."""
    if name not in TASKS:
        raise InputError(f"The simulated participant has no task {name!r}. Use one of: {', '.join(TASKS)}.")
