"""The errors that gazerig raises on purpose. Each message names the cause and the remedy."""

from typing import Any

from gazerig.core.flag_names import Call, for_caller


class GazerigError(Exception):
    """A problem that the user can act on; the command line prints it without a traceback."""

    call: Call | None = None

    def __str__(self) -> str:
        return for_caller(super().__str__(), self.call)


class InputError(GazerigError, ValueError):
    """A file, option or argument cannot be used as given."""


class ArgumentError(InputError, TypeError):
    """An argument of a public function or class is missing, unknown or of the wrong type."""


class TrackerError(GazerigError):
    """A tracker is missing, refuses a request, or was used out of order."""


class StorageError(GazerigError):
    """Data could not be written."""


def refuse_given(reason: str, **options: Any) -> None:
    """Raise an `InputError` for the first of `options` that is neither None nor False."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} does nothing {reason}. Leave it out.")
