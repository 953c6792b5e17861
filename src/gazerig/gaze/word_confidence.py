"""How many of a trial's fixations are surely on the right word, given the horizontal error that may be left.

A reader's fixations favour the middles of words and end where the lines do, so many of them together tell of
a shift. That is used here to doubt, and never to correct. Lengths are in letters.
"""

import math
from typing import NamedTuple

import numpy as np

from gazerig.core.kernels import inlined, kernel
from gazerig.gaze.line_moves import Floats, Ints

_SHIFTS = np.arange(-5, 5.01, 0.25)
_HABIT_SD = 0.5  # how far a reader's own landing sites may lie from other people's
_HABIT = np.exp(-0.5 * ((_SHIFTS[:, None] - _SHIFTS) / _HABIT_SD) ** 2)
_UNKNOWN_ERROR, _LEAST_WITHOUT_POINTS = 0.3, 50
_MOST_WITNESSES = 500
_MOST_FACTORS = 100  # so many densities can be multiplied without underflow
_NOISE_SD = 0.27
_RISK, _LEAST_CHANCE = 0.05, 1e-3


class Landings(NamedTuple):
    """Fixations on words, in order. `error` is the standard error of `x`, or NaN; `word` is a row of `TextLines`.

    `turn` is -1 on a page that was mirrored, where a shift of the tracker goes the other way.
    """

    x: Floats
    error: Floats
    word: Ints
    turn: Ints


class TextLines(NamedTuple):
    """For each word, from left to right: its edges, with its space; and the first and end row of its line."""

    left: Floats
    right: Floats
    line_span: Ints


def word_confidence(landings: Landings, text: TextLines, readers: Ints, trials: Ints) -> Floats:
    """For each trial, the share of fixations that is on the right word at the least, 19 times in 20.

    `readers` and `trials` are spans of `landings`. It is NaN for a reader with no known points and few fixations.
    """
    confidence = np.full(len(trials), np.nan)
    for first, end in readers:
        error = landings.error[first:end]
        if np.isnan(error).all() and end - first < _LEAST_WITHOUT_POINTS:
            continue
        error = np.nan_to_num(error, nan=_UNKNOWN_ERROR).clip(0.05)
        x, word, turn = landings.x[first:end], landings.word[first:end], landings.turn[first:end]
        typical = math.sqrt(np.mean(error**2))
        # The error that is left is taken to have one sign, and to be largest where least is known.
        own, fit = Landings(x, error / typical, word, turn * turn[0]), np.zeros(len(_SHIFTS))
        for side in np.unique(own.turn):
            alike = Landings._make(column[own.turn == side] for column in own)
            fit += _log_likelihoods(alike, text, 1 + (end - first) // _MOST_WITNESSES)[::side]
        chances = _HABIT @ np.exp(fit - fit.max()) * (1 + (_SHIFTS / typical) ** 2 / 4) ** -2.5
        rows = slice(*trials[:, 0].searchsorted((first, end)))
        chances /= chances.sum()
        likely = np.flatnonzero(chances > _LEAST_CHANCE)
        confidence[rows] = _lower_bounds(own, text, trials[rows] - first, _SHIFTS[likely], chances[likely])
    return confidence


@kernel
def _log_likelihoods(landings: Landings, text: TextLines, stride: int) -> Floats:
    """Of each of `_SHIFTS`. Fixations scatter about the middle of a word, and are as many as it is long."""
    totals, products = np.zeros(len(_SHIFTS)), np.empty(len(_SHIFTS))
    densities = np.empty(len(_SHIFTS))
    products[:] = 1.0
    for count, row in enumerate(range(0, len(landings.x), stride)):
        word = landings.word[row]
        densities[:] = 0.05
        for near in range(max(text.line_span[word, 0], word - 3), min(text.line_span[word, 1], word + 4)):
            length = max(1.0, text.right[near] - text.left[near] - 1)
            middle, deviation = text.right[near] - length / 2 - 0.25, 0.8 + 0.2 * length
            miss = (landings.x[row] - _SHIFTS[0] * landings.error[row] - middle) / deviation
            step = (_SHIFTS[1] - _SHIFTS[0]) * landings.error[row] / deviation
            first, end = (
                max(0, math.floor((miss - 4) / step) + 1),
                min(len(_SHIFTS), math.ceil((miss + 4) / step)),
            )
            if first >= end:
                continue
            # At even steps, a Gaussian's values follow from each other by two products, with no exponential.
            miss -= first * step
            density = 0.4 * length / deviation * math.exp(-0.5 * miss**2)
            ratio, decay = math.exp(step * (miss - step / 2)), math.exp(-(step**2))
            for index in range(first, end):
                densities[index] += density
                density, ratio = density * ratio, ratio * decay
        for index in range(len(_SHIFTS)):
            products[index] *= densities[index]
        if count % _MOST_FACTORS == 0:
            _move_logs(products, totals)
    _move_logs(products, totals)
    return totals


@kernel
def _move_logs(products: Floats, totals: Floats) -> None:
    for index in range(len(products)):
        totals[index] += math.log(products[index])
        products[index] = 1.0


@kernel
def _lower_bounds(
    landings: Landings, text: TextLines, trials: Ints, shifts: Floats, chances: Floats
) -> Floats:
    bounds = np.empty(len(trials))
    means, deviations = np.empty(len(shifts)), np.empty(len(shifts))
    for trial in range(len(trials)):
        first, end = trials[trial]
        for index in range(len(shifts)):
            total = variance = 0.0
            for row in range(first, end):
                shift = shifts[index] * landings.error[row] * landings.turn[row]
                stays = _stays(landings.x[row] - shift, landings.word[row], text)
                total, variance = total + stays, variance + stays * (1 - stays)
            means[index], deviations[index] = (
                total / (end - first),
                math.sqrt(variance) / (end - first) + 1e-3,
            )
        low, high = 0.0, 1.0
        for _ in range(10):
            middle, risk = (low + high) / 2, 0.0
            for index in range(len(shifts)):
                risk += chances[index] * _below((middle - means[index]) / deviations[index])
            low, high = (low, middle) if risk > _RISK else (middle, high)
        bounds[trial] = low
    return bounds


@inlined
def _stays(x: float, word: int, text: TextLines) -> float:
    """The chance that a fixation about `x` is on `word`, which at a line's ends reaches outwards."""
    before = _below((text.left[word] - x) / _NOISE_SD) if word > text.line_span[word, 0] else 0.0
    after = _below((x - text.left[word + 1]) / _NOISE_SD) if word + 1 < text.line_span[word, 1] else 0.0
    return max(0.0, 1 - before - after)


@kernel
def _below(z: float) -> float:
    return 0.0 if z < -4 else 1.0 if z > 4 else 0.5 * math.erfc(-z / math.sqrt(2))
