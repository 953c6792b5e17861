"""The table of fixations on words."""

from pathlib import Path

import polars as pl

from gazerig.analysis.cleaning.preprocessing import Corrections, Preprocessing
from gazerig.analysis.cleaning.rules import Cleaning
from gazerig.analysis.data import Data, open_data
from gazerig.analysis.long_table import stacked
from gazerig.analysis.placing import place, refuse_idle_detector
from gazerig.analysis.trial_columns import TrialColumns
from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, quietly
from gazerig.core.screen import Geometry
from gazerig.storage.output import require_unused, write_csv

_ABOUT_WORDS = (
    "page",
    "line",
    "word_index",
    "word",
    "line_probability",
    "drift_px",
    "line_source",
    "line_final",
    "return_sweep",
    "undersweep",
)
_OF_CLEANING = ("left_out", "duration_ms")
_CORRECTED = ("corrected_x_px", "corrected_y_px")


def fixations(
    data: Data,
    out: str | Path | None = None,
    *,
    screen: Geometry | None = None,
    detector: str = "adaptive",
    correct_drift: bool = True,
    corrections: Corrections = None,
    line_column: str | None = None,
    first_line: int | None = None,
    clean: str | Cleaning | None = None,
    progress: Progress = quietly,
) -> pl.DataFrame:
    """Detect the fixations on every stimulus, and the words that they are on.

    Parameters
    ----------
    data : path, DataFrame, DataSet or a list of those
        A recording or data set, a tracker's export, a table of gaze, or a folder of them.
    out : path, optional
        A new CSV file to write. Columns that the data has no use for are left out of it.
    screen : Screen, optional
        Replaces or completes the geometry that the data holds.
    detector : {"adaptive", "ivt", "idt", "tracker"}
    correct_drift : bool
        Without it, a fixation stays where it was measured, and is on the word whose box or space holds it.
    corrections : path, DataFrame or a list of those, optional
        Rows of `participant, trial, start_ms, line`, as the report saves them. The line counts from 0, or is "discard".
    line_column : str, optional
        A column of the given fixations that holds their lines, to use in place of the automatic ones.
    first_line : {0, 1}, optional
        What that column calls a page's top line. The number below it discards a fixation.
    clean : str or Cleaning, optional
        "usual", rules such as "usual,max_ms=1200" or "min_ms=80", or a `Cleaning`. By default nothing is cleaned.
        Only merging and cutting act here; `measures` also excludes, and counts each step.
    progress : callable, optional
        Called with the trials done and the trials in all.

    Returns
    -------
    DataFrame
        `participant, trial, start_ms, end_ms, x_px, y_px`, then `page, pupil, line, word_index, word,
        line_probability, drift_px, corrected_x_px, corrected_y_px, line_source, left_out, duration_ms,
        line_final, return_sweep, undersweep` and what is known of the trial.
        `x_px` and `y_px` are as measured. Times are on the data's own time base, and the end is
        the last sample's time. Off the text, the word is null. Where pages scroll, places are the page's,
        and `screen_x_px, screen_y_px, on_page` are added.

    Examples
    --------
    >>> import polars as pl
    >>> gaze = pl.DataFrame({"t_ms": range(0, 600, 4), "x_px": [400] * 75 + [700] * 75, "y_px": 300})
    >>> gazerig.fixations(gaze, screen=gazerig.Screen())["x_px"].to_list()
    [400.0, 700.0]
    """
    require_unused(out)
    steps = Preprocessing.of(
        detector=detector,
        correct_drift=correct_drift,
        corrections=corrections,
        line_column=line_column,
        first_line=first_line,
        clean=clean,
    )
    if (steps.cleaning.excludes or steps.cleaning.changes) and not (
        steps.cleaning.merges or steps.cleaning.min_ms or steps.cleaning.max_ms
    ):
        raise InputError(
            "Blinks, losses and display changes exclude words and regions, which `measures` gives. Leave out --clean."
        )
    opened = open_data(data, screen)
    refuse_idle_detector(opened, detector)
    batches: list[pl.DataFrame] = []
    place(opened, steps, progress, lambda placed: batches.append(placed.fixations))
    table = TrialColumns(opened).added_to(stacked(batches, "line"))
    if out is not None:
        unused = [] if any(source.has_words for source in opened.sources) else [*_ABOUT_WORDS]
        unused += [*_OF_CLEANING] * (bool(unused) and table["left_out"].is_null().all())
        if unused and table["corrected_x_px"].eq_missing(table["x_px"]).all():
            unused += _CORRECTED
        unused += ["pupil"] * table["pupil"].is_null().all()
        unused += ["participant"] * opened.table("trials")["participant"].is_null().all()
        write_csv(Path(out), for_reading(table.drop(unused)))
    return table


def for_reading(table: pl.DataFrame) -> pl.DataFrame:
    """Without the digits that floating-point sums leave behind."""
    return table.with_columns(pl.col(pl.Float64).round(4))
