"""The tracker's view of the eye: offset, timing jitter, noise, loss and the artefacts of blinks.

Every random draw belongs to one sample and is made in the samples' order, so chunking changes nothing.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel
from gazerig.core.samples import EYE_COLUMNS, Samples
from gazerig.core.screen import Screen
from gazerig.core.seeds import random_stream
from gazerig.core.tracker import TrackerInfo
from gazerig.simulator.devices import Device
from gazerig.simulator.eye.eye import Eye

_STAMPS_AHEAD = 2048
NOISE_WINDOW_S, _LONGEST_NOISE_MEMORY_S = 0.2, 0.3
# Each eye's error is the shared one plus or minus this much of another: a correlation of 0.7.
_EYE_DIFFERENCE = 0.42
_OFFSET_SLOPE = 0.8  # How much the offset changes from the centre to an edge, against its shift.
_WANDER_TICK_US, _WANDER_MEMORY_US = 100_000, 600_000_000
_SHORTEST_BURST_US, LONGEST_BURST_US = 50_000, 150_000
_BOTH_EYES_SHARE = 2 / 3
_BLINK_DIP_DEG, BLINK_PUPIL_SHRINK = 3.0, 0.4
_PUPIL_DIFFERENCE_SD_MM = 0.05

ONE_EYE_NOISE, ONE_EYE_LOSS = math.hypot(1, _EYE_DIFFERENCE), (1 + _BOTH_EYES_SHARE) / 2 / _BOTH_EYES_SHARE
"""One eye's noise and loss, as multiples of the device's."""

_AXIS = np.dtype(
    [
        (name, "f8")
        for name in (
            *("shift_px", "per_x", "per_y", "difference_px"),
            *("wander_px", "wander_step_px"),
            *("noise_px", "noise_difference_px", "noise_step_px", "noise_memory"),
            *("camera_px", "foreshortening_per_px2"),
        )
    ]
)
"""The error along x or y. Noise and wander are the running values of AR(1) processes."""

_CAMERA = np.dtype(
    [
        ("x", _AXIS),
        ("y", _AXIS),
        ("wander_due_us", "i8"),
        ("eye_separation", "f8"),
        ("mean_gap_us", "f8"),
        ("both_eyes_share", "f8"),
        ("burst_start_us", "f8"),
        ("burst_end_us", "f8"),
        ("burst_hides_left", "?"),
        ("burst_hides_right", "?"),
        ("pupil_gain", "f8"),
        ("pupil_noise_mm", "f8"),
        ("pupil_difference_mm", "f8"),
        ("blink_dip_px", "f8"),
        ("blink_shrink", "f8"),
    ],
    align=True,
)


class Sensor:
    """Measures a simulated eye as `device` would; a `GazeSource`. It starts at time 0 unless told otherwise.

    Parameters
    ----------
    participant_eye : Eye
        `SimulatedParticipant.eye`, whose course no sensor changes.
    seed, name
        Choose the calibration error, the noise and the loss.
    """

    def __init__(self, participant_eye: Eye, device: Device, screen: Screen, seed: int, name: str) -> None:
        self.info = TrackerInfo(
            f"simulated {device.name}",
            float(device.rate_hz),
            "both" if device.separates_eyes else "cyclopean",
            "mm" if device.measures_pupil else None,
            simulated=True,
        )
        self._eye, self._device = participant_eye, device
        self._seed, self._name = seed, name
        self._rng = random_stream(seed, name, "sensor")
        calibration = random_stream(seed, name, "calibration")
        self._device_origin_us = int(calibration.integers(10**9, 10**12))
        self._camera = _set_up(device, screen, participant_eye.traits.tracker_error, calibration)
        self._period_us = 1e6 / device.rate_hz
        self._last_tick = -1
        self.start(0)

    def start(self, t_us: int) -> None:
        """Take the next sample at or after `t_us`, leaving out the time before it."""
        self._next_tick = max(math.floor(t_us / self._period_us), self._last_tick + 1)
        self._jitter_rng = random_stream(self._seed, self._name, "timing", self._next_tick)
        stamps_us = self._draw_stamps(_STAMPS_AHEAD)
        self._stamps_us = stamps_us[stamps_us >= t_us]
        self._camera["wander_due_us"] = t_us
        self._camera["burst_start_us"] = self._camera["burst_end_us"] = (
            t_us if self._device.loss_fraction else np.inf
        )

    def measure(self, until_us: int) -> Samples:
        """The samples not yet given whose time is at most `until_us`. Any chunking gives the same ones."""
        if self._stamps_us[-1] <= until_us:
            missing = math.ceil(until_us / self._period_us) - self._next_tick
            self._stamps_us = np.concatenate([self._stamps_us, self._draw_stamps(missing + _STAMPS_AHEAD)])
        count = self._stamps_us.searchsorted(until_us, "right")
        if not count:
            return Samples.empty()
        t_us, self._stamps_us = self._stamps_us[:count], self._stamps_us[count:]
        self._last_tick = self._next_tick - len(self._stamps_us) - 1
        columns = np.empty((len(EYE_COLUMNS), count), np.float32)
        _observe(self._camera, t_us, tuple(self._eye.trace(t_us)), self._rng, columns)
        return Samples(t_us, t_us + self._device_origin_us, *columns)

    def _draw_stamps(self, count: int) -> NDArray[np.int64]:
        # Uniform jitter is bounded, so stamps keep their order.
        reach = math.sqrt(3) * self._device.jitter_fraction
        ticks = self._jitter_rng.uniform(-reach, reach, count)
        ticks += np.arange(self._next_tick, self._next_tick + count, dtype=np.float64)
        ticks *= self._period_us
        self._next_tick += count
        return np.rint(ticks, out=ticks).astype(np.int64)


def _set_up(device: Device, screen: Screen, tracker_error: float, rng: Generator) -> NDArray[Any]:
    cameras = np.zeros(1, _CAMERA)
    memory = _noise_memory(device.rate_hz, device.noise_ratio)
    noise_sd_deg = tracker_error * device.rms_s2s_deg / (2 * math.sqrt(1 - memory))
    offset_deg = tracker_error * device.offset_deg
    field_deg = offset_deg * _offset_field(rng)
    for name, px_per_deg, coefficients in zip("xy", screen.px_per_deg, field_deg, strict=True):
        axis = cameras[name]
        shift_px, across_px, down_px = coefficients * px_per_deg
        axis["shift_px"] = shift_px - across_px - down_px
        axis["per_x"], axis["per_y"] = 2 * across_px / screen.width_px, 2 * down_px / screen.height_px
        axis["difference_px"] = rng.normal(0, _EYE_DIFFERENCE * offset_deg / 2 * px_per_deg)
        axis["wander_step_px"] = device.wander_deg * px_per_deg * math.sqrt(_WANDER_TICK_US / 60e6)
        axis["noise_px"], axis["noise_difference_px"] = rng.normal(0, noise_sd_deg * px_per_deg, 2)
        axis["noise_step_px"] = noise_sd_deg * px_per_deg * math.sqrt(1 - memory**2)
        axis["noise_memory"] = memory
    cameras["eye_separation"] = device.separates_eyes
    cameras["both_eyes_share"] = share = _BOTH_EYES_SHARE if device.separates_eyes else 1
    if device.loss_fraction:
        burst_us = (_SHORTEST_BURST_US + LONGEST_BURST_US) / 2
        cameras["mean_gap_us"] = burst_us * (share / device.loss_fraction - 1)
    cameras["blink_dip_px"] = device.blink_artefact * _BLINK_DIP_DEG * screen.px_per_deg[1]
    _set_up_pupil(cameras, device, screen, rng)
    return cameras


def _set_up_pupil(cameras: NDArray[Any], device: Device, screen: Screen, rng: Generator) -> None:
    """The camera sits under the screen. The diameter that it sees goes with the root of the cosine of gaze's
    angle from it, which is near 1 / (1 + angle² / 4), and is true at the screen's centre."""
    for name, px, px_per_deg in zip(
        "xy", (screen.width_px / 2, screen.height_px), screen.px_per_deg, strict=True
    ):
        cameras[name]["camera_px"] = px
        cameras[name]["foreshortening_per_px2"] = (
            device.pupil_foreshortening * math.radians(1 / px_per_deg) ** 2 / 4
        )
    at_centre = 1 + cameras["y"]["foreshortening_per_px2"] * (screen.height_px / 2) ** 2
    cameras["pupil_gain"] = at_centre if device.measures_pupil else np.nan
    cameras["pupil_noise_mm"] = device.pupil_noise_mm
    cameras["pupil_difference_mm"] = rng.normal(0, _PUPIL_DIFFERENCE_SD_MM)
    cameras["blink_shrink"] = device.blink_artefact * BLINK_PUPIL_SHRINK


def _offset_field(rng: Generator) -> NDArray[np.float64]:
    """For x and y: the offset at the centre, and its change to the right and bottom edge. Mean size 1."""
    field = rng.normal(0, (1, _OFFSET_SLOPE, _OFFSET_SLOPE), (2, 3))
    across, down = np.meshgrid(*[np.linspace(-0.9, 0.9, 10)] * 2)
    places = np.stack([np.ones(across.size), across.ravel(), down.ravel()])
    return field / np.hypot(*(field @ places)).mean()


@lru_cache
def _noise_memory(rate_hz: float, ratio: float) -> float:
    """The AR(1) coefficient whose RMS-S2S over STD in a window is `ratio`, or as near as the rate allows."""
    count = max(round(NOISE_WINDOW_S * rate_hz), 3)
    memories = math.exp(-1 / (_LONGEST_NOISE_MEMORY_S * rate_hz)) * (1 - np.linspace(0, 1, 200) ** 3)
    lags = np.arange(1, count)
    variance_of_mean = (count + 2 * memories[:, None] ** lags @ (count - lags)) / count**2
    return float(np.interp(ratio, np.sqrt(2 * (1 - memories) / (1 - variance_of_mean)), memories))


@kernel
def _observe(cameras: NDArray[Any], t_us: NDArray[np.int64], true: Any, rng: Generator, out: Any) -> None:
    camera = cameras[0]
    left_x, left_y, left_pupil, right_x, right_y, right_pupil = out[0], out[1], out[2], out[3], out[4], out[5]
    true_x, true_y, disparity, true_pupil, lid = true
    shocks = np.empty(6)
    for sample in range(len(t_us)):
        t = t_us[sample]
        while camera.wander_due_us <= t:
            camera.wander_due_us += _WANDER_TICK_US
            _wander(camera.x, rng.standard_normal())
            _wander(camera.y, rng.standard_normal())
        while camera.burst_end_us <= t:
            _next_burst(camera, rng)
        for draw in range(len(shocks)):  # in a loop, since there LLVM inlines the call
            shocks[draw] = rng.standard_normal()

        x, y, cover = true_x[sample], true_y[sample], lid[sample] * lid[sample]
        error, apart = _error_px(camera.x, x, y, shocks[0], shocks[1])
        apart = camera.eye_separation * (apart + disparity[sample] / 2)
        left_x[sample], right_x[sample] = x + error - apart, x + error + apart
        error, apart = _error_px(camera.y, x, y, shocks[2], shocks[3])
        error, apart = error + camera.blink_dip_px * cover, camera.eye_separation * apart
        left_y[sample], right_y[sample] = y + error - apart, y + error + apart
        pupil = camera.pupil_gain * true_pupil[sample] * (1 - camera.blink_shrink * cover)
        pupil /= 1 + _foreshortening(camera.x, x) + _foreshortening(camera.y, y)
        left_pupil[sample] = pupil - camera.pupil_difference_mm + camera.pupil_noise_mm * shocks[4]
        right_pupil[sample] = pupil + camera.pupil_difference_mm + camera.pupil_noise_mm * shocks[5]

        in_burst = t >= camera.burst_start_us
        if cover == 1 or (in_burst and camera.burst_hides_left):
            left_x[sample] = left_y[sample] = left_pupil[sample] = np.nan
        if cover == 1 or (in_burst and camera.burst_hides_right):
            right_x[sample] = right_y[sample] = right_pupil[sample] = np.nan


@inlined
def _foreshortening(axis: Any, px: float) -> float:
    return axis.foreshortening_per_px2 * (px - axis.camera_px) * (px - axis.camera_px)


@inlined
def _wander(axis: Any, shock: float) -> None:
    axis.wander_px = axis.wander_px * (1 - _WANDER_TICK_US / _WANDER_MEMORY_US) + axis.wander_step_px * shock


@inlined
def _error_px(axis: Any, x_px: float, y_px: float, shock: float, other_shock: float) -> tuple[float, float]:
    """Step the noise on. Returns the error that the eyes share, and half of that between them."""
    axis.noise_px = axis.noise_memory * axis.noise_px + axis.noise_step_px * shock
    axis.noise_difference_px = axis.noise_memory * axis.noise_difference_px + axis.noise_step_px * other_shock
    offset_px = axis.shift_px + axis.per_x * x_px + axis.per_y * y_px + axis.wander_px
    return offset_px + axis.noise_px, axis.difference_px + _EYE_DIFFERENCE * axis.noise_difference_px


@kernel
def _next_burst(camera: Any, rng: Generator) -> None:
    camera.burst_start_us = camera.burst_end_us - camera.mean_gap_us * math.log(1 - rng.random())
    length_us = _SHORTEST_BURST_US + (LONGEST_BURST_US - _SHORTEST_BURST_US) * rng.random()
    camera.burst_end_us = camera.burst_start_us + length_us
    side, one_eye_share = rng.random(), (1 - camera.both_eyes_share) / 2
    camera.burst_hides_left, camera.burst_hides_right = side >= one_eye_share, side < 1 - one_eye_share
