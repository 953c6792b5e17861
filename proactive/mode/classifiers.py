"""Classifiers of whole trials. Each sums a trial up in a few numbers, and weighs those by logistic regression."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from gazerig.core.errors import InputError
from gazerig.proactive.estimator import Arrays
from gazerig.proactive.linear import Classifier, StandardLinear, class_labels
from gazerig.proactive.mode.features import PAGE_FEATURES, TEXT_FEATURES
from gazerig.proactive.mode.learned import LearnedDetector, learn_evidence
from gazerig.proactive.mode.published import BuscherDetector, CampbellDetector, Verdict
from gazerig.proactive.mode.scale import ALREADY_SCALED, TextScale
from gazerig.proactive.mode.stage import Floats, ModeDetector
from gazerig.proactive.mode.table import flattened, moves_of, require
from gazerig.proactive.rows import TrialRows


class _TrialClassifier(Classifier):
    """`X` is a table from `mode_table`."""

    def fit(self, X: pl.DataFrame, y: ArrayLike) -> "_TrialClassifier":
        self.linear_ = StandardLinear().fit(self._summary(X), y)
        self.classes_ = self.linear_.classes_
        return self

    def predict_proba(self, X: pl.DataFrame) -> Floats:
        self.require_fit()
        return np.asarray(self.linear_.predict_proba(self._summary(X)))

    def to_arrays(self) -> Arrays:
        return self.linear_.to_arrays()

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.linear_ = StandardLinear()
        self.linear_.load_arrays(arrays)
        self.classes_ = self.linear_.classes_

    def _summary(self, trials: Any) -> Any:
        raise NotImplementedError


class PageMode(_TrialClassifier):
    """Pace and steps in letters and lines; or the paper's four features, if a training trial has no word boxes."""

    def fit(self, X: pl.DataFrame, y: ArrayLike) -> "PageMode":
        require(X, ["duration_ms"])
        lacks_words = TEXT_FEATURES[0] in X.columns and X[TEXT_FEATURES[0]].has_nulls()
        self.features_ = PAGE_FEATURES if lacks_words else [*TEXT_FEATURES, "duration_ms"]
        super().fit(X, y)
        return self

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | {"page_features": np.array(self.features_)}

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        super().load_arrays(arrays)
        self.features_ = arrays["page_features"].tolist()

    def _summary(self, trials: pl.DataFrame | TrialRows) -> pl.DataFrame | TrialRows:
        if isinstance(trials, TrialRows):
            return trials
        require(trials, self.features_)
        return trials.select(self.features_)


class VerdictMode(_TrialClassifier):
    """The shares of a trial's `POINTS` to which a published detector gives each of `VERDICTS`."""

    DETECTOR: ClassVar[type[ModeDetector]]
    POINTS: ClassVar[str]
    VERDICTS: ClassVar[tuple[Verdict, ...]]

    def cues(self, verdicts: NDArray[np.int8]) -> dict[str, NDArray[np.bool_]]:
        return {verdict.name.lower(): verdicts == verdict for verdict in self.VERDICTS}

    def _summary(self, trials: pl.DataFrame) -> pl.DataFrame:
        points = flattened(trials, self.POINTS)
        return _means(points, **self.cues(self.DETECTOR(ALREADY_SCALED).follow(moves_of(points))))


class BuscherMode(VerdictMode):
    """The shares of a trial's fixations that Buscher's detector calls reading, and skimming."""

    DETECTOR, POINTS, VERDICTS = BuscherDetector, "fixations", (Verdict.READING, Verdict.SKIMMING)


class CampbellMode(VerdictMode):
    """The share of a trial that Campbell & Maglio's detector calls reading."""

    DETECTOR, POINTS, VERDICTS = CampbellDetector, "averages", (Verdict.READING,)


class OnlineMode(_TrialClassifier):
    """Learns a live detector from trials that have one label each. A trial is judged by the detector's mean.

    Parameters
    ----------
    switch_chance : float
        How likely the mode is to change at a fixation. More follows switches sooner, and wavers more.
    """

    def __init__(self, switch_chance: float = 0.02) -> None:
        self.switch_chance = switch_chance

    def fit(self, X: pl.DataFrame, y: ArrayLike) -> "OnlineMode":
        if not 0 < self.switch_chance <= 0.5:
            raise InputError(f"switch_chance must be above 0 and at most 0.5, not {self.switch_chance}.")
        points, (classes, codes) = flattened(X), np.unique(class_labels(y), return_inverse=True)
        if len(classes) != 2:
            raise InputError(f"The online model needs trials with exactly two labels, not {len(classes)}.")
        second_class = codes.ravel()[points["row"].to_numpy()] == 1
        self.evidence_ = learn_evidence(moves_of(points), second_class, self.switch_chance)
        super().fit(X, y)
        return self

    def detector(self, scale: TextScale) -> LearnedDetector:
        """A live stage that gives the probability of `classes_[1]` at each fixation."""
        self.require_fit()
        return LearnedDetector(scale, self.evidence_, self.switch_chance)

    def follow(self, trials: pl.DataFrame) -> Floats:
        """What the live stage gives at every fixation of these trials, in order."""
        return self.detector(ALREADY_SCALED).follow(moves_of(flattened(trials)))

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | {"evidence": self.evidence_}

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        super().load_arrays(arrays)
        self.evidence_ = arrays["evidence"]

    def _summary(self, trials: pl.DataFrame) -> pl.DataFrame:
        return _means(flattened(trials), belief=self.follow(trials))


MODE_MODELS: dict[str, Callable[[], Any]] = {
    "default": PageMode,
    "logistic": lambda: StandardLinear("logistic", columns=list(PAGE_FEATURES)),
    "svm": lambda: StandardLinear("svm", columns=list(PAGE_FEATURES)),
    "buscher": BuscherMode,
    "campbell": CampbellMode,
    "online": OnlineMode,
}


def _means(points: pl.DataFrame, **values: NDArray[Any]) -> pl.DataFrame:
    rows = points["row"].to_numpy()
    return pl.DataFrame({name: np.bincount(rows, each) / np.bincount(rows) for name, each in values.items()})
