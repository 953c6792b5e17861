"""Samples as text, in whatever format a client has asked for."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.core.samples import Samples
from gazerig.core.viewport import Viewport

PUPIL_PX_PER_MM = 4.0
_TOKEN = re.compile(r"%(TU|TS|ET|SC|S[XY]|D[XY]|P[XY]|C[XY]|E[XYZ])")
_HALF_EYE_DISTANCE_MM = 31.5
_CAMERA_CENTRE_PX = {"X": 160.0, "Y": 120.0}
_CAMERA_TRAVEL_PX = {"P": 40.0, "C": 20.0}  # of pupil and reflection, as gaze crosses the screen


class Scale(NamedTuple):
    """`area_px` is the size of the whole monitor in the tracker's pixels."""

    area_px: tuple[int, int]
    viewport: Viewport
    distance_mm: float


def sample_lines(format: str, samples: Samples, sides: tuple[str, ...], scale: Scale) -> list[str]:
    """Text between tokens is sent as it is. A token of the eye gives one value for each of `sides`."""
    first, *rest = _TOKEN.split(format)
    template, columns = f"ET_SPL {first.replace('%', '%%')}", []
    for token, text in zip(rest[::2], rest[1::2], strict=True):
        if token in ("TU", "TS"):
            template += "%d"
            columns.append(samples.device_t_us // (1 if token == "TU" else 1000))
        elif token in ("ET", "SC"):
            template += "0" if token == "SC" else "b" if len(sides) == 2 else sides[0][0]
        else:
            template += " ".join([{"S": "%d", "E": "%.1f"}.get(token[0], "%.2f")] * len(sides))
            columns += [_eye_values(token, samples, side, scale) for side in sides]
        template += text.replace("%", "%%")
    rows = zip(*(column.tolist() for column in columns), strict=True) if columns else [()] * len(samples)
    return [template % row for row in rows]


def _eye_values(token: str, samples: Samples, side: str, scale: Scale) -> NDArray[Any]:
    """0 where the eye is lost."""
    kind, axis = token[0], token[1]
    x, y, pupil_mm = (getattr(samples, f"{side}_{name}").astype(float) for name in ("x_px", "y_px", "pupil"))
    x, y = scale.viewport.to_fractions(x, y)
    values: Any
    if kind == "S":
        x_px, y_px = np.rint(x * scale.area_px[0]), np.rint(y * scale.area_px[1])
        would_read_as_lost = (x_px == y_px) & (x_px >= -1) & (x_px <= 0)
        values = x_px + would_read_as_lost if axis == "X" else y_px
    elif kind == "D":
        values = np.nan_to_num(pupil_mm) * PUPIL_PX_PER_MM
    elif kind == "E":
        across_mm = _HALF_EYE_DISTANCE_MM * (-1 if side == "left" else 1)
        values = {"X": across_mm, "Y": 0.0, "Z": scale.distance_mm}[axis]
    else:
        values = _CAMERA_CENTRE_PX[axis] + _CAMERA_TRAVEL_PX[kind] * ((x if axis == "X" else y) - 0.5)
    return np.where(np.isnan(x), 0, values)
