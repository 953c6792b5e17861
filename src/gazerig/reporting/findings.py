"""The numbers in a report, from which both the page and the figures are drawn."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from gazerig.analysis.cleaning.counts import methods_paragraph
from gazerig.analysis.cleaning.preprocessing import Preprocessing
from gazerig.analysis.detection import TRACKER
from gazerig.analysis.display_changes import note_seen_changes
from gazerig.analysis.info import summarise
from gazerig.analysis.measuring import measure
from gazerig.analysis.placing import Placed, refuse_idle_detector
from gazerig.analysis.validations import checks_of
from gazerig.core.progress import Progress, notes, quietly
from gazerig.live.summary import score_summary
from gazerig.proactive.folds import numbered
from gazerig.proactive.mode.held_out import HeldOut, can_hold_out, classify_held_out, reader_folds
from gazerig.proactive.tasks.baselines import COMMONEST, Baselines
from gazerig.proactive.tasks.reading_mode import trials_with_tasks, with_persons
from gazerig.reporting import quality
from gazerig.reporting.curves import BUSCHER, Curve, with_curves
from gazerig.reporting.gaze import RawGaze, SourceGaze
from gazerig.reporting.interest import Interests, interests_of
from gazerig.reporting.lines import AppliedCorrection, applied_corrections, trial_ids, with_review_columns
from gazerig.reporting.models import Models, Named, opened_models
from gazerig.reporting.pages import PageView, page_views
from gazerig.reporting.scrolling import scrolling_by_page, unplaced_fixations
from gazerig.reporting.verdicts import ModeVerdict, mode_verdicts
from gazerig.storage.dataset import DataSet, Source
from gazerig.storage.schema import PAGE_KEY, TRIAL_KEY, left_join

_AUTOMATIC = Preprocessing()
_DRAWN = (
    *("start_ms", "end_ms", "duration_ms", "x_px", "y_px", "corrected_x_px", "corrected_y_px"),
    *("line", "word_index", "line_probability", "line_source", "left_out", "uncorrected_line", "is_on_cross"),
)


@dataclass(frozen=True)
class Findings:
    """`remarks` are what a reader of the numbers must know. Each page's fixations have a column for each curve."""

    data: DataSet
    summary: dict[str, Any]
    participants: pl.DataFrame
    trials: pl.DataFrame
    checks: pl.DataFrame
    fixation_counts: pl.DataFrame
    """`count`, by `participant` and `left_out`."""
    corrections: list[AppliedCorrection]
    mode_features: pl.DataFrame
    pages: list[PageView]
    curves: list[Curve]
    interests: Interests
    remarks: list[str]
    trial_ids: dict[tuple, str]
    methods: str

    @classmethod
    def of(
        cls,
        data: DataSet,
        progress: Progress = quietly,
        models: Models = (),
        trust: Collection[str] = (),
        steps: Preprocessing = _AUTOMATIC,
    ) -> "Findings":
        named, remarks = opened_models(models, trust), data.notes
        usable, lacking = _by_geometry(data, steps.detector, remarks)
        checks = checks_of(data)
        refuse_idle_detector(data, steps.detector)
        batches, gaze = list[_Batch](), RawGaze()

        def keep(placed: Placed) -> None:
            batches.append(_Batch.of(placed, steps, named))
            for heard in placed.overhearers:
                gaze.add(heard)

        measured = measure(usable, steps, progress, watch=keep, new_overhearer=SourceGaze)
        for source in lacking.sources:
            gaze.add(SourceGaze.of(source))
        note_seen_changes(measured.trials)
        drawn, unplaced, mode_features = (
            pl.concat([getattr(batch, name) for batch in batches], how="diagonal_relaxed")
            for name in ("drawn", "unplaced", "mode_features")
        )
        curves = dict.fromkeys(curve for batch in batches for curve in batch.curves)
        scrolling = scrolling_by_page(data, gaze.traces, unplaced)
        reading = drawn.group_by(TRIAL_KEY).agg(reading_fraction=pl.col("is_reading").mean())
        trials = left_join(quality.trial_table(data, checks, measured.trials, lacking), reading)
        ids = trial_ids(trials, drawn.clear(), lacking.table("words").clear())
        return cls(
            data,
            summarise(data, gaze.of_participants),
            quality.participant_quality(data, gaze, trials, checks),
            trials,
            checks,
            pl.concat(batch.fixation_counts for batch in batches),
            [each for batch in batches for each in batch.corrections],
            with_persons(mode_features, data),
            page_views(data, trials, drawn, measured, gaze.traces, scrolling),
            sorted(
                curves, key=lambda curve: (curve == BUSCHER, all(curve.credit != own.credit for own in named))
            ),
            interests_of(usable, [batch.data for batch in batches], named, remarks),
            [_without_folders(remark, data) for remark in remarks],
            ids | {key: each for batch in batches for key, each in batch.trial_ids.items()},
            methods_paragraph(measured.cleaning),
        )

    @cached_property
    def reading_mode(self) -> HeldOut | None:
        return classify_held_out(self.mode_features) if can_hold_out(self.mode_features) else None

    @cached_property
    def reading_mode_baseline(self) -> tuple[str, float]:
        """The name and accuracy of the best guess without gaze, in the folds of `reading_mode`."""
        assert self.reading_mode
        trials = self.reading_mode.trials
        tasks = numbered(trials["task"])
        found = Baselines(trials, tasks, 0).held_out_shares(reader_folds(trials, "task"))
        accuracies = {COMMONEST: max(trials["task"].unique_counts()) / len(trials)} | {
            name: float((shares.argmax(axis=1) == tasks).mean()) for name, shares in found.items()
        }
        return max(accuracies.items(), key=lambda each: each[1])

    @cached_property
    def verdicts(self) -> dict[tuple, ModeVerdict]:
        of_model = {key: interest.verdict for key, interest in self.interests.items() if interest.verdict}
        return mode_verdicts(self.trials, self.reading_mode, of_model)

    @cached_property
    def left_out(self) -> dict[str, int]:
        """How many fixations were left out, for each reason."""
        reasons = self.fixation_counts.drop_nulls("left_out").group_by("left_out").agg(pl.col("count").sum())
        return dict(reasons.sort("count", "left_out", descending=True).iter_rows())

    @property
    def unplaced(self) -> int:
        """How many fixations have no place on their page."""
        return sum(len(view.scrolling.unplaced) for view in self.pages if view.scrolling)

    @cached_property
    def live_models(self) -> list[dict[str, Any]]:
        """The rows of `score_summary` that have labels."""
        scores = left_join(self.data.table("scores"), self.trials.select(*TRIAL_KEY, "simulated"))
        return (
            score_summary(scores, self.data).filter(pl.col("labelled") > 0).to_dicts() if len(scores) else []
        )

    def curves_of(self, view: PageView) -> list[Curve]:
        return [curve for curve in self.curves if view.fixations[curve.credit].count()]


class _Batch(NamedTuple):
    """What a report keeps of one."""

    data: DataSet
    drawn: pl.DataFrame
    curves: list[Curve]
    unplaced: pl.DataFrame
    fixation_counts: pl.DataFrame
    mode_features: pl.DataFrame
    corrections: list[AppliedCorrection]
    trial_ids: dict[tuple, str]

    @classmethod
    def of(cls, placed: Placed, steps: Preprocessing, models: list[Named]) -> "_Batch":
        data, fixations = placed.data, placed.fixations
        found = with_review_columns(placed, steps).filter(
            pl.col("trial").is_not_null(), (pl.col("x_px") + pl.col("y_px")).is_finite()
        )
        return cls(
            data,
            *with_curves(found.select(*PAGE_KEY, *_DRAWN).sort(*PAGE_KEY, "start_ms"), data, models),
            unplaced_fixations(fixations),
            fixations.group_by("participant", "left_out").len("count"),
            trials_with_tasks(data, fixations),
            applied_corrections(fixations),
            trial_ids(data.table("trials"), placed.scanpaths.given, data.table("words")),
        )


def _by_geometry(data: DataSet, detector: str, remarks: list[str]) -> tuple[DataSet, DataSet]:
    """The sources that have fixations, or the geometry to find them; and the others."""
    lacking = [
        source
        for source in data.sources
        if source.manifest.screen_for_degrees.missing_flags() and not _has_fixations(source, detector)
    ]
    if flags := dict.fromkeys(flag for source in lacking for flag in source.manifest.screen.missing_flags()):
        remarks.append(f"Fixations need the screen's geometry. Give your own values for {' '.join(flags)}.")
        notes.warning(remarks[-1])
    return DataSet([source for source in data.sources if source not in lacking]), DataSet(lacking)


def _has_fixations(source: Source, detector: str) -> bool:
    """Whether it needs none to be detected."""
    if len(source.table("fixations")):
        return True
    has_trackers = not source.table("tracker_fixations").is_empty()
    return has_trackers and (detector == TRACKER or next(source.stretches(), None) is None)


def _without_folders(remark: str, data: DataSet) -> str:
    """A report is passed on, and must not tell where its data was kept."""
    telling = [
        source.path for source in data.sources if source.path.is_absolute() or ".." in source.path.parts
    ]
    paths = {path for whole in telling for path in (whole, *whole.parents) if path.name}
    for path in sorted(paths, key=lambda path: -len(path.parts)):
        remark = remark.replace(str(path), path.name)
    return remark
