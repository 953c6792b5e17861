"""The table of trials that every reading-mode classifier takes."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from gazerig.core.errors import InputError
from gazerig.proactive.mode.published import LONG_BACK_LETTERS, NEXT_LINE, READ_LETTERS
from gazerig.proactive.mode.scale import text_scales
from gazerig.proactive.mode.stage import Moves
from gazerig.storage.schema import PAGE_KEY, TRIAL_KEY, inner_join, left_join

PAGE_FEATURES = ["fixation_count", "step_x_px", "step_y_px", "duration_ms"]
TEXT_FEATURES = [
    "log_ms_per_letter",
    "log_fixations_per_letter",
    "step_x_letters",
    "step_y_lines",
    "forward_letters",
    "long_step_share",
    "regression_share",
    "line_skip_share",
]
_LONGEST_GAP_MS = 500
_STEP_FIELDS = ["page", "start_ms", "end_ms", "dx_letters", "dy_lines"]
# The jump from one page to the next is not a step.
_SAME_PAGE = pl.all_horizontal(pl.col(PAGE_KEY).eq_missing(pl.col(PAGE_KEY).shift()))


def trial_table(fixations: pl.DataFrame, averages: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """A row for each trial that has a step from one fixation to another.

    Parameters
    ----------
    fixations, averages : DataFrame
        `participant, trial, page, start_ms, end_ms, x_px, y_px`, in any order. The averages are of 100 ms of
        gaze, and may be empty.
    words : DataFrame
        As stored.

    Returns
    -------
    DataFrame
        `participant, trial`, `PAGE_FEATURES`, `TEXT_FEATURES`, and the lists `fixations` and `averages`, of
        `page, start_ms, end_ms` and the step that led there, `dx_letters, dy_lines`. A trial without samples has
        its fixations as `averages`. One without words has only `PAGE_FEATURES`, and null for the rest.
    """
    scales, listed = text_scales(words), pl.struct(_STEP_FIELDS)
    fixations, averages = (
        points.sort(*TRIAL_KEY, "start_ms", maintain_order=True) for points in (fixations, averages)
    )
    parts = (
        _with_steps(fixations, scales).group_by(TRIAL_KEY).agg(**_text_features(), fixations=listed),
        _with_steps(averages, scales).group_by(TRIAL_KEY).agg(averages=listed),
    )
    table = page_features(fixations).cast({"fixation_count": pl.Float64})
    for part in parts:
        table = left_join(table, part)
    return table.with_columns(pl.col("averages").fill_null(pl.col("fixations")))


def page_features(fixations: pl.DataFrame) -> pl.DataFrame:
    """Yao & Ajanki's four features, from fixations in order of time. A trial without any step gets no row."""
    steps = {f"step_{axis}_px": pl.when(_SAME_PAGE).then(pl.col(f"{axis}_px").diff().abs()) for axis in "xy"}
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


def _with_steps(points: pl.DataFrame, scales: pl.DataFrame) -> pl.DataFrame:
    return inner_join(points, scales).with_columns(
        dx_letters=pl.when(_SAME_PAGE).then(pl.col("x_px").diff() / pl.col("letter_px")),
        dy_lines=pl.when(_SAME_PAGE).then(pl.col("y_px").diff() / pl.col("line_px")),
        gap_ms=pl.when(_SAME_PAGE).then(pl.col("start_ms") - pl.col("end_ms").shift()),
    )


def _text_features() -> dict[str, pl.Expr]:
    dx, dy, letters = pl.col("dx_letters"), pl.col("dy_lines"), pl.col("letters").first()
    # Blinks and short losses are time on the text; a pause is not.
    time_ms = (pl.col("end_ms") - pl.col("start_ms")).sum() + pl.col("gap_ms").clip(0, _LONGEST_GAP_MS).sum()
    return {
        "log_ms_per_letter": (time_ms.clip(1) / letters).log(),
        "log_fixations_per_letter": (pl.len() / letters).log(),
        "step_x_letters": dx.abs().mean(),
        "step_y_lines": dy.abs().mean(),
        "forward_letters": dx.filter(dx > 0).median().fill_null(0),
        "long_step_share": (dx > READ_LETTERS).mean(),
        "regression_share": dx.is_between(-LONG_BACK_LETTERS, 0, closed="left").mean(),
        "line_skip_share": (dy > NEXT_LINE).mean(),
    }


def require(trials: pl.DataFrame, columns: Sequence[str]) -> None:
    """Raise an InputError that names the first column that is missing, or empty for some trial."""
    if not isinstance(trials, pl.DataFrame):
        raise InputError(
            f"This model takes the polars table of `mode_table`, with the column {columns[0]!r}."
        )
    for name in columns:
        if name not in trials.columns:
            raise InputError(f"The table has no column {name!r}, which this model needs. Use `mode_table`.")
        if empty := trials[name].null_count():
            raise InputError(
                f"{name!r} is empty for {empty:,} of {len(trials):,} trials. This model measures gaze in letters "
                "and lines: import the word boxes with --words, or use the model logistic."
            )


def flattened(trials: pl.DataFrame, column: str = "fixations") -> pl.DataFrame:
    """The items of a list column, with the `row` of their trial."""
    require(trials, [column])
    rows = np.repeat(np.arange(len(trials)), trials[column].list.len().to_numpy())
    return trials[column].explode().head(len(rows)).struct.unnest().with_columns(row=rows)


def moves_of(points: pl.DataFrame) -> Moves:
    """From what `flattened` gives."""
    columns = points.select("dx_letters", "dy_lines", pl.col("end_ms") - pl.col("start_ms"))
    return Moves(*(column.cast(pl.Float64).to_numpy(writable=True) for column in columns))
