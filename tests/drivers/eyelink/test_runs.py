import json
from dataclasses import replace

import polars as pl
import pytest

import gazerig
from gazerig import Block, Experiment
from gazerig.backends.eyelink_emulation import EmulatedEyeLinkBackend
from gazerig.backends.key_pressers import KeyPresser
from gazerig.core.address import Address
from gazerig.core.scene import InputEvent
from gazerig.storage.dataset import samples_of

pytestmark = pytest.mark.slow
EXPERIMENT = Experiment(calibration={"drift_check_every": 1}, steps=[Block(documents=2, duration_ms=6000)])


def run(tracker, out, experiment=EXPERIMENT):
    return gazerig.present(experiment, tracker=tracker, participant="p1", out=out, headless=True)


def test_one_experiment_gives_the_same_fixations_as_sim_within_a_tenth_of_a_pixel(tmp_path):
    direct = run("sim?device=eyelink-1000&rate=250", tmp_path / "sim")
    wired = run("emulated:eyelink?device=eyelink-1000&rate=250", tmp_path / "wired")
    assert wired.table("screens").drop("end_us").equals(direct.table("screens").drop("end_us"))
    samples = direct.table("samples").drop_nulls("trial")
    samples = samples.with_columns(pl.col("^.*_px$").cast(pl.Float64).round(1).cast(pl.Float32))
    expected = [
        fixation
        for page in samples.partition_by("trial", "page")
        for fixation in gazerig.detect_events(samples_of(page), gazerig.Screen()).fixations
    ]
    found = gazerig.fixations(wired)
    assert len(found) > 35
    assert found["start_ms"].to_list() == pytest.approx(
        [each["start_us"] / 1000 for each in expected], abs=0.01
    )
    assert found["x_px"].to_list() == pytest.approx([each["x_px"] for each in expected], abs=0.01)
    replayed = run(f"replay:{tmp_path / 'wired'}", tmp_path / "replayed")
    assert gazerig.fixations(replayed)["x_px"].to_list() == found["x_px"].to_list()


def test_a_run_outlives_a_failed_calibration_and_a_pulled_cable(tmp_path):
    experiment = Experiment(calibration={"points": 5}, steps=[Block(documents=1, duration_ms=20_000)])
    data = run(
        "emulated:eyelink?rate=250&faults=empty-calibration,unplug@48+4,garbage,jitter:5",
        tmp_path,
        experiment,
    )
    kinds = data.table("screens")["kind"].to_list()
    assert data.complete
    assert kinds.index("calibration_failed") < kinds.index("calibration_result") < kinds.index("trouble")
    (gap,) = data.table("events").filter(kind="gap").iter_rows(named=True)
    assert (gap["t_us"], json.loads(gap["detail"])["end_us"]) == pytest.approx((48e6, 52.5e6), abs=600_000)
    files = [(tmp_path / "eyelink" / name).read_text(encoding="utf-8") for name in ("p1.edf", "p1-2.edf")]
    assert [(text.count("TRIALID"), text.count("TRIAL_RESULT 0")) for text in files] == [(1, 0), (1, 1)]


@pytest.mark.gazerig(rate_hz=125)
def test_a_borrowed_tracker_has_its_file_fetched_and_stays_open(eyelink_emulator, tmp_path):
    tracker = eyelink_emulator.open_tracker()
    run(tracker, tmp_path, Experiment(calibration={"points": 0}, steps=[Block(documents=1, duration_ms=500)]))
    assert (tmp_path / "eyelink" / "p1.edf").read_text(encoding="utf-8").count("TRIAL_RESULT 0") == 1
    tracker.start()
    eyelink_emulator.advance(1)
    assert len(tracker.read()) == pytest.approx(125, abs=3)


def test_a_calibration_that_is_given_up_in_a_trial_leaves_no_gap(tmp_path):
    """No validation follows it, so the text comes back after many seconds without a sample."""
    actions = {"text": ["calibrate"], "positioning": ["key"], "calibration_failed": ["skip"]}

    def operate(scene, onset_us):
        wait_us = 500_000 * (scene.kind == "text")
        return [InputEvent(onset_us + wait_us, kind, "return") for kind in actions.pop(scene.kind, [])]

    class Operated(EmulatedEyeLinkBackend):
        def connect(self, surroundings):
            return replace(super().connect(surroundings), stand_in=KeyPresser(operate))

    experiment = Experiment(calibration={"points": 0}, steps=[Block(documents=1, duration_ms=2000)])
    data = run(Operated(Address.parse("emulated:eyelink?rate=250&faults=failed-point")), tmp_path, experiment)
    kinds = data.table("screens")["kind"].to_list()
    assert kinds[kinds.index("calibration_failed") + 1] == "text"
    assert "trouble" not in kinds
    assert data.table("events").filter(kind="tracker")["value"].to_list() == ["file"]
    texts = data.table("screens").filter(kind="text")
    shown_s = (texts["end_us"] - texts["start_us"]).sum() / 1e6
    assert len(data.table("samples").drop_nulls("trial")) == pytest.approx(250 * shown_s, abs=3)
