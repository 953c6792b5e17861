import math

import numpy as np
import pytest

from gazerig import Samples, Screen
from gazerig.gaze.accuracy import angle_deg, point_error

SCREEN = Screen(1000, 1000, 1000, 1000, 500)  # a pixel is a millimetre


def test_angles_worked_by_hand():
    assert angle_deg((500, 500), (1000, 500), SCREEN) == pytest.approx(45)
    assert angle_deg((990, 500), (1000, 500), SCREEN) == pytest.approx(45 - math.degrees(math.atan(0.98)))


def test_planted_offset_noise_and_loss_come_back():
    random, count = np.random.default_rng(0), 20_000
    one_degree_px = 500 * math.tan(math.radians(1))
    x_px, y_px = 500 + random.normal((one_degree_px, 0), 0.1 * one_degree_px, (count, 2)).T
    x_px[:2000] = y_px[:2000] = np.nan
    error = point_error(
        Samples.from_gaze(np.arange(count), x_px, y_px), (500, 500), SCREEN, samples_due=24_000
    )
    assert error.accuracy_deg == pytest.approx(1, abs=0.01)
    assert error.precision_sd_deg == pytest.approx(0.1 * math.sqrt(2), rel=0.02)
    assert error.precision_rms_deg == pytest.approx(0.2, rel=0.02)
    assert error.lost_fraction == pytest.approx(0.25)


def test_no_gaze_gives_no_figures():
    error = point_error(Samples.empty(), (500, 500), SCREEN, samples_due=70)
    assert (error.lost_fraction, error.accuracy_deg, error.precision_rms_deg) == (1, None, None)
