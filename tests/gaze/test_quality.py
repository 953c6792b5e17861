import numpy as np
import polars as pl
import pytest

from gazerig import Samples, Screen, detect_events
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


def beat_us(rate_hz, seconds=20):
    return np.arange(seconds * rate_hz) * 1e6 / rate_hz


def in_bursts_us(rate_hz, size, apart_us):
    index = np.arange(20 * rate_hz)
    return index // size * size * 1e6 / rate_hz + index % size * apart_us


def tally_of(t_us):
    tally = Tally()
    tally.add(Samples.from_gaze(np.rint(t_us), np.ones(len(t_us)), np.ones(len(t_us))))
    return tally


RNG = np.random.default_rng(0)
STEADY = {
    "10 Hz": beat_us(10),
    "60 Hz, jittery": beat_us(60) + RNG.uniform(-2000, 2000, 1200),
    "300 Hz in whole ms": beat_us(300) // 1000 * 1000,
    "1000 Hz": beat_us(1000),
}
UNEVEN = {
    **{
        f"{rate_hz} Hz in whole ms": beat_us(rate_hz) // 1000 * 1000
        for rate_hz in (400, 600, 750, 1200, 2000)
    },
    "60 Hz on the timer of Windows": beat_us(60) // 15_625 * 15_625,
    "heavy jitter": beat_us(60) + RNG.uniform(-8000, 8000, 1200),
    "webcam": np.cumsum(RNG.lognormal(0, 0.3, 600)) * 33_000,
    "webcam on a display's refresh": np.cumsum(RNG.choice([1, 2, 3], 600, p=[0.15, 0.6, 0.25])) * 16_667.0,
    "pairs at uneven times": np.repeat(np.cumsum([16_667, 33_333] * 400), 2) + np.tile([0, 100], 800),
    "bursts of 4": in_bursts_us(120, 4, 1000),
    "bursts of 50": in_bursts_us(1000, 50, 10),
    "held up, and then all there": np.where((beat_us(60) > 2e6) & (beat_us(60) < 3e6), 3e6, beat_us(60)),
}


@pytest.mark.parametrize("name", STEADY | UNEVEN)
def test_uneven_stamps_are_no_loss_and_a_stall_among_them_is(name):
    t_us = (STEADY | UNEVEN)[name]
    delivered_hz = 1e6 * (len(t_us) - 1) / (t_us[-1] - t_us[0])
    assert (tally_of(t_us).lost_fraction, tally_of(t_us).rate_hz) == (0, pytest.approx(delivered_hz))
    came = (t_us < 5e6) | (t_us > 11e6)
    assert tally_of(t_us[came]).lost_fraction == pytest.approx(1 - came.mean(), abs=0.02)
    assert tally_of(t_us[came]).rate_hz == pytest.approx(delivered_hz, rel=0.03)


@pytest.mark.parametrize("name", STEADY)
@pytest.mark.parametrize("share", [0.02, 0.2, 0.6])
def test_each_sample_that_a_steady_tracker_drops_is_counted(name, share):
    came = np.random.default_rng(1).random(len(STEADY[name])) > share
    came[[0, -1]] = True
    assert tally_of(STEADY[name][came]).missing == np.count_nonzero(~came)


def test_real_stamps_with_nothing_missing_lose_nothing(real_data):
    for name, key in [("lund2013/samples", "recording"), ("gazere/samples_g-rel", "participant")]:
        table = pl.read_csv(
            real_data / f"{name}.csv.gz", columns=[key, "t_ms"], infer_schema=False
        ).drop_nulls()
        for own in table.partition_by(key):
            t_us = own["t_ms"].cast(float).to_numpy() * 1000
            for stretch_us in np.split(t_us, np.flatnonzero(np.abs(np.diff(t_us)) > 1e6) + 1):
                assert tally_of(stretch_us).missing == 0


@pytest.mark.parametrize("rate_hz", [4, 10])
def test_a_slow_tracker_blinks_only_where_it_loses_gaze(rate_hz):
    x_px = np.full(40, 500.0)
    assert not len(detect_events(Samples.from_gaze(beat_us(rate_hz)[:40], x_px, x_px), Screen()).blinks)
    x_px[20] = np.nan
    assert len(detect_events(Samples.from_gaze(beat_us(rate_hz)[:40], x_px, x_px), Screen()).blinks) == 1
