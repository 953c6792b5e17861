"""The simulated tracker and eyes that match a lab's samples.

A measurement holds more than its setting: noise includes the eye's own drift, and peak speed depends on the
rate. So the simulator is measured in the same way as the data, and its settings move until the two agree.
"""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.analysis.data import Data, open_data
from gazerig.core.screen import Screen
from gazerig.core.seeds import random_stream
from gazerig.generation.signal_quality import (
    SLOWEST_SACCADE_RATE_HZ,
    SignalStatistics,
    gather,
    main_sequence,
    signal_table,
)
from gazerig.simulator.devices import LIMITS, Device, find_device
from gazerig.simulator.eye.eye import Eye
from gazerig.simulator.eye.movements import MOVEMENT, SaccadeTiming, Stretch
from gazerig.simulator.sensor import BLINK_PUPIL_SHRINK, ONE_EYE_LOSS, ONE_EYE_NOISE, Sensor
from gazerig.simulator.traits import ReaderTraits
from gazerig.storage.origin import with_origin_if_mixed

_FALLBACK = "tobii-tx300"
_ROUNDS, _PROBE_SACCADES, _PROBE_FIXATION_US = 4, 800, 230_000
_FEWEST_FOR_SPREAD, _SACCADES_FOR_SPREAD = 3, 200
_FAINTEST_ARTEFACT = 0.25
_SHORTEST_BLINK_COUNT_S = 20


@dataclass(frozen=True)
class SignalFit:
    """What `fit_signal` found.

    Attributes
    ----------
    device : Device
        For the typical participant, whose `tracker_error` is 1.
    traits : dict
        The median and the SD of the logarithm, by the name in `ReaderTraits`. Only those that were fitted.
    unfitted : list of str
        What the data could not tell, and so keeps its default.
    """

    device: Device
    traits: dict[str, tuple[float, float]]
    unfitted: list[str]


def measure_signal(data: Data) -> pl.DataFrame:
    """Measure the tracker and the eye of each participant. Noise includes the eye's own small movements.

    Parameters
    ----------
    data : path or DataSet
        Only samples within trials count.

    Returns
    -------
    polars.DataFrame
        `participant`, `eyes` (a single gaze point counts as 2), `duration_s`, `rate_hz`, `jitter_fraction`,
        `rms_s2s_deg`, `noise_ratio`, `loss_fraction` (blinks aside), `offset_deg`, `blinks_per_minute`,
        `blink_shrink`, `pupil_mm`, `saccade_speed_deg_s` and `saccade_saturation_deg`. What the data
        cannot tell is null. docs/reference/simulated-signal.md gives the methods. Where real and simulated people
        are mixed, `simulated` follows.
    """
    opened = open_data(data)
    return with_origin_if_mixed(signal_table(opened, gather(opened)), opened.table("trials"))


def fit_signal(data: Data) -> SignalFit | None:
    """Find the simulated tracker and eyes whose samples measure the same as a lab's.

    Parameters
    ----------
    data : path or DataSet
        Only samples within trials count.

    Returns
    -------
    SignalFit or None
        None if no trial has samples of gaze.
    """
    opened = open_data(data)
    statistics = gather(opened)
    table = signal_table(opened, statistics).filter(pl.col("eyes") > 0)
    if table.is_empty():
        return None
    table, unfitted = _of_one_tracker(table)
    table = _as_two_eyes(table)
    device = _measured_device(table)
    traits = {"pupil_mm": _spread(table["pupil_mm"], "pupil_mm")} if table["pupil_mm"].count() else {}
    traits |= _blink_rate(table)
    if measured_deg := _typical(table["rms_s2s_deg"]):
        people = [statistics[name] for name in table["participant"]]
        amplitudes_deg, peaks_deg_s = (
            np.concatenate([person[name] for person in people])
            for name in ("amplitude_deg", "peak_velocity_deg_s")
        )
        medians = (
            main_sequence(amplitudes_deg, peaks_deg_s) if device.rate_hz >= SLOWEST_SACCADE_RATE_HZ else {}
        )
        matched, medians = _matched(device, medians, amplitudes_deg)
        device = matched if table["blink_shrink"].count() else replace(matched, blink_artefact=1.0)
        sure = table.filter([len(person["amplitude_deg"]) >= _SACCADES_FOR_SPREAD for person in people])
        traits |= {name: (median, _spread(sure[name], name)[1]) for name, median in medians.items()}
        if device.rms_s2s_deg > measured_deg / 2:  # or else people differ in their drift, not their noise
            traits["tracker_error"] = (1.0, _spread(table["rms_s2s_deg"], "tracker_error")[1])
    return SignalFit(device, traits, unfitted + _unfitted(table, traits))


def _of_one_tracker(table: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Noise and rate mean nothing when averaged over different trackers."""
    rates_hz = table["rate_hz"].to_numpy()
    alike = np.abs(np.log(rates_hz / rates_hz[:, None])) < math.log(1.5)
    kept = alike[alike.sum(axis=1).argmax()]
    note = f"the samples of {(~kept).sum()} of {len(kept)} participants, whose rate is far from the others'"
    return table.filter(kept), [] if kept.all() else [note]


def _as_two_eyes(table: pl.DataFrame) -> pl.DataFrame:
    """A device is described by the mean of the eyes, which is steadier than one, and lost less often."""
    return table.with_columns(
        pl.col(name) / pl.when(pl.col("eyes") == 1).then(factor).otherwise(1.0)
        for name, factor in (("rms_s2s_deg", ONE_EYE_NOISE), ("loss_fraction", ONE_EYE_LOSS))
    )


def _measured_device(table: pl.DataFrame) -> Device:
    values = {name: _typical(table[name]) for name in ("offset_deg", "rms_s2s_deg", "noise_ratio")}
    values |= table.select(
        pl.col("rate_hz").median().round_sig_figs(3),
        pl.col("jitter_fraction").median(),
        pl.col("loss_fraction").mean(),
        blink_artefact=pl.col("blink_shrink").median() / BLINK_PUPIL_SHRINK,
    ).row(0, named=True)
    known = {name: value for name, value in values.items() if value is not None}
    return _within_limits(replace(find_device(_FALLBACK), name="fitted"), **known)


def _within_limits(device: Device, **values: float) -> Device:
    changes: dict[str, Any] = {name: float(np.clip(value, *LIMITS[name])) for name, value in values.items()}
    return replace(device, **changes)


def _typical(column: pl.Series) -> float | None:
    """The geometric mean, which estimates a log-normal's median from few people better than theirs does."""
    values = column.drop_nulls().to_numpy()
    if not len(values):
        return None
    return float(np.exp(np.log(values).mean()) if values.all() else np.median(values))


def _trait(name: str) -> Any:
    return next(trait.metadata for trait in fields(ReaderTraits) if trait.name == name)


def _possible(value: float, name: str) -> float:
    return float(np.clip(value, *_trait(name)["limits"]))


def _spread(column: pl.Series, name: str, chance_variance: float = 0.0) -> tuple[float, float]:
    """The median, and the SD of the logarithm less what chance adds. Too few people keep the default SD."""
    logs = np.log(column.filter(column > 0).to_numpy())
    median = _possible(_typical(column) or 0.0, name)
    if len(logs) < _FEWEST_FOR_SPREAD:
        return median, _trait(name)["log_sd"]
    return median, math.sqrt(max(logs.var(ddof=1) - chance_variance, 0))


def _blink_rate(table: pl.DataFrame) -> dict[str, tuple[float, float]]:
    """Half a blink is added to each count, which keeps the logarithm of a small one nearly unbiased."""
    table = table.filter(pl.col("duration_s") >= _SHORTEST_BLINK_COUNT_S)
    if table.is_empty():
        return {}
    minutes = table["duration_s"] / 60
    counts = table["blinks_per_minute"] * minutes + 0.5
    chance_variance = float(np.mean(1 / counts.to_numpy()))
    return {"blinks_per_minute": _spread(counts / minutes, "blinks_per_minute", chance_variance)}


def _matched(
    measured: Device, saccades: dict[str, float], amplitudes_deg: NDArray[np.float64]
) -> tuple[Device, dict[str, float]]:
    """The settings whose simulation shows the noise and artefacts of `measured`, and these saccades."""
    device, settings = measured, dict(saccades)
    for _ in range(_ROUNDS):
        got = _measure_simulated(device, ReaderTraits(blinks_per_minute=20, **settings), amplitudes_deg)
        if (rms_deg := got.get("rms_s2s_deg")) and (ratio := got.get("noise_ratio")):
            # The tracker's variances add to the eye's.
            step, spread = (
                _variances(device.rms_s2s_deg, device.noise_ratio)
                + _variances(measured.rms_s2s_deg, measured.noise_ratio)
                - _variances(rms_deg, ratio)
            )
            ratio = math.sqrt(step / spread) if min(step, spread) > 0 else math.sqrt(2)
            device = _within_limits(device, rms_s2s_deg=math.sqrt(max(step, 0)), noise_ratio=ratio)
        if (shrink := got.get("blink_shrink")) and measured.blink_artefact > _FAINTEST_ARTEFACT:
            missed = measured.blink_artefact * BLINK_PUPIL_SHRINK / shrink  # a slow tracker misses the depth
            device = _within_limits(device, blink_artefact=device.blink_artefact * missed)
        for name, wanted in saccades.items():
            settings[name] = _possible(settings[name] * wanted / (got.get(name) or wanted), name)
    return device, settings


def _variances(rms_s2s_deg: float, ratio: float) -> NDArray[np.float64]:
    return np.array([rms_s2s_deg, rms_s2s_deg / ratio]) ** 2


def _measure_simulated(
    device: Device, traits: ReaderTraits, amplitudes_deg: NDArray[np.float64]
) -> dict[str, float | None]:
    """Measure a simulated eye that makes saccades of these sizes, to and fro."""
    screen, rng = Screen(), random_stream(0, "rehearsal")
    timing = SaccadeTiming.of(traits, screen)
    sizes_deg = amplitudes_deg[amplitudes_deg < 40]
    sizes_deg = rng.choice(sizes_deg if len(sizes_deg) else [2.0], _PROBE_SACCADES // 2).repeat(2)
    flights_us = 1000 * (timing.base_ms + timing.ms_per_deg * sizes_deg)
    flights_us *= rng.lognormal(0, timing.log_sd, len(sizes_deg))
    movements = np.zeros(len(sizes_deg), MOVEMENT)
    movements["landing_us"] = np.cumsum(
        flights_us + _PROBE_FIXATION_US * rng.lognormal(0, 0.35, len(sizes_deg))
    )
    movements["launch_us"] = movements["landing_us"] - flights_us
    movements[["from_x_px", "from_y_px"]] = movements[["x_px", "y_px"]] = screen.centre_px
    movements["x_px"][::2] += sizes_deg[::2] * timing.x_px_per_deg
    movements["from_x_px"][1:] = movements["x_px"][:-1]
    end_us = int(movements["landing_us"][-1])

    eye, statistics = Eye(screen, traits, rng), SignalStatistics()
    eye.follow(iter([Stretch(movements, end_us + 1)]), 0, rng)
    statistics.add(Sensor(eye, replace(device, offset_deg=0), screen, 0, "").measure(end_us), screen, False)
    return statistics.summary()


def _unfitted(table: pl.DataFrame, traits: dict[str, tuple[float, float]]) -> list[str]:
    gaps = {
        "the tracker's offset, which needs an accepted validation": not table["offset_deg"].count(),
        "the tracker's noise, which needs the screen's geometry and unbroken fixations of 200 ms": (
            not table["rms_s2s_deg"].count()
        ),
        "timing jitter, which needs finer time stamps": not table["jitter_fraction"].count(),
        f"the blink rate, which needs {_SHORTEST_BLINK_COUNT_S} s of samples from a participant": (
            "blinks_per_minute" not in traits
        ),
        "the artefacts of blinks, which need a pupil": not table["blink_shrink"].count(),
        "pupil size, which needs a tracker that gives it in mm": "pupil_mm" not in traits,
        f"saccade speed, which needs about {round(SLOWEST_SACCADE_RATE_HZ, -2)} Hz, the screen's geometry "
        "and some long saccades": "saccade_speed_deg_s" not in traits,
        f"how much eyes differ between people, which needs {_FEWEST_FOR_SPREAD} participants": (
            len(table) < _FEWEST_FOR_SPREAD
        ),
        "the tracker's latency, slow wander and pupil noise": True,
    }
    return [words for words, is_missing in gaps.items() if is_missing]
