"""Finds a task's model by built-in name, `module:attribute` or entry point."""

from collections.abc import Callable
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from gazerig.core.errors import InputError
from gazerig.proactive.linear import Classifier, Floats, class_labels, matrix
from gazerig.proactive.tasks.task import Task

ENTRY_POINT_GROUP = "gazerig.models"


def name_of(model: Any) -> str:
    """Of a name, an estimator, its class, or a function that makes it."""
    return model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)


def make_model(task: Task, model: Any, adapt: Callable[[Any], Any], seed: int, **settings: Any) -> Any:
    """An unfitted estimator. A built-in one gets the `settings` that it takes; a user's own goes through `adapt`."""
    if not (isinstance(model, str) and model in task.models):
        return adapt(_seeded(_users_own(task, model), seed))
    estimator = task.models[model]()
    taken = estimator.get_params()
    return estimator.set_params(
        **{name: value for name, value in (settings | {"seed": seed}).items() if name in taken}
    )


def _seeded(estimator: Any, seed: int) -> Any:
    """A copy, in which `seed` is every `random_state` that the user left open."""
    from sklearn.base import clone

    if not hasattr(estimator, "get_params"):
        return estimator
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed % 2**32)) if unset else estimator


def _users_own(task: Task, model: Any) -> Any:
    plugins = {plugin.name: plugin.value for plugin in entry_points(group=ENTRY_POINT_GROUP)}
    if isinstance(model, str):
        if model not in plugins and ":" not in model:
            known = ", ".join([*task.models, *plugins])
            raise InputError(
                f"There is no {task.name} model {model!r}. Choose from {known}, or give module:attribute. "
                "`evaluate` also takes the file of a trained model."
            )
        try:
            model = resolve_name(plugins.get(model, model))
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(
                f"Cannot load the model {model}: {error}. Is its folder on PYTHONPATH?"
            ) from error
    is_factory = isinstance(model, type) or (callable(model) and not hasattr(model, "fit"))
    try:
        estimator = model() if is_factory else model
    except TypeError as error:
        raise InputError(
            f"Cannot make a model from {model!r}: {error}. Name an instance, or what takes no arguments."
        ) from error
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"{model!r} is not an estimator: it needs fit and predict, as in scikit-learn.")
    return estimator


class OnFeatures(Classifier):
    """Gives any scikit-learn classifier the named columns as an array, with the training mean where one is missing."""

    def __init__(self, estimator: Any, columns: list[str]) -> None:
        self.estimator, self.columns = estimator, columns

    def fit(self, X: pl.DataFrame, y: ArrayLike) -> "OnFeatures":
        from sklearn.base import clone

        labels = class_labels(y)
        self.classes_ = np.unique(labels)
        self.fill_ = np.ma.masked_invalid(matrix(X, self.columns)).mean(axis=0).filled(0)
        self.fitted_ = clone(self.estimator, safe=False)
        self.fitted_.fit(self._filled(X), labels)
        return self

    def predict_proba(self, X: pl.DataFrame) -> Floats:
        if hasattr(self.fitted_, "predict_proba"):
            return self.fitted_.predict_proba(self._filled(X))
        return (np.asarray(self.fitted_.predict(self._filled(X)))[:, None] == self.classes_).astype(float)

    def _filled(self, X: pl.DataFrame) -> Floats:
        values = matrix(X, self.columns)
        return np.where(np.isfinite(values), values, self.fill_)
