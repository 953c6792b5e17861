"""The query models that `--model` names."""

from collections.abc import Callable
from typing import Any

from gazerig.proactive.query.papers import KernelRegression, LearningToLearn, LeastSquares
from gazerig.proactive.query.passages import PassageModel

QUERY_MODELS: dict[str, Callable[[], Any]] = {
    "default": PassageModel,
    "linear": LeastSquares,
    "kpls": KernelRegression,
    "learning": LearningToLearn,
    "text": lambda: KernelRegression(4, "text"),
    "displayed": lambda: KernelRegression(4, "displayed"),
}
