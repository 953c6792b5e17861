"""From the helper's rows to samples that come once, in order, with every gap counted."""

import base64
import math

import numpy as np
from numpy.typing import NDArray

from gazerig.core.samples import Samples
from gazerig.core.viewport import Viewport

_EYE = np.dtype(
    [
        *(("point", "<f4", 2), ("has_point", "?")),
        *(("pupil_mm", "<f4"), ("has_pupil", "?")),
        *(("origin_mm", "<f4", 3), ("has_origin", "?")),
    ]
)
ROW = np.dtype([("device_us", "<i8"), ("sdk_us", "<i8"), ("left", _EYE), ("right", _EYE)])
_LONG_AGO_US = -(2**62)
_LEEWAY = 0.25  # of a period: how late a sample can be taken without being thought missing


def decode_rows(text: str) -> NDArray[np.void]:
    return np.frombuffer(base64.b64decode(text), ROW)


def to_samples(rows: NDArray[np.void], t_us: NDArray[np.int64], viewport: Viewport) -> Samples:
    """Gaze, pupil and eye position each have a validity of their own."""
    columns: dict[str, NDArray] = {"t_us": t_us, "device_t_us": rows["device_us"]}
    for name in ("left", "right"):
        eye = rows[name]
        x, y = _where_valid(eye["point"], eye["has_point"]).T
        columns[f"{name}_x_px"], columns[f"{name}_y_px"] = viewport.to_pixels(x, y)
        columns[f"{name}_pupil"] = np.where(eye["has_pupil"] & (eye["pupil_mm"] > 0), eye["pupil_mm"], np.nan)
        for axis, values in zip("xyz", _where_valid(eye["origin_mm"], eye["has_origin"]).T, strict=True):
            columns[f"{name}_origin_{axis}_mm"] = values
    return Samples.from_columns(columns)


def _where_valid(vectors: NDArray[np.float32], valid: NDArray[np.bool_]) -> NDArray[np.float64]:
    return np.where((valid & np.isfinite(vectors).all(axis=1))[:, None], vectors.astype(np.float64), np.nan)


class Stream:
    """One stretch of sampling.

    Attributes
    ----------
    owed_from_us : int or None
        When the tracker was known to be running. It takes a while to start, which is not loss.
    until_us : int or None
        When it was told to stop.
    is_over : bool
        Whether a sample from after that has come.
    """

    def __init__(self, rate_hz: float, from_us: int, earlier: "Stream | None" = None) -> None:
        self.owed_from_us: int | None = None
        self.until_us: int | None = None
        self._period_us, self._from_us = 1e6 / rate_hz, from_us
        self._last_us: int = earlier._last_us if earlier else _LONG_AGO_US
        self._last_device_us: int = earlier._last_device_us if earlier else _LONG_AGO_US
        self._has_begun = self.is_over = False

    def admit(self, samples: Samples, now_us: int) -> tuple[Samples, int]:
        """Those that are new and belong to this stretch, and how many are missing before and among them."""
        self.is_over |= self.until_us is not None and bool((samples.t_us > self.until_us).any())
        samples = samples[self._is_new(samples) & self._is_within(samples.t_us)]
        if not len(samples):
            return samples, 0
        t_us = samples.t_us
        np.maximum.accumulate(t_us.clip(self._last_us, now_us), out=t_us)
        periods = np.rint(np.diff(t_us, prepend=self._last_us) / self._period_us)
        device_periods = np.rint(np.diff(samples.device_t_us, prepend=self._last_device_us) / self._period_us)
        # The device's clock is the steadier, and ours cannot jump: a gap must show on both.
        missing = np.where(device_periods == 1, 0, np.maximum(periods - 1, 0))
        if not self._has_begun:
            missing[0] = self.missing_until(int(t_us[0]))
        self._last_us, self._last_device_us = int(t_us[-1]), int(samples.device_t_us[-1])
        self._has_begun = True
        return samples, int(missing.sum())

    def missing_until(self, t_us: int) -> int:
        """How many samples have fallen due since the last one."""
        since_us = self._last_us if self._has_begun else self.owed_from_us
        return 0 if since_us is None else max(0, math.floor((t_us - since_us) / self._period_us - _LEEWAY))

    def _is_new(self, samples: Samples) -> NDArray[np.bool_]:
        """Either clock alone may step back. A sample is old if both do, or if its stamp is repeated."""
        earlier_us = np.append(self._last_us, samples.t_us[:-1])
        earlier_device_us = np.append(self._last_device_us, samples.device_t_us[:-1])
        advances = (samples.t_us > np.maximum.accumulate(earlier_us)) | (
            samples.device_t_us > np.maximum.accumulate(earlier_device_us)
        )
        return advances & (samples.device_t_us != earlier_device_us)

    def _is_within(self, t_us: NDArray[np.int64]) -> NDArray[np.bool_]:
        return (t_us >= self._from_us) & (self.until_us is None or t_us <= self.until_us)
