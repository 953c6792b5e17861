"""Detects fixations, places them on their stimuli, corrects and cleans them: the one way for tables and the report."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple, Protocol

import polars as pl

from gazerig.analysis.cleaning.corrections import apply_corrections, apply_given_lines, correction_steps
from gazerig.analysis.cleaning.durations import FixationStep, cut_at_durations, merge_short, merges_for
from gazerig.analysis.cleaning.gaps import gap_table
from gazerig.analysis.cleaning.losses import Losses
from gazerig.analysis.cleaning.preprocessing import Preprocessing
from gazerig.analysis.cleaning.rules import Cleaning, Merge
from gazerig.analysis.detection import Detected, Listener, detect, nothing_detected
from gazerig.analysis.sample_quality import SampleQuality
from gazerig.analysis.scrolling import ON_SCREEN
from gazerig.core.errors import InputError
from gazerig.core.progress import Progress
from gazerig.core.samples import Samples
from gazerig.core.threads import Result, in_threads
from gazerig.gaze.scanpaths import Scanpaths
from gazerig.gaze.sweeps import sweep_marks, with_sweeps
from gazerig.gaze.tables import beside_given
from gazerig.storage.dataset import DataSet, Place, Source
from gazerig.storage.schema import TRIAL_KEY

BATCH_FIXATIONS = 20_000
"""Enough to make a batch's fixed cost small, in about 20 MB of tables and working copies."""
_FIRST_COLUMNS = [*TRIAL_KEY, "start_ms", "end_ms", "x_px", "y_px"]
_LOSS_MS = 100  # that nothing is merged across, unless the rules name another


@dataclass(frozen=True)
class Placed:
    """A batch of whole participants, whose sources are `data`."""

    data: DataSet
    scanpaths: Scanpaths
    fixations: pl.DataFrame
    saccades: pl.DataFrame
    blinks: pl.DataFrame
    sample_quality: pl.DataFrame
    rules: Cleaning
    steps: list[FixationStep]
    """What each correction and rule did."""
    gaps: pl.DataFrame
    """Blinks and losses, with their `kind`, where the rules need them."""
    overhearers: list[Any]


class Overhearer(Protocol):
    """Is given all of one source's samples while they are read for detection, in that thread."""

    def add(self, place: Place, samples: Samples) -> None: ...

    def end_source(self, source: Source) -> None: ...


class _Found(NamedTuple):
    source: Source
    events: Detected
    sample_quality: pl.DataFrame
    losses: pl.DataFrame
    overhearer: Overhearer | None


def place(
    data: DataSet,
    steps: Preprocessing,
    progress: Progress,
    take: Callable[[Placed], None],
    *,
    all_events: bool = False,
    new_overhearer: Callable[[], Overhearer] | None = None,
) -> None:
    """Hand `take` the study in order, as one batch or more, while other threads go on detecting.

    `all_events` asks for saccades, blinks and the quality of the samples too.
    """
    rules, data = steps.cleaning, data.in_shards()
    needs_gaps = bool(rules.merges or rules.excludes)
    merges, ends = merges_for(data, rules), _batch_ends(data, steps)

    def look_through(source: Source, count: Listener) -> _Found:
        quality, lost = SampleQuality(), Losses(rules.loss_ms or _LOSS_MS)
        listeners: list[SampleQuality | Losses] = [*[quality] * all_events, *[lost] * needs_gaps]
        adders = [listener.add for listener in listeners]
        overhearer = new_overhearer() if new_overhearer else None
        events = detect(
            source,
            steps.detector,
            *adders,
            count,
            all_events=bool(listeners),
            overhear=overhearer.add if overhearer else None,
        )
        for listener in filter(None, [*listeners, overhearer]):
            listener.end_source(source)
        return _Found(source, events, quality.table(), lost.table(), overhearer)

    batch: list[_Found] = []
    with closing(each_source(data, look_through, progress)) as results:
        for number, found in enumerate(results):
            batch.append(found)
            if number in ends and sum(len(each.events.fixations) for each in batch) >= BATCH_FIXATIONS:
                take(_placed(batch, steps, merges))
                batch = []
    take(_placed(batch, steps, merges))


def _batch_ends(data: DataSet, steps: Preprocessing) -> set[int]:
    """The sources, bar the last, after which a batch may end with no effect on any result."""
    if len(data.sources) < 2 or steps.corrections or steps.given_lines:
        return set()  # lines are checked against all fixations
    if len({source.table("views").is_empty() for source in data.sources}) > 1:
        return set()  # still pages get more columns beside ones that scroll
    people = [set(source.table("trials")["participant"]) for source in data.sources]
    last_of = {person: number for number, own in enumerate(people) for person in own}
    reaches = accumulate((max(map(last_of.__getitem__, own), default=0) for own in people[:-1]), max)
    return {number for number, reach in enumerate(reaches) if reach <= number}


def _placed(batch: Sequence[_Found], steps: Preprocessing, merges: Sequence[Merge]) -> Placed:
    rules, data = steps.cleaning, DataSet([found.source for found in batch])
    detected = [nothing_detected(), *(found.events for found in batch)]
    saccades, blinks = (
        pl.concat([getattr(events, kind) for events in detected]) for kind in ("saccades", "blinks")
    )
    quality = pl.concat([SampleQuality().table(), *(found.sample_quality for found in batch)])
    scanpaths, gaps = scanpaths_of(data, detected, steps.correct_drift), pl.DataFrame()
    if rules.merges or rules.excludes:
        losses = pl.concat([Losses(0).table(), *(found.losses for found in batch)])
        gaps = gap_table(blinks, losses, scanpaths.given)

    if steps.given_lines:
        apply_given_lines(scanpaths, *steps.given_lines)
    if steps.corrections:
        apply_corrections(scanpaths, steps.corrections)
    done = correction_steps(scanpaths, given=bool(steps.given_lines), corrected=bool(steps.corrections))
    done += merge_short(scanpaths, merges, gaps, data)
    # Before the cuts, or the fixation after a brief undersweep would pass for an accurate landing.
    marks = sweep_marks(scanpaths.course(), len(scanpaths.given))
    done += cut_at_durations(scanpaths, rules)

    table = beside_given(
        scanpaths.fixations(), marks.insert_column(0, pl.Series("duration_ms", scanpaths.durations_ms()))
    )
    table = table.select(*_FIRST_COLUMNS, pl.exclude(_FIRST_COLUMNS))
    saccades, overhearers = with_sweeps(saccades, table), [found.overhearer for found in batch]
    return Placed(data, scanpaths, table, saccades, blinks, quality, rules, done, gaps, overhearers)


def refuse_idle_detector(data: DataSet, detector: str) -> None:
    if detector not in ("adaptive", "tracker") and all(
        len(source.table("fixations")) for source in data.sources
    ):
        raise InputError("This data comes with its fixations, so none are detected. Leave out --detector.")


def each_source(
    data: DataSet, job: Callable[[Source, Listener], Result], progress: Progress
) -> Generator[Result, None, None]:
    """Sources and their shards are worked on side by side. A job passes each stretch of a trial to the listener."""
    sources = data.in_shards().sources
    # Counting a large file's trials would take a pass of its own, so only stored folders show a total.
    total = sum(len(source.table("trials")) for source in sources if source.path.is_dir())
    done = set()

    def count(place: Place) -> None:
        done.add(place[:2])
        progress(len(done), max(total, len(done)))

    return in_threads(lambda source, tell: job(source, lambda place, _: tell(place)), sources, count)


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
