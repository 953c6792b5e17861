"""Reading or skimming, from a page's four features, judged on readers that the model has not met."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np
import polars as pl

from gazerig.core.errors import InputError
from gazerig.proactive.page_features import PAGE_FEATURES

MODES = ("reading", "skimming")
MODELS = ("logistic", "svm")
_MAX_FOLDS = 20


def _later(name: str, **parameters: Any) -> Callable[[], Any]:
    """scikit-learn is slow to import, so it waits until a model is wanted."""
    return lambda: resolve_name(f"gazerig.proactive.{name}")(**deepcopy(parameters))


ESTIMATORS: dict[str, Callable[[], Any]] = {
    "default": _later("mode.classifiers:PageMode"),
    "logistic": _later("linear:StandardLinear", kind="logistic", columns=PAGE_FEATURES),
    "svm": _later("linear:StandardLinear", kind="svm", columns=PAGE_FEATURES),
    "buscher": _later("mode.classifiers:BuscherMode"),
    "campbell": _later("mode.classifiers:CampbellMode"),
    "online": _later("mode.classifiers:OnlineMode"),
}
"""Each makes an unfitted scikit-learn classifier of the table that `mode_table` gives."""


def make_model(name: str) -> Any:
    """A scikit-learn pipeline: z-scores, then ridge logistic regression or a linear SVM, with C = 1."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    classifiers = {"logistic": LogisticRegression(), "svm": SVC(kernel="linear", C=1.0)}
    if name not in classifiers:
        raise InputError(f"There is no model {name!r}. Choose from {', '.join(MODELS)}.")
    return make_pipeline(StandardScaler(), classifiers[name])


@dataclass(frozen=True)
class HeldOut:
    """`trials` has the features, the true `task`, and one column of predictions for each model."""

    trials: pl.DataFrame

    def accuracy(self, model: str) -> float:
        return int((self.trials[model] == self.trials["task"]).sum()) / len(self.trials)

    def confusion(self, model: str) -> dict[str, dict[str, int]]:
        """Counts by true mode, then by predicted mode."""
        true, predicted = self.trials["task"], self.trials[model]
        return {
            mode: {guess: int(((true == mode) & (predicted == guess)).sum()) for guess in MODES}
            for mode in MODES
        }

    def summary(self) -> dict[str, Any]:
        return {
            "readers": readers_of(self.trials).n_unique(),
            "trials": len(self.trials),
            "majority_accuracy": max(self.trials["task"].unique_counts()) / len(self.trials),
            "models": {
                name: {"accuracy": self.accuracy(name), "confusion": self.confusion(name)} for name in MODELS
            },
        }


def can_hold_out(trials: pl.DataFrame) -> bool:
    """Whether every mode would still be in the training data, whichever readers are held out."""
    folds = trials.with_columns(fold=reader_folds(trials))
    return all(folds.filter(task=mode)["fold"].n_unique() >= 2 for mode in MODES)


def classify_held_out(trials: pl.DataFrame) -> HeldOut:
    """Predict each trial's `task` with models fitted on other readers.

    Each reader is a fold; more than 20 are dealt into 20 folds.

    Raises
    ------
    InputError
        If a mode comes from fewer than two readers.
    """
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    if not can_hold_out(trials):
        raise InputError("Telling reading from skimming needs trials of each from at least two readers.")
    features, tasks = trials.select(PAGE_FEATURES).to_numpy(), np.array(trials["task"].to_list())
    split = PredefinedSplit(reader_folds(trials).to_numpy())
    predictions = {name: cross_val_predict(make_model(name), features, tasks, cv=split) for name in MODELS}
    return HeldOut(trials.with_columns(**predictions))


def readers_of(trials: pl.DataFrame) -> pl.Series:
    """The column `person`, which is the same for all of one reader's IDs; failing that, `participant`."""
    return trials.get_column("person", default=trials["participant"])


def reader_folds(trials: pl.DataFrame) -> pl.Series:
    """Each reader is a fold; more than 20 are dealt into 20."""
    return readers_of(trials).fill_null("").rank("dense").cast(pl.Int32) % _MAX_FOLDS
