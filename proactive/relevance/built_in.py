"""The relevance models that `--model` names."""

from collections.abc import Callable
from typing import Any

from gazerig.proactive.hmm import TitleHMM
from gazerig.proactive.linear import StandardLinear
from gazerig.proactive.relevance.collaborative import UserRatingProfile
from gazerig.proactive.relevance.mixtures import Combined
from gazerig.proactive.relevance.stack import RelevanceModel
from gazerig.proactive.trees import Trees

RELEVANCE_MODELS: dict[str, Callable[[], Any]] = {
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
WITH_RATINGS = ("frequency", "urp", "linear", "dirichlet")
WITHOUT_GAZE = ("frequency", "urp")
