"""One experiment through the simulation and through every emulated device with its real driver."""

import json

import polars as pl
import pytest

import gazerig
from gazerig import Block, Experiment
from gazerig.backends.trackers import find_backend
from gazerig.storage.dataset import samples_of

EXPERIMENT = Experiment(
    calibration={"points": 5, "drift_check_every": 1}, steps=[Block(documents=2, duration_ms=15_000)]
)


@pytest.fixture(params=["emulated:smi", "emulated:tobii"])
def emulated(request):
    if request.param == "emulated:tobii":
        request.getfixturevalue("tobii_sdks")
    return request.param


def run(address, out, experiment=EXPERIMENT):
    return gazerig.present(experiment, tracker=address, participant="p1", out=out, headless=True)


def rounded(samples, make):
    """As the make's wire does: to whole pixels, to tenths, or to five decimals of the screen."""
    x_px, y_px = {"smi": (1, 1), "eyelink": (0.1, 0.1), "gazepoint": (1920e-5, 1080e-5)}.get(make, (0, 0))
    return samples.with_columns(
        ((pl.col(f"^.*_{axis}_px$").cast(pl.Float64) / step_px).round() * step_px).cast(pl.Float32)
        for axis, step_px in (("x", x_px), ("y", y_px))
        if step_px
    )


@pytest.mark.parametrize(
    ("make", "points"),
    [
        ("smi", 5),
        ("tobii", 5),
        ("lsl", 0),  # a stream cannot be calibrated
        *(pytest.param(make, 9, marks=pytest.mark.slow) for make in ("eyelink", "gazepoint")),
        *(pytest.param(make, 0, marks=pytest.mark.slow) for make in ("smi", "tobii", "eyelink", "gazepoint")),
    ],
)
def test_one_experiment_gives_the_same_fixations_within_the_wires_rounding(make, points, request, tmp_path):
    if make == "tobii":
        request.getfixturevalue("tobii_sdks")
    experiment = Experiment(calibration={"points": points, "drift_check_every": 1}, steps=EXPERIMENT.steps)
    direct = run("sim", tmp_path / "sim", experiment)
    wired = run(f"emulated:{make}?device=tobii-tx300&rate=120", tmp_path / "wired", experiment)
    assert wired.table("screens").drop("end_us").equals(direct.table("screens").drop("end_us"))
    samples = rounded(direct.table("samples").drop_nulls("trial"), make)
    expected = [
        fixation
        for page in samples.partition_by("trial", "page")
        for fixation in gazerig.detect_events(samples_of(page), gazerig.Screen()).fixations
    ]
    found = gazerig.fixations(wired)
    assert len(found) > 90
    for name, column, scale in [
        ("start_us", "start_ms", 1000),
        ("end_us", "end_ms", 1000),
        ("x_px", "x_px", 1),
        ("y_px", "y_px", 1),
    ]:
        assert found[column].to_list() == pytest.approx(
            [fixation[name] / scale for fixation in expected], abs=0.01
        )
    if points:
        accuracies = [data.table("validations")["accuracy_deg"].to_list() for data in (direct, wired)]
        assert accuracies[1] == pytest.approx(accuracies[0], abs=0.05)


def test_a_run_outlives_a_failed_calibration_a_pulled_plug_and_a_noisy_line(emulated, tmp_path):
    data = run(
        f"{emulated}?faults=empty-calibration,unplug@48+4,garbage,duplicate,jitter:5,drift:80", tmp_path
    )
    kinds = data.table("screens")["kind"].to_list()
    events, t_us = data.table("events"), data.table("samples")["t_us"]
    assert data.complete
    assert kinds.index("calibration_failed") < kinds.index("calibration_result") < kinds.index("trouble")
    assert kinds[kinds.index("trouble") + 1] == "text"
    (gap,) = events.filter(kind="gap").iter_rows(named=True)
    assert gap["t_us"] == pytest.approx(48e6, abs=50_000)
    assert 52e6 <= json.loads(gap["detail"])["end_us"] < 56e6
    dropped = sum(json.loads(detail)["dropped"] for detail in events.filter(kind="tracker")["detail"])
    assert t_us.is_sorted()
    assert len(t_us) + dropped == pytest.approx((t_us.max() - t_us.min()) * 120e-6 + 1, abs=3)


def test_an_emulated_eyelink_runs_at_an_eyelinks_rate():
    assert find_backend("emulated:eyelink").device.rate_hz == 1000


def checked(cli, address, *options):
    code, printed, errors = cli("check", address, "--json", *options)
    assert code == 0, errors
    return json.loads(printed)


def test_check_measures_a_sound_tracker_and_gives_no_advice(cli, emulated):
    figures = checked(cli, f"{emulated}?device=ideal&rate=250", "--seconds", 2)
    assert figures["samples"] == pytest.approx(500, abs=6)
    assert figures["rate_hz"] == pytest.approx(250, rel=0.002)
    assert figures["jitter_ms"] < 0.01
    assert (figures["dropped"], figures["advice"]) == (0, [])


@pytest.mark.parametrize(
    ("faults", "advice"),
    [("one-eye@0+30", "left eye is often lost"), ("stall@2+0.5", "has gaps"), ("drift:900,jump@4", "drifts")],
)
@pytest.mark.slow
def test_check_names_what_is_wrong(cli, faults, advice):
    figures = checked(cli, f"emulated:smi?faults={faults}", "--seconds", 20)
    assert advice in " ".join(figures["advice"])
    assert figures["drift_ppm"] == pytest.approx(900 * ("drift" in faults), abs=60)


def test_saved_traffic_plays_through_the_driver_again(cli, emulated, tmp_path):
    live = checked(
        cli, f"{emulated}?faults=garbage@1+1", "--seconds", 2, "--save-traffic", tmp_path / "t.jsonl"
    )
    scheme = "smi:" if emulated == "emulated:smi" else "tobii"
    again = checked(cli, f"{scheme}?traffic={tmp_path / 't.jsonl'}", "--seconds", 2)
    assert (again["samples"], again["dropped"]) == pytest.approx((live["samples"], live["dropped"]), abs=2)


def test_traffic_is_saved_even_when_the_tracker_never_answers(cli, tmp_path):
    code, _, errors = cli("check", "emulated:smi?faults=one-way", "--save-traffic", tmp_path / "t.jsonl")
    assert code == 2
    assert errors.startswith("Error:")
    assert "ET_" in (tmp_path / "t.jsonl").read_text()


def test_trackers_lists_what_is_found_and_says_what_could_not_be_searched(cli, monkeypatch):
    from gazerig.backends.smi import SmiBackend
    from gazerig.backends.tobii import TobiiBackend

    def no_sdk():
        raise gazerig.TrackerError("Run `gazerig setup tobii`.")

    monkeypatch.setattr(TobiiBackend, "discover", no_sdk)
    monkeypatch.setattr(SmiBackend, "discover", lambda: [("smi:COM3", "A serial port")])
    code, printed, errors = cli("trackers", "--json")
    listed = {tracker["address"]: tracker["hardware"] for tracker in json.loads(printed)["trackers"]}
    assert (code, listed["smi:COM3"], listed["sim"]) == (0, True, False)
    assert "setup tobii" in errors


@pytest.mark.parametrize("address", ["eyelink?faults=licence", "tobii?faults=host-stop", "lsl?faults=hang"])
def test_a_fault_that_an_emulator_would_not_act_out_is_refused(address, tobii_sdks):
    with pytest.raises(gazerig.InputError, match="another make"):
        gazerig.check(f"emulated:{address}")
