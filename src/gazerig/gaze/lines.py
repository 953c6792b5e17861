"""Which line each fixation is on, under vertical drift. It needs the whole page, so it is an offline step.

A switching Kalman filter. The hidden line moves as a reader's does: on along the line, a return sweep
from near its end, or a jump to anywhere. Nothing says that every line is read, or read once. Measured
height is the line's, plus a smooth drift field over the page, plus a wobble that fades over a few
fixations. Each candidate line carries its own estimate of the drift (Kim 1994). The field is a function of
the measured position, so all candidates share one covariance, and a fixation costs little.

Lengths are in letters, which stand in for visual angle, since tables of fixations seldom give a geometry.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.core.kernels import inlined, kernel

Floats = NDArray[np.float64]
_CANDIDATES = 6
_OFFSET, _TILT, _STRETCH, _BOW, _TWIST, _WOBBLE = range(6)
_TERMS = 6
_SETTLING_FIXATIONS = 3  # the eye may start on a central cross, and go to the top from there
_NEGLIGIBLE = 1e-14


class LineModel(NamedTuple):
    """The defaults were fitted to the trials of Carr et al. (2022), whole and cut up, and to simulated ones."""

    # The drift field's standard deviations, 35 letters from the centre, and its change at each fixation.
    offset: float = 1.4
    tilt: float = 0.64
    stretch: float = 0.31
    bow: float = 0.16
    twist: float = 0.64
    creep: float = 0.1
    # In multiples of the page's typical vertical step. Wobble fades with each saccade, and with its length.
    wobble: float = 2.3
    scatter: float = 0.4
    wobble_memory: float = 0.7
    wobble_reach: float = 64.0
    # Errors too large for the filter: how often, how large, and how much of each stays.
    outlier: float = 0.2
    outlier_size: float = 1.0
    lasting_share: float = 0.64
    permanent_share: float = 0.2
    # The probabilities of moves.
    long_step: float = 0.031
    jump: float = 0.012
    early_sweep: float = 0.012
    line_skip: float = 0.24
    starts_at_top: float = 0.8


class Lines(NamedTuple):
    """The middle height and the ends of each line, in reading order."""

    y: Floats
    left: Floats
    right: Floats


class Assignment(NamedTuple):
    """For each fixation: its line, the probability of that line, and the drift there."""

    line: NDArray[np.int64]
    probability: Floats
    drift: Floats


class _Saccade(NamedTuple):
    """What all pairs of candidates share: its density along a line and as a jump, and a jump's least chance."""

    along: float
    jumping: float
    anywhere: float


@kernel
def assign_lines(x: Floats, y: Floats, lines: Lines, model: LineModel) -> Assignment:
    """Fixations are in order of time, and finite. There is at least one line."""
    count, slots = len(x), min(_CANDIDATES, len(lines.y))
    step, miss = _noise(x, y, lines)
    roughness = min(1.0, step / 0.25)  # below 1 only for data that is cleaner than any tracker's
    wobble_variance, scatter_variance = (model.wobble * step) ** 2, (model.scatter * step) ** 2
    covariance = _prior(model, step, miss)
    centre_x, centre_y = (lines.left.min() + lines.right.max()) / 2, (lines.y.min() + lines.y.max()) / 2
    width = max(lines.right.max() - lines.left.min(), 20.0)

    candidates = np.empty((count, slots), np.int64)
    origins = np.zeros((count, slots, slots))  # the probability of each previous slot, given this one
    drifts = np.zeros((count, slots))
    weights, means = np.zeros(slots), np.zeros((slots, _TERMS))
    new_weights, new_means = np.zeros(slots), np.zeros((slots, _TERMS))
    weights[0] = 1.0
    sweeps = np.zeros(slots)
    terms, gain, distances, predicted = np.ones(_TERMS), np.empty(_TERMS), np.empty(slots), np.empty(slots)

    for index in range(count):
        _nearest_lines(x[index], y[index], lines, candidates[index], distances)
        if index:
            memory = model.wobble_memory * math.exp(-abs(x[index] - x[index - 1]) / model.wobble_reach)
            _let_time_pass(covariance, means, memory, wobble_variance, (roughness * model.creep) ** 2)
        across, down = _bounded((x[index] - centre_x) / 35), _bounded((y[index] - centre_y) / 35)
        terms[_TILT], terms[_STRETCH], terms[_BOW], terms[_TWIST] = (
            across,
            down,
            across**2 - 0.33,
            across * down,
        )
        variance = _observe(covariance, terms, scatter_variance, gain)
        for slot in range(slots):
            predicted[slot] = _dot(terms, means[slot])
            if index:
                sweeps[slot] = _sweep_chance(lines.right[candidates[index - 1, slot]] - x[index - 1], model)
        saccade = _saccade(x[index] - x[max(0, index - 1)], width, len(lines.y), model)

        for slot in range(slots):
            line = candidates[index, slot]
            landing = _landing(x[index] - lines.left[line], width)
            new_means[slot] = 0.0
            total = 0.0
            for before in range(slots):
                if weights[before] < _NEGLIGIBLE:
                    continue
                error = y[index] - lines.y[line] - predicted[before]
                # A stray glance does not change the line. If it could, the leading candidate would leak into
                # every other, and wash out the drift estimates that let a rival win later.
                stays = index == 0 or line == candidates[index - 1, before]
                fit, trust = _fit(
                    error, variance, model.outlier if stays else _NEGLIGIBLE, roughness * model.outlier_size
                )
                if index:
                    move = _move(
                        saccade, line - candidates[index - 1, before], sweeps[before], landing, model
                    )
                    if not stays and line == 0 and index <= _SETTLING_FIXATIONS:
                        move += 0.3 * landing
                else:
                    move = model.starts_at_top * (line == 0) + (1 - model.starts_at_top) / len(lines.y)
                weight = weights[before] * move * fit
                origins[index, slot, before] = weight
                total += weight
                for term in range(_TERMS):
                    new_means[slot, term] += weight * (means[before, term] + trust * gain[term] * error)
                # What is too large for the filter is still partly a shift that lasts.
                new_means[slot, _WOBBLE] += weight * (1 - trust) * model.lasting_share * error
                new_means[slot, _OFFSET] += weight * (1 - trust) * model.permanent_share * error
            for before in range(slots):
                origins[index, slot, before] /= total
            for term in range(_TERMS):
                new_means[slot, term] /= total
            new_weights[slot] = total * _is_on_line(x[index], lines.left[line], lines.right[line])
            drifts[index, slot] = _dot(terms, new_means[slot]) - new_means[slot, _WOBBLE]
        weights, new_weights, means, new_means = new_weights, weights, new_means, means
        weights /= weights.sum()
    return _look_back(weights, origins, candidates, drifts)


@inlined
def _look_back(weights: Floats, origins: Floats, candidates: NDArray[np.int64], drifts: Floats) -> Assignment:
    count, slots = candidates.shape
    result = Assignment(np.empty(count, np.int64), np.empty(count), np.empty(count))
    earlier = np.empty(slots)
    for index in range(count - 1, -1, -1):
        best = 0
        earlier[:] = 0.0
        for slot in range(slots):
            best = slot if weights[slot] > weights[best] else best
            for before in range(slots):
                earlier[before] += weights[slot] * origins[index, slot, before]
        result.line[index], result.drift[index] = candidates[index, best], drifts[index, best]
        result.probability[index] = weights[best]
        weights, earlier = earlier, weights
    return result


@inlined
def _move(saccade: _Saccade, down: int, sweeps: float, landing: float, model: LineModel) -> float:
    """The probability density of a saccade that goes `down` lines, to its place there."""
    if down == 0:
        return (1 - sweeps) * (1 - model.jump) * saccade.along
    density = model.jump * (0.25 / down**2 + saccade.anywhere) * saccade.jumping
    if down > 0:
        density += sweeps * (1 - model.line_skip) * model.line_skip ** (down - 1) * landing
    return density


@inlined
def _saccade(step: float, width: float, line_count: int, model: LineModel) -> _Saccade:
    along = 0.72 * _laplace(step - 7, 5) + 0.23 * _laplace(step + 3, 5) + model.long_step / width
    return _Saccade(along, 0.5 * _laplace(step, 12) + 0.5 / width, 0.2 / line_count)


@inlined
def _sweep_chance(to_line_end: float, model: LineModel) -> float:
    return model.early_sweep + 0.6 * math.exp(-max(0.0, to_line_end - 2) / 8)


@inlined
def _landing(from_margin: float, width: float) -> float:
    return 0.9 * _laplace(from_margin - 4, 5) + 0.1 / width


@inlined
def _fit(error: float, variance: float, outlier: float, size: float) -> tuple[float, float]:
    """The density of a vertical error, and the chance that it is no outlier and so tells of the drift."""
    usual = (1 - outlier) * math.exp(-0.5 * error**2 / variance) / math.sqrt(2 * math.pi * variance)
    scale = size + math.sqrt(variance)
    wild = outlier * 2 / (math.pi * scale * (1 + (error / scale) ** 2) ** 2)
    return usual + wild, usual / (usual + wild)


@inlined
def _is_on_line(x: float, left: float, right: float) -> float:
    beyond = max(left - x, x - right) - 3
    return 1.0 if beyond <= 0 else 0.03 + 0.97 * math.exp(-beyond / 3)


@inlined
def _noise(x: Floats, y: Floats, lines: Lines) -> tuple[float, float]:
    """The typical vertical step, and how far fixations typically are from the middle of their nearest line.

    The step is the median of short saccades, which mostly stay on their line. It is less if the fixations
    all lie at one height on their nearest lines, as corrected or made-up data does in any order of reading.
    """
    steps, count = np.empty(len(x) + 3), 3
    steps[:3] = 0.35  # a lab tracker's, which a handful of fixations should not overrule
    heights = np.full(len(x), np.inf)
    for index in range(len(x)):
        if index and abs(x[index] - x[index - 1] - 5) < 15:
            steps[count] = abs(y[index] - y[index - 1])
            count += 1
        for line_y in lines.y:
            if abs(y[index] - line_y) < abs(heights[index]):
                heights[index] = y[index] - line_y
    middle = np.sort(heights)[len(x) // 2]
    spread = 2 * np.sort(np.abs(heights - middle))[3 * len(x) // 4]
    return max(0.01, min(np.sort(steps[:count])[count // 2], spread)), max(0.01, abs(middle) + spread)


@inlined
def _prior(model: LineModel, step: float, miss: float) -> Floats:
    """A tracker that scatters more also drifts more, and data that is right on its lines has no drift."""
    scale = max(1.0, step / 0.5) * min(1.0, miss / 0.5)
    covariance = np.zeros((_TERMS, _TERMS))
    for term, deviation in enumerate((model.offset, model.tilt, model.stretch, model.bow, model.twist)):
        covariance[term, term] = (scale * deviation) ** 2
    covariance[_WOBBLE, _WOBBLE] = (model.wobble * step) ** 2
    return covariance


@inlined
def _let_time_pass(
    covariance: Floats, means: Floats, memory: float, wobble_variance: float, creep: float
) -> None:
    for term in range(_TERMS):
        covariance[term, _WOBBLE] *= memory
        covariance[_WOBBLE, term] *= memory
    covariance[_WOBBLE, _WOBBLE] += (1 - memory**2) * wobble_variance
    covariance[_OFFSET, _OFFSET] += creep
    for slot in range(len(means)):
        means[slot, _WOBBLE] *= memory


@inlined
def _observe(covariance: Floats, terms: Floats, scatter_variance: float, gain: Floats) -> float:
    """One Kalman step: fills `gain`, shrinks `covariance`, and returns the variance of the prediction."""
    for term in range(_TERMS):
        gain[term] = _dot(covariance[term], terms)
    variance = _dot(gain, terms) + scatter_variance
    for term in range(_TERMS):
        for other in range(_TERMS):
            covariance[term, other] -= gain[term] * gain[other] / variance
    for term in range(_TERMS):
        gain[term] /= variance
    return variance


@inlined
def _nearest_lines(x: float, y: float, lines: Lines, nearest: NDArray[np.int64], distances: Floats) -> None:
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
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for term in range(_TERMS):
        total += a[term] * b[term]
    return total


@inlined
def _laplace(distance: float, scale: float) -> float:
    return math.exp(-abs(distance) / scale) / (2 * scale)


@inlined
def _bounded(position: float) -> float:
    """Drift does not grow without end on a page that scrolls."""
    return min(2.0, max(-2.0, position))
