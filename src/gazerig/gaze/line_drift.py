"""One pass over a page's fixations that follows the line and the vertical drift together. Lengths are in letters.

A switching Kalman filter (Kim 1994). Measured height is the line's, plus a smooth field over the screen, plus
a slow wander, plus a wobble that fades over a few fixations. Wander and wobble both return to the field, so
being a whole line off keeps costing, and is given up. Each candidate line carries its own estimate of the
drift. The field is a function of the measured position, so all candidates share one covariance.
"""

import math
from typing import NamedTuple

import numpy as np

from gazerig.core.kernels import inlined, kernel
from gazerig.gaze.line_moves import Floats, Ints, Lattice, Lines, sides_of
from gazerig.gaze.order_statistics import extent, select

_OFFSET, _TILT, _STRETCH, _BOW, _TWIST, _WANDER, _WOBBLE = range(7)
_TERMS = 7
_NEGLIGIBLE = 1e-14


class DriftModel(NamedTuple):
    # Standard deviations, 35 letters from the centre, and the share of the wander that fades with a fixation.
    offset: float = 0.97
    tilt: float = 0.68
    stretch: float = 0.21
    bow: float = 0.32
    twist: float = 0.6
    wander: float = 0.75
    wander_fade: float = 0.021
    # Down a still page, wander stands in for much of the stretch. Scrolling takes the eye back up the screen, so
    # there the stretch is larger, and the wander fades with the distance scrolled.
    scrolled_stretch: float = 0.5
    wander_reach: float = 100.0
    # In multiples of the page's typical vertical step. Wobble fades with each saccade, and with its length.
    wobble: float = 1.7
    scatter: float = 0.39
    wobble_memory: float = 0.7
    wobble_reach: float = 42.0
    # Errors too large for the filter: how often, how large, and how much of each stays as wobble.
    outlier: float = 0.15
    outlier_size: float = 0.46
    lasting_share: float = 0.76
    # The same for the first fixation on another line, which may be a glance that tells nothing of the drift.
    glance: float = 0.11
    glance_size: float = 1.3
    # The density of a look beside the line.
    aside: float = 0.0029


class DriftSize(NamedTuple):
    """Multiples of the model's standard deviations."""

    field: float
    wander: float


class Noise(NamedTuple):
    """The typical vertical step, and how far fixations typically are from the middle of their nearest line."""

    step: float
    miss: float


class _Errors(NamedTuple):
    """A Gaussian and a heavy-tailed density, in the form that is quickest to work out."""

    usual_peak: float
    usual_falloff: float
    wild_peak: float
    wild_falloff: float


@kernel
def field_places(x: Floats, y: Floats, scroll: Floats, lines: Lines) -> Floats:
    """Shape (2, fixations): from the centre of the text, or where that scrolled, of the heights on the screen."""
    places, (left, right) = np.empty((2, len(x))), sides_of(lines)
    for index in range(len(x)):
        places[0, index], places[1, index] = x[index] - (left + right) / 2, y[index] - scroll[index]
    top, bottom = extent(places[1] if _has_scrolled(scroll) else lines.y)
    for index in range(len(x)):
        places[1, index] -= (top + bottom) / 2
    return places


@kernel
def _has_scrolled(scroll: Floats) -> bool:
    least, most = extent(scroll)
    return least < 0 or most > 0


@kernel
def follow(
    x: Floats,
    y: Floats,
    places: Floats,
    scroll: Floats,
    lines: Lines,
    lattice: Lattice,
    noise: Noise,
    model: DriftModel,
    size: DriftSize,
    backwards: bool,
    probability: Floats,
    drifts: Floats,
) -> float:
    """Fill `probability` and `drifts`, which have the shape of `lattice.line`, and return the log likelihood."""
    candidates, moves, within = lattice
    (count, slots), line_y = candidates.shape, lines.y
    roughness = min(1.0, noise.step / 0.25)  # below 1 only for data that is cleaner than any tracker's
    covariance = _prior(
        model, noise, size, model.scrolled_stretch if _has_scrolled(scroll) else model.stretch
    )
    wander_variance, wobble_variance = covariance[_WANDER, _WANDER], covariance[_WOBBLE, _WOBBLE]

    origins = np.zeros((count, slots, slots))  # the probability of each previous slot, given this one
    weights, means = np.zeros(slots), np.zeros((slots, _TERMS))
    new_weights, new_means = np.zeros(slots), np.zeros((slots, _TERMS))
    weights[0], log_likelihood = 1.0, 0.0
    terms, gain, predicted = np.empty(_TERMS), np.empty(_TERMS), np.zeros(slots)

    last = count - 1 if backwards else 0
    for turn in range(count):
        index = count - 1 - turn if backwards else turn
        memory = model.wobble_memory * math.exp(-abs(x[index] - x[last]) / model.wobble_reach)
        _fade(covariance, means, _WOBBLE, memory, wobble_variance)
        kept = math.exp(-abs(scroll[index] - scroll[last]) / model.wander_reach)
        _fade(covariance, means, _WANDER, (1 - model.wander_fade) * kept, wander_variance)
        _place(terms, places[0, index], places[1, index])
        variance = _observe(covariance, terms, (model.scatter * noise.step) ** 2, gain)
        staying = _errors(variance, model.outlier, roughness * model.outlier_size)
        arriving = _errors(variance, model.glance, roughness * model.glance_size)
        for slot in range(slots):
            predicted[slot] = _dot(terms, means, slot)

        evidence = 0.0
        for slot in range(slots):
            line, is_within = candidates[index, slot], within[index, slot]
            total, correction, jolt = 1e-300, 0.0, 0.0
            for term in range(_TERMS):
                new_means[slot, term] = 0.0
            for before in range(slots):
                # Both directions multiply the same densities, so their likelihoods can be compared.
                if not backwards:
                    move = moves[index, slot, before]
                else:
                    move = (moves[last, before, slot] if turn else 1.0) * (
                        1.0 if index else moves[0, slot, 0]
                    )
                prior = weights[before] * move
                if prior < _NEGLIGIBLE:
                    continue
                error = y[index] - line_y[line] - predicted[before]
                stays = turn == 0 or line == candidates[last, before]
                usual, wild = _densities(error, staying if stays else arriving)
                weight = prior * is_within * (usual + wild)
                if is_within < 1:
                    weight += prior * (1 - is_within) * model.aside / (1 + (error / 4) ** 2)
                origins[turn, slot, before] = weight
                total += weight
                correction += prior * is_within * usual * error
                if stays and turn:
                    jolt += prior * is_within * wild * error
                for term in range(_TERMS):
                    new_means[slot, term] += weight * means[before, term]
            new_weights[slot], share = total, 1 / total
            evidence += total
            for before in range(slots):
                origins[turn, slot, before] *= share
            for term in range(_TERMS):
                new_means[slot, term] = (new_means[slot, term] + gain[term] * correction) * share
            drifts[index, slot] = _dot(terms, new_means, slot) - new_means[slot, _WOBBLE]
            new_means[slot, _WOBBLE] += model.lasting_share * jolt * share
        for slot in range(slots):
            weights[slot] = new_weights[slot] / evidence
            for term in range(_TERMS):
                means[slot, term] = new_means[slot, term]
        log_likelihood += math.log(evidence)
        last = index
    _look_back(weights, origins, backwards, probability)
    return log_likelihood


@kernel
def fitted_field(y: Floats, places: Floats, lines: Lines, line: Ints) -> Floats:
    """At each fixation, the smooth field alone that best explains these lines, by recursive least squares."""
    covariance, mean = np.zeros((_TERMS, _TERMS)), np.zeros((1, _TERMS))
    for term in range(_WANDER):
        covariance[term, term] = 1.0
    terms, gain, field = np.empty(_TERMS), np.empty(_TERMS), np.empty(len(y))
    for index in range(len(y)):
        _place(terms, places[0, index], places[1, index])
        _observe(covariance, terms, 1.0, gain)
        error = y[index] - lines.y[line[index]] - _dot(terms, mean, 0)
        for term in range(_TERMS):
            mean[0, term] += gain[term] * error
    for index in range(len(y)):
        _place(terms, places[0, index], places[1, index])
        field[index] = _dot(terms, mean, 0)
    return field


@kernel
def noise_of(x: Floats, y: Floats, lines: Lines) -> Noise:
    """The step is the median of short saccades, which mostly stay on their line.

    It is less if the fixations all lie at one height on their nearest lines, as corrected or made-up data
    does in any order of reading.
    """
    steps, count = np.empty(len(x) + 3), 3
    steps[:3] = 0.35  # a lab tracker's, which a handful of fixations should not overrule
    heights = np.empty(len(x))
    for index in range(len(x)):
        heights[index] = np.inf
        if index and abs(x[index] - x[index - 1] - 5) < 15:
            steps[count] = abs(y[index] - y[index - 1])
            count += 1
        for line_y in lines.y:
            if abs(y[index] - line_y) < abs(heights[index]):
                heights[index] = y[index] - line_y
    middle = select(heights, len(x) // 2)
    for index in range(len(x)):
        heights[index] = abs(heights[index] - middle)
    spread = 2 * select(heights, 3 * len(x) // 4)
    return Noise(max(0.01, min(select(steps[:count], count // 2), spread)), max(0.01, abs(middle) + spread))


@inlined
def _look_back(weights: Floats, origins: Floats, backwards: bool, probability: Floats) -> None:
    count, slots, _ = origins.shape
    earlier = np.empty(slots)
    for turn in range(count - 1, -1, -1):
        earlier[:] = 0.0
        for slot in range(slots):
            probability[count - 1 - turn if backwards else turn, slot] = weights[slot]
            for before in range(slots):
                earlier[before] += weights[slot] * origins[turn, slot, before]
        weights, earlier = earlier, weights


@inlined
def _errors(variance: float, outlier: float, size: float) -> _Errors:
    deviation = math.sqrt(variance)
    scale = size + deviation
    return _Errors(
        (1 - outlier) / (math.sqrt(2 * math.pi) * deviation),
        0.5 / variance,
        outlier * 2 / (math.pi * scale),
        scale**-2,
    )


@inlined
def _densities(error: float, errors: _Errors) -> tuple[float, float]:
    """Of a vertical error as a usual one, and as an outlier."""
    exponent = error**2 * errors.usual_falloff
    usual = errors.usual_peak * math.exp(-exponent) if exponent < 25 else 0.0
    return usual, errors.wild_peak / (1 + error**2 * errors.wild_falloff) ** 2


@inlined
def _prior(model: DriftModel, noise: Noise, size: DriftSize, stretch: float) -> Floats:
    """A tracker that scatters more also drifts more, and data that is right on its lines has no drift."""
    scale = max(1.0, noise.step / 0.5) * min(1.0, noise.miss / 0.5)
    covariance = np.zeros((_TERMS, _TERMS))
    for term, deviation in enumerate((model.offset, model.tilt, stretch, model.bow, model.twist)):
        covariance[term, term] = (scale * size.field * deviation) ** 2
    covariance[_WANDER, _WANDER] = (scale * size.wander * model.wander) ** 2
    covariance[_WOBBLE, _WOBBLE] = (model.wobble * noise.step) ** 2
    return covariance


@inlined
def _fade(covariance: Floats, means: Floats, faded: int, memory: float, variance: float) -> None:
    """One step of a term that keeps `memory` of its value, and whose variance settles at `variance`."""
    for term in range(_TERMS):
        covariance[term, faded] *= memory
        covariance[faded, term] *= memory
    covariance[faded, faded] += (1 - memory**2) * variance
    for slot in range(len(means)):
        means[slot, faded] *= memory


@inlined
def _observe(covariance: Floats, terms: Floats, scatter_variance: float, gain: Floats) -> float:
    """One Kalman step: fills `gain`, shrinks `covariance`, and returns the variance of the prediction."""
    variance = scatter_variance
    for term in range(_TERMS):
        gain[term] = _dot(terms, covariance, term)
        variance += gain[term] * terms[term]
    for term in range(_TERMS):
        gain[term] /= variance
    for term in range(_TERMS):
        for other in range(_TERMS):
            covariance[term, other] -= gain[term] * gain[other] * variance
    return variance


@inlined
def _dot(terms: Floats, rows: Floats, row: int) -> float:
    total = 0.0
    for term in range(_TERMS):
        total += terms[term] * rows[row, term]
    return total


@inlined
def _place(terms: Floats, from_centre_x: float, from_centre_y: float) -> None:
    """The field's terms there. They are bounded, since drift does not grow without end on a very long page."""
    across, down = min(2.0, max(-2.0, from_centre_x / 35)), min(2.0, max(-2.0, from_centre_y / 35))
    terms[_OFFSET] = terms[_WANDER] = terms[_WOBBLE] = 1.0
    terms[_TILT], terms[_STRETCH] = across, down
    terms[_BOW], terms[_TWIST] = across**2 - 0.33, across * down
