"""Where parsed samples wait, so that a file is parsed once and its length does not matter."""

import io
import tempfile
import threading
import weakref
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.storage.output import storage_errors

_IN_MEMORY_BYTES = 64_000_000


class SpooledArray(NamedTuple):
    offset: int
    dtype: np.dtype[Any]


class Spool:
    """Arrays in memory or, past a size, in a nameless temporary file that goes when the data does."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, array: NDArray[Any]) -> SpooledArray:
        with self._lock, storage_errors(Path(tempfile.gettempdir())):
            offset = self._file.seek(0, io.SEEK_END)
            self._file.write(np.ascontiguousarray(array).data)
        return SpooledArray(offset, array.dtype)

    def get(self, stored: SpooledArray, start: int, stop: int) -> NDArray[Any]:
        with self._lock:
            self._file.seek(stored.offset + start * stored.dtype.itemsize)
            return np.frombuffer(self._file.read((stop - start) * stored.dtype.itemsize), stored.dtype)
