"""Turns gaze on pages into each model's scores. A live run and a recording both go through here."""

import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazerig.core.live import Candidate, Fixation, LiveTrial, ShownPage
from gazerig.core.page import Page
from gazerig.core.samples import Samples
from gazerig.core.views import Views
from gazerig.gaze.facing import FacedText
from gazerig.gaze.known_points import ChecksSoFar
from gazerig.gaze.line_moves import Floats
from gazerig.gaze.lines import LineModel
from gazerig.gaze.scrolled_words import place_on_scrolled_words
from gazerig.gaze.words import NONE, Words, boxes_with_spaces, place_on_words
from gazerig.live.supervised import Score, SupervisedModel

_FIXATIONS_FOR_DRIFT = 200


class Scorecard:
    """How one model is doing.

    Attributes
    ----------
    value : float or None
        Its latest in this trial.
    late_targets : dict
        By trial, from answers that came after the reading.
    """

    def __init__(self, model: SupervisedModel) -> None:
        self.model = model
        self.value: float | None = None
        self.is_dropped = False
        self.late_targets: dict[str, int] = {}
        self._counts: dict[str, Counter[tuple[int | None, float]]] = defaultdict(Counter)

    def count(self, trial: str, target: int | None, value: float) -> None:
        self._counts[trial][target, (value > 0.5) + (value == 0.5) / 2] += 1

    @property
    def accuracy(self) -> float | None:
        """The share of labelled fixations on the right side of 0.5. Exactly 0.5 counts as half right."""
        right, totals = self._tally()
        return right / sum(totals) if any(totals) else None

    @property
    def progress(self) -> str:
        """For the operator: its accuracy, beside that of always giving the commoner label."""
        right, totals = self._tally()
        if self.is_dropped or not any(totals):
            return f"{self.model.name}: {'dropped' if self.is_dropped else 'no label yet'}"
        return f"{self.model.name}: {right / sum(totals):.0%} right, {max(totals) / sum(totals):.0%} without gaze"

    def _tally(self) -> tuple[float, list[int]]:
        """How many fixations were right, and how many had each target."""
        right, totals = 0.0, [0, 0]
        for trial, counts in self._counts.items():
            for (known, side), count in counts.items():
                if (target := self.late_targets.get(trial) if known is None else known) is not None:
                    right += count * (1 - abs(side - target))
                    totals[target] += count
        return right, totals

    def target(self, label: str | None, alternatives: Collection[str] = ()) -> int | None:
        """0 for a label in the lower half of the model's, and 1 in the upper.

        `alternatives` are all that the label could have been, so that a rating of 1 out of 5 does not pass
        for the label 1 of a model of 0 and 1.
        """
        labels, others = self.model.labels, set(alternatives)
        if label not in labels or not (others.issubset(labels) or others.issuperset(labels)):
            return None
        from_middle = 2 * labels.index(label) - (len(labels) - 1)
        return int(from_middle > 0) if from_middle else None


class Scoring:
    """`record` gets each row of the table `scores`, and `report` each dropped model with the reason.

    `labels` are all those that the trials and their areas have.
    """

    def __init__(
        self,
        models: Sequence[SupervisedModel],
        labels: Collection[str],
        record: Callable[[dict[str, Any]], None],
        report: Callable[[str, str], None],
    ) -> None:
        self.scorecards = [Scorecard(model) for model in models]
        self._labels, self._record, self._report = labels, record, report
        self._trials: dict[str, LiveTrial] = {}
        self._current: str | None = None
        self._numbers: Counter[str] = Counter()
        self._page: _ScoredPage | None = None
        self._search = 0
        self.listener: Callable[[Fixation, float], None] = lambda fixation, value: None

    def begin_trial(self, shown: LiveTrial) -> None:
        self._trials[shown.trial], self._current = shown, shown.trial
        for scorecard in self.scorecards:
            scorecard.value = None

    def extend_trial(self, shown: LiveTrial) -> None:
        self._trials[shown.trial] = shown

    def feed(
        self,
        trial: str,
        page: int,
        samples: Samples,
        fixations: NDArray[Any],
        checks: ChecksSoFar,
        views: Views | None = None,
    ) -> None:
        """Gaze on one page, with the fixations that have become final. It does not wait for the models.

        If the page has `views`, the fixations are still on the screen. One that they cannot place reaches no model.
        """
        detected_s = time.perf_counter()
        if not self._page or (self._page.shown.trial, self._page.shown.page) != (trial, page):
            self._page = _ScoredPage(self._trials[trial], page)
            self._enter_search(self._trials[trial].search)
            for scorecard in self.scorecards:
                scorecard.model.page(self._page.shown)
        elif len(fixations) and self._page.catch_up(self._trials[trial]):
            for scorecard in self.scorecards:
                scorecard.model.page(self._page.shown)
        self._page.add(samples)
        for row in fixations.tolist():
            if not (fixation := self._page.fixation(self._numbers[trial], *row, checks=checks, views=views)):
                continue
            self._numbers[trial] += 1
            for scorecard in self.scorecards:
                scorecard.model.fixation(fixation, detected_s)

    def collect(self, *, wait: bool) -> bool:
        """Record the scores that are ready, or with `wait` all that are due. Returns whether there is news."""
        has_news = False
        for scorecard in self.scorecards:
            if wait:
                scorecard.model.wait()
            for score in scorecard.model.take_scores():
                self._take(scorecard, score)
                has_news = True
            if scorecard.model.failure and not scorecard.is_dropped:
                scorecard.is_dropped = has_news = True
                self._report(scorecard.model.name, scorecard.model.failure)
        return has_news

    def answered(self, trial: str, answer: str | None, alternatives: Collection[str]) -> dict[str, int]:
        """The answer to a trial's only question labels it. Returns the target of each model that knows it."""
        targets = {}
        for scorecard in () if self._trials[trial].is_practice else self.scorecards:
            if (target := scorecard.target(answer, alternatives)) is not None:
                targets[scorecard.model.name] = scorecard.late_targets[trial] = target
        return targets

    def next_document(self, candidates: Sequence[Candidate]) -> tuple[str, str] | None:
        """The name of the first model that has a choice, and the ID that it chose. It waits for them."""
        for scorecard in self.scorecards:
            if (chosen := scorecard.model.next_document(candidates)) is not None:
                return scorecard.model.name, chosen
        return None

    def _enter_search(self, search: int) -> None:
        """Told with the new search's first page, since the old one's last fixation comes only just before that."""
        for scorecard in self.scorecards if search != self._search else ():
            scorecard.model.forget()
        self._search = search

    def _take(self, scorecard: Scorecard, score: Score) -> None:
        fixation, value, latency_ms = score
        shown = self._trials[fixation.trial]
        targets = (
            scorecard.target(shown.area_labels.get(fixation.area or ""), self._labels),
            scorecard.target(shown.label, self._labels),
            scorecard.target(shown.task),
        )
        target = None if shown.is_practice else next((each for each in targets if each is not None), None)
        if value is not None:
            self.listener(fixation, value)
            scorecard.count(fixation.trial, target, value)
            if fixation.trial == self._current:
                scorecard.value = value
        place = ("trial", "page", "start_us", "end_us", "x_px", "y_px", "word_index")
        self._record(
            {name: getattr(fixation, name) for name in place}
            | {"model": scorecard.model.name, "fixation": fixation.number, "value": value}
            | {"target": target, "latency_ms": latency_ms}
        )


class _ScoredPage:
    """Puts each fixation on a word, as the offline line assignment would if the reading ended there."""

    def __init__(self, trial: LiveTrial, page: int) -> None:
        layout = trial.pages[page] if page < len(trial.pages) else Page()
        first_word = sum(len(earlier.words) for earlier in trial.pages[:page])
        self.shown = ShownPage(trial.trial, trial.doc_id, page, first_word, layout, trial.tags)
        self._words = FacedText.of_page(layout).words
        self._spaced: tuple[Floats, Floats] | None = None
        self._x_px: deque[float] = deque(maxlen=_FIXATIONS_FOR_DRIFT)
        self._y_px: deque[float] = deque(maxlen=_FIXATIONS_FOR_DRIFT)
        self._scroll_px: deque[float] = deque(maxlen=_FIXATIONS_FOR_DRIFT)
        self._blocks: list[Samples] = []
        self._held, self._given = Samples.empty(), 0

    def catch_up(self, trial: LiveTrial) -> bool:
        """Whether the page has grown, as one in a browser can."""
        page = self.shown.page
        if page >= len(trial.pages) or (layout := trial.pages[page]) is self.shown.layout:
            return False
        self.shown, self._words = replace(self.shown, layout=layout), FacedText.of_page(layout).words
        self._spaced = None
        return True

    def add(self, samples: Samples) -> None:
        self._blocks.append(samples)

    def fixation(
        self,
        number: int,
        start_us: int,
        end_us: int,
        x_px: float,
        y_px: float,
        pupil: float,
        *,
        checks: ChecksSoFar,
        views: Views | None,
    ) -> Fixation | None:
        shown, layout = self.shown, self.shown.layout
        corrected_px = checks.corrected_px(start_us, x_px, y_px)
        across_px = down_px = 0.0
        if views:
            scroll_px = views.scroll_at([(start_us + end_us) // 2], *np.transpose([corrected_px]))
            across_px, down_px = scroll_px[:, 0].tolist()
            if math.isnan(down_px):
                return None
        x_px, y_px = x_px + across_px, y_px + down_px
        corrected_px = corrected_px[0] + across_px, corrected_px[1] + down_px
        row, drift_px = self._word_at(*corrected_px, down_px if views else None)
        word = None if row == NONE else layout.words[row]
        if word and 0 <= word.area < len(layout.areas):
            area: str | None = layout.areas[word.area].name
        else:
            area = next((area.name for area in layout.areas if area.box.contains(*corrected_px)), None)
        return Fixation(
            shown.trial,
            shown.page,
            number,
            start_us,
            end_us,
            x_px,
            y_px,
            pupil=None if math.isnan(pupil) else pupil,
            word_index=shown.first_word + row if word else None,
            word=word.text if word else None,
            line=word.line if word else None,
            area=area,
            samples=self._samples_until(end_us),
            corrected_x_px=float(corrected_px[0]),
            corrected_y_px=float(corrected_px[1] - drift_px),
        )

    def _word_at(self, x_px: float, y_px: float, scroll_px: float | None) -> tuple[int, float]:
        """Its row on the page, and the drift there."""
        self._x_px.append(self.shown.layout.direction * x_px)
        self._y_px.append(y_px)
        self._scroll_px.append(scroll_px or 0.0)
        span = np.array([[0, len(self._x_px)]], np.int64)
        x, y, scroll = map(np.array, (self._x_px, self._y_px, self._scroll_px))
        if scroll_px is None:
            placing = place_on_words(x, y, scroll, span, self._words, LineModel())
        else:
            self._spaced = self._spaced or _with_spaces(self._words)
            placing = place_on_scrolled_words(x, y, scroll, span, self._words, self._spaced, np.ones(1, bool))
        drift_px = float(placing.drift_px[-1])
        return int(placing.word[-1]), 0.0 if math.isnan(drift_px) else drift_px

    def _samples_until(self, end_us: int) -> Samples:
        """How far the tracker has been read beyond that depends on chance, and must not reach a model."""
        if self._blocks:
            self._held = _read_only(Samples.concatenate([self._held[self._given :], *self._blocks]))
            self._blocks, self._given = [], 0
        first = self._given
        self._given += int(self._held.t_us[first:].searchsorted(end_us, "right"))
        return self._held[first : self._given]


def _with_spaces(words: Words) -> tuple[Floats, Floats]:
    return boxes_with_spaces(words if len(words.line) else words._replace(spans=words.spans[:0]))


def _read_only(samples: Samples) -> Samples:
    """A view that no model can change, since the journal may not have written these yet."""
    view = samples[:]
    for column in view.columns().values():
        column.flags.writeable = False
    return view


def warm_up(*, scrolls: bool) -> None:
    """Compile the line assignment before anyone waits for it."""
    _ScoredPage(LiveTrial("", None, ()), 0)._word_at(0.0, 0.0, 0.0 if scrolls else None)
