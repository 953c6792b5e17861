"""Labelled data as arrays, for the user's own scikit-learn code."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.analysis.data import Data
from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, quietly
from gazerig.core.screen import Geometry
from gazerig.proactive.folds import Fold
from gazerig.proactive.linear import Floats
from gazerig.proactive.mode.table import TEXT_FEATURES
from gazerig.proactive.page_features import PAGE_FEATURES
from gazerig.proactive.relevance.features import FAMILIES, ORDER_PREFIX, READER_SUFFIX, feature_names
from gazerig.proactive.tasks.examples import Examples, Split, note_other_labels
from gazerig.proactive.tasks.model_options import check_options, opened_for
from gazerig.storage.dataset import DataSet


class _Arrays(NamedTuple):
    X: Floats
    y: NDArray[Any]
    groups: NDArray[np.str_]
    feature_names: list[str]


class TrainingSet(_Arrays):
    """Unpacks as `X, y, groups, feature_names`.

    Attributes
    ----------
    simulated : array of bool, shape (rows,)
    texts : array of int, shape (rows,)
        The same for rows of one text, whatever its ID.
    """

    simulated: NDArray[np.bool_]
    texts: NDArray[np.intp]
    _split: Split

    def folds(self, count: int = 5, seed: int = 0) -> list[Fold]:
        """The folds of `evaluate`, which hold out texts as well as readers, for scikit-learn's `cv`."""
        return self._split.folds(count, seed)


def training_set(
    task: str,
    data: Data,
    *,
    by: str | None = None,
    features: str | None = None,
    label: str | None = None,
    order_features: bool = False,
    layout_features: bool = False,
    missing: float = 0.0,
    screen: Geometry | None = None,
    detector: str = "adaptive",
    progress: Progress = quietly,
) -> TrainingSet:
    """The rows, labels and folds that `evaluate` uses, ready for any classifier. The arguments are as there.

    The columns depend on the arguments alone, never on the data, and no row depends on another reader's.

    Parameters
    ----------
    task : {"relevance", "reading-mode"}
    features : {"visits", "areas", "visits+areas"}, optional
        By default both, with those that the data cannot give as missing.
    layout_features : bool
        Add a row's place in its list and its length in words, which can predict labels with no gaze at all.
        `evaluate` has them, beside a baseline that shows what they give alone.
    missing : float
        What stands for a missing value. Give NaN if your pipeline has an imputer.

    Returns
    -------
    X : array, shape (rows, features)
        Not scaled.
    y : array, shape (rows,)
        Integers if every label is a whole number, and otherwise text.
    groups : array, shape (rows,)
        The readers, or what `by` names. Where they share texts, use the result's `folds()` and not `GroupKFold`.
    feature_names : list of str

    Raises
    ------
    InputError
        If the data has fewer than two labels.
    """
    if task not in ("relevance", "reading-mode"):
        raise InputError(f"There is no training set for {task!r}. Choose from relevance, reading-mode.")
    check_options(
        task,
        by=by,
        features=features,
        label=label,
        order_features=order_features,
        layout_features=layout_features,
    )
    opened = opened_for(task, data, screen, detector)
    has_words = isinstance(opened, DataSet) and len(opened.table("words")) > 0
    computed = features or ("+".join(FAMILIES) if has_words else None)
    examples = Examples.of(task, opened, progress, detector, features=computed, label=label)
    table, labels = examples.labelled()
    note_other_labels(task, labels)
    names = [*PAGE_FEATURES, *TEXT_FEATURES]
    if task == "relevance":
        names = ["layout_rank", "layout_words"] * layout_features + [
            name
            for family in FAMILIES
            if not features or family in features.split("+")
            for name in feature_names(family)
            if order_features or not name.startswith(ORDER_PREFIX)
        ]
    values = table.select(_column(table, name) for name in names).to_numpy()
    split = examples.split(by)
    groups = np.array(split.groups.cast(pl.String).fill_null("").to_list())
    result = TrainingSet(np.where(np.isfinite(values), values, missing), _as_numbers(labels), groups, names)
    result.simulated, result.texts, result._split = (
        table["simulated"].to_numpy(),
        split.texts.to_numpy(),
        split,
    )
    return result


def _column(table: pl.DataFrame, name: str) -> pl.Expr:
    value = pl.col(name) if name in table.columns else pl.lit(None)
    if name.endswith(READER_SUFFIX):  # rows that name no reader may be of anyone
        value = pl.when(pl.col("participant").is_not_null()).then(value)
    return value.cast(pl.Float64).alias(name)


def _as_numbers(labels: NDArray[Any]) -> NDArray[Any]:
    try:
        numbers = labels.astype(np.int64)
    except (ValueError, OverflowError):
        return labels
    return numbers if len(np.unique(numbers)) == len(np.unique(labels)) else labels
