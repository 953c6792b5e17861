"""The mouse as a tracker, for trying an experiment by hand."""

import math
from collections.abc import Callable

import numpy as np

from gazerig.core.clock import Clock
from gazerig.core.samples import Samples
from gazerig.core.tracker import Tracker, TrackerInfo

Pointer = Callable[[], tuple[float, float] | None]
_LONGEST_UNSEEN_US = 250_000


class MouseTracker(Tracker):
    """Samples `pointer` at a steady rate. Outside the window, where it gives None, gaze is lost.

    The pointer is seen only at each read, so the samples since the last read all get that position. Those
    more than 250 ms old are lost, or a freeze would pass for one long fixation.
    """

    def __init__(self, pointer: Pointer, clock: Clock, rate_hz: float = 120) -> None:
        self.info = TrackerInfo("mouse", rate_hz, "cyclopean", pupil_unit=None, simulated=True)
        self._pointer, self._clock = pointer, clock
        self._period_us = 1e6 / rate_hz
        self._origin_us = self._count = 0

    def _start(self) -> None:
        self._origin_us, self._count = self._clock.now_us(), 1

    def _read(self) -> Samples:
        due = math.floor((self._clock.now_us() - self._origin_us) / self._period_us) + 1
        if due <= self._count:
            return Samples.empty()
        t_us = self._origin_us + (np.arange(self._count, due) * self._period_us).astype(np.int64)
        self._count = due
        x_px, y_px = self._pointer() or (np.nan, np.nan)
        is_seen = t_us >= t_us[-1] - _LONGEST_UNSEEN_US
        return Samples.from_gaze(t_us, np.where(is_seen, x_px, np.nan), np.where(is_seen, y_px, np.nan))
