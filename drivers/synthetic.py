"""A tracker whose samples come from a simulation."""

from gazerig.core.clock import Clock
from gazerig.core.samples import Samples
from gazerig.core.tracker import GazeSource, Tracker


class SyntheticTracker(Tracker):
    def __init__(self, source: GazeSource, clock: Clock) -> None:
        self.info = source.info
        self._source, self._clock = source, clock

    def _start(self) -> None:
        self._source.start(self._clock.now_us())

    def _read(self) -> Samples:
        return self._source.measure(self._clock.now_us())
