# ruff: noqa: RUF002  (the docstrings hold formulas)
"""Learning to learn implicit queries, after Puolamäki, Ajanki and Kaski (2008).

The structure is theirs; the distributions are our choice. In each task the query w is drawn around a linear
function of its terms' features E, and decides which documents d are relevant:

    β ~ N(0, I/λ)        w ~ N(Eβ, I/κ)        P(relevant | d, w) = σ(α + d·w)

α and β are shared by all tasks. Each w is integrated out by Laplace's method, in the space of its task's
documents, so that the size of the vocabulary costs nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import expit, log_expit

from gazerig.core.errors import InputError
from gazerig.proactive.linear import Floats

_GRID_RATIO = 4.0
_KAPPA_POWERS = range(-4, 6)
_LAMBDA_POWERS = range(-6, 11)
_NEWTON_STEPS = 100
_SETTLED_GAIN = 1e-4  # Newton's method converges quadratically, so a step that gains this leaves far less


class LearningTask(NamedTuple):
    """One search whose outcome is known.

    The labelled documents should be ones that were not read, as in use. Otherwise the model only learns that
    documents which were read for long are relevant.

    Attributes
    ----------
    features
        E, (shown terms, features). All weights share one prior, so z-score the columns. Include any constant.
    vectors
        The labelled documents over those same terms, (documents, shown terms).
    gram
        The dot products of the labelled documents over all terms, (documents, documents).
    relevant
        Their labels, (documents,).
    """

    features: NDArray[np.floating]
    vectors: sparse.csr_array | sparse.csr_matrix | NDArray[np.floating]
    gram: NDArray[np.floating]
    relevant: NDArray[np.bool_]


@dataclass(frozen=True)
class Prior:
    """What tasks have in common. `log_evidence` is ln P(labels | α, κ, λ), with β and each w integrated out."""

    alpha: float
    beta: Floats
    kappa: float
    lambda_: float
    log_evidence: float = np.nan

    def weights(self, features: ArrayLike) -> Floats:
        """The expected query of a new task, from its terms' features, (terms, features)."""
        return np.asarray(features, float) @ self.beta


def fit_prior(
    tasks: Sequence[LearningTask], kappa: float | None = None, lambda_: float | None = None
) -> Prior:
    """The most probable α and β.

    A precision that is not given is found by climbing the evidence from 1, in steps of a factor of 4. Since each
    w is taken at its mode, β comes out a little short where κ is small; a ranking needs only its direction.

    Raises
    ------
    InputError
        If a task's shapes disagree, or the tasks do not hold both relevant and irrelevant documents.
    """
    problems = [_Problem.of(LearningTask(*task)) for task in tasks]
    problems = [problem for problem in problems if len(problem.labels)]
    if len({label for problem in problems for label in problem.labels}) < 2:
        raise InputError(
            "Learning a query needs both relevant and irrelevant documents. Add tasks with each."
        )
    if any(precision is not None and precision <= 0 for precision in (kappa, lambda_)):
        raise InputError("kappa and lambda are precisions. Give values above 0, or leave them out.")
    grid = set(product(_KAPPA_POWERS if kappa is None else [0], _LAMBDA_POWERS if lambda_ is None else [0]))

    def fit_at(powers: tuple[int, int], start: _Point) -> tuple[Prior, _Point]:
        kappa_power, lambda_power = powers
        return _fit(problems, kappa or _GRID_RATIO**kappa_power, lambda_ or _GRID_RATIO**lambda_power, start)

    here = (0, 0)
    origin = _Point(np.zeros(problems[0].design.shape[1]), [np.zeros(len(each.labels)) for each in problems])
    best, mode = fit_at(here, origin)
    grid.remove(here)
    climbing = True
    while climbing:
        climbing = False
        for along_kappa, along_lambda in ((0, 1), (0, -1), (1, 0), (-1, 0)):
            while (there := (here[0] + along_kappa, here[1] + along_lambda)) in grid:
                grid.remove(there)
                prior, point = fit_at(there, mode)
                if prior.log_evidence <= best.log_evidence:
                    break
                here, best, mode, climbing = there, prior, point, True
    return best


def fuse_ranks(bm25_rank: ArrayLike, gaze_rank: ArrayLike, gamma: float = 0.2) -> NDArray[np.intp]:
    """The candidates' indices, best first, by γ·bm25_rank + (1 − γ)·gaze_rank; a tie goes to BM25.

    Ranks are whole numbers, smaller for better, and may have gaps, as when taken over a larger pool. The sum is
    taken in integers, because in floating point rounding would decide the ties.
    """
    if not 0 <= gamma <= 1:
        raise InputError(f"gamma is the share of BM25 in the ranking. Give a value from 0 to 1, not {gamma}.")
    by_text, by_gaze = np.asarray(bm25_rank), np.asarray(gaze_rank)
    if by_text.shape != by_gaze.shape or np.any(by_text % 1) or np.any(by_gaze % 1):
        raise InputError("Each candidate needs two ranks, and both must be whole numbers.")
    share, whole = Fraction(float(gamma)).limit_denominator(10**6).as_integer_ratio()
    return np.lexsort(
        (by_text, share * by_text.astype(np.int64) + (whole - share) * by_gaze.astype(np.int64))
    )


class _Problem(NamedTuple):
    """A task in the space of its documents, whose logits are design·(α, β) + gram·dual."""

    design: Floats
    gram: Floats
    labels: Floats

    @classmethod
    def of(cls, task: LearningTask) -> "_Problem":
        count = len(task.relevant)
        if task.vectors.shape != (count, len(task.features)) or task.gram.shape != (count, count):
            raise InputError(
                f"A task has {count} labels and {len(task.features)} terms, but vectors of shape "
                f"{task.vectors.shape} and a Gram matrix of shape {task.gram.shape}. Make them agree."
            )
        design = np.column_stack([np.ones(count), task.vectors @ np.asarray(task.features, float)])
        if not np.isfinite(design).all():
            raise InputError("A term has a feature that is not a number. Put 0 where a value is missing.")
        return cls(design, np.asarray(task.gram, float), np.asarray(task.relevant, bool).astype(float))


class _Point(NamedTuple):
    """(α, β), and for each task w − Eβ as weights on its documents."""

    shared: Floats
    duals: list[Floats]

    def halfway_to(self, other: "_Point") -> "_Point":
        duals = [(mine + theirs) / 2 for mine, theirs in zip(self.duals, other.duals, strict=True)]
        return _Point((self.shared + other.shared) / 2, duals)


def _fit(problems: list[_Problem], kappa: float, lambda_: float, point: _Point) -> tuple[Prior, _Point]:
    """Damped Newton steps on all unknowns at once; the log posterior is concave in them."""
    height = _log_posterior(problems, kappa, lambda_, point)
    for _ in range(_NEWTON_STEPS):
        proposal, curvature, systems = _newton_step(problems, kappa, lambda_, point)
        while (gain := _log_posterior(problems, kappa, lambda_, proposal) - height) < -_SETTLED_GAIN:
            proposal = point.halfway_to(proposal)
        point, height = proposal, height + gain
        if gain < _SETTLED_GAIN:
            break
    # Each posterior's volume as a share of its prior's.
    volumes = sum(np.linalg.slogdet(system).logabsdet for system in [*systems, curvature[1:, 1:] / lambda_])
    return Prior(float(point.shared[0]), point.shared[1:], kappa, lambda_, float(height - volumes / 2)), point


def _log_posterior(problems: list[_Problem], kappa: float, lambda_: float, point: _Point) -> float:
    total = -lambda_ / 2 * point.shared[1:] @ point.shared[1:]
    for (design, gram, labels), dual in zip(problems, point.duals, strict=True):
        own = gram @ dual
        total += log_expit((2 * labels - 1) * (design @ point.shared + own)).sum() - kappa / 2 * dual @ own
    return float(total)


def _newton_step(
    problems: list[_Problem], kappa: float, lambda_: float, point: _Point
) -> tuple[_Point, Floats, list[Floats]]:
    """The next point, the curvature in (α, β) with the duals eliminated, and each task's I + W·gram/κ."""
    curvature = np.diag([1e-9, *[lambda_] * (len(point.shared) - 1)])
    pull = np.zeros(len(point.shared))
    systems, responses = [], []
    for (design, gram, labels), dual in zip(problems, point.duals, strict=True):
        logits = design @ point.shared + gram @ dual
        chance = expit(logits)
        variance = chance * (1 - chance)
        system = np.eye(len(labels)) + (variance / kappa)[:, None] * gram
        wanted = np.column_stack([variance * logits + labels - chance, variance[:, None] * design])
        solved = np.linalg.solve(system, wanted)
        offset, slope = solved[:, 0], solved[:, 1:]
        pull += offset @ design
        curvature += design.T @ slope
        systems.append(system)
        responses.append((offset, slope))
    shared: NDArray[Any] = np.linalg.solve(curvature, pull)
    return (
        _Point(shared, [(offset - slope @ shared) / kappa for offset, slope in responses]),
        curvature,
        systems,
    )
