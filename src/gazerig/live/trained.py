"""Models that `train` wrote, judging the reading so far through the same code as a recording.

They judge whole texts, which takes too long to repeat at every fixation. So a value stands for a fixed number
of fixations, never for a time, and a replay gives the same ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import polars as pl

from gazerig.core.document import Document
from gazerig.core.live import Candidate, Fixation, ModelFailure, ShownPage
from gazerig.core.page import Area, Box, Page, Word
from gazerig.core.ranker import DocumentReading, PageGaze, Ranking
from gazerig.core.samples import Samples
from gazerig.gaze.events.tables import FIXATION
from gazerig.live.detectors import Learned, in_rising_order
from gazerig.live.search_ranker import GazeRanker
from gazerig.live.trial_so_far import as_recording
from gazerig.proactive.mode.classifiers import OnlineMode
from gazerig.proactive.relevance.features import READER_SUFFIX
from gazerig.proactive.saved import Model
from gazerig.proactive.tasks import task_named
from gazerig.proactive.tasks.classification import ClassificationTask
from gazerig.proactive.tasks.indexing import index_of
from gazerig.proactive.tasks.task import Judges, TaskOptions
from gazerig.storage.dataset import DataSet
from gazerig.storage.log import Log, Timeline

FIXATIONS_PER_UPDATE = 10
_QUERY_READINGS = 20


def live_model(model: Model, corpus: Callable[[], Sequence[Document]]) -> Any:
    if isinstance(model.estimator, OnlineMode):
        return Learned(model.estimator)
    if model.judges == Judges.TERMS:
        return _LiveQuery(model, corpus())
    return _LiveReadingMode(model) if model.judges == Judges.READING else _LiveRelevance(model)


class _TrainedLiveModel:
    """Keeps the current trial's pages and fixations. A subclass judges them."""

    def __init__(self) -> None:
        self._trial: str | None = None
        self._pages: list[Page] = []
        self._fixations: list[Fixation] = []

    def start(self, participant: str) -> None:
        """Judge a made-up line, so that nothing is compiled during the run."""
        self._participant, self._trial = participant, ""
        words = tuple(Word("warm", Box(100 * k, 0, 100 * k + 80, 50), 0, 0) for k in range(3))
        self._pages = [Page(words, (Area("paragraph", "1", Box(0, 0, 280, 50)),))]
        for k in range(3):
            samples = Samples.from_gaze([300_000 * k], [100 * k], [25])
            self._fixations.append(
                Fixation("", 0, k, 300_000 * k, 300_000 * k + 200_000, 100.0 * k, 25.0, samples=samples)
            )
        self._update()
        self._trial, self._fixations = None, []

    def page(self, page: ShownPage) -> None:
        if page.trial != self._trial:
            if self._fixations:
                self._end_trial()
            self._trial, self._pages, self._fixations = page.trial, [], []
        self._pages += [Page()] * (page.page + 1 - len(self._pages))
        self._pages[page.page] = page.layout

    def fixation(self, fixation: Fixation) -> float | None:
        if not self._pages[fixation.page].words:
            return None
        self._fixations.append(fixation)
        if len(self._fixations) % FIXATIONS_PER_UPDATE == 0:
            self._update()
        return self._value_at(fixation) if len(self._fixations) >= FIXATIONS_PER_UPDATE else None

    def _update(self) -> None:
        raise NotImplementedError

    def _value_at(self, fixation: Fixation) -> float | None:
        raise NotImplementedError

    def _end_trial(self) -> None:
        pass

    def _so_far(self, pages: Sequence[Page], kind: str) -> DataSet:
        entries = _Entries()
        log = Log(entries)
        log.begin_trial(self._trial or "", {"kind": kind}, pages, {})
        for number in range(len(pages)):
            log.screen(0, kind, number)
        log.end_stimulus()
        shown = Timeline(entries, self._participant, 0, None).tables
        return as_recording(self._participant, self._trial or "", shown, self._gaze())

    def _gaze(self) -> tuple[PageGaze, ...]:
        return tuple(PageGaze(each.page, each.samples, _as_event(each)) for each in self._fixations)


class _Entries(list[dict[str, Any]]):
    """A `Sink` without samples."""

    def add(self, entry: dict[str, Any]) -> None:
        self.append(entry)

    def add_samples(self, block: Samples) -> None:
        pass


class _LiveClassifier(_TrainedLiveModel):
    """The value is the expected place among the labels: with two, the probability of the second."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self._model, classes = model, list(model.header.label_rates)
        self.labels = in_rising_order(classes)
        self._places = np.array([self.labels.index(name) for name in classes]) / (len(classes) - 1)

    def _rows(self, pages: Sequence[Page], kind: str) -> pl.DataFrame:
        task = cast(ClassificationTask, task_named(self._model.header.task))
        return task.table(self._so_far(pages, kind), TaskOptions(**self._model.header.features))

    def _values(self, table: pl.DataFrame) -> list[float]:
        shares = self._model.estimator.predict_proba(table.drop("label"))
        return np.clip(shares @ self._places, 0, 1).tolist()


class _LiveReadingMode(_LiveClassifier):
    def _update(self) -> None:
        """Pace is per letter, so the text ends where the reader has got to. Otherwise everyone would seem to skim."""
        page, row = max((each.page, self._row_of(each)) for each in self._fixations)
        last = self._pages[page]
        table = self._rows([*self._pages[:page], replace(last, words=last.words[: row + 1])], "text")
        self._value = self._values(table)[0] if len(table) else None

    def _row_of(self, fixation: Fixation) -> int:
        return max(
            0, (fixation.word_index or 0) - sum(len(page.words) for page in self._pages[: fixation.page])
        )

    def _value_at(self, fixation: Fixation) -> float | None:
        return self._value


class _LiveRelevance(_LiveClassifier):
    """Of the document, or of the title or paragraph that is being looked at, whichever the model was trained on."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._earlier: dict[bool, list[pl.DataFrame]] = {False: [], True: []}
        self._by_name: dict[str | None, float] = {}

    def _update(self) -> None:
        table = self._table()
        own = [name.removesuffix(READER_SUFFIX) for name in table.columns if name.endswith(READER_SUFFIX)]
        # Each feature is set against this reader's earlier trials only, and lists apart from texts.
        value = pl.col(own)
        against_reader = ((value - value.mean()) / value.std()).fill_nan(0).name.suffix(READER_SUFFIX)
        history = pl.concat([part.select(own) for part in (*self._earlier[self._is_list()], table)])
        table = table.with_columns(history.select(against_reader).tail(len(table)))
        # Beside titles, any paragraph looks well read. So a model keeps to the kinds that it was trained on.
        if kinds := self._model.header.kinds:
            table = table.filter(pl.col("kind").is_in(kinds))
        self._by_name = dict(zip(table["name"], self._values(table), strict=True)) if len(table) else {}

    def _is_list(self) -> bool:
        return any(area.kind == "title" for area in self._pages[0].areas)

    def _table(self) -> pl.DataFrame:
        return self._rows(self._pages, "titles" if self._is_list() else "text")

    def _end_trial(self) -> None:
        earlier = self._earlier[self._is_list()]
        earlier[:] = [pl.concat([*earlier, self._table().select(pl.col(pl.Float64))], rechunk=True)]

    def _value_at(self, fixation: Fixation) -> float | None:
        return self._by_name.get(None, self._by_name.get(fixation.area))


class _LiveQuery(_TrainedLiveModel):
    """The weight of the fixated word in the query that the latest readings imply. It chooses by those weights."""

    labels = ("other word", "query word")

    def __init__(self, model: Model, corpus: Sequence[Document]) -> None:
        super().__init__()
        if not corpus:
            raise ModelFailure("is a query model, and there is no text to take terms from")
        self._ranker = GazeRanker(index_of(corpus), model, "reader")
        self._readings: list[DocumentReading] = []
        self._ranking = Ranking()

    def next_document(self, candidates: Sequence[Candidate]) -> str | None:
        if not (self._fixations or self._readings):
            return None
        self._update(is_open=False)
        fits = [self._ranking.weights_of(f"{each.title} {each.text}".split()).mean() for each in candidates]
        return candidates[int(np.argmax(fits))].id if max(fits) > 0 else None

    def _update(self, *, is_open: bool = True) -> None:
        current = [self._reading(is_open=is_open)] if self._fixations else []
        self._ranking = self._ranker.rank("", [*self._readings, *current], 1)

    def _end_trial(self) -> None:
        self._readings = [*self._readings, self._reading(is_open=False)][-_QUERY_READINGS:]

    def _reading(self, *, is_open: bool) -> DocumentReading:
        # Its row matters only to the list of results, which is not used.
        return DocumentReading(self._trial or "", 0, tuple(self._pages), self._gaze(), is_open=is_open)

    def _value_at(self, fixation: Fixation) -> float | None:
        return None if fixation.word is None else float(self._ranking.weights_of([fixation.word])[0])


def _as_event(fixation: Fixation) -> Any:
    pupil = np.nan if fixation.pupil is None else fixation.pupil
    return np.array([(fixation.start_us, fixation.end_us, fixation.x_px, fixation.y_px, pupil)], FIXATION)
