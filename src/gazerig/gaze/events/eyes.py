"""From two eyes to one gaze. Either eye can stand in for both, since the offset between them is followed."""

import math

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import inlined
from gazerig.gaze.events.layout import LONGEST_PERIOD_US, TINY, Record, Rows, record_type

DISPARITY_MEMORY_US = 300_000
LEAN_MEMORY_US = 1_000_000

Eyes = tuple[NDArray[np.float32], ...]  # in the order of EYE_COLUMNS
# What a sample holds, as bits. Zero is a lost one.
_LEFT, _RIGHT, _LEFT_PUPIL, _RIGHT_PUPIL = 1, 2, 4, 8
_BOTH, _BOTH_PUPILS = _LEFT | _RIGHT, _LEFT_PUPIL | _RIGHT_PUPIL

# The halves are those of the left eye's value less the right's.
FUSING = record_type(ints="row_us binocular_rows", floats="half_x half_y half_pupil lean")
GAZE = record_type(floats="x y pupil")


@inlined
def find_eyes(view: Record, eyes: Eyes, seen: NDArray[np.uint8]) -> None:
    """Fill `seen`. NaN, infinities, and places where no eye can point are lost. With no branch, this is vectorised."""
    left_x, left_y, left_pupil, right_x, right_y, right_pupil = eyes
    x_px, y_px, reach_x_px, reach_y_px = view.centre_x_px, view.centre_y_px, view.reach_x_px, view.reach_y_px
    for row in range(len(left_x)):
        left = (abs(left_x[row] - x_px) < reach_x_px) & (abs(left_y[row] - y_px) < reach_y_px)
        right = (abs(right_x[row] - x_px) < reach_x_px) & (abs(right_y[row] - y_px) < reach_y_px)
        seen[row] = (
            _LEFT * left
            | _RIGHT * right
            | _LEFT_PUPIL * (left & (left_pupil[row] > 0) & (left_pupil[row] < math.inf))
            | _RIGHT_PUPIL * (right & (right_pupil[row] > 0) & (right_pupil[row] < math.inf))
        )


@inlined
def fuse_eyes(
    state: Record, view: Record, t_us: NDArray[np.int64], eyes: Eyes, seen: NDArray[np.uint8], gaze: Rows
) -> None:
    """Fill the rows of `gaze` that are not lost, in degrees.

    If the stretch began with one eye, the offset was unknown and gaze leant to that eye. The lean fades
    slowly, where dropping it would look like a saccade.
    """
    left_x, left_y, left_pupil, right_x, right_y, right_pupil = eyes
    centre_x_px, centre_y_px = view.centre_x_px, view.centre_y_px
    deg_per_px_x, deg_per_px_y = 1 / view.px_per_deg_x, 1 / view.px_per_deg_y
    half_x, half_y, half_pupil, lean = state.half_x, state.half_y, state.half_pupil, state.lean
    row_us, binocular_rows = state.row_us, state.binocular_rows
    for row in range(len(t_us)):
        step_us, row_us = min(t_us[row] - row_us, LONGEST_PERIOD_US), t_us[row]
        pupils = seen[row] & _BOTH_PUPILS
        if seen[row] & _BOTH == _BOTH:
            binocular_rows += 1
            weight = step_us * (1 / DISPARITY_MEMORY_US)
            if weight * binocular_rows < 1:  # A plain mean, until there is a memory's worth.
                weight = 1 / binocular_rows
            half_x += weight * (0.5 * (left_x[row] - right_x[row]) + TINY - half_x)
            half_y += weight * (0.5 * (left_y[row] - right_y[row]) + TINY - half_y)
            x_px, y_px = (
                0.5 * (np.float64(left_x[row]) + right_x[row]),
                0.5 * (np.float64(left_y[row]) + right_y[row]),
            )
            if lean:
                lean = math.copysign(max(abs(lean) - step_us / LEAN_MEMORY_US, 0.0), lean)
        elif seen[row] & _LEFT:
            x_px, y_px = left_x[row] - half_x, left_y[row] - half_y
            lean = lean if binocular_rows else 1.0
        elif seen[row]:
            x_px, y_px = right_x[row] + half_x, right_y[row] + half_y
            lean = lean if binocular_rows else -1.0
        else:
            continue

        if not pupils:
            pupil = math.nan
        elif pupils == _BOTH_PUPILS:
            left, right = np.float64(left_pupil[row]), np.float64(right_pupil[row])
            half_pupil += (1 / 16 if half_pupil else 1.0) * (0.5 * (left - right) + TINY - half_pupil)
            pupil = 0.5 * (left + right)
        else:
            pupil = left_pupil[row] - half_pupil if pupils == _LEFT_PUPIL else right_pupil[row] + half_pupil
        fused = gaze[row]
        fused.x = (x_px + lean * half_x - centre_x_px) * deg_per_px_x
        fused.y = (y_px + lean * half_y - centre_y_px) * deg_per_px_y
        fused.pupil = pupil
    state.half_x, state.half_y, state.half_pupil, state.lean = half_x, half_y, half_pupil, lean
    state.row_us, state.binocular_rows = row_us, binocular_rows
