"""Fitting the tracker and the eye: planted settings come back, and real files give sane ones."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gazerig
from gazerig.core.screen import Geometry, Screen
from gazerig.generation.signal_fit import fit_signal, measure_signal
from gazerig.simulator.devices import Device, find_device
from gazerig.simulator.sensor import Sensor
from gazerig.simulator.traits import ReaderTraits
from gazerig.storage.dataset import DataSet, Source
from gazerig.storage.manifest import Manifest
from gazerig.storage.schema import conform

PLANTED = Device(
    "planted", 400, 0.5, rms_s2s_deg=0.05, noise_ratio=0.6, loss_fraction=0.08, jitter_fraction=0.06
)
READER = ReaderTraits(blinks_per_minute=15, pupil_mm=5, saccade_speed_deg_s=480, saccade_saturation_deg=4.5)
LEFT, RIGHT = ([f"{eye}_{name}" for name in ("x_px", "y_px", "pupil")] for eye in ("left", "right"))


def recorded(lab, device, traits=READER, name="p01", pages=16):
    participant = lab.participant(name, traits)
    until_us = lab.show(participant, lab.page(), times=pages)
    sensor = Sensor(participant.eye, device, lab.screen, 1, name)
    table = pl.DataFrame(sensor.measure(until_us).columns())
    return table.with_columns(participant=pl.lit(name), trial=pl.lit("1"), segment=0), sensor.info


def data_of(table, info=None, screen=None):
    manifest = Manifest(simulated=True, screen=screen or Screen(), tracker=info)
    parts = {"samples": [conform("samples", table.with_columns(device_t_us="t_us"))]}
    return DataSet([Source(Path("made"), manifest, lambda name: iter(parts.get(name, [])))])


FILES = {
    "two eyes": lambda table: table,
    "one eye": lambda table: table.drop(RIGHT),
    "no pupil": lambda table: table.drop("left_pupil", "right_pupil"),
    "lost rows left out": lambda table: table.filter(pl.any_horizontal(pl.col(LEFT + RIGHT).is_not_nan())),
}


@pytest.mark.parametrize("kind", FILES)
def test_planted_settings_come_back(lab, kind):
    table, info = recorded(lab, PLANTED, pages=40)
    fit = fit_signal(data_of(FILES[kind](table), info))

    assert fit.device.rate_hz == 400
    for name in ("rms_s2s_deg", "noise_ratio", "loss_fraction", "jitter_fraction", "blink_artefact"):
        assert getattr(fit.device, name) == pytest.approx(getattr(PLANTED, name), rel=0.1), name
    tolerances = {"saccade_speed_deg_s": 0.07, "saccade_saturation_deg": 0.12, "blinks_per_minute": 0.25}
    for name, tolerance in (tolerances | ({} if kind == "no pupil" else {"pupil_mm": 0.03})).items():
        assert fit.traits[name][0] == pytest.approx(getattr(READER, name), rel=tolerance), name
    assert ("pupil_mm" in fit.traits) != any("pupil size" in words for words in fit.unfitted)


def test_the_eye_s_own_drift_and_blinks_are_not_laid_to_the_tracker(lab):
    data = data_of(*recorded(lab, find_device("ideal"), pages=8))
    fit = fit_signal(data)

    assert fit.device.rms_s2s_deg < 0.4 * measure_signal(data)["rms_s2s_deg"][0]
    assert fit.device.loss_fraction < 0.005 and fit.device.blink_artefact < 0.05
    assert "tracker_error" not in fit.traits


def test_a_slow_single_point_gives_its_noise_and_no_main_sequence(lab):
    webcam = find_device("webcam")
    fit = fit_signal(data_of(*recorded(lab, webcam, pages=40)))

    for name in ("rate_hz", "rms_s2s_deg", "noise_ratio", "jitter_fraction"):
        assert getattr(fit.device, name) == pytest.approx(getattr(webcam, name), rel=0.1), name
    assert set(fit.traits) == {"blinks_per_minute", "tracker_error"}


def test_differences_between_people_come_back_and_another_tracker_is_set_aside(lab):
    errors = np.exp(0.5 * np.array([-1, 0, 1]))
    tables = [
        recorded(
            lab,
            replace(PLANTED, rate_hz=rate_hz, rms_s2s_deg=0.2),
            replace(READER, tracker_error=error),
            f"p{n}",
            3,
        )[0]
        for n, (error, rate_hz) in enumerate([*((error, 120) for error in errors), (5, 30)])
    ]
    fit = fit_signal(data_of(pl.concat(tables)))

    assert fit.traits["tracker_error"] == pytest.approx((1, 0.5), abs=0.07)
    assert (fit.device.rate_hz, fit.device.rms_s2s_deg) == pytest.approx((120, 0.2), rel=0.1)
    assert "1 of 4 participants" in fit.unfitted[0]


def test_a_recording_gives_its_offset_from_the_validation(tmp_path):
    data = gazerig.present(
        tracker="sim?device=smi-red", participant="p01", out=tmp_path / "run", headless=True
    )
    error, device = data.table("truth/readers")["tracker_error"][0], fit_signal(data).device

    assert device.offset_deg == pytest.approx(0.7 * error, rel=0.25)
    assert device.rms_s2s_deg == pytest.approx(0.06 * error, rel=0.1)


def test_what_the_data_cannot_tell_is_left_out(lab):
    table, info = recorded(lab, PLANTED, pages=1)
    unscaled = data_of(table, info, Geometry(1920, 1080))

    assert measure_signal(unscaled)["rms_s2s_deg"].to_list() == [None]
    assert any("noise, which needs the screen" in words for words in fit_signal(unscaled).unfitted)
    for unusable in (table[:0], table[:3], table.drop(LEFT + RIGHT)):
        assert fit_signal(data_of(unusable)) is None


def test_a_real_eyelink_file_is_quiet_and_smooth(real_data):
    data = gazerig.open_data(
        real_data / "exports/eyelink-reading-1000hz.asc", Screen(1024, 768, 376, 301, 650)
    )
    device = fit_signal(data).device

    assert device.rate_hz == 1000 and 0.005 < device.rms_s2s_deg < 0.05 and device.noise_ratio < 0.5


def test_the_lund_recordings_come_near_the_figures_of_their_hand_labels(real_data):
    """Within the coders' fixations RMS-S2S is 0.028 degrees; their saccades give 547 degrees a second and 4.2."""
    rows = pl.read_csv(real_data / "lund2013/samples.csv.gz", infer_schema_length=None).filter(stimulus="img")
    seen = (pl.col("x") != 0) | (pl.col("y") != 0)
    table = rows.drop_nulls("t_ms").select(
        participant="recording",
        trial=pl.lit("1"),
        t_us=(1000 * pl.col("t_ms")).round(),
        **{f"{eye}_{axis}_px": pl.when(seen).then(axis) for eye in ("left", "right") for axis in "xy"},
    )
    fit = fit_signal(data_of(table, screen=Screen(1024, 768, 380, 300, 670)))

    assert fit.device.rate_hz == 500 and 0.02 < fit.device.rms_s2s_deg < 0.06
    # The two parameters trade off, so the curves are compared. Ours is the flatter: see the docs' limits.
    speed, saturation = (fit.traits[name][0] for name in ("saccade_speed_deg_s", "saccade_saturation_deg"))
    sizes_deg = np.array([2, 5, 10])
    assert speed * np.expm1(-sizes_deg / saturation) == pytest.approx(
        547 * np.expm1(-sizes_deg / 4.2), rel=0.25
    )
