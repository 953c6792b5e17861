"""A tracker's offset, estimated from points where the eye is known to have been.

The offset is a Gaussian process over the screen and over time: a shift, a slope, local bumps and a slow
wander. Its size and the scatter of a look are unknown, and are averaged over by how well each explains the
points. So a tracker that is right gets no correction, and one that few points speak for gets little.
Where the words are plays no part, since that would pull landing positions towards their centres.

Places and offsets are in degrees, and times in minutes.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.gaze.line_moves import Floats

_SLOPE_REACH_DEG = np.array([25.0, 15.0])  # over which the offset changes by about its own size
_BUMP_REACH_DEG, _WANDER_MINUTES = 10.0, 10.0
# Bumps and wander are relative to the shift. The last is how far from a cross someone may habitually wait.
_BUMPS, _WANDER, _WAITING = np.array(list(product((0.15, 0.8), (0.3, 1.0), (0.2, 4.0)))).T ** 2
_SIZE_DEG, _SCATTER_DEG = (
    grid.ravel() for grid in np.meshgrid(np.geomspace(0.02, 3.2, 12), np.geomspace(0.04, 1.6, 9))
)
_LOG_PRIOR = (
    -0.5 * (np.log(_SIZE_DEG / 0.35) / 1.0) ** 2
    - 0.5 * (np.log(_SCATTER_DEG / 0.18) / 0.6) ** 2
    - 3.0 * (_WAITING[:, None] > 1)
)
_NOISE_LEFT = (
    0.6  # the share of the samples' noise that stays in a fixation's mean, since that noise is not white
)
_MOST_POINTS = 120
_BATCH = 4096


class KnownPoints(NamedTuple):
    """In order of time, under one calibration. `target` and `gaze` have shape (points, 2), from the screen's centre."""

    minutes: Floats
    target: Floats
    gaze: Floats
    precision_sd: Floats
    is_cross: NDArray[np.bool_]


class Offsets(NamedTuple):
    """Measured less true gaze, of shape (fixations, 2); and the standard error along either axis."""

    offset: Floats
    standard_error: Floats


class OffsetField:
    """Fitted to at least one point."""

    def __init__(self, points: KnownPoints) -> None:
        self._points = points = _thinned(points)
        errors = points.gaze - points.target
        covariances = _covariance(points, points.minutes, points.target, np.arange(len(_BUMPS)))
        covariances += _WAITING[:, None, None] * np.outer(points.is_cross, points.is_cross)
        # A point that someone did not look at must count for nothing.
        residuals = errors - np.median(errors, axis=0)
        weights = _trust(residuals, max(0.4, float(np.median(np.hypot(*residuals.T)))))
        for _ in range(2):
            fit = _Fit(covariances, errors, weights)
            weights = _trust(errors - covariances[fit.shape] @ fit.coefficients, fit.scatter)
        self._fit = _Fit(covariances, errors, weights)
        self._noise = _NOISE_LEFT * np.median(points.precision_sd)

    def at(self, minutes: Floats, gaze: Floats) -> Offsets:
        """`gaze` has shape (fixations, 2)."""
        fit, found = self._fit, Offsets(np.empty_like(gaze), np.empty(len(gaze)))
        for start in range(0, len(gaze), _BATCH):
            rows = slice(start, start + _BATCH)
            shared = _covariance(self._points, minutes[rows], gaze[rows], np.array([fit.shape]))[0]
            own = (
                1
                + ((gaze[rows] / _SLOPE_REACH_DEG) ** 2).sum(axis=1)
                + _BUMPS[fit.shape]
                + _WANDER[fit.shape]
            )
            found.offset[rows] = shared @ fit.coefficients
            unexplained = (fit.size**2 * own - (shared @ fit.basis) ** 2 @ fit.explained).clip(0)
            found.standard_error[rows] = np.sqrt(unexplained + self._noise**2)
        return found


class _Fit:
    """The likeliest shape of the offset, averaged over its sizes and the scatters of a look."""

    def __init__(self, covariances: Floats, errors: Floats, weights: Floats) -> None:
        root = np.sqrt(weights)
        eigenvalues, bases = np.linalg.eigh(covariances * np.outer(root, root))
        bases *= root[:, None]
        projected = bases.transpose(0, 2, 1) @ errors
        size2 = _SIZE_DEG[:, None] ** 2
        variances = size2 * eigenvalues.clip(0)[:, None] + _SCATTER_DEG[:, None] ** 2
        misfit = (projected**2).sum(axis=2)[:, None] / (2 * variances) + np.log(variances)
        log_posterior = _LOG_PRIOR - misfit.sum(axis=2)
        posterior = np.exp(log_posterior - log_posterior.max())
        self.shape = int(posterior.sum(axis=1).argmax())
        chances = posterior[self.shape] / posterior[self.shape].sum()
        gains = size2 / variances[self.shape]
        self.basis, self.explained = bases[self.shape], chances @ (size2 * gains)
        self.coefficients = self.basis @ ((chances @ gains)[:, None] * projected[self.shape])
        self.size, self.scatter = np.sqrt(chances @ _SIZE_DEG**2), chances @ _SCATTER_DEG


def _covariance(points: KnownPoints, minutes: Floats, places: Floats, shapes: NDArray[np.int64]) -> Floats:
    """Of shape (shapes, places, points), for an offset of size 1."""
    plane = 1 + (places / _SLOPE_REACH_DEG) @ (points.target / _SLOPE_REACH_DEG).T
    apart2 = (places**2).sum(axis=1)[:, None] + (points.target**2).sum(axis=1) - 2 * places @ points.target.T
    bumps = np.exp(-0.5 * apart2 / _BUMP_REACH_DEG**2)
    wander = np.exp(-np.abs(minutes[:, None] - points.minutes) / _WANDER_MINUTES)
    return plane + _BUMPS[shapes, None, None] * bumps + _WANDER[shapes, None, None] * wander


def _trust(residuals: Floats, scatter: float) -> Floats:
    return 1 / (1 + (np.hypot(*residuals.T) / (3.5 * scatter)) ** 6)


def _thinned(points: KnownPoints) -> KnownPoints:
    """A long session keeps its validation and evenly spread later points, since the work grows with their cube."""
    first = _MOST_POINTS // 6
    if len(points.minutes) <= _MOST_POINTS:
        return points
    rows = np.r_[:first, np.linspace(first, len(points.minutes) - 1, _MOST_POINTS - first).astype(int)]
    return KnownPoints._make(column[rows] for column in points)
