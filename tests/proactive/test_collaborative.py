from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import betaln, expit, gammaln

from gazerig.proactive.evaluation import fitted_apart
from gazerig.proactive.relevance.collaborative import UserRatingProfile
from gazerig.proactive.relevance.mixtures import Mixture
from gazerig.proactive.relevance.sources import Clicks, LikedText

RATINGS = [
    ("a", "x", 1),
    ("a", "y", 1),
    ("a", "z", 0),
    ("b", "x", 1),
    ("b", "y", 1),
    ("c", "x", 0),
    ("c", "z", 1),
    ("c", "y", 0),
]


def pairs(rows):
    return pl.DataFrame([row[:2] for row in rows], ["participant", "item"], orient="row")


def fitted(rows, **settings):
    return UserRatingProfile(**settings).fit(pairs(rows), [row[2] for row in rows])


def test_one_group_is_the_smoothed_document_frequency():
    shares = fitted(RATINGS, groups=1).predict_proba(pairs([("b", "z"), ("anyone", "x"), ("a", "new")]))[:, 1]
    assert shares == pytest.approx([2 / 4, 3 / 5, 6 / 10])


def test_gibbs_matches_the_sum_over_every_assignment():
    total = weighted = 0
    for groups in product(range(2), repeat=len(RATINGS)):
        users, items = np.ones((3, 2)), np.ones((3, 2, 2))
        for (user, item, said), group in zip(RATINGS, groups, strict=True):
            users["abc".index(user), group] += 1
            items["xyz".index(item), group, said] += 1
        weight = np.exp(gammaln(users).sum() + betaln(items[..., 0], items[..., 1]).sum())
        total += weight
        weighted += (
            weight * (users / users.sum(axis=1, keepdims=True)) @ (items[..., 1] / items.sum(axis=2)).T
        )
    model = fitted(RATINGS, groups=2, sweeps=4000)
    assert model.predict_proba(pairs(list(product("abc", "xyz"))))[:, 1] == pytest.approx(
        (weighted / total).ravel(), abs=0.01
    )
    assert model.r_hat_ < 1.1


def test_two_planted_tastes_are_found():
    random = np.random.default_rng(0)
    every = [
        (f"u{user}", f"d{item}", int((user % 2 == item % 2) != (random.random() < 0.05)))
        for user in range(20)
        for item in range(40)
    ]
    random.shuffle(every)
    model = fitted(every[:600])
    assert model.groups_ >= 2
    assert (model.predict(pairs(every[600:])) == [row[2] for row in every[600:]]).mean() > 0.9
    assert (
        fitted(every[:600], groups=1).predict(pairs(every[600:])) == [row[2] for row in every[600:]]
    ).mean() < 0.6


def test_a_test_rating_is_absent_from_the_counts_wherever_it_comes_from():
    test, others = pairs([("a", "x")]), [("b", "x", 0), ("b", "y", 1)]
    leaked = pl.DataFrame({"participant": ["a"], "item": ["x"], "liked": [True]})
    model = fitted_apart(
        UserRatingProfile(groups=1, ratings=leaked), pairs([*others, ("a", "x")]), np.array([0, 1, 1]), test
    )
    assert model.predict_proba(test)[0, 1] == pytest.approx(1 / 3)


@pytest.fixture(scope="module")
def reports():
    random = np.random.default_rng(1)
    liked = random.random(600) < 0.35
    return np.column_stack([random.beta(2 + 2 * liked, 4 - liked), random.beta(1 + 3 * liked, 2)]), liked


def test_the_dirichlet_mixture_is_the_posterior_of_beta_reports_fitted_conditionally(reports):
    shares, liked = reports

    def posterior(logs):
        a, b = np.exp(logs[1:]).reshape(2, 2, 2)  # by truth, then source
        evidence = (
            np.log(shares) * (a[1] - a[0])
            + np.log1p(-shares) * (b[1] - b[0])
            + betaln(a[0], b[0])
            - betaln(a[1], b[1])
        )
        return expit(logs[0] + evidence.sum(axis=1))

    best = minimize(
        lambda logs: -np.log(np.where(liked, posterior(logs), 1 - posterior(logs))).sum(), np.ones(9)
    )
    assert Mixture().fit(shares, liked).predict_proba(shares)[:, 1] == pytest.approx(
        posterior(best.x), abs=2e-3
    )


def test_the_linear_mixture_finds_the_likeliest_weight(reports):
    shares, liked = reports
    mixed = np.linspace(0, 1, 2001)[:, None] * (shares[:, 0] - shares[:, 1]) + shares[:, 1]
    best = mixed[np.log(np.where(liked, mixed, 1 - mixed)).sum(axis=1).argmax()]
    assert Mixture("linear").fit(shares, liked).predict_proba(shares)[:, 1] == pytest.approx(best, abs=2e-3)


def test_a_constant_source_changes_nothing(reports):
    shares, liked = reports
    padded = np.column_stack([shares, np.full(len(liked), 0.3)])
    assert Mixture().fit(padded, liked).predict_proba(padded) == pytest.approx(
        Mixture().fit(shares, liked).predict_proba(shares), abs=1e-3
    )


@pytest.mark.parametrize("method", ["linear", "dirichlet"])
def test_a_missing_source_gets_a_combiner_fitted_without_it(reports, method):
    shares, liked = reports
    found = Mixture(method).fit(shares, liked).predict_proba([[np.nan, 0.7], [np.nan, np.nan]])[:, 1]
    assert found == pytest.approx(
        [Mixture(method).fit(shares[:, 1:], liked).predict_proba([[0.7]])[0, 1], liked.mean()]
    )


def test_clicks_give_their_rates_and_nothing_on_a_page_without_any():
    model = Clicks().fit(pl.DataFrame({"clicked": [True, True, False, False, None]}), [1, 1, 0, 1, 0])
    np.testing.assert_allclose(
        model.predict_proba(pl.DataFrame({"clicked": [True, False, None]}))[:, 1], [0.75, 0.5, np.nan]
    )


def test_liked_text_uses_only_what_the_same_person_liked_earlier():
    rows = [
        ("a", position, f"{theme} number{position}", liked)
        for position in range(1, 9)
        for theme, liked in (("grey seals", 1), ("red wax", 0))
    ]
    table = pl.DataFrame(rows, ["participant", "position", "text", "liked"], orient="row").with_columns(
        item="text"
    )
    asked = [("a", 9, "young seals"), ("a", 9, "hot wax"), ("a", 1, "young seals"), ("b", 9, "young seals")]
    asked = pl.DataFrame(asked, ["participant", "position", "text"], orient="row").with_columns(item="text")
    seals, wax, too_early, stranger = LikedText().fit(table, table["liked"]).predict_proba(asked)[:, 1]
    assert seals > 0.5 > wax
    assert np.isnan([too_early, stranger]).all()
