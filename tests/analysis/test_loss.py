"""Loss, gaps, freezes and skips, from the run to the table of trials."""

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import gazerig
from gazerig import Block, Experiment, Question, Screen, Stimulus
from gazerig.core.scene import InputEvent
from gazerig.drivers.mouse import MouseTracker
from gazerig.presenter.rig import HeadlessMonitor, NoInput
from gazerig.simulator.sensor import Sensor
from gazerig.storage.freezes import frozen_ms_by_trial

TEXT = Stimulus(text="Harbour seals rest on sandbanks at low tide, and slip into the water as it rises. " * 4)


def experiment(trials=2, **block):
    """Its first cross comes at 3 s. Trial 0 is then on display from 3.5 to 7.5 s, and trial 1 from 8 to 12."""
    block = {"duration_ms": 4000, "cross_ms": 500} | block
    return Experiment(calibration={"points": 0}, steps=[Block(stimuli=[TEXT] * trials, **block)])


def run(folder, tracker, chosen=None, *, freezes=(), operator=(), **options):
    """`freezes` are (start_s, seconds), and `operator` is (at_s, kind). Also gives when the sensor sampled."""
    freezes, operator, taken_us = sorted(freezes), sorted(operator), []
    measure = Sensor.measure

    def spy(sensor, until_us):
        block = measure(sensor, until_us)
        taken_us.extend(block.t_us.tolist())
        return block

    def wait(no_input, until_us):
        clock = no_input.clock
        clock.sleep_until(min([until_us, *(round(at_s * 1e6) for at_s, _ in freezes[:1] + operator[:1])]))
        if freezes and clock.now_us() >= round(freezes[0][0] * 1e6):
            clock.advance(freezes.pop(0)[1])
        if operator and clock.now_us() >= round(operator[0][0] * 1e6):
            return [InputEvent(clock.now_us(), operator.pop(0)[1], "f3")]
        return []

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Sensor, "measure", spy)
        patch.setattr(NoInput, "wait", wait)
        chosen = chosen or experiment()
        data = gazerig.present(
            chosen, tracker=tracker, participant="p1", out=folder, headless=True, **options
        )
    return data, np.array(taken_us)


def trials_of(data, *columns):
    return gazerig.measures(data).trials.select(columns).rows()


def seconds(least, most):
    return st.integers(round(100 * least), round(100 * most)).map(lambda hundredths: hundredths / 100)


def episode(kind, sizes, longest_s):
    size = st.just("") if sizes is None else sizes.map(":{:g}".format)
    return st.builds(f"{kind}{{}}@{{}}+{{}}".format, size, seconds(3, 12), seconds(0.02, longest_s))


FAULTS = st.lists(
    st.one_of(
        episode("stall", None, 0.9),
        episode("stall", None, 5),
        episode("unplug", None, 3),
        episode("burst", None, 2),
        episode("garbage", seconds(0.01, 0.9), 9),
        episode("duplicate", seconds(0.1, 1), 9),
        episode("split", seconds(0.1, 1), 9),
        episode("one-eye", None, 5),
        episode("jitter", st.integers(1, 40), 9),
        episode("drift", st.integers(-500, 500), 9),
        episode("jump", st.sampled_from([-5000, -40, 300, 5000]), 0.02),
    ),
    min_size=1,
    max_size=6,
)
FREEZES = st.lists(st.tuples(seconds(3, 12), seconds(0.3, 6)), max_size=2)
DEVICES = st.sampled_from(["ideal&rate=60", "tobii-tx300&rate=120", "tobii-x2-60", "ideal&rate=250"])
FIVE_STALLS = [f"stall@{3.6 + 0.75 * number:g}+0.47" for number in range(5)]


def check_loss(tracker, folders, faults, freezes, device):
    """The truth is what the sensor took while the stimulus was up, against the gaze that was stored."""
    address = f"{tracker}?device={device}&faults={','.join(faults)}"
    data, taken_us = run(folders.mktemp("run") / "p1", address, freezes=freezes)
    valid = data.table("samples").filter(pl.col("left_x_px").is_not_nan() | pl.col("right_x_px").is_not_nan())
    trials = trials_of(data, "trial", "lost_fraction")
    assert len(trials) == 2
    for trial, lost_fraction in trials:
        spans = data.table("screens").filter(trial=trial, kind="text").select("start_us", "end_us").rows()
        due = sum(np.count_nonzero((start <= taken_us) & (taken_us < end)) for start, end in spans)
        assert lost_fraction == pytest.approx(1 - len(valid.filter(trial=trial)) / due, abs=0.02)


@settings(max_examples=4)
@given(FAULTS, FREEZES, DEVICES)
@example(FIVE_STALLS, [], "tobii-tx300&rate=120")
@example(["unplug@3.36+1.78", "jitter:216@4.67+1.18", "stall@7.16+3.25"], [], "tobii-tx300")
@example(["garbage:0.8@3+20"], [], "tobii-x2-60")
def test_loss_is_true_under_any_faults(tmp_path_factory, faults, freezes, device):
    check_loss("emulated:smi", tmp_path_factory, faults, freezes, device)


@pytest.mark.slow
@pytest.mark.parametrize("tracker", ["emulated:smi", "emulated:tobii"])
@settings(suppress_health_check=list(HealthCheck))
@given(FAULTS, FREEZES, DEVICES)
def test_loss_is_true_under_many_more_faults(tobii_sdks, tmp_path_factory, tracker, faults, freezes, device):
    check_loss(tracker, tmp_path_factory, faults, freezes, device)


@pytest.mark.parametrize(
    ("stalls", "lost", "gaps_ms"),
    [
        pytest.param(FIVE_STALLS, [5 * 0.47 / 4, 0], [470, 0], id="five inside"),
        pytest.param(["stall@3.4+0.4", "stall@11.7+0.4"], [0.075, 0.075], [290, 310], id="at either end"),
        pytest.param(["stall@7.55+0.4"], [0, 0], [0, 0], id="between trials"),
    ],
)
def test_stalls_count_while_the_stimulus_is_up(tmp_path, stalls, lost, gaps_ms):
    data, _ = run(tmp_path, f"emulated:smi?device=ideal&rate=250&faults={','.join(stalls)}")
    trials, info = gazerig.measures(data).trials, gazerig.info(data)
    arrived_lost = data.table("samples").group_by("trial").agg(pl.col("left_x_px").is_nan().sum())
    blinks = dict(arrived_lost.rows())
    assert trials["lost_fraction"].to_list() == pytest.approx(
        [share + blinks[str(trial)] / 1000 for trial, share in enumerate(lost)], abs=0.01
    )
    assert trials["longest_gap_ms"].to_list() == pytest.approx(gaps_ms, abs=25)
    assert trials.select("duration_s", "rate_hz").rows() == [pytest.approx((4, 250), rel=0.005)] * 2
    missing = 1000 * sum(lost)
    assert info["lost_fraction"] == pytest.approx(
        (missing + sum(blinks.values())) / (missing + info["samples"]), abs=0.005
    )


def test_a_stall_is_no_blink(tmp_path):
    address = "emulated:smi?device=ideal&rate=250"
    whole, stalled = (
        gazerig.measures(run(tmp_path / name, tracker, experiment(4))[0]).blinks
        for name, tracker in (("whole", address), ("stalled", f"{address}&faults={','.join(FIVE_STALLS)}"))
    )
    later = pl.col("trial") != "0"
    assert len(stalled.filter(later)) == len(whole.filter(later)) > 0
    assert len(stalled) <= len(whole)


def test_a_trial_without_one_sample_is_all_lost(tmp_path):
    chosen = experiment(duration_ms=300, cross_ms=100)
    data, _ = run(tmp_path, "emulated:smi?device=ideal&rate=60&faults=stall@3.05+0.4", chosen)
    first, second = trials_of(data, "samples", "lost_fraction", "longest_gap_ms")
    assert first == (0, 1, pytest.approx(300, abs=17))
    assert second[1] == 0


def test_a_stall_during_a_pause_is_no_loss(tmp_path):
    address = "emulated:smi?device=ideal&rate=60&faults=stall@4.2+0.5"
    data, _ = run(tmp_path, address, experiment(1, duration_ms=1000), operator=[(4, "pause"), (5, "pause")])
    in_blinks = data.table("samples").filter(trial="0")["left_x_px"].is_nan().mean()
    assert trials_of(data, "duration_s", "lost_fraction") == [(pytest.approx(1, abs=0.04), in_blinks)]


def test_check_counts_what_never_came():
    figures = gazerig.check("emulated:smi?device=ideal&rate=60&faults=stall@2+60", seconds=4)
    assert figures["lost_fraction"] > 0.5
    assert figures["lost_fraction"] >= 1 - figures["samples"] / 240 - 0.01


@pytest.mark.parametrize("tracker", ["sim", "emulated:smi", "emulated:tobii"])
def test_a_freeze_shows_in_its_own_trial_and_moves_no_stamp(request, tmp_path, tracker):
    if tracker == "emulated:tobii":
        request.getfixturevalue("tobii_sdks")
    data, taken_us = run(tmp_path, f"{tracker}?device=ideal&rate=60", freezes=[(4.3, 5)])
    assert trials_of(data, "frozen_ms") == [(pytest.approx(5000, abs=200),), (0,)]
    assert data.table("events").filter(pl.col("kind").is_in(["frozen", "late_frame"]))["trial"].to_list() == [
        "0",
        "0",
    ]
    t_us = data.table("samples").filter(trial="0")["t_us"].to_numpy()
    np.testing.assert_allclose(t_us, taken_us[taken_us >= t_us[0] - 2000][: len(t_us)], atol=2000)
    assert t_us[-1] - t_us[0] == pytest.approx(5.8e6, abs=50_000)


def test_a_flip_that_hangs_belongs_to_the_screen_that_stayed(tmp_path, monkeypatch):
    show, hangs = HeadlessMonitor.show, iter([0, 0, 2])

    def slow_show(monitor, frame):
        monitor._clock.advance(next(hangs, 0))
        return show(monitor, frame)

    monkeypatch.setattr(HeadlessMonitor, "show", slow_show)
    assert trials_of(run(tmp_path, "sim")[0], "frozen_ms") == [(pytest.approx(2000, abs=20),), (0,)]


def test_in_an_older_recording_a_late_frame_tells_of_the_freeze_before_it(tmp_path):
    run(tmp_path / "new", "sim", freezes=[(4.3, 5)])
    tables = {name: gazerig.open_data(tmp_path / "new").table(name) for name in ("screens", "events")}
    as_then = tables["events"].filter(kind="late_frame").with_columns(trial=pl.lit("1"))

    assert frozen_ms_by_trial(tables["screens"], as_then) == {("p1", "0"): pytest.approx(1800, abs=20)}


def test_the_mouse_invents_no_gaze_for_a_freeze():

    tracker = MouseTracker(lambda: (5, 6), clock := gazerig.VirtualClock(), rate_hz=100)
    tracker.start()
    clock.advance(5)
    assert tracker.read().lost.tolist() == [True] * 474 + [False] * 26


@pytest.mark.parametrize(
    ("at_s", "complete"),
    [
        pytest.param(5, False, id="stimulus"),
        pytest.param(3.2, True, id="cross"),
        pytest.param(7.6, True, id="question"),
    ],
)
def test_only_a_skipped_stimulus_leaves_its_trial_incomplete(tmp_path, at_s, complete):
    chosen = experiment(questions=[Question(name="relevance", prompt="Relevant?", scale=5)])
    data, _ = run(tmp_path, "sim", chosen, operator=[(at_s, "skip")])
    assert data.table("events").filter(kind="skip")["trial"].to_list() == ["0"]
    assert trials_of(data, "complete") == [(complete,), (True,)]


def test_a_skipped_trial_that_was_stored_as_complete_is_read_as_incomplete(tmp_path, monkeypatch):
    monkeypatch.setattr("gazerig.storage.timeline.with_skipped_incomplete", lambda trials, *others: trials)
    run(tmp_path, "sim", operator=[(5, "skip")])
    assert pl.read_parquet(tmp_path / "trials")["complete"].all()
    assert trials_of(tmp_path, "complete") == [(False,), (True,)]


def test_resuming_goes_on_after_a_skipped_trial(tmp_path):
    run(tmp_path, "sim", operator=[(5, "skip"), (5.2, "quit")])
    data, _ = run(tmp_path, "sim", resume=True)
    assert data.complete
    assert data.table("trials").select("trial", "segment", "complete").rows() == [
        ("0", 0, False),
        ("1", 1, True),
    ]


def test_the_replay_of_a_file_skips_screens_and_still_has_whole_trials(gaze_csv, tmp_path):
    data, _ = run(tmp_path / "out", f"replay:{gaze_csv}", screen=Screen())
    assert trials_of(data, "complete", "lost_fraction") == [(True, 0)]


def test_rows_that_a_table_lacks_are_lost_and_time_between_its_trials_is_not(tmp_path):
    t_ms = np.arange(0, 4000, 4)
    kept = t_ms[(t_ms < 1000) | (t_ms >= 2000)]
    rows = [f"a,{t},500,400" for t in kept] + [f"b,{60_000 + t},500,400" for t in t_ms]
    (path := tmp_path / "gaze.csv").write_text("\n".join(["trial,t_ms,x_px,y_px", *rows]) + "\n")
    result = gazerig.measures(path, screen=Screen())
    assert result.trials.select("rate_hz", "lost_fraction", "longest_gap_ms", "frozen_ms").rows() == [
        (250, 0.25, 1004, None),
        (250, 0, 4, None),
    ]
    assert gazerig.info(path)["lost_fraction"] == 0.125
    in_fixations_ms = result.fixations.filter(trial="a").select(pl.col("end_ms") - pl.col("start_ms"))
    assert 2900 < in_fixations_ms.sum().item() <= 3000


def test_rows_outside_any_trial_may_interrupt_one(tmp_path):
    rows = [f"{'' if 1000 <= t < 2000 else 'a'},{t},500,400" for t in range(0, 3000, 4)]
    (path := tmp_path / "gaze.csv").write_text("\n".join(["trial,t_ms,x_px,y_px", *rows]) + "\n")
    assert gazerig.measures(path, screen=Screen()).trials["lost_fraction"].max() == 0


def test_an_eyelink_that_stops_recording_within_a_trial_loses_nothing(tmp_path):
    lines = ["MSG 900 TRIALID 1"]
    for start in (1000, 5000):
        lines += [f"MSG {start - 1} !MODE RECORD CR 500 2 1 R", f"START {start} RIGHT SAMPLES"]
        lines += [f"{t}\t500.0\t400.0\t900.0\t..." for t in range(start, start + 1000, 2)]
        lines += [f"END {start + 999} SAMPLES"]
    (path := tmp_path / "paused.asc").write_text("\n".join([*lines, "MSG 6100 TRIAL_RESULT 0"]) + "\n")
    expected = {"lost_fraction": 0, "rate_hz": 500, "duration_s": 1.996}
    assert expected.items() <= gazerig.info(path).items()
