"""What every tracker promises. Subclass `TrackerContract` in a pytest file and supply two fixtures."""

from copy import deepcopy
from typing import get_args

import numpy as np
import pytest

from gazerig.core.abilities import Calibrates, SeesHead, TakesMarkers
from gazerig.core.clock import Clock
from gazerig.core.errors import TrackerError
from gazerig.core.samples import EYE_COLUMNS, TIME_COLUMNS, Samples
from gazerig.core.tracker import Eyes, Tracker


def collect(tracker: Tracker, clock: Clock, seconds: float, step_s: float = 0.02) -> Samples:
    """Read at a steady pace for a while."""
    blocks, start_us = [], clock.now_us()
    for step in range(1, round(seconds / step_s) + 1):
        clock.sleep_until(start_us + round(step * step_s * 1e6))
        blocks.append(tracker.read())
    return Samples.concatenate(blocks)


class TrackerContract:
    """The tests that every tracker must pass. Subclass it in a pytest file, and supply two fixtures.

    They are `clock`, and `tracker`, which is open on that clock, not started, and has gaze to give.

    Attributes
    ----------
    delay_s : float
        The longest that a sample may take to arrive, or a device to obey.
    """

    delay_s = 0.02

    def test_describes_itself(self, tracker: Tracker) -> None:
        assert tracker.info.name
        assert tracker.info.rate_hz > 0
        assert tracker.info.eyes in get_args(Eyes)

    def test_gives_nothing_before_start(self, tracker: Tracker, clock: Clock) -> None:
        assert len(collect(tracker, clock, 0.1)) == 0

    def test_columns_have_their_types_and_lost_is_nan(self, tracker: Tracker, clock: Clock) -> None:
        tracker.start()
        samples = collect(tracker, clock, 0.3 + self.delay_s)
        columns = samples.columns()
        assert not samples.lost.all()
        assert all(columns[name].dtype == np.int64 for name in TIME_COLUMNS)
        assert all(columns[name].dtype == np.float32 for name in EYE_COLUMNS)
        assert all(column.shape == (len(samples),) for column in columns.values())
        for eye in ("left", "right"):
            x_px, y_px = columns[f"{eye}_x_px"], columns[f"{eye}_y_px"]
            assert np.array_equal(np.isnan(x_px), np.isnan(y_px))
            assert not ((x_px == 0) & (y_px == 0)).any()
            assert not (columns[f"{eye}_pupil"] <= 0).any()

    def test_gives_every_sample_once_in_order_on_the_runs_clock(self, tracker: Tracker, clock: Clock) -> None:
        start_us = clock.now_us()
        tracker.start()
        samples = collect(tracker, clock, 0.5 + self.delay_s, step_s=0.007)
        span_s = (samples.t_us[-1] - samples.t_us[0]) / 1e6
        assert (np.diff(samples.t_us) >= 0).all()
        assert start_us - self.delay_s * 1e6 <= samples.t_us[0] <= samples.t_us[-1] <= clock.now_us()
        assert span_s >= 0.4 - self.delay_s
        assert len(samples) - 1 == pytest.approx(span_s * tracker.info.rate_hz, rel=0.05, abs=2)

    def test_values_are_in_the_units_and_eyes_that_it_names(self, tracker: Tracker, clock: Clock) -> None:
        tracker.start()
        samples, info = collect(tracker, clock, 0.3 + self.delay_s), tracker.info
        assert not any(np.isinf(column).any() for column in samples.columns().values()), "lost is NaN"
        assert np.nanmax(np.abs(samples.gaze_px())) > 1, "gaze is in pixels, not fractions of the screen"
        device_span_us, span_us = np.ptp(samples.device_t_us), np.ptp(samples.t_us)
        assert span_us / 2 < device_span_us < span_us * 2, "the device's stamp is in microseconds"
        if info.pupil_unit == "mm":
            pupils_mm = np.append(samples.left_pupil, samples.right_pupil)
            pupils_mm = pupils_mm[~np.isnan(pupils_mm)]
            assert not len(pupils_mm) or 1 <= np.median(pupils_mm) <= 10, "the pupil is in millimetres"
        if info.eyes == "cyclopean":
            assert np.array_equal(samples.left_x_px, samples.right_x_px, equal_nan=True), (
                "one point fills both eyes"
            )
        elif info.eyes != "both":
            other_x_px = samples.right_x_px if info.eyes == "left" else samples.left_x_px
            assert np.isnan(other_x_px).all(), "the eye that is not followed is NaN"

    def test_a_read_never_waits_repeats_or_changes_an_earlier_block(
        self, tracker: Tracker, clock: Clock
    ) -> None:
        tracker.start()
        blocks, copies, waits_us = [], [], []
        for _ in range(6):
            clock.sleep_until(clock.now_us() + round((0.05 + self.delay_s / 6) * 1e6))
            for _ in range(2):  # the second finds nothing new
                asked_us = clock.now_us()
                blocks.append(tracker.read())
                waits_us.append(clock.now_us() - asked_us)
                copies.append(deepcopy(blocks[-1]))
                assert (blocks[-1].t_us <= clock.now_us()).all(), "no stamp lies in the future"
        assert np.median(waits_us[1::2]) < 5_000, "read() does not wait for a sample"
        assert blocks == copies, "a block does not share a buffer with later ones"
        if tracker.info.rate_hz <= 500:  # above that, a clock of whole milliseconds may repeat itself
            stamps_us = Samples.concatenate(blocks).device_t_us
            assert len(np.unique(stamps_us)) == len(stamps_us), "no sample comes twice"

    def test_stamps_say_when_a_sample_was_taken_not_read(self, tracker: Tracker, clock: Clock) -> None:
        tracker.start()
        seconds = 0.4 + 2 * self.delay_s
        assert np.ptp(collect(tracker, clock, seconds, step_s=seconds).t_us) >= 200_000

    def test_abilities_are_safe_to_use_and_leave_it_running(self, tracker: Tracker, clock: Clock) -> None:
        tracker.start()
        if isinstance(tracker, Calibrates):
            tracker.end_calibration()
        if isinstance(tracker, TakesMarkers):
            tracker.mark('a "quoted" märker\non two lines')
        assert len(collect(tracker, clock, 0.2 + self.delay_s))
        if isinstance(tracker, SeesHead) and (head := tracker.head_position()):
            assert all(eye is None or np.isfinite(eye).all() for eye in (head.left, head.right))
        assert tracker.trouble is None
        assert tracker.dropped == sum(notice.dropped for notice in tracker.take_notices())

    def test_a_rare_read_loses_nothing(self, tracker: Tracker, clock: Clock) -> None:
        tracker.start()
        seconds = 0.5 + 2 * self.delay_s
        assert len(collect(tracker, clock, seconds, step_s=seconds)) >= 0.45 * tracker.info.rate_hz

    def test_stop_keeps_what_was_unread_and_then_gives_nothing(self, tracker: Tracker, clock: Clock) -> None:
        tracker.start()
        clock.sleep_until(clock.now_us() + round((0.3 + 2 * self.delay_s) * 1e6))
        tracker.stop()
        assert len(tracker.read()) >= 0.25 * tracker.info.rate_hz
        assert len(collect(tracker, clock, 0.1)) == 0

    def test_restarts_without_samples_from_the_pause(self, tracker: Tracker, clock: Clock) -> None:
        tracker.start()
        collect(tracker, clock, 0.1)
        tracker.stop()
        collect(tracker, clock, 0.2 + 2 * self.delay_s)
        restart_us = clock.now_us()
        tracker.start()
        assert collect(tracker, clock, 0.2 + self.delay_s).t_us[0] >= restart_us - self.delay_s * 1e6

    def test_start_stop_and_close_can_be_repeated(self, tracker: Tracker, clock: Clock) -> None:
        tracker.stop()
        tracker.start()
        tracker.start()
        assert (
            len(collect(tracker, clock, 0.2 + self.delay_s))
            <= (0.3 + 2 * self.delay_s) * tracker.info.rate_hz
        )
        for call in (tracker.stop, tracker.stop, tracker.close, tracker.close):
            call()

    def test_is_closed_after_a_with_block(self, tracker: Tracker) -> None:
        with tracker as entered:
            entered.start()
        for call in (tracker.read, tracker.start):
            with pytest.raises(TrackerError, match="closed"):
                call()
