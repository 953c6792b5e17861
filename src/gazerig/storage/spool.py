"""Where arrays wait, such as parsed samples, so that the length of a file or a study does not matter."""

import io
import tempfile
import threading
import weakref
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.storage.output import storage_errors

_IN_MEMORY_BYTES = 64_000_000


class _FilePlace(NamedTuple):
    offset: int
    dtype: np.dtype[Any]


SpooledArray = NDArray[Any] | _FilePlace


class Spool:
    """Arrays in memory or, past a size, in a nameless temporary file that goes when the data does."""

    def __init__(self, room_bytes: int = _IN_MEMORY_BYTES) -> None:
        self._room_bytes = room_bytes
        self._lock = threading.Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def put(self, array: NDArray[Any]) -> SpooledArray:
        """`array` is the spool's from now on."""
        with self._lock:
            if array.nbytes <= self._room_bytes:
                self._room_bytes -= array.nbytes
                array.setflags(write=False)
                return array
            with storage_errors(Path(tempfile.gettempdir())):
                offset = self._file.seek(0, io.SEEK_END)
                self._file.write(np.ascontiguousarray(array).data)
                self._file.flush()
        return _FilePlace(offset, array.dtype)

    def get(self, stored: SpooledArray, start: int, stop: int) -> NDArray[Any]:
        if not isinstance(stored, _FilePlace):
            return stored[start:stop]
        with self._lock:
            self._file.seek(stored.offset + start * stored.dtype.itemsize)
            return np.frombuffer(self._file.read((stop - start) * stored.dtype.itemsize), stored.dtype)
