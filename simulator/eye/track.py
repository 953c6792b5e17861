"""A list of records that grows at one end and is forgotten at the other, in constant time for each."""

from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Track:
    """Events in order of time. `rows` is a view, good until the next change."""

    def __init__(self, rows: NDArray[Any]) -> None:
        self.rows = self._store = rows

    def count(self, time_field: str, t_us: int) -> int:
        """How many rows have that time at or before `t_us`."""
        return bisect_right(self.rows[time_field], t_us)  # searchsorted would copy the whole column

    def current(self, time_field: str, t_us: int) -> int:
        """The last row with that time at or before `t_us`, or else the first."""
        return max(self.count(time_field, t_us) - 1, 0)

    def room(self, count: int) -> NDArray[Any]:
        """The rows, then space for `count` more, which `resize` takes in."""
        size = len(self.rows) + count
        if size > len(self._store):
            self._store = np.zeros(2 * size, self.rows.dtype)
            self._store[: len(self.rows)].view(np.uint8)[:] = self.rows.view(np.uint8)
            self.resize(len(self.rows))
        return self._store[:size]

    def resize(self, count: int) -> None:
        self.rows = self._store[:count]

    def extend(self, new: NDArray[Any]) -> None:
        if len(new):
            self.rows = self.room(len(new))
            self.rows[-len(new) :].view(np.uint8)[:] = new.view(np.uint8)  # far faster than field by field

    def forget(self, count: int) -> None:
        self.rows, self._store = self.rows[count:], self._store[count:]
