# ruff: noqa: RUF002  (the docstrings hold formulas)
"""Term weights from judged documents: an SVM, and two ways to let gaze on those documents guide it.

Every function takes the documents' term vectors, (documents, terms), and whether each is relevant, and gives
weights, (terms,), that score an unseen document by a dot product and are not normalised. `gaze` is a second
view of the same documents, (documents, anything), best scaled to unit length like the first. All kernels are
linear. Labels of one kind give the centroid, negated if none is relevant; no documents give zeros.

KCCA is from Hardoon, Szedmak and Shawe-Taylor (2004), and SVM-2K from Farquhar et al. (2005).
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from gazerig.core.errors import GazerigError, InputError
from gazerig.proactive.linear import Floats

View: TypeAlias = sparse.csr_array | sparse.csr_matrix | NDArray[np.floating]

_NEGLIGIBLE = 1e-9


class Correlates(NamedTuple):
    """Pairs of directions as weights on the documents, (documents, pairs), the best correlated first."""

    first: Floats
    second: Floats
    correlations: Floats


class TwoViewSolution(NamedTuple):
    """Each view's classifier as weights on the documents, and the value of the dual problem."""

    first: Floats
    second: Floats
    objective: float


def svm_weights(vectors: View, relevant: ArrayLike, C: float = 1.0) -> Floats:
    """The normal of a linear soft-margin SVM with a free bias."""
    signs = _signs(relevant, vectors)
    if _one_kind(signs):
        return _signed_centroid(vectors, signs)
    return vectors.T @ _svm(gram(vectors), signs, C)


def kcca_weights(
    text: View,
    gaze: View,
    relevant: ArrayLike,
    C: float = 1.0,
    kappa: float = 0.1,
    components: int | None = None,
) -> Floats:
    """An SVM on the directions of the text that correlate best with gaze.

    `components` is how many directions to keep; by default the better half. Where gaze does not tell the
    documents apart, this is `svm_weights`.
    """
    signs = _signs(relevant, text, gaze)
    if _one_kind(signs):
        return _signed_centroid(text, signs)
    kernel = gram(text)
    directions = kcca(kernel, gram(gaze), kappa).first
    if not directions.size:
        return text.T @ _svm(kernel, signs, C)
    directions = directions[:, : components or (directions.shape[1] + 1) // 2]
    return text.T @ (directions @ svm_weights(kernel @ directions, signs > 0, C))


def svm2k_weights(
    text: View, gaze: View, relevant: ArrayLike, C: float = 1.0, D: float = 0.1, epsilon: float = 0.01
) -> Floats:
    """The text half of two SVMs that pay `D` for each unit by which they disagree beyond `epsilon`.

    Where gaze does not tell the documents apart, this is `svm_weights`: agreeing with a constant would only
    flatten the text's classifier.
    """
    signs = _signs(relevant, text, gaze)
    if _one_kind(signs):
        return _signed_centroid(text, signs)
    gaze_kernel = gram(gaze)
    if np.ptp(gaze_kernel) <= _NEGLIGIBLE * gaze_kernel.max():
        return svm_weights(text, relevant, C)
    return text.T @ svm2k(gram(text), gaze_kernel, signs, C, D, epsilon).first


def gram(view: View) -> Floats:
    """The dot product of every pair of rows."""
    view = view.astype(np.float64, copy=False)
    products: Any = view @ view.T
    return products.toarray() if sparse.issparse(products) else products


def kcca(first: Floats, second: Floats, kappa: float = 0.1) -> Correlates:
    """Maximise aᵀK₁K₂b subject to aᵀ(K₁² + κK₁)a = bᵀ(K₂² + κK₂)b = 1, on the two kernels once centred.

    Whitening each view turns the generalised eigenproblem, which is singular, into an SVD.
    """
    first_weights, first_projections = _whitened(first, kappa)
    second_weights, second_projections = _whitened(second, kappa)
    left, correlations, right = np.linalg.svd(first_projections.T @ second_projections, full_matrices=False)
    kept = correlations > _NEGLIGIBLE
    return Correlates(first_weights @ left[:, kept], second_weights @ right[kept].T, correlations[kept])


def svm2k(
    first: Floats, second: Floats, signs: Floats, C: float = 1.0, D: float = 0.1, epsilon: float = 0.01
) -> TwoViewSolution:
    """Solve the dual of SVM-2K, given two kernels and labels of ±1.

    The variables are g₁ = α₁y − β, g₂ = α₂y + β, β = β⁺ − β⁻ and a bound on its size, s = β⁺ + β⁻. In these
    terms each kernel enters the problem once.
    """
    import clarabel  # type: ignore[import-untyped]

    count = len(signs)
    g1, g2, beta, size = (
        sparse.eye_array(count, 4 * count, k=part * count, format="csr") for part in range(4)
    )
    labels, ones = sparse.diags_array(signs), np.ones(count)
    alpha1, alpha2 = labels @ (g1 + beta), labels @ (g2 - beta)
    sums_to_zero = sparse.csr_array(np.array([ones @ g1, ones @ g2]))
    at_most = [
        (-alpha1, 0),
        (-alpha2, 0),
        (alpha1, C),
        (alpha2, C),
        (beta - size, 0),
        (-beta - size, 0),
        (size, D),
    ]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    solution = clarabel.DefaultSolver(
        sparse.block_diag([np.triu(first), np.triu(second), sparse.csc_array((2 * count, 2 * count))], "csc"),
        ones @ (epsilon * size - alpha1 - alpha2),
        sparse.vstack([sums_to_zero, *(rows for rows, _ in at_most)], "csc"),
        np.concatenate([np.zeros(2), *(bound * ones for _, bound in at_most)]),
        [clarabel.ZeroConeT(2), clarabel.NonnegativeConeT(len(at_most) * count)],
        settings,
    ).solve()
    if solution.status not in (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved):
        raise GazerigError(
            f"SVM-2K found no solution ({solution.status}). Scale both views to unit length, and keep C, D and "
            "epsilon at 0 or above."
        )
    return TwoViewSolution(g1 @ np.array(solution.x), g2 @ np.array(solution.x), -solution.obj_val)


def _whitened(kernel: Floats, kappa: float) -> tuple[Floats, Floats]:
    """A basis of weights a with aᵀ(K² + κK)a = I, and their projections Ka."""
    centred = kernel - kernel.mean(axis=0)
    values, vectors = np.linalg.eigh(centred - centred.mean(axis=1, keepdims=True))
    kept = values > _NEGLIGIBLE * kernel.trace()
    values = values[kept]
    weights = vectors[:, kept] / np.sqrt(values * (values + kappa))
    return weights, weights * values


def _svm(kernel: Floats, signs: Floats, C: float) -> Floats:
    from sklearn.svm import SVC

    machine = SVC(kernel="precomputed", C=C, tol=1e-6).fit(kernel, signs)
    weights = np.zeros(len(signs))
    weights[machine.support_] = machine.dual_coef_[0]
    return weights


def _signs(relevant: ArrayLike, *views: View) -> Floats:
    signs = np.where(np.asarray(relevant) > 0, 1.0, -1.0)
    for view in views:
        if view.shape[:1] != signs.shape:
            raise InputError(
                f"There are {signs.size} labels for {view.shape[0]} documents. Give one for each."
            )
        if not np.isfinite(view.data if sparse.issparse(view) else view).all():
            raise InputError("A document has a feature that is not a number. Put 0 where a value is missing.")
    return signs


def _one_kind(signs: Floats) -> bool:
    return len(np.unique(signs)) < 2


def _signed_centroid(vectors: View, signs: Floats) -> Floats:
    return vectors.T @ signs / max(len(signs), 1)
