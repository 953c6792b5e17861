import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble, metrics

from gazerig import InputError
from gazerig.proactive.evaluation import scores, training_rates
from gazerig.proactive.folds import grouped_folds
from gazerig.proactive.trees import Trees


@pytest.mark.parametrize("classes", [2, 3])
def test_scores_equal_scikit_learns_and_lie_in_their_intervals(classes):
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=300)
    shares = (
        random.dirichlet(np.ones(classes), 300).round(1) + 0.3 * np.eye(classes)[labels] + 0.01
    )  # with ties
    shares /= shares.sum(axis=1, keepdims=True)
    found = scores(
        labels,
        shares[None],
        np.full((1, 300, classes), 1 / classes),
        pl.Series(np.arange(300) // 5).cast(pl.String),
    )
    expected = {
        "accuracy": metrics.accuracy_score(labels, shares.argmax(axis=1)),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, shares.argmax(axis=1)),
        "perplexity": np.exp(metrics.log_loss(labels, shares)),
        "auc": metrics.roc_auc_score(labels, shares[:, 1] if classes == 2 else shares, multi_class="ovr"),
    }
    for name, value in expected.items():
        assert found[name] == pytest.approx(value)
        assert found[f"{name}_interval"][0] < value < found[f"{name}_interval"][1]
    assert np.diff(found["accuracy_interval"]) == pytest.approx(
        3.92 * np.sqrt(found["accuracy"] * (1 - found["accuracy"]) / 300), rel=0.3
    )


@given(st.lists(st.tuples(st.sampled_from("abcdefg"), st.integers(0, 2)), min_size=2, max_size=40))
def test_folds_never_split_a_group_or_starve_a_label(rows):
    groups, labels = pl.Series("reader", [group for group, _ in rows]), np.array([label for _, label in rows])
    try:
        folds = grouped_folds(labels, groups, 5, seed=0)
    except InputError:
        assert min(groups.filter(labels == label).n_unique() for label in set(labels)) <= 2
        return
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(rows)))
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert set(labels[train]) == set(labels)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("kind", "theirs"), [("forest", "ExtraTreesClassifier"), ("boosting", "GradientBoostingClassifier")]
)
def test_trees_as_arrays_predict_as_scikit_learn_does(monkeypatch, kind, theirs, classes):
    random, kept, fit = np.random.default_rng(0), [], getattr(ensemble, theirs).fit
    values = random.normal(size=(200, 10))
    monkeypatch.setattr(
        getattr(ensemble, theirs), "fit", lambda model, *data: kept.append(model) or fit(model, *data)
    )
    ours = Trees(kind).fit(values[:150], np.digitize(values[:150, 0], [0, 1][: classes - 1]))
    assert ours.predict_proba(values[150:]) == pytest.approx(kept[0].predict_proba(values[150:]), abs=1e-5)


def test_a_folds_own_label_rates_give_nothing_away():
    labels, groups = np.repeat(["a", "b"], 6), pl.Series("participant", np.repeat(list("wxyz"), 3))
    rates = training_rates(labels, grouped_folds(labels, groups, 4, 0))
    knows_nothing = np.full((1, 12, 2), 0.5)
    assert scores(labels, knows_nothing, rates[None], groups)["balanced_accuracy"] == 0.5
