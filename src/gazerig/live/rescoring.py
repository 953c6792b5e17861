"""Live models on recordings, with no window and no waiting."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import astuple
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.analysis.data import Data, open_data
from gazerig.analysis.detection import TRACKER, detect
from gazerig.analysis.scrolling import ON_SCREEN
from gazerig.analysis.validations import own_checks
from gazerig.core.checks import Checks
from gazerig.core.document import Document
from gazerig.core.errors import InputError, refuse_given
from gazerig.core.inputs import TextsLike
from gazerig.core.live import LiveTrial
from gazerig.core.page import Area, Box, Page, Word
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.samples import Samples
from gazerig.core.screen import Geometry, Screen
from gazerig.gaze.known_points import ChecksSoFar
from gazerig.gaze.tables import runs
from gazerig.live.finding import ModelFinder, Models, ModelSource, detector_for, started
from gazerig.live.presenting import note_simulated_training
from gazerig.live.scoring import Scoring
from gazerig.presenter.experiment import Experiment
from gazerig.presenter.settings import MAX_TIMEOUT_MS, Live
from gazerig.proactive.tasks.task import Judges
from gazerig.proactive.tasks.word_features import trial_texts
from gazerig.recorder import experiments
from gazerig.storage.corpus import read_corpus
from gazerig.storage.dataset import DataSet, Place, Source
from gazerig.storage.output import require_unused, write_csv
from gazerig.storage.schema import BOX_COLUMNS, PAGE_KEY, TRIAL_KEY, left_join, table_from_rows
from gazerig.storage.timeline import score_table
from gazerig.storage.views import views_by_page

_Key = tuple[Any, ...]
_Rows = list[list[Any]]
_ROW = np.dtype(
    [("start_us", np.int64), ("end_us", np.int64), ("x_px", float), ("y_px", float), ("pupil", float)]
)


def score(
    data: Data,
    models: Models,
    out: str | Path | None = None,
    *,
    corpus: TextsLike | None = None,
    timeout_ms: float = Live().timeout_ms,
    trust: Collection[str] = (),
    screen: Geometry | None = None,
    progress: Progress = quietly,
) -> pl.DataFrame:
    """Give every fixation the value that each model would have given it live.

    Each model is started afresh for each recording session. One that fails is reported, and dropped for that session.

    Parameters
    ----------
    data : path or DataSet
        One recording or a folder of them, or simulated or imported data.
    models : str, path, Model, class, instance or a list of those
        "buscher" or "campbell"; a trained model or its file; "FILE.py:CLASS", "run:COMMAND" or "tcp://HOST:PORT";
        or your own class or an instance of it. A pair `(name, model)` gives one a name.
    out : path, optional
        A new CSV file to write.
    corpus : path, DataFrame or list of str, optional
        For a query model. By default, that of the first recording's experiment, or else the data's own texts.
    timeout_ms : float
        How long a model may take over one fixation.
    trust : collection of str
        For the file of a model of your own, the types in it that skops does not vouch for.
    screen : Screen, optional
        Needed when the data does not hold its own geometry.
    progress : callable, optional
        Is called with the number of trials done, and their total.

    Returns
    -------
    DataFrame
        The columns of the table `scores`, with `latency_ms` null. Where real and simulated people are mixed,
        `simulated` follows.

    Examples
    --------
    >>> data = gazerig.simulate("study", readers=1, pages=1, device="tobii-1750")
    >>> gazerig.score_summary(gazerig.score(data, "buscher"))["model"].to_list()
    ['buscher']
    """
    require_unused(out)
    if not 1 <= timeout_ms <= MAX_TIMEOUT_MS:
        raise InputError(f"--timeout-ms must be from 1 to {MAX_TIMEOUT_MS:,}, not {timeout_ms:g}.")
    opened = open_data(data, screen)
    found = ModelFinder(Path.cwd(), cache(lambda: _corpus_of(opened, corpus)), trust).find_all(models)
    if not found:
        raise InputError("Name at least one model, as in --model buscher.")
    if not any(each.trained and each.trained.judges == Judges.TERMS for each in found):
        refuse_given("without a query model", corpus=corpus)
    origins = opened.table("trials").select(*TRIAL_KEY, "simulated")
    note_simulated_training(found, is_simulated=origins["simulated"].all())
    total, done, tables = len(origins), set(), [table_from_rows("scores", [])]
    for source in opened.sources:
        stimuli = StoredTrials(source)
        stretches = stretches_of(source, detector_for(found))
        for (participant, segment), session in groupby(
            stretches, lambda each: (each[0].participant, each[0].segment)
        ):
            rows = []
            for row in _score_session(found, timeout_ms, stimuli, participant, session):
                rows.append(row | {"participant": participant, "segment": segment, "latency_ms": None})
                if (participant, row["trial"]) not in done:
                    done.add((participant, row["trial"]))
                    progress(len(done), max(total, len(done)))
            tables.append(score_table(rows, ()))
    table = pl.concat(tables)
    if origins["simulated"].n_unique() > 1:
        table = left_join(table, origins)
    if out is not None:
        write_csv(Path(out), table.drop("latency_ms"))
    return table


def _score_session(
    found: list[ModelSource],
    timeout_ms: float,
    stimuli: "StoredTrials",
    participant: str | None,
    stretches: Iterator[tuple[Place, Samples, NDArray[Any]]],
) -> Iterator[dict[str, Any]]:
    def report(name: str, reason: str) -> None:
        notes.warning(f"{name} is dropped for the rest of {participant or 'the data'}: it {reason}.")

    rows: list[dict[str, Any]] = []
    with started(found, participant or "", timeout_ms) as models:
        scoring = Scoring(models, stimuli.labels, rows.append, report)
        for trial, of_trial in groupby(stretches, lambda each: each[0].trial or ""):
            scoring.begin_trial(stimuli.shown(participant, trial))
            for place, samples, fixations in of_trial:
                views, checks = stimuli.views.get(place[:3]), stimuli.checks(participant, place.segment)
                samples = views.on_page(samples) if views else samples
                scoring.feed(trial, place.page or 0, samples, fixations, checks, views)
            scoring.collect(wait=True)
            late = scoring.answered(trial, *stimuli.answer(participant, trial))
            yield from (
                row | {"target": late.get(row["model"])} if row["target"] is None else row for row in rows
            )
            rows.clear()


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
        if experiment := _experiment_of(source):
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


def _experiment_of(source: Source) -> Experiment | None:
    stored = source.manifest.settings.get("experiment")
    return Experiment.model_validate(stored) if stored else None


def _corpus_of(data: DataSet, named: TextsLike | None) -> list[Document]:
    if named is not None:
        return read_corpus(named)
    if experiment := _experiment_of(data.sources[0]):
        return experiments.corpus_of(experiment)
    texts = trial_texts(data.table("words"))["text"]
    return [Document(str(row), text) for row, text in enumerate(texts.unique(maintain_order=True))]
