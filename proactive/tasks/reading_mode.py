"""The task `reading-mode`: whether a text was read or skimmed."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazerig.analysis.data import Data, open_data
from gazerig.analysis.detection import Listener, detect
from gazerig.analysis.fixations import fixations
from gazerig.analysis.placing import each_source
from gazerig.analysis.scrolling import seen_rows
from gazerig.core.labels import IRRELEVANT, RELEVANT
from gazerig.core.progress import Progress, notes, quietly
from gazerig.core.samples import Samples
from gazerig.core.screen import Geometry
from gazerig.proactive.mode import MODES
from gazerig.proactive.mode.classifiers import MODE_MODELS
from gazerig.proactive.mode.features import PAGE_FEATURES, TEXT_FEATURES
from gazerig.proactive.mode.held_out import HeldOut, classify_held_out
from gazerig.proactive.mode.stage import POINT, GazeAverager
from gazerig.proactive.mode.table import trial_table
from gazerig.proactive.tasks.classification import ClassificationTask
from gazerig.proactive.tasks.task import IS_FINISHED, IS_TEXT, Judges, TaskOptions
from gazerig.proactive.tasks.word_features import trial_texts
from gazerig.storage.dataset import DataSet, Place, Source
from gazerig.storage.schema import PAGE_KEY, TRIAL_KEY, inner_join, left_join, table_from_rows

_ABOUT = ("doc_id", "stimulus", "text", "simulated")


class ReadingModeTask(ClassificationTask):
    name, judges, models = "reading-mode", Judges.READING, MODE_MODELS
    options = frozenset({"repeats"})
    label_advice = "The tasks reading and skimming count as labels."

    def table(self, data: Data, options: TaskOptions) -> pl.DataFrame:
        return mode_table(data, detector=options.detector, progress=options.progress)

    def feature_names(self, options: TaskOptions) -> list[str]:
        return [*PAGE_FEATURES, *TEXT_FEATURES]

    def check_labels(self, labels: NDArray[Any]) -> None:
        if not set(names := np.unique(labels).tolist()) <= set(MODES):
            notes.warning(
                f"The trials have the labels {', '.join(names)}, so the model learns to tell those apart, and not "
                "reading from skimming. For that, use trials with the tasks reading and skimming, and no other label."
            )


def classify_reading_mode(data: Data, *, screen: Geometry | None = None) -> HeldOut:
    """Tell reading from skimming in each text trial, with models fitted on other readers and other texts.

    Parameters
    ----------
    data : path, DataSet or a list of those
        Trials whose task is reading or skimming. Practice trials and unfinished ones are left out.
    screen : Screen, optional
        Needed when the data does not hold its own geometry.

    Returns
    -------
    HeldOut
        `trials` has each trial's features, its `task`, and the predictions `logistic` and `svm`.
        `summary()` gives the scores.
    """
    opened = open_data(data, screen)
    return classify_held_out(with_persons(trials_with_tasks(opened, fixations(opened)), opened))


def trials_with_tasks(data: DataSet, found: pl.DataFrame) -> pl.DataFrame:
    """The trials that were to be read or skimmed, with the paper's features from fixations that are at hand."""
    usable = _usable_trials(data).filter(pl.col("task").is_in(MODES)).select(*TRIAL_KEY, "task", *_ABOUT)
    table = _with_features(usable, data, found, found.clear()).select(*usable.columns, *PAGE_FEATURES)
    return table.cast({"fixation_count": pl.UInt32})


def with_persons(trials: pl.DataFrame, data: DataSet) -> pl.DataFrame:
    """Add `person`, which is the same for all of one reader's IDs."""
    return trials.with_columns(person=pl.col("participant").replace(data.twins()))


def mode_table(data: Data, *, detector: str = "adaptive", progress: Progress = quietly) -> pl.DataFrame:
    """The table that the reading-mode classifiers take: a row for each text trial, or trial of unknown kind.

    Practice trials, unfinished ones, and those without a step between two fixations are left out.

    Parameters
    ----------
    data : path, DataSet or a list of those
    detector : str
        The event detector that finds the fixations.
    progress : callable, optional
        Is called with the number of trials done, and their total.

    Returns
    -------
    DataFrame
        `participant, trial, doc_id, stimulus, text, simulated, label`, then the features and the lists of steps.
        `stimulus` is the `item`, or else the `doc_id`. `label` is the trial's own,
        or else its task if that is reading or skimming, or else null. The labels 0 and 1 stand for relevance,
        and are passed over if the data has both of those tasks.
    """

    def fixations_and_averages(source: Source, count: Listener) -> tuple[pl.DataFrame, pl.DataFrame]:
        averages = _Averages()
        detected = detect(source, detector, averages.listen, count, on_page=True)
        return detected.fixations.select(*PAGE_KEY, "start_ms", "end_ms", "x_px", "y_px"), averages.table()

    data = open_data(data)
    found, averages = map(pl.concat, zip(*each_source(data, fixations_and_averages, progress), strict=True))
    usable = _usable_trials(data)
    label = pl.col("label")
    if set(MODES) <= set(usable["task"]):
        label = label.replace([RELEVANT, IRRELEVANT], None)
    label = label.fill_null(pl.when(pl.col("task").is_in(MODES)).then("task"))
    table = _with_features(usable.select(*TRIAL_KEY, *_ABOUT, label), data, found, averages)
    if too_short := len(usable) - len(table):
        notes.warning(
            f"{too_short:,} of {len(usable):,} trials are left out: no page of theirs has two fixations."
        )
    return table


def _with_features(
    trials: pl.DataFrame, data: DataSet, found: pl.DataFrame, averages: pl.DataFrame
) -> pl.DataFrame:
    features = trial_table(found, averages, seen_rows(data, "words"))
    return inner_join(trials, features)


def _usable_trials(data: DataSet) -> pl.DataFrame:
    """The finished trials of text that are not practice, each with its `text`."""
    trials = data.table("trials").filter(IS_TEXT, IS_FINISHED).drop("text", strict=False)
    trials = trials.with_columns(stimulus=pl.coalesce("item", "doc_id"))
    return left_join(trials, trial_texts(data.table("words")))


class _Averages:
    """Averages each page's gaze as the samples go by, so that they are read only once."""

    def __init__(self) -> None:
        self._averager = GazeAverager()
        self._blocks: list[tuple[Place, NDArray[Any]]] = []
        self._latest: Place | None = None

    def listen(self, place: Place, samples: Samples) -> None:
        if place != self._latest:
            self._end_page()
        self._latest = place
        self._blocks.append((place, self._averager.feed(samples)))

    def table(self) -> pl.DataFrame:
        self._end_page()
        points = np.concatenate([np.empty(0, POINT), *(block for _, block in self._blocks)])
        places = table_from_rows("screens", [place._asdict() for place, _ in self._blocks]).select(PAGE_KEY)
        rows = np.repeat(np.arange(len(places)), [len(block) for _, block in self._blocks])
        return places[rows].with_columns(
            start_ms=points["start_us"] / 1000,
            end_ms=points["end_us"] / 1000,
            x_px=points["x_px"],
            y_px=points["y_px"],
        )

    def _end_page(self) -> None:
        if self._latest is not None:
            self._blocks.append((self._latest, self._averager.flush()))
