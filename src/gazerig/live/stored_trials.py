"""A recording's stimuli and gaze, in the form and order in which live models get them."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import astuple
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.analysis.detection import TRACKER, detect
from gazerig.analysis.scrolling import ON_SCREEN
from gazerig.analysis.validations import own_checks
from gazerig.core.checks import Checks
from gazerig.core.live import LiveTrial
from gazerig.core.page import Area, Box, Page, Word
from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.gaze.known_points import ChecksSoFar
from gazerig.gaze.tables import runs
from gazerig.presenter.experiment import Experiment
from gazerig.storage.dataset import Place, Source
from gazerig.storage.schema import BOX_COLUMNS, PAGE_KEY, TRIAL_KEY
from gazerig.storage.views import views_by_page

_Key = tuple[Any, ...]
_Rows = list[list[Any]]
_ROW = np.dtype(
    [("start_us", np.int64), ("end_us", np.int64), ("x_px", float), ("y_px", float), ("pupil", float)]
)


def stretches_of(source: Source, detector_name: str) -> Iterator[tuple[Place, Samples, NDArray[Any]]]:
    """Gaze on stimuli in order, each stretch with the fixations that end in it."""
    found = detect(source, detector_name, lambda place, samples: None).fixations
    if ON_SCREEN[0] in found.columns:
        found = found.with_columns(x_px=ON_SCREEN[0], y_px=ON_SCREEN[1])
    found = found.drop_nulls(["trial", "x_px", "y_px"]).with_columns(
        start_us=(pl.col("start_ms") * 1000).round(), end_us=(pl.col("end_ms") * 1000).round()
    )
    # Imported rows may be in any order. Trials keep theirs, since each may have a clock of its own.
    found = found.with_row_index().sort(pl.col("index").min().over(TRIAL_KEY), "start_us")
    rows = np.empty(len(found), _ROW)
    for name in _ROW.names or ():
        rows[name] = found[name].to_numpy()
    keys, spans = runs(found, PAGE_KEY)
    if len(source.table("fixations")) or detector_name == TRACKER:
        by_participant = defaultdict(list)
        for (participant, trial, page), (first, end) in zip(keys.iter_rows(), spans, strict=True):
            by_participant[participant].append(
                (Place(participant, trial, page, 0), Samples.empty(), rows[first:end])
            )
        yield from (stretch for stretches in by_participant.values() for stretch in stretches)
        return
    unfed: dict[_Key, NDArray[Any]] = {}
    for key, (first, end) in zip(keys.iter_rows(), spans, strict=True):
        unfed[key] = np.concatenate([unfed.get(key, rows[:0]), rows[first:end]])
    sampled = set()
    for place, samples in source.stretches():
        if place.trial is not None:
            waiting = unfed.get(place[:3], rows[:0])
            count = waiting["end_us"].searchsorted(samples.t_us[-1], "right")
            unfed[place[:3]] = waiting[count:]
            sampled.add(place[:3])
            yield place, samples, waiting[:count]
    for key, waiting in unfed.items():  # the tracker's own, in trials without samples
        if key not in sampled:
            yield Place(key[0], key[1], key[2], 0), Samples.empty(), waiting


class StoredTrials:
    """What one source's participants were shown, and what they answered."""

    def __init__(self, source: Source) -> None:
        trials, areas = source.table("trials"), source.table("areas")
        responses = source.table("responses").drop_nulls("trial").filter(pl.col("question") != "choice")
        self._of_checks, self._screen = (
            (own_checks(source), source.table("events")),
            Screen(*astuple(source.manifest.screen)),
        )
        shown = source.table("events").filter(kind="pictures").select(*TRIAL_KEY, "detail")
        self._pictures = {(participant, trial): detail for participant, trial, detail in shown.iter_rows()}
        self.checks = lru_cache(1)(self._checks)
        self.views = views_by_page(source.table("views"))
        self.labels = {*trials["label"], *areas["label"]} - {None}
        self._trials = {(row["participant"], row["trial"]): row for row in trials.iter_rows(named=True)}
        self._words, self._areas, self._responses = (
            table.partition_by(TRIAL_KEY, as_dict=True) for table in (source.table("words"), areas, responses)
        )
        given = responses.drop_nulls("answer").group_by("question").agg(pl.col("answer").unique())
        self._alternatives = dict(given.iter_rows())
        if experiment := experiment_of(source):
            lists = [block.questions for block in experiment.blocks]
            lists += [stimulus.questions for block in experiment.blocks for stimulus in block.stimuli]
            self._alternatives |= {question.name: question.answers for asked in lists for question in asked}

    def _checks(self, participant: str | None, segment: int) -> ChecksSoFar:
        own = (
            table.filter(pl.col("participant").eq_missing(participant), segment=segment)
            for table in self._of_checks
        )
        return ChecksSoFar(Checks(*own), self._screen)

    def shown(self, participant: str | None, trial: str) -> LiveTrial:
        key = participant, trial
        words = _by_page(self._words.get(key), "word", "line", "area_index", *BOX_COLUMNS)
        areas = _by_page(self._areas.get(key), "area_index", "kind", "name", *BOX_COLUMNS)
        pages = [_page(words[page], areas[page]) for page in range(max([*words, *areas], default=-1) + 1)]
        row = self._trials.get(key, {})
        labels = dict(self._areas[key]["name", "label"].iter_rows()) if key in self._areas else {}
        pictures = json.loads(self._pictures.get(key, '{"tags": {}, "search": 0}'))
        return LiveTrial(
            trial,
            row.get("doc_id"),
            pages,
            row.get("task"),
            row.get("label"),
            labels,
            bool(row.get("practice")),
            {name: tuple(tags) for name, tags in pictures["tags"].items()},
            pictures["search"],
        )

    def answer(self, participant: str | None, trial: str) -> tuple[str | None, Collection[str]]:
        """To the trial's only question, with all that it could have been."""
        asked = self._responses.get((participant, trial))
        if (
            asked is None
            or len(asked) > 1
            or not (alternatives := self._alternatives.get(asked["question"][0]))
        ):
            return None, ()
        return asked["answer"][0], alternatives


def _by_page(table: pl.DataFrame | None, *columns: str) -> defaultdict[int, _Rows]:
    rows: defaultdict[int, _Rows] = defaultdict(list)
    for page, *values in () if table is None else table[["page", *columns]].iter_rows():
        rows[page or 0].append(values)
    return rows


def _page(words: _Rows, areas: _Rows) -> Page:
    place_of = {area_index: place for place, (area_index, *_) in enumerate(areas)}
    return Page(
        tuple(
            Word(text or "", Box(*box), line, place_of.get(area_index, -1))
            for text, line, area_index, *box in words
        ),
        tuple(Area(kind, name, Box(*box)) for _, kind, name, *box in areas),
    )


def experiment_of(source: Source) -> Experiment | None:
    stored = source.manifest.settings.get("experiment")
    return Experiment.model_validate(stored) if stored else None
