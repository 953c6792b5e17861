"""The last few seconds of gaze, for whatever on the screen follows it."""

import math
from collections import deque

from gazerig.core.samples import Samples

_KEPT_US = 3_000_000


class RecentGaze:
    """`heard_us` is when a sample last arrived, valid or not."""

    def __init__(self, now_us: int) -> None:
        self.heard_us = now_us
        self._blocks: deque[Samples] = deque()

    def add(self, block: Samples, now_us: int) -> None:
        if len(block):
            self.heard_us = now_us
            self._blocks.append(block)
            while len(self._blocks) > 1 and self._blocks[0].t_us[-1] < now_us - _KEPT_US:
                self._blocks.popleft()

    @property
    def last(self) -> Samples:
        """The newest sample, however old; empty before the first."""
        return self._blocks[-1][-1:] if self._blocks else Samples.empty()

    def latest_px(self) -> tuple[float, float] | None:
        x_px, y_px = (float(axis[0]) if len(axis) else math.nan for axis in self.last.gaze_px())
        return (x_px, y_px) if math.isfinite(x_px + y_px) else None

    def between(self, start_us: int, end_us: int) -> Samples:
        samples = Samples.concatenate([block for block in self._blocks if block.t_us[-1] >= start_us])
        return samples[(start_us <= samples.t_us) & (samples.t_us < end_us)]
