"""The reading detectors as live models. 1 stands for reading."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazerig.core.live import Fixation, ShownPage
from gazerig.proactive.mode.published import BuscherDetector, CampbellDetector, Verdict
from gazerig.proactive.mode.scale import ALREADY_SCALED, TextScale
from gazerig.proactive.mode.stage import POINT, GazeAverager, ModeDetector

MODE_LABELS = ("skimming", "reading")


class _OnText:
    """Starts afresh on each page, and has no value on a page without words."""

    labels: tuple[str, ...] = MODE_LABELS

    def __init__(self, detector_for: Callable[[TextScale], ModeDetector]) -> None:
        self._detector_for = detector_for
        self._detector: ModeDetector | None = None

    def start(self, participant: str) -> None:
        self._detector_for(ALREADY_SCALED).feed(np.zeros(1, POINT))  # compiles it

    def page(self, page: ShownPage) -> None:
        has_words = bool(page.layout.words)
        self._detector = self._detector_for(TextScale.of_page(page.layout)) if has_words else None
        self._averager, self._value = GazeAverager(), 0.5

    def fixation(self, fixation: Fixation) -> float | None:
        if not self._detector:
            return None
        for answer in self._detector.feed(self._points(fixation)).tolist():
            self._value = self._value_of(answer)
        return self._value

    def _points(self, fixation: Fixation) -> NDArray[Any]:
        return np.array([(fixation.start_us, fixation.end_us, fixation.x_px, fixation.y_px)], POINT)

    def _value_of(self, answer: float) -> float:
        raise NotImplementedError


class Buscher(_OnText):
    """The latest verdict on this page: 1 for reading, 0 for skimming, and 0.5 before the first."""

    def __init__(self) -> None:
        super().__init__(BuscherDetector)

    def _value_of(self, answer: float) -> float:
        return self._value if answer == Verdict.NEITHER else float(answer == Verdict.READING)


class Campbell(_OnText):
    """1 for reading and 0 otherwise, from 100 ms averages of gaze; from fixations where there are no samples."""

    def __init__(self) -> None:
        super().__init__(CampbellDetector)

    def _points(self, fixation: Fixation) -> NDArray[Any]:
        return self._averager.feed(fixation.samples) if len(fixation.samples) else super()._points(fixation)

    def _value_of(self, answer: float) -> float:
        return float(answer == Verdict.READING)


class Learned(_OnText):
    """A fitted `OnlineMode`: the probability of the last of `labels`."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator.detector)
        classes = [str(name) for name in estimator.classes_]
        self.labels = in_rising_order(classes)
        self._is_reversed = self.labels[-1] != classes[-1]

    def _value_of(self, answer: float) -> float:
        return 1 - answer if self._is_reversed else answer


def in_rising_order(labels: list[str]) -> tuple[str, ...]:
    """From the label that 0 stands for to that of 1: numbers by size, reading last, and others as they sort."""
    try:
        return tuple(sorted(labels, key=float))
    except ValueError:
        return tuple(sorted(labels, key=lambda label: (label == "reading", label.casefold())))


BUILT_IN: dict[str, Callable[[], _OnText]] = {"buscher": Buscher, "campbell": Campbell}
