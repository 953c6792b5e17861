"""From a tracker's clock to ours, where the tracker cannot be asked the time and arrivals must tell it.

A sample's delay (arrival minus stamp) is the clocks' offset plus a wait that is never negative. So the offset
follows the lower envelope of the delays: it drops to any delay below it, and otherwise climbs as fast as the
drift may be. The drift is the slope of the edge that bears the lowest delays of the last two minutes.
"""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

_BUCKET_US, _BUCKETS = 1_000_000, 120
_USUAL_DRIFT, _LARGEST_DRIFT = 150e-6, 6000e-6
_LEAST_ERROR_US, _LARGEST_ERROR_US = 100, 4000  # of a second's lowest delay, above the envelope
_LEAST_STEP_US, _STEP_BUCKETS, _SURE_BUCKETS = 2000, 3, 10
_LONGEST_USUAL_WAIT_US, _LARGEST_EXCESS_US = 50_000, 450
_AGREEING_DELAYS, _AGREEMENT_US = 10, 500


class _Delay(NamedTuple):
    device_us: int
    delay_us: int


class ClockFit:
    """Is given the samples in order, each once.

    Attributes
    ----------
    usual_wait_us : float
        How far above the envelope the latest samples arrived.
    """

    def __init__(self) -> None:
        self.usual_wait_us = self._excess_us = 0.0
        self._climb = self._expected_climb = _USUAL_DRIFT
        self._lowest: deque[_Delay] = deque(maxlen=_BUCKETS)
        self._bucket: _Delay | None = None
        self._bucket_end_us = 0
        # Times are kept relative to the first, since a float cannot hold every stamp.
        self._origin_us: int | None = None
        self._at_us, self._offset_us = 0, math.inf

    def place(self, device_us: int, arrival_us: int) -> int:
        """Learn from the next sample, and give its time on our clock, which is never after `arrival_us`."""
        if self._origin_us is None:
            self._origin_us = device_us
        device_us -= self._origin_us
        delay_us = arrival_us - device_us
        if self._bucket is None or arrival_us >= self._bucket_end_us:
            if self._bucket:
                self._refit(self._bucket)
            self._bucket, self._bucket_end_us = _Delay(device_us, delay_us), arrival_us + _BUCKET_US
        elif delay_us <= self._bucket.delay_us:
            self._bucket = _Delay(device_us, delay_us)
        self._offset_us = min(self._offset_us + self._climb * (device_us - self._at_us), delay_us)
        self._at_us = device_us
        wait_us = min(delay_us - self._offset_us, _LONGEST_USUAL_WAIT_US)
        self.usual_wait_us += (wait_us - self.usual_wait_us) / 32
        return device_us + round(self._offset_us - self._excess_us)

    def longest_wait_us(self, device_us: int, arrival_us: int) -> float:
        """By the fit so far. It is negative if the sample must have arrived before it was taken."""
        if self._origin_us is None:
            return 0.0
        device_us -= self._origin_us
        ahead_us = device_us - self._at_us
        doubt_us = _LEAST_STEP_US + self.usual_wait_us / 2 + 2 * _USUAL_DRIFT * ahead_us
        return arrival_us - (device_us + self._offset_us + self._climb * ahead_us) + doubt_us

    def restart(self, device_us: int, t_us: int) -> None:
        """The tracker's clock was set anew, and read `device_us` at about `t_us`. Its drift stays."""
        self._origin_us, self._at_us, self._offset_us = device_us, 0, t_us
        self._bucket = None
        self._forget(keep=0)

    def _refit(self, newest: _Delay) -> None:
        self._lowest.append(newest)
        self._forget_before_a_step()
        if len(self._lowest) > _STEP_BUCKETS:
            drift = max(-_LARGEST_DRIFT, min(_bearing_slope(self._lowest), _LARGEST_DRIFT))
            error_us = max(_LEAST_ERROR_US, min(self.usual_wait_us / 3, _LARGEST_ERROR_US))
            doubt = error_us / (newest.device_us - self._lowest[0].device_us)
            self._climb = drift + doubt
            if drift - doubt <= self._expected_climb:  # A few noisy seconds say less than we knew before.
                self._climb = min(self._climb, self._expected_climb)
            if len(self._lowest) == _BUCKETS:
                self._expected_climb = drift + _USUAL_DRIFT / 3
        self._offset_us = min(self._offsets_us())
        # Even the quickest sample waited a little: more on an unsteady link, and less the more we have seen.
        excess_us = min(self.usual_wait_us / 25, _LARGEST_EXCESS_US)
        self._excess_us = excess_us / math.sqrt(max(1, len(self._lowest) / _SURE_BUCKETS))

    def _forget_before_a_step(self) -> None:
        """A lasting change of delay is a small jump of the clock or another route, and not drift."""
        offsets_us = self._offsets_us()
        earlier, latest = offsets_us[:-_STEP_BUCKETS], offsets_us[-_STEP_BUCKETS:]
        if not earlier:
            return
        is_steady = max(latest) - min(latest) < _LEAST_STEP_US
        if is_steady and min(latest) > min(earlier) + _LEAST_STEP_US:
            self._forget(keep=_STEP_BUCKETS)
        elif len(earlier) >= _SURE_BUCKETS and latest[-1] < min(offsets_us[:-1]) - _LEAST_STEP_US:
            self._forget(keep=1)

    def _forget(self, keep: int) -> None:
        while len(self._lowest) > keep:
            self._lowest.popleft()

    def _offsets_us(self) -> list[float]:
        """The highest that the offset can be now, by each second's lowest delay."""
        return [delay_us + self._climb * (self._at_us - device_us) for device_us, delay_us in self._lowest]


def delays_agree(delays_us: Sequence[float]) -> bool:
    """Whether enough of them are as low as the lowest to take it for the clocks' offset."""
    limit_us = min(delays_us) + _AGREEMENT_US
    return sum(delay_us <= limit_us for delay_us in delays_us) >= min(_AGREEING_DELAYS, len(delays_us))


def lower_hull(points: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The corners of the convex hull's underside, for points in order of x."""
    hull: list[tuple[int, int]] = []
    for point in points:
        while len(hull) > 1 and slope(hull[-2], hull[-1]) >= slope(hull[-1], point):
            hull.pop()
        hull.append(point)
    return hull


def slope(earlier: tuple[int, int], later: tuple[int, int]) -> float:
    return (later[1] - earlier[1]) / (later[0] - earlier[0])


def _bearing_slope(delays: Sequence[_Delay]) -> float:
    """The slope of the lower convex hull, halfway along."""
    middle_us = (delays[0].device_us + delays[-1].device_us) / 2
    return next(slope(left, right) for left, right in pairwise(lower_hull(delays)) if right[0] >= middle_us)
