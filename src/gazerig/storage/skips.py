"""A trial whose stimulus the operator skipped is not complete."""

import polars as pl

from gazerig.core.scene import STIMULUS_KINDS
from gazerig.storage.schema import TRIAL_KEY, left_join

UNATTENDED = "unattended"
"""The value of a `skip` that only moves a run along where nobody can answer, as in the replay of a file."""


def with_skipped_incomplete(
    trials: pl.DataFrame, screens: pl.DataFrame, events: pl.DataFrame
) -> pl.DataFrame:
    """A skipped cross or question leaves the trial's gaze whole, and so does not count."""
    if not (events["kind"] == "skip").any():
        return trials
    # Up to 0.2.0 an unattended skip had no value. Nobody pressed a key in such a run.
    has_keys = (pl.col("kind") == "key").any().over("participant", "segment")
    by_operator = (pl.col("value") != UNATTENDED).fill_null(has_keys)
    skips = events.filter(by_operator, kind="skip").select(*TRIAL_KEY, "t_us")
    skipped = (
        screens.filter(pl.col("kind").is_in(STIMULUS_KINDS))
        .join(skips, on=TRIAL_KEY, nulls_equal=True)
        .filter(pl.col("t_us").is_between("start_us", "end_us", closed="left"))
        .select(*TRIAL_KEY, is_skipped=True)
        .unique()
    )
    joined = left_join(trials, skipped)
    return joined.with_columns(pl.col("complete") & pl.col("is_skipped").is_null()).drop("is_skipped")
