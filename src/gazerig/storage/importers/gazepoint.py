"""Gazepoint's `all_gaze` export, and logs of its API."""

from collections.abc import Callable, Collection, Sequence

import polars as pl

from gazerig.storage.headings import squashed
from gazerig.storage.importers.table_format import GazeHeader, TableFormat, eye_patterns, point_patterns


class _Gazepoint(TableFormat):
    def prepare(self) -> Callable[[pl.DataFrame], pl.DataFrame]:
        last_marker = None

        def with_new_markers(rows: pl.DataFrame) -> pl.DataFrame:
            """A marker is repeated in every row until the next is sent."""
            nonlocal last_marker
            if "marker" not in rows.columns:
                return rows
            before, last_marker = last_marker, rows["marker"][-1]
            is_new = pl.col("marker").ne_missing(pl.col("marker").shift(fill_value=before))
            return rows.with_columns(marker=pl.when(is_new & (pl.col("marker") != "0")).then("marker"))

        return with_new_markers

    def messages(self, names: Collection[str]) -> Sequence[pl.Expr]:
        return [pl.col("marker")] if "marker" in names else []

    def is_valid(self, eye: str, names: Collection[str]) -> pl.Expr | None:
        """Lost rows repeat old values, so only the flags tell."""
        flag = next((name for name in (f"{eye}flag", f"{eye}pupil_flag") if name in names), None)
        return pl.col(flag).str.contains(r"(?i)^(1([.,]0+)?|true)$") if flag else None

    def gaze_unit(self, header: GazeHeader) -> str:
        return "fraction"

    def pupil_unit(self, heading: str) -> str:
        return "mm" if squashed(heading).endswith("mm") else "camera px"

    def facts(self, header: GazeHeader, first_rows: pl.DataFrame) -> dict[str, str | None]:
        if "fixation" in first_rows.columns and len(first_rows) > 3:
            numbers = first_rows["fixation"]
            if numbers.ne_missing(numbers.shift()).sum() > 0.9 * len(numbers):
                return {
                    "refusal": "has one row for each fixation, not samples. Use Gazepoint's all_gaze file."
                }
        if squashed(header.gaze_heading).startswith("fpog"):
            return {
                "note": "has only Gazepoint's filtered gaze (FPOG). Export BPOG too, for the raw samples."
            }
        return {}


GAZEPOINT = _Gazepoint(
    name="Gazepoint",
    columns={
        "t": r"time\d*",  # the heading holds the date
        "trial": "mediaid",
        "stimulus": "medianame",
        "marker": "user(data)?",
        "fixation": "fpogid",
        "left_pupil": "lpmm or lpd",
        "right_pupil": "rpmm or rpd",
        "left_pupil_flag": "lpmmv or lpv",
        "right_pupil_flag": "rpmmv or rpv",
    },
    gaze=[
        point_patterns("bpog{axis}") | {"flag": "bpogv"},
        eye_patterns("{eye}pog{axis}", "l", "r") | {"left_flag": "lpogv", "right_flag": "rpogv"},
        point_patterns("fpog{axis}") | {"flag": "fpogv"},
    ],
    time_units=("s",),
)
