"""Events on a page that scrolls, where a fixation is gaze that rests on the page, and not on the screen.

The detector is given steadied gaze: what was measured, plus all the scrolling so far of whatever lay under it. So an
eye that follows its word goes on fixating, and one that rests while the text moves on does not. A look from a fixed
header to the text below is no longer than on the screen, as it would be in the page's own pixels.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.core.views import Views, shifted
from gazerig.gaze.events.assembly import END_POINT_US, angle_deg
from gazerig.gaze.events.detector import Detector, make_detector
from gazerig.gaze.events.tables import Events, Table

_Floats = NDArray[np.float64]
# The page moves in a step at each refresh, and the eye that follows it moves evenly.
_STEP_US = 16_667
_COVERING_DEG = 5.0  # what it counts as when something covers the page under the eye, or uncovers it
_LEAST_SACCADE_DEG = 0.4
_END_TIMES_US = range(0, END_POINT_US + 1, END_POINT_US // 5)  # a saccade's ends are means over this span


class ScrollingDetector(Detector):
    """Set `views` before each stretch, and keep them as far on as the samples. Events lie on the screen.

    A fixation's place is where the eye was halfway through it.
    """

    views: Views
    _steps_us: NDArray[np.int64]
    _sums: _Floats

    def __init__(self, screen: Screen, name: str) -> None:
        super().__init__(screen, name, [None] * 5)
        self._screen, view = screen, self._view[0]
        self._reach_px = view["reach_x_px"].item(), view["reach_y_px"].item()
        view["reach_x_px"] = view["reach_y_px"] = np.inf

    def feed(self, block: Samples) -> Events:
        if not len(block):
            return Events.empty()
        self._check_clock(block.t_us[:1])
        block = self._within_reach(block)
        self._take_steps(block)
        return self._on_screen(super().feed(shifted(block, *self._scrolled_px(block.t_us))))

    def flush(self) -> Events:
        steps = self._steps_us, self._sums
        events = super().flush()
        self._steps_us, self._sums = steps
        events = self._on_screen(events)
        self._reset()
        return events

    def _reset(self) -> None:
        super()._reset()
        self._gaze_px = np.full((2, 1), np.nan)
        self._views_taken = 1
        self._steps_us = np.zeros(0, np.int64)
        self._sums = np.zeros((4, 1))
        """Before each step and after the last: the sums of their sizes, and of their sizes times their times."""

    def _within_reach(self, block: Samples) -> Samples:
        """As the detector itself would judge it, before scrolling carries gaze far from the screen."""
        columns = block.columns()
        for eye in ("left", "right"):
            for axis, centre_px, reach_px in zip("xy", self._screen.centre_px, self._reach_px, strict=True):
                is_far = np.abs(columns[f"{eye}_{axis}_px"] - centre_px) >= reach_px
                for name in (f"{eye}_x_px", f"{eye}_y_px") if is_far.any() else ():
                    columns[name] = np.where(is_far, np.nan, columns[name])
        return Samples.from_columns(columns)

    def _take_steps(self, block: Samples) -> None:
        """How far each new view moved what lay under the last gaze before it."""
        gaze_px = np.array(block.gaze_px(), float)
        is_seen = np.isfinite(gaze_px).all(axis=0)
        gaze_px = np.hstack([self._gaze_px, gaze_px[:, is_seen]])
        self._gaze_px = gaze_px[:, -1:]
        end = int(self.views.t_us.searchsorted(block.t_us[-1], "right"))
        if not len(times_us := self.views.t_us[self._views_taken : end]):
            return
        self._views_taken = end
        under_px = gaze_px[:, block.t_us[is_seen].searchsorted(times_us)]
        before, after = (self.views.scroll_at(t_us, *under_px) for t_us in (times_us - 1, times_us))
        steps_px = np.nan_to_num(after - before)
        steps_px[0, np.isnan(before[0]) != np.isnan(after[0])] = _COVERING_DEG * self._screen.px_per_deg[0]
        self._steps_us = np.append(self._steps_us, times_us)
        terms = np.vstack([steps_px, steps_px * (times_us - self._steps_us[0])])
        self._sums = np.hstack([self._sums[:, :-1], np.hstack([self._sums[:, -1:], terms]).cumsum(axis=1)])

    def _scrolled_px(self, t_us: NDArray[np.int64]) -> _Floats:
        """Shape (2, times). Each step is spread over the refresh after it."""
        if not len(self._steps_us):
            return np.zeros((2, len(t_us)))
        done, begun = (
            self._sums[:, self._steps_us.searchsorted(t, "right")] for t in (t_us - _STEP_US, t_us)
        )
        running = begun - done
        return done[:2] + (running[:2] * (t_us - self._steps_us[0]) - running[2:]) / _STEP_US

    def _on_screen(self, events: Events) -> Events:
        if not (events and len(self._steps_us)):
            return events
        fixations, saccades = events.fixations, events.saccades
        self._move_back(fixations, "", [(fixations["start_us"] + fixations["end_us"]) // 2])
        at_start = self._move_back(saccades, "start_", [saccades["start_us"] - by for by in _END_TIMES_US])
        at_end = self._move_back(saccades, "end_", [saccades["end_us"] + by for by in _END_TIMES_US])
        page_moved, is_shifted = (at_start != at_end).any(axis=0), at_start.any(axis=0) | at_end.any(axis=0)
        ends_px = np.column_stack(
            [saccades[f"{edge}_{axis}_px"] for edge in ("start", "end") for axis in "xy"]
        )
        ends_deg = (ends_px - np.tile(self._screen.centre_px, 2)) / np.tile(self._screen.px_per_deg, 2)
        amplitude_deg = saccades["amplitude_deg"].copy()
        amplitude_deg[is_shifted] = [angle_deg(*ends) for ends in ends_deg[is_shifted].tolist()]
        # Angles were measured far from the screen's centre, where they shrink.
        gain = np.where(is_shifted, amplitude_deg / saccades["amplitude_deg"].clip(1e-20), 1)
        saccades["peak_velocity_deg_s"] *= np.where(page_moved, np.nan, gain)
        saccades["amplitude_deg"] = amplitude_deg
        return Events(fixations, saccades[~page_moved | (amplitude_deg >= _LEAST_SACCADE_DEG)], events.blinks)

    def _move_back(self, rows: Table, prefix: str, times_us: list[NDArray[np.int64]]) -> _Floats:
        """By the mean scrolling at each row's times. Returns that at the first of them."""
        scrolled_px = [self._scrolled_px(t_us) for t_us in times_us]
        across_px, down_px = np.mean(scrolled_px, axis=0)
        rows[f"{prefix}x_px"] -= across_px
        rows[f"{prefix}y_px"] -= down_px
        return scrolled_px[0]


class PageDetectors:
    """One detector for still pages and one for those that scroll, each made when it is first needed."""

    def __init__(self, screen: Callable[[], Screen], name: str) -> None:
        self._still = cache(lambda: make_detector(screen(), name))
        self._scrolling = cache(lambda: ScrollingDetector(screen(), name))

    def for_page(self, views: Views | None) -> Detector:
        if views is None:
            return self._still()
        self._scrolling().views = views
        return self._scrolling()
