"""Reading or skimming, from a page's four features, judged on readers and texts that the model has not met."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from gazerig.core.errors import InputError
from gazerig.proactive.folds import Fold, TooFewGroups, grouped_folds, with_even_rates
from gazerig.proactive.mode import MODES
from gazerig.proactive.mode.classifiers import MODE_MODELS
from gazerig.proactive.mode.features import PAGE_FEATURES
from gazerig.proactive.texts import text_groups

PAPER_MODELS = ("logistic", "svm")
_MAX_FOLDS = 20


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
                name: {"accuracy": self.accuracy(name), "confusion": self.confusion(name)}
                for name in PAPER_MODELS
            },
        }


def can_hold_out(trials: pl.DataFrame, label: str = "task") -> bool:
    """Whether there are two labels, and every training set would have both."""
    try:
        return trials[label].n_unique() == 2 and bool(reader_folds(trials, label))
    except TooFewGroups:
        return False


def classify_held_out(trials: pl.DataFrame) -> HeldOut:
    """Predict each trial's `task` with models fitted on other readers and other texts.

    Raises
    ------
    InputError
        If a mode comes from fewer than two readers, or from one text of several.
    """
    from sklearn.model_selection import cross_val_predict

    if not can_hold_out(trials):
        raise InputError(
            "Telling reading from skimming needs trials of each from at least two readers, and of two texts."
        )
    tasks, folds = np.array(trials["task"].to_list()), reader_folds(trials, "task")
    features = trials.select(PAGE_FEATURES)
    predictions = {
        name: cross_val_predict(MODE_MODELS[name](), features, tasks, cv=folds) for name in PAPER_MODELS
    }
    return HeldOut(trials.with_columns(**predictions))


def readers_of(trials: pl.DataFrame) -> pl.Series:
    """The column `person`, which is the same for all of one reader's IDs; failing that, `participant`."""
    return trials.get_column("person", default=trials["participant"])


def reader_folds(trials: pl.DataFrame, label: str) -> list[Fold]:
    """Each reader is held out in turn, or one of 20 groups of them; and the texts too, unless there is only one."""
    labels, texts = np.array(trials[label].to_list()), text_groups(trials)
    folds = grouped_folds(labels, readers_of(trials), _MAX_FOLDS, 0, texts if texts.n_unique() > 1 else None)
    return with_even_rates(folds, labels, 0)
