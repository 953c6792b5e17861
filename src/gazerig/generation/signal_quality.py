"""What samples show of the tracker and the eye, participant by participant."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.gaze.events import detect_events
from gazerig.gaze.quality import Tally
from gazerig.simulator.eye.blinks import BLINK_LOG_SD, BLINK_MEDIAN_US
from gazerig.simulator.sensor import LONGEST_BURST_US, NOISE_WINDOW_S
from gazerig.storage.dataset import DataSet

SLOWEST_SACCADE_RATE_HZ = 190
_FEWEST_SAMPLES, _FEWEST_WINDOWS, _FEWEST_SACCADES, _MOST_SACCADES = 10, 5, 20, 20_000
_SETTLING_US, _WILD_WINDOW = 10_000, 5.0
_SHORTEST_BLINK_US, _LONGEST_BLINK_US, _PAUSE_US = 40_000, 700_000, 1_000_000
_OPEN_LID_US, _SHRUNK = 80_000, 0.9
_SATURATIONS_DEG = np.geomspace(2, 12, 120)

SIGNAL_SCHEMA: dict[str, Any] = {"participant": pl.String, "eyes": pl.Int64} | dict.fromkeys(
    (
        *("duration_s", "rate_hz", "jitter_fraction", "rms_s2s_deg", "noise_ratio", "loss_fraction"),
        *("offset_deg", "blinks_per_minute", "blink_shrink", "pupil_mm"),
        *("saccade_speed_deg_s", "saccade_saturation_deg"),
    ),
    pl.Float64,
)


@dataclass
class SignalStatistics:
    """Adds up one participant's stretches of samples. It keeps a few numbers a second, and no sample."""

    tally: Tally = field(default_factory=Tally)
    duration_us: float = 0.0
    has_left: bool = False
    has_right: bool = False
    _parts: dict[str, list[NDArray[Any]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, samples: Samples, screen: Screen | None, pupil_in_mm: bool) -> None:
        """Without a `screen`, nothing is measured in degrees."""
        own = Tally()
        own.add(samples)
        if len(samples) < _FEWEST_SAMPLES or own.rate_hz is None:
            return
        self.tally += own
        period_us, steps_us = 1e6 / own.rate_hz, np.diff(samples.t_us)
        self.duration_us += float(steps_us[(steps_us > 0) & (steps_us < _PAUSE_US)].sum()) + period_us
        self.has_left |= not np.isnan(samples.left_x_px).all()
        self.has_right |= not np.isnan(samples.right_x_px).all()
        pupil = (np.fmin(*(both := (samples.left_pupil, samples.right_pupil))) + np.fmax(*both)) / 2
        found = {"jitter": _jitter(steps_us, period_us)} | _gaps(samples, pupil, period_us)
        if screen:
            events = detect_events(samples, screen)
            found |= _noise(samples, events.fixations, screen, period_us)
            found |= {name: events.saccades[name] for name in ("amplitude_deg", "peak_velocity_deg_s")}
        if pupil_in_mm:
            found["pupil_mm"] = pupil[:: math.ceil(200_000 / period_us)].copy()
        for name, values in found.items():
            self._parts[name].append(values)

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return np.concatenate([np.empty(0), *self._parts[name]])

    def summary(self) -> dict[str, float | None]:
        """The columns of `SIGNAL_SCHEMA` that can be told."""
        if (rate_hz := self.tally.rate_hz) is None:
            return {}
        row = {"duration_s": self.duration_us / 1e6, "rate_hz": rate_hz}
        row |= {"eyes": self.has_left + self.has_right} | self._loss(1e6 / rate_hz) | self._precision()
        if rate_hz >= SLOWEST_SACCADE_RATE_HZ:
            row |= main_sequence(self["amplitude_deg"], self["peak_velocity_deg_s"])
        return row | {"jitter_fraction": _median(self["jitter"]), "pupil_mm": _median(self["pupil_mm"])}

    def _precision(self) -> dict[str, float]:
        steps, spreads = self["step_deg2"], self["spread_deg2"]
        if len(steps) < _FEWEST_WINDOWS:
            return {}
        # A saccade that the detector missed would outweigh many quiet windows.
        calm = (steps <= _WILD_WINDOW * np.median(steps)) & (spreads <= _WILD_WINDOW * np.median(spreads))
        step, spread = steps[calm].mean(), spreads[calm].mean()
        return {"rms_s2s_deg": math.sqrt(step)} | ({"noise_ratio": math.sqrt(step / spread)} if step else {})

    def _loss(self, period_us: float) -> dict[str, float]:
        if not (self.has_left or self.has_right):
            return {"loss_fraction": 1.0}
        gaps_us, edges = self["gap_us"], self["edge_pupil"]
        possible = (gaps_us >= _SHORTEST_BLINK_US) & (gaps_us <= _LONGEST_BLINK_US)
        long = possible & (gaps_us > LONGEST_BURST_US + period_us)
        edge = _median(edges[long | (possible & (edges < _SHRUNK))])
        if edge is not None and edge < _SHRUNK:
            blinks_us = gaps_us[possible & ((edges < _SHRUNK) | (long & np.isnan(edges)))]
        else:
            # Length alone must tell. Short blinks look like bursts, so the long ones speak for them.
            lengths = NormalDist(math.log(BLINK_MEDIAN_US), BLINK_LOG_SD)
            short_share = lengths.cdf(math.log(LONGEST_BURST_US + period_us))
            # A burst at either end makes a short blink a long one.
            short_share *= (1 - gaps_us[~long].sum() / self.duration_us) ** 2
            short_count = min(round(long.sum() * short_share / (1 - short_share)), (possible & ~long).sum())
            short_us = np.full(short_count, math.exp(lengths.inv_cdf(max(short_share, 0.01) / 2)))
            blinks_us = np.append(gaps_us[long], short_us)
        open_us = self.duration_us - blinks_us.sum()
        return {
            "loss_fraction": max(gaps_us.sum() - blinks_us.sum(), 0) / open_us,
            "blinks_per_minute": 60e6 * len(blinks_us) / self.duration_us,
        } | ({} if edge is None else {"blink_shrink": max(1 - edge, 0)})


def gather(data: DataSet) -> dict[str | None, SignalStatistics]:
    """The statistics of the samples within trials, by participant."""
    found: dict[str | None, SignalStatistics] = defaultdict(SignalStatistics)
    for source in data.sources:
        geometry, tracker = source.manifest.screen, source.manifest.tracker
        screen = None if geometry.missing_flags() else geometry.complete("")
        for place, samples in source.stretches():
            if place.trial is not None:
                found[place.participant].add(samples, screen, bool(tracker and tracker.pupil_unit == "mm"))
    return dict(found)


def signal_table(data: DataSet, statistics: dict[str | None, SignalStatistics]) -> pl.DataFrame:
    accepted = data.table("validations").filter("accepted", pl.col("kind") == "validation")
    offsets_deg = dict(accepted.group_by("participant").agg(pl.col("accuracy_deg").mean()).rows())
    rows = [
        {"participant": name, "offset_deg": offsets_deg.get(name), **own.summary()}
        for name, own in statistics.items()
    ]
    return pl.DataFrame({name: [row.get(name) for row in rows] for name in SIGNAL_SCHEMA}, SIGNAL_SCHEMA)


def _median(values: NDArray[Any]) -> float | None:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else None


def _jitter(steps_us: NDArray[np.int64], period_us: float) -> NDArray[np.float64]:
    """A step holds the jitter of two stamps. Stamps that repeat are too coarse to show any."""
    steady_us = steps_us[steps_us < 1.9 * period_us]
    if np.mean(steps_us == 0) > 0.05 or not len(steady_us):
        return np.empty(0)
    return np.array([steady_us.std() / math.sqrt(2) / period_us])


def _gaps(samples: Samples, pupil: NDArray[np.float32], period_us: float) -> dict[str, NDArray[Any]]:
    """Each loss's length, and the smaller pupil at its edges as a share of that a little further off.

    Rows that are missing count as lost, unless there are so many that recording must have paused.
    """
    rows = np.flatnonzero(~samples.lost)
    t_us, pupil = samples.t_us[rows], pupil[rows]
    steps_us = np.diff(t_us)
    missing = (steps_us > max(2.5 * period_us, 1000)) & (steps_us < _PAUSE_US)
    before = np.flatnonzero((np.diff(rows) > 1) | missing)
    earlier = np.maximum(t_us.searchsorted(t_us[before] - _OPEN_LID_US, "right") - 1, 0)
    later = np.minimum(t_us.searchsorted(t_us[before + 1] + _OPEN_LID_US), len(t_us) - 1)
    with np.errstate(all="ignore"):
        edges = np.fmin(pupil[before] / pupil[earlier], pupil[before + 1] / pupil[later])
    at_the_ends = rows[0] + len(samples) - 1 - rows[-1] if len(rows) else len(samples)
    return {
        "gap_us": np.append(np.maximum(steps_us[before] - period_us, 0), at_the_ends * period_us),
        "edge_pupil": np.append(edges, np.nan),
    }


def _noise(
    samples: Samples, fixations: NDArray[Any], screen: Screen, period_us: float
) -> dict[str, NDArray[Any]]:
    """The mean square step and the variance in each unbroken window that lies within a fixation."""
    size = max(round(NOISE_WINDOW_S * 1e6 / period_us), 3)
    firsts = samples.t_us.searchsorted(fixations["start_us"] + _SETTLING_US)
    counts = np.maximum(samples.t_us.searchsorted(fixations["end_us"], "right") - firsts, 0) // size
    place_in_fixation = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    rows = (np.repeat(firsts, counts) + size * place_in_fixation)[:, None] + np.arange(size)
    # The mean of the eyes jumps when one drops out, so the same ones must be seen throughout.
    seen = np.isfinite(samples.left_x_px).astype(np.int8) + np.isfinite(samples.right_x_px)
    span_us = samples.t_us[rows[:, -1]] - samples.t_us[rows[:, 0]]
    rows = rows[(seen[rows] == max(seen.max(), 1)).all(axis=1) & (span_us < (size + 1) * period_us)]
    axes_deg = [
        px[rows].astype(float) / scale for px, scale in zip(samples.gaze_px(), screen.px_per_deg, strict=True)
    ]
    return {
        "step_deg2": np.sum([(np.diff(axis) ** 2).mean(axis=1) for axis in axes_deg], axis=0),
        "spread_deg2": np.sum([axis.var(axis=1) for axis in axes_deg], axis=0),
    }


def main_sequence(amplitudes_deg: NDArray[Any], peaks_deg_s: NDArray[Any]) -> dict[str, float]:
    """Peak = speed * (1 - exp(-amplitude / saturation)), by least absolute error of the logarithm."""
    usable = (amplitudes_deg > 1) & (peaks_deg_s > 0) & (peaks_deg_s < 1500)
    rows = np.flatnonzero(usable)[:: 1 + len(usable) // _MOST_SACCADES]
    amplitudes_deg, peaks_deg_s = amplitudes_deg[rows], peaks_deg_s[rows]
    if len(amplitudes_deg) < _FEWEST_SACCADES or np.count_nonzero(amplitudes_deg > 6) < 3:
        return {}
    log_speeds = np.log(peaks_deg_s / -np.expm1(-amplitudes_deg / _SATURATIONS_DEG[:, None]))
    centres = np.median(log_speeds, axis=1)
    best = np.abs(log_speeds - centres[:, None]).sum(axis=1).argmin()
    return {"saccade_speed_deg_s": math.exp(centres[best]), "saccade_saturation_deg": _SATURATIONS_DEG[best]}
