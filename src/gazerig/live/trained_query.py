"""Query models as live models: the fixated word's weight in the query that the latest readings imply."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gazerig.core.live import Candidate, Fixation, ShownPage
from gazerig.core.page import Page
from gazerig.core.ranker import DocumentReading, PageGaze
from gazerig.gaze.events.tables import FIXATION
from gazerig.gaze.spelling import Spelling
from gazerig.live.inferred_query import QueryInference
from gazerig.live.made_up_line import judge_made_up_line
from gazerig.proactive.linear import Floats
from gazerig.proactive.query.index import NO_TERM, Index, Ints
from gazerig.proactive.query.model import Query
from gazerig.proactive.query.passages import PassageModel, query_of
from gazerig.proactive.query.reading import Habit, TextReading
from gazerig.proactive.saved import Model
from gazerig.text.breaking import split_words

_READINGS_KEPT = 20
_MOST_WORDS_AT_ONCE = 1500
_FIXATIONS_PER_INFERENCE = 10
_NOTHING = np.zeros(0, np.int64)


def live_query(model: Model, index: Index) -> Any:
    return (_Updated if isinstance(model.estimator, PassageModel) else _Repeated)(model, index)


class _LiveQuery:
    labels = ("other word", "query word")

    def __init__(self, model: Model, index: Index) -> None:
        self._model, self._index = model, index

    def start(self, participant: str) -> None:
        self._forget()
        judge_made_up_line(self, "paragraph")
        self.query()
        self._forget()

    def next_document(self, candidates: Sequence[Candidate]) -> str | None:
        """The one whose words weigh most."""
        query = self.query()
        fits = [
            query.shares_of(self._index, split_words(f"{each.title} {each.text}")).mean()
            for each in candidates
        ]
        return candidates[int(np.argmax(fits))].id if max(fits) > 0 else None

    def page(self, page: ShownPage) -> None:
        raise NotImplementedError

    def fixation(self, fixation: Fixation) -> float | None:
        raise NotImplementedError

    def _forget(self) -> None:
        raise NotImplementedError

    def query(self) -> Query:
        raise NotImplementedError


class _Updated(_LiveQuery):
    """The default model. What a finished text adds never changes, so only the open one is weighed again.

    A long text is taken in parts, which bounds the time of a fixation.
    """

    _trial: str | None
    _reading: TextReading
    _terms: Ints
    _term_of_word: Ints
    _of_open: np.ndarray
    _last_area: object

    def _forget(self) -> None:
        self._finished: deque[tuple[Any, Floats]] = deque(maxlen=_READINGS_KEPT)
        self._of_finished, self._heaviest = (
            np.zeros(len(self._index.terms) + 1),
            0.0,
        )  # the last is `NO_TERM`'s
        self._habit, self._trial = Habit(), None
        self._begin(0)

    def page(self, page: ShownPage) -> None:
        layout, reading = page.layout, self._reading
        is_known = page.trial == self._trial and 0 <= page.first_word - self._first_word < len(reading.column)
        if is_known and (gained := layout.words[self._first_word + len(reading.column) - page.first_word :]):
            self._add(Page(gained, layout.areas))
        if is_known or not layout.words:
            return
        follows = page.trial == self._trial and page.first_word == self._first_word + len(reading.column)
        if not follows or len(reading.column) + len(layout.words) > _MOST_WORDS_AT_ONCE:
            self._finish()
            self._begin(page.first_word)
        self._trial = page.trial
        self._add(layout)

    def fixation(self, fixation: Fixation) -> float | None:
        if fixation.word_index is None:
            return None
        reading, word = self._reading, fixation.word_index - self._first_word
        self._reading = replace(
            reading,
            looked=np.append(reading.looked, word),
            look_ms=np.append(reading.look_ms, fixation.duration_ms),
        )
        by_word = self._model.estimator.word_weights(self._reading, self._habit, self._index)
        self._of_open = np.bincount(self._term_of_word, by_word)
        weights = self._of_finished[self._terms] + self._of_open
        return float(weights[self._term_of_word[word]] / (max(weights.max(), self._heaviest) or 1))

    def query(self) -> Query:
        weights = self._of_finished.copy()
        weights[self._terms] += self._of_open
        return query_of(weights[:NO_TERM], self._index)

    def _begin(self, first_word: int) -> None:
        self._first_word, self._reading = (
            first_word,
            TextReading(_NOTHING, _NOTHING, _NOTHING, _NOTHING, np.zeros(0)),
        )
        self._terms, self._of_open, self._last_area = _NOTHING, np.zeros(0), None

    def _add(self, layout: Page) -> None:
        """As `word_evidence` does for a stored page."""
        reading, is_list = self._reading, any(area.kind == "title" for area in layout.areas)
        areas = [
            layout.areas[word.area] if 0 <= word.area < len(layout.areas) else None for word in layout.words
        ]
        names = [area and (area.name, is_list or area.kind) for area in areas]
        begins = [name != before for name, before in zip(names, [self._last_area, *names], strict=False)]
        begins[0] |= not len(reading.passage)
        columns = self._index.columns_of([word.text for word in layout.words])
        columns[[bool(area and area.kind == "address") for area in areas]] = NO_TERM
        self._last_area, self._reading = (
            names[-1],
            replace(
                reading,
                letters=np.append(
                    reading.letters, Spelling.of([word.text for word in layout.words]).with_spaces
                ),
                column=np.append(reading.column, columns),
                passage=np.append(reading.passage, reading.passage.max(initial=-1) + np.cumsum(begins)),
                is_list=is_list,
            ),
        )
        earlier = self._terms
        self._terms, self._term_of_word = np.unique(self._reading.column, return_inverse=True)
        self._of_open = np.bincount(self._terms.searchsorted(earlier), self._of_open, len(self._terms))

    def _finish(self) -> None:
        if self._reading.has_gaze:
            self._habit = self._habit.changed_by(self._reading)
            self._finished.append((self._terms, self._of_open))
            self._of_finished[:] = 0
            for terms, weights in self._finished:
                self._of_finished[terms] += weights
            self._heaviest = self._of_finished.max()


class _Repeated(_LiveQuery):
    """The published models need whole tables, which take too long for every fixation.

    So a query stands for a fixed number of fixations, never for a time, and a replay gives the same values.
    """

    def _forget(self) -> None:
        self._inference = QueryInference(self._index, self._model, "reader")
        self._readings: deque[DocumentReading] = deque(maxlen=_READINGS_KEPT + 1)

    def page(self, page: ShownPage) -> None:
        if self._readings and self._readings[-1].trial != page.trial:
            self._change(is_open=False)
        if not (self._readings and self._readings[-1].is_open):
            self._readings.append(DocumentReading(page.trial, None, is_open=True))
        pages = [*self._readings[-1].pages, *[Page()] * page.page]
        self._change(pages=(*pages[: page.page], page.layout, *self._readings[-1].pages[page.page + 1 :]))

    def fixation(self, fixation: Fixation) -> float | None:
        pupil = np.nan if fixation.pupil is None else fixation.pupil
        event = np.array(
            [(fixation.start_us, fixation.end_us, fixation.x_px, fixation.y_px, pupil)], FIXATION
        )
        self._change(gaze=(*self._readings[-1].gaze, PageGaze(fixation.page, fixation.samples, event)))
        count = len(self._readings[-1].gaze)
        if count % _FIXATIONS_PER_INFERENCE == 0:
            self._latest = self._inference.query(self._readings)
        if fixation.word is None or count < _FIXATIONS_PER_INFERENCE:
            return None
        return float(self._latest.shares_of(self._index, [fixation.word])[0])

    def query(self) -> Query:
        return self._inference.query(
            [replace(each, is_open=False) if each.is_open else each for each in self._readings]
        )

    def _change(self, **changes: Any) -> None:
        self._readings[-1] = replace(self._readings[-1], **changes)
