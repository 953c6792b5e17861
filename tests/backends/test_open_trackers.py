"""Runs on a tracker that the caller has opened."""

import inspect

import numpy as np
import polars as pl
import pytest

import gazerig
from gazerig import Block, Experiment, InputError, Screen, Stimulus
from gazerig.backends.trackers import find_backend
from gazerig.core.page import Box
from gazerig.core.viewport import Viewport
from gazerig.presenter.rig import HeadlessMonitor
from gazerig.testing import VirtualRig

TEXTS = ["The king pressed his ring into the warm wax.", "Harbour seals rest on the sandbanks."]
READING = Experiment(calibration={"points": 5}, steps=[Block(stimuli=[Stimulus(text=t) for t in TEXTS])])
BRIEF = Experiment(steps=[Block(stimuli=[Stimulus(text=t) for t in TEXTS], duration_ms=100, cross_ms=0)])


def run(experiment, tracker, out, **options):
    return gazerig.present(
        experiment, tracker=tracker, participant="p1", out=out, **{"headless": True} | options
    )


class Ticker(gazerig.Tracker):
    """Samples every millisecond of `time`, and gives the time of each as its x."""

    info = gazerig.TrackerInfo("ticker", 1000, "cyclopean", None, simulated=True)

    def __init__(self, time, *, tell):
        self._time, self.marks = time, []
        if tell:
            self.clock = time

    def _start(self):
        self._next_us = self._time.now_us()

    def _read(self):
        t_us = np.arange(self._next_us, self._time.now_us() + 1, 1000)
        self._next_us += 1000 * len(t_us)
        return gazerig.Samples.from_gaze(t_us, np.full(len(t_us), 5.0), np.full(len(t_us), 5.0))

    def mark(self, text):
        self.marks.append((self._time.now_us(), text))


def stop_at_second_text(monkeypatch):
    show, seen = HeadlessMonitor.show, []

    def failing(monitor, frame):
        seen.append(frame.scene.kind)
        if frame.scene.kind == "text" and seen.count("text") == 2:
            raise KeyboardInterrupt
        return show(monitor, frame)

    monkeypatch.setattr(HeadlessMonitor, "show", failing)


@pytest.mark.parametrize("clock", [None, gazerig.VirtualClock(7_000_000)], ids=["real", "virtual"])
def test_an_open_simulation_gives_the_recording_of_its_address(clock, tmp_path):
    screen = Screen(1280, 720)
    expected = run(READING, "sim?seed=4", tmp_path / "address", screen=screen)
    with gazerig.open_tracker("sim?seed=4", clock=clock, screen=screen) as tracker:
        found = run(READING, tracker, tmp_path / "open")
        tracker.start()
    assert found.table("samples").equals(expected.table("samples"))
    assert found.sources[0].manifest.settings == expected.sources[0].manifest.settings
    with pytest.raises(gazerig.TrackerError, match="closed"):
        run(READING, tracker, tmp_path / "closed")


def test_a_started_tracker_lends_its_virtual_clock_and_stays_started(tmp_path):
    clock = gazerig.VirtualClock()
    tracker = Ticker(clock, tell=True)
    tracker.start()
    clock.advance(50)
    data = run(BRIEF, tracker, tmp_path / "out")
    samples = data.table("samples")
    assert samples["t_us"].equals(samples["device_t_us"], check_names=False)
    assert (samples["t_us"].min(), samples["t_us"].max()) == (50e6, pytest.approx(clock.now_us(), abs=1000))
    assert [t_us for t_us, text in tracker.marks] == data.table("screens").filter(kind="text")[
        "start_us"
    ].to_list()
    assert data.sources[0].manifest.settings["tracker_address"] == "python:Ticker"
    clock.advance(1)
    assert len(tracker.read()) == pytest.approx(1000, abs=1)


def test_a_new_tracker_resumes_later_than_all_that_is_stored(tmp_path, monkeypatch):
    stop_at_second_text(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        run(BRIEF, Ticker(gazerig.VirtualClock(90_000_000), tell=True), tmp_path / "out")
    with pytest.raises(InputError, match="tracker, name"):
        run(BRIEF, "sim", tmp_path / "out", resume=True)
    data = run(None, Ticker(gazerig.VirtualClock(), tell=True), tmp_path / "out", resume=True)
    assert (data.complete, len(data.table("trials"))) == (True, 2)
    assert data.table("samples")["t_us"].is_sorted()


@pytest.mark.parametrize(("tell", "within_us"), [(True, 200), (False, 5000)], ids=["its clock", "arrivals"])
def test_stamps_in_real_time_are_moved_to_the_runs_clock(tell, within_us):
    own, runs = gazerig.SystemClock(10**15), gazerig.SystemClock()
    true_shift_us = max(runs.now_us() - own.now_us() for _ in range(20))
    surroundings = gazerig.Surroundings(runs, Screen(), lambda: Viewport(1920, 1080))
    with find_backend(Ticker(own, tell=tell)).connect(surroundings).tracker as tracker:
        tracker.start()
        runs.sleep_until(runs.now_us() + 20_000)
        samples = tracker.read()
    assert len(samples) >= 19
    assert np.abs(samples.t_us - samples.device_t_us - true_shift_us).max() < within_us


def test_a_borrowed_device_follows_the_runs_window_and_then_its_monitor_again(tmp_path, cli):
    cli("check", "emulated:smi", "--seconds", 3, "--save-traffic", tmp_path / "t.jsonl")
    right_half = Viewport(960, 1080, Box(0.5, 0, 1, 1))

    def x_px(*, borrowed):
        clock = gazerig.VirtualClock()
        with gazerig.open_tracker(f"smi:?traffic={tmp_path / 't.jsonl'}", clock=clock) as tracker:
            tracker.start()
            if borrowed:
                lent = find_backend(tracker).connect(
                    gazerig.Surroundings(clock, Screen(), lambda: right_half)
                )
            clock.advance(1)
            during = tracker.read().left_x_px
            if borrowed:
                lent.tracker.close()
            clock.advance(1)
            return during, tracker.read().left_x_px

    (alone, later), (during, after) = x_px(borrowed=False), x_px(borrowed=True)
    assert min(len(during), len(after)) > 100
    np.testing.assert_allclose(during, alone - 960, atol=0.01)
    np.testing.assert_array_equal(after, later)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"real_time": True}, "VirtualClock"), ({"screen": Screen(800, 600)}, "another screen")],
)
def test_a_run_that_cannot_suit_the_tracker_is_refused(simulated_tracker, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run(BRIEF, simulated_tracker, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.gazerig(device="ideal")
@pytest.mark.parametrize("fixture", ["simulated_tracker", "smi_emulator"])
def test_a_fixtures_participant_reads_the_experiment_and_then_their_own_text(fixture, request, tmp_path):
    setup = request.getfixturevalue(fixture)
    tracker = setup.open_tracker() if fixture == "smi_emulator" else setup
    setup.advance(2)
    data = run(READING, tracker, tmp_path / "out")
    words = gazerig.measures(data).words
    assert data.complete
    assert data.table("validations")["accuracy_deg"].max() < 1
    assert (words["total_ms"] > 0).mean() > 0.5
    assert data.table("truth/fixations")["word_index"].max() >= 7
    setup.advance(3)
    assert "keeper" in setup.truth().filter(pl.col("start_us") > data.table("samples")["t_us"].max())["word"]


@pytest.mark.gazerig(device="ideal")
def test_a_fixture_that_was_told_where_to_look_keeps_still(simulated_tracker, tmp_path):
    simulated_tracker.look_at(300, 900)
    simulated_tracker.advance(1)
    samples = run(READING, simulated_tracker, tmp_path / "out").table("samples").drop_nulls("trial")
    assert samples.select("left_x_px", "left_y_px").median().row(0) == pytest.approx((300, 900), abs=40)


def test_check_listens_to_an_open_tracker_and_leaves_it_open(tmp_path):
    tracker = Ticker(gazerig.VirtualClock(), tell=True)
    assert gazerig.check(tracker, seconds=0.5)["rate_hz"] == 1000
    tracker.start()
    with pytest.raises(InputError, match="Give its address"):
        gazerig.check(tracker, save_traffic=tmp_path / "t.jsonl")


@pytest.mark.slow
@pytest.mark.gazerig(screen=Screen(1280, 720))
def test_both_searches_take_a_fixture(simulated_tracker, tmp_path):
    found = gazerig.search(tracker=simulated_tracker, query="seal", out=tmp_path / "a", headless=True)
    seen = gazerig.images(tracker=simulated_tracker, out=tmp_path / "b", headless=True)
    assert len(found.table("trials")) > 1
    assert gazerig.image_searches(seen)["popups"][0] > 1


def test_the_virtual_rig_takes_every_argument_of_present():
    assert {*inspect.signature(VirtualRig.present).parameters} == {
        "self",
        *inspect.signature(gazerig.present).parameters,
    }


def test_a_tracker_without_info_is_refused(tmp_path):
    tracker = Ticker(gazerig.VirtualClock(), tell=True)
    tracker.info = None
    with pytest.raises(InputError, match=r"Ticker needs a gazerig.TrackerInfo"):
        run(BRIEF, tracker, tmp_path / "out")


def test_columns_of_unequal_length_are_refused_where_they_are_made():
    columns = gazerig.Samples.from_gaze([0, 1], [5, 5], [5, 5]).columns()
    with pytest.raises(InputError, match=r"equally long.*left_pupil 1"):
        gazerig.Samples(**columns | {"left_pupil": [3.0]})
