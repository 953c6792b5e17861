import numpy as np
import pytest

from gazerig import Samples
from gazerig.gaze.quality import Tally
from gazerig.gaze.words import OFF_TEXT, nearest_words

BOXES = [(0, 0, 40, 20), (50, 0, 90, 20), (0, 20, 90, 40)]


@pytest.mark.parametrize(
    ("point", "word"),
    [
        pytest.param((10, 10), 0, id="inside"),
        pytest.param((44, 5), 0, id="first half of a space"),
        pytest.param((46, 5), 1, id="second half of a space"),
        pytest.param((10, 20), 2, id="a shared edge goes to the later box"),
        pytest.param((60, -30), 1, id="a line and a half away"),
        pytest.param((60, -31), OFF_TEXT, id="further"),
        pytest.param((np.nan, 5), OFF_TEXT, id="lost"),
    ],
)
def test_a_fixation_goes_to_the_nearest_word_within_reach(point, word):
    assert nearest_words([point[0]], [point[1]], BOXES).tolist() == [word]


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
