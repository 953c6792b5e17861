"""From a recording's validations, drift checks and crosses to the tracker's offset in pixels."""

from functools import lru_cache

import numpy as np
import polars as pl

from gazerig.core.checks import Checks
from gazerig.core.screen import Screen
from gazerig.gaze.line_moves import Floats
from gazerig.gaze.offsets import KnownPoints, OffsetField

TARGET, GAZE = ["target_x_px", "target_y_px"], ["gaze_x_px", "gaze_y_px"]
POINT_TYPES = {"participant": pl.String, "t_us": pl.Int64} | dict.fromkeys(
    [*TARGET, *GAZE, "precision_sd_deg"], pl.Float64
)
_MOST_LOST_FRACTION = 0.5
_US_PER_MINUTE = 60e6


def checked_points(validations: pl.DataFrame) -> pl.DataFrame:
    """The dots of accepted validations and of drift checks, with `POINT_TYPES` and `is_cross`."""
    return validations.filter(
        pl.col("accepted") | (pl.col("kind") == "drift_check"),
        pl.col("lost_fraction").fill_null(0) <= _MOST_LOST_FRACTION,
        pl.all_horizontal(pl.col(*TARGET, *GAZE).is_finite()),
    ).select(*POINT_TYPES, is_cross=False)


def calibration_starts(validations: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """`participant` and the `t_us` from which earlier points no longer hold."""
    changes = validations.filter("accepted"), events.filter(kind="calibration_skipped")
    return pl.concat(table.select("participant", "t_us") for table in changes).unique()


class PixelOffsets:
    """From the points of one calibration, in order of time."""

    def __init__(self, points: pl.DataFrame, screen: Screen) -> None:
        self._centre_px, self._px_per_deg = np.array(screen.centre_px), np.array(screen.px_per_deg)
        target, gaze = (self._in_degrees(points.select(names).to_numpy()) for names in (TARGET, GAZE))
        minutes, precision_sd = (
            points["t_us"].to_numpy() / _US_PER_MINUTE,
            points["precision_sd_deg"].fill_null(0).to_numpy(),
        )
        self._field = OffsetField(
            KnownPoints(minutes, target, gaze, precision_sd, points["is_cross"].to_numpy())
        )

    def at(self, t_us: Floats, gaze_px: Floats) -> Floats:
        """Of shape (fixations, 3): the offset across and down, and the standard error of the first."""
        offset, error = self._field.at(t_us / _US_PER_MINUTE, self._in_degrees(gaze_px))
        return np.column_stack([offset * self._px_per_deg, error * self._px_per_deg[0]])

    def _in_degrees(self, places_px: Floats) -> Floats:
        return (places_px - self._centre_px) / self._px_per_deg


class ChecksSoFar:
    """Corrects gaze as it comes, by the validation and the drift checks before it. It is for one segment."""

    def __init__(self, checks: Checks, screen: Screen) -> None:
        points = checked_points(checks.validations).sort("t_us", maintain_order=True)
        self._points_us = points["t_us"].to_numpy()
        self._starts_us = calibration_starts(checks.validations, checks.events)["t_us"].to_numpy()
        self._offsets = lru_cache(1)(lambda first, end: PixelOffsets(points[first:end], screen))

    def corrected_px(self, t_us: int, x_px: float, y_px: float) -> tuple[float, float]:
        first = int(self._points_us.searchsorted(self._starts_us[self._starts_us <= t_us].max(initial=0)))
        if first >= (end := int(self._points_us.searchsorted(t_us, "right"))):
            return x_px, y_px
        across_px, down_px, _ = self._offsets(first, end).at(np.array([t_us]), np.array([[x_px, y_px]]))[0]
        return x_px - across_px, y_px - down_px
