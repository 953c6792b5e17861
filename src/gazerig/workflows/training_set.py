"""Labelled data as arrays, for the user's own scikit-learn code."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazerig.core.errors import InputError
from gazerig.core.screen import Geometry
from gazerig.proactive.linear import Floats, matrix
from gazerig.proactive.relevance.features import chosen_features
from gazerig.workflows.data import Data
from gazerig.workflows.modelling import Examples, check_grouping, note_other_labels
from gazerig.workflows.progress import Progress, quietly


class TrainingSet(NamedTuple):
    X: Floats
    y: NDArray[Any]
    groups: NDArray[np.str_]
    feature_names: list[str]


def training_set(
    task: str,
    data: Data,
    *,
    by: str | None = None,
    features: str | None = None,
    label: str | None = None,
    order_features: bool = False,
    layout_features: bool = False,
    screen: Geometry | None = None,
    detector: str = "adaptive",
    progress: Progress = quietly,
) -> TrainingSet:
    """The rows, labels and groups that `evaluate` uses, ready for any classifier. The arguments are as there.

    Parameters
    ----------
    task : {"relevance", "reading-mode"}
    layout_features : bool
        Add a row's place in its list and its length in words, which can predict labels with no gaze at all.
        `evaluate` has them, beside a baseline that shows what they give alone.

    Returns
    -------
    X : array, shape (rows, features)
        Finite and not scaled. A missing value is its column's mean, and columns that never vary are left out.
    y : array, shape (rows,)
        Integers if every label is a whole number, and otherwise text.
    groups : array, shape (rows,)
        What must be held out whole, as by `GroupKFold`.
    feature_names : list of str

    Raises
    ------
    InputError
        If the data has fewer than two labels.
    """
    if task not in ("relevance", "reading-mode"):
        raise InputError(f"There is no training set for {task!r}. Choose from relevance, reading-mode.")
    check_grouping(by)
    examples = Examples.of(task, data, screen, progress, detector, features=features, label=label)
    table, labels = examples.labelled()
    note_other_labels(task, labels)
    chosen = chosen_features(table, order_features=order_features)
    names = np.array([name for name in chosen if layout_features or not name.startswith("layout_")])
    values = np.ma.masked_invalid(matrix(table, names.tolist()))
    varies = values.std(axis=0).filled(0) > 1e-12
    filled = values.filled(values.mean(axis=0).filled(0))
    groups = np.array(examples.groups(by).fill_null("").to_list())
    return TrainingSet(filled[:, varies], _as_numbers(labels), groups, names[varies].tolist())


def _as_numbers(labels: NDArray[Any]) -> NDArray[Any]:
    try:
        numbers = labels.astype(np.int64)
    except (ValueError, OverflowError):
        return labels
    return numbers if len(np.unique(numbers)) == len(np.unique(labels)) else labels
