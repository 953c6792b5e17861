import numpy as np
import pytest

import gazerig
from gazerig.testing.contract import TrackerContract, collect


@pytest.fixture
def clock():
    return gazerig.VirtualClock(start_us=5_000_000)


class TestBuiltInTrackers(TrackerContract):
    @pytest.fixture(
        params=["sim", "sim?device=tobii-1750", "mouse", "replay:{recording}", "replay:{gaze_csv}"]
    )
    def tracker(self, request, clock, recording, gaze_csv):
        address = request.param.format(recording=recording, gaze_csv=gaze_csv)
        with gazerig.open_tracker(address, clock=clock, pointer=lambda: (640, 360)) as tracker:
            yield tracker


def test_mouse_follows_the_pointer_and_is_lost_outside_the_window(clock):
    positions = iter([(10, 20), None, (30, 40)])
    with gazerig.open_tracker("mouse?rate=100", clock=clock, pointer=lambda: next(positions)) as tracker:
        tracker.start()
        samples = collect(tracker, clock, 0.06)
    np.testing.assert_array_equal(samples.gaze_px()[0], [10, 10, np.nan, np.nan, 30, 30])


def test_replay_gives_the_whole_file_in_its_own_rhythm_and_then_nothing(clock, gaze_csv):
    with gazerig.open_tracker(f"replay:{gaze_csv}", clock=clock) as tracker:
        tracker.start()
        samples = collect(tracker, clock, 10)
    np.testing.assert_array_equal(samples.t_us, 5_000_000 + 4000 * np.arange(750))
    np.testing.assert_array_equal(samples.device_t_us, 1_000_000 + 4000 * np.arange(750))
    np.testing.assert_array_equal(samples.left_x_px, 200 + 120 * (np.arange(750) // 75))


def test_replay_gives_a_sample_at_the_very_moment_that_it_is_due(clock, gaze_csv):
    with gazerig.open_tracker(f"replay:{gaze_csv}", clock=clock) as tracker:
        tracker.start()
        clock.advance(0.004)
        tracker.stop()
        assert tracker.read().t_us.tolist() == [5_000_000, 5_004_000]


def test_replay_lays_trials_end_to_end_when_their_clock_restarts(clock, tmp_path):
    (tmp_path / "two.csv").write_text("trial,t_ms,x_px,y_px\na,0,1,1\na,10,2,1\nb,0,3,1\nb,10,4,1\n")
    with gazerig.open_tracker(f"replay:{tmp_path / 'two.csv'}", clock=clock) as tracker:
        tracker.start()
        samples = collect(tracker, clock, 1)
    assert samples.left_x_px.tolist() == [1, 2, 3, 4]
    assert (np.diff(samples.t_us) > 0).all()


def test_sim_reads_on_from_page_to_page_whatever_the_pace_of_reading():
    def two_minutes(step_s):
        clock = gazerig.VirtualClock()
        with gazerig.open_tracker("sim?seed=3&rate=60", clock=clock) as tracker:
            tracker.start()
            return collect(tracker, clock, 120, step_s)

    samples = two_minutes(0.25)
    assert samples == two_minutes(120)
    assert np.nanstd(samples[-1200:].gaze_px()[0]) > 100


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("tobbi", "no tracker 'tobbi'"),
        ("sim?sede=1", "no option 'sede'"),
        ("sim?seed=one", "seed cannot be 'one'"),
        ("sim?seed=1&seed=2", "each option once"),
        ("sim?rate=1e9", "from 10 to 10000"),
        ("sim?device=eyelink", "tobii-1750"),
        ("sim:fast", "nothing after a colon"),
        ("mouse", "needs a window"),
        ("replay:", "Say what to replay"),
        ("replay:missing.csv", "does not exist"),
    ],
)
def test_a_wrong_address_is_an_error_and_never_a_simulation(address, message):
    with pytest.raises(gazerig.InputError, match=message):
        gazerig.open_tracker(address)


def test_another_package_adds_a_tracker_by_entry_point(tmp_path, monkeypatch, clock):
    (tmp_path / "lab_tracker.py").write_text(
        "from gazerig.drivers.mouse import MouseTracker\n"
        "def open_it(address, surroundings):\n"
        "    x_px = address.read_options(x=float)['x']\n"
        "    return MouseTracker(lambda: (x_px, 5), surroundings.clock)\n"
    )
    (metadata := tmp_path / "lab_tracker-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: lab-tracker\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[gazerig.trackers]\nlab = lab_tracker:open_it\n")
    monkeypatch.syspath_prepend(tmp_path)
    with gazerig.open_tracker("lab?x=77", clock=clock) as tracker:
        tracker.start()
        assert set(collect(tracker, clock, 0.1).left_x_px) == {77}
