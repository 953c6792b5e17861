import numpy as np
import pytest

from gazerig import Samples
from gazerig.gaze.quality import Tally


@pytest.mark.parametrize("rate_hz", [30, 60, 300, 1200, 2000])
def test_the_rate_survives_whole_millisecond_stamps_and_a_gap(rate_hz):
    t_ms = np.floor(np.arange(6000) * 1000 / rate_hz) + 5000 * (np.arange(6000) > 2500)
    tally = Tally()
    tally.add(Samples.from_gaze(t_ms * 1000, np.ones(6000), np.ones(6000)))
    assert tally.rate_hz == pytest.approx(rate_hz, rel=0.002)


def test_a_sample_is_lost_only_when_both_eyes_are():
    left, right = [1, np.nan, 1, np.nan], [3, 3, np.nan, np.nan]
    columns = {"left_x_px": left, "left_y_px": left, "right_x_px": right, "right_y_px": right}
    samples, tally = Samples.from_columns({"t_us": range(4), **columns}), Tally()
    tally.add(samples)
    assert tally.lost_fraction == 0.25
    np.testing.assert_array_equal(samples.gaze_px()[0], [2, 3, 1, np.nan])
