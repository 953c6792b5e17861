"""The report's tables of quality, by trial and by participant."""

from typing import Any

import polars as pl

from gazerig.analysis import flags
from gazerig.analysis.sample_quality import SampleQuality
from gazerig.analysis.trial_quality import trial_quality
from gazerig.core.page import Box
from gazerig.gaze.quality import Tally
from gazerig.reporting.gaze import RawGaze
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import TRIAL_KEY, inner_join, left_join

_TALLIED = {"samples": pl.Int64} | dict.fromkeys(("duration_s", "rate_hz", "lost_fraction"), pl.Float64)


def dots_view(dots: list[dict[str, Any]]) -> Box:
    """The targets of a check, with a margin in which their errors show."""
    x_px, y_px = ([dot[name] for dot in dots] for name in ("target_x_px", "target_y_px"))
    margin_px = max(100.0, (max(x_px) - min(x_px)) / 8)
    return Box(min(x_px) - margin_px, min(y_px) - margin_px, max(x_px) + margin_px, max(y_px) + margin_px)


def trial_table(
    data: DataSet, checks: pl.DataFrame, measured: pl.DataFrame, unmeasured: DataSet
) -> pl.DataFrame:
    """The trials of `measures`, and those whose fixations cannot be found, in order. `flags` becomes a list."""
    samples = SampleQuality()
    for source in unmeasured.sources:
        for place, block in source.stretches():
            if place.trial is not None:
                samples.add(place, block)
        samples.end_source(source)
    known = pl.concat([measured, trial_quality(unmeasured, checks, samples.table())], how="diagonal_relaxed")
    in_order = inner_join(data.table("trials").select(TRIAL_KEY), known)
    return in_order.with_columns(pl.col("flags").str.split(flags.SEPARATOR).fill_null([]))


def participant_quality(
    data: DataSet, gaze: RawGaze, trials: pl.DataFrame, checks: pl.DataFrame
) -> pl.DataFrame:
    """Time, rate and loss are of all samples, as in `info`; `accuracy_deg` is of the accepted validations."""
    fixations, noise = pl.col("fixations"), pl.col("precision_rms_deg")
    of_trials = trials.group_by("participant").agg(
        simulated=pl.col("simulated").any(),
        trials=pl.len(),
        flagged=(pl.col("flags").list.len() > 0).sum(),
        fixations=pl.when(fixations.count() > 0).then(fixations.sum()),
        mean_fixation_ms=(pl.col("mean_fixation_ms") * fixations).sum() / fixations.sum(),
        precision_rms_deg=(noise * pl.col("samples")).sum()
        / pl.col("samples").filter(noise.is_not_null()).sum(),
    )
    of_checks = checks.filter("accepted").group_by("participant").agg(pl.col("accuracy_deg").mean())
    of_events = (
        data.table("events")
        .group_by("participant")
        .agg(gaps=(pl.col("kind") == "gap").sum(), late_frames=(pl.col("kind") == "late_frame").sum())
    )
    names = dict.fromkeys([*trials["participant"], *gaze.of_participants])
    tallies = ((name, gaze.of_participants.get(name, Tally())) for name in names)
    rows = [
        (name, own.samples, own.duration_us / 1e6, own.rate_hz, own.lost_fraction) for name, own in tallies
    ]
    table = pl.DataFrame(rows, {"participant": pl.String} | _TALLIED, orient="row")
    for part in (of_trials, of_checks, of_events):
        table = left_join(table, part, "participant")
    return table.fill_nan(None).with_columns(
        pl.col("trials", "flagged", "gaps", "late_frames").fill_null(0),
        pl.when(pl.col("samples") > 0).then("duration_s"),
    )
