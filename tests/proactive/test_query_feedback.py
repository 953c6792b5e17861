"""The SVM, KCCA and SVM-2K, against their primal problems and classical answers."""

import numpy as np
import pytest
from scipy.linalg import eigh, subspace_angles
from scipy.optimize import minimize
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from gazerig.core.errors import InputError
from gazerig.proactive.query.feedback import gram, kcca, kcca_weights, svm2k, svm2k_weights, svm_weights

every_method = pytest.mark.parametrize(
    "method",
    [lambda text, _, relevant: svm_weights(text, relevant), kcca_weights, svm2k_weights],
    ids=["svm", "kcca", "svm2k"],
)


def views(count=12, terms=6, seed=0):
    random = np.random.default_rng(seed)
    relevant = np.arange(count) % 3 == 0
    text, gaze = random.random((count, terms)) ** 2, random.normal(size=(count, 4))
    text[relevant, 0] += 1
    gaze[relevant, 1] += 2
    return normalize(text), normalize(gaze), relevant


def peer_svm(vectors, relevant, C=1.0):
    return SVC(kernel="linear", C=C, tol=1e-9).fit(vectors, relevant).coef_[0]


@pytest.mark.parametrize("C", [0.1, 1, 30])
def test_svm_weights_are_those_of_a_linear_svm(C):
    text, _, relevant = views(40, 30)
    assert svm_weights(csr_array(text), relevant, C) == pytest.approx(peer_svm(text, relevant, C), abs=1e-4)


@pytest.mark.parametrize("loose", [{"D": 0}, {"epsilon": 100}], ids=str)
def test_uncoupled_views_are_two_ordinary_svms(loose):
    text, gaze, relevant = views()
    solution = svm2k(gram(text), gram(gaze), 2.0 * relevant - 1, **loose)
    assert text.T @ solution.first == pytest.approx(peer_svm(text, relevant), abs=1e-3)
    assert gaze.T @ solution.second == pytest.approx(peer_svm(gaze, relevant), abs=1e-3)


@pytest.mark.parametrize(("C", "D", "epsilon"), [(1, 0.1, 0.01), (3, 2, 0.1)])
def test_svm2k_closes_the_gap_to_its_primal(C, D, epsilon):
    text, gaze, relevant = views()
    signs, cuts = 2.0 * relevant - 1, np.cumsum([6, 4, 1, 1, 12, 12])

    def cost(x):
        w_a, w_b, _, _, slack_a, slack_b, apart = np.split(x, cuts)
        return (w_a @ w_a + w_b @ w_b) / 2 + C * (slack_a + slack_b).sum() + D * apart.sum()

    def room(x):
        w_a, w_b, bias_a, bias_b, slack_a, slack_b, apart = np.split(x, cuts)
        f_a, f_b = text @ w_a + bias_a, gaze @ w_b + bias_b
        margins = [signs * f_a - 1 + slack_a, signs * f_b - 1 + slack_b]
        agreement = [apart + epsilon - (f_a - f_b), apart + epsilon + (f_a - f_b)]
        return np.concatenate([*margins, *agreement, slack_a, slack_b, apart])

    primal = minimize(cost, np.ones(48), constraints={"type": "ineq", "fun": room}, method="SLSQP", tol=1e-11)
    assert svm2k(gram(text), gram(gaze), signs, C, D, epsilon).objective == pytest.approx(
        primal.fun, abs=1e-5
    )
    weights = svm2k_weights(csr_array(text), csr_array(gaze), relevant, C, D, epsilon)
    assert weights == pytest.approx(primal.x[:6], abs=1e-3)
    assert weights != pytest.approx(peer_svm(text, relevant, C), abs=1e-2)


def test_swapping_views_swaps_solutions():
    text, gaze, relevant = views()
    forward, backward = (svm2k(gram(a), gram(b), 2.0 * relevant - 1) for a, b in [(text, gaze), (gaze, text)])
    assert text.T @ forward.first == pytest.approx(text.T @ backward.second, abs=1e-5)
    assert gaze.T @ forward.second == pytest.approx(gaze.T @ backward.first, abs=1e-5)


def test_kcca_without_kappa_is_classical_cca():
    text, gaze, _ = views(150)
    classical = np.cos(subspace_angles(text - text.mean(axis=0), gaze - gaze.mean(axis=0)))
    assert kcca(gram(text), gram(gaze), 1e-9).correlations == pytest.approx(
        np.sort(classical)[::-1], abs=1e-6
    )


def test_only_kappa_keeps_ten_documents_from_correlating_perfectly():
    first, second = gram(views(10, 50)[0]), gram(views(10, 50, seed=1)[0])
    assert kcca(first, second, 0).correlations == pytest.approx(np.ones(9))
    assert kcca(first, second).correlations.max() < 0.95


def test_kcca_weights_score_new_text_as_an_svm_on_the_eigenproblems_projections():
    (text, gaze, relevant), new = views(), views(seed=1)[0]
    a, b = gram(text - text.mean(axis=0)), gram(gaze - gaze.mean(axis=0))
    zero = np.zeros_like(a)
    limits = np.block([[a @ a + 0.1 * a, zero], [zero, b @ b + 0.1 * b]]) + 1e-10 * np.eye(24)
    top = np.sqrt(2) * eigh(np.block([[zero, a @ b], [b @ a, zero]]), limits)[1][:12, -2:]
    expected = new @ (text - text.mean(axis=0)).T @ top @ peer_svm(a @ top, relevant)
    assert new @ kcca_weights(csr_array(text), gaze, relevant) == pytest.approx(expected, abs=1e-4)


@every_method
def test_labels_of_one_kind_give_the_signed_centroid_and_none_give_zeros(method):
    text, gaze, _ = views()
    assert method(csr_array(text), gaze, np.ones(12, bool)) == pytest.approx(text.mean(axis=0))
    assert method(csr_array(text), gaze, np.zeros(12, bool)) == pytest.approx(-text.mean(axis=0))
    assert method(csr_array(text[:0]), gaze[:0], []).tolist() == [0] * 6


@every_method
def test_empty_duplicate_and_contradictory_documents_leave_the_telling_term_on_top(method):
    text, gaze, relevant = views(30)
    text[1] = gaze[1] = gaze[2] = 0
    text[3] = text[4] = text[0]
    assert method(csr_array(text), csr_array(gaze), relevant).argmax() == 0
    assert method(csr_array((30, 6)), gaze, relevant).tolist() == [0] * 6
    assert method(csr_array(text[[0, 0]]), gaze[3:5], [True, False]) == pytest.approx(np.zeros(6), abs=1e-6)


@every_method
def test_no_fixations_give_the_plain_svm(method):
    text, _, relevant = views()
    weights = method(csr_array(text), csr_array((12, 9)), relevant)
    assert weights == pytest.approx(peer_svm(text, relevant), abs=1e-4)


@every_method
def test_a_missing_label_is_named(method):
    text, gaze, relevant = views()
    with pytest.raises(InputError, match="11 labels for 12 documents"):
        method(csr_array(text), gaze, relevant[1:])
