"""Data quality by check, trial and participant, and the rules that flag a trial."""

from typing import Any

import polars as pl

from gazerig.core.page import Box
from gazerig.gaze.quality import Tally
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import SCHEMAS, TRIAL_KEY
from gazerig.workflows.report.gaze import RawGaze
from gazerig.workflows.validations import with_checks

MAX_LOST_FRACTION = 0.2
MAX_NOISE_DEG = 1.0
MAX_ERROR_DEG = 1.0
MAX_DRIFT_DEG = 2.0
MIN_ON_WORDS_FRACTION = 0.5
RULES = (
    f"over {MAX_LOST_FRACTION:.0%} of its samples are lost",
    f"its noise is over {MAX_NOISE_DEG:g}°",
    f"the validation in force was off by over {MAX_ERROR_DEG:g}°",
    f"the last drift check since then was off by over {MAX_DRIFT_DEG:g}°",
    f"under {MIN_ON_WORDS_FRACTION:.0%} of its fixations are on its words",
    "it has no fixations",
    "the tracker fell silent during it",
    "it is unfinished",
)
MEASURED = {"fixations": pl.Int64} | dict.fromkeys(
    ("mean_fixation_ms", "precision_rms_deg", "on_words_fraction"), pl.Float64
)
_TALLIED = {"samples": pl.Int64} | dict.fromkeys(("duration_s", "rate_hz", "lost_fraction"), pl.Float64)


def dots_view(dots: list[dict[str, Any]]) -> Box:
    """The targets of a check, with a margin in which their errors show."""
    x_px, y_px = ([dot[name] for dot in dots] for name in ("target_x_px", "target_y_px"))
    margin_px = max(100.0, (max(x_px) - min(x_px)) / 8)
    return Box(min(x_px) - margin_px, min(y_px) - margin_px, max(x_px) + margin_px, max(y_px) + margin_px)


def trial_quality(data: DataSet, gaze: RawGaze, measured: pl.DataFrame, checks: pl.DataFrame) -> pl.DataFrame:
    """The stored trials with their quality and `flags`. `measured` lacks those whose fixations cannot be found."""
    gaps = data.table("events").filter(kind="gap").drop_nulls("trial").group_by(TRIAL_KEY).agg(gaps=pl.len())
    table = data.table("trials").select(list(SCHEMAS["trials"])).drop("segment", "end_us")
    for part in (_tally_table(gaze.of_trials, TRIAL_KEY), measured.select(*TRIAL_KEY, *MEASURED), gaps):
        table = table.join(part, on=TRIAL_KEY, how="left", nulls_equal=True, maintain_order="left")
    return with_checks(table, checks).with_columns(flags=_flags()).drop("start_us", "is_validated")


def _tally_table(tallies: dict[tuple, Tally], key: list[str]) -> pl.DataFrame:
    rows = [
        (*names, tally.samples, tally.duration_us / 1e6, tally.rate_hz, tally.lost_fraction)
        for names, tally in tallies.items()
    ]
    return pl.DataFrame(rows, dict.fromkeys(key, pl.String) | _TALLIED, orient="row")


def _flags() -> pl.Expr:
    """The reasons, in the order of `RULES`."""
    lost, on_words = pl.col("lost_fraction"), pl.col("on_words_fraction")
    noise, error, drift = pl.col("precision_rms_deg"), pl.col("accuracy_deg"), pl.col("drift_deg")

    def percent(share: pl.Expr) -> pl.Expr:
        return (100 * share).round(1)

    reasons = [
        (lost > MAX_LOST_FRACTION, pl.format("{}% lost", percent(lost))),
        (noise > MAX_NOISE_DEG, pl.format("noise of {}°", noise.round(2))),
        (error > MAX_ERROR_DEG, pl.format("validation off by {}°", error.round(2))),
        (pl.col("is_validated") & error.is_null(), pl.lit("no gaze in the validation")),
        (drift > MAX_DRIFT_DEG, pl.format("drift of {}°", drift.round(2))),
        (on_words < MIN_ON_WORDS_FRACTION, pl.format("{}% on words", percent(on_words))),
        (pl.col("fixations") == 0, pl.lit("no fixations")),
        (pl.col("gaps") > 0, pl.lit("the tracker fell silent")),
        (~pl.col("complete"), pl.lit("unfinished")),
    ]
    return pl.concat_list(pl.when(holds).then(reason) for holds, reason in reasons).list.drop_nulls()


def participant_quality(
    data: DataSet, gaze: RawGaze, trials: pl.DataFrame, checks: pl.DataFrame
) -> pl.DataFrame:
    """Time, rate and loss are of all samples, as in `info`; `accuracy_deg` is of the accepted validations."""
    fixations, noise = pl.col("fixations"), pl.col("precision_rms_deg")
    of_trials = trials.group_by("participant").agg(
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
    names = dict.fromkeys([*gaze.of_participants, *trials["participant"]])
    table = _tally_table(
        {(name,): gaze.of_participants.get(name, Tally()) for name in names}, ["participant"]
    )
    for part in (of_trials, of_checks, of_events):
        table = table.join(part, on="participant", how="left", nulls_equal=True, maintain_order="left")
    return table.fill_nan(None).with_columns(
        pl.col("trials", "flagged", "gaps", "late_frames").fill_null(0),
        pl.when(pl.col("samples") > 0).then("duration_s"),
    )
