"""A tracker whose samples come from a simulation."""

from collections import deque
from collections.abc import Sequence

from gazerig.core.abilities import CalibrationOutcome, Point, ShowPoint
from gazerig.core.clock import Clock
from gazerig.core.samples import Samples
from gazerig.core.tracker import GazeSource, Tracker

_IDLE_STEP_US = 60_000_000


class SyntheticTracker(Tracker):
    """`source` must be started. Calibrating takes its steps, and leaves the sensor's error as it is."""

    can_redo_point = True

    def __init__(self, source: GazeSource, clock: Clock, latency_us: int = 0) -> None:
        self._latency_us = latency_us
        self.info = source.info
        self._source, self._clock = source, clock
        self._stopped_us = clock.now_us()
        self._steps: deque[ShowPoint | CalibrationOutcome] = deque()

    def begin_calibration(self, points_px: Sequence[Point], redo: int | None = None) -> None:
        points = [ShowPoint(*point) for point in enumerate(points_px) if redo in (None, point[0])]
        self._steps = deque([*points, CalibrationOutcome()])

    def calibration_step(self) -> ShowPoint | CalibrationOutcome | None:
        return self._steps[0] if self._steps else None

    def collect_point(self) -> None:
        if isinstance(self.calibration_step(), ShowPoint):
            self._steps.popleft()

    def end_calibration(self) -> None:
        self._steps.clear()

    def _start(self) -> None:
        # The sensor runs on unheard, so that what it measures does not depend on when it is read.
        now_us = self._clock.now_us()
        for t_us in (*range(self._stopped_us, now_us, _IDLE_STEP_US), now_us - 1):
            self._source.measure(t_us)

    def _stop(self) -> None:
        self._stopped_us = self._clock.now_us()

    def _read(self) -> Samples:
        # Latency delays a sample's arrival, never its stamp. At a stop, what is on its way arrives too.
        return self._source.measure(self._clock.now_us() - self._latency_us * self._running)
