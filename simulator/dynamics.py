"""Where the eye points at any instant: a pure function of its plan and the time, at any sampling rate."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel

_OVERSHOOT_SHARE, _LARGEST_OVERSHOOT_DEG = 0.08, 0.4
# The oscillation ends at a zero crossing, and before the shortest fixation does.
_OSCILLATION_PERIOD_US, _OSCILLATION_DECAY_US, _OSCILLATION_US = 20_000, 10_000, 35_000
_LARGEST_BOW = 0.03
# Drift and the pupil's unrest are sums of smooth noise at several time scales, joined by straight lines.
_KNOT_US = 32_768
_DRIFT_KNOTS, _PUPIL_KNOTS = (1, 4, 16), (16, 64, 256)
_DRIFT_VARIANCE_GAIN = 1.06  # Gives a variance of 2 * D * t at 250 ms.
_PUPIL_SDS_MM = (0.04, 0.12, 0.12)  # Together, once smoothed, 0.15 mm.
_DRIFT_X, _DRIFT_Y, _PUPIL, _BOW = range(4)


class Anatomy(NamedTuple):
    """What shapes one participant's movements. `key` seeds drift, curvature and the pupil."""

    key: int
    x_px_per_deg: float
    y_px_per_deg: float
    saturation_deg: float
    waveform_tail: float
    drift_deg2_s: float
    pupil_mm: float
    lid_travel_us: int


class Trace(NamedTuple):
    """True values, one a time. `lid` runs from 0 (open) to 1 (the pupil is hidden)."""

    x_px: NDArray[np.float32]
    y_px: NDArray[np.float32]
    pupil_mm: NDArray[np.float32]
    lid: NDArray[np.float32]


def trace(movements: NDArray[Any], blinks: NDArray[Any], anatomy: Anatomy, t_us: NDArray[np.int64]) -> Trace:
    """Evaluate at the rising times `t_us`. `movements` must not be empty."""
    values = np.empty((len(Trace._fields), len(t_us)), np.float32)
    _evaluate(movements, blinks, anatomy, t_us, values)
    return Trace(values[0], values[1], values[2], values[3])


@kernel
def _evaluate(
    movements: NDArray[Any], blinks: NDArray[Any], anatomy: Anatomy, t_us: NDArray[np.int64], values: Any
) -> None:
    x_px, y_px, pupil_mm, lid = values[0], values[1], values[2], values[3]
    current = blink = 0
    knot = t_us[0] // _KNOT_US - 2 if len(t_us) else 0
    before = after = (0.0, 0.0, 0.0)
    for sample in range(len(t_us)):
        t = t_us[sample]
        while current + 1 < len(movements) and movements[current + 1].launch_us <= t:
            current += 1
        movement = movements[current]
        x, y = movement.x_px, movement.y_px
        if t < movement.landing_us + _OSCILLATION_US:
            x, y = _in_motion(movement, t, anatomy)

        if t // _KNOT_US != knot:
            before = after if t // _KNOT_US == knot + 1 else _unrest(t // _KNOT_US, anatomy)
            knot = t // _KNOT_US
            after = _unrest(knot + 1, anatomy)
        share = t % _KNOT_US / _KNOT_US
        x_px[sample] = x + _between(before[_DRIFT_X], after[_DRIFT_X], share)
        y_px[sample] = y + _between(before[_DRIFT_Y], after[_DRIFT_Y], share)
        pupil_mm[sample] = anatomy.pupil_mm + _between(before[_PUPIL], after[_PUPIL], share)

        while blink < len(blinks) and blinks[blink].end_us + anatomy.lid_travel_us <= t:
            blink += 1
        lid[sample] = 0.0
        if blink < len(blinks):
            away_us = max(blinks[blink].start_us - t, t - blinks[blink].end_us, 0)
            lid[sample] = max(1 - away_us / anatomy.lid_travel_us, 0.0)


@inlined
def _between(start: float, end: float, share: float) -> float:
    return start + (end - start) * share


@kernel
def _in_motion(movement: Any, t_us: int, anatomy: Anatomy) -> tuple[float, float]:
    """The saccade overshoots a little, and the eye rings back to its landing place."""
    if t_us <= movement.launch_us:
        return movement.from_x_px, movement.from_y_px
    across, down = movement.x_px - movement.from_x_px, movement.y_px - movement.from_y_px
    amplitude_deg = math.sqrt((across / anatomy.x_px_per_deg) ** 2 + (down / anatomy.y_px_per_deg) ** 2)
    amplitude_deg = max(amplitude_deg, 1e-3)
    overshoot = min(_OVERSHOOT_SHARE, _LARGEST_OVERSHOOT_DEG / amplitude_deg)
    if t_us < movement.landing_us:
        elapsed = (t_us - movement.launch_us) / (movement.landing_us - movement.launch_us)
        size = amplitude_deg * (1 + overshoot) / anatomy.saturation_deg
        done = _waveform(elapsed, size, anatomy.waveform_tail)
        along = done * (1 + overshoot)
        aside = _LARGEST_BOW * _noise(anatomy.key + _BOW, movement.launch_us) * 4 * done * (1 - done)
    else:
        since_us = t_us - movement.landing_us
        ringing = math.cos(2 * math.pi / _OSCILLATION_PERIOD_US * since_us)
        along, aside = 1 + overshoot * ringing * math.exp(-since_us / _OSCILLATION_DECAY_US), 0.0
    return (
        movement.from_x_px + along * across - aside * down,
        movement.from_y_px + along * down + aside * across,
    )


@kernel
def _waveform(elapsed: float, size: float, tail: float) -> float:
    """The share of its way that a saccade has gone (Dai et al. 2016), with the tails cut and rescaled."""
    u = elapsed * (size + 2 * tail) - tail
    cut = _ramp(-tail) - _ramp(-tail - size)
    return (_ramp(u) - _ramp(u - size) - cut) / (size - 2 * cut)


@kernel
def _ramp(u: float) -> float:
    return max(u, 0.0) + math.exp(-2 * abs(u)) / 4


@kernel
def _unrest(knot: int, anatomy: Anatomy) -> tuple[float, float, float]:
    """Drift in pixels, which is a random walk over one fixation yet stays bounded, and the pupil's change."""
    x_deg = y_deg = pupil_mm = 0.0
    for knots in _DRIFT_KNOTS:
        sd_deg = math.sqrt(_DRIFT_VARIANCE_GAIN * anatomy.drift_deg2_s * (knots * _KNOT_US / 1e6))
        x_deg += sd_deg * _smooth_noise(anatomy.key + _DRIFT_X, knot, knots)
        y_deg += sd_deg * _smooth_noise(anatomy.key + _DRIFT_Y, knot, knots)
    for scale, knots in enumerate(_PUPIL_KNOTS):
        pupil_mm += _PUPIL_SDS_MM[scale] * _smooth_noise(anatomy.key + _PUPIL, knot, knots)
    return x_deg * anatomy.x_px_per_deg, y_deg * anatomy.y_px_per_deg, pupil_mm


@kernel
def _smooth_noise(key: int, knot: int, knots: int) -> float:
    """Eases between values of unit variance that lie `knots` apart."""
    index, share, key = knot // knots, knot % knots / knots, key + 8 * knots
    eased = share * share * (3 - 2 * share)
    return math.sqrt(3) * _between(_noise(key, index), _noise(key, index + 1), eased)


@kernel
def _noise(key: int, index: int) -> float:
    """Uniform from -1 to 1: number `index` of the SplitMix64 sequence that starts at `key`."""
    bits = np.uint64(key) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64(bits)) / 2.0**63
