"""Where gaze was on the text: fixations, and moments of the glides between them.

A pointer that is drawn along the lines has no fixations, and neither has much of a webcam's gaze.
"""

from collections import defaultdict
from functools import partial

import numpy as np
import polars as pl

from gazerig.analysis.detection import Listener, detect, nothing_detected
from gazerig.analysis.placing import each_source
from gazerig.core.progress import Progress, quietly
from gazerig.core.samples import Samples
from gazerig.gaze.scanpaths import OFFSET_COLUMNS, Scanpaths
from gazerig.proactive.linear import Floats
from gazerig.proactive.tasks.word_features import in_order, with_pupil
from gazerig.storage.dataset import DataSet, Place, Source
from gazerig.storage.schema import PAGE_KEY, SCHEMAS, TRIAL_KEY

_MOMENT_US = 100_000
_MOST_LOST = 0.2
_GLIDE = {name: SCHEMAS["fixations"][name] for name in PAGE_KEY} | dict.fromkeys(
    ("start_ms", "end_ms", "x_px", "y_px"), pl.Float64
)


def looks_of(data: DataSet, detector: str = "adaptive", progress: Progress = quietly) -> pl.DataFrame:
    """As `gazerig.fixations` gives them, each trial's in order of time, and with the pupil of `with_pupil`."""
    parts = list(each_source(data, partial(_fixations_and_glides, detector), progress))
    found = pl.concat([nothing_detected().fixations, *(own for own, _ in parts)], how="diagonal_relaxed")
    glides = [glide for _, own in parts for glide in own]
    if glides:
        found = _with_glides(found, pl.DataFrame(glides, _GLIDE, orient="row"))
    return with_pupil(in_order(Scanpaths(found, data.table("words"), data.table("areas")).fixations()), data)


def _fixations_and_glides(detector: str, source: Source, count: Listener) -> tuple[pl.DataFrame, list[tuple]]:
    moments: dict[tuple, list[Floats]] = defaultdict(list)

    def listen(place: Place, samples: Samples) -> None:
        moments[place.participant, place.trial, place.page].append(_moments(samples))

    found = detect(source, detector, listen, count, on_page=True).fixations
    spans = found.select(*PAGE_KEY, "start_ms", "end_ms").partition_by(
        PAGE_KEY, as_dict=True, include_key=False
    )
    return found, [
        (*page, *glide)
        for page, parts in moments.items()
        for glide in _glides(np.vstack(parts), spans[page].to_numpy() if page in spans else np.zeros((0, 2)))
    ]


def _moments(samples: Samples) -> Floats:
    """Each tenth of a second of the clock: its number, its samples, those with gaze, and their sums of x and y."""
    x_px, y_px = samples.gaze_px()
    is_seen, numbers = np.isfinite(x_px + y_px), samples.t_us // _MOMENT_US
    starts = np.flatnonzero(np.diff(numbers, prepend=numbers[:1] - 1))
    columns = (is_seen, np.where(is_seen, x_px, 0), np.where(is_seen, y_px, 0))
    sums = [np.add.reduceat(column, starts, dtype=float) for column in columns]
    return np.column_stack([numbers[starts], np.diff(starts, append=len(numbers)), *sums])


def _glides(moments: Floats, fixations_ms: Floats) -> list[list[float]]:
    """Moments with gaze and no fixation. One that stands alone may be a saccade."""
    numbers, merged = np.unique(moments[:, 0], return_inverse=True)
    count, seen, x_px, y_px = (np.bincount(merged, column) for column in moments[:, 1:].T)
    start_ms, end_ms = numbers * _MOMENT_US / 1000, (numbers + 1) * _MOMENT_US / 1000
    begun, ended = np.sort(fixations_ms, axis=0).T
    is_free = (begun.searchsorted(end_ms) == ended.searchsorted(start_ms)) & (
        seen >= (1 - _MOST_LOST) * count
    )
    free = numbers[is_free]
    kept = is_free & (np.isin(numbers - 1, free) | np.isin(numbers + 1, free))
    return np.column_stack([start_ms, end_ms, x_px / seen.clip(1), y_px / seen.clip(1)])[kept].tolist()


def _with_glides(fixations: pl.DataFrame, glides: pl.DataFrame) -> pl.DataFrame:
    """They take the tracker's offset from the fixations around them."""
    both = in_order(pl.concat([fixations, glides.with_columns(is_glide=True)], how="diagonal_relaxed"))
    return both.with_columns(
        pl.when("is_glide")
        .then(pl.col(name).forward_fill().backward_fill().over(TRIAL_KEY))
        .otherwise(name)
        .alias(name)
        for name in OFFSET_COLUMNS
        if name in both.columns
    )
