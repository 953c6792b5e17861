"""From stored samples to a table of fixations on words."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl

from gazerig.core.screen import Geometry
from gazerig.gaze.events import Events, make_detector
from gazerig.gaze.words import OFF_TEXT, nearest_words
from gazerig.storage.dataset import Place, Source
from gazerig.storage.output import require_unused, write_csv
from gazerig.storage.schema import BOX_COLUMNS, PAGE_KEY, TRIAL_KEY, table_from_rows
from gazerig.workflows.data import Data, open_data
from gazerig.workflows.progress import Progress, quietly

_TIMES_AND_PLACES = ["start_ms", "end_ms", "x_px", "y_px"]


def fixations(
    data: Data,
    out: str | Path | None = None,
    *,
    screen: Geometry | None = None,
    detector: str = "adaptive",
    progress: Progress = quietly,
) -> pl.DataFrame:
    """Detect the fixations on every stimulus, and the words that they are on.

    Parameters
    ----------
    out : path, optional
        A new CSV file to write. Columns that the data has no use for are left out of it.
    screen : Screen, optional
        Needed when the data does not hold its own geometry.

    Returns
    -------
    DataFrame
        `participant, trial, start_ms, end_ms, x_px, y_px, page, word_index, word`. Times are on the data's
        own time base, and the end is the last sample's time. Off the text, the word is null.
    """
    if out is not None:
        require_unused(Path(out))
    opened = open_data(data, screen)
    trial_count, done = len(opened.table("trials")), set()
    tables = [_on_words([], table_from_rows("words", []))]
    for source in opened.sources:
        found = []
        for place, events in _events_by_place(source, detector):
            found.append((place, events.fixations))
            done.add((place.participant, place.trial))
            progress(len(done), trial_count)
        tables.append(_on_words(found, source.table("words")))
    table = pl.concat(tables)
    if out is not None:
        unused = [] if any(source.has_words for source in opened.sources) else ["page", "word_index", "word"]
        if opened.table("trials")["participant"].is_null().all():
            unused.append("participant")
        write_csv(Path(out), table.drop(unused).with_columns(pl.col("x_px", "y_px").round(2)))
    return table


def _events_by_place(source: Source, detector_name: str) -> Iterator[tuple[Place, Events]]:
    """Each showing of a page is detected by itself, so that no fixation spans two screens."""
    screen = source.manifest.screen.complete(f"Finding fixations in {source.path}")
    detector = make_detector(screen, detector_name)
    for place, pieces in groupby(source.stretches(), key=lambda stretch: stretch[0]):
        if place.trial is not None:
            yield (
                place,
                Events.concatenate([*(detector.feed(samples) for _, samples in pieces), detector.flush()]),
            )


def _on_words(found: list[tuple[Place, np.ndarray]], words: pl.DataFrame) -> pl.DataFrame:
    boxes = words.select(BOX_COLUMNS).to_numpy()
    pages = words.with_row_index("row").group_by(PAGE_KEY).agg(first=pl.col("row").min(), count=pl.len())
    spans = {tuple(key): (first, first + count) for *key, first, count in pages.iter_rows()}
    word_rows = [np.empty(0, np.int64)]
    for place, rows in found:
        first, end = spans.get(place[:3], (0, 0))
        nearest = (
            nearest_words(rows["x_px"], rows["y_px"], boxes[first:end])
            if end
            else np.full(len(rows), OFF_TEXT)
        )
        word_rows.append(np.where(nearest == OFF_TEXT, len(words), first + nearest))

    events = np.concatenate([Events.concatenate([]).fixations, *(rows for _, rows in found)])
    places = table_from_rows("screens", [place._asdict() for place, _ in found]).select(PAGE_KEY)
    words_or_none = pl.concat([words, words.clear(1)]).select("word_index", "word")
    return (
        places[np.repeat(np.arange(len(found)), [len(rows) for _, rows in found])]
        .hstack(words_or_none[np.concatenate(word_rows)])
        .with_columns(
            start_ms=events["start_us"] / 1000,
            end_ms=events["end_us"] / 1000,
            x_px=events["x_px"].astype(float),
            y_px=events["y_px"].astype(float),
        )
        .select(*TRIAL_KEY, *_TIMES_AND_PLACES, "page", "word_index", "word")
    )
