"""From the SDK's clock to the run's.

A reading pairs the moment at which we asked for the SDK's time with the answer. The SDK reads its clock
after we ask, never before, so the true offset lies on or above every reading, and the line that rests on
top of them is off only by the quickest request. The way back, which a busy presenter delays, plays no part.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FIRST_READINGS = 12
_BUCKET_US, _WINDOW_US = 1_000_000, 20_000_000
_SHORTEST_SPAN_US = 4_000_000  # a slope from less would be mostly noise


class _Reading(NamedTuple):
    sdk_us: int
    offset_us: int


class ClockMap:
    def __init__(self) -> None:
        self._best: deque[_Reading] = deque()
        self._count = 0

    @property
    def is_ready(self) -> bool:
        return self._count >= FIRST_READINGS

    def add(self, asked_us: int, sdk_us: int) -> None:
        reading = _Reading(sdk_us, asked_us - sdk_us)
        self._count += 1
        if not self._best or self._best[-1].sdk_us // _BUCKET_US < sdk_us // _BUCKET_US:
            self._best.append(reading)
        elif reading.offset_us > self._best[-1].offset_us and sdk_us >= self._best[-1].sdk_us:
            self._best[-1] = reading
        elif reading.offset_us > self._best[-1].offset_us:  # the best so far was read late
            self._best.pop()
            self.add(asked_us, sdk_us)
        while self._best[0].sdk_us < sdk_us - _WINDOW_US:
            self._best.popleft()

    def to_run_us(self, sdk_us: NDArray[np.int64]) -> NDArray[np.int64]:
        anchor, slope = self._line()
        return sdk_us + anchor.offset_us + np.rint((sdk_us - anchor.sdk_us) * slope).astype(np.int64)

    def _line(self) -> tuple[_Reading, float]:
        """The edge of the upper hull that spans the middle."""
        first_us, last_us = self._best[0].sdk_us, self._best[-1].sdk_us
        if last_us - first_us < _SHORTEST_SPAN_US:
            return max(self._best, key=lambda reading: reading.offset_us), 0.0
        hull: list[_Reading] = []
        for reading in self._best:
            while len(hull) > 1 and _slope(hull[-2], hull[-1]) <= _slope(hull[-1], reading):
                hull.pop()
            hull.append(reading)
        after = next(index for index, corner in enumerate(hull) if 2 * corner.sdk_us > first_us + last_us)
        return hull[after], _slope(hull[after - 1], hull[after])


def _slope(earlier: _Reading, later: _Reading) -> float:
    return (later.offset_us - earlier.offset_us) / (later.sdk_us - earlier.sdk_us)
