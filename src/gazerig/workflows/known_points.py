"""The points at which a recording knows where the eye was, and the offset that they give each fixation."""

from collections import defaultdict
from dataclasses import astuple

import numpy as np
import polars as pl

from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.gaze.offsets import KnownPoints, estimate_offsets
from gazerig.gaze.tables import OFFSET_COLUMNS
from gazerig.storage.dataset import Place, Source

_SHORTEST_CROSS_US = 450_000
# From the end of a cross. The eye should be near it in the first span. By the second it has made up for
# falling short, and cannot yet have answered the stimulus.
_SPANS_US = np.array([(-250_000, -120_000), (-50_000, 100_000)])
_FURTHEST_FROM_CROSS_DEG = 3.0
_MOST_LOST_FRACTION = 0.5
_TARGET, _GAZE = ["target_x_px", "target_y_px"], ["gaze_x_px", "gaze_y_px"]
_POINT_TYPES = {"participant": pl.String, "t_us": pl.Int64} | dict.fromkeys(
    [*_TARGET, *_GAZE, "precision_sd_deg"], pl.Float64
)


class TrackerOffsets:
    """Give `add` every stretch of one source's samples, and then ask for `with_offsets`."""

    def __init__(self, source: Source) -> None:
        self._source, self._screen = source, Screen(*astuple(source.manifest.screen))
        self._crosses = {
            key: rows.drop("participant").to_numpy()
            for (key,), rows in _crosses(source).group_by("participant")
        }
        self._seen: dict[tuple, list[Samples]] = defaultdict(list)

    def add(self, place: Place, samples: Samples) -> None:
        if (crosses := self._crosses.get(place.participant)) is not None:
            rows = samples.t_us.searchsorted(crosses[:, :1].astype(np.int64) + _SPANS_US[(0, 1), (0, 1)])
            for number in np.flatnonzero(rows[:, 0] < rows[:, 1]):
                # A copy, which lets the rest of the samples go.
                self._seen[(place.participant, *crosses[number])].append(samples[np.arange(*rows[number])])

    def with_offsets(self, fixations: pl.DataFrame) -> pl.DataFrame:
        """Add `OFFSET_COLUMNS`, which are null where nothing is known. Each calibration has its own offset."""
        centre_px, px_per_deg = np.array(self._screen.centre_px), np.array(self._screen.px_per_deg)
        points = pl.concat([self._checks(), self._looks_at_crosses()], how="diagonal").sort("t_us")
        offsets = np.full((len(fixations), 3), np.nan)
        if len(points):
            starts = _calibrations(self._source)
            placed = fixations.select(
                "participant", "x_px", "y_px", t_us=(pl.col("start_ms") * 1000).cast(pl.Int64)
            )
            placed = placed.with_row_index().filter((pl.col("x_px") + pl.col("y_px")).is_finite())
            groups = _by_calibration(placed, starts)
            for key, own in _by_calibration(points, starts).items():
                if (found := groups.get(key)) is None:
                    continue
                target, gaze, looks = (
                    (table.select(names).to_numpy() - centre_px) / px_per_deg
                    for table, names in ((own, _TARGET), (own, _GAZE), (found, ["x_px", "y_px"]))
                )
                known = KnownPoints(
                    own["t_us"].to_numpy() / 60e6,
                    target,
                    gaze,
                    own["precision_sd_deg"].fill_null(0).to_numpy(),
                    own["is_cross"].to_numpy(),
                )
                offset, error = estimate_offsets(known, found["t_us"].to_numpy() / 60e6, looks)
                offsets[found["index"]] = np.column_stack([offset * px_per_deg, error * px_per_deg[0]])
        return fixations.with_columns(
            pl.Series(name, column, nan_to_null=True)
            for name, column in zip(OFFSET_COLUMNS, offsets.T, strict=True)
        )

    def _checks(self) -> pl.DataFrame:
        return (
            self._source.table("validations")
            .filter(
                pl.col("accepted") | (pl.col("kind") == "drift_check"),
                pl.col("lost_fraction").fill_null(0) <= _MOST_LOST_FRACTION,
                pl.all_horizontal(pl.col(*_TARGET, *_GAZE).is_finite()),
            )
            .select(*_POINT_TYPES, is_cross=False)
        )

    def _looks_at_crosses(self) -> pl.DataFrame:
        rows = []
        for (participant, end_us, *target_px), pieces in self._seen.items():
            watched = Samples.concatenate(pieces)
            seen = watched[~watched.lost]
            errors_deg = (np.column_stack(seen.gaze_px()) - target_px) / self._screen.px_per_deg
            arriving, settled = (
                errors_deg[slice(*seen.t_us.searchsorted(int(end_us) + span_us))] for span_us in _SPANS_US
            )
            if len(arriving) and len(settled) > 1:
                error_deg = np.median(settled, axis=0)
                if (
                    max(np.hypot(*np.median(arriving, axis=0)), np.hypot(*error_deg))
                    <= _FURTHEST_FROM_CROSS_DEG
                ):
                    gaze_px = target_px + error_deg * self._screen.px_per_deg
                    rows.append(
                        (participant, int(end_us), *target_px, *gaze_px, np.hypot(*settled.std(axis=0)))
                    )
        return pl.DataFrame(rows, _POINT_TYPES, orient="row").with_columns(is_cross=True)


def _crosses(source: Source) -> pl.DataFrame:
    """The end and place of those that left the eye time to arrive. A mouse has no offset, and need not go there."""
    screens, tracker = source.table("screens"), source.manifest.tracker
    is_mouse = tracker is not None and tracker.name.endswith("mouse")
    is_long = pl.col("end_us") - pl.col("start_us") >= _SHORTEST_CROSS_US
    return (
        screens.filter(is_long, not is_mouse, kind="target")
        .select("participant", "end_us", *_TARGET)
        .drop_nulls(_TARGET)
    )


def _calibrations(source: Source) -> pl.DataFrame:
    """When each calibration began to hold. A resumed run has a new one, even if it was not validated."""
    return pl.concat(
        [
            source.table("validations").filter("accepted").select("participant", "t_us"),
            source.table("events").filter(kind="calibration_skipped").select("participant", "t_us"),
            source.table("screens")
            .group_by("participant", "segment")
            .agg(t_us=pl.col("start_us").min())
            .drop("segment"),
        ]
    ).unique()


def _by_calibration(table: pl.DataFrame, starts: pl.DataFrame) -> dict[tuple, pl.DataFrame]:
    starts = starts.with_columns(calibrated_us="t_us").sort("t_us")
    joined = table.sort("t_us").join_asof(starts, on="t_us", by="participant", check_sortedness=False)
    return joined.partition_by("participant", "calibrated_us", as_dict=True)
