import numpy as np
import pytest

import gazerig
from gazerig.core.viewport import Viewport
from gazerig.drivers.eyelink.rows import ROW, HostPixels, to_samples
from gazerig.testing.contract import TrackerContract, collect


def truth(options, seconds):
    clock = gazerig.VirtualClock()
    with gazerig.open_tracker(f"sim?{options}", clock=clock) as sim:
        sim.start()
        clock.advance(seconds + 0.1)
        return sim.read()


def until_stopped(tracker, clock, seconds, step_s=0.1):
    samples = collect(tracker, clock, seconds, step_s)
    tracker.stop()
    return gazerig.Samples.concatenate([samples, tracker.read()])


@pytest.mark.slow
class TestTheContract(TrackerContract):
    @pytest.fixture(params=["rate=250", "device=eyelink-1000&rate=2000&eyes=left"])
    def tracker(self, request, clock):
        with gazerig.open_tracker(f"emulated:eyelink?{request.param}", clock=clock) as tracker:
            yield tracker


@pytest.mark.parametrize("halves", ["flag", "added"])
def test_at_2000_hz_every_sample_comes_with_its_half_millisecond(emulated, clock, halves):
    options = "device=eyelink-1000&rate=2000"
    tracker = emulated(f"{options}&halves={halves}")
    ours, true = until_stopped(tracker, clock, 1), truth(options, 1.1)
    true = true[(true.t_us >= ours.t_us[0]) & (true.t_us <= ours.t_us[-1])]
    assert (len(ours) >= 2000, tracker.dropped) == (True, 0)
    np.testing.assert_array_equal(ours.t_us, true.t_us)
    assert set(np.diff(ours.device_t_us)) == {500}
    for name in ("left_x_px", "left_y_px", "right_x_px", "right_y_px"):
        np.testing.assert_allclose(getattr(ours, name), getattr(true, name), atol=0.051)


def test_rows_worked_by_hand():
    lost, untracked = (-32768, -32768, 0), (np.nan,) * 3
    rows = [
        (5000, 0x8000, (10.5, 20, 900), untracked),
        (5000, 0x8002, lost, untracked),
        (5001, 0x8000, (10, 20, 0), untracked),
        (5001.5, 0x8002, (-40, 20, 900), untracked),
    ]
    then, now = (
        Viewport(100, 100, gazerig.Box(0, 0, 0.5, 0.5)),
        Viewport(100, 100, gazerig.Box(0.1, 0, 0.6, 0.5)),
    )
    samples = to_samples(np.array(rows, ROW), np.arange(4), HostPixels(then, now))
    assert samples.device_t_us.tolist() == [5_000_000, 5_000_500, 5_001_000, 5_001_500]
    np.testing.assert_allclose(samples.left_x_px, [-9.5, np.nan, np.nan, -60], rtol=1e-6)
    np.testing.assert_array_equal(samples.left_pupil, [900, np.nan, np.nan, 900])
    assert np.isnan(samples.right_x_px).all()


@pytest.mark.parametrize("faults", ["drift:100,jitter:20", "drift:-100,duplicate@0+30,split@0+30,burst@3+1"])
def test_stamps_stay_within_a_millisecond_and_nothing_is_lost(emulated, clock, faults):
    tracker = emulated(f"rate=60&faults={faults}")
    ours, true = until_stopped(tracker, clock, 20, 0.25), truth("rate=60", 21)
    true = true[true.t_us.searchsorted(ours.t_us[0] - 8000) :][: len(ours)]
    assert (len(ours) >= 1198, tracker.dropped, tracker.trouble) == (True, 0, None)
    assert np.abs(ours.t_us - true.t_us).max() <= 1000


@pytest.mark.slow
@pytest.mark.parametrize("size_ms", [5000, -5000, -60_000])
@pytest.mark.parametrize("at_s", [0.96, 1.0, 1.05, 1.1, 1.16, 1.22])  # in every phase of the clock's readings
def test_a_step_of_the_hosts_clock_moves_no_stamp(emulated, clock, size_ms, at_s):
    ours = until_stopped(emulated(f"faults=jump:{size_ms}@{at_s}"), clock, 2)
    true = truth("", 3)
    np.testing.assert_array_equal(ours.t_us, true.t_us[true.t_us.searchsorted(ours.t_us[0]) :][: len(ours)])
    assert len(ours) >= 239


@pytest.mark.slow
@pytest.mark.parametrize(
    ("faults", "trouble"),
    [
        ("unplug@1+2", "link to the EyeLink Host is lost"),
        ("host-stop@1", "stopped at the EyeLink Host"),
        ("crash@1", "Pylink crashed"),
        ("stall@1+3", "no samples"),
    ],
)
def test_it_comes_back_by_itself_and_counts_what_it_missed(emulated, clock, faults, trouble):
    tracker = emulated(f"device=eyelink-1000&rate=250&eyes=left&faults={faults}")
    samples = until_stopped(tracker, clock, 6, 0.2)
    notices = tracker.take_notices()
    assert trouble in " ".join(notice.message for notice in notices)
    assert "restored" in [notice.kind for notice in notices]
    assert tracker.dropped > 0
    assert len(samples) + tracker.dropped == pytest.approx(1500, abs=3)
    assert np.isnan(samples.right_x_px).all()
    assert np.nanmax(samples.left_x_px[-250:]) > 100


def test_check_and_its_saved_traffic_agree(tmp_path):
    address = "emulated:eyelink?device=eyelink-1000&pupil=diameter&faults=garbage@0.2+0.2"
    live = gazerig.check(address, seconds=0.5, save_traffic=tmp_path / "t.jsonl")
    again = gazerig.check(f"eyelink?traffic={tmp_path / 't.jsonl'}", seconds=0.5)
    assert live["dropped"] == pytest.approx(20, abs=12)
    assert live["samples"] + live["dropped"] == pytest.approx(500, abs=3)
    assert (again["samples"], again["dropped"]) == pytest.approx((live["samples"], live["dropped"]), abs=3)
