"""Gaze that opens and closes a pop-up. It is timed by the samples' stamps, so any chunking gives the same answer.

The 800 ms are published (Garkavijs et al. 2014). The other times are our choice.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from gazerig.core.page import Box
from gazerig.core.samples import Samples

OPENING_US, GAP_US, CLOSING_US = 800_000, 100_000, 150_000
LONGEST_BLINK_US = 1_000_000
_ELSEWHERE, _LOST = -1, -2


class Dwell:
    """`chosen` becomes the index of the first box that is looked at long enough.

    The box `spent` cannot be chosen until gaze has been seen outside it. `period_us` is the tracker's.
    """

    def __init__(self, boxes: Sequence[Box], period_us: float, spent: int | None = None) -> None:
        self.chosen: int | None = None
        self._boxes, self._period_us, self._spent = boxes, period_us, spent
        self._spans_us: dict[int, tuple[int, int]] = {}

    def feed(self, block: Samples) -> None:
        for t_us, place in _places(block, self._boxes):
            if self.chosen is not None or place in (_LOST, self._spent):
                continue
            self._spent = None
            first_us, last_us = self._spans_us.get(place, (t_us, t_us))
            if t_us - last_us - self._period_us > GAP_US:
                first_us = t_us
            self._spans_us[place] = first_us, t_us
            if place != _ELSEWHERE and t_us - first_us >= OPENING_US:
                self.chosen = place


class Glances:
    """Where gaze goes while `popup` lies over `boxes`.

    Attributes
    ----------
    seconds : dict
        On the visible part of each box, by its index.
    has_left : bool
        Whether gaze has stayed outside the pop-up, or been lost for longer than a blink.
    """

    def __init__(self, popup: Box, boxes: Sequence[Box], period_us: float) -> None:
        self.seconds: dict[int, float] = defaultdict(float)
        self.has_left = False
        self._boxes, self._period_s = [*boxes, popup], period_us / 1e6
        self._away_us: int | None = None
        self._outside_us: int | None = None

    def feed(self, block: Samples) -> None:
        for t_us, place in _places(block, self._boxes):
            if place == len(self._boxes) - 1:
                self._away_us = self._outside_us = None
                continue
            self._away_us = t_us if self._away_us is None else self._away_us
            self.has_left |= t_us - self._away_us >= LONGEST_BLINK_US
            if place != _LOST:
                self._outside_us = t_us if self._outside_us is None else self._outside_us
                self.has_left |= t_us - self._outside_us >= CLOSING_US
            if place >= 0:
                self.seconds[place] += self._period_s


def _places(block: Samples, boxes: Sequence[Box]) -> Iterator[tuple[int, int]]:
    """Each sample's time, and the index of the last box that holds it."""
    x_px, y_px = (axis[:, None] for axis in block.gaze_px())
    left, top, right, bottom = np.array(boxes).reshape(-1, 4).T
    holds = (left <= x_px) & (x_px < right) & (top <= y_px) & (y_px < bottom)
    places = (holds * np.arange(1, len(boxes) + 1)).max(axis=1, initial=0) + _ELSEWHERE
    places[block.lost] = _LOST
    return zip(block.t_us.tolist(), places.tolist(), strict=True)
