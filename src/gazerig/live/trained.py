"""The live form of each model that `train` writes."""

from collections.abc import Callable, Sequence
from typing import Any

from gazerig.core.document import Document
from gazerig.core.live import ModelFailure
from gazerig.live.detectors import Learned
from gazerig.live.trained_mode import LiveMode, LiveVerdictShares
from gazerig.live.trained_query import live_query
from gazerig.live.trained_relevance import LiveRelevance
from gazerig.proactive.mode.classifiers import OnlineMode, VerdictMode
from gazerig.proactive.saved import Model
from gazerig.proactive.tasks.indexing import index_of
from gazerig.proactive.tasks.task import Judges


def live_model(model: Model, corpus: Callable[[], Sequence[Document]]) -> Any:
    if isinstance(model.estimator, OnlineMode):
        return Learned(model.estimator)
    if model.judges == Judges.TERMS:
        if not (documents := corpus()):
            raise ModelFailure("is a query model, and there is no text to take terms from")
        return live_query(model, index_of(documents))
    if model.judges == Judges.READING:
        return (LiveVerdictShares if isinstance(model.estimator, VerdictMode) else LiveMode)(model)
    return LiveRelevance(model)
