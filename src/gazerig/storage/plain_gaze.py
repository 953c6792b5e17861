"""A plain table of gaze: `t_ms,x_px,y_px`, and optionally `participant`, `trial` and `pupil`."""

from pathlib import Path

import polars as pl

from gazerig.core.errors import InputError
from gazerig.storage.dataset import Source
from gazerig.storage.delimited import Table, read_table
from gazerig.storage.manifest import Manifest
from gazerig.storage.schema import TRIAL_KEY, conform

_MAX_TIME_MS = 4e15  # what fits in 64 bits as microseconds, with room for differences


def open_plain_gaze(path: Path) -> Source:
    """Empty cells, NaN and the point (0, 0) are lost samples. A file without `trial` is the one trial "0"."""
    table = read_table(path, ["t_ms", "x_px", "y_px"], ["participant", "trial", "pupil"])
    if table.cells.is_empty():
        raise InputError(f"{path} has a header but no samples.")
    rows = table.numbers([name for name in ("t_ms", "x_px", "y_px", "pupil") if name in table]).with_columns(
        participant=table.labels("participant") if "participant" in table else pl.lit(None, pl.String),
        trial=table.labels("trial") if "trial" in table else pl.lit("0"),
    )
    _check_times(table, rows)

    x, y = pl.col("x_px").cast(pl.Float32), pl.col("y_px").cast(pl.Float32)
    is_valid = x.is_finite() & y.is_finite() & ((x != 0) | (y != 0))
    pupil = pl.col("pupil") if "pupil" in table else pl.lit(None, pl.Float32)
    values = {
        "x_px": pl.when(is_valid).then(x),
        "y_px": pl.when(is_valid).then(y),
        "pupil": pl.when(pupil > 0).then(pupil),
    }
    t_us = (pl.col("t_ms") * 1000).round()
    samples = _grouped_by_trial(rows).select(
        *TRIAL_KEY,
        page=pl.when(pl.col("trial").is_not_null()).then(0),
        segment=0,
        t_us=t_us,
        device_t_us=t_us,
        **{
            f"{eye}_{name}": value.fill_null(float("nan"))
            for eye in ("left", "right")
            for name, value in values.items()
        },
    )
    samples = conform("samples", samples)
    trials = (
        samples.drop_nulls("trial")
        .group_by(TRIAL_KEY, maintain_order=True)
        .agg(start_us=pl.col("t_us").min(), end_us=pl.col("t_us").max())
        .with_columns(segment=0, pages=1, practice=False, complete=True)
    )
    tables = {"samples": [samples], "trials": [conform("trials", trials)]}
    return Source(path, Manifest(simulated=False, complete=True), lambda name: iter(tables.get(name, [])))


def _grouped_by_trial(rows: pl.DataFrame) -> pl.DataFrame:
    """Bring each trial's rows together, should a spreadsheet have sorted the whole file by time."""
    row = pl.col("row")
    first_row = pl.when(pl.col("trial").is_null()).then(row).otherwise(row.min().over(TRIAL_KEY))
    return rows.with_row_index("row").sort(first_row, maintain_order=True)


def _check_times(table: Table, rows: pl.DataFrame) -> None:
    t_ms = pl.col("t_ms")
    if len(bad := rows.select((t_ms.abs() < _MAX_TIME_MS).fill_null(False).not_().arg_true()).to_series()):
        raise InputError(
            f"{table.where(bad[0])} has no usable t_ms. Every sample needs its time in milliseconds."
        )
    goes_back = (t_ms.diff().over(TRIAL_KEY) < 0) & pl.col("trial").is_not_null()
    if len(bad := rows.select(goes_back.arg_true()).to_series()):
        raise InputError(
            f"{table.where(bad[0])}: the clock runs backwards, to t_ms {rows['t_ms'][bad[0]]:.15g}. "
            "Sort the rows by time, or add a trial column if the clock restarts there."
        )
