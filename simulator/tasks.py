"""What a simulated participant can be asked to do with a text."""

from gazerig.core.errors import InputError

TASKS = ("reading", "skimming")


def check_task(name: str) -> None:
    """Raise `InputError` unless `name` is one of `TASKS`."""
    if name not in TASKS:
        raise InputError(f"The simulated participant has no task {name!r}. Use one of: {', '.join(TASKS)}.")
