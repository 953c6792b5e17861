"""How a reader moves between lines, judged by horizontal positions alone. Lengths are in letters.

The eye goes on along its line, sweeps back to the margin from near the line's end, or jumps to anywhere.
Nothing says that every line is read, or read once.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel
from gazerig.gaze.order_statistics import extent

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
_CANDIDATES = 5
_SETTLING_FIXATIONS = 3  # the eye may start on a central cross, and go to the top from there


class Lines(NamedTuple):
    """The middle height and the ends of each line, in reading order, and the sign of x along its reading."""

    y: Floats
    left: Floats
    right: Floats
    direction: Ints


class MoveModel(NamedTuple):
    """Probabilities, except for the two reaches."""

    starts_at_top: float = 0.92
    long_step: float = 0.0062
    jump: float = 0.021
    near_jump: float = 0.32
    far_jump: float = 0.3
    early_sweep: float = 0.0097
    sweep: float = 0.71
    sweep_reach: float = 7.5
    line_skip: float = 0.44
    line_repeat: float = 0.044
    overshoot_reach: float = 1.5


class Lattice(NamedTuple):
    """The lines that each fixation may be on, and the ways between them.

    Attributes
    ----------
    line : (fixations, candidates)
    move : (fixations, candidates, candidates)
        The density of reaching each candidate from each of the previous fixation's. The first holds the start's.
    is_within : (fixations, candidates)
        1 between the line's ends, and falling to 0 beyond them.
    """

    line: Ints
    move: Floats
    is_within: Floats


@kernel
def sides_of(lines: Lines) -> tuple[float, float]:
    """The left and the right of the whole text."""
    return extent(lines.left)[0], extent(lines.right)[1]


@kernel
def lattice_of(x: Floats, y: Floats, lines: Lines, model: MoveModel) -> Lattice:
    count, slots = len(x), min(_CANDIDATES, len(lines.y))
    lattice = Lattice(
        np.empty((count, slots), np.int64), np.empty((count, slots, slots)), np.empty((count, slots))
    )
    left, right = sides_of(lines)
    width = max(right - left, 20.0)
    distances, sweeps = np.empty(slots), np.empty(slots)
    for index in range(count):
        _nearest_lines(x[index], y[index], lines, lattice.line[index], distances)
        last = max(0, index - 1)
        step = x[index] - x[last]
        rightward = _reading_on(step) + model.long_step / width
        jumping = model.jump * (0.5 * _laplace(step, 12) + 0.5 / width)
        for before in range(slots):
            to_end = max(0.0, _from_ends(x[last], lattice.line[last, before], lines)[1] - 2)
            sweeps[before] = model.early_sweep + model.sweep * math.exp(-to_end / model.sweep_reach)
        for slot in range(slots):
            line = lattice.line[index, slot]
            along = rightward if lines.direction[line] > 0 else _reading_on(-step) + model.long_step / width
            landing = 0.9 * _laplace(_from_ends(x[index], line, lines)[0] - 4, 5) + 0.1 / width
            beyond = max(lines.left[line] - x[index], x[index] - lines.right[line]) - 3
            lattice.is_within[index, slot] = math.exp(-beyond / model.overshoot_reach) if beyond > 0 else 1.0
            for before in range(slots):
                down = line - lattice.line[last, before]
                if index == 0:
                    move = model.starts_at_top * (line == 0) + (1 - model.starts_at_top) / len(lines.y)
                elif down == 0:
                    move = (1 - sweeps[before]) * (1 - model.jump) * along
                    move += sweeps[before] * model.line_repeat * landing
                else:
                    move = (model.near_jump / down**2 + model.far_jump / len(lines.y)) * jumping
                    if down > 0:
                        move += (
                            sweeps[before] * (1 - model.line_skip) * model.line_skip ** (down - 1) * landing
                        )
                    elif line == 0 and index <= _SETTLING_FIXATIONS:
                        move += 0.3 * landing
                lattice.move[index, slot, before] = move
    return lattice


@inlined
def _nearest_lines(x: float, y: float, lines: Lines, nearest: Ints, distances: Floats) -> None:
    """An insertion sort. Sideways distance counts a little, to tell columns apart."""
    distances[:] = np.inf
    for line in range(len(lines.y)):
        distance = abs(y - lines.y[line]) + 0.1 * max(0.0, lines.left[line] - x, x - lines.right[line])
        slot = len(nearest)
        while slot and distance < distances[slot - 1]:
            slot -= 1
            if slot + 1 < len(nearest):
                nearest[slot + 1], distances[slot + 1] = nearest[slot], distances[slot]
        if slot < len(nearest):
            nearest[slot], distances[slot] = line, distance


@inlined
def _from_ends(x: float, line: int, lines: Lines) -> tuple[float, float]:
    """How far `x` is past the line's start, and short of its end."""
    from_left, from_right = x - lines.left[line], lines.right[line] - x
    return (from_left, from_right) if lines.direction[line] > 0 else (from_right, from_left)


@inlined
def _reading_on(step: float) -> float:
    return 0.72 * _laplace(step - 7, 5) + 0.23 * _laplace(step + 3, 5)


@inlined
def _laplace(distance: float, scale: float) -> float:
    return math.exp(-abs(distance) / scale) / (2 * scale)
