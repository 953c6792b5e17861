"""What planners hand to the eye."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.core.screen import Screen
from gazerig.simulator.tasks import READING_MODES
from gazerig.simulator.traits import ReaderTraits

MODES = (
    *READING_MODES,
    "target",
    "viewing",
    "choosing",
    "idle",
    "scrolling",
    "scripted",
    "away",
    "pursuit",
    "following",
)
FIRST_SCRIPTED_MODE, PURSUIT = MODES.index("scripted"), MODES.index("pursuit")
NO_WORD = -1

MOVEMENT = np.dtype(
    [
        ("launch_us", "i8"),
        ("landing_us", "i8"),
        ("from_x_px", "f8"),
        ("from_y_px", "f8"),
        ("x_px", "f8"),
        ("y_px", "f8"),
        ("word_index", "i4"),
        ("line", "i4"),
        ("mode", "u1"),
        ("onset_us", "i8"),
        ("dilation_mm", "f8"),
    ],
    align=True,
)
"""A saccade and the fixation that follows it, which lasts until the next launch. `mode` indexes `MODES`.

From the mode `PURSUIT` on, the eye glides in a straight line instead. When "following", it stays on a word that scrolls.
`dilation_mm` is the peak of the pupil's response to what was understood just before the launch.
"""

WAVEFORM_TAIL = 1.3
"""Where each endless tail of the saccade waveform is cut, in units of the main sequence's saturation."""


class Stretch(NamedTuple):
    """Every `MOVEMENT` of a plan that is launched before `until_us` and was not in an earlier stretch."""

    movements: NDArray[Any]
    until_us: int
    blinks: Sequence[tuple[int, int]] | None = None
    """A script's, in place of those that would come by themselves."""


class Pose(NamedTuple):
    """Where the eye rests, and when it is free to move."""

    x_px: float
    y_px: float
    t_us: int


class SaccadeTiming(NamedTuple):
    """A saccade lasts (base + slope * amplitude), times a log-normal factor."""

    base_ms: float
    ms_per_deg: float
    log_sd: float
    x_px_per_deg: float
    y_px_per_deg: float

    @classmethod
    def of(cls, traits: ReaderTraits, screen: Screen) -> "SaccadeTiming":
        """The length of this reader's waveform, so that plans and the eye agree."""
        ms_per_deg = 1000 / traits.saccade_speed_deg_s
        base_ms = 2 * WAVEFORM_TAIL * traits.saccade_saturation_deg * ms_per_deg
        return cls(base_ms, ms_per_deg, 0.1, *screen.px_per_deg)


def joined(parts: Sequence[NDArray[Any]], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Concatenate records as bytes: `np.concatenate` would spend far longer matching their fields."""
    return np.frombuffer(bytearray().join(part.view(np.uint8).data for part in parts), dtype)
