"""Which line each fixation is on, under vertical drift. It needs the whole page, so it is an offline step.

A filter that takes one wrong turn can be a line off from there on, and not know. So the page is followed
several times, forwards and backwards, for a steady tracker and for drifting ones. The passes vote by how well
each explains the page, and by how much of the text each has the reader see.

The model is surer than it should be, so a line's probability also asks for agreement: of the passes that
lost the vote, and of two simpler methods. Those are the nearest line, and the nearest line once a smooth
field is taken off.

Lengths are in letters, which stand in for visual angle, since tables of fixations seldom give a geometry.
"""

import math
from typing import NamedTuple

import numpy as np

from gazerig.core.kernels import inlined, kernel
from gazerig.gaze.line_drift import DriftModel, DriftSize, field_places, fitted_field, follow, noise_of
from gazerig.gaze.line_moves import Floats, Ints, Lines, MoveModel, lattice_of
from gazerig.gaze.order_statistics import extent

# For each pass: the size of the field and of the wander, whether it runs backwards, and its cost per fixation.
# A model that lets drift do more fits any page better, so the last has to earn its vote.
_PASSES = (
    (0.66, 0.61, False, 0.0),
    (0.66, 0.61, True, 0.0),
    (1.0, 1.0, False, 0.0),
    (1.0, 1.0, True, 0.0),
    (1.4, 1.75, False, 0.06),
)
_COST_OF_BACKWARDS = 2.3
_PARTS_OF_A_LINE, _GAIN_PER_PART = 8, 3.0
# Likelihoods overstate the evidence, since errors are not independent. Doubt listens to the losers still more.
_DECIDING_POWER, _DOUBTING_POWER = 0.68, 0.055
_KEPT_AGAINST_FIELD, _KEPT_AGAINST_NEAREST = 0.29, 0.9


class LineModel(NamedTuple):
    """docs/validation/measures.md says what the defaults were fitted to."""

    moves: MoveModel = MoveModel()
    drift: DriftModel = DriftModel()


class Assignment(NamedTuple):
    """For each fixation: its line, the probability of that line, and the drift there."""

    line: Ints
    probability: Floats
    drift: Floats


@kernel
def assign_lines(x: Floats, y: Floats, scroll: Floats, lines: Lines, model: LineModel) -> Assignment:
    """Fixations are in order of time, and finite. There is at least one line.

    `y` is on the page, and `y - scroll` on the screen.
    """
    places = field_places(x, y, scroll, lines)
    lattice, noise = lattice_of(x, y, lines, model.moves), noise_of(x, y, lines)
    shape = (len(_PASSES), *lattice.line.shape)
    passes, count, slots = shape
    votes, probabilities, drifts = np.empty(passes), np.empty(shape), np.empty(shape)
    for number, (field_size, wander_size, backwards, cost) in enumerate(_PASSES):
        size, own = DriftSize(field_size, wander_size), probabilities[number]
        votes[number] = follow(
            x, y, places, scroll, lines, lattice, noise, model.drift, size, backwards, own, drifts[number]
        )
        votes[number] += _GAIN_PER_PART * _parts_read(x, lines, lattice.line, own)
        votes[number] -= cost * (count + 150) + backwards * _COST_OF_BACKWARDS
    deciding, doubting = _shares(votes, _DECIDING_POWER), _shares(votes, _DOUBTING_POWER)

    found = Assignment(np.zeros(count, np.int64), np.zeros(count), np.zeros(count))
    for index in range(count):
        best = 0.0
        for slot in range(slots):
            probability = drift = agreement = 0.0
            for number in range(passes):
                chance = probabilities[number, index, slot]
                probability += deciding[number] * chance
                drift += deciding[number] * chance * drifts[number, index, slot]
                agreement += doubting[number] * chance
            if probability > best:
                best, found.line[index] = probability, lattice.line[index, slot]
                found.probability[index], found.drift[index] = agreement, drift / probability

    field = fitted_field(y, places, lines, found.line)
    for index in range(count):
        line, candidates = found.line[index], lattice.line[index]
        if not _is_near(y[index] - field[index], line, candidates, lines, 0.39):
            found.probability[index] *= _KEPT_AGAINST_FIELD
        if not _is_near(y[index], line, candidates, lines, 0.5):
            found.probability[index] *= _KEPT_AGAINST_NEAREST
    return found


@kernel
def _parts_read(x: Floats, lines: Lines, candidates: Ints, probability: Floats) -> float:
    """How much of the text a pass has the reader see. One that slips takes two lines for one, and so sees less."""
    seen, total = np.zeros((len(lines.y), _PARTS_OF_A_LINE)), 0.0
    for index in range(len(x)):
        for slot, line in enumerate(candidates[index]):
            along = (x[index] - lines.left[line]) / (lines.right[line] - lines.left[line])
            if 0 <= along < 1:
                part = int(_PARTS_OF_A_LINE * along)
                news = min(probability[index, slot], 1 - seen[line, part])
                seen[line, part] += news
                total += news
    return total


@kernel
def _shares(votes: Floats, power: float) -> Floats:
    shares, most, total = np.empty(len(votes)), extent(votes)[1], 0.0
    for number in range(len(votes)):
        shares[number] = math.exp(power * (votes[number] - most))
        total += shares[number]
    for number in range(len(votes)):
        shares[number] /= total
    return shares


@inlined
def _is_near(y: float, line: int, others: Ints, lines: Lines, share: float) -> bool:
    """Whether `y` is within this share of the way from `line` to each of the others in its column."""
    for other in others:
        if (
            abs(y - lines.y[line]) * (1 - share) > abs(y - lines.y[other]) * share
            and lines.y[other] != lines.y[line]
            and min(lines.right[other], lines.right[line]) > max(lines.left[other], lines.left[line])
        ):
            return False
    return True
