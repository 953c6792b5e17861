"""Stored samples as a tracker."""

from dataclasses import replace

import numpy as np

from gazerig.core.clock import Clock
from gazerig.core.samples import Samples
from gazerig.core.tracker import Tracker, TrackerInfo


class ReplayTracker(Tracker):
    """Gives each sample when its time comes, then falls silent. `stop` pauses the playback.

    `origin_us` is the stored time that plays at `start`; by default, that of the first sample. Only
    `t_us` is moved, by `shift_us`; the device's own stamps stay as they were stored.
    """

    def __init__(
        self, samples: Samples, info: TrackerInfo, clock: Clock, origin_us: int | None = None
    ) -> None:
        self.info = info
        self.shift_us = 0
        self._clock = clock
        self._remaining = samples
        self._position_us = origin_us if origin_us is not None else int(samples.t_us[:1].sum())

    def cue(self, samples: Samples, start_us: int) -> None:
        """From `start_us` on the clock, play these samples in place of the rest."""
        self._unread = Samples.concatenate([self._unread, self._until(start_us - 1)])
        self._remaining = samples
        self.shift_us = start_us - int(samples.t_us[:1].sum())

    def _start(self) -> None:
        self.shift_us = self._clock.now_us() - self._position_us

    def _read(self) -> Samples:
        return self._until(self._clock.now_us())

    def _until(self, t_us: int) -> Samples:
        self._position_us = t_us - self.shift_us
        count = int(np.searchsorted(self._remaining.t_us, self._position_us, side="right"))
        if not count:
            return Samples.empty()
        block, self._remaining = self._remaining[:count], self._remaining[count:]
        return replace(block, t_us=block.t_us + self.shift_us)
