"""Trained reading-mode models, judging the trial so far at every fixation."""

import numpy as np

from gazerig.core.live import Fixation, ShownPage
from gazerig.gaze.facing import FacedText
from gazerig.live.trained_classifier import LiveClassifier
from gazerig.proactive.mode.features import ModeFeatures
from gazerig.proactive.mode.scale import TextScale, TextScales
from gazerig.proactive.mode.stage import POINT, GazeAverager
from gazerig.proactive.rows import TrialRows
from gazerig.proactive.running import Ints, RunningStatistics

_TRIAL = np.zeros(1, np.int64)


class LiveMode(LiveClassifier):
    """For the models that take a trial's pace and steps. It has a value from the first step on."""

    def _reset(self, participant: str) -> None:
        self._trial: str | None = None

    def page(self, page: ShownPage) -> None:
        if page.trial != self._trial:
            self._trial, self._features, self._lines = page.trial, ModeFeatures(), TextScales()
            self._letters_until: dict[int, Ints] = {}
            self._letters_read: dict[int, int] = {}
            self._directions: dict[int, int] = {}
        self._first_word, words = page.first_word, page.layout.words
        if words and page.page not in self._letters_until:
            self._lines.add_page(page.layout)
            _, *self._scale_px = self._lines.scales(_TRIAL)
        if len(words) > len(self._letters_until.get(page.page, ())):
            self._letters_until[page.page] = FacedText.of_page(page.layout).letters_along.cumsum()
            self._directions[page.page] = page.layout.direction

    def fixation(self, fixation: Fixation) -> float | None:
        if fixation.page not in self._letters_until:
            return None
        x_px = self._directions[fixation.page] * fixation.x_px
        place = fixation.page, fixation.start_us / 1000, fixation.end_us / 1000, x_px, fixation.y_px
        self._features.feed(_TRIAL, *np.array(place)[:, None])
        features = self._features.features(np.array([self._letters_so_far(fixation)]), *self._scale_px)
        if np.isnan(features["step_x_px"][0]):
            return None
        return self._value(self._estimator.predict_proba(TrialRows.of(features))[0])

    def _letters_so_far(self, fixation: Fixation) -> int:
        """Pace is per letter, so the text ends where the reader has got to. Otherwise everyone would seem to skim."""
        word = 0 if fixation.word_index is None else fixation.word_index - self._first_word
        self._letters_read[fixation.page] = max(
            self._letters_read.get(fixation.page, 0), self._letters_until[fixation.page][word]
        )
        last = max(self._letters_read)
        earlier = (letters[-1] for page, letters in self._letters_until.items() if page < last)
        return sum(earlier) + self._letters_read[last]


class LiveVerdictShares(LiveClassifier):
    """For the models that take the shares of a published detector's verdicts."""

    def _reset(self, participant: str) -> None:
        self._trial: str | None = None

    def page(self, page: ShownPage) -> None:
        if page.trial != self._trial:
            self._trial, self._shares = page.trial, RunningStatistics()
        has_words = bool(page.layout.words)
        self._detector = self._estimator.DETECTOR(TextScale.of_page(page.layout)) if has_words else None
        self._averager = GazeAverager()

    def fixation(self, fixation: Fixation) -> float | None:
        if not self._detector:
            return None
        if self._estimator.POINTS == "averages" and len(fixation.samples):
            points = self._averager.feed(fixation.samples)
        else:
            points = np.array([(fixation.start_us, fixation.end_us, fixation.x_px, fixation.y_px)], POINT)
        verdicts = self._detector.feed(points)
        self._shares.add(_TRIAL.repeat(len(verdicts)), **self._estimator.cues(verdicts))
        shares = {name: each.mean for name, each in self._shares.of_first(1).items()}
        return self._value(self._estimator.linear_.predict_proba(TrialRows.of(shares))[0])
