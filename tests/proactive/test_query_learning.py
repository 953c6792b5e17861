"""Learning to learn, against the model written out over terms, Monte Carlo and planted parameters."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.sparse import csr_array
from scipy.special import expit, log_expit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from gazerig.core.errors import InputError
from gazerig.proactive.query.learning import LearningTask, fit_prior, fuse_ranks

BETA = np.array([1.5, -1.0, 0.0])


def draw_tasks(count, documents, terms, kappa=1.0, beta=BETA):
    """Tasks from the model, with an alpha of -0.5, and their documents over all terms. The last term is not shown."""
    random = np.random.default_rng(0)
    tasks, whole = [], []
    for _ in range(count):
        X, E = normalize(random.normal(size=(documents, terms))), random.normal(size=(terms - 1, len(beta)))
        query = np.append(E @ beta, 0) + random.normal(size=terms) / np.sqrt(kappa)
        tasks.append(
            LearningTask(E, csr_array(X[:, :-1]), X @ X.T, random.random(documents) < expit(X @ query - 0.5))
        )
        whole.append(X)
    return tasks, whole


def test_the_finite_difference_gradient_vanishes_at_the_fit():
    tasks, whole = draw_tasks(3, 10, 4)

    def objective(shared):
        total = -0.5 / 2 * shared[1:] @ shared[1:]
        for task, X in zip(tasks, whole, strict=True):

            def cost(w, task=task, X=X):
                own = w - np.append(task.features @ shared[1:], 0)
                return 2.0 / 2 * own @ own - log_expit((2 * task.relevant - 1) * (shared[0] + X @ w)).sum()

            total -= minimize(cost, np.zeros(4)).fun
        return total

    prior = fit_prior(tasks, kappa=2.0, lambda_=0.5)
    fitted = np.append(prior.alpha, prior.beta)
    assert abs(approx_fprime(fitted, objective, 1e-4)).max() < 1e-3
    assert abs(approx_fprime(fitted + 0.05, objective, 1e-4)).max() > 0.1


def test_a_huge_kappa_is_ridge_logistic_regression():
    tasks, _ = draw_tasks(5, 20, 8)
    inputs = np.vstack([task.vectors @ task.features for task in tasks])
    labels = np.concatenate([task.relevant for task in tasks])
    peer = LogisticRegression(tol=1e-10).fit(inputs, labels, sample_weight=np.full(100, 1 / 4))
    prior = fit_prior(tasks, kappa=1e9, lambda_=4)
    assert [prior.alpha, *prior.beta] == pytest.approx([*peer.intercept_, *peer.coef_[0]], abs=1e-4)
    assert prior.weights(np.eye(3)) == pytest.approx(peer.coef_[0], abs=1e-4)


@pytest.mark.parametrize(("kappa", "lambda_"), [(1, 1e9), (2, 8)], ids=["over w", "over w and beta"])
def test_the_evidence_is_close_to_monte_carlo(kappa, lambda_):
    (task,), (X,) = draw_tasks(1, 6, 3)
    prior, random = fit_prior([task], kappa, lambda_), np.random.default_rng(1)
    queries = random.normal(size=(100_000, 3)) / np.sqrt(kappa)
    queries[:, :-1] += random.normal(size=(100_000, 3)) / np.sqrt(lambda_) @ task.features.T
    likelihood = expit((2 * task.relevant - 1) * (prior.alpha + queries @ X.T)).prod(axis=1)
    assert prior.log_evidence == pytest.approx(np.log(likelihood.mean()), abs=0.05)


def test_planted_parameters_are_recovered_and_no_neighbour_has_more_evidence():
    tasks, _ = draw_tasks(100, 40, 8, kappa=4)
    prior = fit_prior(tasks)
    assert [prior.alpha, *prior.beta] == pytest.approx([-0.5, *BETA], abs=0.15)
    assert prior.kappa == 4
    for kappa_factor, lambda_factor in [(4, 1), (0.25, 1), (1, 4), (1, 0.25)]:
        other = fit_prior(tasks, prior.kappa * kappa_factor, prior.lambda_ * lambda_factor)
        assert other.log_evidence < prior.log_evidence


def test_queries_that_stray_far_shorten_beta_but_keep_its_direction():
    prior = fit_prior(draw_tasks(40, 50, 8, kappa=0.25)[0])
    assert prior.kappa == 0.25
    assert prior.beta @ BETA / np.linalg.norm(prior.beta) / np.linalg.norm(BETA) > 0.98
    assert 0.7 < np.linalg.norm(prior.beta) / np.linalg.norm(BETA) < 1


def test_features_that_say_nothing_get_no_weight():
    assert abs(fit_prior(draw_tasks(30, 30, 8, beta=np.zeros(3))[0]).beta).max() < 0.1


def test_separable_empty_and_one_sided_tasks_give_a_finite_fit():
    documents = csr_array([[1.0, 0], [1, 0], [0, 1], [0, 0]])
    products, features = (documents @ documents.T).toarray(), np.array([[100.0], [-100]])
    separable = LearningTask(features, documents, products, np.array([True, True, False, False]))
    unseen = LearningTask(features[:0], documents[:, :0], products, np.zeros(4, bool))
    unlabelled = LearningTask(features, documents[:0], products[:0, :0], np.zeros(0, bool))
    assert 0 < fit_prior([unlabelled, separable, unseen]).beta[0] < 1
    for tasks in ([], [unseen, unlabelled]):
        with pytest.raises(InputError, match="both relevant and irrelevant"):
            fit_prior(tasks)


def test_among_five_bm25_breaks_ties_but_never_overturns_gaze():
    bm25, changed = np.arange(1, 6), 0
    for gaze in permutations(range(1, 6)):
        exact = sorted(range(5), key=lambda i, gaze=gaze: (Fraction(i + 1, 5) + Fraction(4 * gaze[i], 5), i))
        assert fuse_ranks(bm25, gaze).tolist() == exact
        assert fuse_ranks(bm25, gaze, 1).tolist() == list(range(5))
        assert fuse_ranks(bm25, gaze, 0).tolist() == np.argsort(gaze).tolist()
        changed += exact != np.argsort(gaze).tolist()
    assert changed == 24


def test_ranks_over_a_larger_pool_let_bm25_overturn_gaze():
    assert fuse_ranks([40, 6, 10], [1, 3, 2]).tolist() == [1, 2, 0]
    assert fuse_ranks([], []).tolist() == []
    with pytest.raises(InputError, match="whole numbers"):
        fuse_ranks([1, 2], [0.3, 0.9])
