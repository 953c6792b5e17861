"""Scores of rankings, and kernel PLS, against brute force and the published algorithms written out."""

from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import zscore
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression
from sklearn.metrics import average_precision_score

from gazerig.core.errors import InputError
from gazerig.proactive.query.pls import KernelPLS
from gazerig.proactive.query.scoring import average_precision, random_average_precision, sign_test

both_forms = pytest.mark.parametrize("sparse", [True, False], ids=["sparse", "dense"])


def test_a_seed_may_be_negative_as_in_every_command():
    assert average_precision([2, 1], [1, 0], seed=-1) == 1
    rows = np.arange(6.0)[:, None]
    assert KernelPLS(1, kernel="linear", seed=-1).fit(rows, rows[:, 0]).predict([[9]]) == pytest.approx([9])


def test_average_precision_agrees_with_a_worked_case_and_a_peer():
    assert average_precision([9, 8, 7, 6], [0, 1, 0, 1]) == pytest.approx((1 / 2 + 2 / 4) / 2)
    scores, draws = np.random.default_rng(0).random((2, 100))
    assert average_precision(scores, draws < 0.2) == pytest.approx(
        average_precision_score(draws < 0.2, scores)
    )
    assert average_precision([np.nan, -1], [1, 0]) == 0.5
    assert np.isnan(average_precision([1, 2], [0, 0])) and np.isnan(average_precision([], []))


def test_ties_score_as_chance_though_the_relevant_come_first():
    relevant = np.arange(244) < 10
    scores = [average_precision(np.zeros(244), relevant, seed) for seed in range(1500)]
    assert np.mean(scores) == pytest.approx(0.0610, abs=0.003)
    assert np.median(scores) == pytest.approx(0.0511, abs=0.003)
    assert average_precision(np.zeros(244), relevant, 7) == scores[7]


@pytest.mark.parametrize(("count", "hits"), [(1, 1), (2, 1), (5, 5), (7, 1), (8, 3)])
def test_chance_is_the_mean_over_every_order(count, hits):
    every = [np.mean(np.arange(1, hits + 1) / ranks) for ranks in combinations(range(1, count + 1), hits)]
    assert random_average_precision(count, hits) == pytest.approx(np.mean(every))


def test_chance_on_the_test_set_of_the_paper():
    assert [round(100 * random_average_precision(244, hits), 2) for hits in (10, 4)] == [6.10, 3.69]


def test_the_sign_test_counts_as_by_hand():
    assert sign_test([1] * 23 + [0] * 2, [0.5] * 25) == pytest.approx((23, 0, 2, 2 * (1 + 25 + 300) / 2**25))
    assert sign_test([0.1 + 0.2, 1, 1, np.nan], [0.3, 0, 0, 0]) == (2, 1, 0, 0.5)
    assert sign_test([], []) == (0, 0, 0, 1.0)
    with pytest.raises(InputError, match="one length"):
        sign_test([1, 2], [1])


def curved(rows, seed=0, noise=0.1):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 4))
    return X * [1, 10, 100, 0.1] + 5, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + noise * random.normal(
        size=rows
    )


def centred_kernels(X, new, width):
    train, test = zscore(X), (new - X.mean(axis=0)) / X.std(axis=0)
    K, K_test = (np.exp(-cdist(rows, train, "sqeuclidean") / (2 * width**2)) for rows in (train, test))
    H = np.eye(len(X)) - 1 / len(X)
    return H @ K @ H, (K_test - K.mean(axis=0)) @ H


def test_the_dense_form_is_the_published_deflation():
    (X, y), (new, _) = curved(60), curved(20, seed=1)
    K0, K_test = centred_kernels(X, new, 1.5)
    model = KernelPLS(8, width=1.5, sparse=False).fit(X, y)
    K, rest, T, U = K0, y - y.mean(), np.empty((60, 0)), np.empty((60, 0))
    for count in range(1, 9):
        u = rest / np.linalg.norm(rest)
        t = K @ u / np.linalg.norm(K @ u)
        away = np.eye(60) - np.outer(t, t)
        K, rest, T, U = away @ K @ away, away @ rest, np.column_stack([T, t]), np.column_stack([U, u])
        expected = K_test @ U @ np.linalg.solve(T.T @ K0 @ U, T.T @ (y - y.mean())) + y.mean()
        assert model.predict(new, count) == pytest.approx(expected, abs=1e-8)


def test_the_sparse_form_is_the_published_deflation():
    (X, y), (new, _) = curved(60), curved(20, seed=1)
    K0, K_test = centred_kernels(X, new, 1.5)
    model = KernelPLS(12, width=1.5).fit(X, y)
    K, chosen = K0, []
    for count in range(1, 13):
        chosen.append(np.argmax(abs(K.T @ (y - y.mean())) / np.sqrt(K0.diagonal())))
        column = K[:, chosen[-1]]
        K = K - np.outer(column, column @ K) / (column @ column)
        expected = LinearRegression().fit(K0[:, chosen], y).predict(K_test[:, chosen])
        assert model.predict(new, count) == pytest.approx(expected, abs=1e-8)


def test_a_linear_kernel_gives_ordinary_pls():
    X, y = curved(50)
    model = KernelPLS(2, sparse=False, kernel="linear").fit(X, y)
    assert model.predict(X) == pytest.approx(PLSRegression(2).fit(X, y).predict(X))


@both_forms
@pytest.mark.parametrize("directions", [4, 26], ids=["the rank", "more than the rank"])
def test_a_linear_kernel_at_full_rank_is_least_squares(sparse, directions):
    (X, y), (new, _) = curved(50), curved(20, seed=1)
    model = KernelPLS(directions, sparse=sparse, kernel="linear").fit(X, y)
    assert model.predict(new) == pytest.approx(LinearRegression().fit(X, y).predict(new), abs=1e-6)


@both_forms
def test_directions_are_orthogonal_and_each_lowers_the_training_error(sparse):
    X, y = curved(150)
    model = KernelPLS(20, width=1.5, sparse=sparse).fit(X, y)
    fits = np.array([model.predict(X, count) for count in range(21)])
    scores = np.diff(fits, axis=0)
    scores /= np.linalg.norm(scores, axis=1, keepdims=True)
    assert scores @ scores.T == pytest.approx(np.eye(20), abs=1e-6)
    assert (np.diff(((fits - y) ** 2).sum(axis=1)) < 0).all()
    assert KernelPLS(7, width=1.5, sparse=sparse).fit(X, y).predict(X) == pytest.approx(fits[7])


def test_planted_functions_are_recovered_from_more_rows_than_are_sampled():
    (X, y), (new, truth) = curved(8000, noise=0.5), curved(500, seed=1, noise=0)
    bent, slopes = KernelPLS(52, candidates=200).fit(X, y), np.array([1, 0.2, -0.01, 0])
    flat = KernelPLS(52, candidates=200).fit(X, X @ slopes)
    assert bent.score(new, truth) > 0.85 and flat.score(new, new @ slopes) > 0.999
    assert flat.width_ > bent.width_


def test_grouped_folds_do_not_reward_learning_each_group_by_heart():
    random = np.random.default_rng(0)
    places, groups = random.normal(size=(60, 2)), np.repeat(np.arange(60), 10)
    X = places[groups] + 0.01 * random.normal(size=(600, 2))
    y = (places[:, 0] + random.normal(size=60))[groups]
    assert KernelPLS().fit(X, y, groups.astype(str)).width_ > KernelPLS().fit(X, y).width_


def test_permuted_targets_give_chance():
    (X, y), (new, truth) = curved(1000), curved(500, seed=1)
    assert KernelPLS().fit(X, np.random.default_rng(0).permutation(y)).score(new, truth) < 0.05


@both_forms
def test_a_stored_model_predicts_the_same(sparse):
    X, y = curved(80)
    model = KernelPLS(5, sparse=sparse).fit(X, y)
    copy = clone(model)
    copy.load_arrays(model.to_arrays())
    assert np.array_equal(copy.predict(X, 3), model.predict(X, 3))
    assert copy.predict(X[:0]).shape == (0,)


@both_forms
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1, 2]], [2]),
        ([[1, 2]] * 3, [1, 2, 3]),
        ([[0, 1], [1, 0], [5, 5]], [2, 2, 2]),
        ([[np.nan, 1]] * 2, [1, 3]),
    ],
    ids=["one row", "equal rows", "equal targets", "a feature never known"],
)
def test_nothing_to_learn_gives_the_mean(sparse, X, y):
    assert KernelPLS(sparse=sparse).fit(X, y).predict([[3, np.nan], [1, 2]]) == pytest.approx([2, 2])


def test_misuse_of_pls_is_named():
    X, y = curved(20)
    with pytest.raises(InputError, match="5 directions"):
        KernelPLS(5).fit(X, y).predict(X, 6)
    with pytest.raises(InputError, match="at least one row"):
        KernelPLS().fit(X[:0], y[:0])
    with pytest.raises(InputError, match="sparse=True"):
        KernelPLS(sparse=False).fit(*curved(10_001))
