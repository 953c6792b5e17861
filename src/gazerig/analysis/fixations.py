"""From stored samples to a table of fixations on words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from gazerig.analysis.cleaning.corrections import apply_corrections, apply_given_lines, correction_steps
from gazerig.analysis.cleaning.durations import FixationStep, cut_at_durations, merge_short
from gazerig.analysis.cleaning.gaps import gap_table
from gazerig.analysis.cleaning.losses import Losses
from gazerig.analysis.cleaning.preprocessing import Corrections, Preprocessing
from gazerig.analysis.cleaning.rules import Cleaning
from gazerig.analysis.data import Data, open_data
from gazerig.analysis.detection import Detected, Listener, detect, nothing_detected
from gazerig.analysis.sample_quality import SampleQuality
from gazerig.analysis.scrolling import ON_SCREEN
from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, quietly
from gazerig.core.screen import Geometry
from gazerig.core.threads import Result, in_threads
from gazerig.gaze.sweeps import sweep_marks, with_sweeps
from gazerig.gaze.tables import Scanpaths, beside_given
from gazerig.storage.dataset import DataSet, Place, Source
from gazerig.storage.output import require_unused, write_csv
from gazerig.storage.schema import TRIAL_KEY, left_join

_FIRST_COLUMNS = [*TRIAL_KEY, "start_ms", "end_ms", "x_px", "y_px"]
_ABOUT_TRIALS = ("doc_id", "task", "experiment", "item", "condition", "label", "practice")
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
_LOSS_MS = 100  # that nothing is merged across, unless the rules name another
_CORRECTED = ("corrected_x_px", "corrected_y_px")


@dataclass(frozen=True)
class Placed:
    """What `place` gives. `fixations` is the table that users get; the other tables are empty unless asked for."""

    scanpaths: Scanpaths
    fixations: pl.DataFrame
    saccades: pl.DataFrame
    blinks: pl.DataFrame
    sample_quality: pl.DataFrame
    rules: Cleaning
    steps: list[FixationStep]
    """What each correction and rule did, for `count_steps`."""
    gaps: pl.DataFrame
    """Blinks and losses, with their `kind`, where the rules need them."""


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
    table = place(opened, steps, progress).fixations
    if out is not None:
        unused = [] if any(source.has_words for source in opened.sources) else [*_ABOUT_WORDS]
        unused += [*_OF_CLEANING] * (bool(unused) and table["left_out"].is_null().all())
        if unused and table["corrected_x_px"].eq_missing(table["x_px"]).all():
            unused += _CORRECTED
        unused += ["pupil"] * table["pupil"].is_null().all()
        unused += ["participant"] * opened.table("trials")["participant"].is_null().all()
        write_csv(Path(out), for_reading(table.drop(unused)))
    return table


def place(data: DataSet, steps: Preprocessing, progress: Progress, *, all_events: bool = False) -> Placed:
    """Detect fixations, place them on their stimuli, correct and clean them: the one way for tables and the report.

    `all_events` asks for saccades, blinks and the quality of the samples too.
    """
    rules = steps.cleaning
    needs_gaps = bool(rules.merges or rules.excludes)
    detected, qualities, losses = [nothing_detected()], [SampleQuality().table()], [Losses(0).table()]

    def look_through(source: Source, count: Listener) -> tuple[Detected, pl.DataFrame, pl.DataFrame]:
        quality, lost = SampleQuality(), Losses(rules.loss_ms or _LOSS_MS)
        listeners: list[SampleQuality | Losses] = [*[quality] * all_events, *[lost] * needs_gaps]

        adders = [listener.add for listener in listeners]
        found = detect(source, steps.detector, *adders, count, all_events=bool(listeners))
        for listener in listeners:
            listener.end_source(source)
        return found, quality.table(), lost.table()

    for found, quality, lost in each_source(data, look_through, progress):
        detected.append(found)
        qualities.append(quality)
        losses.append(lost)
    saccades, blinks = (
        pl.concat([getattr(found, kind) for found in detected]) for kind in ("saccades", "blinks")
    )
    scanpaths = scanpaths_of(data, detected, steps.correct_drift)
    gaps = gap_table(blinks, pl.concat(losses), scanpaths.given) if needs_gaps else pl.DataFrame()

    if steps.given_lines:
        apply_given_lines(scanpaths, *steps.given_lines)
    if steps.corrections:
        apply_corrections(scanpaths, steps.corrections)
    done = correction_steps(scanpaths, given=bool(steps.given_lines), corrected=bool(steps.corrections))
    done += merge_short(scanpaths, rules, gaps, data)
    # Before the cuts, or the fixation after a brief undersweep would pass for an accurate landing.
    marks = sweep_marks(scanpaths.course(), len(scanpaths.given))
    done += cut_at_durations(scanpaths, rules)

    table = beside_given(
        scanpaths.fixations(), marks.insert_column(0, pl.Series("duration_ms", scanpaths.durations_ms()))
    )
    table = with_trial_columns(table.select(*_FIRST_COLUMNS, pl.exclude(_FIRST_COLUMNS)), data)
    saccades, blinks = with_origin(with_sweeps(saccades, table), data), with_origin(blinks, data)
    return Placed(scanpaths, table, saccades, blinks, pl.concat(qualities), rules, done, gaps)


def refuse_idle_detector(data: DataSet, detector: str) -> None:
    if detector not in ("adaptive", "tracker") and all(
        len(source.table("fixations")) for source in data.sources
    ):
        raise InputError("This data comes with its fixations, so none are detected. Leave out --detector.")


def each_source(
    data: DataSet, job: Callable[[Source, Listener], Result], progress: Progress
) -> Iterator[Result]:
    """Sources are worked on side by side. A job passes each stretch of a trial to the listener, which counts trials."""
    # Counting a large file's trials would take a pass of its own, so only stored folders show a total.
    total = sum(len(source.table("trials")) for source in data.sources if source.path.is_dir())
    done = set()

    def count(place: Place) -> None:
        done.add(place[:2])
        progress(len(done), max(total, len(done)))

    return in_threads(lambda source, tell: job(source, lambda place, _: tell(place)), data.sources, count)


def detect_all(data: DataSet, detector: str, progress: Progress) -> list[Detected]:
    return list(each_source(data, lambda source, count: detect(source, detector, count), progress))


def scanpaths_of(data: DataSet, detected: list[Detected], correct_drift: bool) -> Scanpaths:
    found = pl.concat([part.fixations for part in (nothing_detected(), *detected)], how="diagonal_relaxed")
    if "on_page" in found.columns:  # only some of the recordings may have scrolled
        found = found.with_columns(
            pl.when(pl.col("on_page").is_null()).then(still).otherwise(name).alias(name)
            for name, still in zip(
                (*ON_SCREEN, "on_page"), (pl.col("x_px"), pl.col("y_px"), pl.lit(True)), strict=True
            )
        )
    return Scanpaths(found, data.table("words"), data.table("areas"), correct_drift=correct_drift)


def with_trial_columns(table: pl.DataFrame, data: DataSet) -> pl.DataFrame:
    """Add what is known of each trial, so that no join is needed to tell conditions, or practice, apart."""
    trials = data.table("trials")
    useful = [
        name
        for name in _ABOUT_TRIALS
        if name in trials.columns and name not in table.columns and trials[name].is_not_null().any()
    ]
    if not trials["practice"].any() and "practice" in useful:
        useful.remove("practice")
    joined = left_join(table, trials.select(*TRIAL_KEY, *useful))
    return with_origin(joined, data)


def with_origin(table: pl.DataFrame, data: DataSet) -> pl.DataFrame:
    """Add `simulated`, unless all the people are real."""
    if not data.simulated:
        return table
    people = data.table("trials").group_by("participant").agg(pl.col("simulated").any())
    return left_join(table.drop("simulated", strict=False), people, "participant")


def for_reading(table: pl.DataFrame) -> pl.DataFrame:
    """Without the digits that floating-point sums leave behind."""
    return table.with_columns(pl.col(pl.Float64).round(4))
