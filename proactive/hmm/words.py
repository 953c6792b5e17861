"""The lower level: a chain of word states for each class, which explains one segment at a time.

The forward pass is rescaled whenever it grows too small or too large, so a segment may be of any length.
"""

import math
from typing import NamedTuple

import numpy as np

from gazerig.core.kernels import inlined, kernel
from gazerig.proactive.hmm.scanpaths import STAYS, Floats, Segments

SMALL = 1e-50  # the forward pass is rescaled below this


class WordRows(NamedTuple):
    """Distributions over the last axis, or their counts. The first axis is the class."""

    entry: Floats  # (classes, states)
    transition: Floats  # (classes, states, states + 1); the last column leaves the title
    fixations: Floats  # this and the rest: (classes, states, values)
    stay: Floats  # the move, given that it is within the title
    departure: Floats  # the move, given that it leaves
    place: Floats
    returned: Floats

    @property
    def observations(self) -> tuple[Floats, ...]:
        """In the order of `Alphabet`."""
        return self.fixations, np.concatenate([self.stay, self.departure], axis=-1), self.place, self.returned


class WordChains(NamedTuple):
    rows: WordRows
    mean: Floats  # (classes, states), of log ms
    variance: Floats


class WordCounts(NamedTuple):
    """Expected statistics. Deviations are taken from the means of the chains that were counted with."""

    rows: WordRows
    deviation: Floats  # (classes, states), summed over visits
    squared_deviation: Floats

    @property
    def visits(self) -> Floats:
        return self.rows.fixations.sum(axis=-1)


class _Tables(NamedTuple):
    """The chains as the kernel reads them."""

    entry: Floats
    transition: Floats
    symbol: Floats  # (classes, states, symbols), times the Gaussian's constant
    mean: Floats
    half_precision: Floats


class _WordSums(NamedTuple):
    entry: Floats
    transition: Floats
    symbol: Floats
    deviation: Floats
    squared_deviation: Floats


def log_likelihoods(chains: WordChains, segments: Segments) -> Floats:
    """ln L of each segment under each class, shaped (segments, classes)."""
    weights = np.ones((len(segments.bounds) - 1, len(chains.mean)))
    return _sweep(chains, segments, weights, counting=False)[0]


def expected_counts(chains: WordChains, segments: Segments, weights: Floats) -> tuple[WordCounts, Floats]:
    """Counts with each segment weighted for each class, and each class's weighted sum of ln L."""
    log_likelihood, sums = _sweep(chains, segments, weights, counting=True)
    joint = sums.symbol.reshape(*chains.mean.shape, *(row.shape[-1] for row in chains.rows.observations))
    fixations, move, place, returned = (np.einsum(f"ckfmpr->ck{kept}", joint) for kept in "fmpr")
    rows = WordRows(
        sums.entry, sums.transition, fixations, move[..., :STAYS], move[..., STAYS:], place, returned
    )
    return WordCounts(rows, sums.deviation, sums.squared_deviation), np.einsum(
        "jc,jc->c", weights, log_likelihood
    )


def _sweep(
    chains: WordChains, segments: Segments, weights: Floats, counting: bool
) -> tuple[Floats, _WordSums]:
    rows, (_, states) = chains.rows, chains.mean.shape
    joint = np.einsum("ckf,ckm,ckp,ckr,ck->ckfmpr", *rows.observations, (2 * np.pi * chains.variance) ** -0.5)
    symbol = np.ascontiguousarray(joint).reshape(*chains.mean.shape, -1)
    tables = _Tables(rows.entry, rows.transition, symbol, chains.mean, 0.5 / chains.variance)
    sums = _WordSums(*map(np.zeros_like, tables))
    longest = np.diff(segments.bounds).max(initial=0)
    forward, emission = np.empty((2, longest, states))
    backward, ahead = np.empty((2, states))
    log_likelihood = np.zeros_like(weights)
    _forward_backward(
        tables,
        segments,
        weights,
        counting,
        _WordBuffers(forward, emission, backward, ahead),
        log_likelihood,
        sums,
    )
    return log_likelihood, sums


class _WordBuffers(NamedTuple):
    forward: Floats  # (visits, states): P(state, the visits so far), up to a factor for each visit
    emission: Floats  # (visits, states): the density of the visit, with the change in that factor
    backward: Floats  # (states,)
    ahead: Floats


@kernel
def _forward_backward(
    tables: _Tables,
    segments: Segments,
    weights: Floats,
    counting: bool,
    scratch: _WordBuffers,
    log_likelihood: Floats,
    sums: _WordSums,
) -> None:
    for segment in range(weights.shape[0]):
        first, end = segments.bounds[segment], segments.bounds[segment + 1]
        for label in range(weights.shape[1]):
            weight = weights[segment, label]
            if weight == 0:
                continue
            log_visits, leaving = _forward(tables, label, segments, first, end, scratch)
            log_likelihood[segment, label] = log_visits
            if counting:
                _backward(tables, label, segments, first, end, scratch, weight / leaving, sums)


@inlined
def _forward(
    tables: _Tables, label: int, segments: Segments, first: int, end: int, scratch: _WordBuffers
) -> tuple[float, float]:
    """Fills the scratch space. Gives ln L, and L on the scale of the last visit."""
    forward, emission, states = scratch.forward, scratch.emission, tables.mean.shape[1]
    log_scale = 0.0
    for t in range(end - first):
        log_ms, symbol = segments.log_ms[first + t], segments.symbol[first + t]
        nearest = math.inf
        for state in range(states):
            emission[t, state] = (log_ms - tables.mean[label, state]) ** 2 * tables.half_precision[
                label, state
            ]
            nearest = min(nearest, emission[t, state])
        total = 0.0
        for state in range(states):
            emission[t, state] = math.exp(nearest - emission[t, state]) * tables.symbol[label, state, symbol]
            arriving = tables.entry[label, state]
            if t > 0:
                arriving = 0.0
                for before in range(states):
                    arriving += forward[t - 1, before] * tables.transition[label, before, state]
            forward[t, state] = arriving * emission[t, state]
            total += forward[t, state]
        log_scale -= nearest
        if not SMALL < total < 1 / SMALL:
            log_scale += math.log(total)
            for state in range(states):
                forward[t, state] /= total
                emission[t, state] /= total
    leaving = 0.0
    for state in range(states):
        leaving += forward[end - first - 1, state] * tables.transition[label, state, states]
    return log_scale + math.log(leaving), leaving


@inlined
def _backward(
    tables: _Tables,
    label: int,
    segments: Segments,
    first: int,
    end: int,
    scratch: _WordBuffers,
    weight: float,
    sums: _WordSums,
) -> None:
    """Adds the segment's expected counts to `sums`."""
    forward, backward, ahead, states = scratch.forward, scratch.backward, scratch.ahead, tables.mean.shape[1]
    last = end - first - 1
    for state in range(states):
        backward[state] = weight * tables.transition[label, state, states]
        sums.transition[label, state, states] += forward[last, state] * backward[state]
    for t in range(last, -1, -1):
        log_ms, symbol = segments.log_ms[first + t], segments.symbol[first + t]
        for state in range(states):
            share, deviation = forward[t, state] * backward[state], log_ms - tables.mean[label, state]
            sums.symbol[label, state, symbol] += share
            sums.deviation[label, state] += share * deviation
            sums.squared_deviation[label, state] += share * deviation**2
            ahead[state] = scratch.emission[t, state] * backward[state]
            if t == 0:
                sums.entry[label, state] += share
        for before in range(states if t > 0 else 0):
            onward = 0.0
            for state in range(states):
                path = tables.transition[label, before, state] * ahead[state]
                sums.transition[label, before, state] += forward[t - 1, before] * path
                onward += path
            backward[before] = onward
