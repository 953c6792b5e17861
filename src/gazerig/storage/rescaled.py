"""Gaze that 0.1.0 multiplied by the screen's size more than once, on importing fractions of the screen.

It did so twice, and three times with --participant. Such gaze lies hundreds of screens away, so it is never
mistaken for a tracker's error.
"""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from gazerig.core.screen import Geometry, Screen
from gazerig.storage.manifest import Manifest

FAULT = "gazerig 0.1.0 scaled its gaze twice on import. Import the tracker's own file again"
_FAR_SCREENS = 8
_LOOKED_AT = 2_000


def extra_scalings(samples: pl.DataFrame, screen: Geometry) -> set[int]:
    """For each participant with gaze, how many times too often it was scaled."""
    size_px = (screen.width_px or Screen().width_px, screen.height_px or Screen().height_px)
    step = max(1, len(samples) // _LOOKED_AT)
    gaze = samples.gather_every(step).select(
        "participant",
        *(
            pl.coalesce(pl.col(f"left_{axis}_px", f"right_{axis}_px").fill_nan(None)).abs().alias(axis)
            for axis in "xy"
        ),
    )
    medians = gaze.group_by("participant").median().drop("participant").drop_nulls()
    return {min(map(_power, median, size_px)) for median in medians.iter_rows()}


def _power(place_px: float, size_px: int) -> int:
    if not _FAR_SCREENS * size_px < place_px < math.inf or size_px <= _FAR_SCREENS:
        return 0
    return math.ceil(math.log(place_px / _FAR_SCREENS, size_px)) - 1


def scalings_of(parts: Iterable[pl.DataFrame], screen: Geometry) -> int:
    """Of one imported file, all of which was scaled alike."""
    return next((max(found) for part in parts if (found := extra_scalings(part, screen))), 0)


def can_undo(manifest: Manifest) -> bool:
    """Only the import of a file surely has the screen that was multiplied in. A later import may have another."""
    suffix = Path(manifest.settings.get("imported_from", "")).suffix.lower()
    return suffix in (".csv", ".tsv", ".txt", ".gz") and "sources" not in manifest.settings


def undone(samples: pl.DataFrame, screen: Geometry, times: int) -> pl.DataFrame:
    sizes_px = {"x": screen.width_px or 1, "y": screen.height_px or 1}
    return samples.with_columns(
        pl.Series(name, (samples[name].to_numpy() / np.float64(size_px) ** times).astype(np.float32))
        for axis, size_px in sizes_px.items()
        for name in (f"left_{axis}_px", f"right_{axis}_px")
    )
