"""The pupil's size: slow unrest, responses to what is understood, and the light reflex."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import kernel
from gazerig.simulator.eye.anatomy import PUPIL, smooth_noise

LIGHT_CHANGE = np.dtype([("start_us", "i8"), ("from_mm", "f8"), ("to_mm", "f8"), ("time_constant_us", "f8")])
RESPONSE_US = 3_000_000

_UNREST_KNOTS, _UNREST_SDS_MM = (16, 64, 256), (0.04, 0.12, 0.12)  # Together, once smoothed, 0.15 mm.
_REFLEX_LATENCY_US, _CONSTRICTION_US, _DILATION_US = 250_000, 300_000, 1_500_000
_REFLEX_SHARE = 0.25  # Of the baseline, at full brightening: about 1 mm.
_RESPONSE_STEP_US = 2048


def _hoeks_levelt() -> NDArray[np.float64]:
    """Exactly zero at first, so that a size worked out just ahead of time cannot depend on the future."""
    since = np.arange(0, RESPONSE_US + _RESPONSE_STEP_US, _RESPONSE_STEP_US) / 930_000
    return np.where(since < 0.1, 0, (since * np.exp(1 - since)) ** 10.1)


_RESPONSE = _hoeks_levelt()


def light_change(latest: Any, onset_us: int, brightening: float, baseline_mm: float) -> NDArray[Any]:
    """The reflex to a new screen, which takes over from the `latest`: no row if the light is as it was."""
    start_us, to_mm = onset_us + _REFLEX_LATENCY_US, -_REFLEX_SHARE * baseline_mm * brightening
    if to_mm == latest["to_mm"]:
        return np.empty(0, LIGHT_CHANGE)
    from_mm = _reflex_mm(latest, start_us)
    time_constant_us = _CONSTRICTION_US if to_mm < from_mm else _DILATION_US
    return np.array([(start_us, from_mm, to_mm, time_constant_us)], LIGHT_CHANGE)


@kernel
def size_mm(knot: int, t_us: int, movements: NDArray[Any], latest: int, light: Any, anatomy: Any) -> float:
    """At a knot and its time. `latest` is the last of `movements` that can have had an effect."""
    size = anatomy.pupil_mm + _reflex_mm(light, t_us)
    for scale, knots in enumerate(_UNREST_KNOTS):
        size += _UNREST_SDS_MM[scale] * smooth_noise(anatomy.key + PUPIL, knot, knots)
    for index in range(latest, -1, -1):
        since_us = max(t_us - movements[index].launch_us, 0)
        if since_us >= RESPONSE_US:
            break
        response = _RESPONSE[since_us // _RESPONSE_STEP_US]
        size += anatomy.pupil_response * movements[index].dilation_mm * response
    return size


@kernel
def _reflex_mm(change: Any, t_us: int) -> float:
    left = math.exp((change["start_us"] - t_us) / change["time_constant_us"])
    return change["to_mm"] + (change["from_mm"] - change["to_mm"]) * left
