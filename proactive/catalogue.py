"""Finds a task's model by built-in name, `module:attribute` or entry point."""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.base import clone

from gazerig.core.errors import InputError
from gazerig.proactive.linear import Classifier, Floats, StandardLinear, class_labels, matrix
from gazerig.proactive.reading_mode import ESTIMATORS as MODE_ESTIMATORS
from gazerig.proactive.relevance.features import chosen_features

TASKS = ("reading-mode", "relevance", "query")
ENTRY_POINT_GROUP = "gazerig.models"


def _relevance_models() -> dict[str, Callable[[], Any]]:
    from gazerig.proactive.hmm import TitleHMM
    from gazerig.proactive.relevance.collaborative import UserRatingProfile
    from gazerig.proactive.relevance.mixtures import Combined
    from gazerig.proactive.relevance.stack import RelevanceModel
    from gazerig.proactive.trees import Trees

    return {
        "default": RelevanceModel,
        "hmm": TitleHMM,
        "hmm-ml": lambda: TitleHMM(discriminative=False),
        "logistic": lambda: StandardLinear(C=0.01),
        "svm": lambda: StandardLinear("svm", C=0.01),
        "forest": lambda: Trees("forest"),
        "boosting": lambda: Trees("boosting"),
        "frequency": lambda: UserRatingProfile(groups=1),
        "urp": UserRatingProfile,
        "linear": lambda: Combined("linear"),
        "dirichlet": lambda: Combined("dirichlet"),
    }


def _query_models() -> dict[str, Callable[[], Any]]:
    from gazerig.proactive.query.papers import KernelRegression, LearningToLearn, LeastSquares
    from gazerig.proactive.query.passages import PassageModel

    return {
        "default": PassageModel,
        "linear": LeastSquares,
        "kpls": KernelRegression,
        "learning": LearningToLearn,
        "text": lambda: KernelRegression(4, "text"),
        "displayed": lambda: KernelRegression(4, "displayed"),
    }


def built_in(task: str) -> dict[str, Callable[[], Any]]:
    if task not in TASKS:
        raise InputError(f"There is no task {task!r}. Choose from {', '.join(TASKS)}.")
    if task == "reading-mode":
        return MODE_ESTIMATORS
    return _relevance_models() if task == "relevance" else _query_models()


def name_of(model: Any) -> str:
    """Of a name, an estimator, its class, or a function that makes it."""
    return model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)


def names_of(models: Sequence[Any]) -> list[str]:
    """All different: models of one name are numbered in their order."""
    names = list(map(name_of, models))
    counts = Counter(names)
    return [
        f"{name} {names[: place + 1].count(name)}" if counts[name] > 1 else name
        for place, name in enumerate(names)
    ]


def make_query_model(model: Any, seed: int) -> Any:
    """An unfitted `QueryModel`. One of the user's own is a regressor, from a term's features to its weight."""
    from gazerig.proactive.query.papers import OwnRegression

    if isinstance(model, str) and model in built_in("query"):
        return _set_if_taken(built_in("query")[model](), {"seed": seed})
    return OwnRegression(_seeded(_users_own("query", model), seed))


def make_model(
    task: str,
    model: Any,
    table: pl.DataFrame,
    *,
    order_features: bool,
    seed: int,
    ratings: pl.DataFrame | None = None,
) -> Any:
    """An unfitted estimator for `table`. `model` is a name, or an estimator of the user's own."""
    features = chosen_features(table, order_features=order_features)
    if not (isinstance(model, str) and model in built_in(task)):
        return OnFeatures(_seeded(_users_own(task, model), seed), features)
    estimator = built_in(task)[model]()
    settings: dict[str, Any] = {
        "order_features": order_features,
        "sees_order": order_features,
        "seed": seed,
        "ratings": ratings,
    }
    return _set_if_taken(estimator, settings | ({"columns": features} if task == "relevance" else {}))


def _set_if_taken(estimator: Any, settings: dict[str, Any]) -> Any:
    return estimator.set_params(
        **{name: value for name, value in settings.items() if name in estimator.get_params()}
    )


def _seeded(estimator: Any, seed: int) -> Any:
    """A copy, in which `seed` is every `random_state` that the user left open."""
    if not hasattr(estimator, "get_params"):
        return estimator
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed % 2**32)) if unset else estimator


def _users_own(task: str, model: Any) -> Any:
    plugins = {plugin.name: plugin.value for plugin in entry_points(group=ENTRY_POINT_GROUP)}
    if isinstance(model, str):
        if model not in plugins and ":" not in model:
            known = ", ".join([*built_in(task), *plugins])
            raise InputError(
                f"There is no {task} model {model!r}. Choose from {known}, or give module:attribute."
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
        labels = class_labels(y)
        self.classes_ = np.unique(labels)
        self.fill_ = np.ma.masked_invalid(matrix(X, self.columns)).mean(axis=0).filled(0)
        self.fitted_ = (
            clone(self.estimator) if hasattr(self.estimator, "get_params") else copy.deepcopy(self.estimator)
        )
        self.fitted_.fit(self._filled(X), labels)
        return self

    def predict_proba(self, X: pl.DataFrame) -> Floats:
        if hasattr(self.fitted_, "predict_proba"):
            return self.fitted_.predict_proba(self._filled(X))
        return (np.asarray(self.fitted_.predict(self._filled(X)))[:, None] == self.classes_).astype(float)

    def _filled(self, X: pl.DataFrame) -> Floats:
        values = matrix(X, self.columns)
        return np.where(np.isfinite(values), values, self.fill_)
