"""The four features by which Yao & Ajanki tell reading from skimming."""

import polars as pl

from gazerig.storage.schema import PAGE_KEY, TRIAL_KEY

PAGE_FEATURES = ["fixation_count", "step_x_px", "step_y_px", "duration_ms"]


def page_features(fixations: pl.DataFrame) -> pl.DataFrame:
    """One row a trial: the number of fixations, their mean absolute steps, and their mean duration.

    Parameters
    ----------
    fixations : DataFrame
        `participant, trial, page, start_ms, end_ms, x_px, y_px`, in order of time within each trial.

    Notes
    -----
    The jump from one page to the next is not a step. A trial without any step gets no row.
    """
    same_page = pl.all_horizontal(pl.col(PAGE_KEY).eq_missing(pl.col(PAGE_KEY).shift()))
    steps = {f"step_{axis}_px": pl.when(same_page).then(pl.col(f"{axis}_px").diff().abs()) for axis in "xy"}
    return (
        fixations.with_columns(**steps)
        .group_by(TRIAL_KEY, maintain_order=True)
        .agg(
            pl.len().alias("fixation_count"),
            pl.col(*steps).mean(),
            duration_ms=(pl.col("end_ms") - pl.col("start_ms")).mean(),
        )
        .drop_nulls(PAGE_FEATURES)
    )
