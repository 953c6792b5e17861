"""The validations and drift checks of a recording, and which of them was in force in each trial."""

import polars as pl

from gazerig.storage.dataset import DataSet

_CHECK_KEY = ["participant", "segment", "check"]


def checks_of(data: DataSet) -> pl.DataFrame:
    """A row for each validation and drift check, with means over its `dots`."""
    places = "target_x_px", "target_y_px", "gaze_x_px", "gaze_y_px"
    return (
        data.table("validations")
        .fill_nan(None)
        .group_by(_CHECK_KEY, maintain_order=True)
        .agg(
            pl.col("kind", "accepted", "t_us").first(),
            pl.col("accuracy_deg", "precision_rms_deg", "lost_fraction").mean(),
            worst_deg=pl.col("accuracy_deg").max(),
            dots=pl.struct(*places, "accuracy_deg"),
        )
        .with_columns(number=pl.int_range(1, pl.len() + 1).over("participant"))
    )


def with_checks(trials: pl.DataFrame, checks: pl.DataFrame) -> pl.DataFrame:
    """Add the accuracy of the last accepted validation, and of the last drift check after that."""
    is_drift = pl.col("kind") == "drift_check"
    standing = checks.filter(is_drift | pl.col("accepted")).sort("t_us").rename({"t_us": "start_us"})
    validations = standing.filter(~is_drift).select(
        "participant", "start_us", "accuracy_deg", is_validated=True
    )
    drifts = standing.select("participant", "start_us", drift_deg=pl.when(is_drift).then("accuracy_deg"))
    trials = trials.with_row_index().sort("start_us")
    for part in (validations, drifts):
        trials = trials.join_asof(part, on="start_us", by="participant", check_sortedness=False)
    return trials.sort("index").drop("index")
