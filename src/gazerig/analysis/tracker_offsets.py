"""Gives each stored fixation the tracker's offset, from all the known points of its calibration."""

from collections import defaultdict
from dataclasses import astuple

import numpy as np
import polars as pl

from gazerig.analysis.validations import own_checks
from gazerig.core.samples import Samples
from gazerig.core.screen import Screen
from gazerig.gaze.known_points import POINT_TYPES, TARGET, PixelOffsets, calibration_starts, checked_points
from gazerig.gaze.scanpaths import OFFSET_COLUMNS
from gazerig.storage.dataset import Place, Source

_SHORTEST_CROSS_US = 450_000
# From the end of a cross. The eye should be near it in the first span. By the second it has made up for
# falling short, and cannot yet have answered the stimulus.
_SPANS_US = np.array([(-250_000, -120_000), (-50_000, 100_000)])
_FURTHEST_FROM_CROSS_DEG = 3.0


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
        offsets, validations = np.full((len(fixations), 3), np.nan), own_checks(self._source)
        if len(validations) or self._seen:
            # A resumed run has a new calibration, even if that was not validated.
            segments = (
                self._source.table("screens")
                .group_by("participant", "segment")
                .agg(t_us=pl.col("start_us").min())
            )
            starts = pl.concat(
                [calibration_starts(validations, self._source.table("events")), segments.drop("segment")]
            )
            placed = fixations.select(
                "participant", "x_px", "y_px", t_us=(pl.col("start_ms") * 1000).round().cast(pl.Int64)
            )
            groups = _by_calibration(
                placed.with_row_index().filter((pl.col("x_px") + pl.col("y_px")).is_finite()), starts
            )
            points = pl.concat([checked_points(validations), self._looks_at_crosses()])
            for key, own in _by_calibration(points, starts).items():
                if (found := groups.get(key)) is not None:
                    places_px = found.select("x_px", "y_px").to_numpy()
                    offsets[found["index"]] = PixelOffsets(own, self._screen).at(
                        found["t_us"].to_numpy(), places_px
                    )
        return fixations.with_columns(
            pl.Series(name, column, nan_to_null=True)
            for name, column in zip(OFFSET_COLUMNS, offsets.T, strict=True)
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
        return pl.DataFrame(rows, POINT_TYPES, orient="row").with_columns(is_cross=True)


def _crosses(source: Source) -> pl.DataFrame:
    """The end and place of those that left the eye time to arrive. A mouse has no offset, and need not go there."""
    screens, tracker = source.table("screens"), source.manifest.tracker
    is_mouse = tracker is not None and tracker.name.endswith("mouse")
    is_long = pl.col("end_us") - pl.col("start_us") >= _SHORTEST_CROSS_US
    return (
        screens.filter(is_long, not is_mouse, kind="target")
        .select("participant", "end_us", *TARGET)
        .drop_nulls(TARGET)
    )


def _by_calibration(table: pl.DataFrame, starts: pl.DataFrame) -> dict[tuple, pl.DataFrame]:
    starts = starts.with_columns(calibrated_us="t_us").sort("t_us")
    joined = table.sort("t_us", maintain_order=True).join_asof(
        starts, on="t_us", by="participant", check_sortedness=False
    )
    return joined.partition_by("participant", "calibrated_us", as_dict=True)
