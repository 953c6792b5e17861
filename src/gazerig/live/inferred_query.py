"""The query that a search's readings so far imply. Live gaze goes through the same code as a recording's."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np
import polars as pl

from gazerig.core.ranker import DocumentReading
from gazerig.live.trial_so_far import as_recording
from gazerig.proactive.query.evidence import word_evidence
from gazerig.proactive.query.index import Index
from gazerig.proactive.query.model import Query
from gazerig.proactive.query.reading import Habit
from gazerig.proactive.query.viewing import Viewing
from gazerig.proactive.saved import Model
from gazerig.proactive.tasks.looks import looks_of
from gazerig.storage.timeline import layout_tables


class QueryInference:
    """A reading that has not changed since the last call is not looked at again.

    A new search forgets the earlier readings, but not the pace that they showed.
    """

    def __init__(self, index: Index, model: Model, participant: str) -> None:
        self._index, self._estimator, self._participant = index, model.estimator, participant
        self._evidence: dict[DocumentReading, pl.DataFrame] = {}
        # Between most updates, only the gaze has changed.
        self._layout_tables = lru_cache(1)(partial(layout_tables, participant))
        # Before and after each search, by its first trial.
        self._habits_around: dict[str, tuple[Habit, Habit]] = {}

    def query(self, readings: Sequence[DocumentReading]) -> Query:
        shown = [reading for reading in readings if any(page.words for page in reading.pages)]
        self._evidence = {
            reading: self._evidence[reading] if reading in self._evidence else self._evidence_of(reading)
            for reading in shown
        }
        if not shown:
            return Query(np.zeros(len(self._index.terms)))
        first = shown[0].trial
        latest = next(reversed(self._habits_around.values()), (Habit(), Habit()))[1]
        earlier = self._habits_around.get(first, (latest,))[0]
        viewing = Viewing(pl.concat(self._evidence.values()), self._index, earlier=earlier)
        self._habits_around[first] = earlier, viewing.habit_of(self._participant)
        marks = {reading.trial: reading.is_relevant for reading in shown if reading.is_relevant is not None}
        return self._estimator.query(
            viewing, marks, next((each.trial for each in shown if each.is_open), None)
        )

    def _evidence_of(self, reading: DocumentReading) -> pl.DataFrame:
        shown = self._layout_tables(reading.trial, reading.pages)
        data = as_recording(
            self._participant, reading.trial, shown, reading.gaze, reading.checks, reading.screen
        )
        return word_evidence(shown["words"], shown["areas"], looks_of(data), self._index)
