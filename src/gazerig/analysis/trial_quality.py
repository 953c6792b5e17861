"""The tables of trials and participants: the design, and the quality of the data that the measures stand on."""

from functools import reduce

import polars as pl

from gazerig.analysis.flags import flags
from gazerig.analysis.validations import with_checks
from gazerig.core.scene import STIMULUS_KINDS
from gazerig.gaze.tables import runs
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import SCHEMAS, TRIAL_KEY, left_join

_FIXATION_MEANS = ("mean_fixation_ms", "on_words_fraction", "line_confidence", "word_confidence", "drift_px")
_EVENT_QUALITY = {"fixations": pl.UInt32, **dict.fromkeys(_FIXATION_MEANS, pl.Float64), "blinks": pl.UInt32}


def event_quality(
    data: DataSet,
    samples: pl.DataFrame,
    fixations: pl.DataFrame,
    blinks: pl.DataFrame,
    words: pl.DataFrame,
    word_confidence: pl.DataFrame,
) -> pl.DataFrame:
    """What each trial's fixations and blinks tell. Without samples, only the tracker can tell its blinks."""
    kept = fixations.filter(pl.col("left_out").is_null())
    by_fixations = kept.group_by(TRIAL_KEY).agg(
        fixations=pl.len(),
        mean_fixation_ms=pl.col("duration_ms").mean(),
        on_words_fraction=pl.col("word_index").is_not_null().mean(),
        line_confidence=pl.col("line_probability").mean(),
        drift_px=pl.col("drift_px").abs().mean(),
    )
    tables = [
        data.table("trials").select(TRIAL_KEY),
        samples.select(*TRIAL_KEY, "samples"),
        by_fixations,
        word_confidence,
        blinks.group_by(TRIAL_KEY).agg(blinks=pl.len()),
        runs(words, TRIAL_KEY)[0].unique().with_columns(has_words=True),
    ]
    blinkers = data.table("tracker_blinks")["participant"].unique()
    tracker_tells_blinks = pl.col("participant").is_in(blinkers.implode(), nulls_equal=True)
    filled = reduce(left_join, tables).with_columns(
        pl.col("fixations").fill_null(0),
        pl.when((pl.col("samples") > 0) | tracker_tells_blinks).then(pl.col("blinks").fill_null(0)),
        pl.when("has_words").then("on_words_fraction"),
    )
    return filled.select(*TRIAL_KEY, *_EVENT_QUALITY)


def trial_quality(
    data: DataSet, checks: pl.DataFrame, samples: pl.DataFrame, events: pl.DataFrame | None = None
) -> pl.DataFrame:
    """From `checks_of`, `SampleQuality.table` and `event_quality`. Without the last, nothing is known of the fixations."""
    trials = data.table("trials")
    if events is None:
        events = trials.select(
            *TRIAL_KEY, *(pl.lit(None, kind).alias(name) for name, kind in _EVENT_QUALITY.items())
        )
    gaps = data.table("events").filter(kind="gap").drop_nulls("trial").group_by(TRIAL_KEY).agg(gaps=pl.len())
    own = [name for name in trials.columns if name not in (*SCHEMAS["trials"], "simulated")]
    table = with_checks(reduce(left_join, [trials.drop(own), samples, events, _outcomes(data), gaps]), checks)
    table = table.with_columns(flags=flags()).drop("start_us", "end_us", "segment", "gaps", "is_validated")
    if not own:
        return table
    if "correct" in own and table["correct"].is_null().all():  # the experiment's own scoring
        table = table.drop("correct")
    return with_variables(table, trials.select(*TRIAL_KEY, *own))


def with_variables(table: pl.DataFrame, variables: pl.DataFrame) -> pl.DataFrame:
    """Join trials' `variables`. One whose name the table uses gets "var_" before it."""
    names = {name: name for name in variables.columns if name not in TRIAL_KEY}
    for name in names.keys() & set(table.columns):
        while names[name] in table.columns or names[name] in variables.columns:
            names[name] = f"var_{names[name]}"
    return left_join(table, variables.rename(names))


def participant_quality(trials: pl.DataFrame, checks: pl.DataFrame) -> pl.DataFrame:
    def weighted(name: str, by: str) -> pl.Expr:
        weight = pl.when(pl.col(name).is_not_null()).then(pl.col(by))
        return ((pl.col(name) * weight).sum() / weight.sum()).fill_nan(None).alias(name)

    table = trials.group_by("participant", maintain_order=True).agg(
        pl.col("simulated").any(),
        pl.len().alias("trials"),
        pl.col("flags").count().alias("flagged"),
        pl.col("samples", "duration_s", "fixations").sum(),
        pl.when(pl.col("blinks").count() > 0).then(pl.col("blinks").sum()).alias("blinks"),
        weighted("rate_hz", "samples"),
        weighted("lost_fraction", "duration_s"),
        weighted("precision_rms_deg", "samples"),
        *(weighted(name, "fixations") for name in _FIXATION_MEANS),
    )
    accuracy = checks.filter("accepted").group_by("participant").agg(pl.col("accuracy_deg").mean())
    return left_join(table, accuracy, "participant")


def _outcomes(data: DataSet) -> pl.DataFrame:
    """Whether each trial's answers were all right, and how often its stimulus was taken away and brought back."""
    is_stimulus = pl.col("kind").is_in(STIMULUS_KINDS)
    showings = (is_stimulus & ~is_stimulus.shift(fill_value=False)).sum().cast(pl.Int64)
    hidden = data.table("screens").group_by(TRIAL_KEY).agg(interruptions=(showings - 1).clip(0))
    scored = data.table("responses").drop_nulls("correct").group_by(TRIAL_KEY).agg(pl.col("correct").all())
    return hidden.join(scored, on=TRIAL_KEY, how="full", coalesce=True, nulls_equal=True)
