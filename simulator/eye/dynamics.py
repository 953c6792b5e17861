"""Where the eye points at any instant: a pure function of its plan and the time, at any sampling rate."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel
from gazerig.simulator.eye import pupil
from gazerig.simulator.eye.anatomy import BOW, DISPARITY, DRIFT_X, DRIFT_Y, noise, smooth_noise
from gazerig.simulator.eye.blinks import LID_TRAVEL_US
from gazerig.simulator.eye.movements import PURSUIT, WAVEFORM_TAIL

_OVERSHOOT_SHARE, _LARGEST_OVERSHOOT_DEG = 0.08, 0.4
# The oscillation ends at a zero crossing, and before the shortest fixation does.
_OSCILLATION_PERIOD_US, _OSCILLATION_DECAY_US, OSCILLATION_US = 20_000, 10_000, 35_000
_SMALLEST_BOW, _LARGEST_BOW = 0.02, 0.05
# What changes slowly is worked out at knots, which are joined by straight lines.
_KNOT_US = 32_768
_DRIFT_KNOTS = (1, 4, 16)
_DRIFT_VARIANCE_GAIN = 1.06  # Gives a variance of 2 * D * t at 250 ms.
_DISPARITY_KNOTS, _DISPARITY_SD_DEG = 32, 0.1

MEMORY_US = pupil.RESPONSE_US + _KNOT_US
"""How far back the events go that bear on an instant."""


class Trace(NamedTuple):
    """True values, one a time.

    Gaze is the mean of the eyes, and the right one looks `disparity_px` further right than the left.
    `lid` runs from 0 (open) to 1 (the pupil is hidden).
    """

    x_px: NDArray[np.float32]
    y_px: NDArray[np.float32]
    disparity_px: NDArray[np.float32]
    pupil_mm: NDArray[np.float32]
    lid: NDArray[np.float32]


class _Slow(NamedTuple):
    drift_x_px: float
    drift_y_px: float
    disparity_px: float
    pupil_mm: float


@kernel
def evaluate(
    movements: NDArray[Any],
    microsaccades: NDArray[Any],
    blinks: NDArray[Any],
    lights: NDArray[Any],
    anatomies: NDArray[Any],
    t_us: NDArray[np.int64],
    out: NDArray[np.float32],
) -> None:
    """Fill the rows of `out` with a `Trace` at the rising times `t_us`. Only `blinks` may be empty."""
    x_px, y_px, disparity_px, pupil_mm, lid = out[0], out[1], out[2], out[3], out[4]
    anatomy = anatomies[0]
    large = small = blink = light = 0
    knot = t_us[0] // _KNOT_US - 2 if len(t_us) else 0
    before = after = _Slow(0.0, 0.0, 0.0, 0.0)
    for sample in range(len(t_us)):
        t = t_us[sample]
        while large + 1 < len(movements) and movements[large + 1].launch_us <= t:
            large += 1
        while small + 1 < len(microsaccades) and microsaccades[small + 1].launch_us <= t:
            small += 1
        movement = movements[large]
        if microsaccades[small].launch_us > movement.launch_us:
            movement = microsaccades[small]
        x, y = movement.x_px, movement.y_px
        if t < movement.landing_us + OSCILLATION_US:
            x, y = _in_motion(movement, t, anatomy)

        # `before` and `after` lie at `knot` and the next one.
        knot = max(knot, t // _KNOT_US - 2)
        while knot < t // _KNOT_US:
            knot += 1
            after_us = (knot + 1) * _KNOT_US
            while light + 1 < len(lights) and lights[light + 1].start_us <= after_us:
                light += 1
            size_mm = pupil.size_mm(knot + 1, after_us, movements, large, lights[light], anatomy)
            before, after = after, _slow(knot + 1, size_mm, anatomy)
        share = t % _KNOT_US / _KNOT_US
        x_px[sample] = x + _between(before.drift_x_px, after.drift_x_px, share)
        y_px[sample] = y + _between(before.drift_y_px, after.drift_y_px, share)
        disparity_px[sample] = _between(before.disparity_px, after.disparity_px, share)
        pupil_mm[sample] = _between(before.pupil_mm, after.pupil_mm, share)

        while blink < len(blinks) and blinks[blink].end_us + LID_TRAVEL_US <= t:
            blink += 1
        while blink + 1 < len(blinks) and blinks[blink + 1].start_us - t < t - blinks[blink].end_us:
            blink += 1  # scripted blinks can come before the lid is open again
        lid[sample] = 0.0
        if blink < len(blinks):
            away_us = max(blinks[blink].start_us - t, t - blinks[blink].end_us)
            if away_us < LID_TRAVEL_US:
                lid[sample] = 1 - max(away_us, 0) / LID_TRAVEL_US


@inlined
def _between(start: float, end: float, share: float) -> float:
    return start + (end - start) * share


@kernel
def _in_motion(movement: Any, t_us: int, anatomy: Any) -> tuple[float, float]:
    """The saccade overshoots a little, and the eye rings back to its landing place."""
    if t_us <= movement.launch_us:
        return movement.from_x_px, movement.from_y_px
    across, down = movement.x_px - movement.from_x_px, movement.y_px - movement.from_y_px
    if movement.mode >= PURSUIT:
        done = min((t_us - movement.launch_us) / (movement.landing_us - movement.launch_us), 1.0)
        return movement.from_x_px + done * across, movement.from_y_px + done * down
    amplitude_deg = math.sqrt((across / anatomy.x_px_per_deg) ** 2 + (down / anatomy.y_px_per_deg) ** 2)
    amplitude_deg = max(amplitude_deg, 1e-3)
    overshoot = min(_OVERSHOOT_SHARE, _LARGEST_OVERSHOOT_DEG / amplitude_deg)
    if t_us < movement.landing_us:
        elapsed = (t_us - movement.launch_us) / (movement.landing_us - movement.launch_us)
        size = amplitude_deg * (1 + overshoot) / anatomy.saturation_deg
        done = _waveform(elapsed, size)
        along = done * (1 + overshoot)
        draw = noise(anatomy.key + BOW, movement.launch_us)
        aside = math.copysign(_between(_SMALLEST_BOW, _LARGEST_BOW, abs(draw)), draw) * 4 * done * (1 - done)
    else:
        since_us = t_us - movement.landing_us
        ringing = math.cos(2 * math.pi / _OSCILLATION_PERIOD_US * since_us)
        along, aside = 1 + overshoot * ringing * math.exp(-since_us / _OSCILLATION_DECAY_US), 0.0
    return (
        movement.from_x_px + along * across - aside * down,
        movement.from_y_px + along * down + aside * across,
    )


@kernel
def _waveform(elapsed: float, size: float) -> float:
    """The share of its way that a saccade has gone (Dai et al. 2016), with the tails cut and rescaled."""
    u = elapsed * (size + 2 * WAVEFORM_TAIL) - WAVEFORM_TAIL
    cut = _ramp(-WAVEFORM_TAIL) - _ramp(-WAVEFORM_TAIL - size)
    return (_ramp(u) - _ramp(u - size) - cut) / (size - 2 * cut)


@kernel
def _ramp(u: float) -> float:
    return max(u, 0.0) + math.exp(-2 * abs(u)) / 4


@inlined
def _slow(knot: int, pupil_mm: float, anatomy: Any) -> _Slow:
    """Drift is smooth noise at several time scales: a random walk over one fixation, yet bounded."""
    x_deg = y_deg = 0.0
    for knots in _DRIFT_KNOTS:
        sd_deg = math.sqrt(_DRIFT_VARIANCE_GAIN * anatomy.drift_deg2_s * (knots * _KNOT_US / 1e6))
        x_deg += sd_deg * smooth_noise(anatomy.key + DRIFT_X, knot, knots)
        y_deg += sd_deg * smooth_noise(anatomy.key + DRIFT_Y, knot, knots)
    disparity_deg = _DISPARITY_SD_DEG * smooth_noise(anatomy.key + DISPARITY, knot, int(_DISPARITY_KNOTS))
    return _Slow(
        x_deg * anatomy.x_px_per_deg,
        y_deg * anatomy.y_px_per_deg,
        disparity_deg * anatomy.x_px_per_deg,
        pupil_mm,
    )
