"""A lab's data as the fit needs it: what was read, by whom, and how."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from gazerig.analysis.placing import detect_all
from gazerig.core.errors import InputError
from gazerig.core.page import Box, Page, Word
from gazerig.core.progress import Progress, notes
from gazerig.core.screen import MAX_SIDE_PX, Geometry, Screen
from gazerig.gaze.scanpaths import OFFSET_COLUMNS
from gazerig.gaze.tables import runs
from gazerig.generation.fitting.readings import Readings, letter_px
from gazerig.simulator.tasks import READING_MODES, TASKS
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import PAGE_KEY, TRIAL_KEY
from gazerig.text.languages import guess_language

FEWEST_FIXATIONS = 100
LETTER_DEG = 0.33
"""Assumed where the geometry is unknown. It is that of the default layout."""

_MOST_READERS, _PAGES_IN_ALL, _LONGEST_PAGE_WORDS = 100, 400, 400
_WORD_COLUMNS = ["word_index", "word", "line", "area_index", *Box._fields]
_FIXATION_COLUMNS = [*PAGE_KEY, "start_ms", "end_ms", "x_px", "y_px", "pupil", *OFFSET_COLUMNS]
_NAMED = pl.col("participant").fill_null("")


class ReaderPages(NamedTuple):
    """Pages that one person read, both as the simulator takes them and as rows of the table `words`."""

    screen: Screen
    pages: list[Page]
    words: list[pl.DataFrame]

    @classmethod
    def of(cls, screen: Screen, words: list[pl.DataFrame]) -> "ReaderPages":
        words = [page.select(_WORD_COLUMNS).head(_LONGEST_PAGE_WORDS) for page in words]
        return cls(screen, [_page(page) for page in words], words)


@dataclass(frozen=True)
class Pilot:
    """The trials of one task."""

    task: str
    readings: Readings
    reader_pages: list[ReaderPages]
    kept_ms: tuple[float, float]
    """The range of durations that the data's maker seems to have kept."""


def pilots_of(data: DataSet, progress: Progress) -> list[Pilot]:
    """One for each way of reading that the data has enough of. Practice is left out.

    Raises
    ------
    InputError
        If the data has no words, or too few fixations on them.
    """
    words = data.table("words").with_columns(_NAMED, pl.col("word").fill_null(""))
    if words.is_empty():
        raise InputError(
            "The data has no words, so there is no reading to measure. "
            "`gazerig import --words` joins their boxes in."
        )
    trials = _text_trials(data, words)
    found = [
        detected.fixations.select(_FIXATION_COLUMNS) for detected in detect_all(data, "adaptive", progress)
    ]
    fixations = pl.concat(found, how="vertical_relaxed").with_columns(_NAMED).sort(*TRIAL_KEY, "start_ms")
    readings, pilots, most = Readings.of(fixations, words), [], 0
    for (task,), of_task in trials.group_by("task", maintain_order=True):
        read = readings.only(of_task.select(TRIAL_KEY))
        most = max(most, len(read.fixations))
        if len(read.fixations) >= FEWEST_FIXATIONS:
            shown = words.join(
                read.fixations.select(TRIAL_KEY).unique(), on=TRIAL_KEY, how="semi", maintain_order="left"
            )
            pilots.append(Pilot(task, read, _reader_pages(shown, data), _kept_ms(fixations)))
    if not pilots:
        raise InputError(
            f"The data has {most} usable fixations on text outside practice, and at least {FEWEST_FIXATIONS} "
            "are needed. Record more, or check that gaze and word boxes are in the same pixels."
        )
    return pilots


def language_of(pilots: list[Pilot]) -> str:
    """A guess, from the words that were read."""
    pages = (page for pilot in pilots for own in pilot.reader_pages for page in own.pages)
    return guess_language(" ".join(word.text for page in pages for word in page.words))


def _kept_ms(fixations: pl.DataFrame) -> tuple[float, float]:
    """Corpora are often cut, as to 80-800 ms. Where one is not, its extremes hold nearly all of a simulation too."""
    durations_ms = (fixations["end_ms"] - fixations["start_ms"]).to_numpy()
    return float(durations_ms.min()), float(durations_ms.max())


def _text_trials(data: DataSet, words: pl.DataFrame) -> pl.DataFrame:
    task = pl.col("task").str.to_lowercase().str.strip_chars()
    trials = (
        data.table("trials")
        .filter(~pl.col("practice").fill_null(False))
        .select(_NAMED, "trial", task=pl.when(task.is_in(TASKS)).then(task).otherwise(pl.lit("reading")))
        .join(words, on=TRIAL_KEY, how="semi", maintain_order="left")
    )
    plain = trials.filter(pl.col("task").is_in(READING_MODES))
    if len(plain) == len(trials):
        return trials
    others = ", ".join(sorted(set(trials["task"]) - set(READING_MODES)))
    fate = "left out" if len(plain) else "taken as plain reading, since there are no others"
    notes.warning(f"Trials of {others} switch between ways of reading. They are {fate}.")
    return plain if len(plain) else trials.with_columns(task=pl.lit("reading"))


def _reader_pages(words: pl.DataFrame, data: DataSet) -> list[ReaderPages]:
    """A sample of the pages, spread over the readers, so that the fit takes no longer on a large study."""
    geometries = {
        name: source.manifest.screen
        for source in data.sources
        for name in source.table("trials").select(_NAMED.unique()).to_series()
    }
    readers = words.partition_by("participant")
    readers = [readers[index] for index in _evenly(len(readers), _MOST_READERS)]
    reader_pages = []
    for own in readers:
        spans = runs(own, PAGE_KEY)[1]
        pages = [own[first:end] for first, end in spans[_evenly(len(spans), _PAGES_IN_ALL // len(readers))]]
        reader_pages.append(ReaderPages.of(_screen(geometries[own["participant"][0]], own), pages))
    return reader_pages


def _evenly(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).astype(int).tolist()


def _screen(geometry: Geometry, words: pl.DataFrame) -> Screen:
    """As given, or else one that holds the text, at a distance that gives its letters the usual size."""
    if not geometry.missing_flags():
        return geometry.complete("")
    usual, advance_px = Screen(), letter_px(words)
    right_px, bottom_px = words.select(pl.col("right_px", "bottom_px").max()).row(0)
    mm_per_px = usual.distance_mm * math.radians(LETTER_DEG) / advance_px
    width_px, height_px = (
        int(np.clip(max(known or reach_px, 60 * advance_px), 16, MAX_SIDE_PX))
        for known, reach_px in ((geometry.width_px, 1.2 * right_px), (geometry.height_px, 1.2 * bottom_px))
    )
    return Screen(width_px, height_px, width_px * mm_per_px, height_px * mm_per_px, usual.distance_mm)


def _page(words: pl.DataFrame) -> Page:
    return Page(
        tuple(Word(text, Box(*edges), line, area or 0) for _, text, line, area, *edges in words.iter_rows())
    )
