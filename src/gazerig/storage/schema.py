"""The tables of the stored format. docs/reference/data-format.md explains every column."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import polars as pl

from gazerig.core.page import Box
from gazerig.core.samples import EYE_COLUMNS

TRIAL_KEY = ["participant", "trial"]
PAGE_KEY = [*TRIAL_KEY, "page"]
BOX_COLUMNS = list(Box._fields)

_TRIAL = {"participant": pl.String, "trial": pl.String}
_PAGE = _TRIAL | {"page": pl.Int32}
_SPAN = {"segment": pl.Int32, "start_us": pl.Int64, "end_us": pl.Int64}
_BOX = dict.fromkeys(BOX_COLUMNS, pl.Float64)
_ON_PAGE = _PAGE | {"start_us": pl.Int64, "end_us": pl.Int64}
_FIXATION = _ON_PAGE | dict.fromkeys(("x_px", "y_px", "pupil"), pl.Float64)
SACCADE_COLUMNS = ("start_x_px", "start_y_px", "end_x_px", "end_y_px", "amplitude_deg", "peak_velocity_deg_s")
ADDED_TO_TRIALS = ("simulated", "period_start", "period_end")
"""The columns that opening data may add, and that are no variables of the experiment."""
TRACKER_ACCURACY = "tracker_accuracy_deg"
"""In `validations`, the tracker's own figure for a check that it ran itself."""
SCROLL_COLUMNS = ["scroll_x_px", "scroll_y_px"]

SCHEMAS: dict[str, dict[str, Any]] = {
    "samples": {
        **_PAGE,
        "segment": pl.Int32,
        "t_us": pl.Int64,
        "device_t_us": pl.Int64,
        **dict.fromkeys(EYE_COLUMNS, pl.Float32),
    },
    "fixations": _FIXATION,
    "trials": {
        **_TRIAL,
        **dict.fromkeys(("block", "task", "kind", "doc_id", "title", "topic"), pl.String),
        **dict.fromkeys(("item", "condition", "label"), pl.String),
        "practice": pl.Boolean,
        "pages": pl.Int32,
        **_SPAN,
        "complete": pl.Boolean,
    },
    "screens": {**_PAGE, "kind": pl.String, **_SPAN, "target_x_px": pl.Float64, "target_y_px": pl.Float64},
    "words": {
        **_PAGE,
        "word_index": pl.Int32,
        "word": pl.String,
        "line": pl.Int32,
        "area_index": pl.Int32,
        **_BOX,
    },
    "areas": {
        **_PAGE,
        "area_index": pl.Int32,
        "kind": pl.String,
        "name": pl.String,
        **_BOX,
        "label": pl.String,
        "doc_id": pl.String,
    },
    "regions": {**_TRIAL, "region": pl.String, "first_word": pl.Int32, "last_word": pl.Int32},
    "responses": {
        **_TRIAL,
        "question": pl.String,
        "answer": pl.String,
        "correct": pl.Boolean,
        "response_ms": pl.Float64,
        "segment": pl.Int32,
        "t_us": pl.Int64,
    },
    "validations": {
        "participant": pl.String,
        "segment": pl.Int32,
        "t_us": pl.Int64,
        "kind": pl.String,
        "check": pl.Int32,
        "accepted": pl.Boolean,
        "point": pl.Int32,
        **dict.fromkeys(("target_x_px", "target_y_px", "gaze_x_px", "gaze_y_px"), pl.Float64),
        **dict.fromkeys(("accuracy_deg", "left_accuracy_deg", "right_accuracy_deg"), pl.Float64),
        **dict.fromkeys(("precision_rms_deg", "precision_sd_deg", "lost_fraction"), pl.Float64),
    },
    "scores": {
        **_PAGE,
        "model": pl.String,
        "fixation": pl.Int32,
        **_SPAN,
        **dict.fromkeys(("x_px", "y_px"), pl.Float64),
        "word_index": pl.Int32,
        "value": pl.Float64,
        "target": pl.Int32,
        "latency_ms": pl.Float64,
    },
    "events": {
        **_TRIAL,
        "segment": pl.Int32,
        "t_us": pl.Int64,
        "kind": pl.String,
        "value": pl.String,
        "detail": pl.String,
    },
    "tracker_fixations": _FIXATION,
    "tracker_saccades": _ON_PAGE | dict.fromkeys(SACCADE_COLUMNS, pl.Float64),
    "tracker_blinks": _ON_PAGE,
    "periods": _ON_PAGE,
    "views": {
        **_PAGE,
        "segment": pl.Int32,
        "t_us": pl.Int64,
        "pane": pl.Int32,
        **_BOX,
        **dict.fromkeys(SCROLL_COLUMNS, pl.Float64),
    },
    "pictures": {**_PAGE, "file": pl.String, **_BOX},
}


def table_from_rows(name: str, rows: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    """A table of the stored format. What a row lacks is null, and other keys are ignored."""
    if not (rows := list(rows)):
        return _empty(name).clone()
    return pl.DataFrame(
        {column: [row.get(column) for row in rows] for column in SCHEMAS[name]}, SCHEMAS[name]
    )


@cache
def _empty(name: str) -> pl.DataFrame:
    return pl.DataFrame(schema=SCHEMAS[name])


def left_join(table: pl.DataFrame, other: pl.DataFrame, on: str | list[str] = TRIAL_KEY) -> pl.DataFrame:
    """In the order of `table`. Null keys match, since data may name no participant."""
    return table.join(other, on=on, how="left", nulls_equal=True, maintain_order="left")


def inner_join(table: pl.DataFrame, other: pl.DataFrame, on: str | list[str] = TRIAL_KEY) -> pl.DataFrame:
    """A `left_join` without the rows that have no match."""
    return table.join(other, on=on, nulls_equal=True, maintain_order="left")


def semi_join(table: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """The rows of `table`, in order, whose trial is in `other`."""
    return table.join(other, on=TRIAL_KEY, how="semi", nulls_equal=True, maintain_order="left")


def conform(name: str, frame: pl.DataFrame) -> pl.DataFrame:
    """`frame` with the table's columns first, in their types and null where absent; then its others."""
    schema = SCHEMAS[name]
    standard = [
        (pl.col(column) if column in frame.columns else pl.lit(None)).cast(dtype).alias(column)
        for column, dtype in schema.items()
    ]
    return frame.with_columns(standard).select(*schema, pl.exclude(schema))
