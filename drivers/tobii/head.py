"""The screen and the head, in the tracker's space: millimetres right, up and towards the participant."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazerig.core.abilities import HeadPosition
from gazerig.core.samples import Samples

Place = tuple[float, float, float]

# Our choice, for a tracker with no position guide: a box before the screen's centre.
_BOX_MM, _IDEAL_DISTANCE_MM = (400, 400, 400), 650
_SMALLEST_SIDE_MM = 20


class DisplayArea:
    def __init__(self, corners_mm: Sequence[Sequence[float]]) -> None:
        top_left, top_right, bottom_left = np.array(corners_mm, float)
        self._across, self._down = top_right - top_left, bottom_left - top_left
        self.centre_mm = (top_right + bottom_left) / 2
        self.size_mm = (math.hypot(*self._across), math.hypot(*self._down))

    @classmethod
    def if_set(cls, corners_mm: Sequence[Sequence[float]] | None) -> "DisplayArea | None":
        area = cls(corners_mm) if corners_mm else None
        return area if area and all(side >= _SMALLEST_SIDE_MM for side in area.size_mm) else None

    def place_of(self, eye_mm: NDArray[np.float64]) -> Place:
        right, down = self._across / self.size_mm[0], self._down / self.size_mm[1]
        offset_mm = np.array([right, down, np.cross(down, right)]) @ (eye_mm - self.centre_mm)
        x, y, z = (0.5 + (offset_mm - (0, 0, _IDEAL_DISTANCE_MM)) / _BOX_MM).tolist()
        return x, y, z


def head_position(
    guide: Mapping[str, Any] | None, newest: Samples, area: DisplayArea | None
) -> HeadPosition | None:
    origins = {eye: _origin_mm(newest, eye) for eye in ("left", "right")}
    seen = [origin for origin in origins.values() if origin is not None]
    distance_mm = math.dist(np.mean(seen, axis=0), area.centre_mm) if area and seen else None
    if guide:
        return HeadPosition(_mirrored(guide, "left"), _mirrored(guide, "right"), distance_mm)
    if area:
        left, right = (None if origin is None else area.place_of(origin) for origin in origins.values())
        return HeadPosition(left, right, distance_mm)
    return None


def _origin_mm(samples: Samples, eye: str) -> NDArray[np.float64] | None:
    if not len(samples):
        return None
    origin = np.array([samples.extra[f"{eye}_origin_{axis}_mm"][-1] for axis in "xyz"], float)
    return origin if np.isfinite(origin).all() else None


def _mirrored(guide: Mapping[str, Any], eye: str) -> Place | None:
    """The guide is taken to be the camera's view, as the track box before it was."""
    if not guide.get(f"{eye}_user_position_validity"):
        return None
    x, y, z = guide[f"{eye}_user_position"]
    return (1 - x, y, z) if math.isfinite(x + y + z) else None
