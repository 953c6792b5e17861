"""The errors that gazerig raises on purpose. Each message names the cause and the remedy."""


class GazerigError(Exception):
    """A problem that the user can act on; the command line prints it without a traceback."""


class InputError(GazerigError, ValueError):
    """A file, option or argument cannot be used as given."""


class TrackerError(GazerigError):
    """A tracker is missing, refuses a request, or was used out of order."""


class StorageError(GazerigError):
    """Data could not be written."""
