"""What the live forms of trained classifiers share."""

from typing import Any

import numpy as np

from gazerig.core.live import Fixation, ShownPage
from gazerig.live.detectors import in_rising_order
from gazerig.live.made_up_line import judge_made_up_line
from gazerig.proactive.saved import Model


class LiveClassifier:
    """The value is the expected place among the labels: with two, the probability of the second."""

    def __init__(self, model: Model) -> None:
        self._estimator, classes = model.estimator, list(model.header.label_rates)
        self._kinds = model.header.kinds
        self.labels = in_rising_order(classes)
        self._places = np.array([self.labels.index(name) for name in classes]) / (len(classes) - 1)

    def start(self, participant: str) -> None:
        self._reset(participant)
        kind = self._kinds[0].replace("titles", "title") if self._kinds else "paragraph"
        judge_made_up_line(self, kind)
        self._reset(participant)

    def page(self, page: ShownPage) -> None:
        raise NotImplementedError

    def fixation(self, fixation: Fixation) -> float | None:
        raise NotImplementedError

    def _reset(self, participant: str) -> None:
        raise NotImplementedError

    def _value(self, shares: Any) -> float:
        """From one row's probabilities."""
        return min(max(float(shares @ self._places), 0.0), 1.0)
