# ruff: noqa: RUF002  (the docstrings hold formulas)
"""Kernel partial least squares: dense (Rosipal and Trejo 2001) and sparse (Dhanjal, Gunn and Shawe-Taylor 2006).

Both forms predict with a weighted sum of kernels on stored rows, the centres. Directions are found greedily,
so the model with k directions is the start of the model with more, and one fit gives them all.

The sparse form departs from the published one in ways that matter only for large inputs. Its candidates are
drawn once, not at each step, and stand in for all rows where the kernel is centred in feature space. It chooses
among them on a sample of the rows, and then fits the weights on every row.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazerig.core.errors import InputError
from gazerig.proactive.estimator import Estimator, StoredByName
from gazerig.proactive.folds import deal
from gazerig.proactive.linear import Floats

Indices = NDArray[np.intp]

_MOST_DENSE_ROWS = 10_000
_CHOOSING_ROWS = 6000
_BLOCK_ROWS = 256  # of the kernel at a time, so that it stays in the processor's cache
_NEGLIGIBLE = 1e-10

_WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)  # times the square root of the number of features
_SEARCH_ROWS = 5000
_SEARCH_CANDIDATES = 120
_SEARCH_FOLDS = 5


@dataclass(eq=False, repr=False)
class KernelPLS(StoredByName, Estimator):
    """Regression on a few directions in the feature space of a kernel, with z-scored inputs.

    Parameters
    ----------
    directions
        How many to find. Where the data holds fewer, the rest add nothing.
    width
        σ in exp(−‖x − z‖² / 2σ²), in z-scores. By default the best of five for `directions`, by
        cross-validation of the sparse form on a sample of the training rows. `width_` is the one in use.
    sparse
        Whether each direction is a single training row. The dense form takes at most 10,000 rows.
    candidates
        How many rows the sparse form chooses among.
    seed
        Fixes every sample of rows.
    kernel
        "gaussian" or "linear".
    """

    STORED = ("mean_", "scale_", "width_", "centres_", "coef_", "intercept_")
    _estimator_type = "regressor"

    directions: int = 26
    width: float | None = None
    sparse: bool = True
    candidates: int = 500
    seed: int = 0
    kernel: str = "gaussian"

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> "KernelPLS":
        """Learn y, (rows,), from X, (rows, features), in which NaN counts as the feature's mean.

        The search for a width keeps rows with the same value of `groups`, (rows,), in one fold.
        """
        values, targets = np.asarray(X, float), np.asarray(y, float)
        self._check(values, targets)
        known = np.isfinite(values)
        counts = known.sum(axis=0).clip(1)
        self.mean_ = np.where(known, values, 0).sum(axis=0) / counts
        deviation = np.sqrt((np.where(known, values - self.mean_, 0) ** 2).sum(axis=0) / counts)
        self.scale_ = np.where(deviation > 1e-12, deviation, 1.0)

        order = np.random.default_rng(abs(self.seed)).permutation(len(targets))
        rows, centred = self._scores(values[order]), targets[order] - targets.mean()
        if self.width is None and self.kernel == "gaussian":
            self.width_ = np.array(self._best_width(rows, centred, _folds(groups, order)))
        else:
            self.width_ = np.array(self.width or 1.0, float)

        self.centres_ = rows[: self.candidates].copy() if self.sparse else rows
        kernel = self._kernel(self.centres_, float(self.width_))
        steps = (_fit_sparse if self.sparse else _fit_dense)(kernel, rows, centred, self.directions)
        self.coef_ = steps.weights - steps.weights.mean(axis=0)  # centres the kernel in feature space
        self.intercept_ = steps.intercepts + targets.mean()
        return self

    def predict(self, X: ArrayLike, directions: int | None = None) -> Floats:
        """The estimate for each row, from the first `directions` directions; by default, from all."""
        count = self.directions if directions is None else directions
        if not 0 <= count <= self.directions:
            raise InputError(f"The model has {self.directions} directions, not {count}. Fit it with more.")
        kernel = self._kernel(self.centres_, float(self.width_))
        return kernel.times(self._scores(X), self.coef_[:, count]) + self.intercept_[count]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R²."""
        from sklearn.metrics import r2_score

        return r2_score(y, self.predict(X), sample_weight=sample_weight)

    def _check(self, values: Floats, targets: Floats) -> None:
        if self.kernel not in ("gaussian", "linear"):
            raise InputError(f"There is no kernel {self.kernel!r}. Choose from gaussian, linear.")
        if min(self.directions, self.candidates) < 1 or (self.width is not None and self.width <= 0):
            raise InputError("Kernel PLS needs its directions, candidates and width to be above 0.")
        if values.ndim != 2 or not values.size or targets.shape != values.shape[:1]:
            raise InputError(
                f"Kernel PLS got features of shape {values.shape} and targets of shape {targets.shape}. "
                "Give at least one row of features, and a target for each."
            )
        if not np.isfinite(targets).all():
            raise InputError("A target is not a number. Leave its row out.")
        if not self.sparse and len(values) > _MOST_DENSE_ROWS:
            raise InputError(
                f"Dense kernel PLS takes at most {_MOST_DENSE_ROWS:,} rows, not {len(values):,}. Use sparse=True."
            )

    def _scores(self, X: ArrayLike) -> Floats:
        scores = (np.asarray(X, float) - self.mean_) / self.scale_
        return np.where(np.isfinite(scores), scores, 0)

    def _kernel(self, centres: Floats, width: float) -> "_Kernel":
        return _Kernel(centres, width if self.kernel == "gaussian" else None)

    def _best_width(self, rows: Floats, targets: Floats, folds: Indices) -> float:
        widths = np.sqrt(rows.shape[1]) * np.array(_WIDTHS)
        if len(rows) < 2:
            return float(np.median(widths))
        centres = rows[: min(self.candidates, max(_SEARCH_CANDIDATES, 2 * self.directions))]
        members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        parts = [(rows[member], targets[member]) for member in members]
        errors = [_held_out_error(self._kernel(centres, width), parts, self.directions) for width in widths]
        return float(widths[np.argmin(errors)])


class _Components(NamedTuple):
    """Linear models with 0, 1, 2... directions: weights, (inputs, directions + 1), and intercepts."""

    weights: Floats
    intercepts: Floats


class _Kernel:
    """The kernel between any rows and fixed centres. Without a width it is linear."""

    def __init__(self, centres: Floats, width: float | None) -> None:
        self.centres, self.width = centres, width
        self.half_squares = (centres**2).sum(axis=1) / 2

    def __call__(self, rows: Floats) -> Floats:
        if self.width is None:
            return rows @ self.centres.T
        # With two more columns, one product gives the whole exponent.
        left = np.column_stack([rows, -(rows**2).sum(axis=1) / 2, -np.ones(len(rows))]) / self.width**2
        exponent = left @ np.vstack([self.centres.T, np.ones(len(self.centres)), self.half_squares])
        return np.exp(exponent, out=exponent)

    def centred(self, rows: Floats) -> Floats:
        """The kernel once the centres' mean in feature space is taken from each centre."""
        values = self(rows)
        values -= values.mean(axis=1, keepdims=True)
        return values

    def times(self, rows: Floats, weights: Floats) -> Floats:
        blocks = np.array_split(rows, len(rows) // _BLOCK_ROWS + 1)
        return np.concatenate([self(block) @ weights for block in blocks])

    def lengths(self) -> Floats:
        """Each centre's distance from the centres' mean, in feature space."""
        own = self.centred(self.centres)
        return np.sqrt((own.diagonal() - own.mean(axis=0)).clip(_NEGLIGIBLE))


class _CrossProducts(NamedTuple):
    """All that least squares needs of some rows. Sums over separate rows add up."""

    rows: int
    inputs: Floats
    target: float
    products: Floats
    with_target: Floats

    @classmethod
    def of(cls, inputs: Floats, targets: Floats) -> "_CrossProducts":
        return cls(len(targets), inputs.sum(axis=0), targets.sum(), inputs.T @ inputs, targets @ inputs)


def _greedy(sums: _CrossProducts, lengths: Floats | None, directions: int) -> tuple[list[int], _Components]:
    """Least squares on more and more inputs: in their order or, given `lengths`, the most covariant next.

    Deflating the inputs by a chosen one is a step of the Cholesky factorisation of their products, which is
    far smaller than they are.
    """
    means, mean_target = sums.inputs / sums.rows, sums.target / sums.rows
    covariance = sums.with_target - sums.inputs * mean_target
    unexplained = sums.products.diagonal() - sums.inputs * means
    floor = _NEGLIGIBLE * sums.products.diagonal() + _NEGLIGIBLE**2
    factor, gains = np.zeros((directions, len(means))), np.zeros(directions)
    chosen: list[int] = []
    for step in range(directions):
        usable = unexplained > floor
        best = int((usable if lengths is None else usable * abs(covariance) / lengths).argmax())
        if not usable[best]:
            break
        size = np.sqrt(unexplained[best])
        factor[step] = (sums.products[best] - sums.inputs[best] * means - factor[:, best] @ factor) / size
        gains[step] = covariance[best] / size
        covariance -= gains[step] * factor[step]
        unexplained -= factor[step] ** 2
        chosen.append(best)
    weights = np.zeros((len(means), directions + 1))
    weights[chosen] = _nested(factor[: len(chosen), chosen], gains)
    return chosen, _Components(weights, mean_target - means @ weights)


def _nested(triangle: Floats, gains: Floats) -> Floats:
    """Column k solves the first k equations of an upper triangular system; past its size, all of them."""
    from scipy.linalg import solve_triangular

    leading = np.triu(np.tile(gains[: len(triangle), None], len(gains) + 1), 1)
    return solve_triangular(triangle, leading, check_finite=False) if len(triangle) else leading


def _fit_sparse(kernel: _Kernel, rows: Floats, targets: Floats, directions: int) -> _Components:
    sample = slice(max(_CHOOSING_ROWS, len(kernel.centres)))
    chosen, _ = _greedy(
        _CrossProducts.of(kernel.centred(rows[sample]), targets[sample]), kernel.lengths(), directions
    )
    count = len(kernel.centres)
    picks = np.eye(count)[:, chosen or [0]] - 1 / count
    _, steps = _greedy(_CrossProducts.of(kernel.times(rows, picks), targets), None, directions)
    return _Components(picks @ steps.weights, steps.intercepts)


def _fit_dense(kernel: _Kernel, rows: Floats, targets: Floats, directions: int) -> _Components:
    """The residual is orthogonal to earlier scores, so deflating its image does for deflating the kernel."""
    matrix = kernel.centred(rows)
    means = matrix.mean(axis=0)
    matrix -= means
    residuals, scores = np.zeros((2, directions, len(rows)))
    residual, found = targets, 0
    floor = _NEGLIGIBLE * matrix.trace() * np.linalg.norm(targets)
    while found < directions:
        image = matrix @ residual
        for _ in range(2):  # the second pass removes the rounding error of the first
            image -= scores @ image @ scores
        if (size := np.linalg.norm(image)) <= floor:
            break
        residuals[found], scores[found] = residual, image / size
        residual = residual - (scores[found] @ residual) * scores[found]
        found += 1
    basis = residuals[:found].T
    weights = basis @ _nested(scores[:found] @ matrix @ basis, scores @ targets)
    return _Components(weights, -means @ weights)


def _folds(groups: ArrayLike | None, order: Indices) -> Indices:
    """The fold of each row in the sample for the width search. With no groups, or one, rows are dealt singly."""
    sample = order[:_SEARCH_ROWS]
    if groups is not None:
        if len(labels := np.asarray(groups)) != len(order):
            raise InputError(f"There are {len(labels)} groups for {len(order)} rows. Give one for each.")
        if (folds := deal(labels[sample], _SEARCH_FOLDS)).any():
            return folds
    return deal(np.arange(len(sample)), _SEARCH_FOLDS)


def _held_out_error(kernel: _Kernel, folds: list[tuple[Floats, Floats]], directions: int) -> float:
    inputs = [(kernel.centred(rows), targets) for rows, targets in folds]
    sums, lengths = [_CrossProducts.of(*fold) for fold in inputs], kernel.lengths()
    total: list[Any] = [sum(field) for field in zip(*sums, strict=True)]
    error = 0.0
    for (values, targets), held_out in zip(inputs, sums, strict=True):
        rest = _CrossProducts._make(whole - part for whole, part in zip(total, held_out, strict=True))
        _, steps = _greedy(rest, lengths, directions)
        error += np.sum((values @ steps.weights[:, -1] + steps.intercepts[-1] - targets) ** 2)
    return error
