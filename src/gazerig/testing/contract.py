"""What every tracker promises. Subclass `TrackerContract` in a pytest file and supply two fixtures."""

import numpy as np
import pytest

from gazerig.core.clock import Clock
from gazerig.core.errors import TrackerError
from gazerig.core.samples import EYE_COLUMNS, TIME_COLUMNS, Samples
from gazerig.core.tracker import Tracker


def collect(tracker: Tracker, clock: Clock, seconds: float, step_s: float = 0.02) -> Samples:
    """Read at a steady pace for a while."""
    blocks, start_us = [], clock.now_us()
    for step in range(1, round(seconds / step_s) + 1):
        clock.sleep_until(start_us + round(step * step_s * 1e6))
        blocks.append(tracker.read())
    return Samples.concatenate(blocks)


class TrackerContract:
    """Needs the fixtures `clock`, and `tracker`: open on that clock, not started, with gaze to give.

    Attributes
    ----------
    delay_s : float
        The longest that a sample may take to arrive, or a device to obey.
    """

    delay_s = 0.02

    def test_describes_itself(self, tracker: Tracker) -> None:
        assert tracker.info.name
        assert tracker.info.rate_hz > 0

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
