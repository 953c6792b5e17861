"""A z-scored linear classifier that is stored as plain arrays."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from gazerig.core.errors import InputError
from gazerig.proactive.estimator import Estimator, StoredByName
from gazerig.proactive.rows import TrialRows

Floats = NDArray[np.float64]
_WIDEST_Z = 8.0


def columns_for(table: pl.DataFrame | ArrayLike, named: Sequence[str] | None) -> NDArray[np.str_]:
    """Those that are named, or else every column of floats. An array has no names."""
    schema = table.schema if isinstance(table, pl.DataFrame) else {}
    return np.array(named or [name for name, dtype in schema.items() if dtype.is_float()], str)


def matrix(table: pl.DataFrame | TrialRows | ArrayLike, columns: Collection[str]) -> Floats:
    """The named columns, with NaN where a value is missing. A plain array is taken as it is."""
    if not isinstance(table, pl.DataFrame | TrialRows):
        return np.asarray(table, float)
    columns = np.asarray(columns).tolist()
    present = table.columns if isinstance(table, TrialRows) else set(table.columns)
    if missing := [name for name in columns if name not in present]:
        raise InputError(
            f"The model needs the feature {missing[0]} and {len(missing) - 1} more that this data does not give. "
            "Train it on data of the same kind, or with other --features."
        )
    if isinstance(table, TrialRows):
        return table.values[:, [table.columns[name] for name in columns]]
    chosen = table[columns]
    return (chosen if set(chosen.dtypes) == {pl.Float64} else chosen.cast(pl.Float64)).to_numpy()


def class_labels(y: ArrayLike) -> NDArray[Any]:
    """Labels as an array without objects, of which there must be two kinds."""
    labels = np.array(np.asarray(y).tolist())
    if len(np.unique(labels)) < 2:
        raise InputError("Every example has the same label, and a model needs at least two.")
    return labels


def two_classes(y: ArrayLike) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The two labels in sorted order, and whether each example has the second."""
    labels = class_labels(y)
    if len(classes := np.unique(labels)) > 2:
        raise InputError(
            f"This model tells two labels apart, and the data has {len(classes)}. Use another --model."
        )
    return classes, labels == classes[1]


def both_shares(of_second: Floats) -> Floats:
    return np.column_stack([1 - of_second, of_second])


def fit_logistic(values: Floats, labels: NDArray[Any], C: float, **options: Any) -> Any:
    """Weighting each row by `C` is the same as setting it, under whichever name scikit-learn has for the penalty."""
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(**options).fit(values, labels, sample_weight=np.full(len(labels), C))


class Classifier(Estimator):
    """A subclass gives `predict_proba`, and predicts its likeliest label."""

    _estimator_type = "classifier"
    classes_: NDArray[Any]
    predict_proba: Callable[..., Floats]

    def score(
        self, X: pl.DataFrame | ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """The accuracy."""
        from sklearn.metrics import accuracy_score

        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)

    def predict(self, X: pl.DataFrame | ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)  # first, so that an unfitted model says so
        return self.classes_[likeliest]


class StandardLinear(StoredByName, Classifier):
    """Ridge logistic regression, or a soft-margin SVM whose margin is mapped to a probability.

    `columns` names the features in a DataFrame; by default, every column of floats. A missing value counts
    as the training mean.
    """

    STORED = ("columns_", "classes_", "mean_", "scale_", "coef_", "intercept_", "slope_")

    def __init__(self, kind: str = "logistic", C: float = 1.0, columns: Sequence[str] | None = None) -> None:
        self.kind, self.C, self.columns = kind, C, columns

    def fit(self, X: pl.DataFrame | ArrayLike, y: ArrayLike) -> "StandardLinear":
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import SVC

        self.columns_ = columns_for(X, self.columns)
        values, labels = np.ma.masked_invalid(matrix(X, self.columns_)), class_labels(y)
        self.mean_, deviation = values.mean(axis=0).filled(0), values.std(axis=0).filled(0)
        self.scale_ = np.where(deviation > 1e-12, deviation, 1.0)
        scores, self.classes_ = self._scores(X), np.unique(labels)
        if self.kind == "logistic":
            fitted = fit_logistic(scores, labels, self.C, max_iter=500)
            self.coef_, self.intercept_, self.slope_ = fitted.coef_, fitted.intercept_, np.array(1.0)
        elif self.kind == "svm":
            positives = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
            machines = [SVC(kernel="linear", C=self.C).fit(scores, labels == label) for label in positives]
            self.coef_ = np.vstack([machine.coef_ for machine in machines])
            self.intercept_ = np.concatenate([machine.intercept_ for machine in machines])
            # One slope and no offset, so that the likelier class is always the SVM's own answer.
            margins, hits = scores @ self.coef_.T + self.intercept_, labels[:, None] == positives
            slope = (
                LogisticRegression(fit_intercept=False).fit(margins.reshape(-1, 1), hits.ravel()).coef_.item()
            )
            self.slope_ = np.array(max(slope, 1e-3))
        else:
            raise InputError(f"There is no linear model {self.kind!r}. Choose from logistic, svm.")
        return self

    def decision_function(self, X: pl.DataFrame | ArrayLike) -> Floats:
        margins = self._scores(X) @ self.coef_.T + self.intercept_
        return margins[:, 0] if len(self.classes_) == 2 else margins

    def predict_proba(self, X: pl.DataFrame | ArrayLike) -> Floats:
        margins = self.slope_ * self.decision_function(X)
        return softmax(
            np.column_stack([np.zeros(len(margins)), margins]) if margins.ndim == 1 else margins, axis=1
        )

    def _scores(self, X: pl.DataFrame | ArrayLike) -> Floats:
        scores = (matrix(X, self.columns_) - self.mean_) / self.scale_
        return np.where(np.isnan(scores), 0, scores).clip(-_WIDEST_Z, _WIDEST_Z)
